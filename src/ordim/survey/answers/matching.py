"""Reading a file by a codebook, which may have been written for another wave in another format."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordim.core.arrays import Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import clipped, counted, listed
from ordim.survey.answers.agreement import Written, as_written, is_asked, spelt_out
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.ends import WHOLE_SCALES, is_end, is_usual_range, side_of
from ordim.survey.answers.evidence import STATE_A_MATCH, Held, named, refuse_other_answers
from ordim.survey.answers.turning import as_read, mark_of, turned
from ordim.survey.columns.describing import Column, count_cells
from ordim.survey.columns.recoding import answer_places, as_categorical, measurements
from ordim.survey.columns.scale import Answer, Scale
from ordim.survey.formats.contents import DataTable
from ordim.survey.words.cells import as_number, spelling


@dataclass(frozen=True, eq=False)
class Read:
    """The answers to a codebook's items, notes, the unknown answers by item, and a record of the reading."""

    answers: pd.DataFrame
    notes: list[Note]
    unknown: dict[str, Counter[str]]
    record: Codebook


@dataclass(frozen=True, eq=False)
class _Given:
    """One item's answers as people gave them. `ends` counts those beyond its scale that are answers."""

    answers: pd.Series
    held: Held
    off_scale: Counter[str]
    unknown: Counter[str]
    ends: Counter[str]


def read_items(
    table: DataTable,
    codebook: Codebook,
    columns: Mapping[str, Column],
    *,
    stated: Mapping[str, Scale] | None = None,
    checked: bool = True,
) -> Read:
    """Read the codebook's items, given their columns.

    `stated` holds the user's word on how this file writes an item's answers, in the codebook's order.
    If `checked`, answers that show another scale are refused.
    """
    pivots, stated = mark_of(table.data).pivots, stated or {}
    items: dict[str, _Given] = {}
    written: dict[str, Written] = {}
    assumed: dict[str, list[str]] = {}
    for entry in codebook.items:
        column = columns[entry.name]
        own = as_written(replace(entry, scale=stated.get(entry.name, entry.scale)), column)
        is_settled = not codebook.is_record or codebook.is_matched(entry.name) or entry.name in stated
        if is_settled or spelt_out(column.scale) in entry.also_worded:
            own = Written(own.scale, own.note)
        if own.note:
            assumed.setdefault(own.note, []).append(entry.name[:40])
        cells = table.data[column.name]
        cells = cells.mask(table.is_trial) if table.trial_rows else cells
        cells = turned(cells, pivots[column.name]) if column.name in pivots else cells
        items[entry.name] = _read_item(entry, own.scale, cells, column, with_ends=codebook.is_record)
        written[entry.name] = own
    if other := [entry for entry in codebook.items if written[entry.name].is_other]:
        raise InputError(
            f"The answers to {named(other)} have other labels in this wave: "
            f"they were {other[0].scale.outline()}, and are {columns[other[0].name].scale.outline()}. List "
            f"this wave's answers in the earlier order in a `codebook`. {STATE_A_MATCH}"
        )
    if checked:
        refuse_other_answers([item.held for item in items.values()], codebook.is_matched)
    moved = [
        f"{clipped(name, 40)} is {clipped(c.name, 40)}"
        for name, c in columns.items()
        if spelling(name) != spelling(c.name)
    ]
    notes = [Note("answers-paired", f"In {listed(names)}, {what}.") for what, names in assumed.items()]
    notes += [Note("items-renamed", f"In this file, {listed(moved)}.")] if moved else []
    if ends := sum((item.ends for item in items.values()), Counter[str]()):
        text = f"Beyond the earlier wave's answers, and so at that end of the scale: {_tallied(ends)}."
        notes.append(Note("beyond-scale", text))
    if off_scale := sum((item.off_scale for item in items.values()), Counter[str]()):
        notes.append(Note("off-scale", f"Off the scale, and so missing: {_tallied(off_scale)}."))
    answers = as_read(
        {name: item.answers for name, item in items.items()},
        codebook,
        {e.name: columns[e.name].variable.label or e.label for e in codebook.items},
        [name for name, own in written.items() if own.is_guess],
    )
    entries = codebook.items
    if not codebook.is_record:
        entries = tuple(_recorded(e, columns[e.name], written[e.name], items[e.name]) for e in entries)
    record = replace(codebook, items=entries, is_record=True)
    return Read(answers, notes, {name: item.unknown for name, item in items.items() if item.unknown}, record)


def unknown_note(unknown: Mapping[str, Counter[str]], *, quoted: bool) -> list[Note]:
    """A sentence on any unknown answers. Unless `quoted`, it holds nothing that a respondent typed."""
    if not unknown:
        return []
    strays = [
        f"{clipped(name, 40)}: {_tallied(counts) if quoted else counted(counts.total(), 'cell')}"
        for name, counts in unknown.items()
    ]
    more = f"; and more in {counted(len(strays) - 8, 'item')}" if len(strays) > 8 else ""
    return [Note("unknown-answers", f"Unknown answers, counted as missing. {'; '.join(strays[:8])}{more}.")]


def _tallied(counts: Counter[str]) -> str:
    return listed(f"{clipped(text, 40)!r} ({counted(n, 'cell')})" for text, n in counts.most_common())


def _read_item(entry: Entry, written: Scale, cells: pd.Series, column: Column, *, with_ends: bool) -> _Given:
    if entry.scale.level == "measurement":
        values, off_scale, unknown = measurements(cells, column.variable, written.missing)
        held = Held(entry.name, int(np.isfinite(values).sum()), unknown)
        return _Given(pd.Series(values, cells.index, copy=False), held, off_scale, unknown, Counter())
    placed = answer_places(cells, column.variable, written)
    places, scale = placed.places, entry.scale
    sides = _sides(placed.unknown, written)
    ends = Counter({text: placed.unknown[text] for text in sides if with_ends})
    words = Counter({text: n for text, n in ends.items() if as_number(text) is None})
    held = _held(entry.name, written, places, placed.unknown - words, words.total())
    if ends:
        below, above = ([_answer(text) for text in ends if sides[text] == side] for side in (-1, 1))
        below, above = (sorted(each, key=lambda answer: answer.code or 0) for each in (below, above))
        longer = replace(written, answers=(*below, *written.answers, *above))
        places = answer_places(cells, column.variable, longer).places
        if scale.is_numeric and longer.is_numeric and written.answers == scale.answers:
            scale = longer
        else:
            places = np.where(places < 0, places, (places - len(below)).clip(0, len(scale.answers) - 1))
    answers = pd.Series(as_categorical(places, scale), cells.index)
    return _Given(answers, held, placed.off_scale, placed.unknown - ends, ends)


def _answer(text: str) -> Answer:
    return Answer(None, text) if as_number(text) is None else Answer(as_number(text))


def _sides(unknown: Counter[str], scale: Scale) -> dict[str, int]:
    """For each unknown answer that continues the scale: -1 if before its first answer, 1 if after."""
    if scale.level != "ordinal":
        return {}
    sides = {}
    low, high = min(scale.codes, default=0), max(scale.codes, default=0)
    # Labels at both ends of a usual scale leave no room for a further code.
    may_go_on = bool(scale.codes) and (scale.is_numeric or (low, high) not in WHOLE_SCALES)
    for text in unknown:
        code = as_number(text)
        if code is None:
            sides[text] = side_of(text, [answer.label for answer in scale.answers if answer.label])
        elif may_go_on and not low <= code <= high and is_end(code, low, high):
            is_near = is_usual_range(low, high) or code in (low - 1, high + 1)
            sides[text] = is_near * (1 if (code > high) == (scale.codes[0] <= scale.codes[-1]) else -1)
    return {text: side for text, side in sides.items() if side}


def _held(name: str, scale: Scale, places: Ints, others: Counter[str], n_more: int) -> Held:
    counts = count_cells(places, len(scale.answers))
    if scale.level != "ordinal" or len(scale.codes) < 2:
        return Held(name, int(counts.sum()) + n_more, others)
    used = {answer.code for answer, n in zip(scale.answers, counts, strict=True) if n}
    low, high = min(scale.codes), max(scale.codes)
    return Held(name, int(counts.sum()) + n_more, others, (low, high), (low in used, high in used))


def _recorded(entry: Entry, column: Column, written: Written, item: _Given) -> Entry:
    """The entry with what the user's codebook said of this file, so that a later wave is read alike."""
    question = column.variable.label
    worded = [question] * bool(question and entry.label and not is_asked(entry, question))
    worded += [spelt_out(column.scale)] * bool(written.note)
    left_out = [text for text in _sides(item.unknown, written.scale) if text not in column.typed]
    if not worded and not left_out:
        return entry
    missing = (text if (code := as_number(text)) is None else code for text in left_out)
    return replace(
        entry,
        scale=replace(entry.scale, missing=(*entry.scale.missing, *missing)),
        also_worded=tuple(dict.fromkeys([*entry.also_worded, *worded])),
    )
