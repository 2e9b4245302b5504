"""Answers as standardised terms of a linear model: one for a rating, and dummies for a nominal item."""

from collections.abc import Sequence

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints


def standard_terms(answers: Answers, nominal: Sequence[bool]) -> list[Floats]:
    """Answers × terms for each item. The terms have mean 0, and those of an item a total variance of 1."""
    tables: list[Floats] = []
    for item, margin, is_nominal in zip(answers.items, answers.margins(), nominal, strict=True):
        shares = margin / (margin.sum() or 1.0)
        raw = np.eye(item.size) if is_nominal and item.size > 2 else item.values[:, None]
        centred = raw - shares @ raw
        tables.append(centred / (np.sqrt(np.sum(shares @ centred**2)) or 1.0))
    return tables


def rows_of(table: Floats, codes: Ints) -> Floats:
    """Each answer's row of its item's table, and zeros for a blank."""
    return np.vstack([table, np.zeros(table.shape[1])])[codes]
