"""Choosing a survey's items, and saying what was chosen."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.errors import InputError
from ordim.core.notes import Note, doubt
from ordim.core.text import counted, listed
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.turning import mark_of, turned_back
from ordim.survey.batteries.layout import FEWEST_POINTS, Battery, Layout
from ordim.survey.batteries.orders import propose_order
from ordim.survey.columns.describing import Column
from ordim.survey.columns.recoding import places_of
from ordim.survey.columns.roles import DESIGN, Role
from ordim.survey.formats.contents import DataTable
from ordim.survey.options import Reading
from ordim.survey.table.selection import Finder, Selection
from ordim.survey.words.questions import adjective_pairs
from ordim.survey.words.wording import is_scale_wording

_NEVER_IN_A_RANGE = (Role.ID, Role.DATE, Role.TOOL, Role.EMPTY, Role.TEXT, Role.ATTENTION, *DESIGN)
_PLAINLY_NO_ITEMS = (Role.TOOL, Role.EMPTY, Role.TEXT)
_LARGE_GRID = 12
_MANY_TIMES = 3
_REPEATS = 0.04

Choice = tuple[list[str], list[Note]]
"""The chosen columns, and notes on the choice."""


class NoBatteryError(InputError):
    """The file has no battery to take by default."""


def default_items(layout: Layout) -> Choice:
    """The ratings with the most answers. Stops if a larger battery of ratings has no order."""
    batteries = sorted(layout.batteries, key=lambda battery: -battery.n_answers)
    ratings = [battery for battery in batteries if battery.is_rating]
    unordered = [b for b in batteries if b.points >= FEWEST_POINTS and not b.is_rating]
    taken = max(_with_their_like(layout), key=_n_answers, default=[])
    if unordered and unordered[0].n_answers > _n_answers(taken):
        main = unordered[0]
        is_worded = 2 * sum(is_scale_wording(answer.text) for answer in main.scale.answers) >= main.points
        # Without ratings to take, any grid is worth a proposal. With them, only one that looks like ratings.
        signs = (len(main.columns) > 2, not taken, is_worded or _hang_together(main, layout))
        if sum(signs) > 1:
            raise NoBatteryError(_unordered(main, ratings, layout))
    if not taken:
        raise NoBatteryError(_contents(layout))
    first, (names, left_out) = taken[0], _left_out(taken, layout)
    what = f"the {'largest' if len(batteries) > 1 else 'only'} battery, {first},"
    if len(taken) > 1:
        what = f"batteries {first.id} to {taken[-1].id}, neighbouring grids of {len(names)} items in all,"
    notes = [Note("battery-taken", f"Took {what} with {first.points} points: {first.scale.outline()}.")]
    if others := [battery for battery in ratings if battery not in taken]:
        alike = [each.id for each in layout.batteries if each.scale.answers == first.scale.answers]
        together = f' All on this scale: `battery="{",".join(alike)}"`.' * (len(taken) < len(alike) <= 20)
        notes += [Note("other-batteries", f"Other batteries, for `battery`: {listed(others, 6)}.{together}")]
    if unordered:
        how = _state_the_order(unordered[0])
        text = f"The order of the answers is not certain in battery {listed(unordered, 4)}. To use it, {how}."
        notes.append(Note("unordered-battery", text))
    if more := _passed_over(taken, batteries[0], layout):
        text = f"Only {counted(len(names), 'item')} were taken, and the file has {more}"
        notes.append(doubt("battery-passed-over", text))
    return names, notes + left_out


def _n_answers(batteries: Sequence[Battery]) -> int:
    return sum(battery.n_answers for battery in batteries)


def _with_their_like(layout: Layout) -> Iterator[list[Battery]]:
    """Each battery of ratings alone, or with the next grids on its scale if all are small."""
    series: list[list[Battery]] = []
    for battery in layout.batteries:
        series += [] if battery.continues else [[]]
        series[-1] += [battery] * battery.is_rating
    for grids in filter(None, series):
        largest = max(grids, key=lambda battery: battery.n_answers)
        is_minor = 2 * largest.n_answers < _n_answers(grids)
        is_small = len(largest.columns) < (_LARGE_GRID if is_minor else _LARGE_GRID / 2)
        yield grids if is_small else [largest]


def _hang_together(battery: Battery, layout: Layout) -> bool:
    """Whether people tend to repeat an answer across the items, as they do on a scale and not in a quiz."""
    places = places_of(battery.columns[:30], layout.sample)
    ticks = places[:, :, None] == np.arange(battery.points)
    shares = ticks.sum(axis=1, keepdims=True) / np.maximum((places >= 0).sum(axis=1), 1)[:, None, None]
    centred = ticks - shares * (places >= 0)[:, :, None]
    return bool((centred.sum(axis=0) ** 2).sum() > (1 + _REPEATS * (len(places) - 1)) * (centred**2).sum())


def _unordered(battery: Battery, ratings: Sequence[Battery], layout: Layout) -> str:
    proposal = propose_order(battery.columns, layout.sample)
    answers = listed((repr(answer.text[:60]) for answer in battery.scale.answers), 12)
    suggested = f" The data suggest {proposal}, in this direction or the other." if proposal else ""
    others = f" Or take a smaller battery with `battery`: {listed(ratings, 4)}." if ratings else ""
    return (
        f"In the main battery, {battery}, the order of the answers is not certain: {answers}.{suggested} "
        f"To state it, {_state_the_order(battery)}.{others}"
    )


def _passed_over(taken: Sequence[Battery], largest: Battery, layout: Layout) -> str:
    """The survey's main questions, if they are of another kind and what was taken is a small part of it."""
    if largest.n_answers > (1 if largest.points >= FEWEST_POINTS else _MANY_TIMES) * _n_answers(taken):
        kind = "no certain order" if largest.points >= FEWEST_POINTS else "two points"
        return f"more answers in battery {largest}, which has {kind}. `battery` takes it."
    grids = [
        b for b in layout.batteries if b.points > FEWEST_POINTS and len(b.columns) > 2 and not b.is_rating
    ]
    if _n_answers(grids) > _n_answers(taken):
        return f"more answers in batteries without a certain order: {listed(grids, 3)}."
    n_rated = sum(len(battery.columns) for battery in layout.batteries if battery.is_rating)
    for role in (Role.MEASUREMENT, Role.UNORDERED, Role.SINGLE):
        if len(others := layout.having(role)) > _MANY_TIMES * n_rated:
            return f"{len(others):,} columns that were skipped as {role}. Name any items with `items`."
    return ""


def battery_items(layout: Layout, ids: str | int) -> Choice:
    """The items of the batteries with these ids, which have commas between them."""
    known = {battery.id: battery for battery in layout.batteries}
    wanted = list(dict.fromkeys(part.strip() for part in str(ids).split(",")))
    if unknown := [each for each in wanted if each not in known]:
        there = f"There are {listed(known.values())}." if known else "This file has none: use `items`."
        raise InputError(f"There is no battery {unknown[0]!r}. {there}")
    return _left_out([known[each] for each in wanted], layout)


def listed_items(
    layout: Layout, finder: Finder, selection: Selection, taken: Collection[str | None]
) -> Choice:
    """The items that the user listed. A range or glob passes over columns that cannot be items."""
    chosen = {name: named for name, named in finder.many(selection).items() if named or name not in taken}
    passed = [
        name for name, named in chosen.items() if not named and layout.skipped.get(name) in _NEVER_IN_A_RANGE
    ]
    reasons = listed(f"{name[:40]} ({layout.skipped[name]})" for name in passed)
    if len(passed) == len(chosen):
        raise InputError(
            f"None of the chosen columns holds answers: {reasons or 'they describe the sample'}."
        )
    notes = [Note("columns-left-out", f"Left out of the items: {reasons}.")] if passed else []
    return [name for name in chosen if name not in passed], notes


def describe_items(columns: Sequence[Column]) -> Codebook:
    """The codebook of these columns, as they were read."""
    for column in columns:
        if column.kind in ("date", "text"):
            held = "dates" if column.kind == "date" else f"more than {MAX_CATEGORIES} different texts"
            raise InputError(f"{column.name[:60]} holds {held}, not answers. Leave it out of the items.")
    pairs = adjective_pairs(
        {column.name: column.question.row for column in columns if column.scale.is_numeric}
    )
    # Items on one scale share their missing answers, so that the codebook states the scale once.
    missing: dict[object, dict[float | str, None]] = {}
    for column in columns:
        missing.setdefault(column.scale.answers or column, {}).update(dict.fromkeys(column.scale.missing))
    entries = []
    for column in columns:
        scale = replace(column.scale, missing=tuple(sorted(missing[column.scale.answers or column], key=str)))
        label = column.question.text if column.question.text != column.name else ""
        entries.append(Entry(column.name, scale, label, poles=pairs.get(column.name)))
    return Codebook(tuple(entries))


def unordered_note(codebook: Codebook) -> list[Note]:
    names = [e.name[:40] for e in codebook.items if e.scale.level == "nominal" and len(e.scale.answers) > 1]
    how = _state_the_order(None)
    text = f"The answers to {listed(names)} have no certain order, so they are nominal. To order them, {how}."
    return [Note("nominal-items", text)] if names else []


def _left_out(batteries: Sequence[Battery], layout: Layout) -> Choice:
    """These batteries' items, and word of the columns in or beside them that look like more."""
    notes = []
    skipped = [layout.columns[name] for name, role in layout.skipped.items() if role not in _PLAINLY_NO_ITEMS]
    for battery in batteries:
        first, last = battery.columns[0].position, battery.columns[-1].position
        keys = battery.columns[0].scale.keys
        near = [column for column in skipped if first - 1 <= column.position <= last + 1]
        alike = [c for c in near if c.kind == "words" and len(keys & c.scale.keys) >= min(3, len(keys))]
        if near := [column for column in near if first < column.position < last or column in alike]:
            reasons = listed(f"{column.name[:40]} ({layout.skipped[column.name]})" for column in near)
            is_lost = any(layout.skipped[column.name] is Role.UNORDERED for column in alike)
            text = f"Left out of battery {battery.id}: {reasons}. 'ordim inspect' says more."
            notes.append(doubt("item-lost", text) if is_lost else Note("columns-left-out", text))
        singles = (c for c in skipped if c.kind == "words" and layout.skipped[c.name] is Role.SINGLE)
        on_scale = (c for c in singles if len(c.scale.keys) > 2 and c.scale.keys <= keys)
        if apart := [column.position + 1 for column in on_scale if column not in near]:
            text = f"On the scale of battery {battery.id} but elsewhere, for `items`: column {listed(apart)}."
            notes.append(Note("items-elsewhere", text))
    return [name for battery in batteries for name in battery.names], notes


def _contents(layout: Layout) -> str:
    """What a file without a battery of ratings holds, and what to do."""
    opening = f"Found no battery of items with {FEWEST_POINTS} or more ordered points."
    unordered = [Role.UNORDERED for b in layout.batteries if b.points >= FEWEST_POINTS for _ in b.columns]
    roles = Counter([*layout.skipped.values(), *unordered])
    held = [f"{role} ({counted(n, 'column')})" for role, n in roles.most_common()]
    how = "Name the items with `items`."
    binary = [battery for battery in layout.batteries if battery.points < FEWEST_POINTS]
    if binary:
        n_binary = sum(len(battery.columns) for battery in binary)
        held.insert(0, f"{counted(n_binary, 'binary item')} such as checkboxes")
        battery = max(binary, key=lambda battery: len(battery.columns))
        which = f'`battery="{battery.id}"`{str(battery).removeprefix(battery.id)}'
        how = f"To use binary items, name them with `items`, or take {which}."
    return f"{opening} The file holds: {'; '.join(held)}. {how}"


def chosen_names(layout: Layout, finder: Finder, reading: Reading, taken: Collection[str | None]) -> Choice:
    """The items that `reading` asks for. The columns that are `taken` describe the sample."""
    if reading.items is not None and reading.battery is not None:
        raise InputError("Give either `items` or `battery`, not both.")
    if reading.items is not None:
        return listed_items(layout, finder, reading.items, taken)
    names, notes = (
        default_items(layout) if reading.battery is None else battery_items(layout, reading.battery)
    )
    if set(names) <= set(taken):
        raise NoBatteryError(f"The battery holds only {listed(names)}. Name the items with `items`.")
    return [name for name in names if name not in taken], notes


def described(names: list[str], table: DataTable, layout: Layout) -> Codebook:
    """The items as their columns show them. Those of another survey's `answers` stay reversed."""
    pivots = mark_of(table.data).pivots
    entries = {entry.name: entry for entry in describe_items([layout.columns[name] for name in names]).items}
    for name in entries.keys() & pivots:
        is_declared = layout.columns[name].kind == "labels"
        entries[name] = turned_back(entries[name], pivots[name], is_declared=is_declared)
    return Codebook(tuple(entries.values()))


def overridden(found: Codebook, given: Codebook | None, finder: Finder) -> Codebook:
    """The items that were found, each as the given codebook has it if it does."""
    stated = {
        column: entry for entry in (given.items if given else ()) for column in finder.named(entry.name)
    }
    return replace(given or found, items=tuple(stated.get(entry.name, entry) for entry in found.items))


def _state_the_order(battery: Battery | None) -> str:
    command = f"ordim inspect SURVEY --battery {battery.id}" if battery else "ordim inspect SURVEY"
    return (
        f"write a codebook with '{command} --write-codebook FILE', confirm or correct the order that it "
        "proposes, and pass it as `codebook`"
    )
