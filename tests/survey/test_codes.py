"""Which codes are a battery's scale, and which mean no answer."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordim
from ordim.survey.reading import read_survey
from tests.simulated import likert


def with_codes(frame, codes, share=0.04, seed=0):
    rng = np.random.default_rng(seed)
    chosen = rng.random(frame.shape) < share
    return frame.mask(chosen, rng.choice(codes, frame.shape)), frame.mask(chosen)


def with_thresholds(thresholds, n=500, items=12, first=1, seed=0):
    rng = np.random.default_rng(seed)
    latent = 0.75 * rng.standard_normal((n, 1)) + 0.66 * rng.standard_normal((n, items))
    return pd.DataFrame(np.digitize(latent, thresholds) + float(first)).add_prefix("q")


def labelled(frame, labels, path):
    pyreadstat.write_sav(frame, path / "a.sav", variable_value_labels=dict.fromkeys(frame, labels))
    return read_survey(path / "a.sav")


@pytest.mark.parametrize(
    ("low", "points", "codes"),
    [
        (1, 5, [94, 97, 98]),
        (1, 5, [95]),
        (1, 5, [11]),
        (1, 5, [7]),
        (1, 5, [-10]),
        (1, 5, [-1, -2, -3, -4, -5]),
        (1, 4, [999999]),
        (1, 7, [-66, 42]),
        (0, 11, [-1]),
        (0, 11, [55, 77, 88, 99]),
        (11, 5, [-99]),
        (1, 5, [6]),
        (1, 5, [0]),
        (1, 7, [8, 9]),
        (0, 5, [-1, -2]),
    ],
)
def test_codes_beyond_a_gap_or_from_anybody_are_missing_at_every_entry_point(low, points, codes):
    given, right = with_codes(likert(400, 12, 2, points) - 1 + low, codes)
    np.testing.assert_array_equal(read_survey(given).answers.astype(float), right)
    np.testing.assert_allclose(ordim.PCA(2).fit(given).loadings_, ordim.PCA(2).fit(right).loadings_)


def test_one_negative_code_beside_eleven_points_costs_one_cell():
    frame = likert(200, 8, points=11) - 1
    frame.iloc[5, 2] = -1
    assert np.argwhere(read_survey(frame).answers.isna()).tolist() == [[5, 2]]


def test_a_few_zeros_from_average_people_are_missing_and_said_first():
    given, right = with_codes(with_thresholds([-1.6, 0.7], items=14), [0], share=0.002)
    survey = read_survey(given)
    np.testing.assert_array_equal(survey.answers.astype(float), right)
    assert (
        survey.notes[0].endswith("`codebook`.")
        and "counted as no answer" in survey.notes[0]
        and survey.doubts == survey.notes[:1]
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("thresholds", "first"),
    [
        ([-1.2, -0.4, 0.4, 1.2, 2.9], 1),
        ([-1.2, -0.4, 0.4, 3.0], 1),
        ([-2.9, -1.2, -0.4, 0.4, 1.2], 0),
        ([-2.8, -1.6, 0.7], 0),
        ([-1.5, -1, -0.4, 0.2, 0.8, 1.4, 2.4, 2.9], 1),
        ([0.6, 1.2, 1.8, 2.4], 0),
    ],
)
def test_a_true_end_is_never_blanked_however_rare(thresholds, first, seed):
    frame = with_thresholds(thresholds, first=first, seed=seed)
    np.testing.assert_array_equal(read_survey(frame).answers.astype(float), frame)


def test_people_who_favour_both_ends_do_not_cost_the_scale_an_end():
    rng = np.random.default_rng(0)
    latent = 0.6 * rng.standard_normal((1500, 1)) + 0.8 * rng.standard_normal((1500, 20))
    spread = np.exp(0.8 * rng.standard_normal((1500, 1)))
    frame = pd.DataFrame(np.digitize(latent * spread, [-1.6, -0.7, 0, 0.7, 1.6]) + 1.0).add_prefix("q")
    np.testing.assert_array_equal(read_survey(frame).answers.astype(float), frame)


@pytest.mark.parametrize("seed", range(8))
def test_the_last_category_of_nominal_items_stays(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(6, 0.7), (3, 10)).cumsum(axis=2)
    codes = (rng.random((800, 10, 1)) > shares[rng.integers(3, size=800)]).sum(axis=2) + 1
    assert read_survey(pd.DataFrame(codes).add_prefix("q"), items="q*").answers.notna().all().all()


@pytest.mark.parametrize(
    "codes", [[0, 25, 50, 75, 100], [1, 3, 5, 7, 9], [1, 2, 4, 5], [-3, -2, -1, 1, 2, 3]]
)
def test_even_steps_and_a_missing_middle_are_no_gaps(codes):
    frame = likert(300, 8, 2, len(codes)).map(lambda code: codes[int(code) - 1])
    np.testing.assert_array_equal(read_survey(frame).answers.astype(float), frame)


def test_unrelated_items_leave_a_touching_code_in_doubt_and_on_the_scale():
    given, _ = with_codes(likert(300, 8, points=7, loading=0), [8], share=0.1)
    survey = read_survey(given)
    np.testing.assert_array_equal(survey.answers.astype(float), given)
    assert survey.doubts[0].startswith("Code 8 (") and "stayed on the scale" in survey.doubts[0]


@pytest.mark.parametrize(
    ("labels", "codes"),
    [
        ({1: "aa", 2: "bb", 3: "cc", 4: "dd", 5: "ee", 94: "xx", 97: "yy"}, [94, 97]),
        ({1: "aa", 5: "ee", 6: "xx"}, [6]),
        ({1: "aa", 2: "bb", 3: "cc", 4: "dd", 5: "ee"}, [6]),
        ({1: "Never", 2: "Rarely", 3: "Sometimes", 4: "Often", 5: "Always", 6: "Search me"}, [6]),
    ],
)
def test_labelled_codes_in_unknown_words(labels, codes, tmp_path):
    given, right = with_codes(likert(400, 8, 2), codes)
    np.testing.assert_array_equal(labelled(given, labels, tmp_path).coded().values(), right)


def test_a_worded_end_beyond_a_gap_is_an_answer(agreement, tmp_path):
    codes = likert(300, 6)
    survey = labelled(codes.replace(5, 13), dict(zip([1, 2, 3, 4, 13], agreement, strict=True)), tmp_path)
    np.testing.assert_array_equal(survey.coded().values(), codes)


@pytest.mark.parametrize("middle", [["Middle"] * 3, ["Disagree", "Disagree", "Agree"], ["."] * 3, ["-"] * 3])
def test_codes_that_share_a_label_are_read_by_code(middle, codes, tmp_path):
    labels = dict(enumerate(["Strongly disagree", *middle, "Strongly agree"], 1))
    np.testing.assert_array_equal(labelled(codes, labels, tmp_path).coded().values(), codes)


def test_labelled_letter_codes_run_as_their_numbers(codes, tmp_path):
    labels = {f"AO0{k}": text for k, text in enumerate(["Low", "blub", "foo", "bar", "High"], 1)}
    frame = codes.map(lambda code: "" if np.isnan(code) else f"AO0{code:.0f}")
    np.testing.assert_array_equal(labelled(frame, labels, tmp_path).coded().values(), codes)


@pytest.mark.parametrize("column", [0, 5, 11])
@pytest.mark.parametrize("cell", ["3.5", "2,3", "3/4", "4444", "45", "3 or 4", "see my comment"])
def test_one_odd_cell_costs_that_cell(cell, column, write):
    frame = likert(200, 12).astype(int).astype(object)
    frame.iloc[3, column] = cell
    survey = read_survey(write(frame.to_csv(index=False)))
    assert survey.answers.shape[1] == 12 and np.argwhere(survey.answers.isna()).tolist() == [[3, column]]
    assert "(1 cell)" in survey.notes[-1]


def test_bare_codes_on_both_sides_of_a_labelled_scale_are_missing(agreement, tmp_path):
    given, right = with_codes(likert(400, 8, 2), [0, 0, 0, 6], share=0.01)
    np.testing.assert_array_equal(
        labelled(given, dict(enumerate(agreement, 1)), tmp_path).coded().values(), right
    )


@pytest.mark.parametrize("codes", [[1, 2, 5, 6, 7], [1, 2, 3, 4, 7], [1, 4, 5, 6, 7], [1, 2, 3, 5, 10]])
def test_true_points_beyond_a_gap_are_kept_by_their_share_or_their_people(codes):
    frame = likert(400, 10, 2).map(lambda code: codes[int(code) - 1])
    np.testing.assert_array_equal(read_survey(frame).answers.astype(float), frame)


@pytest.mark.parametrize("columns", [[0], [4, 5], [11]])
@pytest.mark.parametrize("code", [0, 6])
def test_a_code_that_few_items_have_costs_no_item(code, columns):
    given = likert(1500, 12, 2)
    right = given.copy()
    given.iloc[::10, columns], right.iloc[::10, columns] = code, np.nan
    np.testing.assert_array_equal(read_survey(given).answers.astype(float), right)


def test_longer_scales_beside_a_battery_do_not_make_its_codes_answers():
    given, right = with_codes(likert(120, 3, 1, points=4), [7, 8], share=0.03)
    wide = likert(120, 8, points=11, seed=1) - 1
    frame = pd.concat([wide.iloc[:, :4], given, wide.iloc[:, 4:]], axis=1).set_axis(
        list("abcdefghijk"), axis=1
    )
    np.testing.assert_array_equal(read_survey(frame, items="e:g").answers.astype(float), right)


def test_two_refusal_codes_that_touch_six_points_are_missing():
    given, right = with_codes(likert(1000, 12, points=6), [7, 8], share=0.015)
    np.testing.assert_array_equal(read_survey(given).answers.astype(float), right)


def test_far_codes_of_single_questions_are_missing_in_an_estimator_too():
    frame = pd.concat([likert(300, 1, points=3), likert(300, 1, points=9, seed=1).add_prefix("b")], axis=1)
    given, right = with_codes(frame, [66, 77])
    np.testing.assert_allclose(ordim.PCA(1).fit(given).loadings_, ordim.PCA(1).fit(right).loadings_)


def test_a_codebook_lets_files_differ_in_its_missing_codes(tmp_path):
    given, right = with_codes(likert(400, 8, 2), [6], share=0.08)
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, frame in zip(paths, (given, right), strict=True):
        frame.to_csv(path, index=False)
    survey = read_survey(paths, codebook=read_survey(paths[0]).codebook)
    np.testing.assert_array_equal(survey.answers.astype(float), pd.concat([right, right]))
