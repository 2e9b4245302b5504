import csv
import gc
import io
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.formats.workbook import sheet_cells
from ordim.survey.reading import read_survey
from ordim.survey.writing.scores import SUFFIXES, check_output, write_with_scores
from ordim.survey.writing.text import write_table
from tests.simulated import likert


@pytest.fixture
def scores():
    values = np.linspace(-2, 2, 60)
    values[3] = np.nan
    return pd.DataFrame({"pca_1": values, "lca_class": pd.array([1, 2, None] * 20, dtype="Int64")})


@pytest.fixture
def awkward(words):
    """A survey with names and cells that the statistics programs do not take as they are."""
    names = ["How is it? [žár]", "How is it? [" + "long " * 80 + "]", "with", "2nd", "x", "X"]
    frame = words.set_axis(names, axis=1).assign(
        pca_1=1,
        when=pd.date_range("2024-01-01", periods=60, tz="UTC"),
        essay=["é" * 3000, None, "=cmd()"] * 20,
        flag=[True, False] * 30,
        mixed=[1, "a", None] * 20,
        nothing=None,
        serial=np.arange(60) + 2**60,
    )
    return read_survey(frame, items=names)


def test_no_text_can_act_as_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@sum", " =1", "\t=1", "-3", "-1.5e3", "a=b", None]
    frame = pd.DataFrame(
        {"=head": texts, "kind": pd.Categorical(texts), "mixed": [-1.5, *texts[1:]], "x": -0.25}
    )
    write_table(frame.set_axis(pd.Index(texts, name="@key")).reset_index(), tmp_path / "a.csv")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    safe = ["'=1+1", "'+A1", "'-A1", "'@sum", "' =1", "'\t=1", "-3", "-1.5e3", "a=b", ""]
    assert header == ["'@key", "'=head", "kind", "mixed", "x"]
    assert rows == [
        [text, text, text, mixed, "-0.25"] for text, mixed in zip(safe, ["-1.5", *safe[1:]], strict=True)
    ]


def test_floats_come_back_exactly(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((5, 2)), columns=["a", "b"])
    write_table(frame, tmp_path / "a.csv")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1), frame)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_input_and_its_scores_come_back_row_for_row(suffix, spss, scores, tmp_path):
    survey = read_survey(spss)
    write_with_scores(survey, scores, tmp_path / f"out{suffix}", {"pca_1": "First component"})
    back = read_survey(tmp_path / f"out{suffix}", codebook=survey.codebook)
    assert list(back.data) == [*survey.data, *scores]
    pd.testing.assert_frame_equal(back.answers, survey.answers)
    np.testing.assert_allclose(back.data[list(scores)].astype(float), scores.astype(float))
    assert list(back.data["remark"][:3]) == ["'=1+1" if "sv" in suffix else "=1+1", "žluťoučký kůň", "-3"]
    if suffix in (".sav", ".dta", ".parquet"):
        assert back.table.variables["pca_1"].label == "First component"
        assert back.table.variables["q2"].label == "Statement number 2"
        assert back.column("sex").equals(survey.column("sex"))


def test_missing_codes_pass_between_spss_and_stata(spss, scores, tmp_path):
    write_with_scores(read_survey(spss), scores, tmp_path / "a.dta")
    data, meta = pyreadstat.read_dta(tmp_path / "a.dta", user_missing=True)
    assert data["q1"][0] == "a" and meta.variable_value_labels["q1"]["a"] == "Would not say"
    write_with_scores(read_survey(tmp_path / "a.dta"), scores, tmp_path / "b.sav")
    data, meta = pyreadstat.read_sav(tmp_path / "b.sav", user_missing=True)
    assert meta.variable_value_labels["q1"][data["q1"][0]] == "Would not say"
    assert np.isnan(pyreadstat.read_sav(tmp_path / "b.sav")[0]["q1"][0])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_names_and_cells(suffix, awkward, scores, tmp_path):
    notes = write_with_scores(awkward, scores, tmp_path / f"out{suffix}")
    back = read_survey(tmp_path / f"out{suffix}", items="1:6")
    assert all(f"{name}_v2" in notes[0] for name in scores)
    assert "pca_1_v2" in notes[0] and back.data["pca_1"].eq(1).all()
    np.testing.assert_array_equal(back.coded().codes, awkward.coded().codes)
    np.testing.assert_allclose(back.data["pca_1_v2"], scores["pca_1"])
    assert back.data["essay"][0] == "é" * 3000 and str(back.data["serial"][1]) == str(2**60 + 1)
    assert next(iter(back.labels.values())) == "How is it? [žár]"


def test_a_workbook_holds_no_formula_and_lists_the_labels(spss, scores, tmp_path):
    write_with_scores(read_survey(spss), scores, tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    assert ["sex", "", "1 = Male; 2 = Female; 9 = Refused", "7 to 9"] in sheet_cells(
        tmp_path / "a.xlsx", "Labels"
    )[0]


@pytest.mark.skipif(shutil.which("pspp") is None, reason="PSPP is not installed")
def test_pspp_opens_the_spss_file(spss, awkward, scores, tmp_path):
    for survey, command, expected in (
        (read_survey(spss), "FREQUENCIES sex.", "Missing,Refused,15"),
        (awkward, "DESCRIPTIVES pca_1_v2.", "pca_1_v2,59"),
    ):
        write_with_scores(survey, scores, tmp_path / "out.sav")
        (tmp_path / "job.sps").write_text(f"GET FILE='out.sav'.\n{command}\n")
        run = subprocess.run(
            ["pspp", "-O", "format=csv", "job.sps"], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0 and expected in run.stdout
        assert "warning" not in run.stdout + run.stderr


def test_refusals_leave_files_whole(spss, scores, tmp_path):
    before = spss.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        write_with_scores(read_survey(spss), scores, spss)
    with pytest.raises(InputError, match="59 rows of scores"):
        write_with_scores(read_survey(spss), scores[1:], tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"Use one of \.csv"):
        check_output(tmp_path / "a.pdf")
    assert spss.read_bytes() == before and list(tmp_path.iterdir()) == [spss]


def test_a_column_that_begins_with_many_missing_codes_stays_numeric_in_stata(tmp_path):
    data = pd.DataFrame({"a": [9.0] * 150 + [1, 2, 3] * 10, "b": [np.nan] * 150 + [1, 2, 3, 9, 2] * 6})
    pyreadstat.write_sav(data, tmp_path / "a.sav", missing_ranges={"a": [9], "b": [9]})
    survey = read_survey(tmp_path / "a.sav")
    write_with_scores(survey, pd.DataFrame({"score": np.ones(180)}), tmp_path / "a.dta")
    np.testing.assert_array_equal(
        pd.read_stata(tmp_path / "a.dta", convert_categoricals=False)[["a", "b"]], data.replace(9, np.nan)
    )
    write_with_scores(
        read_survey(tmp_path / "a.dta"), pd.DataFrame({"more": np.ones(180)}), tmp_path / "a.csv"
    )
    pd.testing.assert_frame_equal(read_survey(tmp_path / "a.csv", items="a,b").answers, survey.answers)


def test_a_codebook_finds_its_items_under_the_names_that_stata_allows(words, scores, tmp_path):
    survey = read_survey(
        words.rename(columns=lambda name: f"{'Tell us what you think. ' * 5}[{name} is nice]")
    )
    write_with_scores(survey, scores, tmp_path / "a.dta")
    pd.testing.assert_frame_equal(
        read_survey(tmp_path / "a.dta", codebook=survey.codebook).answers, survey.answers
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_disk_that_fills_up_is_named_and_the_earlier_file_stays(suffix, tmp_path):
    resource = pytest.importorskip("resource")
    frame = likert(3000, 4, 1).assign(text=[f"{k**7:x}" * 3 for k in range(3000)])
    survey, path = read_survey(frame), tmp_path / f"out{suffix}"
    path.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, limits[1]))
    try:
        with pytest.raises(InputError, match=rf"out\{suffix}: File too large"):
            write_with_scores(survey, pd.DataFrame({"score": np.arange(3000) / 7}), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]
    left_open = (each for each in gc.get_objects() if type(each) is io.FileIO and not each.closed)
    assert not [file.name for file in left_open if str(tmp_path) in str(file.name)]
