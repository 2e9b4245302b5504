"""Criteria and tests under survey weights that are noise, and under weights that depend on the answers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from ordim import DiscreteFactor, LatentClass, LatentProfile, LatentTrait, compare_sizes
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.simulated import likert

QUICK = {"standard_errors": "none", "tol": 1e-5}
CLASSES = LatentClass(n_init=3, **QUICK)


def two_classes(n, rng, n_items=8):
    return by_hand.draw([[[0.8, 0.2], [0.2, 0.8]]] * n_items, rng.choice(2, n, p=[0.6, 0.4]), rng)


def undersampled(answers, rare, chances, rng):
    chance = np.where(rare, *chances)
    drawn = rng.random(len(answers)) < chance
    return encode(answers[drawn], None, 1 / chance[drawn])


def test_bic_finds_two_classes_under_uneven_weights():
    rng = np.random.default_rng(0)
    for _ in range(6):
        people = encode(two_classes(600, rng), None, np.exp(1.4 * rng.normal(size=600)))
        assert compare_sizes(CLASSES, people, [1, 2, 3]).best.n_classes == 2


def test_a_few_heavy_respondents_who_answer_alike_are_no_class():
    rng = np.random.default_rng(1)
    for _ in range(8):
        answers = two_classes(4000, rng)
        people = undersampled(answers, (answers.iloc[:, :4] == [2, 2, 1, 1]).all(axis=1), (0.015, 0.27), rng)
        assert compare_sizes(CLASSES, people, [2, 3]).best.n_classes == 2


@pytest.mark.parametrize(
    ("estimator", "truth"),
    [(LatentProfile(n_init=3), 2), (DiscreteFactor(n_init=2), 1), (LatentTrait(), 1)],
    ids=["profiles", "factors", "traits"],
)
def test_every_model_allows_for_the_weights(estimator, truth):
    rng = np.random.default_rng(2)
    answers = {
        LatentProfile: pd.DataFrame(rng.normal(size=(600, 6)) + 2 * rng.choice(2, (600, 1))),
        DiscreteFactor: two_classes(600, rng),
        LatentTrait: likert(600, 8, 1, points=3),
    }[type(estimator)]
    people = encode(answers, None, np.exp(1.7 * rng.normal(size=600)))
    choice = compare_sizes(clone(estimator).set_params(**QUICK), people, [truth, truth + 1])
    assert choice.best is choice.models[truth]


def test_the_criteria_are_those_of_the_effective_sample():
    rng = np.random.default_rng(3)
    answers, weights = two_classes(400, rng), np.exp(rng.normal(size=400))
    model = clone(CLASSES).fit(answers, survey_weight=weights)
    found, posterior, weights = model.statistics_, model.predict_proba(answers), weights / weights.mean()
    effect = np.mean(weights**2)
    n_counted = 17 * np.maximum(1, (weights**2 @ posterior) / (weights @ posterior) / effect).mean()
    assert found["effective parameters"] == pytest.approx(n_counted)
    assert found["AIC"] == pytest.approx(-2 * model.log_likelihood_ / effect + 2 * n_counted)
    assert found["BIC"] - found["AIC"] == pytest.approx((np.log(400 / effect) - 2) * n_counted)
    entropy = -weights @ np.sum(posterior * np.log(posterior), axis=1)
    assert found["ICL-BIC"] - found["BIC"] == pytest.approx(2 * entropy / effect)


def test_residuals_and_g2_allow_for_weights_that_depend_on_the_answers():
    """Those who give a rare answer to either of two items are undersampled, so that pair's table is noisy."""
    rng, residuals, p_values = np.random.default_rng(4), [], []
    for _ in range(60):
        answers = pd.DataFrame(1 * (rng.random((3000, 3)) < [0.3, 0.3, 0.5]))
        people = undersampled(answers, answers[0] + answers[1] == 2, (0.1, 0.8), rng)
        model = clone(CLASSES).set_params(n_classes=1).fit(people)
        residuals.append(model.bivariate_residuals_.iloc[0, 1])
        p_values.append(model.statistics_["p of G2"])
    assert 0.6 < np.mean(residuals) < 1.4
    assert np.mean(np.array(p_values) < 0.05) <= 0.1


def test_the_bootstrap_test_is_not_misled_by_a_few_heavy_respondents():
    """One class. By chance the sample has twice its share of a pattern that is seldom drawn."""
    rng = np.random.default_rng(5)
    answers = pd.DataFrame(rng.choice(2, (1600, 4)))
    common = answers[answers.sum(axis=1) < 4]
    rows = pd.concat([common, pd.DataFrame(np.ones((6, 4), int))])
    people = encode(rows, None, np.r_[np.ones(len(common)), np.full(6, 100 / 3)])
    table = compare_sizes(clone(CLASSES).set_params(n_init=2), people, [1, 2], n_bootstrap=19).table
    assert table.loc[2, "bootstrap p"] > 0.1


def test_the_bootstrap_test_still_finds_true_classes():
    rng = np.random.default_rng(6)
    answers = two_classes(1500, rng, 5)
    people = undersampled(answers, answers["q0"] + answers["q1"] == 4, (0.05, 0.35), rng)
    table = compare_sizes(clone(CLASSES).set_params(n_init=2), people, [1, 2], n_bootstrap=19).table
    assert table.loc[2, "bootstrap p"] == 0.05
