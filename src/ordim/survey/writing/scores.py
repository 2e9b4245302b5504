"""Writing a survey's own columns with its scores."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ordim.core.errors import InputError
from ordim.core.files import check_folder, refuse_overwrite, staged_file
from ordim.core.notes import Note
from ordim.core.text import listed
from ordim.survey.batteries.layout import find_layout
from ordim.survey.formats.clocks import clock_of
from ordim.survey.formats.contents import DataTable, Program, Variable, note_on
from ordim.survey.formats.sources import PARQUET_KEY, parquet_metadata
from ordim.survey.survey import Survey
from ordim.survey.writing.carrying import blanked_dates, carried, carried_column, uniform
from ordim.survey.writing.special_values import with_numeric_missing
from ordim.survey.writing.text import write_table
from ordim.survey.writing.worded_codes import with_codes

_PROGRAMS: dict[str, Program] = {
    ".csv": "text",
    ".tsv": "text",
    ".xlsx": "Excel",
    ".sav": "SPSS",
    ".dta": "Stata",
    ".parquet": "",
}
SUFFIXES = tuple(_PROGRAMS)
_ROWS_TO_SEE = 1000

ValueLabels = Mapping[str, Mapping[float, str]]


def check_output(path: Path) -> None:
    """Raise unless scores can be written to a file of this name."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell the format of {path} from its suffix. Use one of {listed(SUFFIXES)}.")
    check_folder(Path(path).parent, [Path(path).name])


def write_with_scores(
    survey: Survey,
    scores: pd.DataFrame,
    path: Path,
    labels: Mapping[str, str] | None = None,
    value_labels: ValueLabels | None = None,
) -> list[Note]:
    """Write the survey's columns and then `scores`, row for row, in the format that the suffix names.

    The labels describe the scores' columns and codes. Returns notes on what the format could not keep.
    """
    path = Path(path)
    refuse_overwrite([path], survey.table.origin.paths)
    check_output(path)
    if len(scores) != len(survey.data):
        raise InputError(
            f"There are {len(scores):,} rows of scores for {len(survey.data):,} rows of the survey."
        )
    program = _PROGRAMS[path.suffix.lower()]
    own = carried(survey, program)
    table, notes = _joined(own, scores, labels or {}, value_labels or {})
    if survey.table.person:
        text = f"{path.name} has a row for each respondent, where the input has one for each answer."
        notes.append(Note("written-wide", text))
    if lost := _left_behind(own, program):
        notes.append(Note("written-without", f"{path.name} is written without {listed(lost)}."))
    with staged_file(path) as staged:
        if program == "text":
            headings = [variable.heading for variable in table.variables.values()]
            separator = "," if path.suffix.lower() == ".csv" else "\t"
            defused = write_table(table.data.set_axis(headings, axis=1), staged, separator=separator)
            notes += _defused_note(path, defused)
        elif program == "Excel":
            from ordim.survey.writing.excel import write_workbook

            notes += write_workbook(table, staged)
        elif program:
            from ordim.survey.writing.labelled import write_spss, write_stata

            table, coding_notes = with_codes(table, survey, program)
            notes += coding_notes + (write_spss if program == "SPSS" else write_stata)(table, staged)
        else:
            notes += blanked_dates(survey.table) + _write_parquet(table, staged)
    return notes


def write_with_ids(survey: Survey, scores: pd.DataFrame, path: Path) -> list[Note]:
    """Write the survey's ids, any waves and files, and then `scores` as CSV. Returns notes on any loss."""
    names = key_columns(survey)
    keys = [carried_column(survey, name, "text").rename(name) for name in names]
    if len(names) == len(survey.table.file):
        keys.insert(0, survey.ids)
    keys = [key.rename(f"{key.name}_id") if key.name in scores else key for key in keys]
    frame = pd.concat([each.reset_index(drop=True) for each in (*keys, scores)], axis=1)
    return _defused_note(path, write_table(frame, path))


def key_columns(survey: Survey) -> list[str]:
    """The columns that lead from a row of scores back to the input."""
    table, column = survey.table, survey.layout.id_column
    if table.file and not table.person and column is None:
        # Ids that start anew in each file look like ids only within one.
        files = table.data[table.file[0]]
        first = table.data[files == files.iloc[0]].head(_ROWS_TO_SEE)
        column = find_layout(replace(table, data=first)).id_column
    return list(dict.fromkeys([*(table.person or filter(None, [column])), *table.file]))


def _defused_note(path: Path, columns: list[str]) -> list[Note]:
    note = (
        f"An apostrophe keeps a spreadsheet from running the texts in {{}} of {path.name} that begin with "
        "=, +, - or @. Scores written as .xlsx, .sav, .dta or .parquet need none."
    )
    return note_on("formulas-defused", note, columns)


def _left_behind(table: DataTable, program: Program) -> list[str]:
    """What the input says about its columns, and a file for this program will not."""
    origin, variables = table.origin, table.variables.values()
    has_codes = any(each.missing_values or each.missing_ranges for each in variables)
    is_lost = {
        "the value labels": program == "text" and any(each.value_labels for each in variables),
        "the declaration of which codes are missing": program in ("text", "Excel") and has_codes,
        f"SPSS's WEIGHT BY {origin.weight}": program != "SPSS" and origin.weight,
        f"the file's label {origin.label!r}": program not in ("SPSS", "Stata") and origin.label,
        "the file's notes": program != "SPSS" and origin.notes,
        f"the multiple response sets ({', '.join(origin.response_sets)})": origin.response_sets,
    }
    return [what for what, lost in is_lost.items() if lost]


def _joined(
    table: DataTable, scores: pd.DataFrame, labels: Mapping[str, str], value_labels: ValueLabels
) -> tuple[DataTable, list[Note]]:
    """The table with the scores after its columns. If one's name is taken, all get the same new ending."""
    taken, scored = {name.casefold() for name in table.variables}, list(map(str, scores.columns))
    endings = ("" if k == 1 else f"_v{k}" for k in range(1, len(taken) + 2))
    ending = next(end for end in endings if not taken & {(score + end).casefold() for score in scored})
    variables = dict(table.variables)
    for score, dtype in zip(scored, scores.dtypes, strict=True):
        name, measure = score + ending, "scale" if dtype.kind == "f" else "nominal"
        codes: dict[Any, str] = dict(value_labels.get(score, {}))
        variables[name] = Variable(name, name, labels.get(score, ""), value_labels=codes, measure=measure)
    data = pd.concat([table.data, scores.reset_index(drop=True)], axis=1)
    renamed = listed(score + ending for score in scored)
    text = f"The survey has columns of the scores' names, so the new ones are {renamed}."
    notes = [Note("scores-renamed", text)] if ending else []
    return replace(table, data=data.set_axis(list(variables), axis=1), variables=variables), notes


def _write_parquet(table: DataTable, path: Path) -> list[Note]:
    import pyarrow.parquet as parquet

    variables = dict(table.variables)
    for name, each in table.variables.items():
        if clock_of(table.origin.program, each.format):
            variables[name] = Variable(name, each.heading, each.label)
    table, notes = with_numeric_missing(replace(table, variables=variables))
    columns = {name: pa.array(uniform(column), from_pandas=True) for name, column in table.data.items()}
    metadata = {PARQUET_KEY: parquet_metadata(list(table.variables.values()))}
    with path.open("wb") as file:
        parquet.write_table(pa.table(columns, metadata=metadata), file)
    return notes
