"""Padua's factor score representation."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.moments import components
from ordim.core.options import check_dimensions
from ordim.core.rotation import rotate
from ordim.core.stored import stored
from ordim.core.text import listed
from ordim.items.procedure import PaduaProcedure, Standardized


class FactorScoreScaling(PaduaProcedure):
    """Padua's factor scores: varimax-rotated principal components, with only the positive coefficients.

    Items are standardised with divisor n − 1. A blank counts as what the other answers predict.

    Parameters
    ----------
    n_components : int
        The number of factors.
    turn_items : bool
        First reverse each item whose main loading is negative. Without this, which is the paper's literal
        rule, a reverse-worded item is lost to its own factor.
    random_state : int, optional
        The seed of the sample from which the share of orderings kept is measured.

    Attributes
    ----------
    coefficients_ : DataFrame, items by factors
        The weights of the standardised items as they are coded, so a reversed item's are negative.
    loadings_ : DataFrame, items by factors
        The loadings of the rotated components.
    orderings_kept_ : float
        Among comparisons of two unequal distances between respondents, the share that the scores keep.
    s_stress_, unscaled_s_stress_ : float
        Takane's S-stress of the scores against the standardised answers, at the best scale and as they are.

    Examples
    --------
    >>> people = [[1, 2, 1, 2], [2, 1, 5, 4], [3, 4, 2, 1], [4, 3, 4, 5], [5, 5, 3, 3]]
    >>> FactorScoreScaling(n_components=2).fit_transform(people).shape
    (5, 2)
    """

    _title = "Padua's factor scores"
    _prefix = "factor_score"
    _stored = stored("loadings_")

    def __init__(
        self, n_components: int = 2, *, turn_items: bool = True, random_state: int | None = 0
    ) -> None:
        self.n_components = n_components
        self.turn_items = turn_items
        self.random_state = random_state

    def _check_options(self, answers: Answers) -> None:
        check_dimensions(self.n_components, len(answers.items), answers.n_respondents)

    def _coefficients(self, answers: Answers, standardized: Standardized) -> Floats:
        eigenvalues, axes = components(standardized.correlations, self.n_components)
        spreads = np.sqrt(eigenvalues[: self.n_components])
        rotated = rotate(axes * spreads, "varimax")
        names = [f"{self._prefix}_{k + 1}" for k in range(self.n_components)]
        self.loadings_ = pd.DataFrame(rotated.pattern, self._item_index(), names)
        main = rotated.pattern[np.arange(len(axes)), np.abs(rotated.pattern).argmax(axis=1)]
        directions = np.where(self.turn_items & (main < 0), -1.0, 1.0)
        coefficients = axes / spreads @ rotated.score_matrix
        coefficients = np.where(directions[:, None] * coefficients > 1e-12, coefficients, 0.0)
        if not rotated.converged:
            self.notes_.append("The varimax rotation did not converge. Try fewer dimensions.")
        if not self.turn_items and np.any(main < 0):
            self.notes_.append(
                "Left out of their own factor, as they run against it: "
                f"{listed(self.loadings_.index[main < 0])}. Set turn_items to keep them."
            )
        return coefficients

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Score coefficients": self.coefficients_,
            "Distances kept": self._distances_table(),
            "Loadings": self.loadings_,
        }

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        sizes = np.abs(self.loadings_.to_numpy())
        order = np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))
        caption = (
            "The weight of each item (row) in each score (column). A reversed item has negative weights."
        )
        return [self._heat_map("Score coefficients", caption, self.coefficients_.iloc[order])]
