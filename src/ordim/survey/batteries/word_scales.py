"""One scale for neighbouring columns in words, from all the answers that they show between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.arrays import Ints
from ordim.core.notes import doubt
from ordim.survey.batteries.relations import BEYOND_DOUBT, SURE, evidence_for_point
from ordim.survey.columns.describing import Column
from ordim.survey.columns.recoding import places_of
from ordim.survey.columns.scale import Answer, worded_answers
from ordim.survey.columns.typed import SHARED_BY
from ordim.survey.words.cells import as_number, spelling
from ordim.survey.words.wording import (
    LONGEST_SCALE,
    is_scale_wording,
    is_unsure,
    missing_middle,
    split_number,
)

Points = tuple[Answer, ...]

_LEAST_MIDDLE = 0.12


def pooled_answers(columns: Sequence[Column]) -> Points | None:
    """These columns' answers in order, but for those that were typed. None if that is not certain."""
    return _ordered(_pooled(columns))


def on_word_scale(run: list[Column], sample: pd.DataFrame) -> list[Column]:
    """Give each column in words the run's whole scale, or else all its answers in no order."""
    worded = [column for column in run if column.kind != "labels" or _is_alphabetical(column, run)]
    if all(
        column.kind != "words" and not any(a.label for a in column.scale.answers[:1]) for column in worded
    ):
        return run
    counts = _pooled(worded)
    shared = _ordered(counts) or _without_one(counts, worded, sample)
    ordinal = [column for column in worded if column.scale.level == "ordinal"]
    if shared is None and 2 * len(ordinal) > len(worded):
        # The few columns that have other answers are no items, or have a scale of their own.
        shared, worded, counts = pooled_answers(ordinal), ordinal, _pooled(ordinal)
        if shared is None:
            return run
    typed = _rare(counts) if shared or len(worded) > 1 else []
    answers = shared or tuple(Answer(None, text) for text in sorted(counts) if text not in typed)
    kept = {spelling(answer.text) for answer in answers}
    off = [text for text in counts if spelling(text) not in kept and text not in typed]
    unsure = "The unknown answer {!r} ({:,} of {:,} answers) counted as no answer, but may be on the scale."
    doubts = [doubt("answer-dropped", unsure.format(text[:60], counts[text], counts.total())) for text in off]
    placed = [c.on_scale(_with_codes(answers, c), off, doubts, is_ordinal=bool(shared)) for c in worded]
    changed = dict(zip(worded, _with_middle(placed, sample) if shared else placed, strict=True))
    return [changed.get(column, column) for column in run]


def _pooled(columns: Sequence[Column]) -> Counter[str]:
    """How often each answer was given, under the first of its spellings."""
    texts: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for column in columns:
        for answer in column.scale.answers:
            counts[texts.setdefault(spelling(answer.text), answer.text)] += column.counts.get(answer.key, 0)
    return counts


def _rare(counts: Counter[str]) -> list[str]:
    """The answers that somebody may have typed, if they are few among many that are not."""
    total = counts.total()
    rare = [text for text, n in counts.items() if 0 < n <= max(total // 300, min(SHARED_BY - 1, total // 20))]
    is_few = (
        10 * sum(counts[text] for text in rare) <= total and 2 <= len(counts) - len(rare) <= LONGEST_SCALE
    )
    return rare if is_few else []


def _ordered(counts: Counter[str]) -> Points | None:
    rare = _rare(counts)
    usual = sorted(text for text in counts if text not in rare)
    # A remark after a comma would fit the scale, as its first part is read alone.
    signs = set(",;:@/") - set("".join(usual))
    plain = [text for text in rare if signs.isdisjoint(split_number(text)[1])]
    if whole := worded_answers(sorted(usual + plain)):
        return whole
    if not worded_answers(usual) or (len(usual) < 3 and len(plain) > 1):
        return None
    # A rare end of the scale fits in with the other answers.
    for text in sorted(plain, key=lambda text: -counts[text]):
        usual = sorted([*usual, text]) if worded_answers(sorted([*usual, text])) else usual
    return worded_answers(usual)


def _without_one(counts: Counter[str], run: Sequence[Column], sample: pd.DataFrame) -> Points | None:
    """The scale without one unknown answer, if no point is free for it or its people fit none that is."""
    for text in counts if 4 < len(counts) <= min(LONGEST_SCALE, counts.total() / 4) else ():
        is_small = SHARED_BY <= counts[text] <= counts.total() / 4 and not any(map(str.isdigit, text))
        if not is_small or not (rest := _ordered(counts - Counter({text: counts[text]}))):
            continue
        words, half = [answer.text for answer in rest], len(rest) // 2
        if missing_middle(words[:half] + words[-half:]) == half:
            free = [] if len(rest) % 2 else [half]
        else:
            free = [] if rest[0].code in (0, 1) and len(rest) > 4 else list(range(len(rest) + 1))
        against = (_evidence(places_of(_with_point(run, rest, text, k), sample), k) < -SURE for k in free)
        if len(rest) > 3 and (free or not is_scale_wording(text)) and all(against):
            return rest
    return None


def _with_point(run: Sequence[Column], answers: Points, text: str, k: int) -> list[Column]:
    """The columns on this scale, with one more answer before its kth."""
    return [column.on_scale((*answers[:k], Answer(None, text), *answers[k:])) for column in run]


def _evidence(places: Ints, k: int) -> float:
    """The evidence that the kth answer is a point of the scale."""
    return evidence_for_point(np.where((places < 0) | (places == k), np.nan, places), places == k, k)


def _with_middle(run: list[Column], sample: pd.DataFrame) -> list[Column]:
    """Make "No opinion" the midpoint of a scale that has none, if it is used as one."""
    answers = run[0].scale.answers
    unsure = {spelling(t): t for c in run for t in c.scale.missing if isinstance(t, str) and is_unsure(t)}
    is_bare = all(answer.code is None for answer in answers) and len(answers) > 3
    middle = missing_middle([answer.text for answer in answers]) if len(unsure) == 1 and is_bare else None
    if middle is None or 2 * middle != len(answers):
        return run
    (text,) = unsure.values()
    longer = _with_point(run, answers, text, middle)
    places = places_of(longer, sample)
    share = (np.sum(places == middle) + 1) / (np.sum(places >= 0) + 1)
    # People who have no opinion are often middling too, but there are seldom many of them.
    odds = min(_evidence(places, middle), 2) + 5 * np.log(share / _LEAST_MIDDLE)
    chosen, fate = (longer, "the midpoint") if odds > 0 else (run, "no answer")
    said = f"{text!r} is the midpoint in some surveys and no answer in others. It counted as {fate}."
    doubts = (doubt("midpoint", said),) * bool(odds > -BEYOND_DOUBT)
    return [replace(column, doubts=column.doubts + doubts) for column in chosen]


def _is_alphabetical(column: Column, run: Sequence[Column]) -> bool:
    """Whether the codes only number the words that happen to occur, as Stata's encode does."""
    by_code = [answer.label for answer in sorted(column.scale.answers, key=lambda answer: answer.code or 0)]
    if not (column.scale.codes and all(by_code) and by_code == sorted(by_code)):
        return False
    if all(as_number(label) is not None for label in by_code):
        return False
    return any(other.scale.keys != column.scale.keys for other in run)


def _with_codes(answers: Sequence[Answer], column: Column) -> list[Answer]:
    codes = {answer.key: answer.code for answer in column.scale.answers} if column.kind == "labels" else {}
    return [Answer(codes.get(answer.key, answer.code), answer.label) for answer in answers]
