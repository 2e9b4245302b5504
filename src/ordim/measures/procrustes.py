"""The agreement of two solutions, whatever their rotation."""

import numpy as np

from ordim.core.arrays import Floats


def procrustes_agreement(first: Floats, second: Floats, weights: Floats) -> float:
    """The correlation of two sets of scores after the best shift, rotation and stretch: 0 to 1."""
    a, b = ((x - np.average(x, axis=0, weights=weights)) * np.sqrt(weights)[:, None] for x in (first, second))
    return congruence(a, b)


def congruence(first: Floats, second: Floats) -> float:
    """Tucker's, of two matrices with the same rows, after the best rotation of one to the other."""
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.linalg.norm(first.T @ second, "nuc") / size) if size > 0 else np.nan
