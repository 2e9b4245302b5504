"""Analytic standard errors against those from numerical derivatives of a likelihood written by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, softmax
from scipy.stats import norm

from ordim import DiscreteFactor, LatentClass, LatentProfile, LatentTrait
from tests.latent import by_hand
from tests.simulated import likert

KINDS = ["observed", "outer", "sandwich"]


def fitted(model, answers, kind, **options):
    """The sandwich is tested where it is the default: with survey weights."""
    if kind != "sandwich":
        return model.set_params(standard_errors=kind, tol=1e-13).fit(answers, **options), None
    weights = np.random.default_rng(2).uniform(1, 9, len(answers))
    return model.set_params(tol=1e-13).fit(answers, survey_weight=weights, **options), weights


def some_answers(items=4, factors=1, n=400):
    return likert(n, items, factors, points=3, missing=0.05, seed=3).dropna(how="all")


@pytest.mark.parametrize("kind", KINDS)
def test_latent_class_regression(kind):
    answers = some_answers()
    age = 40 + 5 * answers["q1"].fillna(2).to_numpy() + np.random.default_rng(0).normal(0, 15, len(answers))
    model, weights = fitted(LatentClass(2, n_init=3), answers, kind, covariates=pd.Series(age, name="age"))

    def shares(point):
        return softmax(np.outer(point[0] + point[1] * age / 100, [0, 1]), axis=1)

    def tables(point):
        return softmax(np.pad(point[2:].reshape(4, 2, 2), ((0, 0), (0, 0), (1, 0))), axis=2)

    def rows(point):
        return by_hand.row_log_likelihoods(answers, shares(point), tables(point))

    logs = np.log(by_hand.tables_of(model))
    point = np.concatenate(
        [model.coefficients_["coefficient"] * [1, 100], (logs[..., 1:] - logs[..., :1]).ravel()]
    )
    covariance = by_hand.covariance(rows, point, kind, weights)
    assert_allclose(model.coefficients_["SE"] * [1, 100], np.sqrt(np.diag(covariance))[:2], rtol=1e-4)
    errors = by_hand.errors_of(tables, point, covariance)
    assert_allclose(model.probability_errors_.T, np.hstack(errors), rtol=1e-3)

    # A share varies with the parameters, and with the sample of ages over which it is averaged.
    each = np.ones(len(age)) if weights is None else weights / weights.mean()
    gradient = by_hand.jacobian(lambda point: np.average(shares(point)[:, 1], 0, each), point)
    own_parts = each * (shares(point)[:, 1] - model.class_shares_[1]) / len(age)
    variance = gradient @ covariance @ gradient + own_parts @ own_parts
    if kind == "sandwich":
        hessian = by_hand.jacobian(lambda near: each @ by_hand.jacobian(rows, near, 1e-4), point, 1e-4)
        variance += (
            2 * (each * own_parts) @ by_hand.jacobian(rows, point) @ np.linalg.solve(-hessian, gradient)
        )
    assert_allclose(model.class_share_errors_, np.sqrt(variance), rtol=1e-4)


def test_the_prior_adds_to_the_information():
    answers = some_answers(n=150)
    model, _ = fitted(LatentClass(2, prior=10, n_init=3), answers, "observed")
    margins = np.array([column.value_counts(normalize=True).sort_index() for _, column in answers.items()])

    def tables(point):
        return softmax(np.pad(point[1:].reshape(4, 2, 2), ((0, 0), (0, 0), (1, 0))), axis=2)

    def terms(point):
        shares = softmax([0, point[0]])
        prior = 5 * (np.log(shares).sum() + np.sum(margins[:, None] * np.log(tables(point))))
        return np.append(by_hand.row_log_likelihoods(answers, shares, tables(point)), prior)

    logs = np.log(by_hand.tables_of(model))
    point = np.append(logit(model.class_shares_[1]), logs[..., 1:] - logs[..., :1])
    assert terms(point).sum() == pytest.approx(model.statistics_["log-posterior"])
    assert_allclose(by_hand.jacobian(terms, point).sum(axis=0), 0, atol=1e-4)
    errors = by_hand.errors_of(tables, point, by_hand.covariance(terms, point))
    assert_allclose(model.probability_errors_.T, np.hstack(errors), rtol=1e-3)


def ordinal_errors(answers, design, shares, share_point, model, first_class):
    """The numerical errors of the share parameters and of the slopes."""
    answers, n_items, n_shares = answers.to_numpy(), answers.shape[1], len(share_point)

    def rows(point):
        intercepts = np.pad(point[n_shares : n_shares + 2 * n_items].reshape(-1, 2), ((0, 0), (1, 0)))
        slopes = point[n_shares + 2 * n_items :].reshape(n_items, -1)
        tables = by_hand.adjacent_category_tables(intercepts, slopes, design)
        return by_hand.row_log_likelihoods(answers, shares(point[:n_shares]), tables)

    logs = np.log(first_class).reshape(-1, 3)
    point = np.concatenate(
        [share_point, (logs[:, 1:] - logs[:, :1]).ravel(), model.slopes_.to_numpy().ravel()]
    )
    assert rows(point).sum() == pytest.approx(model.log_likelihood_)
    assert_allclose(by_hand.jacobian(rows, point).sum(axis=0), 0, atol=1e-3)
    errors = np.sqrt(np.diag(by_hand.covariance(rows, point)))
    return errors[:n_shares], errors[n_shares + 2 * n_items :].reshape(n_items, -1)


def test_ordinal_clusters():
    answers = some_answers(5)
    model, _ = fitted(LatentClass(3, response="ordinal", n_init=4), answers, "observed")
    logits = np.log(model.class_shares_[1:] / model.class_shares_[0])
    first_class = model.probabilities_["class 1"].to_numpy()
    _, errors = ordinal_errors(
        answers, np.eye(3)[:, 1:], lambda point: softmax([0, *point]), logits, model, first_class
    )
    assert_allclose(model.slope_errors_, errors, rtol=2e-3)


def test_discrete_factors():
    answers = some_answers(6, 2, n=300)
    model, _ = fitted(DiscreteFactor(2, n_init=2), answers, "observed")

    def shares(upper):
        return np.outer([1 - upper[0], upper[0]], [1 - upper[1], upper[1]]).ravel()

    design, upper = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), model.level_shares_["level 2"].to_numpy()
    share_errors, errors = ordinal_errors(answers, design, shares, upper, model, model.probabilities_[0])
    assert_allclose(model.slope_errors_, errors, rtol=2e-3)
    assert_allclose(model.level_share_errors_["level 2"], share_errors, rtol=2e-3)


@pytest.mark.parametrize("variances", ["equal", "varying"])
def test_profiles(variances):
    rng = np.random.default_rng(4)
    values = (rng.normal(size=(300, 3)) + 2 * (rng.random((300, 1)) < 0.3)) * [1, 10, 0.5]
    values[:40, 0] = np.nan
    model, _ = fitted(LatentProfile(2, variances=variances, n_init=3), values, "observed")

    def rows(point):
        logs = norm.logpdf(values[:, None], point[1:7].reshape(2, 3), point[7:].reshape(-1, 3))
        return np.log(np.exp(np.nansum(logs, axis=2)) @ [1 - point[0], point[0]])

    deviations = np.sqrt(model.covariances_[: 1 if variances == "equal" else 2])
    point = np.concatenate([model.class_shares_[1:], model.means_.to_numpy().T.ravel(), deviations.ravel()])
    errors = np.sqrt(np.diag(by_hand.covariance(rows, point)))
    assert_allclose(model.class_share_errors_, errors[0], rtol=1e-3)
    assert_allclose(model.mean_errors_.to_numpy().T.ravel(), errors[1:7], rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_graded_response(kind):
    answers = some_answers(n=200)
    model, weights = fitted(LatentTrait(1), answers, kind)
    traits, shares = by_hand.even_grid(np.eye(1), 41)

    def rows(point):
        tables = by_hand.graded_tables(point[:4, None], point[4:].reshape(4, 2), traits)
        return by_hand.row_log_likelihoods(answers, shares, tables)

    point = np.append(model.slopes_, model.intercepts_)
    errors = np.sqrt(np.diag(by_hand.covariance(rows, point, kind, weights)))
    assert_allclose(np.append(model.slope_errors_, model.intercept_errors_), errors, rtol=1e-3)


def test_costly_errors_wait_for_a_request(monkeypatch):
    monkeypatch.setattr("ordim.latent.fitting.assessment._AFFORDABLE", 0)
    model = LatentClass(2, n_init=2).fit(some_answers())
    assert model.statistics_["standard errors"] == "on request"
    assert model.probability_errors_ is None and "SE" not in model.summary()["Classes"]
    model.set_params(standard_errors="observed").fit(some_answers())
    assert "SE" in model.summary()["Classes"]
