"""The cells of a text file or a sheet, before anything is known of its header."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd
import pyarrow as pa

from ordim.core.cancelling import checkpoint
from ordim.core.notes import Note
from ordim.survey.formats.contents import check_size

Row = Sequence[str]

ROWS_TO_SEE = 200
TEXT = pa.dictionary(pa.int32(), pa.string())
_CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True, eq=False)
class Body:
    """Columns of texts. `sheet` has, by position, a workbook's own cells where they are more than numbers."""

    columns: Sequence[pd.Categorical]
    sheet: Mapping[int, pd.Series] | None = None


@dataclass(frozen=True, eq=False)
class Grid:
    """The first rows as texts, and a way to the rest: `body(start, width)` has the rows from `start` on."""

    head: Sequence[Row]
    body: Callable[[int, int], Body]
    notes: Sequence[Note] = ()
    decimal_comma: bool = False


def text_columns(rows: Iterable[Row], width: int) -> list[pd.Categorical]:
    """The columns of rows that all have `width` cells."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    remaining, n_rows = iter(rows), 0
    while batch := list(islice(remaining, max(1, _CELLS_PER_BATCH // width))):
        checkpoint()
        n_rows += len(batch)
        check_size(n_rows, width)
        for parts, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            parts.append(pa.array(cells, pa.string()).dictionary_encode())
    return [pa.chunked_array(parts, TEXT).to_pandas().array for parts in chunks]
