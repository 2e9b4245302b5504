import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.columns.roles import Role
from ordim.survey.reading import read_survey
from tests.simulated import likert


def batteries(frame):
    return [battery.names for battery in read_survey(frame).layout.batteries]


def categories(survey):
    return {tuple(column.cat.categories) for _, column in survey.answers.items()}


@pytest.mark.parametrize("code", [99, -99, 9, -9, -1, 8, 999])
def test_an_undeclared_code_beside_the_scale_is_missing_and_counted(code, codes):
    codes.iloc[:2, :2] = code
    survey = read_survey(codes)
    assert categories(survey) == {(1, 2, 3, 4, 5)}
    assert survey.answers.iloc[:2, :2].isna().all().all()
    assert f"'{code}' (4 cells)" in survey.notes[-1]


@pytest.mark.parametrize(("low", "points"), [(0, 5), (0, 11), (1, 9), (-3, 7), (9, 5)])
def test_codes_on_the_scale_are_answers(low, points):
    frame = likert(40, 8, points=points) - 1 + low
    frame.iloc[0] = low
    frame["q3"] = frame["q3"].replace(low + points - 3, low + 1)
    survey = read_survey(frame)
    assert categories(survey) == {tuple(range(low, low + points))}
    np.testing.assert_array_equal(survey.answers.astype(float), frame)


def test_a_bipolar_scale_without_a_middle_keeps_its_negative_codes():
    frame = likert(200, 6, points=4).replace({1: -2, 2: -1, 3: 1, 4: 2})
    frame["q2"] = frame["q2"].replace(-2, -1)
    np.testing.assert_array_equal(read_survey(frame).answers.astype(float), frame)


def test_a_zero_found_only_in_rows_of_zeros_is_missing(codes):
    codes.iloc[[4, 9]] = 0
    codes.iloc[9, 2] = np.nan
    survey = read_survey(codes)
    assert categories(survey) == {(1, 2, 3, 4, 5)}
    assert survey.answers.iloc[[4, 9]].isna().all().all()


def test_refusal_codes_that_touch_a_six_point_scale_are_missing():
    frame = likert(1000, 12, points=6)
    frame.iloc[:4], frame.iloc[4:6], frame.iloc[10:20, 0], frame.iloc[30, 1] = 7, 8, 8, 9
    survey = read_survey(frame)
    assert categories(survey) == {(1, 2, 3, 4, 5, 6)}
    assert survey.answers.isna().equals(frame > 6)


def test_the_rare_top_of_a_nine_point_scale_is_answers():
    frame = (likert(1000, 12, points=100) - 93).clip(lower=0).floordiv(2) + likert(1000, 12, points=6, seed=1)
    assert 0 < (frame > 6).mean().mean() < 0.03
    assert read_survey(frame).answers.notna().all().all()


def test_slips_of_the_hand_do_not_split_a_battery():
    frame = likert(300, 9).astype(object)
    frame.loc[0, ["q2", "q4", "q6"]] = [55, 6, "x"]
    survey = read_survey(frame)
    assert survey.answers.loc[0, ["q2", "q4", "q6"]].isna().all()
    assert survey.answers.shape[1] == 9 and "'55' (1 cell)" in survey.notes[-2]
    assert "q6: 'x' (1 cell)" in survey.notes[-1]


def test_items_that_leave_answers_unused_share_the_scale(codes, words, agreement):
    codes["q1"], codes["q3"], codes["q6"] = codes["q1"].clip(2, 5), 4, codes["q6"].clip(1, 4)
    assert categories(read_survey(codes)) == {(1, 2, 3, 4, 5)}
    words = codes.map(dict(enumerate(agreement, 1)).get)
    assert categories(read_survey(words)) == {tuple(agreement)}
    assert batteries(codes) == batteries(words) == [list(codes)]


def test_batteries_part_where_the_number_of_points_does():
    five, seven = likert(100, 4), likert(100, 6, points=7, seed=1)
    frame = pd.concat([five, seven, likert(100, 3, points=4, seed=2)], axis=1).set_axis(range(13), axis=1)
    survey = read_survey(frame.add_prefix("q"))
    assert [len(battery.names) for battery in survey.layout.batteries] == [4, 6, 3]
    assert "largest battery, 2 (6 items, q4 to q9)" in survey.notes[0]
    assert "1 (4 items, q0 to q3)" in survey.notes[1]


def test_shifted_codes_are_one_battery(codes):
    shifted = codes + np.array([0, 10, 10, 5, 20, 0])
    assert batteries(shifted) == [list(codes)]
    np.testing.assert_array_equal(read_survey(shifted).coded().codes, read_survey(codes).coded().codes)


def test_batteries_part_where_the_stem_or_the_labels_do(words, codes, tmp_path):
    grids = words.set_axis([f"About {'you' if k < 2 else 'us'} [row {k}]" for k in range(6)], axis=1)
    assert list(map(len, batteries(grids))) == [2, 4]
    ends = [{1: "No trust", 5: "Full trust"}] * 4 + [{1: "Cold", 5: "Warm"}] * 2
    pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_value_labels=dict(zip(codes, ends, strict=True)))
    survey = read_survey(tmp_path / "a.sav")
    assert categories(survey) == {("No trust", "2", "3", "4", "Full trust")}
    assert survey.answers.shape[1] == 4 and survey.poles["q1"] == ("No trust", "Full trust")


def test_adjective_pairs(codes, tmp_path):
    pairs = [
        ("cold", "warm"),
        ("weak", "strong"),
        ("old", "new"),
        ("dull", "lively"),
        ("sad", "glad"),
        ("a", "b"),
    ]
    named = read_survey(codes.set_axis([" - ".join(pair) for pair in pairs], axis=1))
    labels = {name: {1: low, 5: high} for name, (low, high) in zip(codes, pairs, strict=True)}
    pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_value_labels=labels)
    assert list(named.poles.values()) == list(read_survey(tmp_path / "a.sav").poles.values()) == pairs


def test_labelled_items_run_as_their_codes_unless_those_scramble_the_words(codes, agreement, tmp_path):
    for labels, expected in ((agreement[::-1], agreement[::-1]), (sorted(agreement), agreement)):
        by_code = dict(enumerate(labels, 1))
        pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_value_labels=dict.fromkeys(codes, by_code))
        survey = read_survey(tmp_path / "a.sav")
        assert categories(survey) == {tuple(expected)}
        assert survey.answers["q1"].astype("str").equals(codes["q1"].map(by_code).astype("str"))


def test_not_sure_is_a_point_only_where_it_is_coded_in_the_middle(codes, tmp_path):
    for labels, n_points in (
        (["Bad", "Poor", "Not sure", "Good", "Fine"], 5),
        (["a", "b", "c", "d", "Not sure"], 4),
    ):
        by_code = dict(enumerate(labels, 1))
        pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_value_labels=dict.fromkeys(codes, by_code))
        assert categories(read_survey(tmp_path / "a.sav")) == {tuple(labels[:n_points])}


def test_case_spaces_and_stops_do_not_make_new_answers(words, codes):
    words.iloc[:10] = words.iloc[:10].map(lambda word: f" {word.upper()}. ", na_action="ignore")
    np.testing.assert_array_equal(read_survey(words).coded().values(), codes)


def test_an_ordered_categorical_is_taken_as_it_is(codes):
    order = ["Agree", "Meh", "Disagree", "Hm", "Oh"]
    frame = codes.map(dict(enumerate(order, 1)).get).astype(pd.CategoricalDtype(order, ordered=True))
    assert categories(read_survey(frame)) == {tuple(order)}


def test_every_skipped_column_has_its_reason():
    rng = np.random.default_rng(0)
    items = likert(60, 6)
    items.insert(3, "Please select 2 for this item", [2] * 55 + [5] * 5)
    ranks = pd.DataFrame(rng.permuted(np.tile(np.arange(1, 6), (60, 1)), axis=1)).add_prefix("rank")
    others = {
        "Participant ID": (np.arange(60), Role.ID),
        "when": (pd.date_range("2024-01-01", periods=60).strftime("%d.%m.%Y %H:%M"), Role.DATE),
        "Finished": (rng.integers(0, 2, 60), Role.TOOL),
        "why": ([f"because of reason {k}" for k in range(60)], Role.TEXT),
        "warmth": (rng.integers(0, 101, 60), Role.MEASUREMENT),
        "pet": (["cat", "dog", "fish"] * 20, Role.UNORDERED),
        "pspwght": (rng.uniform(0.5, 2, 60), Role.WEIGHT),
        "unused": (np.nan, Role.EMPTY),
        "education": (rng.integers(1, 6, 60), Role.DEMOGRAPHIC),
    }
    frame = pd.concat(
        [pd.DataFrame({name: cells for name, (cells, _) in others.items()}), items, ranks], axis=1
    )
    survey = read_survey(frame)
    assert list(survey.answers) == [f"q{k}" for k in range(1, 7)]
    assert survey.layout.skipped == {
        **{name: role for name, (_, role) in others.items()},
        "Please select 2 for this item": Role.ATTENTION,
        **dict.fromkeys(ranks, Role.RANKING),
    }
    assert any("pspwght" in note and "`weight`" in note for note in survey.notes)
    assert not any("because" in note or "cat" in note for note in survey.notes)


def test_items_may_look_like_other_things(words):
    words["q2"] = words["q3"] = ["Agree"] * 50 + ["Disagree"] * 10
    names = [
        "Education",
        "I choose what I agree with",
        "I have trouble paying attention",
        "Status",
        "Weight",
        "Class",
    ]
    assert list(read_survey(words.set_axis(names, axis=1)).answers) == names


def test_an_uncertain_order_is_refused_with_the_answers_and_the_fix(codes):
    frame = codes.clip(2, 4).map({2: "Meh", 3: "Grand", 4: "Smashing"}.get)
    with pytest.raises(InputError, match=r"q1 to q6.*'Grand', 'Meh' and 'Smashing'.*--write-codebook"):
        read_survey(frame)
    assert not read_survey(frame, items="q*").answers["q1"].cat.ordered


def test_a_stray_answer_costs_one_cell_and_is_named(words):
    words.loc[0, "q3"] = "Agre"
    survey = read_survey(words)
    assert survey.answers.isna().equals(words.isna() | (words == "Agre"))
    assert "q3: 'Agre' (1 cell)" in survey.notes[-1]


def test_a_file_without_ratings_says_what_it_holds(codes):
    frame = (codes > 3).astype(int).assign(record_id=range(60))
    with pytest.raises(InputError, match=r"6 binary items.*an id.*`items`"):
        read_survey(frame)
    assert read_survey(frame, items="q1:record_id").answers.shape == (60, 6)


def test_a_column_for_each_answer_is_no_battery(words, agreement):
    boxes = pd.DataFrame({f"Do you? [{word}]": words["q1"].where(words["q1"] == word) for word in agreement})
    with pytest.raises(InputError, match=r"a tick box \(5 columns\)"):
        read_survey(boxes)


def test_a_design_in_which_nobody_sees_every_item_is_one_battery():
    frame = likert(300, 12)
    for form in range(3):
        frame.iloc[form::3, form::3] = np.nan
    assert batteries(frame) == [list(frame)]


def test_a_code_for_no_answer_among_words(words, codes):
    survey = read_survey(words.fillna("-99"))
    np.testing.assert_array_equal(survey.coded().values(), codes)


@pytest.mark.parametrize(
    "scale", [["A1", "A2", "A3", "A4", "A5"], ["Not at all", "2", "3", "4", "Very much"]]
)
def test_limesurvey_codes_and_words_at_the_ends_alone(scale, codes):
    codes["q1"] = codes["q1"].clip(2, 4)
    survey = read_survey(codes.map(dict(enumerate(scale, 1)).get))
    assert categories(survey) == {tuple(scale)}
    np.testing.assert_array_equal(survey.coded().values(), codes)


def test_a_few_rows_of_numbers_between_ratings_and_measurements_are_read():
    rng = np.random.default_rng(8)
    numbers = pd.DataFrame(np.maximum(1, rng.integers(-8, int(rng.integers(12, 26)), (25, 3)))).add_prefix(
        "q"
    )
    survey = read_survey(numbers, items="q*")
    assert (
        survey.answers[["q1", "q2"]].equals(numbers[["q1", "q2"]].astype(float)) and "q0" in survey.doubts[0]
    )
