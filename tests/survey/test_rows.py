"""Headers, positions, rows that are nobody, and trial rows."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.survey.options import Reading
from ordim.survey.reading import read_survey
from ordim.survey.table.opening import open_table
from ordim.survey.writing.scores import write_with_scores
from tests.simulated import likert

ANSWERS = likert(20, 6, 1).astype(int)
FIRST_COLUMNS = {
    "numbers": [str(k + 1) for k in range(20)],
    "codes": [f"P{k:02}" for k in range(20)],
    "names": [f"{first}{last}" for first in ("Ann", "Bob", "Eva", "Jan") for last in "aeiou"],
    "times": [f"2024-03-{k + 1:02} 10:00:00" for k in range(20)],
}


def table_of(source):
    return open_table(source, Reading())


def body(first="numbers", answers=ANSWERS):
    return answers.set_axis(FIRST_COLUMNS[first]).to_csv(header=False, lineterminator="\n")


def sheet(first="numbers", answers=ANSWERS):
    return "who,q1,q2,q3,q4,q5,q6\n" + body(first, answers)


def line(label, values):
    return f"{label},{','.join(f'{value:g}' for value in values)}\n"


MEANS = line("Průměr", ANSWERS.mean())
FOOTERS = {
    "means": MEANS,
    "unlabelled means": line("", ANSWERS.mean()),
    "sums": line("Jumlah", ANSWERS.sum()),
    "counts": line("N", ANSWERS.count()),
    "shares": "agree,10%,20%,35%,40%,15%,5%\n",
    "one mean": ",,,3.25,,,\n",
    "statistics": MEANS + "".join(line(name, ANSWERS.agg(name)) for name in ("median", "min", "max")),
    "frequencies": ",,,,,,\nFrequencies,,,,,,\n"
    + "".join(line("", (k == ANSWERS).sum()) for k in range(1, 6)),
    "a legend": "\n,1 = never,,,,,\n,5 = always,,,,,\n",
    "a source": "Source: our own survey,,,,,,\n",
    "errors": ",#DIV/0!,3.15,2.85,3.05,2.9,3.2\n",
}


@pytest.mark.parametrize("first", FIRST_COLUMNS)
@pytest.mark.parametrize("footer", FOOTERS)
def test_figures_and_notes_below_the_answers_are_nobody(first, footer, write):
    table = table_of(write(sheet(first) + FOOTERS[footer]))
    np.testing.assert_array_equal(table.data.iloc[:, 1:], ANSWERS)
    assert "below the answers" in table.notes[-1]


def test_figures_below_a_table_without_ids(write):
    text = ANSWERS.to_csv(index=False) + line("", ANSWERS.mean())[1:] + line("", ANSWERS.sum())[1:]
    np.testing.assert_array_equal(table_of(write(text)).data, ANSWERS)


def test_a_side_table_and_a_numbered_note(write):
    frame = ANSWERS.assign(seconds=range(300, 320), total=ANSWERS.sum(axis=1), remark="")
    text = frame.set_axis(range(1, 21)).rename_axis("id").to_csv()
    for footer in (",,,,,,,Group A,15.4,\n,,,,,,,Group B,14,\n", "21,,,,,,,,,codes used: speed\n"):
        assert len(table_of(write(text + footer)).data) == 20


def test_counts_below_worded_answers(agreement, write):
    words = ANSWERS.map(dict(enumerate(agreement, 1)).get)
    counts = "".join(line(word, (words == word).sum()) for word in agreement)
    for first in FIRST_COLUMNS:
        assert len(table_of(write(sheet(first, words) + counts)).data) == 20, first


def test_totals_below_sliders(write):
    sliders = pd.DataFrame(np.random.default_rng(0).integers(0, 101, (20, 6)))
    for first in FIRST_COLUMNS:
        assert len(table_of(write(sheet(first, sliders) + line("Total", sliders.sum()))).data) == 20


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("numbers", "21,,,,,,"),
        ("numbers", "21,3,,,,,"),
        ("numbers", "21,44,,,,,"),
        ("numbers", "21,99,99,99,99,99,99"),
        ("numbers", "21,0,0,0,0,0,0"),
        ("numbers", "21,ill,,,,,"),
        ("numbers", "21,Don't know,Don't know,,,,"),
        ("numbers", "20,1,2,4,4,3,2"),
        ("numbers", "21b,1,2,4,4,3,2"),
        ("numbers", ",1,2,4,4,3,2"),
        ("names", "Zoe,5,5,5,5,5,5"),
        ("names", "Zoe,,,,,,"),
        ("names", "Zoe van der Berg,,,,,,"),
        ("times", "2024-04-01 10:00:00,,,,,,"),
        ("times", "paper,1,2,4,4,3,2"),
        ("times", ",1,2,4,4,3,2"),
    ],
)
def test_an_odd_last_respondent_stays(first, last, write):
    assert len(table_of(write(f"{sheet(first)}{last}\n")).data) == 21
    assert len(table_of(write(f"{sheet(first)}{last}\n{MEANS}")).data) == 21


def test_an_unnamed_empty_column_keeps_its_position(write, tmp_path):
    frame = ANSWERS.copy()
    frame.insert(3, "", "")
    survey = read_survey(write(frame.to_csv(index=False).replace("\n", ",\n")), items="5:7")
    assert list(survey.answers) == ["q4", "q5", "q6"] and survey.data.shape == (20, 7)
    for suffix in ("csv", "xlsx", "sav", "dta", "parquet"):
        write_with_scores(survey, pd.DataFrame({"score": np.arange(20.0)}), tmp_path / f"out.{suffix}")
        again = read_survey(tmp_path / f"out.{suffix}", items="5:7")
        pd.testing.assert_frame_equal(again.answers, survey.answers)
    later = read_survey(write(ANSWERS.to_csv(index=False), "later.csv"), codebook=survey.codebook)
    pd.testing.assert_frame_equal(later.answers, survey.answers)


ROWS = ["Tea", "Milk", "Juice", "Beer", "Wine", "Gin"]
TEXTS = [f"I like {row}" for row in ROWS]
CODES = list(ANSWERS)


@pytest.mark.parametrize(
    ("header", "names", "label"),
    [
        ([["No", "Like?", *[""] * 5], ["", *ROWS]], ROWS, "Like? [Gin]"),
        ([["No", "Like?", *(f"Unnamed: {k}" for k in range(2, 7))], ["", *ROWS]], ROWS, "Like? [Gin]"),
        ([["No", *["Soft"] * 3, *["Hard"] * 3], ["No", *ROWS]], ROWS, "Hard [Gin]"),
        ([["No", *TEXTS], ["", *["Respuesta"] * 6]], TEXTS, ""),
        ([["No", *"123456"], ["", *TEXTS]], list("123456"), "I like Gin"),
        ([["No", *TEXTS], ["", *"123456"]], list("123456"), "I like Gin"),
        ([["No", *TEXTS], ["", *CODES]], CODES, "I like Gin"),
        ([["No", *(f"我喜欢喝{row}" * 2 for row in "茶奶汁啤酒水")], ["", *CODES]], CODES, "我喜欢喝水" * 2),
        (
            [["No", "A", "", "", "B", "", ""], ["", *"123123"]],
            [f"{g} [{k}]" for g in "AB" for k in "123"],
            "B [3]",
        ),
        (
            [["", "A", "", "", "B", "", ""], ["No", *"123123"]],
            [f"{g} [{k}]" for g in "AB" for k in "123"],
            "B [3]",
        ),
        ([["No", "A", "", "", "B", "", ""], ["", *CODES], ["", *TEXTS]], CODES, "B [I like Gin]"),
        (
            [["No", "Drinks", *[""] * 5], ["", "Soft", "", "", "Hard", "", ""], ["", *ROWS]],
            ROWS,
            "Hard [Gin]",
        ),
        ([["Our survey", *[""] * 6], ["No", "A", "", "", "B", "", ""], ["", *CODES]], CODES, "B [q6]"),
    ],
)
def test_headers_of_several_rows(header, names, label, write):
    table = table_of(write("".join(",".join(row) + "\n" for row in header) + body()))
    assert list(table.variables) == ["No", *names]
    assert table.variables[names[-1]].label == label
    np.testing.assert_array_equal(table.data.iloc[:, 1:], ANSWERS)


def test_one_grid_after_many_single_columns(write):
    own = [f"Custom Data {k}" for k in range(9)]
    header = f"{','.join(own)},Do you like it?,,,,,\n{',' * 9}{','.join(ROWS)}\n"
    table = table_of(write(header + "".join(f"{',' * 8}{row}\n" for row in body().splitlines())))
    assert list(table.variables) == [*own, *ROWS]


def test_a_first_respondent_who_counts_upwards_stays(write):
    answers = ANSWERS.copy()
    answers.iloc[0] = [1, 2, 3, 1, 2, 3]
    np.testing.assert_array_equal(table_of(write(answers.to_csv(index=False))).data, answers)


def qualtrics(status, channel="anonymous"):
    dates = dict.fromkeys(("StartDate", "EndDate"), "2024-03-01 10:00:00")
    own = {"Progress": 100, "ResponseId": FIRST_COLUMNS["codes"], "DistributionChannel": channel}
    return pd.DataFrame({**dates, "Status": status, **own, **ANSWERS})


@pytest.mark.parametrize(
    "status",
    [["Survey Preview", "Survey Test", "Spam", "Imported", *["IP Address"] * 16], [1, 2, 8, 4, *[0] * 16]],
)
def test_qualtrics_trials_are_marked_and_keep_their_rows(status, write):
    frame = qualtrics(status)
    for table in (table_of(frame), table_of(write(frame.to_csv(index=False)))):
        assert table.trial_rows == (0, 1, 2) and len(table.data) == 20
        assert table.notes[-1].endswith("1 preview, 1 test and 1 spam response.")


def test_trials_in_an_spss_export_and_in_another_language(tmp_path):
    labels = {"Status": {0: "IP-Adresse", 1: "Umfragevorschau"}}
    pyreadstat.write_sav(qualtrics([0] * 19 + [1]), tmp_path / "a.sav", variable_value_labels=labels)
    assert table_of(tmp_path / "a.sav").trial_rows == (19,)
    assert table_of(qualtrics("IP-Adresse", ["preview"] + ["email"] * 19)).trial_rows == (0,)


def test_sosci_and_unipark_trials():
    sosci = ANSWERS.assign(CASE=range(20), QUESTNNR="base", MODE=["pretest", "admin"] + ["interview"] * 18)
    assert table_of(sosci).trial_rows == (0, 1)
    assert table_of(ANSWERS.assign(lfdn=range(20), tester=[0] * 19 + [1])).trial_rows == (19,)


@pytest.mark.parametrize(
    "frame",
    [
        ANSWERS.assign(status=[0, 1, 2, 1] * 5),
        ANSWERS.assign(status=["spam", "ham"] * 10),
        ANSWERS.assign(mode=["pretest", "interview"] * 10),
        ANSWERS.assign(tester=[0, 1] * 10),
        ANSWERS.assign(DistributionChannel=["test", "retail"] * 10),
        qualtrics(0).drop(columns="Status").assign(Status=[1, 2] * 10),
        qualtrics([1, 2, 3, 4] * 5),
    ],
)
def test_a_column_that_only_has_the_name_loses_nobody(frame):
    table = table_of(frame)
    assert table.trial_rows == () and table.notes == ()


def test_a_file_of_nothing_but_trials_is_analysed():
    table = table_of(qualtrics(2, "test"))
    assert table.trial_rows == () and "(20 tests), so none is left out" in table.notes[-1]


def test_placeholders_in_another_language_beside_a_grid(write):
    header = "No,Do you cook?,Do you eat?,Do you run?,Do you like it?,,\n"
    header += ",Respuesta,Respuesta,Respuesta,Tea,Ale,Gin\n"
    names = list(table_of(write(header + body())).variables)
    assert names == ["No", "Do you cook?", "Do you eat?", "Do you run?", "Tea", "Ale", "Gin"]
