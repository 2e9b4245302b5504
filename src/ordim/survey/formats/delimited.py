"""Reading CSV and TSV files in any encoding, separator and line end."""

import csv
import io
import re
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.survey.formats.decoding import decode
from ordim.survey.formats.dialects import find_dialect
from ordim.survey.formats.grid import ROWS_TO_SEE, TEXT, Body, Grid, Row, text_columns

_SAMPLE_CHARACTERS = 100_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NO_TABLE = re.compile(r"\s*(?:<(?:!doctype|\?xml|html|head|body|table)\b|\{\s*\"|\[\s*\{)", re.I)
# Some tools write a cell as ="007", so that Excel leaves it as it is.
_AS_FORMULA = re.compile(r'=(?<![^,;\t\r\n]=)(?="[^"]*"(?:[,;\t\r\n]|$))')
_MEMORY_PER_BYTE = 8
# The limit on a cell's length is a setting of the whole module, so long cells need an instance of our own.
_csv: Any = module_from_spec(cast(Any, find_spec("_csv")))
_csv.__loader__.exec_module(_csv)
_csv.field_size_limit(2**31 - 1)


def read_delimited(path: Path, encoding: str | None) -> Grid:
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, "reading it", "Export fewer rows or columns.")
    text, dialect, notes = read_text(path, encoding)
    reader = _csv.reader(lines(text), **dialect)
    head, line_numbers = [], [0]
    for row in islice(reader, ROWS_TO_SEE):
        head.append(row)
        line_numbers.append(reader.line_num)

    def body(start: int, width: int) -> Body:
        named = max(map(len, head[:start]), default=width)
        rest = text[sum(map(len, islice(lines(text), line_numbers[start]))) :]
        columns = _regular_columns(rest, dialect, width) if named == width else None
        if columns is None:
            columns = text_columns(_checked_rows(rest, dialect, named, width, line_numbers[start]), width)
        if dialect["delimiter"] == "\t":
            _check_no_rows_swallowed(columns)
        return Body(columns)

    return Grid(head, body, notes, decimal_comma=dialect["delimiter"] == ";")


def read_text(path: Path, encoding: str | None) -> tuple[str, dict[str, Any], list[Note]]:
    """A file's text, the options with which the module `csv` reads it, and notes."""
    text, notes = decode(path.read_bytes(), encoding)
    text = _AS_FORMULA.sub("", text.replace("\0", ""))
    if _NO_TABLE.match(text):
        raise InputError("it holds HTML, XML or JSON, not a table. Export the answers as CSV or Excel.")
    return text, find_dialect(list(lines(text[:_SAMPLE_CHARACTERS]))), notes


def lines(text: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(text))


def _regular_columns(body: str, dialect: dict[str, Any], width: int) -> list[pd.Categorical] | None:
    """The columns by Arrow's fast parser, or None unless every row is whole and plainly quoted."""
    separator, quote = dialect["delimiter"], dialect["quotechar"]
    if body.count(quote) % 2 or f"{separator} {quote}" in body or separator == " ":
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=dialect["quoting"] != csv.QUOTE_NONE and quote,
                escape_char=dialect["escapechar"] or False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
        )
    except pa.ArrowInvalid:
        return None
    return [column.to_pandas().array for column in table.columns]


def _check_no_rows_swallowed(columns: list[pd.Categorical]) -> None:
    """Google Forms writes quotes as they were typed, and two such would make one cell of the rows between."""
    for j, column in enumerate(columns):
        broken = column.categories[column.categories.str.contains("\t", regex=False)]
        if any(text.count("\t") >= len(columns) - 1 and len(text.splitlines()) > 1 for text in broken):
            raise InputError(f"a quote in column {j + 1} encloses whole rows. Export it as CSV or Excel.")


def _checked_rows(
    body: str, dialect: dict[str, Any], named: int, width: int, lines_before: int
) -> Iterator[Row]:
    """The rows, padded to `width`. Refuses a row whose cells have slipped, and a file that was cut off."""
    # The added line end is a row of its own, unless an open quote swallows it.
    reader = _csv.reader(chain(lines(body), ["\n"]), **dialect)
    row: list[str] = []
    last: list[str] = []
    line = lines_before + 1
    n_short = 0
    for row in reader:
        if any(cell.strip() for cell in row[named:]):
            raise InputError(
                f"line {line:,} has {len(row)} cells, and the header has {named}. "
                f"Put quotes round any text that holds {dialect['delimiter']!r}, and name every column."
            )
        if len(row) > 1 or (row and any(map(str.isalnum, row[0]))):
            last = row
            n_short += len(row) < named
            yield row[:width] + [""] * (width - len(row))
        start, line = line, lines_before + reader.line_num + 1
    if row:
        raise InputError(f"the quote that opens in line {start:,} never closes. The file may be cut off.")
    if n_short == 1 and len(last) < named and not body.endswith(("\n", "\r")):
        raise InputError(
            f"its last row has {len(last)} of {named} cells, so it was cut off. Export it again."
        )
