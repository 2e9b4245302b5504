"""Clusters of respondents, and how clear and how alike they are. Everything takes weights."""

import math

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, squareform

from ordim.core.arrays import Floats, Ints

_MOST_STEPS = 200


def clusters(distances: Floats, weights: Floats, n_clusters: int) -> Ints:
    """At most `n_clusters` clusters from a square matrix: Ward's, improved by weighted k-means."""
    labels = fcluster(ward(squareform(distances, checks=False)), n_clusters, "maxclust") - 1
    members = _membership(labels) * weights[:, None]
    sums = (distances**2) @ members
    for _ in range(_MOST_STEPS):
        sizes = members.sum(axis=0)
        to_members = sums / np.where(sizes > 0, sizes, np.nan)
        nearest = np.nanargmin(to_members - np.sum(members * to_members, axis=0) / (2 * sizes), axis=1)
        if not len(moved := np.flatnonzero(nearest != labels)):
            break
        now = np.eye(len(sizes))[nearest[moved]] * weights[moved, None]
        sums += (distances[moved] ** 2).T @ (now - members[moved])
        labels, members[moved] = nearest, now
    return np.unique(labels, return_inverse=True)[1]


def fuzzy_memberships(points: Floats, weights: Floats, start: Ints, power: int) -> Floats:
    """Bezdek's fuzzy c-means with the exponent 1 + 1 / `power`, from the clusters `start`."""
    memberships = pull = np.ascontiguousarray(_membership(start).T)
    floor = 1e-12 * (points.var(axis=0).sum() or 1.0)
    for _ in range(_MOST_STEPS):
        pull = pull * weights
        squares = cdist(pull @ points / pull.sum(axis=1, keepdims=True), points, "sqeuclidean") + floor
        ratios = squares.min(axis=0) / squares
        # Products take a tenth of the time of NumPy's powers.
        closeness = math.prod([ratios] * (power - 1), start=ratios)
        totals = closeness.sum(axis=0)
        before, memberships = memberships, closeness / totals
        pull = memberships * ratios * totals ** (-1 / power)
        if np.abs(memberships - before).max() < 1e-3:
            break
    return memberships.T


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
