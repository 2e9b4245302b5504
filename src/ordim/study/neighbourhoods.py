"""Judging scores by neighbours and clusters. These measures need all pairs, so they take a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.measures.clusters import (
    adjusted_rand,
    clusters,
    fuzzy_memberships,
    partition_coefficient,
    silhouette,
)
from ordim.measures.dissimilarity import Distance, respondent_distances
from ordim.measures.neighbours import among, neighbour_error, neighbour_order, trustworthiness

MOST_NEIGHBOURS = 1000
_FEWEST = 5
# With the customary exponent of 2, all the centres run together from about four dimensions up.
# This power makes it 1.25.
_POWER = 4


@dataclass(frozen=True, eq=False)
class _Original:
    """The people who have a distance, their neighbours and their clusters."""

    rows: Ints
    order: Ints
    clusters: Ints


class Neighbourhoods:
    """The neighbours and clusters of the first people under each distance between answers.

    `labels` holds a code for each person, or -1. The nearest neighbours then predict it, not the clusters.
    """

    def __init__(
        self, people: Answers, measures: Sequence[Distance], n_clusters: int, labels: Ints | None
    ) -> None:
        self._rows = np.arange(min(people.n_rows, MOST_NEIGHBOURS))
        self._weights = people.weights
        self._n_clusters = n_clusters
        self._labels = labels
        self._originals: dict[str, _Original] = {}
        for measure in measures:
            distances = squareform(next(respondent_distances(people, measure, [self._rows])))
            rows = np.flatnonzero(np.count_nonzero(~np.isnan(distances), axis=1) > 1)
            if len(rows) >= _FEWEST:
                distances = distances[np.ix_(rows, rows)]
                filled = np.nan_to_num(distances, nan=np.nanmean(distances))
                found = clusters(filled, self._weights[rows], n_clusters)
                self._originals[measure] = _Original(rows, neighbour_order(distances), found)

    def measure(self, scores: Floats) -> dict[str, float]:
        """The measures of everybody's scores, under the names of their columns in the comparison."""
        points, weights = scores[self._rows], self._weights[self._rows]
        distances = squareform(pdist(points))
        memberships = fuzzy_memberships(
            points, weights, clusters(distances, weights, self._n_clusters), _POWER
        )
        fuzzy = memberships.argmax(axis=1)
        values = {
            "partition_coefficient": partition_coefficient(memberships, weights),
            "silhouette": silhouette(distances, fuzzy, weights),
        }
        among_all = neighbour_order(distances)
        for name, original in self._originals.items():
            rows = original.rows
            order = among(among_all, rows)
            values[f"trustworthiness_{name}"] = trustworthiness(original.order, order, weights[rows])
            values[f"continuity_{name}"] = trustworthiness(order, original.order, weights[rows])
            values[f"cluster_agreement_{name}"] = adjusted_rand(fuzzy[rows], original.clusters, weights[rows])
            if self._labels is None:
                values[f"knn_error_{name}"] = neighbour_error(order, original.clusters, weights[rows])
        if self._labels is not None:
            rows = np.flatnonzero(self._labels >= 0)[:MOST_NEIGHBOURS]
            order = neighbour_order(squareform(pdist(scores[rows])))
            values["knn_error"] = neighbour_error(order, self._labels[rows], self._weights[rows])
        return values
