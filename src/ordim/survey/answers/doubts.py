"""What a reader of the results must hear first: the close calls in reading the chosen items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools
from ordim.core.notes import Note, doubt
from ordim.core.text import clipped, counted, listed
from ordim.survey.answers.codebook import Codebook, Entry
from ordim.survey.batteries.layout import Layout
from ordim.survey.batteries.orders import propose_order
from ordim.survey.columns.describing import Column
from ordim.survey.columns.scale import Scale

_SETTLE = "To settle it, write a codebook with 'ordim inspect --write-codebook', and pass it as `codebook`."


def scale_doubts(columns: Sequence[Column], layout: Layout) -> list[Note]:
    """The close calls on these columns' scales, and each order from words that the answers contradict."""
    about: dict[Note, list[str]] = {}
    worded: dict[object, list[Column]] = {}
    for column in columns:
        for note in column.doubts:
            about.setdefault(note, []).append(column.name)
        if column.kind != "numbers" and column.scale.level == "ordinal":
            worded.setdefault(column.scale.answers, []).append(column)
    for alike in worded.values():
        if len(alike) > 2 and (proposal := propose_order(alike, layout.sample)):
            text = (
                f"The answers were put in the order {alike[0].scale.outline()}, but the data suggest "
                f"{proposal}. Check the order, and whether one of them means no answer."
            )
            about[doubt("order-contradicted", text)] = [column.name for column in alike]
    doubts = []
    for note, names in about.items():
        which = listed((clipped(name, 30) for name in names), 3)
        doubts.append(note if len(names) == len(columns) else note.prefixed(f"{which}: "))
    return doubts


def with_remedy(doubts: Sequence[Note]) -> list[Note]:
    """Doubts on scales, the last of which says how to settle them."""
    return [*doubts[:-1], *(doubt(last.code, f"{last} {_SETTLE}") for last in doubts[-1:])]


def blank_doubts(answers: pd.DataFrame, is_person: Bools) -> list[Note]:
    """A doubt, if most people answered none of the items, or those who did answered under half of them."""
    n_answered = np.zeros(len(answers), dtype=np.int16)
    for _, column in answers.items():
        n_answered += column.notna().to_numpy()
    n_people, advice = np.count_nonzero(n_answered), "Check that they are the right items, and who was asked."
    if 2 * n_people < is_person.sum():
        text = f"Only {n_people:,} of {counted(is_person.sum(), 'row')} have an answer to these items."
        return [doubt("few-answered", f"{text} {advice}")]
    if (mean := n_answered.sum() / max(n_people, 1)) < answers.shape[1] / 2:
        text = f"People answered only {mean:.1f} of the {answers.shape[1]:,} items on average."
        return [doubt("mostly-blank", f"{text} {advice}")]
    return []


def with_proposals(entries: Mapping[str, Entry], layout: Layout) -> str:
    """These columns' codebook, in which unordered answers stand as the data suggest and stay nominal."""
    proposed: dict[Scale, Scale] = {}
    remarks = {}
    for scale in dict.fromkeys(entry.scale for entry in entries.values() if entry.scale.level == "nominal"):
        columns = [
            replace(layout.columns[name], scale=scale) for name, e in entries.items() if e.scale == scale
        ]
        if proposal := propose_order(columns, layout.sample):
            proposed[scale] = proposal.applied(scale)
            remarks[proposed[scale]] = (
                f"The answers stand in the order that the data suggest: {proposal.support}. Check it "
                "against the questionnaire, put the low end first, and move what means no answer to missing."
            )
    items = (replace(entry, scale=proposed.get(entry.scale, entry.scale)) for entry in entries.values())
    return Codebook(tuple(items)).to_text(remarks)
