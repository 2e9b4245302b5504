"""Reversed items: their direction, and the mark wherever their name or wording stands."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, with_texts

REVERSED = " (reversed)"
_OF_SCALES = ("scale", "other scale", "factor", "other factor")


def directions(items: Sequence[Item]) -> Floats:
    """How each item runs against the scale that people saw: −1 if reversed, and 0 without an order."""
    return np.array([item.ordered * (-1.0 if item.reversed else 1.0) for item in items])


def signed_name(term: str, names: Collection[str]) -> tuple[str, int]:
    """An item of a scale, as in "-q3": its name, and −1, 1 or without a sign 0."""
    has_sign = term not in names and term.startswith(("-", "+"))
    return (term[1:], 1 if term[0] == "+" else -1) if has_sign else (term, 0)


def marked_wording(labels: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Each item's label, with the mark on those of `names`."""
    return {name: label + REVERSED * (name in names) for name, label in labels.items()}


def by_shown_name(labels: Mapping[str, str]) -> dict[str, str]:
    """The labels, to be found also under the marked names that tables and charts have."""
    return {**labels, **{name + REVERSED: text for name, text in labels.items() if text.endswith(REVERSED)}}


def marked_tables(tables: Mapping[str, pd.DataFrame], names: Collection[str]) -> dict[str, pd.DataFrame]:
    """The tables, with these items marked in their rows, headings and cells."""
    if not names:
        return dict(tables)
    mark = _marker(names)
    marked = {}
    for title, table in tables.items():
        own = table.copy(deep=False)
        for k, (_, column) in enumerate(table.items()):
            if column.dtype.kind == "O":
                own.isetitem(k, column.map(mark).array)
        own.index, own.columns = (_marked_axis(axis, mark) for axis in own.axes)
        marked[title] = own
    return marked


def marked_charts(charts: list[Chart], names: Collection[str]) -> list[Chart]:
    """The charts, with these items marked in their panels."""
    return [with_texts(chart, _marker(names)) for chart in charts] if names else charts


def _marked_axis(axis: pd.Index, mark: Callable[[Any], Any]) -> pd.Index:
    """A scale may have the name of an item, and is not marked."""
    levels = [axis.get_level_values(k) for k in range(axis.nlevels)]
    marked = [
        own.map(mark) if own.dtype.kind == "O" and own.name not in _OF_SCALES else own for own in levels
    ]
    return pd.MultiIndex.from_arrays(marked) if isinstance(axis, pd.MultiIndex) else marked[0]


def _marker(names: Collection[str]) -> Callable[[Any], Any]:
    """A function that marks an item's name, alone or before one of its answers."""

    def mark(text: Any) -> Any:
        if isinstance(text, tuple):
            return tuple(map(mark, text))
        if not isinstance(text, str):
            return text
        name, colon, answer = (text, "", "") if text in names else text.partition(": ")
        return f"{name}{REVERSED}{colon}{answer}" if name in names else text

    return mark
