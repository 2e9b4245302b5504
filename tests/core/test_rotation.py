import numpy as np
import pytest
from scipy.optimize import minimize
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


def tangled(seed):
    """Loadings of unit length without a simple structure, on which the criteria have local optima."""
    loadings = np.random.default_rng(seed).normal(size=(18, 4))
    return loadings / np.linalg.norm(loadings, axis=1, keepdims=True)


@pytest.mark.parametrize("rotation", ["varimax", "quartimax", "equamax", "promax", "oblimin"])
def test_the_result_does_not_depend_on_how_the_loadings_were_turned(rotation):
    for seed in range(12):
        first, *others = (
            rotate(tangled(seed) @ turn, rotation).pattern
            for turn in special_ortho_group.rvs(4, size=4, random_state=seed)
        )
        np.testing.assert_allclose(others, [first] * 3, atol=1e-5)


def test_varimax_is_as_good_as_another_algorithm_from_many_starts():
    def criterion(turned):
        return np.var(turned**2, axis=-2).sum(axis=-1)

    for seed in range(12):
        loadings = tangled(seed)
        turned = loadings @ special_ortho_group.rvs(4, size=30, random_state=seed)
        for _ in range(100):
            u, _, v = np.linalg.svd(loadings.T @ (turned**3 - turned * np.mean(turned**2, 1, keepdims=True)))
            turned = loadings @ u @ v
        assert criterion(rotate(loadings, "varimax").pattern) >= criterion(turned).max() - 1e-9


def test_oblimin_is_as_good_as_a_general_minimiser_from_many_starts():
    def criterion(pattern):
        return np.sum(np.sum(pattern**2, axis=1) ** 2) - np.sum(pattern**4)

    def loss(axes):
        axes = axes.reshape(4, 4)
        return criterion(tangled(1) @ np.linalg.inv(axes / np.linalg.norm(axes, axis=1, keepdims=True)))

    best = min(minimize(loss, start.ravel()).fun for start in special_ortho_group.rvs(4, 5, random_state=0))
    assert criterion(rotate(tangled(1), "oblimin").pattern) <= best + 1e-9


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
