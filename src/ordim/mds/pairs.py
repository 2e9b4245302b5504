"""The input of every MDS solver: weighted pairs of objects."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ordim.core.arrays import Floats, Ints
from ordim.core.memory import require_memory

_BYTES_A_PAIR = 130


@dataclass(frozen=True, eq=False)
class WeightedPairs:
    """Dissimilarities and their weights, with one row for each source.

    The columns are in SciPy's condensed order, and one more follows. Identical objects are merged into
    one, and that last column stands for all the pairs among them: its dissimilarity and distance are 0.
    A missing pair has weight 0.

    Attributes
    ----------
    masses
        What each object weighs.
    """

    dissimilarities: Floats
    weights: Floats
    masses: Floats

    @classmethod
    def of(
        cls,
        condensed: Floats,
        masses: Floats,
        duplicates_weight: float = 0.0,
        pair_weights: Floats | None = None,
    ) -> Self:
        """Pairs that weigh the product of their masses, times `pair_weights`. NaN is a missing pair."""
        condensed = np.atleast_2d(condensed)
        shape = (len(condensed), condensed.shape[1] + 1)
        dissimilarities, weights = np.zeros(shape), np.full(shape, duplicates_weight)
        dissimilarities[:, :-1] = condensed
        equal = np.ptp(masses) == 0
        weights[:, :-1] = masses[0] ** 2 if equal else squareform(np.outer(masses, masses), checks=False)
        if pair_weights is not None:
            weights[:, :-1] *= pair_weights
        missing = np.isnan(dissimilarities) | (weights == 0)
        dissimilarities[missing] = weights[missing] = 0.0
        return cls(dissimilarities, weights, masses)

    @property
    def n_objects(self) -> int:
        return len(self.masses)

    @property
    def n_sources(self) -> int:
        return len(self.weights)

    @property
    def is_complete(self) -> bool:
        return bool(self.weights[:, :-1].all())

    def groups(self) -> Ints:
        """A number for each object, which it shares with those that a chain of known pairs leads to."""
        if self.is_complete:
            return np.zeros(self.n_objects, dtype=int)
        known = squareform(self.weights[:, :-1].any(axis=0))
        hub = known[np.argmax(known.sum(axis=1))]
        # Nearly always everybody is within two steps of one object, which is far quicker to see.
        if known[hub].any(axis=0).all():
            return np.zeros(self.n_objects, dtype=int)
        return connected_components(known, directed=False)[1]


def systematic_sample(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """At most `size` positions, drawn in proportion to `weights`, and the weight that each stands for.

    A position that outweighs the sampling interval is always drawn, and keeps its own weight.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    remaining = np.cumsum(np.sort(weights))[::-1][:size]
    interval = np.min(remaining / np.arange(size, 0, -1))
    chances = np.cumsum(np.minimum(weights / interval, 1.0))
    drawn = np.unique(np.searchsorted(chances[:-1], rng.random() + np.arange(size), side="right"))
    return drawn, np.maximum(weights[drawn], interval)


def duplicate_pairs_weight(masses: Floats, own_squares: Floats) -> Floats:
    """The weight of the pairs within each merged object, given the sum of its members' squared weights."""
    return np.where(masses**2 > own_squares * (1 + 1e-9), (masses**2 - own_squares) / 2, 0.0)


def require_room(n_objects: int, n_sources: int, remedy: str) -> None:
    """Refuse a map whose pairs cannot fit in memory."""
    n_pairs = n_sources * n_objects * (n_objects - 1) // 2
    require_memory(_BYTES_A_PAIR * n_pairs, f"An exact map of {n_objects:,} objects", remedy)
