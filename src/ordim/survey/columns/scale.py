"""An answer scale: the answers in order, and those that are off it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.text import number
from ordim.survey.formats.contents import Variable
from ordim.survey.words.cells import as_number, spelling, tidy
from ordim.survey.words.wording import answer_codes, is_off_scale, order_coded, order_words, split_number

ScaleLevel = Literal["ordinal", "nominal", "measurement"]

MOST_POINTS = 11
"""The longest rating scale that is recognised from its numbers alone: 0 to 10."""
WELL_USED = 20
"""So many answers at a code make it unlikely that the next one is on the scale and nobody chose it."""
_LETTERED_CODE = re.compile(r"[A-Za-z]{1,3}([0-9]{1,3})")


@dataclass(frozen=True)
class Answer:
    """A code, a label, or both."""

    code: float | None = None
    label: str = ""

    @property
    def text(self) -> str:
        return self.label or ("" if self.code is None else number(self.code))

    @cached_property
    def key(self) -> str:
        """What this answer shares with the same one in another column: its words, or else its code."""
        code, words = split_number(self.label) if self.label else (self.code, "")
        return spelling(words) if words or code is None else number(code)


@dataclass(frozen=True)
class Scale:
    """The answers from the low end to the high, and the codes and words that mean no answer."""

    answers: tuple[Answer, ...] = ()
    missing: tuple[float | str, ...] = ()
    level: ScaleLevel = "ordinal"

    @cached_property
    def codes(self) -> tuple[float, ...]:
        return tuple(answer.code for answer in self.answers if answer.code is not None)

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(answer.key for answer in self.answers)

    @property
    def is_numeric(self) -> bool:
        """Whether the answers are rising numbers without labels."""
        return not any(answer.label for answer in self.answers) and list(self.codes) == sorted(self.codes)

    def outline(self) -> str:
        """The scale in a few words."""
        if self.level == "measurement":
            return "measurements"
        texts = [answer.text for answer in self.answers]
        if self.level == "nominal":
            return "no certain order"
        return " … ".join([texts[0], texts[-1]]) if len(texts) > 2 else ", ".join(texts)


def as_answer(value: object, variable: Variable) -> Answer:
    """What a cell says, with the label that the file gives to its value."""
    if isinstance(value, bool | np.bool_):
        return Answer(float(value), str(value))
    if isinstance(value, int) and value.bit_length() > 1000:
        return Answer(np.inf)
    key: float | str = float(value) + 0.0 if isinstance(value, Real) else str(value)
    code = key if isinstance(key, float) else as_number(key)
    given = variable.value_labels.get(key)
    if given is None:
        return Answer(code, "" if code is not None else tidy(str(key)))
    if code is None and (lettered := _LETTERED_CODE.fullmatch(str(key))):
        code = float(lettered[1])
    label = tidy(given)
    if code is None:
        return Answer(None, label)
    if as_number(label) == code or (is_off_scale(label) and not any(map(str.isalnum, label))):
        return Answer(code)
    # Codes that share a label are still different answers.
    is_shared = list(variable.value_labels.values()).count(given) > 1 and not is_off_scale(label)
    return Answer(code, f"{label} #{number(code)}" if is_shared else label)


def labelled_answers(labels: Mapping[float, str]) -> tuple[Answer, ...]:
    """Codes with their labels, in order. A scale that is not labelled throughout has no gaps."""
    codes = sorted(labels)
    is_short = codes[-1] - codes[0] < MOST_POINTS and not any(code % 1 for code in codes)
    only_ends = len(codes) == 2 and codes[1] - codes[0] > 2
    if is_short and (only_ends or not all(labels.values())):
        return tuple(Answer(float(k), labels.get(k, "")) for k in range(int(codes[0]), int(codes[-1]) + 1))
    distinct = {labels[code] or number(code): code for code in codes}
    return tuple(
        Answer(distinct[text], text if labels[distinct[text]] else "") for text in order_coded(distinct)
    )


def worded_answers(texts: Sequence[str]) -> tuple[Answer, ...] | None:
    """Answers in words in their order, with any codes that they hold, or None if it is not certain."""
    in_order = order_words(texts)
    if in_order is None:
        return None
    codes = answer_codes(texts) or {}
    if codes and any(not split_number(text)[1] for text in texts):
        return labelled_answers(
            {code: text if as_number(text) is None else "" for text, code in codes.items()}
        )
    return tuple(
        Answer(codes.get(text), text) if as_number(text) is None else Answer(as_number(text))
        for text in in_order
    )


def code_index(codes: Any) -> pd.Index:
    """Codes as the categories of an item: integers, if all are whole."""
    values = np.asarray(codes, dtype=float)
    return pd.Index(values if np.any(values % 1) else values.astype(np.int64))
