"""The two-way counts of all pairs of items (the Burt table).

The table has one row and one column for each category of each item, in order. A cell holds the weight
of those who gave both answers, so the diagonal holds the margins, and a missing answer is in no cell.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats, Ints, grouped
from ordim.core.jit import kernel
from ordim.core.memory import require_memory

_WORD = 64
_CELLS_PER_STACK = 30_000


def burt_table(answers: AnswerSource) -> Floats:
    """The weighted counts of all pairs of answers, over everybody who answered both items."""
    require_tables(answers.sizes, 3)
    return answers.total(lambda chunk: (count_pairs(chunk.codes, chunk.sizes, chunk.weights),))[0]


def require_tables(sizes: Ints, n_tables: int) -> None:
    """Refuse items whose counts cannot be held `n_tables` times."""
    n_categories = int(sizes.sum())
    require_memory(
        8.0 * n_tables * n_categories**2,
        f"Counting all pairs of the {n_categories:,} categories of {len(sizes):,} items",
        "Choose fewer items, or group the answers of those that have many.",
    )


def category_starts(sizes: Ints) -> Ints:
    """Where each item's categories begin in the table, and where the last ones end."""
    return np.concatenate(([0], np.cumsum(sizes))).astype(np.int64)


def count_pairs(codes: Ints, sizes: Ints, weights: Floats) -> Floats:
    """The Burt table of one chunk of rows.

    Rows of equal weight are packed 64 to a word, and counted by the bits that two categories share.
    Rows whose weight is too rare to repay a word are added one by one.
    """
    starts = category_starts(sizes)
    table = np.zeros((starts[-1], starts[-1]))
    codes = np.ascontiguousarray(codes, dtype=np.int32)
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(weights[rows], kind="stable")]
    distinct, n_rows = np.unique(weights[rows].astype(float), return_counts=True)
    n_words = -(-n_rows // _WORD)
    # A word visits every pair of categories, and a row every pair of items at about twice the cost.
    packs = 2 * n_rows > n_words * np.mean(sizes) ** 2
    packed = np.repeat(packs, n_rows)
    if packs.any():
        spare = n_words[packs] * _WORD - n_rows[packs]
        slots = np.arange(packed.sum()) + np.repeat(np.cumsum(spare) - spare, n_rows[packs])
        bits = np.zeros((n_words[packs].sum(), starts[-1]), dtype=np.uint64)
        _pack(codes, starts, rows[packed], slots, bits)
        _add_words(bits, np.repeat(distinct[packs], n_words[packs]), table)
    if not packs.all():
        loose = codes[rows[~packed]]
        # A missing answer points to a spare column, which saves a test in the innermost loop.
        positions = np.where(loose < 0, starts[-1], loose + starts[:-1]).astype(np.uint32)
        _add_rows(positions, starts, np.repeat(distinct[~packs], n_rows[~packs]), table)
    _mirror(table)
    return table


def item_pairs(sizes: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every pair of items once, in runs whose two-way tables have one shape and fit in a cache."""
    first, second = np.triu_indices(len(sizes), 1)
    shapes = sizes[first] * (sizes.max() + 1) + sizes[second]
    for pairs in grouped(shapes):
        cells = int(np.prod(sizes[first[pairs[:1]]] * sizes[second[pairs[:1]]]))
        step = max(1, _CELLS_PER_STACK // max(1, cells))
        for start in range(0, len(pairs) if cells else 0, step):
            yield first[pairs[start : start + step]], second[pairs[start : start + step]]


def categories_of(sizes: Ints, items: Ints) -> Ints:
    """The positions in the table of the categories of equally long items: items × categories."""
    return category_starts(sizes)[items, None] + np.arange(sizes[items[0]])


def two_way_tables(table: Floats, sizes: Ints, first: Ints, second: Ints) -> Floats:
    """The tables of one run of `item_pairs`: pairs × categories of the first × those of the second."""
    return table.take(
        len(table) * categories_of(sizes, first)[:, :, None] + categories_of(sizes, second)[:, None]
    )


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), generate


@kernel
def _pack(codes: Ints, starts: Ints, rows: Ints, slots: Ints, bits: Ints) -> None:
    for i in range(len(rows)):
        word, answers = bits[slots[i] // _WORD], codes[rows[i]]
        bit = np.uint64(1) << np.uint64(slots[i] % _WORD)
        for j in range(len(answers)):
            if answers[j] >= 0:
                word[np.uint64(starts[j] + answers[j])] |= bit


@kernel
def _add_words(bits: Ints, weights: Floats, table: Floats) -> None:
    """Add to the lower triangle."""
    for a in range(len(table)):
        counts = table[a]
        for w in range(len(bits)):
            word, own, weight = bits[w], bits[w, a], weights[w]
            for b in range(a + 1):
                counts[b] += weight * np.int32(_popcount(own & word[b]))  # type: ignore[call-arg]


@kernel
def _add_rows(positions: Ints, starts: Ints, weights: Floats, table: Floats) -> None:
    """Add to the lower triangle, one item at a time, so that its part of the table stays in the cache."""
    width = len(table)
    for j in range(positions.shape[1]):
        counts = np.zeros((starts[j + 1] - starts[j], width + 1))
        for i in range(len(positions)):
            answers, weight = positions[i], weights[i]
            if answers[j] < width:
                own = counts[answers[j] - starts[j]]
                for other in range(j + 1):
                    own[answers[other]] += weight
        for a in range(starts[j], starts[j + 1]):
            for b in range(a + 1):
                table[a, b] += counts[a - starts[j], b]


@kernel
def _mirror(table: Floats) -> None:
    for a in range(len(table)):
        for b in range(a):
            table[b, a] = table[a, b]
