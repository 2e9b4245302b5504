import zipfile
from pathlib import Path

import pandas as pd
import pytest

from ordim.survey.formats.sources import read_file

ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:body><office:spreadsheet>
<table:table table:name="Answers">{}</table:table></office:spreadsheet></office:body>
</office:document-content>"""


def write_ods(path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = ["", (2 * text).format("q1", "q2"), (2 * number).format(1, 2), (2 * number).format(3, 4)]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        cells = "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
        archive.writestr("content.xml", ODS.format(cells))


@pytest.mark.parametrize("name", ["a.xlsx", "a.ods", "from_c2.xls"])
def test_a_table_that_starts_in_column_c_keeps_its_positions(name, tmp_path):
    frame = pd.DataFrame({"q1": [1, 3], "q2": [2, 4]})
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=1, startcol=2)
    write_ods(tmp_path / "a.ods")
    grid = read_file((Path(__file__).parent / "files" if name.endswith(".xls") else tmp_path) / name)
    assert grid.head[:2] == [["", "", "", ""], ["", "", "q1", "q2"]]
    assert list(map(list, grid.body(2, 4).columns)) == [["", ""], ["", ""], ["1", "3"], ["2", "4"]]
