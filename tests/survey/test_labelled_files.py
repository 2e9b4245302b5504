"""The text of SPSS, Stata and SAS files, and the missing codes of portable files."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.formats.sources import read_file
from ordim.survey.reading import read_survey

OFTEN = "Совершенно согласен"


def replaced(path, old, new):
    """The file with other bytes in place of as many."""
    assert old in path.read_bytes() and len(old) == len(new)
    path.write_bytes(path.read_bytes().replace(old, new))
    return path


@pytest.mark.parametrize("byteorder", ["<", ">"])
@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_long_texts_of_stata_13(encoding, byteorder, tmp_path):
    path, raw = tmp_path / "a.dta", OFTEN.encode(encoding)
    frame = pd.DataFrame({"q": pd.Categorical(["No", "Yes"]), "remark": ["x" * len(raw), "fine"]})
    frame.to_stata(path, version=117, write_index=False, convert_strl=["remark"], byteorder=byteorder)
    table = read_file(replaced(path, b"x" * len(raw), raw))
    assert list(table.data["remark"]) == [OFTEN, "fine"]
    assert table.variables["q"].value_labels == {0: "No", 1: "Yes"}


@pytest.mark.parametrize("kind", ["sav", "dta", "strl"])
def test_a_stray_byte_in_a_unicode_file_is_named_as_the_cause(kind, tmp_path):
    path = tmp_path / ("a.sav" if kind == "sav" else "a.dta")
    frame = pd.DataFrame({"věk": [1.0, 2.0], "remark": ["Gr##e", "žluť"]})
    if kind == "sav":
        pyreadstat.write_sav(
            frame, path, column_labels={"věk": OFTEN}, variable_value_labels={"věk": {1: "Vůbec"}}
        )
    else:
        labels = {"variable_labels": {"věk": OFTEN}, "value_labels": {"věk": {1: "Vůbec"}}}
        frame.to_stata(
            path, version=118, write_index=False, convert_strl=["remark"] * (kind == "strl"), **labels
        )
    replaced(path, b"Gr##e", b"Gr\xf6\xdfe")
    with pytest.raises(InputError, match=r"not in the encoding that it states.*`encoding`"):
        read_file(path)
    table = read_file(path, encoding="utf-8")
    assert list(table.data["remark"]) == [r"Gr\xf6\xdfe", "žluť"] and "spelt out" in table.notes[0]
    assert (table.variables["věk"].label, table.variables["věk"].value_labels) == (OFTEN, {1: "Vůbec"})
    assert read_file(path, encoding="mac_roman").data["remark"][0] == b"Gr\xf6\xdfe".decode("mac_roman")
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read_file(path, encoding="klingon")


def test_a_transport_file_in_a_code_page(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"q": ["x" * len(OFTEN)] * 9}), tmp_path / "a.xpt")
    table = read_file(replaced(tmp_path / "a.xpt", b"x" * len(OFTEN), OFTEN.encode("cp1251")))
    assert table.data["q"][0] == OFTEN and "1251" in table.notes[0]


@pytest.fixture
def portable(tmp_path):
    """Write a portable file of one column, with these records after the variable's own."""

    def write_file(values, records):
        path = tmp_path / "a.por"
        pyreadstat.write_por(pd.DataFrame({"Q": values}), path)
        stream = b"".join(path.read_bytes().splitlines()).rstrip(b"Z")
        end = stream.index(b"/F", stream.index(b"1/Q")) + 1
        stream = stream[:end] + records + stream[end:] + b"Z" * 80
        path.write_bytes(b"".join(stream[k : k + 80] + b"\n" for k in range(0, len(stream), 80)))
        return path

    return write_file


@pytest.mark.parametrize(
    ("records", "missing"),
    [
        (b"86/839/", [6, 99]),
        (b"B6/9/8-1/", [-1, 6, 9]),
        (b"9-1/", [-1]),
        (b"A9/", [9, 99]),
        (b"89.R/", [9.9]),
    ],
)
def test_a_portable_file_keeps_its_missing_codes(records, missing, portable):
    values = [-1.0, 1, 6, 9, 99] if missing != [9.9] else [1, 9.9]
    table = read_file(portable(values, records))
    np.testing.assert_allclose(table.data["Q"], values)
    np.testing.assert_allclose(list(filter(table.variables["Q"].declares_missing, table.data["Q"])), missing)


def test_what_a_portable_file_loses_is_noted(portable):
    assert "missing range of Q" in read_file(portable([1.0, 9.0], b"AA9E17IR6IG+6J/")).notes[0]
    assert "outside ASCII" in read_file(portable([1.0, 9.0], b"C5/Gr\xf6\xdfe")).notes[0]


def test_a_portable_file_that_is_cut_off(portable, write):
    whole = portable([1.0, 2.0, 3.0] * 90, b"86/").read_bytes()
    for n_bytes in range(10, len(whole) - 100, 9):
        with pytest.raises(InputError, match="not a whole SPSS file"):
            read_file(write(whole[:n_bytes], "cut.por"))


def test_labels_that_are_other_numbers_than_their_codes_keep_their_own_scale_and_a_codebook(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (200, 4)), columns=["first", "b", "c", "d"])
    frame["nps"] = rng.integers(1, 12, 200)
    labels = {
        name: {code: str(code - 1) for code in range(1, top + 1)} for name, top in (("first", 5), ("nps", 11))
    }
    pyreadstat.write_sav(frame, tmp_path / "survey.sav", variable_value_labels=labels)
    survey = read_survey(tmp_path / "survey.sav", items="first:nps")
    np.testing.assert_array_equal(survey.coded().values(), frame - [1, 0, 0, 0, 1])
    assert type(survey.codebook).from_text(survey.codebook.to_text()) == survey.codebook
