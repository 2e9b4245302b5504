"""From a table of answers, as the user holds it, to coded answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.scales import scale_ends
from ordim.core.text import listed, number
from ordim.survey.wording import is_off_scale, order_words


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas frame from a pandas or Polars frame or an array. An array's items are x0, x1, …"""
    if sparse.issparse(data):
        raise TypeError(
            "Sparse input is not supported: 0 is an answer. Pass a dense array, with NaN for blanks."
        )
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        array = np.asarray(data)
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


def encode(data: Any, sample_weight: Any = None, survey_weight: Any = None) -> Answers:
    """Code a table of answers. Words that have no certain order give an item that is not `ordered`.

    `sample_weight` holds frequencies. `survey_weight` is rescaled to mean 1 over those who answered.
    """
    if isinstance(data, Answers):
        return data
    frame = as_frame(data)
    counts = checked_weights(sample_weight, len(frame), "sample_weight")
    items, columns, undeclared = [], [], []
    for j, (name, column) in enumerate(frame.items()):
        codes, seen = _factorize(column)
        item, table = _describe(str(name), column, seen)
        items.append(item)
        columns.append(_translate(codes, table, item))
        if not item.labels and not _declares_order(column):
            undeclared.append(j)
    answers = Answers(_stack(columns), tuple(items), counts, counts)
    if undeclared:
        margins = answers.margins()
        used = {j: margins[j] > 0 for j in undeclared}
        ends = scale_ends([items[j].values[used[j]] for j in used], [margins[j][used[j]] for j in used])
        for j, (low, high) in zip(undeclared, ends, strict=True):
            items[j] = replace(items[j], low=low, high=high)
        answers = replace(answers, items=tuple(items))
    if survey_weight is not None:
        answers = replace(
            answers, weights=counts * checked_weights(survey_weight, len(frame), "survey_weight")
        )
        answers = rescale_weights(answers)
    return answers


def rescale_weights(answers: Answers) -> Answers:
    """Bring survey weights to mean 1 over the people who can enter a fit. The others count as nobody."""
    used = answers.informative
    if not used.any():
        return answers
    counts = np.where(answers.weights > 0, answers.counts, 0.0)
    return replace(
        answers, counts=counts, weights=answers.weights * (counts[used].sum() / answers.weights[used].sum())
    )


def checked_weights(weights: Any, n_rows: int, name: str) -> Floats:
    """Weights as floats, or ones. Refuses any that are blank or negative, or all zero."""
    if weights is None:
        return np.ones(n_rows)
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
    if not values.any():
        raise InputError(f"{name} is zero in every row: at least one weight must be non-zero.")
    return values


def encode_like(frame: pd.DataFrame, known: Sequence[Item]) -> tuple[Answers, list[str]]:
    """Code new answers on the scales of `known`, one item for each column in order.

    Returns the answers, with the categories that occur in them, and a note for each item in which an
    answer is not on the scale's wording. Such an answer is missing.
    """
    items, columns, notes = [], [], []
    for item, (_, column) in zip(known, frame.items(), strict=True):
        codes, seen = _factorize(column)
        if item.labels:
            place = {label: k + 1.0 for k, label in enumerate(item.labels)}
            values = np.array([place.get(_wording(answer), np.nan) for answer in seen])
        else:
            values = _numbers(item.name, seen)
        unknown = [
            _wording(answer) for answer in seen[np.isnan(values)] if not is_off_scale(_wording(answer))
        ]
        if unknown:
            notes.append(
                f"{item.name}: {listed(map(repr, unknown))} is not on its scale, and counts as missing."
            )
        distinct, table = _distinct(values)
        items.append(replace(item, values=distinct))
        columns.append(_translate(codes, table, items[-1]))
    ones = np.ones(len(frame))
    return Answers(_stack(columns), tuple(items), ones, ones), notes


def match(answers: Answers, known: Sequence[Item]) -> tuple[Answers, list[str]]:
    """Recode `answers` to the categories of `known`, with a note for each item that has new ones.

    A new category on an ordered scale counts as the nearest known one. Any other counts as missing.
    """
    tables, notes = [], []
    for item, old in zip(answers.items, known, strict=True):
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


def _declares_order(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def _factorize(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each cell's index into the answers that occur, or -1."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        used = np.bincount(codes.astype(np.intp) + 1, minlength=len(column.cat.categories) + 1)[1:] > 0
        table = np.append(np.cumsum(used) - 1, MISSING).astype(codes.dtype)
        return (codes if used.all() else table[codes]), column.cat.categories[used]
    try:
        return pd.factorize(column)
    except TypeError as error:
        raise TypeError(f"In {column.name}, each argument must be a string or a number: {error}.") from error


def _wording(answer: object) -> str:
    return number(answer) if isinstance(answer, float) else str(answer)


def _numbers(name: str, seen: pd.Index) -> Floats:
    """The answers as floats, with NaN for those that are no numbers."""
    if seen.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in {name}.")
    if seen.dtype.kind in "mM":
        raise InputError(f"{name} holds dates or times, not answers. Leave it out.")
    values = np.asarray(pd.to_numeric(seen, errors="coerce"), dtype=float)
    if np.isinf(values).any():
        raise InputError(f"{name} holds infinity, which is no answer. Use NaN for a missing answer.")
    return values


def _describe(name: str, column: pd.Series, seen: pd.Index) -> tuple[Item, Ints]:
    """The item that a column holds, and the code of each answer in `seen`."""
    words: Sequence[str] = ()
    ordered = True
    if _declares_order(column):
        scale = _numbers(name, column.cat.categories)
        if len(scale) and not np.isnan(scale).any() and np.all(np.diff(scale) > 0):
            distinct, table = _distinct(_numbers(name, seen))
            return Item(name, distinct, float(scale[0]), float(scale[-1])), table
        words = [_wording(answer) for answer in column.cat.categories]
    else:
        values = _numbers(name, seen)
        if all(is_off_scale(_wording(answer)) for answer in seen[np.isnan(values)]):
            distinct, table = _distinct(values)
            return Item(name, distinct, 0.0, 0.0), table
        on_scale = sorted({word for word in map(_wording, seen) if not is_off_scale(word)})
        in_order = order_words(on_scale)
        words, ordered = in_order or on_scale, in_order is not None
    place = {word: k + 1.0 for k, word in enumerate(words)}
    distinct, table = _distinct(np.array([place.get(_wording(answer), np.nan) for answer in seen]))
    return Item(name, distinct, 1.0, float(len(words)), tuple(words), ordered), table


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    distinct = np.unique(values[~np.isnan(values)]) + 0.0  # Adding 0 turns -0 into 0.
    return distinct, np.where(np.isnan(values), MISSING, np.searchsorted(distinct, values))


def _translate(codes: Ints, table: Ints, item: Item) -> Ints:
    return np.append(table, MISSING).astype(code_type([item]))[codes]


def _stack(columns: Sequence[Ints]) -> Ints:
    return np.ascontiguousarray(np.array(columns).T)
