"""Several files as one table, such as two countries or two waves."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, count
from pathlib import Path

import numpy as np
import pandas as pd

from ordim.core.text import clipped, counted, listed
from ordim.survey.formats.contents import Origin, Table, Variable, check_size, make_table
from ordim.survey.table.codings import Part, pooled
from ordim.survey.table.counterparts import Column, check_questions, match_columns
from ordim.survey.table.keys import keyed
from ordim.survey.table.ranges import check_ranges

_FILES_TO_COMPARE = 30
_CHANGES = {
    "recoded": "The answers of {file} to {columns} were given another file's codes, by their labels.",
    "translated": "The value labels of {columns} in {file} were taken for translations, code for code.",
    "reworded": "A few value labels of {columns} are worded otherwise in {file}, under the same codes.",
    "borrowed": "The codes of {columns} in {file} have no labels, and were read with another file's.",
    "declared": "Codes that another file declares missing in {columns} are missing in {file} too.",
}


def stacked(paths: Sequence[Path], tables: Sequence[Table], missing: Collection[float] = ()) -> Table:
    """The rows of these tables in order, with a last column that names their file.

    The files may differ in whether they use the `missing` codes.
    """
    sizes = [len(table.data) for table in tables]
    check_size(sum(sizes), 0)
    stems = _distinct_stems(paths)
    is_plain = len({path.name for path in paths}) == len(paths)
    files = [path.name for path in paths] if is_plain else stems
    columns = match_columns(
        [
            [Part(file, variable, table.data[name]) for name, variable in table.variables.items()]
            for file, table in zip(files, tables, strict=True)
        ]
    )
    variables = []
    for column in columns:
        variable, parts = pooled(list(column.values()))
        variables.append(variable)
        column.update(zip(list(column), parts, strict=True))
    notes = _checked(columns, files, missing)

    programs = {table.origin.program for table in tables}
    program = programs.pop() if len(programs) == 1 else ""
    data, cells = {}, {}
    for j, column in enumerate(columns):
        data[j] = _joined({k: part.cells for k, part in column.items()}, sizes)
        is_alike = program and len({part.variable.format for part in column.values()}) == 1
        if is_alike and (own := _own_cells(column, tables, sizes)) is not None:
            cells[j] = own
        elif not program or data[j].dtype.kind not in "iuf":
            variables[j] = replace(variables[j], format="", width=0)
    taken = {variable.name.casefold() for variable in variables}
    name = next(each for k in count(1) if (each := "file" if k == 1 else f"file_{k}") not in taken)
    data[len(columns)] = pd.Series(pd.Categorical.from_codes(np.repeat(range(len(sizes)), sizes), stems))
    shares = listed(f"{file} ({counted(n, 'row')})" for file, n in zip(files, sizes, strict=True))
    notes = [
        *(f"{file}: {note}" for file, table in zip(files, tables, strict=True) for note in table.notes),
        f"Stacked {shares}. The column {name!r} names each row's file.",
        *notes,
    ]
    weights = {table.origin.weight for table in tables}
    origin = Origin(program, cells, weight=weights.pop() if len(weights) == 1 else "")
    frame = pd.DataFrame(data, copy=False)
    table = make_table(frame, [*variables, Variable(name, measure="nominal")], notes, origin)
    people = [keyed(each).person for each in tables]
    person = tuple(
        new
        for new, column in zip(table.variables, columns, strict=False)
        if any(part.variable.name in people[k] for k, part in column.items())
    )
    return keyed(table, person=person, file=(name,))


def _distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where that recurs, its suffix, its folder or else a number tells it apart."""
    names = [path.stem for path in paths]
    for longer in ([p.name for p in paths], [f"{p.absolute().parent.name}_{p.stem}" for p in paths]):
        times, longer_times = Counter(names), Counter(longer)
        names = [b if times[a] > 1 == longer_times[b] else a for a, b in zip(names, longer, strict=True)]
    return names if len(set(names)) == len(names) else [f"{name}_{k}" for k, name in enumerate(names, 1)]


def _checked(columns: Sequence[Column], files: Sequence[str], missing: Collection[float]) -> list[str]:
    """Refuse other questions and other scales, and tell what was assumed."""

    def named(names: Sequence[str]) -> str:
        return listed((clipped(name, 40) for name in dict.fromkeys(names)), 6)

    first = [next(iter(column.values())).variable.name for column in columns]
    notes = []
    for k, file in enumerate(files):
        if reworded := check_questions(columns, k):
            notes.append(f"The questions of {named(reworded)} in {file} were taken for translations.")
        own = {name: column[k] for name, column in zip(first, columns, strict=True) if k in column}
        for change, sentence in _CHANGES.items():
            if names := [name for name, part in own.items() if change in part.changes]:
                notes.append(sentence.format(file=file, columns=named(names)))
        plain = {name: name.casefold().replace(" ", "") for name in own}
        if moved := [n for n, p in own.items() if p.variable.name.casefold().replace(" ", "") != plain[n]]:
            notes.append(f"{named(moved)} had other names in {file}, and were matched by their questions.")
        if lacking := [name for name, column in zip(first, columns, strict=True) if k not in column]:
            notes.append(f"{file} lacks {named(lacking)}, so its rows are blank there.")
    doubtful = []
    compared = (
        combinations(range(len(files)), 2)
        if len(files) <= _FILES_TO_COMPARE
        else ((0, k) for k in range(1, len(files)))
    )
    for j, k in compared:
        doubtful += check_ranges([(each[j], each[k]) for each in columns if j in each and k in each], missing)
    if doubtful:
        notes.append(
            f"The files differ in which answers occur in {named(doubtful)}. Check that they code them alike."
        )
    return notes


def _joined(parts: dict[int, pd.Series], sizes: Sequence[int]) -> pd.Series:
    """A column's parts end to end, with blanks for a file that lacks it. Unlike types meet as text."""
    starts = np.cumsum([0, *sizes])
    filled = {k: part for k, part in parts.items() if part.notna().any()} or parts
    kinds = {
        "n" if part.dtype.kind in "iuf" or part.dtype == object else part.dtype.kind
        for part in filled.values()
    }
    is_long = any(part.dtype.kind in "iu" and part.abs().max() >= 2**53 for part in filled.values())
    is_whole = len(filled) == len(sizes) and len({part.dtype for part in filled.values()}) == 1
    if not is_whole and (len(kinds) > 1 or kinds == {"O"} or is_long):
        filled = {
            k: part.astype(object).map(_text, na_action="ignore").astype("str") for k, part in filled.items()
        }
    pieces = [part.set_axis(range(starts[k], starts[k + 1])) for k, part in filled.items()]
    return pd.concat(pieces).reindex(range(starts[-1]))


def _text(cell: object) -> str:
    return np.format_float_positional(cell, trim="-") if isinstance(cell, float) else str(cell)


def _own_cells(column: Column, tables: Sequence[Table], sizes: Sequence[int]) -> pd.Series | None:
    """The column as its files had it, if all of them kept that."""
    own = {k: tables[k].origin.cells.get(part.variable.name) for k, part in column.items()}
    parts = {k: cells for k, cells in own.items() if cells is not None and "recoded" not in column[k].changes}
    if len(parts) < len(own):
        return None
    if tables[0].origin.program != "text":
        return _joined(parts, sizes)
    blank = pd.Categorical.from_codes([0], pd.Index([""], dtype="str"))
    pieces = [parts[k].array if k in parts else blank.repeat(n) for k, n in enumerate(sizes)]
    return pd.Series(pd.api.types.union_categoricals(pieces))
