"""The data that were analysed, as a report may speak of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordim.core.answers import Answers
from ordim.core.design import degrees_of_freedom
from ordim.core.notes import Note
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.methods import Method
from ordim.report.references import cite
from ordim.report.wording import Wording
from ordim.study.trials import MethodFit
from ordim.survey.survey import Survey
from ordim.survey.words.wording import unused_ends

_MUCH_MISSING = 0.1
_MANY_ALIKE = 0.05
_SMALL_SAMPLE = 100

Naming = Callable[[Method], str]


def by_name(method: Method) -> str:
    """A terminal calls a method as its command does."""
    return method.name


@dataclass(frozen=True, eq=False)
class Source:
    """`survey` and `answers` hold the analysed rows, and `n_rows` counts those of the file."""

    name: str
    n_rows: int
    survey: Survey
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

    @property
    def cautions(self) -> list[str]:
        """What else about the data limits every result."""
        notes = (*self.notes, *self.design_notes, *self.checks.notes)
        found: list[str] = [note for note in notes if note.severity == "caution"]
        if self.n_respondents < _SMALL_SAMPLE:
            found.append(f"With {counted(self.n_respondents, 'respondent')}, another sample may well differ.")
        if (missing := self.missing_share) >= _MUCH_MISSING:
            found.append(f"{100 * missing:.0f} % of the respondents' answers are blank or off the scale.")
        alike = self.checks["Respondents"].loc["gave one answer throughout", "people"] / (
            self.n_respondents or 1
        )
        if alike >= _MANY_ALIKE:
            found.append(f"{100 * alike:.0f} % of the respondents gave one answer throughout, and were kept.")
        if n_failed := self._n_inattentive:
            found.append(
                f"{counted(n_failed, 'respondent')} who failed an attention check stayed in the data."
            )
        return found

    @property
    def _n_inattentive(self) -> int:
        return self.checks["Respondents"]["people"].get("failed an attention check", 0)

    @cached_property
    def missing_share(self) -> float:
        """Among those who answered any item."""
        given = (self.answers.counts * self.answers.informative) @ self.answers.n_answered
        return float(1 - given / (self.n_respondents * len(self.answers.items) or 1))

    @property
    def in_brief(self) -> str:
        weighted = [f"weighted by {self.weight_name}"] * self.answers.has_survey_weights
        sizes = [counted(self.n_respondents, "respondent"), counted(len(self.answers.items), "item")]
        return " · ".join([*sizes, *filter(None, [self.where]), *weighted])

    def sample_sentences(self) -> list[str]:
        """For a paper: the scale, who was left out, and how much was missing."""
        answers, sentences = self.answers, []
        scales = {
            entry.scale.answers for entry in self.survey.codebook.items if entry.scale.level == "ordinal"
        }
        if len(scales) == 1 and all(entry.scale.level == "ordinal" for entry in self.survey.codebook.items):
            (scale,) = scales
            ends = [f"“{answer.label}”" if answer.label else answer.text for answer in (scale[0], scale[-1])]
            had = (
                "The answers that were given covered"
                if any(unused_ends(tuple(a.text for a in scale)))
                else "The items had"
            )
            sentences.append(f"{had} {counted(len(scale), 'point')}, from {ends[0]} to {ends[1]}.")
        elif sizes := sorted({len(scale) for scale in scales}):
            sentences.append(f"The ratings had {' or '.join(map(str, sizes))} points.")
        if turned := listed((name for name in answers.names if self.wording.is_reversed(name)), 30):
            sentences.append(f"We reversed {turned}.")
        sentences += [
            note.replace("Left out", "We left out", 1) for note in self.notes if note.code == "trials"
        ]
        if n_blank := answers.counts[answers.n_answered == 0].sum():
            sentences.append(f"We left out {counted(n_blank, 'further respondent')} who answered no item.")
        if n_failed := self._n_inattentive:
            sentences.append(
                f"We did not exclude the {counted(n_failed, 'respondent')} who failed an attention check."
            )
        if self.missing_share < 1e-12:
            return [*sentences, "No answer of those analysed was missing."]
        complete = answers.counts[answers.informative & (answers.n_answered == len(answers.items))].sum()
        share = f"{100 * self.missing_share:.1f}" if self.missing_share >= 0.0005 else "under 0.1"
        off_scale = ", counting those off the scale" * any(note.code == "off-scale" for note in self.notes)
        return [
            *sentences,
            f"Among those analysed, {share} % of the answers were missing{off_scale}, and "
            f"{counted(complete, 'respondent')} answered every item.",
        ]

    @cached_property
    def design(self) -> dict[str, int] | None:
        """The size of the whole sample's design, and the degrees of freedom of those who are analysed."""
        if (design := self.answers.design) is None:
            return None
        clusters = {} if design.clusters is None else {"n_clusters": round(design.n_units.sum())}
        freedom = degrees_of_freedom(self.answers.take(self.answers.informative))
        return {"n_strata": len(design.n_units), **clusters, "degrees_of_freedom": round(freedom)}

    def criteria_note(self) -> str:
        """Why a weighted model's information criteria do not follow from its log-likelihood."""
        causes = ["weights"] * self.answers.has_survey_weights + ["clusters"] * (
            "n_clusters" in (self.design or {})
        )
        text = (
            f" To allow for the {listed(causes)}, the information criteria take the log-likelihood and the "
            "sample size divided by the design effect, and count effective parameters."
        )
        return text * bool(causes)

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

    def only_scored(self, fit: MethodFit, *alike: MethodFit, name: Naming = by_name) -> list[str]:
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
        names = listed((name(each.method) for each in (fit, *alike)), 20)
        why = listed(f"{n:,.0f} {cause}" for cause, n in causes.items() if n > 0)
        return [
            f"Of the {counted(n_scored, 'respondent')} with scores, {fit.n_fitted:,.0f} took part in "
            f"fitting {names}, which left out {why}."
        ]
