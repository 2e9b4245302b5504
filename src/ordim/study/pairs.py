"""Judging scores by the distances between pairs of respondents."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.measures.dissimilarity import Distance, respondent_distances
from ordim.measures.shepard import ranked, spearman, stresses

ReducedDistance = Literal["euclidean", "kendall"]

MOST_PAIRS = 500_000
_BLOCK = 1000


@dataclass(frozen=True, eq=False)
class KeptDistances:
    """How well the scores' distances keep the order of the answers' distances.

    Attributes
    ----------
    influence
        The derivative of `spearman` by the logarithm of each person's weight.
    """

    spearman: float
    influence: Floats
    stress: float
    sstress: float


class Pairs:
    """The pairs of people that have a distance: all of them, or a random sample of about `most`."""

    def __init__(self, people: Answers, measure: Distance, seed: int, most: int = MOST_PAIRS) -> None:
        rng = np.random.default_rng(seed)
        n = people.n_rows
        # The people are in random order, so the pairs within runs of them are a random sample of pairs.
        blocks = np.array_split(np.arange(n), -(-n // _BLOCK))
        parts = []
        for rows in blocks:
            first, second = np.triu_indices(len(rows), 1)
            chosen = rng.permutation(len(first))[: most // len(blocks)]
            distances = respondent_distances(people, measure, rows)
            parts.append((rows[first[chosen]], rows[second[chosen]], distances[chosen]))
        first, second, distances = map(np.concatenate, zip(*parts, strict=True))
        known = ~np.isnan(distances)
        self.is_sample = len(first) < n * (n - 1) // 2
        self.first: Ints = first[known]
        self.second: Ints = second[known]
        self.distances: Floats = distances[known]
        self.n_unpaired = float(np.delete(people.counts, np.append(self.first, self.second)).sum())
        self._n_people = n
        self._weights = people.weights[self.first] * people.weights[self.second]
        self._original = ranked(self.distances, self._weights) if known.any() else None

    def reduced(self, scores: Floats, distance: ReducedDistance = "euclidean") -> Floats:
        """The distance between the scores of each pair. Scores that have no τb are at 1."""
        if distance == "euclidean":
            gaps = scores.take(self.first, axis=0) - scores.take(self.second, axis=0)
            return np.sqrt(np.einsum("pk,pk->p", gaps, gaps))
        a, b = np.triu_indices(scores.shape[1], 1)
        signs = np.sign(scores[:, a] - scores[:, b]).astype(np.int8)
        untied = np.count_nonzero(signs, axis=1).clip(1)
        agreement = np.sum(signs[self.first] * signs[self.second], axis=1)
        return 1 - agreement / np.sqrt(untied[self.first] * untied[self.second])

    def kept(self, reduced: Floats) -> KeptDistances:
        if self._original is None:
            return KeptDistances(np.nan, np.zeros(self._n_people), np.nan, np.nan)
        theirs = ranked(reduced, self._weights)
        correlation, slopes = spearman(self._original, theirs)
        influence = np.zeros(self._n_people)
        for side in (self.first, self.second):
            influence += np.bincount(side, slopes, self._n_people)
        return KeptDistances(correlation, influence, *stresses(self._original, theirs))
