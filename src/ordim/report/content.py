"""What a report says, apart from how it looks. The page, the Word file and the workbook all come from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from ordim.core.charts import Chart
from ordim.core.notes import Spelling, reworded
from ordim.core.number_formats import Format
from ordim.report.wording import Wording


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Bullets:
    points: Sequence[str]
    title: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """A table of plain numbers. `typesetting/tables.py` says how its columns' names set their looks.

    Attributes
    ----------
    figures
        The format of the columns that the glossary does not know, or one for each row.
    own
        The columns that bear the user's words, which are never looked up there.
    level
        That of its intervals.
    questions
        The items' wording, where it is not the report's own.
    """

    title: str
    frame: pd.DataFrame
    caption: str = ""
    figures: Format | Sequence[Format] | None = field(default=None, repr=False)
    own: Sequence[str] = field(default=(), repr=False)
    level: float = field(default=0.95, repr=False)
    questions: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Detail:
    """Blocks that the page folds away. In Word they go to the supplement, unless they are `essential`."""

    title: str
    blocks: Sequence["Block"]
    essential: bool = False


Block = Text | Bullets | Table | Chart | Detail


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, eq=False)
class Opening:
    """The first screen: the finding, how sure it is, what limits it, and one picture."""

    finding: str
    certainty: Sequence[str]
    picture: Chart | None = None
    cautions: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Report:
    """A report. `doubts` about the data stand in its opening, and `lead` says all its findings in words."""

    title: str
    opening: Opening
    lead: Sequence[str]
    sections: Sequence[Section]
    wording: Wording = field(default_factory=Wording)
    doubts: Sequence[str] = ()
    sample: str = ""
    hints: Sequence[str] = field(default=(), repr=False)

    @property
    def summary(self) -> list[str]:
        """The lead without what the opening has said, and without the `hints`, which the appendix gives."""
        paragraphs = list(self.lead)
        for said in (*self.opening.certainty, *self.opening.cautions, *self.hints):
            paragraphs = [paragraph.replace(f"{said} ", "").replace(said, "") for paragraph in paragraphs]
        return [paragraph.strip() for paragraph in paragraphs if paragraph]

    def blocks(self) -> Iterator[tuple[Block, bool]]:
        """Every block in the page's order, and whether it is folded away."""

        def within(blocks: Sequence[Block], is_folded: bool) -> Iterator[tuple[Block, bool]]:
            for block in blocks:
                yield block, is_folded
                yield from within(block.blocks, True) if isinstance(block, Detail) else ()

        yield from within([self.opening.picture] if self.opening.picture else [], False)
        for section in self.sections:
            yield from within(section.blocks, False)

    def spelled(self, spelling: Spelling) -> "Report":
        """The report, with the options in its sentences as an interface spells them."""

        def each(texts: Sequence[str]) -> list[str]:
            return [reworded(text, spelling) for text in texts]

        opening = replace(
            self.opening, certainty=each(self.opening.certainty), cautions=each(self.opening.cautions)
        )
        report = self._with_points(each)
        return replace(
            report, opening=opening, lead=each(self.lead), doubts=each(self.doubts), hints=each(self.hints)
        )

    def tidied(self) -> "Report":
        """The report without what is empty, and without the notes that it has already given."""
        said = {*self.doubts, *self.opening.cautions, *self.lead}

        def new(texts: Sequence[str]) -> list[str]:
            fresh = [text for text in dict.fromkeys(texts) if text not in said]
            said.update(fresh)
            return fresh

        picture = self.opening.picture
        opening = replace(self.opening, picture=picture if picture and picture.panels else None)
        return replace(self._with_points(new), opening=opening)

    def _with_points(self, change: Callable[[Sequence[str]], list[str]]) -> "Report":
        def changed(blocks: Sequence[Block]) -> list[Block]:
            kept: list[Block] = []
            for block in blocks:
                match block:
                    case Detail():
                        kept += [replace(block, blocks=own)] if (own := changed(block.blocks)) else []
                    case Bullets():
                        kept += [replace(block, points=points)] if (points := change(block.points)) else []
                    case Chart():
                        kept += [block] * bool(block.panels)
                    case _:
                        kept += [] if isinstance(block, Table) and block.frame.empty else [block]
            return kept

        sections = [Section(old.title, changed(old.blocks)) for old in self.sections]
        return replace(self, sections=[section for section in sections if section.blocks])
