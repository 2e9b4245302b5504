"""A table whose rows are not those of one file."""

from dataclasses import dataclass, fields
from typing import Any

from ordim.survey.formats.contents import Table


@dataclass(frozen=True, eq=False)
class KeyedTable(Table):
    """A table with the columns that lead from a row back to the input.

    Attributes
    ----------
    person
        If the input had a row for each answer: its column of respondents, and then any of waves.
    file
        If several files were stacked: the column that names a row's file.
    """

    person: tuple[str, ...] = ()
    file: tuple[str, ...] = ()


def keyed(table: Table, **changes: Any) -> KeyedTable:
    """Any table as a keyed one, with these changes."""
    return KeyedTable(**{each.name: getattr(table, each.name) for each in fields(table)} | changes)
