"""Disparities: the transformation of one source's dissimilarities that is nearest to the distances."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import isotonic_regression, nnls

from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.text import counted
from ordim.mds.monotone import MonotoneRegression
from ordim.mds.options import DisparityLevel, Ties

_N_BINS = 1024


def bins_of(dissimilarities: Floats) -> Ints:
    """The bin of each dissimilarity, among equally wide ones."""
    # The odd shift keeps the round numbers that dissimilarities often are away from the bins' edges.
    return (dissimilarities * (_N_BINS / dissimilarities.max()) + 1 / np.pi).astype(np.intp)


class DisparityRegression(Protocol):
    def fit(self, distances: Floats, squared: bool, out: Floats) -> None:
        """Write the disparities into `out`. If `squared`, both they and `distances` are squares."""


@dataclass(frozen=True)
class DisparityModel:
    """The transformations that are allowed.

    `binned` replaces the ordinal one by a staircase over bins of the dissimilarities. That needs no sorting,
    and leads a large map most of the way at a fraction of the cost.
    """

    level: DisparityLevel = "ordinal"
    ties: Ties = "primary"
    degree: int = 2
    n_knots: int = 2
    binned: bool = False

    def transformation(self, dissimilarities: Floats, weights: Floats) -> DisparityRegression:
        if self.binned:
            return _BinnedRegression(bins_of(dissimilarities), weights)
        if self.level == "ordinal":
            return MonotoneRegression(dissimilarities, weights, self.ties == "primary")
        if self.level == "ratio":
            return _RatioRegression(dissimilarities / dissimilarities.max(), weights)
        return _CurveRegression(
            self._basis(dissimilarities, weights), weights, ascending=self.level != "polynomial"
        )

    def _basis(self, dissimilarities: Floats, weights: Floats) -> Floats:
        """Functions of the dissimilarities, as rows. The first is the constant."""
        known = dissimilarities[weights > 0]
        unit = np.clip((dissimilarities - known.min()) / np.ptp(known), 0.0, 1.0)
        if self.level == "interval":
            return np.array([np.ones(len(unit)), unit])
        distinct = np.unique(unit[weights > 0].round(10))
        n_terms = 1 + self.degree + (self.n_knots if self.level == "spline" else 0)
        if len(distinct) < n_terms:
            raise InputError(
                f"The {self.level} has {n_terms} coefficients, and the dissimilarities take only "
                f"{counted(len(distinct), 'value')}. Lower `degree` or `n_knots`, or use the ordinal level."
            )
        checkpoint()
        if self.level == "polynomial":
            return np.ascontiguousarray(np.polynomial.legendre.legvander(2 * unit - 1, self.degree).T)
        knots = np.pad(np.quantile(distinct, np.linspace(0, 1, self.n_knots + 2)), self.degree, mode="edge")
        # Sums of the B-splines from each one on are the I-splines, which ascend.
        return np.ascontiguousarray(BSpline(knots, np.tri(n_terms), self.degree)(unit).T)


class _BinnedRegression:
    def __init__(self, bins: Ints, weights: Floats) -> None:
        self._bins, self._weights, self._totals = bins, weights, np.bincount(bins, weights)

    def fit(self, distances: Floats, squared: bool, out: Floats) -> None:
        used = self._totals > 0
        steps = np.bincount(self._bins, np.multiply(self._weights, distances, out=out))
        steps[used] = isotonic_regression(steps[used] / self._totals[used], weights=self._totals[used]).x
        np.take(steps, self._bins, out=out, mode="wrap")


class _RatioRegression:
    def __init__(self, dissimilarities: Floats, weights: Floats) -> None:
        self._targets = [dissimilarities, dissimilarities**2]
        self._slopes = [weights * target / (weights @ target**2) for target in self._targets]

    def fit(self, distances: Floats, squared: bool, out: Floats) -> None:
        np.multiply(self._targets[squared], self._slopes[squared] @ distances, out=out)


class _CurveRegression:
    """A weighted sum of basis functions. If `ascending`, only the intercept may be negative."""

    _MAX_STEPS = 100

    def __init__(self, basis: Floats, weights: Floats, ascending: bool) -> None:
        self._basis, self._weights, self._ascending = basis, weights / weights.sum(), ascending
        self._gram = (basis * self._weights) @ basis.T

    def fit(self, distances: Floats, squared: bool, out: Floats) -> None:
        moments = self._basis @ (self._weights * (np.sqrt(distances) if squared else distances))
        coefficients = self._solve(self._gram, moments)
        if squared:
            coefficients = self._fit_squares(distances, coefficients)
        np.dot(coefficients, self._basis, out=out)
        if squared:
            np.square(out, out=out)

    def _fit_squares(self, squares: Floats, coefficients: Floats) -> Floats:
        """Gauss-Newton steps towards the curve whose square is nearest to `squares`."""
        moments = (self._basis * (self._weights * squares)) @ self._basis.T
        for _ in range(self._MAX_STEPS):
            gram, before = self._fourth_moments @ coefficients @ coefficients, coefficients
            coefficients = self._solve(gram, (moments + gram) @ coefficients / 2)
            if np.abs(coefficients - before).max() <= 1e-7 * np.abs(before).max():
                break
        return coefficients

    @cached_property
    def _fourth_moments(self) -> Floats:
        basis, moments = self._basis, np.empty((len(self._basis),) * 4)
        for a, b in np.ndindex(moments.shape[:2]):
            checkpoint()
            moments[a, b] = (basis * (self._weights * basis[a] * basis[b])) @ basis.T
        return moments

    def _solve(self, gram: Floats, moments: Floats) -> Floats:
        gram = gram + 1e-14 * np.trace(gram) * np.eye(len(gram))
        free = np.linalg.solve(gram, moments)
        if not self._ascending or free[1:].min() >= 0:
            return free
        # The intercept can always meet the first equation of the triangular system exactly.
        root = np.linalg.cholesky(gram).T
        target = root @ free
        slopes = nnls(root[1:, 1:], target[1:])[0]
        return np.concatenate(([(target[0] - root[0, 1:] @ slopes) / root[0, 0]], slopes))
