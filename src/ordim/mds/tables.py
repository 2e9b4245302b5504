"""The tables of a fitted map."""

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.mds.mapping import FittedMap
from ordim.mds.respondents import QUANTILES, RespondentMap
from ordim.mds.result import MDSResult, NamedObjectMap
from ordim.mds.solver import MapSearch


def axis_names(n_axes: int) -> list[str]:
    return [f"Dimension {k + 1}" for k in range(n_axes)]


def map_tables(result: MDSResult) -> dict[str, pd.DataFrame]:
    fitted = result.map
    tables = {"Fit": fit_figures(fitted).to_frame("Value")}
    if fitted.search:
        tables["Search"] = _search_table(fitted.search, len(fitted.points))
    if fitted.variances is not None:
        tables["Eigenvalues"] = _eigenvalue_table(fitted.variances, fitted.masses.sum())
    if (weights := source_weights(result)) is not None:
        weights[["Stress-1", "S-stress", "RSQ"]] = [(s.stress_1, s.s_stress, s.rsq) for s in fitted.sources]
        tables["Sources"] = weights
    if isinstance(result, RespondentMap):
        index = pd.Index(list(QUANTILES), name="Quantile")
        tables["Stress by respondent"] = pd.DataFrame({"Times the mean": result.loss_quantiles}, index)
    if isinstance(result, NamedObjectMap):
        index = pd.Index(result.objects, name="item" if result.labels.items else "Object")
        tables["Coordinates"] = pd.DataFrame(result.embedding, index, axis_names(fitted.points.shape[1]))
        by_object = pd.DataFrame({"% of stress": result.stress_percent}, index)
        tables["Stress by object"] = by_object.sort_values("% of stress", ascending=False, kind="stable")
    return tables


def source_weights(result: MDSResult) -> pd.DataFrame | None:
    if not isinstance(result, NamedObjectMap) or not result.sources:
        return None
    weights, index = result.map.source_weights, pd.Index(result.sources, name="Source")
    return pd.DataFrame(weights, index, axis_names(weights.shape[1]), copy=True)


def fit_figures(fitted: FittedMap) -> pd.Series:
    """With several sources, the stresses are root mean squares and RSQ is the mean."""
    raw = fitted.pooled("stress_1") ** 2
    values = {
        "Stress-1": fitted.pooled("stress_1"),
        "Stress-2": fitted.pooled("stress_2"),
        "S-stress": fitted.pooled("s_stress"),
        "Normalised raw stress": raw,
        "Dispersion accounted for": 1 - raw,
        "Tucker's congruence": np.sqrt(1 - raw),
        "RSQ": np.mean([source.rsq for source in fitted.sources]),
    }
    return pd.Series(values).rename_axis("Figure")


def _search_table(search: MapSearch, n_points: int) -> pd.DataFrame:
    row = {
        "Distinct objects": n_points,
        "Starts": search.n_starts,
        "Starts at the best": search.n_at_best,
        "Gain from shaking": search.gain,
        "Iterations": search.n_iter,
        "Converged": "yes" if search.converged else "no",
    }
    return pd.DataFrame(row, index=pd.Index(["Best start"], name="Search"))


def _eigenvalue_table(variances: Floats, total_mass: float) -> pd.DataFrame:
    """Classical scaling's eigenvalues. The total includes any negative ones."""
    shares = 100 * variances[:-1] / variances[-1]
    columns = {
        "Eigenvalue": variances[:-1] * total_mass,
        "% of total": shares,
        "Cumulative %": np.cumsum(shares),
    }
    return pd.DataFrame(columns, index=pd.Index(axis_names(len(shares)), name="Dimension"))
