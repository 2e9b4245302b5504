import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.factor.retention import minimum_average_partial
from ordim.report.dimensions import scree_chart
from ordim.study.dimensions import Rules
from ordim.survey.answers.coding import encode
from tests.simulated import clustered, correlated, likert, with_level

SEEDS = range(4)


def rules(answers, centered=False, **sampling):
    return Rules(encode(answers, **sampling), 0, centered)


def major(answers, **options):
    return rules(answers, **options).retention.n_major


def codes(choice):
    return {note.code for note in choice.notes}


def test_bfi_has_five_major_dimensions_among_more_that_can_be_detected(bfi):
    choice = rules(bfi).choose("auto")
    assert (choice.rule, choice.n_components, choice.notes) == ("auto", 5, ())
    assert choice.counts.pop("detectable") > 6
    assert choice.counts == {"major": 5, "parallel": 5, "kaiser": 6, "map": 5}
    assert len(scree_chart(choice).panels[0].layers[0].x) == 8


def test_the_big_five_file_has_five_dimensions_where_parallel_analysis_finds_seven(shared):
    answers = ordim.read_survey(shared / "surveys" / "big5_openpsychometrics.csv").coded()
    choice = Rules(answers, 0, False).choose("auto")
    assert (choice.n_components, choice.counts["parallel"]) == (5, 7)


@pytest.mark.parametrize(
    ("n", "n_factors", "r"), [(1000, 4, 0.7), (300, 4, 0.7), (300, 6, 0.5), (100, 4, 0.5)]
)
def test_correlated_factors_are_all_found(n, n_factors, r):
    assert [major(correlated(n, n_factors, r, seed=seed)) for seed in SEEDS] == [n_factors] * 4


def test_groups_of_items_show_factors_that_no_eigenvalue_does():
    found = [rules(correlated(150, 6, 0.7, seed=seed)) for seed in range(8)]
    by_eigenvalues = [each.path.n_detected(10) for each in found]
    assert sum(each.retention.n_major == 6 for each in found) >= by_eigenvalues.count(6) + 4


def test_factor_analysis_supports_the_factors_that_the_rule_chose():
    for seed in SEEDS:
        answers = correlated(150, 6, 0.7, seed=seed)
        n_factors = major(answers)
        assert ordim.FactorAnalysis(n_factors).fit(encode(answers)).n_supported_ == n_factors


def test_opposite_skews_add_no_dimension():
    cuts = np.where(np.arange(16)[:, None] % 2, [0.1, 0.7, 1.2, 1.7], [-1.7, -1.2, -0.7, -0.1])
    found = rules(correlated(1000, 1, 0, size=16, loadings=0.8, cuts=cuts)).choose("auto")
    assert (found.n_components, found.counts["parallel"]) == (1, 2)


@pytest.mark.parametrize("ballot", ["a core and two modules", "two halves", "three forms", "a rare module"])
def test_a_split_ballot_adds_no_dimension(ballot):
    rows, block = np.arange(1200)[:, None], np.arange(12) // 4
    unasked = {
        "a core and two modules": block == rows % 2 + 1,
        "two halves": np.arange(12) // 6 == rows % 2,
        "three forms": block == rows % 3,
        "a rare module": (block == 2) & (rows % 5 > 0),
    }[ballot]
    assert [major(likert(1200, 12, 2, seed=seed).mask(unasked)) for seed in SEEDS] == [2] * 4


@pytest.mark.parametrize("n_factors", [1, 2])
def test_skip_logic_adds_no_dimension(n_factors):
    for seed in SEEDS:
        answers = correlated(2000, n_factors, 0.3, size=12 // n_factors, loadings=0.8, seed=seed)
        answers.loc[answers["q1"] <= 3, "q2":"q5"] = np.nan
        assert major(answers) == n_factors


def test_uneven_weights_add_no_dimension():
    weights = np.random.default_rng(0).lognormal(size=600)
    found = [rules(correlated(600, 3, 0.5, seed=seed), survey_weight=weights).retention for seed in SEEDS]
    assert [(each.n_major, each.n_detectable) for each in found] == [(3, 3)] * 4


def test_straight_liners_add_no_dimension_and_are_counted():
    answers = correlated(2000, 1, 0, size=12, loadings=[0.65, -0.65] * 6, cuts=[-2.4, -1.7, -1.0, -0.2])
    answers.iloc[:40] = 1
    choice = rules(answers).choose("auto")
    assert (choice.counts["major"], choice.counts["detectable"]) == (1, 1)
    assert "2 % of the respondents" in next(note for note in choice.notes if note.code == "straight-liners")


def test_people_without_any_symptom_are_no_straight_liners():
    answers = correlated(2000, 2, 0.6, loadings=0.8, cuts=[0.8, 1.4, 2.0])
    assert (answers == 1).all(axis=1).mean() > 0.3
    choice = rules(answers).choose("auto")
    assert choice.n_components == 2 and "straight-liners" not in codes(choice)


@pytest.mark.parametrize(("n_factors", "size"), [(1, 2), (1, 3), (1, 4), (2, 3), (2, 2), (4, 2)])
def test_short_batteries_and_factors_of_two_items(n_factors, size):
    surveys = [correlated(800, n_factors, 0.2, size=size, loadings=0.75, seed=seed) for seed in SEEDS]
    assert list(map(major, surveys)) == [n_factors] * 4


def test_two_items_that_are_worded_alike_are_detected_and_are_not_major():
    answers = correlated(3000, 2, 0.3)
    answers["q2"] = answers["q2"].mask(np.arange(3000) % 2 == 0, answers["q1"])
    found = rules(answers).retention
    assert found.n_major == 2 < found.n_detectable


def test_measurements_are_cut_at_their_deciles():
    answers = correlated(400, 3, 0.5)
    assert major(answers + np.random.default_rng(0).uniform(-0.5, 0.5, answers.shape)) == 3


def test_noise_has_no_dimension():
    choices = [rules(likert(100, 8, loading=0, seed=seed)).choose("auto") for seed in range(20)]
    empty = [choice for choice in choices if choice.n_found == 0]
    assert len(empty) >= 19
    assert empty[0].n_components == 1 and "no-dimension" in codes(empty[0])


def test_clusters_that_differ_in_single_items_make_no_dimension():
    surveys = [clustered(20, 2, 20, 12, shared=0.3, loading=0, seed=seed) for seed in range(8)]
    found = [rules(each.filter(like="q"), cluster=each["psu"]).found("auto")[1] for each in surveys]
    assert found.count(0) >= 7


@pytest.mark.parametrize("n_true", [0, 1])
def test_under_centring_the_level_is_no_dimension(n_true):
    content = n_true * np.random.default_rng(1).normal(0, 0.8, (1000, 1)) * (-1) ** np.arange(20)
    assert rules(with_level(content), centered=True).found("auto") == ("auto", n_true)


def test_a_number_that_fits_badly_is_said_to():
    found = rules(correlated(1000, 4, 0.3))
    right, too_few = found.choose("auto"), found.choose("auto", range(2, 3))
    assert right.misfit < 0.02 and not right.notes
    assert too_few.misfit > 0.07 and codes(too_few) == {"poor-fit"}


def test_a_small_sample_is_not_taken_for_a_bad_fit():
    assert not any("poor-fit" in codes(rules(likert(80, 12, 2, seed=seed)).choose("auto")) for seed in SEEDS)


def test_more_dimensions_than_allowed_are_named():
    choice = rules(likert(1000, 28, 7)).choose("auto", most=3)
    assert (choice.n_components, choice.n_found) == (3, 7)
    assert "Only 3 of the 7 dimensions" in choice.notes[0]


@pytest.mark.parametrize("case", ["few people", "weak factors", "no order"])
def test_parallel_analysis_stands_in_where_no_major_factor_can_be_shown(case):
    answers = likert(
        25 if case == "few people" else 4000, 12, 2, loading=0.3 if case == "weak factors" else 0.9
    )
    if case == "no order":
        answers["q1"] = pd.Categorical(
            answers["q1"].map(dict(enumerate(["oak", "ash", "elm", "yew", "fir"], 1)))
        )
    choice = rules(answers).choose("auto")
    assert (choice.rule, choice.n_components) == ("parallel", 2)
    assert "by-parallel-analysis" in codes(choice)


def test_frequencies_are_repeated_rows():
    answers, counts = likert(100, 8, 2, missing=0.1), np.arange(100) % 3
    weighted = rules(answers, sample_weight=counts).choose("auto")
    repeated = rules(answers.loc[answers.index.repeat(counts)][::-1]).choose("auto")
    assert (weighted.counts, weighted.misfit) == (repeated.counts, pytest.approx(repeated.misfit))


def test_a_sample_stands_in_for_a_large_survey_and_says_so():
    choice = rules(likert(25_000, 6, 2)).choose("auto")
    assert choice.n_found == 2
    assert "sample of 20,000" in choice.notes[0]


def test_velicers_rule_follows_its_definition():
    matrix = likert(300, 12, 3).corr().to_numpy()
    values, axes = np.linalg.eigh(matrix)
    means = []
    for k in range(11):
        left = (axes * values)[:, : 12 - k] @ axes[:, : 12 - k].T
        partial = left / np.sqrt(np.outer(np.diag(left), np.diag(left)))
        means.append(np.mean(partial[np.triu_indices(12, 1)] ** 2))
    assert minimum_average_partial(matrix) == np.argmin(means) == 3
