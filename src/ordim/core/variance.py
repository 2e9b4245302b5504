"""Sampling error, for every method: sandwich covariances, bootstrap replicates and folds.

Without a design, people were drawn one by one. With one, a cluster counts as a whole and about the mean of
its stratum. A stratum's only cluster counts about the mean of the whole sample, which errs on the wide side.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf
from scipy.special import stdtrit

from ordim.core.arrays import Floats, Ints, grouped
from ordim.core.cancelling import checkpoint
from ordim.core.design import Design, Sampled, n_units

_ROWS_PER_BLOCK = 2000
_LIKE_SIZES = 10

Contributions = Callable[[Ints], Floats]
"""For these rows, each one's term of some estimates' errors: its influence or score, times its weight.

The terms of all the rows add up to 0. A row that stands for several people has the sum of theirs.
"""


def covariance(sample: Sampled, contributions: Contributions, block: int = _ROWS_PER_BLOCK) -> Floats:
    """The covariance matrix of the sums of the contributions, which are asked for `block` rows at a time.

    Without a design, it adds up over chunks of rows, so that a stream can give it too.
    """
    return sum((sign * (part.T @ part) for sign, part in _roots(sample, contributions, block)), np.zeros(()))


def variances(sample: Sampled, contributions: Contributions, block: int = _ROWS_PER_BLOCK) -> Floats:
    """The diagonal of `covariance`, at the cost of the diagonal alone."""
    parts = (sign * np.einsum("up,up->p", part, part) for sign, part in _roots(sample, contributions, block))
    return np.maximum(sum(parts, np.zeros(())), 0.0)


@dataclass(frozen=True, eq=False)
class CovarianceRoot:
    """A covariance matrix Γ as rows whose outer products, each with its sign, add up to it."""

    rows: Floats
    signs: Floats

    @classmethod
    def of(cls, sample: Sampled, contributions: Contributions, width: int) -> "CovarianceRoot":
        """That of `covariance`, in no more rows than the sample has units, or the matrix has columns."""
        if n_units(sample) < width:
            parts = [(sign, part[part.any(axis=1)]) for sign, part in _roots(sample, contributions, 500)]
            signs = np.concatenate([np.full(len(part), float(sign)) for sign, part in parts])
            return cls(np.concatenate([part for _, part in parts]), signs)
        factor, order, rank, _ = dpstrf(covariance(sample, contributions))
        return cls(np.triu(factor)[:rank, np.argsort(order)], np.ones(rank))

    def take(self, columns: Ints | slice) -> "CovarianceRoot":
        return CovarianceRoot(self.rows[:, columns], self.signs)

    @cached_property
    def diagonal(self) -> Floats:
        return np.maximum(np.einsum("u,up,up->p", self.signs, self.rows, self.rows), 0.0)

    @cached_property
    def trace_of_square(self) -> float:
        if len(self.rows) > self.rows.shape[1]:
            return float(np.sum(self.spread(self.rows) ** 2))
        return float(self.signs @ self._gram**2 @ self.signs)

    def spread(self, mapped: Floats) -> Floats:
        """A′ΓA, from `rows` @ A."""
        return mapped.T @ (mapped if self.signs.min(initial=1) > 0 else self.signs[:, None] * mapped)

    def squared_spread(self, mapped: Floats) -> float:
        """The trace of A′Γ²A, from `rows` @ A."""
        signed = self.signs[:, None] * mapped
        if len(self.rows) > self.rows.shape[1]:
            return float(np.sum((self.rows.T @ signed) ** 2))
        return float(np.vdot(signed, self._gram @ signed))

    @cached_property
    def _gram(self) -> Floats:
        checkpoint()
        return self.rows @ self.rows.T


def critical_value(confidence: float, freedom: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    return float(stdtrit(min(freedom, 1e10), (1 + confidence) / 2))


def replicates(sample: Sampled, n_replicates: int, rng: np.random.Generator) -> Floats:
    """Replicates × rows: what each row's weight and count are multiplied by in a bootstrap sample.

    With a design, this is Rao and Wu's rescaled bootstrap: each stratum draws one unit fewer than it has.
    A stratum's only cluster is left out or doubled, which has the variance that `covariance` gives it.
    """
    counts, design = sample.counts, sample.design
    if design is None:
        n, shares = max(round(counts.sum()), 1), counts / counts.sum()
        if np.all(counts == 1):  # This is several times as fast as a multinomial draw.
            return np.array(
                [np.bincount(rng.integers(n, size=n), None, n) for _ in range(n_replicates)], float
            )
        return rng.multinomial(n, shares, n_replicates) / np.where(shares > 0, n * shares, 1.0)
    unit, strata, sizes = _units(design, counts)
    factors = np.empty((n_replicates, len(sizes)))
    for own in grouped(strata):
        n = design.n_units[strata[own[0]]]
        if n < 2:
            factors[:, own] = 2 * rng.integers(2, size=(n_replicates, 1))
            continue
        # The last share is that of the units outside these rows.
        shares = sizes[own] / max(n, sizes[own].sum())
        drawn = rng.multinomial(round(n) - 1, np.append(shares, max(0, 1 - shares.sum())), n_replicates)
        factors[:, own] = drawn[:, :-1] / ((round(n) - 1) * np.where(shares > 0, shares, 1.0))
    return factors[:, unit]


def folds(sample: Sampled, n_folds: int) -> Ints:
    """Each row's fold, for rows in random order. Clusters stay whole, so a few of them make fewer folds."""
    design = sample.design
    if design is None or design.clusters is None:
        return np.arange(len(sample.counts)) % n_folds
    _, first, cluster = np.unique(design.clusters, return_index=True, return_inverse=True)
    sizes, dealt, filled = np.bincount(cluster, sample.counts), np.empty_like(first), np.zeros(n_folds)
    # Stratum by stratum, each cluster goes to the fold that has the fewest people so far.
    for each in np.lexsort((first, design.strata[first])):
        dealt[each] = filled.argmin()
        filled[dealt[each]] += sizes[each]
    return dealt[cluster]


def exchanged(clusters: Ints, rng: np.random.Generator) -> Ints:
    """For each row, a row to take an answer from, so that whole clusters of like size change places.

    This frees an item from the others, as a shuffle does, and keeps how alike a cluster's people are.
    """
    _, cluster, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    by_size, starts, donor = np.argsort(sizes, kind="stable"), np.cumsum(sizes) - sizes, np.empty_like(sizes)
    runs = np.arange(len(sizes)) * max(1, len(sizes) // _LIKE_SIZES) // len(sizes)
    donor[by_size] = by_size[np.lexsort((rng.random(len(sizes)), runs))]
    rank = np.argsort(np.argsort(cluster, kind="stable")) - starts[cluster]
    mixed = np.lexsort((rng.random(len(cluster)), cluster))
    return mixed[starts[donor[cluster]] + rank % sizes[donor[cluster]]]


def _units(design: Design, counts: Floats) -> tuple[Ints, Ints, Floats]:
    """Each row's unit, and each unit's stratum and the number of clusters or people that it stands for."""
    if design.clusters is None:
        return np.arange(len(counts)), design.strata, counts
    _, first, unit = np.unique(design.clusters, return_index=True, return_inverse=True)
    return unit, design.strata[first], np.ones(len(first))


def _roots(sample: Sampled, contributions: Contributions, block: int) -> Iterator[tuple[int, Floats]]:
    """Matrices whose cross-products add up to the covariance, each with its sign."""
    design = sample.design
    if design is None:
        for _, totals, sizes in _unit_totals(
            np.arange(len(sample.counts)), sample.counts, contributions, block
        ):
            yield 1, totals / np.sqrt(sizes)[:, None]
        return
    unit, strata, sizes = _units(design, sample.counts)
    n = design.n_units
    spare = np.where(n < 2, np.inf, n - 1)
    by_stratum = None
    for units, totals, own_sizes in _unit_totals(unit, sizes, contributions, block):
        own = strata[units]
        yield 1, totals * np.sqrt((1 + 1 / spare[own]) / own_sizes)[:, None]
        by_stratum = np.zeros((len(n), totals.shape[1])) if by_stratum is None else by_stratum
        present, place = np.unique(own, return_inverse=True)
        by_stratum[present] += _summed(place, totals)
    if by_stratum is not None:
        yield -1, by_stratum / np.sqrt(spare)[:, None]


def _unit_totals(
    unit: Ints, sizes: Floats, contributions: Contributions, block: int
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Runs of whole units, with their summed contributions and their sizes."""
    order = np.argsort(unit, kind="stable")
    unit, carried = unit[order], np.zeros(())
    for start in range(0, len(order), block):
        checkpoint()
        own, totals = unit[start : start + block], contributions(order[start : start + block])
        if own[-1] - own[0] + 1 < len(own) or carried.ndim:
            totals = _summed(own - own[0], totals)
            totals[0] += carried
        # A cluster that goes on in the next block waits for it.
        n_whole = len(totals) - (start + block < len(unit) and unit[start + block] == own[-1])
        carried = totals[-1] if n_whole < len(totals) else np.zeros(())
        units = np.arange(own[0], own[0] + n_whole)
        yield units, totals[:n_whole], np.where(sizes[units] > 0, sizes[units], np.inf)


def _summed(places: Ints, values: Floats) -> Floats:
    shape = (places.max(initial=-1) + 1, len(places))
    return sparse.csr_array((np.ones(len(places)), (places, np.arange(len(places)))), shape) @ values
