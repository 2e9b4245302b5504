"""The charts of a segmentation."""

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Heatmap, Line, Plane, Points
from ordim.report.meanings import item_bars
from ordim.report.segments.tables import shared_poles
from ordim.report.wording import Wording
from ordim.study.meanings import Meaning
from ordim.study.segments.building import Neighbour, SegmentStudy
from ordim.study.segments.profiles import LETTERS
from ordim.study.segments.sizes import STABLE

_MOST_ROWS = 40
_MOST_BARS = 6
_GAP = 3.0
_NODE = 0.03


def portraits_chart(study: SegmentStudy, wording: Wording) -> Chart:
    """Each segment by the items in which it differs most."""
    meanings = []
    for k, (title, share) in enumerate(zip(study.titles, study.model.class_shares_, strict=True)):
        gaps: dict[str, tuple[str, float]] = {}
        for own in (each for each in study.profiles if each.is_item and each.name not in gaps):
            row = int(np.nan_to_num(own.gaps[:, k]).argmax())
            answer = f"{wording.as_asked(own.name)}: {own.rows[row]}"
            gaps[own.name] = (answer if own.is_share else own.name, float(own.gaps[row, k]))
        known = [each for each in gaps.values() if np.isfinite(each[1])]
        largest = sorted(known, key=lambda each: -round(abs(each[1]), 9))[:_MOST_BARS]
        meanings.append(Meaning(title, tuple(largest), float(share)))
    caption = (
        "The questions that most set each segment apart. A bar points to the end of the scale towards "
        "which the segment answers, and gives its gap from everybody in standard deviations."
    )
    caption += " A row that names one answer says how much more often it is given." * any(
        each.is_item and each.is_share for each in study.profiles
    )
    return item_bars("The segments in portrait", caption, meanings, wording)


def gaps_chart(study: SegmentStudy, wording: Wording) -> Chart:
    items = sorted(
        (each for each in study.profiles if each.is_item), key=lambda each: -np.nan_to_num(each.separation)
    )
    rows = [
        (f"{wording.question(own.name)}: {own.rows[row]}" if own.is_share else own.name, own.gaps[row])
        for own in items
        for row in range(len(own.rows))
    ]
    names = [name for name, _ in rows[:_MOST_ROWS]]
    gaps = np.reshape([own for _, own in rows[:_MOST_ROWS]], (-1, study.size))
    # Rows go by the segment that they set apart most.
    known = np.nan_to_num(gaps)
    order = np.lexsort((-known.max(axis=1), known.argmax(axis=1)))
    reach = float(np.abs(known).max(initial=0)) or 1.0
    caption = "How far each segment lies above or below everybody, in standard deviations of the answers."
    caption += shared_poles(study, wording)
    caption += f" The {_MOST_ROWS} rows that separate the segments most are shown." * (len(rows) > _MOST_ROWS)
    cells = Heatmap(gaps[order], [names[j] for j in order], study.titles, (-reach, reach))
    return Chart("What sets the segments apart", caption, [cells])


def sizes_chart(study: SegmentStudy) -> Chart:
    table, panels = study.table, []
    x = table.index.to_numpy(float)
    for name, title in (
        ("BIC", "BIC: lower is better"),
        ("held-out gain", "Held-out gain"),
        ("stability", "Stability"),
    ):
        y, chosen = table[name].to_numpy(), table.index == study.size
        guides = [Line(x, np.full(len(x), STABLE), style="guide")] * (name == "stability")
        layers: list[Line | Points] = [*guides, Line(x, y), Points(x[chosen], y[chosen], centres=True)]
        panels.append(Plane(layers, "segments", title=title))
    return Chart("Choosing the number of segments", "The large mark is the chosen number.", panels)


def flow_chart(study: SegmentStudy) -> Chart:
    """Ribbons from each of our segments to the neighbours' that take its people."""
    sides = {len(each.shares) - study.size: each for each in study.neighbours}
    middle = float(-1 in sides)
    own = study.neighbours[0].flows.sum(axis=0)
    tops = _tops(100 * own / own.sum())
    layers: list[Line | Points] = []
    for side, neighbour in sides.items():
        layers += _side(study, neighbour, tops, middle, side)
    layers += _nodes(middle, tops, 100 * own / own.sum(), [str(k + 1) for k in range(study.size)])
    ticks = [f"{size} segments" for size in sorted([study.size, *(study.size + side for side in sides)])]
    caption = (
        "Where the people of each segment go with one segment fewer or more. A ribbon is as wide as its "
        "share of everybody."
    )
    return Chart("How people flow between solutions", caption, [Plane(layers, ticks=ticks, has_y_axis=False)])


def _tops(heights: Floats) -> Floats:
    """Of bars that hang one below the other, about 0."""
    ends = np.cumsum(heights + _GAP)
    return (ends[-1] - _GAP) / 2 - (ends - heights - _GAP)


def _side(
    study: SegmentStudy, neighbour: Neighbour, tops: Floats, middle: float, side: int
) -> list[Line | Points]:
    flows = 100 * neighbour.flows * ~np.isnan(neighbour.shown) / neighbour.flows.sum()
    order = np.argsort(flows @ np.arange(study.size) / flows.sum(axis=1).clip(1e-9), kind="stable")
    order = order[flows[order].any(axis=1)]
    flows, steps = flows[order], np.linspace(0, 1, 25)
    others, bend = _tops(flows.sum(axis=1)), steps**2 * (3 - 2 * steps)
    x = middle + side * (_NODE + steps * (1 - 2 * _NODE))
    layers: list[Line | Points] = []
    for k, r in np.argwhere(flows.T > 0):
        start, end = tops[k] - flows[:r, k].sum(), others[r] - flows[r, :k].sum()
        high = start + (end - start) * bend
        layers.append(Line(x, high, study.titles[k], high - flows[r, k], high, "ribbon"))
    return layers + _nodes(middle + side, others, flows.sum(axis=1), [LETTERS[r].lower() for r in order])


def _nodes(x: float, tops: Floats, heights: Floats, labels: list[str]) -> list[Line | Points]:
    across = np.array([x - _NODE, x + _NODE])
    bars = [
        Line(across, np.full(2, top), "", np.full(2, top - height), np.full(2, top), "ribbon")
        for top, height in zip(tops, heights, strict=True)
    ]
    return [*bars, Points(np.full(len(tops), x), tops - heights / 2, labels=labels, centres=True)]
