"""Arranging a chart's panels, titles and legend on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from ordim.core.charts import Chart, Ellipses, Heatmap, Intervals, Panel, Plane, Points, Stacks
from ordim.core.reversal import by_shown_name
from ordim.plot import rows
from ordim.plot.keys import colour_bar, heading, legend, parts_legend
from ordim.plot.layers import Series
from ordim.plot.lettering import clean, widest
from ordim.plot.marks import Block, piled
from ordim.plot.planes import n_labels, reads_downwards, turned_plane, upright_plane, y_limits
from ordim.plot.style import BODY, PAGE_WIDTH

_MARGIN = 8.0
_GAP = 12.0
_Y_AXIS = 38.0
_NAMES_ROOM = 185.0


@dataclass(eq=False)
class _Cell:
    """A panel's body, and what stands left of it, above it and below it."""

    body: Block
    left: Block = field(default_factory=Block)
    top: Block = field(default_factory=Block)
    key: Block = field(default_factory=Block)


def lay_out(chart: Chart, labels: Mapping[str, str] | None = None) -> Block:
    """The page that shows a chart's panels. Its title and caption are left to whoever shows the page."""
    # An item that is named by a number keeps that name, as dimensions and answers are numbered too.
    wordings = {
        clean(name): clean(wording)
        for name, wording in by_shown_name(labels or {}).items()
        if clean(wording) and not clean(name).isdigit()
    }
    panels = [_worded(_as_list(panel), wordings) for panel in chart.panels]
    series = Series([panel for panel in panels if isinstance(panel, Plane)])
    sections = []
    for row_names, run in groupby(panels, lambda panel: _row_names(panel, len(panels))):
        if row_names is None:
            sections.append(
                _plane_grid([panel for panel in run if isinstance(panel, Plane)], wordings, series)
            )
        else:
            sections.append(_row_grid(list(run), row_names, series))
    body = piled(sections, _GAP)
    names, page = legend(series.entries, max(body.width, 300)), Block()
    page.put(_with_key(body, names, max(0, body.width - names.width) / 2), _MARGIN, _MARGIN)
    page.width += _MARGIN
    page.height += _MARGIN
    return page


def _as_list(panel: Panel) -> Panel:
    """Labelled points in one dimension as a sorted list, since their labels would crowd a single line."""
    match panel:
        case Plane(layers=[Points() as points]) if len(points.labels) and not np.any(points.y):
            order = np.argsort(-np.asarray(points.x), kind="stable")
            x, names = np.asarray(points.x)[order], [str(name) for name in np.asarray(points.labels)[order]]
            return Intervals(x, 0 * x if points.arrows else x, x, names, (), panel.x_label, panel.title)
    return panel


def _worded(panel: Panel, wordings: dict[str, str]) -> Panel:
    """The panel with clean text, and items in their own words. Maps choose between name and wording later."""

    def word(text: str) -> str:
        return wordings.get(clean(text), clean(text))

    def words(texts: Sequence[str]) -> list[str]:
        return [word(text) for text in texts]

    panel = replace(panel, title=word(panel.title))
    match panel:
        case Heatmap():
            return replace(panel, rows=words(panel.rows), columns=words(panel.columns))
        case Stacks():
            return replace(panel, rows=words(panel.rows), parts=[clean(part) for part in panel.parts])
        case Intervals():
            return replace(panel, rows=words(panel.rows), x_label=word(panel.x_label))
    layers = []
    for layer in panel.layers:
        if isinstance(layer, Points):
            layer = replace(layer, labels=[clean(label) for label in layer.labels])
        layers.append(layer if isinstance(layer, Ellipses) else replace(layer, name=word(layer.name)))
    return replace(
        panel,
        layers=layers,
        ticks=words(panel.ticks),
        x_label=word(panel.x_label),
        y_label=word(panel.y_label),
    )


def _row_names(panel: Panel, n_panels: int) -> Sequence[str] | None:
    """The names down a panel's side. Neighbours that have the same names share them."""
    if isinstance(panel, Plane):
        return panel.ticks if reads_downwards(panel, n_panels) else None
    return panel.rows


def _n_columns(n_panels: int, most: int) -> int:
    """The fewest columns that need no more rows than `most` columns do."""
    return -(-n_panels // -(-n_panels // most))


def _plane_grid(planes: list[Plane], wordings: dict[str, str], series: Series) -> Block:
    crowd = max(map(n_labels, planes))
    most = 1 if crowd > 12 else 2 if len(planes) <= 4 or crowd > 7 else 3 if len(planes) <= 9 else 4
    n_columns = _n_columns(len(planes), most)
    width = (PAGE_WIDTH - 2 * _MARGIN - 15 + _GAP) / n_columns - _GAP - (_Y_AXIS - 15)
    width = min(width, 300 + 6 * crowd)
    one_y = len({plane.y_label for plane in planes}) == 1
    one_x = len({plane.x_label for plane in planes}) == 1
    if not one_y and n_columns > 1:
        width -= 15
    cells = []
    for k, (plane, limits) in enumerate(zip(planes, y_limits(planes), strict=True)):
        if one_y and k % n_columns:
            plane = replace(plane, y_label="")
        below = planes[k + n_columns] if k + n_columns < len(planes) else None
        if below and one_x and not plane.is_map:
            plane = replace(plane, x_label="")
        if below and below.ticks == plane.ticks and widest(plane.ticks, BODY) > width / 3:
            plane = replace(plane, ticks=[""] * len(plane.ticks))
        height = width * (0.9 if plane.is_map or crowd > 3 else 0.62 if n_columns == 1 else 0.75)
        left, body = upright_plane(plane, wordings, limits, series, width, height)
        cells.append(_Cell(body, left, heading(plane.title, width + 6)))
    return _grid(cells, n_columns)


def _row_grid(panels: list[Panel], names: Sequence[str], series: Series) -> Block:
    pitch = rows.row_pitch(len(names))
    n_across = max((len(panel.columns) for panel in panels if isinstance(panel, Heatmap)), default=0)
    crowded = len(panels) > 3 or n_across > 30
    left = rows.row_names(names, pitch, _NAMES_ROOM * (0.65 if crowded else 1))
    room = PAGE_WIDTH - 2 * _MARGIN - left.width
    narrow = isinstance(panels[0], Stacks) and widest((panel.title for panel in panels), BODY) < 75
    least = max(30.0 if narrow else 95.0, min(n_across * 16, room))
    n_columns = _n_columns(len(panels), max(1, int((room + _GAP) // (least + _GAP))))
    length = min((room + _GAP) / n_columns - _GAP, room if n_across else 280)
    if n_across == len(names) and 0 < length / max(1, n_across) < pitch:
        # A matrix of things against themselves keeps its cells square.
        pitch = length / n_across
        left = rows.row_names(names, pitch, left.width - 5)
    limits = iter(y_limits([panel for panel in panels if isinstance(panel, Plane)]))
    shared_key = len({_key_of(panel) for panel in panels}) == 1
    cells = []
    for k, panel in enumerate(panels):
        column_names = Block()
        match panel:
            case Heatmap():
                cell = min(length / max(1, len(panel.columns)), 48)
                body = rows.heatmap(panel, cell, pitch)
                x = rows.middles(len(panel.columns), cell)
                column_names = rows.category_names(panel.columns, x, cell, 110, above=True)
            case Stacks():
                body = rows.stacks(panel, length, pitch)
            case Intervals():
                body = rows.intervals(panel, length, pitch)
            case Plane():
                body = turned_plane(panel, next(limits), series, length, pitch)
        top = piled([heading(panel.title, length + 6), column_names], 3)
        key = Block() if shared_key else _key(panel, length)
        cells.append(_Cell(body, Block() if k % n_columns else left, top, key))
    grid = _grid(cells, n_columns)
    return _with_key(grid, _key(panels[0], room), left.width) if shared_key else grid


def _with_key(body: Block, key: Block, indent: float) -> Block:
    """The key under the body, or above one so long that it would be out of sight."""
    indented = Block()
    indented.put(key, indent, 0)
    return piled([indented, body] if body.height > PAGE_WIDTH else [body, indented], 7)


def _key_of(panel: Panel) -> tuple[object, ...]:
    return tuple(
        panel.limits if isinstance(panel, Heatmap) else panel.parts if isinstance(panel, Stacks) else ()
    )


def _key(panel: Panel, room: float) -> Block:
    if isinstance(panel, Heatmap):
        return colour_bar(panel.limits, room)
    return parts_legend(panel.parts, room) if isinstance(panel, Stacks) else Block()


def _grid(cells: list[_Cell], n_columns: int) -> Block:
    """Cells in rows and columns, with their bodies in line."""
    columns = [cells[k::n_columns] for k in range(n_columns)]
    lefts = np.array([max(cell.left.width for cell in column) for column in columns])
    widths = np.array([max(cell.body.width for cell in column) for column in columns])
    x = np.cumsum(lefts + widths + _GAP) - widths - _GAP
    grid = Block()
    for start in range(0, len(cells), n_columns):
        row = cells[start : start + n_columns]
        y = (grid.height + _GAP if start else 0) + max(cell.top.height for cell in row) + 3
        for cell, corner in zip(row, x, strict=False):
            grid.put(cell.top, corner, y - 3 - cell.top.height)
            grid.put(cell.left, corner - cell.left.width, y)
            grid.put(piled([cell.body, cell.key], 4), corner, y)
    return grid
