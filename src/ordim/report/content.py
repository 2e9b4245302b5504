"""What a report says, apart from how it looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from textwrap import shorten

import pandas as pd

from ordim.core.charts import Chart
from ordim.core.notes import Spelling, reworded
from ordim.core.reversal import by_shown_name

_LONGEST_QUESTION = 140


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    points: Sequence[str]
    title: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """A table. An index level named ``item`` or ``other item`` is shown with the questions' wording.

    A long one is folded away, unless it `is_main`. That one may also be wider than the text.
    """

    title: str
    frame: pd.DataFrame
    caption: str = ""
    decimals: int = 4
    is_main: bool = False


@dataclass(frozen=True, eq=False)
class Detail:
    """Blocks that the reader can fold and unfold."""

    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = Text | Bullets | Table | Chart | Detail


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, eq=False)
class Wording:
    """The questions by item: in full, without a grid's stem, in short, and the answers at their two ends."""

    labels: Mapping[str, str] = field(default_factory=dict)
    row_labels: Mapping[str, str] = field(default_factory=dict)
    short_labels: Mapping[str, str] = field(default_factory=dict)
    poles: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    @cached_property
    def _own_words(self) -> dict[str, str]:
        return by_shown_name(self.row_labels)

    def question(self, name: str) -> str:
        """The item's own words, cut to fit a table."""
        return shorten(self._own_words.get(name, name), _LONGEST_QUESTION, placeholder="…")


@dataclass(frozen=True, eq=False)
class Report:
    """A report. It opens with any `doubts` about the data, and then the plain sentences of `lead`."""

    title: str
    lead: Sequence[str]
    sections: Sequence[Section]
    wording: Wording = field(default_factory=Wording)
    doubts: Sequence[str] = ()

    def spelled(self, spelling: Spelling) -> "Report":
        """The report, with the options in its sentences as an interface spells them."""

        def each(texts: Sequence[str]) -> list[str]:
            return [reworded(text, spelling) for text in texts]

        def block(old: Block) -> Block:
            if isinstance(old, Detail):
                return replace(old, blocks=list(map(block, old.blocks)))
            return replace(old, points=each(old.points)) if isinstance(old, Bullets) else old

        sections = [Section(old.title, list(map(block, old.blocks))) for old in self.sections]
        return replace(self, lead=each(self.lead), sections=sections, doubts=each(self.doubts))
