"""Several files as one table, such as two countries or two waves."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations, count, product
from pathlib import Path

import numpy as np
import pandas as pd

from ordim.core.notes import Note
from ordim.core.text import counted, listed
from ordim.survey.formats.contents import DataTable, Origin, Variable, check_size, make_table, note_on
from ordim.survey.table.codings import Part, pooled
from ordim.survey.table.counterparts import Parts, check_questions, match_columns
from ordim.survey.table.ranges import check_ranges
from ordim.survey.words.cells import in_full

_FILES_TO_COMPARE = 30
_SENTENCES = {
    "questions": "The questions of {} in {file} were taken for translations.",
    "recoded": "The answers of {file} to {} were given another file's codes, by their labels.",
    "translated": "The value labels of {} in {file} were taken for translations, code for code.",
    "reworded": "A few value labels of {} are worded otherwise in {file}, under the same codes.",
    "borrowed": "The codes of {} in {file} have no labels, and were read with another file's.",
    "declared": "Codes that another file declares missing in {} are missing in {file} too.",
    "renamed": "{} had other names in {file}, and were matched by their questions.",
    "lacking": "{file} lacks {}, so its rows are blank there.",
}


def stacked(paths: Sequence[Path], tables: Sequence[DataTable], missing: Collection[float]) -> DataTable:
    """The rows of these tables in order, with a last column that names their file.

    The files may differ in whether they use the `missing` codes.
    """
    sizes = [len(table.data) for table in tables]
    check_size(sum(sizes), 0)
    stems = _distinct_stems(paths)
    is_plain = len({path.name for path in paths}) == len(paths)
    files = [path.name for path in paths] if is_plain else stems
    by_file = list(zip(files, tables, strict=True))
    given = [[Part(file, v, table.data[v.name]) for v in table.variables.values()] for file, table in by_file]
    columns = match_columns(given)
    variables = []
    for column in columns:
        variable, parts = pooled(list(column.values()))
        variables.append(variable)
        column.update(zip(list(column), parts, strict=True))
    assumed = _checked(columns, files, missing)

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
    notes = [note.prefixed(f"{file}: ") for file, table in by_file for note in table.notes]
    notes += [Note("stacked", f"Stacked {shares}. The column {name!r} names each row's file."), *assumed]
    weights = {table.origin.weight for table in tables}
    origin = Origin(program, cells, weight=weights.pop() if len(weights) == 1 else "")
    frame = pd.DataFrame(data, copy=False)
    table = make_table(frame, [*variables, Variable(name, measure="nominal")], notes, origin)
    person = tuple(
        new
        for new, column in zip(table.variables, columns, strict=False)
        if any(part.variable.name in tables[k].person for k, part in column.items())
    )
    return replace(table, person=person, file=(name,))


def _distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where that recurs, its suffix, its folder or else a number tells it apart."""
    names = [path.stem for path in paths]
    for longer in ([p.name for p in paths], [f"{p.absolute().parent.name}_{p.stem}" for p in paths]):
        times, longer_times = Counter(names), Counter(longer)
        names = [b if times[a] > 1 == longer_times[b] else a for a, b in zip(names, longer, strict=True)]
    return names if len(set(names)) == len(names) else [f"{name}_{k}" for k, name in enumerate(names, 1)]


def _checked(columns: Sequence[Parts], files: Sequence[str], missing: Collection[float]) -> list[Note]:
    """Refuse other questions and other scales, and tell what was assumed."""
    named = {next(iter(column.values())).variable.name: column for column in columns}
    notes = []
    for k, file in enumerate(files):
        found = defaultdict(list, questions=check_questions(columns, k))
        for name, column in named.items():
            for change in column[k].changes if k in column else ["lacking"]:
                found[change].append(name)
            if k in column and _plain(column[k].variable.name) != _plain(name):
                found["renamed"].append(name)
        for kind, sentence in _SENTENCES.items():
            notes += note_on(f"stacked-{kind}", sentence.replace("{file}", file), found[kind], 6)
    doubtful = []
    is_few = len(files) <= _FILES_TO_COMPARE
    for j, k in combinations(range(len(files)), 2) if is_few else product([0], range(1, len(files))):
        doubtful += check_ranges([(each[j], each[k]) for each in columns if j in each and k in each], missing)
    sentence = "The files differ in which answers occur in {}. Check that they code them alike."
    return notes + note_on("stacked-answers-differ", sentence, dict.fromkeys(doubtful), 6)


def _plain(name: str) -> str:
    return name.casefold().replace(" ", "")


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
            k: part.astype(object).map(in_full, na_action="ignore").astype("str")
            for k, part in filled.items()
        }
    pieces = [part.set_axis(range(starts[k], starts[k + 1])) for k, part in filled.items()]
    return pd.concat(pieces).reindex(range(starts[-1]))


def _own_cells(column: Parts, tables: Sequence[DataTable], sizes: Sequence[int]) -> pd.Series | None:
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
