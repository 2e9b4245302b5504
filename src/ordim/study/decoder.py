"""The decoder: a ridge logistic regression for each of many yes/no outcomes, on the same predictors."""

from functools import cache

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.jit import kernel

LOGIT_VARIANCE = 2.0
"""What the slopes' normal prior expects of a logit's variance, shared among all the predictors."""

_MOST_AXES = 200
_MOST_FOR_EXACT_STEPS = 20
_N_CONJUGATE_STEPS = 3
_MOST_STEPS = 50
_TOL = 1e-4
_LARGEST_LOGIT = 40.0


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


def decode(known: Floats, outcomes: Floats, weights: Floats, new: Floats) -> Floats:
    """Outcomes × new people: the probabilities that the fit to the `known` people's predictors gives.

    `outcomes` and `weights` are outcomes × known people, and each outcome must vary.
    """
    known, new = (np.vstack([np.ones(each.shape[1]), each]) for each in (known, new))
    slopes = _fit(known, outcomes, weights)
    return 1 / (1 + np.exp(-(slopes @ new).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)))


def _fit(predictors: Floats, outcomes: Floats, weights: Floats) -> Floats:
    """Newton's method for all the outcomes at once, from their margins. The first predictor is constant."""
    size, totals = len(predictors), weights.sum(axis=1)
    ridge = np.where(np.arange(size), 1 / LOGIT_VARIANCE, 1e-9)
    margins = np.einsum("on,on->o", outcomes, weights) / totals
    slopes = np.zeros((len(outcomes), size))
    slopes[:, 0] = np.log(margins / (1 - margins))
    is_exact = size <= _MOST_FOR_EXACT_STEPS
    first, second, places = _pairs(size) if is_exact else (slice(None), slice(None), None)
    products = predictors[first] * predictors[second]
    logits = np.repeat(slopes[:, :1], predictors.shape[1], axis=1)
    errors, curvatures = np.empty((2, *logits.shape))
    for _ in range(_MOST_STEPS):
        checkpoint()
        _derivatives(np.exp(logits, out=errors), outcomes, weights, curvatures)
        gradients, information = errors @ predictors.T - ridge * slopes, curvatures @ products.T
        if is_exact:
            steps = np.linalg.solve(information[:, places] + np.diag(ridge), gradients[:, :, None])[:, :, 0]
        else:
            steps = _conjugate_steps(predictors, curvatures, ridge, information + ridge, gradients)
        slopes += steps * _move(logits, np.matmul(steps, predictors, out=errors))[:, None]
        if np.all(np.einsum("op,op->o", gradients, steps) < _TOL * totals):
            break
    return slopes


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
        bent = (direction @ predictors * curvatures) @ predictors.T + ridge * direction
        length = now / (np.sum(direction * bent, axis=1, keepdims=True) + 1e-200)
        steps, left = steps + length * direction, left - length * bent
    return steps


@kernel
def _derivatives(odds: Floats, outcomes: Floats, weights: Floats, curvatures: Floats) -> None:
    """Replace the odds by the weighted errors, and fill in the log-likelihood's curvatures."""
    for o in range(odds.shape[0]):
        for i in range(odds.shape[1]):
            against = 1 / (1 + odds[o, i])
            odds[o, i] = weights[o, i] * (outcomes[o, i] - 1 + against)
            curvatures[o, i] = weights[o, i] * against * (1 - against)


@kernel
def _move(logits: Floats, changes: Floats) -> Floats:
    """Add to each outcome's logits a share of the changes, which is returned.

    The curvature alters by a factor of e with each unit of a logit, so a long step is cut short.
    """
    shares = np.ones(len(logits))
    for o in range(logits.shape[0]):
        power = 0.0
        for i in range(logits.shape[1]):
            square = changes[o, i] * changes[o, i]
            power += square * square * square * square
        longest = 1.5 * (power / logits.shape[1]) ** 0.125
        if longest > 2.5:
            shares[o] = 2 * np.log1p(longest) / longest
        share = shares[o]
        for i in range(logits.shape[1]):
            logits[o, i] += share * changes[o, i]
    return shares
