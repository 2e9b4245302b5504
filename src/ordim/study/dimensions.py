"""The number of dimensions of a study, by our rule and by the classical ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordim.catpca.dimensions import MOST_PEOPLE, Scree, kaisers_rule, parallel_analysis, varying_items
from ordim.core.answers import Answers
from ordim.core.moments import smooth
from ordim.core.notes import Note, caution
from ordim.core.options import Rule
from ordim.core.people import draw_people
from ordim.core.reversal import directions
from ordim.core.seeds import generator
from ordim.core.text import counted
from ordim.factor.correlations import coarsened, correlate
from ordim.factor.path import FEWEST_PEOPLE, FactorPath
from ordim.factor.retention import Retention, minimum_average_partial, misfit, retain
from ordim.study.centering import center
from ordim.study.level_shuffles import beyond_the_level
from ordim.study.straight_lining import straight_line_factors

MOST_CHOSEN = 8
BAD_FIT = 0.05
"""The root mean square residual correlation past which a number of dimensions fits badly."""


@dataclass(frozen=True, eq=False)
class DimensionChoice:
    """How many dimensions are fitted, and what each rule finds.

    Attributes
    ----------
    rule
        The rule that was followed: "parallel" also where "auto" could not judge the answers.
    n_found, n_components
        The rule's number, which may be 0, and the number to fit.
    counts
        By rule: "major", "detectable" and "map", where factors can be fitted, and "parallel" and "kaiser".
    is_open
        Whether more dimensions may be detectable than were tried.
    misfit
        What `n_components` factors leave of the correlations, beyond sampling error. NaN if unknown.
    has_straight_liners
        Whether more people give one answer throughout than the correlations lead one to expect.
    """

    rule: Rule
    n_found: int
    n_components: int
    counts: dict[str, int]
    is_open: bool
    misfit: float
    has_straight_liners: bool
    scree: Scree
    notes: tuple[Note, ...]


class Rules:
    """The rules on one survey, each worked out when it is first needed."""

    def __init__(self, answers: Answers, seed: int, centered: bool) -> None:
        self._answers, self._seed, self._centered = answers, seed, centered

    @cached_property
    def parallel(self) -> Scree:
        if self._centered:
            return beyond_the_level(self._answers, self._seed)
        return parallel_analysis(self._answers, self._seed, MOST_CHOSEN)

    @cached_property
    def kaiser(self) -> Scree:
        return kaisers_rule(center(self._answers, self._answers.items) if self._centered else self._answers)

    @cached_property
    def retention(self) -> Retention | None:
        return None if self.path is None else retain(self.people, self.path)

    def found(self, rule: Rule) -> tuple[Rule, int]:
        """The rule that decides, and its number."""
        if rule == "kaiser":
            return rule, self.kaiser.n_found
        retention = self.retention if rule == "auto" else None
        if retention is None or (retention.n_detectable and not retention.n_major):
            return "parallel", self.parallel.n_found
        return rule, retention.n_major

    def choose(self, rule: Rule, allowed: range | None = None, most: int = MOST_CHOSEN) -> DimensionChoice:
        """The rule's number from 1 to `most`, or else the nearest to it that is `allowed`."""
        decides, n_found = self.found(rule)
        n_items, n_people = int(np.sum(self._answers.sizes > 1)), self._answers.n_respondents
        numbers = allowed or range(1, max(1, min(most, n_items - self._centered, int(n_people) - 1)) + 1)
        chosen = min(numbers, key=lambda number: abs(number - n_found))
        counts, left = {}, np.nan
        if self.path and self.retention:
            counts = {"major": self.retention.n_major, "detectable": self.retention.n_detectable}
            left = misfit(self.path, min(chosen, len(self.people.items) - 1))
        counts |= {"parallel": self.parallel.n_found, "kaiser": self.kaiser.n_found}
        if self.path and not self._centered:
            counts["map"] = minimum_average_partial(smooth(self.path.sample.observed, chosen, 1e-6).matrix)
        notes = [*self._notes(rule, decides), *_fit_notes(n_found, chosen, left, is_set=bool(allowed))]
        is_open = bool(self.retention and self.retention.is_open)
        scree = self.kaiser if rule == "kaiser" else self.parallel
        has_excess = bool(self.path and self._drawn[1])
        return DimensionChoice(
            decides, n_found, chosen, counts, is_open, left, has_excess, scree, tuple(notes)
        )

    @cached_property
    def _drawn(self) -> tuple[Answers, float]:
        """The people to whom factors are fitted, and the share that was set aside as straight-liners."""
        rng = generator(self._seed)
        people = varying_items(draw_people(self._answers, MOST_PEOPLE, rng)[0])
        factors = straight_line_factors(coarsened(people), rng)
        rest = people.scaled(factors).take(factors > 0).compact()
        # Where few others are left, or they differ in too little, the straight lines are the structure.
        if factors.mean() < 0.5 or np.any(rest.sizes < 2):
            return coarsened(people), 0.0
        return coarsened(rest), 1 - float(factors.mean())

    @property
    def people(self) -> Answers:
        return self._drawn[0]

    @cached_property
    def path(self) -> FactorPath | None:
        """None where factors cannot be judged: for items without an order, or among too few people."""
        answers = self._answers
        if answers.n_respondents < FEWEST_PEOPLE or not all(item.ordered for item in answers.items):
            return None
        sample, signs = correlate(self.people, "polychoric"), directions(self.people.items)
        path = FactorPath(sample, signs if self._centered else None) if sample.known.any() else None
        return None if path and path.too_few else path

    def _notes(self, rule: Rule, decides: Rule) -> list[Note]:
        notes = []
        if self._answers.n_respondents > MOST_PEOPLE:
            text = f"The number of dimensions was chosen on a sample of {MOST_PEOPLE:,} respondents."
            notes.append(Note("dimensions-from-sample", text))
        if self.path and (share := self._drawn[1]) >= 0.01:
            text = (
                "More people give one answer throughout than the correlations lead one to expect. That "
                f"excess, {100 * share:.0f} % of the respondents, had no say in the major and the detectable "
                "number of dimensions, and is in every fit."
            )
            notes.append(Note("straight-liners", text))
        if self.path and (n_sets := len(self.path.sample.linked_sets)) > 1:
            text = (
                f"The items fall into {n_sets} sets, and nobody answered items of two. The number of "
                "dimensions is that of the set with the most, and a score may mean something else in each."
            )
            notes.append(caution("unlinked-items", text))
        if decides != rule:
            cause = (
                "No factor is strong enough to be a major one"
                if self.path
                else f"Factors cannot be tested among fewer than {FEWEST_PEOPLE} people, or on items without "
                "an order"
            )
            notes.append(Note("by-parallel-analysis", f"{cause}, so parallel analysis stands in."))
        return notes


def _fit_notes(n_found: int, chosen: int, left: float, *, is_set: bool) -> list[Note]:
    notes = []
    if not n_found:
        notes.append(caution("no-dimension", "No dimension stands out from chance."))
    if n_found > chosen and not is_set:
        text = f"Only {chosen} of the {n_found} dimensions are fitted; `n_components` sets more."
        notes.append(caution("more-dimensions", text))
    if left > BAD_FIT:
        text = (
            f"With {counted(chosen, 'dimension')} the fit is poor: beyond sampling error, the items' "
            f"correlations are missed by {left:.3f} (root mean square), and a close fit stays under "
            f"{BAD_FIT}. Some items share more than the dimensions hold."
        )
        notes.append(caution("poor-fit", text))
    return notes
