"""A random intercept whose level is not normal."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

import ordim
from ordim import DiscreteFactor, FactorAnalysis, LatentClass, LatentProfile, LatentTrait, compare_sizes
from tests.latent import by_hand
from tests.latent.styled import SHAPES, SHARES, styled

pytestmark = pytest.mark.filterwarnings("ignore::ordim.OrdimWarning")

QUICK = {"random_intercept": True, "n_init": 4, "tol": 1e-5, "standard_errors": "none"}
CLUSTERS = LatentClass(2, response="ordinal", **QUICK)
ODD = by_hand.blanked(styled(900, 6, 4, shape="two humps", contrast=1.6, straight=0.08)[0], 0.08)


def whole_steps(lowest, highest, n=3000, n_items=10):
    """A whole-numbered level, and noise of −1, 0 or 1."""
    rng = np.random.default_rng(1)
    values = rng.integers(lowest, highest + 1, (n, 1)) + rng.integers(-1, 2, (n, n_items))
    return pd.DataFrame(values.clip(1, 5)).add_prefix("q")


@pytest.fixture(scope="module")
def fitted():
    return LatentClass(2, response="ordinal", random_intercept=True, n_init=3).fit(ODD)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_level_of_any_shape_is_one_class(shape):
    choice = compare_sizes(CLUSTERS, styled(3000, 10, shape=shape)[0], [1, 2])
    assert choice.best.n_classes == 1
    distribution = choice.best.summary()["Response style"]["distribution"].item()
    assert distribution == ("normal" if shape == "normal" else "estimated")


@pytest.mark.parametrize(
    ("model", "design"),
    [
        (LatentClass(**QUICK), {"shape": "two humps"}),
        (LatentClass(**QUICK), {"straight": 0.06}),
        (LatentProfile(**QUICK), {"shape": "uniform", "level": 1.3, "noise": 0.4, "spread": 0}),
        (LatentProfile(**QUICK), {"shape": "skewed", "points": None}),
    ],
    ids=["two humps", "straight-liners", "the whole scale", "measurements"],
)
def test_free_classes_and_profiles_are_one_too(model, design):
    assert compare_sizes(model, styled(2500, 10, **design)[0], [1, 2]).best.n_classes == 1


def test_an_outlier_does_not_blur_measurements():
    answers = styled(300, 6, None)[0]
    answers.iloc[0] += 500
    assert LatentProfile(1, **QUICK).fit(answers).points_ is None


@pytest.mark.parametrize(
    "model",
    [
        DiscreteFactor(1, **QUICK),
        LatentTrait(random_intercept=True, standard_errors="none", n_jobs=1),
        FactorAnalysis(random_intercept=True),
    ],
    ids=["dfactor", "latent_trait", "factor"],
)
def test_a_whole_numbered_level_is_no_factor(model):
    assert model.fit(whole_steps(2, 4)).n_supported_ == 0


def test_straight_liners_are_no_trait():
    model = LatentTrait(random_intercept=True, standard_errors="none", n_jobs=1)
    assert model.fit(styled(1000, 20, straight=0.08)[0]).n_supported_ == 0


@pytest.mark.parametrize("shape", ["skewed", "three steps"])
def test_three_segments_under_a_level_that_is_not_normal(shape):
    answers, segments = styled(1000, 18, 6, 1.2, shape=shape, contrast=1.3)
    best = compare_sizes(CLUSTERS, answers, [2, 3, 4]).best
    assert best.n_classes == 3 and np.mean(best.predict(answers) == segments) > 0.93
    assert_allclose(best.class_shares_, SHARES, atol=0.04)


def test_segments_keep_their_difference_in_level():
    answers, segments = styled(1500, 12, 7, 0.5, contrast=1.3, height=-0.6)
    answers[segments == 1] = styled(1500, 12, 7, 0.5, contrast=1.3, height=1.2)[0][segments == 1]
    best = compare_sizes(CLUSTERS, answers, [2, 3, 4]).best
    assert best.n_classes == 3
    assert_allclose(best.summary()["Mean answers"].T, answers.groupby(segments).mean(), atol=0.15)


def test_the_likelihood_and_the_posteriors_equal_a_sum_over_levels_and_lines(fitted):
    levels, (shares, on_lines) = fitted.style_levels_, np.split(fitted.style_shares_, [-4])
    logits = np.log(fitted.middle_probabilities_).reshape(2, 6, 1, 4).swapaxes(0, 1)
    tilts = fitted.random_intercept_slope_ * levels[:, None] * fitted.style_places_.reshape(6, 1, 1, 4)
    tables = softmax(logits + tilts, axis=3)
    varied = by_hand.class_likelihoods(ODD, tables.reshape(6, -1, 4)).reshape(len(ODD), 2, -1) @ shares
    straight = np.column_stack([(ODD.fillna(k) == k).all(axis=1) for k in range(1, 5)]) @ on_lines
    joint = (varied + straight[:, None]) * fitted.class_shares_
    assert fitted.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=1e-6)
    assert_allclose(fitted.predict_proba(ODD), joint / joint.sum(axis=1, keepdims=True), atol=1e-8)
    assert_allclose(by_hand.tables_of(fitted), np.einsum("jrqk,q->jrk", tables, shares) + on_lines)
    assert_allclose([shares @ levels, shares @ levels**2], [0, shares.sum()], atol=1e-9)
    assert_allclose(on_lines[1:3].sum(), 0.045, atol=0.02)
    assert fitted.n_parameters_ > 1 + 3 * 6 + 6 + 1


def test_errors_of_one_class_are_those_of_proportions():
    answers = styled(2000, 8, shape="three steps", straight=0.05)[0]
    model = LatentClass(1, random_intercept=True).fit(answers)
    shares = model.probabilities_.to_numpy()
    assert_allclose(
        shares.ravel(),
        np.hstack([answers[q].value_counts().sort_index() for q in answers]) / 2000,
        atol=0.004,
    )
    assert_allclose(model.probability_errors_, np.sqrt(shares * (1 - shares) / 2000), rtol=0.04)


def test_simulated_answers_have_the_levels_and_the_lines(fitted):
    many = pd.concat([ODD] * 10)
    drawn = pd.DataFrame(
        fitted.result_.simulate(fitted.scoring_.read(many)[0], None, np.random.default_rng(0)).values()
    )
    assert_array_equal(drawn.isna(), many.isna())
    means = [np.histogram(each.mean(axis=1), 6, (1, 4))[0] / len(many) for each in (drawn, many)]
    assert_allclose(*means, atol=0.025)
    assert np.mean(drawn.std(axis=1) == 0) == pytest.approx(np.mean(ODD.std(axis=1) == 0), abs=0.015)


def test_the_distribution_is_saved_and_a_new_fit_forgets_it(fitted, tmp_path):
    ordim.save(fitted, tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert_array_equal(loaded.transform(ODD), fitted.transform(ODD))
    assert_allclose(loaded.transform(ODD[7:8]), fitted.transform(ODD)[7:8], atol=1e-12)
    assert loaded.summary()["Response style"]["share of straight-liners"].item() > 0.03
    assert loaded.set_params(**QUICK).fit(styled(400, 6)[0]).style_shares_ is None


def test_weights_and_covariates_under_an_estimated_level():
    answers, segments = styled(1200, 9, shape="two humps", contrast=1.6)
    rng = np.random.default_rng(0)
    age = pd.Series((segments == 1) + rng.standard_normal(1200), name="age")
    model = clone(CLUSTERS).set_params(n_classes=3, standard_errors="auto")
    model.fit(answers, survey_weight=rng.uniform(1, 9, 1200), covariates=age)
    effect = model.coefficients_.loc[("class 2", "age")]
    assert model.style_shares_ is not None and abs(effect["coefficient"] - 1) < 3 * effect["SE"] < 0.4
