"""How a sample was drawn: its strata, and the clusters within them."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from ordim.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Design:
    """The first stage of a sample, which is taken as drawn with replacement within each stratum.

    Some of its rows are a subpopulation: `n_units` still counts those that have no row left.

    Attributes
    ----------
    strata
        Each row's stratum, or -1 where its stratum or cluster is not known.
    clusters
        Each row's cluster, numbered by stratum and then by label. None if people were drawn one by one.
    n_units
        For each stratum, the number of clusters or else people that were drawn in it.
    """

    strata: Ints
    clusters: Ints | None
    n_units: Floats

    @classmethod
    def of(cls, strata: Ints | None, clusters: Ints | None, counts: Floats) -> Self:
        """From codes that are -1 for a blank. A cluster's code need only differ within its stratum."""
        strata = np.zeros(len(counts), dtype=np.int64) if strata is None else strata.astype(np.int64)
        known = (strata >= 0) & (counts > 0) & (True if clusters is None else clusters >= 0)
        strata[known], strata[~known] = np.unique(strata[known], return_inverse=True)[1], -1
        if clusters is None:
            return cls(strata, None, np.bincount(strata[known], counts[known]).astype(float))
        width, nested = int(clusters.max()) + 1, np.full(len(counts), -1)
        distinct, nested[known] = np.unique(strata[known] * width + clusters[known], return_inverse=True)
        return cls(strata, nested, np.bincount(distinct // max(width, 1)).astype(float))

    @property
    def n_lone(self) -> int:
        """The number of strata in which only one unit was drawn."""
        return int(np.sum(self.n_units < 2))

    @property
    def places(self) -> Ints:
        """Each row's cluster, or else its stratum: all that tells it from other rows."""
        return self.strata if self.clusters is None else self.clusters

    def take(self, rows: Ints | Bools | slice) -> Self:
        clusters = None if self.clusters is None else self.clusters[rows]
        return replace(self, strata=self.strata[rows], clusters=clusters)


class Sampled(Protocol):
    """Rows of a sample, such as `Answers`. Every row must have a known place in any design."""

    @property
    def counts(self) -> Floats: ...

    @property
    def design(self) -> Design | None: ...


@dataclass(frozen=True, eq=False)
class People:
    """The same, without any answers."""

    counts: Floats
    design: Design | None


def n_units(sample: Sampled) -> int:
    """The number of these rows' clusters, or else of the rows."""
    clusters = sample.design.clusters if sample.design else None
    return len(sample.counts if clusters is None else np.unique(clusters))


def degrees_of_freedom(sample: Sampled) -> float:
    """The clusters or people drawn in these rows' strata, less the strata. Infinite without a design.

    A subpopulation has fewer than the number of its own clusters or people, and every sample at least 1.
    """
    if (design := sample.design) is None:
        return np.inf
    n_own = sample.counts.sum() if design.clusters is None else len(np.unique(design.clusters))
    return max(1.0, float(min(n_own - 1, np.sum(design.n_units[np.unique(design.strata)] - 1))))
