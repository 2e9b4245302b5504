"""Splitting neighbouring columns of bare codes into runs that share a scale.

Nobody may have chosen an end of the scale, and a code may mean no answer, so a column's range proves little.
Each column pays for its misfit to a range, each change of range has a price too, and the cheapest split wins.
Costs are rough minus log-probabilities, and grow with the logarithm of the answers against a range.
"""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from ordim.core.arrays import Floats
from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import MOST_POINTS

Range = tuple[float, float]

_OTHER_CODES = 2.5
"""The same number of points under other codes."""
_BINARY = 2.0
_CONSTANT = 6.0
_GAP = 4.0
_NO_ANSWER = 5.0
_CHANGES = (7.0, 7.0, 9.0, 11.0, 20.0)
"""By the kinship of the two columns. A scale seldom changes within a grid or a numbered series."""


def numeric_runs(columns: Sequence[Column]) -> list[list[tuple[Range, Column]]]:
    """The runs, in which each column comes with the range of its own numbering."""
    cores = [_core(column.codes) for column in columns]
    ranges = list(dict.fromkeys([*cores, *((min(c.codes), max(c.codes)) for c in columns)]))
    plain = np.array([[_misfit(column.codes, each) for each in ranges] for column in columns])
    shifted = np.array(
        [[_shifted(c, core, each) for each in ranges] for c, core in zip(columns, cores, strict=True)]
    )
    path = _cheapest_path(np.minimum(plain, shifted), [_change_cost(*pair) for pair in pairwise(columns)])
    runs = []
    for state, group in groupby(range(len(columns)), path.__getitem__):
        members, (low, high) = list(group), ranges[state]
        whole = [each for each in dict.fromkeys(cores[j] for j in members) if each[1] - each[0] == high - low]
        own = {
            j: next((each for each in whole if each[0] <= cores[j][0] and cores[j][1] <= each[1]), cores[j])
            for j in members
            if shifted[j, state] < plain[j, state]
        }
        runs.append([(own.get(j, (low, high)), columns[j]) for j in members])
    return runs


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
    """A scale changes most readily where the naming does, or where another column comes between."""
    if before.question.stem:
        return _CHANGES[-1]
    if before.n_figures != after.n_figures:
        return 1.5
    return _CHANGES[before.kinship(after)] if after.position == before.position + 1 else 4.0


def _core(codes: dict[float, int]) -> Range:
    """The longest stretch of consecutive codes, of the small ones if there is a choice."""
    stretches = [[code for _, code in each] for _, each in groupby(enumerate(codes), lambda p: p[1] - p[0])]
    best = max(stretches, key=lambda each: (len(each) > 1 and 0 < each[-1] <= MOST_POINTS + 1, len(each)))
    return best[0], best[-1]


def _surprise(n_answers: float, n_points: float) -> float:
    """The cost of so many answers at a last code that should not be last, or beyond one that should."""
    return 2 * math.log1p(0.3 * n_answers) * min(1 + (n_points - 1) / 2, 2.5) if n_points > 0 else 0.0


def _unused(codes: dict[float, int], edge: float, inward: int, n_points: float) -> float:
    """The cost of unused points beyond an edge, which is small where the answers have thinned out."""
    return _surprise(codes[edge] * math.sqrt(min(1, 2 * codes[edge] / codes.get(edge + inward, 1))), n_points)


def _misfit(codes: dict[float, int], scale: Range) -> float:
    low, high = scale
    inside = [code for code in codes if low <= code <= high]
    if not inside or (low == high and len(codes) > 1):
        return math.inf
    if len(codes) == 1:
        return _CONSTANT * (low < high)
    touching = []
    for code, step in ((low - 1, -1), (high + 1, 1)):
        while code in codes:
            touching.append(codes[code])
            code += step
    apart = 1 - (sum(touching) + sum(codes[code] for code in inside)) / sum(codes.values())
    may_be_no_answer = len(touching) == 1 and len(inside) > 3 and 5 * touching[0] < sum(codes.values())
    below = _unused(codes, inside[0], 1, inside[0] - low)
    gaps = (_surprise(2 * math.sqrt(codes[a] * codes[b]), b - a - 1) for a, b in pairwise(inside))
    return (
        # No scale starts at 2 or 3.
        (min(below, 1) if low > 0 and inside[0] > 1 and high <= MOST_POINTS and not touching else below)
        + _unused(codes, inside[-1], -1, high - inside[-1])
        + min(1.5 * _surprise(sum(touching), len(touching)), _NO_ANSWER if may_be_no_answer else math.inf)
        + (apart > 0) * (1 + 2 * apart + _CONSTANT * (len(inside) == 1))
        + min(sum(gaps), 2 * _GAP)
        + _GAP * (high - low > 2 * MOST_POINTS)
        + _BINARY * ((len(inside) + len(touching) == 2) != (high - low == 1))
    )


def _shifted(column: Column, core: Range, scale: Range) -> float:
    """The cost of the same scale under other codes, as Qualtrics gives to questions that were edited.

    A count from 0 to 4 is not a rating from 1 to 5, so one of the two numberings must be an unusual one.
    """
    n_unused = (scale[1] - scale[0]) - (core[1] - core[0])
    in_series = column.n_figures or column.question.stem
    if not in_series or max(core[0], scale[0]) < 2 or scale[1] - scale[0] < 3 or n_unused not in (0, 1):
        return math.inf
    return _OTHER_CODES + _surprise(min(column.codes[core[0]], column.codes[core[1]]), n_unused)
