"""The graded response model, as EM fits it: cumulative logits as measurement, quadrature as membership."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import leading_axes
from ordim.core.parallel import thread_map
from ordim.latent.adaptive import integrate
from ordim.latent.cells import cell_items, first_cells
from ordim.latent.logit import newton_direction
from ordim.latent.quadrature import Rule
from ordim.latent.rows import Rows

LOGIT_SCALE = 1.702
"""A logistic curve is closest to a normal one that is so much wider."""
STEEPEST = 10.0
"""The longest that an item's slopes may be: a communality of 0.97."""
_EVALUATIONS_PER_TASK = 1_250_000
_CELLS_PER_BLOCK = 100_000


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Each row's log-likelihood and the moments of its traits. `pulls` is as in `adaptive.integrate`."""

    log_likelihoods: Floats
    means: Floats
    second_moments: Floats
    pulls: Floats


@dataclass(frozen=True, eq=False)
class GradedItems:
    """P(answer ≥ m | θ) = logistic(slopes · θ + intercept m), for independent standard normal θ.

    `slopes` is items × dimensions. `intercepts` has an entry for each answer but an item's first.
    """

    sizes: Ints
    slopes: Floats
    intercepts: Floats

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.intercepts, self.slopes.ravel()])

    def with_parameters(self, parameters: Floats) -> "GradedItems":
        intercepts, slopes = np.split(parameters, [len(self.intercepts)])
        return GradedItems(self.sizes, slopes.reshape(self.slopes.shape), intercepts)

    @cached_property
    def upper_cells(self) -> Ints:
        """The cell just above each threshold."""
        return np.arange(len(self.intercepts)) + cell_items(self.sizes - 1) + 1

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """For each cell, then for a missing answer: the intercepts of the thresholds below and above."""
        lower, upper = np.full(self.sizes.sum() + 1, np.inf), np.full(self.sizes.sum() + 1, -np.inf)
        lower[self.upper_cells] = upper[self.upper_cells - 1] = self.intercepts
        return lower, upper

    def probabilities(self, tilts: Floats) -> Floats:
        """Points × cells, from points × items values of slopes · θ."""
        lower, upper = self.bounds
        tilts = np.repeat(tilts, self.sizes, axis=1)
        return expit(tilts + lower[:-1]) - expit(tilts + upper[:-1])

    def information(self, tilts: Floats) -> Floats:
        """Points × items: Fisher's information on slopes · θ, at these values of it."""
        lower, upper = self.bounds
        tilts = np.repeat(tilts, self.sizes, axis=1)
        at_least, beyond = expit(tilts + lower[:-1]), expit(tilts + upper[:-1])
        by_answer = (at_least - beyond) * (1 - at_least - beyond) ** 2
        return np.add.reduceat(by_answer, first_cells(self.sizes), axis=1)

    def posteriors(self, cells: Ints, rule: Rule, *, with_pulls: bool = False) -> Posteriors:
        """`cells` is rows × items, as from `answer_cells`."""
        (n_rows, n_items), n_dimensions = cells.shape, self.slopes.shape[1]
        lower, upper = self.bounds
        below, above, axes = np.exp(-lower), np.exp(upper), np.ascontiguousarray(self.slopes.T)
        log_weights = np.log(rule.weights) + np.sum(rule.points[0] ** 2, axis=0) / 2
        logs, moments = np.empty(n_rows), np.empty((n_rows, n_dimensions + 1, n_dimensions))
        pulls = np.empty((n_rows, n_items if with_pulls else 0, n_dimensions + 2))
        log_gaps = np.log(-np.expm1(upper - lower))
        step = max(1, _EVALUATIONS_PER_TASK // (n_items * max(len(log_weights), 100)))

        def fill(start: int) -> None:
            rows = slice(start, start + step)
            own, outputs = cells[rows], (logs[rows], moments[rows], pulls[rows])
            integrate(below[own], above[own], axes, rule.points, start, log_weights, *outputs)
            logs[rows] += log_gaps[own].sum(axis=1)

        thread_map(fill, range(0, n_rows, step))
        return Posteriors(logs, moments[:, 0], moments[:, 1:], pulls)


def answer_cells(answers: Answers) -> Ints:
    """Each answer's cell. A missing answer has the one after the last."""
    return np.where(answers.codes >= 0, answers.codes + first_cells(answers.sizes), answers.sizes.sum())


def first_guess(answers: Answers, n_dimensions: int) -> GradedItems:
    """From principal axis factors of the answers' ranks, and from their margins."""
    margins = [margin / margin.sum() for margin in answers.margins()]
    ranks = answers.lookup([np.cumsum(margin) - margin / 2 - 0.5 for margin in margins], missing=0.0)
    answered = (answers.codes >= 0) * np.sqrt(answers.weights)[:, None]
    ranks *= answered
    covariances = ranks.T @ ranks / (answered.T @ answered + 1e-3 * answers.weights.mean())
    correlations = covariances / np.sqrt(np.outer(np.diag(covariances), np.diag(covariances)))
    for _ in range(8):
        values, vectors = leading_axes(correlations, n_dimensions)
        loadings = vectors * np.sqrt(np.maximum(values, 0.01))
        communalities = np.minimum(np.sum(loadings**2, axis=1), 0.8)
        np.fill_diagonal(correlations, communalities)
    widening = 1 / np.sqrt(1 - communalities)
    intercepts = [
        -logit(np.cumsum(margin)[:-1]) * wider for margin, wider in zip(margins, widening, strict=True)
    ]
    return GradedItems(answers.sizes, 1.9 * loadings * widening[:, None], np.concatenate(intercepts))


@dataclass(frozen=True, eq=False)
class _Block:
    cells: Ints
    weights: Floats
    cell_counts: Floats


@dataclass(frozen=True, eq=False)
class GradedResponse:
    """The `Model` that EM fits, from one start. `shape` lends its sizes to the parameters."""

    shape: GradedItems
    rule: Rule
    search_type: type = np.float64

    def block_rows(self, n_starts: int) -> int:
        return max(256, _CELLS_PER_BLOCK // len(self.shape.sizes))

    def prepare(self, rows: Rows, dtype: type) -> _Block:
        cells, weights = answer_cells(rows.answers), rows.answers.weights
        counts = np.bincount(cells.ravel(), np.repeat(weights, cells.shape[1]), self.shape.sizes.sum() + 1)
        return _Block(cells, weights, counts.astype(float))

    def unpack(self, parameters: Floats) -> GradedItems:
        return self.shape.with_parameters(parameters[0])

    def expect(self, items: GradedItems, block: _Block) -> Totals:
        """Besides the gradient, the curvature if the traits were seen.

        The curvature only sets the pace, so it is taken at each answer's mean pull.
        """
        found, weights = items.posteriors(block.cells, self.rule, with_pulls=True), block.weights
        n_rows, n_items = block.cells.shape
        ups, downs = found.pulls[:, :, 0].copy(), found.pulls[:, :, 1].copy()
        up_curves, down_curves = ups * (1 - ups), downs * (1 - downs)
        weighted = np.column_stack([weights, found.means * weights[:, None]])
        seconds = found.second_moments.reshape(n_rows, -1) * weights[:, None]
        pattern = block.cells.ravel(), np.arange(0, block.cells.size + 1, n_items)

        def by_threshold(of_lower: Floats, of_upper: Floats, rows: Floats) -> Floats:
            shape = len(block.cell_counts), n_rows
            lower, upper = (
                sparse.csc_array((each.ravel(), *pattern), shape) @ rows for each in (of_lower, of_upper)
            )
            return lower[items.upper_cells] + upper[items.upper_cells - 1]

        return (
            found.log_likelihoods[None] @ weights,
            block.cell_counts,
            by_threshold(ups, -downs, weights),
            (weights @ found.pulls.reshape(n_rows, -1)).reshape(n_items, -1)[:, 2:],
            by_threshold(up_curves, down_curves, weighted),
            (up_curves + down_curves).T @ seconds,
            weighted.sum(axis=0),
            seconds.sum(axis=0),
        )

    def gradient(self, items: GradedItems, totals: Totals) -> Floats:
        """Of the log-likelihood, by `items.parameters`."""
        cell_counts, threshold_pulls, slope_pulls = totals[1:4]
        spreading = cell_counts * _gap_pulls(items)
        intercepts = threshold_pulls + spreading[items.upper_cells] - spreading[items.upper_cells - 1]
        return np.concatenate([intercepts, slope_pulls.ravel()])

    def maximise(self, items: GradedItems, totals: Totals) -> tuple[Floats, Floats]:
        if not all(np.isfinite(total).all() for total in totals):
            return np.full(1, -np.inf), np.full((1, len(items.parameters)), np.nan)
        moved = _newton_step(
            items, items.with_parameters(self.gradient(items, totals)), totals[1], *totals[4:6]
        )
        return totals[0], _standardised(moved, items, *totals[6:]).parameters[None]

    def row_scores(self, items: GradedItems, block: _Block) -> Floats:
        """Rows × parameters: the gradient of each row's log-likelihood."""
        pulls = items.posteriors(block.cells, self.rule, with_pulls=True).pulls
        spreading, rows = _gap_pulls(items)[block.cells], np.arange(len(pulls))[:, None]
        lower, upper = np.zeros((2, len(pulls), len(block.cell_counts)))
        lower[rows, block.cells], upper[rows, block.cells] = (
            pulls[:, :, 0] + spreading,
            pulls[:, :, 1] + spreading,
        )
        intercepts = lower[:, items.upper_cells] - upper[:, items.upper_cells - 1]
        return np.hstack([intercepts, pulls[:, :, 2:].reshape(len(pulls), -1)])


def _gap_pulls(items: GradedItems) -> Floats:
    """For each cell, the derivative of log(1 − e^−gap) by the gap between its intercepts."""
    lower, upper = items.bounds
    return 1 / np.expm1(lower - upper)


def _newton_step(
    items: GradedItems,
    gradient: GradedItems,
    cell_counts: Floats,
    threshold_curves: Floats,
    slope_curves: Floats,
) -> GradedItems:
    """A step for each item, cut short so that no gap closes and no logit leaps."""
    n_dimensions = items.slopes.shape[1]
    gap_pulls, (lower, upper) = _gap_pulls(items), items.bounds
    gap_curves, gaps = cell_counts * gap_pulls * (1 + gap_pulls), lower - upper
    slopes, intercepts = items.slopes.copy(), items.intercepts.copy()
    for size in np.unique(items.sizes):
        alike, k = np.flatnonzero(items.sizes == size), np.arange(size - 1)
        own = first_cells(items.sizes - 1)[alike, None] + k
        above = items.upper_cells[own]
        information = np.zeros((len(alike), len(k) + n_dimensions, len(k) + n_dimensions))
        information[:, k, k] = threshold_curves[own, 0] + gap_curves[above] + gap_curves[above - 1]
        information[:, k[1:], k[:-1]] = information[:, k[:-1], k[1:]] = -gap_curves[above[:, :-1]]
        information[:, : len(k), len(k) :] = threshold_curves[own, 1:]
        information[:, len(k) :, : len(k)] = threshold_curves[own, 1:].swapaxes(1, 2)
        information[:, len(k) :, len(k) :] = slope_curves[alike].reshape(-1, n_dimensions, n_dimensions)
        steps = newton_direction(information, np.hstack([gradient.intercepts[own], gradient.slopes[alike]]))
        closing = np.max(np.diff(steps[:, : len(k)]) / gaps[above[:, :-1]], axis=1, initial=0.0)
        steps /= np.maximum(1.0, np.maximum(2 * closing, np.abs(steps).max(axis=1)))[:, None]
        intercepts[own] += steps[:, : len(k)]
        slopes[alike] += steps[:, len(k) :]
    return GradedItems(items.sizes, slopes, intercepts)


def _standardised(items: GradedItems, before: GradedItems, sums: Floats, squares: Floats) -> GradedItems:
    """Fold the traits' fitted mean and covariance into the items, which speeds EM up (PX-EM).

    The slopes are also turned to face those `before`, as the likelihood would let them drift around.
    """
    mean = sums[1:] / sums[0]
    covariance = squares.reshape(len(mean), -1) / sums[0] - np.outer(mean, mean)
    slopes = items.slopes @ np.linalg.cholesky(covariance + 1e-12 * np.eye(len(mean)))
    left, _, right = np.linalg.svd(slopes.T @ before.slopes)
    intercepts = items.intercepts + np.repeat(items.slopes @ mean, items.sizes - 1)
    shrinking = STEEPEST / np.maximum(np.linalg.norm(slopes, axis=1), STEEPEST)
    return GradedItems(
        items.sizes,
        slopes @ left @ right * shrinking[:, None],
        intercepts * np.repeat(shrinking, items.sizes - 1),
    )
