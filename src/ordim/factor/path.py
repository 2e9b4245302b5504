"""Factor solutions of one sample, with one number of factors after another."""

from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.cancelling import checkpoint
from ordim.core.moments import require_known, smooth
from ordim.core.rotation import rotate
from ordim.factor.correlations import SampleCorrelations
from ordim.factor.intercept import Split, split
from ordim.factor.residuals import Residuals, n_standing_out, residuals_of

FEWEST_PEOPLE = 30
"""Among fewer, a loading's 95 % interval is wider than the gap between a weak and a strong one."""
_MOST_COMMUNALITY = 0.95
# Past so many factors, a step adds half of those that still stand out.
_ONE_BY_ONE = 8
_N_STARTS = 3


class FactorPath:
    """Least squares on the known correlations, each weighted by its precision.

    No correlation is made up for a pair that nobody answered, so a split ballot adds no factor. With
    `signs`, there is a random intercept, as in `split`.
    """

    def __init__(self, sample: SampleCorrelations, signs: Floats | None = None) -> None:
        require_known(sample.observed)
        self.sample, self.signs = sample, signs
        self._solutions = {} if signs is not None else {0: Split(np.empty((len(sample.kept), 0)), 0.0)}
        self._residuals: dict[int, Residuals] = {}

    @cached_property
    def too_few(self) -> bool:
        return bool(self.sample.plain.n_shared.max() < FEWEST_PEOPLE - 1e-6)

    def at(self, n_factors: int) -> Split:
        if n_factors not in self._solutions:
            self._solutions[n_factors] = self._fit(n_factors)
        return self._solutions[n_factors]

    def residuals(self, n_factors: int) -> Residuals:
        if n_factors not in self._residuals:
            loadings, intercept = self.at(n_factors).loadings, self._intercept(n_factors)
            loadings = loadings if intercept is None else np.column_stack([loadings, intercept])
            self._residuals[n_factors] = residuals_of(self.sample, loadings)
        return self._residuals[n_factors]

    def pattern(self, n_factors: int) -> Floats:
        """The oblique loadings, on what any intercept leaves of each item."""
        found, n_starts = self.at(n_factors), _N_STARTS if n_factors <= _ONE_BY_ONE else 1
        return rotate(found.loadings / np.sqrt(1 - found.variance), "oblimin", n_starts).pattern

    def n_detected(self, most: int) -> int:
        """The fewest factors, up to `most`, that leave no more than chance."""
        n_factors = 0
        while n_factors < most and not self.too_few:
            loadings, intercept = self.at(n_factors).loadings, self._intercept(n_factors)
            more = n_standing_out(self.sample, self.residuals(n_factors), loadings, intercept)
            if not more:
                break
            n_factors += 1 if n_factors < _ONE_BY_ONE else (more + 1) // 2
        return min(n_factors, most)

    def _intercept(self, n_factors: int) -> Floats | None:
        return None if self.signs is None else np.sqrt(self.at(n_factors).variance) * self.signs

    def _fit(self, n_factors: int) -> Split:
        if self.signs is not None:
            tol = min(1e-3, 0.02 / np.sqrt(self.sample.plain.n_shared.max()))
            return split(smooth(self.sample.observed, n_factors + 1).matrix, n_factors, self.signs, tol)
        if n_factors <= _ONE_BY_ONE:
            self.at(n_factors - 1)
        fewer = max(k for k in self._solutions if k < n_factors)
        left = self.residuals(fewer)
        # The design bears on the tests, and not on the estimates.
        weights = left.precisions * left.effects
        weights /= weights[self.sample.known].mean()
        if more := [k for k in self._solutions if k > n_factors]:
            start = self.at(min(more)).loadings[:, :n_factors]
        else:
            start = np.pad(self.at(fewer).loadings, ((0, 0), (0, n_factors - fewer)))
            for own in self.sample.linked_sets:
                values, axes = leading_axes((weights * left.values)[np.ix_(own, own)], n_factors - fewer)
                start[own, fewer : fewer + len(values)] = axes * np.sqrt(np.maximum(values, 0.01))
        return Split(
            least_squares(np.nan_to_num(self.sample.observed), weights, start, _MOST_COMMUNALITY, 1e-4), 0.0
        )


def least_squares(correlations: Floats, weights: Floats, start: Floats, most: float, tol: float) -> Floats:
    """The loadings on their principal axes. A penalty holds back a communality above the `most`."""

    def loss(flat: Floats) -> tuple[float, Floats]:
        checkpoint()
        loadings = flat.reshape(start.shape)
        errors = loadings @ loadings.T - correlations
        weighted = weights * errors
        excess = np.maximum(np.sum(loadings**2, axis=1) - most, 0)
        gradient = weighted @ loadings + 4 * excess[:, None] * loadings
        return np.vdot(weighted, errors) / 4 + excess @ excess, gradient.ravel()

    options = {"maxiter": round(2 / np.sqrt(tol)), "ftol": tol / 1000, "gtol": tol}
    loadings = minimize(loss, start.ravel(), (), "L-BFGS-B", True, options=options).x.reshape(start.shape)
    return loadings @ leading_axes(loadings.T @ loadings)[1]
