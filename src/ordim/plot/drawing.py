"""Charts on ordinary Matplotlib Axes, for users who restyle them."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordim.core.charts import Chart, Panel, Plane
from ordim.core.errors import InputError
from ordim.plot.artists import Artists
from ordim.plot.layout import lay_out, worded_panels
from ordim.plot.planes import reads_downwards

_INCHES_A_POINT = 1.5 / 72
"""Matplotlib's type is larger than that of a report's figures."""


class ChartFigure(Figure):
    """A figure that shows itself in a notebook, without pyplot."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def draw(chart: Chart, ax: Any = None, *, labels: Mapping[str, str] | None = None) -> Figure:
    """Draw a chart on ordinary Axes in data coordinates, in your own style of Matplotlib.

    Parameters
    ----------
    chart : Chart
        One of the `charts()` of an estimator or a job. Its title and caption are not drawn.
    ax : Axes or list of Axes, optional
        Where to draw: one for each of the chart's `panels`, or one whose space they share. The default is
        a new figure.
    labels : mapping, optional
        The wording to show for an item's name, in place of its question.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the Axes.

    Examples
    --------
    >>> figure, ax = plt.subplots()
    >>> ordim.draw(model.charts()["Scree plot"], ax=ax)
    >>> ax.axvline(2.5)
    """
    if not isinstance(chart, Chart):
        raise InputError(
            f"draw takes one of a result's charts, as in charts()[0], and not a {type(chart).__name__}."
        )
    chart = replace(chart, questions={**chart.questions, **(labels or {})})
    panels, wordings = worded_panels(chart)
    if ax is None:
        shape = _shape(panels)
        figure = ChartFigure(_size(chart, panels, *shape), layout="constrained")
        axes = [figure.add_subplot(*shape, k + 1) for k in range(len(panels))]
    else:
        axes = _given_axes(ax, panels)
        figure = axes[0].get_figure(root=True)  # type: ignore[assignment]
    Artists(panels, axes, wordings).draw(figure)
    return figure


def _shape(panels: list[Panel]) -> tuple[int, int]:
    """Rows and columns. Panels whose rows have different names stand one below the other."""
    names = {
        tuple(panel.ticks if reads_downwards(panel, len(panels)) else ())
        if isinstance(panel, Plane)
        else tuple(panel.rows)
        for panel in panels
    }
    n_columns = 1 if len(names) > 1 else min(len(panels), 2 if len(panels) == 4 else 3) or 1
    return -(-len(panels) // n_columns), n_columns


def _size(chart: Chart, panels: list[Panel], n_rows: int, n_columns: int) -> tuple[float, float]:
    """In inches, with room for a key at the right. Rows are as high as their questions need."""
    if any(not isinstance(panel, Plane) or reads_downwards(panel, len(panels)) for panel in panels):
        return 10.0, max(_INCHES_A_POINT * lay_out(chart).height + 0.5, 2.0 * n_rows)
    return (8.0, 5.5) if len(panels) == 1 else (3.2 * n_columns + 2, 3.0 * n_rows or 1)


def _given_axes(ax: Any, panels: list[Panel]) -> list[Axes]:
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not axes or not all(isinstance(each, Axes) for each in axes):
        raise InputError("`ax` must be Matplotlib Axes. Give the items' wording as `labels`.")
    if len(axes) == 1 < len(panels) and (space := axes[0].get_subplotspec()):
        grid = space.subgridspec(*_shape(panels))
        axes[0].set_subplotspec(grid[0])
        axes += [axes[0].figure.add_subplot(grid[k]) for k in range(1, len(panels))]
    if len(axes) < len(panels):
        raise InputError(f"The chart has {len(panels)} panels, and `ax` holds only {len(axes)} Axes.")
    return axes
