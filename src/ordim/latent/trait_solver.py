"""Fitting the graded response model, and finding how exact its likelihood is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ordim.core.answers import Answers, Totals, add_up
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError
from ordim.latent.em import Solution, climb, held_step
from ordim.latent.graded import GradedItems, GradedResponse, answer_cells, first_guess
from ordim.latent.information import ErrorKind
from ordim.latent.quadrature import MOST_GRID_DIMENSIONS, Rule, default_points, rule
from ordim.latent.rows import Rows

# A fit that stops this early has no use for a very exact likelihood.
_LOOSE_TOL = 1e-3
# Quadrature errors of this size in a respondent's log-likelihood move the estimates by about a tenth
# of their standard errors.
_ROUGH = 0.05
_REFINED_EVALUATIONS = 10_000_000


@dataclass(frozen=True, eq=False)
class TraitFit:
    """`log_likelihoods` are the rows', by a finer rule than the fit's, and `error` is that of their sum."""

    items: GradedItems
    rule: Rule
    solution: Solution
    log_likelihoods: Floats
    error: float


def fit_traits(
    rows: Rows,
    n_dimensions: int,
    n_points: int | None,
    rng: np.random.Generator,
    *,
    tol: float,
    max_iter: int,
) -> TraitFit:
    """Without `n_points`, a rule that proves rough is replaced by finer ones while they are affordable."""
    answers, cells = rows.answers, answer_cells(rows.answers)
    items, points, n_passes = first_guess(answers, n_dimensions), n_points or default_points(n_dimensions), 0
    while True:
        model = GradedResponse(items, rule(n_dimensions, points, rng, rows.n_rows))
        step = held_step(model, rows, np.float64, 1)
        found = climb(step, items.parameters[None], tol * answers.weights.sum(), max_iter)
        if not np.isfinite(found.objectives[0]):
            raise FitError("The graded response model found no solution. Ask for fewer dimensions.")
        items, n_passes = items.with_parameters(found.parameters[0]), n_passes + int(found.n_passes[0])
        if n_points or points > 2000 or 4 * points * cells.size > _REFINED_EVALUATIONS:
            break
        check = rule(n_dimensions, 2 * points, rng, rows.n_rows)
        errors = (
            items.posteriors(cells, model.rule).log_likelihoods
            - items.posteriors(cells, check).log_likelihoods
        )
        if _is_smooth(errors, answers.weights, n_dimensions):
            break
        points *= 4
    solution = replace(found.solution(), n_passes=n_passes)
    return TraitFit(
        items, model.rule, solution, *_fine_likelihoods(items, cells, answers.weights, points, tol, rng)
    )


def _is_smooth(errors: Floats, weights: Floats, n_dimensions: int) -> bool:
    """A grid errs alike for everybody, so its errors add up. Those of a random rule partly cancel."""
    if n_dimensions <= MOST_GRID_DIMENSIONS:
        return bool(abs(weights @ errors) < 0.1)
    return bool(weights**2 @ errors**2 < _ROUGH**2 * weights.sum())


def _fine_likelihoods(
    items: GradedItems, cells: Ints, weights: Floats, n_points: int, tol: float, rng: np.random.Generator
) -> tuple[Floats, float]:
    """On a grid, the error is the change from one half as fine. Past it, a Monte Carlo standard error."""
    n_dimensions = items.slopes.shape[1]

    def log_likelihoods(n_points: int) -> Floats:
        return items.posteriors(cells, rule(n_dimensions, n_points, rng, len(cells))).log_likelihoods

    fineness, n_replicates = (2, 2) if tol >= _LOOSE_TOL else (4, 6)
    if n_dimensions <= MOST_GRID_DIMENSIONS:
        fine = log_likelihoods(fineness * n_points)
        return fine, abs(float(weights @ (fine - log_likelihoods(fineness * n_points // 2))))
    each = min(2 * fineness * n_points // 3, n_points + 200)
    replicates = np.array([log_likelihoods(each) for _ in range(n_replicates)])
    pooled = np.logaddexp.reduce(replicates, axis=0) - np.log(n_replicates)
    return pooled, float(np.std(replicates @ weights, ddof=1) / np.sqrt(n_replicates))


def covering_sample(everybody: Rows, size: int, rng: np.random.Generator) -> Rows:
    """A sample of about `size` people in which every answer occurs, so that each has a threshold."""
    sample = everybody.sample(size, rng)
    if sample is everybody:
        return sample
    answers, drawn = everybody.answers, sample.answers
    absent = [(j, k) for j, margin in enumerate(drawn.margins()) for k in np.flatnonzero(margin == 0)]
    extra = answers.take(np.unique([np.argmax(answers.codes[:, j] == k) for j, k in absent]).astype(int))
    weights = np.concatenate([drawn.weights, extra.weights * size / answers.weights.sum()])
    return Rows.plain(
        replace(drawn, codes=np.vstack([drawn.codes, extra.codes]), weights=weights, counts=weights)
    )


def total_log_likelihood(fit: TraitFit, sample: Rows, everybody: Rows) -> tuple[float, float]:
    """Everybody's log-likelihood and its error. The sample shows what a finer rule would add."""
    fine = float(sample.answers.weights @ fit.log_likelihoods)
    if sample is everybody:
        return fine, fit.error
    count = partial(_count_likelihood, fit.items, fit.rule)
    scale = everybody.answers.weights.sum() / sample.answers.weights.sum()
    correction = scale * (fine - sample.total(count)[0])
    return float(everybody.total(count)[0] + correction), float(np.hypot(scale * fit.error, correction))


def _count_likelihood(items: GradedItems, quadrature: Rule, rows: Rows) -> Totals:
    return (rows.answers.weights @ items.posteriors(answer_cells(rows.answers), quadrature).log_likelihoods,)


def trait_errors(fit: TraitFit, rows: Rows, kind: ErrorKind) -> Floats | None:
    """The standard errors of a model in one dimension, or None if its information is singular.

    The observed information is the central difference of the analytic gradient, which costs two passes
    for each parameter.
    """
    model, parameters = GradedResponse(fit.items, fit.rule), fit.items.parameters

    def count_scores(chunk: Rows) -> Totals:
        scores, weights = model.row_scores(fit.items, model.prepare(chunk, np.float64)), chunk.answers.weights
        return (scores.T * weights) @ scores, (scores.T * weights**2 / chunk.answers.counts) @ scores

    information, meat = rows.total(count_scores)
    if kind != "outer":
        blocks = [model.prepare(block, np.float64) for block in rows.blocks(model.block_rows(1))]

        def gradient(shift: Floats) -> Floats:
            items = fit.items.with_parameters(parameters + shift)
            return model.gradient(items, add_up(model.expect(items, block) for block in blocks))

        lower, upper = fit.items.bounds
        step = 1e-4 * min(1.0, float(np.min(lower - upper)))
        information = np.array(
            [gradient(-shift) - gradient(shift) for shift in step * np.eye(len(parameters))]
        )
        information = (information + information.T) / (4 * step)
    scales = np.sqrt(np.abs(np.diag(information))) + 1e-150
    if np.linalg.eigvalsh(information / np.outer(scales, scales))[0] < 1e-6:
        return None
    covariance = np.linalg.inv(information)
    return np.sqrt(np.diag(covariance if kind == "observed" else covariance @ meat @ covariance))


def draw_answers(items: GradedItems, answers: Answers, rng: np.random.Generator) -> Ints:
    """Codes for as many simulated people as `answers` has rows."""
    traits = rng.standard_normal((answers.n_rows, items.slopes.shape[1]))
    tendencies = traits @ items.slopes.T + rng.logistic(size=answers.codes.shape)
    intercepts = np.split(items.intercepts, np.cumsum(items.sizes - 1)[:-1])
    return np.column_stack(
        [np.searchsorted(-own, column) for own, column in zip(intercepts, tendencies.T, strict=True)]
    )
