"""Strata and clusters in the latent models, on simulated surveys."""

from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

from ordim import DiscreteFactor, LatentClass, LatentProfile, LatentTrait, compare_sizes
from ordim.core.cancelling import cancelled_by
from ordim.core.design import Design
from ordim.core.errors import Cancelled
from ordim.latent.data.cells import margins
from ordim.latent.data.patterns import pattern_source
from ordim.latent.mixture.membership import FreeShares
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.optimize.em import held_step
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.latent.clustered import Sampling, class_survey, clustered, three_class_survey, trait_survey

EQUAL, WEIGHTED = Sampling("equal"), Sampling("weighted", weighted=True)
SANDWICH = {"standard_errors": "sandwich"}
CLASSES = LatentClass(n_init=3, **SANDWICH)
MODELS = {
    "classes": CLASSES,
    "ordinal classes": LatentClass(response="ordinal", n_init=3, **SANDWICH),
    "profiles": LatentProfile(n_init=3, **SANDWICH),
    "factors": DiscreteFactor(1, n_init=2, **SANDWICH),
    "traits": LatentTrait(tol=1e-10, **SANDWICH),
}
each_model = pytest.mark.parametrize("estimator", MODELS.values(), ids=MODELS)


def errors(model):
    tables = [getattr(model, name) for name in dir(model) if name.endswith("_errors_")]
    found = np.concatenate([np.ravel(table) for table in tables if table is not None])
    assert np.isfinite(found).all()
    return found


def designed(answers, strata=None, clusters=None):
    return replace(answers, design=Design.of(strata, clusters, answers.counts))


@pytest.fixture(scope="module")
def graded():
    return trait_survey(WEIGHTED, np.random.default_rng(0))


@each_model
def test_people_as_their_own_clusters_give_the_weighted_sandwich(estimator, graded):
    n = graded.n_rows
    plain = clone(estimator).fit(replace(graded, design=None))
    alone = clone(estimator).fit(designed(graded, clusters=np.arange(n)))
    assert alone.log_likelihood_ == plain.log_likelihood_
    np.testing.assert_allclose(errors(alone), errors(plain) * np.sqrt(n / (n - 1)), rtol=1e-6)
    assert alone.statistics_["design degrees of freedom"] == n - 1


@each_model
def test_copies_of_a_person_as_a_cluster_say_no_more_than_the_person(estimator, graded):
    n, rows = graded.n_rows, np.repeat(np.arange(graded.n_rows), 3)
    once = clone(estimator).fit(designed(graded, clusters=np.arange(n)))
    thrice = clone(estimator).fit(designed(graded.take(rows), clusters=rows))
    np.testing.assert_allclose(errors(thrice), errors(once), rtol=2e-3)
    for name in "effective respondents", "BIC", "AIC":
        assert thrice.statistics_[name] == pytest.approx(once.statistics_[name])


def test_copies_leave_the_table_fit_and_the_residuals_as_they_were():
    answers = replace(class_survey(EQUAL, np.random.default_rng(1))[0], design=None)
    rows = np.repeat(np.arange(answers.n_rows), 4)
    once, copied = (
        clone(CLASSES).fit(answers),
        clone(CLASSES).fit(designed(answers.take(rows), clusters=rows)),
    )
    for name in "G2", "X2":
        assert copied.statistics_[name] == pytest.approx(once.statistics_[name], rel=0.01)
    pd.testing.assert_frame_equal(
        copied.bivariate_residuals_, once.bivariate_residuals_, rtol=0.01, atol=1e-4
    )


def test_a_sparse_table_has_no_g2_under_clusters(graded):
    assert "G2" in clone(CLASSES).fit(designed(graded, graded.design.strata)).statistics_
    found = clone(CLASSES).fit(graded).statistics_
    assert not {"G2", "X2", "p of G2"} & set(found)
    assert "clusters" in found["G2 and X2"]


def jackknife(answers, estimates):
    """Each cluster is left out in turn, and the others of its stratum stand in."""
    design, whole, variances = answers.design, estimates(answers), 0
    for cluster in np.unique(design.clusters):
        own = design.clusters == cluster
        stratum = design.strata[own][0]
        n = design.n_units[stratum]
        factors = np.where(design.strata == stratum, n / (n - 1), 1) * ~own
        replicate = replace(answers.scaled(factors), design=None)
        variances += (n - 1) / n * (estimates(replicate) - whole) ** 2
    return np.sqrt(variances)


def test_errors_with_a_covariate_agree_with_the_jackknife():
    answers, covariates = class_survey(WEIGHTED, np.random.default_rng(2))

    def estimates(sample):
        model = LatentClass(n_init=2, standard_errors="none").fit(sample, covariates=covariates)
        parts = (
            model.class_shares_,
            model.coefficients_["coefficient"],
            model.probabilities_.to_numpy().ravel(),
        )
        return np.concatenate(parts)

    model = clone(CLASSES).fit(answers, covariates=covariates)
    parts = model.class_share_errors_, model.coefficients_["SE"], model.probability_errors_.to_numpy().ravel()
    np.testing.assert_allclose(np.concatenate(parts), jackknife(answers, estimates), rtol=0.05)


def test_trait_errors_agree_with_the_jackknife(graded):
    numeric = jackknife(graded, lambda each: LatentTrait(standard_errors="none").fit(each).slopes_.to_numpy())
    np.testing.assert_allclose(LatentTrait().fit(graded).slope_errors_, numeric, rtol=0.05)


def test_a_subpopulation_keeps_the_clusters_that_it_misses(graded):
    inside = graded.design.clusters % 10 < 5
    part = graded.take(inside)
    faint = replace(graded, weights=graded.weights * np.where(inside, 1, 1e-9))
    np.testing.assert_allclose(errors(clone(CLASSES).fit(part)), errors(clone(CLASSES).fit(faint)), rtol=1e-3)


def test_frequencies_are_repeated_rows_in_any_order():
    rng = np.random.default_rng(3)
    answers = class_survey(WEIGHTED, rng)[0]
    times = rng.integers(1, 4, answers.n_rows)
    rows = rng.permutation(np.repeat(np.arange(answers.n_rows), times))
    for clusters in True, False:
        first, second = (
            clone(CLASSES).fit(designed(each, each.design.strata, each.design.clusters if clusters else None))
            for each in (answers.scaled(1.0 * times), answers.take(rows))
        )
        np.testing.assert_allclose(errors(first), errors(second), rtol=1e-4)
        for name in "BIC", "G2", "design degrees of freedom":
            assert first.statistics_[name] == pytest.approx(second.statistics_[name], rel=1e-5)


def test_coefficients_are_tested_on_the_degrees_of_freedom_of_the_design():
    answers, covariates = class_survey(EQUAL, np.random.default_rng(4))
    model = LatentClass(n_init=3).fit(answers, covariates=by_hand.blanked(covariates, 0.1))
    assert model.statistics_["design degrees of freedom"] == 72
    assert model.statistics_["standard errors"] == "sandwich"
    row = model.summary()["Covariates: log odds against class 1"].iloc[1]
    assert np.log(row["high"]) == pytest.approx(row["coefficient"] + stats.t.ppf(0.975, 72) * row["SE"])
    assert row["p"] == pytest.approx(2 * stats.t.sf(row["coefficient"] / row["SE"], 72), abs=0)


def test_traits_that_are_fitted_to_a_sample_keep_the_error_of_the_clusters(monkeypatch):
    rng = np.random.default_rng(5)
    clusters = np.repeat(np.arange(40), 300)
    tendencies = 1.5 * clustered(clusters, 0.3, rng)[:, None] + rng.logistic(size=(len(clusters), 12))
    answers = designed(encode(by_hand.frame(np.digitize(tendencies, [-1, 0, 1])), None, None), None, clusters)
    whole = LatentTrait().fit(answers)
    monkeypatch.setattr("ordim.latent.estimators.latent_trait._FIT_ROWS", 4000)
    sampled = LatentTrait().fit(answers)
    assert any("sample of 4,000" in note for note in sampled.notes_)
    ratios = sampled.intercept_errors_ / whole.intercept_errors_
    assert ratios.between(0.95, 1.15).all()


@pytest.mark.parametrize("kind", ["auto", "observed", "sandwich", "outer"])
def test_traits_that_are_fitted_to_a_sample_keep_the_error_of_the_weights(monkeypatch, kind):
    rng = np.random.default_rng(5)
    tendencies = 1.5 * rng.normal(size=(5000, 1)) + rng.logistic(size=(5000, 10))
    answers, weights = by_hand.frame(np.digitize(tendencies, [-1, 0, 1])), rng.lognormal(size=5000)
    whole = LatentTrait(standard_errors=kind).fit(answers, survey_weight=weights)
    monkeypatch.setattr("ordim.latent.estimators.latent_trait._FIT_ROWS", 4000)
    sampled = LatentTrait(standard_errors=kind).fit(answers, survey_weight=weights)
    assert any("sample of 4,000" in note for note in sampled.notes_)
    ratios = sampled.intercept_errors_ / whole.intercept_errors_
    assert ratios.between(0.95, 1.15).all()


def test_bic_does_not_take_clusters_for_classes():
    rng, blind = np.random.default_rng(6), []
    for _ in range(5):
        answers = class_survey(EQUAL, rng, item_share=0.8, n_items=10)[0]
        assert compare_sizes(CLASSES, answers, [1, 2, 3]).best.n_classes == 2
        blind.append(compare_sizes(CLASSES, replace(answers, design=None), [2, 3]).best.n_classes)
    assert 3 in blind


def test_bic_still_finds_a_small_class():
    rng = np.random.default_rng(9)
    for _ in range(5):
        assert compare_sizes(CLASSES, three_class_survey(WEIGHTED, rng), [2, 3, 4]).best.n_classes == 3


@pytest.mark.parametrize("random_intercept", [False, True])
def test_copies_support_no_more_traits_and_change_no_estimate(random_intercept):
    rng = np.random.default_rng(7)
    tendencies = np.outer(rng.normal(size=200), np.resize([1.5, -1.5], 8)) + rng.logistic(size=(200, 8))
    rows = np.repeat(np.arange(200), 20)
    copies = encode(by_hand.frame(np.digitize(tendencies, [-1, 1])), None, None).take(rows)
    blind, aware = (
        LatentTrait(2, random_intercept=random_intercept).fit(each)
        for each in (copies, designed(copies, clusters=rows))
    )
    assert (blind.n_supported_, aware.n_supported_) == (2, 1)
    pd.testing.assert_frame_equal(aware.slopes_, blind.slopes_, check_exact=True)


def test_the_bootstrap_test_is_not_fooled_by_copies():
    rng = np.random.default_rng(8)
    answers = encode(by_hand.frame(rng.integers(2, size=(200, 6))), None, None)
    rows = np.repeat(np.arange(200), 5)
    quick = LatentClass(n_init=2, tol=1e-5, standard_errors="none")
    blind, aware = (
        compare_sizes(quick, each, [1, 2], n_bootstrap=19).table.loc[2, "bootstrap p"]
        for each in (answers.take(rows), designed(answers.take(rows), clusters=rows))
    )
    assert blind == 0.05
    assert aware > 0.1


def test_a_pass_of_em_can_be_cancelled(graded):
    measurement = Multinomial(graded.sizes, margins(graded), 2)
    model, rows, event = Mixture(measurement, FreeShares(2)), pattern_source(graded), Event()
    step, starts = held_step(model, rows, np.float64, 1), model.starts(rows, 1, np.random.default_rng(0))
    event.set()
    with cancelled_by(event), pytest.raises(Cancelled):
        step(starts)
