"""Labelled tables that print well in a terminal and in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from ordim.core.text import printable


def cell_text(value: Any) -> str:
    """A table cell as it is shown everywhere."""
    if value is None or value is pd.NA or value != value:
        return ""
    if not isinstance(value, float):
        return printable(value)
    if abs(value) >= 1000:
        return f"{value:.0f}" if value.is_integer() else f"{value:.2f}"
    return f"{value:.1e}" if 1e-12 < abs(value) < 5e-5 else f"{value:z.4f}"


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every cell and heading as printable text."""
    return table.astype(object).map(cell_text).rename(index=printable, columns=printable)


@dataclass(frozen=True, eq=False)
class Summary(Mapping[str, pd.DataFrame]):
    """A result's tables by title, the most important first, and its notes.

    An index level named ``item`` holds item names, beside which reports put the questions' wording.
    """

    title: str
    tables: Mapping[str, pd.DataFrame]
    notes: Sequence[str] = ()

    def __getitem__(self, title: str) -> pd.DataFrame:
        return self.tables[title]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        tables = [f"{printable(title)}\n{as_text(table).to_string()}" for title, table in self.items()]
        return "\n\n".join([printable(self.title), *tables, *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        tables = [f"<h4>{escape(title)}</h4>{as_text(table).to_html()}" for title, table in self.items()]
        notes = [f"<p>{escape(note)}</p>" for note in self.notes]
        # These classes keep a notebook from reading "$5-$10" as mathematics.
        body = "".join([f"<h3>{escape(self.title)}</h3>", *tables, *notes])
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
