"""The measurement part of latent class analysis: free answer probabilities in each class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.cells import indicators, within_items

LEAST_PROBABILITY = 1e-12
"""A probability never falls below this, so that its logarithm is finite and it can grow again."""


@dataclass(frozen=True, eq=False)
class Multinomial:
    """Probabilities are held as square roots: any extrapolation of those is valid, and 0 is near.

    Attributes
    ----------
    margins
        Each cell's share of its item's answers.
    pseudo_count
        The people whom the prior adds to each class. They answer as `margins` do.
    """

    sizes: Ints
    margins: Floats
    n_classes: int
    pseudo_count: float = 0.0
    search_type: type = np.float32

    @property
    def n_parameters(self) -> int:
        return self.n_classes * int(np.sum(self.sizes - 1))

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        draws = rng.random((n_starts, self.n_classes, len(self.margins)))
        return np.sqrt(within_items(draws, self.sizes)).reshape(n_starts, -1)

    def prepare(self, answers: Answers, dtype: type) -> Any:
        """Cells × rows. A dense product wins where it is small, or serves many starts of short scales."""
        table = indicators(answers, dtype)
        many_starts = dtype is np.float32 and self.sizes.mean() <= 12
        return table.T.toarray(order="C") if many_starts or np.prod(table.shape) <= 1_000_000 else table.T

    def unpack(self, parameters: Floats) -> Floats:
        """The log-probabilities, starts × classes × cells."""
        roots = parameters.reshape(len(parameters), self.n_classes, -1)
        return np.log(within_items(roots**2 + LEAST_PROBABILITY, self.sizes))

    def log_probabilities(self, state: Floats) -> Floats:
        """Classes × cells, for the first start."""
        return state[0]

    def log_density(self, state: Floats, features: Any) -> Floats:
        return weigh(state, features)

    def tally(self, state: Floats, features: Any, members: Floats) -> Totals:
        return (add_features(members, features),)

    def update(self, state: Floats, totals: Totals) -> tuple[Floats, Floats]:
        # The trace of the margins settles an item that nobody in a class answered.
        counts = totals[0] + (self.pseudo_count + 1e-30) * self.margins
        log_prior = self.pseudo_count * (state @ self.margins).sum(axis=1)
        return log_prior, np.sqrt(within_items(counts, self.sizes)).reshape(len(state), -1)


def weigh(coefficients: Floats, features: Any) -> Floats:
    """Starts × classes × features coefficients times features × rows, as one product."""
    flat = coefficients.reshape(-1, coefficients.shape[2]).astype(features.dtype, copy=False)
    return np.ascontiguousarray(flat @ features).reshape(*coefficients.shape[:2], -1)


def add_features(members: Floats, features: Any) -> Floats:
    """The sum of each feature in each class: starts × classes × features."""
    sums = features @ members.reshape(-1, members.shape[2]).T
    return np.ascontiguousarray(sums.T, dtype=np.float64).reshape(*members.shape[:2], -1)
