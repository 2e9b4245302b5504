"""One method at several sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd

from ordim.core.charts import Chart
from ordim.core.notes import Note
from ordim.core.summary import Summary

Model = TypeVar("Model", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Generic[Model]):
    """The fits over a range of sizes, side by side.

    Attributes
    ----------
    models
        The fitted estimators, by their number of classes or dimensions.
    table
        One row for each size.
    notes
        Those of all the models, each after its size unless they all share it.
    why
        A sentence on how to choose, or on why `best` was chosen.
    best
        The model that a criterion prefers, if the method has one.
    """

    models: Mapping[int, Model]
    table: pd.DataFrame
    chart: Chart
    notes: Sequence[Note]
    why: str
    best: Model | None = None

    def summary(self) -> Summary:
        return Summary(self.chart.title, {"Fit by size": self.table}, self.notes)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def merged_notes(notes: Mapping[str, Sequence[Note]]) -> list[Note]:
    """The notes that all the fits share, once, and then each fit's own after its key."""
    shared = [note for note in next(iter(notes.values())) if all(note in own for own in notes.values())]
    return shared + [
        note.prefixed(f"{key}: ") for key, own in notes.items() for note in own if note not in shared
    ]
