"""The kernel of the graded response model: each respondent's posterior, by adaptive quadrature.

With η = slopes · θ, an answer's probability is σ(η + d) − σ(η + d′), for the intercepts d and d′ of the
thresholds below and above it. That is (1 − e^(d′ − d)) / ((1 + below·e^−η)·(1 + above·e^η)), where below =
e^−d and above = e^d′. The kernel leaves out the first factor, which does not depend on θ. The lowest
answer has below = 0, the highest has above = 0, and a missing one has both.
"""

import math

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.jit import kernel


@kernel
def _exp(x: float) -> float:
    """e^x for x within ±64, as (e^(x/128))^128. Unlike the library's, this one vectorises."""
    y = min(max(x, -64.0), 64.0) / 128
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y / 5040))))))
    for _ in range(7):
        y *= y
    return y


@kernel
def _find_mode(below: Floats, above: Floats, axes: Floats, mode: Floats, root: Floats, work: Floats) -> None:
    """Set the posterior's `mode`, and the lower Cholesky factor `root` of its curvature there.

    `axes` is dimensions × items. On return `work[0]` holds each item's η at the mode.
    """
    n_dimensions, n_items = axes.shape
    eta, pull, curvature, change, step = work[0], work[1], work[2], work[3], work[4]
    for j in range(n_items):
        eta[j] = 0.0
    for a in range(n_dimensions):
        mode[a] = 0.0
    for _ in range(100):
        for j in range(n_items):
            odds = _exp(eta[j])
            up, down = below[j] / (below[j] + odds), above[j] * odds / (1 + above[j] * odds)
            pull[j], curvature[j], change[j] = up - down, up * (1 - up) + down * (1 - down), 0.0
        for a in range(n_dimensions):
            for b in range(a + 1):
                total = 1.0 if a == b else 0.0
                for j in range(n_items):
                    total += curvature[j] * axes[a, j] * axes[b, j]
                for c in range(b):
                    total -= root[a, c] * root[b, c]
                root[a, b] = math.sqrt(total) if a == b else total / root[b, b]
            total = -mode[a]
            for j in range(n_items):
                total += pull[j] * axes[a, j]
            for c in range(a):
                total -= root[a, c] * step[c]
            step[a] = total / root[a, a]
        for a in range(n_dimensions - 1, -1, -1):
            total = step[a]
            for c in range(a + 1, n_dimensions):
                total -= root[c, a] * step[c]
            step[a] = total = total / root[a, a]
            for j in range(n_items):
                change[j] += total * axes[a, j]
        spread = 0.0
        for j in range(n_items):
            spread = max(spread, abs(change[j]))
        # A whole Newton step goes uphill if it moves no logit by more than 1; see `logit.safe_length`.
        length = 1.0 if spread <= 1 else max(1.0, math.log1p(spread)) / spread
        for a in range(n_dimensions):
            mode[a] += length * step[a]
        for j in range(n_items):
            eta[j] += length * change[j]
        if spread < 1e-3:
            break


@kernel
def integrate(
    below: Floats,
    above: Floats,
    axes: Floats,
    points: Floats,
    log_weights: Floats,
    log_likelihoods: Floats,
    moments: Floats,
    pulls: Floats,
) -> None:
    """Fill the last three arrays, with a rule that is centred and scaled on each row's posterior.

    `below` and `above` are rows × items. `log_weights` are the rule's, plus half its points' squares.
    `moments` is rows × (dimensions + 1) × dimensions: the posterior mean, then the second moments.
    `pulls` is rows × items × (2 + dimensions), or empty: the posterior means of the log-likelihood's
    derivatives by d, by −d′ and by the slopes.
    """
    (n_dimensions, n_items), n_points = axes.shape, len(log_weights)
    mode, root = np.empty(n_dimensions), np.empty((n_dimensions, n_dimensions))
    work, nodes = np.empty((5, n_items)), np.empty((n_dimensions, n_points))
    ups, downs = np.empty((n_items, n_points)), np.empty((n_items, n_points))
    mass, line = np.empty(n_points), np.empty(n_points)
    for i in range(len(below)):
        _find_mode(below[i], above[i], axes, mode, root, work)
        log_scale, scale = 0.0, 1.0
        for q in range(n_points):
            mass[q] = log_weights[q]
        for a in range(n_dimensions - 1, -1, -1):
            scale *= root[a, a]
            for q in range(n_points):
                line[q] = points[i % len(points), a, q]
            for c in range(a + 1, n_dimensions):
                for q in range(n_points):
                    line[q] -= root[c, a] * (nodes[c, q] - mode[c])
            for q in range(n_points):
                nodes[a, q] = mode[a] + line[q] / root[a, a]
                mass[q] -= (nodes[a, q] ** 2 - mode[a] ** 2) / 2
            log_scale -= mode[a] ** 2 / 2
        for q in range(n_points):
            mass[q] = math.exp(mass[q])

        # Likelihoods are taken against that at the mode, so their product stays in range.
        for j in range(n_items):
            low, high, odds = below[i, j], above[i, j], _exp(work[0, j])
            at_mode = (1 + low / odds) * (1 + high * odds)
            scale *= at_mode
            if scale > 1e100:
                log_scale, scale = log_scale - math.log(scale), 1.0
            for q in range(n_points):
                line[q] = 0.0
            for a in range(n_dimensions):
                slope = axes[a, j]
                for q in range(n_points):
                    line[q] += slope * nodes[a, q]
            for q in range(n_points):
                odds = _exp(line[q])
                inverse = 1 / ((odds + low) * (1 + high * odds))
                mass[q] *= at_mode * odds * inverse
                ups[j, q] = low * (1 + high * odds) * inverse
                downs[j, q] = high * odds * (odds + low) * inverse
        total = 0.0
        for q in range(n_points):
            total += mass[q]
        for q in range(n_points):
            mass[q] /= total
        log_likelihoods[i] = log_scale + math.log(total / scale)

        for a in range(n_dimensions):
            total = 0.0
            for q in range(n_points):
                line[q] = mass[q] * nodes[a, q]
                total += line[q]
            moments[i, 0, a] = total
            for b in range(a + 1):
                total = 0.0
                for q in range(n_points):
                    total += line[q] * nodes[b, q]
                moments[i, 1 + a, b] = moments[i, 1 + b, a] = total
        for j in range(pulls.shape[1]):
            up, down = 0.0, 0.0
            for q in range(n_points):
                up += mass[q] * ups[j, q]
                down += mass[q] * downs[j, q]
                line[q] = mass[q] * (ups[j, q] - downs[j, q])
            pulls[i, j, 0], pulls[i, j, 1] = up, down
            for a in range(n_dimensions):
                total = 0.0
                for q in range(n_points):
                    total += line[q] * nodes[a, q]
                pulls[i, j, 2 + a] = total
