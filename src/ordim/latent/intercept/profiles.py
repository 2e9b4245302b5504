"""Fitted classes of categorical items under a random intercept, which is integrated out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol, Self, runtime_checkable

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.cells import cell_items, first_cells, indicators, within_items
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.intercept.integral import CategoryScores, InterceptQuadrature, SumScoreGroups, level_nodes
from ordim.latent.mixture.fitted import (
    CategoricalProfiles,
    FittedMixture,
    Profiles,
    draw_categories,
    with_codes,
)
from ordim.latent.mixture.model import to_posterior

_FLOATS_PER_PASS = 20_000_000


@runtime_checkable
class CurvatureProfiles(Profiles, Protocol):
    """Profiles whose information depends on the members' answers, and not only on their number."""

    def curvature(self, r: int, answers: Answers, members: Floats) -> Floats:
        """Minus the Hessian of the log-density in class `r`, summed over its weighted members."""

    def prior_curvature(self, r: int) -> Floats: ...


@dataclass(frozen=True, eq=False)
class ObservedInformation:
    """The `Profiles` that standard errors need: those of `classes`, with the information in `everybody`."""

    profiles: CurvatureProfiles
    classes: FittedMixture
    everybody: PatternSource
    pseudo_count: float = 0.0
    _held: dict[int, Floats] = field(default_factory=dict)

    def log_density(self, answers: Answers) -> Floats:
        return self.profiles.log_density(answers)

    def scores(self, answers: Answers) -> Iterator[Floats]:
        return self.profiles.scores(answers)

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        return self.profiles.draw(answers, classes, rng)

    def information(self, r: int, answered: Floats) -> sparse.csr_array:
        prior = self.pseudo_count * self.profiles.prior_curvature(r)
        if r not in self._held:
            # One pass over the rows serves as many classes as memory allows.
            batch = range(r, min(r + 1 + _FLOATS_PER_PASS // prior.size, len(self.classes.coefficients)))
            self._held.clear()
            self._held.update(zip(batch, self.everybody.total(partial(self._count, batch)), strict=True))
        return sparse.csr_array(self._held[r] + prior)

    def _count(self, batch: range, rows: ResponsePatterns) -> Totals:
        members = self.classes.posterior(rows)[0] * rows.answers.weights
        return tuple(self.profiles.curvature(r, rows.answers, members[r]) for r in batch)


@dataclass(frozen=True, eq=False)
class InterceptProfiles(CategoricalProfiles):
    """`probabilities` are averaged over the levels.

    A class's parameters are the logits of its cells at the middle level, and then the slope.
    """

    levels: InterceptQuadrature

    @classmethod
    def of(cls, middle: Floats, scales: CategoryScores, slope: float) -> Self:
        """From the classes × cells probabilities at the middle level."""
        levels = InterceptQuadrature(scales, level_nodes(0.2), scales.padded(middle[None]), np.array([slope]))
        levels = replace(levels, nodes=level_nodes(levels.spread()))
        return cls(levels.averages(), scales.sizes, levels)

    def _with_middle(self, middle: Floats) -> Self:
        return self.of(middle, self.levels.scales, self.slope)

    @property
    def middle(self) -> Floats:
        return self.levels.scales.cells(self.levels.middle)[0]

    @property
    def slope(self) -> float:
        return float(self.levels.slopes[0])

    @property
    def slope_derivatives(self) -> Floats:
        """By a class's parameters."""
        return np.append(np.zeros(self.sizes.sum()), 1.0)

    @property
    def shares(self) -> Floats:
        """Of the people at each node."""
        return np.exp(self.levels.log_weights)

    @property
    def _heights(self) -> Floats:
        return self.levels.nodes

    def _chances(self, r: int) -> Floats:
        """Nodes × cells."""
        return self.levels.probabilities(r)

    def variances(self, values: Floats) -> Floats:
        """Classes × items: the variance of the cells' `values` among people of one level, on average."""
        table = self.levels.scales.padded(values[None, None])[0, :, 0]
        return np.average(self.levels.variances(table)[0], 2, np.exp(self.levels.log_weights)).T

    def log_density(self, answers: Answers) -> Floats:
        groups = SumScoreGroups.of(answers, self.levels.scales)
        at_middle = CategoricalProfiles(self.middle, self.sizes).log_density(answers)
        return at_middle + self.levels.log_integrals(groups)[0][:, groups.group]

    def smoothed(self, class_sizes: Floats) -> Self:
        middle = CategoricalProfiles(self.middle, self.sizes).smoothed(class_sizes).probabilities
        return self._with_middle(middle)

    def _log_joint(self, r: int, answers: Answers) -> Floats:
        """Nodes × rows, less the log-density at the middle level."""
        levels = self.levels
        joint = np.outer(self.slope * levels.nodes, levels.scales.sums(answers))
        joint += levels.log_weights[:, None] - levels.log_norms[0, :, r].T @ (answers.codes.T >= 0)
        return joint

    def _given_class(self, r: int, answers: Answers) -> tuple[CategoricalProfiles, Floats]:
        """The nodes of class `r` as classes, and their nodes × rows posteriors."""
        posterior = self._log_joint(r, answers)
        to_posterior(posterior)
        return CategoricalProfiles(self._chances(r), self.sizes), posterior

    def expected_pairs(self, answers: Answers, members: Floats) -> Floats:
        given = (self._given_class(r, answers) for r in range(len(members)))
        return np.asarray(
            sum(
                nodes.expected_pairs(answers, posterior * own)
                for (nodes, posterior), own in zip(given, members, strict=True)
            )
        )

    def _mean_places(self, probabilities: Floats) -> Floats:
        """Nodes × items."""
        return np.add.reduceat(probabilities * self.levels.scales.places, first_cells(self.sizes), axis=1)

    def _slope_scores(self, nodes: CategoricalProfiles, answers: Answers) -> Floats:
        """Nodes × rows."""
        expected = self._mean_places(nodes.probabilities) @ (answers.codes.T >= 0)
        return self._heights[:, None] * (self.levels.scales.sums(answers) - expected)

    def scores(self, answers: Answers) -> Iterator[Floats]:
        chosen = indicators(answers).T.toarray(order="C")
        answered = np.repeat(answers.codes.T >= 0, self.sizes, axis=0)
        for r in range(len(self.probabilities)):
            nodes, posterior = self._given_class(r, answers)
            by_slope = np.sum(posterior * self._slope_scores(nodes, answers), axis=0)
            yield np.vstack([chosen - answered * (nodes.probabilities.T @ posterior), by_slope])

    def curvature(self, r: int, answers: Answers, members: Floats) -> Floats:
        """The information if the levels were seen, less the variance of the scores over the levels."""
        nodes, posterior = self._given_class(r, answers)
        chances, weights, items = nodes.probabilities, posterior * members, cell_items(self.sizes)
        answered = 1.0 * (answers.codes >= 0)
        counts = (weights @ answered)[:, items] * chances
        pairs = nodes.expected_pairs(answers, weights)
        averages = (posterior.T @ chances) * answered[:, items]
        own = np.diag(counts.sum(axis=0)) - pairs * (1 + (items[:, None] == items))
        own += (averages.T * members) @ averages
        if self.slope == 0:  # It is on the boundary, where it is held fixed.
            return np.pad(own, (0, 1))
        gaps = self._heights[:, None] * (self.levels.scales.places - self._mean_places(chances)[:, items])
        scores = self._slope_scores(nodes, answers)
        scores -= np.sum(posterior * scores, axis=0)
        mixed = np.sum(counts * gaps + ((weights * scores) @ answered)[:, items] * chances, axis=0)
        corner = np.sum(counts * gaps**2) - np.sum(weights * scores**2)
        return np.block([[own, mixed[:, None]], [mixed, corner]])

    def prior_curvature(self, r: int) -> Floats:
        at_middle = CategoricalProfiles(self.middle[[r]], self.sizes)
        return np.pad(at_middle.information(0, np.ones(len(self.sizes))).toarray(), (0, 1))

    def derivatives(self, r: int) -> sparse.csr_array:
        chances, items = self._chances(r), cell_items(self.sizes)
        weighted = chances * self.shares[:, None]
        own = np.diag(self.probabilities[r]) - (weighted.T @ chances) * (items[:, None] == items)
        gaps = self.levels.scales.places - self._mean_places(chances)[:, items]
        return sparse.csr_array(np.column_stack([own, self._heights @ (weighted * gaps)]))

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        return self._draw_at(rng.standard_normal(len(classes)), answers, classes, rng)

    def _draw_at(self, levels: Floats, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        tilts = self.slope * levels[:, None]
        scales, columns = self.levels.scales, []
        for j, size in enumerate(self.sizes):
            odds = self.levels.middle[0, j, classes, :size] * np.exp(tilts * scales.table[j, :size])
            columns.append(draw_categories(within_items(odds, self.sizes[[j]]), len(classes), rng))
        return with_codes(answers, np.column_stack(columns))
