"""The report of the answers alone."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.report.answers import AnswerPages
from ordim.report.batteries import is_numbered
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section
from ordim.report.references import software_sentence
from ordim.report.sections import survey_report
from ordim.study.frequencies import Frequencies
from ordim.study.means import means_by_group

_Z = 1.96
_FEWEST_COMPARED = 30


def description_lead(pages: AnswerPages) -> list[str]:
    return [" ".join([f"We describe {pages.source.described()}.", *_largest_gap(pages)])]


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
    methods = [
        f"We describe {source.described()}.",
        *source.sample_sentences(),
        "Each item's figures rest on those who answered it.",
        *["Percentages, means and medians are weighted, and counts are not."]
        * source.answers.has_survey_weights,
        *source.design_methods(resampled=False),
        software_sentence(),
    ]
    finding, extremes = _finding(pages)
    opening = Opening(finding, [*extremes, *_certainty(pages)], pages.chart())
    lead = description_lead(pages)
    return survey_report(
        "The answers", source, opening, lead, sections, [" ".join(methods)], with_answers=False
    )


def _main_end(pages: AnswerPages) -> tuple[Sequence[int], int, str] | None:
    """The largest battery's items, the end to which its answers lean (0 is the top), and that end's words."""
    shown = [each for each in pages.batteries if len(each.places) > 1 and len(each.parts) > 2]
    if (battery := max(shown, key=lambda each: len(each.places), default=None)) is None:
        return None
    places = [j for j in battery.places if pages.items[j].n]
    if len(places) < 2:
        return None
    first = pages.items[places[0]]
    end = int(np.mean([pages.items[j].ends for j in places], axis=0).argmax())
    answers = [*[""] * first.unused[0], *first.answers, *[""] * first.unused[1]]
    two = filter(None, answers[:2] if end else answers[-2:])
    words = "answer " + " or ".join(each if is_numbered(first) else f"“{each}”" for each in two)
    if battery.parts != first.answers:
        words = f"give one of the two {'lowest' if end else 'highest'} answers"
    return places, end, words


def _finding(pages: AnswerPages) -> tuple[str, list[str]]:
    if (main := _main_end(pages)) is None:
        return "How people answered", []
    places, end, words = main
    ranked = sorted((pages.items[j] for j in places), key=lambda each: each.ends[end])
    low, high = ranked[0], ranked[-1]
    which = (
        "Depending on the question"
        if len(places) == len(pages.items)
        else f"On {len(places)} of the questions"
    )
    return f"{which}, {100 * low.ends[end]:.0f} to {100 * high.ends[end]:.0f} % {words}", [
        f"That share is highest for “{pages.questions[high.item]}”, and lowest for "
        f"“{pages.questions[low.item]}”."
    ]


def _largest_gap(pages: AnswerPages) -> list[str]:
    if (main := _main_end(pages)) is None or pages.groups is None:
        return []
    places, end, words = main
    gaps = []
    for j in places:
        shares = sorted(
            (100 * own[j].ends[end], name)
            for name, own in pages.by_group.items()
            if own[j].n >= _FEWEST_COMPARED
        )
        gaps += [(shares[-1][0] - shares[0][0], j, shares[0], shares[-1])] if len(shares) > 1 else []
    if not gaps:
        return []
    _, j, low, high = max(gaps)
    return [
        f"By {pages.groups.title}, the largest gap among groups of {_FEWEST_COMPARED} or more is on "
        f"“{pages.questions[pages.items[j].item]}”: {high[0]:.0f} % in “{high[1]}” {words}, against "
        f"{low[0]:.0f} % in “{low[1]}”. It was not tested, and the largest of many gaps is partly chance."
    ]


def _certainty(pages: AnswerPages) -> list[str]:
    counts = [each.n for each in pages.items if each.n]
    sizes = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (min(counts), max(counts))))
    sentences = [f"Each item was answered by {sizes} people."]
    if (shown := [each for each in pages.items if each.n and each.answers]) and np.isfinite(
        margin := _margin(pages, shown)
    ):
        how = "Allowing for the design" if pages.source.design else "In a random sample"
        sentences.append(
            f"{how}, a percentage of everybody has a 95 % margin of error of up to {100 * margin:.1f} points."
        )
    return sentences


def _margin(pages: AnswerPages, items: Sequence[Frequencies]) -> float:
    """That of a share of a half. Under a design, at least that of any answer's share or cumulative share."""
    answers = pages.source.answers
    efficiency = answers.take(answers.informative).n_effective / pages.source.n_respondents
    margins = [_Z * math.sqrt(0.25 / (min(each.n for each in items) * efficiency))]
    for j in (answers.names.index(each.item) for each in items if answers.design):
        codes, points = answers.codes[:, [j]], np.arange(answers.items[j].size)
        shares = pd.DataFrame(np.where(codes < 0, np.nan, np.hstack([codes == points, codes < points[2:-1]])))
        means = means_by_group(shares, np.zeros(answers.n_rows, int), ["all"], answers.weights, answers)[0]
        margins.append((means["high"] - means["mean"]).max())
    return float(np.max(margins))
