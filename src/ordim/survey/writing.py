"""Writing tables, and a survey's own columns with its scores. No text becomes a formula."""

import codecs
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordim.core.errors import InputError
from ordim.core.files import check_folder, refuse_overwrite, staged_file
from ordim.core.summary import flattened
from ordim.core.text import listed
from ordim.survey.cells import NUMBER
from ordim.survey.sources import PARQUET_KEY, parquet_metadata
from ordim.survey.special_values import with_numeric_missing
from ordim.survey.survey import Survey
from ordim.survey.table import Table, Variable

SUFFIXES = (".csv", ".tsv", ".xlsx", ".sav", ".dta", ".parquet")

_CELLS_PER_BATCH = 2_000_000
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_PLAIN_NUMBER = rf"^ *(?:{NUMBER}|[+-]?[0-9]+,[0-9]+) *$"


def write_table(frame: pd.DataFrame, path: Path, index: bool = False, *, separator: str = ",") -> None:
    """Write a UTF-8 CSV file. A text that a spreadsheet would run gets an apostrophe before it."""
    flat = flattened(frame if index else frame.reset_index(drop=True))
    headings = _defused(pa.array(list(flat.columns), pa.string())).to_pylist()
    step = max(1, _CELLS_PER_BATCH // max(1, flat.shape[1]))
    with Path(path).open("wb") as file:
        file.write(codecs.BOM_UTF8)  # Without it, Excel reads the file in the computer's old code page.
        for start in range(0, max(1, len(flat)), step):
            columns = [_csv_column(column) for _, column in flat.iloc[start : start + step].items()]
            options = pyarrow.csv.WriteOptions(include_header=start == 0, delimiter=separator)
            pyarrow.csv.write_csv(pa.table(columns, names=headings), file, options)


def check_output(path: Path) -> None:
    """Raise unless scores can be written to a file of this name."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell the format of {path} from its suffix. Use one of {listed(SUFFIXES)}.")
    check_folder(Path(path).parent, [Path(path).name])


def write_with_scores(
    survey: Survey, scores: pd.DataFrame, path: Path, labels: Mapping[str, str] | None = None
) -> list[str]:
    """Write the survey's columns and then `scores`, row for row, in the format that the suffix names.

    `labels` describes the scores' columns. Returns notes on what the format could not keep.
    """
    path = Path(path)
    refuse_overwrite([path], [survey.path])
    check_output(path)
    if len(scores) != len(survey.data):
        raise InputError(
            f"There are {len(scores):,} rows of scores for {len(survey.data):,} rows of the survey."
        )
    table, notes = _joined(survey.table, scores, labels or {})
    suffix = path.suffix.lower()
    declares_codes = any(each.missing_values or each.missing_ranges for each in table.variables.values())
    if declares_codes and suffix in (".csv", ".tsv", ".xlsx"):
        notes.append(
            f"{path.name} holds the missing codes as they were, but only .sav and .dta can declare them."
        )
    with staged_file(path) as staged:
        if suffix in (".csv", ".tsv"):
            headings = [variable.heading for variable in table.variables.values()]
            write_table(
                table.data.set_axis(headings, axis=1), staged, separator="," if suffix == ".csv" else "\t"
            )
        elif suffix == ".parquet":
            _write_parquet(table, staged)
        elif suffix == ".xlsx":
            from ordim.survey.writing_excel import write_workbook

            notes += write_workbook(table, staged)
        else:
            from ordim.survey.writing_labelled import write_spss, write_stata

            notes += write_spss(table, staged) if suffix == ".sav" else write_stata(table, staged)
    return notes


def write_with_ids(survey: Survey, scores: pd.DataFrame, path: Path) -> list[str]:
    """Write the survey's ids and then `scores` as CSV. Returns notes on what that could not keep."""
    ids = survey.ids.set_axis(scores.index)
    name = f"{ids.name}_id" if ids.name in scores else ids.name
    write_table(pd.concat([ids.rename(name), scores], axis=1), path)
    return []


def _joined(table: Table, scores: pd.DataFrame, labels: Mapping[str, str]) -> tuple[Table, list[str]]:
    """The table with the scores after its columns. If one's name is taken, all get the same new ending."""
    taken, scored = {name.casefold() for name in table.variables}, list(map(str, scores.columns))
    endings = ("" if k == 1 else f"_v{k}" for k in range(1, len(taken) + 2))
    ending = next(end for end in endings if not taken & {(score + end).casefold() for score in scored})
    variables = dict(table.variables)
    for score in scored:
        variables[score + ending] = Variable(score + ending, score + ending, labels.get(score, ""))
    data = pd.concat([table.data.reset_index(drop=True), scores.reset_index(drop=True)], axis=1)
    renamed = listed(score + ending for score in scored)
    notes = [f"The survey has columns of the scores' names, so the new ones are {renamed}."] if ending else []
    return replace(table, data=data.set_axis(list(variables), axis=1), variables=variables), notes


def _as_arrow(column: pd.Series) -> pa.Array:
    """A column whose cells are all of one type. Mixed ones become text."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(
            [_text(cell) for cell in column.astype(object).where(column.notna(), None)], pa.string()
        )


def _text(cell: object) -> str | None:
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    return None if cell is None else str(cell)


def _csv_column(column: pd.Series) -> pa.Array:
    is_plain = column.dtype.kind not in "mM" and not isinstance(column.dtype, pd.IntervalDtype)
    cells = _as_arrow(column if is_plain else column.astype("str"))
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_nested(cells.type):
        cells = _as_arrow(column.astype("str"))
    return _defused(cells.cast(pa.string())) if "string" in str(cells.type) else cells


def _defused(texts: pa.Array) -> pa.Array:
    runs = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _PLAIN_NUMBER)
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)


def _write_parquet(table: Table, path: Path) -> None:
    import pyarrow.parquet as parquet

    table = with_numeric_missing(table)
    columns = {name: _as_arrow(column) for name, column in table.data.items()}
    metadata = {PARQUET_KEY: parquet_metadata(list(table.variables.values()))}
    with path.open("wb") as file:
        parquet.write_table(pa.table(columns, metadata=metadata), file)
