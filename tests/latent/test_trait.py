from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from ordim import LatentTrait
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.trait.items import GradedItems
from ordim.latent.trait.model import GradedResponse, answer_cells, first_guess
from ordim.latent.trait.quadrature import grid_rule, rule, scoring_rule
from ordim.latent.trait.tiles import TILE, exp, untiled
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.simulated import likert


def integrate_one_row(below, above, axes, points, log_weights):
    """The kernel in plain NumPy and SciPy."""

    def pulls(traits):
        odds = np.exp(traits @ axes)
        return below / (below + odds), above * odds / (1 + above * odds)

    def log_joint(traits):
        up, down = pulls(traits)
        return np.sum(np.log((1 - up) * (1 - down)), axis=-1) - np.sum(traits**2, axis=-1) / 2

    mode = minimize(lambda traits: -log_joint(traits), np.zeros(len(axes)), tol=1e-10).x
    up, down = pulls(mode)
    root = np.linalg.cholesky(np.eye(len(axes)) + (axes * (up * (1 - up) + down * (1 - down))) @ axes.T)
    nodes = mode + np.linalg.solve(root.T, points).T
    logs = log_joint(nodes) + log_weights
    mass, (up, down) = np.exp(logs - logsumexp(logs)), pulls(nodes)
    moments = np.vstack([mass @ nodes, (nodes.T * mass) @ nodes])
    gradients = np.column_stack([mass @ up, mass @ down, ((up - down).T * mass) @ nodes])
    return logsumexp(logs) - np.log(np.diag(root)).sum(), moments, gradients


@pytest.mark.parametrize("n_traits", [1, 3, 6])
def test_the_kernel_matches_numpy(n_traits):
    rng, n_rows = np.random.default_rng(n_traits), TILE + 3
    intercepts = rng.normal(0, 2, (9, 1)) - [0, 1]
    items = GradedItems(np.full(9, 3), rng.normal(0, 1.5, (9, n_traits)), intercepts.ravel())
    cells = np.where(rng.random((n_rows, 9)) < 0.8, rng.integers(3, size=(n_rows, 9)) + 3 * np.arange(9), 27)
    quadrature = rule(n_traits, 40, rng, n_rows=3)
    log_weights = np.log(quadrature.weights) + np.sum(quadrature.points[0] ** 2, axis=0) / 2
    found = items.posteriors(cells.astype(np.int32), quadrature, with_gradients=True)
    for i in 0, 1, 2, TILE, n_rows - 1:
        lower, upper = (bound[cells[i]] for bound in items.bounds)
        points = quadrature.points[i % len(quadrature.points)]
        log, moments, gradients = integrate_one_row(
            np.exp(-lower), np.exp(upper), items.slopes.T, points, log_weights
        )
        assert_allclose(found.log_likelihoods[i], log + np.log1p(-np.exp(upper - lower)).sum(), atol=1e-4)
        assert_allclose(np.vstack([found.means[i], found.second_moments[i]]), moments, atol=1e-4)
        assert_allclose(untiled(found.gradients, n_rows)[i], gradients, atol=1e-4)


def test_the_sums_of_a_pass_match_numpy():
    rows = ResponsePatterns.plain(encode(likert(150, 5, 2, points=3, missing=0.1))).merged()
    model = GradedResponse(items := first_guess(rows.answers, 2), grid_rule(2, 5))
    block = model.prepare(rows, np.float64)
    found, weights = items.posteriors(block.cells, model.rule, with_gradients=True), block.weights
    ups, downs = untiled(found.gradients, rows.n_rows)[:, :, :2].transpose(2, 0, 1)
    below, above = (block.cells[:, :, None] == items.upper_cells - step for step in (0, 1))
    curvatures = (ups * (1 - ups))[:, :, None] * below + (downs * (1 - downs))[:, :, None] * above
    totals = model.expect(items, block)
    assert_allclose(
        totals[2], np.einsum("i,ijt->t", weights, ups[:, :, None] * below - downs[:, :, None] * above)
    )
    assert_allclose(
        totals[4], np.einsum("i,ijt,ia->ta", weights, curvatures, np.insert(found.means, 0, 1, axis=1))
    )
    assert_allclose(
        totals[5], np.einsum("i,ijt,iab->jab", weights, curvatures, found.second_moments).reshape(5, 4)
    )


def test_single_precision_holds_for_steep_items_that_contradict_each_other():
    rng, halves = np.random.default_rng(0), np.repeat([0, 1], 250)
    slopes = np.tile(np.eye(4), (125, 1)) * rng.uniform(1, 10, (500, 1))
    items = GradedItems(np.full(500, 2), slopes, rng.normal(0, 8, 500))
    codes = np.array([halves, 1 - halves, 0 * halves, 0 * halves + 1, rng.integers(2, size=500)])
    cells = (codes + 2 * np.arange(500)).astype(np.int32)
    single, double = (
        items.posteriors(cells, replace(scoring_rule(4), precision=precision), with_gradients=True)
        for precision in (np.float32, np.float64)
    )
    assert_allclose(single.log_likelihoods, double.log_likelihoods, rtol=1e-6, atol=1e-4)
    assert_allclose(single.means, double.means, atol=1e-5)
    assert_allclose(single.gradients, double.gradients, atol=1e-4)


def test_a_score_does_not_depend_on_its_neighbours():
    answers = likert(2 * TILE + 5, 12, 4, missing=0.2)
    model = LatentTrait(4, tol=1e-3).fit(answers)
    alone = np.vstack([model.transform(answers[i : i + 1]) for i in range(0, len(answers), 7)])
    assert_allclose(alone, model.transform(answers)[::7], rtol=0, atol=1e-12)


def test_a_tolerance_under_the_rounding_error_still_converges():
    assert LatentTrait(4, tol=1e-13).fit(likert(400, 16, 4)).converged_


@pytest.mark.parametrize(("precision", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-6)])
def test_the_kernels_exponential(precision, tolerance):
    values = np.linspace(-64, 64, 1001, dtype=precision)
    assert_allclose([exp(value) for value in values], np.exp(values.astype(float)), rtol=tolerance)


@pytest.mark.parametrize(("n_traits", "n_points"), [(1, 9), (3, 27), (4, 16), (8, 48), (8, 400)])
def test_every_rule_is_exact_for_low_moments(n_traits, n_points):
    quadrature = rule(n_traits, n_points, np.random.default_rng(0), n_rows=2)
    points, weights = quadrature.points[-1], quadrature.weights
    assert np.array_equal(points, -points[:, ::-1]) and np.allclose(weights, weights[::-1])
    assert weights.sum() == pytest.approx(1)
    assert_allclose([points @ weights, points**3 @ weights], 0, atol=1e-12)
    assert_allclose((points * weights) @ points.T, np.eye(n_traits), atol=1e-12)
    assert np.sum(points**2, axis=0) ** 2 @ weights == pytest.approx(n_traits * (n_traits + 2))


def test_the_gradient_matches_numerical_differences():
    rows = ResponsePatterns.plain(encode(likert(60, 5, 2, points=4, missing=0.1)))
    items, quadrature = first_guess(rows.answers, 2), grid_rule(2, 21)
    model, cells = GradedResponse(items, quadrature), answer_cells(rows.answers)
    block = model.prepare(rows, np.float64)
    numerical = by_hand.jacobian(
        lambda point: items.with_parameters(point).posteriors(cells, quadrature).log_likelihoods,
        items.parameters,
    )
    assert_allclose(model.row_scores(items, block), numerical, atol=1e-5)
    assert_allclose(model.gradient(items, model.expect(items, block)), numerical.sum(axis=0), atol=1e-4)


@pytest.mark.parametrize("rotation", ["none", "varimax", "promax", "oblimin"])
def test_rotated_slopes_correlations_and_scores_belong_together(rotation):
    answers = likert(300, 8, 2, missing=0.1)
    answers["q9"] = (answers["q1"] + answers["q2"] + likert(300, 2, seed=9)["q1"]) // 3
    model = LatentTrait(2, rotation=rotation).fit(answers)
    traits, weights = by_hand.even_grid(model.factor_correlations_.to_numpy(), 61)
    joint = weights * by_hand.class_likelihoods(
        answers, by_hand.graded_tables(*by_hand.graded_parts(model), traits)
    )
    posterior = joint / joint.sum(axis=1, keepdims=True)
    assert model.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=0.01)
    assert_allclose(model.transform(answers), posterior @ traits, atol=0.01)
    deviations = np.sqrt(posterior @ traits**2 - (posterior @ traits) ** 2)
    assert_allclose(model.score_errors(answers), deviations, atol=0.01)


def test_past_a_grid_the_likelihood_is_within_its_stated_error():
    answers = likert(300, 16, 4)
    model = LatentTrait(4).fit(answers)
    exact = model.result_.independent()[0].posteriors(answer_cells(encode(answers)), grid_rule(4, 8))
    assert abs(model.log_likelihood_ - exact.log_likelihoods.sum()) < 3 * model.log_likelihood_error_ < 0.5
    assert np.sqrt(np.mean((model.transform(answers) - exact.means) ** 2)) < 0.01
    assert model.n_parameters_ == 16 * 4 + 16 * 4 - 6


def test_threads_change_nothing():
    answers = likert(1200, 12, 4)
    one, two = (LatentTrait(4, n_points=16, tol=1e-3, n_jobs=n_jobs).fit(answers) for n_jobs in (1, 2))
    assert one.statistics_ == two.statistics_
    assert np.array_equal(one.transform(answers), two.transform(answers))


def test_a_rough_rule_is_refined():
    model = LatentTrait(4).fit(likert(500, 12, 4, points=2, loading=0.8))
    assert model.statistics_["quadrature points"] > 24


def test_a_repeated_item_is_named_and_held():
    answers = likert(200, 5, 1).assign(copy=lambda frame: frame["q1"])
    model = LatentTrait().fit(answers)
    assert_allclose(model.slopes_.loc[["q1", "copy"]], 10)
    assert any("boundary" in note and "q1 and copy" in note for note in model.notes_)
    assert model.slope_errors_ is None


def test_too_many_traits_for_the_items_are_unidentified():
    model = LatentTrait(2).fit(likert(200, 3, 1))
    assert not model.identified_ and any("3 items are too few for 2 traits" in note for note in model.notes_)


def test_more_parameters_than_respondents_are_noted():
    model = LatentTrait().fit(likert(30, 8, 1))
    assert model.identified_ and f"{model.n_parameters_} parameters for 30 respondents" in model.notes_[0]


def test_the_information_of_binary_items_is_that_of_the_two_parameter_model():
    model = LatentTrait().fit(likert(200, 4, 1, points=2))
    curve = model.charts()[2].panels[0].layers[0]
    slopes = model.slopes_["trait 1"].to_numpy()
    right = expit(np.outer(curve.x, slopes) + model.intercepts_.to_numpy())
    assert_allclose(curve.y, right * (1 - right) @ slopes**2)
