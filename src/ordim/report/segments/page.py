"""The sections of the report on a segmentation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ordim.core.charts import Chart
from ordim.core.notes import Note
from ordim.core.people import SMALLEST_GROUP
from ordim.latent.estimators.typing_tool import BY_LENGTH, CONFUSION
from ordim.latent.output.figures import shares_by_covariate
from ordim.latent.output.tables import WALD_TITLE
from ordim.report.content import Block, Bullets, Detail, Report, Section, Table, Text
from ordim.report.references import reference_list
from ordim.report.sections import Source, data_section, titled
from ordim.report.segments import charts, tables
from ordim.report.segments.words import segment_methods, segments_lead
from ordim.study.segments.building import SegmentStudy
from ordim.study.segments.sizes import N_HALVES, STABLE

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
        "A cell has the segment's mean or percentage, in brackets its index (the total is 100), and the "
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
            tables.PROFILE: tables.shown_profile(study, source),
            **self._flows,
        }
        return (
            found
            | dict(study.typing.summary() if study.typing else {})
            | self._of_model("Fit", "Response", "Largest")
        )

    @cached_property
    def charts(self) -> dict[str, list[Chart]]:
        """By section."""
        study = self.study
        return {
            "segments": [charts.gaps_chart(study, self.source.wording), *self.maps]
            if study.size > 1
            else list(self.maps),
            "sizes": [charts.sizes_chart(study)] if len(study.table) > 1 else [],
            "flows": [charts.flow_chart(study)] if study.neighbours else [],
            "covariates": shares_by_covariate(study.model.result_) if study.size > 1 else [],
            "typing": study.typing.charts() if study.typing else [],
        }

    def report(self, notes: Sequence[Note]) -> Report:
        study, source, drawn = self.study, self.source, self.charts
        caption = _CAPTIONS[tables.PROFILE] + _OUTSIDE * (not all(each.is_item for each in study.profiles))
        caption += tables.shared_poles(study, source.wording)
        flows = f"People of that solution's segments (rows), by their segment in ours (columns). {_FEW}"
        sections = [
            Section(
                "The segments", [*self._shown(tables.SEGMENTS), *drawn["segments"], Bullets(notes, "Notes")]
            ),
            Section(
                "Who they are", [Table(tables.PROFILE, self.tables[tables.PROFILE], caption, is_main=True)]
            ),
        ]
        if covariates := self._shown(*self._of_model("Covariates")):
            sections.append(Section("Covariates", [*covariates, *drawn["covariates"]]))
        neighbours = [Table(title, table, flows, 2) for title, table in self._flows.items()]
        before = (
            "These solutions have no covariates, so the chosen one's figures differ a little from the "
            "final model's."
        )
        blocks = [
            *[Text(before)] * bool(covariates),
            *self._shown(tables.SIZES),
            *drawn["sizes"],
            *drawn["flows"],
            *neighbours,
        ]
        sections.append(Section("How many segments", blocks))
        if study.typing:
            use = Text(
                "typing.xlsx assigns one person or a pasted list, and 'ordim score typing.ordim' assigns a "
                "file that has only these questions."
            )
            sections.append(
                Section(
                    "The typing tool",
                    [use, *self._shown(BY_LENGTH), *drawn["typing"], *self._shown(CONFUSION)],
                )
            )
        paragraphs = segment_methods(study, source)
        sections += [
            Section(
                "The model",
                [Detail("Its fit and residuals", self._shown(*self._of_model("Fit", "Response", "Largest")))],
            ),
            data_section(source),
            Section("Methods, for a paper", [*map(Text, paragraphs), reference_list(paragraphs)]),
        ]
        return Report(titled("Segments", source), self.lead, sections, source.wording, source.doubts)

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
        return [Table(title, self.tables[title], _CAPTIONS.get(title, ""), 3) for title in titles]
