"""Padua's correlation approach: make one column of the strongest significant pair, and repeat."""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.axes import column_signs
from ordim.core.cancelling import checkpoint
from ordim.items.distances import column_products, distance_product
from ordim.items.pair_tests import PairTests

PairStep = tuple[int, int, float, float, bool, float]
"""The leading items of the column that stays and of the other, their correlation, its uncorrected p,
whether it is significant, and the unscaled S-stress after the step."""


@dataclass(frozen=True, eq=False)
class Reduction:
    """Groups of item positions with the leading item first, and the items' weights in each group's score."""

    groups: list[list[int]]
    coefficients: Floats
    steps: list[PairStep]


def drop_items(columns: Floats, shares: Floats, tests: PairTests, keep: int | None) -> Reduction:
    """Of each pair, keep the item that leaves the lower S-stress. Every pair is tested once."""
    n_items = columns.shape[1]
    pairs = np.flatnonzero(~np.tri(n_items, dtype=bool))
    claims, significant = tests.ranked(pairs, keep is not None)
    products = column_products(columns, shares)
    # What S-stress squares is the part of each squared distance that lies in the dropped items.
    with_dropped, lost = np.zeros(n_items), 0.0
    groups, steps = {j: [j] for j in range(n_items)}, []
    for pair in np.argsort(-claims, kind="stable").tolist():
        if len(groups) == keep or (keep is None and not significant[pair]):
            break
        stays, goes = divmod(int(pairs[pair]), n_items)
        if stays not in groups or goes not in groups:
            continue
        test = tests.correlations[stays, goes], tests.p[stays, goes], significant[pair]
        costs = 2 * with_dropped + np.diag(products)
        if costs[stays] < costs[goes] * (1 - 1e-10):
            stays, goes = goes, stays
        lost += costs[goes]
        with_dropped += products[goes]
        groups[stays] += groups.pop(goes)
        steps.append((stays, goes, *test, np.sqrt(lost / products.sum())))
    return Reduction(list(groups.values()), np.eye(n_items)[:, list(groups)], steps)


def merge_items(columns: Floats, shares: Floats, tests: PairTests, keep: int | None) -> Reduction:
    """Replace each pair by its sum c·(X_j + φX_i) of least S-stress. Each step tests the columns anew."""
    n_items, merger = columns.shape[1], _Merger(columns, shares)
    spreads, untried = np.ones(n_items), ~np.tri(n_items, dtype=bool)
    groups, steps = {j: [j] for j in range(n_items)}, []
    while len(groups) > (keep or 1):
        checkpoint()
        pairs = np.flatnonzero(untried)
        claims, significant = tests.ranked(pairs, keep is not None)
        if keep is None and not significant.any():
            break
        stays, goes = divmod(int(pairs[best := np.argmax(claims)]), n_items)
        if len(groups[goes]) > len(groups[stays]):
            stays, goes = goes, stays
        correlation = tests.correlations[stays, goes]
        weights = merger.merge(stays, goes, correlation) * spreads[[stays, goes]]
        steps.append((stays, goes, correlation, tests.p[stays, goes], significant[best], merger.s_stress))
        spreads[stays] = tests.merge(stays, goes, weights)
        untried[goes] = untried[:, goes] = False
        groups[stays] += groups.pop(goes)
    coefficients = merger.coefficients[list(groups)].T
    return Reduction(list(groups.values()), coefficients * column_signs(coefficients), steps)


class _Merger:
    """The current columns, and the moments of the gap between the original squared distances and theirs."""

    def __init__(self, columns: Floats, shares: Floats) -> None:
        self.shares = shares
        self.columns = columns.T.copy()
        self.coefficients = np.eye(len(self.columns))
        self.covariances = columns.T @ (columns * shares[:, None])
        self.total = distance_product(columns, columns, shares)
        self.row_gaps = np.zeros(len(shares))
        self.lost = 0.0

    @property
    def s_stress(self) -> float:
        return float(np.sqrt(max(self.lost, 0) / self.total))

    def merge(self, stays: int, goes: int, correlation: float) -> Floats:
        """Make one column of two, and return their weights in it."""
        pair, coefficients = self.columns[[stays, goes]], self.coefficients[[stays, goes]]
        self.coefficients[[stays, goes]] = 0
        terms = np.array([pair[0] ** 2, pair[0] * pair[1], pair[1] ** 2])
        self.row_gaps += terms[0] + terms[2]
        # Means over pairs of rows, of the gap left by the other columns times each of the three terms,
        # and of every two terms.
        with_items = coefficients @ self.covariances
        with_others = with_items @ self.coefficients.T
        covariance = with_items @ coefficients.T
        unexplained = with_items @ with_items.T - with_others @ with_others.T
        a, b = np.array([0, 0, 1]), np.array([0, 1, 1])
        weighted = terms * self.shares
        with_gap = 2 * weighted @ self.row_gaps + 2 * (self.shares @ self.row_gaps) * covariance[a, b]
        with_gap += 4 * unexplained[a, b]
        crossed = covariance[a][:, a] * covariance[b][:, b] + covariance[a][:, b] * covariance[b][:, a]
        among = 2 * (weighted @ terms.T + np.outer(covariance[a, b], covariance[a, b]) + crossed)

        weights = _best_sum(with_gap, among, correlation)
        for sign, form in ((-1, np.array([1.0, 0, 1])), (1, _square(weights))):
            self.lost += sign * (form @ among @ form - 2 * form @ with_gap)
        self.columns[stays], self.coefficients[stays] = weights @ pair, weights @ coefficients
        self.row_gaps -= self.columns[stays] ** 2
        return weights


def _square(weights: Floats) -> Floats:
    """The multiples of x², xy and y² in the square of a weighted sum of x and y."""
    return np.array([weights[0] ** 2, 2 * weights[0] * weights[1], weights[1] ** 2])


def _best_sum(with_gap: Floats, among: Floats, correlation: float) -> Floats:
    """The weights c·(1, φ) whose sum's squared differences best fill the gap.

    At the best c, the loss falls by N(φ)² / G(φ), with N a quadratic and G a quartic. So the search along
    φ need only visit the roots of 2N′G − NG′, and cannot end in a local minimum.
    """
    quadratic = np.array([with_gap[2], 2 * with_gap[1], with_gap[0]])
    quartic = among[[2, 1, 1, 0, 0], [2, 2, 1, 1, 0]] * [1, 4, 6, 4, 1]
    slope = 2 * np.convolve(quadratic[:2] * [2, 1], quartic) - np.convolve(
        quadratic, quartic[:4] * [4, 3, 2, 1]
    )
    # The fifth powers cancel. An even sum comes first, to win where a perfect correlation makes all φ alike.
    angles = np.arctan([np.copysign(1, correlation), np.inf, *np.roots(slope[1:]).real])
    directions = np.array([np.cos(angles), np.sin(angles)])
    forms = _square(directions)
    sizes = np.sum(forms * (among @ forms), axis=0)
    squared_scales = np.maximum(with_gap @ forms, 0) / np.where(sizes > 1e-9 * sizes.max(), sizes, np.inf)
    gains = squared_scales**2 * sizes
    best = np.argmax(gains >= gains.max() * (1 - 1e-7))
    # Where the other columns already overfill the gap, the sum stays in at a vanishing scale.
    return directions[:, best] * np.sqrt(max(squared_scales[best], 1e-12))
