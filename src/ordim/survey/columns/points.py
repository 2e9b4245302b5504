"""A labelled column beside the items as numbers, and a later wave's column as a fit had it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ordim.core.errors import InputError
from ordim.core.text import clipped
from ordim.survey.columns.scale import Scale
from ordim.survey.formats.contents import Variable
from ordim.survey.words.cells import as_number, as_wording, spelling
from ordim.survey.words.wording import is_off_scale, is_scale_wording, order_words, split_number

_FEWEST_POINTS = 5
_MOST_WORDED_POINTS = 7


def seen_numbers(scale: Scale) -> dict[str, float]:
    """Each answer's number, if people saw a row of numbers, such as 0 to 10 with words at its ends.

    The file may have other codes, such as 1 to 11.
    """
    answers, codes = scale.answers, np.array(scale.codes)
    if len(answers) < _FEWEST_POINTS or len(codes) < len(answers):
        return {}
    numbers = np.array([split_number(answer.text)[0] for answer in answers], dtype=float)
    n_bare = sum(as_number(answer.text) is not None for answer in answers)
    is_even = bool(np.all(np.abs(np.diff(codes)) == 1))
    is_numbered = is_even and len(answers) > _MOST_WORDED_POINTS and not np.isnan(numbers).any()
    if 2 * n_bare <= len(answers) and not is_numbered:
        return {}
    known = ~np.isnan(numbers)
    for sign in (1, -1):
        if not np.ptp(shifts := (numbers - sign * codes)[known]):
            return dict(
                zip((answer.text for answer in answers), (sign * codes + shifts[0]).tolist(), strict=True)
            )
    return (
        dict(zip((answer.text for answer in answers), numbers.tolist(), strict=True)) if known.all() else {}
    )


def scale_points(scale: Scale) -> dict[str, float]:
    """Each answer's number as it was seen, or else its code, or else its place from 1 in a certain order."""
    if seen := seen_numbers(scale):
        return seen
    if len(scale.codes) == len(scale.answers):
        return {answer.text: code for answer, code in zip(scale.answers, scale.codes, strict=True)}
    return {answer.text: k + 1.0 for k, answer in enumerate(scale.answers) if scale.level == "ordinal"}


def shows_order(scale: Scale) -> bool:
    """Whether the labels suggest an order. The codes of parties or of jobs have one too, and mean none."""
    texts = [answer.text for answer in scale.answers]
    is_rated = 3 * sum(map(is_scale_wording, texts)) > 2 * len(texts) and len(texts) > 3
    return (
        len(texts) < 3
        or is_rated
        or any(as_number(text) is not None for text in texts)
        or bool(order_words(texts))
    )


def code_labels(variable: Variable, scale: Scale) -> dict[float, str]:
    """The answer for which each code stands. A code that is declared missing has an empty one."""
    labels = {answer.code: answer.text for answer in scale.answers if answer.code is not None}
    others = {code: text for code, text in variable.value_labels.items() if isinstance(code, float)}
    return {**others, **labels, **{code: "" for code in others if variable.declares_missing(code)}}


def as_labels(column: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """A column of bare codes as the labels that they had. Any other column stays as it is."""
    if column.dtype.kind not in "iuf" or not labels:
        return column
    seen = set(column.dropna().astype(float))
    if any(as_number(text) not in (None, code) for code, text in labels.items()):
        numbers = {split_number(text)[0] if text else code for code, text in labels.items()}
        if (seen <= numbers) == (seen <= labels.keys()):
            raise InputError(
                f"The labels of {column.name} were numbers other than its codes, and this wave does not show "
                "which of the two it holds. Give it its value labels."
            )
        if seen <= numbers:
            return column
    return column.astype(object).map({code: labels.get(code, as_wording(code)) or None for code in seen})


def on_points(column: pd.Series, points: Mapping[str, float]) -> pd.Series:
    """The column as numbers. An answer such as "Don't know" is blank, and any other word is refused."""
    known = {spelling(text): value for text, value in points.items()}
    codes, seen = pd.factorize(column)
    values = []
    for text in map(as_wording, seen):
        value = known.get(spelling(text), as_number(text))
        if value is None and not is_off_scale(text):
            raise InputError(
                f"{column.name} counts as a number, and its answer {clipped(text)!r} has no place on that "
                "scale. Recode it, or make it blank."
            )
        values.append(np.nan if value is None else value)
    return pd.Series(np.append(values, np.nan)[codes], column.index, name=column.name)
