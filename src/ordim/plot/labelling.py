"""Finding a place for each label on a map, where it covers no other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.reversal import REVERSED
from ordim.plot.lettering import widest, wrap
from ordim.plot.marks import Anchor, Mark, Strokes, Texts, parted, places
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
_SETTINGS = ((BODY, 95), (SMALL, 85), (6.0, 75))
"""The size of type and the width of a label, from roomy to tight."""
_MOST_LINES = 3
_LONGEST_TAG = 12


class Wordings:
    """The wording of a chart's labels. Where it has no room, a tag stands for it, which a key explains."""

    def __init__(self, questions: Mapping[str, str]) -> None:
        self._questions = questions
        self._tags: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        return self._questions.get(name, name)

    def tag(self, name: str) -> str:
        """The name if it is short, and else a number."""
        if self(name) == name and len(name) <= _LONGEST_TAG:
            return name
        is_code = len(name.removesuffix(REVERSED)) <= _LONGEST_TAG and self(name) != name
        return self._tags.setdefault(name, name if is_code else f"({len(self._tags) + 1})")

    @property
    def key(self) -> dict[str, str]:
        return {tag: self(name) for name, tag in self._tags.items()}


@dataclass(frozen=True, eq=False)
class Label:
    """A point's name. The label prefers the side away from `centre`, where an arrow starts."""

    xy: Floats
    name: str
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


def placed_labels(
    labels: Sequence[Label], corners: Floats, wordings: Wordings
) -> Iterator[tuple[Label, Texts, Floats | None]]:
    """Each label's lines within `corners`, and the end of any leader line. One with no room is left out."""
    if not labels:
        return
    texts, size = _fitted(labels, corners[1] - corners[0], wordings)
    sheet = _Sheet(labels, corners)
    # The outermost go first: they have the longest arrows, and matter most.
    for j in np.argsort([-np.hypot(*(label.xy - label.centre)) for label in labels], kind="stable"):
        half = _extent(texts[j], size) / 2
        found = sheet.best_place(labels[j], half)
        if found is None:
            continue
        centre, touch = found
        needs_leader = sheet.add(labels[j].xy, centre, half, touch)
        # Text hangs from the side that faces its point, so a narrower font leaves no gap there.
        side = round((centre[0] - touch[0]) / half[0])
        anchor: Anchor = ("end", "middle", "start")[side + 1]
        rows = (np.arange(len(texts[j])) - (len(texts[j]) - 1) / 2) * size * 1.05
        xy = centre + places(-side * (half[0] - _PADDING), rows)
        yield labels[j], Texts(xy, texts[j], anchor, size), touch if needs_leader else None


def label_marks(labels: Sequence[Label], corners: Floats, wordings: Wordings) -> list[Mark]:
    placed = list(placed_labels(labels, corners, wordings))
    leaders = [[label.xy, touch] for label, _, touch in placed if touch is not None]
    marks: list[Mark] = [Strokes(parted(np.array(leaders).reshape(-1, 2, 2)), MUTED, 0.35)] * bool(labels)
    for anchor in get_args(Anchor):
        if group := [texts for _, texts, _ in placed if texts.anchor == anchor]:
            lines = [line for texts in group for line in texts.texts]
            marks.append(replace(group[0], xy=np.vstack([texts.xy for texts in group]), texts=lines))
    return marks


def _extent(lines: Sequence[str], size: float) -> Floats:
    """A label's width and height. One of two lines gets more space around it than between them."""
    return np.array([widest(lines, size) + 2 * _PADDING, size * LEADING * len(lines) + 2 * (len(lines) - 1)])


def _fitted(labels: Sequence[Label], panel: Floats, wordings: Wordings) -> tuple[list[list[str]], float]:
    """The whole wording or else the tags, in lines, and the largest type that the panel holds."""
    for word in (wordings, wordings.tag):
        for size, room in _SETTINGS:
            wrapped = [wrap(word(label.name), max(min(room, panel[0] * 0.45), 55), size) for label in labels]
            ink = sum(_extent(lines, size).prod() for lines in wrapped)
            if ink <= _MOST_INK * panel.prod() * (6 / size) ** 2 and max(map(len, wrapped)) <= _MOST_LINES:
                return wrapped, size
    return wrapped, size


def _overlaps(low: Floats, high: Floats, boxes: Floats) -> Floats:
    """How many of `boxes` each rectangle from `low` to `high` meets."""
    across = (low[:, :1] < boxes[:, 2]) & (high[:, :1] > boxes[:, 0])
    return np.sum(across & (low[:, 1:] < boxes[:, 3]) & (high[:, 1:] > boxes[:, 1]), axis=1)
