"""Refusing a later wave whose items' shares of the answers show that they are flipped or exchanged."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.survey.answers.evidence import ENOUGH_ROWS, STATE_A_MATCH, named
from ordim.survey.columns.typed import SHARED_BY

# How far an item's shares differ from their mirror image, in all.
_CLEAR_LEAN, _STRONG_LEAN = 0.6, 1.0
# Gaps between mean answers, on a scale from 0 to 1.
_UNLIKE_MEANS, _FAR_MOVED = 0.04, 0.12

Shares = Mapping[Item, Floats]
"""For each item, two rows: the shares of its answers in the fit, and now."""


def refuse_other_shares(items: Sequence[Item], counts: Sequence[Mapping[float, float]]) -> None:
    """`counts` has each item's answers by value."""
    shares = {}
    for item, own in zip(items, counts, strict=True):
        if item.ordered and item.shares and (n := sum(own.values())) >= 2 * ENOUGH_ROWS:
            now = [own.get(item.low + k, 0) / n for k in range(len(item.shares))]
            shares[item] = np.array([item.shares, now])
    if mirrored := _mirrored(shares):
        raise InputError(
            f"The answers to {named(mirrored)} are the mirror image of those in the fit: their codes seem "
            f"to be flipped. If so, list the codes from the other end in a `codebook`. {STATE_A_MATCH}"
        )
    if exchanged := _exchanged(shares):
        raise InputError(
            f"The answers to {named(exchanged)} are like those that other items had in the fit: the "
            'questions seem to have other names. If so, give `with_match("ITEM=COLUMN")` for each. '
            + STATE_A_MATCH
        )


def _mirrored(shares: Shares) -> list[str]:
    """The items that leaned to one end, and now lean just as far to the other.

    People may really have moved that way. So the lean must be strong, or the items must also have
    changed places, which a move of everybody does not bring about.
    """
    if len(shares) < 2:
        return []
    leans, moves, misses = np.transpose(
        [np.abs([old - old[::-1], new - old, new - old[::-1]]).sum(axis=1) for old, new in shares.values()]
    )
    means = np.transpose([both @ np.linspace(0, 1, both.shape[1]) for both in shares.values()])
    leaning = leans >= _CLEAR_LEAN
    mirrored = leaning & (3 * misses < moves)
    if mirrored.sum() >= SHARED_BY and 2 * mirrored.sum() > leaning.sum():
        (spread, together), _ = np.cov(means)
        changed_places = spread >= _UNLIKE_MEANS**2 and together < -spread / 2
        mirrored &= changed_places or np.median(leans[leaning]) >= _STRONG_LEAN
    else:
        others_stayed = np.median(np.abs(means[1] - means[0])) < _UNLIKE_MEANS
        mirrored &= others_stayed & (leans >= _STRONG_LEAN) & (5 * misses < moves)
    return [item.name for item, found in zip(shares, mirrored, strict=True) if found]


def _exchanged(shares: Shares) -> list[str]:
    """The items that have moved far, if dealing out the names anew undoes most of all the moves.

    No other order of the names can undo a move of everybody.
    """
    by_scale = defaultdict(list)
    for item in shares:
        by_scale[item.low, item.high].append(item)
    found = []
    for items in by_scale.values():
        as_given = [shares[item][:, :: -1 if item.reversed else 1] for item in items]
        before, now = np.cumsum(as_given, axis=2).swapaxes(0, 1)
        gaps = cdist(now, before, "cityblock") / max(1, before.shape[1] - 1)
        own, best = np.diag(gaps), gaps[linear_sum_assignment(gaps)]
        moved = (own >= _FAR_MOVED) & (own > 4 * best)
        if moved.sum() >= SHARED_BY and own.sum() > 3 * best.sum():
            found += [item.name for item, far in zip(items, moved, strict=True) if far]
    return found
