"""A set table: columns of printed cells that keep their numbers, and the room that they need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ordim.core.number_formats import Format
from ordim.plot.lettering import BOLD_WIDENING, widest

Emphasis = Literal["", "faint", "strong"]

_PADDING, _INDENT = 0.95, 0.55
_WIDEST_WORD, _WIDEST_TEXT = 8.5, 10.0


@dataclass(frozen=True, eq=False)
class Part:
    """One value in each of a column's cells, and a column of its own in a spreadsheet.

    A number has its format. `texts` are as they stand in the cell, with any brackets. An aside is lighter.
    """

    heading: str
    values: Sequence[Any]
    formats: Sequence[Format | None]
    texts: Sequence[str]
    is_aside: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    parts: Sequence[Part]
    is_number: bool
    emphasis: Sequence[Emphasis]

    @cached_property
    def cells(self) -> list[tuple[str, str]]:
        """Each cell's main text, and its aside."""
        main, asides = ([part.texts for part in self.parts if part.is_aside == own] for own in (False, True))
        return [
            (
                " ".join(filter(None, (texts[k] for texts in main))),
                " ".join(filter(None, (texts[k] for texts in asides))),
            )
            for k in range(len(self.emphasis))
        ]

    @cached_property
    def least_text(self) -> float:
        """The width that its text needs, in font sizes of the widest font that a reader is likely to get."""
        word = min(widest(self.heading.split(" "), BOLD_WIDENING), _WIDEST_WORD)
        if self.is_number:
            return max(word, widest({text for cell in self.cells for text in cell}, self._widening))
        return max(word, min(self.natural - _PADDING, _WIDEST_TEXT))

    @property
    def least(self) -> float:
        return self.least_text + _PADDING + _INDENT * (not self.is_number)

    @cached_property
    def natural(self) -> float:
        """The width at which no cell wraps."""
        return widest({text for text, _ in self.cells}, self._widening) + self.widest_aside + _PADDING

    @cached_property
    def widest_aside(self) -> float:
        """Asides of this width keep the numbers before them in line."""
        return widest({aside for _, aside in self.cells}, 1.0)

    @property
    def _widening(self) -> float:
        return BOLD_WIDENING if "strong" in self.emphasis else 1.0


@dataclass(frozen=True, eq=False)
class SetTable:
    """A table as it is printed. `keys` name the rows, and any `groups` stand as headings between them."""

    title: str
    groups: Column | None
    keys: Sequence[Column]
    columns: Sequence[Column]
    note: str
    n_rows: int

    @property
    def shown(self) -> list[Column]:
        return [*self.keys, *self.columns]

    def width(self, is_roomy: bool) -> float:
        """The least, with the asides beside their numbers or else below them."""
        return sum(max(each.least, each.natural * (each.is_number and is_roomy)) for each in self.shown)

    def rows(self) -> Iterator[tuple[str, int]]:
        """Each row's number, after the heading of the group that it begins, if any."""
        names = [" ".join(cell).strip() for cell in self.groups.cells] if self.groups else [""] * self.n_rows
        return ((name * (not k or name != names[k - 1]), k) for k, name in enumerate(names))

    def is_roomy(self, room: float) -> bool:
        """Whether the numbers fit beside their asides."""
        return self.width(is_roomy=True) <= room

    def continued(self, room: float) -> list[Self]:
        """The table in as few even pieces as fit the room, each with the keys."""
        spare = room - sum(column.least for column in self.keys)
        widths = np.array([column.least for column in self.columns])
        for n_pieces in range(1, len(widths) + 1):
            pieces = np.array_split(np.arange(len(widths)), n_pieces)
            if all(widths[piece].sum() <= spare for piece in pieces):
                break
        return [replace(self, columns=[self.columns[j] for j in piece]) for piece in pieces]
