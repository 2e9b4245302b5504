"""How well a graded response model fits: as a whole, item by item, and pair by pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc, expit, ndtri
from scipy.stats import qmc

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints, grouped
from ordim.core.cancelling import checkpoint
from ordim.core.counts import burt_table, item_pairs, two_way_tables
from ordim.core.design import degrees_of_freedom
from ordim.core.variance import CovarianceRoot
from ordim.latent.data.cells import cell_items, first_cells
from ordim.latent.inference.statistics import is_complex_sample
from ordim.latent.trait.items import GradedItems
from ordim.measures.chi_squares import ScaledTest

MOST_MOMENTS = 3500
FEWEST_COMPLETE = 50
_GRID = np.linspace(-6, 6, 161)
_HALF_THE_POINTS = 2048


@dataclass(frozen=True, eq=False)
class Population:
    """The items, over points that stand for the standard normal traits."""

    items: GradedItems
    points: Floats
    weights: Floats

    @classmethod
    def of(cls, items: GradedItems) -> "Population":
        """A fine grid for one dimension, and else Sobol's points with exact means and covariances."""
        if (n_dimensions := items.slopes.shape[1]) == 1:
            return cls(items, _GRID[:, None], np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum())
        half = ndtri(
            qmc.Sobol(n_dimensions, scramble=False).random(_HALF_THE_POINTS) + 0.5 / _HALF_THE_POINTS
        )
        half = np.linalg.qr(half).Q * np.sqrt(len(half))
        return cls(items, np.vstack([half, -half]), np.full(2 * len(half), 0.5 / len(half)))

    @cached_property
    def probabilities(self) -> Floats:
        """Points × cells."""
        return self.items.probabilities(self.points @ self.items.slopes.T)

    def marginal_reliabilities(self, root: Floats) -> Floats:
        """1 less the mean error variance that the information implies, for the traits `root` @ θ."""
        slopes = self.items.slopes
        products = (slopes[:, :, None] * slopes[:, None, :]).reshape(len(slopes), -1)
        information = (self.items.information(self.points @ slopes.T) @ products).reshape(
            -1, *slopes.shape[1:] * 2
        )
        errors = np.tensordot(self.weights, np.linalg.inv(information + np.eye(slopes.shape[1])), 1)
        return 1 - np.sum(root @ errors * root, axis=1)


def n_moments(sizes: Ints) -> int:
    return int(np.sum(sizes - 1)) + len(sizes) * (len(sizes) - 1) // 2


def c2_test(population: Population, complete: Answers) -> ScaledTest:
    """Cai and Monroe's (2014) C2, on every item's margin and every pair's mean product.

    It takes out the directions in which the parameters move those, so they may come from more people.
    """
    items, owner = population.items, cell_items(population.items.sizes - 1)
    centres, expected, spread, slopes = _moments(population)
    cuts, (first, second) = (
        np.concatenate([np.arange(1, size) for size in items.sizes]),
        np.triu_indices(len(centres), 1),
    )

    def sums(chunk: Answers) -> Totals:
        values = chunk.codes - centres
        return (
            np.append(
                chunk.weights @ (chunk.codes[:, owner] >= cuts),
                ((values.T * chunk.weights) @ values)[first, second],
            ),
        )

    observed, root = (
        complete.total(sums)[0] / complete.weights.sum(),
        np.linalg.cholesky(spread + 1e-12 * np.eye(len(spread))),
    )
    directions = solve_triangular(root, slopes, lower=True)
    basis = np.linalg.svd(directions / (np.linalg.norm(directions, axis=0) + 1e-300), full_matrices=False).U[
        :, : items.n_free
    ]

    def left_over(errors: Floats) -> Floats:
        whitened = solve_triangular(root, errors.T, lower=True).T
        return whitened - whitened @ basis @ basis.T

    n, freedom = complete.n_respondents, len(observed) - items.n_free
    plain = n * float(np.sum(left_over(observed - expected) ** 2))
    if not is_complex_sample(complete):
        return ScaledTest(plain, freedom, freedom, freedom)

    def contributions(rows: Ints) -> Floats:
        codes, shares = complete.codes[rows], complete.weights[rows, None] / complete.weights.sum()
        values = codes - centres
        return shares * (
            np.hstack([codes[:, owner] >= cuts, values[:, first] * values[:, second]]) - observed
        )

    errors = CovarianceRoot.of(complete, contributions, len(observed))
    errors = CovarianceRoot(np.sqrt(n) * left_over(errors.rows), errors.signs)
    design_freedom = min(degrees_of_freedom(complete), complete.n_effective - 1)
    return ScaledTest(plain, freedom, errors.diagonal.sum(), errors.trace_of_square, design_freedom)


def _moments(population: Population) -> tuple[Floats, Floats, Floats, Floats]:
    """The items' mean codes; and the moments' means, covariances and slopes in the parameters."""
    items, points, weights = population.items, population.points, population.weights
    owner, n_items = cell_items(items.sizes - 1), len(items.sizes)
    at_least = expit((points @ items.slopes.T)[:, owner] + items.intercepts)
    means = np.add.reduceat(at_least, first_cells(items.sizes - 1), axis=1)
    centres, (first, second) = weights @ means, np.triu_indices(n_items, 1)
    means = means - centres
    given = np.hstack([at_least, means[:, first] * means[:, second]])
    expected = weights @ given
    given = (given - expected) * np.sqrt(weights)[:, None]
    spread, variances = given.T @ given, np.empty_like(means)
    by_intercept, by_slope = np.zeros((len(spread), len(owner))), np.zeros((len(spread), *items.slopes.shape))
    for j in range(n_items):
        checkpoint()
        cuts, pairs = np.flatnonzero(owner == j), len(owner) + np.flatnonzero((first == j) | (second == j))
        own, others = at_least[:, cuts], np.delete(means, j, axis=1)
        # Given the traits, only the moments that share an item vary together.
        within = np.minimum(own[:, :, None], own[:, None, :]) - own[:, :, None] * own[:, None, :]
        variances[:, j], weighted = within.sum(axis=(1, 2)), others.T * weights
        across = weighted @ within.sum(axis=2)
        places = np.append(cuts, pairs)
        spread[np.ix_(places, places)] += np.block(
            [[np.tensordot(weights, within, 1), across.T], [across, weighted @ (others * variances[:, [j]])]]
        )
        rises = own * (1 - own)
        by_intercept[cuts, cuts], by_intercept[np.ix_(pairs, cuts)] = weights @ rises, weighted @ rises
        by_slope[cuts, j], by_slope[pairs, j] = (
            (rises.T * weights) @ points,
            (weighted * rises.sum(axis=1)) @ points,
        )
    pairs = len(owner) + np.arange(len(first))
    spread[pairs, pairs] += ((variances.T * weights) @ variances)[first, second]
    level = [] if items.signs is None else [by_slope[:, :, -1] @ items.signs]
    return (
        centres,
        expected,
        spread,
        np.column_stack([by_intercept, by_slope[:, :, : items.n_traits].reshape(len(spread), -1), *level]),
    )


def item_fit(
    population: Population, answers: Answers, main_slopes: Floats, traits: Ints, effect: float
) -> Floats:
    """Items × S-X², its degrees of freedom, p and RMSEA (Orlando and Thissen, 2000; Kang and Chen, 2008).

    An item's answers are set against the model's at each total of its main trait's items, among those who
    answered all of these. A weight of `effect` counts as one person.
    """
    items, found = population.items, np.full((len(traits), 4), np.nan)
    tables = np.split(population.probabilities, first_cells(items.sizes)[1:], axis=1)
    tables = [
        table[:, ::-1] if slope < 0 else table for table, slope in zip(tables, main_slopes, strict=True)
    ]
    for own in grouped(traits):
        rows = np.all(answers.codes[:, own] >= 0, axis=1)
        if len(own) < 3 or answers.counts[rows].sum() < FEWEST_COMPLETE:
            continue
        codes = np.where(
            main_slopes[own] < 0,
            items.sizes[own] - 1 - answers.codes[np.ix_(rows, own)],
            answers.codes[np.ix_(rows, own)],
        )
        totals, weights = codes.sum(axis=1), answers.weights[rows] / effect
        rests = _rest_scores([tables[j] for j in own], population.weights[:, None])
        for j, column, rest in zip(own, codes.T, rests, strict=True):
            size, joint = items.sizes[j], rest.T @ tables[j]
            expected = np.column_stack([np.pad(joint[:, k], (k, size - 1 - k)) for k in range(size)])
            observed = np.bincount(totals * size + column, weights, expected.size).reshape(expected.shape)
            expected *= (observed.sum(axis=1) / np.maximum(expected.sum(axis=1), 1e-300))[:, None]
            statistic, n_free = _pooled_chi_square(observed.astype(float), expected)
            if (freedom := n_free - size) > 0:
                misfit = np.sqrt(max(statistic - freedom, 0) / (freedom * (weights.sum() - 1)))
                found[j] = statistic, freedom, chdtrc(freedom, statistic), misfit
    return found


def _rest_scores(tables: Sequence[Floats], others: Floats) -> Iterator[Floats]:
    """For each item, points × the total of all the others: Lord and Wingersky's recursion, by halves."""
    if len(tables) == 1:
        yield others
        return
    halves = tables[: len(tables) // 2], tables[len(tables) // 2 :]
    for kept, added in (halves, halves[::-1]):
        totals = others
        for table in added:
            checkpoint()
            longer = np.zeros((len(totals), totals.shape[1] + table.shape[1] - 1))
            for k in range(table.shape[1]):
                longer[:, k : k + totals.shape[1]] += totals * table[:, [k]]
            totals = longer
        yield from _rest_scores(kept, totals)


def _pooled_chi_square(observed: Floats, expected: Floats) -> tuple[float, int]:
    """Pearson's statistic and its free cells, once each row's neighbours are pooled to expect 1 or more."""
    runs, held = np.zeros(expected.shape, dtype=np.int64), expected[:, 0].copy()
    to_come = np.cumsum(expected[:, ::-1], axis=1)[:, ::-1]
    for k in range(1, expected.shape[1]):
        is_new = (held >= 1) & (to_come[:, k] >= 1)
        runs[:, k], held = runs[:, k - 1] + is_new, np.where(is_new, 0, held) + expected[:, k]
    cells = (runs + expected.shape[1] * np.arange(len(runs))[:, None]).ravel()
    seen, due = (np.bincount(cells, each.ravel()) for each in (observed, expected))
    return float(np.sum((seen - due)[due > 0] ** 2 / due[due > 0])), int(runs[:, -1].sum())


def local_dependence(population: Population, answers: Answers, effect: float) -> tuple[Floats, Floats]:
    """Items × items: the answers' correlation less the model's, and Chen and Thissen's standardised X²."""
    counts, sizes = burt_table(answers) / effect, answers.sizes
    implied = (population.probabilities.T * population.weights) @ population.probabilities
    residuals, scores = np.full((2, len(sizes), len(sizes)), np.nan)
    for first, second in item_pairs(sizes):
        observed, shares = (two_way_tables(each, sizes, first, second) for each in (counts, implied))
        n = observed.sum(axis=(1, 2), keepdims=True)
        n, freedom = np.where(n > 2, n, np.nan), np.prod(np.array(shares.shape[1:]) - 1)
        statistic = np.sum((observed - n * shares) ** 2 / (n * np.maximum(shares, 1e-300)), axis=(1, 2))
        residuals[first, second] = _correlations(observed / n) - _correlations(shares)
        scores[first, second] = (statistic - freedom) / np.sqrt(2 * freedom)
    return residuals, scores


def _correlations(shares: Floats) -> Floats:
    rows, columns = shares.sum(axis=2), shares.sum(axis=1)
    x, y = (np.arange(each.shape[1]) - (each @ np.arange(each.shape[1]))[:, None] for each in (rows, columns))
    spreads = np.sqrt(np.sum(rows * x**2, axis=1) * np.sum(columns * y**2, axis=1))
    return np.einsum("pi,pij,pj->p", x, shares, y) / np.where(spreads > 1e-9, spreads, np.nan)
