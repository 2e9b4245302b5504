"""The random intercept of the class models, against likelihoods written by hand and simulated truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone

import ordim
from ordim import DiscreteFactor, InputError, LatentClass, LatentProfile, compare_sizes
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.latent.styled import SHARES, styled

pytestmark = pytest.mark.filterwarnings("ignore::ordim.OrdimWarning")

CLASS_MODELS = {
    "lca": LatentClass(random_intercept=True),
    "lc_cluster": LatentClass(response="ordinal", random_intercept=True),
    "latent_profile": LatentProfile(random_intercept=True),
}
MODELS = CLASS_MODELS | {"dfactor": DiscreteFactor(random_intercept=True)}
QUICK = {"n_init": 4, "tol": 1e-5, "standard_errors": "none"}
SMALL = by_hand.blanked(styled(400, 6, 3, 0.6, contrast=1.6, noise=0.7)[0], 0.08)
WEIGHTS = np.random.default_rng(2).uniform(1, 9, 400)
NODES = np.linspace(-6, 6, 25)


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param]).set_params(n_init=3)


def at_nodes(logits, slope, places, nodes=NODES):
    """Items × classes × nodes × answers, from items × classes × answers logits."""
    return softmax(logits[:, :, None] + slope * nodes[:, None] * places[:, None, None], axis=3)


def class_likelihoods(answers, tables, nodes=NODES):
    flat = by_hand.class_likelihoods(answers, tables.reshape(len(tables), -1, tables.shape[3]))
    return flat.reshape(len(answers), -1, len(nodes)) @ softmax(-(nodes**2) / 2)


def parts_of(model):
    """The items × classes × answers logits against the first answer, and the items × answers places."""
    n_items = len(model.items_)
    logs = np.log(model.middle_probabilities_).reshape(len(model.middle_probabilities_), n_items, -1)
    return (logs - logs[..., :1]).swapaxes(0, 1), model.style_places_.reshape(n_items, -1)


def assert_at_maximum(row_logs, point, weights):
    weights = np.ones(len(row_logs(point))) if weights is None else weights / weights.mean()
    assert np.abs(weights @ by_hand.jacobian(row_logs, point)).max() < 0.02


# The likelihood and its derivatives.


@pytest.mark.parametrize(("n_items", "level"), [(8, 0.3), (60, 2.0)])
def test_the_likelihood_and_the_posteriors_equal_a_fine_sum(n_items, level):
    answers = by_hand.blanked(styled(200, n_items, 4, level, contrast=1.0)[0], 0.1)
    answers.iloc[0] = 4.0
    model = LatentClass(2, response="ordinal", random_intercept=True, **QUICK).fit(answers)
    nodes, (logits, places) = np.linspace(-10, 10, 801), parts_of(model)
    tables = at_nodes(logits, model.random_intercept_slope_, places, nodes)
    joint = class_likelihoods(answers, tables, nodes) * model.class_shares_
    assert model.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=1)).sum(), abs=1e-3)
    assert_allclose(model.predict_proba(answers), joint / joint.sum(axis=1, keepdims=True), atol=1e-5)
    averages = np.einsum("jrqk,q->jrk", tables, softmax(-(nodes**2) / 2))
    assert_allclose(by_hand.tables_of(model), averages, atol=1e-6)
    assert model.n_parameters_ == 1 + 3 * n_items + n_items + 1


@pytest.mark.parametrize("weights", [None, WEIGHTS[:250]], ids=["observed", "sandwich"])
def test_errors_of_latent_class_regression(weights):
    answers = SMALL.iloc[:250, :5]
    age = answers["q0"].fillna(2) - answers["q1"].fillna(2) + np.random.default_rng(0).normal(0, 2, 250)
    model = LatentClass(2, random_intercept=True, prior=2, n_init=3, tol=1e-13)
    model.fit(answers, survey_weight=weights, covariates=age.rename("age"))
    logits, places = parts_of(model)
    each = np.ones(250) if weights is None else weights / weights.mean()
    margins = np.array([pd.Series(each).groupby(column).sum() for _, column in answers.items()])
    margins /= margins.sum(axis=1, keepdims=True)

    def middle(point):
        return np.pad(point[3:].reshape(5, 2, 2), ((0, 0), (0, 0), (1, 0)))

    def shares(point):
        return softmax(np.outer(point[0] + point[1] * age, [0, 1]), axis=1)

    def row_logs(point):
        tables = at_nodes(middle(point), point[2], places)
        return np.log(np.sum(class_likelihoods(answers, tables) * shares(point), axis=1))

    def objective(point):
        prior = np.sum(margins[:, None] * np.log(softmax(middle(point), axis=2)))
        return each @ row_logs(point) + prior + np.average(np.log(shares(point)).sum(axis=1), 0, each)

    point = np.concatenate(
        [model.coefficients_["coefficient"], [model.random_intercept_slope_], logits[..., 1:].ravel()]
    )
    assert objective(point) == pytest.approx(model.statistics_["log-posterior"], abs=0.01)
    assert np.abs(by_hand.jacobian(objective, point)).max() < 0.02
    hessian = by_hand.jacobian(lambda near: by_hand.jacobian(objective, near, 1e-3), point, 1e-3)
    covariance = np.linalg.inv(-hessian)
    if weights is not None:
        scores = by_hand.jacobian(row_logs, point) * each[:, None]
        covariance = covariance @ scores.T @ scores @ covariance
    errors = [*model.coefficients_["SE"], model.random_intercept_error_]
    assert_allclose(errors, np.sqrt(np.diag(covariance))[:3], rtol=2e-4)

    def averages(point):
        return np.einsum("jrqk,q->jrk", at_nodes(middle(point), point[2], places), softmax(-(NODES**2) / 2))

    assert_allclose(
        model.probability_errors_.T, np.hstack(by_hand.errors_of(averages, point, covariance)), rtol=2e-4
    )


def test_errors_of_ordinal_classes_profiles_and_one_factor():
    options = {"random_intercept": True, "n_init": 3, "tol": 1e-13}
    model = LatentClass(2, response="ordinal", **options).fit(SMALL)
    logits, places = parts_of(model)
    steps = 2 * (places - places[:, :1]) / np.ptp(places, axis=1, keepdims=True)

    def tables(point):
        first = np.pad(point[8:].reshape(6, 2), ((0, 0), (1, 0)))
        return at_nodes(np.stack([first, first + point[2:8, None] * steps], axis=1), point[1], places)

    def row_logs(point):
        return np.log(class_likelihoods(SMALL, tables(point)) @ [1 - point[0], point[0]])

    point = np.concatenate(
        [
            [model.class_shares_[1], model.random_intercept_slope_],
            model.slopes_["class 2"],
            logits[:, 0, 1:].ravel(),
        ]
    )
    assert_at_maximum(row_logs, point, None)
    covariance = by_hand.covariance(row_logs, point)
    errors = [model.class_share_errors_[1], model.random_intercept_error_, *model.slope_errors_["class 2"]]
    assert_allclose(errors, np.sqrt(np.diag(covariance))[:8], rtol=2e-3)

    factor = DiscreteFactor(1, **options).fit(SMALL)
    assert factor.log_likelihood_ == pytest.approx(model.log_likelihood_, abs=1e-4)
    assert_allclose(
        [factor.random_intercept_error_, *factor.slope_errors_["factor 1"]], errors[1:], rtol=2e-3
    )

    def means(point):
        return tables(point) @ [1, 2, 3] @ softmax(-(NODES**2) / 2)

    profile = LatentProfile(2, **options).fit(SMALL)
    assert_allclose(profile.means_, means(point), atol=1e-4)
    assert_allclose(profile.mean_errors_, by_hand.errors_of(means, point, covariance), rtol=2e-3)


def test_profiles_of_measurements_have_a_common_covariance():
    answers = by_hand.blanked(10 * styled(250, 4, None, contrast=2.5)[0], 0.05).dropna(how="all")
    model = LatentProfile(2, random_intercept=True, n_init=3, tol=1e-13).fit(answers)
    patterns = [np.array(pattern) for pattern in set(map(tuple, answers.notna().to_numpy()))]
    values = answers.to_numpy()

    def row_logs(point):
        covariance, likelihoods = np.diag(np.exp(point[10:])) + point[1] ** 2, np.zeros(len(values))
        for seen in patterns:
            rows = np.all(np.isnan(values) != seen, axis=1)
            gaps = values[rows][:, seen] - point[2:10].reshape(2, 1, 4)[:, :, seen]
            densities = multivariate_normal.pdf(gaps, cov=covariance[np.ix_(seen, seen)]).reshape(2, -1)
            likelihoods[rows] = [1 - point[0], point[0]] @ densities
        return np.log(likelihoods)

    point = np.concatenate(
        [
            [model.class_shares_[1], model.random_intercept_slope_],
            model.means_.T.stack(),
            np.log(model.covariances_[0]),
        ]
    )
    assert model.log_likelihood_ == pytest.approx(row_logs(point).sum())
    assert_at_maximum(row_logs, point, None)
    errors = [model.class_share_errors_[1], model.random_intercept_error_, *model.mean_errors_.T.stack()]
    assert_allclose(errors, np.sqrt(np.diag(by_hand.covariance(row_logs, point)))[:10], rtol=2e-3)
    assert model.n_parameters_ == len(point)


def test_bivariate_residuals_allow_for_the_level():
    answers = by_hand.blanked(styled(1000, 8, level=1.2)[0], 0.1)
    pairs = np.triu_indices(8, 1)
    plain, centred = (LatentClass(1, random_intercept=each).fit(answers) for each in (False, True))
    assert plain.bivariate_residuals_.to_numpy()[pairs].min() > 10
    assert 0.5 < centred.bivariate_residuals_.to_numpy()[pairs].mean() < 1.3


# What it finds.


@pytest.mark.parametrize("name", CLASS_MODELS)
@pytest.mark.parametrize(
    "design",
    [
        {"n": 1000, "n_items": 30, "points": 6, "level": 0.8},
        {"n": 3000, "n_items": 10, "points": 5, "level": 1.5, "height": 1.0},
        {"n": 3000, "n_items": 10, "level": 1.0, "noise": 0.7, "cuts": [-1.8, -0.6, -0.2, 1.3]},
        {"n": 3000, "n_items": 10, "points": 11, "level": 2.5, "noise": 1.8, "height": 1.5},
    ],
    ids=["rounded", "ceiling", "uneven", "fine"],
)
def test_a_level_and_noise_are_one_class(name, design):
    choice = compare_sizes(clone(CLASS_MODELS[name]).set_params(**QUICK), styled(**design)[0], [1, 2])
    assert choice.best.n_classes == 1


def test_a_long_battery_leaves_no_gaps_for_classes_to_fill():
    estimator = LatentClass(response="ordinal", random_intercept=True, **QUICK)
    table = compare_sizes(estimator, styled(600, 80, 11, 1.5, noise=0.6)[0], [1, 2]).table
    assert table["LR"][2] < 2.5 * 81


@pytest.mark.parametrize("points", [None, 101])
def test_a_ceiling_on_measurements_makes_no_class(points):
    answers = styled(1000, 12, None, 1.5)[0].clip(-2.5, 1.0)
    answers = answers if points is None else ((answers + 2.5) / 0.035).round()
    choice = compare_sizes(LatentProfile(random_intercept=True, **QUICK), answers, [1, 2])
    assert choice.best.n_classes == 1
    assert_allclose(choice.best.means_["class 1"], answers.mean(), atol=0.02 * np.ptp(answers.to_numpy()))


@pytest.mark.parametrize("name", CLASS_MODELS)
def test_three_segments_under_a_strong_level(name):
    answers, segments = styled(1000, 30, 6, 1.2, contrast=1.0)
    choice = compare_sizes(clone(CLASS_MODELS[name]).set_params(**QUICK), answers, [2, 3, 4])
    assert choice.best.n_classes == 3
    assert np.mean(choice.best.predict(answers) == segments) > 0.95
    assert_allclose(choice.best.class_shares_, SHARES, atol=0.04)


def test_varying_variances_under_a_level():
    answers, segments = styled(900, 12, 7, 1.2, contrast=1.5, noise=0.6)
    noisy = styled(900, 12, 7, 1.2, contrast=1.5, noise=1.0)[0]
    answers[segments == 2] = noisy[segments == 2]
    model = LatentProfile(3, variances="varying", random_intercept=True, **QUICK).fit(answers)
    assert np.mean(model.predict(answers) == segments) > 0.93
    assert model.covariances_[2].mean() > 1.5 * model.covariances_[0].mean()


@pytest.mark.parametrize(("contrast", "n_factors"), [(0.0, 0), (1.2, 2)])
def test_the_factors_that_the_data_support(contrast, n_factors):
    model = DiscreteFactor(3, random_intercept=True, **QUICK)
    model.fit(styled(800, 18, contrast=contrast)[0], survey_weight=np.tile(WEIGHTS, 2) ** 2)
    assert model.n_supported_ == n_factors
    assert any("support no factor" in note for note in model.notes_) == (n_factors == 0)
    assert list(model.summary()["Fit with the leading factors"].index) == [0, 1, 2, 3]


def test_no_level_gives_no_slope():
    shuffled = styled(500, 9, level=0.0)[0]
    shuffled["q1"] = 6 - shuffled["q0"].where(np.arange(500) % 2 == 0, shuffled["q1"])
    plain, centred = (LatentClass(1, random_intercept=each).fit(shuffled) for each in (False, True))
    assert (
        centred.random_intercept_slope_ == 0
        and centred.random_intercept_error_ is None
        and centred.identified_
    )
    assert centred.log_likelihood_ == pytest.approx(plain.log_likelihood_, abs=1e-4)
    assert_allclose(centred.probability_errors_, plain.probability_errors_, rtol=1e-3)


# Items and entry points.


@pytest.mark.parametrize("points", [5, None])
def test_a_reversed_item_moves_the_other_way(model, points):
    if points is None and not isinstance(model, LatentProfile):
        points = 4
    answers = styled(300, 9, points, contrast=1.5)[0]
    turned = encode(answers.assign(q0=(points or 0) + 1 - answers["q0"]))
    marked = replace(turned, items=(replace(turned.items[0], reversed=True), *turned.items[1:]))
    fits = [clone(model).set_params(**QUICK | {"tol": 1e-8}).fit(each) for each in (answers, marked, turned)]
    assert fits[1].log_likelihood_ == pytest.approx(fits[0].log_likelihood_, abs=0.01)
    assert fits[2].log_likelihood_ < fits[0].log_likelihood_ - 50


def test_scales_of_unlike_length_unused_answers_and_words_without_order():
    answers = styled(1500, 12, 7, 1.5, noise=1.1)[0]
    answers.iloc[:, :6] = styled(1500, 12, 3, 1.5, noise=1.1, cuts=[-1.17, 1.17])[0].iloc[:, :6]
    answers["q11"] = answers["q11"].replace(2, 3)
    answers["pet"] = np.random.default_rng(0).choice(["cat", "dog", "fish"], 1500)
    response = dict.fromkeys(answers.columns[:-1], "ordinal")
    choice = compare_sizes(LatentClass(response=response, random_intercept=True, **QUICK), answers, [1, 2])
    assert choice.best.n_classes == 1
    assert_array_equal(choice.best.style_places_[-3:], 0)


def test_frequencies_are_repeated_rows(model):
    counts = np.resize([1, 3, 2], 150)
    answers = SMALL[:150]
    first, second = (
        clone(model).fit(answers, sample_weight=counts),
        model.fit(answers.loc[answers.index.repeat(counts)]),
    )
    assert first.statistics_ == pytest.approx(second.statistics_)


def test_a_saved_model_scores_alike_and_shows_its_slope(model, tmp_path):
    ordim.save(model.set_params(tol=1e-6).fit(SMALL), tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert_array_equal(loaded.transform(SMALL), model.transform(SMALL))
    assert_allclose(loaded.transform(SMALL[7:8]), model.transform(SMALL)[7:8], atol=1e-12)
    assert loaded.summary()["Response style"]["slope"].item() == model.random_intercept_slope_ > 0
    assert loaded.charts(SMALL)


@pytest.mark.parametrize("points", [5, None])
def test_simulated_answers_have_the_level(model, points):
    if points is None and not isinstance(model, LatentProfile):
        points = 7
    answers = by_hand.blanked(styled(1500, 6, points, contrast=1.5)[0], 0.1)
    model.set_params(**QUICK).fit(answers)
    drawn = model.result_.simulate(model.scoring_.read(answers)[0], None, np.random.default_rng(0)).values()
    assert_array_equal(np.isnan(drawn), answers.isna())
    assert_allclose(pd.DataFrame(drawn).corr().mean(axis=None), answers.corr().mean(axis=None), atol=0.04)


def test_the_bootstrap_test_finds_segments():
    estimator = LatentClass(response="ordinal", random_intercept=True, n_init=2, standard_errors="none")
    table = compare_sizes(estimator, SMALL, [1, 2], n_bootstrap=4).table
    assert (table["bootstrap p"][2], table["bootstrap samples"][2]) == (0.2, 4)


def test_a_stream_gives_the_fit_of_the_table(tmp_path, monkeypatch):
    # The spacing is chosen on a sample, so these answers are far from the ends and evenly cut.
    answers = styled(1200, 6, 9, contrast=1.6)[0]
    for k in range(3):
        answers[400 * k : 400 * (k + 1)].to_parquet(tmp_path / f"{k}.parquet")
    model = LatentClass(2, response="ordinal", random_intercept=True, n_init=3, max_iter=200, tol=1e-9)
    whole = clone(model).fit(answers)
    monkeypatch.setattr("ordim.latent.data.patterns._HELD_CELLS", 6 * 500)
    model.fit(tmp_path)
    assert model.log_likelihood_ == pytest.approx(whole.log_likelihood_, abs=0.01)
    assert model.random_intercept_error_ == pytest.approx(whole.random_intercept_error_, rel=0.01)


def test_people_who_never_vary_leave_a_finite_fit(model):
    answers = pd.DataFrame(np.tile(np.random.default_rng(0).integers(1, 6, (60, 1)), 5)).add_prefix("q")
    scores = model.set_params(max_iter=60, n_init=2).fit(answers).transform(answers)
    assert np.isfinite(scores).all() and np.isfinite(model.log_likelihood_)


def test_refusals():
    words = pd.DataFrame(np.random.default_rng(0).choice(["cat", "dog", "fish"], (50, 3))).add_prefix("q")
    with pytest.raises(InputError, match="2 items with ordered answers"):
        LatentClass(random_intercept=True).fit(words)
    with pytest.raises(InputError, match="True or False"):
        LatentClass(random_intercept="no").fit(SMALL)
    with pytest.raises(InputError, match='Set `covariance="diagonal"`'):
        LatentProfile(covariance="full", random_intercept=True).fit(SMALL)
