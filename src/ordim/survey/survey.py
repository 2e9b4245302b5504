"""A survey as it was read."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.reversal import marked_wording
from ordim.core.text import counted, listed, number, printable
from ordim.survey.answers.agreement import locate
from ordim.survey.answers.choice import (
    NoBatteryError,
    chosen_names,
    described,
    overridden,
    unordered_note,
)
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.coding import encode
from ordim.survey.answers.conditions import matching_rows, public_wording, tested_columns
from ordim.survey.answers.doubts import blank_doubts, scale_doubts
from ordim.survey.answers.matching import read_items, unknown_note
from ordim.survey.answers.weights import read_weights, unused_weights
from ordim.survey.batteries.layout import Layout, find_layout
from ordim.survey.columns.background import as_numbers, no_answer_note
from ordim.survey.columns.recoding import with_labels
from ordim.survey.formats.contents import Table
from ordim.survey.formats.sources import frame_table
from ordim.survey.table.selection import Finder, Selection
from ordim.survey.table.trials import find_trials, with_trials
from ordim.survey.words.questions import own_words, short_labels


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """The answers to the chosen items, beside the rest of the file. `read_survey` makes one.

    Attributes
    ----------
    path : Path or None
        The file, or the first of several, unless the survey came from a DataFrame.
    answers : DataFrame
        One ordered categorical for each item, and one row for each respondent in the file's order.
        Off-scale answers are NaN, and reversed items are already turned. A preview or test has a blank row.
        Measurements are floats, and
        words without a certain order are unordered categoricals.
    codebook : Codebook
        How the items were read. It reads a later wave in the same way.
    table, layout, entries
        The file's columns with their labels; its batteries; and each item's entry by its column's name.
    stated : Codebook or None
        The codebook as the user gave it, unless it came from another survey or a model.
    ids : Series
        The file's id column, or else row numbers from 1.
    weights, counts : array or None
        Survey weights and frequencies, from the columns `weight_name` and `count_name`.
    notes, public_notes : list of str
        What was chosen, assumed or set to missing. The public ones quote nothing that a respondent typed.
    doubts : list of str
        The close calls in the reading, with which the notes begin.
    """

    path: Path | None
    answers: pd.DataFrame
    codebook: Codebook
    ids: pd.Series
    table: Table
    layout: Layout
    entries: Mapping[str, Entry]
    stated: Codebook | None = None
    weights: Floats | None = None
    weight_name: str | None = None
    counts: Floats | None = None
    count_name: str | None = None
    notes: list[str] = field(default_factory=list)
    public_notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(cls, frame: Any, weight: str | None = None, count: str | None = None) -> "Survey":
        """A survey in which every column is an item, but an id and those that `weight` and `count` name."""
        table = frame_table(frame)
        table = with_trials(table, find_trials(table))
        finder = Finder(table.variables)
        taken = [finder.one(name) for name in (weight, count) if name is not None]
        layout = find_layout(table)
        names = [name for name in table.variables if name not in (*taken, layout.id_column)]
        return make_survey(None, table, layout, names, weight=weight, count=count)

    @property
    def data(self) -> pd.DataFrame:
        """All the file's columns, with their codes as they were."""
        return self.table.data

    @property
    def file_names(self) -> str:
        return listed(path.name for path in self.table.origin.paths)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each item's whole question, or else its name. Here and below, a reversed item says that it is."""
        return marked_wording(self._questions, self.reversed)

    @cached_property
    def row_labels(self) -> dict[str, str]:
        """Each item's own words: its question without the stem that its grid shares."""
        return marked_wording(own_words(self._questions), self.reversed)

    @cached_property
    def short_labels(self) -> dict[str, str]:
        """A short and distinct label for each item."""
        return marked_wording(short_labels(self._questions), self.reversed)

    @cached_property
    def brief_names(self) -> dict[str, str]:
        """Each item's name, or its short label where the name is a whole question."""
        short = short_labels(self._questions)
        brief = {name: name if len(name) <= max(20, len(label)) else label for name, label in short.items()}
        return marked_wording(brief, self.reversed)

    @cached_property
    def reversed(self) -> frozenset[str]:
        """The items that are turned round in `answers`."""
        return frozenset(entry.name for entry in self.codebook.items if entry.reversed)

    @property
    def _questions(self) -> dict[str, str]:
        return {entry.name: entry.label or entry.name for entry in self.codebook.items}

    @cached_property
    def poles(self) -> dict[str, tuple[str, str]]:
        """The wording at the low and at the high end of each item in `answers`."""
        return {entry.name: _poles(entry) for entry in self.codebook.items}

    def column(self, name: str | int) -> pd.Series:
        """Any column of the file, with its value labels applied and NaN for its missing codes.

        A code that the file does not declare, such as an age of 999, is counted in a warning.
        """
        found = Finder(self.table.variables).one(name)
        self._warn([found])
        return with_labels(
            self.data[found], self.table.variables[found], self.layout.as_covariate(found).scale
        )

    def matching(self, condition: str) -> Bools:
        """The rows that meet a condition, such as ``age >= 30 and country in (DE, AT)``.

        Values are codes or labels. A row whose value is missing meets no comparison.
        """
        self._warn(self.tested_by(condition))
        return matching_rows(condition, self.table, self.layout)

    def tested_by(self, condition: str) -> list[str]:
        """The columns that a condition reads."""
        return tested_columns(condition, self.table, self.layout)

    def column_notes(self, names: Iterable[str]) -> list[str]:
        """Notes that count the undeclared codes for no answer in these columns, but for the items."""
        notes = []
        for name in (name for name in names if name not in self.entries):
            column = self.layout.as_covariate(name)
            variable = column.variable
            codes = [
                c for c in column.scale.missing if not (isinstance(c, str) or variable.declares_missing(c))
            ]
            # With its label, such a code stays a category.
            codes = [c for c in codes if column.scale.is_numeric or c not in variable.value_labels]
            if codes and (n_cells := int(np.isin(as_numbers(self.data[name]), codes).sum())):
                notes.append(no_answer_note(name, list(map(number, codes)), n_cells))
        return notes

    def _warn(self, names: Iterable[str]) -> None:
        for note in self.column_notes(names):
            warnings.warn(note, OrdimWarning, stacklevel=3)

    def public_condition(self, condition: str) -> str:
        """The condition as a report may show it: not at all, if it tests ids or free text."""
        return public_wording(condition, self.table, self.layout)

    def take(self, rows: Bools) -> Self:
        """The same survey with only these rows, which keep their ids."""
        rows = np.asarray(rows, dtype=bool)
        return replace(
            self,
            answers=self.answers[rows],
            ids=self.ids[rows],
            table=replace(
                self.table, data=self.data[rows], trial_rows=tuple(np.flatnonzero(self.table.is_trial[rows]))
            ),
            weights=None if self.weights is None else self.weights[rows],
            counts=None if self.counts is None else self.counts[rows],
        )

    def coded(self) -> Answers:
        """Every row as category codes, with its weight."""
        return encode(self.answers, self.counts, self.weights)

    def __repr__(self) -> str:
        source = f" {self.file_names}" if self.path else ""
        size = f"{counted(len(self.answers), 'row')}, {counted(self.answers.shape[1], 'item')}"
        weighted = f", weighted by {self.weight_name}" if self.weight_name else ""
        items = f"Items: {listed(self.brief_names.values())}"
        return "\n".join(map(printable, [f"Survey{source}: {size}{weighted}", items, *self.notes]))


def make_survey(
    path: Path | None,
    table: Table,
    layout: Layout,
    items: Selection | None = None,
    battery: str | int | None = None,
    weight: str | None = None,
    count: str | None = None,
    codebook: Codebook | None = None,
) -> Survey:
    """The survey of a table that has been read. The options are those of `read_survey`."""
    finder = Finder(table.variables)
    weight_name, weights, weight_notes = read_weights(weight, "weight", table, finder)
    count_name, counts, count_notes = read_weights(count, "count", table, finder)
    notes: list[str] = []
    doubts: list[str] = []
    if codebook is not None and items is None and battery is None:
        chosen = codebook
    else:
        try:
            choice = chosen_names(layout, finder, items, battery, (weight_name, count_name))
        except NoBatteryError as error:
            # How the file was read may be the cause, such as a wrong guess at its encoding.
            raise NoBatteryError(" ".join([str(error), *table.notes])) from None
        names = choice.names
        found = described(names, table, layout)
        chosen = overridden(found, codebook, finder)
        notes = [*choice.notes, *unordered_note(chosen)]
        unstated = [layout.columns[a.name] for a, b in zip(found.items, chosen.items, strict=True) if a is b]
        doubts = [*choice.doubts, *scale_doubts(unstated, layout)]
        if weight is None and count is None:
            notes += unused_weights(table, layout, names)
    located = locate(chosen, table.variables) if codebook else {e.name: e.name for e in chosen.items}
    if both := {weight_name, count_name} & set(located.values()):
        raise InputError(f"{both.pop()} cannot be both an item and the weight or count.")
    columns = {item: layout.columns[name] for item, name in located.items()}
    read = read_items(table, chosen, columns, checked=codebook is not None)
    answers, unknown = read.answers, read.unknown
    doubts += blank_doubts(answers, ~table.is_trial)
    public_notes = [*doubts, *table.notes, *notes, *read.notes, *weight_notes, *count_notes]
    row_numbers = pd.Series(np.arange(1, len(answers) + 1), answers.index, name="row")
    return Survey(
        path=path,
        answers=answers,
        codebook=read.record,
        ids=row_numbers if layout.id_column is None else table.data[layout.id_column],
        table=table,
        layout=layout,
        entries={located[entry.name]: entry for entry in read.record.items},
        stated=None if codebook is None or codebook.is_record else chosen,
        weights=weights,
        weight_name=weight_name,
        counts=counts,
        count_name=count_name,
        notes=[*public_notes, *unknown_note(unknown, quoted=True)],
        public_notes=[*public_notes, *unknown_note(unknown, quoted=False)],
        doubts=doubts,
    )


def _poles(entry: Entry) -> tuple[str, str]:
    answers = entry.scale.answers
    low, high = entry.poles or ((answers[0].text, answers[-1].text) if answers else ("low", "high"))
    return (high, low) if entry.reversed else (low, high)
