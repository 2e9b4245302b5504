"""Whatever a survey holds beside its answers comes back with the scores."""

import csv
import datetime
import shutil
import subprocess
import zipfile
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from ordim.survey.answers.codebook import Codebook
from ordim.survey.reading import read_survey
from ordim.survey.writing.scores import SUFFIXES, write_with_ids, write_with_scores

N = 60
IDS = {
    "household": [f"{k // 20 + 1}.{k % 20 + 1}" for k in range(N)],
    "phone": [f"+4479{k:08d}" for k in range(N)],
    "spaced": [f"+44 (0)79 {k:06d}" for k in range(N)],
    "serial": [f"{k + 10}E{k % 9 + 1}" for k in range(N)],
    "agent": [f"{k:03d}" for k in range(N)],
    "site": ["01", "02", "03"] * (N // 3),
    "card": [str(-(2**60) - k) for k in range(N)],
    "id": [f"7.{k + 10}" for k in range(N)],
}
needs_pspp = pytest.mark.skipif(shutil.which("pspp") is None, reason="PSPP is not installed")


def written(source, path, **reading):
    """Write a survey with a score, and give the notes as one text."""
    survey = read_survey(source, **{"items": "q1:q6", **reading})
    return " ".join(write_with_scores(survey, pd.DataFrame({"score": np.arange(N) / 7}), path))


def raw(path):
    read = pyreadstat.read_sav if path.suffix == ".sav" else pyreadstat.read_dta
    return read(path, user_missing=True, disable_datetime_conversion=True)


def cells(path):
    """A file's columns as lists, read without ordim."""
    if path.suffix in (".sav", ".dta"):
        return raw(path)[0].to_dict("list")
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".xlsx":
        rows = (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_name("Sheet1" if path.stem == "in" else "Data", load_merged_cells=False)
            .to_python()
        )
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))
    return {name: list(column) for name, *column in zip(*rows, strict=True)}


def save(frame, path):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            sheet, hours = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
            for j, (name, column) in enumerate(frame.items()):
                given = [None if pd.isna(cell) else cell for cell in column]
                sheet.write_column(0, j, [name, *given], hours if column.dtype.kind == "m" else None)
    elif path.suffix in (".sav", ".dta"):
        (pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta)(frame, path)
    elif path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, index=False)
    return path


def pspp(commands, folder):
    (folder / "job.sps").write_text(commands, encoding="utf-8")
    run = subprocess.run(["pspp", "-O", "format=csv", "job.sps"], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0 and "warning" not in run.stdout + run.stderr, run.stdout
    return run.stdout


@pytest.mark.parametrize("source", [".csv", ".xlsx", ".sav", ".dta", ".parquet"])
def test_ids_come_back_from_every_format_in_every_format(source, codes, tmp_path):
    path = save(codes.assign(**IDS), tmp_path / f"in{source}")
    for suffix in SUFFIXES:
        written(path, tmp_path / f"out{suffix}")
        back = cells(tmp_path / f"out{suffix}")
        assert {name: back[name] for name in IDS} == IDS, suffix


@pytest.mark.parametrize("kind", [kind for kind in IDS if kind != "site"])
def test_the_ids_beside_the_scores_are_spelt_as_in_the_file(kind, codes, tmp_path):
    survey = read_survey(save(codes.assign(id=IDS[kind]), tmp_path / "in.csv"), items="q1:q6")
    some = survey.take(np.arange(N) >= 5)
    assert not write_with_ids(some, pd.DataFrame({"score": np.ones(N - 5)}), tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv")["id"] == IDS[kind][5:]


def test_long_numbers_are_written_out(codes, tmp_path):
    ids = 114012345678 + 13 * np.arange(N)
    path = save(codes.assign(id=ids, card=ids * 10**4 + 1, sum=ids + 0.5), tmp_path / "in.sav")
    write_with_ids(read_survey(path), pd.DataFrame({"score": np.ones(N)}), tmp_path / "ids.csv")
    for suffix in (".csv", ".xlsx", ".dta"):
        written(path, tmp_path / f"out{suffix}")
    back = cells(tmp_path / "out.csv")
    assert cells(tmp_path / "ids.csv")["id"] == back["id"] == list(map(str, ids))
    assert back["sum"][0] == "114012345678.5"
    assert back["card"][0] == cells(tmp_path / "out.xlsx")["card"][0] == "1140123456780001"
    assert raw(tmp_path / "out.dta")[1].original_variable_types["id"] == "%13.0f"


def test_numbers_keep_their_spelling_as_text_and_stay_numbers_elsewhere(codes, tmp_path):
    others = {"price": ["1.50", "2.25", "NA"] * 20, "small": ["1e-05", "0.5", "3.0"] * 20}
    path = save(codes.assign(**others), tmp_path / "in.csv")
    for suffix in (".csv", ".sav"):
        written(path, tmp_path / f"out{suffix}")
    assert cells(path).items() <= cells(tmp_path / "out.csv").items()
    data, meta = raw(tmp_path / "out.sav")
    np.testing.assert_array_equal(data[list(others)][:3], [[1.5, 1e-5], [2.25, 0.5], [np.nan, 3]])
    assert meta.original_variable_types["price"] == "F8.2"


def test_an_apostrophe_is_named_and_only_text_files_need_one(codes, tmp_path):
    texts = ["=1+1", "@ann", "-Mx3_a", "+1-2", "--", "<r><f>1</f></r>"]
    frame = codes.assign(key=texts * 10)
    assert "texts in key of" in written(frame, tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv")["key"][:6] == [*(f"'{text}" for text in texts[:4]), *texts[4:]]
    for suffix in (".xlsx", ".sav", ".dta", ".parquet"):
        assert not written(frame, tmp_path / f"out{suffix}")
        assert cells(tmp_path / f"out{suffix}")["key"][:6] == texts
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_accents_follow_a_byte_order_mark(codes, tmp_path):
    written(codes.assign(žár="é")[["žár", *codes]], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith('\ufeff"žár"'.encode())
    assert (
        pd.read_csv(tmp_path / "out.csv")["žár"][0] == read_survey(tmp_path / "out.csv").data["žár"][0] == "é"
    )


def test_a_workbook_keeps_its_types(codes, tmp_path):
    frame = codes.assign(
        when=pd.date_range("2024-01-01", periods=N, freq="12h"),
        took=pd.Timedelta(hours=30, minutes=15),
        agreed=[True, False] * 30,
        text=["12", "13"] * 30,
        mixed=[1.5, "none", None] * 20,
    )
    path = save(frame, tmp_path / "in.xlsx")
    for suffix in SUFFIXES:
        written(path, tmp_path / f"out{suffix}")
    assert cells(path).items() <= cells(tmp_path / "out.xlsx").items()
    assert cells(tmp_path / "out.csv")["took"][0] == "30:15:00"
    assert cells(tmp_path / "out.sav")["took"][0] == 108_900
    for back in (pyreadstat.read_sav(tmp_path / "out.sav")[0], pd.read_parquet(tmp_path / "out.parquet")):
        assert list(back["when"]) == list(frame["when"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_frame_keeps_its_index_and_its_types(suffix, codes, tmp_path):
    frame = codes.assign(
        count=pd.Series([1, None] * 30, dtype=object),
        big=pd.array([2**60 + 1, None] * 30, dtype="Int64"),
        pay=[Decimal("1.10"), None] * 30,
        day=[datetime.date(2024, 2, 29), None] * 30,
        clock=[datetime.time(1, 2, 3), None] * 30,
        band=pd.cut(np.arange(N), 2),
        ticks=[["a", "b"], []] * 30,
        endless=[np.inf, 1e300] * 30,
    ).set_axis(pd.Index(IDS["agent"], name="agent"))
    written(frame, tmp_path / f"out{suffix}")
    first = {name: column[0] for name, column in cells(tmp_path / f"out{suffix}").items()}
    day = {".sav": 13_928_544_000, ".dta": 23_435}.get(suffix, "2024-02-29")
    clock = {".sav": 3723, ".dta": 3_723_000}.get(suffix, "01:02:03")
    assert (first["agent"], str(first["big"]), float(first["pay"])) == ("000", str(2**60 + 1), 1.1)
    assert first["count"] == ("1" if "sv" in suffix else 1)
    assert day in (first["day"], str(first["day"])) and clock in (first["clock"], str(first["clock"]))


@pytest.mark.parametrize("suffix", [".sav", ".dta", ".parquet", ".xlsx"])
def test_whole_numbers_with_blanks_stay_numbers(suffix, codes, tmp_path):
    frame = codes.assign(minutes=[np.nan, *range(1, N)])
    labels = {"q1": {1: "Never", 5: "Always"}}
    frame.astype("Int8").to_stata(tmp_path / "in.dta", write_index=False, value_labels=labels)
    written(tmp_path / "in.dta", tmp_path / f"out{suffix}")
    back = cells(tmp_path / f"out{suffix}")
    assert back["minutes"][1:] == list(range(1, N)) and {1, 5} <= set(back["q1"])


@pytest.fixture
def timed(codes, tmp_path):
    """An SPSS file with a duration, and with dates of which one is a missing code and one impossible."""
    frame = codes.assign(took=108_900.0, born=[13_803_609_600, -99, 1e14] * 20, share=0.00005, town="Brno")
    frame.loc[0, "town"] = "Brno".ljust(20)
    pyreadstat.write_sav(
        frame,
        tmp_path / "in.sav",
        file_label="Wave 1",
        note=["Field notes"],
        variable_format={"took": "TIME10", "born": "ADATE10", "share": "F9.5"},
        variable_display_width={"took": 14},
        missing_ranges={"born": [-99]},
    )
    return tmp_path / "in.sav"


def test_spss_values_and_formats_pass_through(timed, tmp_path):
    assert not written(timed, tmp_path / "out.sav")
    (before, old), (after, new) = raw(timed), raw(tmp_path / "out.sav")
    pd.testing.assert_frame_equal(after[list(before)], before)
    assert old.original_variable_types.items() <= new.original_variable_types.items()
    assert (new.file_label, new.notes, new.missing_ranges) == ("Wave 1", ["Field notes"], old.missing_ranges)
    assert new.variable_display_width["took"] == 14


def test_spss_dates_and_durations_reach_the_other_formats(timed, tmp_path):
    notes = {suffix: written(timed, tmp_path / f"out{suffix}") for suffix in SUFFIXES}
    text, book, stata = (cells(tmp_path / f"out{suffix}") for suffix in (".csv", ".xlsx", ".dta"))
    assert (text["took"][0], text["born"][:3]) == ("30:15:00", ["2020-03-15", "-99", "100000000000000"])
    assert book["took"][0] == datetime.timedelta(hours=30.25)
    assert book["born"][:2] == [datetime.date(2020, 3, 15), -99]
    assert (stata["took"][0], stata["born"][:2]) == (108_900_000, [21_989, "a"])
    assert "took counts milliseconds" in notes[".dta"] and "the file's notes" in notes[".dta"]
    assert "born are blank" in notes[".parquet"] and "'Wave 1'" in notes[".csv"]


def test_stata_values_and_formats_pass_through(codes, tmp_path):
    formats = {"month": "%tm", "quarter": "%tq", "day": "%tdDD/NN/CCYY", "stamp": "%tcDDmonCCYY_HH:MM:SS"}
    frame = codes.assign(month=721.0, quarter=241.0, day=[21_900.0, "a"] * 30, stamp=1_900_000_000_123.0)
    path = tmp_path / "in.dta"
    pyreadstat.write_dta(frame, path, "Wave 1", variable_format=formats, missing_user_values={"day": ["a"]})
    for suffix in SUFFIXES:
        written(path, tmp_path / f"out{suffix}")
    after, meta = raw(tmp_path / "out.dta")
    pd.testing.assert_frame_equal(after[list(frame)], frame)
    assert formats.items() <= meta.original_variable_types.items() and meta.file_label == "Wave 1"
    expected = ["2020-02-01", "2020-04-01", "2019-12-17", "2020-03-16 17:46:40.123"]
    assert [cells(tmp_path / "out.csv")[name][0] for name in formats] == expected
    spss = pyreadstat.read_sav(tmp_path / "out.sav")[0]
    assert [str(spss[name][0])[:19] for name in formats] == [text[:19] for text in expected]
    assert pd.isna(spss["day"][1])


@needs_pspp
def test_weight_by_is_kept_for_spss_and_named_for_the_others(codes, tmp_path):
    save(codes.assign(essay="x" * 700, town="Olomouc-Holice", w=3.0, last=1.0), tmp_path / "plain.sav")
    sets = "MRSETS /MDGROUP NAME=$ticks VARIABLES=q1 q2 VALUE=1."
    pspp(f"GET FILE='plain.sav'.\nWEIGHT BY w.\n{sets}\nSAVE OUTFILE='in.sav'.\n", tmp_path)
    assert "multiple response sets (ticks)" in written(tmp_path / "in.sav", tmp_path / "out.sav")
    assert f"score,{3 * N}.00," in pspp("GET FILE='out.sav'.\nDESCRIPTIVES score.\n", tmp_path)
    assert "WEIGHT BY w" in written(tmp_path / "in.sav", tmp_path / "out.dta")


def test_stata_counts_characters_and_takes_any_letters(codes, tmp_path):
    kept = ["größe", "年齢", "я" * 32, "_merge", "A1", "a1"]
    frame = codes.assign(**dict.fromkeys([*kept, "_se", "q²", "мой возраст", "x" * 40], 1.0))
    assert "4 column names" in written(frame, tmp_path / "names.dta")
    assert list(pd.read_stata(tmp_path / "names.dta"))[6:-1] == [
        *kept,
        "se",
        "q2_2",
        "мой_возраст",
        "x" * 32,
    ]
    pyreadstat.write_sav(codes, tmp_path / "in.sav", column_labels={"q1": "ж" * 80, "q2": "ж" * 81})
    assert "labels of q2 were cut" in written(tmp_path / "in.sav", tmp_path / "out.dta")
    assert raw(tmp_path / "out.dta")[1].column_labels[:2] == ["ж" * 80] * 2


def test_stata_value_labels_have_valid_names_of_their_own(codes, tmp_path):
    names = ["z11", *(f"filler{k}" for k in range(10)), "z1", "y" * 32]
    labels = {name: {1: f"one of {name}"} for name in names}
    pyreadstat.write_sav(
        codes.assign(**dict.fromkeys(names, 1.0)), tmp_path / "in.sav", variable_value_labels=labels
    )
    written(tmp_path / "in.sav", tmp_path / "out.dta")
    with pd.read_stata(tmp_path / "out.dta", iterator=True) as reader:
        assert reader.value_labels() == labels


@pytest.fixture
def worded(words, tmp_path):
    words.loc[:3, "q1"] = ["Don't know", "Prefer not to say", "Don't know", "Strongly agree"]
    words.loc[0, "q2"] = "Prefer not to say"
    return save(words.assign(region=["North", "South"] * 30, agreed=["Yes", "No"] * 30), tmp_path / "in.csv")


def test_worded_answers_become_ordered_codes_in_spss(worded, words, agreement, tmp_path):
    first, *others = read_survey(worded, items="q1:q4").codebook.items
    written(
        worded, tmp_path / "out.sav", items=None, codebook=Codebook((replace(first, reversed=True), *others))
    )
    data, meta = raw(tmp_path / "out.sav")
    for name in words:
        labels = meta.variable_value_labels[name]
        assert [labels[k] for k in range(1, 6)] == agreement and meta.variable_measure[name] == "ordinal"
        assert list(data[name].map(labels).fillna("")) == list(words[name].fillna(""))
    assert data["q1"][1] == data["q2"][0]
    assert list(pyreadstat.read_sav(tmp_path / "out.sav")[0]["q1"][:4].fillna(0)) == [0, 0, 0, 5]
    assert (data["region"][0], data["agreed"][0]) == ("North", "Yes")


def test_worded_answers_become_ordered_codes_in_stata(worded, codes, agreement, tmp_path):
    written(worded, tmp_path / "out.dta")
    np.testing.assert_array_equal(
        pd.read_stata(tmp_path / "out.dta", convert_categoricals=False)["q3"], codes["q3"]
    )
    assert list(pd.read_stata(tmp_path / "out.dta")["q3"].cat.categories) == agreement
    data, meta = raw(tmp_path / "out.dta")
    assert data["q1"][0] in "ab" and meta.variable_value_labels["q1"][data["q1"][0]] == "Don't know"


@needs_pspp
def test_pspp_analyses_worded_answers_with_many_kinds_of_refusal(words, codes, tmp_path):
    codebook = read_survey(words).codebook
    words.loc[:4, "q1"] = ["Don't know", "Prefer not to say", "Not applicable", "-9", "oops"]
    written(words, tmp_path / "out.sav", items=None, codebook=codebook)
    valid = codes["q1"][5:].dropna()
    shown = pspp("GET FILE='out.sav'.\nDESCRIPTIVES q1.\nFREQUENCIES q1.\n", tmp_path)
    assert f"q1,{len(valid)},{valid.mean():.2f}" in shown and "oops,1" in shown and "-9,1" in shown


def test_numeric_items_get_their_level_and_missing_codes_in_spss(codes, tmp_path):
    codes.loc[:2, "q1"] = 99
    written(save(codes, tmp_path / "in.csv"), tmp_path / "out.sav")
    data, meta = raw(tmp_path / "out.sav")
    assert (data["q1"][0], meta.missing_ranges["q1"]) == (99, [{"lo": 99, "hi": 99}])
    assert (meta.variable_measure["q1"], meta.variable_measure["score"]) == ("ordinal", "scale")
