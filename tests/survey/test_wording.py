from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest

from ordim.core.errors import InputError
from ordim.survey.reading import read_survey
from ordim.survey.words.vocabulary import fold, languages, words
from ordim.survey.words.wording import (
    answer_codes,
    continues_scale,
    is_off_scale,
    is_scale_wording,
    is_unsure,
    missing_middle,
    order_words,
)

SCALES = (Path(__file__).parent / "data" / "scales.txt").read_text(encoding="utf-8").splitlines()


def test_common_scales_are_ordered_from_least_to_most():
    for scale in (line.split("|") for line in SCALES):
        assert order_words(sorted(scale)) == scale
        assert order_words([answer.upper() for answer in scale[::-1]]) == [answer.upper() for answer in scale]
        assert not any(map(is_off_scale, scale))


def test_unused_answers_never_make_the_order_wrong():
    for scale in (line.split("|") for line in SCALES):
        for size in range(3, len(scale)):
            for used in map(list, combinations(scale, size)):
                assert order_words(sorted(used)) in (used, None)


def test_answers_from_unrelated_scales_have_no_order():
    for answers in ("Setuju|Souvent|Çok iyi", "非常满意|经常|不重要", "Zelden|Mee eens|Zeer goed"):
        assert order_words(answers.split("|")) is None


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
        "No car|Red car|Fast car",
        "About 2 weeks|About 3 months|About 5 days",
        "1/4 of the time|1/2 of the time|3/4 of the time",
        "Never|2-3 months ago|4-12 months ago",
        "500-900|1k-2k|3k-4k",
        "A little|Some|A lot|Unable to do",
        "非常满意|比较满意|满意|不满意",
        "没有|有点不安|非常不安",
        "Çok memnun değilim|Memnun değilim|Memnunum",
        "a) Red|b) Green|c) Blue",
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
        ("Zdecydowanie nie|Raczej nie|Raczej tak|Zdecydowanie tak", 2),
        ("Kesinlikle katılıyorum|Katılıyorum|Katılmıyorum", 2),
        ("1 - 非常不同意|2 - 不同意|3 - 同意|4 - 非常同意", 2),
        ("Not at all|Slightly|Very|Extremely", None),
        ("No|Maybe|Yes", None),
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


@pytest.mark.parametrize("codes", ["L001|L002|L005", "AO01|AO02|AO10", "A1|A2|A10"])
def test_limesurvey_codes_run_as_their_numbers(codes):
    assert order_words(codes.split("|")[::-1]) == codes.split("|")
    assert answer_codes([*codes.split("|"), "B7"]) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KATILIYORUM", "katılıyorum"),
        ("Źle, mało", "zle malo"),
        ("أوافـقُ", "اوافق"),
        ("매우 그렇다", "매우그렇다"),
        ("ﾃﾞｰﾀ", "データ"),
    ],
)
def test_spellings_of_one_word_fold_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(("one", "other"), [("かき", "かぎ"), ("ดี", "ดู"), ("안", "않")])
def test_marks_that_make_another_word_are_kept(one, other):
    assert fold(one) != fold(other)


def test_no_language_takes_the_midpoint_or_degree_of_another_for_no_answer():
    no_answer = words("off_scale") | words("off_scale_starts") | words("unsure")
    for key in ("midpoints", "negations", "slight", "moderate", "strong", "never"):
        assert not words(key) & no_answer


def test_every_language_has_only_the_lists_that_english_explains():
    english, *others = languages()
    assert all(language.lists.keys() <= english.lists.keys() for language in others)


def test_short_words_of_other_languages_do_not_make_english_a_rating():
    assert not any(map(is_scale_wording, ["IT department", "Best Buy", "Car"]))
    assert all(map(is_scale_wording, ["Très motivé", "Sangat ramah", "比较喜欢"]))


def test_an_unsure_answer_is_off_the_scale_and_a_true_midpoint_is_not():
    unsure = [
        "Nie mam zdania",
        "Затрудняюсь ответить",
        "Fikrim yok",
        "Geen mening",
        "Senza opinione",
        "C.不确定",
    ]
    assert all(is_unsure(answer) and is_off_scale(answer) for answer in unsure)
    midpoints = ["Kararsızım", "Ragu-ragu", "どちらともいえない", "Kararsızım / Fikrim yok"]
    assert not any(map(is_off_scale, midpoints))


@pytest.mark.parametrize(
    ("answer", "others", "is_on_scale"),
    [
        ("Never heard of this", "Know of it but never use it|Use it occasionally|Use it regularly", True),
        ("Never heard of this", "Very unfavourable|Unfavourable|Favourable|Very favourable", False),
        ("Tidak tahu", "Kurang tahu|Tahu|Sangat tahu", True),
        ("不清楚", "比较清楚|非常清楚", True),
        ("不清楚", "不满意|满意|非常满意", False),
        ("Don't know", "Not at all|A little|A lot", False),
        ("Not really sure", "Not at all|Somewhat|Very", False),
        ("N/A", "SD|D|A|SA", False),
        ("NA", "Muito insatisfeito|Insatisfeito", False),
        ("Unsure/Neutral", "Disagree|Agree", False),
    ],
)
def test_the_other_answers_show_whether_a_phrase_is_on_the_scale(answer, others, is_on_scale):
    assert is_off_scale(answer)
    assert continues_scale(answer, others.split("|")) == is_on_scale


def test_off_scale_answers():
    assert all(
        map(
            is_off_scale,
            ["-oth-", "UNK", "NI", "NASK", "ASKU", "(跳过)", "(空)", "わからない", "Vet ej", "n.v.t."],
        )
    )
    assert not any(map(is_off_scale, ["Ni", "Nie", "Ne", "Mai", "空调"]))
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
    (tmp_path / "et.toml").write_text('scales = [["harva", "vahel", "sageli|tihti"]]\noff_scale = ["ei tea"]')
    (tmp_path / "en.toml").write_text('opposites = [["dull", "lively"]]')
    assert order_words(["Tihti", "Harva", "Vahel"]) is None
    monkeypatch.setenv("ORDIM_WORDS", str(tmp_path))
    assert order_words(["Tihti", "Harva", "Vahel"]) == ["Harva", "Vahel", "Tihti"]
    assert order_words(["Lively", "Very dull", "Dull"]) == ["Very dull", "Dull", "Lively"]
    assert is_off_scale("Ei tea")


@pytest.mark.parametrize(
    "text", ['scale = [["a", "b"]]', 'scales = ["a", "b"]', "scales = [", 'times = [["a", "b"]]']
)
def test_a_faulty_word_list_is_named(tmp_path, monkeypatch, text):
    (tmp_path / "nl.toml").write_text(text)
    monkeypatch.setenv("ORDIM_WORDS", str(tmp_path))
    with pytest.raises(InputError, match=r"nl\.toml"):
        is_off_scale("anything")


def test_a_gender_ending_is_no_second_wording():
    answers = ["Muy insatisfecho/a", "Ni satisfecho/a ni insatisfecho/a"]
    assert order_words(answers[::-1]) in (answers, None)
