"""Finding the ends of a scale when only numbers are given."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ordim.core.arrays import Floats

Ends = tuple[float, float]

_LONGEST_SCALE = 20
_FIRM_END_ANSWERS = 20
_FIRM_END_SHARE = 0.05


def scale_ends(values: Sequence[Floats], frequencies: Sequence[Floats]) -> list[Ends]:
    """The scale of each numeric item, given its distinct values (ascending) and how often each occurs.

    Nobody may have used the end of a scale, so an item whose codes lie within those of other items is
    on their scale. A shorter range is a scale of its own when several items stop there and its last
    point is well used. Measurements keep their own range.
    """
    ranges = [(float(v[0]), float(v[-1])) if len(v) else (0.0, 0.0) for v in values]
    members: dict[Ends, list[int]] = defaultdict(list)
    for j, (low, high) in enumerate(ranges):
        if len(values[j]) and high - low <= _LONGEST_SCALE and not np.any(values[j] % 1):
            members[low, high].append(j)

    def firm(ends: Ends, side: int) -> bool:
        at_end = sum(frequencies[j][side] for j in members[ends])
        answers = sum(frequencies[j].sum() for j in members[ends])
        several = len(members[ends]) > 1 and ends[0] < ends[1]
        return several and at_end >= max(_FIRM_END_ANSWERS, _FIRM_END_SHARE * answers)

    def may_reach(ends: Ends, wider: Ends) -> bool:
        low_fits = wider[0] == ends[0] or (wider[0] < ends[0] and not firm(ends, 0))
        high_fits = wider[1] == ends[1] or (wider[1] > ends[1] and not firm(ends, -1))
        return low_fits and high_fits

    scales: list[Ends] = []
    for ends in sorted(members, key=lambda ends: ends[0] - ends[1]):
        wider = [scale for scale in scales if may_reach(ends, scale)]
        if not wider:
            scales.append(ends)
        for j in members[ends]:
            ranges[j] = wider[-1] if wider else ends
    return ranges
