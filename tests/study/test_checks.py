import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from ordim.study.checks import check_data
from ordim.study.item_checks import _rising
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey
from tests.simulated import likert


def test_respondents_and_categories():
    frame = likert(200, 12).assign(q12=3.0, n=1)
    frame.iloc[:2, :12] = np.nan
    frame.iloc[2:5, :12] = 3
    frame.iloc[5, 2:12] = np.nan
    frame["q2"] = frame["q2"].replace(5, 4)
    frame.loc[6, ["q2", "n"]] = [5, 2]
    frame.loc[2, "n"] = 10
    checks = check_data(Survey.from_frame(frame, count="n"))
    assert checks["Respondents"]["people"].tolist() == [207, 2, 1, 12]
    assert checks["Rare categories"].reset_index().to_numpy().tolist() == [["q2", "5", 2]]
    assert any(note.startswith("Constant") and "q12" in note for note in checks.notes)


def test_attention_checks():
    frame = likert(100, 6)
    frame.insert(2, "attention_check", [4] * 90 + [1] * 7 + [np.nan] * 3)
    survey = read_survey(frame)
    assert check_data(survey)["Attention checks"].iloc[0].tolist() == ["4", 97, 7]
    assert check_data(survey.take(np.arange(100) < 92))["Attention checks"].iloc[0].tolist() == ["4", 92, 2]


def test_reversed_and_scrambled_items_are_found():
    frame = likert(400, 15)
    frame[["q1", "q5"]] = 6 - frame[["q1", "q5"]]
    frame["q9"] = frame["q9"].map({1: 5, 2: 1, 3: 2, 4: 3, 5: 4})
    checks = check_data(Survey.from_frame(frame))
    assert list(checks["Reverse-worded items"].index) == ["q1", "q5"]
    assert checks["Contradicted orders"]["order in the data"].to_dict() in (
        {"q9": "5 < 1 < 2 < 3 < 4"},
        {"q9": "4 < 3 < 2 < 1 < 5"},
    )


@pytest.mark.parametrize(("n", "loading"), [(30, 0.75), (100, 0.0), (100, 0.75), (25_000, 0.75)])
def test_sound_items_and_noise_raise_no_alarm(n, loading):
    for seed in range(5 if n < 1000 else 1):
        checks = check_data(Survey.from_frame(likert(n, 16, loading=loading, missing=0.05, seed=seed)))
        assert not {"Reverse-worded items", "Contradicted orders"} & set(checks)


def test_the_published_key_of_bfi(bfi):
    checks = check_data(Survey.from_frame(bfi))
    assert list(checks["Reverse-worded items"].index) == ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]


def test_measurements_nominal_items_and_blank_columns_are_checked():
    frame = likert(30, 3).assign(x=np.arange(30) / 7, pet=["cat", "dog", "fish"] * 10, nothing=np.nan)
    assert check_data(Survey.from_frame(frame))["Respondents"]["people"].tolist() == [0, 0, 0, 0]


def test_a_request_for_comments_is_no_attention_check():
    comments = ["---"] * 70 + [f"My remark number {k}" for k in range(10)]
    frame = likert(80, 4, 1).assign(**{"Please, tell us more about your answer:": comments})
    assert "Attention checks" not in check_data(read_survey(frame))


def test_the_rising_means_are_those_of_isotonic_regression():
    rng = np.random.default_rng(0)
    for size in rng.integers(1, 12, 50):
        means, weights = rng.normal(np.arange(size) / 4), rng.exponential(size=size) ** 3
        np.testing.assert_allclose(_rising(means, weights), isotonic_regression(means, weights=weights).x)
