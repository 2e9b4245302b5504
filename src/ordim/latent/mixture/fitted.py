"""Fitted classes in plain terms, from which posteriors, statistics and simulated answers follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, runtime_checkable

import numpy as np
from scipy import sparse

from ordim.core.answers import MISSING, Answers, code_type
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.blanks import Regressors
from ordim.latent.data.cells import cell_items, first_cells, indicators
from ordim.latent.data.features import ChosenCells
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.mixture.gaussian import DiagonalGaussian, FullGaussian, deviations_from
from ordim.latent.mixture.membership import logit_shares
from ordim.latent.mixture.model import Measurement
from ordim.latent.mixture.posterior import to_posterior

ZERO_PROBABILITY = 1e-7
"""EM only approaches 0. A probability under this is taken to have reached it."""


class Profiles(Protocol):
    """How each class answers. Scores and information are those of one class's own parameters."""

    def log_density(self, answers: Answers) -> Floats:
        """Classes × rows."""

    def scores(self, answers: Answers) -> Iterator[Floats]:
        """For each class, the parameters × rows gradient of the log-density."""

    def information(self, r: int, answered: Floats) -> sparse.csr_array:
        """The information in class `r`, if so many of its members answered each item."""

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        """Simulated answers for people of these classes, blank where `answers` are."""


@runtime_checkable
class CurvatureProfiles(Profiles, Protocol):
    """Profiles whose information depends on the members' answers, and not only on their number."""

    def curvature(self, r: int, answers: Answers, members: Floats) -> Floats:
        """Minus the Hessian of the log-density in class `r`, summed over its weighted members."""

    def prior_curvature(self, r: int) -> Floats: ...


@dataclass(frozen=True, eq=False)
class FittedMixture:
    """`coefficients` is classes × covariates: the logits of the shares, with the constant first."""

    profiles: Profiles
    coefficients: Floats

    def log_shares(self, covariates: Regressors) -> Floats:
        """Classes × rows, or × 1 without covariates."""
        return logit_shares(self.coefficients, covariates)

    def posterior(self, rows: ResponsePatterns) -> tuple[Floats, Floats]:
        """The classes × rows posteriors, and each row's log-likelihood."""
        posterior = self.profiles.log_density(rows.answers) + self.log_shares(rows.covariates)
        return posterior, to_posterior(posterior)

    def log_likelihoods(self, rows: ResponsePatterns) -> Floats:
        return np.concatenate([self.posterior(chunk)[1] for chunk in rows.chunks()])


@dataclass(frozen=True, eq=False)
class CategoricalProfiles:
    """`probabilities` is classes × cells. A class's parameters are the logits of its cells."""

    probabilities: Floats
    sizes: Ints

    def log_density(self, answers: Answers) -> Floats:
        logs = np.log(np.maximum(self.probabilities, 1e-300))
        return ChosenCells.of(answers).weigh(logs)

    def forgiving_log_density(self, answers: Answers, class_sizes: Floats) -> Floats:
        """The log-density, also of people whose answers are impossible in every class.

        Maximum likelihood says nothing about them. They alone are judged as if each class had one more
        member, who answers as the whole sample does.
        """
        densities = self.log_density(answers)
        zero = self.probabilities < ZERO_PROBABILITY
        if zero.any(axis=1).all():
            impossible = ChosenCells.of(answers).weigh(1.0 * zero).min(axis=0) > 0
            if impossible.any():
                densities[:, impossible] = self.smoothed(class_sizes).log_density(answers.take(impossible))
        return densities

    def smoothed(self, class_sizes: Floats) -> Self:
        margins = class_sizes @ self.probabilities / class_sizes.sum()
        counts = class_sizes[:, None] * self.probabilities + margins
        return replace(self, probabilities=counts / (class_sizes[:, None] + 1))

    def scores(self, answers: Answers) -> Iterator[Floats]:
        chosen = indicators(answers).T.toarray(order="C")
        answered = np.repeat(answers.codes.T >= 0, self.sizes, axis=0)
        return (chosen - answered * probabilities[:, None] for probabilities in self.probabilities)

    def information(self, r: int, answered: Floats) -> sparse.csr_array:
        items, first, second = self._rivals
        own = self.probabilities[r]
        entries = answered[items] * own[first] * ((first == second) - own[second])
        return sparse.csr_array((entries, (first, second)))

    def derivatives(self, r: int) -> sparse.csr_array:
        """Cells × parameters: how the probabilities of class `r` change with its own parameters."""
        return self.information(r, np.ones(len(self.sizes)))

    @cached_property
    def _rivals(self) -> tuple[Ints, Ints, Ints]:
        """The item and the two cells of every pair of cells that share an item."""
        items = cell_items(self.sizes)
        first, second = np.nonzero(items[:, None] == items)
        return items[first], first, second

    def expected_pairs(self, answers: Answers, members: Floats) -> Floats:
        """Cells × cells: the two-way tables that the classes imply, among those who answered both items.

        `members` is each row's weight in each class.
        """
        probabilities, complete = self.probabilities, answers.n_answered == len(self.sizes)
        expected = (probabilities.T * members[:, complete].sum(axis=1)) @ probabilities
        if not complete.all():
            answered, items = 1.0 * (answers.codes[~complete] >= 0), cell_items(self.sizes)
            incomplete = members[:, ~complete]
            each = incomplete @ answered
            for j, (first, size) in enumerate(zip(first_cells(self.sizes), self.sizes, strict=True)):
                blank, own = np.flatnonzero(answered[:, j] == 0), slice(first, first + size)
                both = np.maximum(each - incomplete[:, blank] @ answered[blank], 0)
                expected[own] += probabilities[:, own].T @ (both[:, items] * probabilities)
        return expected

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        tables = np.split(self.probabilities, first_cells(self.sizes)[1:], axis=1)
        codes = np.column_stack([draw_categories(table[classes], len(classes), rng) for table in tables])
        return with_codes(answers, codes)


@dataclass(frozen=True, eq=False)
class NormalProfiles:
    """Means, and variances or covariance matrices, in the items' own units.

    Scores and information are for variances only. A class's parameters are then its means and the
    logarithms of its variances.
    """

    means: Floats
    spreads: Floats

    @property
    def variances(self) -> Floats:
        return self.spreads if self.spreads.ndim == 2 else np.einsum("rjj->rj", self.spreads)

    def log_density(self, answers: Answers) -> Floats:
        centres = self.means.mean(axis=0)
        scales = np.sqrt(self.variances.mean(axis=0) + self.means.var(axis=0))
        means = ((self.means - centres) / scales)[None]
        diagonal = self.spreads.ndim == 2
        spreads = self.spreads[None] / (scales**2 if diagonal else np.outer(scales, scales))
        kind = DiagonalGaussian if diagonal else FullGaussian
        normal: Measurement = kind(centres, scales, len(self.means), equal=False)
        densities = normal.log_density((means, spreads), normal.prepare(answers, np.float64))
        return densities[0] - (answers.codes >= 0) @ np.log(scales)

    def scores(self, answers: Answers) -> Iterator[Floats]:
        for means, variances in zip(self.means, self.spreads[:, :, None], strict=True):
            deviations = deviations_from(answers, means)
            yield np.vstack(
                [deviations / variances, (deviations**2 / variances - (answers.codes.T >= 0)) / 2]
            )

    def information(self, r: int, answered: Floats) -> sparse.csr_array:
        return sparse.diags_array(np.concatenate([answered / self.spreads[r], answered / 2]), format="csr")

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        values = rng.standard_normal(answers.codes.shape)
        for r, (means, spread) in enumerate(zip(self.means, self.spreads, strict=True)):
            root = np.diag(np.sqrt(spread)) if spread.ndim == 1 else np.linalg.cholesky(spread)
            values[classes == r] = means + values[classes == r] @ root.T
        columns = [np.unique(column, return_inverse=True) for column in values.T]
        items = tuple(
            replace(item, values=distinct, low=distinct[0], high=distinct[-1], labels=())
            for item, (distinct, _) in zip(answers.items, columns, strict=True)
        )
        return with_codes(replace(answers, items=items), np.column_stack([codes for _, codes in columns]))


def draw_categories(probabilities: Floats, n_rows: int, rng: np.random.Generator) -> Ints:
    """One category for each row of `probabilities`, or `n_rows` of them from a single row."""
    return np.sum(rng.random((n_rows, 1)) > np.cumsum(probabilities[:, :-1], axis=1), axis=1)


def with_codes(answers: Answers, codes: Ints) -> Answers:
    """Other answers of the same people, who leave the same blanks."""
    return replace(
        answers, codes=np.where(answers.codes >= 0, codes, MISSING).astype(code_type(answers.items))
    )
