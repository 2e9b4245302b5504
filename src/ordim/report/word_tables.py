"""A set table as Word's XML. python-docx's own cells take time that grows with the square of their number."""

from html import escape

import numpy as np
from docx.oxml.ns import nsdecls

from ordim.report.typesetting.columns import Column, SetTable

TABLE_SIZE = 8
_TWIPS = 20
_MOST_ROWS_ON_ONE_PAGE = 16
_RULE = '<w:{} w:val="single" w:sz="8" w:space="0" w:color="1C2430"/>'
_LOOKS = {
    "": "",
    "faint": '<w:color w:val="8A93A0"/>',
    "strong": "<w:b/>",
    "aside": '<w:color w:val="566070"/>',
}
STYLES = [
    f'<w:style {nsdecls("w")} w:type="paragraph" w:customStyle="1" w:styleId="TableText">'
    '<w:name w:val="Table Text"/><w:basedOn w:val="Normal"/>'
    '<w:pPr><w:spacing w:before="30" w:after="30" w:line="240" w:lineRule="auto"/></w:pPr>'
    f'<w:rPr><w:sz w:val="{2 * TABLE_SIZE}"/></w:rPr></w:style>'
]


def table_xml(table: SetTable, room: float, points: float) -> str:
    """`room` is the text's width as the columns measure it, and `points` is the same on the page."""
    # Asides of unlike length would put the numbers before them out of line.
    columns = table.shown
    is_roomy = table.is_roomy(room) and all(len(column.parts) < 3 for column in columns)
    widths = np.round(_widths(columns, room, is_roomy) * points / room * _TWIPS).astype(int).tolist()
    is_short = table.n_rows <= _MOST_ROWS_ON_ONE_PAGE
    rule = f'<w:tcBorders>{_RULE.format("bottom")}</w:tcBorders><w:vAlign w:val="bottom"/>'
    headings = [
        _cell(width, _run(column.heading, "strong"), column.is_number, True, rule)
        for column, width in zip(columns, widths, strict=True)
    ]
    rows = [_row(headings, "<w:tblHeader/>")]
    for group, k in table.rows():
        if group:
            shade = (
                f'<w:gridSpan w:val="{len(columns)}"/><w:shd w:val="clear" w:color="auto" w:fill="F1F6FA"/>'
            )
            rows.append(_row([_cell(sum(widths), _run(group, "strong"), False, True, shade)]))
        stays = is_short or k >= table.n_rows - 2
        cells = zip(columns, widths, strict=True)
        rows.append(
            _row([_cell(width, _runs(each, k, is_roomy), each.is_number, stays) for each, width in cells])
        )
    margins = "".join(f'<w:{side} w:w="55" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{_RULE.format('top')}{_RULE.format('bottom')}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _widths(columns: list[Column], room: float, is_roomy: bool) -> np.ndarray:
    """What the numbers leave goes to the words, and then a little to every column."""
    widths = np.array([max(each.least, each.natural * (each.is_number and is_roomy)) for each in columns])
    wanted = np.array([max(0, each.natural - each.least) * (not each.is_number) for each in columns])
    widths += wanted * np.clip((room - widths.sum()) / (wanted.sum() or 1), 0, 1)
    return widths + min(2.0, (room - widths.sum()) / len(widths))


def _row(cells: list[str], properties: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def _cell(width: int, runs: str, is_number: bool, stays_with_next: bool, properties: str = "") -> str:
    paragraph = (
        '<w:pStyle w:val="TableText"/>'
        + "<w:keepNext/>" * stays_with_next
        + ('<w:jc w:val="right"/>' if is_number else '<w:ind w:left="70"/>')
    )
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{properties}</w:tcPr>'
        f"<w:p><w:pPr>{paragraph}</w:pPr>{runs}</w:p></w:tc>"
    )


def _runs(column: Column, k: int, is_roomy: bool) -> str:
    text, aside = column.cells[k]
    if not aside:
        return _run(text, column.emphasis[k])
    is_below = column.is_number and not is_roomy
    return (
        _run(text, column.emphasis[k])
        + "<w:r><w:br/></w:r>" * is_below
        + _run(" " * (not is_below) + aside, "aside")
    )


def _run(text: str, look: str) -> str:
    return f'<w:r><w:rPr>{_LOOKS[look]}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>' * bool(
        text
    )
