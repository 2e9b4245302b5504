"""How well a reduction keeps each respondent's nearest neighbours."""

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel

N_NEIGHBOURS = 10
N_VOTERS = 5


def neighbour_order(distances: Floats) -> Ints:
    """For each row of a square matrix, the others from nearest to farthest.

    Equal distances go by position, and missing ones come last.
    """
    n = len(distances)
    # The bits of a positive float sort as it does, which leaves room below them for the position.
    keys = np.abs(distances).astype(np.float32).view(np.int32).astype(np.int64) << 32 | np.arange(n)
    np.fill_diagonal(keys, -1)
    keys.sort(axis=1)
    return (keys[:, 1:] & 0xFFFFFFFF).astype(np.int32)


def among(order: Ints, rows: Ints) -> Ints:
    """The `neighbour_order` of only these rising rows."""
    if len(rows) == len(order):
        return order
    places = np.full(len(order), -1, np.int32)
    places[rows] = np.arange(len(rows))
    own = places.take(order[rows])
    return own[own >= 0].reshape(len(rows), -1)


def trustworthiness(original: Ints, reduced: Ints, weights: Floats) -> float:
    """Venna and Kaski's measure: 1 if the neighbours in `reduced` are neighbours in `original` too.

    Both are neighbour orders. With the two exchanged, this is continuity.
    """
    n = len(original)
    k = min(N_NEIGHBOURS, (n - 1) // 2)
    excess = np.zeros(n)
    _excess_ranks(original, reduced, k, excess)
    return float(1 - 2 * np.average(excess, weights=weights) / (k * (2 * n - 3 * k - 1)))


def neighbour_error(order: Ints, labels: Ints, weights: Floats) -> float:
    """The leave-one-out error of a weighted vote of the nearest neighbours. The nearer ones settle a draw."""
    voters = order[:, :N_VOTERS]
    strength = weights[voters] * (1 + 1e-9 * 0.5 ** np.arange(voters.shape[1]))
    cast = labels[voters]
    support = np.einsum("iab,ib->ia", cast[:, :, None] == cast[:, None, :], strength)
    chosen = cast[np.arange(len(cast)), support.argmax(axis=1)]
    return float(np.average(chosen != labels, weights=weights))


@kernel
def _excess_ranks(original: Ints, reduced: Ints, k: int, excess: Floats) -> None:
    """For each row, by how much the original ranks of its k nearest in `reduced` pass k."""
    ranks = np.zeros(len(original), np.int64)
    for i in range(len(original)):
        for place in range(original.shape[1]):
            ranks[np.uint32(original[i, place])] = place + 1
        for place in range(k):
            excess[i] += max(ranks[reduced[i, place]] - k, 0)
