import numpy as np
import pytest

from ordim import FactorAnalysis
from tests.simulated import likert


def cut(thresholds, n, loading, n_items=12, seed=0):
    """Simulated answers with one factor."""
    rng = np.random.default_rng(seed)
    noise = np.sqrt(1 - loading**2) * rng.standard_normal((n, n_items))
    return np.digitize(loading * rng.standard_normal((n, 1)) + noise, thresholds)


def claims_no_scale(model):
    return (
        model.reliability_.iloc[:, 2:].isna().all(axis=None)
        and "Reliability" not in model.summary()
        and model.n_supported_ == 0
        and any(note.startswith("No factor") for note in model.notes_)
    )


@pytest.mark.parametrize("correlation", ["polychoric", "spearman", "pearson"])
def test_independent_rare_items_make_no_scale(correlation):
    for seed in range(5):
        assert claims_no_scale(FactorAnalysis(1, correlation=correlation).fit(cut([2.05], 300, 0, seed=seed)))


def test_noise_makes_no_scale_under_weights_and_blanks():
    weights = np.random.default_rng(0).lognormal(0, 0.8, 300)
    surveys = (likert(loading=0, missing=0.3, seed=seed) for seed in range(20))
    assert sum(claims_no_scale(FactorAnalysis(1).fit(each, survey_weight=weights)) for each in surveys) >= 19


def test_eighteen_people_make_no_scale():
    model = FactorAnalysis(1).fit(likert(18, factors=1))
    assert claims_no_scale(model)
    assert "fewer than 30" in model.notes_[-1]


@pytest.mark.parametrize(("thresholds", "n"), [([2.05], 600), ([1.3, 1.8, 2.2], 150), ([-0.5, 0.5], 40)])
def test_a_true_scale_of_rare_answers_or_few_people_is_supported(thresholds, n):
    model = FactorAnalysis(1).fit(cut(thresholds, n, 0.7))
    assert model.n_supported_ == 1
    assert model.loadings_.min(axis=None) > 0
    assert model.loadings_.mean(axis=None) == pytest.approx(0.7, abs=0.2)


@pytest.mark.parametrize("missing", [0, 0.4])
def test_only_the_factors_that_stand_out_get_a_reliability(missing):
    model = FactorAnalysis(5).fit(likert(1000, 18, missing=missing))
    assert model.n_supported_ == 3
    assert model.reliability_["alpha"].notna().tolist() == [True, True, True, False, False, True]
    assert "only 3 stand out" in model.notes_[-1]


def test_factors_that_correlate_strongly_are_told_apart():
    rng = np.random.default_rng(0)
    factors = np.sqrt(0.7) * rng.standard_normal((600, 1)) + np.sqrt(0.3) * rng.standard_normal((600, 3))
    latent = np.repeat(factors, 5, axis=1) + rng.standard_normal((600, 15))
    assert FactorAnalysis(4).fit(np.digitize(latent, [-1.5, -0.5, 0.5, 1.5])).n_supported_ == 3


@pytest.mark.parametrize("correlation", ["polychoric", "spearman", "pearson"])
def test_the_alpha_of_the_sum_and_pearsons_kmo_come_first(correlation):
    answers = cut([0.3, 1.0, 1.6], 300, 0.6, n_items=5) * [1, 1, 1, 2, -1]
    summary = FactorAnalysis(1, correlation=correlation).fit(answers).summary()
    keyed = np.abs(answers)
    alpha = 5 / 4 * (1 - keyed.var(axis=0).sum() / keyed.sum(axis=1).var())
    assert summary["Reliability"].columns[2] == "alpha"
    assert summary["Reliability"].iat[0, 2] == pytest.approx(alpha)
    plain, inverse = np.corrcoef(answers.T), np.linalg.inv(np.corrcoef(answers.T))
    partial = inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    shared, own = np.sum(np.triu(plain, 1) ** 2), np.sum(np.triu(partial, 1) ** 2)
    assert summary["Adequacy and fit"].index[0] == "Kaiser-Meyer-Olkin measure, Pearson"
    assert summary["Adequacy and fit"].iat[0, 0] == pytest.approx(shared / (shared + own))


def test_the_model_test_holds_its_level_on_skewed_items():
    model = FactorAnalysis(1, correlation="pearson", extraction="ml")
    p = [model.fit(cut([0.5, 1, 1.5, 2], 400, 0.75, 8, seed)).statistics_["Model p"] for seed in range(100)]
    assert np.mean(np.array(p) < 0.05) <= 0.1
    assert np.mean(p) == pytest.approx(0.5, abs=3 / np.sqrt(12 * 100))
    assert model.fit(likert(400, 8, 2)).statistics_["Model p"] < 1e-6


def test_the_scaling_of_the_model_test_is_one_for_normal_answers_and_takes_frequencies_as_rows():
    rng = np.random.default_rng(0)
    answers, counts = rng.standard_normal((5000, 1)) + rng.standard_normal((5000, 8)), np.arange(5000) % 3
    model = FactorAnalysis(1, correlation="pearson", extraction="ml")
    weighted = model.fit(answers, sample_weight=counts).statistics_
    assert weighted["Scaled model chi-square"] == pytest.approx(weighted["Model chi-square"], rel=0.04)
    np.testing.assert_allclose(model.fit(np.repeat(answers, counts, axis=0)).statistics_, weighted, rtol=1e-5)


def test_rare_answers_get_no_model_test_and_a_sound_test_of_sphericity():
    model = FactorAnalysis(1, correlation="pearson", extraction="ml", max_iter=1)
    p = [model.fit(cut([2.05], 300, 0, seed=seed)).statistics_["Bartlett's p"] for seed in range(120)]
    assert np.mean(np.array(p) < 0.05) < 0.09
    assert np.isnan(model.statistics_["Model p"])
