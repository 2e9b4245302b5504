"""The items of a graded response model, and what they say of a respondent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from ordim.core.arrays import Floats, Ints
from ordim.core.parallel import thread_map
from ordim.latent.data.cells import cell_items, first_cells
from ordim.latent.trait.adaptive import integrate, workspace
from ordim.latent.trait.modes import posterior_modes
from ordim.latent.trait.quadrature import QuadratureRule
from ordim.latent.trait.tiles import TILE, tiles, untiled

LOGIT_SCALE = 1.702
"""A logistic curve is closest to a normal one that is so much wider."""
STEEPEST = 10.0
"""The longest that an item's slopes may be: a communality of 0.97."""
_EVALUATIONS_PER_TASK = 5_000_000


@dataclass(frozen=True, eq=False)
class Posteriors:
    """Each row's log-likelihood and the moments of its traits. `gradients` is as in `adaptive.integrate`."""

    log_likelihoods: Floats
    means: Floats
    second_moments: Floats
    gradients: Floats


@dataclass(frozen=True, eq=False)
class GradedItems:
    """P(answer ≥ m | θ) = logistic(slopes · θ + intercept m), for independent standard normal θ.

    `slopes` is items × dimensions. `intercepts` has an entry for each answer but an item's first.
    With `signs`, the last dimension is a random intercept, whose slopes are one number times these.
    """

    sizes: Ints
    slopes: Floats
    intercepts: Floats
    signs: Floats | None = None

    @property
    def n_traits(self) -> int:
        return self.slopes.shape[1] - (self.signs is not None)

    @property
    def trait_slopes(self) -> Floats:
        return self.slopes[:, : self.n_traits]

    @property
    def level_slope(self) -> float:
        return 0.0 if self.signs is None else abs(float(self.slopes[0, -1]))

    @property
    def n_free(self) -> int:
        """The parameters, less those that a rotation of the traits can set."""
        turns = self.n_traits * (self.n_traits - 1) // 2
        return len(self.intercepts) + self.trait_slopes.size - turns + (self.signs is not None)

    @property
    def spreads(self) -> Floats:
        """The standard deviation, in logits, of each item's tendency to a high answer."""
        return np.sqrt(LOGIT_SCALE**2 + np.sum(self.slopes**2, axis=1))

    @property
    def parameters(self) -> Floats:
        return np.concatenate([self.intercepts, self.slopes.ravel()])

    def with_parameters(self, parameters: Floats) -> "GradedItems":
        intercepts, slopes = np.split(parameters, [len(self.intercepts)])
        return replace(self, slopes=slopes.reshape(self.slopes.shape), intercepts=intercepts)

    @cached_property
    def upper_cells(self) -> Ints:
        """The cell just above each threshold."""
        return np.arange(len(self.intercepts)) + cell_items(self.sizes - 1) + 1

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """For each cell, then for a missing answer: the intercepts of the thresholds below and above."""
        lower, upper = np.full(self.sizes.sum() + 1, np.inf), np.full(self.sizes.sum() + 1, -np.inf)
        lower[self.upper_cells] = upper[self.upper_cells - 1] = self.intercepts
        return lower, upper

    @property
    def gap_gradients(self) -> Floats:
        """For each cell, the derivative of log(1 − e^−gap) by the gap between its intercepts."""
        lower, upper = self.bounds
        return 1 / np.expm1(lower - upper)

    def _cumulative(self, tilts: Floats) -> list[Floats]:
        """The probabilities of each cell's answer or a higher one, and of a higher one."""
        return [expit(np.repeat(tilts, self.sizes, axis=1) + bound[:-1]) for bound in self.bounds]

    def probabilities(self, tilts: Floats) -> Floats:
        """Points × cells, from points × items values of slopes · θ."""
        return np.subtract(*self._cumulative(tilts))

    def information(self, tilts: Floats) -> Floats:
        """Points × items: Fisher's information on slopes · θ, at these values of it."""
        at_least, beyond = self._cumulative(tilts)
        by_answer = (at_least - beyond) * (1 - at_least - beyond) ** 2
        return np.add.reduceat(by_answer, first_cells(self.sizes), axis=1)

    def posteriors(self, cells: Ints, rule: QuadratureRule, *, with_gradients: bool = False) -> Posteriors:
        """`cells` is rows × items, as from `answer_cells`."""
        (n_rows, n_items), n_dimensions = cells.shape, self.slopes.shape[1]
        (lower, upper), (points, weights), n_tiles = self.bounds, rule.pairs, -(-n_rows // TILE)
        tables: Floats = np.array([np.exp(-lower), np.exp(upper), -np.expm1(upper - lower)], rule.precision)
        slopes: Floats = np.ascontiguousarray(self.slopes, rule.precision)
        logs = np.empty((n_tiles, TILE))
        moments = tiles(n_tiles, n_dimensions + 1, n_dimensions, dtype=rule.precision)
        gradients = tiles(n_tiles, n_items * with_gradients, n_dimensions + 2, dtype=rule.precision)
        step = max(1, _EVALUATIONS_PER_TASK // (TILE * n_items * max(len(rule.weights), 100)))

        def fill(start: int) -> None:
            own = cells[start * TILE : (start + step) * TILE]
            outputs = (each[start : start + step] for each in (logs, moments, gradients))
            space = workspace(n_items, n_dimensions, len(weights), with_gradients, rule.precision)
            modes, roots = posterior_modes(own, tables, slopes)
            integrate(own, tables, slopes, modes, roots, points, start * TILE, weights, space, *outputs)

        thread_map(fill, range(0, n_tiles, step))
        by_row = untiled(moments, n_rows)
        return Posteriors(untiled(logs, n_rows), by_row[:, 0].copy(), by_row[:, 1:], gradients)
