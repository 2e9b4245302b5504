"""Judging scores by the distances between pairs of respondents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel
from ordim.measures.dissimilarity import Distance, respondent_distances
from ordim.measures.shepard import Ranked, ranked, spearman, stresses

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
    """The pairs of people: all of them, or a random sample of about `most`.

    `distances` holds theirs by each of the `measures`, and NaN where a pair has none.
    """

    def __init__(
        self, people: Answers, measures: Sequence[Distance], seed: int, most: int = MOST_PAIRS
    ) -> None:
        rng = np.random.default_rng(seed)
        n = people.n_rows
        # The people are in random order, so the pairs within runs of them are a random sample of pairs.
        blocks = np.array_split(np.arange(n), -(-n // _BLOCK))
        chosen = [rng.permutation(len(rows) * (len(rows) - 1) // 2)[: most // len(blocks)] for rows in blocks]
        among = {size: np.array(np.triu_indices(size, 1)) for size in set(map(len, blocks))}
        sides = [
            rows[0] + among[len(rows)].take(own, axis=1) for rows, own in zip(blocks, chosen, strict=True)
        ]
        self.first, self.second = np.hstack(sides)
        self.is_sample = len(self.first) < n * (n - 1) // 2
        self._people, weights = people, people.weights[self.first] * people.weights[self.second]

        def measured(measure: Distance) -> tuple[Floats, Ranked | None]:
            parts = zip(respondent_distances(people, measure, blocks), chosen, strict=True)
            distances = np.concatenate([block[own] for block, own in parts])
            known = weights * ~np.isnan(distances)
            return distances, ranked(np.nan_to_num(distances), known) if known.any() else None

        found = {measure: measured(measure) for measure in measures}
        self.distances = {measure: own[0] for measure, own in found.items()}
        self._originals = {measure: own[1] for measure, own in found.items()}

    def known(self, measure: Distance) -> Ints:
        """The pairs that have this distance."""
        return np.flatnonzero(~np.isnan(self.distances[measure]))

    def n_unpaired(self, measure: Distance) -> float:
        known = self.known(measure)
        return float(np.delete(self._people.counts, np.append(self.first[known], self.second[known])).sum())

    def reduced(self, scores: Floats, distance: ReducedDistance = "euclidean") -> Floats:
        """The distance between the scores of each pair. Scores that have no τb are at 1."""
        if distance == "euclidean":
            distances = np.empty(len(self.first))
            _euclidean(np.array(scores, float, order="C"), self.first, self.second, distances)
            return distances
        a, b = np.triu_indices(scores.shape[1], 1)
        signs = np.sign(scores[:, a] - scores[:, b]).astype(np.int8)
        untied = np.count_nonzero(signs, axis=1).clip(1)
        agreement = np.sum(signs[self.first] * signs[self.second], axis=1)
        return 1 - agreement / np.sqrt(untied[self.first] * untied[self.second])

    def kept(self, reduced: Floats) -> dict[Distance, KeptDistances]:
        order = np.argsort(reduced)
        return {measure: self._kept(own, reduced, order) for measure, own in self._originals.items()}

    def _kept(self, original: Ranked | None, reduced: Floats, order: Ints) -> KeptDistances:
        influence = np.zeros(self._people.n_rows)
        if original is None:
            return KeptDistances(np.nan, influence, np.nan, np.nan)
        theirs = ranked(reduced, original.shares, order)
        correlation, slopes = spearman(original, theirs)
        for side in (self.first, self.second):
            influence += np.bincount(side, slopes, len(influence))
        return KeptDistances(correlation, influence, *stresses(original, theirs))


@kernel
def _euclidean(scores: Floats, first: Ints, second: Ints, distances: Floats) -> None:
    for pair in range(len(distances)):
        one, other, total = scores[first[pair]], scores[second[pair]], 0.0
        for k in range(len(one)):
            total += (one[k] - other[k]) * (one[k] - other[k])
        distances[pair] = np.sqrt(total)
