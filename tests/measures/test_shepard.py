import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.isotonic import IsotonicRegression

from ordim.measures.shepard import ranked, spearman, stresses


@pytest.fixture
def tied():
    rng = np.random.default_rng(0)
    x = rng.integers(1, 6, 80).astype(float)
    return x, (x + rng.normal(0, 2, 80)).round().clip(0) + 1, rng.integers(1, 4, 80).astype(float)


def correlation(x, y, weights):
    return spearman(ranked(x, weights), ranked(y, weights))[0]


def test_spearman_uses_mid_ranks_and_weights_are_repeats(tied):
    x, y, weights = tied
    repeats = weights.astype(int)
    assert correlation(x, y, weights) == pytest.approx(
        spearmanr(x.repeat(repeats), y.repeat(repeats)).statistic
    )


def test_influence_is_the_derivative_by_log_weight(tied):
    x, y, weights = tied
    steps = np.exp(1e-6 * np.eye(len(x)))
    numerical = [
        (correlation(x, y, weights * step) - correlation(x, y, weights / step)) / 2e-6 for step in steps
    ]
    assert spearman(ranked(x, weights), ranked(y, weights))[1] == pytest.approx(numerical, abs=1e-8)


def test_rounding_error_does_not_break_ties():
    assert list(ranked(np.array([0.1 + 0.2, 0.3, 1e-30, 2e-30, 0.0]), np.ones(5)).levels) == [3, 3, 1, 2, 0]


def test_a_constant_has_no_correlation(tied):
    x, _, weights = tied
    assert np.isnan(correlation(x, np.ones_like(x), weights))


def test_stresses_are_those_of_a_monotone_fit_that_may_untie(tied):
    x, y, weights = tied
    expected = []
    for target in (y, y**2):
        fitted = IsotonicRegression().fit_transform(x + 1e-4 * y, target, sample_weight=weights)
        expected.append(np.sqrt(weights @ (target - fitted) ** 2 / (weights @ target**2)))
    assert stresses(ranked(x, weights), ranked(y, weights)) == pytest.approx(expected)
    assert stresses(ranked(x, weights), ranked(np.exp(x), weights)) == pytest.approx((0, 0), abs=1e-12)
