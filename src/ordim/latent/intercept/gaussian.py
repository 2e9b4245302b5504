"""Latent profiles of measurements under a random intercept, which is integrated out in closed form.

An answer is its class's mean + slope · direction · z + an error, where the level z is standard normal.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import roots_hermitenorm

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.features import add_features, weigh
from ordim.latent.mixture.fitted import NormalProfiles
from ordim.latent.mixture.gaussian import DiagonalGaussian, Powers, deviations_from

State = tuple[Floats, Floats, Floats]


@dataclass(frozen=True, eq=False)
class InterceptGaussian:
    """The state is that of `plain`, and the slope. `loadings` are the directions, standardised."""

    plain: DiagonalGaussian
    loadings: Floats

    @property
    def n_parameters(self) -> int:
        return self.plain.n_parameters + 1

    @property
    def search_type(self) -> type:
        return self.plain.search_type

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        starts = self.plain.starts(answers, n_starts, rng)
        n_means = self.plain.n_classes * len(self.loadings)
        unit = self.loadings / np.linalg.norm(self.loadings)
        means = starts[:, :n_means].reshape(n_starts, -1, len(unit))
        levels = means @ unit
        levels[3::4] = 0  # In every fourth start the classes differ in their level too.
        starts[:, :n_means] -= (levels[..., None] * unit).reshape(n_starts, -1)
        return np.column_stack([starts, np.full(n_starts, 0.6 / np.abs(self.loadings).max())])

    def prepare(self, answers: Answers, dtype: type) -> Powers:
        return self.plain.prepare(answers, dtype)

    def unpack(self, parameters: Floats) -> State:
        return *self.plain.unpack(parameters[:, :-1]), parameters[:, -1]

    def _levels(self, state: State, features: Powers) -> tuple[Floats, Floats]:
        """The mean and the precision of each row's level in each class."""
        means, variances, slopes = state
        moves = slopes[:, None, None] * self.loadings
        gradients = features.answered.added_to(
            weigh(moves / variances, features.values), -moves * means / variances
        )
        precisions = features.answered.added_to(np.ones_like(gradients), moves**2 / variances)
        return gradients / precisions, precisions

    def log_density(self, state: State, features: Powers) -> Floats:
        levels, precisions = self._levels(state, features)
        return self.plain.log_density(state[:2], features) + (levels**2 * precisions - np.log(precisions)) / 2

    def tally(self, state: State, features: Powers, members: Floats) -> Totals:
        levels, precisions = self._levels(state, features)
        firsts, seconds = members * levels, members * (levels**2 + 1 / precisions)
        return (
            *self.plain.tally(state[:2], features, members),
            features.answered.counts(firsts),
            add_features(firsts, features.values),
            features.answered.counts(seconds),
            np.array([each.sum(axis=2) for each in (members, firsts, seconds)], dtype=np.float64),
        )

    def update(self, state: State, totals: Totals) -> tuple[Floats, Floats]:
        """A regression on the levels, whose own means and variance then move into the parameters."""
        counts, sums, squares, rest, levels, products, level_squares, (sizes, firsts, seconds) = totals
        mean_levels, weights = levels / (counts + 1e-12), self.loadings / state[1]
        slopes = np.sum(weights * (products - mean_levels * sums), axis=(1, 2)) / np.sum(
            weights * self.loadings * (level_squares - mean_levels * levels), axis=(1, 2)
        )
        centres = (firsts / (sizes + 1e-12))[:, :, None]
        deviations = np.sqrt(np.sum(seconds - firsts * centres[:, :, 0], axis=1) / sizes.sum(axis=1))
        # The sums of what is left of the answers, once the level about its class's mean is taken out.
        moves = slopes[:, None, None] * self.loadings
        squares = squares - 2 * moves * (products - centres * sums)
        squares += moves**2 * (level_squares - 2 * centres * levels + centres**2 * counts)
        sums = sums - moves * (levels - centres * counts)
        rest, parameters = self.plain.update(state[:2], (counts, sums, squares, rest))
        return rest, np.column_stack([parameters, slopes * deviations])


@dataclass(frozen=True, eq=False)
class InterceptNormalProfiles(NormalProfiles):
    """`spreads` are the errors' variances. A class's parameters end with the slope."""

    directions: Floats
    slope: float

    def _level(self, r: int, answers: Answers) -> tuple[Floats, Floats, Floats]:
        """The items × rows deviations from class `r`, and the mean and the precision of each row's level."""
        deviations, moves = deviations_from(answers, self.means[r]), self.slope * self.directions
        precisions = 1 + (answers.codes >= 0) @ (moves**2 / self.spreads[r])
        return deviations, moves / self.spreads[r] @ deviations / precisions, precisions

    def log_density(self, answers: Answers) -> Floats:
        densities = super().log_density(answers)
        for r, own in enumerate(densities):
            _, levels, precisions = self._level(r, answers)
            own += (levels**2 * precisions - np.log(precisions)) / 2
        return densities

    def _at_nodes(self, r: int, answers: Answers) -> Iterator[tuple[float, Floats, Floats]]:
        """The weight, the levels and the scores at three nodes, which are exact for squared scores."""
        deviations, means, precisions = self._level(r, answers)
        answered, variances = answers.codes.T >= 0, self.spreads[r][:, None]
        nodes, weights = roots_hermitenorm(3)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            levels = means + node / np.sqrt(precisions)
            gradients = (deviations - answered * np.outer(self.slope * self.directions, levels)) / variances
            by_slope = levels * (self.directions @ gradients)
            yield weight, levels, np.vstack([gradients, (gradients**2 * variances - answered) / 2, by_slope])

    def scores(self, answers: Answers) -> Iterator[Floats]:
        for r in range(len(self.means)):
            yield np.asarray(sum(weight * scores for weight, _, scores in self._at_nodes(r, answers)))

    def curvature(self, r: int, answers: Answers, members: Floats) -> Floats:
        """The information if the levels were seen, less the variance of the scores over the levels."""
        n_items, answered = len(self.directions), answers.codes.T >= 0
        means, logs, variances = np.arange(n_items), n_items + np.arange(n_items), self.spreads[r]
        upper, squares = np.zeros((2, 2 * n_items + 1, 2 * n_items + 1))
        average = np.zeros((2 * n_items + 1, answers.n_rows))
        for weight, levels, scores in self._at_nodes(r, answers):
            own = weight * members
            upper[means, means] += answered @ own / variances
            upper[means, logs] += scores[means] @ own
            upper[logs, logs] += (scores[logs] + answered / 2) @ own
            upper[means, -1] += self.directions / variances * (answered @ (own * levels))
            upper[logs, -1] += self.directions * (scores[means] @ (own * levels))
            upper[-1, -1] += self.directions**2 / variances @ answered @ (own * levels**2)
            squares += (scores * own) @ scores.T
            average += weight * scores
        curvature = upper + np.triu(upper, 1).T - squares + (average * members) @ average.T
        # A slope of 0 is on the boundary, where it is held fixed.
        return curvature if self.slope else np.pad(curvature[:-1, :-1], (0, 1))

    def prior_curvature(self, r: int) -> Floats:
        return np.zeros((2 * len(self.directions) + 1,) * 2)

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        moves = self.slope * self.directions
        covariances = np.array([np.diag(variances) + np.outer(moves, moves) for variances in self.spreads])
        return NormalProfiles(self.means, covariances).draw(answers, classes, rng)
