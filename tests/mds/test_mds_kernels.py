"""Each kernel and transformation against a plain twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import BSpline
from scipy.optimize import approx_fprime, least_squares, lsq_linear, minimize
from scipy.spatial.distance import cdist, pdist, squareform

from ordim.mds.classical import classical_scaling
from ordim.mds.disparities import DisparityModel
from ordim.mds.monotone import MonotoneRegression
from ordim.mds.pairs import WeightedPairs, systematic_sample
from ordim.mds.placement import Anchors
from ordim.mds.solver import StressObjective
from ordim.mds.stress import Stress
from tests.mds.plain import plain_disparities, plain_stress

LEVELS = ["ratio", "interval", "polynomial", "spline", "ordinal"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    n=st.integers(2, 3000),
    n_values=st.sampled_from([1, 2, 7, 100, 10**9]),
    noise=st.sampled_from([0.0, 0.01, 1.0, 100.0]),
    skew=st.sampled_from([1, 9]),
    ties=st.sampled_from(["primary", "secondary"]),
)
def test_monotone_regression(n, n_values, noise, skew, ties):
    rng = np.random.default_rng(n)
    order = (1 + rng.integers(n_values, size=n)) / n_values
    weights = np.append(1.0, rng.choice([0, 1, 2.5], n - 1))
    known, fitted = weights > 0, np.zeros(n)
    regression = MonotoneRegression(order, weights, ties == "primary")
    for _ in range(2):
        distances = order + noise * rng.random(n) ** skew
        regression.fit(distances, False, fitted)
        expected = plain_disparities(order[known], distances[known], "ordinal", ties, weights[known])
        np.testing.assert_allclose(fitted[known], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("level", "loss"),
    [(level, "stress") for level in LEVELS if level != "spline"]
    + [("ratio", "sstress"), ("ordinal", "sstress")],
)
def test_loss(level, loss):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(25, 3))
    dissimilarities, weights = np.round(pdist(points) + rng.random(300), 1), rng.random(300)
    dissimilarities[::7] = np.nan
    pairs = WeightedPairs.of(dissimilarities, np.ones(25), pair_weights=weights)
    ours = Stress(pairs.dissimilarities[0], pairs.weights[0], DisparityModel(level)).measure(
        points.T.copy(), loss == "sstress"
    )
    assert np.sqrt(ours) == pytest.approx(
        plain_stress(dissimilarities, pdist(points), level, loss=loss, weights=weights)
    )


@pytest.mark.parametrize(
    "scaling", [*map(DisparityModel, LEVELS), DisparityModel(ties="secondary"), DisparityModel(binned=True)]
)
@pytest.mark.parametrize("squared", [False, True])
def test_gradients(scaling, squared):
    rng = np.random.default_rng(2)
    by_axis, stretches = rng.normal(size=(2, 9)), 0.5 + rng.random((3, 2))
    pairs = WeightedPairs.of(
        np.round(pdist(by_axis.T) + rng.random((3, 36)), 1), 1 + rng.random(9), duplicates_weight=0.7
    )
    objective = StressObjective(pairs, scaling, squared)
    _, by_points, by_stretches = objective.with_gradients(by_axis, stretches)

    def loss(flat):
        return objective.with_gradients(flat[:18].reshape(2, 9), flat[18:].reshape(3, 2))[0]

    numeric = approx_fprime(np.append(by_axis, stretches), loss, 1e-7)
    np.testing.assert_allclose(np.append(by_points, by_stretches), numeric, atol=1e-6)


def test_spline_is_the_nearest_with_ascending_coefficients():
    rng = np.random.default_rng(3)
    x = np.linspace(0, 1, 100)
    distances, fitted = 2 + np.sin(5 * x) + 2 * x + rng.random(100), np.empty(100)
    DisparityModel("spline").transformation(x, np.ones(100)).fit(distances, False, fitted)
    basis = BSpline.design_matrix(x, [0, 0, 0, 1 / 3, 2 / 3, 1, 1, 1], 2).toarray()
    steps = np.cumsum(basis[:, ::-1], axis=1)[:, ::-1]
    best = lsq_linear(steps, distances, ([-np.inf, 0, 0, 0, 0], np.inf), method="bvls")
    assert best.active_mask.any()
    np.testing.assert_allclose(fitted, steps @ best.x, atol=1e-7)


def test_interval_s_stress_squares_a_straight_line():
    rng = np.random.default_rng(4)
    x = rng.random(80)
    squares, fitted = (0.5 + x + rng.random(80)) ** 2, np.empty(80)
    DisparityModel("interval").transformation(x, np.ones(80)).fit(squares, True, fitted)
    best = least_squares(lambda line: (line[0] + line[1] * x) ** 2 - squares, [1, 1], xtol=1e-14, ftol=1e-14)
    np.testing.assert_allclose(fitted, best.fun + squares, atol=1e-6)


@pytest.mark.parametrize("n", [30, 200])
def test_classical_scaling_is_weighted_principal_components(n):
    rng = np.random.default_rng(5)
    points, masses = rng.normal(size=(n, 4)) * [4, 3, 2, 1], 1 + rng.random(n)
    classical = classical_scaling(WeightedPairs.of(pdist(points), masses), 2)
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=masses, bias=True))
    np.testing.assert_allclose(classical.variances, variances[:1:-1])
    np.testing.assert_allclose(pdist(classical.points), pdist(points @ axes[:, 2:]), atol=1e-8)


@pytest.mark.parametrize("loss", ["stress", "sstress"])
def test_placement_minimises_each_rows_own_loss(loss):
    rng = np.random.default_rng(6)
    points, weights = rng.normal(size=(60, 3)) / np.sqrt(3), 1 + rng.random(60)
    truth, power = rng.normal(size=(20, 3)), 1 + (loss == "sstress")
    rows = 2 * cdist(truth, points) * rng.uniform(0.9, 1.1, (20, 60))
    rows[rng.random(rows.shape) < 0.2] = np.nan
    anchors = Anchors(np.arange(60), points, weights, np.linspace(0, 1, 9), 2.0, np.sum(points**2, 1), loss)

    def own_loss(point, row):
        return np.nansum(weights * (cdist([point], points)[0] ** power - (row / 2) ** power) ** 2)

    expected = [minimize(own_loss, start, (row,)).x for start, row in zip(truth, rows, strict=True)]
    np.testing.assert_allclose(anchors.place(rows), expected, atol=3e-3)
    after_a_blank = anchors.place(np.vstack([np.full((1, 60), np.nan), rows]))
    np.testing.assert_array_equal(after_a_blank, np.vstack([0 * expected[0], anchors.place(rows)]))
    np.testing.assert_allclose(anchors.place(rows, np.float32), anchors.place(rows), atol=1e-4)


def test_stand_ins_are_unbiased_and_keep_heavy_weights():
    rng, weights = np.random.default_rng(7), np.array([1, 40, 2, 1, 3, 1, 1, 2.0])
    totals = np.zeros(8)
    for _ in range(2000):
        drawn, standing_for = systematic_sample(weights, 4, rng)
        assert len(drawn) == 4 and 40 in standing_for
        totals[drawn] += standing_for
    np.testing.assert_allclose(totals / 2000, weights, rtol=0.1)


def test_groups_follow_chains_of_known_pairs():
    i, j = np.indices((9, 9))
    chain = squareform(np.where(np.abs(i - j) == 1, 1.0, np.nan), checks=False)
    assert not WeightedPairs.of(chain, np.ones(9)).groups().any()
    chain[0] = np.nan
    assert np.bincount(WeightedPairs.of(chain, np.ones(9)).groups()).tolist() == [1, 8]
