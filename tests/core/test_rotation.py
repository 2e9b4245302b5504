import numpy as np
import pytest
from scipy.stats import special_ortho_group

from ordim.core.axes import column_signs, principal_axes
from ordim.core.rotation import rotate

SIMPLE = np.kron(np.diag([0.9, 0.7, 0.5]), np.ones((4, 1)))
TURN = special_ortho_group.rvs(3, random_state=1)


@pytest.mark.parametrize("rotation", ["varimax", "quartimax", "equamax", "promax", "oblimin"])
def test_simple_structure_is_found_in_order(rotation):
    rotated = rotate(SIMPLE @ TURN, rotation)
    assert rotated.converged
    np.testing.assert_allclose(rotated.pattern, SIMPLE, atol=1e-5)


def test_oblimin_recovers_correlated_factors():
    correlations = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
    loadings = SIMPLE @ np.linalg.cholesky(correlations) @ TURN
    rotated = rotate(loadings, "oblimin")
    np.testing.assert_allclose(rotated.pattern, SIMPLE, atol=1e-5)
    np.testing.assert_allclose(rotated.correlations, correlations, atol=1e-5)
    np.testing.assert_allclose(rotated.structure, SIMPLE @ correlations, atol=1e-5)


@pytest.mark.parametrize("rotation", ["varimax", "promax", "oblimin"])
def test_rotation_keeps_the_model(rotation):
    loadings = np.random.default_rng(0).normal(size=(15, 4)) * [1, 1, 1, 0]
    rotated = rotate(loadings, rotation)
    np.testing.assert_allclose(rotated.pattern @ rotated.score_matrix.T, loadings, atol=1e-10)
    np.testing.assert_allclose(np.diag(rotated.correlations), 1)


def test_varimax_leaves_a_saddle_point():
    loadings = np.array([[0.6, 0.6], [0.6, 0.6], [0.6, -0.6], [0.6, -0.6]])
    assert np.abs(rotate(loadings, "varimax").pattern).min(axis=1).max() < 1e-9


def test_a_symmetric_column_gets_a_fixed_sign():
    column = np.array([[0.0], [1.0], [-1.0]])
    np.testing.assert_array_equal(column * column_signs(column), -column * column_signs(-column))


def test_principal_axes_treat_weights_as_repeated_rows():
    points = np.random.default_rng(0).exponential(size=(20, 3))
    times = np.arange(20) % 3 + 1
    repeated = principal_axes(np.repeat(points @ TURN, times, axis=0))
    np.testing.assert_allclose(np.repeat(principal_axes(points, times), times, axis=0), repeated, atol=1e-9)
