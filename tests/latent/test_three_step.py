"""Classes' means of another column."""

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.latent.estimators.outcomes import three_step
from tests.simulated import segmented, ticked


@pytest.fixture(scope="module")
def case():
    answers, truth = ticked(shares=(0.6, 0.4))
    outcome = truth + np.random.default_rng(1).standard_normal(len(truth))
    return ordim.LatentClass(2).fit(answers), answers, outcome, truth


@pytest.mark.parametrize(
    ("assignment", "expected"), [("modal", [0.008698, 1.066754]), ("proportional", [0.003022, 1.077162])]
)
def test_the_means_are_stepmixs(case, assignment, expected):
    table = ordim.class_outcomes(*case[:3], assignment=assignment)
    assert list(table.index) == ["class 1", "class 2"]
    np.testing.assert_allclose(table["mean"], expected, atol=2e-5)


def test_a_gap_of_one_is_found_and_covered_where_the_likeliest_class_loses_a_third():
    found = []
    for seed in range(60):
        answers, truth = ticked(shares=(0.6, 0.4), seed=seed)
        outcome = truth + np.random.default_rng([1, seed]).standard_normal(len(truth))
        model = ordim.LatentClass(2, n_init=3, standard_errors="none").fit(answers)
        table = ordim.class_outcomes(model, answers, outcome)
        plain = pd.Series(outcome).groupby(model.predict(answers)).mean()
        covers = ((table["low"] < [0, 1]) & (table["high"] > [0, 1])).mean()
        found.append([model.statistics_["entropy R2"], np.ptp(table["mean"]), np.ptp(plain), covers])
    entropy, gap, plain, covers = np.mean(found, axis=0)
    assert entropy == pytest.approx(0.5, abs=0.03) and gap == pytest.approx(1, abs=0.05)
    assert plain < 0.72 and covers > 0.9


@pytest.mark.parametrize("response", ["nominal", "ordinal"])
def test_the_errors_are_the_jackknifes_with_the_class_model_fitted_anew(response):
    """A gap of 6 makes the uncertainty of the classes the larger part."""
    answers, truth = ticked(1200, (0.6, 0.4), chance=0.76)
    rng = np.random.default_rng(1)
    outcome = np.where(rng.random(1200) < 0.5 * truth, np.nan, 6 * truth + rng.standard_normal(1200))

    def means(rows):
        model = ordim.LatentClass(2, response=response, n_init=2, standard_errors="none").fit(answers[rows])
        return ordim.class_outcomes(model, answers[rows], outcome[rows], assignment="proportional")

    left_out = [means(np.arange(1200) % 100 != k)["mean"] for k in range(100)]
    found = means(np.full(1200, True))
    np.testing.assert_allclose(found["standard_error"], np.std(left_out, axis=0) * np.sqrt(99), rtol=0.2)
    np.testing.assert_allclose(found["mean"], [0, 6], atol=0.5)


def test_classes_that_are_certain_give_the_plain_means_with_the_designs_errors():
    answers, truth = segmented(600, gap=3)
    rng = np.random.default_rng(1)
    design = {"strata": np.arange(600) // 100, "cluster": np.arange(600) // 10}
    outcome, weights = truth + rng.standard_normal(60).repeat(10), rng.uniform(0.5, 2, 600)
    model = ordim.Segments(3).fit(answers)
    found = ordim.class_outcomes(model, answers, outcome, survey_weight=weights, **design)
    expected = ordim.group_means(outcome, model.predict(answers), weights, **design)
    np.testing.assert_allclose(
        found[["mean", "standard_error"]], expected[["mean", "standard_error"]], rtol=1e-4
    )


def test_a_later_wave_with_other_shares_is_not_biased_by_the_old_ones():
    model = ordim.LatentClass(2).fit(ticked(20_000, (0.7, 0.3))[0])
    answers, truth = ticked(20_000, (0.15, 0.85), seed=1)
    np.testing.assert_allclose(ordim.class_outcomes(model, answers, truth)["mean"], [0, 1], atol=0.06)


def test_frequencies_are_repeated_rows(case):
    model, answers, outcome, _ = case
    counts = np.resize([1, 3, 2], len(outcome))
    rows = np.repeat(np.arange(len(outcome)), counts)
    repeated = ordim.class_outcomes(model, answers.iloc[rows].reset_index(drop=True), outcome[rows])
    pd.testing.assert_frame_equal(
        ordim.class_outcomes(model, answers, outcome, sample_weight=counts), repeated
    )


@pytest.mark.parametrize(
    "model",
    [
        ordim.LatentClass(3),
        ordim.LatentClass(3, response="ordinal", random_intercept=True),
        ordim.LatentProfile(3),
        ordim.LatentProfile(3, random_intercept=True),
        ordim.Centered(ordim.LatentClass(3, response="ordinal")),
    ],
    ids=["lca", "intercept", "profile", "profile-intercept", "centered"],
)
def test_every_class_model_has_errors_that_include_its_own_also_once_saved(model, tmp_path):
    answers, truth = segmented(1500, gap=0.7)
    ordim.save(model.fit(answers), tmp_path / "model.ordim")
    table = ordim.class_outcomes(model, answers, truth)
    np.testing.assert_allclose(table["mean"], [0, 1, 2], atol=0.12)
    pd.testing.assert_frame_equal(
        table, ordim.class_outcomes(ordim.load(tmp_path / "model.ordim"), answers, truth)
    )
    own = getattr(model, "estimator_", model)
    assert three_step(own, own.scoring_.read(answers)[0])[0].model_root is not None


def test_a_model_without_errors_says_that_it_is_taken_as_known():
    answers, truth = segmented(400, items=6, gap=0.6)
    model = ordim.LatentProfile(2, covariance="full").fit(
        answers + np.random.default_rng(0).random(answers.shape)
    )
    with pytest.warns(ordim.OrdimWarning, match="take the class model as known"):
        ordim.class_outcomes(model, answers + 0.5, truth)


def test_a_class_of_under_five_with_the_outcome_is_blank():
    answers, truth = segmented(300, gap=3)
    outcome = np.where((truth == 2) & (np.cumsum(truth == 2) > 3), np.nan, truth)
    with pytest.warns(ordim.OrdimWarning, match="Fewer than 5 respondents of Segment 3"):
        table = ordim.class_outcomes(ordim.Segments(3).fit(answers), answers, outcome)
    assert table.iloc[2].isna().all() and table["mean"].iloc[:2].round(3).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (np.ones(7), "one number for each of the 2000 rows"),
        (["a", "b"] * 1000, "must be numbers"),
        ("q1", "one of the model's items"),
        ("income", "no column of that name"),
        (np.full(2000, np.nan), "Fewer than 5"),
        (pd.Series(np.arange(2000.0))[::-1], "order"),
    ],
)
def test_a_bad_outcome_is_refused(case, outcome, message):
    with pytest.raises(ordim.InputError, match=message):
        ordim.class_outcomes(*case[:2], outcome)


def test_a_model_without_classes_is_refused(case):
    with pytest.raises(ordim.InputError, match="not a PCA"):
        ordim.class_outcomes(ordim.PCA().fit(case[1]), *case[1:3])
