"""A file's columns as they were read, with what the file says about each."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import clipped, counted, listed

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000

Program = Literal["", "text", "Excel", "SPSS", "Stata", "SAS"]
"""Whose file a table is read from or written to. Parquet and frames, whose types are ours, have none."""


@dataclass(frozen=True)
class Variable:
    """One column's description.

    Attributes
    ----------
    name
        Unique in the table. Columns that share a `heading` are named ``heading#1``, ``heading#2``, …
    missing_values, missing_ranges
        What the file declares missing. These may be `SPECIAL_VALUES`.
    format, width
        How the file's program shows the values, such as ``F8.2`` or ``%td``, and in how wide a column.
    """

    name: str
    heading: str = ""
    label: str = ""
    value_labels: Mapping[float | str, str] = field(default_factory=dict)
    missing_values: tuple[float | str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    measure: str = ""
    format: str = ""
    width: int = 0

    @property
    def question(self) -> str:
        return self.label or self.heading or self.name

    def declares_missing(self, value: object) -> bool:
        in_range = isinstance(value, int | float) and any(lo <= value <= hi for lo, hi in self.missing_ranges)
        return in_range or value in self.missing_values

    def missing_among(self, numbers: Floats, more: Sequence[float | str] = ()) -> Bools:
        """Which of these numbers the file declares missing, or `more` lists."""
        found = np.isin(numbers, [c for c in (*more, *self.missing_values) if not isinstance(c, str)])
        for low, high in self.missing_ranges:
            found |= (numbers >= low) & (numbers <= high)
        return found


@dataclass(frozen=True, eq=False)
class Origin:
    """What a file holds that no analysis needs, and that must come back when the scores are written.

    Attributes
    ----------
    cells
        The columns that reading changed, as they were: the texts of numbers, the numbers of dates, and
        a workbook's own types. Their index labels are those of the table's rows.
    label, notes, weight, response_sets
        The file's label and documents, the column that WEIGHT BY names, and its multiple response sets.
    paths
        Every file that was read.
    """

    program: Program = ""
    cells: Mapping[Any, pd.Series] = field(default_factory=dict)
    label: str = ""
    notes: tuple[str, ...] = ()
    weight: str = ""
    response_sets: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()


@dataclass(frozen=True, eq=False)
class DataTable:
    """The data rows, a variable for each column by name, and notes on rows that were passed over.

    `trial_rows` holds the positions of previews, tests and spam, which keep their rows and are not analysed.
    If the input had a row for each answer, `person` holds its column of respondents, and then any of waves.
    If several files were stacked, `file` holds the column that names a row's file.
    """

    data: pd.DataFrame
    variables: Mapping[str, Variable]
    notes: tuple[Note, ...] = ()
    origin: Origin = field(default_factory=Origin)
    trial_rows: tuple[int, ...] = ()
    person: tuple[str, ...] = ()
    file: tuple[str, ...] = ()

    @cached_property
    def is_trial(self) -> Bools:
        marked = np.zeros(len(self.data), dtype=bool)
        marked[list(self.trial_rows)] = True
        return marked

    def cells(self, name: str) -> pd.Series:
        """A column as the file had it."""
        return (
            self.origin.cells[name].reindex(self.data.index) if name in self.origin.cells else self.data[name]
        )


def make_table(
    data: pd.DataFrame,
    variables: Sequence[Variable],
    notes: Sequence[Note] = (),
    origin: Origin | None = None,
) -> DataTable:
    """A table in which every column has a name of its own. `origin` knows the columns as `data` does."""
    check_size(*data.shape)
    if not len(data) or not variables:
        raise InputError("it has no rows of answers.")
    headings = [variable.name.strip() or f"column_{j + 1}" for j, variable in enumerate(variables)]
    times, taken = Counter(headings), set(headings)
    named = {}
    for variable, heading in zip(variables, headings, strict=True):
        name = heading
        if times[heading] > 1:
            name = next(f"{heading}#{k}" for k in range(1, 2 * MAX_COLUMNS) if f"{heading}#{k}" not in taken)
            taken.add(name)
        named[name] = replace(variable, name=name, heading=heading)
    origin = origin or Origin()
    cells = {name: origin.cells[key] for name, key in zip(named, data, strict=True) if key in origin.cells}
    return DataTable(data.set_axis(list(named), axis=1), named, tuple(notes), replace(origin, cells=cells))


def check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer.")
    if n_rows > MAX_ROWS:
        raise InputError(f"it has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Export a sample.")


def distinct_cells(column: pd.Series, *, as_seen: bool = False) -> tuple[Ints, pd.Index]:
    """Each cell's index into the column's distinct values, or -1. A categorical gives all its categories.

    With `as_seen`, the values are those that occur, as they first appear, and an empty text is a blank.
    """
    checkpoint()
    if isinstance(column.dtype, pd.CategoricalDtype) and not as_seen:
        return column.array.codes, column.cat.categories
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # Lists and other containers cannot be hashed.
        codes, values = pd.factorize(column.astype("str"))
    if isinstance(values, pd.CategoricalIndex):
        values = values.categories[values.codes]
    if as_seen and values.dtype.kind == "O" and (blank := np.flatnonzero(values == "")).size:
        return np.where(codes == blank[0], -1, codes - (codes > blank[0])), values.delete(blank[0])
    return codes, values


def sample_rows(data: pd.DataFrame, n_rows: int, *, in_order: bool = False) -> pd.DataFrame:
    """At most so many rows, drawn at random but the same every time."""
    rows = np.random.default_rng(0).choice(len(data), min(len(data), n_rows), replace=False)
    return data.take(np.sort(rows) if in_order else rows)


def passed_over(n_rows: int, which: str) -> list[Note]:
    return [Note("rows-passed-over", f"Passed over {counted(n_rows, 'row')} {which}.")] if n_rows else []


def note_on(code: str, sentence: str, columns: Iterable[str], most: int = 4) -> list[Note]:
    """The sentence with the first few of these columns in place of its {}, if there are any."""
    names = listed((clipped(name, 40) for name in columns), most)
    return [Note(code, sentence.replace("{}", names, 1))] if names else []
