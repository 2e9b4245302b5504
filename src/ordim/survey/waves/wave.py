"""New answers in a fitted model's terms, from whatever holds them, once they are shown to match it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import clipped, listed
from ordim.survey.answers.agreement import locate, refuse_other_questions
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.coding import encode_like, held_like
from ordim.survey.answers.ends import is_usual_range
from ordim.survey.answers.evidence import (
    FEW_ROWS,
    refuse_other_answers,
    refuse_other_covariate,
    refuse_other_numbers,
    refuse_unused,
)
from ordim.survey.answers.matching import Read, read_items, unknown_note
from ordim.survey.answers.turning import Mark, mark_of, pivot_of
from ordim.survey.batteries.layout import find_layout
from ordim.survey.columns.background import as_numbers, without_no_answer_codes
from ordim.survey.columns.describing import Column
from ordim.survey.columns.points import as_labels, on_points
from ordim.survey.columns.recoding import with_labels
from ordim.survey.columns.scale import Answer, Scale, ScaleLevel
from ordim.survey.formats.contents import DataTable, Variable, sample_rows
from ordim.survey.formats.partitions import ROWS_TO_JUDGE, Partitions
from ordim.survey.survey import Survey
from ordim.survey.table.selection import Finder
from ordim.survey.waves.partners import Partners, bear_out, refuse_turned
from ordim.survey.waves.shares import refuse_other_shares
from ordim.survey.waves.statements import as_stated

Reader = Callable[[pd.DataFrame], tuple[pd.DataFrame, list[Note]]]
"""Puts rows of the items' columns into the model's terms, each cell by itself, and gives notes."""

_sample = partial(sample_rows, n_rows=ROWS_TO_JUDGE, in_order=True)


class Covariate(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def levels(self) -> tuple[str, ...]: ...

    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...

    @property
    def labels(self) -> Mapping[float, str]: ...

    @property
    def points(self) -> Mapping[str, float]: ...


@dataclass(frozen=True, eq=False)
class Wave:
    """What a model knows of the wave that it was fitted to.

    Attributes
    ----------
    codebook
        How that wave was read, if it came as a `Survey`.
    matched
        The matches that the user has stated, as in `Codebook`.
    unused
        The items that have no part in the scores, and may be empty.
    turned
        The items that the model turns round. A codebook that holds the scales' keys has reversed them.
    """

    items: tuple[Item, ...]
    codebook: Codebook | None
    partners: Partners
    matched: Mapping[str, str]
    unused: Collection[str] = ()
    turned: Collection[str] = ()

    @cached_property
    def record(self) -> Codebook:
        """The codebook of the fitted items."""
        own = {entry.name: entry for entry in self.codebook.items} if self.codebook else {}
        entries = (own.get(item.name) or _entry(item) for item in self.items)
        return Codebook(tuple(entries), is_record=True, matched=self.matched)

    def is_matched(self, name: str) -> bool:
        return self.record.is_matched(name)

    def from_survey(self, survey: Survey) -> tuple[pd.DataFrame, list[Note]]:
        """A survey's answers to the fitted items. One that was read in another way is read again."""
        names = [item.name for item in self.items]
        # Each reading makes a codebook of its own, so only the fitted survey and its rows have this one.
        is_own = survey.codebook is self.codebook and not self.matched
        is_alike = survey.stated is None and survey.codebook.matched == self.matched
        if is_own or (is_alike and set(self.record.items) <= set(survey.codebook.items)):
            answers, notes = survey.answers[names], []
        else:
            read = self._read_again(survey)
            answers, notes = read.answers, [note for note in _notes(read) if note not in survey.notes]
        self._refuse_guesses(mark_of(answers))
        return answers, notes if is_own else notes + self._judge(_sample(answers), alone=True)

    def by_question(self, parts: Partitions) -> list[str]:
        """The items' columns, if the parts hold the wording of their questions."""
        if not any(variable.label for variable in parts.variables.values()):
            return []
        described = {name: parts.variables.get(name, Variable(name, name)) for name in parts.columns}
        return list(locate(self.record, described).values())

    def reader(
        self, sample: pd.DataFrame, variables: Mapping[str, Variable], *, named: bool, is_file: bool
    ) -> tuple[Reader, list[Note]]:
        """How to read a table of which this is a sample, with the items' names on its columns, and notes."""
        sample, mark = _sample(sample), mark_of(sample)
        names = [item.name for item in self.items]
        self._refuse_guesses(mark)
        if self.codebook is not None:
            refuse_other_questions(self.record, mark.questions)
        own = {entry.name for entry in self.record.items if entry.reversed}
        is_turned = all(name in mark.questions for name in names)
        read: Reader = _as_it_is
        notes = []
        if own != mark.pivots.keys() & set(names) or variables or (self.codebook and not is_turned):
            is_ordered = {name for name in names if getattr(sample[name].dtype, "ordered", False)}
            described = {
                name: replace(variables.get(name, Variable(name, name)), name=name) for name in names
            }
            table = DataTable(sample, described)
            columns = find_layout(table).columns
            read = partial(_by_codebook, self.record, described, columns)
            sample = read_items(table, self.record, columns).answers
            self._refuse_guesses(mark_of(sample))
            notes = self._turning_notes(sample, mark, is_ordered, named=named, is_file=is_file)
        elif is_turned:
            self._refuse_flipped(sample)
        return read, notes + self._judge(sample, alone=is_file)

    def covariates(self, survey: Survey, covariates: Sequence[Covariate]) -> pd.DataFrame:
        """A survey's columns of these covariates. One that is matched to no column is blank."""
        finder, columns = Finder(survey.table.variables), {}
        for covariate in covariates:
            stated = self.matched.get(covariate.name)
            found = [finder.one(stated)] if stated else finder.named(covariate.name)
            if found and (covariate.levels or covariate.points):
                columns[covariate.name] = survey.column(found[0])
            elif found:
                # Which codes mean no answer follows from the fit, and not from the other rows.
                variable = survey.table.variables[found[0]]
                own = survey.layout.columns[found[0]]
                words = [each for each in own.scale.missing if isinstance(each, str)]
                scale = Scale(missing=(*words, *own.typed), level="measurement")
                columns[covariate.name] = with_labels(survey.data[found[0]], variable, scale)
            elif covariate.name in self.matched:
                columns[covariate.name] = pd.Series(np.nan, survey.data.index)
            else:
                raise InputError(
                    f"The model needs the covariate {covariate.name}, which this wave lacks. Name its column "
                    f'with `with_match("{covariate.name}=COLUMN")`, or score without it with '
                    f'`with_match("{covariate.name}")`.'
                )
        return pd.DataFrame(columns)

    def as_fitted(self, frame: pd.DataFrame, covariates: Sequence[Covariate]) -> pd.DataFrame:
        """The covariates with the fit's labels or numbers. One that is empty or has others is refused."""
        frame = frame.copy(deep=False)
        for each in (each for each in covariates if each.name in frame):
            column = as_labels(frame[each.name], each.labels)
            frame[each.name] = on_points(column, each.points) if each.points else column
        for each in covariates:
            if each.name in frame and not self.is_matched(each.name):
                refuse_other_covariate(each.name, each.levels, frame[each.name])
                if not each.levels:
                    ends = each.low, each.high
                    own = without_no_answer_codes(frame[[each.name]], {each.name: ends})[0]
                    refuse_other_numbers(each.name, *ends, as_numbers(own[each.name]))
        return frame

    def _read_again(self, survey: Survey) -> Read:
        record = self.record
        stated: dict[str, Scale] = {}
        if survey.stated is None:
            located = locate(record, survey.table.variables)
        else:
            record, located, stated = as_stated(record, survey, survey.stated)
        is_turned = {column: entry.name in survey.reversed for column, entry in survey.entries.items()}
        keys = self.turned if survey.stated is not None and survey.stated.keyed else ()
        judged = (
            e for e in record.items if e.name not in keys and (survey.stated is not None or not e.reversed)
        )
        if turned := [e.name for e in judged if is_turned.get(located[e.name], e.reversed) != e.reversed]:
            raise InputError(
                f"{listed(turned)} {'is' if len(turned) == 1 else 'are'} reversed in only one of the model "
                "and this survey. Reverse the same items in both. In Python, codebook=model.codebook_ reads "
                "a survey as the model does."
            )
        columns = {name: survey.layout.columns[column] for name, column in located.items()}
        return read_items(survey.table, record, columns, stated=stated)

    def _judge(self, sample: pd.DataFrame, *, alone: bool) -> list[Note]:
        """Refuse answers, now in the model's terms, that are not coded as the fit's were."""
        held, counts = held_like(sample, self.items)
        refuse_other_answers(held, self.is_matched)
        if len(sample) < FEW_ROWS:
            return []
        answers, _ = encode_like(sample, self.items)
        needed = set(self._unmatched({item.name for item in self.items})).difference(self.unused)
        judged = [j for j, item in enumerate(self.items) if item.size and item.name in needed]
        items, counts = [self.items[j] for j in judged], [counts[j] for j in judged]
        refuse_other_shares(items, counts)
        notes = refuse_unused(items, counts, int(np.count_nonzero(answers.n_answered)), alone=alone)
        refuse_turned(answers.select(judged), self.partners)
        return notes

    def _refuse_guesses(self, mark: Mark) -> None:
        if names := self._unmatched(mark.guessed):
            raise InputError(
                f"Nothing shows which way the answers to {listed(map(clipped, names), 12)} run, as the model "
                "has only their codes and this wave their words, or the other way round. Give both, as "
                '[code, "label"] in a `codebook`. If they run as the note on the reading says, say so with '
                "`with_match`."
            )

    def _refuse_flipped(self, answers: pd.DataFrame) -> None:
        """A codebook that lists codes from the high end gives categories whose order alone says so."""
        for item in self.items:
            column = answers[item.name]
            is_coded = not item.labels and getattr(column.dtype, "ordered", False)
            if is_coded and np.any(np.diff(as_numbers(column.cat.categories)) < 0):
                raise InputError(f"{item.name} has its codes in another order. Pass the Survey itself.")

    def _turning_notes(
        self, read: pd.DataFrame, mark: Mark, ordered: Collection[str], *, named: bool, is_file: bool
    ) -> list[Note]:
        """A table has the codes as people gave them. Refuse one that may be a survey's turned `answers`.

        `read` holds its rows once the model has reversed them.
        """
        coded = [e.name for e in self.record.items if e.reversed and pivot_of(e.scale) is not None]
        names = [name for name in coded if name not in mark.questions]
        if not names:
            return []
        across = tuple(pair for pair in self.partners if (pair[0] in coded) != (pair[1] in coded))
        is_shown = is_file or (named and bear_out(encode_like(read, self.items)[0], across))
        if self._unmatched(names) and (set(names) & set(ordered) or not is_shown):
            raise InputError(
                f"The model has {listed(map(clipped, names))} reversed, and this table does not show whether "
                "that has been done to it. Pass the Survey or its answers. For codes as people gave them, "
                "pass read_survey(table, codebook=model.codebook_), or say so with `with_match`."
            )
        text = f"The codes of {listed(map(clipped, names))} were taken as people gave them, and reversed."
        return [Note("codes-reversed", text)]

    def _unmatched(self, names: Collection[str]) -> list[str]:
        return [item.name for item in self.items if item.name in names and not self.is_matched(item.name)]


def _entry(item: Item) -> Entry:
    """The entry of an item that came in a table, and so without a codebook."""
    answers: tuple[Answer, ...] = ()
    if item.labels:
        answers = tuple(Answer(None, label) for label in item.labels[:: -1 if item.reversed else 1])
    elif item.is_rating and (
        item.pivot == item.low + item.high or (not item.reversed and is_usual_range(item.low, item.high))
    ):
        answers = _codes(np.arange(item.low, item.high + 1), item.pivot)
    elif item.pivot:
        answers = _codes(np.array([item.low, *item.values, item.high]), item.pivot)
    level: ScaleLevel = "measurement" if not answers else "ordinal" if item.ordered else "nominal"
    return Entry(item.name, Scale(answers, item.missing, level), reversed=item.reversed)


def _codes(values: Floats, pivot: float | None) -> tuple[Answer, ...]:
    """The answers that people gave, on a scale whose ends mirror each other about the pivot."""
    return tuple(map(Answer, np.unique(values if pivot is None else [*values, *pivot - values]).tolist()))


def _as_it_is(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    return frame, []


def _by_codebook(
    record: Codebook, variables: Mapping[str, Variable], columns: Mapping[str, Column], frame: pd.DataFrame
) -> tuple[pd.DataFrame, list[Note]]:
    read = read_items(DataTable(frame, variables), record, columns, checked=False)
    return read.answers, _notes(read)


def _notes(read: Read) -> list[Note]:
    return [*read.notes, *unknown_note(read.unknown, quoted=True)]
