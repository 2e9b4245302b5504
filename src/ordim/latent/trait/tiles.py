"""Arithmetic on tiles of rows.

Rows are the last axis of every array, so that the inner loops vectorise however few the items and nodes are.
"""

import math
from typing import Any

import numpy as np

from ordim.core.arrays import Floats
from ordim.core.jit import kernel

TILE = 64
# Python's own numbers would turn single precision into double. These are exact in both.
HALF, ONE, _MOST = np.float32(0.5), np.float32(1), np.float32(64)
_LN2, _LN2_REST = np.float32(math.log(2)), np.float32(math.log(2) - float(np.float32(math.log(2))))
_SERIES = tuple(np.float32(math.perm(9, k)) for k in range(10))


@kernel
def exp(x: Any) -> Any:
    """e^x for x within ±64, as 2^k times a series. Unlike the library's, this one vectorises."""
    x = min(max(x, -_MOST), _MOST)
    k = np.rint(x / _LN2)
    x, total = x - k * _LN2 - k * _LN2_REST, ONE
    for n in range(1, 10):
        total = total * x + _SERIES[n]
    return total / _SERIES[9] * np.int32((np.int32(k) + 127) << 23).view(np.float32)


def tiles(*shape: int, dtype: type) -> Floats:
    """An empty array of `shape` × `TILE`. It starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * TILE
    room: Floats = np.empty(size + 16, dtype)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size].reshape(*shape, TILE)


@kernel
def multiply(matrix: Floats, tile: Floats, out: Floats) -> None:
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
def solve_upper(root: Floats, vectors: Floats) -> None:
    """Divide each row's vector by the transpose of its lower triangular `root`, in place."""
    for a in range(len(vectors) - 1, -1, -1):
        for i in range(TILE):
            vectors[a, i] /= root[a, a, i]
        for c in range(a):
            for i in range(TILE):
                vectors[c, i] -= root[a, c, i] * vectors[a, i]


def untiled(output: Floats, n_rows: int) -> Floats:
    """An array of tiles × … × `TILE`, with the rows first."""
    return np.moveaxis(output, -1, 1).astype(float, order="C").reshape(-1, *output.shape[1:-1])[:n_rows]
