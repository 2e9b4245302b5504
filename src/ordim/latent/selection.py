"""Choosing the number of classes or dimensions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Ints
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import FitError, InputError, OrdimWarning
from ordim.core.options import check_count, generator
from ordim.core.parallel import job_map, thread_map
from ordim.core.progress import Progress, begin, silent
from ordim.core.summary import Summary
from ordim.core.text import counted
from ordim.estimator import table_and_weights
from ordim.latent.class_model import ClassModel
from ordim.latent.covariates import covariate_frame
from ordim.latent.model import LatentModel
from ordim.latent.statistics import CRITERIA
from ordim.survey.coding import encode
from ordim.survey.partitions import partitions_of

_COLUMNS = [
    "log-likelihood",
    "parameters",
    *CRITERIA,
    "entropy R2",
    "relative entropy",
    "smallest class",
    "starts at best",
    "starts",
    "error of the log-likelihood",
]
_MOST_BOOTSTRAP_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class SizeComparison:
    """One model at several sizes.

    Attributes
    ----------
    models
        The fitted estimators, by their number of classes or dimensions.
    table
        One row for each size. "LR" is twice the gain in log-likelihood over the row above, and
        "bootstrap p" tests that gain.
    best
        The model with the lowest BIC.
    notes
        Those of all the models, each after its size.
    """

    models: Mapping[int, LatentModel]
    table: pd.DataFrame
    chart: Chart
    best: LatentModel
    notes: Sequence[str]

    def summary(self) -> Summary:
        return Summary(self.chart.title, {"Fit by size": self.table}, self.notes)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def compare_sizes(
    estimator: LatentModel,
    X: Any,
    sizes: Sequence[int],
    *,
    sample_weight: Any = None,
    survey_weight: Any = None,
    covariates: Any = None,
    n_bootstrap: int = 0,
    progress: Progress = silent,
) -> SizeComparison:
    """Fit a latent model with each number of classes or dimensions, and tabulate the fits.

    Parameters
    ----------
    estimator : LatentClass, LatentProfile, DiscreteFactor or LatentTrait
        Its other options hold for every size.
    X, sample_weight, survey_weight, covariates
        As in the estimator's `fit`.
    sizes : sequence of int
    n_bootstrap : int
        The samples for the bootstrap likelihood-ratio test of each size against the one before it.
        They are drawn from the smaller model, with the blanks, weights and covariates of the real people.
        p is (1 + the samples that gain as much) / (1 + `n_bootstrap`). The samples run on threads, or on
        the cluster that `joblib.parallel_config` names, with the same results.
    progress : callable
        Told the stage, its finished steps and all its steps.

    Examples
    --------
    >>> choice = compare_sizes(LatentClass(), answers, range(1, 7), n_bootstrap=99)  # doctest: +SKIP
    >>> choice.table, choice.best.n_classes  # doctest: +SKIP
    """
    if not isinstance(estimator, LatentModel):
        raise InputError(f"{type(estimator).__name__} has no likelihood, so its sizes cannot be compared.")
    if covariates is not None and not isinstance(estimator, ClassModel):
        raise InputError(f"{estimator._title} takes no covariates. Latent classes and profiles do.")
    unit = "classes" if isinstance(estimator, ClassModel) else "dimensions"
    sizes = sorted({check_count(f"The number of {unit}", size) for size in sizes})
    if not sizes:
        raise InputError(f"There is nothing to compare. Give at least one number of {unit}.")
    people = None
    if check_count("n_bootstrap", n_bootstrap, 0):
        people = _people(X, sample_weight, survey_weight, covariates)

    options = {"sample_weight": sample_weight, "survey_weight": survey_weight}
    options |= {} if covariates is None else {"covariates": covariates}
    finished = begin(progress, "Fitting each size", len(sizes))
    with warnings.catch_warnings():
        # The models' notes are warned below, each with its size.
        warnings.simplefilter("ignore", OrdimWarning)
        # The largest goes first, so that a size which cannot be fitted is refused at once.
        fitted = thread_map(lambda size: finished(_resized(estimator, size).fit(X, **options)), sizes[::-1])
    models = dict(zip(sizes, fitted[::-1], strict=True))
    table = pd.DataFrame([model.statistics_ for model in models.values()], pd.Index(sizes, name=unit))
    if "BIC" not in table:
        raise FitError(f"No number of {unit} gave a usable likelihood. {' '.join(fitted[-1].notes_)}")
    table = table[[name for name in _COLUMNS if name in table]]
    table.insert(2, "LR", 2 * table["log-likelihood"].diff())
    if people is not None:
        seeds = generator(estimator.random_state).integers(2**63, size=(len(sizes) - 1, n_bootstrap))
        tests = [
            _bootstrap_test(small, large, *people, own, progress)
            for (small, large), own in zip(pairwise(models.values()), seeds, strict=True)
        ]
        table.insert(3, "bootstrap p", [np.nan, *(p for p, _ in tests)])
        table.insert(4, "bootstrap samples", [0, *(n_samples for _, n_samples in tests)])
    best = int(table["BIC"].idxmin())
    notes = _notes(models, table, best, unit)
    estimator._warn(X, notes)
    return SizeComparison(models, table, _chart(table, unit), models[best], notes)


def _resized(estimator: LatentModel, size: int) -> LatentModel:
    return clone(estimator).set_params(**{estimator._size_option: size})


def _people(
    X: Any, sample_weight: Any, survey_weight: Any, covariates: Any
) -> tuple[Answers, pd.DataFrame | None]:
    """One row for each person in the fit, in an order that does not depend on that of the input."""
    if partitions_of(X) is not None:
        raise InputError("The bootstrap test needs the answers in memory, as a pandas DataFrame.")
    answers = encode(*table_and_weights(X, sample_weight, survey_weight))
    frame = None if covariates is None else covariate_frame(covariates, answers.n_rows).reset_index(drop=True)
    used = answers.informative & (True if frame is None else frame.notna().all(axis=1).to_numpy())
    heads = np.round(answers.counts * used).astype(np.int64)
    if not np.allclose(heads, answers.counts * used):
        raise InputError(
            "The bootstrap test needs whole frequencies. Pass sampling weights as survey_weight."
        )
    if heads.sum() * len(answers.items) > _MOST_BOOTSTRAP_CELLS:
        raise InputError(
            f"The bootstrap test would simulate {counted(heads.sum(), 'respondent')} in every sample, "
            "which is too many. Go by BIC, or test a sample of the respondents."
        )
    each = np.divide(answers.weights, heads, out=np.zeros(len(heads)), where=used)
    keys = [] if frame is None else [pd.factorize(column, sort=True)[0] for _, column in frame.items()]
    order = np.lexsort([*keys, each.round(9), answers.patterns()[1]])
    rows = np.repeat(order, heads[order])
    people = replace(answers.take(rows), weights=each[rows] / each[rows].mean(), counts=np.ones(len(rows)))
    return people, None if frame is None else frame.iloc[rows]


def _bootstrap_test(
    small: LatentModel,
    large: LatentModel,
    people: Answers,
    covariates: pd.DataFrame | None,
    seeds: Ints,
    progress: Progress,
) -> tuple[float, int]:
    """The p-value, and the number of samples that could be fitted."""
    if "BIC" not in small.statistics_ or "BIC" not in large.statistics_:
        return np.nan, 0
    finished = begin(progress, f"Bootstrap test of size {getattr(large, large._size_option)}", len(seeds))
    work = partial(_simulated_gain, small, large, small._read_new(people), covariates)
    gains = np.array([finished(gain) for gain in job_map(work, seeds.tolist())])
    gains = gains[np.isfinite(gains)]
    # Gains that differ only by what EM leaves unfinished are ties.
    as_large = np.sum(gains >= large.log_likelihood_ - small.log_likelihood_ - 1e-3)
    return (1 + as_large) / (1 + len(gains)) if len(gains) else np.nan, len(gains)


def _simulated_gain(
    small: LatentModel, large: LatentModel, people: Answers, covariates: pd.DataFrame | None, seed: int
) -> float:
    """The larger model's gain on answers drawn from the smaller, or NaN if they cannot be fitted."""
    answers = small._simulate(people, covariates, np.random.default_rng(seed))
    options = {} if covariates is None else {"covariates": covariates}
    # The test needs no more than three decimals of each likelihood.
    quick = {"standard_errors": "none", "tol": max(small.tol, 1e-4 / answers.n_rows), "random_state": seed}
    try:
        first, second = (clone(model).set_params(**quick).fit(answers, **options) for model in (small, large))
    except InputError:
        return np.nan
    return second.log_likelihood_ - first.log_likelihood_


def _notes(models: Mapping[int, LatentModel], table: pd.DataFrame, best: int, unit: str) -> list[str]:
    singular = "class" if unit == "classes" else "dimension"
    shared = [note for note in models[best].notes_ if all(note in model.notes_ for model in models.values())]
    own = [
        f"With {counted(size, singular, unit)}: {note}"
        for size, model in models.items()
        for note in model.notes_
        if note not in shared
    ]
    if len(models) > 1 and best == max(models):
        own.append(f"BIC is lowest for the most {unit} that were tried, so more may fit better still.")
    for size in table.index[table["LR"] < -0.01]:
        own.append(
            f"With {counted(size, singular, unit)} the likelihood is lower than with fewer, "
            "so that fit is a local maximum."
        )
    return shared + own


def _chart(table: pd.DataFrame, unit: str) -> Chart:
    sizes = np.arange(len(table), dtype=float)
    lines = [Line(sizes, table[name].to_numpy(), name) for name in ("BIC", "SABIC", "AIC3", "AIC")]
    caption = "Lower is better. Each criterion weighs the likelihood against the number of parameters."
    return Chart(
        f"Choosing the number of {unit}",
        caption,
        [Plane(lines, unit, "criterion", ticks=list(map(str, table.index)))],
    )
