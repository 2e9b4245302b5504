"""The files are written by files/make_r_files.R."""

import datetime
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ordim.core.errors import InputError
from ordim.survey.formats.r_factors import is_arranged
from ordim.survey.formats.sources import read_file
from ordim.survey.reading import read_survey

FILES = Path(__file__).parent / "files"
CODES = np.array([[(i * j + j + 3) % 5 + 1 for j in range(1, 5)] for i in range(12)], dtype=float)
INVENTED = ["Wub", "Dax", "Toma", "Blick", "Zorp"]


def places(survey):
    return survey.answers.apply(lambda column: column.cat.codes.replace(-1, np.nan) + 1).to_numpy(float)


@pytest.mark.parametrize(
    "name", ["gzip.rds", "bzip2.rds", "xz.rds", "version2.rds", "ascii.rds", "version2.rda"]
)
def test_every_packing_and_version_under_any_name(name, write):
    for path in (FILES / name, write((FILES / name).read_bytes(), "misnamed.csv")):
        table = read_file(path)
        assert list(table.data) == ["q1", "q2", "q3", "q4"] and not table.notes
        np.testing.assert_array_equal(table.data, CODES)


@pytest.mark.parametrize(
    "sheet", ["ordered", "arranged", "known_alphabetical", "known_ordered_alphabetical", "known_scrambled"]
)
def test_factors_run_as_somebody_or_their_words_order_them(sheet):
    np.testing.assert_array_equal(places(read_survey(FILES / "factors.rds", sheet=sheet)), CODES)


@pytest.mark.parametrize(
    "sheet", ["alphabetical", "ordered_alphabetical", "relevelled", "appearance", "frequency"]
)
def test_levels_that_r_arranged_are_no_order(sheet):
    table = read_file(FILES / "factors.rds", sheet=sheet)
    assert not any(column.cat.ordered for _, column in table.data.items())
    assert not any(variable.value_labels for variable in table.variables.values())
    assert list(table.data["q1"]) == [INVENTED[int(code) - 1] for code in CODES[:, 0]]


def test_what_is_assumed_of_levels_is_noted():
    assert "not marked as ordered" in read_file(FILES / "factors.rds", sheet="arranged").notes[0]
    assert "alphabetical" in read_file(FILES / "factors.rds", sheet="ordered_alphabetical").notes[0]


@pytest.mark.parametrize(
    "levels",
    ["Dobře|Hodně|Chabě|Málo|Vůbec", "Bra|Sällan|Ålagt|Ändå|Öppet", "从不|很少|经常|有时|总是", "B|Z|a|c|d"],
)
def test_another_alphabet_is_no_arrangement(levels):
    factors = [pd.Categorical.from_codes(column, levels.split("|")) for column in CODES.T.astype(int) - 1]
    assert not is_arranged(factors)
    assert is_arranged([factor.rename_categories(INVENTED) for factor in factors])


def test_labels_declared_codes_and_tagged_blanks():
    survey, expected = read_survey(FILES / "labelled.rds"), CODES.copy()
    expected[[0, 1, 2, 3, 4], [0, 1, 2, 2, 3]] = np.nan
    np.testing.assert_array_equal(places(survey), expected)
    assert list(survey.answers["q1"].cat.categories) == INVENTED
    assert survey.labels["q2"] == "Second question"
    table = read_file(FILES / "labelled.rds")
    assert table.data["q3"][2] == ".a" and table.variables["q3"].value_labels[".a"] == "Refused"
    assert table.variables["q3"].missing_values == (6, ".a")
    assert table.variables["q2"].missing_ranges == ((6, np.inf),)


def test_every_kind_of_column():
    table = read_file(FILES / "kinds.rds")
    assert table.data.iloc[0, 4:].dropna().to_dict() == {
        "falling": 12,
        "sorted": 0.5,
        "ticked": True,
        "day": datetime.date(2024, 2, 28),
        "time": pd.Timestamp("2024-07-01 09:30"),
        "took": pd.Timedelta(90, "s"),
        "long": 2**53 + 1,
        "boxes": "tea; milk",
        "scaled": 2,
        "pair.q1": 5,
        "pair.q2": 1,
        "with_na": "x",
        "marked": "žluť",
        "row_id": "p01",
    }
    assert list(table.data.loc[1, ["spelt", "ticked", "marked"]]) == ["2", False, "Größe"]
    assert list(table.data[["falling", "spelt", "ticked", "day", "with_na"]].count()) == [12, 11, 8, 11, 6]
    assert table.notes == ("Left nested empty, as the cells are neither numbers nor texts.",)
    assert read_survey(FILES / "kinds.rds", items="q1:q4").ids.iloc[-1] == "p12"


def test_text_in_an_encoding_that_is_not_stated():
    guessed, named = read_file(FILES / "cp1251.rds"), read_file(FILES / "cp1251.rds", encoding="cp1251")
    assert guessed.data["q1"][0] == named.data["q1"][0] == "всегда"
    assert "1251" in guessed.notes[0] and not named.notes


def test_the_largest_table_of_a_workspace_or_the_named_one():
    path = FILES / "workspace.RData"
    table = read_file(path)
    np.testing.assert_array_equal(table.data, CODES)
    assert table.notes == (
        "Read the largest table, 'waves$second'. For 'pilot' and 'waves$first', use `sheet`.",
    )
    assert [len(read_file(path, sheet=sheet).data) for sheet in ("pilot", "waves$first", 2)] == [5, 8, 8]
    with pytest.raises(InputError, match=r"no table 'model'.*'pilot'"):
        read_file(path, sheet="model")


@pytest.mark.parametrize(("name", "message"), [("vector.rds", "no data frame"), ("raw.rds", "RAW.*saveRDS")])
def test_other_objects_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_file(FILES / name)


def test_a_file_that_is_cut_off_anywhere_is_refused(write):
    packed = (FILES / "labelled.rds").read_bytes()
    for whole in (packed, gzip.decompress(packed)):
        for n_bytes in range(1, len(whole), 7):
            with pytest.raises(InputError, match=r"not a whole|damaged"):
                read_file(write(whole[:n_bytes], "cut.rds"))
