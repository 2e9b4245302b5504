"""Exploratory models, fitted and tested as the confirmatory ones are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError
from ordim.core.parallel import thread_map
from ordim.factor.confirmatory.model import Layout, Model, one_group
from ordim.factor.confirmatory.sample import SampleStatistics, pair_numbers
from ordim.factor.confirmatory.solver import Solution
from ordim.factor.confirmatory.testing import baseline_test, fit_indices, robust_indices
from ordim.factor.extraction import LEAST_UNIQUENESS
from ordim.factor.path import least_squares
from ordim.factor.statistics import model_freedom

_MOST_COMMUNALITY = 1 - LEAST_UNIQUENESS


def exploratory_fits(sample: SampleStatistics, sizes: Sequence[int]) -> pd.DataFrame:
    """A row of fit for each number of factors that the items can identify. `heywood` names any such items."""
    sample, n_items = sample.without_thresholds, len(sample.items)
    observed, baseline = np.nan_to_num(sample.correlations[0]), baseline_test(sample)
    weights = (sample.weights[0] ** 2 / np.mean(sample.weights**2))[pair_numbers(n_items)] * (
        1 - np.eye(n_items)
    )

    def axes_of(matrix: Floats, n_axes: int) -> Floats:
        values, axes = leading_axes(matrix, n_axes)
        return axes * np.sqrt(np.maximum(values, 0.01))

    fewer: Floats = np.empty((n_items, 0))
    solutions = {}
    for size in sorted(k for k in set(sizes) if k < n_items and model_freedom(n_items, k) >= 0):
        grown = np.hstack(
            [fewer, axes_of((observed - fewer @ fewer.T) * (weights > 0), size - fewer.shape[1])]
        )
        starts = [grown, axes_of(observed - np.eye(n_items) / 2, size)]
        ends = [least_squares(observed, weights, start, _MOST_COMMUNALITY, 1e-7) for start in starts]
        fewer = solutions[size] = min(ends, key=lambda end: np.vdot(weights, (observed - end @ end.T) ** 2))

    def row(loadings: Floats) -> dict[str, object]:
        layout = Layout(
            np.ones(loadings.shape, dtype=bool),
            np.empty((0, 2), dtype=int),
            sample.n_thresholds,
            "uncorrelated",
        )
        values, free = one_group(layout, loadings)
        fit = Solution(sample, Model.of(layout, values[None], free[None]))
        at_bound = np.array(sample.names)[np.sum(loadings**2, axis=1) > _MOST_COMMUNALITY]
        return {**fit_indices(fit, baseline), **robust_indices(fit), "heywood": ", ".join(at_bound)}

    if not solutions:
        raise InputError(f"Too many factors: {n_items} items cannot identify {min(sizes)}. Ask for fewer.")
    return pd.DataFrame(thread_map(row, solutions.values()), pd.Index(list(solutions), name="factors"))


def fit_chart(table: pd.DataFrame) -> Chart:
    sizes = table.index.to_numpy(float)
    lines = [
        Line(sizes, table[key].to_numpy(), name)
        for key, name in (("robust_rmsea", "robust RMSEA"), ("srmr", "SRMR"))
    ]
    caption = "Misfit falls as factors are added. Look for the point after which it falls little."
    shown = [line for line in lines if np.isfinite(line.y).any()]
    return Chart("Misfit by number of factors", caption, [Plane(shown, "Factors", "Misfit")])
