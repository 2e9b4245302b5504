"""The agreement of two solutions, whatever their rotation."""

import numpy as np
from scipy.linalg import orthogonal_procrustes

from ordim.core.arrays import Floats


def procrustes_agreement(first: Floats, second: Floats, weights: Floats) -> float:
    """The correlation of two sets of scores after the best shift, rotation and stretch: 0 to 1."""
    a, b = ((x - np.average(x, axis=0, weights=weights)) * np.sqrt(weights)[:, None] for x in (first, second))
    size = np.linalg.norm(a) * np.linalg.norm(b)
    return float(np.linalg.norm(a.T @ b, "nuc") / size) if size > 0 else np.nan


def congruence(loadings: Floats, target: Floats) -> Floats:
    """Tucker's congruence of each column with the target's, after rotation towards the target."""
    turned = loadings @ orthogonal_procrustes(loadings, target)[0]
    sizes = np.linalg.norm(turned, axis=0) * np.linalg.norm(target, axis=0)
    return np.sum(turned * target, axis=0) / np.where(sizes > 0, sizes, np.nan)
