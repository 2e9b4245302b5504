"""Blank covariates, integrated out over their distribution given a respondent's other covariates.

That distribution is a normal regression, which follows from the second moments of the terms and the
constant. Only its mean and variance matter much, so it also serves for the dummies of categories.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ordim.core.arrays import Bools, Floats, Ints, grouped
from ordim.core.cancelling import checkpoint

_NORMAL_POINTS, _NORMAL_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_MOST_PASSES = 3000


@dataclass(frozen=True, eq=False)
class ImputationVariance:
    """How far one covariate's estimated regression on the others may be off.

    The error in its `terms` is `spread` · standard normal matrix · `leverage` · covariates.
    `blank` says which patterns lack it.
    """

    terms: slice
    blank: Bools
    spread: Floats
    leverage: Floats


@dataclass(frozen=True, eq=False)
class ImputedCovariates:
    """Rows × terms, where a row with blanks stands for a few weighted points about its expected values.

    Attributes
    ----------
    patterns
        Each row's pattern of blanks.
    offsets, weights
        The points of all patterns, end to end. Those of a pattern run between two `bounds`.
    """

    means: Floats
    patterns: Ints
    offsets: Floats
    weights: Floats
    bounds: Ints
    imputation_errors: Sequence[ImputationVariance] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.means.shape

    def __getitem__(self, rows: Ints | slice) -> Self:
        return replace(self, means=self.means[rows], patterns=self.patterns[rows])

    @cached_property
    def _counts(self) -> Ints:
        return np.diff(self.bounds)[self.patterns]

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum(self._counts) - self._counts

    @cached_property
    def _places(self) -> Ints:
        shifts = self.bounds[self.patterns] - self._firsts
        return np.arange(self._counts.sum()) + np.repeat(shifts, self._counts)

    @cached_property
    def points(self) -> Floats:
        """The points of all rows, end to end, × terms."""
        return np.repeat(self.means, self._counts, axis=0) + self.offsets[self._places]

    @cached_property
    def point_weights(self) -> Floats:
        return self.weights[self._places]

    @cached_property
    def covariances(self) -> Floats:
        """Patterns × terms × terms, of the points about their row's expected values."""
        scaled = np.split(self.offsets * np.sqrt(self.weights)[:, None], self.bounds[1:-1])
        return np.array([each.T @ each for each in scaled])

    def by_pattern(self, values: Floats) -> Floats:
        """The sums over a last axis of rows, for each pattern."""
        n_rows, n_patterns = len(self.patterns), len(self.bounds) - 1
        members = sparse.csr_array(
            (np.ones(n_rows), self.patterns, np.arange(n_rows + 1)), (n_rows, n_patterns)
        )
        return (values.reshape(-1, n_rows) @ members).reshape(*values.shape[:-1], n_patterns)

    def by_point(self, values: Floats) -> Floats:
        """From a last axis of rows to one of points."""
        return np.repeat(values, self._counts, axis=-1)

    def averaged(self, values: Floats) -> Floats:
        """From a last axis of points to one of rows."""
        return np.add.reduceat(values * self.point_weights, self._firsts, axis=-1)

    def imputation_scores(self, slopes: Floats) -> Iterator[Floats]:
        """From terms × rows derivatives by the covariates to those by the standardised errors."""
        for error in self.imputation_errors:
            shifts = error.spread.T @ slopes[error.terms] * error.blank[self.patterns]
            yield (shifts[:, None] * (error.leverage @ self.means.T)).reshape(-1, len(self.means))


Regressors = Floats | ImputedCovariates


def expected(covariates: Regressors) -> Floats:
    return covariates.means if isinstance(covariates, ImputedCovariates) else covariates


def second_moments(columns: Floats, weights: Floats) -> Floats:
    """Those of a constant and standardised terms with NaN for a blank, by EM.

    One more respondent, whose terms are unrelated, settles what the others leave open.
    """
    blanks, patterns = blank_patterns(np.isnan(columns))
    known = np.nan_to_num(columns) * np.sqrt(weights)[:, None]
    sums = np.array([group.T @ group for group in (known[rows] for rows in grouped(patterns))])
    moments = unrelated = np.eye(columns.shape[1])
    for _ in range(_MOST_PASSES):
        checkpoint()
        fills, covariances = _conditionals(moments, blanks)
        total = np.sum(fills @ sums @ fills.swapaxes(1, 2) + sums[:, :1, :1] * covariances, axis=0)
        before, moments = moments, (total + unrelated) / (weights.sum() + 1)
        if np.abs(moments - before).max() < 1e-6:
            break
    return moments


def completed(columns: Floats, moments: Floats) -> Regressors:
    """Stand in for the blanks. `moments` are those of the leading columns; the others have no blank."""
    size = len(moments)
    if not np.isnan(columns).any():
        return columns
    scales = np.sqrt(np.diag(moments))
    blanks, patterns = blank_patterns(np.isnan(columns[:, :size]))
    fills, covariances = _conditionals(moments / np.outer(scales, scales), blanks)
    means, offsets, weights = np.nan_to_num(columns), [], []
    for rows, blank, fill, covariance in zip(grouped(patterns), blanks, fills, covariances, strict=True):
        means[rows, :size] = means[rows, :size] / scales @ fill.T * scales
        points, own = _normal_points(int(blank.sum()))
        offset = np.zeros((len(points), columns.shape[1]))
        offset[:, np.flatnonzero(blank)] = points @ _root(covariance[np.ix_(blank, blank)]) * scales[blank]
        offsets.append(offset)
        weights.append(own)
    bounds = np.cumsum([0, *map(len, weights)])
    return ImputedCovariates(means, patterns, np.vstack(offsets), np.concatenate(weights), bounds)


def with_imputation_errors(
    imputed: ImputedCovariates, blanks: Bools, terms: Sequence[slice], moments: Floats, weights: Floats
) -> ImputedCovariates:
    """`blanks` is rows × terms, and `terms` has those of each covariate.

    `weights` sum to the effective number of respondents.
    """
    precision, imputation_errors = np.linalg.inv(moments), []
    for own in terms:
        given = ~blanks[:, own.start]
        if given.all():
            continue
        others = np.delete(np.arange(len(moments)), own)
        predictors = imputed.means[np.ix_(given, others)]
        information = (predictors.T * weights[given]) @ predictors + np.eye(len(others))
        leverage = np.zeros((len(others), imputed.shape[1]))
        leverage[:, others] = _root(np.linalg.inv(information))
        blank = np.bincount(imputed.patterns, ~given) > 0
        imputation_errors.append(
            ImputationVariance(own, blank, _root(np.linalg.inv(precision[own, own])), leverage)
        )
    return replace(imputed, imputation_errors=imputation_errors)


def blank_patterns(blank: Bools) -> tuple[Bools, Ints]:
    """The distinct patterns of blanks, and each row's."""
    keys = np.ascontiguousarray(np.packbits(blank, axis=1))
    _, first, patterns = np.unique(
        keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    return blank[first], patterns


def _conditionals(moments: Floats, blanks: Bools) -> tuple[Floats, Floats]:
    """For each pattern: the matrix from a row with 0 for a blank to its expectation, and its covariance."""
    precision, identity = np.linalg.inv(moments), np.eye(len(moments))
    both = blanks[:, :, None] & blanks[:, None, :]
    covariances = np.linalg.inv(np.where(both, precision, identity)) * both
    return identity - covariances @ precision, covariances


def _normal_points(n_dimensions: int) -> tuple[Floats, Floats]:
    """Weighted points with the mean and covariance of a standard normal."""
    if n_dimensions == 0:
        return np.zeros((1, 0)), np.ones(1)
    if n_dimensions == 1:
        return _NORMAL_POINTS[:, None], _NORMAL_WEIGHTS / _NORMAL_WEIGHTS.sum()
    axes = np.sqrt(n_dimensions) * np.eye(n_dimensions)
    return np.vstack([axes, -axes]), np.full(2 * n_dimensions, 0.5 / n_dimensions)


def _root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
