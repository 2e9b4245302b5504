"""The kernels of the graded response model: each respondent's posterior, by adaptive quadrature.

With η = slopes · θ, an answer's probability is σ(η + d) − σ(η + d′), for the intercepts d and d′ of the
thresholds below and above it. That is gap · (1 − up) · (1 − down), where gap = 1 − e^(d′ − d),
up = below / (below + e^η), down = above / (above + e^−η), below = e^−d and above = e^d′. The lowest answer
has below = 0, the highest has above = 0, and a missing one has both.

Nodes come in pairs on either side of the mode, which share one exponential.
The loops run in the precision of the rule's points.
"""

import math

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel, part
from ordim.latent.trait.tiles import HALF, ONE, TILE, exp, multiply, solve_upper, tiles


def workspace(
    n_items: int, n_dimensions: int, n_pairs: int, with_gradients: bool, dtype: type
) -> tuple[Floats, ...]:
    """The arrays in which `integrate` works. Making them in the kernel would add a second of compiling."""
    by_item = (3, n_items), (4, n_items), (n_pairs if with_gradients else 1, n_items)
    others = (n_pairs, n_dimensions), (n_pairs, 2), (2, 3)
    return tuple(tiles(*shape, dtype=dtype) for shape in by_item + others)


@part
def _expand(below: Floats, above: Floats, gaps: Floats, work: Floats, logs: Floats) -> None:
    """Turn `work[0]` from η at the mode into the terms of the likelihood around it, whose `logs` are set.

    Where the odds are u times those at the mode, the likelihood is divided by rising·u + falling/u + level.
    """
    rising, falling, level, both = work[0], work[1], work[2], work[3]
    n_items = len(below)
    likelihoods = np.ones(TILE)
    logs.fill(0.0)
    for j in range(n_items):
        for i in range(TILE):
            odds = exp(np.float64(rising[j, i]))
            low, high = below[j, i], above[j, i] * odds
            inverse = 1 / ((low + odds) * (1 + high))
            rising[j, i], falling[j, i] = high * odds * inverse, low * inverse
            level[j, i], both[j, i] = (odds + low * high) * inverse, low * high * inverse
            likelihoods[i] *= gaps[j, i] * odds * inverse
        for i in range(TILE):
            if likelihoods[i] < 1e-100 or j == n_items - 1:
                logs[i], likelihoods[i] = logs[i] + math.log(likelihoods[i]), 1.0


@part
def _weigh(
    slopes: Floats, terms: Floats, offsets: Floats, odds: Floats, mass: Floats, recent: Floats
) -> None:
    """Multiply the `mass` of a pair of nodes by their likelihoods over that at the mode, and set `odds`."""
    n_items = len(odds)
    multiply(slopes, offsets, odds)
    # Where answers contradict each other, a long product would leave the range of single precision.
    divisors = np.ones((2, TILE))
    for first in range(0, n_items, 8):
        recent.fill(1.0)
        for j in range(first, min(first + 8, n_items)):
            for i in range(TILE):
                odds[j, i] = u = exp(odds[j, i])
                rising, falling, level, inverse = terms[0, j, i], terms[1, j, i], terms[2, j, i], ONE / u
                recent[0, i] *= level + rising * u + falling * inverse
                recent[1, i] *= level + rising * inverse + falling * u
        for i in range(TILE):
            divisors[0, i] *= recent[0, i]
            divisors[1, i] *= recent[1, i]
    for i in range(TILE):
        mass[0, i] /= divisors[0, i]
        mass[1, i] /= divisors[1, i]


@part
def _moments(mode: Floats, offsets: Floats, mass: Floats, moments: Floats) -> None:
    """Set the posterior means, and the second moments below them."""
    n_pairs, n_dimensions, _ = offsets.shape
    moments.fill(0.0)
    for p in range(n_pairs):
        for a in range(n_dimensions):
            for i in range(TILE):
                moments[0, a, i] += (mass[p, 0, i] - mass[p, 1, i]) * offsets[p, a, i]
            for b in range(a + 1):
                for i in range(TILE):
                    moments[1 + a, b, i] += (
                        (mass[p, 0, i] + mass[p, 1, i]) * offsets[p, a, i] * offsets[p, b, i]
                    )
    for a in range(n_dimensions):
        for b in range(a + 1):
            for i in range(TILE):
                moments[1 + a, b, i] += (
                    mode[a, i] * (mode[b, i] + moments[0, b, i]) + moments[0, a, i] * mode[b, i]
                )
                moments[1 + b, a, i] = moments[1 + a, b, i]
    for a in range(n_dimensions):
        for i in range(TILE):
            moments[0, a, i] += mode[a, i]


@part
def _gradients(
    terms: Floats, mode: Floats, offsets: Floats, odds: Floats, mass: Floats, gradients: Floats, pull: Floats
) -> None:
    """Set each item's `gradients` to their means over the nodes."""
    n_pairs, n_dimensions, _ = offsets.shape
    gradients.fill(0.0)
    for j in range(len(gradients)):
        for p in range(n_pairs):
            for i in range(TILE):
                u, rising, falling, level = odds[p, j, i], terms[0, j, i], terms[1, j, i], terms[2, j, i]
                inverse = ONE / u
                ahead = mass[p, 0, i] / (level + rising * u + falling * inverse)
                behind = mass[p, 1, i] / (level + rising * inverse + falling * u)
                both = terms[3, j, i] * (ahead + behind)
                gradients[j, 0, i] += both + falling * (ahead * inverse + behind * u)
                gradients[j, 1, i] += both + rising * (ahead * u + behind * inverse)
                pull[i] = falling * (ahead * inverse - behind * u) - rising * (ahead * u - behind * inverse)
            for a in range(n_dimensions):
                for i in range(TILE):
                    gradients[j, 2 + a, i] += pull[i] * offsets[p, a, i]
        for a in range(n_dimensions):
            for i in range(TILE):
                gradients[j, 2 + a, i] += (gradients[j, 0, i] - gradients[j, 1, i]) * mode[a, i]


@kernel
def integrate(
    cells: Ints,
    tables: Floats,
    slopes: Floats,
    modes: Floats,
    roots: Floats,
    points: Floats,
    first_variant: int,
    weights: Floats,
    space: tuple[Floats, ...],
    log_likelihoods: Floats,
    moments: Floats,
    gradients: Floats,
) -> None:
    """Fill the last three arrays, with a rule that is centred and scaled on each row's posterior.

    `tables` has each cell's below, above and gap. `modes` and `roots` are those of `posterior_modes`.
    `points` is variants × pairs × dimensions, and the rows take the variants in turn, from `first_variant`.
    `weights` are the rule's, over the standard normal density.
    The outputs have tiles on their first axis and a tile's rows on their last. The last row fills its tile.
    `moments` has the posterior mean, then the second moments. `gradients` has, for
    all items or for none, the posterior means of the log-likelihood's derivatives by d, by −d′ and by the
    slopes.
    """
    (n_items, n_dimensions), n_pairs = slopes.shape, len(weights)
    own, work, odds, offsets, mass, by_row = space
    sums, spare = by_row[0], by_row[1]
    for tile in range(len(log_likelihoods)):
        mode, root = modes[tile], roots[tile]
        for j in range(n_items):
            for i in range(TILE):
                cell = np.uint64(cells[min(tile * TILE + i, len(cells) - 1), j])
                own[0, j, i], own[1, j, i], own[2, j, i] = tables[0, cell], tables[1, cell], tables[2, cell]
        for i in range(TILE):
            variant = (first_variant + tile * TILE + i) % len(points)
            for p in range(n_pairs):
                for a in range(n_dimensions):
                    offsets[p, a, i] = points[variant, p, a]
        multiply(slopes, mode, work[0])
        _expand(own[0], own[1], own[2], work, log_likelihoods[tile])
        sums.fill(0.0)
        for p in range(n_pairs):
            solve_upper(root, offsets[p])
            for i in range(TILE):
                sums[1, i] = sums[2, i] = 0
            for a in range(n_dimensions):
                for i in range(TILE):
                    sums[1, i] -= offsets[p, a, i] * offsets[p, a, i] * HALF
                    sums[2, i] += offsets[p, a, i] * mode[a, i]
            for i in range(TILE):
                mass[p, 0, i] = weights[p] * exp(sums[1, i] - sums[2, i])
                mass[p, 1, i] = weights[p] * exp(sums[1, i] + sums[2, i])
            _weigh(slopes, work, offsets[p], odds[p % len(odds)], mass[p], spare)
            for i in range(TILE):
                sums[0, i] += mass[p, 0, i] + mass[p, 1, i]
        for p in range(n_pairs):
            for side in range(2):
                for i in range(TILE):
                    mass[p, side, i] /= sums[0, i]
        for i in range(TILE):
            for a in range(n_dimensions):
                sums[0, i] /= root[a, a, i]
                log_likelihoods[tile, i] -= mode[a, i] ** 2 / 2
            log_likelihoods[tile, i] += math.log(sums[0, i])
        _moments(mode, offsets, mass, moments[tile])
        _gradients(work, mode, offsets, odds, mass, gradients[tile], spare[0])


@kernel
def tally(
    cells: Ints, weights: Floats, means: Floats, gradients: Floats, by_cell: Floats, curvatures: Floats
) -> None:
    """Add the rows to the sums `by_cell`, from the `gradients` of `integrate`, and set their `curvatures`.

    A cell stands for the threshold below it. Its sums are the gradient, the curvature, and the curvature
    times each of the posterior `means`. `curvatures` is rows × items, and has the weights in it.
    """
    for row in range(len(cells)):
        tile, i, weight = np.uint64(row // TILE), np.uint64(row % TILE), weights[row]
        for j in range(cells.shape[1]):
            own, above = np.uint64(cells[row, j]), np.uint64(cells[row, j] + 1)
            up, down = gradients[tile, j, 0, i], gradients[tile, j, 1, i]
            lower, upper = weight * up * (1 - up), weight * down * (1 - down)
            curvatures[row, j] = lower + upper
            by_cell[own, 0] += weight * up
            by_cell[above, 0] -= weight * down
            by_cell[own, 1] += lower
            by_cell[above, 1] += upper
            for a in range(means.shape[1]):
                by_cell[own, 2 + a] += lower * means[row, a]
                by_cell[above, 2 + a] += upper * means[row, a]
