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
    eta, gradient, curvature, change, step = work[0], work[1], work[2], work[3], work[4]
    for j in range(n_items):
        eta[j] = 0.0
    for a in range(n_dimensions):
        mode[a] = 0.0
    for _ in range(100):
        for j in range(n_items):
            odds = _exp(eta[j])
            up, down = below[j] / (below[j] + odds), above[j] * odds / (1 + above[j] * odds)
            gradient[j], curvature[j], change[j] = up - down, up * (1 - up) + down * (1 - down), 0.0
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
                total += gradient[j] * axes[a, j]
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
def _place_nodes(
    mode: Floats, root: Floats, points: Floats, log_weights: Floats, nodes: Floats, mass: Floats
) -> float:
    """Move the rule's `points` onto the posterior as `nodes`, and set their `mass` under the prior.

    Returns the logarithm of the factor by which that mass is to be multiplied.
    """
    n_dimensions, n_points = points.shape
    log_factor = 0.0
    for q in range(n_points):
        mass[q] = log_weights[q]
    for a in range(n_dimensions - 1, -1, -1):
        for q in range(n_points):
            nodes[a, q] = points[a, q]
        for c in range(a + 1, n_dimensions):
            for q in range(n_points):
                nodes[a, q] -= root[c, a] * (nodes[c, q] - mode[c])
        for q in range(n_points):
            nodes[a, q] = mode[a] + nodes[a, q] / root[a, a]
            mass[q] -= (nodes[a, q] * nodes[a, q] - mode[a] * mode[a]) / 2
        log_factor -= mode[a] * mode[a] / 2 + math.log(root[a, a])
    for q in range(n_points):
        mass[q] = math.exp(mass[q])
    return log_factor


@kernel
def _weigh_answers(
    below: Floats,
    above: Floats,
    axes: Floats,
    at_mode: Floats,
    nodes: Floats,
    mass: Floats,
    gradients: Floats,
) -> float:
    """Turn the prior `mass` into the posterior, and return the logarithm of what it was divided by.

    `gradients` is 2 × items × nodes, and gets each answer's derivatives by d and by −d′. Likelihoods are
    taken against those at the mode, whose η is `at_mode`, so that their product stays in range.
    """
    n_dimensions, n_points = nodes.shape
    log_factor, divisor = 0.0, 1.0
    for j in range(len(below)):
        low, high, odds = below[j], above[j], _exp(at_mode[j])
        boost = (1 + low / odds) * (1 + high * odds)
        divisor *= boost
        if divisor > 1e100:
            log_factor, divisor = log_factor - math.log(divisor), 1.0
        for q in range(n_points):
            gradients[0, j, q] = 0.0
        for a in range(n_dimensions):
            slope = axes[a, j]
            for q in range(n_points):
                gradients[0, j, q] += slope * nodes[a, q]
        for q in range(n_points):
            odds = _exp(gradients[0, j, q])
            inverse = 1 / ((odds + low) * (1 + high * odds))
            mass[q] *= boost * odds * inverse
            gradients[0, j, q] = low * (1 + high * odds) * inverse
            gradients[1, j, q] = high * odds * (odds + low) * inverse
    total = 0.0
    for q in range(n_points):
        total += mass[q]
    for q in range(n_points):
        mass[q] /= total
    return log_factor + math.log(total / divisor)


@kernel
def _average(nodes: Floats, mass: Floats, node_gradients: Floats, moments: Floats, gradients: Floats) -> None:
    """Set one row's `moments` and `gradients` to their means over the nodes."""
    n_dimensions, n_points = nodes.shape
    for a in range(n_dimensions):
        total = 0.0
        for q in range(n_points):
            total += mass[q] * nodes[a, q]
        moments[0, a] = total
        for b in range(a + 1):
            total = 0.0
            for q in range(n_points):
                total += mass[q] * nodes[a, q] * nodes[b, q]
            moments[1 + a, b] = moments[1 + b, a] = total
    for j in range(len(gradients)):
        up, down = 0.0, 0.0
        for q in range(n_points):
            up += mass[q] * node_gradients[0, j, q]
            down += mass[q] * node_gradients[1, j, q]
        gradients[j, 0], gradients[j, 1] = up, down
        for a in range(n_dimensions):
            total = 0.0
            for q in range(n_points):
                total += mass[q] * (node_gradients[0, j, q] - node_gradients[1, j, q]) * nodes[a, q]
            gradients[j, 2 + a] = total


@kernel
def integrate(
    below: Floats,
    above: Floats,
    axes: Floats,
    points: Floats,
    first_variant: int,
    log_weights: Floats,
    log_likelihoods: Floats,
    moments: Floats,
    gradients: Floats,
) -> None:
    """Fill the last three arrays, with a rule that is centred and scaled on each row's posterior.

    `below` and `above` are rows × items. The rows take the variants of `points` in turn, from
    `first_variant`. `log_weights` are the rule's, plus half its points' squares.
    `moments` is rows × (dimensions + 1) × dimensions: the posterior mean, then the second moments.
    `gradients` is rows × items × (2 + dimensions), or has no items: the posterior means of the
    log-likelihood's derivatives by d, by −d′ and by the slopes.
    """
    (n_dimensions, n_items), n_points = axes.shape, len(log_weights)
    mode, root = np.empty(n_dimensions), np.empty((n_dimensions, n_dimensions))
    work, nodes = np.empty((5, n_items)), np.empty((n_dimensions, n_points))
    mass, node_gradients = np.empty(n_points), np.empty((2, n_items, n_points))
    for i in range(len(below)):
        _find_mode(below[i], above[i], axes, mode, root, work)
        variant = points[(first_variant + i) % len(points)]
        log_likelihoods[i] = _place_nodes(mode, root, variant, log_weights, nodes, mass)
        log_likelihoods[i] += _weigh_answers(below[i], above[i], axes, work[0], nodes, mass, node_gradients)
        _average(nodes, mass, node_gradients, moments[i], gradients[i])
