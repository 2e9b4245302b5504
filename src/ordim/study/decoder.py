"""The decoder: a ridge logistic regression for each of many yes/no outcomes, on the same predictors."""

from functools import cache

import numpy as np
from scipy.special import expit

from ordim.core.arrays import Bools, Floats
from ordim.core.cancelling import checkpoint
from ordim.core.jit import kernel

LOGIT_VARIANCE = 2.0
"""What the slopes' normal prior expects of a logit's variance, shared among all the predictors."""

_MOST_AXES = 200
_MOST_FOR_EXACT_STEPS = 20
_N_CONJUGATE_STEPS = 3
_MOST_STEPS = 50
_TOL = 1e-4
_MOST_FOR_SINGLE_PRECISION = 1e5


def principal_predictors(columns: Floats, weights: Floats, *, whiten: bool) -> Floats:
    """Predictors × people: the columns' principal axes under these weights, with a total variance of 1.

    If `whiten`, all axes get the same variance and so the same prior, and no rotation or rescaling of the
    columns changes a prediction. Otherwise the prior favours what many columns share.
    """
    shares = weights / weights.sum()
    centred = columns - shares @ columns
    weighted = centred * np.sqrt(shares)[:, None]
    if weighted.shape[1] > len(weighted):
        _, roots, axes = np.linalg.svd(weighted, full_matrices=False)
        variances, axes = roots[::-1] ** 2, axes[::-1].T
    else:
        variances, axes = np.linalg.eigh(weighted.T @ weighted)
    live = np.flatnonzero(variances > max(1e-8 * variances[-1], 1e-20))[-_MOST_AXES:]
    scale = variances[live] * len(live) if whiten else variances[live].sum()
    return (axes[:, live] / np.sqrt(scale)).T @ centred.T


class Decoder:
    """Fits outcomes to the `known` people's predictors, and predicts those of the `new` ones."""

    def __init__(self, known: Floats, new: Floats, precision: type) -> None:
        self._known: Floats = np.vstack([np.ones(known.shape[1], precision), known], dtype=precision)
        self._new = np.vstack([np.ones(new.shape[1]), new])
        size = len(self._known)
        is_exact = size <= _MOST_FOR_EXACT_STEPS
        first, second = _pairs(size)[:2] if is_exact else (slice(None), slice(None))
        self._places = _pairs(size)[2] if is_exact else None
        self._products = self._known[first] * self._known[second]

    def __call__(self, outcomes: Floats | Bools, weights: Floats) -> Floats:
        """Outcomes × new people: the probabilities. Both arguments are outcomes × known people, and each
        outcome must vary.
        """
        return expit(self._slopes(outcomes, weights) @ self._new)

    def _slopes(self, given: Floats | Bools, weights: Floats) -> Floats:
        """Newton's method for all the outcomes at once, from their margins."""
        predictors, real = self._known, self._known.dtype
        outcomes, weights = (np.ascontiguousarray(each, real) for each in (given, weights))
        size, totals = len(predictors), weights.sum(axis=1, dtype=float)
        ridge = np.where(np.arange(size), 1 / LOGIT_VARIANCE, 1e-9)
        margins = np.einsum("on,on->o", outcomes, weights, dtype=float) / totals
        slopes = np.zeros((len(outcomes), size))
        slopes[:, 0] = np.log(margins / (1 - margins))
        logits = np.repeat(slopes[:, :1].astype(real), predictors.shape[1], axis=1)
        errors, curvatures = np.empty((2, *logits.shape), real)
        for _ in range(_MOST_STEPS):
            checkpoint()
            with np.errstate(over="ignore"):
                _derivatives(np.exp(logits, out=errors), outcomes, weights, curvatures)
            gradients, information = errors @ predictors.T - ridge * slopes, curvatures @ self._products.T
            if self._places is None:
                steps = _conjugate_steps(predictors, curvatures, ridge, information + ridge, gradients)
            else:
                steps = np.linalg.solve(information[:, self._places] + np.diag(ridge), gradients[:, :, None])[
                    :, :, 0
                ]
            slopes += steps * _move(logits, np.matmul(steps.astype(real), predictors, out=errors))[:, None]
            if np.all(np.einsum("op,op->o", gradients, steps) < _TOL * totals):
                break
        return slopes


def precision_for(weights: Floats) -> type:
    """Single precision halves the time. With very many people, its rounding would outweigh the prior."""
    return np.float32 if weights.sum() < _MOST_FOR_SINGLE_PRECISION else np.float64


@cache
def _pairs(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns of a triangle, and the place in it of each entry of the symmetric matrix."""
    first, second = np.triu_indices(size)
    places = np.empty((size, size), dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first, second, places


def _conjugate_steps(
    predictors: Floats, curvatures: Floats, ridge: Floats, diagonal: Floats, gradients: Floats
) -> Floats:
    """Newton's steps by conjugate gradients. Few are needed, as principal axes are nearly independent."""
    steps, left, direction = np.zeros_like(gradients), gradients.copy(), np.zeros_like(gradients)
    before = np.ones((len(steps), 1))
    for _ in range(_N_CONJUGATE_STEPS):
        now = np.sum(left**2 / diagonal, axis=1, keepdims=True) + 1e-300
        direction, before = left / diagonal + now / before * direction, now
        bent = (
            direction.astype(predictors.dtype) @ predictors * curvatures
        ) @ predictors.T + ridge * direction
        length = now / (np.sum(direction * bent, axis=1, keepdims=True) + 1e-200)
        steps, left = steps + length * direction, left - length * bent
    return steps


@kernel
def _derivatives(odds: Floats, outcomes: Floats, weights: Floats, curvatures: Floats) -> None:
    """Replace the odds by the weighted errors, and fill in the log-likelihood's curvatures."""
    one = odds.dtype.type(1)
    for o in range(odds.shape[0]):
        for i in range(odds.shape[1]):
            against = one / (one + odds[o, i])
            odds[o, i] = weights[o, i] * (outcomes[o, i] - one + against)
            curvatures[o, i] = weights[o, i] * against * (one - against)


@kernel
def _move(logits: Floats, changes: Floats) -> Floats:
    """Add to each outcome's logits a share of the changes, which is returned.

    The curvature alters by a factor of e with each unit of a logit, so a long step is cut short.
    """
    shares, real = np.ones(len(logits)), logits.dtype.type
    for o in range(logits.shape[0]):
        power = real(0)
        for i in range(logits.shape[1]):
            square = min(changes[o, i] * changes[o, i], real(1e8))
            power += square * square * square * square
        longest = 1.5 * (power / logits.shape[1]) ** 0.125
        if longest > 2.5:
            shares[o] = 2 * np.log1p(longest) / longest
        share = real(shares[o])
        for i in range(logits.shape[1]):
            logits[o, i] += share * changes[o, i]
    return shares
