import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import manifold
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from ordim.measures.neighbours import among, neighbour_error, neighbour_order, trustworthiness

POINTS = np.random.default_rng(0).normal(size=(60, 5))


def order(points):
    return neighbour_order(squareform(pdist(points)))


def test_trustworthiness_and_continuity_agree_with_scikit_learn():
    for first, second in ((POINTS, POINTS[:, :2]), (POINTS[:, :2], POINTS)):
        expected = manifold.trustworthiness(first, second, n_neighbors=10)
        assert trustworthiness(order(first), order(second), np.ones(60)) == pytest.approx(expected)


def test_the_error_is_that_of_leaving_one_out():
    labels = (POINTS[:, 0] + POINTS[:, 4] > 0).astype(int)
    accuracy = cross_val_score(KNeighborsClassifier(5), POINTS[:, :2], labels, cv=LeaveOneOut()).mean()
    assert neighbour_error(order(POINTS[:, :2]), labels, np.ones(60)) == pytest.approx(1 - accuracy)


def test_nobody_is_their_own_neighbour_and_missing_distances_come_last():
    distances = squareform([0.0, np.nan, 5.0, 1.0, 1.0, 0.0])
    assert neighbour_order(distances).tolist() == [[1, 3, 2], [0, 2, 3], [3, 1, 0], [2, 1, 0]]


def test_the_order_among_some_is_that_of_their_own_distances():
    points, rows = np.random.default_rng(0).integers(3, size=(40, 2)), np.arange(1, 40, 3)
    distances = np.abs(points[:, None] - points).sum(axis=2).astype(float)
    expected = neighbour_order(distances[np.ix_(rows, rows)])
    np.testing.assert_array_equal(among(neighbour_order(distances), rows), expected)
