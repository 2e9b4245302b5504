"""A file's columns as they were read, with what the file says about each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase

import pandas as pd

from ordim.core.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
SPECIAL_VALUES = tuple(f".{letter}" for letter in f"{ascii_lowercase}_")
"""Stata's and SAS's missing values, as a table holds them among numbers."""


@dataclass(frozen=True)
class Variable:
    """One column's description.

    Attributes
    ----------
    name
        Unique in the table. Columns that share a `heading` are named ``heading#1``, ``heading#2``, …
    missing_values, missing_ranges
        What the file declares missing. These may be `SPECIAL_VALUES`.
    """

    name: str
    heading: str = ""
    label: str = ""
    value_labels: Mapping[float | str, str] = field(default_factory=dict)
    missing_values: tuple[float | str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    measure: str = ""

    @property
    def question(self) -> str:
        return self.label or self.heading or self.name

    def declares_missing(self, value: object) -> bool:
        in_range = isinstance(value, int | float) and any(lo <= value <= hi for lo, hi in self.missing_ranges)
        return in_range or value in self.missing_values


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows, a variable for each column by name, and notes on rows that were passed over."""

    data: pd.DataFrame
    variables: Mapping[str, Variable]
    notes: tuple[str, ...] = ()


def make_table(data: pd.DataFrame, variables: Sequence[Variable], notes: Sequence[str] = ()) -> Table:
    """A table in which every column has a name of its own."""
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
    return Table(data.set_axis(list(named), axis=1), named, tuple(notes))


def check_size(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"it has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer.")
    if n_rows > MAX_ROWS:
        raise InputError(f"it has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Export a sample.")
