"""The tables and notes of a fitted map."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.core.text import counted
from ordim.mds.mapping import Map
from ordim.mds.solver import SAME_STRESS

_QUANTILES = {
    "Lowest": 0.0,
    "5 %": 0.05,
    "25 %": 0.25,
    "Median": 0.5,
    "75 %": 0.75,
    "95 %": 0.95,
    "Highest": 1.0,
}


def axis_names(n_axes: int) -> list[str]:
    return [f"Dimension {k + 1}" for k in range(n_axes)]


def map_tables(fitted: Map, sources: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The tables that do not name objects."""
    tables = {"Fit": _fit_table(fitted)}
    if fitted.variances is None:
        tables["Search"] = _search_table(fitted)
    else:
        tables["Eigenvalues"] = _eigenvalue_table(fitted.variances, fitted.masses.sum())
    if sources:
        tables["Sources"] = _source_table(fitted, sources)
    return tables


def _fit_table(fitted: Map) -> pd.DataFrame:
    """The fit figures. With several sources, stresses are root mean squares and RSQ is the mean."""
    raw = fitted.pooled("stress_1") ** 2
    figures = {
        "Stress-1": fitted.pooled("stress_1"),
        "Stress-2": fitted.pooled("stress_2"),
        "S-stress": fitted.pooled("s_stress"),
        "Normalised raw stress": raw,
        "Dispersion accounted for": 1 - raw,
        "Tucker's congruence": np.sqrt(1 - raw),
        "RSQ": np.mean([source.rsq for source in fitted.sources]),
    }
    return pd.Series(figures, name="Value").rename_axis("Figure").to_frame()


def _search_table(fitted: Map) -> pd.DataFrame:
    solution = fitted.solution
    row = {
        "Distinct objects": len(solution.points),
        "Starts": len(solution.stresses),
        "Starts at the best": sum(stress <= solution.stress + SAME_STRESS for stress in solution.stresses),
        "Gain from shaking": max(0.0, round(solution.stresses[0] - solution.stress, 4)),
        "Iterations": solution.n_iter,
        "Converged": "yes" if solution.converged else "no",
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


def object_tables(fitted: Map, index: pd.Index, point_of: Ints, weights: Floats) -> dict[str, pd.DataFrame]:
    """The coordinates and the share of the loss of each named object."""
    points = fitted.solution.points[point_of]
    shares = (_loss_shares(fitted) / fitted.masses)[point_of] * weights
    by_object = pd.DataFrame({"% of stress": 100 * shares}, index=index)
    return {
        "Coordinates": pd.DataFrame(points, index=index, columns=axis_names(points.shape[1])),
        "Stress by object": by_object.sort_values("% of stress", ascending=False, kind="stable"),
    }


def respondent_table(fitted: Map) -> pd.DataFrame:
    """The distribution over the respondents of their own loss, where 1 is the mean."""
    relative = _loss_shares(fitted) * fitted.masses.sum() / fitted.masses
    values = np.quantile(relative, list(_QUANTILES.values()), weights=fitted.masses, method="inverted_cdf")
    return pd.DataFrame({"Times the mean": values}, index=pd.Index(list(_QUANTILES), name="Quantile"))


def _source_table(fitted: Map, sources: Sequence[str]) -> pd.DataFrame:
    weights = fitted.solution.stretches**2
    table = pd.DataFrame(
        weights, index=pd.Index(sources, name="Source"), columns=axis_names(weights.shape[1])
    )
    for heading, figure in (("Stress-1", "stress_1"), ("S-stress", "s_stress"), ("RSQ", "rsq")):
        table[heading] = [getattr(source, figure) for source in fitted.sources]
    return table


def map_notes(fitted: Map, level: str, stress: float) -> list[str]:
    """What a reader should know before trusting the map."""
    solution, notes = fitted.solution, []
    n_objects, n_axes = solution.points.shape
    if not solution.converged:
        notes.append(
            f"The search stopped at max_iter = {solution.n_iter}, with the stress still falling. Raise it."
        )
    if solution.n_failed:
        notes.append(f"Dropped, as the stress was not finite: {counted(solution.n_failed, 'start')}.")
    if fitted.degenerate:
        notes.append(
            "The map is degenerate: the objects lie in a few clumps, within which it says nothing, so its "
            "low stress is no merit. Use the ratio level, or map each group by itself."
        )
    elif level == "ordinal" and fitted.variances is None and stress < 1e-3 and n_objects <= 4 * n_axes:
        notes.append(
            f"The stress is nearly 0, but the order of the distances of {n_objects} distinct objects hardly "
            f"fixes a map in {n_axes} dimensions. Use fewer dimensions, or the ratio level."
        )
    if len(solution.stresses) >= 10 and not solution.recurred:
        notes.append(
            f"The lowest stress did not recur in {len(solution.stresses)} starts, so a better map may exist. "
            "Raise n_init."
        )
    if level == "polynomial" and any(
        _descends(source.shepard.curve_disparities) for source in fitted.sources
    ):
        notes.append(
            "The polynomial falls in places, where more dissimilar objects are put nearer together. The "
            "spline level never falls."
        )
    if fitted.variances is not None and (
        n_flat := np.sum(fitted.variances[:-1] <= 1e-12 * fitted.variances[0])
    ):
        notes.append(
            f"Only {n_axes - n_flat} of the {n_axes} eigenvalues are positive. The other coordinates are 0."
        )
    return notes


def _descends(curve: Floats) -> bool:
    return bool(np.max(np.maximum.accumulate(curve) - curve) > 0.05 * np.ptp(curve))


def _loss_shares(fitted: Map) -> Floats:
    total = np.sum([source.by_object for source in fitted.sources], axis=0)
    return total / (total.sum() or 1.0)
