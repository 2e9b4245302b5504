"""Names for the array types, and the grouping of an array's positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def grouped(labels: Ints) -> list[Ints]:
    """For each label that occurs, from the lowest, its positions in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
