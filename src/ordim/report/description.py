"""The report of the answers alone."""

import math

from ordim.core.reversal import REVERSED
from ordim.report.answers import AnswerPages
from ordim.report.content import Bullets, Opening, Report, Section
from ordim.report.references import software_sentence
from ordim.report.sections import survey_report

_Z = 1.96


def description_lead(pages: AnswerPages) -> list[str]:
    source = pages.source
    return [" ".join([f"We describe {source.described()}.", *source.sample_sentences()])]


def description_report(pages: AnswerPages) -> Report:
    source, groups = pages.source, pages.groups
    sections = [Section("The answers in numbers", pages.tables())]
    if groups:
        blocks = [Bullets(groups.notes), *pages.group_charts(), *pages.group_tables()]
        sections.append(Section(f"Groups by {groups.column}", blocks))
    weighted = (
        " Percentages, means and medians are weighted, and counts are not."
        * source.answers.has_survey_weights
    )
    methods = (
        f"{description_lead(pages)[0]} Each item's figures rest on those who answered it.{weighted} "
        f"{software_sentence()}"
    )
    opening = Opening(_finding(pages), _certainty(pages), pages.chart())
    return survey_report(
        "The answers", source, opening, description_lead(pages), sections, [methods], with_answers=False
    )


def _finding(pages: AnswerPages) -> str:
    rated = [each for each in pages.items if not math.isnan(each.ends[0])]
    if len(rated) < 2 or len({each.answers for each in rated}) > 1:
        return "How people answered"
    first = max(rated, key=lambda each: each.ends[0])
    question = pages.source.wording.question(first.item).removesuffix(REVERSED)
    return (
        f"“{question}” leads, with {100 * first.ends[0]:.0f} % answering “{first.answers[-2]}” or "
        f"“{first.answers[-1]}”"
    )


def _certainty(pages: AnswerPages) -> list[str]:
    source, counts = pages.source, [each.n for each in pages.items if each.n]
    if not counts:
        return []
    sizes = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (min(counts), max(counts))))
    efficiency = source.answers.take(source.answers.informative).n_effective / source.n_respondents
    margin = 100 * _Z * math.sqrt(0.25 / (min(counts) * efficiency))
    clusters = ", and more where people in a cluster are alike" * ("n_clusters" in (source.design or {}))
    return [
        f"Each item was answered by {sizes} people.",
        f"In a random sample, a percentage of everybody has a 95 % margin of error of up to {margin:.1f} "
        f"points{clusters}.",
    ]
