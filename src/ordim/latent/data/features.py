"""The two products of an E step: coefficients times each row's features, and the features' sums by class.

Coefficients are … × features, and members are … × rows. Features that are 0 or 1 are not multiplied out.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.jit import kernel
from ordim.latent.data.cells import first_cells

_WIDTH = 16


def weigh(coefficients: Floats, features: Floats) -> Floats:
    """The coefficients times features × rows, as one product."""
    flat = coefficients.reshape(math.prod(coefficients.shape[:-1]), len(features)).astype(
        features.dtype, copy=False
    )
    return (flat @ features).reshape(*coefficients.shape[:-1], features.shape[1])


def add_features(members: Floats, features: Floats) -> Floats:
    """The sum of each feature in each class."""
    return weigh(members, features.T).astype(np.float64, copy=False)


def class_sizes(members: Floats) -> Floats:
    """… × 1. A product is several times as fast as NumPy's sum."""
    return add_features(members, np.ones((1, members.shape[-1]), members.dtype))


def has_blank(answers: Answers) -> Bools:
    found = np.empty(answers.n_rows, bool)
    _find_blanks(np.ascontiguousarray(answers.codes), found)
    return found


def cell_weights(answers: Answers) -> Floats:
    """`Answers.margins`, end to end. Every streamed pass needs them, and that method must not load Numba."""
    sums, firsts = np.zeros(answers.sizes.sum() + 1), first_cells(answers.sizes)
    _add_cells(np.ascontiguousarray(answers.codes), firsts, np.array(answers.weights, float), sums)
    return sums[:-1]


@kernel
def _find_blanks(codes: Ints, found: Bools) -> None:
    for i in range(len(codes)):
        n_blanks = 0
        for j in range(codes.shape[1]):
            n_blanks += codes[i, j] < 0
        found[i] = n_blanks > 0


@kernel
def _add_cells(codes: Ints, firsts: Ints, weights: Floats, sums: Floats) -> None:
    """The blanks go to the last of the `sums`."""
    for i in range(len(codes)):
        for j in range(len(firsts)):
            sums[np.uint64(firsts[j] + codes[i, j] if codes[i, j] >= 0 else len(sums) - 1)] += weights[i]


@dataclass(frozen=True, eq=False)
class Answered:
    """Whether each item was answered. That takes no product in the complete rows that come first."""

    n_complete: int
    others: Floats

    @classmethod
    def of(cls, answers: Answers, dtype: type) -> Self:
        n_complete = int(np.argmax(np.append(has_blank(answers), True)))
        return cls(n_complete, (answers.codes[n_complete:].T >= 0).astype(dtype, order="C"))

    def added_to(self, sums: Floats, coefficients: Floats) -> Floats:
        """The `sums`, to which each row's coefficients are added in place."""
        sums[..., : self.n_complete] += coefficients.sum(axis=-1, keepdims=True).astype(sums.dtype)
        if self.others.size:
            sums[..., self.n_complete :] += weigh(coefficients, self.others)
        return sums

    def counts(self, members: Floats) -> Floats:
        complete, others = members[..., : self.n_complete], members[..., self.n_complete :]
        return class_sizes(complete) + add_features(others, self.others)


@dataclass(frozen=True, eq=False)
class ChosenCells:
    """Whether each cell was chosen, as lists: row i has the `cells` from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    cells: Ints
    n_cells: int
    dtype: type

    @classmethod
    def of(cls, answers: Answers, dtype: type = np.float64) -> Self:
        sizes = answers.sizes
        return cls(*_chosen(np.ascontiguousarray(answers.codes), first_cells(sizes)), int(sizes.sum()), dtype)

    @cached_property
    def _by_cell(self) -> tuple[Ints, Ints]:
        return _transposed(self.starts, self.cells, self.n_cells)

    def weigh(self, coefficients: Floats) -> Floats:
        assert coefficients.shape[-1] == self.n_cells  # The kernel checks no bounds.
        return self._sums(coefficients, self.starts, self.cells)

    def counts(self, members: Floats) -> Floats:
        return self._sums(members, *self._by_cell).astype(np.float64, copy=False)

    def _sums(self, amounts: Floats, starts: Ints, picks: Ints) -> Floats:
        flat: Floats = np.ascontiguousarray(amounts, self.dtype).reshape(-1, amounts.shape[-1])
        return sum_columns(flat, starts, picks).reshape(*amounts.shape[:-1], len(starts) - 1)


@kernel
def _chosen(codes: Ints, firsts: Ints) -> tuple[Ints, Ints]:
    starts, cells, end = np.zeros(len(codes) + 1, np.int64), np.empty(codes.size, np.int32), 0
    for i in range(len(codes)):
        for j in range(len(firsts)):
            cells[end] = firsts[j] + codes[i, j]
            end += codes[i, j] >= 0
        starts[i + 1] = end
    return starts, cells[:end]


@kernel
def _transposed(starts: Ints, cells: Ints, n_cells: int) -> tuple[Ints, Ints]:
    """The rows of each cell, from the cells of each row."""
    ends, rows = np.zeros(n_cells + 2, np.int64), np.empty(len(cells), np.int32)
    for cell in cells:
        ends[cell + 2] += 1
    for cell in range(n_cells):
        ends[cell + 2] += ends[cell + 1]
    for i in range(len(starts) - 1):
        for cell in cells[starts[i] : starts[i + 1]]:
            rows[ends[cell + 1]] = i
            ends[cell + 1] += 1
    return ends[:-1], rows


@intrinsic
def _sum_lines(_: Any, lines: Any, picks: Any, first: Any, last: Any, total: Any) -> Any:
    """Set `total` to the sum of the `lines` of `_WIDTH` numbers that `picks[first:last]` name.

    Numba vectorises only long loops, and keeps their sums in memory. Here they stay in a register.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        table, places, out = (
            context.make_array(signature.args[k])(context, builder, values[k]).data for k in (0, 1, 4)
        )
        line = ir.VectorType(context.get_value_type(lines.dtype), _WIDTH)
        table, running = (
            builder.bitcast(table, line.as_pointer()),
            cgutils.alloca_once_value(builder, line(None)),
        )
        with cgutils.for_range(builder, values[3], values[2]) as loop:
            place = builder.load(builder.gep(places, [loop.index]))
            picked = builder.load(builder.gep(table, [place]), align=4)
            builder.store(builder.fadd(builder.load(running), picked, flags=["reassoc"]), running)
        builder.store(builder.load(running), builder.bitcast(out, line.as_pointer()), align=4)

    return types.void(lines, picks, types.intp, types.intp, total), build


@kernel
def sum_columns(amounts: Floats, starts: Ints, picks: Ints) -> Floats:
    """Column i of the result is the sum of the columns `picks[starts[i]:starts[i + 1]]` of `amounts`."""
    n_rows, n_columns = amounts.shape
    sums, total = np.empty((n_rows, len(starts) - 1), amounts.dtype), np.empty(_WIDTH, amounts.dtype)
    room = np.zeros((n_columns + 1) * _WIDTH, amounts.dtype)
    lines = room[-np.int64(room.ctypes.data) % 64 // room.itemsize :]  # No line straddles two of the cache's.
    for first in range(0, n_rows, _WIDTH):
        part, part_sums = amounts[first : first + _WIDTH], sums[first : first + _WIDTH]
        for c in range(n_columns):
            for k in range(len(part)):
                lines[c * _WIDTH + k] = part[k, c]
        for i in range(len(starts) - 1):
            _sum_lines(lines, picks, starts[i], starts[i + 1], total)  # type: ignore[call-arg]
            for k in range(len(part)):
                part_sums[k, i] = total[k]
    return sums
