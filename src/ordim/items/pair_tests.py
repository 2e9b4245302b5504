"""Which pairs of columns correlate significantly."""

import numpy as np
from scipy.special import betainc

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.design import degrees_of_freedom
from ordim.core.design_effects import design_effects, standard_values
from ordim.measures.rare_answers import expected_counts, guarded_p, shapes


def p_values(
    correlations: Floats,
    n_shared: Floats,
    expected: Floats,
    effects: Floats | float = 1.0,
    most: float = np.inf,
) -> Floats:
    """The two-sided t test that a correlation is 0, guarded where its `expected_count` is small.

    A design multiplies each variance by its effect, and leaves at `most` so many degrees of freedom.
    """
    spare, rest = np.where(n_shared > 2, n_shared - 2, 2), np.clip(1 - correlations**2, 0, 1)
    freedom = np.minimum(spare, most)
    tested = betainc(freedom / 2, 0.5, rest / (rest + correlations**2 * spare / (effects * freedom)))
    z = correlations * np.sqrt(np.maximum(n_shared - 1, 0) / effects)
    return np.where(n_shared > 2, guarded_p(tested, z, expected / effects), 1.0)


def holm(p: Floats, alpha: float) -> Bools:
    """Which of the tests Holm's procedure rejects."""
    ascending = np.sort(p)
    failed = ascending[ascending * np.arange(len(p), 0, -1) > alpha]
    return p < (failed[0] if len(failed) else np.inf)


class PairTests:
    """The tests of the current columns, each in the place of its leading item. `tables` value the answers."""

    def __init__(
        self, answers: Answers, tables: list[Floats], correlations: Floats, n_shared: Floats, alpha: float
    ) -> None:
        self.answers, self.correlations, self.n_shared, self.alpha = answers, correlations, n_shared, alpha
        self.expected = expected_counts(shapes(tables, answers.margins()), n_shared)
        self.p = self.simple_p = p_values(correlations, n_shared, self.expected)
        if answers.design:
            self.values = np.nan_to_num(standard_values(answers, tables))
            self.freedom = degrees_of_freedom(answers)
            effects = design_effects(answers, self.values)
            self.p = p_values(correlations, n_shared, self.expected, effects, self.freedom)

    def ranked(self, pairs: Ints, is_forced: bool) -> tuple[Floats, Bools]:
        """Each pair's claim to be next, and whether it is significant. `pairs` are flat positions.

        Where the number of steps is forced, the design has no say in their order, and so in the scores.
        """
        first = significant = holm(self.p.flat[pairs], self.alpha)
        if is_forced and self.answers.design:
            first = holm(self.simple_p.flat[pairs], self.alpha)
        return np.abs(self.correlations.flat[pairs]).round(12) + 2 * first, significant

    def merge(self, stays: int, goes: int, weights: Floats) -> float:
        """Test a weighted sum of two standardised columns in the place of the first. Gives its spread."""
        pair, current = [stays, goes], self.correlations
        covariances = weights @ current[pair]
        spread = np.sqrt(np.maximum(weights @ covariances[pair], 1e-30))
        current[stays] = current[:, stays] = np.clip(covariances / spread, -1, 1)
        current[stays, stays] = 1.0
        for counts in (self.n_shared, self.expected):
            counts[stays] = counts[:, stays] = weights**2 @ counts[pair] / np.sum(weights**2)
        own = current[stays], self.n_shared[stays], self.expected[stays]
        self.simple_p[stays] = self.simple_p[:, stays] = p_values(*own)
        if self.answers.design:
            # A sum can differ between clusters much more than its parts do.
            self.values[:, stays] = self.values[:, pair] @ weights / spread
            effects = design_effects(self.answers, self.values, stays)
            self.p[stays] = self.p[:, stays] = p_values(*own, effects, self.freedom)
        return float(spread)
