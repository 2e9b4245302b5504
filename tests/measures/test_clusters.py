import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score

from ordim.measures.clusters import (
    adjusted_rand,
    clusters,
    fuzzy_memberships,
    partition_coefficient,
    silhouette,
)


def test_clear_clusters_are_found():
    points, truth = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    assert adjusted_rand(
        clusters(cdist(points, points), np.ones(90), 3), truth, np.ones(90)
    ) == pytest.approx(1)


def test_silhouette_and_agreement_are_those_of_scikit_learn():
    points, truth = load_iris(return_X_y=True)
    distances, ones = cdist(points, points), np.ones(150)
    labels = clusters(distances, ones, 4)
    labels[0] = 9
    assert silhouette(distances, labels, ones) == pytest.approx(silhouette_score(points, labels))
    assert adjusted_rand(labels, truth, 3 * ones) == pytest.approx(adjusted_rand_score(labels, truth))


def test_fuzzy_c_means_gives_the_known_partition_coefficient_of_iris():
    points, truth = load_iris(return_X_y=True)
    memberships = fuzzy_memberships(points, np.ones(150), truth, 1)
    assert partition_coefficient(memberships, np.ones(150)) == pytest.approx(0.783, abs=1e-3)


def test_fuzzy_weights_are_repeats():
    points, truth = load_iris(return_X_y=True)
    repeats = 1 + np.arange(150) % 3
    repeated = fuzzy_memberships(points.repeat(repeats, axis=0), np.ones(300), truth.repeat(repeats), 1)
    assert fuzzy_memberships(points, 1.0 * repeats, truth, 1).repeat(repeats, axis=0) == pytest.approx(
        repeated
    )
