"""The kernels of the graded response model: each respondent's posterior, by adaptive quadrature.

With η = slopes · θ, an answer's probability is σ(η + d) − σ(η + d′), for the intercepts d and d′ of the
thresholds below and above it. That is gap · (1 − up) · (1 − down), where gap = 1 − e^(d′ − d),
up = below / (below + e^η), down = above / (above + e^−η), below = e^−d and above = e^d′. The lowest answer
has below = 0, the highest has above = 0, and a missing one has both.

Rows are worked on in tiles, and are the last axis of every array, so that the inner loops vectorise however
few the items and nodes are. Nodes come in pairs on either side of the mode, which share one exponential.
The loops run in the precision of the rule's points.
"""

import math
from typing import Any

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel, part

TILE = 64
# Python's own numbers would turn single precision into double. These are exact in both.
_HALF, _ONE, _MOST = np.float32(0.5), np.float32(1), np.float32(64)
_LN2, _LN2_REST = np.float32(math.log(2)), np.float32(math.log(2) - float(np.float32(math.log(2))))
_SERIES = tuple(np.float32(math.perm(9, k)) for k in range(10))


@kernel
def _exp(x: Any) -> Any:
    """e^x for x within ±64, as 2^k times a series. Unlike the library's, this one vectorises."""
    x = min(max(x, -_MOST), _MOST)
    k = np.rint(x / _LN2)
    x, total = x - k * _LN2 - k * _LN2_REST, _ONE
    for n in range(1, 10):
        total = total * x + _SERIES[n]
    return total / _SERIES[9] * np.int32((np.int32(k) + 127) << 23).view(np.float32)


def tiles(*shape: int, dtype: type) -> Floats:
    """An empty array of `shape` × `TILE`. It starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * TILE
    room: Floats = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(*shape, TILE)


def workspace(
    n_items: int, n_dimensions: int, n_pairs: int, with_gradients: bool, dtype: type
) -> tuple[Floats, ...]:
    """The arrays in which `integrate` works. Making them in the kernel would add a second of compiling."""
    by_item = (3, n_items), (4, n_items), (n_pairs if with_gradients else 1, n_items)
    others = (2, n_dimensions), (n_dimensions, n_dimensions), (n_pairs, n_dimensions), (n_pairs, 2), (2, 3)
    return tuple(tiles(*shape, dtype=dtype) for shape in by_item + others)


@kernel
def _multiply(matrix: Floats, tile: Floats, out: Floats) -> None:
    """A matrix product. BLAS is no faster at this size, and rounds a row by its place in the tile."""
    n_terms = len(tile)
    for r in range(len(matrix)):
        for i in range(TILE):
            out[r, i] = matrix[r, 0] * tile[0, i]
        for k in range(1, n_terms - 3, 4):
            a, b, c, d = matrix[r, k], matrix[r, k + 1], matrix[r, k + 2], matrix[r, k + 3]
            for i in range(TILE):
                out[r, i] += a * tile[k, i] + b * tile[k + 1, i] + c * tile[k + 2, i] + d * tile[k + 3, i]
        for k in range(n_terms - (n_terms - 1) % 4, n_terms):
            a = matrix[r, k]
            for i in range(TILE):
                out[r, i] += a * tile[k, i]


@kernel
def _solve_upper(root: Floats, vectors: Floats) -> None:
    """Divide each row's vector by the transpose of its lower triangular `root`, in place."""
    for a in range(len(vectors) - 1, -1, -1):
        for i in range(TILE):
            vectors[a, i] /= root[a, a, i]
        for c in range(a):
            for i in range(TILE):
                vectors[c, i] -= root[a, c, i] * vectors[a, i]


@part
def _find_modes(
    below: Floats,
    above: Floats,
    slopes: Floats,
    axes: Floats,
    products: Floats,
    mode: Floats,
    root: Floats,
    work: Floats,
    step: Floats,
    length: Floats,
) -> None:
    """Set each posterior's `mode`, and the lower Cholesky factor `root` of its curvature there."""
    n_items, n_dimensions = slopes.shape
    eta, gradient, curvature, change = work[0], work[1], work[2], work[3]
    mode.fill(0.0)
    eta.fill(0.0)
    for _ in range(100):
        for j in range(n_items):
            for i in range(TILE):
                odds = _exp(eta[j, i])
                up, down = below[j, i] / (below[j, i] + odds), above[j, i] / (above[j, i] + _ONE / odds)
                gradient[j, i], curvature[j, i] = up - down, up * (_ONE - up) + down * (_ONE - down)
        for a in range(n_dimensions):
            _multiply(products[a, : a + 1], curvature, root[a])
        _multiply(axes, gradient, step)
        for a in range(n_dimensions):
            for i in range(TILE):
                root[a, a, i] = math.sqrt(_ONE + root[a, a, i])
                step[a, i] = (step[a, i] - mode[a, i]) / root[a, a, i]
            for b in range(a + 1, n_dimensions):
                for i in range(TILE):
                    root[b, a, i] /= root[a, a, i]
                    step[b, i] -= root[b, a, i] * step[a, i]
                for c in range(a + 1, b + 1):
                    for i in range(TILE):
                        root[b, c, i] -= root[b, a, i] * root[c, a, i]
        _solve_upper(root, step)
        _multiply(slopes, step, change)
        length.fill(0.0)
        for j in range(n_items):
            for i in range(TILE):
                length[i] = max(length[i], abs(change[j, i]))
        n_moving = 0
        for i in range(TILE):
            # A whole Newton step goes uphill if it moves no logit by more than 1; see `logit.safe_length`.
            # A row waits before its last step, so that it ends alike however long the others take.
            spread = length[i]
            length[i] = max(1.0, math.log1p(spread)) / spread if spread > 1.7 else 1 / max(1.0, spread)
            length[i] *= spread >= 1e-3
            n_moving += spread >= 1e-3
        for a in range(n_dimensions):
            for i in range(TILE):
                mode[a, i] += step[a, i] * (length[i] if n_moving else _ONE)
        _multiply(slopes, mode, eta)
        if not n_moving:
            break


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
            odds = _exp(np.float64(rising[j, i]))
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
    _multiply(slopes, offsets, odds)
    # Where answers contradict each other, a long product would leave the range of single precision.
    divisors = np.ones((2, TILE))
    for first in range(0, n_items, 8):
        recent.fill(1.0)
        for j in range(first, min(first + 8, n_items)):
            for i in range(TILE):
                odds[j, i] = u = _exp(odds[j, i])
                rising, falling, level, inverse = terms[0, j, i], terms[1, j, i], terms[2, j, i], _ONE / u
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
                inverse = _ONE / u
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
    axes: Floats,
    products: Floats,
    points: Floats,
    first_variant: int,
    weights: Floats,
    space: tuple[Floats, ...],
    log_likelihoods: Floats,
    moments: Floats,
    gradients: Floats,
) -> None:
    """Fill the last three arrays, with a rule that is centred and scaled on each row's posterior.

    `tables` has each cell's below, above and gap. `axes` is the transpose of `slopes`, and `products`
    is dimensions × dimensions × items.
    `points` is variants × pairs × dimensions, and the rows take the variants in turn, from `first_variant`.
    `weights` are the rule's, over the standard normal density.
    The outputs have tiles on their first axis and a tile's rows on their last. The last row fills its tile.
    `moments` has the posterior mean, then the second moments. `gradients` has, for
    all items or for none, the posterior means of the log-likelihood's derivatives by d, by −d′ and by the
    slopes.
    """
    (n_items, n_dimensions), n_pairs = slopes.shape, len(weights)
    own, work, odds, vectors, root, offsets, mass, by_row = space
    mode, step, sums, spare = vectors[0], vectors[1], by_row[0], by_row[1]
    for tile in range(len(log_likelihoods)):
        for j in range(n_items):
            for i in range(TILE):
                cell = np.uint64(cells[min(tile * TILE + i, len(cells) - 1), j])
                own[0, j, i], own[1, j, i], own[2, j, i] = tables[0, cell], tables[1, cell], tables[2, cell]
        for i in range(TILE):
            variant = (first_variant + tile * TILE + i) % len(points)
            for p in range(n_pairs):
                for a in range(n_dimensions):
                    offsets[p, a, i] = points[variant, p, a]
        _find_modes(own[0], own[1], slopes, axes, products, mode, root, work, step, spare[0])
        _expand(own[0], own[1], own[2], work, log_likelihoods[tile])
        sums.fill(0.0)
        for p in range(n_pairs):
            _solve_upper(root, offsets[p])
            for i in range(TILE):
                sums[1, i] = sums[2, i] = 0
            for a in range(n_dimensions):
                for i in range(TILE):
                    sums[1, i] -= offsets[p, a, i] * offsets[p, a, i] * _HALF
                    sums[2, i] += offsets[p, a, i] * mode[a, i]
            for i in range(TILE):
                mass[p, 0, i] = weights[p] * _exp(sums[1, i] - sums[2, i])
                mass[p, 1, i] = weights[p] * _exp(sums[1, i] + sums[2, i])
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
