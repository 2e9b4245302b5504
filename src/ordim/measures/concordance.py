"""Ordinal coefficients between respondents, over the items that both answered.

Every coefficient is given as three whole numbers (s, a, b), and equals s / √(a·b). `a` is 0 where the
first respondent gave one answer to all the shared items, and `b` likewise for the second.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel

COEFFICIENTS = ("kendall", "gamma", "somers", "tau_c", "spearman")
_GAMMA, _SOMERS, _TAU_C, _SPEARMAN = 1, 2, 3, 4

Terms = Ints
"""s, a and b, each for all pairs of a first and a second set of respondents."""


def own_levels(profiles: Floats) -> Ints:
    """Each respondent's answers as 1, 2, … from their lowest to their highest, and 0 where missing."""
    order = np.argsort(profiles, axis=1)
    ascending = np.take_along_axis(profiles, order, axis=1)
    steps = np.cumsum(np.diff(ascending, axis=1, prepend=-np.inf) > 0, axis=1)
    levels = np.empty(profiles.shape, dtype=np.uint32)
    np.put_along_axis(levels, order, np.where(np.isnan(ascending), 0, steps), axis=1)
    return levels


def pair_signs(profiles: Floats, involving: Ints | None = None) -> Ints:
    """For each pair of items: whether the first answer is the higher, whether they differ, and whether
    both exist. These are bits, 64 to a word, in an array of respondents by words by the three.

    With `involving`, only the pairs that have one of those items count.
    """
    pairs = np.array(np.tril_indices(profiles.shape[1], -1))
    pairs = pairs if involving is None else pairs.compress(np.isin(pairs, involving).any(axis=0), axis=1)
    signs = np.zeros((3, -(-pairs.shape[1] // 64), len(profiles)), dtype=np.uint64)
    _set_signs(np.array(profiles.T, float, order="C"), pairs, signs)
    return signs.T


def n_words(n_items: int) -> int:
    return -(-n_items * (n_items - 1) // 128)


def kendall_by_product(first: Ints, second: Ints) -> Terms:
    """τb as the cosine of two respondents' `pair_signs`: a matrix product that takes 64 signs at a step."""
    terms = np.zeros((3, len(first), len(second)), dtype=np.int64)
    _multiply_signs(np.ascontiguousarray(first.T), np.ascontiguousarray(second.T), terms)
    return terms


def coefficient_by_table(first: Ints, second: Ints, name: str) -> Terms:
    """Any coefficient, from the cross-table of two respondents' `own_levels`. Time is linear in the items."""
    terms = np.empty((3, len(first), len(second)), dtype=np.int64)
    table = np.empty((int(first.max()) + 1, int(second.max()) + 1), dtype=np.int64)
    margins = np.empty((3, max(table.shape)), dtype=np.int64)
    _cross_tables(first, second, COEFFICIENTS.index(name), table, margins, terms)
    return terms


def cosine(terms: Terms) -> Floats:
    """s / √(a·b), or NaN for 0 / 0.

    The one rounded step before the root is a division of whole numbers. So equal coefficients come out
    exactly equal, and stay tied.
    """
    out = np.empty(terms.shape[1:])
    _cosines(out.ravel(), *terms.reshape(3, -1))
    return out


def _count_bits(_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_bits: Any = intrinsic(_count_bits)


@kernel
def _set_signs(by_item: Floats, pairs: Ints, signs: Ints) -> None:
    for pair in range(pairs.shape[1]):
        word, bit = pair // 64, np.uint64(pair % 64)
        first, second = by_item[pairs[0, pair]], by_item[pairs[1, pair]]
        for i in range(len(first)):
            gap = first[i] - second[i]
            signs[0, word, i] |= np.uint64(gap > 0) << bit
            signs[1, word, i] |= np.uint64(abs(gap) > 0) << bit
            signs[2, word, i] |= np.uint64(gap == gap) << bit


@kernel
def _cosines(out: Floats, s: Ints, a: Ints, b: Ints) -> None:
    for k in range(len(out)):
        net = float(s[k])
        out[k] = np.copysign(np.sqrt(net * net / (float(a[k]) * float(b[k]))), net)


@kernel
def _multiply_signs(first: Ints, second: Ints, terms: Terms) -> None:
    for i in range(first.shape[2]):
        net, own_untied, their_untied = terms[0, i], terms[1, i], terms[2, i]
        for word in range(first.shape[1]):
            higher, untied, known = first[0, word, i], first[1, word, i], first[2, word, i]
            for j in range(len(net)):
                both = untied & second[1, word, j]
                net[j] += _bits(both) - 2 * _bits(both & (higher ^ second[0, word, j]))
                own_untied[j] += _bits(untied & second[2, word, j])
                their_untied[j] += _bits(known & second[1, word, j])


@kernel
def _cross_tables(
    first: Ints, second: Ints, coefficient: int, table: Ints, margins: Ints, terms: Terms
) -> None:
    n_rows, n_columns = table.shape
    rows, columns, earlier = margins[0], margins[1], margins[2]
    for i in range(len(first)):
        for j in range(len(second)):
            table.fill(0)
            margins.fill(0)
            for item in range(first.shape[1]):
                table[first[i, item], second[j, item]] += 1

            # Row and column 0 hold the missing answers, and are passed over.
            n = net = tied_in_both = 0
            for r in range(1, n_rows):
                left = in_row = 0
                for c in range(1, n_columns):
                    cell = table[r, c]
                    net += cell * (2 * left + columns[c] - n)
                    tied_in_both += cell * (cell - 1) // 2
                    left += columns[c]
                    columns[c] += cell
                    in_row += cell
                rows[r] = in_row
                n += in_row

            pairs = n * (n - 1) // 2
            a, used_rows, row_spread = _margin_sums(rows, n)
            b, used_columns, column_spread = _margin_sums(columns, n)
            varies_a, varies_b = a > 0, b > 0
            if coefficient == _GAMMA:
                a = b = a + b - pairs + tied_in_both
            elif coefficient == _SOMERS:
                net, a, b = 2 * net, a + b, a + b
            elif coefficient == _TAU_C:
                side = min(used_rows, used_columns)
                net, a, b = 2 * side * net, n * n * (side - 1), n * n * (side - 1)
            elif coefficient == _SPEARMAN:
                for c in range(1, n_columns):
                    earlier[c] = earlier[c - 1] + columns[c - 1]
                net = before = 0
                for r in range(1, n_rows):
                    for c in range(1, n_columns):
                        net += table[r, c] * (2 * before + rows[r] - n) * (2 * earlier[c] + columns[c] - n)
                    before += rows[r]
                a, b = row_spread, column_spread
            terms[0, i, j] = net
            terms[1, i, j] = max(a, 1) * varies_a
            terms[2, i, j] = max(b, 1) * varies_b


@kernel
def _margin_sums(margin: Ints, n: int) -> tuple[int, int, int]:
    """The untied pairs, the levels in use, and the sum of squares of the doubled, centred mid-ranks."""
    untied = used = spread = before = 0
    for count in margin:
        untied += count * before
        used += count > 0
        spread += count * (2 * before + count - n) ** 2
        before += count
    return untied, used, spread
