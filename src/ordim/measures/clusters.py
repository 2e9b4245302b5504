"""Clusters of respondents, and how clear and how alike they are. Everything takes weights."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, squareform

from ordim.core.arrays import Floats, Ints

_MOST_STEPS = 200


def clusters(distances: Floats, weights: Floats, n_clusters: int) -> Ints:
    """At most `n_clusters` clusters from a square matrix: Ward's, improved by weighted k-means."""
    labels = fcluster(ward(squareform(distances, checks=False)), n_clusters, "maxclust") - 1
    squares = distances**2
    for _ in range(_MOST_STEPS):
        members = _membership(labels) * weights[:, None]
        members /= members.sum(axis=0)
        to_members = squares @ members
        nearest = np.argmin(to_members - np.sum(members * to_members, axis=0) / 2, axis=1)
        if np.array_equal(nearest, labels):
            break
        labels = nearest
    return labels


def fuzzy_memberships(points: Floats, weights: Floats, start: Ints, exponent: float) -> Floats:
    """Bezdek's fuzzy c-means, from the clusters `start`."""
    memberships = _membership(start)
    floor = 1e-12 * (points.var(axis=0).sum() or 1.0)
    for _ in range(_MOST_STEPS):
        pull = memberships**exponent * weights[:, None]
        squares = cdist(points, pull.T @ points / pull.sum(axis=0)[:, None], "sqeuclidean") + floor
        closeness = (squares.min(axis=1, keepdims=True) / squares) ** (1 / (exponent - 1))
        before, memberships = memberships, closeness / closeness.sum(axis=1, keepdims=True)
        if np.abs(memberships - before).max() < 1e-3:
            break
    return memberships


def partition_coefficient(memberships: Floats, weights: Floats) -> float:
    """From 1 ÷ the number of clusters, when everybody is in all alike, to 1 for crisp clusters."""
    return float(np.average(np.sum(memberships**2, axis=1), weights=weights))


def silhouette(distances: Floats, labels: Ints, weights: Floats) -> float:
    """Rousseeuw's mean silhouette width. Somebody alone in a cluster has width 0."""
    own = _membership(labels).astype(bool)
    if own.shape[1] < 2:
        return np.nan
    members = own * weights[:, None]
    others = members.sum(axis=0) - members
    means = distances @ members / np.where(others > 0, others, np.nan)
    within, between = means[own], np.where(own, np.inf, means).min(axis=1)
    widths = (between - within) / np.maximum(np.maximum(within, between), np.finfo(float).tiny)
    return float(np.average(np.nan_to_num(widths), weights=weights))


def adjusted_rand(first: Ints, second: Ints, weights: Floats) -> float:
    """Hubert and Arabie's agreement of two partitions: 1 if the same, and 0 by chance."""

    def share_together(labels: Ints) -> float:
        alone = weights @ weights
        return float((np.sum(np.bincount(labels, weights) ** 2) - alone) / (weights.sum() ** 2 - alone))

    one, other = share_together(first), share_together(second)
    room = (one + other) / 2 - one * other
    both = share_together(first * (second.max() + 1) + second)
    return (both - one * other) / room if room > 1e-12 else np.nan


def _membership(labels: Ints) -> Floats:
    return (labels[:, None] == np.unique(labels)).astype(float)
