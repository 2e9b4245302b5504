"""Which columns are taken by default, what is proposed, and what is said first."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.core.errors import InputError
from ordim.survey.reading import read_survey
from tests.simulated import likert
from tests.survey.conftest import AGREEMENT

UNKNOWN = ["Zork", "Blub", "Wib", "Gop", "Quux"]


def in_words(codes, wording):
    return codes.map(lambda code: wording[int(code) - 1], na_action="ignore")


def chosen(frame):
    return list(read_survey(frame).answers)


def test_a_count_beside_the_ratings_is_no_item():
    ratings = likert(150, 6, 1).set_axis(["clear", "ready", "fair", "kind", "early", "lively"], axis=1)
    assert chosen(pd.concat([likert(150, 1, seed=1).add_prefix("absences_") - 1, ratings], axis=1)) == list(
        ratings
    )


def test_tick_boxes_beside_the_ratings_are_no_items():
    boxes = likert(16, 4, points=2, seed=1).set_axis([f"A02_0{k}" for k in range(1, 5)], axis=1)
    ratings = likert(16, 5, 1, points=4).set_axis([f"A03_0{k}" for k in range(1, 6)], axis=1)
    assert chosen(pd.concat([(boxes - 1).sum(axis=1).rename("A02"), boxes, ratings], axis=1)) == list(ratings)


def test_an_unrelated_neighbour_with_another_kind_of_name_is_no_item():
    ratings = likert(300, 8, 2)
    assert chosen(ratings.assign(schooling=likert(300, 1, seed=1)["q1"])) == list(ratings)


def test_the_battery_with_the_most_answers_is_taken():
    few, many = likert(80, 6, points=4).add_prefix("staff_"), likert(80, 5, points=7, seed=1)
    few.iloc[8:] = np.nan
    assert chosen(pd.concat([few, many], axis=1)) == list(many)


@pytest.mark.parametrize("wording", [[1, 2, 3, 4, 5], AGREEMENT])
@pytest.mark.parametrize("between", ["T_Page Submit", "Comments"])
def test_timers_and_comments_do_not_cut_a_battery(between, wording):
    frame = in_words(likert(60, 9), wording)
    items = list(frame)
    for k in (6, 3):
        cells = np.linspace(1, 50, 60) if "Submit" in between else [f"my remark {n}" for n in range(60)]
        frame.insert(k, f"{k}{between}", cells)
    assert chosen(frame) == items


def test_unused_low_codes_do_not_cut_a_battery():
    frame = pd.concat([likert(300, 6).add_prefix("joy"), likert(300, 4, seed=1).clip(lower=3)], axis=1)
    survey = read_survey(frame)
    assert list(survey.answers) == list(frame) and list(survey.answers["q4"].cat.categories) == [
        1,
        2,
        3,
        4,
        5,
    ]


def test_modules_after_the_same_first_items_are_one_battery():
    frame = likert(400, 12, 2)
    frame.iloc[:200, 4:8] = frame.iloc[200:, 8:] = np.nan
    assert chosen(frame) == list(frame)


def test_body_weights_are_not_offered_as_survey_weights(codes):
    rng = np.random.default_rng(0)
    assert len(read_survey(codes.assign(Weight=rng.integers(48, 105, 60))).notes) == 1
    for weights in (rng.uniform(0.3, 3, 60), rng.uniform(50, 120, 60)):
        assert "may hold weights: Weight" in read_survey(codes.assign(Weight=weights)).notes[1]


@pytest.mark.parametrize("times", [1, 2])
def test_a_typo_costs_its_cells_even_in_a_small_survey(times):
    words = in_words(likert(30, 5), AGREEMENT)
    words.iloc[:times, 2] = "Agreee"
    assert read_survey(words).answers.isna().equals(words == "Agreee")


@pytest.mark.parametrize("scale", [AGREEMENT, ["Never", "Rarely", "Sometimes", "Often", "Always"]])
def test_an_unknown_answer_that_fits_no_point_is_missing_and_said_first(scale):
    codes = likert(600, 10, 1, loading=0.85)
    codes = codes.mask(np.random.default_rng(1).random(codes.shape) < 0.08)
    survey = read_survey(in_words(codes, scale).fillna("Search me"))
    np.testing.assert_array_equal(survey.coded().values(), codes)
    assert "The unknown answer 'Search me'" in survey.doubts[0]


def test_an_unknown_answer_that_is_a_point_is_never_dropped_or_placed():
    for scale in ([*AGREEMENT[:2], "Wib", *AGREEMENT[3:]], ["Never", "Rarely", "Wib", "Often", "Always"]):
        with pytest.raises(InputError, match=rf"{scale[1]}' < 'Wib' < '{scale[3]}"):
            read_survey(in_words(likert(300, 8, 1), scale))


def test_no_opinion_is_the_midpoint_only_if_it_is_used_as_one():
    codes = likert(300, 8, 1)
    survey = read_survey(in_words(codes, [*AGREEMENT[:2], "No opinion", *AGREEMENT[3:]]))
    np.testing.assert_array_equal(survey.coded().values(), codes)
    assert "It counted as the midpoint" in survey.doubts[0]
    codes = likert(300, 8, 1, points=4, missing=0.06)
    survey = read_survey(in_words(codes, AGREEMENT[:2] + AGREEMENT[3:]).fillna("No opinion"))
    np.testing.assert_array_equal(survey.coded().values(), codes)


def test_an_order_from_words_that_the_answers_contradict_is_said_first():
    codes = likert(400, 8, 1)
    assert not read_survey(in_words(codes, AGREEMENT)).doubts
    (doubt,) = read_survey(in_words(codes, [AGREEMENT[k] for k in (0, 3, 2, 1, 4)])).doubts
    assert (
        "'Strongly disagree' < 'Agree' < 'Neither agree nor disagree' < 'Disagree' < 'Strongly agree'"
        in doubt
    )


def test_a_small_battery_does_not_stand_in_for_one_in_unknown_words():
    frame = pd.concat([in_words(likert(200, 8, 1), UNKNOWN), likert(200, 3, seed=1).add_prefix("b")], axis=1)
    with pytest.raises(InputError, match=r"main battery, 1 \(8 items.*'Wib' < .*20 of 20.*`battery`: 2 \(3"):
        read_survey(frame)


def test_a_larger_quiz_is_passed_over_and_that_is_said_first():
    quiz = in_words(likert(200, 8, loading=0), UNKNOWN)
    survey = read_survey(pd.concat([quiz, likert(200, 3, seed=1).add_prefix("b")], axis=1))
    assert list(survey.answers) == ["bq1", "bq2", "bq3"] and "more answers in battery 1" in survey.notes[0]


def test_a_proposed_order_is_used_only_once_it_is_confirmed(command):
    codes = likert(300, 8, 1)
    in_words(codes, UNKNOWN).to_csv("a.csv", index=False)
    command("inspect", "a.csv", "--write-codebook", "a.toml")
    text = Path("a.toml").read_text()
    (scale,) = tomllib.loads(text)["scales"].values()
    assert scale["answers"] in (UNKNOWN, UNKNOWN[::-1]) and "20 of 20 resamples" in text
    with pytest.raises(InputError, match="order"):
        ordim.PCA(1).fit(read_survey("a.csv", codebook="a.toml"))
    Path("a.toml").write_text(text.replace('level = "nominal"', 'level = "ordinal"'))
    survey = read_survey("a.csv", codebook="a.toml")
    np.testing.assert_array_equal(
        survey.coded().values(), codes if scale["answers"] == UNKNOWN else 6 - codes
    )
    assert not survey.doubts


def test_an_order_from_noise_is_not_called_likely():
    with pytest.raises(InputError, match="may well be wrong"):
        read_survey(in_words(likert(100, 8, loading=0), UNKNOWN))


def test_doubts_open_the_terminal_the_report_and_the_results(command):
    frame = likert(300, 6, 2).assign(id=range(300))
    frame.iloc[100:, :6] = np.nan
    frame.to_csv("a.csv", index=False)
    doubt = "Only 100 of 300 rows have an answer"
    assert doubt in command("inspect", "a.csv").out.splitlines()[0]
    assert doubt in command("fit", "pca", "a.csv", "-o", "out").err.splitlines()[0]
    page = Path("out/report.html").read_text()
    assert page.count(doubt) == 1 and page.index(doubt) < page.index("We applied")
    assert json.loads(Path("out/results.json").read_text())["doubts"][0].startswith(doubt)


def test_ratings_on_both_sides_of_another_question_are_one_battery():
    frame = likert(200, 8, 1).set_axis([f"How good is the {letter}?" for letter in "abcdefgh"], axis=1)
    items = list(frame)
    frame.insert(1, "Which pet?", ["cat", "dog", "fish", "bird"] * 50)
    frame.insert(0, "Mean mark", np.tile([2, 2.5, 3, 3.5, 4], 40))
    assert chosen(frame) == items


def test_an_attention_check_that_many_fail_is_no_item_in_a_translated_grid():
    scale = [
        f"{a} | {b}"
        for a, b in zip(
            ["Never", "Rarely", "Often", "Always"], ["Nie", "Selten", "Oft", "Immer"], strict=True
        )
    ]
    frame = in_words(likert(40, 6, points=4), scale)
    items = list(frame)
    frame["Please select Often. | Bitte Oft."] = [scale[2]] * 22 + scale[:2] * 9
    assert chosen(frame) == items


def test_items_of_which_each_person_saw_few_are_said_first():
    frame = likert(300, 12)
    frame = frame.where(np.arange(300)[:, None] % 4 == np.arange(12) % 4)
    assert read_survey(frame).doubts[0].startswith("People answered only 3.0 of the 12 items")


def test_trial_rows_are_left_out_and_keep_their_rows_in_the_scores():
    ratings = likert(120, 6, 2)
    status = ["Survey Preview"] * 20 + ["IP Address"] * 100
    tool = pd.DataFrame(
        {"EndDate": "2024-01-01", "Status": status, "Progress": 100, "ResponseId": range(120)}
    )
    result = ordim.fit("pca", read_survey(pd.concat([tool, ratings], axis=1)), 2)
    assert result.scores[:20].isna().all().all()
    np.testing.assert_allclose(result.scores[20:], ordim.fit("pca", ratings[20:], 2).scores)


def test_small_grids_on_one_scale_are_taken_together_and_a_large_one_alone():
    codes = likert(40, 12)
    codes.iloc[:, :4] = codes.iloc[:, :4].clip(lower=2)
    frame = in_words(codes, AGREEMENT).set_axis(
        [f"About {'abc'[k // 4]} [row {k}]" for k in range(12)], axis=1
    )
    np.testing.assert_array_equal(read_survey(frame).coded().values(), codes)
    assert read_survey(frame, battery=2).answers.shape[1] == 4
    large = in_words(likert(40, 7), AGREEMENT).rename(columns="About d [{}]".format)
    assert chosen(frame.iloc[:, :4].join(large)) == list(large)


def test_questions_of_which_each_person_saw_one_version_are_one_battery():
    frame = likert(900, 12)
    for k in range(5):
        frame.iloc[np.arange(900) % 5 != k, k] = np.nan
    frame.iloc[::2, 5] = frame.iloc[1::2, 6] = np.nan
    assert chosen(frame) == list(frame)


def test_an_item_named_like_a_demographic_stays_beside_one_with_a_missing_code():
    frame = likert(200, 5).set_axis(["Rock", "Folk", "Country", "Jazz", "Opera"], axis=1)
    frame.loc[:5, ["Folk", "Country"]] = 99
    assert chosen(frame) == list(frame)


def test_a_grids_field_for_remarks_is_no_item():
    frame = in_words(likert(60, 6), AGREEMENT).rename(columns="How so? [{}]".format)
    items = list(frame)
    frame["How so? [Other]"] = pd.Series(["Versioning", "Lack of time", "Tools"])
    assert chosen(frame) == items


def test_several_batteries_in_unknown_words_are_said_first():
    parts = [
        in_words(likert(100, 5, seed=k), [f"{word}{end}" for word in UNKNOWN]) for k, end in enumerate("xy")
    ]
    frame = pd.concat([likert(100, 7), parts[0].add_prefix("a"), parts[1].add_prefix("b")], axis=1)
    assert "without a certain order: 2 (5 items" in read_survey(frame).doubts[0]
