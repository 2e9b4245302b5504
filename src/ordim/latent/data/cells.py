"""Cells: the categories of all items, end to end."""

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel


def first_cells(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def cell_items(sizes: Ints) -> Ints:
    """The item of each cell."""
    return np.repeat(np.arange(len(sizes)), sizes)


def within_items(amounts: Floats, sizes: Ints) -> Floats:
    """Amounts, with cells on the last axis, as shares of their item's sum."""
    shares = np.array(amounts, float, order="C")
    assert shares.shape[-1] == sizes.sum()  # The kernel checks no bounds.
    _divide_by_sums(shares.reshape(-1, shares.shape[-1]), np.asarray(sizes, np.uint64))
    return shares


@kernel
def _divide_by_sums(amounts: Floats, sizes: Ints) -> None:
    for row in range(len(amounts)):
        start = np.uint64(0)
        for size in sizes:
            total = 0.0
            for k in range(size):
                total += amounts[row, start + k]
            for k in range(size):
                amounts[row, start + k] /= total
            start += size


def indicators(answers: Answers, dtype: type = np.float64) -> sparse.csr_array:
    """Rows × cells, with a 1 for each answer."""
    n_rows, n_items = answers.codes.shape
    cells = np.maximum(answers.codes, 0) + first_cells(answers.sizes).astype(np.int32)
    row_starts = np.arange(0, cells.size + 1, n_items, dtype=np.int32)
    entries: Floats = (answers.codes >= 0).astype(dtype).ravel()
    return sparse.csr_array((entries, cells.ravel(), row_starts), shape=(n_rows, answers.sizes.sum()))


def margins(answers: AnswerSource) -> Floats:
    """Each cell's share of its item's answers."""
    return within_items(np.concatenate(answers.margins()), answers.sizes)
