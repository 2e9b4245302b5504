"""Codes for no answer in the columns beside the items, such as 999 for an age."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.core.notes import Note
from ordim.core.text import counted, listed, number
from ordim.survey.columns.scale import WELL_USED

_COMMON = (97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999)
SURE_CODES = frozenset([*_COMMON, *(-code for code in (*_COMMON, 66, 77, 88))])
"""Codes that mean no answer wherever the other values are small."""
_LONG_CODES = [
    code
    for width in range(3, 11)
    for code in (*(int(digit * width) for digit in "678"), *range(10**width - 4, 10**width))
]
_NINES = np.array([97, 98, 99, *_LONG_CODES])
_BESIDE_SMALL_NUMBERS = np.array([7, 8, 9, 66, 77, 88])
_NEGATIVE = np.array([*range(-9, 0), *(code for code in SURE_CODES if code < 0), *-_NINES])
_BULK = 0.95
_FEWEST_IN_A_HEAP = 3


def no_answer_codes(values: Floats, counts: Ints) -> tuple[float, ...]:
    """Those of a column's distinct `values` that are usual codes for no answer and stand apart from the rest.

    An age of 99 among ages up to 95 is a value, and so is any number that is no such code, however rare.
    """
    order = np.argsort(values)
    order = order[np.isfinite(values[order]) & (counts[order] > 0)]
    values, counts = values[order], counts[order]
    n_low = _n_negative_codes(values, counts)
    return tuple(map(float, [*values[:n_low], *_high_codes(values[n_low:], counts[n_low:])]))


def without_no_answer_codes(
    frame: pd.DataFrame, ranges: Mapping[str, tuple[float, float]] | None = None
) -> tuple[pd.DataFrame, list[Note]]:
    """Covariates with NaN in place of their codes for no answer, and notes that count these.

    To score new people, give the least and greatest value that each numeric covariate had in the fit.
    Each cell is then judged by those alone, and not by the other rows.
    """
    frame, notes = frame.copy(deep=False), []
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype) or (ranges is not None and name not in ranges):
            continue
        numbers = as_numbers(column)
        values, counts = np.unique(numbers, return_counts=True)
        if ranges is None:
            codes = no_answer_codes(values, counts)
        else:
            codes = tuple(_codes_beyond(values, *ranges[str(name)]))
        if codes:
            is_code = np.isin(numbers, codes)
            frame[name] = column.mask(is_code)
            notes.append(no_answer_note(str(name), codes, int(is_code.sum())))
    return frame, notes


def no_answer_note(name: str, codes: Iterable[float], n_cells: int) -> Note:
    which = f"{listed(map(number, codes))} ({counted(n_cells, 'cell')})"
    return Note("no-answer-codes", f"In {name}, taken as no answer and so missing: {which}.")


def as_numbers(values: pd.Series | pd.Index) -> Floats:
    """The values as floats, with NaN for what is no number."""
    if values.dtype.kind in "mMcb":
        return np.full(len(values), np.nan)
    cells = values if values.dtype.kind in "iuf" else values.astype("str")
    return pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float, na_value=np.nan)


def _n_negative_codes(values: Floats, counts: Ints) -> int:
    """How many of the lowest values are codes, as −1 is beside ages and −999 beside anything small."""
    for n in range(int(np.cumprod(np.isin(values, _NEGATIVE)).sum()), 0, -1):
        code, rest = values[n - 1], values[n:]
        if len(rest) < 2:
            continue
        gap, span = rest[0] - code, rest[-1] - rest[0]
        if rest[0] < 0:
            is_apart = code <= -66 and gap > span
        else:
            # A scale from −2 to 2 without its middle has a gap too, but is about as long on either side.
            is_bipolar = rest[-1] <= -2 * values[0] and values[0] > -7
            is_apart = not is_bipolar and (gap >= 2 or span >= 20 * n**2)
        if is_apart:
            return n
    return 0


def _high_codes(values: Floats, counts: Ints) -> Floats:
    is_code = np.isin(values, _NINES) | np.isin(values, _BESIDE_SMALL_NUMBERS)
    others = np.cumsum(counts * ~np.isin(values, _NINES))
    for k in np.flatnonzero(is_code).tolist():
        n_above = counts[k:][~is_code[k:]].sum()
        if k >= 2 and others[k - 1] >= _BULK * (others[k - 1] + n_above) and _is_apart(values, counts, k):
            return values[k:][is_code[k:]]
    return values[:0]


def _is_apart(values: Floats, counts: Ints, k: int) -> bool:
    """Whether a code lies far beyond the values below it, or is heaped up past their thinning tail."""
    code, gap, span = values[k], values[k] - values[k - 1], values[k - 1] - values[0]
    if code < 10:
        is_rare = _FEWEST_IN_A_HEAP <= counts[k] < counts[k - 1] / 2
        return bool(gap >= 4 and is_rare and counts[k - 1] >= WELL_USED and not np.any(values[:k] % 1))
    if code < 97:
        return bool(values[0] <= 10 and gap > 2 * span)
    is_heap = counts[k] >= _FEWEST_IN_A_HEAP * np.median(counts[max(0, k - 3) : k])
    is_past_a_step = gap >= 3 * np.median(np.diff(values[max(0, k - 6) : k]))
    return bool(gap > span or (is_heap and is_past_a_step and gap > max(2, span / 20)))


def _codes_beyond(values: Floats, low: float, high: float) -> Floats:
    """The codes among a later wave's values, given the range of the true ones in the fit."""
    span, gaps = high - low, values - high
    nines = np.isin(values, _NINES) & (gaps > max(2, span / 20))
    small = np.isin(values, _BESIDE_SMALL_NUMBERS) & np.where(
        values < 10, gaps >= 4, (low <= 10) & (gaps > 2 * span)
    )
    below = low - values
    negative = (values <= -66) & (below > span) if low < 0 else (below >= 2) | (span >= 20)
    return values[nines | small | (negative & np.isin(values, _NEGATIVE))]
