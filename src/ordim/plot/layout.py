"""Arranging a chart's panels, titles and legend on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from ordim.core.charts import Bars, Chart, Ellipses, Heatmap, Intervals, Panel, Plane, Points, Stacks
from ordim.core.reversal import by_shown_name
from ordim.plot.keys import colour_bar, heading, legend, parts_legend, tags_key
from ordim.plot.labelling import Wordings
from ordim.plot.layers import Series
from ordim.plot.lettering import clean, widest
from ordim.plot.marks import Block, piled
from ordim.plot.planes import n_labels, reads_downwards, turned_plane, upright_plane, y_limits
from ordim.plot.rows import (
    bar_limits,
    bars,
    category_names,
    heatmap,
    interval_limits,
    intervals,
    named_rows,
    stack_bars,
    stack_limits,
)
from ordim.plot.style import BODY, PAGE_WIDTH

_MARGIN = 8.0
_GAP = 12.0
_Y_AXIS = 38.0
_LEAST_SQUARE = 6.5


@dataclass(eq=False)
class _Cell:
    """A panel's body, and what stands left of it, above it and below it."""

    body: Block
    left: Block = field(default_factory=Block)
    top: Block = field(default_factory=Block)
    key: Block = field(default_factory=Block)


def lay_out(chart: Chart, width: float = PAGE_WIDTH) -> Block:
    """The page that shows a chart's panels. Its title and caption are left to whoever shows the page."""
    panels, wordings = worded_panels(chart)
    series = Series([panel for panel in panels if isinstance(panel, Plane)])
    room, sections = width - 2 * _MARGIN, []
    for (kind, row_names), group in groupby(
        panels, lambda panel: (type(panel), _row_names(panel, len(panels)))
    ):
        run: list[Any] = list(group)
        if kind is Bars:
            sections.append(_bar_list(run, room))
        elif row_names is None:
            sections.append(_plane_grid(run, wordings, series, room))
        else:
            sections.append(_row_grid(run, panels, row_names, series, room))
    body = piled(sections, _GAP)
    names, page = legend(series.entries, max(body.width, min(room, 300))), Block()
    body = _with_key(body, names, max(0, body.width - names.width) / 2)
    page.put(piled([body, tags_key(wordings.key, room)], 7), _MARGIN, _MARGIN)
    page.width += _MARGIN
    page.height += _MARGIN
    return page


def worded_panels(chart: Chart) -> tuple[list[Panel], Wordings]:
    """The panels with clean text and the items' questions, and the wordings for the labels of their maps."""
    # An item that is named by a number keeps that name, as dimensions and answers are numbered too.
    questions = {
        clean(name): clean(question)
        for name, question in by_shown_name(chart.questions).items()
        if clean(question) and not clean(name).isdigit()
    }
    return [_worded(_as_list(panel), questions) for panel in chart.panels], Wordings(questions)


def _as_list(panel: Panel) -> Panel:
    """Labelled points in one dimension as a sorted list, since their labels would crowd a single line."""
    match panel:
        case Plane(layers=[Points() as points]) if len(points.labels) and not np.any(points.y):
            order = np.argsort(-np.asarray(points.x), kind="stable")
            x, names = np.asarray(points.x)[order], [str(name) for name in np.asarray(points.labels)[order]]
            return Intervals(x, 0 * x if points.arrows else x, x, names, (), panel.x_label, panel.title)
    return panel


def _worded(panel: Panel, wordings: dict[str, str]) -> Panel:
    """Maps choose between a tag and the wording later."""

    def word(text: str) -> str:
        return wordings.get(clean(text), clean(text))

    def words(texts: Sequence[str]) -> list[str]:
        return [word(text) for text in texts]

    panel = replace(panel, title=word(panel.title))
    match panel:
        case Heatmap():
            return replace(panel, rows=words(panel.rows), columns=words(panel.columns))
        case Stacks():
            return replace(
                panel, rows=words(panel.rows), parts=list(map(clean, panel.parts)), stem=clean(panel.stem)
            )
        case Bars():
            return replace(panel, rows=words(panel.rows), ends=(clean(panel.ends[0]), clean(panel.ends[1])))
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
    return None if isinstance(panel, Bars) else panel.rows


def _n_columns(n_panels: int, most: int) -> int:
    """The fewest columns that need no more rows than `most` columns do."""
    return -(-n_panels // -(-n_panels // most))


def _plane_grid(planes: list[Plane], wordings: Wordings, series: Series, room: float) -> Block:
    crowd = max(map(n_labels, planes))
    most = 1 if crowd > 12 else 2 if len(planes) <= 4 or crowd > 7 else 3 if len(planes) <= 9 else 4
    n_columns = _n_columns(len(planes), max(1, int(most * room / PAGE_WIDTH + 0.2)))
    width = (room - 15 + _GAP) / n_columns - _GAP - (_Y_AXIS - 15)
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
        height = width * (0.9 if plane.is_map or crowd > 3 else 0.62 if width > 250 else 0.75)
        left, body = upright_plane(plane, wordings, limits, series, width, height)
        cells.append(_Cell(body, left, heading(plane.title, width + 6)))
    return _grid(cells, n_columns)


def _row_grid(
    panels: list[Panel], everything: list[Panel], names: Sequence[str], series: Series, whole: float
) -> Block:
    """Panels that share their rows, in line with those among `everything` that have other rows."""
    n_across = max((len(panel.columns) for panel in panels if isinstance(panel, Heatmap)), default=0)
    stacks = [panel for panel in panels if isinstance(panel, Stacks)]
    narrow = stacks and not stacks[0].diverging and widest((panel.title for panel in panels), BODY) < 75
    wanted = n_across * 30 or (120 * len(panels) if len(panels) > 1 else 260)
    most = float(np.clip(whole - wanted, 0.22 * whole + 65, 0.58 * whole))
    rows, indented = named_rows(names, most), Block()
    others = {tuple(own) for panel in everything if (own := _row_names(panel, len(everything)))} - {
        tuple(names)
    }
    indented.put(
        rows.names, max([0, *(named_rows(own, most).names.width - rows.names.width for own in others)]), 0
    )
    rows = replace(rows, names=indented)
    room = whole - rows.names.width
    least = max(30.0 if narrow else 95.0, min(n_across * 16, room))
    n_columns = _n_columns(len(panels), max(1, int((room + _GAP) // (least + _GAP))))
    length = min((room + _GAP) / n_columns - _GAP, room if n_across or stacks else 300)
    if n_across == len(names) and _LEAST_SQUARE < length / max(1, n_across) < rows.pitch:
        # A matrix of things against themselves keeps its cells square.
        rows = named_rows(names, rows.names.width - 4.9, length / n_across)
    limits = iter(y_limits([panel for panel in panels if isinstance(panel, Plane)]))
    shared_key = len({_key_of(panel) for panel in panels}) == 1
    # The bars of one grid's answers stand under its question, and their key between the two.
    is_battery = any(panel.diverging for panel in stacks)
    stem = heading(stacks[0].stem if stacks else "", whole)
    cells = []
    for k, panel in enumerate(panels):
        column_names = Block()
        match panel:
            case Heatmap():
                cell = min(length / max(1, len(panel.columns)), 60)
                body = heatmap(panel, cell, rows)
                x = (np.arange(len(panel.columns)) + 0.5) * cell
                column_names = category_names(panel.columns, x, cell, above=True)
            case Stacks():
                body = stack_bars(panel, stack_limits(stacks), length, rows)
            case Intervals():
                body = intervals(panel, interval_limits(panel, everything), length, rows)
            case Plane():
                body = turned_plane(panel, next(limits), series, length, rows)
        top = piled([heading(panel.title, length + 6), column_names], 3)
        key = Block() if shared_key else _key(panel, length)
        cells.append(_Cell(body, Block() if k % n_columns else rows.names, top, key))
    grid = _grid(cells, n_columns)
    key = _key(panels[0], whole) if shared_key else Block()
    indent = max(0, min(rows.names.width, whole - key.width))
    return piled([stem, _with_key(grid, key, indent, is_first=is_battery)], 4)


def _bar_list(panels: list[Bars], whole: float) -> Block:
    """Panels that each have their own rows, on one scale. They stand side by side if the names are short."""
    longest = widest((name for panel in panels for name in panel.rows), BODY)
    n_columns = _n_columns(len(panels), max(1, int((whole + _GAP) // (longest + 130 + _GAP))))
    width = (whole + _GAP) / n_columns - _GAP
    indent = min(longest, (0.58 if width > 300 else 0.48) * width) + 5.1
    length, limits, cells = min(width - indent, 260), bar_limits(panels), []
    for panel in panels:
        rows, body = named_rows(panel.rows, indent - 5, 13.0), Block()
        ends, drawn = bars(panel, limits, length, rows)
        body.put(ends, indent, 0)
        body.put(rows.names, indent - rows.names.width, ends.height + 2)
        body.put(drawn, indent, ends.height + 2)
        cells.append(_Cell(body, top=heading(panel.title, indent + length)))
    return _grid(cells, n_columns)


def _with_key(body: Block, key: Block, indent: float, is_first: bool = False) -> Block:
    """The key under the body, or above one so long that it would be out of sight."""
    indented = Block()
    indented.put(key, indent, 0)
    return piled([indented, body] if is_first or body.height > PAGE_WIDTH else [body, indented], 7)


def _key_of(panel: Panel) -> tuple[object, ...]:
    return tuple(
        panel.limits if isinstance(panel, Heatmap) else panel.parts if isinstance(panel, Stacks) else ()
    )


def _key(panel: Panel, room: float) -> Block:
    if isinstance(panel, Heatmap):
        return colour_bar(panel.limits, room)
    return parts_legend(panel, room) if isinstance(panel, Stacks) else Block()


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
