"""Which columns of several files are the same column."""

import re
from collections import Counter
from collections.abc import Sequence

from ordim.core.errors import InputError
from ordim.core.text import clipped, counted
from ordim.survey.table.codings import Part, unlike
from ordim.survey.words.cells import spelling
from ordim.survey.words.questions import CUT_SHORT
from ordim.survey.words.vocabulary import fold

_NUMBERING = re.compile(r"^\s*\(?[A-Za-z_]{0,8}\d+[\w.]*[.):]?\s+(?=\S+\s+\S)")
_FEWEST_ITEMS = 3

Parts = dict[int, Part]
"""A column's parts by the number of their file."""


def match_columns(files: Sequence[Sequence[Part]]) -> list[Parts]:
    """The first file's columns in its order, and then those that later files add."""
    columns: list[Parts] = [{0: part} for part in files[0]]
    for k, parts in enumerate(files[1:], 1):
        known = [next(iter(column.values())) for column in columns]
        found = _counterparts(known, parts)
        _refuse_strangers([(known[j], part) for part, j in found.items()], files[0], parts)
        for part in parts:
            if part in found:
                columns[found[part]][k] = part
            else:
                columns.append({k: part})
    return columns


def check_questions(columns: Sequence[Parts], k: int) -> list[str]:
    """Refuse a column that asks another question in file `k`, unless that file is a translation.

    Returns the columns whose questions were taken for translations.
    """
    pairs = [
        (first, column[k])
        for column in columns
        if k in column and _label(column[k])
        for first in [next(part for part in column.values() if _label(part))]
        if first is not column[k]
    ]
    other = [(first, part) for first, part in pairs if not _asks_the_same(first, part)]
    labelled = [pair for pair in other if all(part.labels for part in pair)]
    n_translated = sum(any("translated" in part.changes for part in pair) for pair in labelled)
    if other and not (2 * len(other) > len(pairs) and 2 * n_translated > len(labelled)):
        first, part = other[0]
        asked = [f"{clipped(each.variable.label, 100)!r} in {each.file}" for each in (first, part)]
        more = f" ({counted(len(other) - 1, 'more column')} likewise)" if len(other) > 1 else ""
        fix = "Give it the same text in both files if the question is the same, or else another name in one"
        raise unlike(first.variable.name, f"asks {asked[0]}, but {asked[1]}{more}", fix)
    return [first.variable.name for first, _ in other]


def _name(part: Part) -> str:
    return spelling(part.variable.name).replace(" ", "")


def _label(part: Part) -> str:
    """The question, if the file gives one beside the name."""
    label = part.variable.label
    return "" if fold(label) in ("", fold(part.variable.heading)) else _question(part)


def _question(part: Part) -> str:
    return fold(_NUMBERING.sub("", spelling(part.variable.question)))


def _asks_the_same(one: Part, other: Part) -> bool:
    short, long = sorted((_label(one), _label(other)), key=len)
    if short in ("", long) or (len(short) >= CUT_SHORT and long.startswith(short)):
        return True
    if one.is_rating or other.is_rating:
        # One export may give a grid's stem before the row, and another the row alone.
        rows = [re.split(r" - |\[", part.variable.label)[-1] for part in (one, other)]
        return fold(rows[0]) == fold(rows[1]) == short
    holds_numbers = one.cells.dtype.kind in "iuf" and other.cells.dtype.kind in "iuf"
    return not holds_numbers or f" {short} " in f" {long} "


def _counterparts(known: Sequence[Part], parts: Sequence[Part]) -> dict[Part, int]:
    """The place of each part among the known ones: by name and question, else by question, else by name."""
    names = {part.variable.name: j for j, part in enumerate(known)}
    plain = {_name(part): j for j, part in reversed(list(enumerate(known)))}
    named = {part: names.get(part.variable.name, plain.get(_name(part))) for part in parts}
    times = Counter(map(_question, known)) | Counter(map(_question, parts))
    asked = {text: j for j, part in enumerate(known) if (text := _question(part)) and times[text] == 1}
    exact_first = sorted(parts, key=lambda part: part.variable.name not in names)
    steps = (
        [(p, j) for p in exact_first if (j := named[p]) is not None and _asks_the_same(known[j], p)],
        [(part, asked.get(_question(part))) for part in parts],
        list(named.items()),
    )
    found: dict[Part, int] = {}
    taken = set()
    for part, j in (pair for step in steps for pair in step):
        if j is not None and part not in found and j not in taken:
            found[part] = j
            taken.add(j)
    return found


def _refuse_strangers(
    shared: Sequence[tuple[Part, Part]], first: Sequence[Part], parts: Sequence[Part]
) -> None:
    def n_items(parts: Sequence[Part]) -> int:
        return sum(part.is_rating and len(part.answers) > 2 for part in parts)

    fewest = min(len(first), len(parts))
    has_own_items = (
        min(n_items(first), n_items(parts)) > _FEWEST_ITEMS and n_items([p for _, p in shared]) < 2
    )
    if len(shared) < min(2, fewest) or 10 * len(shared) < fewest or has_own_items:
        raise InputError(
            f"Cannot stack the files: {parts[0].file} shares {counted(len(shared), 'column')} of its "
            f"{len(parts):,} with {first[0].file}, and next to no questions. Give the same questions the "
            "same names, or analyse the files apart."
        )
