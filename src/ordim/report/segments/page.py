"""The sections of the report on a segmentation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ordim.core.charts import Chart
from ordim.core.notes import Note
from ordim.core.number_formats import Format
from ordim.core.people import SMALLEST_GROUP
from ordim.latent.estimators.typing_tool import BY_LENGTH, CONFUSION
from ordim.latent.output.figures import shares_by_covariate
from ordim.latent.output.tables import WALD_TITLE
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section, Table, Text
from ordim.report.model_tables import model_tables
from ordim.report.sections import first_cautions, survey_report
from ordim.report.segments import charts, tables
from ordim.report.segments.words import segment_methods, segments_finding, segments_lead
from ordim.report.source import Source
from ordim.study.segments.building import SegmentStudy
from ordim.study.segments.sizes import N_HALVES, STABLE

_MOST_OPEN_ROWS = 60
_FEW = f"The counts are unweighted, and a blank is fewer than {SMALLEST_GROUP} people."
_CAPTIONS = {
    tables.SEGMENTS: (
        "The share is the model's estimate, in which a person counts towards each segment by its "
        "probability. People are those for whom it is the likeliest, unweighted, and the mean probability "
        "says how sure that is. Stability is the segment's overlap with its closest match in fits to "
        "halves of the sample."
    ),
    tables.SIZES: (
        f"Each size was also fitted to {N_HALVES} random halves of the sample. The held-out gain is the "
        "other half's log-likelihood for each respondent, less that of one segment. Stability is that of "
        f"the least stable segment: 1 is the same people every time, and under {STABLE} is doubtful."
    ),
    tables.PROFILE: (
        "A segment's mean or percentage is followed by its index (the total is 100), and the "
        "letters of the segments that it exceeds at the 5 % level. Separation is the share of an item's "
        "variance that lies between the segments. The segments were made from the items, so the items' tests "
        "and letters only describe them. The base n is those who answered."
    ),
    WALD_TITLE: "Whether each covariate tells the segments apart, given the other covariates.",
    BY_LENGTH: (
        "Each row adds a question. The agreement is among held-out people who answered at least half of "
        "them, and each fold chose its own questions."
    ),
    CONFUSION: f"Held-out people, by their segment (row) and the tool's choice (column). {_FEW}",
}
_OUTSIDE = (
    " The other columns are corrected for people in the wrong segment, so their gaps are wider than in a "
    "table by the column segment. Their tests use the answers alone to tell who is in which segment."
)


@dataclass(frozen=True, eq=False)
class SegmentPages:
    """What is shown of a study."""

    study: SegmentStudy
    source: Source
    maps: Sequence[Chart]

    @cached_property
    def lead(self) -> list[str]:
        return segments_lead(self.study, self.source)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The most important first. The profile is as a reader sees it."""
        study, source = self.study, self.source
        found = {
            tables.SIZES: tables.sizes_table(study),
            tables.SEGMENTS: tables.segments_table(study, source),
            **self._of_model("Covariates"),
            tables.PROFILE: self._profile[0],
            **self._flows,
        }
        return (
            found
            | dict(study.typing.summary() if study.typing else {})
            | self._of_model("Fit", "Response", "Largest")
        )

    def report(self, notes: Sequence[Note]) -> Report:
        study, source, is_split = self.study, self.source, self.study.size > 1
        caption = _CAPTIONS[tables.PROFILE] + _OUTSIDE * (not all(each.is_item for each in study.profiles))
        frame, formats = self._profile
        profile = Table(
            tables.PROFILE,
            frame,
            caption + tables.shared_poles(study, source.wording),
            formats,
            list(frame)[1:-3:3],
        )
        gaps = [charts.gaps_chart(study, source.wording)] if is_split else []
        segments: list[Block] = [
            *self._shown(tables.SEGMENTS),
            Bullets(notes, "Notes"),
            Detail("The segments on every item, and on a map", [*gaps, *self.maps]),
        ]
        is_short = len(frame) <= _MOST_OPEN_ROWS
        sections = [
            Section("The segments", segments),
            Section(
                "Who they are",
                [profile if is_short else Detail("The profile of the segments", [profile])] * is_split,
            ),
        ]
        if covariates := self._shown(*self._of_model("Covariates")):
            drawn = shares_by_covariate(study.model.result_) if is_split else []
            sections.append(
                Section(
                    "Covariates",
                    [*drawn, *covariates[:-1], Detail("The covariates' coefficients", covariates[-1:])],
                )
            )
        sections.append(Section("How many segments", self._sizes(has_covariates=bool(covariates))))
        if study.typing:
            use = Text(
                "typing.xlsx assigns one person or a pasted list, and 'ordim score typing.ordim' assigns a "
                "file that has only these questions."
            )
            details = Detail("The typing tool in detail", [*study.typing.charts(), *self._shown(CONFUSION)])
            sections.append(Section("The typing tool", [use, *self._shown(BY_LENGTH), details]))
        picture = charts.portraits_chart(study, source.wording) if study.is_supported else None
        opening = Opening(*segments_finding(study), picture, first_cautions(study.model.notes_))
        return survey_report("Segments", source, opening, self.lead, sections, segment_methods(study, source))

    def _sizes(self, *, has_covariates: bool) -> list[Block]:
        study = self.study
        before = (
            "These solutions have no covariates, so the chosen one's figures differ a little from the "
            "final model's."
        )
        flows = f"People of that solution's segments (rows), by their segment in ours (columns). {_FEW}"
        neighbours: list[Block] = [charts.flow_chart(study)] if study.neighbours else []
        neighbours += [Table(title, table, flows, own=study.titles) for title, table in self._flows.items()]
        return [
            *[Text(before)] * has_covariates,
            *self._shown(tables.SIZES),
            Detail(
                "The numbers of segments as a chart",
                [charts.sizes_chart(study)] if len(study.table) > 1 else [],
            ),
            Detail("With one segment fewer or more", neighbours),
            Detail(
                "The model's fit and residuals", self._shown(*self._of_model("Fit", "Response", "Largest"))
            ),
        ]

    @cached_property
    def _profile(self) -> tuple[pd.DataFrame, list[Format]]:
        return tables.shown_profile(self.study, self.source)

    @cached_property
    def _flows(self) -> dict[str, pd.DataFrame]:
        return {
            f"The solution with {len(each.shares)} segments": tables.flow_table(
                self.study, each, self.source.wording
            )
            for each in self.study.neighbours
        }

    @cached_property
    def _model_tables(self) -> Mapping[str, pd.DataFrame]:
        return self.study.model.summary()

    def _of_model(self, *starts: str) -> dict[str, pd.DataFrame]:
        """The model's own tables whose titles begin so."""
        return {
            title: table.drop(columns="outer-product SE", errors="ignore").rename_axis(
                index=lambda name: "segment" if name == "class" else name
            )
            for title, table in self._model_tables.items()
            if title.startswith(starts)
        }

    def _shown(self, *titles: str) -> list[Block]:
        shown = model_tables({title: self.tables[title] for title in titles}, self.source)
        return [
            replace(
                table,
                caption=_CAPTIONS[title] + table.caption * (title == tables.SIZES)
                if title in _CAPTIONS
                else table.caption,
                own=self.study.titles,
            )
            for title, table in shown.items()
        ]
