"""Finding the graded response model's maximum, and how many of its traits the data support."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.errors import FitError
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.data.scales import on_lines, straight_lines
from ordim.latent.optimize.em import EMResult, held_step, squarem
from ordim.latent.trait.items import GradedItems
from ordim.latent.trait.model import GradedResponse, answer_cells, first_guess
from ordim.latent.trait.quadrature import MOST_GRID_DIMENSIONS, default_points, rule

_PRIOR = 1.0
_PRIOR_IN_NOISE = 0.6
# The prior fades out as the people who gave an item another than its commonest answer reach this number.
_ENOUGH_PEOPLE = 40
# BIC's ln N is so small for a few people that it would let noise pass for a trait.
_LEAST_PENALTY = 4.0
# Slopes that differ by less than this share are the level's. The logistic curve's own misfit does as much.
_NEAR_EQUAL = 0.1
# The sum of squared slopes under which a trait's scores would have a reliability below 0.15.
_FAINT = 0.5
_FAR_STEEPER = 2.0
# After these passes only surplus traits still gain much, and they creep on for hundreds more.
_FIRST_PASSES = 29
_TOL_IN_NOISE = 0.01
# Local maxima come with few people, or with a level that the traits can share in several ways.
_SMALL_CELLS = 5000
_SMALL_CELLS_WITH_LEVEL = 20_000
_MOST_STARTS = 8
_SAME = 0.2


@dataclass(frozen=True, eq=False)
class LocalMaximum:
    """Where EM ended. `model.shape` is where it began."""

    model: GradedResponse
    solution: EMResult

    @property
    def items(self) -> GradedItems:
        return self.model.shape.with_parameters(self.solution.parameters)


@dataclass(frozen=True, eq=False)
class TraitSearch:
    """What the fits to one survey share. `abs_tol` is the gain in log-likelihood at which a fit stops.

    `clustering` is how much more than the weights the design inflates such gains.
    """

    rows: ResponsePatterns
    n_points: int | None
    rng: np.random.Generator
    max_iter: int
    clustering: float = 1.0

    def best(
        self, n_traits: int, signs: Floats | None, abs_tol: float, *, quick: bool
    ) -> tuple[LocalMaximum, int | None, int | None]:
        """The model to report, and the number of its traits that the data support, if that was judged.

        That number comes twice: without the design, as the estimates rest on it, and then with the design.

        A `quick` search has one start, and judges several traits only if the estimates depend on the verdict.
        """
        answers = self.rows.answers
        if signs is None:
            start = first_guess(answers, n_traits)
        else:
            start = resized(first_guess(answers, min(n_traits + 1, len(signs))), n_traits, signs)
        if (quick and signs is None and n_traits > 1) or self.max_iter <= _FIRST_PASSES:
            return self.run_em(self._model(start), abs_tol, patience=1 if quick else 2), None, None
        found = replace(self, max_iter=_FIRST_PASSES).run_em(self._model(start), abs_tol)
        supported = self.supported_maximum(found)
        if supported is found:
            found = supported = self._finished(found, abs_tol)
            if not quick and (rival := self._higher_maximum(found)):
                found = supported = self.run_em(replace(rival.model, shape=rival.items), abs_tol, after=rival)
            if _repeats_level(found.items):
                supported = self.supported_maximum(found)
        elif supported is not None and signs is None:
            found = self._finished(found, abs_tol)
        n_kept = n_supported = 0 if supported is None else supported.items.n_traits
        if supported is not None and self.clustering > 1:
            # A generator of its own leaves the estimates as they are without the design.
            fewer = replace(self, rng=np.random.default_rng(0)).supported_maximum(supported, self.clustering)
            n_supported = 0 if fewer is None else fewer.items.n_traits
        if n_kept < n_traits and (signs is not None or not n_kept):
            found = self._restrained(found, supported, abs_tol)
        return found, n_kept, n_supported

    def run_em(
        self, model: GradedResponse, abs_tol: float, *, after: LocalMaximum | None = None, patience: int = 2
    ) -> LocalMaximum:
        """Run EM from `model.shape`. The passes of the fit that this comes `after` are counted in."""
        step = held_step(model, self.rows, np.float64, 1)
        found = squarem(
            step, model.shape.parameters[None], abs_tol, self.max_iter, patience=patience
        ).solution()
        if not math.isfinite(found.objective):
            raise FitError("The graded response model found no solution. Ask for fewer dimensions.")
        earlier = after.solution.n_passes if after else 0
        return LocalMaximum(model, replace(found, n_passes=earlier + found.n_passes))

    def _finished(self, found: LocalMaximum, abs_tol: float) -> LocalMaximum:
        """Go on from where the first passes ended."""
        if found.solution.converged:
            return found
        rest = replace(self, max_iter=self.max_iter - _FIRST_PASSES)
        return rest.run_em(replace(found.model, shape=found.items), abs_tol, after=found)

    def _higher_maximum(self, found: LocalMaximum) -> LocalMaximum | None:
        """On a small survey, try random starts until the best maximum has recurred twice."""
        items, rows = found.items, self.rows
        most_cells = _SMALL_CELLS if items.signs is None else _SMALL_CELLS_WITH_LEVEL
        if items.slopes.shape[1] == 1 or rows.answers.codes.size > most_cells:
            return None
        best, n_at_best, search = found, 1, replace(self, max_iter=min(self.max_iter, 2 * _FIRST_PASSES))
        for _ in range(_MOST_STARTS):
            slopes = items.slopes.copy()
            slopes[:, : items.n_traits] = self.rng.normal(0, 0.7, items.trait_slopes.shape)
            rival = search.run_em(
                replace(found.model, shape=_with_slopes(items, slopes)), _SAME / 5, patience=1
            )
            lead = rival.solution.objective - best.solution.objective
            best, n_at_best = (rival, 1) if lead > _SAME else (best, n_at_best + (lead > -_SAME))
            if n_at_best == 3:
                break
        return None if best is found else best

    def _restrained(
        self, found: LocalMaximum, supported: LocalMaximum | None, abs_tol: float
    ) -> LocalMaximum:
        """Fit a model with surplus traits again, so that they stay as weak as they are.

        A trait that has nothing to explain would run off after one item, or take over the random intercept's
        work at no cost. So every item gets the prior, and the traits get only as much of the level as the
        `supported` ones need.
        """
        items, abs_tol = found.items, max(abs_tol, _TOL_IN_NOISE)
        prior = _PRIOR
        if supported is None or not supported.items.n_traits:
            # Chance pulls on the slopes with the root of the sample's size.
            prior = _PRIOR_IN_NOISE * math.sqrt(max(self.rows.answers.n_effective, 100))
        model = replace(found.model, shape=items, prior=prior / self._efficiency)
        if supported is not None and items.signs is not None:
            kept = self.run_em(replace(supported.model, shape=supported.items), abs_tol).items
            start = _padded(kept, _contrasts(items.trait_slopes, items.signs)[:, kept.n_traits :])
            model = replace(model, shape=start, holds_means=True)
        return self.run_em(model, abs_tol, after=found)

    def supported_maximum(self, found: LocalMaximum, clustering: float = 1.0) -> LocalMaximum | None:
        """Drop traits while BIC does not rise. None stands for a model of unrelated items."""
        answers = self.rows.answers
        price = max(math.log(answers.n_effective / clustering), _LEAST_PENALTY) / 2 / self._efficiency
        price *= clustering
        while n_traits := found.items.n_traits:
            items, penalty = found.items, price * (len(answers.items) - n_traits + 1)
            if items.slopes.shape[1] == 1:
                return found if found.solution.objective - _unrelated(answers) > penalty else None
            start = resized(items, n_traits - 1, items.signs)
            smaller = self.run_em(self._model(start), penalty / 30, patience=1)
            if not _repeats_level(items) and self._gain(found, smaller.items) > penalty:
                break
            found = smaller
        return found

    def _gain(self, found: LocalMaximum, smaller: GradedItems) -> float:
        """Over a model with one trait fewer. Under one rule, their errors of integration mostly cancel.

        Beside a level, the gain must hold without straight-liners, for whom a trait can even out the items.
        """
        model, answers, n_dimensions = found.model, self.rows.answers, found.items.slopes.shape[1]
        if n_dimensions > MOST_GRID_DIMENSIONS:
            # A fit profits from its random rule's errors, the more so the more people share a row.
            crowding = min(8, answers.weights @ answers.weights / answers.weights.sum())
            n_points = round(2 * crowding * default_points(n_dimensions))
            model = replace(model, rule=rule(n_dimensions, n_points, self.rng, answers.n_rows))
        padded, cells = _padded(smaller, np.zeros((len(answers.items), 1))), answer_cells(answers)
        own, other = (each.posteriors(cells, model.rule).log_likelihoods for each in (found.items, padded))
        gains = answers.weights * (own - other)
        gain = gains.sum() + model.log_prior(found.items) - model.log_prior(padded)
        if smaller.signs is not None:
            gain -= max(0, gains @ on_lines(answers, straight_lines(answers.items)).any(axis=0))
        return float(gain)

    def _model(self, start: GradedItems) -> GradedResponse:
        n_dimensions = start.slopes.shape[1]
        quadrature = rule(
            n_dimensions, self.n_points or default_points(n_dimensions), self.rng, self.rows.n_rows
        )
        return GradedResponse(start, quadrature, _PRIOR * thinness(self.rows.answers) / self._efficiency)

    @property
    def _efficiency(self) -> float:
        """What a unit of the weighted log-likelihood is worth."""
        return self.rows.answers.n_effective / float(self.rows.answers.weights.sum())


def thinness(answers: Answers) -> Floats:
    """For each item, from 0 where its answers vary among enough people, to 1 where they do not vary."""
    others = np.array([margin.sum() - margin.max() for margin in answers.margins()]) / answers.weights.sum()
    return np.maximum(0, 1 - others * answers.n_effective / _ENOUGH_PEOPLE)


def resized(items: GradedItems, n_traits: int, signs: Floats | None) -> GradedItems:
    """The model with the nearest covariances that has `n_traits`, and with `signs` a random intercept."""
    level = np.zeros(len(items.sizes)) if signs is None else signs
    basis, parts = np.linalg.qr(np.column_stack([items.slopes, level]))
    covariances, shared = parts[:, :-1] @ parts[:, :-1].T, np.outer(parts[:, -1], parts[:, -1])

    def misfit(variance: float) -> float:
        values = leading_axes(covariances - variance * shared)[0]
        return float(np.sum(values**2) - np.sum(np.maximum(values[:n_traits], 0) ** 2))

    # EM cannot leave a slope of 0.
    most = max(float(np.sum((level @ items.slopes / len(level)) ** 2)), 0.05)
    variance = 0.0 if signs is None else min(most * np.linspace(1, 0.05, 20), key=misfit)
    values, vectors = leading_axes(covariances - variance * shared, n_traits)
    slopes = basis @ vectors * np.sqrt(np.maximum(values, 0.01))
    if signs is not None:
        slopes = np.column_stack([slopes, math.sqrt(variance) * signs])
    return _with_slopes(replace(items, signs=signs), slopes)


def _with_slopes(items: GradedItems, slopes: Floats) -> GradedItems:
    """Other slopes, and the intercepts that keep the margins."""
    widening = replace(items, slopes=slopes).spreads / items.spreads
    return replace(items, slopes=slopes, intercepts=items.intercepts * np.repeat(widening, items.sizes - 1))


def _padded(items: GradedItems, extra: Floats) -> GradedItems:
    """With more traits, whose slopes are `extra`."""
    return _with_slopes(items, np.hstack([items.trait_slopes, extra, items.slopes[:, items.n_traits :]]))


def _contrasts(slopes: Floats, signs: Floats) -> Floats:
    """The slopes less what they share with the level, on their principal axes."""
    contrasts = slopes - np.outer(signs, signs @ slopes / len(signs))
    return contrasts @ leading_axes(contrasts.T @ contrasts)[1]


def _repeats_level(items: GradedItems) -> bool:
    """Whether one dimension fewer would do, if the level's slopes could differ a little between the items.

    One far steeper item does not count: through it, a trait can mimic a level that is not normal.
    """
    if items.signs is None:
        return False
    slopes, signs, steepness = items.slopes, items.signs, np.linalg.norm(items.slopes, axis=1)
    if steepness.max() > _FAR_STEEPER * np.median(steepness) and len(signs) > slopes.shape[1] + 2:
        slopes, signs = (np.delete(each, steepness.argmax(), axis=0) for each in (slopes, signs))
    axes, lengths, _ = np.linalg.svd(slopes, full_matrices=False)
    unevenness = 1 - np.sum((signs @ axes[:, :-1]) ** 2) / len(axes)
    return bool(lengths[-1] ** 2 < _FAINT and unevenness < _NEAR_EQUAL**2)


def _unrelated(answers: Answers) -> float:
    """The log-likelihood of items that have nothing in common."""
    return sum(float(xlogy(margin, margin / margin.sum()).sum()) for margin in answers.margins())
