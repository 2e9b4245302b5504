"""From log-probabilities to probabilities. NumPy's exponential is the faster, so the kernels surround it."""

import math

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.jit import kernel

# Smaller odds would turn into subnormal numbers, which many processors multiply slowly.
_LEAST_LOG_ODDS = np.float32(-50)


def to_posterior(log_joint: Floats, weights: Floats | None = None) -> Floats:
    """Turn … × classes × rows log-probabilities in C order into (weighted) posteriors, in place.

    Returns each row's log-likelihood.
    """
    *leading, n_classes, n_rows = log_joint.shape
    assert log_joint.flags.c_contiguous
    stack = log_joint.reshape(math.prod(leading), n_classes, n_rows)
    peaks = _from_peaks(stack)
    np.exp(stack, out=stack)
    totals = _to_weights(
        stack, np.ones(n_rows, stack.dtype) if weights is None else weights.astype(stack.dtype)
    )
    return (np.log(totals) + peaks).astype(np.float64, copy=False).reshape(*leading, n_rows)


@kernel
def _from_peaks(logs: Floats) -> Floats:
    """Take each row's logs from their peak, and return the peaks."""
    n_starts, n_classes, n_rows = logs.shape
    peaks = np.empty((n_starts, n_rows), logs.dtype)
    peaks.fill(-np.inf)
    for s in range(n_starts):
        for r in range(n_classes):
            for i in range(n_rows):
                peaks[s, i] = max(peaks[s, i], logs[s, r, i])
        for r in range(n_classes):
            for i in range(n_rows):
                logs[s, r, i] = max(logs[s, r, i] - peaks[s, i], _LEAST_LOG_ODDS)
    return peaks


@kernel
def _to_weights(odds: Floats, weights: Floats) -> Floats:
    """Scale each row's odds to add up to its weight, and return what they added up to."""
    n_starts, n_classes, n_rows = odds.shape
    totals, factors = np.empty((n_starts, n_rows), odds.dtype), np.empty(n_rows, odds.dtype)
    totals.fill(0)
    for s in range(n_starts):
        for r in range(n_classes):
            for i in range(n_rows):
                totals[s, i] += odds[s, r, i]
        for i in range(n_rows):
            factors[i] = weights[i] / totals[s, i]
        for r in range(n_classes):
            for i in range(n_rows):
                odds[s, r, i] *= factors[i]
    return totals
