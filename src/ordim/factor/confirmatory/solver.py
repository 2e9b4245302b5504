"""Diagonally weighted least squares, and the sandwich errors of its estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri, dpstrf

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.variance import CovarianceRoot
from ordim.factor.confirmatory.model import Model
from ordim.factor.confirmatory.sample import SampleStatistics, pair_numbers

_MAX_STEPS = 300
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 1e10
# The share of a parameter's information that the others must leave, for it to be identified.
_OWN_INFORMATION = 1e-9


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted model. Matrices are on the free parameters, and the statistics are weighted."""

    sample: SampleStatistics
    model: Model
    converged: bool = True

    @cached_property
    def residuals(self) -> Floats:
        """Groups × statistics."""
        return (self.sample.values - self.model.layout.implied(self.model.values)) * self.sample.weights

    @cached_property
    def implied_correlations(self) -> Floats:
        """The first group's, as items × items."""
        pairs, n_items = (
            self.model.layout.implied(self.model.values)[0, self.sample.pairs],
            len(self.sample.items),
        )
        return np.where(np.eye(n_items), 1.0, pairs[pair_numbers(n_items)])

    @cached_property
    def jacobian(self) -> sparse.csr_array:
        return self.model.jacobian(self.sample.weights)

    @cached_property
    def information(self) -> Floats:
        return (self.jacobian.T @ self.jacobian).toarray()

    @cached_property
    def inverse(self) -> Floats:
        """A generalised inverse of the information, with zeros for parameters that the others determine."""
        return generalised_inverse(self.information)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(np.diag(self.inverse)))

    @property
    def freedom(self) -> int:
        return int(np.count_nonzero(self.sample.weights)) - self.rank

    @cached_property
    def unidentified(self) -> Bools:
        """Groups × parameters: those that can change, with others, and imply the same statistics."""
        if self.rank == self.model.n_free:
            return np.zeros(self.model.values.shape, dtype=bool)
        ways = np.eye(self.model.n_free) - self.inverse @ self.information
        ways = np.abs(ways[:, np.diag(self.inverse) == 0])
        return np.append(np.any(ways > 1e-3 * ways.max(axis=0), axis=1), False)[self.model.numbers]

    @cached_property
    def mapped(self) -> list[tuple[CovarianceRoot, Ints, Floats]]:
        """For each block: its root, the parameters that reach it, and the root times their Jacobian."""
        found = []
        for block in self.sample.blocks:
            own = self.jacobian[self.sample.places(block)]
            used = np.unique(own.indices)
            found.append((block.root, used, times(block.root.rows, own[:, used])))
        return found

    @cached_property
    def _spreads(self) -> list[Floats]:
        return [root.spread(mapped) for root, _, mapped in self.mapped]

    def times_spread(self, matrix: Floats) -> Floats:
        """The product with the covariance of the gradient, to which each block adds a part."""
        product = np.zeros_like(matrix)
        for (_, used, _), spread in zip(self.mapped, self._spreads, strict=True):
            checkpoint()
            product[:, used] += matrix[:, used] @ spread
        return product

    @cached_property
    def inverse_times_spread(self) -> Floats:
        return self.times_spread(self.inverse)

    @cached_property
    def covariance(self) -> Floats:
        return self.inverse_times_spread @ self.inverse

    @property
    def errors(self) -> Floats:
        """Groups × parameters, with NaN for a fixed one."""
        return np.append(np.sqrt(np.maximum(np.diag(self.covariance), 0)), np.nan)[self.model.numbers]


def solve(sample: SampleStatistics, start: Model) -> Solution:
    """Gauss-Newton steps with Marquardt's damping, which also carry a model that is not identified."""
    now, damping = Solution(sample, start), 1e-4
    for _ in range(_MAX_STEPS):
        checkpoint()
        loss, gradient = np.sum(now.residuals**2), now.jacobian.T @ now.residuals.ravel()
        own = np.diag(now.information) + 1e-9 * np.diag(now.information).max(initial=0) + 1e-12
        while damping < _MOST_DAMPING:
            factor = cho_factor(now.information + np.diag(damping * own), check_finite=False)
            move = cho_solve(factor, gradient, check_finite=False)
            # The fall that the step promises is in squared standard errors.
            if gradient @ move < (1e-8 + 1e-12 * loss) / (1 + damping):
                return Solution(sample, now.model.moved(move))
            tried = Solution(sample, now.model.moved(move))
            gain = (loss - np.sum(tried.residuals**2)) / (gradient @ move)
            damping = max(damping / 10, _LEAST_DAMPING) if gain > 0.5 else damping * (1 if gain > 0.1 else 10)
            if gain > 0:
                now = tried
                break
        else:
            break
    return Solution(sample, now.model, converged=False)


def generalised_inverse(information: Floats) -> Floats:
    """By Cholesky's method with pivots, which passes over what the earlier parameters determine."""
    checkpoint()
    own, inverse = np.diag(information), np.zeros_like(information)
    scale = 1 / np.sqrt(np.where(own > 1e-14 * own.max(initial=0), own, np.inf))
    if scale.any():
        factor, order, rank, _ = dpstrf(information * np.outer(scale, scale), _OWN_INFORMATION)
        kept, upper = order[:rank] - 1, np.triu(dpotri(factor[:rank, :rank])[0])
        inverse[np.ix_(kept, kept)] = upper + np.triu(upper, 1).T
    return inverse * np.outer(scale, scale)


def times(rows: Floats, matrix: sparse.csr_array) -> Floats:
    """The product, in runs of rows, as SciPy copies what it multiplies."""
    across, product = matrix.T.tocsr(), np.empty((len(rows), matrix.shape[1]))
    for start in range(0, len(rows), 64):
        checkpoint()
        product[start : start + 64] = (across @ rows[start : start + 64].T).T
    return product
