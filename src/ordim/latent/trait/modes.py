"""The mode of each respondent's posterior in the graded response model, and its curvature there.

They only say where a quadrature rule is laid, so single precision is always enough.
"""

import math

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel, part
from ordim.latent.trait.tiles import ONE, TILE, exp, multiply, solve_upper, tiles


def posterior_modes(cells: Ints, tables: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Tiles of the modes, and of the curvatures' lower Cholesky factors. See `adaptive.integrate`."""
    (n_items, n_dimensions), n_tiles = slopes.shape, -(-len(cells) // TILE)
    own_tables, own, axes = (np.array(each, np.float32, order="C") for each in (tables, slopes, slopes.T))
    shapes = (n_tiles, n_dimensions), (n_tiles, n_dimensions, n_dimensions), (6, n_items), (n_dimensions,), ()
    modes, roots, *space = (tiles(*shape, dtype=np.float32) for shape in shapes)
    roots.fill(0)
    _find_modes(cells, own_tables, own, axes, axes[:, None] * axes, modes, roots, *space)
    return modes.astype(slopes.dtype, copy=False), roots.astype(slopes.dtype, copy=False)


@kernel
def _find_modes(
    cells: Ints,
    tables: Floats,
    slopes: Floats,
    axes: Floats,
    products: Floats,
    modes: Floats,
    roots: Floats,
    work: Floats,
    step: Floats,
    length: Floats,
) -> None:
    for tile in range(len(modes)):
        for j in range(len(slopes)):
            for i in range(TILE):
                cell = np.uint64(cells[min(tile * TILE + i, len(cells) - 1), j])
                work[0, j, i], work[1, j, i] = tables[0, cell], tables[1, cell]
        _climb(slopes, axes, products, modes[tile], roots[tile], work, step, length)


@part
def _climb(
    slopes: Floats,
    axes: Floats,
    products: Floats,
    mode: Floats,
    root: Floats,
    work: Floats,
    step: Floats,
    length: Floats,
) -> None:
    """Newton's method from 0, for one tile."""
    n_items, n_dimensions = slopes.shape
    below, above, eta, gradient, curvature, change = work[0], work[1], work[2], work[3], work[4], work[5]
    mode.fill(0.0)
    eta.fill(0.0)
    for _ in range(100):
        for j in range(n_items):
            for i in range(TILE):
                odds = exp(eta[j, i])
                up, down = below[j, i] / (below[j, i] + odds), above[j, i] / (above[j, i] + ONE / odds)
                gradient[j, i], curvature[j, i] = up - down, up * (ONE - up) + down * (ONE - down)
        for a in range(n_dimensions):
            multiply(products[a, : a + 1], curvature, root[a])
        multiply(axes, gradient, step)
        for a in range(n_dimensions):
            for i in range(TILE):
                root[a, a, i] = math.sqrt(ONE + root[a, a, i])
                step[a, i] = (step[a, i] - mode[a, i]) / root[a, a, i]
            for b in range(a + 1, n_dimensions):
                for i in range(TILE):
                    root[b, a, i] /= root[a, a, i]
                    step[b, i] -= root[b, a, i] * step[a, i]
                for c in range(a + 1, b + 1):
                    for i in range(TILE):
                        root[b, c, i] -= root[b, a, i] * root[c, a, i]
        solve_upper(root, step)
        multiply(slopes, step, change)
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
                mode[a, i] += step[a, i] * (length[i] if n_moving else ONE)
        multiply(slopes, mode, eta)
        if not n_moving:
            break
