from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordim import FactorAnalysis, InputError
from ordim.survey.answers.coding import encode

LEVEL = 0.65


def with_level(pattern, n=1500, seed=0):
    """Simulated five-point answers, the factors behind them, and each person's level."""
    rng = np.random.default_rng(seed)
    factors, level = rng.standard_normal((n, pattern.shape[1])), rng.standard_normal((n, 1))
    noise = np.sqrt(1 - LEVEL**2 - np.sum(pattern**2, axis=1)) * rng.standard_normal((n, len(pattern)))
    latent = LEVEL * level + factors @ pattern.T + noise + np.resize([-0.3, 0, 0.3, 0.1], len(pattern))
    return np.digitize(latent, [-1.3, -0.45, 0.45, 1.3]) + 1.0, factors, level[:, 0]


def keyed(n_factors, keys):
    return np.kron(np.eye(n_factors), 0.55 * np.array(keys)[:, None])


BALANCED = keyed(2, [1, 1, 1, 1, -1, -1])


def in_order(loadings, pattern):
    return loadings.to_numpy()[:, np.abs(pattern.T @ loadings.to_numpy()).argmax(axis=1)]


@pytest.mark.parametrize("correlation", ["polychoric", "spearman", "pearson"])
def test_a_level_and_noise_hold_no_factor(correlation):
    answers = with_level(np.zeros((30, 1)), 1000)[0]
    model = FactorAnalysis(2, correlation=correlation, random_intercept=True).fit(answers)
    assert model.n_supported_ == 0
    assert model.reliability_["alpha"].isna().all()
    assert model.summary()["Loadings"]["random intercept"].to_numpy() == pytest.approx(LEVEL, abs=0.05)
    assert FactorAnalysis(2, correlation=correlation).fit(answers).n_supported_ == 1


def test_a_level_holds_no_factor_in_items_of_unequal_noise():
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((3000, 1)) + np.linspace(0.6, 1.4, 20) * rng.standard_normal((3000, 20))
    assert FactorAnalysis(random_intercept=True).fit(np.clip(np.round(latent), -2, 2)).n_supported_ == 0


@pytest.mark.parametrize("extraction", ["minres", "ml", "principal"])
def test_factors_under_a_strong_level_are_found(extraction):
    model = FactorAnalysis(2, extraction=extraction, random_intercept=True).fit(with_level(BALANCED)[0])
    assert model.n_supported_ == 2
    assert_allclose(in_order(model.loadings_, BALANCED), BALANCED, atol=0.07)
    assert model.statistics_["Variance of the random intercept"] == pytest.approx(LEVEL**2, abs=0.03)
    assert model.statistics_["Root mean square residual"] < 0.015


@pytest.mark.parametrize("n_factors", [2, 3, 4])
def test_factors_whose_items_are_keyed_alike_are_found(n_factors):
    pattern = keyed(n_factors, [1] * 5)
    model = FactorAnalysis(n_factors, random_intercept=True).fit(with_level(pattern)[0])
    assert model.n_supported_ == n_factors
    assert_allclose(in_order(model.loadings_, pattern), pattern, atol=0.08)


@pytest.mark.parametrize(
    ("pattern", "expected"), [(keyed(1, [1, -1] * 4), 1), (BALANCED, 2), (keyed(3, [1] * 5), 3)]
)
def test_the_number_of_factors_is_found(pattern, expected):
    assert FactorAnalysis(4, random_intercept=True).fit(with_level(pattern)[0]).n_supported_ == expected


@pytest.mark.parametrize("scoring", ["regression", "bartlett"])
def test_scores_hold_little_of_the_level_even_from_items_of_one_key(scoring):
    answers, factors, level = with_level(keyed(1, [1, -1] * 6))
    model = FactorAnalysis(1, scoring=scoring, random_intercept=True).fit(answers)
    scores = model.transform(answers)[:, 0]
    assert abs(np.corrcoef(scores, factors[:, 0])[0, 1]) > 0.9
    assert abs(np.corrcoef(scores, level)[0, 1]) < 0.06
    answers[:, 5::2] = np.nan
    assert abs(np.corrcoef(model.transform(answers)[:, 0], level)[0, 1]) < 0.12


@pytest.mark.parametrize("scoring", ["regression", "bartlett"])
def test_a_higher_level_changes_no_score_of_factors_that_are_keyed_alike(scoring):
    rng = np.random.default_rng(0)
    factors, level = rng.standard_normal((2000, 3)), rng.standard_normal((2000, 1))
    answers = 0.5 * np.repeat(factors, 7, axis=1) + 0.4 * level + 0.75 * rng.standard_normal((2000, 21))
    model = FactorAnalysis(3, correlation="pearson", scoring=scoring, random_intercept=True).fit(answers)
    scores = model.transform(answers)
    assert_allclose(model.transform(answers + answers.std(axis=0)), scores, atol=1e-8)
    assert np.abs(np.corrcoef(level.T, scores.T)[0, 1:]).max() < 0.06
    contrasts = factors - factors.mean(axis=1, keepdims=True)
    assert np.corrcoef(contrasts.T, scores.T)[:3, 3:].max(axis=1).min() > 0.8


def test_turning_items_round_changes_only_their_signs():
    answers = with_level(BALANCED)[0]
    turned = BALANCED.sum(axis=1) < 0
    coded = encode(np.where(turned, 6 - answers, answers))
    items = tuple(replace(item, reversed=bool(flag)) for item, flag in zip(coded.items, turned, strict=True))
    plain = FactorAnalysis(2, random_intercept=True).fit(answers)
    model = FactorAnalysis(2, random_intercept=True).fit(replace(coded, items=items))
    signs = np.where(turned, -1, 1)
    assert_allclose(model.intercept_loadings_, signs * plain.intercept_loadings_, atol=1e-6)
    assert_allclose(model.loadings_, signs[:, None] * plain.loadings_, atol=1e-4)
    assert_allclose(model.transform(replace(coded, items=items)), plain.transform(answers), atol=1e-3)


def test_frequencies_are_repeated_rows():
    answers, counts = with_level(BALANCED, 300)[0], np.arange(300) % 3
    weighted = FactorAnalysis(3, random_intercept=True).fit(answers, sample_weight=counts)
    repeated = FactorAnalysis(3, random_intercept=True).fit(np.repeat(answers, counts, axis=0))
    assert_allclose(weighted.transform(answers), repeated.transform(answers), atol=1e-4)


def test_the_level_does_not_count_as_reliability():
    answers, factors, _ = with_level(keyed(3, [1] * 5), 4000)
    model = FactorAnalysis(3, random_intercept=True).fit(answers)
    explained = np.corrcoef(answers[:, :5].sum(axis=1), factors[:, 0])[0, 1] ** 2
    net = model.reliability_["alpha less the intercept"]
    assert net.iloc[:3].to_numpy() == pytest.approx(explained, abs=0.04)
    own = answers[:, model.loadings_.abs().to_numpy().argmax(axis=1) == 0]
    cronbach = 5 / 4 * (1 - own.var(axis=0).sum() / own.sum(axis=1).var())
    assert model.reliability_["alpha"].iloc[0] == pytest.approx(cronbach)


def test_the_option_is_true_or_false():
    with pytest.raises(InputError, match="`random_intercept` is 'yes'"):
        FactorAnalysis(random_intercept="yes").fit(with_level(BALANCED, 50)[0])
