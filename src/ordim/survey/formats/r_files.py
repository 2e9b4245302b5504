"""Reading a table from R's .rds and .RData files."""

import codecs
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note
from ordim.core.text import listed
from ordim.survey.formats.choosing import largest, named
from ordim.survey.formats.contents import DataTable, Variable, check_size, make_table, note_on
from ordim.survey.formats.decoding import decode_texts
from ordim.survey.formats.r_columns import Decode, r_column, r_variable
from ordim.survey.formats.r_factors import is_alphabetical, is_arranged
from ordim.survey.formats.r_objects import Text, Vector, parse

Described = tuple[Variable, pd.Series | None]

_MEMORY_PER_BYTE = 20
_ROW_NAMES = "row_id"


def read_r(path: Path, sheet: str | int | None, encoding: str | None) -> DataTable:
    """The named or numbered table of an uncompressed file, or else its largest."""
    with _parsed(path) as (tables, stated):
        table, notes = _chosen(tables, sheet)
        check_size(*_shape(table))
        texts, guessed = decode_texts(_unmarked_texts(table), encoding or _code_page(stated))
        return _table(
            table, lambda text: texts[text] if isinstance(text, bytes) else text, [*notes, *guessed]
        )


def frame_sizes(path: Path) -> dict[str, int]:
    """The cells of each table in an uncompressed file."""
    with _parsed(path) as (tables, _):
        return _sizes(tables)


@contextmanager
def _parsed(path: Path) -> Iterator[tuple[dict[str, Vector], Any]]:
    """The file's tables by name, and the encoding that it states."""
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, "reading it", "Save the data frame alone.")
    objects, stated = parse(path.read_bytes())
    try:
        yield dict(found for name, vector in objects for found in _tables(_shown(name), vector)), stated
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"its table is not well formed ({error}). Save it again.") from error


def _sizes(tables: dict[str, Vector]) -> dict[str, int]:
    return {name: int(np.prod(_shape(each))) for name, each in tables.items()}


def _chosen(tables: dict[str, Vector], sheet: str | int | None) -> tuple[Vector, list[Note]]:
    if not tables:
        raise InputError("it holds no data frame or matrix. Save the survey's data frame with saveRDS.")
    if sheet is None:
        name, notes = largest(_sizes(tables), "table")
        return tables[name], notes
    if list(tables) == [""]:
        raise InputError("it holds one table, so it has no sheets.")
    return tables[named(list(tables), sheet, "table")], []


def _shown(name: Text) -> str:
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else name or ""


def _tables(name: str, vector: Vector) -> Iterator[tuple[str, Vector]]:
    """The data frames and matrices, also in plain lists. Those inside a fitted model are not the survey."""
    classes = vector.get("class")
    if "data.frame" in classes or (len(vector.get("dim")) == 2 and "table" not in classes):
        yield name, vector
    elif classes in ([], ["list"]) and vector.is_list:
        names = list(map(_shown, vector.get("names")))
        for k, element in enumerate(vector.values):
            own = names[k] if names and names[k] and names.count(names[k]) == 1 else str(k + 1)
            yield from _tables(f"{name}${own}" if name else own, element)


def _shape(table: Vector) -> tuple[int, int]:
    if "data.frame" not in table.get("class"):
        n_rows, n_columns = table.get("dim")
        return int(n_rows), int(n_columns)
    rows = table.get("row.names")
    # R writes the row names 1 to n as NA and n.
    return abs(int(rows[1])) if np.ma.is_masked(rows) else len(rows), len(table.values)


def _unmarked_texts(vector: Vector) -> Iterator[bytes]:
    for each in (*vector.attributes.values(), *(vector.values if isinstance(vector.values, list) else ())):
        if isinstance(each, Vector):
            yield from _unmarked_texts(each)
        elif isinstance(each, bytes):
            yield each


def _code_page(stated: str | None) -> str | None:
    """The encoding of the R that saved the file, unless it is one under which R keeps any bytes unmarked."""
    with suppress(LookupError, ValueError):
        if stated and codecs.lookup(stated).name not in ("ascii", "utf-8"):
            return stated
    return None


def _table(table: Vector, decode: Decode, notes: list[Note]) -> DataTable:
    n_rows = _shape(table)[0]
    columns = [*_columns("", table, decode), *_row_names(table, decode)]
    if uneven := [each.name for each, cells in columns if cells is not None and len(cells) != n_rows]:
        raise InputError(f"{listed(uneven)} should have {n_rows:,} rows, like the table. Save it again.")
    unread = [each.name for each, cells in columns if cells is None]
    notes += note_on(
        "columns-unread", "Left {} empty, as the cells are neither numbers nor texts.", unread, 8
    )
    variables = [variable for variable, _ in columns]
    data = {
        j: pd.Series(np.full(n_rows, np.nan)) if cells is None else cells
        for j, (_, cells) in enumerate(columns)
    }
    notes += _order_factors(data, variables)
    return make_table(pd.DataFrame(data, copy=False), variables, notes)


def _columns(name: str, vector: Vector, decode: Decode) -> Iterator[Described]:
    """A table's columns. One that is itself a table or a matrix gives several."""
    prefix = f"{name}." if name else ""
    if "data.frame" in vector.get("class"):
        names = list(map(decode, vector.get("names"))) or [None] * len(vector.values)
        labels = vector.attributes.get("variable.labels")
        questions = dict(zip(map(decode, labels.get("names")), labels.values, strict=False)) if labels else {}
        for j, (own, column) in enumerate(zip(names, vector.values, strict=True)):
            for variable, cells in _columns(prefix + (own or f"V{j + 1}"), column, decode):
                yield replace(variable, label=variable.label or decode(questions.get(own)) or ""), cells
        return
    variable, cells = r_variable(name, vector, decode), r_column(vector, decode)
    if cells is not None and cells.dtype == object:
        tags = sorted({cell for cell in cells if isinstance(cell, str)})
        variable = replace(variable, missing_values=(*variable.missing_values, *tags))
    if len(vector.get("dim")) != 2 or cells is None or (name and vector.get("dim")[1] == 1):
        yield variable, cells
        return
    n_rows, n_columns = _shape(vector)
    for j, own in enumerate(_dimension_names(vector, 1) or [None] * n_columns):
        part = cells[j * n_rows : (j + 1) * n_rows].reset_index(drop=True)
        yield replace(variable, name=prefix + (decode(own) or f"V{j + 1}")), part


def _dimension_names(matrix: Vector, axis: int) -> list[Text]:
    names = matrix.get("dimnames")
    return (names[axis].values or []) if names else []


def _row_names(table: Vector, decode: Decode) -> list[Described]:
    """Row names that do more than count the rows. They come last, so that the columns keep R's positions."""
    rows: Any = table.get("row.names") if "data.frame" in table.get("class") else _dimension_names(table, 0)
    if np.ma.is_masked(rows) or all(str(name) == str(k) for k, name in enumerate(rows, 1)):
        return []
    return [(Variable(_ROW_NAMES), pd.Series(list(map(decode, rows)) if isinstance(rows, list) else rows))]


def _order_factors(data: dict[int, pd.Series], variables: list[Variable]) -> list[Note]:
    """Keep the order of the levels only where somebody chose it, and say what was assumed."""
    sharing, alphabetical, arranged = defaultdict(list), [], []
    for j, column in data.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = tuple(column.cat.categories)
            if not column.cat.ordered:
                sharing[levels].append(j)
            elif is_alphabetical(levels):
                data[j] = column.cat.as_unordered()
                alphabetical.append(variables[j].name)
    for levels, positions in sharing.items():
        if is_arranged([data[j].array for j in positions]):
            # As codes with labels, the levels yield to known words that contradict them.
            for j in positions:
                data[j] = (data[j].cat.codes + 1.0).replace(0, np.nan)
                labels: dict[float | str, str] = {float(code): level for code, level in enumerate(levels, 1)}
                variables[j] = replace(variables[j], value_labels=labels)
                arranged.append(variables[j].name)
    unused = "The levels of {} are in alphabetical order, which is R's default and is not used."
    used = "The factors {} are not marked as ordered. Their shared levels are read as codes from 1."
    return note_on("levels-alphabetical", unused, alphabetical) + note_on("levels-as-codes", used, arranged)
