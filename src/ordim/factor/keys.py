"""Which items make up each scale, and which of them are turned round."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Item
from ordim.core.arrays import Bools, Floats
from ordim.core.errors import InputError
from ordim.core.moments import smooth
from ordim.core.reversal import directions, signed_name
from ordim.core.text import listed
from ordim.factor.intercept import split

AGAINST = 0.1
"""An item is turned round only if it runs against the others by more than this loading."""


@dataclass(frozen=True, eq=False)
class Declared:
    """Items × scales. `signs` holds the keys that the user gave, and 0 for a scale without any."""

    names: tuple[str, ...]
    members: Bools
    signs: Floats


def declared_scales(
    scales: Mapping[str, Sequence[str]],
    items: Sequence[Item],
    columns: Collection[str],
) -> Declared:
    """The scales on these `items`. They may name any of the `columns`, of which some were left out.

    A sign before a name is the item's key in the file's codes. In a scale that has one, the other items
    count as they were read.
    """
    if not isinstance(scales, Mapping) or not scales or any(isinstance(own, str) for own in scales.values()):
        raise InputError('`scales` must give each name a list of items, as in {"Trust": ["q1", "q2"]}.')
    members, signs = [], []
    for name, own in scales.items():
        stated = dict(signed_name(str(term), columns) for term in own)
        if unknown := [item for item in stated if item not in columns]:
            raise InputError(f"The scale {name} names {listed(unknown)}, which is not among the items.")
        members.append([item.name in stated for item in items])
        if not any(item.name in stated and item.size > 1 for item in items):
            raise InputError(f"The scale {name} has no item whose answers vary.")
        given = np.array([stated.get(item.name, 0) for item in items]) * directions(items)
        signs.append(np.where(given == 0, 1.0, given) * members[-1] * any(stated.values()))
    return Declared(tuple(map(str, scales)), np.array(members).T, np.array(signs).T)


def first_factors(correlations: Floats, members: Bools) -> Floats:
    """The loadings of each scale's items on their one common factor, by principal axes."""
    matrix, loadings = smooth(correlations, members.shape[1]).matrix, np.zeros(members.shape)
    for k, own in enumerate(members.T):
        loadings[own, k] = (
            split(matrix[np.ix_(own, own)], 1, None, 1e-6).loadings[:, 0] if own.sum() > 1 else 1
        )
    return loadings


def keyed(loadings: Floats, members: Bools, signs: Floats | None = None) -> tuple[Floats, Floats]:
    """The keys, and the loadings in their direction. Stated `signs` stand, whatever the loadings."""
    signs = np.zeros(members.shape) if signs is None else signs
    as_keyed = loadings * np.where(signs == 0, 1.0, signs)
    loadings = loadings * [_direction(own[kept]) for own, kept in zip(as_keyed.T, members.T, strict=True)]
    return np.where(signs == 0, np.where(loadings < -AGAINST, -1.0, 1.0) * members, signs), loadings


def _direction(loadings: Floats) -> float:
    """A scale runs as most of its items do, or else as its first."""
    signs = np.sign(loadings) * (np.abs(loadings) > AGAINST)
    return float(np.sign(signs.sum()) or np.sign(loadings[0]) or 1.0)
