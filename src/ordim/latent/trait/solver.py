"""Fitting the graded response model, and finding how exact its likelihood is."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers, Totals, add_up
from ordim.core.arrays import Floats, Ints
from ordim.core.reversal import directions
from ordim.core.variance import covariance
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.inference.design_effects import clustering_effect, kish_effect
from ordim.latent.inference.information import ErrorKind
from ordim.latent.optimize.em import LOOSE_TOL
from ordim.latent.options import LatentTraitOptions
from ordim.latent.trait.items import GradedItems
from ordim.latent.trait.model import answer_cells
from ordim.latent.trait.quadrature import MOST_GRID_DIMENSIONS, QuadratureRule, default_points, rule
from ordim.latent.trait.search import LocalMaximum, TraitSearch

_MOST_PASSES = 500
# Quadrature errors of this size in a respondent's log-likelihood move the estimates by about a tenth
# of their standard errors.
_ROUGH = 0.05
# Past a grid the sums are in single precision, whose rounding would hide a smaller gain.
_ROUNDING_PER_ANSWER = 5e-9
_REFINED_EVALUATIONS = 10_000_000


@dataclass(frozen=True, eq=False)
class TraitFit(LocalMaximum):
    """`log_likelihoods` are the rows', by a finer rule than the fit's, and `error` is that of their sum.

    `n_kept` is what `n_supported` would be without the design. The estimates rest on it.
    In a very large survey, the `rows` are a sample that stands in for `everybody`.
    """

    rows: ResponsePatterns
    everybody: ResponsePatterns
    n_kept: int | None
    n_supported: int | None
    log_likelihoods: Floats
    error: float


def fit_traits(
    rows: ResponsePatterns, everybody: ResponsePatterns, options: LatentTraitOptions, rng: np.random.Generator
) -> TraitFit:
    """Without `n_points`, a rule that proves rough is replaced by finer ones while they are affordable."""
    answers, cells = rows.answers, answer_cells(rows.answers)
    n_traits, tol = int(options.n_components), options.tol
    if n_traits + options.random_intercept > MOST_GRID_DIMENSIONS:
        tol = max(tol, _ROUNDING_PER_ANSWER * rows.n_items)
    abs_tol = tol * answers.weights.sum()
    signs = directions(answers.items) if options.random_intercept else None
    n_points = None if options.n_points == "auto" else int(options.n_points)
    max_iter = _MOST_PASSES if options.max_iter == "auto" else int(options.max_iter)
    search = TraitSearch(rows, n_points, rng, max_iter, _clustering(rows, everybody))
    found, n_kept, n_supported = search.best(n_traits, signs, abs_tol, quick=tol >= LOOSE_TOL)
    n_dimensions = found.items.slopes.shape[1]
    points = n_points or default_points(n_dimensions)
    while not n_points and points <= 2000 and 4 * points * cells.size <= _REFINED_EVALUATIONS:
        check = rule(n_dimensions, 2 * points, rng, rows.n_rows)
        errors = (
            found.items.posteriors(cells, found.model.rule).log_likelihoods
            - found.items.posteriors(cells, check).log_likelihoods
        )
        if _is_smooth(errors, answers.weights, n_dimensions):
            break
        points *= 4
        finer = replace(found.model, shape=found.items, rule=rule(n_dimensions, points, rng, rows.n_rows))
        found = search.run_em(finer, abs_tol, after=found)
    likelihoods = _fine_likelihoods(found.items, cells, answers.weights, points, tol, rng)
    return TraitFit(found.model, found.solution, rows, everybody, n_kept, n_supported, *likelihoods)


def _fraction(rows: ResponsePatterns, everybody: ResponsePatterns) -> float:
    return float(rows.answers.weights.sum() / everybody.answers.weights.sum())


def _clustering(rows: ResponsePatterns, everybody: ResponsePatterns) -> float:
    """The effect of clusters on these rows' likelihood. A sample takes only its fraction of each cluster."""
    if everybody.respondents is None:
        return 1.0
    answers = everybody.respondents.answers
    part = 1 if everybody is rows else _fraction(rows, everybody) * kish_effect(answers)
    return 1 + (clustering_effect(answers) - 1) * part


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

    fineness, n_replicates = (2, 2) if tol >= LOOSE_TOL else (4, 6)
    if n_dimensions <= MOST_GRID_DIMENSIONS:
        fine = log_likelihoods(fineness * n_points)
        return fine, abs(float(weights @ (fine - log_likelihoods(fineness * n_points // 2))))
    each = min(2 * fineness * n_points // 3, n_points + 200)
    replicates = np.array([log_likelihoods(each) for _ in range(n_replicates)])
    pooled = np.logaddexp.reduce(replicates, axis=0) - np.log(n_replicates)
    return pooled, float(np.std(replicates @ weights, ddof=1) / np.sqrt(n_replicates))


def covering_sample(everybody: ResponsePatterns, size: int, rng: np.random.Generator) -> ResponsePatterns:
    """A sample of about `size` people in which every answer occurs, so that each has a threshold."""
    sample = everybody.sample(size, rng)
    if sample is everybody:
        return sample
    answers, drawn = everybody.answers, sample.answers
    absent = [(j, k) for j, margin in enumerate(drawn.margins()) for k in np.flatnonzero(margin == 0)]
    extra = answers.take(np.unique([np.argmax(answers.codes[:, j] == k) for j, k in absent]).astype(int))
    weights = np.concatenate([drawn.weights, extra.weights * size / answers.weights.sum()])
    covering = replace(drawn, codes=np.vstack([drawn.codes, extra.codes]), weights=weights, counts=weights)
    return ResponsePatterns.plain(covering)


def total_log_likelihood(fit: TraitFit) -> tuple[float, float]:
    """Everybody's log-likelihood and its error. The sample shows what a finer rule would add."""
    sample, everybody = fit.rows, fit.everybody
    fine = float(sample.answers.weights @ fit.log_likelihoods)
    if sample is everybody:
        return fine, fit.error
    count = partial(_count_likelihood, fit.items, fit.model.rule)
    scale = everybody.answers.weights.sum() / sample.answers.weights.sum()
    correction = scale * (fine - sample.total(count)[0])
    return float(everybody.total(count)[0] + correction), float(np.hypot(scale * fit.error, correction))


def _count_likelihood(items: GradedItems, quadrature: QuadratureRule, rows: ResponsePatterns) -> Totals:
    return (rows.answers.weights @ items.posteriors(answer_cells(rows.answers), quadrature).log_likelihoods,)


def trait_errors(fit: TraitFit, kind: ErrorKind) -> GradedItems | None:
    """The standard errors of a model of one trait, or None if its information is singular.

    The observed information is the central difference of the analytic gradient, which costs two passes
    for each parameter.
    """
    rows, everybody = fit.rows, fit.everybody
    model, parameters, ties = fit.model, fit.items.parameters, _ties(fit.items)

    def scores_of(chunk: ResponsePatterns) -> Floats:
        return model.row_scores(fit.items, model.prepare(chunk, np.float64)) @ ties

    def count_scores(chunk: ResponsePatterns) -> Totals:
        scores = scores_of(chunk)
        weighted = scores * chunk.answers.weights[:, None]
        return scores.T @ weighted, covariance(chunk.answers, weighted.__getitem__)

    information, meat = rows.total(count_scores)
    people, fraction = everybody.respondents, _fraction(rows, everybody)
    if people or (rows is not everybody and everybody.answers.has_survey_weights):
        if people:
            terms = partial(people.contributions, lambda patterns: scores_of(everybody.take(patterns)))
            own = covariance(people.answers, terms)
        else:
            own = everybody.total(count_scores)[1]
        # The error of drawing the rows from everybody, and everybody's own.
        meat = max(0.0, 1 - fraction) * meat + fraction**2 * own
    if kind == "outer":
        stiffness = np.append(np.zeros(len(fit.items.intercepts)), model.stiffness(fit.items))
        information = information + np.diag(stiffness @ ties)
    else:
        blocks = [model.prepare(block, np.float64) for block in rows.blocks(model.block_rows(1))]

        def gradient(shift: Floats) -> Floats:
            items = fit.items.with_parameters(parameters + ties @ shift)
            return model.gradient(items, add_up(model.expect(items, block) for block in blocks)) @ ties

        lower, upper = fit.items.bounds
        step = 1e-4 * min(1.0, float(np.min(lower - upper)))
        information = np.array(
            [gradient(-shift) - gradient(shift) for shift in step * np.eye(len(information))]
        )
        information = (information + information.T) / (4 * step)
    scales = np.sqrt(np.abs(np.diag(information))) + 1e-150
    if np.linalg.eigvalsh(information / np.outer(scales, scales))[0] < 1e-6:
        return None
    bread = np.linalg.inv(information)
    variances = np.diag(bread if kind == "observed" else bread @ meat @ bread)
    return fit.items.with_parameters(abs(ties) @ np.sqrt(np.maximum(variances, 0)))


def _ties(items: GradedItems) -> sparse.csr_array:
    """Parameters × free parameters. A random intercept's slopes are one free parameter, the last."""
    identity = sparse.eye_array(len(items.parameters), format="csr")
    if items.signs is None:
        return identity
    level = np.zeros(items.slopes.shape)
    level[:, -1] = items.signs
    tied = np.append(np.zeros(len(items.intercepts)), level)
    return sparse.hstack([identity[:, tied == 0], sparse.csr_array(tied[:, None])], format="csr")


def draw_answers(items: GradedItems, answers: Answers, rng: np.random.Generator) -> Ints:
    """Codes for as many simulated people as `answers` has rows."""
    traits = rng.standard_normal((answers.n_rows, items.slopes.shape[1]))
    tendencies = traits @ items.slopes.T + rng.logistic(size=answers.codes.shape)
    intercepts = np.split(items.intercepts, np.cumsum(items.sizes - 1)[:-1])
    return np.column_stack(
        [np.searchsorted(-own, column) for own, column in zip(intercepts, tendencies.T, strict=True)]
    )
