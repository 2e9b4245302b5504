import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ordim.study.decoder import LOGIT_VARIANCE, Decoder, precision_for, principal_predictors


def decode(known, outcomes, weights, new):
    return Decoder(known, new, precision_for(weights[0]))(outcomes, weights)


def columns(kind, rng):
    if kind == "posteriors":
        return np.eye(6)[rng.choice(6, 600, p=[0.5, 0.3, 0.1, 0.05, 0.03, 0.02])]
    return {"normal": rng.normal(size=(600, 3)), "heavy tails": rng.standard_t(2, (600, 3))}.get(
        kind, rng.normal(size=(600, 40)) + rng.normal(size=(600, 1))
    )


@pytest.mark.parametrize("kind", ["normal", "heavy tails", "posteriors", "many"])
@pytest.mark.parametrize("unit", [1, 100, 1000])
def test_the_decoder_is_a_ridge_logistic_regression_also_for_rare_and_separable_outcomes(kind, unit):
    rng = np.random.default_rng(0)
    given, weights = columns(kind, rng), unit * rng.uniform(0.5, 2, 600)
    last = given[:, -1] + 0.01 * rng.normal(size=600)
    outcomes = np.array(
        [rng.random(600) < expit(2 * last), last > np.quantile(last, 0.98), np.arange(600) == 7], dtype=float
    )
    predictors = principal_predictors(given, weights, whiten=kind != "many")
    found = decode(predictors, outcomes, np.tile(weights, (3, 1)), predictors)
    for outcome, own in zip(outcomes, found, strict=True):
        peer = LogisticRegression(C=LOGIT_VARIANCE, solver="newton-cholesky", tol=1e-10, max_iter=200)
        expected = peer.fit(predictors.T, outcome, weights).predict_proba(predictors.T)[:, 1]
        assert np.mean((own - outcome) ** 2) == pytest.approx(np.mean((expected - outcome) ** 2), abs=1e-4)
        assert np.mean(np.abs(own - expected)) < 1e-3


def test_turning_or_stretching_the_scores_changes_no_prediction():
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=(100, 3)), np.ones(100)
    outcomes = (scores[:, :1] + rng.normal(size=(100, 1)) > 0).T.astype(float)
    both = [
        principal_predictors(each, weights, whiten=True) for each in (scores, scores @ rng.random((3, 3)) + 9)
    ]
    first, second = (decode(each, outcomes, weights[None], each) for each in both)
    assert first == pytest.approx(second)


def test_scores_that_do_not_vary_predict_the_margin():
    predictors = principal_predictors(np.ones((10, 2)), np.ones(10), whiten=True)
    found = decode(predictors, 1.0 * (np.arange(10) < 3)[None], np.ones((1, 10)), predictors)
    assert found == pytest.approx(np.full((1, 10), 0.3))
