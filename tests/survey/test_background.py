from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.survey.columns.background import without_no_answer_codes
from tests.simulated import likert

N = 400
RNG = np.random.default_rng(0)
AGES = RNG.normal(45, 10, N).round().clip(18, 80)
INCOMES = RNG.lognormal(10, 0.4, N).round()


def planted(values, code, n=8):
    return np.where(np.arange(N) < n, code, values)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        *((AGES, code) for code in (999, 998, 99, 9999, -1, -9, -99)),
        (INCOMES, 999_999),
        (INCOMES, -1),
        (RNG.normal(size=N), -999),
        (RNG.integers(0, 22, N), 88),
        (RNG.integers(1, 3, N), 9),
    ],
)
def test_a_code_for_no_answer_beside_the_items_is_missing_and_counted(values, code):
    table = likert(N, 6).assign(age=planted(values, code))
    survey, expected = ordim.read_survey(table, items="q*"), planted(values, np.nan)
    with pytest.warns(ordim.OrdimWarning, match=rf"In age.* {code} \(8 cells\)"):
        np.testing.assert_array_equal(survey.column("age"), expected)
    np.testing.assert_array_equal(survey.matching("age >= 2"), expected >= 2)
    np.testing.assert_array_equal(survey.matching("age != 2"), (expected != 2) & ~np.isnan(expected))
    frame, (note,) = without_no_answer_codes(table[["age"]])
    np.testing.assert_array_equal(frame["age"], expected)
    assert [note] == survey.column_notes(["age"])
    alone, _ = without_no_answer_codes(table[["age"]][:1], {"age": (values.min(), values.max())})
    assert alone["age"].isna().all()


@pytest.mark.parametrize(
    "values",
    [
        planted(INCOMES, 2_500_000, 1),
        planted(INCOMES, 9999, 3),
        planted(RNG.integers(18, 97, N), 99, 2),
        planted(RNG.integers(1010, 9993, N), 9999, 2),
        RNG.choice([10115, 20095, 50667, 80331, 99999], N),
        RNG.choice([-2, -1, 1, 2], N),
        RNG.integers(-9, 30, N),
        planted(RNG.poisson(1.5, N), 9, 1),
    ],
)
def test_a_true_value_is_left_alone(values):
    table = likert(N, 6).assign(income=values)
    survey = ordim.read_survey(table, items="q*")
    np.testing.assert_array_equal(survey.column("income"), values)
    assert not survey.column_notes(["income"]) and not without_no_answer_codes(table[["income"]])[1]


def test_a_bare_code_among_labelled_groups_is_no_group(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = likert(N, 6).assign(region=planted(RNG.integers(1, 4, N), 99))
    labels = {"region": {1: "North", 2: "Midlands", 3: "South"}}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels)
    assert pd.isna(ordim.read_survey(tmp_path / "a.sav", items="q*").column("region")).sum() == 8


@pytest.mark.parametrize("option", [("--where", "age >= 30"), ("--by", "age")])
def test_the_count_reaches_the_terminal_and_the_report(command, option):
    likert(N, 6).assign(age=planted(AGES.round(-1), 999)).to_csv("wave.csv", index=False)
    run = command("fit", "pca", "wave.csv", "--dimensions", 1, "-o", "out", *option)
    assert run.err.count("999 (8 cells)") == 1
    assert "999 (8 cells)" in Path("out/report.html").read_text(encoding="utf-8")
