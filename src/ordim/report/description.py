"""The report of the answers alone."""

import math

from ordim.core.reversal import REVERSED
from ordim.report.answers import AnswerPages
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section
from ordim.report.references import software_sentence
from ordim.report.sections import survey_report
from ordim.study.frequencies import Frequencies

_Z = 1.96


def description_lead(pages: AnswerPages) -> list[str]:
    source = pages.source
    return [" ".join([f"We describe {source.described()}.", *source.sample_sentences()])]


def description_report(pages: AnswerPages) -> Report:
    source, groups = pages.source, pages.groups
    sections = [Section("The answers in numbers", pages.tables())]
    if groups:
        blocks: list[Block] = [
            Bullets(groups.notes),
            *pages.group_charts(),
            Detail("The groups in numbers", pages.group_tables()),
        ]
        sections.append(Section(f"Groups by {groups.title}", blocks))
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


def _top_two(pages: AnswerPages) -> list[Frequencies]:
    """The items by their top-two share, the highest first, if they are several and have one scale."""
    rated = [each for each in pages.items if not math.isnan(each.ends[0])]
    is_battery = len(rated) > 1 and len({each.answers for each in rated}) == 1
    return sorted(rated, key=lambda each: -each.ends[0]) if is_battery else []


def _finding(pages: AnswerPages) -> str:
    if not (items := _top_two(pages)):
        return "How people answered"
    high, low = (100 * items[k].ends[0] for k in (0, -1))
    answers = " or ".join(each if each.isdigit() else f"“{each}”" for each in items[0].answers[-2:])
    return f"Depending on the question, {low:.0f} to {high:.0f} % answer {answers}"


def _certainty(pages: AnswerPages) -> list[str]:
    source, counts = pages.source, [each.n for each in pages.items if each.n]
    if not counts:
        return []
    sizes = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (min(counts), max(counts))))
    efficiency = source.answers.take(source.answers.informative).n_effective / source.n_respondents
    margin = 100 * _Z * math.sqrt(0.25 / (min(counts) * efficiency))
    clusters = ", and more where people in a cluster are alike" * ("n_clusters" in (source.design or {}))
    ranked = [source.wording.question(each.item).removesuffix(REVERSED) for each in _top_two(pages)]
    return [
        *([f"That share is highest for “{ranked[0]}”, and lowest for “{ranked[-1]}”."] if ranked else []),
        f"Each item was answered by {sizes} people.",
        f"In a random sample, a percentage of everybody has a 95 % margin of error of up to {margin:.1f} "
        f"points{clusters}.",
    ]
