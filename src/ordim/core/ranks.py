"""Answers as mid-ranks."""

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats


def mid_ranks(margin: Floats) -> Floats:
    """Each category's mid-rank, as a share of the answers, with mean 0."""
    return (np.cumsum(margin, axis=-1) - margin / 2) / margin.sum(axis=-1, keepdims=True) - 0.5


def standard_ranks(people: Answers) -> Floats:
    """The standardised mid-ranks, with 0 for a blank."""
    tables = []
    for margin in people.margins():
        ranks = mid_ranks(margin) if margin.any() else margin
        tables.append(ranks / max(float(np.sqrt(margin @ ranks**2 / (margin.sum() or 1.0))), 1e-6))
    return people.lookup(tables, missing=0.0)
