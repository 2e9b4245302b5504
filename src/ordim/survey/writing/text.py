"""Writing a table as CSV, in which no text becomes a formula and no number an abbreviation."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.parallel import n_threads, thread_map
from ordim.core.summary import flattened
from ordim.survey.words.cells import NUMBER
from ordim.survey.writing.carrying import as_text, uniform

_CELLS_PER_BATCH = 2_000_000
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# Numbers, telephone numbers without an operator, and signs alone give a spreadsheet nothing to run.
_HARMLESS = rf"^ *(?:{NUMBER}|[+-]?[0-9]+,[0-9]+|\+[0-9][0-9 ().]*|[+-]+) *$"
_LEAST_WITH_EXPONENT = 1e10
_TIMES = ("time", "timedelta", "datetime", "date")
_MOST_EXACT = 2**53


def write_table(frame: pd.DataFrame, path: Path, *, separator: str = ",") -> list[str]:
    """Write a UTF-8 CSV file. A text that a spreadsheet would run gets an apostrophe before it.

    Returns the headings of the columns that hold such a text.
    """
    flat = flattened(frame.reset_index(drop=True))
    columns, defused = [], []
    for heading, column in flat.items():
        checkpoint()
        # Scores are most of a large table, and are copied only a batch at a time.
        is_plain = column.dtype == float and not (column.abs() >= _LEAST_WITH_EXPONENT).any()
        cells, is_defused = (column.to_numpy(), False) if is_plain else _defused(_cells(column))
        columns.append(cells)
        defused += [heading] * is_defused
    headings = _defused(pa.array(list(flat.columns), pa.string()))[0].to_pylist()
    step = max(1, _CELLS_PER_BATCH // max(1, len(columns)))

    def lines(start: int) -> pa.Buffer:
        batch, text = [_batch(cells[start : start + step]) for cells in columns], pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=start == 0, delimiter=separator)
        pyarrow.csv.write_csv(pa.table(batch, names=headings), text, options)
        return text.getvalue()

    starts = range(0, max(1, len(flat)), step)
    with Path(path).open("wb") as file:
        file.write(codecs.BOM_UTF8)  # Without it, Excel reads the file in the computer's old code page.
        for first in range(0, len(starts), n_threads()):
            file.writelines(thread_map(lines, starts[first : first + n_threads()]))
    return defused


def _batch(cells: pa.Array | Floats) -> pa.Array:
    if isinstance(cells, pa.DictionaryArray):
        return cells.dictionary_decode()
    return cells if isinstance(cells, pa.Array) else pa.array(cells, from_pandas=True)


def _cells(column: pd.Series) -> pa.Array:
    """A column in a type that Arrow writes as people would."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        values = _cells(pd.Series(column.cat.categories))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
    if column.dtype.kind == "M":
        column = column.astype("str")
    elif column.dtype.kind == "m" or (column.dtype == object and pd.api.types.infer_dtype(column) in _TIMES):
        places, values = pd.factorize(column)
        column = as_text(pd.Series(values)).reindex(places)
    cells = pa.array(uniform(column), from_pandas=True)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    kind = cells.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        return pa.array(as_text(column), pa.large_string())
    largest = pc.max(pc.abs(cells)).as_py() if pa.types.is_floating(kind) else None
    if largest is None or largest < _LEAST_WITH_EXPONENT:
        return cells
    if largest < _MOST_EXACT and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
        return cells.cast(pa.int64())
    return cells if largest > 1e20 else pa.array(as_text(column), pa.large_string())


def _defused(cells: pa.Array) -> tuple[pa.Array, bool]:
    if pa.types.is_dictionary(cells.type):
        values, is_defused = _defused(cells.dictionary)
        return pa.DictionaryArray.from_arrays(cells.indices, values), is_defused
    if "string" not in str(cells.type):
        return cells, False
    texts = cells.cast(pa.large_string())
    runs = pc.match_substring_regex(texts, _FORMULA)
    if runs.true_count:
        runs = pc.and_not(runs, pc.match_substring_regex(texts, _HARMLESS))
    if not runs.true_count:
        return texts, False
    return pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts), True
