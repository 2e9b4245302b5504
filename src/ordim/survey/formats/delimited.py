"""Reading CSV and TSV files in any encoding, separator and line end."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.survey.formats.grid import ROWS_TO_SEE, TEXT, Body, Grid, Row, text_columns

_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 40
_SEPARATORS = ",;\t| "
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_QUOTED_LINES = re.compile(r'(?:^|\t)"[^"\t\n]*\n[^"\t]*"(?:\t|\r?$)', re.M)
_NO_TABLE = re.compile(r"\s*(?:<(?:!doctype|\?xml|html|head|body|table)\b|\{\s*\"|\[\s*\{)", re.I)
_MEMORY_PER_BYTE = 8
# A few repeated answers are little evidence, and chardet then takes Western text for these.
_UNLIKELY = ("cp1257", "cp775", "iso8859-13", "iso8859-4", "iso8859-16", "mac-latin2")
# It also takes Windows' no-break space for the "á" of DOS, so it is not shown one.
_NO_BREAK_SPACE = re.compile(rb"\xa0(?<![\x80-\xff\0]\xa0)")


def read_delimited(path: Path, encoding: str | None) -> Grid:
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, "reading it", "Export fewer rows or columns.")
    text, notes = decode(path.read_bytes(), encoding)
    text = text.replace("\0", "")
    if _NO_TABLE.match(text):
        raise InputError("it holds HTML, XML or JSON, not a table. Export the answers as CSV or Excel.")
    dialect = _dialect(text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(_lines(text), **dialect)
    head, line_numbers = [], [0]
    for row in islice(reader, ROWS_TO_SEE):
        head.append(row)
        line_numbers.append(reader.line_num)

    def body(start: int, width: int) -> Body:
        named = max(map(len, head[:start]), default=width)
        rest = text[sum(map(len, islice(_lines(text), line_numbers[start]))) :]
        columns = _regular_columns(rest, dialect, width) if named == width else None
        if columns is None:
            columns = text_columns(_checked_rows(rest, dialect, named, width, line_numbers[start]), width)
        return Body(columns)

    return Grid(head, body, notes, decimal_comma=dialect["delimiter"] == ";")


def decode(content: bytes, encoding: str | None = None) -> tuple[str, list[str]]:
    """Text from bytes, in the given encoding or the one that chardet finds, and a note if that is a guess."""
    name = (
        encoding
        or chardet.detect(
            _NO_BREAK_SPACE.sub(b" ", content),
            max_bytes=len(content) or 1,
            exclude_encodings=_UNLIKELY,
            encoding_era=~chardet.EncodingEra.MAINFRAME,
            prefer_superset=True,
        )["encoding"]
    )
    if name is None:
        raise InputError("it is not text. Give it the suffix of its format, such as .xlsx, .sav or .dta.")
    try:
        text = content.decode(name).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it is not text in {name} ({error}). Name its encoding with --encoding.") from error
    is_sure = encoding is not None or content.isascii() or name.lower().startswith("utf")
    return text, [] if is_sure else [f"Read the text as {name}. If accents look wrong, use --encoding."]


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(text))


def _dialect(text: str) -> dict[str, Any]:
    lines = list(islice(_lines(text[:_SAMPLE_CHARACTERS]), _SAMPLE_LINES))
    sample = "".join(lines)
    if not sample.strip():
        raise InputError("it is empty.")
    # CleverCSV would take the apostrophe of "d'accord" for a quote.
    sample = sample if sample.startswith("'") else sample.replace("'", "")
    found = clevercsv.Sniffer().sniff(sample, delimiters=_likely_separators(sample, len(lines)))
    if found is None:
        raise InputError("its separator is not clear. Save it as CSV.")
    has_quotes = '"' in sample
    # With tabs a text needs no quotes, and some tools write the quotes in a text as they are.
    is_raw = found.delimiter == "\t" and has_quotes and not (found.quotechar or _QUOTED_LINES.search(sample))
    return {
        "delimiter": found.delimiter or ",",
        "quotechar": "'" if found.quotechar == "'" and not has_quotes else '"',
        "quoting": csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL,
        "escapechar": "\\" if found.escapechar == "\\" else None,
        "skipinitialspace": True,
    }


def _likely_separators(sample: str, n_lines: int) -> list[str]:
    """Marks that are plentiful with no space after them rule out the comma and space of "Yes, often"."""
    tight = [
        mark for mark in _SEPARATORS.strip(" ") if sample.count(mark) - sample.count(f"{mark} ") >= n_lines
    ]
    # R puts spaces between quoted names, and its numbers may have decimal commas.
    return tight if tight and '" "' not in sample else list(_SEPARATORS)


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


def _checked_rows(
    body: str, dialect: dict[str, Any], named: int, width: int, lines_before: int
) -> Iterator[Row]:
    """The rows, padded to `width`. Refuses a row whose cells have slipped, and a file that was cut off."""
    # The added line end is a row of its own, unless an open quote swallows it.
    reader = csv.reader(chain(_lines(body), ["\n"]), **dialect)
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
