"""Refusing a later wave whose answers show that it is not coded as the earlier one was.

A rule needs more evidence than an honest wave of a few rows can give, so that such a wave is scored.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.text import clipped, listed, number
from ordim.survey.answers.codebook import Entry
from ordim.survey.answers.ends import WHOLE_SCALES, is_end, is_usual_range
from ordim.survey.columns.background import SURE_CODES
from ordim.survey.columns.typed import SHARED_BY
from ordim.survey.words.cells import as_number, as_wording
from ordim.survey.words.wording import is_off_scale, is_scale_wording

STATE_A_MATCH = "If they are the same after all, say so with `with_match`."
_STATE_THE_CODES = (
    "If this wave writes the same answers otherwise, or has further ones that mean no answer, list them in "
    "a `codebook`."
)
_NO_ANSWER = SURE_CODES | {7, 8, 9, 66, 77, 88, 96, -1, -7, -8, -9}
FEW_ROWS = 10
"""A wave of fewer rows is judged only by the answers that it has, and not by those that it lacks."""
ENOUGH_ROWS = 25
"""From so many rows on, the spread of the answers is evidence too."""
_FEWEST_CELLS = 5
_STRAY_SHARE = 0.04
_UNSEEN_END_SHARE = 0.1
_SURELY_CHOSEN = 10


@dataclass(frozen=True, eq=False)
class Held:
    """What a later wave holds for one item.

    Attributes
    ----------
    ends
        The lowest and highest code of a rating in the earlier wave, if it had codes.
    used_ends
        Whether anybody chose each of those now.
    others
        The answers that are not on the scale, by their text.
    """

    name: str
    n_known: float
    others: Mapping[str, float]
    ends: tuple[float, float] | None = None
    used_ends: tuple[bool, bool] = (True, True)

    @property
    def n_cells(self) -> float:
        return self.n_known + sum(self.others.values())

    @property
    def codes(self) -> dict[float, float]:
        return {code: n for text, n in self.others.items() if (code := as_number(text)) is not None}

    def touching(self, side: int) -> dict[float, float]:
        """The codes that continue the scale at its low (0) or high (1) end, but those down to 1."""
        if self.ends is None:
            return {}
        codes, step = self.codes, 2 * side - 1
        run, code = {}, self.ends[side] + step
        while code in codes:
            if side or code < 1 or not is_usual_range(*self.ends):
                run[code] = codes[code]
            code += step
        return run


def refuse_other_answers(held: Sequence[Held], is_matched: Callable[[str], bool]) -> None:
    """Refuse answers beside the scale that are too many to be slips, or an end that nobody chose before.

    In an item that the user has matched, any number of people may have chosen such an end.
    """
    odd = [each for each in held if each.others]
    if not odd:
        return
    if reworded := _reworded(odd, sum(each.n_cells for each in held)):
        raise InputError(
            f"The answers to {named(reworded)} are not those of the codebook, which has no "
            f"{_examples(reworded)}. {_STATE_THE_CODES}"
        )
    if foreign := _mostly_foreign(odd, len(held)):
        raise InputError(
            f"Many answers to {named(foreign)} are not on their scale, such as {_examples(foreign)}. "
            + _STATE_THE_CODES
        )
    by_scale: dict[tuple[float, float], list[Held]] = defaultdict(list)
    for each in held:
        if each.ends is not None:
            by_scale[each.ends].append(each)
    for (low, high), side in product(by_scale, (0, 1)):
        # Where as many other items reach further, the fit may just have missed that end of these.
        n_reaching = sum(len(own) for ends, own in by_scale.items() if (ends[0] < low, ends[1] > high)[side])
        is_whole = (low, high) in WHOLE_SCALES and n_reaching < len(by_scale[low, high])
        longer = _continued(by_scale[low, high], side, (low, high), is_whole)
        codes = sorted({code for each in longer for code in each.touching(side)})
        are_ends = all(is_end(code, low, high) for code in codes)
        if longer := [each for each in longer if not (are_ends and is_matched(each.name))]:
            is_shift = not any(each.used_ends[1 - side] for each in longer)
            cause = f"shifted by {'one' if len(codes) == 1 else len(codes)}" if is_shift else "longer"
            raise InputError(
                f"The scale of {named(longer)} seems to be {cause}: it ran from {number(low)} to "
                f"{number(high)}, and this wave has {listed(map(number, codes))}. {_STATE_THE_CODES}"
                + (f" {STATE_A_MATCH}" if are_ends else "")
            )


def refuse_unused(
    items: Sequence[Item], counts: Sequence[Mapping[float, float]], n_rows: int, *, alone: bool
) -> list[Note]:
    """Refuse a wave in which most items are empty, or a point that many would have chosen is unused.

    `counts` has each item's answers by value. Unless `alone`, one item that lacks a point is only noted,
    since rows are often selected by an answer.
    """
    empty = [item.name for item, own in zip(items, counts, strict=True) if not own]
    if 2 * len(empty) > len(items) and n_rows >= FEW_ROWS:
        raise InputError(
            f"Nobody in this wave answered {named(empty)}, which are most of the items. To score the "
            "others alone, say so with `with_match`."
        )
    if n_rows < ENOUGH_ROWS:
        return []
    text = f"Nobody answered {named(empty)}, so the scores rest on the other items."
    notes = [caution("items-unanswered", text)] if empty else []
    by_scale: dict[object, dict[Item, Mapping[float, float]]] = defaultdict(dict)
    for item, own in zip(items, counts, strict=True):
        if len(own) > 1 and item.ordered and (item.labels or is_usual_range(item.low, item.high)):
            by_scale[item.low, item.high, frozenset(item.labels)][item] = own
    missed = {name: points for group in by_scale.values() for name, points in _missed(group).items()}
    if not missed:
        return notes
    points = listed(sorted({point for expected in missed.values() for point in expected}))
    found = f"In {named(missed)}, nobody chose {points}, as many did in the fit"
    if alone or len(missed) > 1:
        raise InputError(
            f"{found}: this wave seems to have fewer points, or other codes. {_STATE_THE_CODES} "
            + STATE_A_MATCH
        )
    return [*notes, caution("points-unused", f"{found}.")]


def refuse_other_numbers(name: str, low: float, high: float, values: Floats) -> None:
    """Refuse a covariate that has left the fit's range, as years of birth in place of ages have."""
    values = values[~np.isnan(values)]
    beyond = np.maximum(low - values, values - high) / (high - low)
    are_many = np.sum(beyond > 0.5) >= max(_FEWEST_CELLS, _UNSEEN_END_SHARE * len(values))
    are_most = len(values) >= FEW_ROWS and np.median(beyond) > 0
    if are_many or are_most or (len(values) and beyond.min() > 3):
        raise InputError(
            f"The covariate {name} runs from {number(values.min())} to {number(values.max())} in this wave, "
            f"and ran from {number(low)} to {number(high)} in the fit. Recode it as it was then. "
            + STATE_A_MATCH
        )


def refuse_other_covariate(name: str, known: Collection[str], column: pd.Series) -> None:
    """Refuse a covariate that nobody has, or in which many have a category that the fit did not."""
    if len(column) >= FEW_ROWS and column.isna().all():
        raise InputError(
            f"The covariate {name} is empty in this wave. To score without it, say so with "
            f'`with_match("{name}")`.'
        )
    if not known:
        return
    counts = column.value_counts()
    new = {text: n for value, n in counts.items() if n and (text := as_wording(value)) not in known}
    common = [text for text, n in new.items() if n >= max(_FEWEST_CELLS, _UNSEEN_END_SHARE * counts.sum())]
    is_all = _FEWEST_CELLS <= sum(new.values()) == counts.sum()
    if common or is_all:
        raise InputError(
            f"The covariate {name} has the category {listed(map(repr, common or new))}, where the fit had "
            f"{listed(map(repr, known))}. Recode it as it was then. To score such people without it, say so "
            "with `with_match`."
        )


def _mostly_foreign(odd: Sequence[Held], n_items: int) -> list[Held]:
    """The items with more answers of another kind than of their own. One odd cell is a slip."""
    foreign = {}
    for each in odd:
        n_other = sum(n for text, n in each.others.items() if _is_foreign(text, each.ends))
        if n_other > each.n_known:
            foreign[each] = n_other
    if not any(n >= SHARED_BY or 2 * len(foreign) > n_items for n in foreign.values()):
        return []
    return [each for each in odd if each in foreign or 4 * sum(each.others.values()) > each.n_cells]


def _is_foreign(text: str, ends: tuple[float, float] | None) -> bool:
    code = as_number(text)
    if code is None:
        return not is_off_scale(text)
    return code not in _NO_ANSWER and not (ends and is_end(code, *ends))


def _continued(group: Sequence[Held], side: int, ends: tuple[float, float], is_whole: bool) -> list[Held]:
    """The items on one scale whose codes run on past that end, if more than an unseen end explains."""
    runs = {each: run for each in group if (run := each.touching(side))}

    def are_many(n: float, n_cells: float, n_items: int = 1) -> bool:
        if is_whole:
            return n >= max(_FEWEST_CELLS * min(2, n_items), _STRAY_SHARE * n_cells)
        return n_cells >= ENOUGH_ROWS * n_items and n - 2 * np.sqrt(n) >= _UNSEEN_END_SHARE * n_cells

    n_beyond, n_cells = sum(sum(run.values()) for run in runs.values()), sum(e.n_cells for e in group)
    codes = {code for run in runs.values() for code in run}
    goes_on = len(codes) > 1 and n_beyond >= _STRAY_SHARE / 2 * n_cells
    is_sure = is_whole or n_cells >= ENOUGH_ROWS * len(group)
    is_shift = is_sure and 2 * len(runs) > len(group) and not any(e.used_ends[1 - side] for e in group)
    is_longer = goes_on and not all(is_end(code, *ends) for code in codes)
    if is_shift or is_longer or are_many(n_beyond, n_cells, len(group)):
        return list(runs)
    return [
        each
        for each, run in runs.items()
        if are_many(n := sum(run.values()), each.n_cells)
        or (is_whole and n >= SHARED_BY and n >= _STRAY_SHARE * each.n_cells and not each.used_ends[1 - side])
    ]


def _reworded(odd: Sequence[Held], n_cells: float) -> list[Held]:
    """The items in which many people gave an answer in words that the scale does not have."""

    def is_wording(text: str, n: float) -> bool:
        return (
            as_number(text) is None and not is_off_scale(text) and (n >= SHARED_BY or is_scale_wording(text))
        )

    counts = {each: sum(n for text, n in each.others.items() if is_wording(text, n)) for each in odd}
    if sum(counts.values()) >= max(SHARED_BY, _UNSEEN_END_SHARE * n_cells):
        return [each for each, n in counts.items() if n]
    return [each for each, n in counts.items() if n >= max(_FEWEST_CELLS, _STRAY_SHARE * each.n_cells)]


def _missed(group: Mapping[Item, Mapping[float, float]]) -> dict[str, Collection[str]]:
    """Among items on one scale, those that lack points which many should have chosen, with these points."""
    found: dict[float, float] = defaultdict(float)
    as_before: dict[float, float] = defaultdict(float)
    for item, counts in group.items():
        for value in item.values.tolist():
            if value in counts:
                found[value] += counts[value]
                as_before[value] += _as_in_the_fit(item, value, counts)
    kept = {value: min(1.0, n / as_before[value]) for value, n in found.items() if as_before[value]}
    expected = {item.name: dict(_unused_points(item, counts, kept)) for item, counts in group.items()}
    everywhere = set.intersection(*map(set, expected.values()))
    if sum(own[point] for own in expected.values() for point in everywhere) >= 2 * _SURELY_CHOSEN:
        return dict.fromkeys(expected, everywhere)
    return {name: own for name, own in expected.items() if sum(own.values()) >= _SURELY_CHOSEN}


def _unused_points(
    item: Item, counts: Mapping[float, float], kept: Mapping[float, float]
) -> Iterator[tuple[str, float]]:
    """Each point that the fit saw and this wave does not, with how many should have chosen it.

    A wave of happier people may well lack the lowest points. So a point has `kept` no more of its share
    than in the other items. And each step from the nearest used point brings at most half as many people,
    or fewer if the answers already thin out that way: the tail of a bell falls ever faster.
    """
    for value in item.values.tolist():
        if value not in counts and not value % 1:
            nearest, before = sorted(counts, key=lambda each: abs(each - value))[:2]
            thinning = min(0.5, (counts[nearest] / counts[before]) ** 2) ** abs(nearest - value)
            n_people = min(
                _as_in_the_fit(item, value, counts) * kept.get(value, 1), counts[nearest] * thinning
            )
            yield item.wording(value if item.pivot is None else item.pivot - value), n_people


def _as_in_the_fit(item: Item, value: float, counts: Mapping[float, float]) -> float:
    """How many would choose a point, at its share in the fit. Format 1 has no shares."""
    return sum(counts.values()) * (item.shares[int(value - item.low)] if item.shares else 0.5 / item.size)


def named(items: Iterable[Held | Entry | str]) -> str:
    return listed((clipped(each if isinstance(each, str) else each.name) for each in items), 12)


def _examples(items: Sequence[Held]) -> str:
    texts: Counter[str] = Counter()
    for each in items:
        texts.update(each.others)
    return listed((repr(clipped(text, 40)) for text, _ in texts.most_common()), 5)
