"""What Padua's procedures share: standardised items in, weighted sums out, and a measure of the loss."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Heatmap
from ordim.core.linear_scores import blank_model, linear_scores
from ordim.core.moments import Moments, mend, pearson_moments
from ordim.core.options import generator
from ordim.core.stored import stored
from ordim.core.text import counted
from ordim.estimator import Reducer
from ordim.items.distances import preservation

_MOST_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Standardized:
    """The answers as a procedure needs them.

    Attributes
    ----------
    correlations
        Pearson's, mended.
    columns
        The distinct rows, with their blanks filled in, and then standardised.
    shares
        Those rows' weights, which add up to 1.
    """

    moments: Moments
    correlations: Floats
    columns: Floats
    shares: Floats


class PaduaProcedure(Reducer):
    """A subclass finds the coefficients. This scores with them, and measures the distances that they keep."""

    _takes_measurements = True
    _stored = stored("coefficients_", "s_stress_", "unscaled_s_stress_", "orderings_kept_", scorer="_scorer_")

    random_state: int | None

    @abstractmethod
    def _check_options(self, answers: Answers) -> None:
        """Raise if the options cannot be used on these answers."""

    @abstractmethod
    def _coefficients(self, answers: Answers, standardized: Standardized) -> Floats:
        """The weight of each standardised item in each score."""

    def _fit(self, answers: Answers) -> None:
        self._check_options(answers)
        rng = generator(self.random_state)
        moments = pearson_moments(answers)
        n_answers = np.maximum(moments.weights, 2)
        spreads = moments.spreads * np.sqrt(n_answers / (n_answers - 1))
        n_factors = max(1, int(np.sum(np.linalg.eigvalsh(np.nan_to_num(moments.correlations)) > 1 + 1e-9)))
        mended = mend(moments.correlations, n_factors)
        self.notes_ += mended.notes()

        rows = self._distinct_rows(answers, rng)
        shares = rows.weights / rows.weights.sum()
        blanks = blank_model(mended.matrix, n_factors)
        columns = np.concatenate(
            [blanks.fill((chunk.values() - moments.means) / spreads) for chunk in rows.chunks()]
        )
        columns -= shares @ columns
        # Filled blanks shrink a column, which would count against an item with many of them.
        n_people = max(rows.weights.sum(), 2)
        variances = np.einsum("i,ij,ij->j", shares, columns, columns) * n_people / (n_people - 1)
        even = columns / np.sqrt(np.maximum(variances, 1e-12))
        coefficients = self._coefficients(answers, Standardized(moments, mended.matrix, even, shares))

        self.n_scores_ = coefficients.shape[1]
        self.coefficients_ = pd.DataFrame(coefficients, self._item_index(), self.get_feature_names_out())
        self._scorer_ = linear_scores(moments.means, spreads, mended.matrix, coefficients)
        kept = preservation(columns, self._scores(rows), shares, rng)
        self.s_stress_, self.unscaled_s_stress_ = kept.s_stress, kept.unscaled_s_stress
        self.orderings_kept_ = kept.orderings_kept

    def _distinct_rows(self, answers: Answers, rng: np.random.Generator) -> Answers:
        """The rows whose distances count, in an order that does not depend on the file's."""
        rows, most = answers.patterns()[0], _MOST_CELLS // len(answers.items)
        if rows.n_rows > most:
            rows = rows.sample(most, rng)
            self.notes_.append(
                f"S-stress and the orderings kept rest on a sample of {counted(most, 'row')}. "
                "The correlations use everybody."
            )
        typical = np.quantile(rows.n_answered, 0.5, weights=rows.weights, method="inverted_cdf")
        placeable = rows.n_answered >= typical / 2
        if placeable.all() or placeable.sum() < 2:
            return rows
        left_out = counted(rows.counts[~placeable].sum(), "respondent")
        self.notes_.append(
            f"S-stress and the orderings kept leave out {left_out} who answered under half as many items as "
            "most. Everybody gets scores."
        )
        return rows.take(placeable)

    def _place(self, answers: Answers) -> Floats:
        return self._scorer_(answers.values())

    def _unused(self) -> Collection[str]:
        return set(self._item_index()[~self._scorer_.coefficients.any(axis=1)])

    def _distances_table(self) -> pd.DataFrame:
        figures = {
            "Share of orderings kept": self.orderings_kept_,
            "S-stress at the best scale": self.s_stress_,
            "S-stress, unscaled": self.unscaled_s_stress_,
        }
        return pd.Series(figures).to_frame("value")

    @staticmethod
    def _heat_map(title: str, caption: str, table: pd.DataFrame) -> Chart:
        columns = [str(k + 1) for k in range(table.shape[1])]
        largest = float(np.abs(table.to_numpy()).max())
        return Chart(
            title, caption, [Heatmap(table.to_numpy(), list(table.index), columns, (-largest, largest))]
        )
