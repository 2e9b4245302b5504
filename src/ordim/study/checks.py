"""Checks of the answers themselves, before any method sees them."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.notes import Note, caution
from ordim.core.parallel import single_blas
from ordim.core.reversal import marked_tables
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.study.item_checks import contradicted_orders, reverse_worded
from ordim.survey.columns.recoding import answer_places
from ordim.survey.columns.roles import Role, expected_answer
from ordim.survey.survey import Survey

_RARE = 5
_FEWEST_ALIKE = 3
_ROWS_TO_CORRELATE = 20_000
_ITEMS_TO_CORRELATE = 250
_LONGEST_TABLE = 30

Findings = tuple[list[Note], dict[str, pd.DataFrame]]


def check_data(survey: Survey) -> Summary:
    """What a careful analyst looks for first. Nobody is removed, and no respondent is named.

    The checks count people: frequencies count in full, and survey weights are ignored.

    Examples
    --------
    >>> check_data(read_survey("wave1.sav")).notes  # doctest: +SKIP
    """
    answers = survey.coded()
    people = np.ones(answers.n_rows) if survey.counts is None else survey.counts
    answers = Answers(answers.codes, answers.items, people, people)
    names = survey.brief_names
    with single_blas(with_scipy=False):
        findings = [_respondents(answers, survey), _categories(answers, names), _structure(answers, names)]
    notes = [note for found, _ in findings for note in found]
    tables = {title: table for _, found in findings for title, table in found.items()}
    tables = marked_tables(tables, survey.reversed)
    return Summary(
        "Data checks",
        tables,
        tuple(notes or [Note("no-findings", "The data checks found nothing to report.")]),
    )


def _respondents(answers: Answers, survey: Survey) -> Findings:
    n_answered, n_items = answers.n_answered, len(answers.items)
    failed, attention = _attention(survey, answers.counts)
    groups = {
        "answered every item": n_answered == n_items,
        "answered no item": n_answered == 0,
        "answered fewer than half of the items": (n_answered > 0) & (2 * n_answered < n_items),
        "gave one answer throughout": _one_answer(answers),
    }
    if len(attention):
        groups["failed an attention check"] = failed
    sizes = {what: float(answers.counts[rows].sum()) for what, rows in groups.items()}
    total = answers.n_respondents or 1
    notes = [
        Note(
            "respondents",
            f"{counted(size, 'person', 'people')} ({size / total:.1%}) {what}"
            + (
                ": a blank row gets no scores." if what == "answered no item" else ", and stayed in the data."
            ),
        )
        for what, size in list(sizes.items())[1:]
        if size
    ]
    table = pd.DataFrame({"people": list(sizes.values())}, pd.Index(list(sizes), name="who"))
    tables = {
        "Respondents": table.assign(people=table["people"].round().astype(int), share=table["people"] / total)
    }
    return notes, tables | ({"Attention checks": attention} if len(attention) else {})


def _one_answer(answers: Answers) -> Bools:
    """Who gave the same point of the scale to all the items that they answered, and to at least three."""
    if not all(item.ordered and item.is_rating for item in answers.items):
        return np.zeros(answers.n_rows, dtype=bool)
    places = [(item.values - item.low) / (item.high - item.low or 1) for item in answers.items]
    values = (chunk.lookup(places) for chunk in answers.chunks())
    alike = np.concatenate([np.fmax.reduce(each, axis=1) == np.fmin.reduce(each, axis=1) for each in values])
    return alike & (answers.n_answered >= _FEWEST_ALIKE)


def _attention(survey: Survey, people: Floats) -> tuple[Bools, pd.DataFrame]:
    """Who failed any attention check, and a row for each check. Skipping one is not failing it."""
    failed_any = np.zeros(len(people), dtype=bool)
    rows = {}
    for column in survey.layout.having(Role.ATTENTION):
        expected = expected_answer(column)
        places = answer_places(survey.data[column.name], column.variable, column.scale).places
        failed = (places >= 0) & (places != column.scale.answers.index(expected))
        failed_any |= failed
        rows[column.name] = (expected.text, round(people[places >= 0].sum()), round(people[failed].sum()))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["expected", "answered", "failed"])
    return failed_any, table.rename_axis("column")


def _categories(answers: Answers, names: dict[str, str]) -> Findings:
    margins = answers.margins()
    varies = [np.count_nonzero(margin) > 1 for margin in margins]
    notes = []
    if constant := [names[name] for name, vary in zip(answers.names, varies, strict=True) if not vary]:
        notes.append(
            Note("constant-items", f"Constant items, whose answers do not vary: {listed(constant)}.")
        )
    rare = pd.DataFrame(
        [
            (item.name, item.wording(value), round(n))
            for item, margin, vary in zip(answers.items, margins, varies, strict=True)
            if vary and item.is_rating
            for value, n in zip(item.values, margin, strict=True)
            if 0 < n < _RARE
        ],
        columns=["item", "answer", "people"],
    )
    if rare.empty:
        return notes, {}
    affected = [names[name] for name in rare["item"].unique()]
    notes.append(
        Note(
            "rare-categories",
            f"Fewer than {_RARE} people chose {counted(len(rare), 'rare category', 'rare categories')} of "
            f"{listed(affected, 6).removesuffix('.')}.",
        )
    )
    shown = rare.nsmallest(_LONGEST_TABLE, "people").sort_index().set_index("item")
    return notes, {
        "Rare categories" if len(shown) == len(rare) else f"The {len(shown)} rarest categories": shown
    }


def _structure(answers: Answers, names: dict[str, str]) -> Findings:
    sample = answers.take(answers.informative).sample(_ROWS_TO_CORRELATE, np.random.default_rng(0)).compact()
    sample = sample.select([j for j, item in enumerate(sample.items) if item.ordered and item.size > 1])
    if len(sample.items) < 3:
        return [], {}
    notes, tables = [], {}
    groups = np.array_split(np.arange(len(sample.items)), -(-len(sample.items) // _ITEMS_TO_CORRELATE))
    parts = [sample.select(group.tolist()) for group in groups]
    if len(reverse := pd.concat(map(reverse_worded, parts))):
        notes.append(
            Note(
                "reverse-worded",
                "Probably reverse-worded, as they run against the items most like them: "
                f"{listed(map(names.get, reverse.index), 12)}. "
                "The methods need no recoding, but a sum would.",
            )
        )
        tables["Reverse-worded items"] = reverse.head(_LONGEST_TABLE)
    if len(contradicted := pd.concat(map(contradicted_orders, parts))):
        notes.append(
            caution(
                "contradicted-order",
                "The data contradict the stated order of the answers to "
                f"{listed(map(names.get, contradicted.index))}. "
                "Check the order, and whether one of the codes means no answer.",
            )
        )
        tables["Contradicted orders"] = contradicted.head(_LONGEST_TABLE)
    if notes and answers.informative.sum() > _ROWS_TO_CORRELATE:
        notes.append(
            Note(
                "sampled",
                f"The checks of wording and order used a sample of {_ROWS_TO_CORRELATE:,} rows.",
            )
        )
    return notes, tables
