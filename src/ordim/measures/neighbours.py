"""How well a reduction keeps each respondent's nearest neighbours."""

import numpy as np

from ordim.core.arrays import Floats, Ints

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


def trustworthiness(original: Ints, reduced: Ints, weights: Floats) -> float:
    """Venna and Kaski's measure: 1 if the neighbours in `reduced` are neighbours in `original` too.

    Both are neighbour orders. With the two exchanged, this is continuity.
    """
    n = len(original)
    k = min(N_NEIGHBOURS, (n - 1) // 2)
    ranks = np.zeros((n, n), dtype=np.int32)
    np.put_along_axis(ranks, original, np.arange(1, n, dtype=np.int32), axis=1)
    excess = np.maximum(np.take_along_axis(ranks, reduced[:, :k], axis=1) - k, 0).sum(axis=1)
    return float(1 - 2 * np.average(excess, weights=weights) / (k * (2 * n - 3 * k - 1)))


def neighbour_error(order: Ints, labels: Ints, weights: Floats) -> float:
    """The leave-one-out error of a weighted vote of the nearest neighbours. The nearer ones settle a draw."""
    voters = order[:, :N_VOTERS]
    strength = weights[voters] * (1 + 1e-9 * 0.5 ** np.arange(voters.shape[1]))
    cast = labels[voters]
    support = np.einsum("iab,ib->ia", cast[:, :, None] == cast[:, None, :], strength)
    chosen = cast[np.arange(len(cast)), support.argmax(axis=1)]
    return float(np.average(chosen != labels, weights=weights))
