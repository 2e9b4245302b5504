"""How well scores keep the Euclidean distances between respondents, without listing all pairs.

A squared distance is a quadratic form in the difference of two rows. For centred rows x with covariance
Σ, the mean over all pairs of a product of two such forms, with matrices A and B, is

    2·mean(x′Ax · x′Bx) + 2·tr(AΣ)·tr(BΣ) + 4·tr(AΣBΣ),

so every sum in S-stress follows exactly from one pass over the rows. A pair weighs the product of its
rows' weights. All `shares` here are weights that add up to 1.
"""

import numpy as np

from ordim.core.arrays import Floats, Ints

_MOST_EXACT_PAIRS = 1_000
_SAMPLED_PAIRS = 8_192
_RIVALS_PER_PAIR = 8


def preservation(rows: Floats, scores: Floats, shares: Floats, rng: np.random.Generator) -> dict[str, float]:
    """What the distances d of the `scores` keep of the distances h of the centred, distinct `rows`.

    S-stress is √(Σ(d² − h²)² / Σh⁴), at d's best scale or with d as it is.
    """
    scores = scores - shares @ scores
    full, reduced = distance_product(rows, rows, shares), distance_product(scores, scores, shares)
    mixed = distance_product(rows, scores, shares)
    return {
        "s_stress": float(np.sqrt(max(1 - mixed**2 / (full * reduced), 0))),
        "unscaled_s_stress": float(np.sqrt(max(1 - (2 * mixed - reduced) / full, 0))),
        "orderings_kept": orderings_kept(rows, scores, shares, rng),
    }


def squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def distance_product(first: Floats, second: Floats, shares: Floats) -> float:
    """The mean over pairs of rows of their squared distance in `first` times that in `second`."""
    a, b = squared_lengths(first), squared_lengths(second)
    covariances = first.T @ (second * shares[:, None])
    return float(2 * shares @ (a * b) + 2 * (shares @ a) * (shares @ b) + 4 * np.sum(covariances**2))


def column_products(columns: Floats, shares: Floats) -> Floats:
    """`distance_product` for every two single columns."""
    weighted = columns * np.sqrt(shares)[:, None]
    covariances = weighted.T @ weighted
    weighted *= columns
    variances = np.diag(covariances)
    return 2 * weighted.T @ weighted + 2 * np.outer(variances, variances) + 4 * covariances**2


def orderings_kept(answers: Floats, scores: Floats, shares: Floats, rng: np.random.Generator) -> float:
    """The share of orderings kept: exact up to 45 rows, and past that to about 0.003, from a sample."""
    n_rows = len(shares)
    if n_rows * (n_rows - 1) // 2 <= _MOST_EXACT_PAIRS:
        first, second = np.triu_indices(n_rows, 1)
        weights, shifts = shares[first] * shares[second], np.arange(1, len(first))
    else:
        first, second = np.searchsorted(np.cumsum(shares[:-1]), rng.random((2, _SAMPLED_PAIRS)))
        weights, shifts = 1.0 * (first != second), np.arange(1, _RIVALS_PER_PAIR + 1)
    # A negative index counts from the end, so each pair meets the pairs before it round a ring.
    rivals = np.arange(len(first)) - shifts[:, None]
    before, after = (_order(rows, first, second, rivals) for rows in (answers, scores))
    weights = weights * weights[rivals] * (before != 0)
    return float(np.sum(weights * (before == after)) / weights.sum()) if weights.any() else 1.0


def _order(rows: Floats, first: Ints, second: Ints, rivals: Ints) -> Floats:
    """1 where a pair is farther apart than its rival, -1 where nearer, and 0 where only rounding differs."""
    distances = squared_lengths(rows[first] - rows[second])
    gaps = distances - distances[rivals]
    return np.sign(gaps) * (np.abs(gaps) > 1e-9)
