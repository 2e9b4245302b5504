"""The answers themselves in a report: diverging bars, and the tables behind them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Stacks
from ordim.core.number_formats import SHARE
from ordim.core.people import SMALLEST_GROUP
from ordim.core.reversal import REVERSED
from ordim.core.text import listed, number
from ordim.report.content import Block, Detail, Section, Table
from ordim.report.source import Source
from ordim.study.frequencies import Frequencies, count_answers, figures_table, shares_table
from ordim.study.groups import Groups
from ordim.survey.words.questions import split_questions

_MOST_OPEN_ITEMS = 30
_MOST_PANELS = 12
_HEADINGS = {"off_scale": "off-scale", "sd": "SD", "top_two": "top two", "bottom_two": "bottom two"}


@dataclass(frozen=True, eq=False)
class _Battery:
    """Items with one scale, by their places. If their answers' words differ, the `parts` are numbers."""

    places: Sequence[int]
    parts: Sequence[str]
    shares_words: bool


@dataclass(frozen=True, eq=False)
class AnswerPages:
    """What is shown of the answers, among everybody and in any `groups`."""

    source: Source
    groups: Groups | None = None

    @cached_property
    def items(self) -> list[Frequencies]:
        return count_answers(self.source.survey, self.source.answers)[0]

    @cached_property
    def by_group(self) -> dict[str, list[Frequencies]]:
        if self.groups is None:
            return {}
        counts = count_answers(self.source.survey, self.source.answers, self.groups)
        return dict(zip(self.groups.names, counts, strict=True))

    def section(self) -> Section:
        """For the report of another job."""
        charts, tables = self.chart(), self.tables()
        is_short = len(self.items) <= _MOST_OPEN_ITEMS
        blocks: list[Block] = [charts if is_short else Detail("The answers as a chart", [charts])]
        blocks.append(Detail("The answers in numbers", tables))
        if self.groups:
            blocks.append(
                Detail(f"The answers by {self.groups.title}", [*self.group_charts(), *self.group_tables()])
            )
        return Section("The answers", blocks)

    def chart(self) -> Chart:
        panels = [self._bars(battery, self.items, "") for battery in self._batteries]
        return Chart("How people answered", self._chart_caption, panels, self._questions)

    def group_charts(self) -> list[Chart]:
        if self.groups is None:
            return []
        shown = list(self.by_group.items())[:_MOST_PANELS]
        panels = [
            self._bars(battery, items, f"{name} (n = {_most_answers(items):,.0f})")
            for battery in self._batteries
            for name, items in shown
        ]
        caption = (
            "The same bars for each group, with the items in everybody's order. n is the most who answered "
            f"an item, and one that fewer than {SMALLEST_GROUP} answered has no bar."
        )
        caption += f" The first {_MOST_PANELS} groups are shown." * (len(self.by_group) > _MOST_PANELS)
        return [Chart(f"How people answered, by {self.groups.title}", caption, panels, self._questions)]

    def tables(self) -> list[Block]:
        caption = (
            "n counts those who gave an answer on the scale, missing the blanks, and off-scale all other "
            f"answers, such as any “don't know”. {self._scoring}{self._about}"
        )
        figures = figures_table(self.items).rename(columns=_HEADINGS).dropna(axis=1, how="all")
        return [
            self._table("The items", figures, caption),
            *self._share_tables({"": self.items}, "Each answer's share"),
        ]

    def group_tables(self) -> list[Block]:
        if self.groups is None:
            return []
        tables = {name: figures_table(items) for name, items in self.by_group.items()}
        figures = _by_item(tables).rename(columns=_HEADINGS).dropna(axis=1, how="all")
        caption = (
            "As for everybody, among those who have a group and answered at least one item. Figures of fewer "
            f"than {SMALLEST_GROUP} people are left blank."
        )
        by = f"by {self.groups.title}"
        return [
            self._table(f"The items {by}", figures, caption),
            *self._share_tables(self.by_group, f"Each answer's share {by}"),
        ]

    @cached_property
    def _batteries(self) -> list[_Battery]:
        rated = {j: each for j, each in enumerate(self.items) if each.answers and each.values is not None}
        times = Counter(each.answers for each in rated.values())
        places: dict[tuple[str, ...], list[int]] = {}
        for j, each in rated.items():
            numbers = tuple(map(number, each.values))  # type: ignore[arg-type]
            places.setdefault(each.answers if times[each.answers] > 1 else numbers, []).append(j)
        batteries = []
        for parts, own in places.items():
            is_same = len({rated[j].answers for j in own}) == 1
            batteries.append(_Battery(own, rated[own[0]].answers if is_same else parts, is_same))
        return batteries

    @cached_property
    def _questions(self) -> dict[str, str]:
        """Without the mark of a reversal, and with the two ends where the key cannot name them."""
        questions = {
            name: self.source.wording.question(name).removesuffix(REVERSED)
            for name in self.source.answers.names
        }
        for battery in (each for each in self._batteries if not each.shares_words):
            for item in (
                self.items[j] for j in battery.places if self.items[j].answers != tuple(battery.parts)
            ):
                questions[item.item] += f" ({item.answers[0]} to {item.answers[-1]})"
        return questions

    def _bars(self, battery: _Battery, items: Sequence[Frequencies], title: str) -> Stacks:
        first_high = (len(battery.parts) + 1) // 2
        highs = np.array([self.items[j].shares[first_high:].sum() for j in battery.places])
        order = [battery.places[k] for k in np.argsort(-highs.round(9), kind="stable")]
        shares = np.array([items[j].shares for j in order])
        return Stacks(shares, [items[j].item for j in order], battery.parts, title, diverging=True)

    def _share_tables(self, groups: Mapping[str, Sequence[Frequencies]], title: str) -> list[Block]:
        def joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
            return tables[""] if list(tables) == [""] else _by_item(tables)

        caption = f"Percentages of those who gave an answer on the scale{self._weighted}."
        blocks: list[Block] = []
        for battery in self._batteries:
            index = pd.Index([self.items[j].item for j in battery.places], name="item")
            frames = {
                name: pd.DataFrame([items[j].shares for j in battery.places], index, list(battery.parts))
                for name, items in groups.items()
            }
            scale = f": {battery.parts[0]} to {battery.parts[-1]}" * (len(self._batteries) > 1)
            blocks.append(self._table(title + scale, joined(frames), caption, battery.parts))
        if unordered := [j for j, each in enumerate(self.items) if each.values is None]:
            shares = {
                name or "share": shares_table([items[j] for j in unordered])["share"]
                for name, items in groups.items()
            }
            blocks.append(
                self._table(f"{title}: answers without an order", pd.DataFrame(shares), caption, list(groups))
            )
        return blocks

    def _table(
        self, title: str, frame: pd.DataFrame, caption: str, shares: Sequence[str] | None = None
    ) -> Table:
        """`shares` are the columns that are named by an answer or a group."""
        return Table(
            title, frame, caption, None if shares is None else SHARE, shares or (), questions=self._questions
        )

    @property
    def _weighted(self) -> str:
        return f", weighted by {self.source.weight_name}" * self.source.answers.has_survey_weights

    @property
    def _chart_caption(self) -> str:
        return (
            f"Percentages of those who gave an answer on the scale{self._weighted}. The bars meet at the "
            f"middle of the scale, and are sorted by the share above it.{self._about}"
        )

    @property
    def _about(self) -> str:
        asked = [
            self.source.wording.labels[name].removesuffix(REVERSED) for name in self.source.answers.names
        ]
        stems = {
            each.stem for each in split_questions(asked, self.source.answers.names) if each.row != each.text
        }
        stem = f" The question was “{min(stems)}”" if len(stems) == 1 else ""
        is_turned = any(map(self.source.wording.is_reversed, self.source.answers.names))
        return " Items that the analysis reverses are shown here as they were answered." * is_turned + stem

    @property
    def _scoring(self) -> str:
        firsts = [self.items[battery.places[0]] for battery in self._batteries if battery.shares_words]
        counts = [
            f"“{each.answers[0]}” as {number(each.values[0])} to “{each.answers[-1]}” as "
            f"{number(each.values[-1])}"
            for each in firsts
            if each.values is not None and each.answers[0] != number(each.values[0])
        ]
        top = "Top two is the share of the two highest answers"
        if len(self._batteries) == len(firsts) == 1 and len(firsts[0].answers) > 2:
            top += f", {listed(f'“{answer}”' for answer in firsts[0].answers[-2:])}"
        weighted = " All but the counts are weighted." * self.source.answers.has_survey_weights
        return (
            f"The means count {'; '.join(counts)}. " * bool(counts)
            + f"{top}, and bottom two that of the two lowest.{weighted}"
        )


def _most_answers(items: Sequence[Frequencies]) -> float:
    return max(each.n for each in items)


def _by_item(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The groups' tables as one, in which each item has a row for each group."""
    stacked = pd.concat(tables, names=["group"]).swaplevel()
    return stacked.iloc[np.arange(len(stacked)).reshape(len(tables), -1).T.ravel()]
