"""Choosing one of a file's tables: a workbook's sheet, an archive's file or an R object."""

from collections.abc import Mapping, Sequence

from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import listed


def named(names: Sequence[str], sheet: str | int, noun: str) -> str:
    """The one that `sheet` means, by its name or counted from 1."""
    wanted = str(sheet)
    if wanted in names:
        return wanted
    if alike := [name for name in names if name.casefold() == wanted.casefold()]:
        return alike[0]
    if wanted.isdecimal() and 1 <= float(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"it has no {noun} {sheet!r}. Its {noun}s are {listed(map(repr, names))}.")


def largest(sizes: Mapping[str, int], noun: str) -> tuple[str, list[Note]]:
    """The one with the most cells, and a note that names the others."""
    name = max(sizes, key=lambda name: sizes[name])
    others = listed(repr(other) for other in sizes if other != name and sizes[other])
    note = Note("sheet-chosen", f"Read the largest {noun}, {name!r}. For {others}, use `sheet`.")
    return name, [note] if others else []
