import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2, chi2_contingency
from sklearn.datasets import load_iris

from ordim import DiscreteFactor, InputError, LatentClass, LatentProfile, compare_sizes
from tests.latent import by_hand
from tests.simulated import likert


def has_note(model, words):
    return any(words in note for note in model.notes_)


def test_items_of_two_three_and_five_categories():
    answers = pd.concat([likert(400, 3, 1, points).iloc[:, j] for j, points in enumerate((2, 3, 5))], axis=1)
    statistics = LatentClass(3).fit(answers).statistics_
    assert (statistics["parameters"], statistics["degrees of freedom"]) == (23, 6)
    names = ["AIC", "AIC3", "BIC", "CAIC", "SABIC", "ICL-BIC", "G2", "X2", "entropy R2", "relative entropy"]
    assert np.isfinite([statistics[name] for name in names]).all()
    assert statistics["p of G2"] == pytest.approx(chi2.sf(statistics["G2"], 6))


def test_one_class_is_the_test_of_independence():
    answers = likert(400, 2, 1, points=3)
    model, table = LatentClass(1).fit(answers), pd.crosstab(answers["q1"], answers["q2"])
    assert model.statistics_["X2"] == pytest.approx(chi2_contingency(table).statistic)
    assert model.statistics_["G2"] == pytest.approx(chi2_contingency(table, lambda_=0).statistic)
    shares = model.probabilities_.to_numpy()
    assert_allclose(model.probability_errors_, np.sqrt(shares * (1 - shares) / 400), rtol=1e-6)


def test_bivariate_residuals_count_those_who_answered_both():
    answers = likert(500, 6, 2, points=3, missing=0.15).dropna(how="all")
    model = LatentClass(2, n_init=4).fit(answers)
    both, tables = answers.dropna(subset=["q2", "q4"]), by_hand.tables_of(model)
    expected = (tables[1].T * model.predict_proba(both).sum(axis=0)) @ tables[3]
    pearson = np.sum((pd.crosstab(both["q2"], both["q4"]).to_numpy() - expected) ** 2 / expected)
    assert model.bivariate_residuals_.loc["q2", "q4"] == pytest.approx(pearson / 4)
    largest = model.summary()["Largest bivariate residuals"]["residual"].iloc[0]
    assert largest == pytest.approx(model.bivariate_residuals_.max(axis=None))


def test_survey_weights_scale_the_tests_by_the_effective_sample():
    answers, weights = likert(900, 4, 1, points=2), np.tile([0.25, 1.75], 450)
    weighted = LatentClass(2, n_init=4).fit(answers, survey_weight=weights)
    counted = LatentClass(2, n_init=4).fit(answers, sample_weight=weights)
    efficiency = 1 / np.mean(weights**2)
    # Each cell has its own design effect, which scatters about Kish's.
    assert_allclose(weighted.bivariate_residuals_, counted.bivariate_residuals_ * efficiency, rtol=0.01)
    for name in "G2", "X2":
        assert weighted.statistics_[name] == pytest.approx(counted.statistics_[name] * efficiency, rel=0.02)
    assert weighted.statistics_["p of G2"] == pytest.approx(chi2.sf(weighted.statistics_["G2"], 6), abs=0.005)


def test_classification_statistics_follow_from_the_posteriors():
    answers = likert(300, 6, 1, points=3)
    model = LatentClass(3, n_init=4).fit(answers)
    posterior, classes = model.predict_proba(answers), model.predict(answers)
    entropy = -np.sum(posterior * np.log(posterior)) / 300
    assert model.statistics_["relative entropy"] == pytest.approx(1 - entropy / np.log(3))
    assert model.statistics_["classification error"] == pytest.approx(1 - posterior.max(axis=1).mean())
    table = model.summary()["Classes"]
    assert_allclose(table["share assigned"], np.bincount(classes) / 300)
    assert_allclose(table["mean posterior"], [posterior[classes == r, r].mean() for r in range(3)])
    assert_array_equal(model.predict(answers[:2] * np.nan), -1)
    assert np.all(np.diff(model.class_shares_) < 0)


def test_three_kinds_of_unidentified_model():
    model = LatentClass(4).fit(likert(100, 24, 4, points=7))
    assert not model.identified_ and has_note(model, "579 parameters for 100 respondents")
    model = LatentClass(3).fit(likert(500, 3, 1, points=2))
    assert not model.identified_ and has_note(model, "11 parameters for a table of answers with 7 free cells")
    # Goodman's example: the count of parameters allows three classes of four binary items, the algebra not.
    model = LatentClass(3).fit(likert(2000, 4, 1, points=2))
    assert model.statistics_["degrees of freedom"] == 1
    assert not model.identified_ and has_note(model, "unidentified at this solution")
    assert model.class_share_errors_ is None


def test_probabilities_on_the_boundary_have_no_errors(dataset):
    model = LatentClass(3).fit(dataset("carcinoma"))
    certain = (model.probabilities_ < 1e-6) | (model.probabilities_ > 1 - 1e-6)
    assert has_note(model, "10 answer probabilities of 0")
    pd.testing.assert_frame_equal(model.probability_errors_.isna(), certain)


def test_somebody_who_is_impossible_in_every_class_is_judged_by_the_other_answers():
    low, high = ([[first] * 6] * 20 + [[2] * 6] * 1 for first in (1, 3))
    answers = pd.DataFrame(low + low + high, dtype=float)
    answers.iloc[:, 2:] = answers.iloc[:, 2:].mask(np.arange(63)[:, None] % 5 == np.arange(4), 2.0)
    model = LatentClass(2).fit(answers)
    posterior = model.predict_proba(
        pd.DataFrame([[1, 3, 1, 1, 1, 1], [1, 3, 3, 3, 3, 3], [1, 3, 2, 2, 2, 2]])
    )
    assert posterior[0, 0] > 0.99 and posterior[1, 1] > 0.99 and 0.05 < posterior[2, 0] < 0.95


def test_the_posteriors_of_the_fitted_people_are_those_of_maximum_likelihood():
    answers = likert(60, 8, 2)
    model = LatentClass(3).fit(answers)
    joint = by_hand.class_likelihoods(answers, by_hand.tables_of(model)) * model.class_shares_
    assert_allclose(model.predict_proba(answers), joint / joint.sum(axis=1, keepdims=True), atol=1e-12)


def test_words_without_an_order_need_a_nominal_response():
    answers = likert(300, 4, 1, points=3)
    answers["q1"] = answers["q1"].map({1: "tea", 2: "milk", 3: "coffee"})
    with pytest.raises(InputError, match="order of the answers to q1"):
        LatentClass(response="ordinal").fit(answers)
    mixed = LatentClass(response=dict.fromkeys(["q2", "q3", "q4"], "ordinal"), n_init=3).fit(answers)
    assert mixed.n_parameters_ == 1 + 8 + 2 + 3
    assert list(mixed.slopes_.loc["q1"].index) == ["milk", "tea"]
    assert list(mixed.summary()["Mean answers"].index) == ["q2", "q3", "q4"]
    factor = DiscreteFactor(1, response={"q1": "nominal"}, n_init=3).fit(answers)
    assert factor.log_likelihood_ == pytest.approx(mixed.log_likelihood_)


def test_an_unused_answer_keeps_its_place_on_an_ordinal_scale():
    model = LatentClass(response="ordinal", n_init=3).fit(likert(400, 4, 1).replace(2, 1))
    log_odds = np.log(model.probabilities_.loc["q1"]).diff(axis=1)["class 2"]
    assert_allclose(np.diff(log_odds), model.slopes_.iloc[0, 0] * np.array([2, 1, 1]))


def test_the_loading_of_one_factor_is_its_correlation_with_the_item():
    model = DiscreteFactor(1, n_init=2).fit(likert(400, 4, 1, points=3))
    joint = model.combination_shares_[:, None] * model.probabilities_[:, :3]
    covariance = np.cov(np.indices((2, 3)).reshape(2, -1), aweights=joint.ravel())
    assert model.loadings_.iloc[0, 0] == pytest.approx(covariance[0, 1] / np.sqrt(np.diag(covariance).prod()))


def test_a_collapsed_variance_is_avoided_or_named():
    answers = likert(300, 6, 1, points=3, loading=0.85)
    model = LatentProfile(4, variances="varying", n_init=4).fit(answers)
    assert has_note(model, "variance collapsed") and model.mean_errors_ is None
    assert np.isfinite(model.transform(answers)).all()
    assert "BIC" not in model.statistics_
    choice = compare_sizes(model, answers, [1, 4])
    assert choice.best is choice.models[1]
    model = LatentProfile(4, variances="varying", covariance="full", n_init=10, tol=1e-5).fit(
        load_iris().data
    )
    assert model.statistics_["failed starts"] > 0 and np.linalg.eigvalsh(model.covariances_).min() > 1e-4


def test_a_collapse_brings_no_advice_to_search_longer():
    answers = likert(300, 6, 1, points=3, loading=0.85)
    model = LatentProfile(4, variances="varying", covariance="full", n_init=4).fit(answers)
    assert has_note(model, "variance collapsed") and not has_note(model, "Raise")


def test_a_full_covariance_on_a_handful_of_people_is_named():
    values = np.random.default_rng(0).normal(size=(60, 3)) + 50 * (np.arange(60) < 5)[:, None]
    model = LatentProfile(variances="varying", covariance="full", n_init=3).fit(values)
    assert has_note(model, "hardly more respondents than items")


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_profiles_do_not_depend_on_the_units(covariance):
    values = np.random.default_rng(0).normal(size=(200, 3)) + 3 * (np.arange(200) < 70)[:, None]
    model, other = (LatentProfile(covariance=covariance, n_init=3) for _ in range(2))
    assert_allclose(
        model.fit_transform(values), other.fit_transform(values * [1e-6, 1, 1e4] + [0, 1e7, 0]), atol=1e-5
    )
    assert other.log_likelihood_ == pytest.approx(model.log_likelihood_ - 200 * np.log(1e-2))
