"""Scales as users name them: in an option or in a codebook."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ordim.api.respondents import Respondents, as_survey
from ordim.core.errors import InputError
from ordim.core.progress import Progress
from ordim.core.reversal import signed_name
from ordim.core.text import capitalised, listed
from ordim.study.groups import Groups
from ordim.study.measuring.keying import KeyedScales
from ordim.study.measuring.screening import Screening, screen_items
from ordim.survey.answers.codebook import Codebook
from ordim.survey.formats.frames import as_frame
from ordim.survey.options import Reading
from ordim.survey.reading import laid_out
from ordim.survey.survey import Survey, make_survey
from ordim.survey.table.opening import paths_of
from ordim.survey.table.selection import Finder

ScaleOption = Mapping[str, str | Sequence[str]]
"""Each scale's items, as for `items`. A minus before a name, a range or a glob marks reversed ones."""

_SIGNS = {-1: "-", 0: "", 1: "+"}


def read_for_scales(source: Any, reading: Reading, scales: ScaleOption | None) -> Survey:
    """The survey of the scales' items, unless `reading` chooses others."""
    table, layout, reading = laid_out(source, reading)
    if scales is not None and reading.items is None and reading.battery is None:
        finder = Finder(table.variables)
        terms = (
            term
            for name, own in _checked(scales).items()
            for term, _ in _terms(name, own, finder, table.variables)
        )
        reading = replace(reading, items=list(dict.fromkeys(terms)))
    return make_survey(table, layout, reading)


def survey_with_scales(
    data: Any, scales: ScaleOption | None, by: str | None = None, **columns: Any
) -> Survey:
    """As `as_survey`, but a file or a table may hold any other columns beside the scales' items."""
    if (
        scales is None
        or isinstance(data, Survey)
        or not all(isinstance(each, str | None) for each in (by, *columns.values()))
    ):
        return as_survey(data, [by], **columns)
    return read_for_scales(data if paths_of(data) else as_frame(data), Reading(**columns), scales)


def named_scales(survey: Survey, scales: ScaleOption | None) -> dict[str, list[str]] | None:
    """The `scales` or else the codebook's, by the names of the survey's items, each with any sign."""
    if scales is None and not survey.codebook.named_scales:
        return None
    found = {}
    for name, own in _checked(survey.codebook.named_scales if scales is None else scales).items():
        signs = item_signs(survey, f"the scale {name}", own)
        found[str(name).strip()] = _signed(
            survey, signs, is_keyed=scales is None and _is_keyed(survey, signs)
        )
    return found


def _is_keyed(survey: Survey, items: Collection[str]) -> bool:
    """Whoever reverses an item of a codebook's scale has stated its key, which ordim must not undo."""
    return survey.codebook.keyed or not survey.reversed.isdisjoint(items)


def _signed(survey: Survey, signs: Mapping[str, int], *, is_keyed: bool) -> list[str]:
    as_read = {item: is_keyed * (-1 if item in survey.reversed else 1) for item in signs}
    return [_SIGNS[sign or as_read[item]] + item for item, sign in signs.items()]


def item_signs(
    survey: Survey, subject: str, selection: str | Sequence[str], *, may_lack: bool = False
) -> dict[str, int]:
    """The items that a selection means, each with its sign or 0. It `may_lack` columns that were not read."""
    finder, items = Finder(survey.table.variables), list(survey.answers.columns)
    signs: dict[str, int] = {}
    for term, sign in _terms(subject, selection, finder, {*survey.table.variables, *items}):
        columns = {} if term in items else finder.many([term])
        absent = [
            c
            for c, is_named in columns.items()
            if c not in survey.entries and (is_named or c not in survey.layout.skipped)
        ]
        if absent and not may_lack:
            remedy = (
                "Read it as an item too, or take it out"
                if subject.startswith("the scale")
                else "It takes only items of the scales"
            )
            raise InputError(
                f"{capitalised(subject)} names {listed(absent)}, and the survey's items are "
                f"{listed(items)}. {remedy}."
            )
        for item in (
            [term] if term in items else [survey.entries[c].name for c in columns if c in survey.entries]
        ):
            signs[item] = sign or signs.get(item, 0)
    return signs


def codebook_scales(survey: Survey) -> dict[str, list[str]] | None:
    """The codebook's scales, for a job that may have chosen only some of their items."""
    found = {}
    for name, own in survey.codebook.named_scales.items():
        if signs := item_signs(survey, f"the scale {name}", own, may_lack=True):
            found[name] = _signed(survey, signs, is_keyed=_is_keyed(survey, signs))
    return found or None


def screen_groups(respondents: Respondents, groups: Groups, seed: int, progress: Progress) -> Screening:
    scales, is_centered = codebook_scales(respondents.survey), respondents.center is not None
    return screen_items(respondents.answers, groups, scales, seed, is_centered, progress)


def keyed_codebook(codebook: Codebook, keyed: KeyedScales, found: Mapping[str, Any]) -> Codebook:
    """The codebook with these scales and their keys, so that it gives the same scores in any wave."""
    names, turned = keyed.answers.names, keyed.turned
    is_rating = np.array(
        [entry.scale.level == "ordinal" for name in names for entry in codebook.items if entry.name == name]
    )
    # A measurement that the codebook reverses changes its sign, and not only its direction.
    is_reversed = (turned < 0).any(axis=1) & ~(turned > 0).any(axis=1) & is_rating
    flags = {name: bool(is_reversed[j]) for j, name in enumerate(names) if is_rating[j]}
    as_read = np.array([flags.get(item.name, item.reversed) for item in keyed.answers.items])
    scales = {}
    for name, keys in zip(keyed.names, turned.T, strict=True):
        own = np.flatnonzero(keys).tolist()
        scales[name] = [_SIGNS[int(keys[j])] * bool((keys[j] < 0) != as_read[j]) + names[j] for j in own]
    entries = tuple(
        replace(entry, reversed=flags.get(entry.name, entry.reversed)) for entry in codebook.items
    )
    return replace(codebook, items=entries, named_scales=scales, keyed=True, found=found)


def _checked(scales: Any) -> ScaleOption:
    if not isinstance(scales, Mapping) or not scales:
        raise InputError('`scales` must give each name its items, as in {"Trust": ["q1", "q2"]}.')
    names = [str(name).strip().casefold() for name in scales]
    if not all(names) or len(set(names)) < len(names):
        raise InputError(f"Each scale needs a name of its own, and there are {listed(map(repr, scales))}.")
    return scales


def _terms(subject: str, selection: str | Sequence[str], finder: Finder, names: Any) -> list[tuple[str, int]]:
    terms = finder.terms(selection) if isinstance(selection, str) else list(selection)
    if not terms:
        raise InputError(f"There are no items in {subject}.")
    return [signed_name(str(term), names) for term in terms]
