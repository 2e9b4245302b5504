"""Ordinal coefficients between respondents, over the items that both answered.

Every coefficient is given as three whole numbers (s, a, b), and equals s / √(a·b). `a` is 0 where the
first respondent gave one answer to all the shared items, and `b` likewise for the second.
"""

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.core.jit import kernel

COEFFICIENTS = ("kendall", "gamma", "somers", "tau_c", "spearman")
_GAMMA, _SOMERS, _TAU_C, _SPEARMAN = 1, 2, 3, 4

Terms = tuple[Floats, Floats, Floats]


def own_levels(profiles: Floats) -> Ints:
    """Each respondent's answers as 1, 2, … from their lowest to their highest, and 0 where missing."""
    order = np.argsort(profiles, axis=1)
    ascending = np.take_along_axis(profiles, order, axis=1)
    steps = np.cumsum(np.diff(ascending, axis=1, prepend=-np.inf) > 0, axis=1)
    levels = np.empty(profiles.shape, dtype=np.uint32)
    np.put_along_axis(levels, order, np.where(np.isnan(ascending), 0, steps), axis=1)
    return levels


def pair_signs(profiles: Floats) -> Terms:
    """For each pair of items: the sign of the answers' difference, whether it is not 0, whether it exists."""
    # Single precision is twice as fast, and holds sums of signs exactly.
    first, second = np.triu_indices(profiles.shape[1], 1)
    by_item = np.ascontiguousarray(profiles.T)
    answered = ~np.isnan(by_item)
    above = np.concatenate([by_item[j] > by_item[j + 1 :] for j in range(len(by_item))])
    below = np.concatenate([by_item[j] < by_item[j + 1 :] for j in range(len(by_item))])
    signs, untied, defined = above.view(np.int8) - below, above | below, answered[first] & answered[second]
    return signs.astype(np.float32).T, untied.astype(np.float32).T, defined.astype(np.float32).T


def kendall_by_product(first: Terms, second: Terms) -> Terms:
    """τb as the cosine of two respondents' `pair_signs`."""

    def untied_among_shared(untied: Floats, defined: Floats) -> Floats:
        return untied.sum(axis=1, keepdims=True) if defined.min() == 1 else untied @ defined.T

    return (
        first[0] @ second[0].T,
        untied_among_shared(first[1], second[2]),
        untied_among_shared(second[1], first[2]).T,
    )


def coefficient_by_table(first: Ints, second: Ints, name: str) -> Terms:
    """Any coefficient, from the cross-table of two respondents' `own_levels`. Time is linear in the items."""
    terms = np.empty((3, len(first), len(second)))
    table = np.empty((int(first.max()) + 1, int(second.max()) + 1), dtype=np.int64)
    margins = np.empty((3, max(table.shape)), dtype=np.int64)
    _cross_tables(first, second, COEFFICIENTS.index(name), table, margins, terms)
    return terms[0], terms[1], terms[2]


def cosine(terms: Terms) -> Floats:
    """s / √(a·b), or NaN for 0 / 0.

    The one rounded step before the root is a division of whole numbers. So equal coefficients come out
    exactly equal, and stay tied.
    """
    s, a, b = terms
    ratio = np.square(s, dtype=float)
    with np.errstate(invalid="ignore"):
        ratio /= np.multiply(a, b, dtype=float)
    return np.copysign(np.sqrt(ratio, out=ratio), s, out=ratio)


@kernel
def _cross_tables(
    first: Ints, second: Ints, coefficient: int, table: Ints, margins: Ints, terms: Floats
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
