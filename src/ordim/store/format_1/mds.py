"""Multidimensional scaling in format 1, which held its figures only in its tables."""

from typing import Any

import numpy as np

from ordim.mds.diagnostics import ShepardDiagram, SourceFit
from ordim.mds.estimator import MDS
from ordim.mds.item_objects import ItemMap
from ordim.mds.mapping import FittedMap
from ordim.mds.matrix_objects import MatrixMap
from ordim.mds.placement import Anchors
from ordim.mds.respondents import RespondentMap
from ordim.mds.result import MDSResult
from ordim.mds.solver import MapSearch
from ordim.measures.dissimilarity import Metric


def mds(estimator: MDS, old: dict[str, Any], common: dict[str, Any]) -> MDSResult:
    tables, objects, metric = old["tables"], old["objects"], old["metric"] and Metric(**old["metric"])
    fields = {**common, "degenerate": old["degenerate"], "map": _map(estimator, old)}
    if objects is None:
        quantiles = tables["Stress by respondent"]["Times the mean"].to_numpy()
        return RespondentMap(**fields, metric=metric, profiles=old["profiles"], loss_quantiles=quantiles)
    fields |= {
        "objects": tuple(objects["labels"]),
        "point_of": objects["point_of"],
        "stress_percent": tables["Stress by object"].loc[objects["labels"], "% of stress"].to_numpy(),
        "sources": tuple(tables["Sources"].index) if "Sources" in tables else (),
    }
    if metric:
        return ItemMap(**fields, metric=metric)
    return MatrixMap(**fields, row_sums=objects["row_sums"], max_similarity=objects["top"])


def _map(estimator: MDS, old: dict[str, Any]) -> FittedMap:
    tables, search, variances = old["tables"], None, None
    if "Search" in tables:
        _, n_starts, n_at_best, gain, n_iter, converged = tables["Search"].astype(object).iloc[0]
        search = MapSearch(n_starts, n_at_best, gain, n_iter, converged == "yes")
    else:
        eigenvalues, percent, _ = tables["Eigenvalues"].to_numpy().T
        variances = np.append(eigenvalues, 100 * eigenvalues[0] / percent[0]) / old["masses"].sum()
    # Stress-2, the unit and the degeneracy were only kept pooled, which is also all that is shown of them.
    stress_2, unit, degenerate = tables["Fit"].loc["Stress-2", "Value"], old["unit"], old["degenerate"]
    figures = tables.get("Sources", tables["Fit"].T)[["Stress-1", "S-stress", "RSQ"]].to_numpy()
    sources = tuple(
        SourceFit(stress_1, stress_2, s_stress, rsq, unit, ShepardDiagram(**shepard), degenerate)
        for (stress_1, s_stress, rsq), shepard in zip(figures, old["shepards"], strict=True)
    )
    weights = old["source_weights"].to_numpy() if "Sources" in tables else np.ones((1, old["n_scores"]))
    anchors = old["anchors"] and Anchors(**old["anchors"])
    return FittedMap(
        old["points"], old["masses"], estimator.loss, sources, weights, anchors, search, variances
    )
