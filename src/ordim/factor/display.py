"""The tables and figures that principal components and common factors share."""

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Heatmap, Line, Plane

UNFINISHED_ROTATION = "The rotation did not converge. Try another rotation, or fewer dimensions."
_MOST_EIGENVALUES = 30


def variance_table(eigenvalues: Floats, explained: pd.Series) -> pd.DataFrame:
    """Each dimension's share of the variance, beside the eigenvalue of the same rank."""
    percent = 100 * explained / eigenvalues.sum()
    return pd.DataFrame(
        {
            "eigenvalue": eigenvalues[: len(explained)],
            "variance": explained,
            "percent": percent,
            "cumulative percent": percent.cumsum(),
        }
    ).rename_axis("dimension")


def oblique_tables(loadings: pd.DataFrame, correlations: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """What an oblique rotation adds to the pattern. Nothing, if the dimensions are uncorrelated."""
    if np.allclose(correlations, np.eye(len(correlations))):
        return {}
    return {"Structure": loadings @ correlations, "Correlations of the dimensions": correlations}


def loadings_chart(loadings: pd.DataFrame) -> Chart:
    """A heat map, with the items in order of their main dimension and of their loading on it."""
    sizes = np.abs(loadings.to_numpy())
    ordered = loadings.iloc[np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))]
    columns = [str(k + 1) for k in range(loadings.shape[1])]
    return Chart(
        "Loadings",
        "How strongly each item (row) belongs to each dimension (column). Items are grouped by their main "
        "dimension. An item with a negative loading runs against the dimension.",
        [Heatmap(ordered.to_numpy(), list(ordered.index), columns)],
    )


def scree_chart(eigenvalues: Floats) -> Chart:
    shown = eigenvalues[:_MOST_EIGENVALUES]
    ranks = np.arange(1.0, len(shown) + 1)
    layers = [
        Line(ranks, shown, "Eigenvalues"),
        Line(ranks[[0, -1]], np.full(2, eigenvalues.mean()), "Their mean", style="guide"),
    ]
    return Chart(
        "Scree plot",
        "The eigenvalues of the correlations. Dimensions after the curve flattens add little but noise.",
        [Plane(layers, "Dimension", "Eigenvalue")],
    )
