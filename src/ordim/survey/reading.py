"""Reading a survey as its tool exported it."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.text import counted, listed, number
from ordim.survey.agreement import locate
from ordim.survey.choice import (
    NoBatteryError,
    battery_items,
    default_items,
    describe_items,
    listed_items,
    unordered_note,
)
from ordim.survey.codebook import Codebook
from ordim.survey.layout import Layout, find_layout
from ordim.survey.matching import read_items, unknown_note
from ordim.survey.recoding import measurements
from ordim.survey.roles import Role
from ordim.survey.selection import Finder, Selection
from ordim.survey.sources import frame_table, read_table
from ordim.survey.survey import Survey
from ordim.survey.table import Table
from ordim.survey.turning import mark_of, turned_back
from ordim.survey.weights import check_total


def read_survey(
    path: str | os.PathLike[str] | pd.DataFrame,
    *,
    items: Selection | None = None,
    battery: str | int | None = None,
    weight: str | None = None,
    count: str | None = None,
    codebook: str | os.PathLike[str] | Codebook | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Survey:
    """Read a survey, and put its answers in order.

    Without `items`, `battery` or `codebook`, this takes the largest battery of three or more ordered
    points. The survey's `notes` say what was taken and what became missing.

    Parameters
    ----------
    path : path or DataFrame
        A CSV, TSV, Excel, SPSS, Stata, SAS or Parquet file, or a folder of Parquet files.
    items : str or list, optional
        Names, globs, ``FIRST:LAST`` ranges, or column positions counted from 1. A string has commas
        between them.
    battery : str or int, optional
        A battery's id, as ``ordim inspect`` lists them. Several have commas between them.
    weight, count : str, optional
        The column of survey weights, and that of frequencies. A row with a blank there counts as nobody.
    codebook : path or Codebook, optional
        The items and how to read them. With `items` or `battery`, it applies to those that it lists.
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1. The default is the largest.
    encoding : str, optional
        The text's encoding, where the detected one is wrong.

    Examples
    --------
    >>> survey = read_survey("wave1.sav", items="trst*", weight="pspwght")  # doctest: +SKIP
    >>> survey.answers  # doctest: +SKIP
    """
    source, table = open_table(path, sheet=sheet, encoding=encoding)
    return make_survey(source, table, find_layout(table), items, battery, weight, count, codebook)


def open_table(path: Any, *, sheet: str | int | None, encoding: str | None) -> tuple[Path | None, Table]:
    if isinstance(path, str | os.PathLike):
        return Path(path), read_table(Path(path), sheet=sheet, encoding=encoding)
    return None, frame_table(path)


def read_frame(frame: Any, weight: str | None, count: str | None) -> Survey:
    """Every column as an item, but the weights, the counts and an id."""
    table = frame_table(frame)
    finder = Finder(table.variables)
    taken = [finder.one(name) for name in (weight, count) if name is not None]
    layout = find_layout(table)
    names = [name for name in table.variables if name not in (*taken, layout.id_column)]
    return make_survey(None, table, layout, names, weight=weight, count=count)


def make_survey(
    path: Path | None,
    table: Table,
    layout: Layout,
    items: Selection | None = None,
    battery: str | int | None = None,
    weight: str | None = None,
    count: str | None = None,
    codebook: str | os.PathLike[str] | Codebook | None = None,
) -> Survey:
    """The survey of a table that has been read. The options are those of `read_survey`."""
    finder = Finder(table.variables)
    weight_name, weights, weight_notes = _weights(weight, "weight", table, finder)
    count_name, counts, count_notes = _weights(count, "count", table, finder)
    given = codebook if codebook is None or isinstance(codebook, Codebook) else Codebook.read(Path(codebook))
    notes: list[str] = []
    if given is not None and items is None and battery is None:
        chosen = given
    else:
        try:
            names, notes = _chosen_names(layout, finder, items, battery, (weight_name, count_name))
        except NoBatteryError as error:
            # How the file was read may be the cause, such as a wrong guess at its encoding.
            raise NoBatteryError(" ".join([str(error), *table.notes])) from None
        chosen = _overridden(_described(names, table, layout), given, finder)
        notes += unordered_note(chosen)
        if weight is None and count is None:
            notes += _unused_weights(table, layout, names)
    located = locate(chosen, table.variables) if given else {e.name: e.name for e in chosen.items}
    if both := {weight_name, count_name} & set(located.values()):
        raise InputError(f"{both.pop()} cannot be both an item and the weight or count.")
    columns = {item: layout.columns[name] for item, name in located.items()}
    read = read_items(table, chosen, columns, checked=given is not None)
    answers, unknown = read.answers, read.unknown
    public_notes = [*table.notes, *notes, *read.notes, *weight_notes, *count_notes]
    row_numbers = pd.Series(np.arange(1, len(answers) + 1), answers.index, name="row")
    return Survey(
        path=path,
        answers=answers,
        codebook=read.record,
        ids=row_numbers if layout.id_column is None else table.data[layout.id_column],
        table=table,
        layout=layout,
        entries={located[entry.name]: entry for entry in read.record.items},
        stated=None if given is None or given.is_record else chosen,
        weights=weights,
        weight_name=weight_name,
        counts=counts,
        count_name=count_name,
        notes=[*public_notes, *unknown_note(unknown, quoted=True)],
        public_notes=[*public_notes, *unknown_note(unknown, quoted=False)],
    )


def _chosen_names(
    layout: Layout,
    finder: Finder,
    items: Selection | None,
    battery: str | int | None,
    weights: Collection[str | None],
) -> tuple[list[str], list[str]]:
    if items is not None and battery is not None:
        raise InputError("Give either --items or --battery, not both.")
    if items is not None:
        return listed_items(layout, finder, items, weights)
    names, notes = default_items(layout) if battery is None else battery_items(layout, battery)
    return [name for name in names if name not in weights], notes


def _described(names: list[str], table: Table, layout: Layout) -> Codebook:
    """The items as their columns show them. Those of another survey's `answers` stay reversed."""
    pivots = mark_of(table.data).pivots
    return Codebook(
        tuple(
            turned_back(entry, pivots[entry.name], is_declared=layout.columns[entry.name].kind == "labels")
            if entry.name in pivots
            else entry
            for entry in describe_items([layout.columns[name] for name in names]).items
        )
    )


def _overridden(found: Codebook, given: Codebook | None, finder: Finder) -> Codebook:
    """The items that were found, each as the given codebook has it if it does."""
    stated = {
        column: entry for entry in (given.items if given else ()) for column in finder.named(entry.name)
    }
    return replace(given or found, items=tuple(stated.get(entry.name, entry) for entry in found.items))


def _weights(
    column: str | None, kind: str, table: Table, finder: Finder
) -> tuple[str | None, Floats | None, list[str]]:
    """The name and values of a column of weights or counts, and a note on its blanks."""
    if column is None:
        return None, None, []
    name = finder.one(column)
    values, _, unknown = measurements(table.data[name], table.variables[name])
    if unknown:
        raise InputError(f"The {kind} {name} must hold numbers, and has {listed(map(repr, unknown), 3)}.")
    if len(negative := np.flatnonzero(values < 0)):
        row = negative[0]
        raise InputError(
            f"The {kind} {name} is {number(values[row])} in row {row + 1}, and must be 0 or more."
        )
    if not np.any(values > 0):
        raise InputError(f"The {kind} {name} is zero or blank in every row.")
    if kind == "count":
        check_total(f"The count {name}", np.nan_to_num(values))
    n_blank = np.isnan(values).sum()
    notes = [f"{name} is blank in {counted(n_blank, 'row')}, which will count as nobody."] if n_blank else []
    return name, np.nan_to_num(values), notes


def _unused_weights(table: Table, layout: Layout, items: list[str]) -> list[str]:
    declared = table.origin.weight
    notes = [f"The file is weighted by {declared}, which is not used. Name it with --weight."] * bool(
        declared
    )
    for role, flag in ((Role.WEIGHT, "--weight"), (Role.COUNT, "--count")):
        if names := [column.name for column in layout.having(role) if column.name not in (*items, declared)]:
            notes.append(f"Not used, although it may hold {role}: {listed(names)}. Name one with {flag}.")
    return notes
