"""The report of a short form."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ordim.core.charts import Chart
from ordim.core.number_formats import SHARE
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.items.shortening import Shortening
from ordim.report.content import Bullets, Detail, Opening, Report, Section, Table
from ordim.report.references import software_sentence
from ordim.report.sections import span, survey_report
from ordim.report.source import Source

_MOSTLY = 0.8
_LEAST_PREDICTED = 0.02
_LISTS = {
    "stands in for": "An item stands in for the dropped ones that correlate most with it.",
    "kept items": "",
}
_CAPTIONS = {
    "Scales": (
        "Each scale in the long and the short form. The short form's correlation r with the long form is "
        "also given less the error that they share, and held-out figures are among people who had no part "
        "in the choice."
    ),
    "Kept items": "",
    "On held-out respondents": "R² is the share of the dropped items' variance that the kept ones predict.",
    "Dropped items": (
        "The stand-in is the kept item that correlates most with it. R² is the share of its variance that "
        "all the kept ones predict."
    ),
    "Loss by length": (
        "The share of the whole questionnaire's variance that is lost, by how the items are chosen."
    ),
}


def shortening_lead(shortening: Shortening, source: Source, item: Callable[[str], str] = str) -> list[str]:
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
        f"From {source.described()}, keep {counted(n_kept, 'item')}: "
        f"{listed(map(item, shortening.kept), 30)}.",
        *scales,
        f"Among respondents who had no part in the choice, such a short form holds {kept['selection']:.1f} "
        "% of the whole questionnaire's variance. A choice by the highest loadings holds "
        f"{kept['highest loadings']:.1f} %, and a random choice holds {kept['random']:.1f} %."
        + " Keeping the scales reliable takes alike items, and so costs some variance."
        * bool(scales and kept["selection"] < kept["random"]),
    ]


def shortening_report(
    summary: Summary, charts: Sequence[Chart], n_kept: int, source: Source, seed: int
) -> Report:
    tables = {
        title: Table(title, table, _CAPTIONS[title], SHARE if title == "Loss by length" else None)
        for title, table in summary.items()
    }
    whole = "Clusters stayed whole in both. " * ("n_clusters" in (source.design or {}))
    aim = (
        "that gave the highest sum of each scale's alpha and its correlation with the long form"
        if "Scales" in summary
        else "from which linear regression best predicts the other standardised items"
    )
    spread = " Each scale kept at least two items, and none got a fourth before all had three." * (
        "Scales" in summary
    )
    paragraph = (
        f"We analysed {source.described()}. {' '.join(source.sample_sentences())} By forward selection and "
        f"exchanges, we chose the {n_kept} items {aim}.{spread} Each correlation used everybody who "
        "answered both items. What is lost was measured by cross-validation, with the selection repeated "
        f"in each fold, and its stability by bootstrap samples. {whole}{software_sentence(seed)}"
    )
    losses, stability = charts
    first = [tables.pop(title) for title in ("Kept items", "Scales") if title in tables]
    # Lists of whole questions would crowd the main tables.
    lists = [
        Table(f"{table.title}: {name}", table.frame[[name]], caption)
        for table, (name, caption) in zip(first, _LISTS.items(), strict=False)
    ]
    shown = [replace(table, frame=table.frame.drop(columns=list(_LISTS), errors="ignore")) for table in first]
    cautions = Bullets([note for note in summary.notes if note.severity != "info"])
    sections = [
        Section(
            "The short form",
            [*shown, cautions, Detail("What each kept item stands for", [*lists, Bullets(summary.notes)])],
        ),
        Section(
            "What is lost",
            [losses, Detail("The loss in numbers, and the dropped items", list(tables.values()))],
        ),
    ]
    n_sure = int((summary["Kept items"]["share of samples"] >= _MOSTLY).sum())
    sure = (
        f"{'All' if n_sure == n_kept else f'{n_sure} of the'} {n_kept} are chosen again in at least "
        f"{100 * _MOSTLY:.0f} % of bootstrap samples."
    )
    # What the choice aimed at comes first.
    aimed = summary.lead[1].partition(" `")[0]
    finding, certainty = f"Keep {n_kept} of the {len(source.answers.items)} questions", [aimed, sure]
    if summary["On held-out respondents"]["R² of the dropped items"].max() < _LEAST_PREDICTED:
        finding = "No question can stand in for the others"
        certainty = [
            f"The {n_kept} that were chosen predict next to nothing of the rest, so whatever is dropped is "
            "lost.",
            aimed,
        ]
    opening = Opening(finding, certainty, stability)
    return survey_report("A shorter questionnaire", source, opening, summary.lead, sections, [paragraph])
