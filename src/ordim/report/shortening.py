"""The report of a short form."""

from collections.abc import Sequence

from ordim.core.charts import Chart
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.items.shortening import Shortening
from ordim.report.content import Bullets, Report, Section, Table, Text
from ordim.report.references import software_sentence
from ordim.report.sections import Source, data_section, span, titled


def shortening_lead(shortening: Shortening, source: Source) -> list[str]:
    n_kept = len(shortening.kept)
    kept = 100 * (1 - shortening.losses.loc[n_kept])
    scales = []
    if (table := shortening.scales) is not None:
        short, long, r = (
            span(table[name]) for name in ("alpha, short", "alpha, long", "r with the long form")
        )
        scales = [
            f"They were chosen to keep {counted(len(table), 'scale')}. The short form's alpha is {short}, "
            f'against {long} in the long form, and the two correlate {r}. `aim="items"` chooses instead the '
            "items that best predict all the others."
        ]
    return [
        f"From {source.described()}, keep {counted(n_kept, 'item')}: {listed(shortening.kept, 30)}.",
        *scales,
        f"Among respondents who had no part in the choice, such a short form holds {kept['selection']:.1f} "
        "% of the whole questionnaire's variance. A choice by the highest loadings holds "
        f"{kept['highest loadings']:.1f} %, and a random choice holds {kept['random']:.1f} %.",
    ]


def shortening_report(
    summary: Summary, charts: Sequence[Chart], n_kept: int, source: Source, seed: int
) -> Report:
    tables = [Table(title, table, decimals=3) for title, table in summary.items()]
    n_first, whole = (
        1 + ("Scales" in summary),
        "Clusters stayed whole in both. " * ("n_clusters" in (source.design or {})),
    )
    aim = (
        "that gave the highest sum of each scale's alpha and its correlation with the long form, with at "
        "least two in a scale and, before any scale had a fourth, three"
        if "Scales" in summary
        else "from which linear regression best predicts the other standardised items"
    )
    paragraph = (
        f"From {source.described()}, we chose the {n_kept} items {aim}, by forward selection and exchanges. "
        "What is lost was measured by cross-validation, with the selection repeated in each fold, and its "
        f"stability by bootstrap samples. {whole}{software_sentence(seed)}"
    )
    sections = [
        Section("The short form", [*tables[:n_first], Bullets(summary.notes)]),
        Section("What is lost", [*charts, *tables[n_first:]]),
        data_section(source),
        Section("Methods, for a paper", [Text(paragraph)]),
    ]
    return Report(
        titled("A shorter questionnaire", source), summary.lead, sections, source.wording, source.doubts
    )
