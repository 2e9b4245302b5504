"""Monotone regression of distances on the order of dissimilarities."""

from typing import Any

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.jit import kernel

# Dissimilarities that differ by less than this share of their size differ only by rounding.
_TIE = 1e-12
_RUN = 64
# With a literal 0, Numba would compile each helper once more.
_ZERO: Any = np.int64(0)


class MonotoneRegression:
    """The ascending values nearest to some distances. With `untie`, tied pairs may get different ones."""

    def __init__(self, dissimilarities: Floats, weights: Floats, untie: bool) -> None:
        order = np.argsort(dissimilarities)
        order = order[(weights > 0)[order]]
        ascending = dissimilarities[order]
        self._order, self._weights, self._untie = order.astype(np.uint32), weights[order], untie
        self._ends_tie = np.append(ascending[:-1] < ascending[1:] * (1 - _TIE), True)
        self._work, self._stops = np.empty((3, len(order))), np.empty(len(order), dtype=np.int64)

    def fit(self, distances: Floats, squared: bool, out: Floats) -> None:
        """Write the fitted value of each pair that has a weight into `out`. Squares are fitted alike."""
        _regress(
            distances, self._order, self._weights, self._ends_tie, self._untie, self._work, self._stops, out
        )


@kernel
def _regress(
    distances: Floats,
    order: Ints,
    weights: Floats,
    ends_tie: Bools,
    untie: bool,
    work: Floats,
    stops: Ints,
    out: Floats,
) -> None:
    """Pool adjacent violators, after ruling out most of the places where a pool could end.

    A rough fit pools whole runs of pairs. The exact fit can step only where the running sum of the rough
    fit's residuals is negative. That is rare in noisy data, so few pairs are sorted or pooled singly.
    """
    n = len(order)
    values, sums, totals = work[0], work[1], work[2]
    for p in range(n):
        values[p] = distances[order[p]]

    n_pools = stop = _ZERO
    while stop < n:
        stop = min(stop + _RUN, n)
        while not ends_tie[stop - 1]:
            stop += 1
        n_pools = _pool(values, weights, stop, sums, totals, stops, n_pools)
    rough_stops, rough_levels = np.empty(n_pools, np.int64), np.empty(n_pools)
    for k in range(n_pools):
        rough_stops[k], rough_levels[k] = stops[k], sums[k] / totals[k]

    n_pools = tie_start = _ZERO
    for k in range(len(rough_stops)):
        running = lowest = 0.0
        level, last = rough_levels[k], rough_stops[k] - 1
        for p in range(tie_start, last + 1):
            residual = weights[np.uint64(p)] * (values[np.uint64(p)] - level)
            running += residual
            lowest += min(residual, 0.0)
            ends = ends_tie[np.uint64(p)]
            if ends & ((lowest < 0) | (p == last)):
                if untie and p > tie_start:
                    _sort(values, weights, order, tie_start, p + 1)
                for stop in range(tie_start if untie else p + 1, p + 2):
                    n_pools = _pool(values, weights, stop, sums, totals, stops, n_pools)
            lowest = running if ends else lowest
            tie_start = p + 1 if ends else tie_start

    for k in range(n_pools):
        level = sums[k] / totals[k]
        for pair in order[stops[k - 1] if k else 0 : stops[k]]:
            out[pair] = level


@kernel
def _pool(
    values: Floats, weights: Floats, stop: int, sums: Floats, totals: Floats, stops: Ints, n_pools: int
) -> int:
    """Add the values up to `stop` as one pool, merge it with higher ones before it, and count the pools."""
    weighted = total = 0.0
    for p in range(stops[n_pools - 1] if n_pools else 0, stop):
        weighted += weights[np.uint64(p)] * values[np.uint64(p)]
        total += weights[np.uint64(p)]
    if total == 0:
        return n_pools
    while n_pools and sums[n_pools - 1] * total >= weighted * totals[n_pools - 1]:
        n_pools -= 1
        weighted += sums[n_pools]
        total += totals[n_pools]
    sums[n_pools], totals[n_pools], stops[n_pools] = weighted, total, stop
    return n_pools + 1


@kernel
def _sort(values: Floats, weights: Floats, order: Ints, start: int, stop: int) -> None:
    """Sort one tie. A long one is first dealt into buckets by value, which leaves little to move."""
    size, crowd = stop - start, stop - start
    if size > _RUN:
        low = high = values[start]
        for p in range(start, stop):
            low, high = min(low, values[p]), max(high, values[p])
        per_unit = (size - 1) / max(high - low, 1e-300 * size)
        places, held = np.zeros(size + 1, np.int64), np.empty((size, 3))
        for p in range(start, stop):
            places[int((values[p] - low) * per_unit) + 1] += 1
            held[p - start, 0], held[p - start, 1], held[p - start, 2] = values[p], weights[p], order[p]
        crowd = 0
        for bucket in range(size):
            crowd = max(crowd, places[bucket + 1])
            places[bucket + 1] += places[bucket]
        for k in range(size):
            bucket = int((held[k, 0] - low) * per_unit)
            p = start + places[bucket]
            values[p], weights[p], order[p] = held[k, 0], held[k, 1], held[k, 2]
            places[bucket] += 1

    # Shell's sort. No value is further from its place than the fullest bucket is long.
    gap = crowd
    while gap > 1:
        gap = gap // 3 + 1 if gap > 16 else 1
        for p in range(start + gap, stop):
            value, weight, pair, to = values[p], weights[p], order[p], p
            while to - gap >= start and values[to - gap] > value:
                values[to], weights[to], order[to] = values[to - gap], weights[to - gap], order[to - gap]
                to -= gap
            values[to], weights[to], order[to] = value, weight, pair
