"""Splitting neighbouring columns of bare codes into runs that share a scale.

Nobody may have chosen an end of the scale, so a column's range proves little on its own. Each column
pays for its misfit to a scale, each change of scale has a price too, and the cheapest split wins. Costs
are rough minus log-probabilities: they grow with the logarithm of the answers that speak against a scale.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from ordim.core.arrays import Floats
from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import Answer
from ordim.survey.columns.sentinels import WELL_USED

Codes = tuple[float, ...]

_RARE = 0.01
_OTHER_CODES = 2.5
"""The same number of points under other codes."""
_BINARY = 2.0
_CONSTANT = 6.0
_SLIP = 2.0


def numeric_runs(columns: Sequence[Column]) -> list[list[Column]]:
    """The runs, in which each column has the scale that its run shows."""
    scales = list(dict.fromkeys(column.scale.codes for column in columns))
    costs = np.array([[_misfit(column, scale) for scale in scales] for column in columns])
    changes = [_change_cost(before, after) for before, after in pairwise(columns)]
    runs = []
    for state, members in groupby(
        zip(_cheapest_path(costs, changes), columns, strict=True), lambda pair: pair[0]
    ):
        runs.append(_on_scale([column for _, column in members], scales[state]))
    return runs


def are_alike(column: Column, other: Column) -> bool:
    """Whether two names differ only in their numbers, as q7 and q8 do."""
    return re.sub(r"\d+", "", column.name) == re.sub(r"\d+", "", other.name)


def _cheapest_path(costs: Floats, changes: Sequence[float]) -> list[int]:
    """Viterbi's algorithm: a state for each row of `costs`, where a change after row k costs changes[k]."""
    totals, origins = costs[0], []
    for row, change in zip(costs[1:], changes, strict=True):
        stays = totals <= totals.min() + change
        origins.append(np.where(stays, np.arange(len(row)), totals.argmin()))
        totals = row + np.minimum(totals, totals.min() + change)
    path = [int(totals.argmin())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return path[::-1]


def _change_cost(before: Column, after: Column) -> float:
    """A scale seldom changes within a grid or a numbered series, and often where the naming does."""
    if before.question.stem:
        return 20.0
    if are_alike(before, after):
        return 11.0
    is_numbered = [bool(re.search(r"\d", column.name)) for column in (before, after)]
    return 7.0 if is_numbered[0] == is_numbered[1] else 3.0


def _used(column: Column) -> dict[float, int]:
    counts = {answer.code: column.counts.get(answer.key, 0) for answer in column.scale.answers}
    return {code: n for code, n in counts.items() if n and code is not None}


def _surprise(n_answers: int, n_points: int) -> float:
    """The cost of so many answers at a last code that should not be last, or beyond one that should."""
    return 2 * math.log1p(0.3 * n_answers) * min(1 + (n_points - 1) / 2, 2.5) if n_points else 0.0


def _misfit(column: Column, scale: Codes) -> float:
    own, used = column.scale.codes, _used(column)
    if own == scale:
        return 0.0
    if len(own) == 1 or len(scale) == 1:
        return _CONSTANT if own[0] in scale and len(own) == 1 else math.inf
    slips = _slips(column, scale)
    used = {code: n for code, n in used.items() if code not in slips}
    low, high = min(used), max(used)
    outside = [n for code, n in used.items() if code not in scale]
    cost = (
        _surprise(used[low], sum(code < low for code in scale))
        + _surprise(used[high], sum(code > high for code in scale))
        + 1.5 * _surprise(sum(outside), len(outside))
        + _SLIP * bool(slips)
        + _BINARY * ((len(own) == 2) != (len(scale) == 2))
    )
    if 2 * len(outside) <= len(used):
        return cost
    if len(scale) > 3 and 0 <= len(scale) - len(own) <= 1:
        return _OTHER_CODES + _surprise(min(used[low], used[high]), len(scale) - len(own))
    return math.inf


def _slips(column: Column, scale: Codes) -> list[float]:
    """The rare codes that stand well clear of the scale and of the other answers, as 55 for 5 does."""
    used = _used(column)
    reach = set(scale)
    for code in sorted(used, key=lambda code: abs(code - scale[0])):
        if reach & {code - 1, code + 1}:
            reach.add(code)
    apart = [code for code in used if code not in reach and not scale[0] - 2 <= code <= scale[-1] + 2]
    is_rare = sum(used[code] for code in apart) <= max(1, 2 * _RARE * column.n_answers)
    return apart if is_rare and column.n_answers >= WELL_USED else []


def _on_scale(run: Sequence[Column], scale: Codes) -> list[Column]:
    """The columns without their slips, each on the run's scale or on its own numbering of it."""
    # Where a 9 is no answer in most of the columns that have it, it is none in the others.
    votes = Counter(code for column in run for code in column.scale.missing if not isinstance(code, str))
    votes.subtract(code for column in run for code in _used(column))
    missing = [code for code in +votes if code not in scale]
    run = [c.without_codes(sorted({*_slips(c, scale), *(_used(c).keys() & missing)})) for c in run]
    used = [_used(column) for column in run]
    renumbered = [_is_renumbered(column, scale) for column in run]
    shared = _widened(scale, [codes for codes, other in zip(used, renumbered, strict=True) if not other])
    numberings = [column.scale.codes for column in run if len(column.scale.codes) == len(scale)]
    placed = []
    for column, codes, is_renumbered in zip(run, used, renumbered, strict=True):
        own = next((each for each in numberings if codes.keys() <= set(each)), column.scale.codes)
        points = own if is_renumbered else sorted({*shared, *codes})
        placed.append(column.with_answers([Answer(code) for code in points]))
    return placed


def _is_renumbered(column: Column, scale: Codes) -> bool:
    """Whether a column of the scale's length leaves the scale's codes by more than a few answers."""
    outside = sum(n for code, n in _used(column).items() if code not in scale)
    is_clear = outside >= WELL_USED or 2 * outside > column.n_answers
    return is_clear and len(scale) > 3 and len(column.scale.codes) <= len(scale)


def _widened(scale: Codes, used: Sequence[dict[float, int]]) -> set[float]:
    """The scale with the further codes in its columns, but those that one stray answer among many adds."""
    codes = set(scale)
    for code in {code for counts in used for code in counts} - codes:
        nearest = min(scale, key=lambda point: abs(point - code))
        here, beside = (sum(counts.get(each, 0) for counts in used) for each in (code, nearest))
        if here >= 2 * _RARE * beside:
            codes.add(code)
    if all(code.is_integer() for code in codes) and scale[-1] - scale[0] == len(scale) - 1:
        codes |= set(np.arange(min(codes), max(codes)).tolist())
    return codes
