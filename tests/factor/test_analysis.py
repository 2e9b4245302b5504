import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ordim import FactorAnalysis, InputError
from tests.simulated import likert


@pytest.mark.parametrize(
    ("options", "key"),
    [({}, "minres"), ({"extraction": "ml"}, "ml"), ({"extraction": "principal"}, "minres")],
)
def test_polychoric_communalities_are_those_of_psych(bfi, peer_values, options, key):
    model = FactorAnalysis(5, **options).fit(bfi.dropna())
    expected = pd.Series(peer_values["polychoric_fa_communalities"][f"bfi_5_{key}"])[bfi.columns]
    assert_allclose(model.communalities_, expected, atol=1e-4)
    assert_allclose(np.sum(model.loadings_**2, axis=1), expected, atol=1e-4)
    assert model.notes_ == []


def test_adequacy_and_ordinal_reliability_are_those_of_psych(bfi):
    model = FactorAnalysis(5).fit(bfi.dropna())
    assert model.statistics_["Kaiser-Meyer-Olkin measure"] == pytest.approx(0.848645, abs=1e-5)
    assert model.statistics_["Kaiser-Meyer-Olkin measure, polychoric"] == pytest.approx(0.855439, abs=1e-5)
    assert model.statistics_["Bartlett's chi-square"] == pytest.approx(18146.0656, abs=1e-3)
    assert model.statistics_["Bartlett's degrees of freedom"] == 300
    agreeableness = model.reliability_.loc[model.loadings_.loc["A2"].abs().idxmax()]
    assert agreeableness[["items", "reversed"]].tolist() == [5, 1]
    assert agreeableness["ordinal alpha"] == pytest.approx(0.769786, abs=1e-5)
    neuroticism = FactorAnalysis(1).fit(bfi.dropna().loc[:, "N1":"N5"]).reliability_.loc["all items"]
    assert_allclose(neuroticism[["ordinal alpha", "ordinal omega"]], [0.842653, 0.846906], atol=1e-5)


@pytest.mark.parametrize(
    ("scoring", "first_row"),
    [
        ("regression", [0.3771, 0.2349, 1.1727, 0.7352, 1.5494]),
        ("bartlett", [0.5045, 0.6147, 1.4660, 0.9848, 2.1652]),
    ],
)
def test_maximum_likelihood_is_that_of_factanal(bfi, scoring, first_row):
    complete = bfi.dropna()
    model = FactorAnalysis(5, correlation="pearson", extraction="ml", scoring=scoring).fit(complete)
    assert_allclose(1 - model.communalities_[:3], [0.829635, 0.576249, 0.466234], atol=1e-5)
    assert_allclose(model.statistics_[["Model chi-square", "Model degrees of freedom"]], [1490.5865, 185])
    assert_allclose(model.item_kmo_[:3], [0.754072, 0.836432, 0.870202], atol=1e-6)
    # R stops its varimax rotation early.
    assert_allclose(np.abs(model.transform(complete[:1])[0]), first_row, atol=0.005)


@pytest.mark.parametrize(
    ("options", "complete", "expected"),
    [
        ({"correlation": "pearson", "extraction": "principal"}, True, [0.203905, 0.462804, 0.539692]),
        ({"correlation": "pearson"}, False, [0.191636, 0.447164, 0.522895]),
        ({"correlation": "spearman"}, True, [0.237880, 0.468882, 0.549284]),
        ({"correlation": "spearman"}, False, [0.222721, 0.452353, 0.540033]),
    ],
)
def test_other_correlations_give_the_communalities_of_psych(bfi, options, complete, expected):
    model = FactorAnalysis(5, **options).fit(bfi.dropna() if complete else bfi)
    assert_allclose(model.communalities_[:3], expected, atol=2e-5)


@pytest.fixture(scope="module")
def skewed():
    """Simulated three-point answers with uneven thresholds, and the two correlated factors behind them."""
    rng = np.random.default_rng(0)
    factors = rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 20_000)
    pattern = np.repeat(np.diag([0.8, 0.6]), 5, axis=0)
    latent = factors @ pattern.T + rng.standard_normal((20_000, 10)) * np.sqrt(1 - np.sum(pattern**2, axis=1))
    answers = np.digitize(latent + np.resize([-1, 0, 1], 10), [-0.4, 0.4]).astype(float)
    answers[rng.random(answers.shape) < 0.1] = np.nan
    return answers, factors, pattern


def test_a_simulated_truth_is_recovered(skewed):
    answers, factors, pattern = skewed
    model = FactorAnalysis(2, rotation="oblimin").fit(answers)
    assert_allclose(model.loadings_, pattern, atol=0.04)
    assert model.factor_correlations_.iat[0, 1] == pytest.approx(0.4, abs=0.03)
    # Regression scores are calibrated: a factor's slope on its own score is 1, and on the other 0.
    assert_allclose(np.linalg.lstsq(model.transform(answers), factors)[0], np.eye(2), atol=0.05)


def test_bartletts_scores_are_unbiased(skewed):
    answers, factors, _ = skewed
    complete = ~np.isnan(answers).any(axis=1)
    scores = FactorAnalysis(2, rotation="oblimin", scoring="bartlett").fit_transform(answers)
    assert_allclose(np.linalg.lstsq(factors[complete], scores[complete])[0], np.eye(2), atol=0.05)


def test_bartletts_test_holds_its_level_under_blanks_and_survey_weights():
    weights = np.random.default_rng(0).lognormal(0, 0.5, 300)
    p = [
        FactorAnalysis(1, correlation="pearson", max_iter=1)
        .fit(likert(items=6, loading=0, missing=0.3, seed=seed), survey_weight=weights)
        .statistics_["Bartlett's p"]
        for seed in range(400)
    ]
    assert np.mean(np.array(p) < 0.05) == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / 400))
    assert np.mean(p) == pytest.approx(0.5, abs=3 / np.sqrt(12 * 400))


@pytest.mark.parametrize("extraction", ["minres", "ml", "principal"])
def test_thirty_respondents_give_finite_estimates_and_one_word_on_smoothing(extraction):
    frame = likert(30, 24, points=7)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = FactorAnalysis(3, extraction=extraction).fit(frame)
        scores = model.transform(frame)
    assert sum("smoothed" in str(warning.message) for warning in caught) == 1
    assert np.abs(scores).max() < 4
    assert model.communalities_.between(0, 1).all()
    assert np.isnan(model.statistics_["Kaiser-Meyer-Olkin measure, polychoric"])


def test_a_heywood_case_is_named_once():
    frame = likert(items=6, factors=2)
    model = FactorAnalysis(2, correlation="pearson", extraction="ml").fit(frame.assign(twin=frame["q1"]))
    assert ["q1 and twin" in note for note in model.notes_ if "Heywood" in note] == [True]
    assert model.communalities_.max() <= 0.995 + 1e-12


def test_too_many_factors_and_too_few_iterations_are_reported():
    assert "Ask for 1 or fewer" in FactorAnalysis(2).fit(likert(items=4)).notes_[0]
    assert "not converged" in FactorAnalysis(3, max_iter=1).fit(likert()).notes_[0]


def test_an_item_with_two_answers_is_binary_whatever_their_codes():
    frame = likert(items=6, factors=1)
    binary = frame.assign(q1=1.0 * (frame["q1"] > 2))
    spread = binary.assign(q1=4 * binary["q1"])
    assert_allclose(FactorAnalysis(1).fit(spread).loadings_, FactorAnalysis(1).fit(binary).loadings_)


def test_measurements_need_another_correlation_and_spearman_ignores_their_scale():
    frame = likert() + np.random.default_rng(0).random((300, 12))
    with pytest.raises(InputError, match=r"q1 has 300 distinct answers.*pearson or spearman"):
        FactorAnalysis().fit(frame)
    model = FactorAnalysis(3, correlation="spearman")
    assert_allclose(model.fit_transform(np.exp(frame)), model.fit_transform(frame), atol=1e-9)
    assert_allclose(model.transform(frame + 1e-9), model.transform(frame), atol=1e-4)


@pytest.mark.parametrize("option", ["correlation", "extraction", "rotation", "scoring", "max_iter", "tol"])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"`{option}` is 'odd'"):
        FactorAnalysis(**{option: "odd"}).fit(likert())
