"""Padua's factor score representation."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.loadings import loading_order
from ordim.core.moments import components
from ordim.core.notes import caution
from ordim.core.options import check_dimensions
from ordim.core.rotation import rotate
from ordim.core.stored import record
from ordim.core.text import listed
from ordim.estimator.reducer import Fitted
from ordim.estimator.result import FitInput
from ordim.items.options import FactorScoreScalingOptions
from ordim.items.procedure import BLANKS, PaduaProcedure, PaduaResult, Standardized, heat_map


@record("FactorScoreScaling")
class FactorScoreResult(PaduaResult):
    loadings: Floats

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.loadings)


class FactorScoreScaling(FactorScoreScalingOptions, PaduaProcedure[FactorScoreResult]):
    """Padua's factor scores: varimax-rotated principal components, with only the positive coefficients.

    Items are standardised with divisor n − 1. A blank counts as what the other answers predict.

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

    title = "Padua's factor scores"
    prefix = "factor_score"

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)

    def _fit(self, given: FitInput) -> FactorScoreResult:
        n_factors = check_dimensions(self.n_components, len(given.answers.items), given.answers.n_respondents)
        standardized = Standardized(given, self.random_state)
        eigenvalues, axes = components(standardized.correlations, n_factors)
        spreads = np.sqrt(eigenvalues[:n_factors])
        rotated = rotate(axes * spreads, "varimax")
        main = rotated.pattern[np.arange(len(axes)), np.abs(rotated.pattern).argmax(axis=1)]
        directions = np.where(self.turn_items & (main < 0), -1.0, 1.0)
        coefficients = axes / spreads @ rotated.score_matrix
        coefficients = np.where(directions[:, None] * coefficients > 1e-12, coefficients, 0.0)
        text = "The varimax rotation did not converge. Try fewer dimensions."
        notes = [caution("rotation-not-converged", text)] * (not rotated.converged)
        if not self.turn_items and (lost := listed(np.array(given.answers.names)[main < 0])):
            text = f"Left out of their own factor, as they run against it: {lost}."
            notes.append(caution("items-not-turned", f"{text} Set `turn_items` to keep them."))
        return FactorScoreResult(**standardized.scored(coefficients, notes), loadings=rotated.pattern)

    def procedure(self) -> str:
        turned = ", after each item had been turned towards its main component" * self.turn_items
        return (
            "The scores keep the positive score coefficients of varimax-rotated principal components"
            f"{turned}. {BLANKS}"
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Score coefficients": self.coefficients_,
            "Distances kept": self._distances_table(),
            "Loadings": self.loadings_,
        }

    def _charts(self, answers: Answers | None) -> list[Chart]:
        caption = (
            "The weight of each item (row) in each score (column). A reversed item has negative weights."
        )
        order = loading_order(self.result_.loadings)
        return [heat_map("Score coefficients", caption, self.coefficients_.iloc[order])]
