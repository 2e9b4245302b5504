import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import ordim
from ordim import ConfirmatoryFactorAnalysis, FitError, InputError
from ordim.core.variance import CovarianceRoot, covariance
from ordim.factor.confirmatory.model import Layout, Model
from ordim.factor.confirmatory.omega import OrderedSum
from ordim.factor.confirmatory.sample import sample_statistics
from tests.simulated import clustered, correlated

SCALES = {"a": ["q1", "q2", "q3", "q4"], "b": ["q5", "q6", "q7", "q8"]}
ANSWERS = correlated(600, 2, 0.4, size=4)


def fit(answers=ANSWERS, scales=SCALES, weights=None, **options):
    return ConfirmatoryFactorAnalysis(scales, **options).fit(answers, **(weights or {}))


def codes(model):
    return {note.code: note for note in model.notes_}


def from_correlations(matrix, n=4000):
    latent = np.random.default_rng(0).multivariate_normal(np.zeros(len(matrix)), matrix, n)
    return pd.DataFrame(np.digitize(latent, [-1, 0, 1]), columns=[f"q{j + 1}" for j in range(len(matrix))])


@pytest.mark.parametrize("relation", ["correlated", "second-order"])
def test_the_jacobian_is_that_of_the_implied_statistics(relation):
    pattern = np.eye(3, dtype=bool).repeat(2, axis=0)
    pattern[0, 2] = True
    layout, rng = (
        Layout(pattern, np.array([[1, 4]]), np.array([1, 2, 3, 1, 2, 2]), relation),
        np.random.default_rng(0),
    )
    values = rng.uniform(0.3, 1.0, (2, sum(layout.sizes)))
    free = np.ones(values.shape, dtype=bool)
    layout.parts(free).covariances[:] = relation == "correlated"
    model = Model.of(layout, values, free)
    numerical = approx_fprime(
        np.zeros(model.n_free), lambda step: layout.implied(model.moved(step).values).ravel()
    )
    assert model.jacobian(np.ones((2, 11 + 15))).toarray() == pytest.approx(numerical, abs=1e-4)


@pytest.mark.parametrize("width", [5, 300])
def test_a_root_gives_the_covariance_of_its_design(width):
    people = ordim.Survey.from_frame(
        clustered().drop(columns="group"), "weight", None, "stratum", "psu"
    ).coded()
    terms = np.random.default_rng(0).normal(size=(people.n_rows, width))
    root, whole = CovarianceRoot.of(people, terms.__getitem__, width), covariance(people, terms.__getitem__)
    assert root.spread(root.rows) == pytest.approx(whole, abs=1e-7)
    assert root.squared_spread(root.rows) == pytest.approx(np.trace(whole @ whole))
    assert root.trace_of_square == pytest.approx(np.sum(whole**2))


def test_the_variance_of_a_sum_is_that_of_its_answers_and_its_slopes_are_right():
    matrix = np.array([[1, 0.8, -0.5], [0.8, 1, -0.4], [-0.5, -0.4, 1]])
    answers, slopes = from_correlations(matrix, 200_000), np.array([1.0, 2.0, -1.0])
    sample = sample_statistics(ordim.Survey.from_frame(answers).coded())
    total = OrderedSum(sample, slopes).total(sample.correlations[0])
    assert total.value == pytest.approx((answers @ slopes).var(), rel=0.002)
    moved = []
    for step in (1e-5, -2e-5):
        sample.values[0, 4] += step
        moved.append(OrderedSum(sample, slopes).total(sample.correlations[0]).value)
    assert (moved[0] - moved[1]) / 2e-5 == pytest.approx(total.by_threshold[4], rel=1e-4)


def test_the_truth_is_recovered():
    model = fit(correlated(20_000, 2, 0.4, size=4))
    truth = np.eye(2).repeat(4, axis=0) * np.tile(np.linspace(0.55, 0.8, 4), 2)[:, None]
    assert model.loadings_.to_numpy() == pytest.approx(truth, abs=0.02)
    assert model.factor_correlations_.loc["a", "b"] == pytest.approx(0.4, abs=0.02)
    assert model.statistics_["df"] == 19 and model.statistics_["robust_cfi"] > 0.999


def test_a_true_model_is_rejected_about_as_often_as_the_level_says():
    p_values = np.array(
        [fit(correlated(500, 2, 0.4, size=4, seed=seed)).statistics_["p"] for seed in range(200)]
    )
    assert 0.02 <= np.mean(p_values < 0.05) <= 0.09


def test_order_coding_direction_and_other_columns_change_nothing():
    plain = fit()
    other = fit(
        (ANSWERS - 3).assign(q2=9 - ANSWERS["q2"], note="text", age=np.arange(600) / 7).iloc[::-1, ::-1]
    )
    assert other.statistics_.to_dict() == pytest.approx(plain.statistics_.to_dict(), rel=1e-5)
    assert other.loadings_.loc["q2", "a"] == pytest.approx(-plain.loadings_.loc["q2", "a"], abs=1e-5)


def test_frequencies_are_repeated_rows_and_survey_weights_have_no_scale():
    counts = 1 + np.arange(600) % 3
    repeated, counted = fit(ANSWERS.loc[ANSWERS.index.repeat(counts)]), fit(weights={"sample_weight": counts})
    assert counted.statistics_.to_dict() == pytest.approx(repeated.statistics_.to_dict(), rel=1e-6)
    weighted, rescaled = (fit(weights={"survey_weight": counts * unit}) for unit in (1, 1000))
    assert weighted.statistics_.to_dict() == pytest.approx(rescaled.statistics_.to_dict(), rel=1e-6)
    assert (weighted.loading_errors_.sum(axis=1) > 1.3 * counted.loading_errors_.sum(axis=1)).all()


def test_people_who_are_copied_within_a_cluster_count_once():
    copied = fit(ANSWERS.loc[ANSWERS.index.repeat(4)], weights={"cluster": np.arange(600).repeat(4)})
    assert copied.loadings_.to_numpy() == pytest.approx(fit().loadings_.to_numpy(), abs=1e-6)
    assert copied.loading_errors_.to_numpy() == pytest.approx(fit().loading_errors_.to_numpy(), rel=0.01)
    for name in ("chi_square", "robust_rmsea"):
        assert copied.statistics_[name] == pytest.approx(fit().statistics_[name], rel=0.02, abs=0.002)


def test_pairs_that_nobody_answered_cost_their_degrees_of_freedom():
    split = ANSWERS.copy()
    split.loc[:299, "q1"] = split.loc[300:, "q8"] = np.nan
    model = fit(split)
    assert model.statistics_["df"] == 18 and "q1 with q8" in codes(model)["unknown-correlations"]
    assert np.isfinite(model.transform(split)).all()


@pytest.mark.parametrize(
    ("scales", "options", "named"),
    [
        ({"pair": ["q1", "q2"]}, {}, r"pair \(q1 and q2\)"),
        ({"a": ["q1", "q2", "q3"]}, {"correlated_residuals": [("q1", "q2")]}, "q1, q2 and q3"),
        (SCALES, {"structure": "second-order"}, "a and b"),
        ({"a": SCALES["a"], "twin": SCALES["a"]}, {}, "a and twin"),
    ],
)
def test_a_model_that_is_not_identified_names_its_part(scales, options, named):
    with pytest.raises(FitError, match=f"not identified.*{named}"):
        fit(scales=scales, **options)


def test_an_impossible_solution_names_its_items_or_scales():
    heywood = fit(from_correlations([[1, 0.7, 0.7], [0.7, 1, 0.3], [0.7, 0.3, 1]]), None)
    assert "residual variance of q1 is negative" in codes(heywood)["impossible-solution"]
    # Each scale's two items agree less than items of different scales do.
    crossed = np.full((4, 4), 0.5) - 0.2 * np.kron(np.eye(2), np.ones((2, 2))) + 0.7 * np.eye(4)
    model = fit(from_correlations(crossed), {"a": ["q1", "q2"], "b": ["q3", "q4"]})
    assert "factors of a and b correlate more than is possible" in codes(model)["impossible-solution"]
    assert "a and b" in codes(model)["two-item-scale"]


def test_a_model_without_a_minimum_says_so_and_gives_no_fit():
    # No three loadings give two positive correlations and a negative one.
    model = fit(from_correlations([[1, 0.4, 0.4], [0.4, 1, -0.2], [0.4, -0.2, 1]]), None)
    assert not model.converged_ and np.isnan(model.statistics_["chi_square"])
    assert "q1" in codes(model)["not-converged"]


def test_duplicates_and_single_items_are_named():
    model = fit(ANSWERS.assign(q2=ANSWERS["q1"]), {"a": SCALES["a"], "q5": ["q5"]})
    assert "q1 with q2" in codes(model)["duplicate-items"] and "q5" in codes(model)["single-item-scale"]
    assert model.loadings_.loc["q5", "q5"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scales": {"a": ["q1", "q9"]}}, "q9, which is not among the items"),
        ({"scales": {"a": "q1"}}, "a list of items"),
        ({"correlated_residuals": [("q1", "q1")]}, "two different items"),
        ({"scales": {"a": SCALES["a"]}, "structure": "bifactor"}, "needs several scales"),
    ],
)
def test_a_wrong_model_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit(**options)


def test_scores_follow_the_factors_and_survive_a_file(tmp_path):
    model = fit()
    scores = model.transform(ANSWERS)
    assert np.corrcoef(scores[:, 1], ANSWERS[SCALES["b"]].mean(axis=1))[0, 1] > 0.97
    ordim.save(model, tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert loaded.transform(ANSWERS) == pytest.approx(scores) and repr(loaded.summary()) == repr(
        model.summary()
    )
