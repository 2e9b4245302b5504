"""Which of a battery's codes are its scale, and which mean no answer.

No list of codes decides. Each way to cut codes off the ends gets log odds against keeping them all: from
how usual the remaining scale is, the gap at the cut, the codes' share and labels, and the other answers of
those who gave them.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.notes import Note, doubt
from ordim.core.text import listed, number
from ordim.survey.batteries.relations import BEYOND_DOUBT, SURE, evidence_against_end
from ordim.survey.columns.scale import WELL_USED
from ordim.survey.words.wording import is_scale_wording, order_words

_USUAL = {
    (1, 5): 0, (1, 7): -0.3, (1, 4): -1, (1, 6): -1.5, (0, 10): -1.5, (1, 10): -1.7, (0, 4): -1.7, (0, 3): -2,
    (1, 3): -2, (1, 2): -2, (0, 1): -2, (0, 6): -2.5, (0, 5): -3, (0, 2): -3, (1, 9): -3, (-1, 1): -3,
    (-2, 2): -3, (-3, 3): -3, (-4, 4): -4, (-5, 5): -4, (1, 11): -4, (1, 8): -5, (0, 7): -5, (0, 8): -5,
    (0, 9): -5,
}  # fmt: skip
"""How common each numbering of a rating scale is, roughly, as the logarithm of its odds against 1…5."""
_UNUSUAL = -9
_COUNTS = -4
_UNDECLARED = -3
_LABELLED_ENDS = 5
_FAR = 4
_HOPELESS = -6
_NEGLIGIBLE = 1e-4
_RARE = 0.03
_LARGE_SHARE = 0.25
_LARGEST_SHARE = 0.3


@dataclass(frozen=True)
class _Cut:
    kept: list[float]
    off: list[float]
    odds: float
    is_close: bool


def codes_off_scale(
    counts: Mapping[float, float], labels: Mapping[float, str], values: Callable[[], Floats]
) -> tuple[list[float], dict[float, Note]]:
    """The codes that mean no answer, and a sentence on each code that was a close call.

    `counts` has every code that the battery uses or labels, and `values` gives them as items by people.
    """
    kept = sorted(counts)
    doubts: dict[float, Note] = {}

    def is_cut(windows: Iterator[list[float]]) -> bool:
        cuts = [cut for window in windows if (cut := _judged(window, kept, counts, labels, values))]
        best = max(cuts, key=lambda cut: cut.odds, default=None)
        if best and best.is_close and any(counts[code] for code in best.off):
            doubts.update(dict.fromkeys(best.off, _doubt(best, counts, labels)))
        if best and best.odds >= SURE:
            kept[:] = best.kept
        return bool(best and best.odds >= SURE)

    # Where every point is labelled, a bare code beside them is none.
    named = [code for code in kept if code in labels]
    n_bare = sum(counts[code] for code in kept if code not in labels)
    is_whole = len(named) > 3 and (named[0], named[-1]) in _USUAL and named[-1] - named[0] == len(named) - 1
    if is_whole and n_bare < _RARE * sum(counts.values()):
        kept = named
    while is_cut(_between_gaps(kept)):
        pass
    # Several codes touch a scale only as 7, 8 and 9 do, or below 0.
    is_cut(_touched(kept, [kept[n:] for n in range(1, 1 + max(1, sum(code <= 0 for code in kept)))]))
    is_cut(_touched(kept, [kept[:-n] for n in range(1, int(kept[-1]) - 5 if kept[-1] in (8, 9) else 2)]))
    return sorted(set(counts) - set(kept)), doubts


def _between_gaps(codes: list[float]) -> Iterator[list[float]]:
    """The stretches of codes that end at gaps, and have few gaps themselves."""
    step = min((b - a for a, b in pairwise(codes)), default=1)
    starts = [0, *(k for k in range(1, len(codes)) if codes[k] - codes[k - 1] > 1.5 * step)]
    for k, start in enumerate(starts):
        for end in [*starts[k + 1 :], len(codes)]:
            window = codes[start:end]
            if 1 < len(window) < len(codes) and len(window) >= 0.7 * ((window[-1] - window[0]) / step + 1):
                yield window


def _touched(codes: list[float], windows: list[list[float]]) -> Iterator[list[float]]:
    """Those of the windows that are usual scales, and that a further code touches."""
    usual = (window for window in windows if len(window) > 2 and (window[0], window[-1]) in _USUAL)
    return (window for window in usual if window[0] - 1 in codes or window[-1] + 1 in codes)


def _judged(
    kept: list[float],
    codes: list[float],
    counts: Mapping[float, float],
    labels: Mapping[float, str],
    values: Callable[[], Floats],
) -> _Cut | None:
    """The cut that leaves `kept`, or None if there is nothing to be said for it."""
    low, high = kept[0], kept[-1]
    below, above = [code for code in codes if code < low][::-1], [code for code in codes if code > high]
    sides = [(inward, side) for inward, side in ((kept, below), (kept[::-1], above)) if side]
    off = sorted(below + above)
    share = sum(counts[code] for code in off) / max(sum(counts[code] for code in codes), 1)
    is_far = all(abs(side[0]) > 3 * max(-low, high, 4) for _, side in sides)
    is_mirror = len(off) == len(kept) and not is_far and share > _LARGE_SHARE / 2
    touches = any(abs(side[0] - inward[0]) <= 1 for inward, side in sides)
    if (low, high) not in _USUAL and not (is_far or (len(kept) > 2 and off[-1] < 0 < low)):
        return None
    # A few codes mean no answer. Many, in wide use and close above the scale, are more of it.
    if not is_far and off[-1] > 0 and (share > 0.5 or (len(off) > len(kept) and share > _LARGE_SHARE)):
        return None
    if share > (_LARGEST_SHARE if len(kept) > 3 else _RARE) / len(off) and touches:
        return None
    odds = _usual(kept) - _usual(codes) + _UNDECLARED + _FAR * is_far + _label_odds(kept, off, labels)
    odds += 0 if is_mirror else max(_gap_odds(inward, side[0], counts, labels) for inward, side in sides)
    if odds < _HOPELESS:
        return None
    if is_far:
        return _Cut(kept, off, odds, 0 < odds < SURE)
    answers = values()
    is_kept = (answers >= low) & (answers <= high)
    on_scale = np.where(is_kept, answers, np.nan)
    each = [
        evidence_against_end(on_scale, given, inward[0], inward[0] - inward[1])
        for inward, side in sides
        for given in filter(np.any, (answers == code for code in side))
    ]
    evidence = min(each) if touches and each and min(each) < 0 else sum(each)
    if touches and odds > -3:
        # A true end that some give throughout is given by many more now and then.
        given = np.isin(answers, off)
        n_among_answers = given[:, is_kept.any(axis=0)].sum()
        is_throughout = 2 * n_among_answers < given.sum() and n_among_answers < _RARE * is_kept.sum()
        evidence += BEYOND_DOUBT * (is_throughout and given.sum(axis=0).max() > 2)
    if odds + evidence < SURE:
        return _Cut(kept, off, odds + evidence, odds + evidence > (0 if evidence > 0.5 else 1) or odds > SURE)
    is_common = share > (_RARE if touches else _LARGE_SHARE / 2 if off[-1] > 0 else 1)
    is_close = is_common or evidence < -1 or (touches and odds + evidence < BEYOND_DOUBT)
    return _Cut(kept, off, odds + evidence, is_close and share > _NEGLIGIBLE)


def _usual(codes: list[float]) -> float:
    is_count = codes[0] == 0 and codes[-1] <= 50
    return _USUAL.get((codes[0], codes[-1]), _COUNTS if is_count else _UNUSUAL)  # type: ignore[arg-type]


def _gap_odds(
    inward: list[float], code: float, counts: Mapping[float, float], labels: Mapping[float, str]
) -> float:
    """What the shares say: how many answers a true scale would have had in the gap, or at its end."""
    edge, width = counts[inward[0]], abs(code - inward[0]) - 1
    if width < 1:
        expected = edge * min(1, edge / max(counts[inward[1]], 1))
        # Where a scale starts at 0, that is seldom a rare answer.
        is_rare_zero = code == 0 and 100 * counts[code] < sum(counts.values())
        return 2 * sum(0 < times * counts[code] < expected for times in (20, 400)) + 1.5 * is_rare_zero
    if code in labels and labels.keys() >= set(inward):
        return BEYOND_DOUBT + SURE
    expected = math.sqrt(edge * counts[code]) * min(width, 3) / 2
    return min(3 * math.log1p(expected) + 2.5 * (edge >= WELL_USED), BEYOND_DOUBT + SURE)


def _label_odds(kept: list[float], off: list[float], labels: Mapping[float, str]) -> float:
    """What the labels say. An end that is worded as a point of the scale is never cut off."""
    named, words = ([labels[code] for code in codes if code in labels] for codes in (off, kept))
    has_ends = kept[0] in labels and kept[-1] in labels
    if not named:
        return _LABELLED_ENDS * has_ends
    is_ordered = len(words) > 1 and order_words(words) is not None
    fits = (order_words([*words, label]) if is_ordered else is_scale_wording(label) for label in named)
    is_anchor = words and not has_ends and any(kept[0] - 10 < code < kept[-1] + 10 for code in off)
    if is_anchor or any(fits):
        return -math.inf
    if has_ends and len(words) < len(kept):
        return BEYOND_DOUBT
    return 2 if is_ordered and len(words) > 2 else -3


def _doubt(cut: _Cut, counts: Mapping[float, float], labels: Mapping[float, str]) -> Note:
    used = [code for code in cut.off if counts[code]]
    named = listed(number(code) + (f" ({labels[code][:40]!r})" if code in labels else "") for code in used)
    cells = f"{sum(counts[code] for code in used):,.0f} of {sum(counts.values()):,.0f} answers"
    what = f"{'Codes' if len(used) > 1 else 'Code'} {named} ({cells} in the battery)"
    if cut.odds < SURE:
        return doubt("code-kept", f"{what} may mean no answer, but stayed on the scale.")
    return doubt("code-dropped", f"{what} counted as no answer, but may be on the scale.")
