"""Labelled tables that print well in a terminal and in a notebook."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import pandas as pd

from ordim.core.notes import Note
from ordim.core.text import printable

_MOST_CELLS = 10_000
_CORNER = 12


def cell_text(value: Any, decimals: int = 4) -> str:
    """A table cell as it is shown everywhere."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return printable(value)
    if abs(value) >= 1000:
        return f"{value:.0f}" if value.is_integer() else f"{value:.2f}"
    # At full precision, a small p-value must not read as 0.
    return f"{value:.1e}" if decimals >= 4 and 1e-12 < abs(value) < 5e-5 else f"{value:z.{decimals}f}"


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with every cell and heading as printable text. A large one is cut, with "…" at its edges."""
    if table.size > _MOST_CELLS:
        corner = as_text(table.iloc[:_CORNER, :_CORNER]).assign(**{"…": "…"})
        return pd.concat([corner, pd.DataFrame("…", ["…"], corner.columns)])
    return table.astype(object).map(cell_text).rename(index=printable, columns=printable)


@dataclass(frozen=True)
class TextTable:
    """A table as lines of printable text. The first `n_keys` cells of a line come from the index."""

    header: list[str]
    rows: list[list[str]]
    is_number: list[bool]
    n_keys: int


def flattened(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its index as its first columns, and one line of headings. Row numbers are dropped."""
    is_numbered = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    keys = [] if is_numbered else [name or "" for name in table.index.names]
    flat = table.set_axis(range(table.shape[1]), axis=1)
    flat = flat.reset_index(drop=is_numbered, names=[f"key {k}" for k in range(table.index.nlevels)])
    headings = [": ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table.columns]
    return flat.set_axis([*map(str, keys), *headings], axis=1)


def as_rows(table: pd.DataFrame, decimals: int = 4, abridge: Callable[[str], str] = printable) -> TextTable:
    """The table as it is shown. A column named "question" is not abridged."""
    flat = flattened(table)
    n_keys = flat.shape[1] - table.shape[1]
    columns = [column.tolist() for _, column in flat.items()]
    is_number = [
        k >= n_keys and not any(isinstance(cell, str | bool) for cell in cells)
        for k, cells in enumerate(columns)
    ]
    texts = [[cell_text(cell, decimals) for cell in cells] for cells in columns]
    for k, name in enumerate(flat.columns):
        if name != "question" and not is_number[k]:
            texts[k] = list(map(abridge, texts[k]))
    rows = [list(row) for row in zip(*texts, strict=True)]
    return TextTable([abridge(name) for name in flat.columns], rows, is_number, n_keys)


@dataclass(frozen=True, eq=False)
class Summary(Mapping[str, pd.DataFrame]):
    """A result's tables by title, the most important first, and its notes. `lead` says it in words.

    An index level named ``item`` holds item names, beside which reports put the questions' wording.
    """

    title: str
    tables: Mapping[str, pd.DataFrame]
    notes: Sequence[Note] = ()
    lead: Sequence[str] = ()

    def __getitem__(self, title: str) -> pd.DataFrame:
        return self.tables[title]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        tables = [f"{printable(title)}\n{as_text(table).to_string()}" for title, table in self.items()]
        return "\n\n".join(
            [printable(self.title), *map(printable, self.lead), *tables, *map(printable, self.notes)]
        )

    def _repr_html_(self) -> str:
        tables = [f"<h4>{escape(title)}</h4>{as_text(table).to_html()}" for title, table in self.items()]
        lead, notes = ([f"<p>{escape(text)}</p>" for text in texts] for texts in (self.lead, self.notes))
        # These classes keep a notebook from reading "$5-$10" as mathematics.
        body = "".join([f"<h3>{escape(self.title)}</h3>", *lead, *tables, *notes])
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
