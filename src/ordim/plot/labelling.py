"""Finding a place for each label on a map, where it covers no other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.plot.lettering import shorten, widest, wrap
from ordim.plot.marks import Anchor, Mark, Strokes, Texts, parted
from ordim.plot.style import BODY, LEADING, MUTED, SMALL

_ANGLES = np.arange(24) * np.pi / 12
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SIDES = np.where(np.abs(_DIRECTIONS) > [0.2, 0.5], np.sign(_DIRECTIONS), 0)
# Near places are tried first, and the far ones only if those are taken.
_REACHES = (np.array([4.0, 7.0, 11.0, 16.0]), np.arange(21.0, 62.0, 8), np.arange(68.0, 240.0, 12))
_LEADER_FROM = 8.0
_PADDING = 1.5
# Costs are in points of distance from the labelled point.
_COVERING_COST = 40.0
_CROSSING_COST = 8.0
_SHAFT_COST = 4.0
_INWARD_COST = 3.0
_MOST_SHAFTS = 60
"""More arrows than this are drawn so faintly that labels may lie on them."""
_MOST_INK = 0.2
"""The share of a panel that labels may fill and still lie near their points."""
_SETTINGS = ((BODY, 95, 2), (SMALL, 85, 2), (6.0, 70, 2), (6.0, 75, 1))
"""The size of type, width and lines of a label, from roomy to tight."""


@dataclass(frozen=True, eq=False)
class Label:
    """A point's name and wording. The label prefers the side away from `centre`, where an arrow starts."""

    xy: Floats
    name: str
    wording: str
    centre: Floats
    is_arrow: bool


class _Sheet:
    """What a panel holds so far. Boxes are rows of left, top, right and bottom."""

    def __init__(self, labels: Sequence[Label], corners: Floats) -> None:
        self.corners = corners
        self.points = np.array([label.xy for label in labels])
        self.boxes = np.empty((0, 4))
        self.spots = np.hstack([self.points - 2.5, self.points + 2.5])
        arrows = [label for label in labels if label.is_arrow]
        shafts = [np.linspace(arrow.centre, arrow.xy, 24) for arrow in arrows if len(arrows) <= _MOST_SHAFTS]
        self.shafts = np.tile(np.reshape(shafts, (-1, 2)), 2)

    def best_place(self, label: Label, half: Floats) -> tuple[Floats, Floats] | None:
        """The centre of the cheapest free box, and the place where a leader line would touch it."""
        outwards = (label.xy - label.centre) / max(np.hypot(*(label.xy - label.centre)), 1e-9)
        best, least = None, np.inf
        for reaches in _REACHES:
            if least <= reaches[0] + 2 * _INWARD_COST:
                break
            touches = label.xy + reaches[:, None, None] * _DIRECTIONS
            centres, touches = (touches + _SIDES * half).reshape(-1, 2), touches.reshape(-1, 2)
            low, high = centres - half, centres + half
            inside = (low >= self.corners[0]).all(axis=1) & (high <= self.corners[1]).all(axis=1)
            free = np.flatnonzero(inside & (_overlaps(low, high, self.boxes) == 0))
            if not len(free):
                continue
            costs = (reaches[:, None] + _INWARD_COST * (1 - _DIRECTIONS @ outwards)).ravel()[free]
            costs += _COVERING_COST * _overlaps(low[free], high[free], self.spots)
            costs += _SHAFT_COST * _overlaps(low[free], high[free], self.shafts)
            for leaders in np.linspace(label.xy, touches[free], 5)[1:-1]:
                costs += _CROSSING_COST * _overlaps(leaders, leaders, self.boxes)
            if costs.min() < least:
                least, choice = costs.min(), free[costs.argmin()]
                best = centres[choice], touches[choice]
        return best

    def add(self, point: Floats, centre: Floats, half: Floats, touch: Floats) -> bool:
        """Take a box, and tell whether it needs a leader: if it is far, or as near to another point."""
        self.boxes = np.vstack([self.boxes, [*(centre - half), *(centre + half)]])
        reach = np.hypot(*(touch - point))
        gaps = np.hypot(*np.maximum(np.abs(self.points - centre) - half, 0).T)
        needs_leader = reach > _LEADER_FROM or np.sum(gaps < reach + 2) > 1
        if needs_leader:
            self.spots = np.vstack([self.spots, np.tile((point + touch) / 2, 2)])
        return bool(needs_leader)


def label_marks(labels: Sequence[Label], corners: Floats) -> list[Mark]:
    """The labels within `corners`, with leader lines where needed. One with no room is left out."""
    if not labels:
        return []
    texts, size = _fitted(labels, corners[1] - corners[0])
    sheet = _Sheet(labels, corners)
    placed: dict[Anchor, list[tuple[Floats, str]]] = {"start": [], "middle": [], "end": []}
    leaders = []
    # The outermost go first: they have the longest arrows, and matter most.
    for j in np.argsort([-np.hypot(*(label.xy - label.centre)) for label in labels], kind="stable"):
        half = _extent(texts[j], size) / 2
        found = sheet.best_place(labels[j], half)
        if found is None:
            continue
        centre, touch = found
        if sheet.add(labels[j].xy, centre, half, touch):
            leaders.append([labels[j].xy, touch])
        # Text hangs from the side that faces its point, so a narrower font leaves no gap there.
        side = round((centre[0] - touch[0]) / half[0])
        anchor: Anchor = ("end", "middle", "start")[side + 1]
        for k, line in enumerate(texts[j]):
            offset = [-side * (half[0] - _PADDING), (k - (len(texts[j]) - 1) / 2) * size * 1.05]
            placed[anchor].append((centre + offset, line))
    marks: list[Mark] = [Strokes(parted(np.array(leaders).reshape(-1, 2, 2)), MUTED, 0.35)]
    for anchor, group in placed.items():
        if group:
            marks.append(Texts(np.array([xy for xy, _ in group]), [text for _, text in group], anchor, size))
    return marks


def _extent(lines: Sequence[str], size: float) -> Floats:
    """A label's width and height. One of two lines gets more space around it than between them."""
    return np.array([widest(lines, size) + 2 * _PADDING, size * LEADING * len(lines) + 2 * (len(lines) - 1)])


def _fitted(labels: Sequence[Label], panel: Floats) -> tuple[list[list[str]], float]:
    """The fullest wording, in lines, and the largest type that the panel holds; at last, the bare names."""
    for texts in ([label.wording for label in labels], [label.name for label in labels]):
        for size, room, n_lines in _SETTINGS:
            wrapped = _distinct_lines(texts, min(room, panel[0] * 0.45), size, n_lines)
            if (
                sum(_extent(lines, size).prod() for lines in wrapped)
                <= _MOST_INK * panel.prod() * (6 / size) ** 2
            ):
                return wrapped, size
    return wrapped, size


def _distinct_lines(texts: Sequence[str], room: float, size: float, n_lines: int) -> list[list[str]]:
    """Wrap each text. Those that would then look alike lose their middles, and not their ends."""
    wrapped = {text: wrap(text, room, size, n_lines) for text in texts}
    times = Counter(map(tuple, wrapped.values()))
    return [
        wrapped[text]
        if times[tuple(wrapped[text])] == 1
        else wrap(shorten(text, room * (0.6 * n_lines + 0.4), size, tail=0.8), room, size, n_lines)
        for text in texts
    ]


def _overlaps(low: Floats, high: Floats, boxes: Floats) -> Floats:
    """How many of `boxes` each rectangle from `low` to `high` meets."""
    across = (low[:, :1] < boxes[:, 2]) & (high[:, :1] > boxes[:, 0])
    return np.sum(across & (low[:, 1:] < boxes[:, 3]) & (high[:, 1:] > boxes[:, 1]), axis=1)
