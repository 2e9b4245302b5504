"""Membership parts: free class shares, and shares that are a logit of covariates or of factor levels."""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.latent.logit import log_softmax, newton_direction, safe_length


@dataclass(frozen=True, eq=False)
class FreeShares:
    """One share for each class, held as its square root.

    `pseudo_share` is what the prior adds to each class for each respondent.
    """

    n_classes: int
    pseudo_share: float = 0.0

    @property
    def n_parameters(self) -> int:
        return self.n_classes - 1

    def start(self) -> Floats:
        return np.full(self.n_classes, self.n_classes**-0.5)

    def log_shares(self, parameters: Floats, covariates: Floats) -> Floats:
        squares = parameters**2 + 1e-30
        return np.log(squares / squares.sum(axis=1, keepdims=True))[:, :, None]

    def tally(self, log_shares: Floats, covariates: Floats, members: Floats) -> tuple[Floats, Floats, Floats]:
        sizes = members.sum(axis=2).astype(np.float64)
        pseudo = self.pseudo_share * sizes.sum(axis=1, keepdims=True)
        sizes += pseudo
        return np.sum(pseudo * log_shares[:, :, 0], axis=1), sizes, sizes.sum(axis=1, keepdims=True)

    def update(self, parameters: Floats, sizes: Floats, total: Floats, /) -> Floats:
        return np.sqrt(sizes / total)


@dataclass(frozen=True, eq=False)
class LogitShares:
    """Shares whose logits are `design` · coefficients · covariates.

    Attributes
    ----------
    design
        Classes × terms: a dummy for each class but the first, or the levels of a grid of factors.
    extents
        The largest size of each covariate, starting with the constant 1.
    """

    design: Floats
    extents: Floats
    pseudo_share: float = 0.0

    @property
    def n_classes(self) -> int:
        return len(self.design)

    @property
    def n_parameters(self) -> int:
        return self.design.shape[1] * len(self.extents)

    def start(self) -> Floats:
        return np.zeros(self.n_parameters)

    def class_coefficients(self, parameters: Floats) -> Floats:
        """Starts × classes × covariates."""
        return self.design @ parameters.reshape(len(parameters), self.design.shape[1], len(self.extents))

    def log_shares(self, parameters: Floats, covariates: Floats) -> Floats:
        logits = self.class_coefficients(parameters)
        return log_softmax(logits if len(self.extents) == 1 else logits @ covariates.T, axis=1)

    def tally(self, log_shares: Floats, covariates: Floats, members: Floats) -> tuple[Floats, Floats, Floats]:
        if len(self.extents) == 1:
            members, covariates = members.sum(axis=2, keepdims=True), covariates[:1]
        members = members.astype(np.float64)
        pseudo = self.pseudo_share * members.sum(axis=1, keepdims=True)
        members += pseudo
        shares, weights = np.exp(log_shares), members.sum(axis=1, keepdims=True)
        gradient = self.design.T @ ((members - shares * weights) @ covariates)
        information = share_information(self.design, shares, covariates, weights)
        return np.sum(pseudo * log_shares, axis=(1, 2)), gradient.reshape(len(shares), -1), information

    def update(self, parameters: Floats, gradient: Floats, information: Floats, /) -> Floats:
        direction = newton_direction(information, gradient)
        spread = np.ptp(self.class_coefficients(direction), axis=1) @ self.extents
        return parameters + direction * safe_length(spread)[:, None]


def share_information(design: Floats, shares: Floats, covariates: Floats, weights: Floats) -> Floats:
    """The information on the terms × covariates coefficients, from starts × classes × rows shares."""
    n_starts, n_rows = len(shares), len(covariates)
    size = design.shape[1] * covariates.shape[1]
    moments = ((shares * weights)[:, :, None, :] * covariates.T) @ covariates
    products = design[:, :, None] * design[:, None, :]
    raw = np.tensordot(moments, products, axes=(1, 0)).transpose(0, 3, 1, 4, 2)
    means = ((design.T @ shares)[:, :, None, :] * covariates.T).reshape(n_starts, size, n_rows)
    return raw.reshape(n_starts, size, size) - (means * weights) @ means.swapaxes(1, 2)


def class_dummies(n_classes: int) -> Floats:
    """The design in which the first class is the reference."""
    return np.eye(n_classes)[:, 1:]
