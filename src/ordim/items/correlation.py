"""Padua's correlation approach: drop or merge items that correlate."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError
from ordim.core.moments import smooth, spearman_moments
from ordim.core.notes import Note, caution
from ordim.core.options import check_dimensions
from ordim.core.ranks import mid_ranks
from ordim.core.stored import record
from ordim.core.text import counted, listed
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput
from ordim.items.options import CorrelationReductionOptions
from ordim.items.pair_tests import PairTests
from ordim.items.pairing import drop_items, merge_items
from ordim.items.procedure import BLANKS, PaduaProcedure, PaduaResult, Standardized, heat_map


@record("CorrelationReduction")
class ReductionResult(PaduaResult):
    strategy: str
    groups: tuple[tuple[str, ...], ...]
    structure: Floats
    steps: tuple[tuple[str, str, float, float, bool, float], ...]


def _steps_table(fit: ReductionResult) -> pd.DataFrame:
    pair = ["kept", "dropped"] if fit.strategy == "drop" else ["group of", "joined by group of"]
    left = pd.Index(len(fit.structure) - 1 - np.arange(len(fit.steps)), name="left")
    columns = [*pair, "correlation", "uncorrected p", "significant", "S-stress, unscaled"]
    return pd.DataFrame(list(fit.steps), left, columns)


class CorrelationReduction(CorrelationReductionOptions, PaduaProcedure[ReductionResult]):
    """Padua's reduction by correlations: make one of the most strongly correlated pair, and repeat.

    Items are standardised with divisor n − 1, and pairs are tested with Holm's correction. Under "drop"
    a score is a kept item, and dropped items play no part in scoring: a blank in a kept item counts as
    what the other kept items predict. Under "merge" a blank counts as what all the other answers predict.

    Attributes
    ----------
    groups_ : list of list of str
        The items behind each score. Under "drop" the first is the kept one.
    coefficients_ : DataFrame, items by scores
        The weights of the standardised items.
    structure_ : DataFrame, items by scores
        The items' correlations with the scores.
    steps_ : DataFrame
        Each pair in its turn, with its test and the unscaled S-stress that it left.
    orderings_kept_ : float
        Among comparisons of two unequal distances between respondents, the share that the scores keep.
    s_stress_, unscaled_s_stress_ : float
        Takane's S-stress of the scores against the standardised answers, at the best scale and as they are.

    Examples
    --------
    >>> people = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 4, 6, 8, 10], "c": [2, 5, 1, 4, 3]})
    >>> CorrelationReduction().fit(people).groups_
    [['a', 'b'], ['c']]
    """

    title = "Padua's reduction by correlations"

    groups_ = Fitted[list[list[str]]](lambda fit: list(map(list, fit.groups)))
    structure_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.structure))
    steps_ = Fitted(_steps_table)

    @property
    def prefix(self) -> str:
        return f"item_{self.strategy}"

    def own_size(self) -> tuple[None, str]:
        why = "That is what was left when no pair was significantly correlated"
        return None, f"{why}; `n_components` sets another number."

    def _fit(self, given: FitInput) -> ReductionResult:
        answers, names = given.answers, given.answers.names
        if self.alpha in (0, 1):
            raise InputError(f"`alpha` is {self.alpha!r}, and must lie between 0 and 1.")
        if self.n_components is not None:
            check_dimensions(self.n_components, len(names), answers.n_respondents)
        standardized = Standardized(given, self.random_state)
        moments, values = standardized.moments, [item.values for item in answers.items]
        if self.correlation == "spearman":
            moments, values = spearman_moments(answers), list(map(mid_ranks, answers.margins()))
        # A correlation that could not be observed rests on nobody, and so is never significant.
        unknown = np.isnan(moments.correlations)
        tested, reduce = np.where(unknown, standardized.correlations, moments.correlations), drop_items
        if self.strategy == "merge":
            # Sums of columns have correlations only if the matrix is a proper one.
            tested, reduce = smooth(tested, 1).matrix, merge_items
        tests = PairTests(answers, values, tested, np.where(unknown, 0.0, moments.n_shared), self.alpha)
        found = reduce(standardized.even_columns(), standardized.shares, tests, self.n_components)
        covariances = standardized.correlations @ found.coefficients
        notes = self._notes([step[4] for step in found.steps], len(found.groups))
        return ReductionResult(
            **standardized.scored(found.coefficients, notes),
            strategy=self.strategy,
            groups=tuple(tuple(names[j] for j in group) for group in found.groups),
            structure=covariances / np.sqrt(np.sum(found.coefficients * covariances, axis=0)),
            steps=tuple((names[step[0]], names[step[1]], *step[2:]) for step in found.steps),
        )

    def _notes(self, significant: list[bool], n_left: int) -> list[Note]:
        n_items = n_left + len(significant)
        if n_forced := significant.count(False):
            text = f"To come down to {n_left}, {counted(n_forced, 'pair')} had to be reduced"
            return [caution("forced-steps", f"{text} whose correlation was not significant.")]
        if self.n_components is None and not significant:
            return [Note("nothing-reduced", "No two items correlate significantly, so all of them are kept.")]
        text = (
            f"Only {n_left} of {n_items} items or sums are left, as even weak correlations are "
            "significant among many respondents. Set the number of dimensions to keep more."
        )
        return [Note("few-left", text)] * (self.n_components is None and n_left <= n_items / 10)

    def how_well(self) -> str:
        kept = f"The items kept are {listed((group[0] for group in self.groups_), 12)}. "
        return kept * (self.strategy == "drop") + super().how_well()

    def procedure(self) -> str:
        step = "the item was kept" if self.strategy == "drop" else "the weighted sum was formed"
        return (
            f"Pairs were taken in the order of their {self.correlation.capitalize()} correlation, which was "
            f"tested at {self.alpha:g} with Holm's correction. Of each pair, {step} that left the lowest "
            f"S-stress. {BLANKS}"
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        coefficients, structure = self.coefficients_, self.structure_
        rows = {
            name: (score, coefficients.at[name, score], structure.at[name, score])
            for score, group in zip(coefficients.columns, self.groups_, strict=True)
            for name in group
        }
        groups = pd.DataFrame(
            rows.values(), pd.Index(rows, name="item"), ["score", "coefficient", "correlation with the score"]
        )
        return {"Groups": groups, "Distances kept": self._distances_table(), "Steps": self.steps_}

    def _charts(self, answers: Answers | None) -> list[Chart]:
        caption = "The correlation of each item (row) with each score (column), group by group."
        caption += " The first item of each group is the kept one." * (self.result_.strategy == "drop")
        in_order = self.structure_.loc[[name for group in self.groups_ for name in group]]
        groups, steps = heat_map("Item groups", caption, in_order), self.steps_
        if steps.empty:
            return [groups]
        path = Line(steps.index.to_numpy(float), steps["S-stress, unscaled"].to_numpy(float))
        caption = (
            "What each step cost, from right to left. At 0 the distances between respondents are intact."
        )
        return [
            groups,
            Chart("S-stress by step", caption, [Plane([path], "Scores left", "Unscaled S-stress")]),
        ]
