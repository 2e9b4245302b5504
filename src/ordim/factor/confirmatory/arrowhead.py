"""Matrices over blocks of groups that are linked only by what all of them share.

Each block's own parameters are eliminated by themselves, so time and memory grow as the blocks do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dpstrf, dtrtri

from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint

# The share of a parameter's information that the others must leave, for it to be identified.
_OWN_INFORMATION = 1e-9


@dataclass(frozen=True, eq=False)
class Arrowhead:
    """The sum of one part for each block. The parts overlap in their first `n_rows` and `n_columns` alone."""

    parts: Sequence[Floats]
    n_rows: int
    n_columns: int

    @cached_property
    def corner(self) -> Floats:
        return np.sum([self._corner_of(part) for part in self.parts], axis=0)

    def of_others(self, block: int) -> Floats:
        """What the other blocks add to the corner."""
        return self.corner - self._corner_of(self.parts[block])

    @property
    def trace(self) -> float:
        return float(sum(map(np.trace, self.parts)))

    @property
    def sum_of_squares(self) -> float:
        whole, corners = (
            [np.vdot(a, a) for a in own] for own in (self.parts, map(self._corner_of, self.parts))
        )
        return float(sum(whole) - sum(corners) + np.vdot(self.corner, self.corner))

    def solve(self, places: Sequence[Ints], ridge: Floats, vector: Floats) -> Floats:
        """The solution with `ridge` added to the diagonal. `places` are each part's in the whole matrix."""
        n, eliminated, found = self.n_rows, [], np.empty(len(vector))
        shared = places[0][:n]
        left = np.column_stack([self.corner + np.diag(ridge[shared]), vector[shared]])
        for part, used in zip(self.parts, places, strict=True):
            checkpoint()
            own = used[n:]
            factor = cholesky(part[n:, n:] + np.diag(ridge[own]), check_finite=False)
            sides = np.column_stack([part[n:, :n], vector[own]])
            sides = solve_triangular(factor, sides, "T", check_finite=False)
            left -= (sides.T @ sides)[:n]
            eliminated.append((own, factor, sides))
        found[shared] = np.linalg.solve(left[:, :n], left[:, n])
        for own, factor, sides in eliminated:
            found[own] = solve_triangular(
                factor, sides[:, n] - sides[:, :n] @ found[shared], check_finite=False
            )
        return found

    def inverse_root(self) -> tuple[list[Floats], int]:
        """The parts of an R with R′AR = I, and the number of their first columns that they share.

        RR′ is a generalised inverse. A parameter that the others determine has a row of zeros. Unlike the
        parts of a sum, each of these holds the whole corner.
        """
        n, left = self.n_rows, self.corner.copy()
        largest = max(np.diag(each).max(initial=0) for each in (self.corner, *self.parts))
        own = [_inverse_root(part[n:, n:], np.diag(part)[n:], largest) for part in self.parts]
        sides = [root.T @ part[n:, :n] for root, part in zip(own, self.parts, strict=True)]
        for side in sides:
            left -= side.T @ side
        shared = _inverse_root(left, np.diag(self.corner), largest)
        roots = [
            np.block([[shared, np.zeros((n, root.shape[1]))], [-root @ (side @ shared), root]])
            for root, side in zip(own, sides, strict=True)
        ]
        return roots, shared.shape[1]

    def _corner_of(self, part: Floats) -> Floats:
        return part[: self.n_rows, : self.n_columns]


def _inverse_root(left: Floats, own: Floats, largest: float) -> Floats:
    """By Cholesky's method with pivots, from what is `left` of the parameters' `own` information."""
    checkpoint()
    scale = 1 / np.sqrt(np.where(own > 1e-14 * largest, own, np.inf))
    scaled = left * np.outer(scale, scale)
    # LAPACK takes a first pivot however small it is.
    if not np.diag(scaled).max(initial=0) > _OWN_INFORMATION:
        return np.zeros((len(own), 0))
    factor, order, rank, _ = dpstrf(scaled, _OWN_INFORMATION)
    root = np.zeros((len(own), rank))
    root[order[:rank] - 1] = np.triu(dtrtri(factor[:rank, :rank])[0])
    return root * scale[:, None]
