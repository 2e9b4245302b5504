import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from ordim.factor.extraction import extract, likelihood_loss, residual_loss
from tests.simulated import likert

METHODS = ["minres", "ml", "principal"]


@pytest.mark.parametrize(("loss", "scale"), [(residual_loss, np.asarray), (likelihood_loss, np.log)])
def test_gradients_agree_with_numerical_ones(loss, scale):
    correlations = likert().corr().to_numpy()
    point = scale(np.random.default_rng(0).uniform(0.2, 0.8, 12))
    numerical = approx_fprime(point, lambda x: loss(x, correlations, 2)[0])
    assert_allclose(loss(point, correlations, 2)[1], numerical, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_an_exact_factor_model_is_recovered(method):
    loadings = np.random.default_rng(1).uniform(-0.55, 0.55, (14, 3))
    common = loadings @ loadings.T
    factors = extract(common + np.diag(1 - np.diag(common)), 3, method, 1000, 1e-8)
    assert factors.converged
    assert_allclose(factors.loadings @ factors.loadings.T, common, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_communality_above_one_is_held_below_it(method):
    # One factor fits exactly only if the first item's communality is 0.8 × 0.8 / 0.5.
    factors = extract(np.array([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]), 1, method, 1000, 1e-6)
    assert factors.heywood.tolist() == [True, False, False]
    assert factors.loadings[0, 0] ** 2 == pytest.approx(0.995, abs=1e-4)
    assert factors.converged
