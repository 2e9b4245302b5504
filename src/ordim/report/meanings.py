"""What a solution's scores mean, in the questions' words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Bars, Chart
from ordim.core.notes import Note, caution
from ordim.core.number_formats import TWO
from ordim.core.text import listed
from ordim.report.content import Block, Bullets, Table
from ordim.report.source import Source
from ordim.report.wording import Wording
from ordim.study.meanings import (
    Meaning,
    blends_themes,
    class_meanings,
    dimension_meanings,
    mean_answer_correlation,
)
from ordim.study.trials import MethodFit

_MOSTLY_THE_MEAN = 0.85
_PLAIN_ENDS = ("lower answers", "higher answers")


def with_score_names(source: Source, fits: Sequence[MethodFit]) -> Source:
    """With "Dimension 1" or "Class 1" for these fits' numbered scores."""
    names = {
        f"{fit.method.prefix}_{k + 1}": f"{fit.model.kind.one.capitalize()} {k + 1}"
        for fit in fits
        for k in range(len(fit.score_names))
    }
    return replace(source, wording=replace(source.wording, scores=names))


def item_bars(title: str, caption: str, meanings: Sequence[Meaning], wording: Wording) -> Chart:
    """A panel of bars for each meaning, which point to the words at the ends of the items' scales.

    An item with such words is shown as it was asked, so that the bars of a panel share them.
    """
    questions: dict[str, str] = {}
    panels = []
    for meaning in meanings:
        names, values, ends = [name for name, _ in meaning.items], [], []
        for name, strength in meaning.items:
            poles = wording.worded_poles(name)
            turn = -1 if wording.is_reversed(name) else 1
            values.append(strength * turn)
            ends.append(tuple(f"“{pole}”" for pole in poles[::turn]) if poles else _PLAIN_ENDS)
        is_shared = len(set(ends)) == 1
        rows = [wording.as_asked(name) for name in names]
        questions |= dict(zip(names, rows, strict=True))
        low, high = ends[0] if is_shared else _PLAIN_ENDS
        if not is_shared and all(map(_names_its_ends, rows, ends)):
            low, high = "the first word", "the second word"
        elif not is_shared:
            pairs = zip(rows, ends, strict=True)
            names = [row + f" ({own[0]} to {own[1]})" * (own != _PLAIN_ENDS) for row, own in pairs]
        share = "" if meaning.share is None else f": {100 * meaning.share:.0f} % of respondents"
        if names:
            panels.append(Bars(np.array(values), names, (low, high), meaning.name + share))
    is_turned = any(map(wording.is_reversed, questions))
    caption += " Reversed items are shown as they were asked." * is_turned
    return Chart(title, caption, panels, questions)


def _names_its_ends(question: str, ends: Sequence[str]) -> bool:
    """As "cold – warm" does."""
    return question.startswith(ends[0][1:-1]) and question.endswith(ends[1][1:-1])


def meanings_of(fit: MethodFit, people: Answers, scores: Floats) -> list[Meaning]:
    """What the people's `scores` mean. They are those that are written."""
    find = class_meanings if fit.method.kind.are_posteriors else dimension_meanings
    return find(people, scores, fit.score_names)


def score_columns_sentence(names: Sequence[str]) -> str:
    columns = listed(names) if len(names) < 3 else f"{names[0]} to {names[-1]}"
    return f"In scores.csv, see {columns}."


def meaning_chart(fit: MethodFit, meanings: Sequence[Meaning], source: Source) -> Chart:
    kind, names = fit.model.kind, fit.score_names
    caption = (
        "The questions that most set each class apart. A bar points to the end of the scale towards which "
        "the class answers, and gives its gap from everybody in standard deviations."
        if kind.are_posteriors
        else "The questions that go most with each score. A bar points to the end of the scale towards which "
        "people with a high score answer, and gives the score's correlation with the answers' ranks."
    )
    caption += " Each answer is here taken less the respondent's mean answer." * source.centered
    caption += f" {score_columns_sentence(names)}"
    return item_bars(f"What the {kind.many} mean", caption, meanings, source.wording)


def meaning_details(fit: MethodFit, meanings: Sequence[Meaning], wording: Wording) -> list[Block]:
    """The chart's figures as a table, and how to work the scores out by hand."""
    is_class = fit.method.kind.are_posteriors
    rows = {
        (meaning.name, name): (
            *wording.poles.get(name, ("low", "high"))[:: 1 if strength > 0 else -1],
            strength,
        )
        for meaning in meanings
        for name, strength in meaning.items
    }
    if not rows:
        return []
    columns = (
        ["away from", "towards", "gap"] if is_class else ["low scores lean to", "high scores lean to", "r"]
    )
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["score", "item"]), columns)
    caption = (
        "Compared with everybody, the class answers away from one end of the scale and towards the other. "
        "The gap is in standard deviations."
        if is_class
        else "r is the score's correlation with the ranks of the answers."
    )
    formulas = [
        f"{name}: {formula}"
        for name, formula in zip(fit.score_names, fit.model.result_.formulas, strict=False)
    ]
    return [
        Table(f"The questions that mark each {fit.model.kind.one}", table, caption, TWO),
        Bullets(formulas, "Working out the scores"),
    ]


def meaning_notes(fit: MethodFit, people: Answers, scores: Floats, source: Source) -> list[Note]:
    notes = response_style_note(people, source)
    if fit.model.settings().get("rotation", "") in ("none", None) and blends_themes(people, scores):
        text = 'These scores each blend several themes. With `rotation="varimax"` they are easier to name.'
        notes.append(Note("blended-scores", text))
    return notes


def response_style_note(people: Answers, source: Source) -> list[Note]:
    """A note if the first component is mostly how high each person answers."""
    if source.centered or (correlation := mean_answer_correlation(people)) < _MOSTLY_THE_MEAN:
        return []
    text = (
        f"The first component correlates {correlation:.2f} with each respondent's own mean answer. That is "
        "to be expected if all the items measure one thing. If they compete, as values do, it shows how "
        'people use the scale, and `center="respondent"` removes it.'
    )
    return [caution("response-level", text)]
