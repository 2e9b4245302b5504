import bz2
import gzip
import io
import lzma
import tempfile
import zipfile

import numpy as np
import pyreadstat
import pytest

from ordim.core.errors import InputError
from ordim.survey.formats import archives
from ordim.survey.reading import read_survey


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in files.items():
            archive.writestr(name, each)
    return content.getvalue()


@pytest.fixture
def text(codes):
    return codes.to_csv(index=False).encode()


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet", "a.sav", "a.dta", "a.xpt"])
def test_the_one_export_among_other_files(name, codes, text, tmp_path, write):
    path = tmp_path / name
    writers = {
        ".xlsx": lambda: codes.to_excel(path, index=False),
        ".parquet": lambda: codes.to_parquet(path),
        ".sav": lambda: pyreadstat.write_sav(codes, path),
        ".dta": lambda: pyreadstat.write_dta(codes, path, version=12),
        ".xpt": lambda: pyreadstat.write_xport(codes, path),
    }
    writers.get(path.suffix, lambda: codes.to_csv(path, index=False))()
    others = [
        "__MACOSX/export/._a.csv",
        ".old.csv",
        "~$a.xlsx",
        "README.txt",
        "Study codebook.csv",
        "form.pdf",
    ]
    files = {**dict.fromkeys(others, text), f"export/{name}": path.read_bytes()}
    survey = read_survey(write(zipped(files), "export.zip"))
    np.testing.assert_array_equal(survey.coded().values(), codes)
    assert f"Read 'export/{name}' from the archive, and not 'README.txt' and" in survey.notes[0]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_whole_or_cut_off(suffix, module, codes, text, write):
    packed = module.compress(text)
    np.testing.assert_array_equal(read_survey(write(packed, f"a.csv.{suffix}")).coded().values(), codes)
    for broken in (packed[:-9], packed[:40] + bytes(20) + packed[60:]):
        with pytest.raises(InputError, match="not a whole compressed file"):
            read_survey(write(broken, f"a.csv.{suffix}"))


def test_several_data_files_are_named_and_one_is_chosen(codes, text, write):
    path = write(zipped({"CSV/all.csv": text, "CSV/some.csv": codes[:30].to_csv(index=False)}), "a.zip")
    with pytest.raises(InputError, match=r"1 'CSV/all.csv' and 2 'CSV/some.csv'.*`sheet`"):
        read_survey(path)
    assert [len(read_survey(path, sheet=s).answers) for s in (1, "2", "csv/some.csv", "all.csv")] == [
        60,
        30,
        30,
        60,
    ]
    with pytest.raises(InputError, match=r"no data file 'none\.csv'"):
        read_survey(path, sheet="none.csv")


def test_a_sheet_of_the_only_workbook(codes, tmp_path, write):
    codes.to_excel(tmp_path / "a.xlsx", sheet_name="Wave", index=False)
    path = write(zipped({"a.xlsx": (tmp_path / "a.xlsx").read_bytes()}), "a.zip")
    assert len(read_survey(path, sheet="wave").answers) == 60


def test_nothing_is_left_or_written_elsewhere(text, tmp_path, write, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    assert len(read_survey(write(zipped({"../up.csv": text}), "a.zip")).answers) == 60
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "temporary"]


def test_refusals(text, write):
    whole = zipped({"a.csv": text})
    flags = whole.index(b"PK\x01\x02") + 8
    for content, message in [
        (zipped({}), "holds no data file"),
        (zipped({"form.pdf": "", "inner.zip": whole}), "only 'form.pdf' and 'inner.zip'"),
        (gzip.compress(whole), "archive inside an archive"),
        (whole[:-30], "not a whole zip"),
        (whole[:60] + bytes(20) + whole[80:], "not a whole zip"),
        (whole[:flags] + b"\1" + whole[flags + 1 :], "password"),
        (whole[: flags + 2] + b"\x09" + whole[flags + 3 :], "packed in a way that is not read"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(40), "7z.*Unpack it"),
    ]:
        with pytest.raises(InputError, match=message):
            read_survey(write(content, "a.zip"))


def test_the_limit_on_what_is_unpacked(text, write, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", len(text) - 1)
    for content in (zipped({"a.csv": text}), gzip.compress(text), zipped({"a.csv.gz": gzip.compress(text)})):
        with pytest.raises(InputError, match="unpacks to more than"):
            read_survey(write(content, "a.zip"))
