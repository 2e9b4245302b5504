"""The measurement part of latent class analysis: free answer probabilities in each class."""

from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.cells import within_items
from ordim.latent.data.features import ChosenCells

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

    def prepare(self, answers: Answers, dtype: type) -> ChosenCells:
        return ChosenCells.of(answers, dtype)

    def unpack(self, parameters: Floats) -> Floats:
        """The log-probabilities, starts × classes × cells."""
        roots = parameters.reshape(len(parameters), self.n_classes, -1)
        return np.log(within_items(roots**2 + LEAST_PROBABILITY, self.sizes))

    def log_probabilities(self, state: Floats) -> Floats:
        """Classes × cells, for the first start."""
        return state[0]

    def log_density(self, state: Floats, features: ChosenCells) -> Floats:
        return features.weigh(state)

    def tally(self, state: Floats, features: ChosenCells, members: Floats) -> Totals:
        return (features.counts(members),)

    def update(self, state: Floats, totals: Totals) -> tuple[Floats, Floats]:
        # The trace of the margins settles an item that nobody in a class answered.
        counts = totals[0] + (self.pseudo_count + 1e-30) * self.margins
        log_prior = self.pseudo_count * (state @ self.margins).sum(axis=1)
        return log_prior, np.sqrt(within_items(counts, self.sizes)).reshape(len(state), -1)
