"""A survey as it was read."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.design import Design
from ordim.core.errors import InputError
from ordim.core.file_names import shown
from ordim.core.notes import Note, warn
from ordim.core.reversal import marked_wording
from ordim.core.text import counted, listed, printable
from ordim.survey.answers.agreement import locate
from ordim.survey.answers.choice import NoBatteryError, chosen_names, described, overridden, unordered_note
from ordim.survey.answers.codebook import Codebook, Entry, as_codebook
from ordim.survey.answers.coding import encode
from ordim.survey.answers.conditions import Condition
from ordim.survey.answers.design import design_labels, read_design
from ordim.survey.answers.doubts import blank_doubts, scale_doubts, with_remedy
from ordim.survey.answers.matching import read_items, unknown_note
from ordim.survey.answers.sampling import Sampling, refuse_shared
from ordim.survey.answers.weights import ROLES, read_weights, unused_columns
from ordim.survey.batteries.layout import Layout, find_layout
from ordim.survey.columns.background import as_numbers, no_answer_note
from ordim.survey.columns.recoding import with_labels
from ordim.survey.columns.roles import Role
from ordim.survey.formats.contents import DataTable
from ordim.survey.formats.sources import frame_table
from ordim.survey.options import Reading
from ordim.survey.table.selection import Finder
from ordim.survey.table.trials import find_trials, with_trials
from ordim.survey.words.questions import own_words, short_labels


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """The answers to the chosen items, beside the rest of the file. `read_survey` makes one.

    Attributes
    ----------
    answers : DataFrame
        One ordered categorical for each item, and one row for each respondent in the file's order.
        Off-scale answers are NaN, and reversed items are already turned. A preview or test has a blank row.
        Measurements are floats, and words without a certain order are unordered categoricals.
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
    design : Design or None
        The strata and clusters, from the columns `strata_name` and `cluster_name`.
    notes, public_notes : list of Note
        What was chosen, assumed or set to missing. The public ones quote nothing that a respondent typed.
    """

    answers: pd.DataFrame
    codebook: Codebook
    ids: pd.Series
    table: DataTable
    layout: Layout
    entries: Mapping[str, Entry]
    stated: Codebook | None = None
    weights: Floats | None = None
    weight_name: str | None = None
    counts: Floats | None = None
    count_name: str | None = None
    design: Design | None = None
    strata_name: str | None = None
    cluster_name: str | None = None
    notes: list[Note] = field(default_factory=list)
    public_notes: list[Note] = field(default_factory=list)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        weight: str | None = None,
        count: str | None = None,
        strata: str | None = None,
        cluster: str | None = None,
    ) -> "Survey":
        """A survey in which every column is an item, but an id and those that the options name."""
        table = frame_table(frame)
        table = with_trials(table, find_trials(table))
        reading = Reading(weight=weight, count=count, strata=strata, cluster=cluster)
        layout, taken = find_layout(table), _named(reading, Finder(table.variables)).values()
        names = [name for name in table.variables if name not in (*taken, layout.id_column)]
        return make_survey(table, layout, replace(reading, items=names))

    @property
    def path(self) -> Path | None:
        """The file, or the first of several, unless the survey came from a DataFrame."""
        return next(iter(self.table.origin.paths), None)

    @property
    def doubts(self) -> list[Note]:
        """The close calls among the notes, which are to be checked first."""
        return [note for note in self.notes if note.severity == "doubt"]

    @property
    def data(self) -> pd.DataFrame:
        """All the file's columns, with their codes as they were."""
        return self.table.data

    @property
    def file_names(self) -> str:
        return listed(shown(path).name for path in self.table.origin.paths)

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
        warn(self.column_notes([found]))
        return with_labels(
            self.data[found], self.table.variables[found], self.layout.as_covariate(found).scale
        )

    def matching(self, condition: str) -> Bools:
        """The rows that meet a condition, such as ``age >= 30 and country in (DE, AT)``.

        Values are codes or labels. A row whose value is missing meets no comparison.
        """
        read = Condition(condition, self.table, self.layout)
        warn(self.column_notes(read.tested))
        return read.rows

    def tested_by(self, condition: str) -> list[str]:
        """The columns that a condition reads."""
        return list(Condition(condition, self.table, self.layout).tested)

    def column_notes(self, names: Iterable[str]) -> list[Note]:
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
                notes.append(no_answer_note(name, codes, n_cells))
        return notes

    def public_condition(self, condition: str) -> str:
        """The condition as a report may show it: not at all, if it tests ids, clusters or free text."""
        tested, private = self.tested_by(condition), (Role.ID, Role.TEXT, Role.TOOL, Role.CLUSTER)
        is_private = any(self.layout.skipped.get(name) in private for name in tested)
        return f"selected by {listed(tested)}" if is_private else condition

    def take(self, rows: Bools) -> Self:
        """The same survey with only these rows, which keep their ids. In a design, it is a subpopulation."""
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
            design=self.design and self.design.take(rows),
        )

    def coded(self) -> Answers:
        """Every row as category codes, with its weight."""
        return encode(self.answers, self.counts, self.weights, design=self.design)

    def __repr__(self) -> str:
        source = f" {self.file_names}" if self.path else ""
        size = f"{counted(len(self.answers), 'row')}, {counted(self.answers.shape[1], 'item')}"
        weighted = f", weighted by {self.weight_name}" if self.weight_name else ""
        if self.design and self.strata_name:
            size += f", {counted(len(self.design.n_units), 'stratum', 'strata')} in {self.strata_name}"
        if self.design and self.cluster_name:
            size += f", {counted(self.design.n_units.sum(), 'cluster')} in {self.cluster_name}"
        items = f"Items: {listed(self.brief_names.values())}"
        return "\n".join(map(printable, [f"Survey{source}: {size}{weighted}", items, *self.notes]))


def make_survey(table: DataTable, layout: Layout, reading: Reading) -> Survey:
    """The survey of a table that has been read."""
    finder, codebook = Finder(table.variables), as_codebook(reading.codebook)
    named = _named(reading, finder)
    weights, weight_notes = read_weights(named.get("weight"), "weight", table)
    counts, count_notes = read_weights(named.get("count"), "count", table)
    design, design_notes = read_design(table, named.get("strata"), named.get("cluster"), counts)
    notes = list(table.notes)
    if codebook is not None and reading.items is None and reading.battery is None:
        chosen = codebook
        notes += (
            [] if codebook.is_record else unused_columns(table, layout, [e.name for e in chosen.items], named)
        )
    else:
        try:
            names, choice_notes = chosen_names(layout, finder, reading, named.values())
        except NoBatteryError as error:
            # How the file was read may be the cause, such as a wrong guess at its encoding.
            raise NoBatteryError(" ".join([str(error), *table.notes])) from None
        found = described(names, table, layout)
        chosen = overridden(found, codebook, finder)
        unstated = [layout.columns[a.name] for a, b in zip(found.items, chosen.items, strict=True) if a is b]
        notes += [*choice_notes, *unordered_note(chosen), *with_remedy(scale_doubts(unstated, layout))]
        notes += unused_columns(table, layout, names, named)
    located = locate(chosen, table.variables) if codebook else {e.name: e.name for e in chosen.items}
    _refuse_items(named, located.values())
    columns = {item: layout.columns[name] for item, name in located.items()}
    read = read_items(table, chosen, columns, checked=codebook is not None)
    answers, unknown = read.answers, read.unknown
    notes += blank_doubts(answers, ~table.is_trial) + read.notes + weight_notes + count_notes + design_notes
    notes.sort(key=lambda note: note.severity != "doubt")
    row_numbers = pd.Series(np.arange(1, len(answers) + 1), answers.index, name="row")
    return Survey(
        answers=answers,
        codebook=read.record,
        ids=row_numbers if layout.id_column is None else table.data[layout.id_column],
        table=table,
        layout=layout,
        entries={located[entry.name]: entry for entry in read.record.items},
        stated=None if codebook is None or codebook.is_record else chosen,
        weights=weights,
        weight_name=named.get("weight"),
        counts=counts,
        count_name=named.get("count"),
        design=design,
        strata_name=named.get("strata"),
        cluster_name=named.get("cluster"),
        notes=[*notes, *unknown_note(unknown, quoted=True)],
        public_notes=[*notes, *unknown_note(unknown, quoted=False)],
    )


def _named(reading: Reading, finder: Finder) -> dict[str, str]:
    """The column that each option of `ROLES` names."""
    named = {key: finder.one(name) for key in ROLES if (name := getattr(reading, key)) is not None}
    refuse_shared(named)
    return named


def _refuse_items(named: Mapping[str, str], items: Collection[str]) -> None:
    for option, name in named.items():
        if name in items:
            raise InputError(f"{name} cannot be both an item and the `{option}`.")


def table_and_sampling(X: Any, sampling: Sampling) -> tuple[Any, Sampling]:
    """The arguments of a fit, with a `Survey` taken apart. What is given overrules the survey's own."""
    if not isinstance(X, Survey):
        return X, sampling
    counts, weights = (
        own if given is None else X.column(given) if isinstance(given, str) else given
        for given, own in ((sampling.sample_weight, X.counts), (sampling.survey_weight, X.weights))
    )
    # Without clusters, the design counts people, and so depends on the frequencies.
    if not sampling.has_design and (sampling.sample_weight is None or X.cluster_name or not X.strata_name):
        return X.answers, Sampling(counts, weights, design=X.design)
    strata = X.strata_name if sampling.strata is None else sampling.strata
    cluster = X.cluster_name if sampling.cluster is None else sampling.cluster
    columns = {key: each for key, each in (("strata", strata), ("cluster", cluster)) if isinstance(each, str)}
    named = _named(Reading(**columns), Finder(X.table.variables))
    _refuse_items(named, X.entries)
    labels: dict[str, Any] = {option: design_labels(X.table, name) for option, name in named.items()}
    return X.answers, replace(Sampling(counts, weights, strata, cluster), **labels)


def _poles(entry: Entry) -> tuple[str, str]:
    answers = entry.scale.answers
    low, high = entry.poles or ((answers[0].text, answers[-1].text) if answers else ("low", "high"))
    return (high, low) if entry.reversed else (low, high)
