"""Several files as one survey."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.reading import read_survey
from ordim.survey.writing.scores import write_with_ids, write_with_scores
from tests.simulated import likert

BOTH = likert(160, 6, 1)
A, B = BOTH[:80], BOTH[80:].reset_index(drop=True)
ITEMS = list(BOTH)
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
GERMAN = ["Stimme gar nicht zu", "Stimme nicht zu", "Neutral", "Stimme zu", "Stimme voll zu"]
OFTEN = ["Never", "Rarely", "Sometimes", "Often", "Always"]
ASKED = {
    name: f"I like {thing}"
    for name, thing in zip(ITEMS, ["tea", "milk", "gin", "rum", "ale", "wine"], strict=True)
}


@pytest.fixture
def save(tmp_path):
    def save_file(frame, name, scale=None, first=1, asked=None, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".csv":
            frame.to_csv(path, index=False)
        elif path.suffix == ".xlsx":
            frame.to_excel(path, index=False)
        else:
            labels = {n: dict(enumerate(scale, first)) for n in frame if scale and n in ITEMS}
            write = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
            write(frame, path, variable_value_labels=labels, column_labels=asked, **options)
        return path

    return save_file


def worded(frame, scale=AGREE):
    return frame.map(dict(enumerate(scale, 1)).get)


def assert_both(*paths):
    survey = read_survey(list(paths))
    places = survey.answers.apply(lambda column: column.cat.codes + 1)
    np.testing.assert_array_equal(places, BOTH)
    return survey


def test_rows_come_in_order_with_their_file(save):
    paths = save(A, "north.sav"), save(B[ITEMS[::-1]].rename(columns={"q1": " Q 1"}), "south.csv")
    survey = assert_both(*paths)
    assert list(survey.column("file")) == ["north"] * 80 + ["south"] * 80
    assert survey.matching("file = south").sum() == 80
    assert survey.table.origin.paths == paths and read_survey(paths[0]).table.origin.paths == paths[:1]


def test_names_of_files_and_of_their_column_are_distinct(save):
    survey = read_survey([save(A.assign(File="x"), "2023/data.csv"), save(B, "2024/data.csv")])
    assert list(survey.column("file_2").unique()) == ["2023_data", "2024_data"]
    assert "2024_data lacks File, so its rows are blank there." in survey.notes


def test_renumbered_questions_are_matched_by_their_text(save):
    names = dict(zip(ITEMS, [*ITEMS[1:], "q7"], strict=True))
    later = B.rename(columns=names).assign(q1=range(80))
    asked = {names[name]: text for name, text in ASKED.items()} | {"q1": "Your height"}
    survey = read_survey([save(A, "a.sav", asked=ASKED), save(later, "b.sav", asked=asked)])
    np.testing.assert_array_equal(survey.coded().values(), BOTH)
    assert_both(save(A, "a.sav", asked=ASKED), save(B.rename(columns=ASKED), "b.csv"))


def test_unlike_codes_are_aligned_by_their_labels(save):
    first = save(A, "a.sav", AGREE)
    for later in (
        save(6 - B, "b.sav", AGREE[::-1]),
        save(B - 1, "b.dta", AGREE, 0),
        save(worded(B), "b.csv"),
    ):
        assert any("by their labels" in note for note in assert_both(first, later).notes)
    assert_both(save(worded(A), "a.csv"), save(B, "b.sav", AGREE))
    assert_both(save(worded(A), "a.csv"), save(worded(B).map(str.upper), "b.xlsx"))


def test_translations_are_pooled_code_for_code(save):
    german = {name: f"Ich mag Getränk {name}" for name in ITEMS}
    survey = assert_both(save(A, "a.sav", AGREE, asked=ASKED), save(B, "b.sav", GERMAN, asked=german))
    assert sum("taken for translations" in note for note in survey.notes) == 2


def test_a_declared_code_is_missing_in_a_file_that_cannot_declare_it(save):
    first = save(A, "a.sav", AGREE, missing_ranges={"q1": [42]})
    survey = read_survey([first, save(B.assign(q1=[42] * 20 + list(B["q1"][20:])), "b.csv")])
    assert survey.answers["q1"].isna().sum() == 20


SEVEN = pd.DataFrame(np.random.default_rng(0).integers(1, 8, (80, 6)), columns=ITEMS)


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        ((A, "a.csv"), (B - 1, "b.csv"), "from 1 to 5 in a.csv, but answers from 0 to 4 in b.csv"),
        ((A, "a.csv"), (B + 10, "b.csv"), "from 11 to 15"),
        ((A, "a.csv"), (SEVEN, "b.csv"), "from 1 to 7"),
        ((SEVEN, "a.csv"), (B, "b.csv"), "from 1 to 7"),
        ((A, "a.sav", AGREE), (B - 1, "b.csv"), "from 0 to 4"),
        ((A, "a.sav", AGREE), (SEVEN, "b.csv"), "from 1 to 7"),
        ((A.assign(sex=[0, 1] * 40), "a.csv"), (B.assign(sex=[1, 2] * 40), "b.csv"), "'sex' has answers"),
        ((A, "a.csv"), (worded(B), "b.csv"), "words in b.csv and codes without labels in a.csv"),
        ((A, "a.sav", AGREE), (worded(B, OFTEN), "b.csv"), "codes in a.sav and words in b.csv"),
        ((worded(A), "a.csv"), (worded(B, OFTEN), "b.csv"), "worded answers"),
        ((A, "a.sav", AGREE), (B, "b.sav", OFTEN), "other value labels"),
        ((A, "a.sav", AGREE), (B, "b.sav", GERMAN[::-1]), "other value labels"),
        ((A, "a.sav", AGREE), (B.clip(1, 4), "b.sav", AGREE[:2] + AGREE[3:]), "other value labels"),
        ((A, "a.sav", None, 1, ASKED), (B, "b.sav", None, 1, ASKED | {"q2": "I like rain"}), "'I like rain'"),
        ((A, "a.sav", AGREE, 1, ASKED), (B, "b.sav", AGREE, 1, {n: f"Sad {n}" for n in ITEMS}), "'Sad q1'"),
        ((A, "a.csv"), (B.add_prefix("other"), "b.csv"), "shares 0 columns"),
        ((A.assign(id=1, age=2), "a.csv"), (B.add_prefix("x").assign(id=1, age=2), "b.csv"), "shares 2"),
    ],
)
def test_unlike_files_are_refused(first, later, cause, save):
    with pytest.raises(InputError, match=cause):
        read_survey([save(*first), save(*later)])


def test_a_code_that_is_missing_in_one_file_and_an_answer_in_another_is_refused(save):
    with pytest.raises(InputError, match=r"5 as a missing code in a\.sav and as an answer in b\.sav"):
        read_survey([save(A, "a.sav", missing_ranges={"q1": [5]}), save(B, "b.sav")])


def test_true_differences_between_files_are_no_other_coding(save):
    first = A.assign(wave=1, site=[1, 2] * 40, town=["Brno", "Zlín"] * 40)
    later = B.assign(wave=2, site=[3, 4] * 40, town=["Linz", "Graz"] * 40)
    assert len(read_survey([save(first, "a.csv"), save(later, "b.csv")], items="q*").answers) == 160
    for k in range(0, 160, 8):
        assert len(read_survey([save(A, "a.csv"), save(BOTH[k : k + 8], "b.csv")]).answers) == 88
    stray = B.mask(np.random.default_rng(0).random(B.shape) < 0.1, 99)
    assert read_survey([save(A, "a.csv"), save(stray, "b.csv")]).coded().values()[:80].max() == 5


def test_the_same_file_twice_is_refused(save, tmp_path):
    with pytest.raises(InputError, match="given twice"):
        read_survey([save(A, "a.csv"), tmp_path / ".." / tmp_path.name / "a.csv"])


def test_trial_rows_count_from_the_top_of_the_stack(save):
    files = [
        save(A.assign(lfdn=range(80), tester=0), "a.csv"),
        save(B.assign(lfdn=range(80), tester=1), "b.csv"),
    ]
    assert read_survey(files).table.trial_rows == tuple(range(80, 160))


def test_long_files_and_a_file_for_each_person(save):
    def long(frame):
        return frame.stack().rename_axis(["participant", "item"]).reset_index(name="response")

    assert_both(save(long(A), "a.csv"), save(long(B), "b.csv"))
    survey = read_survey([save(long(A[k : k + 1]), f"p{k}.csv") for k in range(15)])
    np.testing.assert_array_equal(survey.data[ITEMS], A[:15])


@pytest.mark.parametrize("ids", [range(1, 81), [f"{k:03}" for k in range(80)]])
def test_scores_have_the_id_and_the_file(ids, save, tmp_path):
    survey = read_survey([save(A.assign(id=ids), f"{name}.csv") for name in "abc"])
    write_with_ids(survey, pd.DataFrame({"score": range(240)}), tmp_path / "scores.csv")
    lines = (tmp_path / "scores.csv").read_text("utf-8-sig").replace('"', "").splitlines()
    assert (lines[0], lines[81]) == ("id,file,score", f"{ids[0]},b,80")


@pytest.mark.parametrize("inputs", ["csv csv", "sav sav", "xlsx xlsx", "sav csv", "dta sav", "xlsx dta"])
def test_the_stack_is_written_with_its_scores(inputs, save, tmp_path):
    one, other = inputs.split()
    day = pd.Timestamp("2024-03-01")
    first = save(A.assign(id=range(80), day=day, size=1.5), f"a.{one}", AGREE)
    later = save(B.assign(id=[f"P{k}" for k in range(80)], day=day, town="Linz"), f"b.{other}", AGREE)
    survey = read_survey([first, later])
    scores = pd.DataFrame({"score": np.arange(160.0)})
    for suffix in ("csv", "xlsx", "sav", "dta", "parquet"):
        write_with_scores(survey, scores, tmp_path / f"out.{suffix}")
        data = assert_both(tmp_path / f"out.{suffix}").data
        assert list(data["id"][[1, 81]]) == ["1", "P1"] and list(data["file"][[1, 81]]) == ["a", "b"]
        assert data["size"].count() == 80 and all(str(each).startswith("2024-03-01") for each in data["day"])
    with pytest.raises(InputError, match="is an input"):
        write_with_scores(survey, scores, later)


def test_a_list_may_be_respelt_but_not_changed(tmp_path):
    def saved(name, *labels):
        frame = A.assign(faith=[1, 2, 3, 4] * 20, country=name.upper())
        named = {
            "faith": dict(enumerate(labels, 1)),
            **({"country": {"A": "Austria"}} if name == "a" else {}),
        }
        pyreadstat.write_sav(frame, tmp_path / f"{name}.sav", variable_value_labels=named)
        return tmp_path / f"{name}.sav"

    first = saved("a", "Catholic", "Protestant", "Jewish", "Islamic")
    survey = read_survey([first, saved("b", "Catholic", "Protestant", "Jewish", "Islam")])
    assert list(survey.data["country"][[0, 80]]) == ["A", "B"]
    assert any("worded otherwise" in note for note in survey.notes)
    with pytest.raises(InputError, match=r"4 = Islamic in a\.sav, but 4 = Hindu in b\.sav"):
        read_survey([first, saved("b", "Catholic", "Protestant", "Jewish", "Hindu")])


def test_words_that_lack_an_end_are_pooled_and_words_that_lack_the_middle_are_not(save):
    first = save(worded(A), "a.csv")
    survey = read_survey([first, save(worded(B.clip(1, 4)), "b.csv")])
    assert any("differ in which answers occur" in note for note in survey.notes)
    with pytest.raises(InputError, match="4 worded answers"):
        read_survey([first, save(worded(B.replace(3, 4)), "b.csv")])


def test_files_of_two_programs_keep_their_codes_when_written(tmp_path):
    labels = {"often": {**dict(enumerate(OFTEN, 1)), 55: "Other"}}
    often = np.resize([1, 2, 3, 4, 5, 5, 4, 3, 2, 55], 80)
    pyreadstat.write_sav(A.assign(often=often), tmp_path / "a.sav", variable_value_labels=labels)
    lettered = B.assign(often=pd.Series([*often[:-1].tolist(), "a"], dtype=object))
    pyreadstat.write_dta(
        lettered, tmp_path / "b.dta", variable_value_labels=labels, missing_user_values={"often": ["a"]}
    )
    survey = read_survey([tmp_path / "a.sav", tmp_path / "b.dta"], items=ITEMS)
    write_with_scores(survey, pd.DataFrame({"score": np.zeros(160)}), tmp_path / "both.sav")
    written = pyreadstat.read_sav(tmp_path / "both.sav")[0]["often"]
    assert written[:-1].tolist() == [*often, *often[:-1]] and np.isnan(written.iloc[-1])
