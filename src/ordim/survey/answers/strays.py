"""A table that goes straight to an estimator is read as `read_survey` reads it, wherever that could differ.

Most tables are plain ratings or measurements, and their tallies show it. They are spared the reader's time.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import clipped, counted, listed, number
from ordim.survey.answers.tally import Tally
from ordim.survey.batteries.cuts import codes_off_scale
from ordim.survey.batteries.layout import Layout, find_layout
from ordim.survey.columns.background import SURE_CODES, no_answer_codes
from ordim.survey.columns.recoding import answer_places, measurements
from ordim.survey.columns.roles import names_an_id
from ordim.survey.columns.scale import MOST_POINTS
from ordim.survey.formats.contents import DataTable, Variable, sample_rows

_SURE_CODES = np.array(sorted(SURE_CODES), dtype=float)
_MOST_CODES = 2 * MOST_POINTS + 3
_ROWS_TO_SEE = 1000
_FEWEST_ROWS = 50


def may_hold_strays(
    items: Sequence[Item], tallies: Sequence[Tally], rows: Callable[[], pd.DataFrame]
) -> bool:
    """Whether the reader might take an answer off its scale, or give an item in words more of a scale."""
    plain = [(item, tally) for item, tally in zip(items, tallies, strict=True) if tally.declared is None]
    if len({item.labels for item, _ in plain if item.labels}) > 1 or not all(i.ordered for i, _ in plain):
        return True
    ends = {}
    for item, tally in plain:
        values = item.values
        if item.labels or len(values) < 2:
            continue
        if tally.seen.dtype.kind != "f" or _has_gap(values, tally):
            return True
        if len(values) <= MOST_POINTS + 2 and not np.any(values % 1):
            ends[item.name] = values[-1]
    if len(ends) < 2:
        return False
    drawn = sample_rows(rows(), _ROWS_TO_SEE)
    if list(ends) != list(map(str, drawn.columns)):
        drawn = drawn.rename(columns=str)[list(ends)]
    sample = drawn.to_numpy(float, na_value=np.nan).T
    tops = np.array(list(ends.values()))
    # Not every item need have a code that touches the scale.
    return any(_may_be_cut(sample[(tops <= top) & (tops >= top - 2)]) for top in np.unique(tops))


def _may_be_cut(values: Floats) -> bool:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return len(codes) > 3 and any(codes_off_scale(dict(zip(codes, counts, strict=True)), {}, lambda: values))


def as_the_reader_has_them(
    tallies: Sequence[Tally], frame: pd.DataFrame, variables: Mapping[str, Variable]
) -> tuple[list[Tally], list[Note]]:
    """The tallies with what the reader makes of `frame`, and notes that quote nothing that was typed."""
    data = frame.rename(columns=str)[[tally.name for tally in tallies]]
    layout = find_layout(DataTable(data, {name: variables.get(name, Variable(name, name)) for name in data}))
    read = [t if t.declared is not None else _as_read(t, layout) for t in tallies]
    codes: Counter[str] = Counter()
    others: Counter[str] = Counter()
    for tally in (each for each in read if each.is_stray is not None):
        for answer, n in zip(tally.seen[tally.is_stray], tally.frequencies[tally.is_stray], strict=True):
            if _as_float(answer) in tally.missing:
                codes[number(_as_float(answer))] += n
            elif str(answer) not in layout.columns[tally.name].scale.missing:
                others[clipped(tally.name, 40)] += n
    notes = list(dict.fromkeys(note for column in layout.columns.values() for note in column.doubts))
    if +codes:
        each = listed(f"{code} ({counted(n, 'answer')})" for code, n in sorted((+codes).items()))
        names = listed(clipped(tally.name, 40) for tally in read if tally.missing)
        notes.append(Note("off-scale", f"Off the scale of {names}, and so missing: {each}."))
    if +others:
        each = listed(f"{name} ({counted(n, 'answer')})" for name, n in (+others).items())
        notes.append(Note("unknown-answers", f"Unknown answers, counted as missing, in {each}."))
    return read, notes


def refuse_ids(tallies: Sequence[Tally]) -> None:
    for tally in tallies:
        is_varied = len(tally.seen) > MOST_POINTS and 2 * len(tally.seen) > tally.frequencies.sum()
        if is_varied and names_an_id(tally.name):
            raise InputError(f"{tally.name} holds ids, not answers. Leave it out.")


def _has_gap(values: Floats, tally: Tally) -> bool:
    """Whether a code stands apart, or a few fractions are among whole numbers."""
    is_fraction = tally.seen % 1 != 0
    n_fractions = tally.frequencies[is_fraction].sum()
    if len(values) <= _MOST_CODES and n_fractions <= 1 + tally.frequencies.sum() / 100:
        return bool(is_fraction.any() or values[-1] - values[0] >= len(values))
    may_be_code = values[0] % 1 == 0 > values[0] or (values[-1] % 1 == 0 and values[-1] > MOST_POINTS)
    return bool(may_be_code and no_answer_codes(tally.seen, np.ceil(tally.frequencies).astype(int)))


def _as_read(tally: Tally, layout: Layout) -> Tally:
    column = layout.columns[tally.name]
    scale, seen = column.scale, pd.Series(tally.seen)
    numbers = np.array([_as_float(answer) for answer in tally.seen])
    if scale.level != "measurement":
        is_stray = answer_places(seen, column.variable, scale).places < 0
    elif column.kind == "measurement":
        is_stray = np.isnan(measurements(seen, column.variable, scale.missing)[0])
    else:
        return tally
    is_small = not layout.batteries and len(layout.sample) < _FEWEST_ROWS
    if is_small or np.any(numbers[np.isfinite(numbers)] % 1):
        # Among a few measurements, a small negative number is no code.
        declared = [column.variable.declares_missing(value) for value in numbers]
        is_stray &= np.isnan(numbers) | np.isin(numbers, _SURE_CODES) | declared
    words = [answer.text for answer in scale.answers] if column.kind == "words" else None
    return replace(
        tally,
        declared=np.array(words, dtype=object) if words and scale.level == "ordinal" else None,
        is_stray=is_stray,
        missing=tuple(sorted(code for code in numbers[is_stray].tolist() if code in scale.missing)),
    )


def _as_float(answer: object) -> float:
    try:
        return float(answer)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return np.nan
