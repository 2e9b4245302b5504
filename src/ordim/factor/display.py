"""The tables and figures that principal components and common factors share."""

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.loadings import eigenvalue_plane, loadings_chart


def variance_table(eigenvalues: Floats, explained: pd.Series, total: float) -> pd.DataFrame:
    """Each dimension's share of the `total` variance, beside the eigenvalue of the same rank."""
    percent = 100 * explained / total
    columns = {"eigenvalue": eigenvalues[: len(explained)], "variance": explained, "percent": percent}
    return pd.DataFrame(columns | {"cumulative percent": percent.cumsum()}).rename_axis("dimension")


def oblique_tables(loadings: pd.DataFrame, correlations: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """What an oblique rotation adds to the pattern. Nothing, if the dimensions are uncorrelated."""
    if np.allclose(correlations, np.eye(len(correlations))):
        return {}
    return {"Structure": loadings @ correlations, "Correlations of the dimensions": correlations}


def charts(loadings: pd.DataFrame, eigenvalues: Floats) -> list[Chart]:
    caption = "The eigenvalues of the correlations. Dimensions after the curve flattens add little but noise."
    scree = Chart("Scree plot", caption, [eigenvalue_plane(eigenvalues, eigenvalues.mean(), "Their mean")])
    return [loadings_chart(loadings.to_numpy(), list(loadings.index)), scree]
