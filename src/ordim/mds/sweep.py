"""One map for each of a range of dimensions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.options import check_count
from ordim.core.text import counted
from ordim.mds.estimator import MDS


@dataclass(frozen=True, eq=False)
class DimensionSweep:
    """The fitted `models` by their number of dimensions, a `table` of their fit, and its stress plot."""

    models: Mapping[int, MDS]
    table: pd.DataFrame
    chart: Chart


def compare_dimensions(
    estimator: MDS, X: Any, dimensions: Sequence[int], **fit_params: Any
) -> DimensionSweep:
    """Fit a copy of `estimator` in each number of dimensions.

    Each model is the one that `fit` gives by itself. Should it end above the one before, which can only be
    a local minimum, it is fitted again from that map.

    Parameters
    ----------
    estimator : MDS
    X
        What `MDS.fit` takes.
    dimensions : sequence of int
    **fit_params
        Weights, as `MDS.fit` takes them.

    Examples
    --------
    >>> corners = [3, 4, 5, 5, 4, 3]
    >>> sweep = compare_dimensions(MDS(dissimilarity="precomputed", level="ratio"), corners, [1, 2])
    >>> sweep.table["Stress-1"].round(2).tolist()
    [0.32, 0.0]
    """
    wanted = sorted({check_count("The number of dimensions", n_axes) for n_axes in dimensions})
    if not wanted:
        raise InputError("dimensions is empty. Give the numbers to compare, such as range(1, 7).")
    with warnings.catch_warnings(action="ignore", category=OrdimWarning):
        models = _fit_each(estimator, X, wanted, fit_params)
    if not isinstance(X, Answers):
        for note in _notes(models):
            warnings.warn(note, OrdimWarning, stacklevel=2)

    table = pd.DataFrame({n_axes: model.summary()["Fit"]["Value"] for n_axes, model in models.items()}).T
    table = table.rename_axis(index="Dimensions", columns=None)
    table["Degenerate"] = ["yes" if model.degenerate_ else "no" for model in models.values()]
    loss = "S-stress" if estimator.loss == "sstress" else "Stress-1"
    line = Line(np.array(wanted, dtype=float), table[loss].to_numpy())
    caption = "Stress falls as dimensions are added. Look for the point after which it falls little."
    return DimensionSweep(
        models, table, Chart("Stress by dimensions", caption, [Plane([line], "Dimensions", loss)])
    )


def _fit_each(estimator: MDS, X: Any, wanted: list[int], fit_params: dict[str, Any]) -> dict[int, MDS]:
    models: dict[int, MDS] = {}
    lower: MDS | None = None
    for n_axes in wanted:
        model = clone(estimator).set_params(n_components=n_axes).fit(X, **fit_params)
        if lower is not None and model.stress_ > lower.stress_ + 1e-6 and model.loss != "strain":
            start = np.pad(lower.embedding_, ((0, 0), (0, n_axes - lower.n_components)))
            model = min(model, clone(model).fit(X, **fit_params, init=start), key=lambda fit: fit.stress_)
        models[n_axes] = lower = model
    return models


def _notes(models: dict[int, MDS]) -> list[str]:
    """The notes that all the models share, once, and then each model's own."""
    first = next(iter(models.values()))
    shared = [note for note in first.notes_ if all(note in model.notes_ for model in models.values())]
    return shared + [
        f"In {counted(n_axes, 'dimension')}: {note}"
        for n_axes, model in models.items()
        for note in model.notes_
        if note not in shared
    ]
