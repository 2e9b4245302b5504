"""Intervals by resampling respondents, and which methods cannot be told from the best."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.design import degrees_of_freedom
from ordim.core.variance import critical_value, replicates
from ordim.study.means import LEVEL
from ordim.study.pairs import KeptDistances
from ordim.study.recovery import Losses

N_RESAMPLES = 1000
LEAST_RECOVERY = 0.01
"""Pure noise stays below this."""
MARGIN, MARGIN_SHARE = 0.01, 0.1
"""A gap in recovery is too small to matter if it is under the first, and under this share of the best."""
REFIT_ALLOWANCE = 2**0.5
"""Each respondent also trains the other folds, which can double the variance of a difference in recovery."""


class Resampling:
    """Bootstrap samples of people or clusters. All methods meet the same, so differences are paired."""

    def __init__(self, people: Answers, rng: np.random.Generator) -> None:
        # What each person's weight is multiplied by, in the data themselves and then in each sample.
        self._factors = np.ones((N_RESAMPLES + 1, people.n_rows))
        # Few clusters give a rough variance, so the samples spread as much wider as t is than z.
        spread = critical_value(LEVEL, degrees_of_freedom(people)) / critical_value(LEVEL, np.inf)
        for block in np.split(self._factors[1:], 10):
            block += spread * (replicates(people, len(block), rng) - 1)
        self._weights = people.weights

    def recovery(self, losses: Losses, factors: Floats | float = 1.0) -> Floats:
        """The estimate, followed by its value in each sample.

        The losses are those of the first people, whose weights are multiplied by `factors`.
        """
        n = len(losses.method)
        lost, baseline = (
            self._factors[:, :n] @ (self._weights[:n] * factors * each)
            for each in (losses.method, losses.baseline)
        )
        return 1 - np.divide(lost, baseline, out=np.ones_like(lost), where=baseline > 0)

    def spearman(self, kept: KeptDistances) -> Floats:
        """The same, to first order in the weights, which spares ranking the pairs for each sample."""
        return np.clip(kept.spearman + self._factors @ kept.influence, -1.0, 1.0)


def intervals(
    name: str, draws: Mapping[str, Floats], barred: Collection[str] = (), allowance: float = 1.0
) -> pd.DataFrame:
    """Each method's measure with its percentile interval, and its difference from the best.

    `draws` holds each estimate followed by its bootstrap values. The intervals of the differences hold
    together at the same level, since the best was picked from many, and are `allowance` times as wide
    as the bootstrap says. The `barred` cannot be the best.
    """
    columns = [f"{name}{part}{end}" for part in ("", "_difference") for end in ("", "_low", "_high")]
    draws = {method: values for method, values in draws.items() if not np.isnan(values[0])}
    table = pd.DataFrame(np.nan, index=list(draws), columns=columns)
    if not draws:
        return table
    values = np.array(list(draws.values()))
    tails = np.quantile(values[:, 1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1)
    table[columns[:3]] = np.column_stack([values[:, 0], *tails])
    allowed = ~table.index.isin(barred)
    if allowed.any():
        differences = (values - values[np.argmax(np.where(allowed, values[:, 0].round(9), -np.inf))]).round(9)
        errors = differences[:, 1:] - differences[:, :1]
        spreads = errors.std(axis=1)
        largest = np.max(np.abs(errors) / np.where(spreads > 0, spreads, np.inf)[:, None], axis=0)
        reach = allowance * np.quantile(largest, LEVEL) * spreads
        table[columns[3:]] = differences[:, :1] + reach[:, None] * [0, -1, 1]
    return table


def margin(best: float) -> float:
    """The largest gap to this recovery that is too small to matter."""
    return min(MARGIN, MARGIN_SHARE * best)


def verdicts(table: pd.DataFrame, barred: Collection[str]) -> pd.Series:
    """ "best", "tied" or "behind" for the methods of an `intervals` table of recovery.

    A method is tied if its gap may be chance or is too small to matter, and so is every method above it.
    Where the best recovers too little to be told from noise, all get "no structure".
    """
    ranked = table.drop(index=list(barred), errors="ignore")
    if ranked.empty:
        return pd.Series(dtype=object)
    best = ranked["recovery_difference"].idxmax()
    if ranked.loc[best, "recovery"] <= LEAST_RECOVERY or ranked.loc[best, "recovery_low"] <= 0:
        return pd.Series("no structure", index=ranked.index, dtype=object)
    gaps = ranked["recovery_difference"]
    is_near = (ranked["recovery_difference_high"] >= 0) | (gaps >= -margin(ranked.loc[best, "recovery"]))
    words = pd.Series(np.where(gaps >= gaps[is_near].min(), "tied", "behind"), ranked.index, object)
    words[best] = "best"
    return words


def plateau(recovery: pd.Series) -> int | None:
    """The number of dimensions past which more stop paying, from recovery by number of dimensions.

    More pay if they add `LEAST_RECOVERY` a dimension. None means that the last ones tried still paid.
    """
    curve = recovery.dropna()
    if len(curve) < 2:
        return None
    enough = int((curve - LEAST_RECOVERY * curve.index.to_numpy()).idxmax())
    return enough if enough < curve.index[-1] else None
