"""The search for the best solution of a model with finitely many classes, or combinations of levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.core.seeds import generator
from ordim.estimator.result import FitInput
from ordim.latent.data.covariates import (
    CovariateCoding,
    coding_notes,
    describe,
    regressors,
    without_lone_categories,
)
from ordim.latent.data.patterns import PatternSource, ResponsePatterns, pattern_source, search_rows, stages
from ordim.latent.inference.regression import ClassRegression, effect_precision, regression, runs_away
from ordim.latent.intercept.nonparametric import NonparametricLogit
from ordim.latent.intercept.one_class import intercept_alone, refined
from ordim.latent.mixture.membership import LogitShares
from ordim.latent.mixture.model import Membership, Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.mixture.restarts import Restarts
from ordim.latent.optimize.em import EMResult, solve
from ordim.latent.options import MixtureOptions
from ordim.survey.columns.background import without_no_answer_codes

AutoStarts = Callable[[float], float]
"""The default number of starts, from the size of one start's E step."""

# Free shares of the nodes creep on for thousands of passes, and change nothing else any more.
_LEAST_NONPARAMETRIC_TOL = 1e-6


@dataclass(frozen=True, eq=False)
class MixtureProblem:
    """What is to be fitted. `rows` are the distinct ones of `answers`, beside their covariates."""

    options: MixtureOptions
    title: str
    for_test: bool
    answers: Answers
    rows: PatternSource
    covariates: tuple[CovariateCoding, ...] = ()
    regression: ClassRegression | None = None
    notes: tuple[Note, ...] = ()

    @property
    def max_iter(self) -> int | None:
        return None if self.options.max_iter == "auto" else int(self.options.max_iter)


@dataclass(frozen=True, eq=False)
class MixtureSolution:
    """`effect_precision` is that of a prior, if one was needed to keep the covariates' effects finite."""

    model: Mixture
    run: EMResult
    notes: tuple[Note, ...]
    effect_precision: Floats | None = None

    def unpack(self) -> tuple[Floats, Any]:
        """The parameters of the shares, and the state of the measurement."""
        return self.model.unpack(self.run.parameters[None])


def pose(options: MixtureOptions, title: str, given: FitInput, for_test: bool) -> MixtureProblem:
    answers, frame = given.answers, given.covariates
    if options.random_intercept and (n_ordered := sum(item.ordered for item in answers.items)) < 2:
        raise InputError(
            f"A random intercept needs at least 2 items with ordered answers, and has {n_ordered}. "
            "State their order, or leave the intercept out."
        )
    if frame is None:
        return MixtureProblem(options, title, for_test, answers, pattern_source(answers))
    frame, notes = without_no_answer_codes(frame)
    frame, rare = without_lone_categories(frame, answers.counts)
    covariates = describe(frame, answers.weights, answers.counts)
    notes += rare + coding_notes(frame, covariates, answers.counts)
    terms = regression(answers, regressors(frame, covariates)[0], covariates)
    return MixtureProblem(options, title, for_test, answers, terms.rows, covariates, terms, tuple(notes))


def search(
    problem: MixtureProblem, model: Mixture, auto_starts: AutoStarts, least_tol: float = 0.0
) -> MixtureSolution:
    """Maximum likelihood, unless that sends a covariate's effect towards infinity."""
    rows, membership = problem.rows, model.membership
    if isinstance(model.measurement, NonparametricLogit) and membership.n_classes > 1:
        # Only the best start goes on to estimate the distribution of the level.
        holding = replace(model, measurement=model.measurement.holding())
        # A looser tolerance would rule out the restarts that a small survey needs.
        is_small = rows.n_rows <= search_rows(rows.n_items)
        held = _best_start(problem, holding, auto_starts, 0.0 if is_small else 10 * least_tol)
        found = replace(held, model=model, run=_continued(problem, model, held.run, least_tol))
    else:
        found = _best_start(problem, model, auto_starts, least_tol)
    if not (
        problem.covariates and isinstance(membership, LogitShares) and isinstance(rows, ResponsePatterns)
    ):
        return found
    precision = effect_precision(problem.covariates, membership.n_classes)
    if not runs_away(membership, found.unpack()[0], rows, precision):
        return found
    model = replace(model, membership=replace(membership, precision=precision / rows.answers.weights.sum()))
    return replace(found, run=_continued(problem, model, found.run, least_tol), effect_precision=precision)


def search_with_intercept(
    problem: MixtureProblem,
    ordinal: OrdinalLogit,
    membership: Membership,
    auto_starts: AutoStarts,
    *,
    free: bool = False,
) -> MixtureSolution:
    """The level is normal, unless one class fits clearly better when its distribution is estimated.

    `free` gives each class its own logits, of which `ordinal` then only guides the starts.
    """
    rows = problem.rows
    alone = intercept_alone(ordinal, rows.sample(search_rows(rows.n_items), np.random.default_rng(0)))
    measurement = replace(alone, ordinal=replace(ordinal, places=alone.scales.places), free=free)
    least_tol = _LEAST_NONPARAMETRIC_TOL if isinstance(measurement, NonparametricLogit) else 0.0
    while True:
        found = search(problem, Mixture(measurement, membership), auto_starts, least_tol)
        finer = refined(measurement, found.unpack()[1])
        if finer is measurement:
            return found
        # Classes would have filled the gaps between the nodes, so the search starts anew.
        measurement = finer


def _best_start(
    problem: MixtureProblem, model: Mixture, auto_starts: AutoStarts, least_tol: float
) -> MixtureSolution:
    options, rng = problem.options, generator(problem.options.random_state)
    samples = stages(problem.rows, rng)
    sample, n_classes = cast(ResponsePatterns, samples[0]), model.membership.n_classes
    is_auto = options.n_init == "auto"
    wanted = int(auto_starts(sample.answers.codes.size * n_classes) if is_auto else options.n_init)
    n_starts = wanted if n_classes > 1 else 1
    n_floats = model.n_parameters + n_classes * sum(min(item.size, 101) for item in problem.answers.items)
    require_memory(200.0 * n_starts * n_floats, problem.title, "Ask for a smaller model, or fewer starts.")
    searches_on = is_auto and len(samples) == 1 and not (least_tol or problem.for_test)
    run = solve(
        model,
        model.starts(sample, n_starts, rng),
        samples,
        tol=max(options.tol, least_tol),
        max_iter=problem.max_iter,
        search_on=Restarts(model, sample, rng, problem.max_iter) if searches_on else None,
    )
    text = (
        f"The starts were compared on a sample of at most {search_rows(sample.n_items):,} respondents. The "
        "best was then fitted to everybody."
    )
    return MixtureSolution(model, run, (Note("sampled-starts", text),) * (len(samples) > 1 and n_starts > 1))


def _continued(problem: MixtureProblem, model: Mixture, run: EMResult, least_tol: float) -> EMResult:
    """The best start, taken on to its maximum under another `model`."""
    samples = stages(problem.rows, generator(problem.options.random_state))
    tol = max(problem.options.tol, least_tol)
    final = solve(model, run.parameters[None], samples, tol=tol, max_iter=problem.max_iter)
    return replace(
        run,
        parameters=final.parameters,
        objective=final.objective,
        converged=final.converged,
        n_passes=run.n_passes + final.n_passes,
    )
