from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ordim.core.errors import InputError
from ordim.measures.association import Measure, association, association_tests
from tests.simulated import likert

MEASURES = get_args(Measure)
WITHOUT_MODEL = [measure for measure in MEASURES if measure != "polychoric"]


@pytest.fixture(scope="module")
def mixed():
    """Simulated ratings of 2, 3 and 5 points, and two measurements with ties. A tenth is missing."""
    rng = np.random.default_rng(0)
    answers = likert(240, 3, 1)
    answers["q1"], answers["q2"] = answers["q1"].clip(3, 4), answers["q2"].clip(2, 4)
    answers["income"] = np.exp(0.2 * answers["q3"] + rng.standard_normal(240)).round(2)
    answers["score"] = (rng.standard_normal(240) - np.log(answers["income"])).round(2)
    return answers.mask(rng.random(answers.shape) < 0.1)


@pytest.mark.parametrize(
    ("measure", "forward", "backward"),
    [
        ("gamma", -0.428481, -0.428481),
        ("tau_b", -0.327081, -0.327081),
        ("tau_c", -0.290549, -0.290549),
        ("somers", -0.318568, -0.335821),
        ("spearman", -0.381838, -0.381838),
    ],
)
def test_bfi_agrees_with_desctools(bfi, measure, forward, backward):
    matrix = association(bfi.dropna(), measure)
    assert [matrix.loc["A1", "A2"], matrix.loc["A2", "A1"]] == pytest.approx([forward, backward], abs=1e-6)


def test_interval_of_gamma_agrees_with_desctools(bfi):
    tests = association_tests(bfi.dropna(), "gamma")
    interval = [tests[end].loc["A1", "A2"] for end in ("low", "high")]
    assert interval == pytest.approx([-0.468443, -0.388520], abs=1e-6)


@pytest.mark.parametrize(
    ("measure", "error"),
    [
        ("pearson", 0.021218),
        ("gamma", 0.020389),
        ("tau_b", 0.016205),
        ("tau_c", 0.014481),
        ("somers", 0.016042),
    ],
)
def test_standard_errors_agree_with_pspp(bfi, measure, error):
    errors = association_tests(bfi.dropna()[["A1", "A2"]], measure)["standard_error"]
    assert errors.loc["A1", "A2"] == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(
    ("measure", "peer"),
    [
        ("pearson", stats.pearsonr),
        ("spearman", stats.spearmanr),
        ("tau_b", stats.kendalltau),
        ("tau_c", lambda x, y: stats.kendalltau(x, y, variant="c")),
    ],
)
def test_estimates_and_tests_agree_with_scipy(mixed, measure, peer):
    tests = association_tests(mixed, measure)
    for a in mixed:
        for b in mixed.columns.drop(a):
            both = mixed[[a, b]].dropna()
            found = [tests[part].loc[a, b] for part in ("estimate", "p_value", "n")]
            assert found == pytest.approx([*peer(both[a], both[b]), len(both)], rel=1e-8)


@pytest.mark.parametrize("pair", [["q1", "q3"], ["q2", "income"], ["score", "q3"], ["income", "score"]])
def test_ratios_agree_with_counting_all_pairs(mixed, pair):
    x, y = (np.sign(np.subtract.outer(column, column)) for column in mixed[pair].dropna().to_numpy().T)
    counted = {"gamma": np.abs(x * y), "somers": np.abs(x), "somers_symmetric": (np.abs(x) + np.abs(y)) / 2}
    for measure, pairs in counted.items():
        assert association(mixed, measure).loc[*pair] == pytest.approx(np.sum(x * y) / pairs.sum())


@pytest.mark.parametrize("measure", WITHOUT_MODEL)
def test_standard_errors_are_the_sandwich_of_numerical_derivatives(measure):
    rng = np.random.default_rng(1)
    cells = np.array(list(np.ndindex(3, 4)))
    counts, weights = (
        rng.integers(1, 30, 12) * (1 + 2 * (cells[:, 0] == cells[:, 1])),
        rng.uniform(0.3, 3, 12),
    )
    slopes = np.array(
        [
            association(cells, measure, counts * weights + 1e-4 * cell).to_numpy()
            - association(cells, measure, counts * weights - 1e-4 * cell).to_numpy()
            for cell in np.eye(12)
        ]
    )
    expected = np.sqrt(np.tensordot(counts * weights**2, (slopes / 2e-4) ** 2, 1))
    found = association_tests(cells, measure, counts, weights)["standard_error"].to_numpy()
    np.testing.assert_allclose(found[[0, 1], [1, 0]], expected[[0, 1], [1, 0]], rtol=1e-6)


@pytest.mark.parametrize("measure", WITHOUT_MODEL)
def test_both_forms_of_a_table_give_the_same_results(mixed, measure, monkeypatch):
    weights = np.random.default_rng(2).uniform(0.2, 3, len(mixed))
    as_cells = association_tests(mixed, measure, survey_weight=weights)
    monkeypatch.setattr("ordim.measures.association.MAX_CATEGORIES", 1000)
    for name, matrix in association_tests(mixed, measure, survey_weight=weights).items():
        pd.testing.assert_frame_equal(matrix, as_cells[name])


@pytest.mark.parametrize("measure", MEASURES)
def test_frequencies_are_repeated_rows_and_survey_weights_have_no_scale(measure):
    answers, counts = likert(90, 4, 2, missing=0.1), np.arange(90) % 3
    repeated = association_tests(answers.loc[answers.index.repeat(counts)] + 10, measure)
    for name, matrix in association_tests(answers, measure, counts, np.full(90, 7.0)).items():
        pd.testing.assert_frame_equal(matrix, repeated[name])


@pytest.mark.parametrize("measure", ["spearman", "gamma", "polychoric"])
def test_tests_hold_their_level_under_survey_weights(measure):
    weights = np.random.default_rng(3).lognormal(0, 0.7, 400)
    p_values = association_tests(likert(400, 60, 1, loading=0), measure, survey_weight=weights)["p_value"]
    assert 0.035 < np.mean(p_values.to_numpy()[np.triu_indices(60, 1)] < 0.05) < 0.065


@pytest.mark.parametrize("measure", MEASURES)
def test_independent_rare_items_keep_the_level_and_get_intervals_that_hold_zero(measure):
    rng = np.random.default_rng(0)
    tests = association_tests(
        1.0 * (rng.random((300, 40)).argsort(axis=0) < rng.integers(3, 10, 40)), measure
    )
    low, high, p_values = (
        tests[part].to_numpy()[np.triu_indices(40, 1)] for part in ("low", "high", "p_value")
    )
    assert np.mean(p_values < 0.05) < 0.05
    assert np.mean((low <= 0) & (high >= 0)) > 0.95
    assert np.all(low < high)


@pytest.mark.parametrize("measure", MEASURES)
def test_pairs_without_information_are_nan(measure):
    answers = likert(40, 4, 1).assign(constant=2.0, blank=np.nan)
    answers.loc[:19, "q1"] = answers.loc[20:, "q2"] = np.nan
    tests = association_tests(answers.assign(copy=answers["q1"]), measure)
    assert tests["estimate"].loc["q1"].isna().tolist() == [False, True, False, False, True, True, False]
    assert tests["p_value"].loc["q1", "copy"] < 0.001
    assert tests["n"].loc["q1", "q2"] == 0
    assert np.isnan(tests["estimate"].loc["constant", "constant"])


def test_ordered_words_count_by_their_order():
    answers = likert(80, 3, 1, points=3)
    scale = pd.CategoricalDtype(["never", "at times", "daily"], ordered=True)
    worded = answers.map(lambda code: scale.categories[int(code) - 1]).astype(scale)
    pd.testing.assert_frame_equal(association(worded, "tau_b"), association(answers, "tau_b"))


def test_refusals_name_the_cause(mixed):
    with pytest.raises(InputError, match=r"'tau'.*tau_b"):
        association(mixed, "tau")
    with pytest.raises(InputError, match="income has"):
        association(mixed, "polychoric")
    with pytest.raises(InputError, match="answers to pet"):
        association(mixed.assign(pet=["cat", "dog", "fish"] * 80))
    with pytest.raises(InputError, match="`confidence` is 95"):
        association_tests(mixed, confidence=95)
