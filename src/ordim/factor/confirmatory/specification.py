"""A model as the user states it, by the names of its scales and items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import InputError
from ordim.core.text import listed

Pairs = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class Specification:
    """Arrays are items × scales.

    Attributes
    ----------
    keys
        1 or −1 for the items of a scale's score. A factor runs as its score does.
    pattern
        The items that load on a factor: those of its score, and any further cross-loadings.
    pairs
        The items whose residuals may correlate.
    """

    items: tuple[str, ...]
    scales: tuple[str, ...]
    keys: Floats
    pattern: Bools
    pairs: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(
        cls, items: Sequence[str], scales: Sequence[str], keys: Floats, pairs: Pairs = ()
    ) -> "Specification":
        """On those of the `items` that are in a scale."""
        used = [item for item, own in zip(items, keys, strict=True) if own.any()]
        if isinstance(pairs, str) or any(isinstance(pair, str) or len(set(pair)) != 2 for pair in pairs):
            raise InputError("`correlated_residuals` takes pairs of two different items.")
        if unknown := [str(item) for pair in pairs for item in pair if str(item) not in used]:
            raise InputError(f"`correlated_residuals` names {listed(unknown)}, which is in no scale.")
        ordered = (sorted(map(str, pair), key=used.index) for pair in pairs)
        distinct = tuple(dict.fromkeys((first, second) for first, second in ordered))
        return cls(tuple(items), tuple(scales), keys, keys != 0, distinct).on(used)

    @property
    def residual_pairs(self) -> Ints:
        places = [[self.items.index(item) for item in pair] for pair in self.pairs]
        return np.array(places, dtype=np.int64).reshape(-1, 2)

    @property
    def sizes(self) -> Ints:
        """The number of items in each score."""
        return np.count_nonzero(self.keys, axis=0)

    def on(self, items: Collection[str], fewest: int = 1) -> "Specification":
        """With only these items, and only the scales that keep the `fewest` of them."""
        rows = np.array([item in items for item in self.items])
        columns = np.count_nonzero(self.keys[rows], axis=0) >= fewest
        rows &= self.keys[:, columns].any(axis=1)
        kept = tuple(item for item, is_kept in zip(self.items, rows, strict=True) if is_kept)
        return Specification(
            kept,
            tuple(name for name, is_kept in zip(self.scales, columns, strict=True) if is_kept),
            self.keys[np.ix_(rows, columns)],
            self.pattern[np.ix_(rows, columns)],
            tuple(pair for pair in self.pairs if set(pair) <= set(kept)),
        )

    def alone(self, scale: int) -> "Specification":
        """One scale's items, on one factor."""
        keys = self.keys[:, [scale]]
        return replace(self, scales=(self.scales[scale],), keys=keys, pattern=keys != 0).on(self.items)

    def as_one(self) -> "Specification":
        """All the items on one factor."""
        keys = np.where(self.keys.sum(axis=1, keepdims=True) < 0, -1.0, 1.0)
        return replace(self, scales=("all items",), keys=keys, pattern=keys != 0)

    def items_of(self, scale: int) -> list[str]:
        return [item for item, key in zip(self.items, self.keys[:, scale], strict=True) if key]
