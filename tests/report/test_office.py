import csv
import html
import io
import re
import shutil
import subprocess
import zipfile

import docx
import numpy as np
import openpyxl
import pytest
from PIL import Image

import ordim
from ordim.core.number_formats import ODDS, SHARE, TWO, P
from ordim.survey.writing.excel import open_workbook
from tests.report.hostile import HOSTILE
from tests.simulated import likert


def libreoffice(path, form, folder):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", form, "--outdir", folder, path], check=True
    )


def cells_of(book):
    return [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value is not None]


def test_hostile_labels_stay_text_in_excel(report):
    cells = cells_of(openpyxl.load_workbook(report.with_name("tables.xlsx")))
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert set(HOSTILE) <= {str(cell.value).removesuffix(" (reversed)") for cell in cells}
    assert all(cell.hyperlink.target is None for cell in cells if cell.hyperlink)


def test_hostile_labels_stay_text_in_word(report):
    document = docx.Document(report.with_name("report.docx"))
    cells = {cell.text for table in document.tables for row in table.rows for cell in row.cells}
    assert all(label in " ".join(cells) for label in HOSTILE)
    with zipfile.ZipFile(report.with_name("report.docx")) as archive:
        assert not re.search(rb"<script|w:fld|w:instrText|w:hyperlink", archive.read("word/document.xml"))


def test_no_id_or_free_text_reaches_them(report):
    for name in ("report.docx", "tables.xlsx"):
        with zipfile.ZipFile(report.with_name(name)) as archive:
            assert not any(
                re.search(b"secret-|Something private", archive.read(part)) for part in archive.namelist()
            )


def test_the_three_files_have_the_same_tables_figures_and_sentences(report):
    page = report.read_text(encoding="utf-8")
    document = docx.Document(report.with_name("report.docx"))
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    headings = re.findall(r'<span class="label">(.*?)</span> (.*?)</h3>', page)
    assert all(f"{label}. {html.unescape(title)}" in paragraphs for label, title in headings)
    assert all(
        html.unescape(text) in paragraphs for text in re.findall(r"<(?:p|li)>([^<]*)</(?:p|li)>", page)
    )
    assert len(document.inline_shapes) >= page.count("<figure>") > 0
    sheets = openpyxl.load_workbook(report.with_name("tables.xlsx")).sheetnames
    assert sorted(sheets[1:]) == sorted(label for label, _ in headings if label.startswith("Table"))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    result = ordim.fit("factor", likert(300, 70, 2), 2)
    return result, result.write(tmp_path_factory.mktemp("office"), office=True, figures="none").parent


def test_numbers_stay_numbers_at_full_precision(written):
    result, folder = written
    (sheet,) = (
        each
        for each in openpyxl.load_workbook(folder / "tables.xlsx")
        if each["A1"].value.endswith("Loadings")
    )
    rows = list(sheet.iter_rows(min_row=4, max_row=73))
    expected = result.model.loadings_.loc[[row[0].value for row in rows]]
    np.testing.assert_allclose([[cell.value for cell in row[1:3]] for row in rows], expected, rtol=1e-12)
    assert rows[0][1].number_format == "#,##0.00" and rows[0][1].font.bold


def test_figures_are_sharp_and_a_long_one_is_cut_to_fit_the_pages(written):
    document = docx.Document(written[1] / "report.docx")
    section, shapes = document.sections[0], list(document.inline_shapes)
    assert len(shapes) > len(written[0].charts())
    for shape in shapes:
        part = document.part.related_parts[shape._inline.graphic.graphicData.pic.blipFill.blip.embed]
        assert Image.open(io.BytesIO(part.blob)).width / shape.width.inches >= 299
        assert shape.width <= section.page_width - 2 * section.left_margin + 10_000
        assert shape.height <= section.page_height - 2 * section.top_margin


def test_libreoffice_opens_the_document(written, tmp_path):
    libreoffice(written[1] / "report.docx", "txt:Text (encoded):UTF8", tmp_path)
    text = (tmp_path / "report.txt").read_text(encoding="utf-8")
    assert "The 70 items are summed up in 2 dimensions" in text and "< .001" in text


def test_a_spreadsheet_shows_each_number_as_the_page_does(tmp_path):
    cases = [
        (P, 1e-9),
        (P, 0.042),
        (P, 1.0),
        (ODDS, 5e8),
        (ODDS, 1e-4),
        (ODDS, 2.5),
        (TWO, 1234.5),
        (TWO, 1.23e100),
        (SHARE, 0.33),
    ]
    with open_workbook(tmp_path / "formats.xlsx") as book:
        sheet = book.add_worksheet()
        for i, (format, value) in enumerate(cases):
            sheet.write_number(i, 0, value, book.add_format({"num_format": format.code(value)}))
    libreoffice(
        tmp_path / "formats.xlsx", "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true", tmp_path
    )
    shown = [row[0] for row in csv.reader((tmp_path / "formats.csv").read_text().splitlines())]
    assert shown == [format.text(value) + "%" * format.is_share for format, value in cases]


def test_every_command_writes_them_and_the_figures(command, tmp_path):
    likert(100, 6, 2).to_csv(tmp_path / "s.csv", index=False)
    small = (
        "--structures factors --respondents 60 --items 6 --categories 5 --skew 0 --missing 0 --dimensions 2"
    )
    jobs = [
        "describe",
        "compare --methods pca",
        "fit pca",
        "scales",
        "segment --classes 2",
        "shorten --keep 4",
    ]
    runs = [[*job.split(), tmp_path / "s.csv"] for job in jobs] + [
        f"simulate --methods pca --runs 2 {small}".split()
    ]
    for run in runs:
        command(*run, "--office", "-o", folder := tmp_path / run[0])
        assert docx.Document(folder / "report.docx").tables and (folder / "tables.xlsx").exists()
        stems = [
            {path.stem for path in folder.glob(f"figures/*.{suffix}")} for suffix in ("svg", "pdf", "png")
        ]
        assert stems[0] == stems[1] == stems[2] != set()


def test_an_unknown_format_is_refused_before_anything_is_written(written, tmp_path):
    with pytest.raises(ordim.InputError, match="svg, pdf, png"):
        written[0].write(tmp_path / "out", figures="jpg")
    assert not (tmp_path / "out").exists()
