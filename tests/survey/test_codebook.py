from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.answers.codebook import Codebook
from ordim.survey.reading import read_survey

FORMAT_1 = Path(__file__).parent / "data" / "codebook_format_1.toml"


def test_a_file_of_format_1(spss, codes, agreement):
    survey = read_survey(spss, codebook=FORMAT_1)
    assert list(survey.answers["q1"].cat.categories) == agreement[::-1]
    np.testing.assert_array_equal(survey.coded().values()[1:, 0], 6 - codes["q1"][1:])
    np.testing.assert_array_equal(survey.answers["q2"].astype(float), 5 - codes["q2"].replace(5, np.nan))
    np.testing.assert_array_equal(survey.answers["age"][:2], [np.nan, 19])
    assert survey.poles["q1"] == ("Strongly agree", "Strongly disagree")
    assert survey.poles["q2"] == ("warm", "cold")
    assert survey.labels["q1"] == 'I like "tea" (reversed)'


def test_the_text_gives_the_same_codebook_back(words, spss):
    odd = words.rename(columns={"q1": 'a "b"\n\\ \x7f😀'}).assign(
        pet=["cat", "dog", "fish"] * 20, x=np.arange(60) / 7
    )
    for codebook in (
        read_survey(odd, items="*").codebook,
        read_survey(spss).codebook,
        Codebook.read(FORMAT_1),
    ):
        assert Codebook.from_text(codebook.to_text()) == codebook


def test_a_later_wave_gets_the_same_categories(spss, codes, words, agreement, tmp_path):
    backwards = {name: dict(enumerate(agreement[::-1], 1)) for name in codes}
    pyreadstat.write_sav(6 - codes, tmp_path / "backwards.sav", variable_value_labels=backwards)
    questions = words.rename(columns=lambda name: f"Statement number {name[1:]}")
    first = read_survey(spss, weight="weight")
    for later in (codes, words[words.columns[::-1]], words.map(str.lower, na_action="ignore"), questions):
        pd.testing.assert_frame_equal(
            read_survey(later[1:4], codebook=first.codebook).answers, first.answers[1:4]
        )
    pd.testing.assert_frame_equal(
        read_survey(tmp_path / "backwards.sav", codebook=first.codebook).answers[1:], first.answers[1:]
    )


def test_words_and_bare_codes_meet_with_a_note(codes, words):
    for first, later in ((codes, words), (words, codes)):
        survey = read_survey(later, codebook=read_survey(first).codebook)
        pd.testing.assert_frame_equal(survey.answers, read_survey(first).answers)
        assert "1 = 'Strongly disagree' … 5 = 'Strongly agree'" in survey.notes[0]


def test_a_missing_item_and_unknown_answers_are_named(codes, words):
    codebook = read_survey(words).codebook
    with pytest.raises(InputError, match="'q3', which the survey lacks"):
        read_survey(words.drop(columns="q3"), codebook=codebook)
    with pytest.raises(InputError, match=r"Many answers to q1, .* are not on their scale"):
        read_survey(codes + 10, codebook=codebook)
    words.loc[0, "q2"] = "Somewhat agree"
    survey = read_survey(words, codebook=codebook)
    assert pd.isna(survey.answers.loc[0, "q2"]) and "q2: 'Somewhat agree' (1 cell)" in survey.notes[-1]


def test_an_edited_order_is_followed(codes):
    frame = codes.clip(2, 4).map({2: "Meh", 3: "Grand", 4: "Smashing"}.get)
    text = read_survey(frame, battery=1).codebook.to_text()
    edited = text.replace('level = "nominal"', 'level = "ordinal"').replace(
        '"Grand",\n    "Meh"', '"Meh", "Grand"'
    )
    survey = read_survey(frame, codebook=Codebook.from_text(edited), items="q1:q3")
    np.testing.assert_array_equal(survey.coded().values(), codes.iloc[:, :3].clip(2, 4) - 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "Upgrade ordim"),
        ("format = 1", "", "format = 1"),
        ("[[items]]", "[[items]", "not valid TOML"),
        ("reversed = true", "reverse = true", "item 'q1': 'reverse' is not a setting"),
        ("reversed = true", 'reversed = "yes"', "true or false"),
        ('scale = "short"', 'scale = "long"', "no scale 'long'"),
        ('name = "q2"', 'name = "q1"', "q1 more than once"),
        ("[1, 2, 3, 4]", "[1, 2, 2]", "'2' is listed twice"),
        ("[1, 2, 3, 4]", "[1, 2, 5]", "'5' is listed twice"),
        ("[1, 2, 3, 4]", "[1, nan]", "not a code"),
        ("[1, 2, 3, 4]", "[]", "1 to 101 answers"),
        ('"ordinal"', '"ordered"', "must be one of"),
        ('["cold", "warm"]', '["cold"]', "two texts"),
    ],
)
def test_a_damaged_or_newer_codebook_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        Codebook.from_text(FORMAT_1.read_text().replace(old, new, 1))


def shifted_scale(answers, missing):
    scale = f"[scales.s]\nanswers = [{answers}]\nmissing = [{missing}]"
    return Codebook.from_text(f'format = 1\n{scale}\n[[items]]\nname = "q"\nscale = "s"\n')


def test_a_label_may_be_the_code_of_another_answer_or_of_a_missing_one():
    scale = shifted_scale('[1, "0"], [2, "1"]', "0").items[0].scale
    assert [answer.text for answer in scale.answers] == ["0", "1"] and scale.missing == (0,)


@pytest.mark.parametrize(
    ("answers", "missing", "twice"),
    [
        ('[1, "0"], [2, "1"]', '"0"', "0"),
        ('[1, "0"], [2, "1"]', '[99, "0"]', "0"),
        ('[1, "0"], [2, "1"]', '"2"', "2"),
        ('[1, "0"], [2, "0"]', "", "0"),
        ('[1, "2"], 2', "", "2"),
        ('[1, "0"], "1"', "", "1"),
    ],
)
def test_a_number_that_could_mean_two_things_is_refused(answers, missing, twice):
    with pytest.raises(InputError, match=f"'{twice}' is listed twice"):
        shifted_scale(answers, missing)
