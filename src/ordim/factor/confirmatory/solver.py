"""Diagonally weighted least squares, and the sandwich errors of its estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.factor.confirmatory.arrowhead import Arrowhead
from ordim.factor.confirmatory.model import Model
from ordim.factor.confirmatory.sample import SampleStatistics, pair_numbers

_MAX_STEPS = 300
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 1e10


@dataclass(frozen=True, eq=False)
class Solution:
    """A fitted model. The statistics are weighted, and each list has an entry for each of their blocks.

    The model's directions are an orthonormal basis of the ways in which it can move the statistics.
    """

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
    def used(self) -> tuple[list[Ints], int]:
        """The parameters that reach each block, and how many come first in all, because blocks share them."""
        reached = [np.setdiff1d(self.model.numbers[block.groups], -1) for block in self.sample.blocks]
        is_shared = np.bincount(np.concatenate(reached)) > 1
        shared = np.flatnonzero(is_shared)
        return [np.append(shared, own[~is_shared[own]]) for own in reached], len(shared)

    @cached_property
    def jacobians(self) -> list[sparse.csr_array]:
        """Each block's statistics × its `used` parameters."""
        if len(blocks := self.sample.blocks) == 1:
            return [self.jacobian]
        return [
            self.jacobian[self.sample.places(b)][:, used]
            for b, used in zip(blocks, self.used[0], strict=True)
        ]

    @cached_property
    def information(self) -> Arrowhead:
        return Arrowhead([(own.T @ own).toarray() for own in self.jacobians], self.used[1], self.used[1])

    @cached_property
    def directions(self) -> tuple[list[Floats], int]:
        """The `used` parameters × the directions that reach each block, and the number of shared ones."""
        return self.information.inverse_root()

    @property
    def rank(self) -> int:
        roots, n_shared = self.directions
        return n_shared + sum(root.shape[1] - n_shared for root in roots)

    @property
    def freedom(self) -> int:
        return int(np.count_nonzero(self.sample.weights)) - self.rank

    @cached_property
    def unidentified(self) -> Bools:
        """Groups × parameters: those that can change, with others, and imply the same statistics."""
        if self.rank == self.model.n_free:
            return np.zeros(self.model.values.shape, dtype=bool)
        parts = list(zip(self.used[0], self.directions[0], strict=True))
        dropped = np.unique(np.concatenate([used[~root.any(axis=1)] for used, root in parts]))
        pulls = (self.jacobian.T @ self.jacobian[:, dropped]).toarray()
        ways = np.empty_like(pulls)
        for (used, root), along in zip(parts, self._along_directions(pulls), strict=True):
            ways[used] = np.abs((used[:, None] == dropped) - root @ along)
        return np.append(np.any(ways > 1e-3 * ways.max(axis=0), axis=1), False)[self.model.numbers]

    @cached_property
    def mapped(self) -> list[Floats]:
        """The root of each block's covariance, times the directions."""
        parts = zip(self.sample.blocks, self.jacobians, self.directions[0], strict=True)
        return [times(block.root.rows, jacobian) @ root for block, jacobian, root in parts]

    @cached_property
    def spread(self) -> Arrowhead:
        """The covariance of the statistics along the directions."""
        parts = [block.root.spread(own) for block, own in zip(self.sample.blocks, self.mapped, strict=True)]
        return Arrowhead(parts, self.directions[1], self.directions[1])

    def standard_errors(self, slopes: Floats) -> Floats:
        """Those of the functions whose gradients in the free parameters are the columns of `slopes`."""
        parts = zip(self._along_directions(slopes), self.spread.parts, strict=True)
        return np.sqrt(np.maximum(sum(np.sum(along * (part @ along), axis=0) for along, part in parts), 0))

    @cached_property
    def errors(self) -> Floats:
        """Groups × parameters, with NaN for a fixed one."""
        (roots, n), variances = self.directions, np.full(self.model.n_free + 1, np.nan)
        for b, (used, root) in enumerate(zip(self.used[0], roots, strict=True)):
            checkpoint()
            variances[used] = np.vecdot(root @ self.spread.parts[b], root)
            variances[used] += np.vecdot(root[:, :n] @ self.spread.of_others(b), root[:, :n])
        return np.sqrt(np.maximum(variances, 0))[self.model.numbers]

    def _along_directions(self, slopes: Floats) -> list[Floats]:
        """From gradients in the free parameters to those in each block's directions."""
        (places, first), (roots, n) = self.used, self.directions
        parts = [root[first:].T @ slopes[used[first:]] for used, root in zip(places, roots, strict=True)]
        shared = roots[0][:first, :n].T @ slopes[places[0][:first]] + sum(part[:n] for part in parts)
        return [np.vstack([shared, part[n:]]) for part in parts]


def solve(sample: SampleStatistics, start: Model) -> Solution:
    """Gauss-Newton steps with Marquardt's damping, which also carry a model that is not identified."""
    now, damping = Solution(sample, start), 1e-4
    for _ in range(_MAX_STEPS):
        checkpoint()
        loss, gradient = np.sum(now.residuals**2), now.jacobian.T @ now.residuals.ravel()
        own = np.bincount(now.jacobian.indices, now.jacobian.data**2, len(gradient))
        own = own + 1e-9 * own.max(initial=0) + 1e-12
        while damping < _MOST_DAMPING:
            move = now.information.solve(now.used[0], damping * own, gradient)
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


def times(rows: Floats, matrix: sparse.csr_array) -> Floats:
    """The product, in runs of rows, as SciPy copies what it multiplies."""
    across, product = matrix.T.tocsr(), np.empty((len(rows), matrix.shape[1]))
    for start in range(0, len(rows), 64):
        checkpoint()
        product[start : start + 64] = (across @ rows[start : start + 64].T).T
    return product
