"""Where each answer lies on the scale along which a random intercept moves it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.latent.cells import first_cells

# Places on a grid of this many to a step give few distinct sums.
_FINENESS = 8


def directions(items: Sequence[Item]) -> Floats:
    """A style acts on the scale that people saw: −1 for a reversed item, and 0 without an order."""
    return np.array([item.ordered * (-1.0 if item.reversed else 1.0) for item in items])


def spacings(items: Sequence[Item], margins: Floats) -> list[Floats]:
    """The distinct ways to place the cells, among which the likelihood chooses.

    A step is the same on every scale; or the scales are stretched to the longest; or the answers lie
    where a normal variable would have been cut to give their shares. Places are in steps about the
    middle of the scale.
    """
    signs = directions(items)
    even = [
        sign * (item.values - (item.low + item.high) / 2) for item, sign in zip(items, signs, strict=True)
    ]
    longest = max(_n_points(item) for item in items if item.ordered)
    stretched = [places * longest / _n_points(item) for places, item in zip(even, items, strict=True)]
    shares = np.split(margins, first_cells(np.array([item.size for item in items]))[1:])
    cut = np.concatenate(_as_cut(items, even, shares))
    cut *= np.std(np.concatenate(stretched)) / np.std(cut)
    found = [np.concatenate(even), np.concatenate(stretched), cut]
    if all(item.is_rating for item in items):
        found[1:] = [np.round(places * _FINENESS) / _FINENESS for places in found[1:]]
    firsts = first_cells(np.array([item.size for item in items]))
    moves = [np.maximum.reduceat(places, firsts) > np.minimum.reduceat(places, firsts) for places in found]
    return [
        places
        for k, places in enumerate(found)
        if np.array_equal(moves[k], moves[0]) and not any(np.allclose(places, other) for other in found[:k])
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
