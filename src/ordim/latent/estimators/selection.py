"""Choosing the number of classes or dimensions."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.charts import Chart, Line, Plane
from ordim.core.declaration import ScoreKind
from ordim.core.errors import FitError, InputError
from ordim.core.notes import Note, caution, muted, warn
from ordim.core.options import check_count
from ordim.core.parallel import thread_map
from ordim.core.progress import Progress, begin, silent
from ordim.core.seeds import generator
from ordim.core.text import listed
from ordim.estimator.reducer import Reducer
from ordim.estimator.sweep import Sweep, merged_notes
from ordim.latent.estimators.bootstrap import bootstrap_test, tested_people
from ordim.latent.inference.statistics import CRITERIA
from ordim.latent.intercept.one_class import same_answers

Latent = TypeVar("Latent", bound=Reducer[Any])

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


def compare_sizes(
    estimator: Latent,
    X: Any,
    sizes: Sequence[int],
    *,
    sample_weight: Any = None,
    survey_weight: Any = None,
    strata: Any = None,
    cluster: Any = None,
    covariates: Any = None,
    n_bootstrap: int = 0,
    progress: Progress = silent,
) -> Sweep[Latent]:
    """Fit a latent model with each number of classes or dimensions, and tabulate the fits.

    Parameters
    ----------
    estimator : LatentClass, LatentProfile, DiscreteFactor or LatentTrait
        Its other options hold for every size.
    X, sample_weight, survey_weight, strata, cluster, covariates
        As in the estimator's `fit`.
    sizes : sequence of int
    n_bootstrap : int
        The samples for the bootstrap likelihood-ratio test of each size against the one before it.
        They are drawn from the smaller model, with the blanks, weights and covariates of the real people.
        p is (1 + the samples that gain as much) / (1 + `n_bootstrap`). The samples run on threads, or on
        the cluster that `joblib.parallel_config` names, with the same results.
    progress : callable
        Told the stage, its finished steps and all its steps.

    Returns
    -------
    Sweep
        `best` has the lowest BIC. In the `table`, "LR" is twice the gain in log-likelihood over the row
        above, and "bootstrap p" tests that gain.

    Examples
    --------
    >>> choice = compare_sizes(LatentClass(), answers, range(1, 7), n_bootstrap=99)  # doctest: +SKIP
    >>> choice.table, choice.best.n_classes  # doctest: +SKIP
    """
    if "lr_samples" not in getattr(estimator, "takes", ()):
        raise InputError(f"{type(estimator).__name__} has no likelihood, so its sizes cannot be compared.")
    given = {
        "sample_weight": sample_weight,
        "survey_weight": survey_weight,
        "strata": strata,
        "cluster": cluster,
    }
    given |= {} if covariates is None else {"covariates": covariates}
    found = sweep_sizes(estimator, X, sizes, progress, n_bootstrap, **given)
    warn(() if isinstance(X, Answers) else found.notes)
    return found


def sweep_sizes(
    estimator: Latent, X: Any, sizes: Sequence[int], progress: Progress, n_bootstrap: int, **given: Any
) -> Sweep[Latent]:
    """`given` are the arguments of each fit. No note is warned."""
    if "covariates" in given and "covariates" not in estimator.takes:
        raise InputError(f"{estimator.title} takes no covariates. Latent classes and profiles do.")
    kind, unit = estimator.kind, estimator.kind.many
    sizes = sorted({check_count(f"The number of {unit}", size) for size in sizes})
    if not sizes:
        raise InputError(f"There is nothing to compare. Give at least one number of {unit}.")
    people = tested_people(X, **given) if check_count("n_bootstrap", n_bootstrap, 0) else None
    finished = begin(progress, "Fitting each size", len(sizes))
    with muted(), same_answers():
        # The largest goes first, so that a size which cannot be fitted is refused at once.
        resized = [clone(estimator).set_params(**{kind.size_option: size}) for size in sizes[::-1]]
        fitted = thread_map(lambda model: finished(model.fit(X, **given)), resized)
    models = dict(zip(sizes, fitted[::-1], strict=True))
    table = pd.DataFrame([model.statistics_ for model in models.values()], pd.Index(sizes, name=unit))
    if "BIC" not in table:
        raise FitError(f"No number of {unit} gave a usable likelihood. {' '.join(fitted[-1].notes_)}")
    table = table[[name for name in _COLUMNS if name in table]]
    table.insert(2, "LR", 2 * table["log-likelihood"].diff())
    if people is not None:
        seeds = generator(resized[0].random_state).integers(2**63, size=(len(sizes) - 1, n_bootstrap))
        tests = [
            bootstrap_test(small, large, *people, own, progress)
            for (small, large), own in zip(pairwise(models.values()), seeds, strict=True)
        ]
        table.insert(3, "bootstrap p", [np.nan, *(p for p, _ in tests)])
        table.insert(4, "bootstrap samples", [0, *(n_samples for _, n_samples in tests)])
    best, why, open_end = _choice(table, kind)
    return Sweep(
        models, table, _chart(table, unit), _notes(models, table, kind) + open_end, why, models[best]
    )


def _choice(table: pd.DataFrame, kind: ScoreKind) -> tuple[int, str, list[Note]]:
    """The size with the lowest BIC, why that one, and a note if the range ended too soon to tell."""
    best, first, last = int(table["BIC"].idxmin()), int(table.index[0]), int(table.index[-1])
    if first == last:
        return best, "That is the only number that was tried.", []
    if best == last:
        cause = f"BIC was still falling at {kind.counted(last)}, where the range ended"
        advice = "more may fit better still. Try a range that goes further"
    elif best == first > 1:
        cause = f"BIC was lowest at {kind.counted(first)}, where the range began"
        advice = "fewer may fit better still. Try a range that starts at 1"
    else:
        tried = (
            f"from {first} to {last}" if len(table) > last - first else f"of {listed(map(str, table.index))}"
        )
        return best, f"That number has the lowest BIC {tried}.", []
    note = caution("range-ended", f"{cause}, so {advice}.")
    return best, f"{cause}, so that is only the best number of those tried.", [note]


def _notes(models: Mapping[int, Reducer[Any]], table: pd.DataFrame, kind: ScoreKind) -> list[Note]:
    notes = merged_notes({f"With {kind.counted(size)}": model.notes_ for size, model in models.items()})
    for size in table.index[table["LR"] < -0.01]:
        # Surplus dimensions may be fitted under a prior, which lowers the likelihood.
        if models[size].result_.n_supported in (None, size):
            cause = f"With {kind.counted(size)} the likelihood is lower than with fewer"
            notes.append(caution("local-maximum", f"{cause}, so that fit is a local maximum."))
    return notes


def _chart(table: pd.DataFrame, unit: str) -> Chart:
    sizes = np.arange(len(table), dtype=float)
    lines = [Line(sizes, table[name].to_numpy(), name) for name in ("BIC", "SABIC", "AIC3", "AIC")]
    caption = "Lower is better. Each criterion weighs the likelihood against the number of parameters."
    return Chart(
        f"Choosing the number of {unit}",
        caption,
        [Plane(lines, unit, "criterion", ticks=list(map(str, table.index)))],
    )
