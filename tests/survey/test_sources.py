import re
import zipfile
from csv import QUOTE_ALL

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from ordim.core.errors import InputError
from ordim.survey.formats import archives, contents
from ordim.survey.reading import read_survey


def places(survey):
    """The answers as 1, 2, … with NaN for a blank."""
    return survey.answers.apply(lambda column: column.cat.codes.replace(-1, np.nan) + 1).to_numpy(float)


def csv(frame, **options):
    return frame.to_csv(index=False, float_format="%g", lineterminator="\n", **options)


def with_line(text, k, line):
    lines = text.splitlines()
    return "\n".join([*lines[:k], line, *lines[k:]]) + "\n"


VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "upper case": str.upper,
    "cells as formulas": lambda text: re.sub(r"[^,\n]+", r'="\g<0>"', text),
    "a title": lambda text: "Staff survey\nExported:,2024-03-01\n\n" + text,
    "a title with commas": lambda text: "Staff, spring, 2024, all sites\n" + text,
    "a footnote": lambda text: text + "\nSource: our own survey\n",
    "a padded title": lambda text: "Staff survey,,,,,,\n,,,,,,\n" + text,
    "a sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "group names above": lambda text: ",Part one,,,Part two,,\n" + text,
    "units below": lambda text: with_line(text, 1, ",-,-,-,-,-,-"),
    "a blank line": lambda text: with_line(text, 5, ""),
    "an empty row": lambda text: with_line(text, 5, ",,,,,,"),
    "the header again": lambda text: with_line(text, 20, text.splitlines()[0]),
    "padding below": lambda text: text + ",,,,,,\n,,,,,,\n\n",
    "totals below": lambda text: text + "Total,170,180,190,175,185,195\n",
    "a separator after each row": lambda text: text.replace("\n", ",\n"),
    "rows without their last blanks": lambda text: text.replace(",\n", "\n"),
}


@pytest.mark.parametrize("change", VARIANTS)
def test_ordinary_variants_give_the_same_answers(change, codes, words, write):
    for frame in (codes, words):
        survey = read_survey(write(VARIANTS[change](csv(frame.rename_axis("id").reset_index()))))
        assert [name.lower() for name in survey.answers] == list(codes)
        np.testing.assert_array_equal(places(survey), codes)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("question", ["q", "J'aime l'école ", "The students' view, part ", "How is 'part' "])
@pytest.mark.parametrize(
    "scale",
    [
        "Pas du tout d'accord|Pas d'accord|Ni d'accord ni pas d'accord|D'accord|Tout à fait d'accord",
        "1 - No, never|2 - No, Rarely|3 - Yes, at times|4 - Yes, Often|5 - Yes, always",
        "Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly",
    ],
)
def test_punctuation_in_answers_is_no_separator_or_quote(separator, question, scale, codes, write):
    frame = codes.map(dict(enumerate(scale.split("|"), 1)).get)
    frame.columns = [f"{question}{letter}" for letter in "abcdef"]
    survey = read_survey(write(csv(frame, sep=separator)))
    assert list(survey.answers) == list(frame)
    np.testing.assert_array_equal(places(survey), codes)


@pytest.mark.parametrize(
    "options", [{"quotechar": "'", "quoting": QUOTE_ALL}, {"sep": " ", "decimal": ",", "quoting": QUOTE_ALL}]
)
def test_single_quotes_and_spaces_between_quotes(options, codes, write):
    text = codes.to_csv(index=False, **options)
    np.testing.assert_array_equal(places(read_survey(write(text))), codes)


def test_a_quoted_line_break_between_tabs_adds_no_respondent(codes, write):
    frame = codes.iloc[:, :3].assign(comment=["one\ntwo", "", "see example.org/a,b"] * 20)
    survey = read_survey(write("Staff survey\nExported\ttoday\n" + csv(frame, sep="\t")))
    np.testing.assert_array_equal(places(survey), codes.iloc[:, :3])


@pytest.mark.parametrize("separator", [";", ","])
def test_decimal_commas(separator, codes, write):
    text = codes.assign(weight=[0.5, 1.125] * 30).to_csv(index=False, sep=separator, decimal=",")
    survey = read_survey(write(text), weight="weight")
    np.testing.assert_array_equal(places(survey), codes)
    assert list(survey.weights[:2]) == [0.5, 1.125]


def test_a_comma_that_may_mark_thousands_is_refused(codes, write):
    with pytest.raises(InputError, match="'1,125', whose comma"):
        read_survey(write(csv(codes.assign(weight="1,125"))), weight="weight")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1250"])
def test_encodings(encoding, codes, write):
    scale = ["Rozhodně nesouhlasím", "Spíše nesouhlasím", "Napůl", "Spíše souhlasím", "Rozhodně souhlasím"]
    survey = read_survey(write(csv(codes.map(dict(enumerate(scale, 1)).get)), encoding=encoding))
    assert list(survey.answers["q1"].cat.categories) == scale


@pytest.mark.parametrize(
    "scale", ["Very\xa0poor|Poor|Fair|Good|Very\xa0good\xa0", "Péssimo|Ruim|Regular|Bom|Ótimo"]
)
def test_windows_text_with_few_accents_or_only_no_break_spaces(scale, codes, write):
    text = csv(codes.map(dict(enumerate(scale.split("|"), 1)).get))
    np.testing.assert_array_equal(places(read_survey(write(text, encoding="cp1252"))), codes)


def test_a_refusal_names_an_encoding_that_was_guessed(codes, write):
    text = csv(codes.map(dict(enumerate(["café", "thé", "bière", "eau", "lait"], 1)).get))
    with pytest.raises(InputError, match=r"not certain.*use `encoding`"):
        read_survey(write(text, encoding="cp1252"))


def test_a_named_encoding_is_used_or_refused(codes, write):
    path = write(csv(codes.rename(columns={"q1": "ąžuolas"})), encoding="cp1257")
    assert read_survey(path, encoding="cp1257").answers.columns[0] == "ąžuolas"
    with pytest.raises(InputError, match="not text in utf-8"):
        read_survey(path, encoding="utf-8")


def test_a_blank_respondent_without_an_id_keeps_the_row(codes, write):
    codes.iloc[[3, -1]] = np.nan
    np.testing.assert_array_equal(places(read_survey(write(csv(codes)))), codes)


def test_a_file_without_a_header(codes, write):
    survey = read_survey(write(csv(codes, header=False)))
    assert survey.answers.columns[0] == "V1"
    np.testing.assert_array_equal(places(survey), codes)


def test_items_that_are_only_numbered(codes, write):
    survey = read_survey(write(csv(codes.set_axis(range(1, 7), axis=1))))
    np.testing.assert_array_equal(places(survey), codes)


@pytest.mark.parametrize("n_header_rows", [2, 3])
def test_qualtrics_headers(n_header_rows, codes, write):
    names = ["ResponseId", "Q1_1", "Q1_2", "Q1_3", "Q2_1", "Q2_2", "Q2_2"]
    texts = ["Response ID", *(f"How much\ndo you like {k // 3}? - Row {k}" for k in range(6))]
    imports = [f'{{"ImportId":"QID{k}"}}' for k in range(7)]
    body = codes.astype("Int64").astype(object).rename(index="R_{}".format).reset_index().to_numpy()
    rows = [*[names, texts, imports][:n_header_rows], *body]
    survey = read_survey(write(csv(pd.DataFrame(rows), header=False)), battery="1,2")
    assert list(survey.answers)[-2:] == ["Q2_2#1", "Q2_2#2"]
    assert survey.labels["Q1_2"] == "How much do you like 0? - Row 1"
    assert survey.short_labels["Q1_2"] == "Row 1"
    assert survey.ids.iloc[0] == "R_0"
    np.testing.assert_array_equal(places(survey), codes)


def test_surveymonkey_headers(codes, words, write):
    header = "RespondentID,Do you agree?,,,,,,Gender\n,Tea,Coffee,Milk,Juice,Water,Beer,Response\n"
    body = csv(words.assign(gender="Female").rename_axis("id").reset_index(), header=False)
    survey = read_survey(write(header + body))
    assert list(survey.data) == ["RespondentID", "Tea", "Coffee", "Milk", "Juice", "Water", "Beer", "Gender"]
    assert survey.labels["Milk"] == "Do you agree? [Milk]"
    np.testing.assert_array_equal(places(survey), codes)


def test_questions_that_sound_like_answers_are_a_header(words, write):
    text = "a,b,c\nI am very happy,I never sleep,Not at all bad\n" + csv(words.iloc[:, :3], header=False)
    survey = read_survey(write(text))
    assert len(survey.answers) == 60 and survey.labels["a"] == "I am very happy"


def test_names_that_look_like_markup_stay_names(codes, write):
    names = ["<script>alert(1)</script>", "=1+1", "$5-$10", "<img src=x>", "a & b", "x < y"]
    assert read_survey(write(csv(codes.set_axis(names, axis=1)))).labels == dict(
        zip(names, names, strict=True)
    )


def test_a_first_respondent_with_odd_answers_is_no_header(words, write):
    words.iloc[0] = ["Don't know", None, "N/A", "Don't know", None, None]
    assert len(read_survey(write(csv(words.assign(remark=["I was in a hurry", *[None] * 59])))).answers) == 60


def test_ids_keep_their_zeros_and_digits(codes, write):
    ids = [f"{k:03}" for k in range(60)]
    assert list(read_survey(write(csv(codes.assign(id=ids)))).ids) == ids


def test_every_format_gives_the_same_coding(codes, words, agreement, tmp_path):
    labels = {name: dict(enumerate(agreement, 1)) for name in codes}
    codes.to_csv(tmp_path / "a.csv", index=False)
    words.to_excel(tmp_path / "a.xlsx", index=False)
    codes.to_parquet(tmp_path / "a.parquet")
    pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_value_labels=labels)
    pyreadstat.write_xport(codes, tmp_path / "a.xpt")
    for version in (12, 14):
        pyreadstat.write_dta(
            codes, tmp_path / f"a{version}.dta", variable_value_labels=labels, version=version
        )
    (tmp_path / "parts").mkdir()
    for k in range(12):
        codes[5 * k : 5 * k + 5].to_parquet(tmp_path / "parts" / f"part.{k}.parquet")
    for path in tmp_path.iterdir():
        answers = read_survey(path).coded()
        assert answers.names == list(codes)
        np.testing.assert_array_equal(answers.values(), codes, err_msg=path.name)


def test_labels_and_declared_codes(spss, agreement):
    survey = read_survey(spss)
    assert list(survey.answers["q1"].cat.categories) == agreement
    assert pd.isna(survey.answers["q1"][0]) and survey.data["q1"][0] == 8
    assert survey.labels["q2"] == "Statement number 2"
    assert "'Would not say' (1 cell)" in survey.notes[-1]


def test_an_old_stata_file_in_a_legacy_encoding(codes, tmp_path):
    codes.to_stata(
        tmp_path / "a.dta", version=114, write_index=False, variable_labels={"q1": "Größe für Bürger"}
    )
    assert read_survey(tmp_path / "a.dta").labels["q1"] == "Größe für Bürger"


def test_sheets(codes, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["About this file"]}).to_excel(book, sheet_name="Notes", index=False)
        codes.to_excel(book, sheet_name="Wave 1", index=False, startrow=2, startcol=1)
        codes[:30].to_excel(book, sheet_name="Wave 2", index=False)
    np.testing.assert_array_equal(places(read_survey(path)), codes)
    assert "'Wave 2'" in read_survey(path).notes[0]
    assert len(read_survey(path, sheet="wave 2").answers) == len(read_survey(path, sheet=3).answers) == 30
    with pytest.raises(InputError, match=r"no sheet 'Data'.*'Wave 1'"):
        read_survey(path, sheet="Data")


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "parquet"])
def test_a_truncated_or_wrong_typed_file_is_refused(suffix, codes, tmp_path, write):
    path = tmp_path / f"a.{suffix}"
    writers = {"xlsx": pd.DataFrame.to_excel, "sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}
    writers.get(suffix, pd.DataFrame.to_parquet)(codes, path)
    whole = path.read_bytes()
    assert len(read_survey(write(whole, "misnamed.csv")).answers) == 60
    for content in (whole[: len(whole) * 3 // 4], whole[:40], b"just some text\n" * 30):
        with pytest.raises(InputError, match=f"Cannot read .*a.{suffix}: it is not a whole"):
            read_survey(write(content, path.name))


def test_a_truncated_sas_transport_file_is_refused(codes, tmp_path, write):
    pyreadstat.write_xport(codes, tmp_path / "a.xpt")
    with pytest.raises(InputError, match="cut off"):
        read_survey(write((tmp_path / "a.xpt").read_bytes()[:-500], "a.xpt"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b,c\n", "no rows"),
        ("a,b,c\n1,2,3\n2,3,4\n1,2", "cut off"),
        ('a,b,c\n1,2,3\n2,3,"so\n1,2,3\n', "line 3 never closes"),
        ("a,b,c\n" + "1,2,3\n" * 9 + "2,3,4,5\n1,2,3\n", "line 11 has 4 cells"),
        ("<!DOCTYPE html><p>Sign in</p>", "HTML"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    ],
)
def test_a_broken_text_file_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read_survey(write(content))


def test_a_missing_file_or_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_survey(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder without Parquet"):
        read_survey(tmp_path)


def test_limits(codes, tmp_path, write, monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        read_survey(pd.DataFrame(np.ones((2, 20_001))))
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        read_survey(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        read_survey(tmp_path / "large.xlsx")
    monkeypatch.setattr(contents, "MAX_ROWS", 50)
    with pytest.raises(InputError, match="60 rows, and the limit is 50"):
        read_survey(write(csv(codes)))
