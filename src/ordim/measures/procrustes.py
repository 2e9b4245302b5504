"""The agreement of two solutions, whatever their rotation."""

import numpy as np

from ordim.core.arrays import Floats


def procrustes_agreement(first: Floats, second: Floats, weights: Floats) -> float:
    """The correlation of two sets of scores after the best shift, rotation and stretch: 0 to 1."""
    a, b = ((x - np.average(x, axis=0, weights=weights)) * np.sqrt(weights)[:, None] for x in (first, second))
    size = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.linalg.norm(a.T @ b, "nuc") / size) if size > 0 else np.nan
