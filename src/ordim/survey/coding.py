"""From a table of answers, as the user holds it, to coded answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.scales import scale_ends
from ordim.core.text import listed, number
from ordim.survey.cells import spelling
from ordim.survey.turning import mark_of
from ordim.survey.weights import check_total
from ordim.survey.wording import is_off_scale, order_words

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
    reversed
        Whether the column is one of a survey's `answers` that has been turned round.
    """

    name: str
    seen: np.ndarray
    frequencies: Floats
    declared: np.ndarray | None
    reversed: bool = False


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame from a pandas or Polars frame or an array. An array's items are x0, x1, …"""
    if sparse.issparse(data):
        raise TypeError(
            "Sparse input is not supported: 0 is an answer. Pass a dense array, with NaN for blanks."
        )
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = _with_long_integers(data.to_pandas(), data)
    if not isinstance(data, pd.DataFrame):
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
        if array.ndim != 2:
            raise InputError(
                f"Expected a table of respondents by items, and got {array.ndim} dimensions. "
                "Reshape your data: one respondent is array.reshape(1, -1)."
            )
        data = pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])], copy=False)
    if 0 in data.shape:
        kind = "feature(s)" if len(data) else "sample(s)"
        raise InputError(
            f"The table is empty: 0 {kind} (shape={data.shape}) while a minimum of 1 is required."
        )
    repeated = [name for name, times in Counter(map(str, data.columns)).items() if times > 1]
    if repeated:
        raise InputError(f"More than one column is named {listed(repeated)}. Give each item its own name.")
    return data


def arrow_frame(table: Any, **options: Any) -> pd.DataFrame:
    """An Arrow table as a pandas frame, in which long whole numbers keep all their digits."""
    gappy = [
        name for name in table.column_names if table[name].null_count and "int64" in str(table[name].type)
    ]
    kept = table.select(gappy)
    return _with_long_integers(table.to_pandas(**options), kept, gappy)


def _with_long_integers(frame: pd.DataFrame, source: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A blank turns a column of integers into floats, which would round an id above 2⁵³."""
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "f" and (names is None or name in names) and frame[name].abs().max() >= 2**53:
            column = source[name]
            cells = column.to_list() if hasattr(column, "to_list") else column.to_pylist()
            if given := [cell for cell in cells if isinstance(cell, int)]:
                frame[name] = pd.array(cells, "Int64" if min(given) < 0 else "UInt64")
    return frame


def encode(data: Any, sample_weight: Any = None, survey_weight: Any = None) -> Answers:
    """Code a table of answers. Words that have no certain order give an item that is not `ordered`.

    `sample_weight` holds frequencies. `survey_weight` is rescaled to mean 1 over those who answered.
    Either may be the name of a column, which is then no item.
    """
    if isinstance(data, Answers):
        return data
    frame, counts, survey_weights = split_weights(as_frame(data), sample_weight, survey_weight)
    if counts is not None:
        check_total("sample_weight", counts)
    for name, weights in (("sample_weight", counts), ("survey_weight", survey_weights)):
        if weights is not None and not weights.any():
            raise InputError(f"{name} is zero in every row: at least one weight must be non-zero.")
    columns, tallies = zip(*tally_columns(frame, counts), strict=True)
    items, tables = describe(tallies)
    counts = np.ones(len(frame)) if counts is None else counts
    answers = Answers(_stack(columns, tables, items), tuple(items), counts, counts)
    if survey_weights is None:
        return answers
    return rescale_weights(replace(answers, weights=counts * survey_weights))


def split_weights(
    frame: pd.DataFrame, sample_weight: Any, survey_weight: Any
) -> tuple[pd.DataFrame, Floats | None, Floats | None]:
    """The items' columns, the frequencies and the survey weights. A string names a column of `frame`."""
    options = {"sample_weight": sample_weight, "survey_weight": survey_weight}
    named = {option: name for option, name in options.items() if isinstance(name, str)}
    for option, name in named.items():
        if name not in frame.columns:
            raise InputError(f"{option} is {name!r}, and no column has that name.")
        options[option] = frame[name]
    counts, survey_weights = (
        None if weights is None else _checked_weights(weights, len(frame), named.get(option, option))
        for option, weights in options.items()
    )
    return as_frame(frame.drop(columns=list(named.values()))) if named else frame, counts, survey_weights


def rescale_weights(answers: Answers) -> Answers:
    """Bring survey weights to mean 1 over the people who can enter a fit. The others count as nobody."""
    used = answers.informative
    if not used.any():
        return answers
    counts = np.where(answers.weights > 0, answers.counts, 0.0)
    return replace(
        answers, counts=counts, weights=answers.weights * (counts[used].sum() / answers.weights[used].sum())
    )


def _checked_weights(weights: Any, n_rows: int, name: str) -> Floats:
    """Weights as floats. Refuses any that are blank or negative."""
    try:
        values = np.array(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if values.shape != (n_rows,):
        raise InputError(
            f"{name} has shape {values.shape}, and needs one number for each of the {n_rows} rows."
        )
    bad = np.flatnonzero(~(np.isfinite(values) & (values >= 0)))
    if len(bad):
        raise InputError(f"{name} is {values[bad[0]]} in row {bad[0] + 1}. A weight is a number, 0 or more.")
    return values


def tally_columns(frame: pd.DataFrame, counts: Floats | None = None) -> Iterator[tuple[Ints, Tally]]:
    """For each column, every cell's index into the answers that are seen in it, or -1, and its tally."""
    names, dtypes = list(map(str, frame.columns)), list(frame.dtypes)
    pivots = mark_of(frame).pivots
    step = max(1, _CELLS_PER_BLOCK // len(frame))
    for start in range(0, len(names), step):
        own = slice(start, start + step)
        block = frame.iloc[:, own]
        numeric = all(dtype.kind in "iuf" for dtype in dtypes[own])
        quick = _whole_codes(block.to_numpy(float).T) if numeric else None
        factorized = quick or [_factorize(column) for _, column in block.items()]
        for name, dtype, (codes, candidates) in zip(names[own], dtypes[own], factorized, strict=True):
            cells, tally = _tallied(name, codes, candidates, getattr(dtype, "ordered", False), counts)
            yield cells, replace(tally, reversed=True) if name in pivots else tally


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


def describe(tallies: Sequence[Tally]) -> tuple[list[Item], list[Ints]]:
    """The items of these columns, and for each the code of every answer that was seen."""
    described = [_describe(column) for column in tallies]
    items, tables = [item for item, _ in described], [table for _, table in described]
    margins = {
        j: np.bincount(tables[j] + 1, column.frequencies, items[j].size + 1)[1:].astype(float)
        for j, column in enumerate(tallies)
        if column.declared is None and not items[j].labels
    }
    values = [items[j].values[margin > 0] for j, margin in margins.items()]
    ends = scale_ends(values, [margin[margin > 0] for margin in margins.values()])
    for j, (low, high) in zip(margins, ends, strict=True):
        items[j] = replace(items[j], low=low, high=high)
    items = [replace(i, reversed=True) if t.reversed else i for i, t in zip(items, tallies, strict=True)]
    return items, tables


def encode_like(frame: pd.DataFrame, known: Sequence[Item]) -> tuple[Answers, list[str]]:
    """Code new answers on the scales of `known`, one item for each column in order.

    Returns the answers, with the categories that occur in them, and a note for each item in which an
    answer is not on the scale's wording. Such an answer is missing.
    """
    items, columns, tables, notes = [], [], [], []
    for item, (codes, held) in zip(known, tally_columns(frame), strict=True):
        values = _places(item.labels, held.seen) if item.labels else _numbers(item.name, held.seen)
        unknown = [word for word in map(_wording, held.seen[np.isnan(values)]) if not is_off_scale(word)]
        if unknown:
            fate = (
                "is not on its scale, and counts" if len(unknown) == 1 else "are not on its scale, and count"
            )
            notes.append(f"{item.name}: {listed(map(repr, unknown))} {fate} as missing.")
        distinct, table = _distinct(values)
        items.append(replace(item, values=distinct))
        columns.append(codes)
        tables.append(table)
    ones = np.ones(len(frame))
    return Answers(_stack(columns, tables, items), tuple(items), ones, ones), notes


def match(answers: Answers, known: Sequence[Item]) -> tuple[Answers, list[str]]:
    """Recode `answers` to the categories of `known`, with a note for each item that has new ones.

    A new category on an ordered scale counts as the nearest known one. Any other counts as missing.
    """
    tables, notes = [], []
    for item, old in zip(answers.items, known, strict=True):
        if np.array_equal(item.values, old.values):
            tables.append(np.arange(item.size))
            continue
        nearest = np.searchsorted((old.values[1:] + old.values[:-1]) / 2, item.values)
        new = old.values[nearest] != item.values
        off_scale = new & ((item.values < old.low) | (item.values > old.high) | (not old.ordered))
        for which, fate in ((new & ~off_scale, "the nearest known answer"), (off_scale, "missing")):
            if which.any():
                notes.append(new_answers_note(item, item.values[which], fate))
        tables.append(np.where(off_scale, MISSING, nearest))
    return answers.recode(known, tables), notes


def new_answers_note(item: Item, values: Floats, fate: str) -> str:
    words = listed(repr(item.wording(value)) if item.labels else number(value) for value in values)
    return f"{item.name}: the answer {words} did not occur in the fit, and counts as {fate}."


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


def _wording(answer: object) -> str:
    return number(answer) if isinstance(answer, float) else str(answer)


def _numbers(name: str, seen: np.ndarray) -> Floats:
    """The answers as floats, with NaN for those that are no numbers."""
    values = seen if seen.dtype.kind == "f" else np.asarray(pd.to_numeric(seen, errors="coerce"), dtype=float)
    if np.isinf(values).any():
        raise InputError(f"{name} holds infinity, which is no answer. Use NaN for a missing answer.")
    return values


def _places(labels: Sequence[str], seen: np.ndarray) -> Floats:
    """Each answer's place among the labels, from 1, or NaN. Case and stray spaces are forgiven."""
    place = {label: k + 1.0 for k, label in enumerate(labels)}
    words = [_wording(answer) for answer in seen]
    if unknown := set(words) - place.keys():
        spelled = {spelling(label): k for label, k in place.items()}
        place |= {word: spelled.get(spelling(word), np.nan) for word in unknown}
    return np.array([place[word] for word in words])


def _usual_spellings(column: Tally) -> list[str]:
    """The answers on the scale, each in its commonest spelling, in alphabetical order."""
    usual: dict[str, str] = {}
    for _, word in sorted(zip(-column.frequencies, map(_wording, column.seen), strict=True)):
        if not is_off_scale(word):
            usual.setdefault(spelling(word), word)
    return sorted(usual.values())


def _describe(column: Tally) -> tuple[Item, Ints]:
    """The item that a column holds, and the code of each answer seen. Plain numbers get their ends later."""
    name, seen = column.name, column.seen
    words: Sequence[str]
    ordered = True
    if column.declared is not None:
        scale = _numbers(name, column.declared)
        if len(scale) and not np.isnan(scale).any() and np.all(scale[1:] > scale[:-1]):
            distinct, table = _distinct(_numbers(name, seen))
            return Item(name, distinct, float(scale[0]), float(scale[-1])), table
        words = [_wording(answer) for answer in column.declared]
    else:
        values = _numbers(name, seen)
        if all(is_off_scale(_wording(answer)) for answer in seen[np.isnan(values)]):
            distinct, table = _distinct(values)
            return Item(name, distinct, 0.0, 0.0), table
        on_scale = _usual_spellings(column)
        in_order = order_words(on_scale)
        words, ordered = in_order or on_scale, in_order is not None
    distinct, table = _distinct(_places(words, seen))
    return Item(name, distinct, 1.0, float(len(words)), tuple(words), ordered), table


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    """The distinct numbers in order, and the index of each value among them, or -1 for NaN."""
    values = values + 0.0  # Adding 0 turns -0 into 0.
    if len(values) > 1 and (values[1:] > values[:-1]).all():
        return values, np.arange(len(values))
    distinct = np.unique(values[~np.isnan(values)])
    return distinct, np.where(np.isnan(values), MISSING, distinct.searchsorted(values))


def _stack(columns: Sequence[Ints], tables: Sequence[Ints], items: Sequence[Item]) -> Ints:
    """The columns side by side, each recoded by its table."""
    stacked = np.empty((len(columns), len(columns[0])), dtype=code_type(items))
    for row, codes, table in zip(stacked, columns, tables, strict=True):
        row[:] = codes if (table == np.arange(len(table))).all() else np.append(table, MISSING)[codes]
    return np.ascontiguousarray(stacked.T)
