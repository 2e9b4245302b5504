"""Choosing the number of classes or dimensions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import FitError, InputError, OrdimWarning
from ordim.core.options import check_count, generator
from ordim.core.parallel import thread_map
from ordim.core.progress import Progress, begin, silent
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.latent.estimators.base import LatentModel
from ordim.latent.estimators.class_model import ClassModel
from ordim.latent.estimators.ratio_test import bootstrap_test, tested_people
from ordim.latent.inference.statistics import CRITERIA

_COLUMNS = [
    "log-likelihood",
    "parameters",
    "effective parameters",
    *CRITERIA,
    "entropy R2",
    "relative entropy",
    "smallest class",
    "starts at best",
    "starts",
    "error of the log-likelihood",
]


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
    why
        A sentence on why `best` was chosen, which says so if the range ended before BIC turned.
    """

    models: Mapping[int, LatentModel]
    table: pd.DataFrame
    chart: Chart
    best: LatentModel
    notes: Sequence[str]
    why: str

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
        people = tested_people(X, sample_weight, survey_weight, covariates)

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
            bootstrap_test(small, large, *people, own, progress)
            for (small, large), own in zip(pairwise(models.values()), seeds, strict=True)
        ]
        table.insert(3, "bootstrap p", [np.nan, *(p for p, _ in tests)])
        table.insert(4, "bootstrap samples", [0, *(n_samples for _, n_samples in tests)])
    best, why, open_end = _choice(table, unit)
    notes = _notes(models, table, best, unit) + open_end
    estimator._warn(X, notes)
    return SizeComparison(models, table, _chart(table, unit), models[best], notes, why)


def _resized(estimator: LatentModel, size: int) -> LatentModel:
    return clone(estimator).set_params(**{estimator._size_option: size})


def _choice(table: pd.DataFrame, unit: str) -> tuple[int, str, list[str]]:
    """The size with the lowest BIC, why that one, and a note if the range ended too soon to tell."""
    bic = table["BIC"].dropna()
    best, first, last = int(bic.idxmin()), int(table.index[0]), int(table.index[-1])
    if first == last:
        return best, "That is the only number that was tried.", []
    if best == last:
        cause = f"BIC was still falling at {_named(last, unit)}, where the range ended"
        return (
            best,
            f"{cause}, so that is only the best number of those tried.",
            [f"{cause}, so more may fit better still. Try a range that goes further."],
        )
    if best == first > 1:
        cause = f"BIC was lowest at {_named(first, unit)}, where the range began"
        return (
            best,
            f"{cause}, so that is only the best number of those tried.",
            [f"{cause}, so fewer may fit better still. Try a range that starts at 1."],
        )
    tried = f"from {first} to {last}" if len(table) > last - first else f"of {listed(map(str, table.index))}"
    return best, f"That number has the lowest BIC {tried}.", []


def _named(size: int, unit: str) -> str:
    return counted(size, "class" if unit == "classes" else "dimension", unit)


def _notes(models: Mapping[int, LatentModel], table: pd.DataFrame, best: int, unit: str) -> list[str]:
    shared = [note for note in models[best].notes_ if all(note in model.notes_ for model in models.values())]
    own = [
        f"With {_named(size, unit)}: {note}"
        for size, model in models.items()
        for note in model.notes_
        if note not in shared
    ]
    for size in table.index[table["LR"] < -0.01]:
        # Surplus dimensions may be fitted under a prior, which lowers the likelihood.
        if getattr(models[size], "n_supported_", None) not in (None, size):
            continue
        own.append(
            f"With {_named(size, unit)} the likelihood is lower than with fewer, so that fit is a local "
            "maximum."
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
