"""Putting a column's cells on a scale."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.core.answers import MISSING
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import InputError
from ordim.survey.columns.describing import Column, count_cells
from ordim.survey.columns.scale import Answer, Scale, as_answer, code_index
from ordim.survey.columns.typed import is_own_wording
from ordim.survey.formats.contents import Variable, distinct_cells
from ordim.survey.words.cells import BLANKS, as_number, commas_may_be_thousands, spelling
from ordim.survey.words.wording import is_off_scale, split_number


@dataclass(frozen=True, eq=False)
class Placed:
    """Each cell's place on a scale, or -1, and the cells that became missing, counted by their wording."""

    places: Ints
    off_scale: Counter[str]
    unknown: Counter[str]


def answer_places(column: pd.Series, variable: Variable, scale: Scale) -> Placed:
    """Match cells to the scale's answers: by their words where both have some, and else by code."""
    cells, values = distinct_cells(column)
    by_text = {spelling(answer.text): k for k, answer in enumerate(scale.answers)}
    by_key = {answer.key: k for k, answer in enumerate(scale.answers)}
    by_code = {answer.code: k for k, answer in enumerate(scale.answers) if answer.code is not None}
    missing = {spelling(each) if isinstance(each, str) else each for each in scale.missing}
    answers = [_with_code(as_answer(value, variable)) for value in values]
    by_words = [by_text.get(spelling(a.label), by_key.get(a.key)) if a.label else None for a in answers]
    # Codes that put known words elsewhere than the scale does are another numbering.
    renumbered = any(
        place is not None and answer.code is not None and scale.answers[place].code not in (None, answer.code)
        for answer, place in zip(answers, by_words, strict=True)
    )
    table = np.full(len(values) + 1, MISSING, dtype=np.int16)
    off_scale, unknown, times = Counter[str](), Counter[str](), count_cells(cells, len(values))
    for k, (value, answer, n) in enumerate(zip(values, answers, times, strict=True)):
        if not n or not answer.text or answer.text in BLANKS:
            continue
        place = by_words[k]
        is_listed = spelling(answer.text) in missing or answer.code in missing
        if place is None and (is_listed or variable.declares_missing(value) or is_off_scale(answer.text)):
            is_private = not is_listed and is_own_wording(value, variable, n)
            (unknown if is_private else off_scale)[answer.text] += int(n)
            continue
        if place is None and answer.code is not None and not renumbered:
            place = by_code.get(answer.code, None if answer.label else by_text.get(answer.text))
        if place is None:
            unknown[answer.text] += int(n)
        else:
            table[k] = place
    return Placed(table[cells], off_scale, unknown)


def is_filled(column: pd.Series, variable: Variable) -> Bools:
    """Which cells are not blank, whether or not they hold an answer on the scale."""
    cells, values = distinct_cells(column)
    texts = (as_answer(value, variable).text for value in values)
    return np.array([*(bool(text) and text not in BLANKS for text in texts), False])[cells]


def places_of(columns: Sequence[Column], data: pd.DataFrame) -> Ints:
    """Columns by rows: each answer's place on its column's scale, or -1."""
    return np.array([answer_places(data[c.name], c.variable, c.scale).places for c in columns])


def _with_code(answer: Answer) -> Answer:
    return Answer(split_number(answer.label)[0], answer.label) if answer.code is None else answer


def measurements(
    column: pd.Series, variable: Variable, missing: Sequence[float | str] = ()
) -> tuple[Floats, Counter[str], Counter[str]]:
    """A column as numbers, then its off-scale cells and its cells that are no numbers, which are NaN."""
    cells, values = distinct_cells(column)
    if values.dtype.kind in "iufb":
        numbers = values.to_numpy(dtype=float, copy=True)
    else:
        texts = list(map(str, values))
        if commas_may_be_thousands(texts):
            example = next(text for text in texts if "," in text)
            raise InputError(
                f"{variable.name} holds {example!r}, whose comma may mark decimals or thousands. "
                "Write its numbers with a decimal point and no separators."
            )
        numbers = np.array([as_number(text) for text in texts], dtype=float)
    is_coded = variable.missing_among(numbers, missing)
    off_scale: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    times = count_cells(cells, len(values))
    for k in np.flatnonzero((is_coded | ~np.isfinite(numbers)) & (times > 0)):
        text = as_answer(values[k], variable).text
        is_off = is_coded[k] or text in missing or variable.declares_missing(values[k])
        is_off = is_off or (is_off_scale(text) and not is_own_wording(values[k], variable, times[k]))
        if text and text not in BLANKS:
            (off_scale if is_off else unknown)[text] += int(times[k])
        numbers[k] = np.nan
    return np.append(numbers, np.nan)[cells], off_scale, unknown


def as_categorical(places: Ints, scale: Scale) -> pd.Categorical:
    """Answers whose categories are the scale's labels, or else its codes."""
    categories = code_index(scale.codes) if scale.is_numeric else pd.Index([a.text for a in scale.answers])
    return pd.Categorical.from_codes(places, categories, ordered=scale.level == "ordinal", validate=False)


def with_labels(column: pd.Series, variable: Variable, scale: Scale) -> pd.Series:
    """A column as its reader knows it: numbers, or labels in their order, with NaN for no answer.

    An answer such as "Prefer not to say" stays a category, unless the file declares it missing.
    """
    if scale.is_numeric and column.dtype.kind not in "mM":
        values, _, unknown = measurements(column, variable, scale.missing)
        if all(map(is_off_scale, unknown)):
            is_same = column.dtype.kind in "iuf" and np.isnan(values).sum() == column.isna().sum()
            return column if is_same else pd.Series(values, column.index, name=column.name)
    if not scale.answers:
        return column
    cells, distinct = distinct_cells(column)
    names = {spelling(answer.text): answer.text for answer in scale.answers}
    texts = []
    for value in distinct:
        answer = as_answer(value, variable)
        text, is_bare_code = answer.text, not answer.label and answer.code in scale.missing
        is_given = text not in BLANKS and not variable.declares_missing(value) and not is_bare_code
        texts.append(names.setdefault(spelling(text), text) if is_given else None)
    categories = pd.Index(list(names.values()))
    table = np.append(categories.get_indexer(pd.Index(texts)), MISSING)
    labelled = pd.Categorical.from_codes(table[cells], categories).remove_unused_categories()
    return pd.Series(labelled, column.index, name=column.name)
