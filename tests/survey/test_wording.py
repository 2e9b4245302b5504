from pathlib import Path

import pandas as pd
import pytest

from ordim.core.errors import InputError
from ordim.survey.reading import read_survey
from ordim.survey.words.wording import is_off_scale, missing_middle, order_words

SCALES = (Path(__file__).parent / "data" / "scales.txt").read_text(encoding="utf-8").splitlines()


def test_common_scales_in_six_languages_are_ordered_from_least_to_most():
    for scale in (line.split("|") for line in SCALES):
        assert order_words(sorted(scale)) == scale
        assert order_words([answer.upper() for answer in scale[::-1]]) == [answer.upper() for answer in scale]
        assert not any(map(is_off_scale, scale))


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly agree (1)|Agree (2)|Disagree (3)|Strongly disagree (4)",
        "Disagree (2)|Neutral (4)|Somewhat agree (8)|Agree (5)|Strongly agree (6)",
        "(1) No goals|(2)|(3)|(4) Clear goals",
        "1 = awful|2 = grand|10 = smashing",
        "Strongly disagree|Disagree",
        "Agree a little|Agree strongly",
        "Neither agree nor disagree|Agree a little|Agree strongly",
        "Extremely uncomfortable|Neither comfortable nor uncomfortable",
        "No, not at all rude|Yes, somewhat rude|Yes, very rude",
        "Jamais / Never|Parfois / Sometimes|Souvent / Often",
        "Rarely (once a year)|Sometimes (monthly)|Often (most days)",
    ],
)
def test_numbers_decide_the_direction_unless_they_contradict_the_words(scale):
    assert order_words(sorted(scale.split("|"))) == scale.split("|")


@pytest.mark.parametrize(
    "answers",
    [
        "Red|Green|Blue",
        "Brand 1|Brand 2|Brand 3",
        "Very happy|Very tired|Very angry",
        "Agree|Disagree|Banana",
        "Not important|Somewhat important|Neutral|Very important",
        "Quite important|Important|Not important",
        "2 weeks|1 month|3 days",
        "No car|Small car|Big car",
    ],
)
def test_an_uncertain_order_is_not_guessed(answers):
    assert order_words(answers.split("|")) is None


@pytest.mark.parametrize(
    ("scale", "index"),
    [
        ("Strongly disagree|Disagree|Agree|Strongly agree", 2),
        ("Strongly agree|Agree|Disagree", 2),
        ("Disagree|Agree|Strongly agree", 1),
        ("No|Yes", 1),
        ("Very bad|Bad|Good|Very good", 2),
        ("Disagree|Neutral|Agree", None),
        ("Disagree|Neither agree nor disagree|Agree", None),
        ("Agree|Strongly agree", None),
        ("Agree|Strongly disagree|Disagree", None),
        ("Never|Rarely|Often|Always", None),
        ("Red|Green", None),
    ],
)
def test_only_a_scale_with_two_sides_can_lack_its_midpoint(scale, index):
    assert missing_middle(scale.split("|")) == index


def test_off_scale_answers():
    answers = "Don’t Know|N/A| |Não sei|nao sei|Weiß nicht|Nevím|NS/NC|Je ne sais pas|Not Applicable (8)"
    more = "99 - Don't know|Unsure/Don't know|Prefer not to say|Unfamiliar (N/A)|N/A - I never use it"
    assert all(map(is_off_scale, f"{answers}|{more}".split("|")))
    assert not any(map(is_off_scale, ["None", "No", "Never", "Neutral / No opinion", "Unfamiliar", "0"]))


@pytest.mark.parametrize(
    "scale",
    [["Not sure", "Somewhat sure", "Very sure"], ["Nicht zutreffend", "Eher zutreffend", "Voll zutreffend"]],
)
def test_an_off_scale_phrase_is_an_answer_on_a_scale_of_its_own_word(scale):
    answers = read_survey(pd.DataFrame({"a": scale * 4, "b": sorted(scale * 4)})).answers
    assert list(answers["a"].cat.categories) == scale
    assert answers.notna().all().all()


def test_a_user_extends_the_word_lists(tmp_path, monkeypatch):
    (tmp_path / "nl.toml").write_text(
        'scales = [["nooit", "soms", "vaak|dikwijls"]]\noff_scale = ["weet niet"]'
    )
    (tmp_path / "en.toml").write_text('opposites = [["dull", "lively"]]')
    assert order_words(["Vaak", "Nooit", "Soms"]) is None
    monkeypatch.setenv("ORDIM_WORDS", str(tmp_path))
    assert order_words(["Vaak", "Nooit", "Soms"]) == ["Nooit", "Soms", "Vaak"]
    assert order_words(["Lively", "Very dull", "Dull"]) == ["Very dull", "Dull", "Lively"]
    assert is_off_scale("Weet niet")


@pytest.mark.parametrize(
    "text", ['scale = [["a", "b"]]', 'scales = ["a", "b"]', "scales = [", 'times = [["a", "b"]]']
)
def test_a_faulty_word_list_is_named(tmp_path, monkeypatch, text):
    (tmp_path / "nl.toml").write_text(text)
    monkeypatch.setenv("ORDIM_WORDS", str(tmp_path))
    with pytest.raises(InputError, match=r"nl\.toml"):
        is_off_scale("anything")
