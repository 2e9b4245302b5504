"""Finding the codes for "no answer" that a file does not declare, such as 99 or 9 beside 1…5."""

from collections.abc import Collection, Mapping, Sequence

from ordim.survey.columns.scale import MOST_POINTS

_NINES = (97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999)
SURE_CODES = frozenset([*_NINES, *(-code for code in (*_NINES, 66, 77, 88))])
"""Codes that mean no answer wherever the other values are small."""
_DOUBLE_DIGITS = frozenset([66, 77, 88, 96])
WELL_USED = 20
"""So many answers at a code make it unlikely that the next one is on the scale and nobody chose it."""

_LARGEST_RATING = 40


def undeclared_missing(counts: Mapping[float, int], neighbours: Sequence[Collection[float]]) -> set[float]:
    """The codes of a column that stand apart from its scale, and are the usual ones for no answer.

    `neighbours` holds the codes used in the columns to the left, and those used to the right. A 9 is an
    answer if they fill the gap below it.
    """
    rest = [code for code in counts if code not in SURE_CODES]
    # Beside ages or shifted codes, a 66 is a value.
    if all(code <= MOST_POINTS or code in _DOUBLE_DIGITS for code in rest):
        rest = [code for code in rest if code not in _DOUBLE_DIGITS]
    if not rest or len(rest) > MOST_POINTS + 6 or max(map(abs, rest)) > _LARGEST_RATING:
        return {code for code in counts if code < 0} if rest and min(rest) >= 0 else set()
    core = {code: counts[code] for code in rest}
    low = _low_codes(core, neighbours)
    high = _high_codes({code: n for code, n in core.items() if code not in low}, neighbours)
    return {*(counts.keys() - core.keys()), *low, *high}


def _high_codes(counts: Mapping[float, int], neighbours: Sequence[Collection[float]]) -> set[float]:
    """9, 8 and 9, or 7 to 9, above a gap. A 7 alone is the end of a seven-point scale."""
    if max(counts) not in (8, 9):
        return set()
    for first in (7, 8, 9):
        below = [code for code in counts if code < first]
        if first in counts and below and max(below) < first - 1:
            sides = [{first - 1, 10}.isdisjoint(codes) for codes in neighbours]
            is_apart = _is_apart(counts[max(below)], len(below), first - max(below) - 1, sides)
            return counts.keys() - below if is_apart else set()
    return set()


def _low_codes(counts: Mapping[float, int], neighbours: Sequence[Collection[float]]) -> set[float]:
    """Negative codes below a gap, unless they mirror the positive ones as a bipolar scale does."""
    far = {code for code in counts if code in (-7, -8, -9) and {-6, -5, -4}.isdisjoint(counts)}
    others = [code for code in counts if code not in far]
    if not others:
        return set()
    negative, positive = {code for code in others if code < 0}, [code for code in others if code > 0]
    if not negative or not positive or 0 in counts or -min(negative) >= max(positive):
        return far
    sides = [{0, -max(positive)}.isdisjoint(codes) for codes in neighbours]
    is_apart = all(sides) or (
        min(negative) == -1 and _is_apart(counts[min(positive)], len(positive), 1, sides)
    )
    return far | negative if is_apart else far


def _is_apart(at_edge: int, n_points: int, gap: float, sides: Sequence[bool]) -> bool:
    if all(sides) or (at_edge >= WELL_USED and n_points >= 3):
        return True
    return any(sides) and gap >= 2 and n_points >= 3 and at_edge >= 3
