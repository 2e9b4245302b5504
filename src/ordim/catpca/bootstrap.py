"""Bootstrap intervals for eigenvalues, loadings and quantifications."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import orthogonal_procrustes

from ordim.catpca.collapse import RARE, merged_answers
from ordim.catpca.counting import count
from ordim.catpca.levels import OptimalScaling
from ordim.catpca.options import CATPCAOptions
from ordim.catpca.orientation import Orientation
from ordim.catpca.outliers import without
from ordim.catpca.robust import RobustSolution, TrimmedSample, solve_robustly
from ordim.catpca.solver import ALSSettings
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.design import degrees_of_freedom
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.parallel import job_map
from ordim.core.people import merged_rows
from ordim.core.progress import inner_stage
from ordim.core.stored import record
from ordim.core.variance import critical_value, replicates

FEWEST_SAMPLES = 20
_SAMPLES_PER_TASK = 10
# Equal eigenvalues come out further apart than so many standard errors in under 1 % of samples.
_DISTINCT_ERRORS = 4


@record("CATPCAIntervals")
class CATPCAIntervals:
    """Intervals, with the lower and the upper ends along the first axis.

    Attributes
    ----------
    degrees_of_freedom
        Those of the sample design, and infinite without one.
    eigenvalues
        For each dimension, and then for their total. NaN for nearly equal eigenvalues.
    quantifications
        NaN for a rare category, whose few people cannot show how it varies.
    centres, covariances
        The loadings less their bias, and each item's covariance matrix of them.
    distinct
        Whether each eigenvalue can be told from the next.
    """

    confidence: float
    n_samples: int
    n_failed: int
    degrees_of_freedom: float
    eigenvalues: Floats
    loadings: Floats
    quantifications: Floats
    centres: Floats
    covariances: Floats
    distinct: Bools

    @property
    def ellipses(self) -> Floats:
        """The covariances times the quantile of Hotelling's T² in a plane, which is χ² without a design."""
        freedom = np.clip(self.degrees_of_freedom, 2, 1e15)
        return freedom * np.expm1(-2 * np.log(1 - self.confidence) / (freedom - 1)) * self.covariances


@dataclass(frozen=True, eq=False)
class _Replication:
    """All that a worker needs to fit a sample and to match it to the full solution."""

    answers: Answers
    scaling: OptimalScaling
    settings: ALSSettings
    merge: bool
    orientation: Orientation
    shares: Floats
    quantifications: Floats
    coordinates: Floats


def bootstrap(
    answers: Answers,
    robust: RobustSolution,
    orientation: Orientation,
    settings: ALSSettings,
    options: CATPCAOptions,
    rng: np.random.Generator,
) -> CATPCAIntervals:
    """Refit to samples of the people, and turn each solution onto the full one."""
    solution, scaling = robust.solution, robust.solution.scaling
    loadings = orientation.loadings(solution.columns, solution.loadings)
    margins, n_samples, confidence = solution.counts.margins, options.n_bootstrap, options.confidence
    require_memory(32.0 * n_samples * (loadings.size + len(margins)), "The bootstrap", "Lower `n_bootstrap`.")
    people = merged_answers(without(answers, robust.sample.outliers), scaling, robust.groups)
    task = _Replication(
        answers=_distinct_people(people),
        scaling=scaling,
        settings=replace(settings, tol=max(settings.tol, 1e-8)),
        merge=options.merge_rare,
        orientation=orientation,
        shares=scaling.shares(margins),
        quantifications=solution.quantified.quantifications,
        coordinates=solution.columns.scores.T @ solution.loadings,
    )
    seeds = rng.integers(2**63, size=n_samples)
    batches = np.split(seeds, range(_SAMPLES_PER_TASK, n_samples, _SAMPLES_PER_TASK))
    finished = inner_stage("Fitting batches of bootstrap samples", len(batches))
    fits = [
        fit for own in job_map(partial(_refit_batch, task), batches, options.n_jobs) for fit in finished(own)
    ]
    if len(fits) < FEWEST_SAMPLES:
        raise InputError(f"Only {len(fits)} bootstrap samples could be fitted. More respondents are needed.")
    eigenvalues, sample_loadings, quantifications = (np.array(part) for part in zip(*fits, strict=True))

    # The errors and the bias are themselves estimates, from only so many samples and so many clusters.
    freedom = degrees_of_freedom(task.answers)
    z = critical_value(confidence, 1 / (1 / (len(fits) - 1) + 1 / freedom)) * np.sqrt(1 + 1 / len(fits))
    # Optimal scaling flatters a sample, so the intervals are centred on the estimate less its bias.
    centres = 2 * loadings - sample_loadings.mean(axis=0)
    deviations = sample_loadings - sample_loadings.mean(axis=0)
    covariances = np.einsum("sja,sjb->jab", deviations, deviations) / (len(fits) - 1)
    reach = np.array([-z, z])[:, None, None] * np.sqrt(np.einsum("jaa->ja", covariances))
    largest = np.inf if orientation.rotated.oblique else orientation.loading_units
    # The order of the categories skews their quantifications, which percentiles follow.
    tail = (1 - confidence) / 2
    ends, medians = np.split(
        np.quantile(quantifications, [tail, 1 - tail, 0.5], axis=0, method="weibull"), [2]
    )
    ends += (ends - medians) * (critical_value(confidence, freedom) / critical_value(confidence, np.inf) - 1)
    ends[:, solution.counts.people < RARE] = np.nan
    eigenvalue_ends, distinct = _eigenvalue_intervals(
        _leading(solution.eigenvalues, settings), eigenvalues, z
    )
    return CATPCAIntervals(
        confidence=confidence,
        n_samples=len(fits),
        n_failed=n_samples - len(fits),
        degrees_of_freedom=freedom,
        eigenvalues=eigenvalue_ends,
        loadings=np.clip(centres + reach, -largest, largest),
        quantifications=ends[:, robust.groups],
        centres=centres,
        covariances=covariances,
        distinct=distinct,
    )


def _leading(eigenvalues: Floats, settings: ALSSettings) -> Floats:
    """The eigenvalues of the dimensions, and the next one."""
    return np.append(eigenvalues, 0.0)[: settings.n_components + 1]


def _eigenvalue_intervals(estimates: Floats, samples: Floats, z: float) -> tuple[Floats, Bools]:
    errors = samples.std(axis=0, ddof=1)
    distinct = -np.diff(estimates) > _DISTINCT_ERRORS * np.hypot(errors[:-1], errors[1:])
    clear = np.append(distinct & np.append(True, distinct[:-1]), distinct[-1])
    estimates = np.append(estimates[:-1], estimates[:-1].sum())
    samples = np.column_stack([samples[:, :-1], samples[:, :-1].sum(axis=1)])
    bias = samples.mean(axis=0) - estimates
    # The bias differs between samples too. Allowing it an error of a quarter gives the stated coverage.
    ends = estimates - bias + np.array([[-z], [z]]) * np.hypot(samples.std(axis=0, ddof=1), bias / 4)
    return np.where(clear, ends, np.nan), distinct


def _distinct_people(answers: Answers) -> Answers:
    """One row for each pattern, survey weight and cluster or stratum, sorted to ignore the rows' order."""
    places = [answers.design.places] if answers.design else []
    return merged_rows(answers, answers.patterns()[1], (answers.weights / answers.counts).round(9), *places)


def _refit_batch(task: _Replication, seeds: Ints) -> list[tuple[Floats, Floats, Floats]]:
    fits = []
    for seed in seeds:
        (factors,) = replicates(task.answers, 1, np.random.default_rng(seed))
        # A sample may miss a subpopulation, or have no two items that vary together. A note counts those.
        if factors.any():
            with suppress(InputError):
                fits.append(_refit(task, task.answers.scaled(factors)))
    return fits


def _refit(task: _Replication, drawn: Answers) -> tuple[Floats, Floats, Floats]:
    counts = count(drawn, task.scaling)
    # Somebody who is drawn twice is still one person, when it comes to a collapse.
    drawn = replace(drawn, counts=np.minimum(drawn.counts, task.answers.counts))
    counts = replace(counts, n_people=task.answers.n_respondents)
    robust = solve_robustly(TrimmedSample(drawn, counts, task.scaling), task.settings, task.merge)
    solution, scaling = robust.solution, task.scaling

    # Category points, unlike loadings, are defined at every level and have no arbitrary sign.
    coordinates = (solution.columns.scores.T @ solution.loadings)[robust.groups]
    mass = task.shares * scaling.item_weights[scaling.owners]
    turn = orthogonal_procrustes(coordinates * mass[:, None], task.coordinates)[0]
    quantifications = solution.quantified.quantifications[robust.groups]
    reversed_ = scaling.item_sums(task.shares * quantifications * task.quantifications) < 0
    signs = np.where(reversed_ & scaling.at("nominal", "nominal_spline"), -1.0, 1.0)
    loadings = task.orientation.loadings(solution.columns, solution.loadings @ turn) * signs[:, None]
    return _leading(solution.eigenvalues, task.settings), loadings, quantifications * signs[scaling.owners]
