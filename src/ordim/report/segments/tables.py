"""The tables of a segmentation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.number_formats import COUNT, ONE, TWO, WHOLE_SHARE, Format
from ordim.core.people import without_few
from ordim.core.reversal import REVERSED
from ordim.report.segments.words import sets_apart
from ordim.report.source import Source
from ordim.report.wording import Wording
from ordim.study.segments.building import Neighbour, SegmentStudy
from ordim.study.segments.profiles import LETTERS, Profile
from ordim.study.segments.sizes import flaws

SIZES, SEGMENTS, PROFILE = "Fit by number of segments", "The segments", "Profile"
_TOTAL = "Total"
_ENDINGS = ("", " index", " exceeds")
_TESTS = ("F", "df", "denominator df", "p")


def sizes_table(study: SegmentStudy) -> pd.DataFrame:
    remarks = flaws(study.table)
    chosen = "recommended" if len(study.asked) > 1 else "as asked"
    remarks[study.size] = ", but ".join(filter(None, [chosen, remarks[study.size]]))
    return study.table.assign(remark=remarks)


def n_assigned(study: SegmentStudy, source: Source) -> np.ndarray:
    answers = source.answers
    return np.bincount(study.segments[answers.informative], answers.counts[answers.informative], study.size)


def segments_table(study: SegmentStudy, source: Source) -> pd.DataFrame:
    fit = study.model.result_
    columns = {
        "share": fit.class_shares,
        "SE": np.nan if fit.class_share_errors is None else fit.class_share_errors,
        "people": n_assigned(study, source).round().astype(int),
        "mean probability": np.diag(fit.assigned) / fit.assigned.sum(axis=1),
        "stability": study.stabilities,
    }
    return pd.DataFrame(columns, pd.Index(study.titles, name="segment")).dropna(axis=1, how="all")


def _in_order(study: SegmentStudy) -> Iterator[tuple[str, Profile, int, int]]:
    """The rows of the profile: each one's name and variable, its place in that, and its unit."""
    turned = {item.name for item in study.model.items_ if item.reversed}
    for own in study.profiles:
        name = own.name + REVERSED * (own.is_item and own.name in turned)
        yield from ((name, own, row, 100 if own.is_share else 1) for row in range(len(own.rows)))


def _poles(own: Profile, wording: Wording) -> str:
    """The words at the ends of an item's mean, if it has any. Agreement may well be 1."""
    ends = wording.worded_poles(own.name) if own.is_item and not own.is_share else None
    return "" if ends is None else f"“{ends[0]}” to “{ends[1]}”"


def shared_poles(study: SegmentStudy, wording: Wording) -> str:
    """A sentence for a caption, if the means of all the items run between the same words."""
    ends = {_poles(own, wording) for own in study.profiles if own.is_item and not own.is_share}
    return f" The items run from {min(ends)}." if len(ends) == 1 and min(ends) else ""


def profile_table(study: SegmentStudy, source: Source) -> pd.DataFrame:
    """segments.csv: the figures as numbers."""
    titles, people = study.titles, n_assigned(study, source)
    fit = study.model.result_

    def by_segment(figures: Any, before: str = "") -> dict[str, Any]:
        return {before + title: figure for title, figure in zip(titles, figures, strict=True)}

    errors = {} if fit.class_share_errors is None else by_segment(100 * fit.class_share_errors, "SE: ")
    rows = [
        {
            "variable": "(size)",
            "question": "",
            "answer": "",
            "unit": "%",
            _TOTAL: 100.0,
            **by_segment(100 * fit.class_shares),
            **errors,
        },
        {
            "variable": "(size)",
            "question": "",
            "answer": "",
            "unit": "people",
            _TOTAL: people.sum(),
            **by_segment(people),
        },
    ]
    for name, own, row, unit in _in_order(study):
        rows.append(
            {
                "variable": name,
                "question": source.wording.labels.get(name, name),
                "answer": own.rows[row] if own.is_share else _poles(own, source.wording),
                "unit": "%" if own.is_share else own.rows[row],
                _TOTAL: unit * own.total[row],
                **by_segment(unit * own.figures[row]),
                **by_segment(own.indexes[row], "index: "),
                **{f"{title} ({LETTERS[k]}) exceeds": own.letters[row][k] for k, title in enumerate(titles)},
                **by_segment(unit * own.errors[row], "SE: "),
                "n": own.n,
                "separation": own.separation,
                **dict(zip(_TESTS, own.test, strict=True)),
                "method": "item" if own.is_item else "three-step",
            }
        )
    return pd.DataFrame(rows, columns=list(rows[-1] if study.profiles else rows[0]))


def shown_profile(study: SegmentStudy, source: Source) -> tuple[pd.DataFrame, list[Format]]:
    """The same for a reader, with an index and letters after each figure, and the rows' formats."""
    people, names_poles = n_assigned(study, source), not shared_poles(study, source.wording)
    headings = [f"{title} ({letter})" for title, letter in zip(study.titles, LETTERS, strict=False)]
    keys, formats = [("Share", "%"), ("People", "n")], [WHOLE_SHARE, COUNT]
    rows: list[dict[str, Any]] = [
        {_TOTAL: own.sum(), **dict(zip(headings, own, strict=True))}
        for own in (study.model.class_shares_, people)
    ]
    for name, own, row, _ in _in_order(study):
        size = abs(own.total[row])
        formats.append(WHOLE_SHARE if own.is_share else COUNT if size >= 1000 else ONE if size >= 20 else TWO)
        figure = [
            f"{own.rows[row]}, %" if own.is_share else own.rows[row],
            _poles(own, source.wording) * names_poles,
        ]
        keys.append(("" if row else source.wording.question(name), ": ".join(filter(None, figure))))
        rows.append(
            {_TOTAL: own.total[row]}
            | ({} if row else {"n": own.n, "separation": own.separation, "p": own.test[-1]})
        )
        for k in np.flatnonzero(~np.isnan(own.figures[row])).tolist():
            cell = (own.figures[row, k], own.indexes[row, k], own.letters[row][k])
            rows[-1] |= {headings[k] + ending: value for ending, value in zip(_ENDINGS, cell, strict=True)}
    columns = [
        _TOTAL,
        *(heading + ending for heading in headings for ending in _ENDINGS),
        "n",
        "separation",
        "p",
    ]
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(keys, names=["question", "figure"]), columns), formats


def flow_table(study: SegmentStudy, neighbour: Neighbour, wording: Wording) -> pd.DataFrame:
    """A number always means a segment of the chosen solution, so the neighbour's have small letters."""
    index = pd.Index(list(LETTERS[: len(neighbour.shares)].lower()), name="its segment")
    table = pd.DataFrame(neighbour.shown.round(), index, study.titles).astype("Int64")
    sizes = neighbour.counts.sum(axis=1)
    table.insert(0, "share", without_few(neighbour.shares, sizes.clip(1e-9)))
    is_shown = table["share"].notna()
    words = [
        sets_apart(neighbour.profiles, k, wording, 3) if shown else "" for k, shown in enumerate(is_shown)
    ]
    return table.assign(**{"what sets it apart": words})
