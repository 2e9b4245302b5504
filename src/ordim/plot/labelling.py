"""Finding a place for each label on a map, where it covers no other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.plot.lettering import shorten_all, width
from ordim.plot.marks import Anchor, Mark, Strokes, Texts, parted
from ordim.plot.style import BODY, LEADING, MUTED, SMALL

_ANGLES = np.arange(24) * np.pi / 12
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SIDES = np.where(np.abs(_DIRECTIONS) > [0.2, 0.5], np.sign(_DIRECTIONS), 0)
# Near places are tried first, and the far ones only if those are taken.
_REACHES = (np.array([4.0, 7.0, 11.0, 16.0]), np.arange(21.0, 62.0, 5), np.arange(68.0, 240.0, 8))
_LEADER_FROM = 8.0
_PADDING = 1.5
# Costs are in points of distance from the labelled point.
_COVERING_COST = 25.0
_CROSSING_COST = 8.0
_INWARD_COST = 3.0
_MOST_INK = 0.24
"""The share of a panel that labels may fill and still lie near their points."""
_SIZES_AND_ROOMS = ((BODY, 150), (SMALL, 130), (SMALL, 100), (6.0, 85), (6.0, 70))


@dataclass(frozen=True, eq=False)
class Label:
    """A point's name and wording. The label prefers to lie in the direction of `outwards`."""

    xy: Floats
    name: str
    wording: str
    outwards: Floats


class _Sheet:
    """What a panel holds so far. Boxes are rows of left, top, right and bottom."""

    def __init__(self, points: Floats, corners: Floats) -> None:
        self.corners = corners
        self.boxes = np.empty((0, 4))
        self.spots = np.hstack([points - 2.5, points + 2.5])

    def best_place(self, label: Label, half: Floats) -> tuple[Floats, Floats] | None:
        """The centre of the cheapest free box, and the place where a leader line would touch it."""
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
            costs = (reaches[:, None] + _INWARD_COST * (1 - _DIRECTIONS @ label.outwards)).ravel()[free]
            costs += _COVERING_COST * _overlaps(low[free], high[free], self.spots)
            leaders = _along(label.xy, touches[free]).reshape(-1, 2)
            costs += _CROSSING_COST * _overlaps(leaders, leaders, self.boxes).reshape(len(free), -1).sum(
                axis=1
            )
            if costs.min() < least:
                least, choice = costs.min(), free[costs.argmin()]
                best = centres[choice], touches[choice]
        return best

    def add_leader(self, point: Floats, touch: Floats) -> None:
        middle = (point + touch) / 2
        self.spots = np.vstack([self.spots, [*(middle - 1), *(middle + 1)]])


def label_marks(labels: Sequence[Label], corners: Floats) -> list[Mark]:
    """The labels within `corners`, with leader lines where needed. One with no room is left out."""
    if not labels:
        return []
    texts, size = _fitted(labels, corners[1] - corners[0])
    points = np.array([label.xy for label in labels])
    sheet = _Sheet(points, corners)
    placed: dict[Anchor, list[tuple[Floats, str]]] = {"start": [], "middle": [], "end": []}
    leaders = []
    # The outermost go first: they have the longest arrows, and matter most.
    for j in np.argsort(-np.hypot(*(points - np.median(points, axis=0)).T), kind="stable"):
        half = np.array([width(texts[j], size) / 2 + _PADDING, size * LEADING / 2])
        found = sheet.best_place(labels[j], half)
        if found is None:
            continue
        centre, touch = found
        sheet.boxes = np.vstack([sheet.boxes, [*(centre - half), *(centre + half)]])
        # Text hangs from the side that faces its point, so a narrower font leaves no gap there.
        side = round((centre[0] - touch[0]) / half[0])
        anchor: Anchor = ("end", "middle", "start")[side + 1]
        placed[anchor].append((centre - [side * (half[0] - _PADDING), 0], texts[j]))
        gaps = np.hypot(*np.maximum(np.abs(points - centre) - half, 0).T)
        if np.hypot(*(touch - points[j])) > _LEADER_FROM or np.sum(gaps < gaps[j] + 2) > 1:
            leaders.append([points[j], touch])
            sheet.add_leader(points[j], touch)
    marks: list[Mark] = [Strokes(parted(np.array(leaders).reshape(-1, 2, 2)), MUTED, 0.35)]
    for anchor, group in placed.items():
        if group:
            marks.append(Texts(np.array([xy for xy, _ in group]), [text for _, text in group], anchor, size))
    return marks


def _fitted(labels: Sequence[Label], extent: Floats) -> tuple[list[str], float]:
    """The fullest wording and largest type that the panel can hold, and at last the bare names."""
    for texts in ([label.wording for label in labels], [label.name for label in labels]):
        for size, room in _SIZES_AND_ROOMS:
            short = shorten_all(texts, min(room, extent[0] * 0.45), size)
            ink = sum(width(text, size) + 2 for text in short) * size * LEADING
            if ink <= _MOST_INK * extent.prod() * (6.0 / size) ** 2:
                return short, size
    return short, size


def _along(start: Floats, ends: Floats) -> Floats:
    """Three places on the way from `start` to each end."""
    return start + (ends - start)[:, None, :] * np.array([[0.3], [0.55], [0.8]])


def _overlaps(low: Floats, high: Floats, boxes: Floats) -> Floats:
    """How many of `boxes` (left, top, right, bottom) each rectangle from `low` to `high` meets."""
    across = (low[:, :1] < boxes[:, 2]) & (high[:, :1] > boxes[:, 0])
    return np.sum(across & (low[:, 1:] < boxes[:, 3]) & (high[:, 1:] > boxes[:, 1]), axis=1)
