"""The answers themselves in a report: diverging bars, and the tables behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Intervals, Stacks, scale_middle
from ordim.core.number_formats import SHARE
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import number
from ordim.report.batteries import Battery, find_batteries, is_numbered, stems_of, worded_items
from ordim.report.content import Block, Detail, Section, Table
from ordim.report.source import Source
from ordim.study.frequencies import Frequencies, count_answers, figures_table, shares_table
from ordim.study.groups import Groups

_MOST_OPEN_ITEMS = 30
_MOST_PANELS = 12
_MOST_NAMED_SCALES = 4
_HEADINGS = {"off_scale": "off-scale", "sd": "SD", "top_two": "top two", "bottom_two": "bottom two"}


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
        bars = [self._bars(battery, self.items, "") for battery in self.batteries]
        caption = (
            f"Percentages of those who gave an answer on the scale{self._weighted}. The bars meet at the "
            "middle of the scale, and are sorted by the share above it."
        )
        caption = caption if bars else f"Half of the answers lie along each line{self._weighted}."
        return Chart(
            "How people answered", caption + self._about, [*bars, *self._quartiles()], self.questions
        )

    def group_charts(self) -> list[Chart]:
        if self.groups is None:
            return []
        shown = list(self.by_group.items())[:_MOST_PANELS]
        panels = [
            self._bars(battery, items, f"{name} (n = {_most_answers(items):,.0f})")
            for battery in self.batteries
            for name, items in shown
        ]
        caption = (
            "The same bars for each group, with the items in everybody's order. n is the most who answered "
            f"an item, and one that fewer than {SMALLEST_GROUP} answered has no bar."
        )
        caption += f" The first {_MOST_PANELS} groups are shown." * (len(self.by_group) > _MOST_PANELS)
        return [Chart(f"How people answered, by {self.groups.title}", caption, panels, self.questions)]

    def tables(self) -> list[Block]:
        caption = (
            "n counts those who gave an answer on the scale, missing the blanks, and off-scale all other "
            "answers, such as any “don't know”. They include people who answered no item. "
            f"{self._scoring}{self._about}"
        )
        figures = figures_table(self.items).rename(columns=_HEADINGS).dropna(axis=1, how="all")
        if len(set(self._ranges)) > 1:
            figures.insert(3, "range", self._ranges)
        if len(set(self._stems)) > 1:
            stems = pd.Index([stem or "Other questions" for stem in self._stems], name="stem")
            figures = (
                figures.set_index(stems, append=True)
                .swaplevel()
                .iloc[np.argsort(stems.factorize()[0], kind="stable")]
            )
        elif self._stems[0]:
            caption += f" The question was “{self._stems[0]}”"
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
    def batteries(self) -> list[Battery]:
        return find_batteries(self.items, self._stems)

    @cached_property
    def questions(self) -> dict[str, str]:
        return worded_items(self.items, self.batteries, self.source.wording)

    @cached_property
    def _stems(self) -> list[str]:
        return stems_of(self.source.answers.names, self.source.wording)

    def _bars(self, battery: Battery, items: Sequence[Frequencies], title: str) -> Stacks:
        unused = items[battery.places[0]].unused
        _, first_high = scale_middle(len(battery.parts), unused)
        highs = np.array([self.items[j].shares[first_high:].sum() for j in battery.places])
        order = [battery.places[k] for k in np.argsort(-highs.round(9), kind="stable")]
        shares = np.array([items[j].shares for j in order])
        return Stacks(
            shares, [items[j].item for j in order], battery.parts, title, True, unused, battery.stem
        )

    def _quartiles(self) -> list[Intervals]:
        """Of the measurements, which have no bars."""
        items = [each for each in self.items if not each.answers and not np.isnan(each.median)]
        items.sort(key=lambda each: -each.median)
        low, medians, high = (
            np.array([each.quantile(share) for each in items]) for share in (0.25, 0.5, 0.75)
        )
        rows = [each.item for each in items]
        return [Intervals(medians, low, high, rows, x_label="Median, with the quartiles")] * bool(items)

    def _share_tables(self, groups: Mapping[str, Sequence[Frequencies]], title: str) -> list[Block]:
        def joined(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
            return tables[""] if list(tables) == [""] else _by_item(tables)

        caption = f"Percentages of those who gave an answer on the scale{self._weighted}."
        blocks: list[Block] = []
        for battery in self.batteries:
            index = pd.Index([self.items[j].item for j in battery.places], name="item")
            frames = {
                name: pd.DataFrame([items[j].shares for j in battery.places], index, list(battery.parts))
                for name, items in groups.items()
            }
            scale = f": {battery.parts[0]} to {battery.parts[-1]}" * (len(self.batteries) > 1)
            blocks.append(
                self._table(
                    title + scale,
                    joined(frames),
                    caption + f" The question was “{battery.stem}”" * bool(battery.stem),
                    battery.parts,
                )
            )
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
            title, frame, caption, None if shares is None else SHARE, shares or (), questions=self.questions
        )

    @property
    def _weighted(self) -> str:
        return f", weighted by {self.source.weight_name}" * self.source.answers.has_survey_weights

    @property
    def _about(self) -> str:
        is_turned = any(map(self.source.wording.is_reversed, self.source.answers.names))
        said = " Items that the analysis reverses are shown here as they were answered." * is_turned
        return said + " Nobody chose one end of the scale, which is not shown." * any(
            any(each.unused) for each in self.items
        )

    @property
    def _scoring(self) -> str:
        scales = {each.answers: each for each in self.items if each.answers and each.values is not None}
        counts = [
            f"“{answers[0]}” as {number(each.values[0])} to “{answers[-1]}” as {number(each.values[-1])}"
            for answers, each in scales.items()
            if each.values is not None and not is_numbered(each)
        ]
        sentences = [f"The means count {'; '.join(counts)}."] * (0 < len(counts) <= _MOST_NAMED_SCALES)
        if scales:
            (first, *others) = scales.values()
            named = "" if others or first.unused[1] else f", “{'” and “'.join(first.answers[-2:])}”"
            sentences.append(
                f"Top two is the share of the two highest answers{named}, and bottom two that of the two "
                "lowest."
            )
        sentences += ["On three points, both hold the middle one."] * any(
            len(answers) + sum(each.unused) == 3 for answers, each in scales.items()
        )
        sentences += ["Means on different ranges cannot be compared."] * (len(set(self._ranges)) > 1)
        return " ".join(
            sentences + ["All but the counts are weighted."] * self.source.answers.has_survey_weights
        )

    @cached_property
    def _ranges(self) -> list[str]:
        ends = (
            each.values[[0, -1]] if each.answers and each.values is not None else () for each in self.items
        )
        return [" to ".join(map(number, own)) for own in ends]


def _most_answers(items: Sequence[Frequencies]) -> float:
    return max(each.n for each in items)


def _by_item(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The groups' tables as one, in which each item has a row for each group."""
    stacked = pd.concat(tables, names=["group"]).swaplevel()
    return stacked.iloc[np.arange(len(stacked)).reshape(len(tables), -1).T.ravel()]
