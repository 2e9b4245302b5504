"""Membership parts: free class shares, and shares that are a logit of covariates or of factor levels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.latent.data.blanks import ImputedCovariates, Regressors, expected
from ordim.latent.optimize.logit import log_softmax, newton_direction, safe_length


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

    @property
    def has_covariates(self) -> bool:
        return False

    def start(self) -> Floats:
        return np.full(self.n_classes, self.n_classes**-0.5)

    def log_shares(self, parameters: Floats, covariates: Regressors) -> Floats:
        squares = parameters**2 + 1e-30
        return np.log(squares / squares.sum(axis=1, keepdims=True))[:, :, None]

    def tally(
        self, parameters: Floats, log_shares: Floats, covariates: Regressors, members: Floats
    ) -> tuple[Floats, Floats, Floats]:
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
    precision
        What each respondent adds to that of a normal prior on the coefficients, if there is one.
    """

    design: Floats
    extents: Floats
    pseudo_share: float = 0.0
    precision: Floats | None = None

    @property
    def n_classes(self) -> int:
        return len(self.design)

    @property
    def n_parameters(self) -> int:
        return self.design.shape[1] * len(self.extents)

    @property
    def has_covariates(self) -> bool:
        return len(self.extents) > 1

    def start(self) -> Floats:
        return np.zeros(self.n_parameters)

    def class_coefficients(self, parameters: Floats) -> Floats:
        """Starts × classes × covariates."""
        return self.design @ parameters.reshape(len(parameters), self.design.shape[1], len(self.extents))

    def log_shares(self, parameters: Floats, covariates: Regressors) -> Floats:
        return logit_shares(self.class_coefficients(parameters), covariates)

    def tally(
        self, parameters: Floats, log_shares: Floats, covariates: Regressors, members: Floats
    ) -> tuple[Floats, Floats, Floats]:
        means, members = expected(covariates), members.astype(np.float64)
        pseudo = self.pseudo_share * members.sum(axis=1, keepdims=True)
        members += pseudo
        shares, weights = np.exp(log_shares), members.sum(axis=1, keepdims=True)
        log_prior = np.sum(pseudo * log_shares, axis=(1, 2))
        information = share_information(self.design, shares, means, weights)
        if isinstance(covariates, ImputedCovariates):
            information += _spread_information(self.design, shares, covariates, weights)
            # A class's members are spread over a row's points by how likely each makes that class.
            at_points = _point_shares(self.class_coefficients(parameters), covariates)
            members = covariates.by_point(members / shares) * at_points * covariates.point_weights
            shares, means = at_points, covariates.points
        residuals = members - shares * members.sum(axis=1, keepdims=True)
        gradient = (self.design.T @ (residuals @ means)).reshape(len(shares), -1)
        if self.precision is None:
            return log_prior, gradient, information
        precision = self.precision * weights[0].sum()
        shrinkage = parameters @ precision
        return (
            log_prior - np.sum(shrinkage * parameters, axis=1) / 2,
            gradient - shrinkage,
            information + precision,
        )

    def update(self, parameters: Floats, gradient: Floats, information: Floats, /) -> Floats:
        direction = newton_direction(information, gradient)
        spread = np.ptp(self.class_coefficients(direction), axis=1) @ self.extents
        return parameters + direction * safe_length(spread)[:, None]


def logit_shares(logits: Floats, covariates: Regressors) -> Floats:
    """The log-shares, from … × classes × covariates to … × classes × rows, or × 1 without covariates."""
    if isinstance(covariates, ImputedCovariates):
        return np.log(covariates.averaged(_point_shares(logits, covariates)))
    return log_softmax(logits if logits.shape[-1] == 1 else logits @ covariates.T, axis=-2)


def _point_shares(logits: Floats, covariates: ImputedCovariates) -> Floats:
    odds = logits @ covariates.points.T
    odds -= odds.max(axis=-2, keepdims=True)
    np.exp(np.maximum(odds, -200, out=odds), out=odds)
    return odds / odds.sum(axis=-2, keepdims=True)


def share_scores(design: Floats, logits: Floats, covariates: Regressors) -> Iterator[Floats]:
    """For each class, the coefficients × rows derivatives of its log-share."""
    if isinstance(covariates, ImputedCovariates):
        points, shares = covariates.points, _point_shares(logits, covariates)
    else:
        points, shares = covariates, np.exp(logit_shares(logits, covariates))
    mean_terms = design.T @ shares
    for terms, own in zip(design, shares, strict=True):
        scores = ((terms[:, None] - mean_terms)[:, None] * points.T).reshape(-1, len(points))
        if isinstance(covariates, ImputedCovariates):
            scores = covariates.averaged(scores * own) / covariates.averaged(own)
        yield scores


def share_information(design: Floats, shares: Floats, covariates: Floats, weights: Floats) -> Floats:
    """The information on the terms × covariates coefficients, from starts × classes × rows shares."""
    n_starts, n_rows = len(shares), len(covariates)
    size = design.shape[1] * covariates.shape[1]
    moments = ((shares * weights)[:, :, None, :] * covariates.T) @ covariates
    products = design[:, :, None] * design[:, None, :]
    raw = np.tensordot(moments, products, axes=(1, 0)).transpose(0, 3, 1, 4, 2)
    means = ((design.T @ shares)[:, :, None, :] * covariates.T).reshape(n_starts, size, n_rows)
    return raw.reshape(n_starts, size, size) - (means * weights) @ means.swapaxes(1, 2)


def _spread_information(
    design: Floats, shares: Floats, covariates: ImputedCovariates, weights: Floats
) -> Floats:
    """What the points add to the information at the expected covariates, if they had their row's shares.

    That is a little too much, which only shortens a Newton step.
    """
    weighted = shares * weights
    curvatures = -covariates.by_pattern(weighted[:, :, None] * shares[:, None])
    classes = np.arange(len(design))
    curvatures[:, classes, classes] += covariates.by_pattern(weighted)
    of_terms = design.T @ curvatures.transpose(0, 3, 1, 2) @ design
    blocks = np.tensordot(of_terms, covariates.covariances, axes=(1, 0)).transpose(0, 1, 3, 2, 4)
    return blocks.reshape(len(shares), design.shape[1] * covariates.shape[1], -1)


def class_dummies(n_classes: int) -> Floats:
    """The design in which the first class is the reference."""
    return np.eye(n_classes)[:, 1:]
