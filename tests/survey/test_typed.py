import zipfile
from pathlib import Path

import numpy as np
import pytest

import ordim
from tests.simulated import likert
from tests.survey.conftest import AGREEMENT

TYPED = [
    "Tom Smith",
    "j@example.org",
    "07700900123",
    "ask jane.doe@example.org 07700900123",
    "Don't know, ask Tom Smith",
    "I really agree, Tom",
    "9" * 400,
]
UNORDERED = ["Meh", "Grand", "Smashing", "Naff", "Ace"]


def with_typed(text, wording=None):
    table = likert(200, 6, factors=2).astype(int).astype(object)
    if wording:
        table = table.map(lambda code: wording[code - 1])
    table.iloc[3, 1] = text
    return table


@pytest.mark.parametrize("text", TYPED, ids=lambda text: text[:12])
@pytest.mark.parametrize("wording", [None, AGREEMENT, UNORDERED], ids=["codes", "words", "nominal"])
def test_what_was_typed_into_a_rating_cell_is_missing_and_only_counted(text, wording, write):
    table = with_typed(text, wording)
    survey = ordim.read_survey(write(table.to_csv(index=False)), items="q*")
    assert np.argwhere(survey.answers.isna()).tolist() == [[3, 1]]
    assert {len(column.cat.categories) for _, column in survey.answers.items()} == {5}
    assert survey.public_notes[-1] == "Unknown answers, counted as missing. q2: 1 cell."
    assert all(not entry.scale.missing for entry in survey.codebook.items)


def test_a_rare_end_in_words_is_not_taken_for_typing():
    table = likert(200, 6).clip(upper=4).map(lambda code: AGREEMENT[int(code) - 1])
    table.iloc[3, 1] = AGREEMENT[4]
    assert ordim.read_survey(table).answers.iloc[3, 1] == AGREEMENT[4]


def test_no_file_holds_what_was_typed(command):
    with_typed("Tom Smith").to_csv("wave.csv", index=False)
    assert "Tom Smith" in command("fit", "pca", "wave.csv", "--dimensions", 2, "-o", "out").err
    with zipfile.ZipFile("out/model.ordim") as model:
        contents = [model.read(name) for name in model.namelist()]
    contents += [file.read_bytes() for file in Path("out").rglob("*.*")]
    assert len(contents) > 8 and not any(b"Smith" in content for content in contents)


def test_several_names_in_a_small_survey_are_all_missing():
    table = with_typed("Tom Smith")[:24]
    table.iloc[5:8, 1] = ["Tom Smith", "Ann Jones", "Bob Brown"]
    assert ordim.read_survey(table, items="q*").public_notes[-1].endswith("q2: 4 cells.")
