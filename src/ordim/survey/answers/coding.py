"""From a table of answers, as the user holds it, to coded answers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import MISSING, Answers, Item, code_type
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note, warn
from ordim.core.scales import scale_ends
from ordim.core.text import listed, number
from ordim.survey.answers.ends import is_end, is_usual_range, side_of
from ordim.survey.answers.evidence import Held
from ordim.survey.answers.sampling import Sampling, rescale_weights
from ordim.survey.answers.strays import as_the_reader_has_them, may_hold_strays, refuse_ids
from ordim.survey.answers.tally import Tally, tally_columns
from ordim.survey.answers.turning import mark_of
from ordim.survey.answers.weights import check_total
from ordim.survey.columns.background import SURE_CODES
from ordim.survey.formats.contents import Variable
from ordim.survey.formats.frames import as_frame
from ordim.survey.words.cells import as_number, as_wording, spelling
from ordim.survey.words.wording import LONGEST_SCALE, is_off_scale, order_words


def encode(data: Any, sample_weight: Any = None, survey_weight: Any = None, **design: Any) -> Answers:
    """Code a table of answers. Words that have no certain order give an item that is not `ordered`.

    The other arguments are those of `Sampling`. `survey_weight` is rescaled to mean 1 over those who
    answered. A column that one of them names is no item. What is taken for no answer is warned.
    """
    answers, notes = encode_with_notes(data, Sampling(sample_weight, survey_weight, **design))
    warn(notes)
    return answers


def encode_with_notes(data: Any, sampling: Sampling) -> tuple[Answers, list[Note]]:
    """The answers as `encode` gives them, and the notes on those that became missing."""
    if isinstance(data, Answers):
        return data, []
    frame, counts, survey_weights, design = sampling.split(as_frame(data))
    if counts is not None:
        check_total("`sample_weight`", counts)
    for name, weights in (("sample_weight", counts), ("survey_weight", survey_weights)):
        if weights is not None and not weights.any():
            raise InputError(f"`{name}` is zero in every row: at least one weight must be non-zero.")
    columns, tallies = zip(*tally_columns(frame, counts), strict=True)
    items, tables, notes = read_tallies(tallies, lambda: frame, marked=mark_of(frame).questions)
    items = [_with_offset(item, mark_of(frame).ends.get(item.name)) for item in items]
    counts = np.ones(len(frame)) if counts is None else counts
    answers = Answers(_stack(columns, tables, items), tuple(items), counts, counts, design)
    if survey_weights is None:
        return answers, notes
    return rescale_weights(replace(answers, weights=counts * survey_weights)), notes


def _with_offset(item: Item, ends: Sequence[float] | None) -> Item:
    """`ends` are the codes that the reader found, which hold unless the categories were changed since."""
    return replace(item, offset=ends[0] - 1) if ends and len(item.labels) == ends[1] - ends[0] + 1 else item


def read_tallies(
    tallies: Sequence[Tally],
    rows: Callable[[], pd.DataFrame],
    variables: Mapping[str, Variable] | None = None,
    marked: Collection[str] = (),
) -> tuple[list[Item], list[Ints], list[Note]]:
    """The items of these columns, the code of every answer that was seen, and notes.

    `rows` gives the table, or rows of it that hold every answer, if the reader has to see them. It need
    not see the `marked` columns, which it has read before.
    """
    items, tables = _describe_all(tallies)
    if all(tally.name in marked for tally in tallies):
        return items, tables, []
    refuse_ids(tallies)
    if not (variables or may_hold_strays(items, tallies, rows)):
        return items, tables, []
    tallies, notes = as_the_reader_has_them(tallies, rows(), variables or {})
    return *_describe_all(tallies), notes


def _describe_all(tallies: Sequence[Tally]) -> tuple[list[Item], list[Ints]]:
    described = [_describe_kept(column) for column in tallies]
    items, tables = [item for item, _ in described], [table for _, table in described]
    margins = [
        np.bincount(table + 1, column.frequencies, item.size + 1)[1:].astype(float)
        for column, (item, table) in zip(tallies, described, strict=True)
    ]
    bare = [j for j, column in enumerate(tallies) if column.declared is None and not items[j].labels]
    found = scale_ends(
        [items[j].values[margins[j] > 0] for j in bare], [margins[j][margins[j] > 0] for j in bare]
    )
    ends = dict(zip(bare, found, strict=True))
    for j, (item, column) in enumerate(zip(items, tallies, strict=True)):
        low, high = ends.get(j, (item.low, item.high))
        item = replace(item, reversed=column.reversed, pivot=column.pivot, missing=column.missing)
        shares = _shares(item.values - low, margins[j], high - low)
        items[j] = replace(item, low=low, high=high, shares=shares)
    return items, tables


def _shares(places: Floats, margin: Floats, last: float) -> tuple[float, ...]:
    """The share of the answers at each point of a short scale."""
    places, margin = places[margin > 0], margin[margin > 0]
    if last > LONGEST_SCALE or not len(margin) or np.any(places % 1):
        return ()
    return tuple(np.bincount(places.astype(int), margin / margin.sum(), int(last) + 1).round(4).tolist())


def encode_like(frame: pd.DataFrame, known: Sequence[Item]) -> tuple[Answers, list[Note]]:
    """Code new answers on the scales of `known`, one item for each column in order.

    Returns the answers, with the categories that occur in them, and a note for each item in which an
    answer is neither on the scale nor an end of it that nobody chose before. Such an answer is missing.
    """
    items, columns, tables, notes = [], [], [], []
    for item, (codes, held) in zip(known, tally_columns(frame), strict=True):
        values = _values_like(item, held)
        lost = [word for word in map(as_wording, held.seen[np.isnan(values)]) if not is_off_scale(word)]
        if unknown := [word for word in lost if item.labels or as_number(word) is None]:
            fate = (
                "is not on its scale, and counts" if len(unknown) == 1 else "are not on its scale, and count"
            )
            notes.append(Note("off-scale", f"{item.name}: {listed(map(repr, unknown))} {fate} as missing."))
        codes_lost = [as_number(word) for word in lost if not item.labels]
        if beside := [code for code in codes_lost if code is not None and code not in item.missing]:
            notes.append(new_answers_note(item, np.array(beside), "missing"))
        distinct, table = _distinct(values)
        items.append(replace(item, values=distinct))
        columns.append(codes)
        tables.append(table)
    ones = np.ones(len(frame))
    return Answers(_stack(columns, tables, items), tuple(items), ones, ones), notes


def held_like(frame: pd.DataFrame, known: Sequence[Item]) -> tuple[list[Held], list[dict[float, float]]]:
    """What new columns hold beside the scales of `known`, and how often they hold each answer."""
    held, counts = [], []
    for item, (_, tally) in zip(known, tally_columns(frame), strict=True):
        values = _values_like(item, tally)
        is_answer = ~np.isnan(values)
        own: dict[float, float] = {}
        for value, n in zip(values[is_answer].tolist(), tally.frequencies[is_answer].tolist(), strict=True):
            own[value] = own.get(value, 0) + n
        counts.append(own)
        is_rating = not item.labels and item.is_rating and is_usual_range(item.low, item.high)
        is_other = ~is_answer | (is_rating & ((values < item.low) | (values > item.high)))
        others = {
            as_wording(_as_given(tally, answer)): n
            for answer, n in zip(tally.seen[is_other], tally.frequencies[is_other].tolist(), strict=True)
            if as_number(as_wording(answer)) not in item.missing
        }
        each = Held(item.name, float(tally.frequencies[~is_other].sum()), others)
        low, high = (item.low in own, item.high in own)[:: -1 if tally.reversed else 1]
        held.append(replace(each, ends=(item.low, item.high), used_ends=(low, high)) if is_rating else each)
    return held, counts


def _values_like(item: Item, held: Tally) -> Floats:
    """The value of each answer that was seen, or NaN. A word beyond an end of the scale gets that end's."""
    if item.labels:
        values = _places(item.labels, held.seen)
        for k in np.flatnonzero(np.isnan(values)) if item.ordered else ():
            if side := side_of(as_wording(held.seen[k]), item.labels):
                values[k] = item.low if side < 0 else item.high
        return values
    values = _numbers(item.name, held.seen).copy()
    for k in np.flatnonzero((values < item.low) | (values > item.high)):
        code = _as_given(held, values[k]) if held.pivot else values[k]
        is_code = item.is_rating or code in SURE_CODES
        if code in item.missing or (is_code and not is_end(code, item.low, item.high)):
            values[k] = np.nan
    return values


def _as_given(held: Tally, answer: Any) -> Any:
    return held.pivot - answer if held.pivot is not None and isinstance(answer, float) else answer


def match(answers: Answers, known: Sequence[Item]) -> tuple[Answers, list[Note]]:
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
        if new.any():
            fate = "the nearest known answer" if old.ordered else "missing"
            notes.append(new_answers_note(item, item.values[new], fate))
        tables.append(np.where(new & (not old.ordered), MISSING, nearest))
    return answers.recode(known, tables), notes


def new_answers_note(item: Item, values: Floats, fate: str) -> Note:
    words = listed(repr(item.wording(value)) if item.labels else number(value) for value in values)
    text = f"{item.name}: the answer {words} did not occur in the fit, and counts as {fate}."
    return Note("new-answers", text)


def _numbers(name: str, seen: np.ndarray) -> Floats:
    """The answers as floats, with NaN for those that are no numbers."""
    try:
        values = seen if seen.dtype.kind == "f" else np.asarray(pd.to_numeric(seen, errors="coerce"), float)
    except OverflowError as error:
        raise InputError(f"{name} holds a number of hundreds of digits, which is no answer.") from error
    if np.isinf(values).any():
        raise InputError(f"{name} holds infinity, which is no answer. Use NaN for a missing answer.")
    return values


def _places(labels: Sequence[str], seen: np.ndarray) -> Floats:
    """Each answer's place among the labels, from 1, or NaN. Case and stray spaces are forgiven."""
    place = {label: k + 1.0 for k, label in enumerate(labels)}
    words = [as_wording(answer) for answer in seen]
    if unknown := set(words) - place.keys():
        spelled = {spelling(label): k for label, k in place.items()}
        place |= {word: spelled.get(spelling(word), np.nan) for word in unknown}
    return np.array([place[word] for word in words])


def _usual_spellings(column: Tally) -> list[str]:
    """The answers on the scale, each in its commonest spelling, in alphabetical order."""
    usual: dict[str, str] = {}
    for _, word in sorted(zip(-column.frequencies, map(as_wording, column.seen), strict=True)):
        if not is_off_scale(word):
            usual.setdefault(spelling(word), word)
    return sorted(usual.values())


def _describe_kept(column: Tally) -> tuple[Item, Ints]:
    if column.is_stray is None:
        return _describe(column)
    kept = ~column.is_stray
    item, codes = _describe(replace(column, seen=column.seen[kept], frequencies=column.frequencies[kept]))
    table = np.full(len(kept), MISSING)
    table[kept] = codes
    return item, table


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
        words = [as_wording(answer) for answer in column.declared]
    else:
        values = _numbers(name, seen)
        if all(is_off_scale(as_wording(answer)) for answer in seen[np.isnan(values)]):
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
