"""A model of latent classes, composed of a measurement part and a membership part.

Arrays run starts × classes × rows, so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.latent.data.blanks import Regressors
from ordim.latent.data.patterns import ResponsePatterns

_POSTERIORS_PER_BLOCK = 150_000
# Smaller odds would turn into subnormal numbers, which many processors multiply slowly.
_LEAST_LOG_ODDS = -50.0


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
        log_prior, first, second = self.membership.tally(state[0], log_shares, block.covariates, members)
        statistics = self.measurement.tally(state[1], block.features, members)
        return log_likelihoods @ block.weights + log_prior, first, second, *statistics

    def maximise(self, state: tuple[Floats, Any], totals: Totals) -> tuple[Floats, Floats]:
        rest, measurement = self.measurement.update(state[1], totals[3:])
        return totals[0] + rest, np.hstack([self.membership.update(state[0], *totals[1:3]), measurement])


def to_posterior(log_joint: Floats, weights: Floats | None = None) -> Floats:
    """Turn classes × rows log-probabilities into (weighted) posteriors, in place.

    Returns each row's log-likelihood.
    """
    peak = log_joint.max(axis=-2, keepdims=True)
    log_joint -= peak
    np.maximum(log_joint, _LEAST_LOG_ODDS, out=log_joint)
    np.exp(log_joint, out=log_joint)
    total = log_joint.sum(axis=-2, keepdims=True)
    log_joint *= (1 if weights is None else weights.astype(total.dtype)) / total
    return (np.log(total) + peak)[..., 0, :].astype(np.float64, copy=False)
