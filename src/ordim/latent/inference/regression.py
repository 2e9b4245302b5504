"""The regression of classes on covariates: its rows, its guard against infinite odds, and its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import linalg

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats
from ordim.latent.data.blanks import (
    ImputedCovariates,
    completed,
    expected,
    second_moments,
    with_imputation_errors,
)
from ordim.latent.data.covariates import CovariateCoding, all_terms, standardiser, term_means, term_slices
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.inference.design_effects import variance_ratios
from ordim.latent.inference.information import ParameterCovariance
from ordim.latent.mixture.membership import LogitShares, logit_shares, share_information

EFFECT_SD = 2.5
"""Of the prior on the log odds between two classes, for two categories or one SD of a number."""
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class ClassRegression:
    """`rows` have standardised covariates, which are those in their own units times `scaling`.

    `moments` are those of the constant and the centred terms, in their own units.
    """

    rows: ResponsePatterns
    scaling: Floats
    moments: Floats


def regression(answers: Answers, given: Floats, covariates: Sequence[CovariateCoding]) -> ClassRegression:
    """`given` are the `regressors` of the rows of `answers`."""
    rows = ResponsePatterns(answers, given).merged()
    columns, weights = expected(rows.covariates), rows.answers.weights
    scaling = standardiser(columns, weights, all_terms(covariates))
    scales, terms = np.diag(scaling), term_slices(covariates)
    columns, size = columns * scales + np.append(0.0, scaling[0, 1:]), terms[-1].stop
    moments = second_moments(columns[:, :size], weights)
    filled = completed(columns, moments)
    if isinstance(filled, ImputedCovariates):
        # A regression among the covariates is taken to be as clustered as the most clustered of them.
        clustering = variance_ratios(
            rows.respondents, np.nan_to_num(columns[:, 1:size]).__getitem__, size - 1
        )
        effective = weights * answers.n_effective / weights.sum() / clustering.max(initial=1.0)
        filled = with_imputation_errors(filled, np.isnan(columns), terms, moments, effective)
    own_units = moments / np.outer(scales[:size], scales[:size])
    return ClassRegression(replace(rows, covariates=filled), scaling, own_units)


def log_shares_of(
    logits: Floats, columns: Floats, covariates: Sequence[CovariateCoding], moments: Floats
) -> Floats:
    """Classes × rows, from `logits` and `columns` in the covariates' own units. Blanks are as in the fit."""
    centres = np.append(0.0, term_means(covariates))
    logits = np.column_stack([logits[:, 0] + logits @ centres, logits[:, 1:]])
    filled = completed(columns - centres, moments)
    firsts = range(0, max(1, len(columns)), _ROWS_AT_ONCE)
    return np.hstack([logit_shares(logits, filled[first : first + _ROWS_AT_ONCE]) for first in firsts])


def effect_precision(covariates: Sequence[CovariateCoding], n_classes: int) -> Floats:
    """That of a normal prior on the standardised coefficients, whichever class or level is the reference."""

    def of_contrasts(n_levels: int) -> Floats:
        return 2 * (np.eye(n_levels - 1) - 1 / n_levels)

    def of_dummies(shares: Floats) -> Floats:
        deviations = np.sqrt(shares * (1 - shares))
        return of_contrasts(len(shares) + 1) / np.outer(deviations, deviations)

    own = [of_dummies(each.means) if each.levels else np.ones((1, 1)) for each in covariates]
    blanks = [of_dummies(np.array([each.blank_share])) for each in covariates if each.blank_share]
    return np.kron(of_contrasts(n_classes), linalg.block_diag(0.0, *own, *blanks)) / EFFECT_SD**2


def runs_away(membership: LogitShares, parameters: Floats, rows: ResponsePatterns, precision: Floats) -> bool:
    """Whether, even if classes were seen, the data would say less of some effect than the prior does."""
    (information,) = rows.total(partial(_count_information, membership, parameters))
    effects = np.diag(precision) > 0
    # The intercepts get no prior, so they are profiled out.
    mixed = information[np.ix_(effects, ~effects)]
    explained = mixed @ np.linalg.pinv(information[np.ix_(~effects, ~effects)]) @ mixed.T
    return bool(np.linalg.eigvalsh((information - precision)[np.ix_(effects, effects)] - explained)[0] < 0)


def _count_information(membership: LogitShares, parameters: Floats, rows: ResponsePatterns) -> Totals:
    shares = np.exp(membership.log_shares(parameters, rows.covariates))
    return (share_information(membership.design, shares, expected(rows.covariates), rows.answers.weights)[0],)


def coefficient_root(vcov: ParameterCovariance, scaling: Floats, n_contrasts: int) -> Floats:
    """Times its transpose, the covariance of the coefficients in the covariates' own units.

    They are the last parameters. One that runs off to the boundary has a row of NaN.
    """
    to_own_units = np.kron(np.eye(n_contrasts), scaling)
    gradients = np.pad(to_own_units, ((0, 0), (len(vcov.root) - len(to_own_units), 0)))
    root = gradients @ np.hstack([vcov.root, vcov.imputation_errors])
    root[np.isnan(vcov.errors(gradients, blank_boundary=True))] = np.nan
    return root


def wald_statistics(logits: Floats, root: Floats, covariates: Sequence[CovariateCoding]) -> Floats:
    """For each covariate, Wald's χ² of all its own terms in all classes. `logits` is contrasts × terms."""
    places, found = np.arange(logits.size).reshape(logits.shape), np.full(len(covariates), np.nan)
    for j, terms in enumerate(term_slices(covariates)):
        own = places[:, terms].ravel()
        scales = np.linalg.norm(root[own], axis=1)
        if len(own) and np.all(scales > 0):
            unit = root[own] / scales[:, None]
            values, vectors = np.linalg.eigh(unit @ unit.T)
            # Fewer clusters than coefficients leave some of their combinations without any variance.
            if values[0] > 1e-9:
                found[j] = np.sum((logits.ravel()[own] / scales @ vectors) ** 2 / values)
    return found
