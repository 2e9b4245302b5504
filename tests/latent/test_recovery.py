"""Each model finds the parameters of answers that were simulated from it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from ordim import DiscreteFactor, LatentClass, LatentProfile, LatentTrait
from tests.latent import by_hand

SHARES = np.array([0.5, 0.3, 0.2])
QUICK = {"n_init": 4, "standard_errors": "none"}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def distinct_tables(rng, sizes):
    return [
        softmax(2.5 * np.eye(3, size)[rng.permutation(3)] + rng.normal(0, 0.3, size), axis=1)
        for size in sizes
    ]


def test_latent_classes(rng):
    tables = distinct_tables(rng, [2, 3, 5, 3, 4, 3])
    answers = by_hand.blanked(by_hand.draw(tables, rng.choice(3, 8000, p=SHARES), rng), 0.1)
    model = LatentClass(3, **QUICK).fit(answers)
    assert_allclose(model.class_shares_, SHARES, atol=0.02)
    assert_allclose(np.hstack(by_hand.tables_of(model)), np.hstack(tables), atol=0.035)


def test_regression_on_a_number_and_a_category(rng):
    people = pd.DataFrame({"age": rng.uniform(20, 80, 6000), "town": rng.choice(["a", "b", "c"], 6000)})
    terms = np.column_stack([np.ones(6000), people["age"], people["town"] == "b", people["town"] == "c"])
    truth = np.array([[0, 0, 0, 0], [-1.5, 0.02, 0.6, -0.5], [0.2, -0.03, 0.0, 0.8]])
    classes = by_hand.choose(softmax(terms @ truth.T, axis=1), rng)
    model = LatentClass(3, n_init=3).fit(
        by_hand.draw(distinct_tables(rng, [3] * 6), classes, rng), covariates=people
    )
    found = model.coefficients_
    assert list(found.loc["class 2"].index) == ["intercept", "age", "town: b", "town: c"]
    assert np.all(np.abs(found["coefficient"] - truth[1:].ravel()) < 3 * found["SE"])
    assert found["SE"].max() < 0.2


def test_ordinal_clusters(rng):
    slopes = rng.choice([-1, 1], (8, 2)) * rng.uniform(0.5, 1.3, (8, 2))
    intercepts = [rng.normal(0, 0.3, size) for size in [3, 4, 5, 5, 4, 4, 2, 9]]
    slopes[-1] /= 3
    tables = by_hand.adjacent_category_tables(intercepts, slopes, np.eye(3)[:, 1:])
    answers = by_hand.blanked(by_hand.draw(tables, rng.choice(3, 10_000, p=SHARES), rng), 0.05)
    model = LatentClass(3, response="ordinal", **QUICK).fit(answers)
    assert_allclose(model.class_shares_, SHARES, atol=0.025)
    assert_allclose(model.slopes_, slopes, atol=0.2)


@pytest.mark.parametrize(("n_levels", "association"), [(2, 0.0), (3, 1.5)])
def test_discrete_factors(rng, n_levels, association):
    levels = np.array(list(itertools.product(np.linspace(0, 1, n_levels), repeat=2)))
    shares = softmax(levels @ [-0.6, -0.2] + association * levels.prod(axis=1))
    slopes = np.array([[2.0, 0]] * 4 + [[-1.5, 0.5], [0.4, 1.6]] + [[0, 1.8]] * 3)
    intercepts = [rng.normal(0, 0.2, 4) - np.arange(4) * slope.sum() / 2 for slope in slopes]
    tables = by_hand.adjacent_category_tables(intercepts, slopes, levels)
    answers = by_hand.draw(tables, rng.choice(len(levels), 10_000, p=shares), rng)
    model = DiscreteFactor(2, n_levels=n_levels, correlated=bool(association), n_init=2).fit(answers)
    assert model.n_parameters_ == 27 + 18 + 2 * (n_levels - 1) + bool(association)
    assert_allclose(model.combination_shares_.ravel(), shares, atol=0.025)
    assert np.all(np.abs(model.slopes_ - slopes) < 3.5 * model.slope_errors_)
    assert_allclose(model.slopes_, slopes, atol=0.35)
    posterior = by_hand.class_likelihoods(answers[:50], tables) * shares
    assert_allclose(
        model.transform(answers[:50]), posterior @ levels / posterior.sum(axis=1)[:, None], atol=0.08
    )


@pytest.mark.parametrize("variances", ["equal", "varying"])
@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_profiles_when_blanks_depend_on_another_answer(rng, variances, covariance):
    means = np.array([[0, 0, 0, 0], [4, 4, 0, -3], [-4, 3, 4, 3]]) + 100.0
    base = np.eye(4) if covariance == "diagonal" else 0.5 * np.eye(4) + 0.5
    spreads = np.array([base * (1 if variances == "equal" else scale) for scale in (1, 0.5, 1.5)])
    classes = rng.choice(3, 4000, p=SHARES)
    values = means[classes] + np.einsum(
        "ijk,ik->ij", np.linalg.cholesky(spreads)[classes], rng.normal(size=(4000, 4))
    )
    values[:, 1:][(values[:, :1] > 100) & (rng.random((4000, 3)) < 0.4)] = np.nan
    model = LatentProfile(3, variances=variances, covariance=covariance, **QUICK).fit(values)
    assert_allclose(model.class_shares_, SHARES, atol=0.02)
    assert_allclose(model.means_.T, means, atol=0.12)
    assert_allclose(
        model.covariances_, spreads if covariance == "full" else np.einsum("rjj->rj", spreads), atol=0.2
    )


@pytest.mark.parametrize(("n_traits", "correlation"), [(1, 0.0), (2, 0.4), (8, 0.0)])
def test_graded_response(rng, n_traits, correlation):
    n_items = 5 * n_traits
    slopes = np.eye(n_traits)[np.arange(n_items) % n_traits] * rng.uniform(1.2, 2.2, (n_items, 1))
    intercepts = [np.linspace(2, -2, 2 + j % 3) + rng.normal(0, 0.3) for j in range(n_items)]
    correlations = correlation + (1 - correlation) * np.eye(n_traits)
    traits = rng.multivariate_normal(np.zeros(n_traits), correlations, 3000)
    tables = by_hand.graded_tables(slopes, intercepts, traits)
    answers = by_hand.blanked(by_hand.draw(tables, np.arange(3000), rng), 0.05)
    model = LatentTrait(n_traits, rotation="oblimin", standard_errors="none").fit(answers)
    order = np.argmax(model.slopes_.to_numpy()[:n_traits], axis=1)
    assert_allclose(model.slopes_.to_numpy()[:, order], slopes, atol=0.3)
    assert_allclose(model.intercepts_, np.concatenate(intercepts), atol=0.3)
    assert_allclose(model.factor_correlations_, correlations, atol=0.08)
    misses = (model.transform(answers)[:, order] - traits) / model.score_errors(answers)[:, order]
    assert_allclose(misses.std(axis=0), 1, atol=0.06)
