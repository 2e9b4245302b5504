import pandas as pd
import pyreadstat
import pytest

from tests.simulated import likert

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


@pytest.fixture
def agreement():
    return list(AGREEMENT)


@pytest.fixture
def codes():
    """Simulated answers from 1 to 5 of 60 people to q1…q6, with some blanks."""
    return likert(60, 6, 2, missing=0.05)


@pytest.fixture
def words(codes):
    """The same answers in words."""
    return codes.apply(lambda column: column.map(dict(enumerate(AGREEMENT, 1))))


@pytest.fixture
def write(tmp_path):
    """Write text or bytes as they are, and give the path."""

    def write_file(content, name="survey.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def spss(tmp_path, codes):
    """The same answers with labels, a declared 8 in the first row, and other columns."""
    data = codes.copy()
    data.loc[0, "q1"] = 8
    data.insert(0, "id", range(101, 161))
    data["sex"] = [1, 2, 2, 9] * 15
    data["age"] = range(18, 78)
    data["country"] = ["DE", "AT", "CZ"] * 20
    data["weight"] = [0.5, 1.5] * 30
    data["remark"] = pd.Series(["=1+1", "žluťoučký kůň", "-3"] * 20)
    items = list(codes)
    pyreadstat.write_sav(
        data,
        tmp_path / "labelled.sav",
        column_labels={name: f"Statement number {name[1:]}" for name in items},
        variable_value_labels={
            **{name: {**dict(enumerate(AGREEMENT, 1)), 8: "Would not say"} for name in items},
            "sex": {1: "Male", 2: "Female", 9: "Refused"},
        },
        missing_ranges={**{name: [8] for name in items}, "sex": [{"lo": 7, "hi": 9}]},
    )
    return tmp_path / "labelled.sav"
