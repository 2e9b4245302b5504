"""Reading a file by a codebook, which may have been written for another wave in another format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ordim.core.errors import InputError
from ordim.core.text import clipped, counted, listed, number
from ordim.survey.codebook import Codebook, Entry
from ordim.survey.columns import Column
from ordim.survey.recoding import answer_places, as_categorical, measurements
from ordim.survey.scale import Answer, Scale
from ordim.survey.selection import Finder
from ordim.survey.table import Table
from ordim.survey.turning import as_read


def locate(codebook: Codebook, finder: Finder) -> dict[str, str]:
    """The column of each item: the one with its name, or its question, or its name as Stata allows it."""
    found = {
        e.name: finder.named(e.name) or finder.named(e.label or e.name) or finder.renamed(e.name)
        for e in codebook.items
    }
    if absent := [repr(name[:60]) for name, columns in found.items() if not columns]:
        raise InputError(f"The codebook has the item {listed(absent)}, which the survey lacks.")
    times = Counter(columns[0] for columns in found.values())
    for name, columns in found.items():
        if len(columns) > 1 or times[columns[0]] > 1:
            raise InputError(
                f"The codebook's item {name!r} is ambiguous: it may be {listed(map(repr, columns))}."
            )
    return {name: columns[0] for name, columns in found.items()}


def read_items(
    table: Table, codebook: Codebook, columns: Mapping[str, Column]
) -> tuple[pd.DataFrame, list[str], dict[str, Counter[str]]]:
    """The answers to the codebook's items, given their columns; notes; and unknown answers by item."""
    answers = {}
    off_scale: Counter[str] = Counter()
    unknown: dict[str, Counter[str]] = {}
    doubts: dict[str, list[str]] = {}
    for entry in codebook.items:
        column = columns[entry.name]
        cells = table.data[column.name]
        if entry.scale.level == "measurement":
            values, off, unknown[entry.name] = measurements(cells, column.variable, entry.scale.missing)
            answers[entry.name] = pd.Series(values, cells.index, copy=False)
        else:
            scale, doubt = _as_written(entry, column)
            placed = answer_places(cells, column.variable, scale)
            answers[entry.name] = pd.Series(as_categorical(placed.places, entry.scale), cells.index)
            off, unknown[entry.name] = placed.off_scale, placed.unknown
            if placed.relabelled:
                labels = listed(map(repr, sorted(placed.relabelled)))
                doubt = f"the label {labels} is not the codebook's, so the code was used"
            if doubt:
                doubts.setdefault(doubt, []).append(entry.name[:40])
            _refuse_if_mostly_unknown(entry, placed.unknown, int((placed.places >= 0).sum()))
        off_scale += off
    notes = [f"In {listed(names)}, {doubt}." for doubt, names in doubts.items()]
    if off_scale:
        notes.append(f"Off the scale, and so missing: {_tallied(off_scale)}.")
    frame = as_read(answers, codebook)
    _refuse_if_shifted(codebook, frame, unknown)
    return frame, notes, {name: counts for name, counts in unknown.items() if counts}


def unknown_note(unknown: Mapping[str, Counter[str]], *, quoted: bool) -> list[str]:
    """A sentence on any unknown answers. Unless `quoted`, it holds nothing that a respondent typed."""
    if not unknown:
        return []
    strays = [
        f"{clipped(name, 40)}: {_tallied(counts) if quoted else counted(counts.total(), 'cell')}"
        for name, counts in unknown.items()
    ]
    more = f"; and more in {counted(len(strays) - 8, 'item')}" if len(strays) > 8 else ""
    return [f"Unknown answers, counted as missing. {'; '.join(strays[:8])}{more}."]


def _tallied(counts: Counter[str]) -> str:
    return listed(f"{clipped(text, 40)!r} ({counted(n, 'cell')})" for text, n in counts.most_common())


def _refuse_if_shifted(
    codebook: Codebook, answers: pd.DataFrame, unknown: Mapping[str, Counter[str]]
) -> None:
    """Codes that are all one lower or higher than the codebook's would mostly pass for its own."""
    coded = [entry for entry in codebook.items if entry.scale.level == "ordinal" and entry.scale.codes]
    for step, near, far in ((-1, min, max), (1, max, min)):
        beyond = [entry for entry in coded if number(near(entry.scale.codes) + step) in unknown[entry.name]]
        if 2 * len(beyond) > len(coded) and not any(
            _occurs(far(e.scale.codes), e, answers[e.name]) for e in coded
        ):
            name, codes = clipped(beyond[0].name, 60), beyond[0].scale.codes
            raise InputError(
                "The codes seem to be shifted by one: most items have a code beyond one end of the "
                f"codebook's scale, such as {number(near(codes) + step)} in {name}, and none has the other "
                f"end, {number(far(codes))}. Give a codebook with this file's codes, or one that lists that "
                "code as missing."
            )


def _occurs(code: float, entry: Entry, column: pd.Series) -> bool:
    place = [answer.code for answer in entry.scale.answers].index(code)
    return bool(
        (column.cat.codes == (len(entry.scale.answers) - 1 - place if entry.reversed else place)).any()
    )


def _as_written(entry: Entry, column: Column) -> tuple[Scale, str]:
    """The item's scale in this file's terms, where one has only words and the other only codes.

    Also returns what was assumed, if anything.
    """
    scale, written = entry.scale, column.scale
    if scale.level != "ordinal" or written.level != "ordinal" or written.keys & scale.keys:
        return scale, ""
    places = range(1, len(scale.answers) + 1)
    if column.kind == "numbers" and not scale.codes and set(written.codes) <= set(places):
        answers = tuple(
            Answer(float(k), answer.label) for k, answer in zip(places, scale.answers, strict=True)
        )
        return replace(scale, answers=answers), f"the codes were read as {_key(answers)}"
    only_codes = not any(answer.label for answer in scale.answers)
    if column.kind == "words" and only_codes and not written.codes and len(written.answers) == len(places):
        by_code = dict(zip(sorted(scale.codes), written.answers, strict=True))
        answers = tuple(Answer(code, by_code[code].label) for code in scale.codes)
        return replace(scale, answers=answers), f"the words were read as {_key(answers)}"
    return scale, ""


def _key(answers: Sequence[Answer]) -> str:
    ends = (f"{number(answer.code or 0)} = {answer.label!r}" for answer in (answers[0], answers[-1]))
    return " … ".join(ends) + "; if they run otherwise, give both codes and labels in the codebook"


def _refuse_if_mostly_unknown(entry: Entry, unknown: Counter[str], n_known: int) -> None:
    if unknown.total() > n_known:
        raise InputError(
            f"Most answers to {entry.name[:60]} are not on its scale: it has {_tallied(unknown)}, where the "
            f"codebook has {listed(repr(answer.text) for answer in entry.scale.answers)}. "
            'List each answer there as [code, "label"], or as missing.'
        )
