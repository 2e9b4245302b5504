"""Bootstrap intervals for eigenvalues, loadings and quantifications."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.special import stdtrit

from ordim.catpca.collapse import RARE, merged_answers
from ordim.catpca.counting import count
from ordim.catpca.guard import Guarded, Sample, solve_guarded
from ordim.catpca.levels import Scaling
from ordim.catpca.orientation import Orientation
from ordim.catpca.outsiders import without
from ordim.catpca.solver import Search
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.parallel import job_map
from ordim.core.stored import stored

FEWEST_SAMPLES = 20
_SAMPLES_PER_TASK = 10
# Equal eigenvalues come out further apart than so many standard errors in under 1 % of samples.
_DISTINCT_ERRORS = 4


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Intervals, with the lower and the upper ends along the first axis.

    Attributes
    ----------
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
    eigenvalues: Floats
    loadings: Floats
    quantifications: Floats
    centres: Floats
    covariances: Floats
    distinct: Bools

    _stored = stored(
        "confidence",
        "n_samples",
        "eigenvalues",
        "loadings",
        "quantifications",
        "centres",
        "covariances",
        "distinct",
    )


@dataclass(frozen=True, eq=False)
class _Task:
    """All that a worker needs to fit a sample and to match it to the full solution."""

    answers: Answers
    scaling: Scaling
    reversed_items: Bools
    search: Search
    merge: bool
    orientation: Orientation
    shares: Floats
    quantifications: Floats
    coordinates: Floats


def bootstrap(
    answers: Answers,
    guarded: Guarded,
    orientation: Orientation,
    search: Search,
    *,
    merge: bool,
    n_samples: int,
    confidence: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Uncertainty:
    """Refit to samples of the people, and turn each solution onto the full one."""
    solution, scaling = guarded.solution, guarded.solution.scaling
    loadings = orientation.loadings(solution.columns, solution.loadings)
    margins = solution.counts.margins
    require_memory(32.0 * n_samples * (loadings.size + len(margins)), "The bootstrap", "Draw fewer samples.")
    task = _Task(
        answers=_distinct_people(
            merged_answers(without(answers, guarded.sample.outsiders), scaling, guarded.groups)
        ),
        scaling=scaling,
        reversed_items=guarded.sample.reversed_items,
        search=replace(search, tol=max(search.tol, 1e-8)),
        merge=merge,
        orientation=orientation,
        shares=margins / np.maximum(scaling.item_sums(margins), 1e-30)[scaling.owners],
        quantifications=solution.quantified.quantifications,
        coordinates=solution.columns.scores.T @ solution.loadings,
    )
    seeds = rng.integers(2**63, size=n_samples)
    batches = np.split(seeds, range(_SAMPLES_PER_TASK, n_samples, _SAMPLES_PER_TASK))
    fits = [fit for batch in job_map(partial(_refit_batch, task), batches, n_jobs) for fit in batch]
    if len(fits) < FEWEST_SAMPLES:
        raise InputError(f"Only {len(fits)} bootstrap samples could be fitted. More respondents are needed.")
    eigenvalues, sample_loadings, quantifications = (np.array(part) for part in zip(*fits, strict=True))

    # The errors and the bias are themselves estimates, from only so many samples.
    z = stdtrit(len(fits) - 1, (1 + confidence) / 2) * np.sqrt(1 + 1 / len(fits))
    # Optimal scaling flatters a sample, so the intervals are centred on the estimate less its bias.
    centres = 2 * loadings - sample_loadings.mean(axis=0)
    deviations = sample_loadings - sample_loadings.mean(axis=0)
    covariances = np.einsum("sja,sjb->jab", deviations, deviations) / (len(fits) - 1)
    reach = np.array([-z, z])[:, None, None] * np.sqrt(np.einsum("jaa->ja", covariances))
    largest = np.inf if orientation.rotated.oblique else orientation.loading_units
    # The order of the categories skews their quantifications, which percentiles follow.
    ends = np.quantile(
        quantifications, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0, method="weibull"
    )
    ends[:, solution.counts.people < RARE] = np.nan
    eigenvalue_ends, distinct = _eigenvalue_intervals(_leading(solution.eigenvalues, search), eigenvalues, z)
    return Uncertainty(
        confidence=confidence,
        n_samples=len(fits),
        eigenvalues=eigenvalue_ends,
        loadings=np.clip(centres + reach, -largest, largest),
        quantifications=ends[:, guarded.groups],
        centres=centres,
        covariances=covariances,
        distinct=distinct,
    )


def _leading(eigenvalues: Floats, search: Search) -> Floats:
    """The eigenvalues of the dimensions, and the next one."""
    return np.append(eigenvalues, 0.0)[: search.n_components + 1]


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
    """One row for each pattern and survey weight, sorted, so that the samples ignore the rows' order."""
    each = (answers.weights / answers.counts).round(9)
    keys = np.column_stack([answers.patterns()[1], each])
    _, first, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    weights, counts = (np.bincount(kind, part).astype(float) for part in (answers.weights, answers.counts))
    return replace(answers.take(first), weights=weights, counts=counts)


def _refit_batch(task: _Task, seeds: Ints) -> list[tuple[Floats, Floats, Floats]]:
    fits = []
    for seed in seeds:
        try:
            fits.append(_refit(task, np.random.default_rng(seed)))
        except InputError:  # No two items vary together in this sample. The number of fits is reported.
            continue
    return fits


def _refit(task: _Task, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    drawn = task.answers.resample(rng)
    counts = count(drawn, task.scaling)
    # Somebody who is drawn twice is still one person, when it comes to a collapse.
    drawn = replace(drawn, counts=np.minimum(drawn.counts, task.answers.counts))
    counts = replace(counts, n_people=task.answers.n_respondents)
    guarded = solve_guarded(Sample(drawn, counts, task.scaling, task.reversed_items), task.search, task.merge)
    solution, scaling = guarded.solution, task.scaling

    # Category points, unlike loadings, are defined at every level and have no arbitrary sign.
    coordinates = (solution.columns.scores.T @ solution.loadings)[guarded.groups]
    mass = task.shares * scaling.item_weights[scaling.owners]
    turn = orthogonal_procrustes(coordinates * mass[:, None], task.coordinates)[0]
    quantifications = solution.quantified.quantifications[guarded.groups]
    reversed_ = scaling.item_sums(task.shares * quantifications * task.quantifications) < 0
    signs = np.where(reversed_ & scaling.at("nominal", "nominal_spline"), -1.0, 1.0)
    loadings = task.orientation.loadings(solution.columns, solution.loadings @ turn) * signs[:, None]
    return _leading(solution.eigenvalues, task.search), loadings, quantifications * signs[scaling.owners]
