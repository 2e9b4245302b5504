"""Fitted classes of categorical items under a random intercept, which is integrated out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.cells import cell_items, first_cells, indicators, within_items
from ordim.latent.intercept.integral import CategoryScores, InterceptQuadrature, SumScoreGroups, level_nodes
from ordim.latent.mixture.fitted import CategoricalProfiles, draw_categories, with_codes
from ordim.latent.mixture.posterior import to_posterior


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
        expected = np.zeros((self.sizes.sum(),) * 2)
        for r, own in enumerate(members):
            nodes, posterior = self._given_class(r, answers)
            expected += nodes.expected_pairs(answers, posterior * own)
        return expected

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
