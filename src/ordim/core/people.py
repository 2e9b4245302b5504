"""The rows on which resampling works: people one by one, or merged where they are alike."""

from dataclasses import replace

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints

SMALLEST_GROUP = 5
"""The name and the figures of a smaller group could point to a person."""


def draw_people(answers: Answers, most: int, rng: np.random.Generator) -> tuple[Answers, Ints]:
    """Up to `most` people in random order, one to a row, and the row of `answers` that each came from.

    The draw does not depend on the order of the rows, and a frequency acts as repeated rows.
    """
    rows = np.flatnonzero(answers.informative)
    counts = answers.counts[rows]
    pattern = answers.patterns()[1][rows]
    places = [answers.design.places[rows]] if answers.design else []
    rows = rows[np.lexsort((*places, answers.weights[rows] / counts, pattern))]
    heads = np.ceil(answers.counts.round(9)).clip(1).astype(np.int64)
    ends = np.cumsum(heads[rows])
    rows = rows[np.searchsorted(ends, rng.choice(ends[-1], min(most, ends[-1]), replace=False), "right")]
    people = answers.take(rows)
    return replace(people, weights=people.weights / heads[rows], counts=people.counts / heads[rows]), rows


def merged_rows(answers: Answers, *keys: Floats | Ints) -> Answers:
    """One row for those that agree in all the `keys`, sorted by these, so that the file's order is lost."""
    kind = np.zeros(answers.n_rows, dtype=np.intp)
    for key in keys:
        distinct, rank = np.unique(key, return_inverse=True)
        _, first, kind = np.unique(kind * len(distinct) + rank, return_index=True, return_inverse=True)
    weights, counts = (np.bincount(kind, part).astype(float) for part in (answers.weights, answers.counts))
    return replace(answers.take(first), weights=weights, counts=counts)


def cross_table(first: Ints, second: Ints, shape: tuple[int, int], amounts: Floats) -> Floats:
    """The sum of the rows' `amounts` for each pair of their codes. A code of −1 counts nowhere."""
    known = (first >= 0) & (second >= 0)
    cells = first[known].astype(np.int64) * shape[1] + second[known]
    return np.bincount(cells, amounts[known], shape[0] * shape[1]).reshape(shape).astype(float)


def without_few(figures: Floats, counts: Floats) -> Floats:
    """The figures, with NaN for those of too few people to show. A figure of nobody stays."""
    return np.where((counts > 0) & (counts < SMALLEST_GROUP), np.nan, figures)
