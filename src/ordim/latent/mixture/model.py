"""A model of latent classes, composed of a measurement part and a membership part.

Arrays run starts × classes × rows, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.latent.data.blanks import Regressors
from ordim.latent.data.features import class_sizes, has_blank
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.mixture.posterior import to_posterior

_POSTERIORS_PER_BLOCK = 150_000
_NO_COVARIATES = np.ones((1, 1))


class Measurement(Protocol):
    """How answers depend on the class."""

    @property
    def n_parameters(self) -> int: ...

    @property
    def search_type(self) -> type: ...

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats: ...

    def prepare(self, answers: Answers, dtype: type) -> Any: ...

    def unpack(self, parameters: Floats) -> Any: ...

    def log_density(self, state: Any, features: Any) -> Floats:
        """Each row's log-likelihood in each class, but for a term that `update` adds."""

    def tally(self, state: Any, features: Any, members: Floats) -> Totals:
        """Sufficient statistics, given each row's weight in each class."""

    def update(self, state: Any, totals: Totals) -> tuple[Floats, Floats]:
        """The rest of the objective, such as a prior, and better parameters."""


class Membership(Protocol):
    """How likely each class is, before the answers are seen."""

    @property
    def n_classes(self) -> int: ...

    @property
    def n_parameters(self) -> int: ...

    @property
    def has_covariates(self) -> bool: ...

    def start(self) -> Floats: ...

    def log_shares(self, parameters: Floats, covariates: Regressors) -> Floats:
        """Starts × classes × rows, or × 1 where all rows have the same shares."""

    def tally(
        self, parameters: Floats, log_shares: Floats, covariates: Regressors, members: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The log-prior, and two sums for `update`."""

    def update(self, parameters: Floats, first: Floats, second: Floats, /) -> Floats: ...


@dataclass(frozen=True, eq=False)
class _MixtureBlock:
    features: Any
    covariates: Regressors
    weights: Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """The `EMModel` that EM fits. A row of parameters is the membership's, then the measurement's."""

    measurement: Measurement
    membership: Membership

    @property
    def n_parameters(self) -> int:
        return self.measurement.n_parameters + self.membership.n_parameters

    @property
    def search_type(self) -> type:
        return self.measurement.search_type

    def block_rows(self, n_starts: int) -> int:
        return max(256, _POSTERIORS_PER_BLOCK // (n_starts * self.membership.n_classes))

    def starts(self, rows: ResponsePatterns, n_starts: int, rng: np.random.Generator) -> Floats:
        shares = np.tile(self.membership.start(), (n_starts, 1))
        return np.hstack([shares, self.measurement.starts(rows.answers, n_starts, rng)])

    def prepare(self, rows: ResponsePatterns, dtype: type) -> _MixtureBlock:
        # Complete rows cost less if they come first; see `Answered`.
        rows = rows.take(np.argsort(has_blank(rows.answers), kind="stable"))
        return _MixtureBlock(
            self.measurement.prepare(rows.answers, dtype), rows.covariates, rows.answers.weights
        )

    def unpack(self, parameters: Floats) -> tuple[Floats, Any]:
        split = len(self.membership.start())
        return parameters[:, :split], self.measurement.unpack(parameters[:, split:])

    def expect(self, state: tuple[Floats, Any], block: _MixtureBlock) -> Totals:
        log_shares = self.membership.log_shares(state[0], block.covariates)
        members = self.measurement.log_density(state[1], block.features)
        members += log_shares.astype(members.dtype)
        log_likelihoods = to_posterior(members, block.weights)
        if self.membership.has_covariates:
            shares: Totals = self.membership.tally(state[0], log_shares, block.covariates, members)
        else:
            shares = (class_sizes(members),)
        return (
            log_likelihoods @ block.weights,
            *shares,
            *self.measurement.tally(state[1], block.features, members),
        )

    def maximise(self, state: tuple[Floats, Any], totals: Totals) -> tuple[Floats, Floats]:
        if self.membership.has_covariates:
            log_likelihood, log_prior, first, second, *statistics = totals
        else:
            # Where everybody has the same shares, the classes' sizes count as one row.
            log_likelihood, sizes, *statistics = totals
            log_shares = self.membership.log_shares(state[0], _NO_COVARIATES)
            log_prior, first, second = self.membership.tally(state[0], log_shares, _NO_COVARIATES, sizes)
        rest, measurement = self.measurement.update(state[1], tuple(statistics))
        shares = self.membership.update(state[0], first, second)
        return log_likelihood + log_prior + rest, np.hstack([shares, measurement])
