"""The report of a short form."""

from collections.abc import Sequence

from ordim.core.charts import Chart
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.items.shortening import Shortening
from ordim.report.content import Bullets, Report, Section, Table, Text
from ordim.report.references import software_sentence
from ordim.report.sections import Source, data_section, titled


def shortening_lead(shortening: Shortening, source: Source) -> list[str]:
    n_kept = len(shortening.kept)
    kept = 100 * (1 - shortening.losses.loc[n_kept])
    return [
        f"From {source.described()}, keep {counted(n_kept, 'item')}: {listed(shortening.kept, 30)}.",
        f"Among respondents who had no part in the choice, such a short form holds {kept['selection']:.1f} "
        "% of the whole questionnaire's variance. A choice by the highest loadings holds "
        f"{kept['highest loadings']:.1f} %, and a random choice holds {kept['random']:.1f} %.",
    ]


def shortening_report(
    summary: Summary, charts: Sequence[Chart], n_kept: int, source: Source, seed: int
) -> Report:
    first, *others = (Table(title, table, decimals=3) for title, table in summary.items())
    whole = "Clusters stayed whole in both. " * ("n_clusters" in (source.design or {}))
    paragraph = (
        f"From {source.described()}, we chose the {n_kept} items from which linear regression "
        "best predicts the other standardised items, by forward selection and exchanges. The loss was "
        "measured by cross-validation, with the selection repeated in each fold, and its stability by "
        f"bootstrap samples. {whole}{software_sentence(seed)}"
    )
    sections = [
        Section("The short form", [first, Bullets(summary.notes)]),
        Section("What is lost", [*charts, *others]),
        data_section(source),
        Section("Methods, for a paper", [Text(paragraph)]),
    ]
    return Report(
        titled("A shorter questionnaire", source), summary.lead, sections, source.wording, source.doubts
    )
