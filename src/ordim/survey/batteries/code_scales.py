"""One scale for neighbouring columns of codes, bare or labelled, from all that they show between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.survey.batteries.cuts import codes_off_scale
from ordim.survey.batteries.numeric_runs import Range
from ordim.survey.columns.describing import Column, is_rating
from ordim.survey.columns.recoding import places_of
from ordim.survey.columns.scale import MOST_POINTS, WELL_USED, Answer, labelled_answers

_STRAY = 0.02


def on_code_scale(
    run: Sequence[Column], sample: pd.DataFrame, numbering: Range | None = None
) -> list[Column]:
    """The columns without their codes for no answer, each with the points that nobody chose in it."""
    counts: Counter[float] = Counter()
    for column in run:
        counts.update(
            {a.code: column.counts.get(a.key, 0) for a in column.scale.answers if a.code is not None}
        )
    labels = {
        a.code: a.label for column in run for a in column.scale.answers if a.label and a.code is not None
    }

    @cache
    def values() -> Floats:
        rows = zip(run, places_of(run, sample), strict=True)
        return np.array([np.append(column.scale.codes, np.nan)[places] for column, places in rows])

    off, doubts = codes_off_scale(counts, labels, values) if len(counts) <= 3 * MOST_POINTS else ([], {})
    kept = {code: counts[code] for code in sorted(counts) if code not in off}
    own = {c: list(dict.fromkeys(note for code, note in doubts.items() if code in c.codes)) for c in run}
    if sum(code in labels for code in kept) >= 2:
        whole = labelled_answers({code: labels.get(code, "") for code in kept})
        return [column.on_scale(whole, off, own[column]) for column in run]
    if not is_rating(kept):
        return [column.as_measurement() for column in run]
    shared = _shared_points(kept, numbering or (min(kept), max(kept)))
    placed = []
    for column in run:
        points = sorted(shared | (column.codes.keys() & kept))
        on_scale = column.on_scale([Answer(code, labels.get(code, "")) for code in points], off, own[column])
        placed.append(on_scale if labels.keys() & kept else replace(on_scale, kind="numbers"))
    return placed


def _shared_points(counts: dict[float, int], numbering: Range) -> set[float]:
    """The points that every column is taken to offer: all, but a further one that a stray answer adds."""
    inside = [code for code in counts if numbering[0] <= code <= numbering[1]] or list(counts)
    codes = [c for c, n in counts.items() if n >= _STRAY * counts[inside[0] if c < inside[0] else inside[-1]]]
    codes = sorted({*codes, *inside})
    # Between two well-used codes, one that nobody chose is a gap in the numbering.
    has_gap = any(b - a > 1 and min(counts[a], counts[b]) >= WELL_USED for a, b in pairwise(codes))
    if has_gap or any(code % 1 for code in codes) or codes[-1] - codes[0] >= MOST_POINTS:
        return set(codes)
    return set(np.arange(codes[0], codes[-1] + 1).tolist())
