"""The parts that the reports of one survey share: its data, a solution's meaning, and groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.notes import Note, caution
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.core.variance import degrees_of_freedom
from ordim.methods import Method
from ordim.report.content import Block, Bullets, Detail, Section, Table, Text, Wording
from ordim.report.references import cite
from ordim.study.meanings import (
    Meaning,
    blends_themes,
    class_meanings,
    dimension_meanings,
    mean_answer_correlation,
)
from ordim.study.trials import MethodFit

_MOSTLY_THE_MEAN = 0.85


@dataclass(frozen=True, eq=False)
class Source:
    """The data that were analysed, as a report may speak of them."""

    name: str
    n_rows: int
    answers: Answers
    wording: Wording
    notes: Sequence[Note]
    checks: Summary
    weight_name: str | None = None
    where: str | None = None
    centered: bool = False
    design_notes: Sequence[Note] = ()
    design_names: tuple[str | None, str | None] = (None, None)

    @property
    def doubts(self) -> list[Note]:
        return [note for note in self.notes if note.severity == "doubt"]

    @cached_property
    def design(self) -> dict[str, int] | None:
        """The size of the whole sample's design, and the degrees of freedom of those who are analysed."""
        if (design := self.answers.design) is None:
            return None
        clusters = {} if design.clusters is None else {"n_clusters": round(design.n_units.sum())}
        freedom = degrees_of_freedom(self.answers.take(self.answers.informative))
        return {"n_strata": len(design.n_units), **clusters, "degrees_of_freedom": round(freedom)}

    def design_sentences(self) -> list[str]:
        """What the errors allow for, if the sample has strata or clusters."""
        if (size := self.design) is None:
            return []
        strata, cluster = self.design_names
        parts = [f"{counted(size.get('n_clusters', 0), 'cluster')} ({cluster})"] * bool(cluster)
        parts += [f"{counted(size['n_strata'], 'stratum', 'strata')} ({strata})"] * bool(strata)
        return [
            f"Standard errors, intervals and tests allow for the sample's {' in '.join(parts)}, with "
            f"{counted(size['degrees_of_freedom'], 'degree')} of freedom"
            + ("; those analysed count as a subpopulation." if self.where else ".")
        ]

    def design_methods(self, *, resampled: bool) -> list[str]:
        """The same, for a paper."""
        bootstrap = f" and the rescaled bootstrap ({cite('rao')})" * resampled
        how = f"We used linearisation{bootstrap}, with the first stage taken as drawn with replacement."
        lone = "A stratum's only unit was centred on the mean of the whole sample."
        design = self.answers.design
        return [] if design is None else [*self.design_sentences(), how, *[lone] * bool(design.n_lone)]

    @property
    def n_respondents(self) -> float:
        return float(self.answers.counts[self.answers.informative].sum())

    def described(self, n_fitted: float | None = None, *, level: bool = True) -> str:
        """Such as 'the answers of 2,800 respondents to 25 items'. With `level`, also any centring."""
        text = f"the answers of {counted(n_fitted or self.n_respondents, 'respondent')}"
        text += f" ({self.where})" if self.where else ""
        text += f" to {counted(len(self.answers.items), 'item')}"
        if self.answers.has_survey_weights:
            effective = self.answers.take(self.answers.informative).n_effective
            among = "" if n_fitted in (None, self.n_respondents) else " among all who answered"
            weights = self.weight_name or "survey weights"
            text += f", weighted by {weights} (effective n = {effective:,.0f}{among})"
        return text + (", with each respondent's own level taken out" if self.centered and level else "")

    def n_scored(self, fit: MethodFit) -> float:
        return float(self.answers.counts[~np.isnan(fit.scores).all(axis=1)].sum())

    def numbers(self, fit: MethodFit) -> dict[str, float]:
        """The entries of results.json that count a fit's respondents."""
        numbers = {"n_fitted": round(fit.n_fitted, 6), "n_scored": round(self.n_scored(fit), 6)}
        return {name: int(n) if n % 1 == 0 else n for name, n in numbers.items()}

    def only_scored(self, fit: MethodFit, *alike: MethodFit) -> list[str]:
        """A sentence on those who have scores and took no part in the fit, if there are any."""
        n_scored = self.n_scored(fit)
        n_others = round(n_scored - fit.n_fitted, 6)
        if n_others <= 0:
            return []
        scored = ~np.isnan(fit.scores).all(axis=1)
        causes = {
            "for a weight of 0": float(self.answers.counts[scored & (self.answers.weights == 0)].sum()),
            **fit.model.result_.left_out,
        }
        causes["for too many blanks"] = round(n_others - sum(causes.values()), 6)
        names = listed((each.method.name for each in (fit, *alike)), 20)
        why = listed(f"{n:,.0f} {cause}" for cause, n in causes.items() if n > 0)
        return [
            f"Of the {counted(n_scored, 'respondent')} with scores, {fit.n_fitted:,.0f} took part in "
            f"fitting {names}, which left out {why}."
        ]


def in_sentence(method: Method) -> str:
    return method.title[0].lower() + method.title[1:]


def span(figures: pd.Series) -> str:
    """Such as '0.64 to 0.81'."""
    known = figures.dropna()
    ends = dict.fromkeys(f"{each:.2f}" for each in (known.min(), known.max()))
    return " to ".join(ends) if len(known) else "unknown"


def titled(title: str, source: Source) -> str:
    return f"{title}: {source.name}" if source.name else title


def data_section(source: Source) -> Section:
    answers, wording = source.answers, source.wording
    answered = answers.total(lambda chunk: (chunk.counts @ (chunk.codes >= 0),))[0]
    items = pd.DataFrame(
        {
            "question": [wording.labels.get(name, name) for name in answers.names],
            "low end": [_poles(name, wording)[0] for name in answers.names],
            "high end": [_poles(name, wording)[1] for name in answers.names],
            "answered": answered.round().astype(int),
        },
        index=pd.Index(answers.names, name="item"),
    )
    checks = [Table(title, table) for title, table in source.checks.items()]
    blocks: list[Block] = [
        Bullets(
            [n for n in (*source.notes, *source.design_notes) if n.severity != "doubt"],
            "How the data were read",
        ),
        Bullets(source.checks.notes or ["The checks found nothing to report."], "Checks"),
        Detail("The items and the checks in detail", [Table("Items", items), *checks]),
    ]
    return Section("The data", blocks)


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


def meaning_blocks(fit: MethodFit, people: Answers, scores: Floats, source: Source) -> list[Block]:
    """What the people's `scores` mean, in the questions' words. They are those that are written."""
    if fit.method.kind.are_posteriors:
        meanings = class_meanings(people, scores, fit.score_names)
        key = (
            "Each class is shown with the questions that most set it apart, and its gap from everybody's "
            "mean in standard deviations."
        )
    else:
        meanings = dimension_meanings(people, scores, fit.score_names)
        key = (
            "Each score is shown as it is in scores.csv, with the questions that go most with it, and the "
            "end of the scale towards which low and high scores point. r is the score's correlation with "
            "the answers' ranks."
        )
    key += " Each answer is here taken less the respondent's mean answer." * source.centered
    formulas = fit.model.result_.formulas or [""] * len(meanings)
    return [Text(key), *map(_meaning_table, meanings, formulas, [source.wording] * len(meanings))]


def meaning_section(
    fit: MethodFit, people: Answers, scores: Floats, source: Source, notes: Sequence[Note] = ()
) -> Section:
    notes = [*notes, *response_style_note(people, source)]
    if fit.model.settings().get("rotation", "") in ("none", None) and blends_themes(people, scores):
        text = 'These scores each blend several themes. With `rotation="varimax"` they are easier to name.'
        notes.append(Note("blended-scores", text))
    blocks = [Bullets(notes), *meaning_blocks(fit, people, scores, source)]
    return Section(f"What the {fit.method.kind.many} mean", blocks)


def _poles(name: str, wording: Wording) -> tuple[str, str]:
    return wording.poles.get(name, ("low", "high"))


def _meaning_table(meaning: Meaning, formula: str, wording: Wording) -> Table:
    names = [name for name, _ in meaning.items]
    strengths = np.array([strength for _, strength in meaning.items])
    ends = [_poles(name, wording)[:: 1 if strength > 0 else -1] for name, strength in meaning.items]
    away, towards = [end[0] for end in ends], [end[1] for end in ends]
    if meaning.share is None:
        title, columns = (
            meaning.name,
            {"low: towards": away, "high: towards": towards, "r": strengths},
        )
    else:
        title = f"{meaning.name}: {100 * meaning.share:.0f} % of respondents"
        columns = {"nearer than others to": towards, "farther from": away, "gap": strengths}
    questions = pd.Index([wording.question(name) for name in names], name="question")
    return Table(title, pd.DataFrame(columns, index=questions), formula, decimals=2)
