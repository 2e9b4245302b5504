"""Two-way tables of pairs of items, in a form for ratings and in a form for measurements.

Both offer the same few sums, from which `coefficients` builds everything. Every array has one entry for
each cell, or broadcasts to that. `shares` are the cells' shares of their table's weight. Side 0 is the rows'
item, and side 1 the columns'.
"""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class FullTables:
    """Many small tables: pairs × rows × columns."""

    shares: Floats

    def total(self, values: Floats) -> Floats:
        return values.sum(axis=(1, 2), keepdims=True)

    def tied(self, values: Floats, side: int) -> Floats:
        """The sum over the cells that have the same answer on this side."""
        return values.sum(axis=2 - side, keepdims=True)

    def ranked(self, values: Floats, side: int) -> Floats:
        """The sum over the cells with a lower answer on this side, less that over those with a higher."""
        return _lower_less_higher(self.tied(values, side), 1 + side)

    def concordance(self) -> Floats:
        """The share of the table that is concordant with each cell, less the share that is discordant."""
        return _lower_less_higher(_lower_less_higher(self.shares, 1), 2)


@dataclass(frozen=True, eq=False)
class OccupiedCells:
    """One large table, as a list of the cells that hold somebody. `codes` is sides × cells."""

    shares: Floats
    codes: Ints

    def total(self, values: Floats) -> Floats:
        return values.sum(keepdims=True)

    def tied(self, values: Floats, side: int) -> Floats:
        return np.bincount(self.codes[side], values).astype(float)[self.codes[side]]

    def ranked(self, values: Floats, side: int) -> Floats:
        return _lower_less_higher(np.bincount(self.codes[side], values).astype(float), 0)[self.codes[side]]

    def concordance(self) -> Floats:
        """In n log² n steps: two rows are compared once, at the highest bit in which their codes differ."""
        rows, columns = self.codes if self.codes[0].max() < self.codes[1].max() else self.codes[::-1]
        width, result = int(columns.max()) + 1, np.zeros(len(rows))
        for bit in range(int(rows.max()).bit_length()):
            block, upper = rows >> (bit + 1), (rows >> bit) & 1
            keys, place = np.unique(block * width + columns, return_inverse=True)
            for half, sign in ((0, 1), (1, -1)):
                # Among the cells of one half, the lower less the higher columns within each block.
                own = np.bincount(place, self.shares * (upper == half))
                in_block = np.bincount(keys // width, own)
                before = (np.cumsum(in_block) - in_block)[keys // width]
                balance = 2 * (np.cumsum(own) - before) - own - in_block[keys // width]
                result += sign * (upper != half) * balance[place]
        return result


TwoWay = FullTables | OccupiedCells


def _lower_less_higher(values: Floats, axis: int) -> Floats:
    return 2 * np.cumsum(values, axis) - values - values.sum(axis, keepdims=True)
