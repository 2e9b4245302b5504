"""The typing tool's workbook, recalculated by LibreOffice."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import ordim
from tests.simulated import segmented

WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
QUESTIONS = ["=1+1", "<r><t>x</t></r>", "Is * or ? a wildcard?", "@SUM(A1)", "Plain", "Brand"]
NAMES = ['=HYPERLINK("x")', "<r>b</r>", "Third"]
BRANDS = {1: "A*", 2: "Ab", 3: "=A1"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typing")
    answers, truth = segmented(400, items=5)
    rng = np.random.default_rng(1)
    answers = (answers - 1).mask(rng.random(answers.shape) < 0.15, 9).mask(rng.random(answers.shape) < 0.1)
    answers["q6"] = np.where(rng.random(400) < 0.5, truth, rng.integers(3, size=400)) + 1.0
    labels = {name: {**dict(enumerate(WORDS)), 9: "Don't know"} for name in ("q1", "q2", "q3")}
    labels["q6"] = BRANDS
    missing = {name: [9] for name in answers.columns[:5]}
    path = folder / "survey.sav"
    pyreadstat.write_sav(
        answers, path, column_labels=QUESTIONS, variable_value_labels=labels, missing_ranges=missing
    )
    codebook = ordim.read_survey(path, items="q1:q6").codebook
    entries = [replace(entry, reversed=entry.name in ("q2", "q4")) for entry in codebook.items]
    entries[5] = replace(entries[5], scale=replace(entries[5].scale, level="nominal"))
    survey = ordim.read_survey(path, codebook=replace(codebook, items=tuple(entries), is_record=False))
    ordim.segment(survey, 3, names=NAMES, typing=6).write(folder / "out")
    return folder, answers, labels


def recalculated(book, folder):
    if shutil.which("soffice") is None:
        pytest.skip("LibreOffice is not on the PATH")
    book.save(folder / "filled.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    arguments = ["--headless", "--convert-to", "xlsx", "--outdir", folder / "done", folder / "filled.xlsx"]
    subprocess.run(["soffice", profile, *arguments], check=True, capture_output=True)
    return openpyxl.load_workbook(folder / "done" / "filled.xlsx", data_only=True)


def put(sheet, row, column, value):
    cell = sheet.cell(row, column, value)
    if isinstance(value, str):
        cell.data_type = "s"


def test_it_assigns_people_as_the_model_does_from_codes_and_from_labels(written):
    folder, answers, labels = written
    worded = (
        answers.astype(object)
        .replace(labels)
        .map(lambda cell: f" {cell.upper()}" if isinstance(cell, str) else cell)
    )
    strays = pd.DataFrame([[0, 1, 2, 3, 77, 1], [0, 1, 2, 3, 4, "A?"]], columns=answers.columns)
    book = openpyxl.load_workbook(folder / "out" / "typing.xlsx")
    for i, row in enumerate(pd.concat([answers, worded, strays]).to_numpy(object)):
        for j in np.flatnonzero(pd.notna(row)):
            put(book["List"], 5 + i, 2 + j, row[j])
    person = worded.dropna().index[0]
    for j, cell in enumerate(worded.loc[person]):
        put(book["One person"], 5 + j, 2, cell)
    done = recalculated(book, folder)

    found = pd.DataFrame(
        done["List"].iter_rows(5, 807, 8, 11, values_only=True), columns=["k", "name", "p", "check"]
    )
    expected = np.tile(ordim.load(folder / "out" / "typing.ordim").transform(folder / "survey.sav"), (2, 1))
    typed = np.flatnonzero(~np.isnan(expected[:, 0]))
    assert 700 < len(typed) < 800 and list(found.index[found["check"] == "OK"]) == list(typed)
    assert list(found["k"][typed]) == list(expected[typed].argmax(axis=1) + 1)
    assert list(found["name"][typed]) == [NAMES[k] for k in expected[typed].argmax(axis=1)]
    np.testing.assert_allclose(found["p"][typed].astype(float), expected[typed].max(axis=1), atol=1e-9)
    assert set(found["check"][:800].drop(typed)) == {"Too few answers"}
    assert list(found["check"][800:].fillna("")) == ["Unknown answer", "Unknown answer", ""]
    one = [cell.value for cell in done["One person"]["B"]]
    assert one[11] == expected[person].argmax() + 1
    np.testing.assert_allclose(one[17:20], expected[person], atol=1e-9)


def test_the_questions_and_names_stay_text(written):
    book = openpyxl.load_workbook(written[0] / "out" / "typing.xlsx")
    cells = [*book["One person"]["A"][4:10], *book["List"][3][1:7], *book["Points"][3][5:]]
    assert [cell.value for cell in cells] == [*QUESTIONS, *QUESTIONS, *NAMES]
    assert {cell.data_type for cell in cells} == {"s"}


def test_where_labels_are_other_numbers_than_their_codes_a_bare_number_is_a_code(tmp_path):
    answers = segmented(200, items=4, gap=1.5)[0]
    shifted = {code: str(code - 1) for code in range(1, 6)}
    labels = {"q1": shifted, "q2": shifted, "q3": {code: str(6 - code) for code in range(1, 6)}}
    pyreadstat.write_sav(answers, tmp_path / "survey.sav", variable_value_labels=labels)
    result = ordim.segment(ordim.read_survey(tmp_path / "survey.sav", items="q*"), 3, typing=4)
    result.write(tmp_path / "out")
    assert "more towards “1” on “q3”" in repr(result)
    book = openpyxl.load_workbook(tmp_path / "out" / "typing.xlsx")
    assert "counts as the file's code" in book["List"]["D1"].value
    for (i, j), code in np.ndenumerate(answers):
        put(book["List"], 5 + i, 2 + j, code)
    found = [cell.value for cell in recalculated(book, tmp_path)["List"]["F"][4:204]]
    assert found == list(ordim.load(tmp_path / "out" / "typing.ordim").predict(tmp_path / "survey.sav"))
