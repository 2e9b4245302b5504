"""Joining neighbouring columns into runs that share a scale.

Nobody may have chosen some answers to an item, so its column can show less than its scale. Runs are
joined from the most alike to the least, and two stay apart when the answers that one lacks would
surely have been chosen.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from ordim.survey.cells import spelling
from ordim.survey.columns import Column
from ordim.survey.scale import MOST_POINTS, Answer, Scale, worded_answers
from ordim.survey.sentinels import WELL_USED

Run = list[Column]

_SMALLEST_GRID = 3
_SURELY_CHOSEN = 30
_RARE = 0.01


def find_runs(columns: Sequence[Column]) -> list[Run]:
    """Split neighbouring columns into runs, in which each has the scale that the run shows."""
    runs = []
    for _, block in groupby(columns, lambda column: column.question.stem):
        parts = [list(part) for _, part in groupby(block, lambda column: (column.kind, column.scale.keys))]
        for gap in (0, 1, 2, 3, MOST_POINTS, MOST_POINTS):
            parts = _sweep(
                parts, lambda a, b, gap=gap: _join(a, b) if abs(points(a) - points(b)) <= gap else None
            )  # type: ignore[misc]
        runs += map(_with_shared_words, _bridge(parts))
    return runs


def pool_by_points(runs: Sequence[Run]) -> list[Run]:
    """Join runs of ratings that have the same number of points, whatever their labels."""

    def join(left: Run, right: Run) -> Run | None:
        ordered = left[0].scale.level == right[0].scale.level == "ordinal"
        return left + right if ordered and points(left) == points(right) else None

    return _sweep(runs, join)


def points(run: Sequence[Column]) -> int:
    """The length of the run's commonest scale."""
    lengths = Counter(len(column.scale.answers) for column in run)
    return max(lengths, key=lambda length: (lengths[length], length))


def _sweep(runs: Sequence[Run], join: Callable[[Run, Run], Run | None]) -> list[Run]:
    done: list[Run] = []
    for run in runs:
        while done and (joined := join(done[-1], run)):
            done.pop()
            run = joined
        done.append(run)
    return done


def _bridge(runs: Sequence[Run]) -> list[Run]:
    """Join two runs across one or two odd columns, such as a constant or very lopsided item."""
    done: list[Run] = []
    for run in runs:
        if len(done) >= 2 and len(done[-1]) < _SMALLEST_GRID and _join(done[-2], run):
            scale = max((column.scale for column in done[-2] + run), key=lambda scale: len(scale.answers))
            odd = done[-1]
            is_binary = any(len(column.scale.answers) == 2 and not _alike(column, run[0]) for column in odd)
            if not is_binary and all(column.scale.keys <= scale.keys for column in odd):
                fitted = [
                    c.with_answers(scale.answers) if c.kind == "numbers" and scale.is_numeric else c
                    for c in odd
                ]
                both = _join(done[-2], run) or []
                run = sorted(both + fitted, key=lambda column: column.position)
                del done[-2:]
        done.append(run)
    return done


def _join(left: Run, right: Run) -> Run | None:
    if all(column.scale.is_numeric for column in left + right):
        return _join_numbers(left, right)
    return left + right if _share_words(left, right) else None


def _join_numbers(left: Run, right: Run) -> Run | None:
    narrow, wide = sorted((left, right), key=points)
    if points(narrow) == points(wide):
        return left + right
    scales = list({column.scale.codes: column.scale for column in wide}.values())
    homes = [next((scale for scale in scales if column.scale.keys <= scale.keys), None) for column in narrow]
    joined = None
    if len(wide) == 1 and (cleaned := _without_slips(wide[0], narrow)):
        joined = [*narrow, cleaned]
    elif all(homes) and not _stops_short(narrow, [home for home in homes if home], wide[0]):
        joined = wide + [
            column.with_answers(home.answers) for column, home in zip(narrow, homes, strict=True) if home
        ]
    return sorted(joined, key=lambda column: column.position) if joined else None


def _stops_short(narrow: Run, homes: Sequence[Scale], beside: Column) -> bool:
    """Whether these columns are too well used at their last code for their scale to go on."""
    if narrow[0].question.stem or all(len(c.counts) == 1 and _alike(c, beside) for c in narrow):
        return False
    if all(column.kind == "labels" for column in narrow):
        return True
    is_stranger = len(narrow) == 1 and _is_numbered(narrow[0]) != _is_numbered(beside)
    least = 3 if is_stranger and len(homes[0].answers) - points(narrow) > 1 else WELL_USED
    for end in (0, -1):
        short = [c for c, home in zip(narrow, homes, strict=True) if c.scale.codes[end] != home.codes[end]]
        at_end = sum(column.counts.get(column.scale.answers[end].key, 0) for column in short)
        if at_end >= max(least, _RARE * sum(column.n_answers for column in short)):
            return True
    return False


def _without_slips(column: Column, run: Run) -> Column | None:
    """The column on the run's scale, if it only leaves that in a rare slip of the hand, such as 55 for 5."""
    scale = max((other.scale for other in run), key=lambda scale: len(scale.answers))
    outside = [a for a in column.scale.answers if a.key in column.counts and a.key not in scale.keys]
    is_rare = sum(column.counts[answer.key] for answer in outside) <= max(1, _RARE * column.n_answers)
    if not outside or not is_rare or not _stops_short(run, [column.scale] * len(run), run[0]):
        return None
    codes = [answer.code for answer in outside if answer.code is not None]
    slips = [code for code in codes if not scale.codes[0] - 1 <= code <= scale.codes[-1] + 1]
    kept = sorted({*scale.codes, *codes} - set(slips))
    return column.without_codes(slips).with_answers([Answer(code) for code in kept])


def _is_numbered(column: Column) -> bool:
    return bool(re.search(r"\d", column.name))


def _alike(column: Column, other: Column) -> bool:
    """Whether two names differ only in their numbers, as q7 and q8 do."""
    return re.sub(r"\d+", "", column.name) == re.sub(r"\d+", "", other.name)


def _share_words(left: Run, right: Run) -> bool:
    first, second = (frozenset().union(*(column.scale.keys for column in run)) for run in (left, right))
    in_grid = bool(left[0].question.stem)
    if first == second or (
        in_grid and points(left) == points(right) > 2 and left[0].scale.level == "ordinal"
    ):
        return True
    if not (first <= second or second <= first):
        overlap = len(first & second)
        may_be_one = in_grid or 2 * overlap >= min(len(first), len(second))
        is_words = left[0].kind == right[0].kind == "words"
        # Each run may hold a stray answer of its own, which leaves the rest of their words the same.
        has_strays = (
            overlap >= 3
            and len(first ^ second) <= overlap
            and "nominal" in (left[-1].scale.level, right[0].scale.level)
        )
        if not (is_words and may_be_one and (has_strays or _pooled(left + right))):
            return False
    return in_grid or not (_surely_lacks(left, first, right) or _surely_lacks(right, second, left))


def _surely_lacks(run: Run, keys: frozenset[str], other: Run) -> bool:
    """Whether `run` would have shown the other run's further answers, had it offered them."""
    if len(run) < _SMALLEST_GRID and len(keys) > 2:
        return False
    lacking = sum(n for column in other for key, n in column.counts.items() if key not in keys)
    expected = lacking / sum(column.n_answers for column in other) * sum(column.n_answers for column in run)
    return (
        expected >= _SURELY_CHOSEN
        and (len(other) >= _SMALLEST_GRID or len(run) < _SMALLEST_GRID)
        and not _alike_pair(run, other)
    )


def _alike_pair(run: Run, other: Run) -> bool:
    return len(run) < _SMALLEST_GRID and _alike(run[0], other[0])


def _pooled(columns: Sequence[Column]) -> tuple[Answer, ...] | None:
    texts = {spelling(answer.text): answer.text for c in reversed(columns) for answer in c.scale.answers}
    return worded_answers(sorted(texts.values()))


def _with_shared_words(run: Run) -> Run:
    """Give each column in words all the answers that the run shows, in their order."""
    worded = [column for column in run if column.kind != "labels" or _is_alphabetical(column, run)]
    if all(column.kind == "numbers" for column in worded):
        return run
    ordinal = [column for column in worded if column.scale.level == "ordinal"]
    shared = _pooled(worded) or (_pooled(ordinal) if 2 * len(ordinal) > len(worded) else None)
    if shared is None:
        if 2 * len(ordinal) > len(worded):
            return run
        texts = {answer.key: answer.text for column in worded for answer in column.scale.answers}
        names = tuple(Answer(None, text) for text in sorted(texts.values()))
        return [replace(c, scale=Scale(names, c.scale.missing, "nominal")) if c in worded else c for c in run]
    keys = {answer.key for answer in shared}
    return [
        c.with_answers(_with_codes(shared, c)) if c in worded and c.scale.keys <= keys else c for c in run
    ]


def _is_alphabetical(column: Column, run: Run) -> bool:
    """Whether the codes only number the words that happen to occur, as Stata's encode does."""
    by_code = [answer.label for answer in sorted(column.scale.answers, key=lambda answer: answer.code or 0)]
    varies = any(other.scale.keys != column.scale.keys for other in run)
    return varies and bool(column.scale.codes) and all(by_code) and by_code == sorted(by_code)


def _with_codes(answers: Sequence[Answer], column: Column) -> list[Answer]:
    codes = {answer.key: answer.code for answer in column.scale.answers} if column.kind == "labels" else {}
    return [Answer(codes.get(answer.key, answer.code), answer.label) for answer in answers]
