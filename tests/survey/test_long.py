"""Tables with a row for each answer."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.options import Reading
from ordim.survey.reading import read_survey
from ordim.survey.table.opening import open_table
from ordim.survey.writing.scores import write_with_ids, write_with_scores
from tests.simulated import likert

WIDE = likert(30, 12, 2).astype(int)
ITEMS = list(WIDE)


def table_of(source):
    return open_table(source, Reading())


def lengthened(wide=WIDE, names=("person", "item", "answer")):
    person, item, answer = names
    return (
        wide.set_axis(range(101, 101 + len(wide)))
        .stack()
        .rename_axis([person, item])
        .reset_index(name=answer)
    )


def noise(n, high, seed=0):
    return np.random.default_rng(seed).integers(1, high + 1, n)


def shuffled_within_people(long):
    return long.sample(frac=1, random_state=0).sort_values(long.columns[0], kind="stable", ignore_index=True)


def assert_wide(source, wide=WIDE):
    table = table_of(source)
    np.testing.assert_array_equal(table.data[list(wide)].astype(float), wide)
    assert list(table.variables)[-wide.shape[1] :] == list(wide)
    return table


@pytest.mark.parametrize("columns", list(permutations(["kdo", "co", "kolik"])))
def test_the_shape_is_found_in_any_order_and_language(columns, write):
    long = lengthened(names=("kdo", "co", "kolik"))[list(columns)]
    for source in (long, long.sort_values("co", kind="stable"), write(long.to_csv(index=False))):
        table = assert_wide(source)
        assert "'kdo' for the respondent, 'co' for the question and 'kolik' for the answer" in table.notes[0]


def test_people_come_as_they_first_appear_and_questions_as_they_are_numbered():
    long = lengthened().sample(frac=1, random_state=1)
    people = long["person"].unique()
    survey = read_survey(long)
    assert list(survey.ids) == list(people) and list(survey.answers) == ITEMS
    np.testing.assert_array_equal(survey.coded().values(), WIDE.iloc[people - 101])


def test_questions_keep_the_order_in_which_everybody_was_asked():
    wide = WIDE.iloc[:, :4].set_axis(["tea", "milk", "beer", "juice"], axis=1)
    assert_wide(lengthened(wide), wide)


@pytest.mark.parametrize(("n_people", "n_items"), [(5, 4), (8, 30), (20, 60), (300, 3)])
def test_few_people_or_few_questions(n_people, n_items):
    wide = likert(n_people, n_items, 1).astype(int)
    assert_wide(lengthened(wide, ("a", "b", "c")), wide)


def test_skipped_questions_are_blank():
    wide = likert(30, 12, 2, missing=0.25)
    assert_wide(lengthened(wide).dropna(), wide)


def test_a_persons_own_columns_stay(write):
    long = lengthened()
    long = long.assign(sex=long["person"] % 2, w=long["person"] / 100, seconds=noise(len(long), 9000))
    survey = read_survey(write(long.to_csv(index=False)), weight="w")
    assert list(survey.data) == ["person", "sex", "w", *ITEMS]
    np.testing.assert_allclose(survey.weights, np.arange(101, 131) / 100)
    assert "vary within a respondent: seconds" in survey.notes[1]


def test_another_battery_that_was_left_wide():
    others = likert(30, 4, 1).add_prefix("other_").set_axis(range(101, 131))
    assert assert_wide(lengthened().join(others, on="person")).data.shape == (30, 17)


@pytest.mark.parametrize("names", [("subject", "stimulus", "response"), ("a", "b", "c")])
def test_an_experiments_log_in_random_order(names, write):
    long = shuffled_within_people(lengthened(names=names))
    long.insert(0, "trial_index", np.tile(range(12), 30))
    long.insert(0, "rt", noise(len(long), 4000))
    long = long.assign(time_elapsed=long["rt"].cumsum(), trial_type="likert")
    welcome = pd.DataFrame({names[0]: range(101, 131), "trial_type": "instructions", "rt": 5})
    table = assert_wide(write(pd.concat([welcome, long]).to_csv(index=False)))
    assert "Passed over 30 rows without a respondent or a question." in table.notes


def test_codes_with_texts_and_words_with_codes(agreement):
    long = lengthened()
    long = long.assign(
        text="Do you like " + long["item"], label=long["answer"].map(dict(enumerate(agreement, 1)))
    )
    assert assert_wide(long).variables["q2"].label == "Do you like q2"


def test_questions_of_other_kinds_get_their_own_types(write):
    wide = WIDE.assign(age=noise(30, 60) + 17, town=["Brno", "Linz", "Graz"] * 10)
    survey = read_survey(write(lengthened(wide.astype(object)).to_csv(index=False)))
    assert list(survey.answers) == ITEMS and list(survey.data["age"]) == list(wide["age"])


def test_numbered_questions_with_labels(agreement, tmp_path):
    long = lengthened(WIDE.set_axis(range(1, 13), axis=1))
    labels = {"item": {k: f"Statement {k}" for k in range(1, 13)}, "answer": dict(enumerate(agreement, 1))}
    pyreadstat.write_sav(long, tmp_path / "a.sav", variable_value_labels=labels)
    survey = read_survey(tmp_path / "a.sav")
    assert survey.labels["item_10"] == "Statement 10"
    assert list(survey.answers["item_10"].cat.categories) == agreement
    np.testing.assert_array_equal(survey.coded().values(), WIDE)


def panel(n_waves=4, name="wave"):
    return pd.DataFrame(product(range(101, 131), range(1, n_waves + 1)), columns=["id", name])


@pytest.mark.parametrize("name", ["wave", "item", "x"])
@pytest.mark.parametrize(
    "columns",
    [
        likert(120, 6, 1),
        likert(120, 2, 1),
        likert(120, 3, 1).set_axis(["rating", "taste", "price"], axis=1),
        likert(120, 3, 1).add_prefix("response_"),
        pd.DataFrame({f"slider{k}": noise(120, 100, k) for k in range(4)}),
        pd.DataFrame({f"rating{k}": noise(120, 100, k) for k in range(3)}),
        pd.DataFrame({"employed": noise(120, 2), **{f"slider{k}": noise(120, 100, k) for k in range(4)}}),
        pd.DataFrame({"health": noise(120, 5), "smokes": noise(120, 2, 1), "trust": noise(120, 11, 2)}),
    ],
)
def test_a_wide_table_with_repeated_ids_stays_as_it_is(name, columns):
    frame = panel(name=name).join(columns)
    for source in (frame, frame.assign(**{name: frame[name].map(" abcd".__getitem__)})):
        assert table_of(source).data.shape == frame.shape


def test_small_wide_tables_and_tables_of_frequencies_stay_as_they_are():
    for seed, n, k in product(range(10), (9, 12, 20, 50), (3, 4)):
        frame = pd.DataFrame(noise((n, k), 5, seed)).add_prefix("x")
        for source in (frame, frame.assign(x0=noise(n, 15, seed + 99) + 20)):
            assert table_of(source).data.shape == (n, k)
    patterns = pd.DataFrame(product(range(1, 5), repeat=3), columns=list("abc")).assign(people=noise(64, 50))
    assert table_of(patterns).data.shape == (64, 4)


@pytest.mark.parametrize("n_again", [30, 2])
def test_waves_give_a_row_each(n_again, tmp_path):
    later = 6 - WIDE[:n_again]
    long = pd.concat([lengthened().assign(t=1), lengthened(later).assign(t=2)], ignore_index=True)
    assert_wide(long, pd.concat([WIDE, later]))
    survey = read_survey(long)
    write_with_ids(survey, pd.DataFrame({"score": range(30 + n_again)}), tmp_path / "scores.csv")
    assert list(pd.read_csv(tmp_path / "scores.csv").iloc[-1].items()) == [
        ("person", 100 + n_again),
        ("t", 2),
        ("score", 29 + n_again),
    ]


@pytest.mark.parametrize("names", [("person", "item", "answer"), ("a", "b", "c")])
@pytest.mark.parametrize("n_again", [1, 360])
def test_two_answers_to_one_question_are_refused(names, n_again):
    long = lengthened(names=names)
    again = long[:n_again].assign(**{names[2]: long[names[2]][:n_again] % 5 + 1})
    with pytest.raises(InputError, match="different answers to the same question, such as 'q1'"):
        table_of(pd.concat([long, again]))
    assert_wide(pd.concat([long, long[:n_again]]))


def test_people_and_questions_that_cannot_be_told_apart_are_refused():
    with pytest.raises(InputError, match="Rename that column to 'respondent'"):
        table_of(lengthened(WIDE[:14].set_axis(range(201, 213), axis=1), ("a", "b", "c")))


def test_naming_the_column_of_answers_keeps_a_table_long():
    assert len(read_survey(lengthened().eval("odd = person % 2"), items="odd").answers) == 30
    assert read_survey(lengthened(), items="answer").answers.shape == (360, 1)
    assert read_survey(lengthened(), items="q1:q3").answers.shape == (30, 3)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "sav", "dta", "parquet"])
def test_scores_are_written_beside_the_wide_table(suffix, codes, write, tmp_path):
    survey = read_survey(write(lengthened(codes).to_csv(index=False)))
    notes = write_with_scores(survey, pd.DataFrame({"score": np.arange(60.0)}), tmp_path / f"out.{suffix}")
    assert "has a row for each respondent" in notes[0]
    written = table_of(tmp_path / f"out.{suffix}").data
    assert list(written) == ["person", *codes, "score"]
    np.testing.assert_array_equal(written[list(codes)], codes)


def test_scales_whose_items_are_numbered_anew_are_no_waves():
    wide = likert(60, 9).set_axis([*(f"joy_{k}" for k in range(5)), *(f"fear_{k}" for k in range(4))], axis=1)
    long = wide.rename_axis("person").reset_index().melt("person", value_name="answer")
    long[["scale", "item"]] = long.pop("variable").str.split("_", expand=True)
    pd.testing.assert_frame_equal(read_survey(long).answers.astype(float)[list(wide)], wide)
