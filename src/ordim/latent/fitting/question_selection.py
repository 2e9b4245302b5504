"""The few items that best tell known classes apart: forward selection in a multinomial logit.

Each step takes the item with the largest score test, and fits all the coefficients again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import helmert

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.terms import rows_of, standard_terms
from ordim.latent.mixture.membership import share_information
from ordim.latent.optimize.logit import log_softmax

# The precision of a normal prior, which keeps the points finite where the answers settle the class.
_RIDGE = 0.2
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class PointsRule:
    """The log odds of the classes are `base` plus, for each of the `items`, its answer's row of `points`."""

    items: tuple[int, ...]
    base: Floats
    points: tuple[Floats, ...]


def totals(base: Floats, points: Sequence[Floats], codes: Ints) -> Floats:
    """Rows × classes, from the codes of the rule's items. A blank earns nothing."""
    return base + sum(map(rows_of, points, codes.T))


def answered_enough(codes: Ints) -> np.ndarray:
    return 2 * np.count_nonzero(codes >= 0, axis=1) >= codes.shape[1]


@dataclass(frozen=True, eq=False)
class ForwardSelection:
    """`targets` is rows × classes: the probabilities of membership that the rule is to match."""

    answers: Answers
    nominal: Sequence[bool]
    targets: Floats

    def rules(self, n_items: int) -> Iterator[PointsRule]:
        """Those of 1, 2, … `n_items` items."""
        chosen: list[int] = []
        columns: Floats = np.ones((self.answers.n_rows, 1))
        coefficients, shares, information = self._fitted(columns, np.zeros((self._design.shape[1], 1)))
        while len(chosen) < n_items:
            gains = self._score_tests(columns, shares, information)
            gains[chosen] = -np.inf
            chosen.append(j := int(gains.round(8).argmax()))
            columns = np.hstack([columns, self._features(j)])
            start = np.pad(coefficients, ((0, 0), (0, self._codings[j].shape[1])))
            coefficients, shares, information = self._fitted(columns, start)
            ends = np.cumsum([1, *(self._codings[j].shape[1] for j in chosen[:-1])])
            base, *slopes = np.split(coefficients.T @ self._design.T, ends)
            points = (self._codings[j] @ own for j, own in zip(chosen, slopes, strict=True))
            yield PointsRule(tuple(chosen), base[0], tuple(points))

    @cached_property
    def _design(self) -> Floats:
        """Orthonormal contrasts, under which the prior treats all classes alike."""
        return helmert(self.targets.shape[1]).T

    @cached_property
    def _codings(self) -> list[Floats]:
        return standard_terms(self.answers, self.nominal)

    def _features(self, j: int) -> Floats:
        return rows_of(self._codings[j], self.answers.codes[:, j])

    @cached_property
    def _groups(self) -> list[tuple[list[int], Floats]]:
        """The items that have equally many terms, and their rows × items × terms features."""
        alike = defaultdict(list)
        for j, coding in enumerate(self._codings):
            alike[coding.shape[1]].append(j)
        return [(items, np.stack([self._features(j) for j in items], axis=1)) for items in alike.values()]

    def _fitted(self, columns: Floats, coefficients: Floats) -> tuple[Floats, Floats, Floats]:
        """By Newton's method: the coefficients, the classes × rows shares, and the information."""
        weights = self.answers.weights
        members = self.targets.T * weights

        def at(coefficients: Floats) -> tuple[float, Floats]:
            logs = log_softmax(self._design @ coefficients @ columns.T, axis=0)
            return float(np.sum(members * logs) - _RIDGE * np.sum(coefficients**2) / 2), np.exp(logs)

        objective, shares = at(coefficients)
        for _ in range(_MOST_STEPS):
            checkpoint()
            gradient = self._design.T @ (members - shares * weights) @ columns - _RIDGE * coefficients
            information = share_information(self._design, shares[None], columns, weights)[0]
            information += _RIDGE * np.eye(len(information))
            step = np.linalg.solve(information, gradient.ravel()).reshape(gradient.shape)
            if np.sum(step * gradient) < 1e-6:
                break
            while (tried := at(coefficients + step))[0] < objective - 1e-9:
                step /= 2
            coefficients, (objective, shares) = coefficients + step, tried
        return coefficients, shares, information

    def _score_tests(self, columns: Floats, shares: Floats, information: Floats) -> Floats:
        """For each item, about twice the log-likelihood that it would add to these columns."""
        design, weights, n_rows = self._design, self.answers.weights, len(columns)
        means, size = shares.T @ design, design.shape[1]
        spreads = (
            np.tensordot(shares.T, design[:, :, None] * design[:, None], 1)
            - means[:, :, None] * means[:, None]
        )
        spreads *= weights[:, None, None]
        residuals = (self.targets - shares.T) @ design * weights[:, None]
        beside = (spreads[:, :, None] * columns[:, None, :, None]).reshape(n_rows, -1)
        inverse, gains = np.linalg.inv(information), np.empty(len(self._codings))
        for items, features in self._groups:
            checkpoint()
            flat, (_, n_items, width) = features.reshape(n_rows, -1), features.shape
            gradients = (flat.T @ residuals).reshape(n_items, width * size, 1)
            mixed: Floats = (flat.T @ beside).reshape(n_items, width, len(information), size)
            mixed = mixed.swapaxes(2, 3).reshape(n_items, width * size, -1)
            squares: Floats = np.stack(
                [
                    (features * features[:, :, [t]]).reshape(n_rows, -1).T @ spreads.reshape(n_rows, -1)
                    for t in range(width)
                ]
            )
            own: Floats = squares.reshape(width, n_items, width, size, size).transpose(1, 0, 3, 2, 4)
            left: Floats = own.reshape(n_items, width * size, -1) - mixed @ inverse @ mixed.swapaxes(1, 2)
            left += _RIDGE * np.eye(width * size)
            # What chance alone would add is taken off, or an item of many answers would be favoured.
            gains[items] = (
                np.sum(gradients * np.linalg.solve(left, gradients), axis=(1, 2)) - max(1, width - 1) * size
            )
        return gains
