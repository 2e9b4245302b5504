"""Joining neighbouring columns into runs that share a scale."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from ordim.survey.batteries.numeric_runs import are_alike, numeric_runs
from ordim.survey.batteries.shared_words import pooled_answers, with_shared_words
from ordim.survey.columns.describing import Column

Run = list[Column]

_SMALLEST_GRID = 3
_SURELY_CHOSEN = 30


def find_runs(columns: Sequence[Column]) -> list[Run]:
    """Split neighbouring columns into runs, in which each has the scale that the run shows."""
    runs: list[Run] = []
    for _, block in groupby(columns, lambda column: column.question.stem):
        parts: list[Run] = []
        for labels, part in groupby(block, lambda column: column.kind != "numbers" and column.scale.keys):
            members = list(part)
            parts += [members] if labels else numeric_runs(members)
        runs += map(with_shared_words, _bridge(_joined(parts, _share_scale)))
    return runs


def pool_by_points(runs: Sequence[Run]) -> list[Run]:
    """Join runs of labelled ratings that have the same number of points, whatever their labels."""

    def are_as_long(left: Run, right: Run) -> bool:
        return left[0].scale.level == right[0].scale.level == "ordinal" and points(left) == points(right)

    return _joined(runs, are_as_long)


def points(run: Sequence[Column]) -> int:
    """The length of the run's commonest scale."""
    lengths = Counter(len(column.scale.answers) for column in run)
    return max(lengths, key=lambda length: (lengths[length], length))


def _joined(runs: Sequence[Run], belong_together: Callable[[Run, Run], bool]) -> list[Run]:
    done: list[Run] = []
    for run in runs:
        while done and belong_together(done[-1], run):
            run = done.pop() + run
        done.append(run)
    return done


def _bridge(runs: Sequence[Run]) -> list[Run]:
    """Join two runs across one or two columns that use few of their answers, such as a constant item."""
    done: list[Run] = []
    for run in runs:
        is_between = len(done) >= 2 and len(done[-1]) < _SMALLEST_GRID and run[0].kind != "numbers"
        if is_between and _share_scale(done[-2], run) and _keys(done[-1]) <= _keys(done[-2] + run):
            run = done.pop(-2) + done.pop() + run
        done.append(run)
    return done


def _keys(run: Run) -> frozenset[str]:
    return frozenset().union(*(column.scale.keys for column in run))


def _share_scale(left: Run, right: Run) -> bool:
    """Whether two runs have the same answers, but for some that nobody chose, or as many bare codes."""
    as_long = points(left) == points(right)
    if all(column.kind == "numbers" for column in left + right):
        return as_long
    first, second = _keys(left), _keys(right)
    in_grid = bool(left[0].question.stem)
    are_ratings = left[-1].scale.level == right[0].scale.level == "ordinal" and points(left) > 2
    if first == second or (in_grid and are_ratings and as_long):
        return True
    if not (first <= second or second <= first or _overlap(left, right)):
        return False
    return in_grid or not (_surely_lacks(left, first, right) or _surely_lacks(right, second, left))


def _overlap(left: Run, right: Run) -> bool:
    """Whether two runs in words, each with answers that the other lacks, may still be on one scale."""
    first, second = _keys(left), _keys(right)
    shared = len(first & second)
    is_enough = bool(left[0].question.stem) or 2 * shared >= min(len(first), len(second))
    if not is_enough or {left[0].kind, right[0].kind} != {"words"}:
        return False
    is_unordered = "nominal" in (left[-1].scale.level, right[0].scale.level)
    has_strays = is_unordered and shared >= max(3, len(first ^ second))
    has_one_reworded = points(left) == points(right) == shared + 1 > 3
    return has_strays or has_one_reworded or pooled_answers(left + right) is not None


def _surely_lacks(run: Run, keys: frozenset[str], other: Run) -> bool:
    """Whether `run` would have shown the other run's further answers, had it offered them."""
    if len(run) < _SMALLEST_GRID and (len(keys) > 2 or are_alike(run[0], other[0])):
        return False
    if len(other) < _SMALLEST_GRID <= len(run) and len(keys) > 2:
        return False
    lacking = sum(n for column in other for key, n in column.counts.items() if key not in keys)
    n_other, n_own = (sum(column.n_answers for column in each) for each in (other, run))
    return lacking * n_own >= _SURELY_CHOSEN * n_other
