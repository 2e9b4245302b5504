"""How every method that has loadings sorts and shows them."""

from collections.abc import Sequence

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Heatmap, Line, Plane

_MOST_EIGENVALUES = 30


def loading_order(loadings: Floats) -> Ints:
    """The items by their main dimension, and within it by the size of their loading."""
    sizes = np.abs(loadings).round(9)
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def loadings_chart(loadings: Floats, items: Sequence[str]) -> Chart:
    """A heat map of items × dimensions, in `loading_order`."""
    order = loading_order(loadings)
    columns = [str(k + 1) for k in range(loadings.shape[1])]
    return Chart(
        "Loadings",
        "How strongly each item (row) belongs to each dimension (column). Items are grouped by their main "
        "dimension. An item with a negative loading runs against the dimension.",
        [Heatmap(loadings[order], [items[j] for j in order], columns)],
    )


def eigenvalue_plane(eigenvalues: Floats, guide: float, guide_name: str) -> Plane:
    """A scree plot's panel, with a level line at `guide`."""
    shown = eigenvalues[:_MOST_EIGENVALUES]
    ranks = np.arange(1.0, len(shown) + 1)
    level = Line(ranks[[0, -1]], np.full(2, guide), guide_name, style="guide")
    return Plane([Line(ranks, shown, "Eigenvalues"), level], "Dimension", "Eigenvalue")


def rotation_sentence(rotation: str | None, n_dimensions: int) -> str:
    if n_dimensions < 2:
        return ""
    if rotation in ("none", None):
        return "The solution was not rotated."
    return f"The solution was rotated by {rotation}" + (
        "." if rotation == "geomin" else ", with Kaiser's normalisation."
    )


def variance_sentence(share: float, of: str) -> str:
    return f"The solution explains {100 * share:.0f} % of the variance of {of}."
