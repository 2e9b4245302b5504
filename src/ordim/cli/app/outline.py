"""How a file was read, as the page shows it for checking. Columns go by their position from 1."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ordim.survey.answers.codebook import Entry
from ordim.survey.columns.scale import Answer, Scale


@dataclass(frozen=True)
class Stored:
    """A file, and the name by which its user knows it. The name is only ever shown."""

    name: str
    path: Path


@dataclass(frozen=True)
class Source:
    """The files of a survey, and what was said about opening them."""

    files: tuple[Stored, ...]
    sheet: str | None = None
    encoding: str | None = None
    codebook: Stored | None = None

    @property
    def stored(self) -> list[Stored]:
        return [*self.files, *filter(None, [self.codebook])]


@dataclass(frozen=True)
class Item:
    """A column that can be an item.

    Attributes
    ----------
    words
        Its question, without the stem of its grid.
    counts
        The rows that hold each of its block's answers.
    rank
        Its place among the items, if it is chosen from the start.
    scales
        The named scales of a loaded codebook that have it, each with the sign that it has there.
    span
        What a measurement holds, in place of counts.
    """

    position: int
    entry: Entry
    words: str
    counts: tuple[int, ...]
    rank: int | None
    scales: tuple[tuple[str, str], ...]
    span: str


@dataclass(frozen=True)
class Block:
    """Items with one answer scale. `answers` are that scale's, and then those that it counts as missing."""

    items: tuple[Item, ...]
    scale: Scale
    answers: tuple[Answer, ...]
    doubts: tuple[str, ...] = ()
    proposal: str = ""

    @property
    def id(self) -> int:
        return self.items[0].position


@dataclass(frozen=True)
class Card:
    """A battery, or with no `battery` the columns that are in none."""

    battery: str
    about: str
    blocks: tuple[Block, ...]

    @property
    def items(self) -> list[Item]:
        return [item for block in self.blocks for item in block.items]


@dataclass(frozen=True)
class FileColumn:
    """Any column, for weights, groups and subsets. If it has few answers, `values` counts each."""

    position: int
    name: str
    question: str
    role: str
    is_number: bool
    values: tuple[tuple[Answer, int], ...]


@dataclass(frozen=True)
class Outline:
    """All that can be chosen and corrected in one file.

    Attributes
    ----------
    is_default
        Whether the commands choose these same items without a codebook.
    doubts
        Those on the choice of items. A block has the doubts on its answers.
    scale_names, keyed, found
        As a loaded codebook has them.
    """

    n_rows: int
    cards: tuple[Card, ...]
    columns: Mapping[int, FileColumn]
    is_default: bool
    doubts: tuple[str, ...]
    scale_names: tuple[str, ...] = ()
    keyed: bool = False
    found: Mapping[str, Any] = field(default_factory=dict)

    def blocks(self) -> Iterator[Block]:
        return (block for card in self.cards for block in card.blocks)

    def items(self) -> Iterator[Item]:
        return (item for block in self.blocks() for item in block.items)


@dataclass(frozen=True)
class Verdict:
    """What a job would make of the reading: a `problem` that stops it, or its people and notes."""

    problem: str = ""
    n_people: float = 0
    doubts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
