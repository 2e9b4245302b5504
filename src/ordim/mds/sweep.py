"""One map for each of a range of dimensions."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError
from ordim.core.notes import muted, warn
from ordim.core.options import check_count
from ordim.core.progress import Progress, begin, silent
from ordim.core.text import counted
from ordim.estimator.reducer import Reducer
from ordim.estimator.sweep import Sweep, merged_notes
from ordim.mds.result import MDSResult
from ordim.mds.tables import fit_figures

MapModel = TypeVar("MapModel", bound=Reducer[MDSResult])


def compare_dimensions(
    estimator: MapModel, X: Any, dimensions: Sequence[int], **fit_params: Any
) -> Sweep[MapModel]:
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
    >>> from ordim import MDS
    >>> corners = [3, 4, 5, 5, 4, 3]
    >>> sweep = compare_dimensions(MDS(dissimilarity="precomputed", level="ratio"), corners, [1, 2])
    >>> sweep.table["Stress-1"].round(2).tolist()
    [0.32, 0.0]
    """
    sweep = sweep_dimensions(estimator, X, dimensions, silent, fit_params)
    warn(() if isinstance(X, Answers) else sweep.notes)
    return sweep


def sweep_dimensions(
    estimator: MapModel, X: Any, sizes: Sequence[int], progress: Progress, fit_params: dict[str, Any]
) -> Sweep[MapModel]:
    """As `compare_dimensions`, without warning."""
    wanted = sorted({check_count("The number of dimensions", n_axes) for n_axes in sizes})
    if not wanted:
        raise InputError("`dimensions` is empty. Give the numbers to compare, such as range(1, 7).")
    models: dict[int, MapModel] = {}
    finished, lower = begin(progress, "Fitting each size", len(wanted)), None
    with muted():
        for n_axes in wanted:
            model = clone(estimator).set_params(n_components=n_axes).fit(X, **fit_params)
            if lower and lower.map.loss != "strain" and model.stress_ > lower.map.stress + 1e-6:
                start = np.pad(lower.embedding, ((0, 0), (0, n_axes - lower.embedding.shape[1])))
                model = min(model, clone(model).fit(X, **fit_params, init=start), key=lambda fit: fit.stress_)
            models[n_axes], lower = finished(model), model.result_

    results = {n_axes: model.result_ for n_axes, model in models.items()}
    table = pd.DataFrame({n_axes: fit_figures(fit.map) for n_axes, fit in results.items()}).T
    table = table.rename_axis(index="Dimensions", columns=None)
    table["Degenerate"] = ["yes" if fit.degenerate else "no" for fit in results.values()]
    loss = "S-stress" if results[wanted[0]].map.loss == "sstress" else "Stress-1"
    line = Line(np.array(wanted, dtype=float), table[loss].to_numpy())
    caption = "Stress falls as dimensions are added. Look for the point after which it falls little."
    chart = Chart("Stress by dimensions", caption, [Plane([line], "Dimensions", loss)])
    notes = merged_notes({f"In {counted(n, 'dimension')}": fit.notes for n, fit in results.items()})
    why = f"The stress plot compares {wanted[0]} to {wanted[-1]} dimensions."
    return Sweep(models, table, chart, notes, why)
