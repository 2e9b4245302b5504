"""The graded response model, as EM fits it: cumulative logits as measurement, quadrature as membership."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import leading_axes
from ordim.core.ranks import mid_ranks
from ordim.latent.data.cells import first_cells
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.trait.adaptive import tally
from ordim.latent.trait.items import LOGIT_SCALE, GradedItems
from ordim.latent.trait.m_step import graded_step
from ordim.latent.trait.quadrature import QuadratureRule
from ordim.latent.trait.tiles import TILE, untiled

_CELLS_PER_BLOCK = 100_000


def answer_cells(answers: Answers) -> Ints:
    """Each answer's cell. A missing answer has the one after the last."""
    sizes, cells = answers.sizes, answers.codes.astype(np.int32, order="C")
    cells += first_cells(sizes).astype(np.int32)
    cells[answers.codes < 0] = sizes.sum()
    return cells


def first_guess(answers: Answers, n_dimensions: int) -> GradedItems:
    """From principal axis factors of the answers' ranks, and from their margins."""
    margins = [margin / margin.sum() for margin in answers.margins()]
    ranks = answers.lookup([mid_ranks(margin) for margin in margins], missing=0.0)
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
class _GradedBlock:
    cells: Ints
    weights: Floats
    cell_counts: Floats


@dataclass(frozen=True, eq=False)
class GradedResponse:
    """The `EMModel` that EM fits, from one start. `shape` lends its sizes to the parameters.

    `prior` is the weight, for each item, of the log prior ln(1 − the squared length of its loadings).
    `holds_means` keeps each trait's mean slope, taken with the random intercept's signs, as it starts.
    """

    shape: GradedItems
    rule: QuadratureRule
    prior: Floats | float = 0.0
    holds_means: bool = False
    search_type: type = np.float64

    def block_rows(self, n_starts: int) -> int:
        return max(256, _CELLS_PER_BLOCK // len(self.shape.sizes))

    def prepare(self, rows: ResponsePatterns, dtype: type) -> _GradedBlock:
        cells, weights = answer_cells(rows.answers), rows.answers.weights
        counts = np.bincount(cells.ravel(), np.repeat(weights, cells.shape[1]), self.shape.sizes.sum() + 1)
        return _GradedBlock(cells, weights, counts.astype(float))

    def unpack(self, parameters: Floats) -> GradedItems:
        return self.shape.with_parameters(parameters[0])

    def expect(self, items: GradedItems, block: _GradedBlock) -> Totals:
        """Besides the gradient, the curvature if the traits were seen.

        The curvature only sets the pace, so it is taken at each answer's mean gradient.
        """
        found, weights = items.posteriors(block.cells, self.rule, with_gradients=True), block.weights
        (n_rows, n_items), means, gradients = block.cells.shape, found.means, found.gradients
        by_cell, curvatures = (
            np.zeros((len(block.cell_counts) + 1, 2 + means.shape[1])),
            np.empty((n_rows, n_items)),
        )
        tally(block.cells, weights, means, gradients, by_cell, curvatures)
        seconds, by_threshold = found.second_moments.reshape(n_rows, -1), by_cell[items.upper_cells]
        tiled = np.append(weights, np.zeros(-n_rows % TILE)).astype(gradients.dtype).reshape(-1, TILE, 1)
        sums = np.sum(gradients.reshape(len(tiled), -1, TILE) @ tiled, axis=0, dtype=float)
        return (
            found.log_likelihoods[None] @ weights,
            block.cell_counts,
            by_threshold[:, 0],
            sums.reshape(n_items, -1)[:, 2:],
            by_threshold[:, 1:],
            curvatures.T @ seconds,
            np.append(weights.sum(), weights @ means),
            weights @ seconds,
        )

    def gradient(self, items: GradedItems, totals: Totals) -> Floats:
        """Of the log-likelihood and the log prior, by `items.parameters`."""
        cell_counts, threshold_gradients, slope_gradients = totals[1:4]
        spreading = cell_counts * items.gap_gradients
        intercepts = threshold_gradients + spreading[items.upper_cells] - spreading[items.upper_cells - 1]
        return np.concatenate([intercepts, (slope_gradients - self.stiffness(items) * items.slopes).ravel()])

    def log_prior(self, items: GradedItems) -> float:
        return -float(np.sum(self.prior * np.log1p(np.sum(items.trait_slopes**2, axis=1) / LOGIT_SCALE**2)))

    def stiffness(self, items: GradedItems) -> Floats:
        """For each slope, the prior's pull towards 0 by its size. This also bounds the prior's curvature."""
        by_item = 2 * self.prior / (LOGIT_SCALE**2 + np.sum(items.trait_slopes**2, axis=1))
        return np.outer(by_item, np.arange(items.slopes.shape[1]) < items.n_traits)

    def maximise(self, items: GradedItems, totals: Totals) -> tuple[Floats, Floats]:
        if not all(np.isfinite(total).all() for total in totals):
            return np.full(1, -np.inf), np.full((1, len(items.parameters)), np.nan)
        gradient = items.with_parameters(self.gradient(items, totals))
        moved = graded_step(items, gradient, self.stiffness(items), totals, holds_means=self.holds_means)
        return totals[0] + self.log_prior(items), moved.parameters[None]

    def row_scores(self, items: GradedItems, block: _GradedBlock) -> Floats:
        """Rows × parameters: the gradient of each row's log-likelihood."""
        found = items.posteriors(block.cells, self.rule, with_gradients=True)
        gradients = untiled(found.gradients, len(block.cells))
        spreading, rows = items.gap_gradients[block.cells], np.arange(len(gradients))[:, None]
        lower, upper = np.zeros((2, len(gradients), len(block.cell_counts)))
        lower[rows, block.cells] = gradients[:, :, 0] + spreading
        upper[rows, block.cells] = gradients[:, :, 1] + spreading
        intercepts = lower[:, items.upper_cells] - upper[:, items.upper_cells - 1]
        return np.hstack([intercepts, gradients[:, :, 2:].reshape(len(gradients), -1)])
