"""A report's tables as an Excel workbook, in which formatted numbers stay numbers."""

import datetime
import math
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ordim.core.cancelling import checkpoint
from ordim.core.text import printable
from ordim.plot.lettering import BOLD_WIDENING, widest, wrap
from ordim.report.typesetting.columns import Column, Part, SetTable
from ordim.report.typesetting.edition import Edition
from ordim.survey.writing.excel import open_workbook, write_text

_SIZE, _LINE = 10, 13.0
_CHARACTERS_AN_EM = 1.75
_WIDEST_TEXT, _WIDEST_HEADING, _WIDEST_NOTE = 36.0, 9.0, 75.0
_MOST_HEIGHT = 409
_FIRST_ROW = 3
_EMPHASIS: dict[str, dict[str, Any]] = {"": {}, "faint": {"font_color": "#8a93a0"}, "strong": {"bold": True}}


def write_tables_workbook(edition: Edition, path: Path) -> None:
    with open_workbook(path, default_format_properties={"font_name": "Arial", "font_size": _SIZE}) as book:
        # The same report then gives the same bytes.
        book.set_properties(
            {"title": printable(edition.report.title), "created": datetime.datetime(2000, 1, 1)}
        )
        writer = _Writer(book)
        writer.contents(edition)
        for table in edition.tables:
            checkpoint()
            writer.table(edition.labels[table], edition.table(table))


class _Writer:
    """Widths are in font sizes."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._look = cache(lambda **look: book.add_format({"valign": "top", **look}))

    def contents(self, edition: Edition) -> None:
        sheet, report, widths = self._sheet("Contents", [8.0, 56.0]), edition.report, [8.0, 56.0]
        self._paragraph(sheet, 0, printable(report.title), widths, bold=True, font_color="#0b5a94")
        self._paragraph(sheet, 1, edition.prose(report.opening.finding), widths, bold=True)
        doubts = [f"Check first: {doubt}" for doubt in report.doubts]
        sentences = [*report.opening.certainty, *doubts, *report.opening.cautions]
        for i, sentence in enumerate(sentences, 2):
            self._paragraph(sheet, i, edition.prose(sentence), widths)
        link = self._look(font_color="#0b5a94", underline=1)
        for i, table in enumerate(edition.tables, len(sentences) + 3):
            label = edition.labels[table]
            sheet.write_url(i, 0, f"internal:'{label}'!A1", link, label)
            write_text(sheet, i, 1, edition.table(table).title, self._look(text_wrap=True))

    def table(self, label: str, table: SetTable) -> None:
        keys = [table.groups, *table.keys] if table.groups else table.keys
        parts = [(column, part) for column in (*keys, *table.columns) for part in column.parts]
        widths = [_width(part) for _, part in parts]
        widths[0] += max(0, 30 - sum(widths))
        sheet, last = self._sheet(label, widths), _FIRST_ROW + table.n_rows
        self._paragraph(sheet, 0, f"{label}. {table.title}", widths, bold=True)
        for j, (column, part) in enumerate(parts):
            align = "right" if any(part.formats) and column.is_number else "left"
            look = self._look(
                bold=True,
                text_wrap=True,
                top=1,
                bottom=1,
                valign="bottom",
                align=align,
                indent=int(align == "left" and j > 0),
            )
            write_text(sheet, _FIRST_ROW - 1, j, part.heading, look)
            self._cells(sheet, j, column, part, align)
        lines = [[part.heading, *(part.texts if not column.is_number else ())] for column, part in parts]
        for k, texts in enumerate(zip_longest(*lines, fillvalue="")):
            n_lines = max(
                len(wrap(text, width - 1, 1 if k else BOLD_WIDENING))
                for text, width in zip(texts, widths, strict=True)
            )
            sheet.set_row(_FIRST_ROW - 1 + k, _height(n_lines))
        self._paragraph(
            sheet, last + 1, f"Note. {table.note}" * bool(table.note), widths, font_color="#566070"
        )
        sheet.freeze_panes(_FIRST_ROW, sum(len(column.parts) for column in keys[:1]))
        sheet.repeat_rows(_FIRST_ROW - 1)
        sheet.repeat_columns(0)

    def _cells(self, sheet: Any, j: int, column: Column, part: Part, align: str) -> None:
        for k, (value, own) in enumerate(zip(part.values, part.formats, strict=True)):
            look = {
                "align": align,
                "bottom": int(k == len(part.values) - 1),
                "indent": int(align == "left" and j > 0),
            }
            look |= {"font_color": "#566070"} if part.is_aside else _EMPHASIS[column.emphasis[k]]
            if own and math.isfinite(value):
                sheet.write_number(_FIRST_ROW + k, j, value, self._look(num_format=own.code(value), **look))
            elif value:
                write_text(
                    sheet,
                    _FIRST_ROW + k,
                    j,
                    own.text(value) if own else value,
                    self._look(text_wrap=True, **look),
                )
            else:
                sheet.write_blank(_FIRST_ROW + k, j, None, self._look(**look))

    def _sheet(self, name: str, widths: list[float]) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.set_paper(9)
        sheet.fit_to_pages(math.ceil(sum(widths) / 150), 0)
        if sum(widths) > 60:
            sheet.set_landscape()
        for j, width in enumerate(widths):
            sheet.set_column(j, j, width * _CHARACTERS_AN_EM)
        return sheet

    def _paragraph(self, sheet: Any, i: int, text: str, widths: list[float], **look: Any) -> None:
        """Text across the first columns. A spreadsheet does not fit the height of merged cells by itself."""
        n = max(k + 1 for k in range(len(widths)) if not k or sum(widths[: k + 1]) <= _WIDEST_NOTE)
        style = self._look(text_wrap=True, **look)
        if n > 1:
            sheet.merge_range(i, 0, i, n - 1, "", style)
        if text:
            write_text(sheet, i, 0, text, style)
        n_lines = len(wrap(text, sum(widths[:n]), BOLD_WIDENING if look.get("bold") else 1))
        sheet.set_row(i, _height(n_lines))


def _height(n_lines: int) -> float:
    return min(_MOST_HEIGHT, max(1, n_lines) * _LINE + 2)


def _width(part: Part) -> float:
    heading = min(widest(part.heading.split(), BOLD_WIDENING), _WIDEST_HEADING)
    per_cent = any(own and own.is_share for own in part.formats)
    return max(heading, min(widest(set(part.texts), 1.05), _WIDEST_TEXT) + per_cent, 3.0) + 2
