"""The table of respondents, from a file, several files or a frame."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from ordim.core.errors import InputError
from ordim.core.file_names import shown
from ordim.survey.formats.contents import DataTable
from ordim.survey.formats.grid import Grid
from ordim.survey.formats.sources import file_format, frame_table, naming_the_file, read_file
from ordim.survey.options import Reading
from ordim.survey.table.long_shape import find_shape
from ordim.survey.table.rows import build_table
from ordim.survey.table.selection import Finder, Selection
from ordim.survey.table.stacking import stacked
from ordim.survey.table.trials import Trials, find_trials, with_trials
from ordim.survey.table.widening import widened

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def paths_of(source: Any) -> list[Path]:
    """The files that `source` names: none if it is a table."""
    given = source if isinstance(source, list | tuple) else [source]
    return list(map(Path, given)) if all(isinstance(each, str | os.PathLike) for each in given) else []


def open_table(source: Any, reading: Reading, missing: Collection[float] = ()) -> DataTable:
    """The table, which stays long if the chosen items name its column of answers.

    `missing` holds codes that the user has declared no answer, in which several files may differ.
    """
    paths = paths_of(source)
    if not paths:
        table = frame_table(source)
        with naming_the_file(None):
            table = _wide(table, reading.items)
        return with_trials(table, find_trials(table))
    tables = _read(paths, reading)
    trials: Trials = {}
    start = 0
    for table in tables:
        trials |= {start + k: kind for k, kind in find_trials(table).items()}
        start += len(table.data)
    table = tables[0] if len(tables) == 1 else stacked(list(map(shown, paths)), tables, missing)
    # Tools for experiments write a file for each person, so that only the stack shows the shape.
    if len(tables) > 1 and not trials and not table.person:
        with naming_the_file(paths[0]):
            table = _wide(table, reading.items)
    return with_trials(replace(table, origin=replace(table.origin, paths=tuple(paths))), trials)


def _read(paths: list[Path], reading: Reading) -> list[DataTable]:
    """A sheet is looked for in the workbooks among the files."""
    workbooks = []
    for path in paths:
        with naming_the_file(path):
            workbooks += [path] * (file_format(path) == "Excel")
    for first, second in combinations(paths, 2):
        if first.samefile(second):
            raise InputError(f"{second} is given twice, and its respondents would count twice. Give it once.")
    tables = []
    for path in paths:
        with naming_the_file(path):
            own_sheet = None if workbooks and path not in workbooks else reading.sheet
            contents = read_file(path, sheet=own_sheet, encoding=reading.encoding)
            table = build_table(contents) if isinstance(contents, Grid) else contents
            tables.append(_wide(table, reading.items))
    return tables


def _wide(table: DataTable, items: Selection | None) -> DataTable:
    shape = find_shape(table)
    if shape is None:
        return table
    terms = items.split(",") if isinstance(items, str) else items if isinstance(items, Sequence) else ()
    finder = Finder(table.variables)
    is_item = any(shape.answer in finder.named(str(term).strip()) for term in terms)
    return table if is_item else widened(table, shape)
