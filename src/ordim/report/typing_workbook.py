"""A typing tool as a workbook with live formulas.

No formula holds any of the user's text. An answer is found by comparing it with cells, since MATCH would
take a * or a ? in it for a wildcard.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xlsxwriter.utility import xl_col_to_name, xl_range_abs, xl_rowcol_to_cell

from ordim.core.text import listed, printable
from ordim.latent.estimators.typing_tool import TypingTool
from ordim.survey.words.cells import as_wording
from ordim.survey.writing.excel import open_workbook, write_text
from ordim.survey.writing.spellings import Spellings

LIST_ROWS = 2000
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14},
    "heading": {"bold": True, "bg_color": "#dde8f0", "text_wrap": True, "valign": "top"},
    "text": {"text_wrap": True, "valign": "top"},
    "input": {
        "bg_color": "#fff8dc",
        "border": 1,
        "border_color": "#cccccc",
        "align": "left",
        "valign": "top",
    },
    "result": {"bold": True, "align": "left"},
    "percent": {"num_format": "0%", "align": "left"},
    "warning": {"font_color": "#b00020", "valign": "top"},
    "working": {"font_color": "#888888", "num_format": "0.00"},
    "place": {"font_color": "#888888"},
}
# The sheet of points: its first columns, the row of the names, and the row that everybody earns.
_QUESTION, _ANSWER, _KEY, _PLACE, _IS_ANSWER, _FIRST_SEGMENT = range(6)
_NAMES_ROW, _BASE_ROW = 2, 3
_FIRST_LIST_ROW = 4
_RESULTS = ("Segment", "Name", "Probability", "Check")
_CHARACTERS_A_LINE = 75


@dataclass(frozen=True)
class _Formulas:
    """`blocks` holds each question's first and last row on the sheet of points."""

    blocks: Sequence[tuple[int, int]]
    n_segments: int

    def _column(self, column: int, rows: tuple[int, int] | None = None) -> str:
        first, last = rows or (_BASE_ROW + 1, self.blocks[-1][1])
        return "Points!" + xl_range_abs(first, column, last, column)

    def choices(self, question: int, n_plain: int) -> str:
        first = self.blocks[question][0]
        return "=" + self._column(_ANSWER, (first, first + n_plain - 1))

    def place(self, question: int, cell: str) -> str:
        """The answer's row among the points: −1 for a blank, and 0 if it is unknown."""
        keys, places = (self._column(column, self.blocks[question]) for column in (_KEY, _PLACE))
        return f'=IF({_key(cell)}="",-1,SUMPRODUCT(MAX(EXACT({keys},{_key(cell)})*{places})))'

    def _sum(self, column: int, places: str) -> str:
        return f"SUMPRODUCT(SUMIF({self._column(_PLACE)},{places},{self._column(column)}))"

    def status(self, places: str) -> str:
        n = len(self.blocks)
        return (
            f'=IF(COUNTIF({places},-1)={n},"",IF(COUNTIF({places},0)>0,"Unknown answer",'
            f'IF(2*{self._sum(_IS_ANSWER, places)}<{n},"Too few answers","OK")))'
        )

    def total(self, segment: int, places: str, status: str) -> str:
        base = xl_rowcol_to_cell(_BASE_ROW, _FIRST_SEGMENT + segment, True, True)
        return _if_sound(status, f"Points!{base}+{self._sum(_FIRST_SEGMENT + segment, places)}")

    def results(self, totals: str, status: str, number: str) -> list[str]:
        """The segment's number, which is to stand in the cell `number`, its name and its probability."""
        names = xl_range_abs(_NAMES_ROW, _FIRST_SEGMENT, _NAMES_ROW, _FIRST_SEGMENT + self.n_segments - 1)
        return [
            _if_sound(status, f"MATCH(MAX({totals}),{totals},0)"),
            _if_sound(status, f"INDEX(Points!{names},1,{number})"),
            _if_sound(status, _probability(f"MAX({totals})", totals)),
        ]


def _key(cell: str) -> str:
    return f'LOWER(TRIM(SUBSTITUTE({cell}&"",_xlfn.UNICHAR(160)," ")))'


def _if_sound(status: str, formula: str) -> str:
    return f'=IF({status}="OK",{formula},"")'


def _probability(total: str, totals: str) -> str:
    return f"EXP({total}-MAX({totals}))/SUMPRODUCT(EXP({totals}-MAX({totals})))"


def write_typing_workbook(
    path: Path, tool: TypingTool, questions: Mapping[str, str], answers: Mapping[str, Spellings]
) -> None:
    """`questions` and `answers` have an entry for each of the tool's items, in the order of the sheets."""
    names = list(tool.value_names) or list(tool.result_.names)
    with open_workbook(path) as book:
        # The same tool then gives the same bytes.
        book.set_properties({"title": "Typing tool", "created": datetime.datetime(2000, 1, 1)})
        looks = {name: book.add_format(look) for name, look in _LOOKS.items()}
        if any(isinstance(cell, str) for own in answers.values() for cell in list(own.codes)[: own.n_plain]):
            looks["input"].set_num_format("@")  # Or Excel would make a date of an answer such as 1-2.
        one, many, points = (book.add_worksheet(name) for name in ("One person", "List", "Points"))
        formulas = _Formulas(_write_points(points, looks, tool, names, answers), len(names))
        _write_one(one, looks, formulas, tool, questions, answers)
        _write_list(many, looks, formulas, tool.result_.names, questions)
        if coded := [name for name, own in answers.items() if own.needs_codes]:
            text = f"For {listed(coded)}, a bare number counts as the file's code, and not as its label."
            for sheet, row, column in ((one, 2, 0), (many, 0, 3)):
                _write_row(sheet, row, column, [text], looks["warning"])


def _write_row(sheet: Any, row: int, first: int, texts: Sequence[str], look: Any) -> None:
    for column, text in enumerate(texts, first):
        write_text(sheet, row, column, printable(text), look)


def _write_points(
    sheet: Any,
    looks: Mapping[str, Any],
    tool: TypingTool,
    names: Sequence[str],
    answers: Mapping[str, Spellings],
) -> list[tuple[int, int]]:
    fit, blocks, row = tool.result_, [], _BASE_ROW + 1
    tables = {item.name: table for item, table in zip(tool.items_, fit.points, strict=True)}
    sheet.write_string(
        0, 0, "Each answer earns each segment points. The segment with the most is the person's."
    )
    sheet.write_row(1, _FIRST_SEGMENT, range(1, len(names) + 1), looks["heading"])
    _write_row(sheet, _NAMES_ROW, 0, ["Question", "Answer", "Key", "Row", "Counts", *names], looks["heading"])
    sheet.write_string(_BASE_ROW, _QUESTION, "Everybody")
    sheet.write_row(_BASE_ROW, _FIRST_SEGMENT, fit.base.tolist())
    for name, own in answers.items():
        blocks.append((row, row + len(own.codes) - 1))
        for cell, code in own.codes.items():
            write_text(sheet, row, _QUESTION, printable(name))
            if isinstance(cell, str):
                write_text(sheet, row, _ANSWER, cell)
            else:
                sheet.write_number(row, _ANSWER, cell)
            key = "=" + _key(xl_rowcol_to_cell(row, _ANSWER))
            sheet.write_formula(row, _KEY, key, looks["place"], as_wording(cell).lower())
            sheet.write_row(row, _PLACE, [row + 1, int(code >= 0)], looks["place"])
            sheet.write_row(
                row, _FIRST_SEGMENT, tables[name][code].tolist() if code >= 0 else [0] * len(names)
            )
            row += 1
    sheet.set_column(_QUESTION, _KEY, 28, None)
    sheet.set_column(_FIRST_SEGMENT, _FIRST_SEGMENT + len(names) - 1, 16)
    sheet.freeze_panes(_BASE_ROW, 0)
    return blocks


def _write_one(
    sheet: Any,
    looks: Mapping[str, Any],
    formulas: _Formulas,
    tool: TypingTool,
    questions: Mapping[str, str],
    answers: Mapping[str, Spellings],
) -> None:
    fit, first, working = tool.result_, 4, 4
    below = first + len(questions) + 1
    table, letter = below + 6, xl_col_to_name(working)
    places = xl_range_abs(first, working, first + len(questions) - 1, working)
    totals, status = xl_range_abs(table, working, table + len(fit.names) - 1, working), f"$B${below + 4}"
    sheet.write_string(0, 0, "Typing tool", looks["title"])
    agreement = 100 * fit.agreements[len(questions) - 1]
    advice = (
        f"Answer at least half of the questions. In a test, {agreement:.0f} % of people got their own "
        "segment."
    )
    sheet.write_string(1, 0, advice)
    _write_row(sheet, first - 1, 0, ["Question", "Answer"], looks["heading"])
    for j, (name, question) in enumerate(questions.items()):
        row = first + j
        _write_row(sheet, row, 0, [question], looks["text"])
        sheet.set_row(row, min(400, 16 * (1 + len(question) // _CHARACTERS_A_LINE)))
        sheet.write_blank(row, 1, None, looks["input"])
        choices = {
            "validate": "list",
            "source": formulas.choices(j, answers[name].n_plain),
            "show_error": False,
        }
        sheet.data_validation(row, 1, row, 1, choices)
        sheet.write_formula(row, 2, f'=IF({letter}{row + 1}=0,"Unknown answer","")', looks["warning"], "")
        sheet.write_formula(row, working, formulas.place(j, f"B{row + 1}"), looks["place"], -1)
    results = [*formulas.results(totals, status, f"B{below + 1}"), formulas.status(places)]
    for row, (label, formula) in enumerate(zip(_RESULTS, results, strict=True), below):
        sheet.write_string(row, 0, label, looks["heading"])
        sheet.write_formula(row, 1, formula, looks["percent" if label == "Probability" else "result"], "")
    _write_row(sheet, table - 1, 0, ["All the segments", "Probability"], looks["heading"])
    for k, title in enumerate(fit.names):
        _write_row(sheet, table + k, 0, [title], looks["text"])
        share = _if_sound(status, _probability(f"{letter}{table + k + 1}", totals))
        sheet.write_formula(table + k, 1, share, looks["percent"], "")
        sheet.write_formula(table + k, working, formulas.total(k, places, status), looks["working"], "")
    sheet.set_column(0, 0, _CHARACTERS_A_LINE)
    sheet.set_column(1, 2, 28)
    sheet.set_column(working, working, None, None, {"hidden": True})
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _write_list(
    sheet: Any,
    looks: Mapping[str, Any],
    formulas: _Formulas,
    titles: Sequence[str],
    questions: Mapping[str, str],
) -> None:
    n, top = len(questions), _FIRST_LIST_ROW
    result, first_place = 1 + n, 2 + n + len(_RESULTS)
    first_total = first_place + n
    sheet.write_string(0, 0, "Typing tool, for a list", looks["title"])
    advice = (
        f"Paste a row for each person from cell A{top + 1}, with labels or codes, in the order of these "
        "columns."
    )
    sheet.write_string(1, 0, f"{advice} For more than {LIST_ROWS:,} people, copy the last row down.")
    _write_row(
        sheet, top - 2, 1, ["" if text == name else text for name, text in questions.items()], looks["text"]
    )
    _write_row(sheet, top - 1, 0, ["ID", *questions, *_RESULTS], looks["heading"])
    _write_row(sheet, top - 1, first_place, [*(f"Row {j + 1}" for j in range(n)), *titles], looks["place"])
    for row in range(top, top + LIST_ROWS):
        cell = [f"{xl_col_to_name(column)}{row + 1}" for column in range(first_total + len(titles))]
        places, totals = f"{cell[first_place]}:{cell[first_total - 1]}", f"{cell[first_total]}:{cell[-1]}"
        status = cell[result + 3]
        results = [*formulas.results(totals, status, cell[result]), formulas.status(places)]
        for column, (formula, look) in enumerate(
            zip(results, ("result", "result", "percent", "place"), strict=True), result
        ):
            sheet.write_formula(row, column, formula, looks[look], "")
        for j in range(n):
            sheet.write_formula(row, first_place + j, formulas.place(j, cell[1 + j]), looks["place"], -1)
        for k in range(len(titles)):
            sheet.write_formula(row, first_total + k, formulas.total(k, places, status), looks["working"], "")
    sheet.set_column(0, n, 18, looks["input"])
    sheet.set_column(result, result + len(_RESULTS) - 1, 17)
    sheet.freeze_panes(top, 1)
