"""Padua's correlation approach: drop or merge items that correlate."""

from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Line, Plane
from ordim.core.errors import InputError
from ordim.core.moments import mend, mid_ranks, spearman_moments
from ordim.core.options import check_choice, check_dimensions
from ordim.core.stored import stored
from ordim.core.text import counted
from ordim.items.pairing import Reduction, drop_items, merge_items
from ordim.items.procedure import PaduaProcedure, Standardized
from ordim.measures.rare_answers import expected_counts, shapes

Strategy = Literal["drop", "merge"]
Correlation = Literal["pearson", "spearman"]


class CorrelationReduction(PaduaProcedure):
    """Padua's reduction by correlations: make one of the most strongly correlated pair, and repeat.

    Items are standardised with divisor n − 1, and pairs are tested with Holm's correction. Under "drop"
    a score is a kept item, and dropped items play no part in scoring: a blank in a kept item counts as
    what the other kept items predict. Under "merge" a blank counts as what all the other answers predict.

    Parameters
    ----------
    n_components : int, optional
        How many items or merged scores to keep. Without it, go on until no pair is significant, which
        among a few hundred respondents leaves very few.
    strategy : {"drop", "merge"}
        Keep one item of a pair, or replace both by a weighted sum. Either way, S-stress decides.
    alpha : float
        The level of the tests.
    correlation : {"pearson", "spearman"}
        The correlation by which pairs are tested and ordered.
    random_state : int, optional
        The seed of the sample from which the share of orderings kept is measured.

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

    _title = "Padua's reduction by correlations"
    _stored = stored("groups_", "steps_", "structure_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        strategy: Strategy = "drop",
        alpha: float = 0.05,
        correlation: Correlation = "pearson",
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.strategy = strategy
        self.alpha = alpha
        self.correlation = correlation
        self.random_state = random_state

    @property
    def _prefix(self) -> str:
        return f"item_{self.strategy}"

    def _check_options(self, answers: Answers) -> None:
        check_choice("strategy", self.strategy, Strategy)
        check_choice("correlation", self.correlation, Correlation)
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise InputError(f"alpha is {self.alpha!r}, and must lie between 0 and 1.")
        if self.n_components is not None:
            check_dimensions(self.n_components, len(answers.items), answers.n_respondents)

    def _coefficients(self, answers: Answers, standardized: Standardized) -> Floats:
        moments = spearman_moments(answers) if self.correlation == "spearman" else standardized.moments
        # A correlation that could not be observed rests on nobody, and so is never significant.
        unknown = np.isnan(moments.correlations)
        tested = np.where(unknown, standardized.correlations, moments.correlations)
        n_shared = np.where(unknown, 0.0, moments.n_shared)
        margins = answers.margins()
        values = [item.values for item in answers.items]
        if self.correlation == "spearman":
            values = list(map(mid_ranks, margins))
        expected = expected_counts(shapes(values, margins), n_shared)
        if self.strategy == "drop":
            reduce = drop_items
        else:
            # Sums of columns have correlations only if the matrix is a proper one.
            reduce, tested = merge_items, mend(tested, 1).matrix
        reduction = reduce(
            standardized.columns,
            standardized.shares,
            tested,
            n_shared,
            expected,
            self.alpha,
            self.n_components,
        )
        self._record(reduction, standardized.correlations)
        return reduction.coefficients

    def _record(self, reduction: Reduction, correlations: Floats) -> None:
        names = [item.name for item in self.items_]
        self.groups_ = [[names[j] for j in group] for group in reduction.groups]
        covariances = correlations @ reduction.coefficients
        spreads = np.sqrt(np.sum(reduction.coefficients * covariances, axis=0))
        scores = [f"{self._prefix}_{k + 1}" for k in range(len(spreads))]
        self.structure_ = pd.DataFrame(covariances / spreads, self._item_index(), scores)
        pair = ["kept", "dropped"] if self.strategy == "drop" else ["group of", "joined by group of"]
        self.steps_ = pd.DataFrame(
            [
                (
                    names[step.first],
                    names[step.second],
                    step.correlation,
                    step.p_value,
                    step.significant,
                    step.s_stress,
                )
                for step in reduction.steps
            ],
            pd.Index(len(names) - 1 - np.arange(len(reduction.steps)), name="left"),
            [*pair, "correlation", "uncorrected p", "significant", "S-stress, unscaled"],
        )
        if n_forced := sum(not step.significant for step in reduction.steps):
            self.notes_.append(
                f"To come down to {len(scores)}, {counted(n_forced, 'pair')} had to be reduced whose "
                "correlation was not significant."
            )
        elif self.n_components is None and not reduction.steps:
            self.notes_.append("No two items correlate significantly, so all of them are kept.")
        elif self.n_components is None and len(scores) <= len(names) / 10:
            self.notes_.append(
                f"Only {len(scores)} of {len(names)} items or sums are left, as even weak correlations are "
                "significant among many respondents. Set the number of dimensions to keep more."
            )

    def _tables(self) -> dict[str, pd.DataFrame]:
        rows = {
            name: (score, self.coefficients_.at[name, score], self.structure_.at[name, score])
            for score, group in zip(self.coefficients_.columns, self.groups_, strict=True)
            for name in group
        }
        groups = pd.DataFrame(
            rows.values(), pd.Index(rows, name="item"), ["score", "coefficient", "correlation with the score"]
        )
        return {"Groups": groups, "Distances kept": self._distances_table(), "Steps": self.steps_}

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        first = "The first item of each group is the kept one." if self.strategy == "drop" else ""
        groups = self._heat_map(
            "Item groups",
            f"The correlation of each item (row) with each score (column), group by group. {first}".strip(),
            self.structure_.loc[[name for group in self.groups_ for name in group]],
        )
        if brief or self.steps_.empty:
            return [groups]
        path = Line(self.steps_.index.to_numpy(float), self.steps_["S-stress, unscaled"].to_numpy(float))
        caption = (
            "What each step cost, from right to left. At 0 the distances between respondents are intact."
        )
        return [
            groups,
            Chart("S-stress by step", caption, [Plane([path], "Scores left", "Unscaled S-stress")]),
        ]
