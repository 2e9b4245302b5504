"""Whether the levels of an R factor are in an order that somebody chose."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

_FEWEST_SHARING = 3
# Where other letters belong depends on the language.
_PLAIN_LETTER = re.compile(r"[A-Za-zА-Яа-яΑ-Ωα-ω]")


def is_alphabetical(levels: Sequence[str]) -> bool:
    """Whether three or more words stand as R sorts them when it is given no levels."""
    if len(levels) < 3 or not all(len(level) > 1 and level[0].isalpha() for level in levels):
        return False
    folded = [re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", level.lower())) for level in levels]
    letters = [re.sub(r"\W", "", level) for level in folded]
    return any(list(texts) == sorted(texts) for texts in (levels, folded, letters))


def is_arranged(factors: Sequence[pd.Categorical]) -> bool:
    """Whether somebody must have typed out the levels that these unordered factors share.

    R and its packages also arrange levels by the alphabet, by first appearance and by frequency.
    """
    if len(factors) < _FEWEST_SHARING:
        return False
    initials = [level[0] for level in factors[0].categories if _PLAIN_LETTER.match(level)]
    if _is_nearly_sorted(initials) or _is_nearly_sorted([letter.lower() for letter in initials]):
        return False
    codes = np.array([factor.codes for factor in factors])
    appearances = [pd.unique(cells[cells >= 0]).tolist() for cells in (codes.ravel(), codes.T.ravel())]
    counts = np.bincount(codes[codes >= 0], minlength=len(factors[0].categories)).tolist()
    return not any(map(_is_sorted, [*appearances, counts]))


def _is_sorted(values: list) -> bool:
    return sorted(values) in (values, values[::-1])


def _is_nearly_sorted(letters: list[str]) -> bool:
    """One level may be out of place: `relevel` moves one to the front, and Czech puts "ch" after "h"."""
    return not letters or any(_is_sorted(letters[:k] + letters[k + 1 :]) for k in range(len(letters)))
