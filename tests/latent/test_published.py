"""Published figures, and those of poLCA 1.6, mirt 1.46 and mclust, at the default settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris

from ordim import DiscreteFactor, LatentClass, LatentProfile, LatentTrait
from tests.latent import by_hand

SMALL_CASES = ["values_2", "carcinoma_3", "carcinoma_4", "gss82_3"]


def lca_case(dataset, case):
    name, n_classes, *with_missing = case.split("_")
    answers = dataset(name).iloc[:, : {"election": 12, "bfi": 25}.get(name)]
    return answers if with_missing else answers.dropna(), int(n_classes)


def assert_statistics(model, expected, tolerance):
    assert {name: model.statistics_[name] for name in expected} == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("case", [*SMALL_CASES, "election_3", "election_3_with_missing", "bfi_5"])
def test_latent_classes_match_polca(dataset, peer_values, case):
    answers, n_classes = lca_case(dataset, case)
    model, peer = LatentClass(n_classes).fit(answers), peer_values["lca"][case]
    recomputed = by_hand.row_log_likelihoods(answers, model.class_shares_, by_hand.tables_of(model)).sum()
    assert model.log_likelihood_ == pytest.approx(recomputed, abs=1e-6)
    assert model.log_likelihood_ == pytest.approx(peer["log_likelihood"], abs=1e-4)
    assert model.n_parameters_ == peer["n_parameters"]
    assert model.statistics_["BIC"] == pytest.approx(peer["bic"], abs=1e-3)
    assert_allclose(model.class_shares_, peer["shares"], atol=1e-4)
    assert model.identified_ and model.converged_


@pytest.mark.parametrize("case", SMALL_CASES)
def test_nearly_every_seed_reaches_the_best_likelihood(dataset, peer_values, case):
    answers, n_classes = lca_case(dataset, case)
    models = [LatentClass(n_classes, standard_errors="none", random_state=seed) for seed in range(20)]
    found = [model.fit(answers).log_likelihood_ for model in models]
    assert np.sum(np.array(found) > peer_values["lca"][case]["log_likelihood"] - 0.01) >= 19


def test_statistics_of_the_polca_manual(dataset):
    model = LatentClass(3).fit(dataset("carcinoma"))
    assert_statistics(model, {"G2": 15.26171, "X2": 20.50336, "degrees of freedom": 95}, 1e-4)
    assert_statistics(model, {"AIC": 633.41}, 0.005)
    assert "p of G2" not in model.statistics_


def test_outer_product_errors_match_polca(dataset):
    model = LatentClass(2, standard_errors="outer").fit(dataset("values"))
    assert_allclose(model.class_share_errors_, 0.0561426, atol=1e-5)
    assert_allclose(model.probability_errors_.loc["A"].iloc[0], [0.0393001, 0.0253931], atol=1e-5)
    assert_allclose(model.predict_proba(dataset("values"))[0], [0.0410182, 0.9589818], atol=1e-5)


def test_the_prior_matches_the_package_latent(dataset):
    model = LatentClass(3, prior=1).fit(dataset("gss82"))
    assert_statistics(model, {"log-likelihood": -2754.643, "log-posterior": -2759.507}, 1e-3)
    assert not model.notes_


def test_regression_on_party(dataset, peer_values):
    election = dataset("election")
    election = election.dropna(subset=[*election.columns[:12], "PARTY"])
    model = LatentClass(3).fit(election.iloc[:, :12], covariates=election[["PARTY"]])
    peer = peer_values["lca_regression"]["election_3_party"]
    assert model.log_likelihood_ == pytest.approx(peer["log_likelihood"], abs=1e-4)
    assert model.n_parameters_ == peer["n_parameters"]


def test_regression_on_grades(dataset, peer_values):
    cheating, peer = dataset("cheating").dropna(), peer_values["lca_regression"]["cheating_2_gpa"]
    model = LatentClass(2).fit(cheating.iloc[:, :4], covariates=cheating[["GPA"]])
    table = model.summary()["Covariates: log odds against class 1"]
    assert_allclose(table["coefficient"], peer["small_vs_large_class"], atol=1e-4)
    assert_allclose(table["outer-product SE"], peer["outer_product_se"], atol=1e-4)
    assert_allclose(table["odds ratio"], np.exp(peer["small_vs_large_class"]), atol=1e-4)
    shares = softmax(np.outer(np.polyval(table["coefficient"][::-1], cheating["GPA"]), [0, 1]), axis=1)
    recomputed = by_hand.row_log_likelihoods(cheating.iloc[:, :4], shares, by_hand.tables_of(model)).sum()
    assert_allclose([model.log_likelihood_, recomputed], peer["log_likelihood"], atol=1e-5)


def test_ordinal_clusters_match_latent_gold(dataset):
    model = LatentClass(2, response="ordinal").fit(dataset("ordinal_cluster"), sample_weight="count")
    listing = {
        "log-likelihood": -2649.6377,
        "parameters": 13,
        "G2": 53.4337,
        "X2": 53.2989,
        "BIC": 5384.4394,
        "CAIC": 5397.4394,
        "SABIC": 5343.1618,
        "classification error": 0.1665,
        "entropy R2": 0.4568,
    }
    assert_statistics(model, listing, 2e-4)
    # The entropy is not flat at the maximum, so it shows where each program stopped.
    assert_statistics(model, {"ICL-BIC": 5911.5348}, 0.01)


def test_one_binary_factor_is_two_ordinal_clusters(dataset):
    counts = dataset("ordinal_cluster")
    factor = DiscreteFactor(1).fit(counts, sample_weight="count")
    clusters = LatentClass(2, response="ordinal").fit(counts, sample_weight="count")
    assert_statistics(factor, {"log-likelihood": -2649.6377, "parameters": 13}, 1e-4)
    assert_allclose(factor.slopes_.abs(), clusters.slopes_.abs(), atol=1e-3)
    assert_allclose(factor.slope_errors_, clusters.slope_errors_, atol=1e-3)


@pytest.mark.parametrize(
    ("response", "best", "n_parameters"), [("ordinal", -2749.908, 16), ("nominal", -2749.065, 20)]
)
def test_discrete_factors_reach_the_direct_maximum(dataset, response, best, n_parameters):
    answers = dataset("gss82")
    model = DiscreteFactor(2, response=response).fit(answers)
    tables = np.split(model.probabilities_, [3, 5, 7], axis=1)
    shares = np.outer(*model.level_shares_.to_numpy()).ravel()
    recomputed = by_hand.row_log_likelihoods(answers, shares, tables).sum()
    assert_allclose([model.log_likelihood_, recomputed], best, rtol=0, atol=1e-3)
    assert model.n_parameters_ == n_parameters
    assert any("on the boundary" in note for note in model.notes_)


def test_graded_response_matches_the_mirt_manual(dataset):
    answers = dataset("science")
    model = LatentTrait(1).fit(answers)
    assert_statistics(model, {"log-likelihood": -1608.87, "parameters": 16}, 0.005)
    assert_allclose(model.slopes_["trait 1"], [1.040642, 1.225833, 2.300588, 1.09380], atol=1e-3)
    assert_allclose(model.slope_errors_["trait 1"], [0.188194, 0.181695, 0.488164, 0.18318], atol=1e-3)
    assert_allclose(model.intercepts_["Work"], [2.924000, 0.901131, -2.266430], atol=1e-3)
    assert_allclose(model.intercept_errors_["Work"], [0.239197, 0.142880, 0.202985], atol=1e-3)
    assert_allclose(model.transform(answers)[:3, 0], [0.4007059, 0.0518328, -0.8917873], atol=1e-3)
    assert_allclose(model.score_errors(answers)[:3, 0], [0.597392, 0.554622, 0.541684], atol=1e-3)


@pytest.mark.parametrize(("first", "n_traits", "peer"), [("N1", 1, -19007.46), ("E1", 2, -37582.23)])
def test_graded_response_matches_mirt_on_bfi(bfi, first, n_traits, peer):
    answers = bfi.dropna().loc[:, first:"N5"]
    model = LatentTrait(n_traits).fit(answers)
    traits, weights = by_hand.even_grid(np.eye(n_traits), 41)
    tables = by_hand.graded_tables(*by_hand.graded_parts(model), traits)
    recomputed = by_hand.row_log_likelihoods(answers, weights, tables).sum()
    assert_allclose([model.log_likelihood_, recomputed], peer, rtol=0, atol=0.01)
    if n_traits == 2:
        communalities = [0.442, 0.666, 0.386, 0.566, 0.371, 0.803, 0.762, 0.577, 0.458, 0.310]
        assert_allclose(model.summary()["Loadings"]["communality"], communalities, atol=2e-3)


@pytest.mark.parametrize(
    ("variances", "covariance", "peer", "n_parameters"),
    [
        ("equal", "diagonal", -361.4255, 18),
        ("varying", "diagonal", -307.1776, 26),
        ("equal", "full", -256.3540, 24),
        ("varying", "full", -180.1855, 44),
    ],
)
def test_profiles_of_iris_are_as_good_as_those_of_mclust(variances, covariance, peer, n_parameters):
    iris = load_iris().data
    model = LatentProfile(3, variances=variances, covariance=covariance).fit(iris)
    classes = zip(model.means_.to_numpy().T, model.covariances_, strict=True)
    densities = [multivariate_normal(means, spread).pdf(iris) for means, spread in classes]
    assert model.log_likelihood_ == pytest.approx(np.log(model.class_shares_ @ densities).sum(), abs=1e-6)
    assert model.n_parameters_ == n_parameters
    # With varying diagonal variances mclust stops at a local maximum.
    best = -306.8605 if (variances, covariance) == ("varying", "diagonal") else peer
    assert model.log_likelihood_ == pytest.approx(best, abs=1e-3)
