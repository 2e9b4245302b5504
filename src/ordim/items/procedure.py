"""What Padua's procedures share: standardised items in, weighted sums out, and a measure of the loss."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Heatmap
from ordim.core.linear_scores import blank_model, linear_scores
from ordim.core.moments import pearson_moments, smooth
from ordim.core.notes import Note
from ordim.core.seeds import generator
from ordim.core.stored import record
from ordim.core.text import counted
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, LinearResult
from ordim.items.distances import preservation

_MOST_CELLS = 10_000_000


@record("Padua")
class PaduaResult(LinearResult):
    s_stress: float
    unscaled_s_stress: float
    orderings_kept: float


Padua = TypeVar("Padua", bound=PaduaResult)

BLANKS = "A missing answer was predicted from the respondent's other answers by a factor model."


class PaduaProcedure(Reducer[Padua]):
    """A subclass finds the coefficients of the `Standardized` answers."""

    takes_measurements = True

    coefficients_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.scorer.coefficients))
    s_stress_ = Fitted[float]()
    unscaled_s_stress_ = Fitted[float]()
    orderings_kept_ = Fitted[float]()

    def how_well(self) -> str:
        return (
            f"The scores keep {100 * self.orderings_kept_:.0f} % of the orderings of the distances between "
            "respondents."
        )

    def _distances_table(self) -> pd.DataFrame:
        names = ["Share of orderings kept", "S-stress at the best scale", "S-stress, unscaled"]
        return pd.DataFrame({"value": [self.orderings_kept_, self.s_stress_, self.unscaled_s_stress_]}, names)


class Standardized:
    """The answers as a procedure needs them.

    Attributes
    ----------
    correlations
        Pearson's, smoothed.
    columns, shares
        The distinct rows with their blanks filled in, centred, and their weights, which add up to 1.
    """

    def __init__(self, given: FitInput, seed: int | None) -> None:
        self.given, self.rng = given, generator(seed)
        self.moments = moments = pearson_moments(given.answers)
        n_answers = np.maximum(moments.weights, 2)
        self.spreads = moments.spreads * np.sqrt(n_answers / (n_answers - 1))
        n_factors = max(1, int(np.sum(np.linalg.eigvalsh(np.nan_to_num(moments.correlations)) > 1 + 1e-9)))
        proper = smooth(moments.correlations, n_factors)
        self.rows, notes = _distinct_rows(given.answers, self.rng)
        self.correlations, self.notes = proper.matrix, proper.notes() + notes
        self.shares = self.rows.weights / self.rows.weights.sum()
        fill = blank_model(proper.matrix, n_factors).fill
        self.columns = self._by_chunks(lambda values: fill((values - moments.means) / self.spreads))
        self.columns -= self.shares @ self.columns

    def even_columns(self) -> Floats:
        """With variance 1. Filled blanks shrink a column, which would count against an item with many."""
        n_people = max(self.rows.weights.sum(), 2)
        variances = np.einsum("i,ij,ij->j", self.shares, self.columns, self.columns)
        return self.columns / np.sqrt(np.maximum(variances * n_people / (n_people - 1), 1e-12))

    def scored(self, coefficients: Floats, notes: list[Note]) -> dict[str, Any]:
        """The fields of a `PaduaResult` with these weights of the standardised items."""
        scorer = linear_scores(self.moments.means, self.spreads, self.correlations, coefficients)
        return {
            **preservation(self.columns, self._by_chunks(scorer), self.shares, self.rng),
            "labels": self.given.labels(coefficients.shape[1]),
            "n_respondents": self.given.answers.n_respondents,
            "notes": (*self.notes, *notes),
            "scorer": scorer,
        }

    def _by_chunks(self, work: Callable[[Floats], Floats]) -> Floats:
        return np.concatenate([work(chunk.values()) for chunk in self.rows.chunks()])


def heat_map(title: str, caption: str, table: pd.DataFrame) -> Chart:
    columns, largest = [str(k + 1) for k in range(table.shape[1])], float(np.abs(table.to_numpy()).max())
    return Chart(title, caption, [Heatmap(table.to_numpy(), list(table.index), columns, (-largest, largest))])


def _distinct_rows(answers: Answers, rng: np.random.Generator) -> tuple[Answers, list[Note]]:
    """The rows whose distances count, in an order that does not depend on the file's."""
    rows, most, notes = answers.patterns()[0], _MOST_CELLS // len(answers.items), []
    if rows.n_rows > most:
        rows = rows.sample(most, rng)
        text = f"S-stress and the orderings kept rest on a sample of {counted(most, 'row')}."
        notes.append(Note("sampled-distances", f"{text} The correlations use everybody."))
    typical = np.quantile(rows.n_answered, 0.5, weights=rows.weights, method="inverted_cdf")
    placeable = rows.n_answered >= typical / 2
    if placeable.all() or placeable.sum() < 2:
        return rows, notes
    text = (
        f"S-stress and the orderings kept leave out {counted(rows.counts[~placeable].sum(), 'respondent')} "
        "who answered under half as many items as most. Everybody gets scores."
    )
    return rows.take(placeable), [*notes, Note("left-out-of-distances", text)]
