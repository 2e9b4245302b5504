"""What the reading worker does. It keeps the last tables, so that a correction reads no file again."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ordim.cli.app.outline import Block, Card, FileColumn, Item, Outline, Source, Verdict
from ordim.core.errors import InputError
from ordim.core.file_names import known_as
from ordim.core.notes import muted
from ordim.core.text import counted
from ordim.survey.answers.agreement import as_written
from ordim.survey.answers.choice import NoBatteryError, default_items, describe_items
from ordim.survey.answers.codebook import Codebook, Entry, as_codebook
from ordim.survey.answers.doubts import scale_doubts
from ordim.survey.batteries.layout import FEWEST_POINTS, Layout
from ordim.survey.batteries.orders import propose_order
from ordim.survey.columns.describing import Column, count_cells
from ordim.survey.columns.recoding import answer_places, measurements
from ordim.survey.columns.roles import Role
from ordim.survey.columns.scale import Answer, Scale, as_answer
from ordim.survey.formats.contents import DataTable, distinct_cells
from ordim.survey.formats.sources import naming_the_file, table_sizes
from ordim.survey.options import Reading
from ordim.survey.reading import KeptTables, keeping, laid_out
from ordim.survey.survey import Survey, make_survey
from ordim.survey.words.cells import BLANKS

_MOST_VALUES = 60
_NO_ITEMS = (Role.ID, Role.DATE, Role.TOOL, Role.EMPTY, Role.TEXT)
_NO_RATINGS = "No battery of ratings was found. Tick the columns that are your items."

Signs = Mapping[str, Mapping[str, str]]
"""For each named scale, its items' names with their signs."""
_tables: KeptTables = {}


def sheets(path: Path) -> dict[str, int]:
    with naming_the_file(path):
        return table_sizes(path)


def outline(source: Source) -> Outline:
    given = None if source.codebook is None else Codebook.read(source.codebook.path)
    with _opened(source, given) as (table, layout):
        if given is None:
            chosen, doubts, is_default = _taken(layout)
            survey = None
        else:
            survey = make_survey(table, layout, Reading(codebook=given))
            chosen, doubts, is_default = _stated(survey, given), [], False
    signs = _signs(survey) if survey else {}
    maker = _Blocks(table, layout, chosen, signs, is_stated=given is not None)
    cards = [
        Card(battery.id, battery.columns[0].question.stem, maker.of(battery.columns))
        for battery in layout.batteries
    ]
    others = [
        c
        for c in map(layout.columns.__getitem__, layout.skipped)
        if c.name in chosen or _may_be_item(c, layout)
    ]
    cards += [Card("", "", tuple(block for c in others for block in maker.of([c])))] * bool(others)
    columns = {c.position + 1: _file_column(c, table, layout) for c in layout.columns.values()}
    stated = (tuple(signs), given.keyed, given.found) if given else ()
    return Outline(int((~table.is_trial).sum()), tuple(cards), columns, is_default, tuple(doubts), *stated)


def verdict(source: Source, reading: Reading, where: str | None) -> Verdict:
    """Read the survey as a job would."""
    from ordim.api.respondents import Respondents

    with _opened(source, as_codebook(reading.codebook)) as (table, layout):
        survey = make_survey(table, layout, reading)
        read = Respondents(survey, where).source
    notes = [*survey.notes, *survey.column_notes(survey.tested_by(where) if where else ())]
    notes += [*read.design_notes, *read.checks.notes]
    doubts = tuple(note for note in notes if note.severity == "doubt" or note.code == "contradicted-order")
    return Verdict("", read.n_respondents, doubts, tuple(note for note in notes if note not in doubts))


@contextmanager
def _opened(source: Source, codebook: Codebook | None) -> Iterator[tuple[DataTable, Layout]]:
    reading = Reading(sheet=source.sheet, encoding=source.encoding, codebook=codebook)
    with muted(), keeping(_tables), known_as({each.path: each.name for each in source.files}):
        yield laid_out([each.path for each in source.files], reading)[:2]


def _taken(layout: Layout) -> tuple[dict[str, Entry], list[str], bool]:
    """The items to start from, the doubts on that choice, and whether it is the commands' own."""
    try:
        names, notes = default_items(layout)
        doubts, is_default = [str(note) for note in notes if note.severity == "doubt"], True
    except NoBatteryError:
        main = layout.main_battery
        names = main.names if main and main.points >= FEWEST_POINTS else []
        doubts, is_default = [_NO_RATINGS] * (not names), False
    entries = describe_items([layout.columns[name] for name in names]).items
    return dict(zip(names, entries, strict=True)), doubts, is_default


def _stated(survey: Survey, given: Codebook) -> dict[str, Entry]:
    """The codebook's items by their columns, with the answers as this file writes them."""
    return {
        name: replace(entry, scale=as_written(entry, survey.layout.columns[name]).scale)
        for name, entry in zip(survey.entries, given.items, strict=True)
    }


def _signs(survey: Survey) -> Signs:
    from ordim.api.named_scales import item_signs

    return {
        name: {
            item: {-1: "-", 0: "", 1: "+"}[sign]
            for item, sign in item_signs(survey, f"the scale {name}", own).items()
        }
        for name, own in survey.codebook.named_scales.items()
    }


def _may_be_item(column: Column, layout: Layout) -> bool:
    has_answers = bool(column.scale.answers) or column.kind == "measurement"
    return (
        has_answers and column.kind not in ("date", "text") and layout.skipped[column.name] not in _NO_ITEMS
    )


class _Blocks:
    """Sorts columns by their answer scales, and counts their answers."""

    def __init__(
        self, table: DataTable, layout: Layout, chosen: Mapping[str, Entry], signs: Signs, *, is_stated: bool
    ) -> None:
        self._data = table.data[~table.is_trial] if table.trial_rows else table.data
        self._layout, self._chosen, self._signs = layout, chosen, signs
        self._stated = chosen if is_stated else {}
        self._ranks = {name: k for k, name in enumerate(chosen)}

    def of(self, columns: Sequence[Column]) -> tuple[Block, ...]:
        others = describe_items([column for column in columns if column.name not in self._chosen])
        entries = {entry.name: entry for entry in others.items}
        alike: dict[Scale, list[tuple[Column, Entry]]] = {}
        for column in columns:
            entry = self._chosen.get(column.name) or entries[column.name]
            alike.setdefault(entry.scale, []).append((column, entry))
        return tuple(self._block(scale, own) for scale, own in alike.items())

    def _block(self, scale: Scale, own: Sequence[tuple[Column, Entry]]) -> Block:
        unstated = [column for column, _ in own if column.name not in self._stated]
        proposal = None
        if scale.level == "nominal" and len(unstated) == len(own):
            proposal = propose_order(
                [replace(column, scale=scale) for column in unstated], self._layout.sample
            )
            scale = proposal.applied(scale) if proposal else scale
        answers = () if scale.level == "measurement" else (*scale.answers, *_off_answers(scale, own[0][0]))
        counts = [self._counts(column, answers) for column, _ in own]
        # What the file itself declares missing, and what nobody gave, cannot be counted as an answer.
        kept = [k for k in range(len(answers)) if k < len(scale.answers) or any(row[k] for row in counts)]
        items = tuple(
            self._item(column, entry, tuple(row[k] for k in kept))
            for (column, entry), row in zip(own, counts, strict=True)
        )
        doubts = tuple(map(str, scale_doubts(unstated, self._layout)))
        return Block(
            items, scale, tuple(answers[k] for k in kept), doubts, proposal.support if proposal else ""
        )

    def _counts(self, column: Column, answers: tuple[Answer, ...]) -> list[int]:
        if not answers:
            return []
        places = answer_places(self._data[column.name], column.variable, Scale(answers)).places
        return count_cells(places, len(answers)).tolist()

    def _item(self, column: Column, entry: Entry, counts: tuple[int, ...]) -> Item:
        is_relabelled = entry.label and entry.label != column.question.text
        words = entry.label if is_relabelled else column.question.row or column.question.text
        rank = self._ranks.get(column.name)
        scales = tuple((name, own[entry.name]) for name, own in self._signs.items() if entry.name in own)
        span = "" if counts else self._span(column, entry)
        return Item(column.position + 1, entry, words, counts, rank, scales if rank is not None else (), span)

    def _span(self, column: Column, entry: Entry) -> str:
        try:
            values = measurements(self._data[column.name], column.variable, entry.scale.missing)[0]
        except InputError:  # It is told if the column is ticked.
            return "Numbers"
        values = values[np.isfinite(values)]
        ends = f" from {values.min():.6g} to {values.max():.6g}" if len(values) else ""
        return counted(len(values), "number") + ends


def _off_answers(scale: Scale, column: Column) -> list[Answer]:
    """The scale's missing codes and words, each once although both its code and its label may be listed."""
    found: dict[str, Answer] = {}
    for value in sorted(scale.missing, key=lambda value: isinstance(value, str)):
        answer = as_answer(value, column.variable)
        if answer.key not in scale.keys and answer.code not in scale.codes:
            found.setdefault(answer.key, answer)
    return list(found.values())


def _file_column(column: Column, table: DataTable, layout: Layout) -> FileColumn:
    values: dict[str, tuple[Answer, int]] = {}
    if column.n_distinct <= _MOST_VALUES and column.kind != "date":
        cells, distinct = distinct_cells(table.data[column.name])
        for value, n in zip(
            distinct, count_cells(cells[~table.is_trial], len(distinct)).tolist(), strict=True
        ):
            answer = as_answer(value, column.variable)
            if (
                n
                and answer.text
                and answer.text not in BLANKS
                and not column.variable.declares_missing(value)
            ):
                first, n_before = values.get(answer.key, (answer, 0))
                values[answer.key] = (first, n_before + n)
    places = {answer.key: k for k, answer in enumerate(column.scale.answers)}
    in_order = sorted(
        values.values(), key=lambda each: (places.get(each[0].key, len(places)), each[0].code or 0)
    )
    role = str(layout.skipped.get(column.name, ""))
    is_number = column.kind in ("numbers", "labels", "measurement")
    return FileColumn(
        column.position + 1, column.name, column.question.text, role, is_number, tuple(in_order)
    )
