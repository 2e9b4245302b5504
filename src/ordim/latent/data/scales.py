"""Where each answer lies on the scale along which a random intercept moves it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.special import ndtri

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Bools, Floats
from ordim.core.reversal import directions
from ordim.latent.data.cells import first_cells, indicators

# Places on a grid of this many to a step give few distinct sums.
_FINENESS = 8
# In steps. An end stands for all that lies beyond it, which is the more, the finer the scale is.
_END_REACHES = 0, 0.25, 0.5, 1, 2, 4, 8
# Among fewer items, equal answers are too common to be told from a class's.
_SHORTEST_LINE = 5


def spacings(items: Sequence[Item], margins: Floats) -> list[list[Floats]]:
    """The distinct ways to place the cells, each with its ends ever further out. The likelihood chooses.

    A step is the same on every scale; or the scales are stretched to the longest; or the answers lie
    where a normal variable would have been cut to give their shares. Places are about the middle of the
    scale, and their unit is its average step.
    """
    signs, sizes = directions(items), np.array([item.size for item in items])
    firsts = first_cells(sizes)

    def spans(places: Floats) -> Floats:
        return np.abs(places[firsts + sizes - 1] - places[firsts])

    even = _as_seen(items)
    longest = max(_n_points(item) for item in items if item.ordered)
    stretched = np.concatenate(
        [own * longest / _n_points(item) for own, item in zip(even, items, strict=True)]
    )
    cut = np.concatenate(_as_cut(items, even, np.split(margins, firsts[1:])))
    found = [np.concatenate(even), stretched, cut * spans(stretched).sum() / spans(cut).sum()]
    step = 1.0
    if all(item.is_rating for item in items):
        found[1:] = [np.round(places * _FINENESS) / _FINENESS for places in found[1:]]
    else:
        step = float(np.max(spans(stretched)) / (sizes.max() - 1))
    ends = np.concatenate([1.0 * (item.values == item.high) - (item.values == item.low) for item in items])
    ladders = []
    for k, places in enumerate(found):
        if np.all(spans(places)[signs != 0] > 0) and not any(np.allclose(places, own) for own in found[:k]):
            ladder = [places + reach * step * ends * np.repeat(signs, sizes) for reach in _END_REACHES]
            ladders.append([rung * (spans(places).sum() / spans(rung).sum()) for rung in ladder])
    return ladders


def straight_lines(items: Sequence[Item]) -> Floats:
    """Lines × cells: 1 where somebody answers who gives every item the same answer, if they share a scale."""
    seen = _as_seen(items)
    alike = all(item.ordered and _n_points(item) == _n_points(items[0]) for item in items)
    points = reduce(np.intersect1d, seen) if alike and len(items) >= _SHORTEST_LINE else np.zeros(0)
    return 1.0 * (points[:, None] == np.concatenate(seen))


def on_lines(answers: Answers, lines: Floats) -> Bools:
    """Lines × rows: whether all of a row's answers lie on the line. `lines` is lines × cells."""
    return np.asarray(answers.n_answered == (indicators(answers) @ lines.T).T)


def _as_seen(items: Sequence[Item]) -> list[Floats]:
    """Each item's answers, from the middle of the scale that people saw."""
    signs = directions(items)
    return [
        sign * (item.values - (item.low + item.high) / 2) for item, sign in zip(items, signs, strict=True)
    ]


def _n_points(item: Item) -> float:
    return item.high - item.low + 1


def _as_cut(items: Sequence[Item], even: Sequence[Floats], shares: Sequence[Floats]) -> list[Floats]:
    """The middles between the normal thresholds of all answers to the items that share a scale."""
    alike = defaultdict(list)
    for j, item in enumerate(items):
        if item.ordered:
            alike[item.high - item.low].append(j)
    places = list(even)
    for members in alike.values():
        points, point = np.unique(np.concatenate([even[j] for j in members]), return_inverse=True)
        pooled = np.bincount(point, np.concatenate([shares[j] for j in members])) / len(members)
        cuts = ndtri(np.clip(np.cumsum(pooled)[:-1], 1e-9, 1 - 1e-9))
        # An end is as wide as the average answer between. Two halves of a normal lie 1.6 apart.
        width = np.ptp(cuts) / (len(cuts) - 1) if len(cuts) > 1 else 1.6
        edges = np.concatenate([[cuts[0] - width], cuts, [cuts[-1] + width]])
        middles = (edges[1:] + edges[:-1]) / 2 - (cuts[0] + cuts[-1]) / 2
        for j in members:
            places[j] = middles[np.searchsorted(points, even[j])]
    return places
