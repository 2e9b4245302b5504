"""Joining neighbouring columns into runs that share a scale."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

import pandas as pd

from ordim.survey.batteries.code_scales import on_code_scale
from ordim.survey.batteries.numeric_runs import numeric_runs
from ordim.survey.batteries.word_scales import on_word_scale, pooled_answers
from ordim.survey.columns.describing import Column
from ordim.survey.columns.roles import Role

Run = list[Column]

_SMALLEST_GRID = 3
_SURELY_CHOSEN = 30
_MOST_BETWEEN = 3
_COMPARED = 30
# Such a column between items does not part them.
_SEEN_THROUGH = (Role.ATTENTION, Role.EMPTY, Role.WEIGHT, Role.TOOL, Role.TEXT)


def find_runs(columns: Sequence[Column], roles: Mapping[str, Role], sample: pd.DataFrame) -> list[Run]:
    """The columns of answers in runs, with the scale that each run shows. One that has a role is alone.

    A run may hold several grids, one after the other.
    """
    runs: list[Run] = []
    seen = [
        c for c in columns if c.name not in roles or not (roles[c.name] in _SEEN_THROUGH or c.question.stem)
    ]
    places = {column.name: k for k, column in enumerate(seen)}
    for (_, has_role), block in groupby(seen, lambda column: (column.question.stem, column.name in roles)):
        for part in [] if has_role else _parts(list(block), sample):
            _join(runs, part, seen, places)
    others = [c for c in columns if c.scale.answers and roles.get(c.name) not in (None, Role.TEXT, Role.ID)]
    runs += [part for column in others for part in _parts([column], sample)]
    return [on_word_scale(run, sample) if run[0].scale.answers else run for run in runs]


def pool_by_points(runs: Sequence[Run]) -> list[Run]:
    """Join neighbouring runs of labelled ratings that have as many points, whatever their labels."""
    done: list[Run] = []
    for run in runs:
        is_next = bool(done) and done[-1][-1].position + 1 == run[0].position
        if is_next and _are_as_long(done[-1], run) and "numbers" not in (done[-1][0].kind, run[0].kind):
            done[-1] += run
        else:
            done.append(list(run))
    return done


def points(run: Sequence[Column]) -> int:
    """The length of the run's commonest scale."""
    lengths = Counter(len(column.scale.answers) for column in run)
    return max(lengths, key=lambda length: (lengths[length], length))


def _parts(columns: Sequence[Column], sample: pd.DataFrame) -> list[Run]:
    """The runs that codes and labels show. Each column in words is a part of its own."""
    parts: list[Run] = []
    for _, group in groupby(columns, _coding):
        members = list(group)
        if members[0].kind == "labels" and members[0].variable.value_labels:
            parts.append(on_code_scale(members, sample))
        elif members[0].kind != "numbers":
            parts += [[column] for column in members]
        else:
            for run in numeric_runs(members):
                placed = [
                    column
                    for numbering in dict.fromkeys(own for own, _ in run)
                    for column in on_code_scale([c for own, c in run if own == numbering], sample, numbering)
                ]
                parts.append(sorted(placed, key=lambda column: column.position))
    return parts


def _coding(column: Column) -> object:
    """What columns must have in common before their codes can be compared."""
    labels = column.variable.value_labels if column.kind == "labels" else None
    return column.kind, labels, any(code % 1 for code in column.scale.codes)


def _join(runs: list[Run], run: Run, seen: Sequence[Column], places: Mapping[str, int]) -> None:
    """Add a run to the earlier ones that share its scale, across a few other questions."""
    while True:
        for k in range(len(runs) - 1, max(len(runs) - _MOST_BETWEEN - 2, -1), -1):
            left = runs[k][-_COMPARED:]
            start, end = places[left[-1].name] + 1, places[run[0].name]
            is_near = start <= end and _reaches(left[-1], seen[start:end], run[0])
            if is_near and _share_scale(left, run[:_COMPARED]):
                break
        else:
            runs.append(run)
            return
        earlier = runs.pop(k)
        earlier += run
        # What lay between them, such as an item on which everybody agreed, may be on their scale.
        for other in [each for each in runs[k:] if each[0].position > left[-1].position]:
            is_alike = (
                other[0].kind == run[0].kind != "numbers" and other[0].question.stem == run[0].question.stem
            )
            if is_alike and _keys(other) <= _keys(left + run):
                runs.remove(other)
                earlier = sorted(earlier + other, key=lambda column: column.position)
        run = earlier


def _reaches(last: Column, between: Sequence[Column], first: Column) -> bool:
    """Whether a run may go on across these columns. Codes need more than a like range for that."""
    if last.question.stem != first.question.stem:
        return not between and last.scale.level == first.scale.level == "ordinal"
    if len(between) > _MOST_BETWEEN:
        return False
    if not between or last.kinship(first) > 1:
        return True
    if first.kind == "numbers":
        return all(column.kind == "words" for column in between)
    return last.kind == first.kind == "words" and first.scale.level == "ordinal"


def _keys(run: Run) -> frozenset[str]:
    return frozenset().union(*(column.scale.keys for column in run))


def _in_one_grid(left: Run, right: Run) -> bool:
    return left[-1].question.stem == right[0].question.stem != ""


def _are_as_long(left: Run, right: Run) -> bool:
    return left[-1].scale.level == right[0].scale.level == "ordinal" and points(left) == points(right)


def _share_scale(left: Run, right: Run) -> bool:
    """Whether two runs have the same answers, but for some that nobody chose or that somebody typed."""
    first, second = _keys(left), _keys(right)
    if not first or not second:
        return False
    in_grid = _in_one_grid(left, right)
    if all(column.kind == "numbers" for column in left + right):
        starts = sorted(each[0].scale.codes[0] for each in (left[::-1], right))
        is_shifted = starts[1] > 1 and left[-1].kinship(right[0]) > 1
        has_same_top = left[-1].scale.codes[-1] == right[0].scale.codes[-1]
        if has_same_top and _coding(left[-1]) == _coding(right[0]) and min(points(left), points(right)) > 2:
            return starts[0] == starts[1] or (starts[0] > 0 and starts[1] > 1)
        return (is_shifted or first == second) and _are_as_long(left, right)
    if first == second or (in_grid and _are_as_long(left, right) and points(left) > 2):
        return True
    if not (first <= second or second <= first or _overlap(left, right)):
        return False
    return in_grid or not (_surely_lacks(left, first, right) or _surely_lacks(right, second, left))


def _overlap(left: Run, right: Run) -> bool:
    """Whether two runs in words, each with answers that the other lacks, may still be on one scale."""
    first, second = _keys(left), _keys(right)
    shared = len(first & second)
    is_enough = _in_one_grid(left, right) or 2 * shared >= min(len(first), len(second))
    if not is_enough or {left[0].kind, right[0].kind} != {"words"}:
        return False
    is_unordered = "nominal" in (left[-1].scale.level, right[0].scale.level)
    has_strays = is_unordered and shared >= max(3, len(first ^ second))
    has_one_reworded = points(left) == points(right) == shared + 1 > 3
    return has_strays or has_one_reworded or pooled_answers(left + right) is not None


def _surely_lacks(run: Run, keys: frozenset[str], other: Run) -> bool:
    """Whether `run` would have shown the other run's further answers, had it offered them."""
    if len(run) < _SMALLEST_GRID and (len(keys) > 2 or run[0].kinship(other[0]) > 1):
        return False
    if len(other) < _SMALLEST_GRID <= len(run) and len(keys) > 2:
        return False
    lacking = sum(n for column in other for key, n in column.counts.items() if key not in keys)
    n_other, n_own = (sum(column.n_answers for column in each) for each in (other, run))
    return lacking * n_own >= _SURELY_CHOSEN * n_other
