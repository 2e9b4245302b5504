"""Labelled answers as numbers, for a column beside the items."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ordim.core.errors import InputError
from ordim.core.text import clipped
from ordim.survey.columns.scale import Scale
from ordim.survey.words.cells import as_number, as_wording, spelling
from ordim.survey.words.wording import is_off_scale, split_number

_FEWEST_POINTS = 5


def shows_numbers(scale: Scale) -> bool:
    """Whether people saw a row of numbers, as on a scale from 0 to 10 with words at its ends."""
    answers = scale.answers
    if len(answers) < _FEWEST_POINTS or len(scale.codes) < len(answers):
        return False
    n_bare = sum(not answer.label for answer in answers)
    n_numbered = sum(split_number(answer.label)[0] == answer.code for answer in answers if answer.label)
    is_even = bool(np.all(np.abs(np.diff(scale.codes)) == 1))
    return 2 * n_bare > len(answers) or (is_even and n_bare + n_numbered == len(answers) > 7)


def scale_points(scale: Scale) -> dict[str, float]:
    """The number for each answer: its code, or else its place from 1. Empty if the answers have neither."""
    if len(scale.codes) == len(scale.answers):
        return {answer.text: code for answer, code in zip(scale.answers, scale.codes, strict=True)}
    return {answer.text: k + 1.0 for k, answer in enumerate(scale.answers) if scale.level == "ordinal"}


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
