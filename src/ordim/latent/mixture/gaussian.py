"""The measurement parts of latent profiles: normal distributions of the standardised items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.data.features import Answered, add_features, weigh

LEAST_VARIANCE = 1e-8
"""A standardised variance this small has collapsed: the likelihood grows without limit."""
SPARE_MEMBERS = 3
"""A full covariance needs so many more people than items, or it can be made as flat as one likes."""
_LOG_2PI = np.log(2 * np.pi)
_GAP_CELLS = 500_000


def deviations_from(answers: Answers, centres: Floats) -> Floats:
    """Items × rows, with 0 for a blank.

    A measurement has as many values as the whole survey has rows, so no table of them is built.
    """
    codes = np.ascontiguousarray(answers.codes.T)
    deviations = np.zeros(codes.shape)
    for j, item in enumerate(answers.items):
        if item.size:  # New respondents may all have left an item blank.
            deviations[j] = item.values.take(codes[j])
    deviations -= centres[:, None]
    deviations *= codes >= 0
    return deviations


@dataclass(frozen=True, eq=False)
class _Gaussian:
    """Items are standardised by `centres` and `scales`. `equal` gives all classes the same spread.

    A start in which a variance collapses fails, unless `hold_collapsed` keeps it at the least variance.
    """

    centres: Floats
    scales: Floats
    n_classes: int
    equal: bool
    hold_collapsed: bool = False
    search_type: type = np.float64

    @property
    def _n_spreads(self) -> int:
        return 1 if self.equal else self.n_classes

    def standardised(self, answers: Answers) -> Floats:
        """Items × rows, with 0 for a blank."""
        return deviations_from(answers, self.centres) / self.scales[:, None]

    def _start_means(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        """Respondents drawn far apart, as in k-means++, and moved part of the way to the centre."""
        points = self.standardised(answers).T
        lengths = np.sum(points**2, axis=1)
        means = np.empty((n_starts, self.n_classes, points.shape[1]))
        gaps = np.ones((n_starts, len(points)))
        for r in range(self.n_classes):
            reach = np.cumsum(answers.weights * (gaps + 1e-9), axis=1)
            drawn = np.argmax(reach >= rng.random((n_starts, 1)) * reach[:, -1:], axis=1)
            means[:, r] = points[drawn]
            distances = np.maximum(lengths[drawn, None] + lengths - 2 * means[:, r] @ points.T, 0)
            gaps = np.minimum(gaps, distances) if r else distances
        return (means * rng.uniform(0.2, 1.0, (n_starts, 1, 1))).reshape(n_starts, -1)

    def _split(self, parameters: Floats) -> tuple[Floats, Floats]:
        n_starts, n_means = len(parameters), self.n_classes * len(self.centres)
        means = parameters[:, :n_means].reshape(n_starts, self.n_classes, -1)
        return means, parameters[:, n_means:].reshape(n_starts, self._n_spreads, -1)

    def _pooled(self, sums: Floats) -> Floats:
        return sums.sum(axis=1, keepdims=True) if self.equal else sums

    def _join(self, means: Floats, spreads: Floats, least: Floats) -> Floats:
        parameters = np.hstack([means.reshape(len(means), -1), spreads.reshape(len(means), -1)])
        if not self.hold_collapsed:
            parameters[least <= LEAST_VARIANCE] = np.nan
        return parameters


@dataclass(frozen=True, eq=False)
class Powers:
    """The standardised answers are items × rows. So are their squares, or these are summed over the rows."""

    answered: Answered
    values: Floats
    squares: Floats


class DiagonalGaussian(_Gaussian):
    """Items are independent within a class. The state is the means and the variances."""

    @property
    def n_parameters(self) -> int:
        return (self.n_classes + self._n_spreads) * len(self.centres)

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        log_variances = np.full((n_starts, self._n_spreads * len(self.centres)), -0.5)
        return np.hstack([self._start_means(answers, n_starts, rng), log_variances])

    def prepare(self, answers: Answers, dtype: type) -> Powers:
        """Under equal variances the squares say nothing about the class, so their sums are enough."""
        values = self.standardised(answers)
        squares = values**2 @ answers.weights if self.equal else np.square(values, dtype=dtype)
        return Powers(Answered.of(answers, dtype), values.astype(dtype, copy=False), squares)

    def unpack(self, parameters: Floats) -> tuple[Floats, Floats]:
        means, log_variances = self._split(parameters)
        return means, np.broadcast_to(np.maximum(np.exp(log_variances), LEAST_VARIANCE), means.shape)

    def log_density(self, state: tuple[Floats, Floats], features: Powers) -> Floats:
        means, variances = state
        densities = weigh(means / variances, features.values)
        if not self.equal:
            densities -= weigh(0.5 / variances, features.squares)
        return features.answered.added_to(
            densities, -0.5 * (_LOG_2PI + np.log(variances) + means**2 / variances)
        )

    def tally(self, state: tuple[Floats, Floats], features: Powers, members: Floats) -> Totals:
        """The counts, sums and squares, and the part of the log-likelihood that `log_density` left out."""
        counts, sums = features.answered.counts(members), add_features(members, features.values)
        if not self.equal:
            return counts, sums, add_features(members, features.squares), np.zeros(len(sums))
        # Only their sum over the classes is used.
        squares = np.broadcast_to(features.squares / self.n_classes, sums.shape)
        return counts, sums, squares, -0.5 / state[1][:, 0] @ features.squares

    def update(self, state: tuple[Floats, Floats], totals: Totals) -> tuple[Floats, Floats]:
        counts, sums, squares, rest = totals
        # The trace of a standard normal settles an item that nobody in a class answered.
        counts, squares = counts + 1e-12, squares + 1e-12
        means = sums / counts
        variances = self._pooled(squares - sums * means) / self._pooled(counts)
        # Single precision cannot tell a small variance from none.
        least = variances.min(axis=(1, 2)) - (1e-5 if self.search_type is np.float32 else 0.0)
        return rest, self._join(means, np.log(np.maximum(variances, LEAST_VARIANCE)), least)


@dataclass(frozen=True, eq=False)
class _IncompleteData:
    """Standardised answers with 0 for a blank, and (rows, their blank items) by the number of blanks."""

    values: Floats
    n_answered: Ints
    gaps: list[tuple[Ints, Ints]]


class FullGaussian(_Gaussian):
    """Items correlate within a class. The state is the means and the covariance matrices.

    A blank is integrated out through the precision matrix, at the cost of a system as large as the
    number of blanks in its row.
    """

    @property
    def n_parameters(self) -> int:
        n_items = len(self.centres)
        return self.n_classes * n_items + self._n_spreads * n_items * (n_items + 1) // 2

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        roots = np.tile(0.8 * np.eye(len(self.centres)).ravel(), (n_starts, self._n_spreads))
        return np.hstack([self._start_means(answers, n_starts, rng), roots])

    def prepare(self, answers: Answers, dtype: type) -> _IncompleteData:
        blank = answers.codes < 0
        n_blanks = blank.sum(axis=1)
        gaps: list[tuple[Ints, Ints]] = []
        for count in np.unique(n_blanks[n_blanks > 0]):
            rows = np.flatnonzero(n_blanks == count)
            for part in np.array_split(rows, min(len(rows), 1 + len(rows) * count**2 // _GAP_CELLS)):
                gaps.append((part, np.nonzero(blank[part])[1].reshape(-1, count)))
        return _IncompleteData(self.standardised(answers).T, answers.n_answered, gaps)

    def unpack(self, parameters: Floats) -> tuple[Floats, Floats]:
        means, roots = self._split(parameters)
        roots = roots.reshape(*roots.shape[:2], len(self.centres), -1)
        covariances = roots @ roots.swapaxes(2, 3)
        ridge = 1e-14 * np.einsum("srii->sr", covariances) + LEAST_VARIANCE / 100
        return means, covariances + ridge[:, :, None, None] * np.eye(len(self.centres))

    def _completed(
        self, state: tuple[Floats, Floats], features: _IncompleteData
    ) -> Iterator[tuple[int, int, Floats, Floats, list[Floats]]]:
        """For each start and class: the deviations with blanks at their conditional means, the
        log-densities, and the conditional covariances of each entry of `features.gaps`."""
        for s, r in np.ndindex(state[0].shape[:2]):
            if r < state[1].shape[1]:
                precision = np.linalg.inv(state[1][s, r])
                blocks = [precision[items[:, :, None], items[:, None, :]] for _, items in features.gaps]
                conditionals = [np.linalg.inv(block) for block in blocks]
                log_volumes = features.n_answered * _LOG_2PI + np.linalg.slogdet(state[1][s, r])[1]
                for (rows, _), block in zip(features.gaps, blocks, strict=True):
                    log_volumes[rows] += np.linalg.slogdet(block)[1]
            deviations = features.values - state[0][s, r]
            gradients = deviations @ precision
            for (rows, items), conditional in zip(features.gaps, conditionals, strict=True):
                blanks = rows[:, None], items
                deviations[blanks] -= np.einsum("ikl,il->ik", conditional, gradients[blanks])
            distances = np.einsum("ij,ij->i", deviations, gradients)
            yield s, r, deviations, -0.5 * (log_volumes + distances), conditionals

    def log_density(self, state: tuple[Floats, Floats], features: _IncompleteData) -> Floats:
        densities = np.empty((*state[0].shape[:2], len(features.values)))
        for s, r, _, density, _ in self._completed(state, features):
            densities[s, r] = density
        return densities

    def tally(self, state: tuple[Floats, Floats], features: _IncompleteData, members: Floats) -> Totals:
        n_items = len(self.centres)
        sums, products = np.empty(state[0].shape), np.empty((*state[0].shape, n_items))
        for s, r, deviations, _, conditionals in self._completed(state, features):
            weights = members[s, r]
            sums[s, r], products[s, r] = weights @ deviations, (deviations.T * weights) @ deviations
            for (rows, items), conditional in zip(features.gaps, conditionals, strict=True):
                places = items[:, :, None] * n_items + items[:, None, :]
                unseen = np.bincount(
                    places.ravel(), (weights[rows, None, None] * conditional).ravel(), n_items**2
                )
                products[s, r] += unseen.reshape(n_items, n_items)
        return members.sum(axis=2), sums, products

    def update(self, state: tuple[Floats, Floats], totals: Totals) -> tuple[Floats, Floats]:
        counts, sums, products = totals
        shifts = sums / counts[:, :, None]
        scatter = products - sums[:, :, :, None] * shifts[:, :, None, :]
        covariances = self._pooled(scatter) / self._pooled(counts)[:, :, None, None]
        values, vectors = np.linalg.eigh(np.nan_to_num(covariances))
        spreads = np.sqrt(np.maximum(values, LEAST_VARIANCE))
        roots = (vectors * spreads[:, :, None, :]) @ vectors.swapaxes(2, 3)
        too_few = self._pooled(counts).min(axis=1) < len(self.centres) + SPARE_MEMBERS
        least = np.where(too_few, 0.0, values.min(axis=(1, 2)))
        return np.zeros(len(counts)), self._join(state[0] + shifts, roots, least)
