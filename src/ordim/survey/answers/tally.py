"""Counting the distinct answers in each column of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordim.core.answers import MISSING
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.survey.answers.turning import mark_of

_LARGEST_QUICK_CODE = 1000
_CELLS_PER_BLOCK = 200_000
"""Columns are coded together, which saves calls, as long as they stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Tally:
    """What one column holds: all that is needed to tell which item it is.

    Attributes
    ----------
    seen, frequencies
        The distinct answers as they were given, and how many people gave each.
    declared
        The categories, if the column is an ordered categorical.
    reversed, pivot
        Whether the column is one of a survey's `answers` that has been turned round, and as in `Item`.
    is_stray, missing
        Which of `seen` the reader takes for no answer, if it has judged them, and the codes among these.
    """

    name: str
    seen: np.ndarray
    frequencies: Floats
    declared: np.ndarray | None
    reversed: bool = False
    pivot: float | None = None
    is_stray: Bools | None = None
    missing: tuple[float, ...] = ()


def tally_columns(frame: pd.DataFrame, counts: Floats | None = None) -> Iterator[tuple[Ints, Tally]]:
    """For each column, every cell's index into the answers that are seen in it, or -1, and its tally."""
    names, dtypes = list(map(str, frame.columns)), list(frame.dtypes)
    pivots = mark_of(frame).pivots
    step = max(1, _CELLS_PER_BLOCK // len(frame))
    for start in range(0, len(names), step):
        checkpoint()
        own = slice(start, start + step)
        block = frame.iloc[:, own]
        numeric = all(dtype.kind in "iuf" for dtype in dtypes[own])
        quick = _whole_codes(block.to_numpy(float).T) if numeric else None
        factorized = quick or [_factorize(column) for _, column in block.items()]
        for name, dtype, (codes, candidates) in zip(names[own], dtypes[own], factorized, strict=True):
            cells, tally = _tallied(name, codes, candidates, getattr(dtype, "ordered", False), counts)
            yield cells, replace(tally, reversed=True, pivot=pivots[name]) if name in pivots else tally


def _tallied(
    name: str, codes: Ints, candidates: np.ndarray, ordered: bool, counts: Floats | None
) -> tuple[Ints, Tally]:
    slots = codes.astype(np.intp) + 1
    n_rows = np.bincount(slots, minlength=len(candidates) + 1)[1:]
    frequencies = n_rows if counts is None else np.bincount(slots, counts, len(candidates) + 1)[1:]
    occurs = n_rows > 0
    if not occurs.all():
        codes = np.append(MISSING, np.cumsum(occurs) - 1).astype(codes.dtype)[slots]
    return codes, Tally(
        name, candidates[occurs], frequencies[occurs].astype(float), candidates if ordered else None
    )


def _factorize(column: pd.Series) -> tuple[Ints, np.ndarray]:
    """Each cell's index into an array of answers, or -1. Not all of those answers need occur."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, candidates = column.array.codes, column.dtype.categories
    else:
        try:
            codes, candidates = pd.factorize(column)
        except TypeError as error:
            raise TypeError(
                f"In {column.name}, each argument must be a string or a number: {error}."
            ) from error
        codes = codes.astype(np.min_scalar_type(-len(candidates) - 1))
    if candidates.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in {column.name}.")
    if candidates.dtype.kind in "mM":
        raise InputError(f"{column.name} holds dates or times, not answers. Leave it out.")
    return codes, candidates.to_numpy(float if candidates.dtype.kind in "iuf" else object)


def _whole_codes(columns: Floats) -> list[tuple[Ints, np.ndarray]] | None:
    """Small whole numbers are their own codes, which is several times faster than hashing them."""
    values = np.ascontiguousarray(columns)
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if not -_LARGEST_QUICK_CODE <= low <= high <= _LARGEST_QUICK_CODE:
        return None
    filled = np.fmax(values, low - 1)
    codes = filled.astype(np.int16)
    candidates = np.arange(low, high + 1)
    return [(own, candidates) for own in codes - int(low)] if np.array_equal(codes, filled) else None
