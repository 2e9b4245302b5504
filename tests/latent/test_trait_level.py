"""The graded response model with a random intercept, and on answers that support few traits or none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.special import expit

import ordim
from ordim import InputError, LatentTrait, compare_sizes
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.trait.search import TraitSearch
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.simulated import likert

BALANCED = np.array([[1.6], [-1.2], [1.0], [-1.5], [1.3], [0.8]])
TWO = np.kron(np.eye(2), [[1.5], [-1.3], [1.4], [-1.6], [1.2]])


def graded(slopes, level, n=400, cuts=(-1.2, 1.2), seed=0):
    """Answers from the model itself, the true traits, and the true levels."""
    rng = np.random.default_rng(seed)
    traits, levels = rng.standard_normal((n, slopes.shape[1])), rng.standard_normal(n)
    tendencies = traits @ slopes.T + level * levels[:, None] + rng.logistic(size=(n, len(slopes)))
    return by_hand.frame(np.digitize(tendencies + np.linspace(-0.5, 0.5, len(slopes)), cuts)), traits, levels


def level_only(level, points, n=1000, n_items=30, spread=0.6):
    rng = np.random.default_rng(points)
    levels = rng.standard_normal(n)
    values = level * levels[:, None] + rng.normal((points + 1) / 2, spread, n_items)
    return pd.DataFrame(np.clip(np.round(values + rng.standard_normal(values.shape)), 1, points)), levels


def multiple_correlation(scores, truth):
    design = np.column_stack([np.ones(len(scores)), scores])
    return np.sqrt(1 - np.var(truth - design @ np.linalg.lstsq(design, truth)[0], axis=0) / truth.var(axis=0))


def levelled(n_traits=1, **options):
    return LatentTrait(n_traits, random_intercept=True, **options)


@pytest.mark.parametrize("slopes", [BALANCED, TWO])
def test_likelihood_scores_and_loadings_match_plain_quadrature(slopes):
    n_items, n_traits = slopes.shape
    answers = by_hand.blanked(graded(slopes, 1.0, n=250)[0], 0.1)
    model = levelled(n_traits, rotation="oblimin").fit(answers)
    correlations = block_diag(model.factor_correlations_, 1)
    nodes, weights = by_hand.even_grid(correlations, 27)
    own, intercepts = by_hand.graded_parts(model)
    full = np.column_stack([own, np.full(n_items, model.random_intercept_slope_)])
    joint = weights * by_hand.class_likelihoods(answers, by_hand.graded_tables(full, intercepts, nodes))
    posterior, traits = joint / joint.sum(axis=1, keepdims=True), nodes[:, :-1]
    assert model.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=0.02)
    assert_allclose(model.transform(answers), posterior @ traits, atol=0.01)
    deviations = np.sqrt(posterior @ traits**2 - (posterior @ traits) ** 2)
    assert_allclose(model.score_errors(answers), deviations, atol=0.01)
    standardised = full / np.sqrt(1.702**2 + np.sum(full @ correlations * full, axis=1, keepdims=True))
    assert_allclose(model.summary()["Loadings"].drop(columns="communality"), standardised)
    assert model.n_parameters_ == n_items * (2 + n_traits) - (n_traits - 1) + 1


@pytest.mark.parametrize("kind", ["observed", "outer", "sandwich"])
def test_the_estimates_are_a_maximum_and_their_errors_match_numerical_ones(kind):
    answers = by_hand.blanked(graded(BALANCED[:5], 1.2, n=300, cuts=[0])[0], 0.05)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 300) if kind == "sandwich" else np.ones(300)
    model = levelled(standard_errors=kind, tol=1e-10).fit(answers, survey_weight=weights)
    nodes, shares = by_hand.even_grid(np.eye(2), 21)

    def rows(point):
        slopes = np.column_stack([point[:5], np.full(5, point[-1])])
        tables = by_hand.graded_tables(slopes, point[5:-1, None], nodes)
        return by_hand.row_log_likelihoods(answers, shares, tables)

    point = np.hstack([model.slopes_["trait 1"], model.intercepts_, model.random_intercept_slope_])
    assert_allclose(weights @ by_hand.jacobian(rows, point), 0, atol=0.02)
    errors = np.hstack(
        [model.slope_errors_["trait 1"], model.intercept_errors_, model.random_intercept_error_]
    )
    assert_allclose(errors, np.sqrt(np.diag(by_hand.covariance(rows, point, kind, weights))), rtol=0.01)
    assert list(model.summary()["Response style"].iloc[0, :2]) == [point[-1], errors[-1]]


@pytest.mark.parametrize(("level", "points", "n_traits"), [(0.3, 5, 1), (1, 6, 3), (2, 7, 1)])
def test_a_level_and_noise_hold_no_trait(level, points, n_traits):
    answers, levels = level_only(level, points)
    model = levelled(n_traits).fit(answers)
    assert model.n_supported_ == 0 and model.notes_[0].startswith("No trait was found beyond how high")
    assert model.random_intercept_slope_ == pytest.approx(1.702 * level, rel=0.1)
    assert multiple_correlation(model.transform(answers), levels) < 0.1
    assert model.loadings_.abs().max(axis=None) < 0.3 and model.slope_errors_ is None


def test_a_trait_with_near_equal_slopes_is_the_level():
    answers = graded(np.linspace(2.7, 3.3, 6)[:, None], 0, n=60_000)[0]
    free = LatentTrait(standard_errors="none").fit(answers)
    model = levelled(n_points=81).fit(answers)
    assert free.statistics_["BIC"] < model.statistics_["BIC"]
    assert model.n_supported_ == 0 and model.random_intercept_slope_ == pytest.approx(3, abs=0.1)


def test_a_trait_whose_slopes_differ_is_found_though_all_are_positive():
    slopes = np.linspace(0.4, 2.6, 10)[:, None]
    model = levelled(standard_errors="none").fit(graded(slopes, 1.0, n=2500)[0])
    assert model.n_supported_ == 1 and model.random_intercept_slope_ == pytest.approx(1, abs=0.2)
    assert_allclose(model.slopes_, slopes, atol=0.35)


@pytest.mark.parametrize("n_traits", [2, 3])
def test_true_traits_are_recovered_under_a_strong_level(n_traits):
    answers, traits, levels = graded(np.vstack([TWO, -TWO]), 2.5, n=1000, cuts=(-3, -1, 1, 3))
    model = levelled(n_traits).fit(answers)
    scores = model.transform(answers)
    assert scores.shape[1] == n_traits and model.n_supported_ == 2
    assert model.random_intercept_slope_ == pytest.approx(2.5, abs=0.15)
    assert multiple_correlation(scores[:, :2], traits).min() > 0.85
    assert multiple_correlation(scores, levels) < 0.1
    assert any("support 2 of the 3 traits" in note for note in model.notes_) == (n_traits == 3)


def test_a_reversed_item_takes_the_level_with_the_other_sign():
    answers = encode(graded(BALANCED, 1.5)[0])
    turned = BALANCED[:, 0] < 0
    keyed = replace(
        answers,
        codes=np.where(turned, 2 - answers.codes, answers.codes),
        items=tuple(
            replace(item, reversed=bool(flag)) for item, flag in zip(answers.items, turned, strict=True)
        ),
    )
    as_seen, model = levelled().fit(answers), levelled().fit(keyed)
    assert model.log_likelihood_ == pytest.approx(as_seen.log_likelihood_, abs=0.01)
    assert model.random_intercept_error_ == pytest.approx(as_seen.random_intercept_error_, rel=0.01)
    assert_allclose(model.slopes_, as_seen.slopes_.abs(), atol=0.01)
    assert_allclose(model.transform(keyed), as_seen.transform(answers), atol=0.01)
    assert_array_equal(model.summary()["Loadings"]["random intercept"] < 0, turned)


def test_frequencies_are_repeated_rows_and_a_saved_model_is_the_same(tmp_path):
    answers = graded(BALANCED, 1.0, n=200)[0]
    repeated = levelled().fit(pd.concat([answers, answers[:50]]))
    ordim.save(levelled().fit(answers, sample_weight=1 + (answers.index < 50)), tmp_path / "model.ordim")
    model = ordim.load(tmp_path / "model.ordim")
    assert_allclose(model.transform(answers), repeated.transform(answers), atol=1e-9)
    assert repr(model.summary()) == repr(repeated.summary()) and model.n_supported_ == 1


def test_simulated_answers_keep_the_level():
    answers = encode(graded(BALANCED, 1.5, n=4000)[0])
    fitted = levelled(standard_errors="none").fit(answers)
    drawn = fitted.result_.simulate(answers, None, np.random.default_rng(0))
    assert_allclose(np.corrcoef(drawn.codes.T), np.corrcoef(answers.codes.T), atol=0.05)


def test_a_range_of_sizes_finds_the_traits_beside_the_level():
    answers = graded(TWO, 1.5, n=300)[0]
    table = compare_sizes(levelled(n_points=27, tol=1e-3), answers, [1, 2, 3]).table
    assert table["BIC"].idxmin() == 2 and list(table["parameters"]) == [31, 40, 48]
    assert (
        compare_sizes(levelled(n_points=27, tol=1e-3), answers, [1, 2], n_bootstrap=4).table.at[
            2, "bootstrap p"
        ]
        == 0.2
    )


def test_the_information_curve_allows_for_the_unknown_level():
    model = levelled().fit(graded(BALANCED, 1.0, cuts=[0])[0])
    curve = model.charts()[2].panels[0].layers[0]
    slopes = np.column_stack([model.slopes_, np.full(6, model.random_intercept_slope_)])
    right = expit(np.outer(curve.x, slopes[:, 0]) + model.intercepts_.to_numpy())
    precisions = np.eye(2) + np.einsum("pj,ja,jb->pab", right * (1 - right), slopes, slopes)
    assert_allclose(1 / (1 + curve.y), np.linalg.inv(precisions)[:, 0, 0])


def test_the_random_intercept_counts_towards_identification():
    answers = graded(BALANCED[:4], 1.0)[0]
    assert levelled().fit(answers).identified_ and LatentTrait().fit(answers.iloc[:, :3]).identified_
    model = levelled().fit(answers.iloc[:, :3])
    assert not model.identified_ and "too few for 1 trait and a random intercept" in model.notes_[0]
    with pytest.raises(InputError, match="`random_intercept` is 'yes'"):
        LatentTrait(random_intercept="yes").fit(answers)


@pytest.mark.parametrize(("n_traits", "rotation"), [(1, "none"), (2, "promax"), (4, "oblimin")])
@pytest.mark.parametrize("seed", [1, 2])
def test_rare_unrelated_items_make_no_scale(n_traits, rotation, seed):
    answers = pd.DataFrame(1 * (np.random.default_rng(seed).random((300, 12)) < 0.02))
    model = LatentTrait(n_traits, rotation=rotation).fit(answers)
    assert model.loadings_.abs().max(axis=None) < 0.2 and np.isfinite(model.transform(answers)).all()
    assert model.n_supported_ == 0


def test_thin_items_keep_their_trait_and_no_slope_runs_away():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        symptoms = 0.6 * rng.standard_normal((150, 1)) + 0.8 * rng.standard_normal((150, 12))
        model = LatentTrait().fit(pd.DataFrame(np.digitize(symptoms, [1.3, 1.8, 2.2])))
        assert model.loadings_.mean(axis=None) == pytest.approx(0.6, abs=0.1)
        assert model.loadings_.max(axis=None) < 0.89 and model.n_supported_ == 1
        assert "a weak prior" in model.notes_[0]


def test_with_a_prior_the_estimates_are_the_posterior_mode():
    answers = graded(np.full((5, 1), 2.0), 0, n=150, cuts=[2.5])[0]
    model = LatentTrait(tol=1e-12, n_points=100).fit(answers)
    nodes, shares = by_hand.even_grid(np.eye(1), 61)
    weights = np.maximum(0, 1 - (answers == 2).sum().to_numpy() / 40)

    def log_posterior(point):
        tables = by_hand.graded_tables(point[:5, None], point[5:, None], nodes)
        communalities = point[:5] ** 2 / (point[:5] ** 2 + 1.702**2)
        return by_hand.row_log_likelihoods(answers, shares, tables).sum() + weights @ np.log1p(-communalities)

    assert model.statistics_["items with a prior"] == np.count_nonzero(weights) > 2
    assert_allclose(
        by_hand.jacobian(log_posterior, np.append(model.slopes_, model.intercepts_)), 0, atol=1e-3
    )


@pytest.mark.parametrize(("n", "n_traits"), [(18, 1), (18, 2), (100, 1), (300, 3)])
def test_noise_holds_no_trait(n, n_traits):
    model = LatentTrait(n_traits).fit(likert(n, 12, 1, loading=0))
    assert model.notes_[0].startswith("No trait was found: a model of unrelated items")
    assert model.n_supported_ == 0 and model.slope_errors_ is None


def test_uneven_weights_make_no_trait():
    weights = np.random.default_rng(0).lognormal(0, 1.3, 600)
    assert LatentTrait(2).fit(likert(600, 12, 1), survey_weight=weights).n_supported_ == 1
    assert levelled().fit(level_only(1, 5, 600, 12)[0], survey_weight=weights).n_supported_ == 0


def test_a_small_survey_gets_the_best_of_several_starts():
    gains = []
    for seed in range(4):
        rows = ResponsePatterns.plain(
            encode(graded(np.kron(np.eye(3), np.full((4, 1), 2.5)), 0.5, n=100, seed=seed)[0])
        )
        search = TraitSearch(rows, 49, np.random.default_rng(0), 500)
        one, several = (search.best(1, np.ones(12), 1e-3, quick=quick)[0] for quick in (True, False))
        gains.append(several.solution.objective - one.solution.objective)
    assert min(gains) >= 0 and max(gains) > 1
