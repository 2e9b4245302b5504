"""Choosing a survey's items, and saying what was chosen."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from ordim.core.answers import MAX_CATEGORIES
from ordim.core.errors import InputError
from ordim.core.text import counted, listed
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.answers.turning import mark_of, turned_back
from ordim.survey.batteries.layout import FEWEST_POINTS, Battery, Layout
from ordim.survey.columns.describing import Column
from ordim.survey.columns.roles import Role
from ordim.survey.formats.contents import Table
from ordim.survey.table.selection import Finder, Selection
from ordim.survey.words.questions import adjective_pairs

_NEVER_IN_A_RANGE = (Role.ID, Role.DATE, Role.TOOL, Role.EMPTY, Role.TEXT, Role.ATTENTION)
_STATE_THE_ORDER = (
    "write a codebook with 'ordim inspect SURVEY {}--write-codebook FILE', "
    "put the answers in order there, and pass it as --codebook"
)


class NoBatteryError(InputError):
    """The file has no battery to take by default."""


def default_items(layout: Layout) -> tuple[list[str], list[str]]:
    """The items of the largest battery, and notes on the choice."""
    battery = layout.largest()
    if battery is None:
        raise NoBatteryError(_contents(layout))
    size = "largest" if len(layout.batteries) > 1 else "only"
    notes = [f"Took the {size} battery, {battery}, with {battery.points} points: {battery.scale.outline()}."]
    others = sorted((other for other in layout.batteries if other is not battery), key=lambda b: -b.size)
    if ratings := [other for other in others if other.is_rating]:
        notes.append(f"Other batteries, for --battery: {listed(ratings, 6)}.")
    if unordered := [other for other in others if other.points >= FEWEST_POINTS and not other.is_rating]:
        how = _STATE_THE_ORDER.format(f"--battery {unordered[0].id} ")
        notes.append(
            f"The order of the answers is not certain in battery {listed(unordered, 4)}. To use it, {how}."
        )
    return battery.names, notes + _left_out([battery], layout)


def battery_items(layout: Layout, ids: str | int) -> tuple[list[str], list[str]]:
    """The items of the batteries with these ids, which have commas between them."""
    known = {battery.id: battery for battery in layout.batteries}
    wanted = list(dict.fromkeys(part.strip() for part in str(ids).split(",")))
    if unknown := [each for each in wanted if each not in known]:
        there = f"There are {listed(known.values())}." if known else "This file has none: use --items."
        raise InputError(f"There is no battery {unknown[0]!r}. {there}")
    batteries = [known[each] for each in wanted]
    return [name for battery in batteries for name in battery.names], _left_out(batteries, layout)


def listed_items(
    layout: Layout, finder: Finder, selection: Selection, taken: Collection[str | None]
) -> tuple[list[str], list[str]]:
    """The items that the user listed. A range or glob passes over columns that cannot be items."""
    chosen = {name: named for name, named in finder.many(selection).items() if named or name not in taken}
    passed = [
        name for name, named in chosen.items() if not named and layout.skipped.get(name) in _NEVER_IN_A_RANGE
    ]
    reasons = listed(f"{name[:40]} ({layout.skipped[name]})" for name in passed)
    if len(passed) == len(chosen):
        raise InputError(f"None of the chosen columns holds answers: {reasons or 'they are weights'}.")
    return [name for name in chosen if name not in passed], [
        f"Left out of the items: {reasons}."
    ] if passed else []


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
    return Codebook(
        tuple(
            Entry(
                column.name,
                replace(
                    column.scale, missing=tuple(sorted(missing[column.scale.answers or column], key=str))
                ),
                column.question.text if column.question.text != column.name else "",
                poles=pairs.get(column.name),
            )
            for column in columns
        )
    )


def unordered_note(codebook: Codebook) -> list[str]:
    names = [e.name[:40] for e in codebook.items if e.scale.level == "nominal" and len(e.scale.answers) > 1]
    how = _STATE_THE_ORDER.format("")
    return (
        [f"The answers to {listed(names)} have no certain order, so they are nominal. To order them, {how}."]
        if names
        else []
    )


def _left_out(batteries: Sequence[Battery], layout: Layout) -> list[str]:
    """Notes on the columns inside or next to these batteries that one might have taken for their items."""
    notes = []
    for battery in batteries:
        first, last = battery.columns[0].position, battery.columns[-1].position
        keys = battery.columns[0].scale.keys
        near = [
            column
            for column in map(layout.columns.__getitem__, layout.skipped)
            if first < column.position < last
            or (
                column.position in (first - 1, last + 1)
                and len(keys & column.scale.keys) >= min(3, len(keys))
                and column.kind == "words"
            )
        ]
        if near:
            reasons = listed(f"{column.name[:40]} ({layout.skipped[column.name]})" for column in near)
            notes.append(f"Left out of battery {battery.id}: {reasons}. 'ordim inspect' says more.")
    return notes


def _contents(layout: Layout) -> str:
    """What a file without a battery of ratings holds, and what to do."""
    opening = f"Found no battery of items with {FEWEST_POINTS} or more ordered points."
    if unordered := [battery for battery in layout.batteries if battery.points >= FEWEST_POINTS]:
        battery = max(unordered, key=lambda battery: battery.size)
        answers = listed((repr(answer.text[:60]) for answer in battery.columns[0].scale.answers), 12)
        return (
            f"{opening} In battery {battery} the order of the answers is not certain: {answers}. "
            f"To state it, {_STATE_THE_ORDER.format(f'--battery {battery.id} ')}."
        )
    held = [f"{role} ({counted(n, 'column')})" for role, n in Counter(layout.skipped.values()).most_common()]
    how = "Name the items with --items."
    if layout.batteries:
        n_binary = sum(len(battery.columns) for battery in layout.batteries)
        held.insert(0, f"{counted(n_binary, 'binary item')} such as checkboxes")
        battery = max(layout.batteries, key=lambda battery: battery.size)
        how = f"To use binary items, name them with --items, or take --battery {battery}."
    return f"{opening} The file holds: {'; '.join(held)}. {how}"


def chosen_names(
    layout: Layout,
    finder: Finder,
    items: Selection | None,
    battery: str | int | None,
    weights: Collection[str | None],
) -> tuple[list[str], list[str]]:
    if items is not None and battery is not None:
        raise InputError("Give either --items or --battery, not both.")
    if items is not None:
        return listed_items(layout, finder, items, weights)
    names, notes = default_items(layout) if battery is None else battery_items(layout, battery)
    return [name for name in names if name not in weights], notes


def described(names: list[str], table: Table, layout: Layout) -> Codebook:
    """The items as their columns show them. Those of another survey's `answers` stay reversed."""
    pivots = mark_of(table.data).pivots
    return Codebook(
        tuple(
            turned_back(entry, pivots[entry.name], is_declared=layout.columns[entry.name].kind == "labels")
            if entry.name in pivots
            else entry
            for entry in describe_items([layout.columns[name] for name in names]).items
        )
    )


def overridden(found: Codebook, given: Codebook | None, finder: Finder) -> Codebook:
    """The items that were found, each as the given codebook has it if it does."""
    stated = {
        column: entry for entry in (given.items if given else ()) for column in finder.named(entry.name)
    }
    return replace(given or found, items=tuple(stated.get(entry.name, entry) for entry in found.items))
