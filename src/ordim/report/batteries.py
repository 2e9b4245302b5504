"""Which items' answers are shown together, and how each is worded there."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ordim.core.reversal import REVERSED
from ordim.report.wording import Wording
from ordim.study.frequencies import Frequencies
from ordim.survey.words.cells import as_number, as_wording
from ordim.survey.words.questions import split_questions


@dataclass(frozen=True, eq=False)
class Battery:
    """Items with one stem and one scale, by their places. The `parts` name the answers in their key."""

    places: Sequence[int]
    parts: Sequence[str]
    stem: str


def stems_of(names: Sequence[str], wording: Wording) -> list[str]:
    """What each item's own words leave out of its question."""
    asked = [wording.labels[name].removesuffix(REVERSED) for name in names]
    return [
        each.stem * (wording.question(name) != wording.labels[name])
        for name, each in zip(names, split_questions(asked, names), strict=True)
    ]


def find_batteries(items: Sequence[Frequencies], stems: Sequence[str]) -> list[Battery]:
    """Answers in words that several items share make a battery. The others go by their number of points."""
    rated = {j: each for j, each in enumerate(items) if each.answers and each.values is not None}
    times = Counter(each.answers for each in rated.values() if not is_numbered(each))
    places: dict[object, list[int]] = {}
    for j, each in rated.items():
        scale = each.answers if times[each.answers] > 1 else (len(each.answers), each.unused)
        places.setdefault((stems[j], scale), []).append(j)
    batteries = []
    for own in places.values():
        parts = rated[own[0]].answers
        if any(rated[j].answers != parts for j in own):
            points = {_inner_points(rated[j]) for j in own}
            ranks = (f"rank {k}" for k in range(2, len(parts)))
            parts = ("lowest", *(points.pop() if len(points) == 1 else ranks), "highest")
        batteries.append(Battery(own, parts, stems[own[0]]))
    return batteries


def _inner_points(item: Frequencies) -> tuple[str, ...]:
    """The answers between the ends, by the number that people saw, or else by their code."""
    assert item.values is not None
    numbers = map(as_number, item.answers)
    points = [value if number is None else number for number, value in zip(numbers, item.values, strict=True)]
    return tuple(f"point {as_wording(point)}" for point in points[1:-1])


def worded_items(
    items: Sequence[Frequencies], batteries: Sequence[Battery], wording: Wording
) -> dict[str, str]:
    """Each question without the mark of a reversal, and with its two ends where the key cannot name them."""
    parts = {j: battery.parts for battery in batteries for j in battery.places}
    questions = {}
    for j, each in enumerate(items):
        question, poles = wording.as_asked(each.item), wording.worded_poles(each.item)
        ends = (
            poles[:: -1 if wording.is_reversed(each.item) else 1]
            if poles
            else (each.answers[:1] + each.answers[-1:])
        )
        key = parts.get(j, each.answers)
        is_said = each.values is None or all(end in key or (poles and end in question) for end in ends)
        questions[each.item] = question if is_said else f"{question} ({ends[0]} to {ends[1]})"
    return questions


def is_numbered(item: Frequencies) -> bool:
    return all(as_number(answer) is not None for answer in item.answers)
