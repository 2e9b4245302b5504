"""Each class's mean of another column, by the bias-adjusted three-step method.

Bolck, Croon and Hagenaars's weights undo the errors of assigning people to their likeliest class. They are
those of an instrumental-variable regression of the column on the posteriors, with the assignments as the
instruments. The errors add the uncertainty of the class model, as in Bakk, Oberski and Vermunt (2014).
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import softmax

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.design import People
from ordim.core.people import SMALLEST_GROUP
from ordim.core.variance import covariance
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.inference.information import ParameterMap, information
from ordim.latent.inference.parameter_maps import with_shared
from ordim.latent.inference.statistics import classify, is_complex_sample
from ordim.latent.mixture.fitted import FittedMixture, Profiles
from ordim.latent.optimize.em import squarem

_MOST_ROWS = 5000
_MOST_PARAMETERS = 2500
_MOST_PASSES, _SHARES_TOL = 600, 1e-14
_BLOCK = 20_000


@dataclass(frozen=True, eq=False)
class ClassMeans:
    """Means in which people count towards each class by their posterior. Arrays are rows × classes.

    A column of `weights` adds up to 1. Values are rows × columns, without blanks.
    """

    people: People
    posterior: Floats
    weights: Floats

    @classmethod
    def of(cls, answers: Answers, posterior: Floats) -> "ClassMeans":
        members = posterior * answers.weights[:, None]
        return cls(
            People(answers.counts, answers.design), posterior, members / members.sum(axis=0).clip(1e-300)
        )

    @cached_property
    def sizes(self) -> Floats:
        """The number of people behind each class's means."""
        return self.people.counts @ self.posterior

    def means(self, values: Floats) -> Floats:
        return self.weights.T @ values

    def covariances(self, values: Floats) -> Floats:
        """Columns × classes × classes, of the means."""
        columns = zip(values.T, self.means(values).T, strict=True)
        return np.array(
            [covariance(self.people, partial(self._influence, *each), _BLOCK) for each in columns]
        )

    def _influence(self, values: Floats, means: Floats, rows: Ints) -> Floats:
        return self.weights[rows] * (values[rows, None] - means)


@dataclass(frozen=True, eq=False)
class AdjustedMeans(ClassMeans):
    """The same with the three-step `weights`, of which some are negative.

    Attributes
    ----------
    share_scores, by_shares
        Each row's effect on the log-shares, and the means' derivatives by those, classes³.
    model_spread
        Classes⁴: what the uncertainty of the class model adds, for each two classes' true means.
    """

    share_scores: Floats
    by_shares: Floats
    model_spread: Floats

    def covariances(self, values: Floats) -> Floats:
        means = self.means(values)
        return super().covariances(values) + np.einsum("abcd,bl,dl->lac", self.model_spread, means, means)

    def _influence(self, values: Floats, means: Floats, rows: Ints) -> Floats:
        residuals = values[rows] - self.posterior[rows] @ means
        return self.weights[rows] * residuals[:, None] - self.share_scores[rows] @ (means @ self.by_shares).T


@dataclass(frozen=True, eq=False)
class ThreeStep:
    """A fitted model beside the people whose other columns are to be related to it.

    Attributes
    ----------
    answers
        As the `profiles` take them. Every row has an answer and a weight.
    posterior
        Rows × classes, from the answers alone and the average `shares`.
    n_fitted
        The number of people from whom the model was estimated.
    """

    profiles: Profiles
    plain_map: ParameterMap | None
    shares: Floats
    n_fitted: float
    answers: Answers
    posterior: Floats
    proportional: bool = False

    @property
    def error_rate(self) -> float:
        return 1 - float(np.average(self.posterior.max(axis=1), weights=self.answers.weights))

    @cached_property
    def _map(self) -> ParameterMap | None:
        if self.plain_map is None:
            return None
        n_own = len(next(self.profiles.scores(self.answers.take(slice(1)))))
        n_shared = n_own - self.plain_map.designs[0].shape[0]
        return with_shared(self.plain_map, n_shared) if n_shared else self.plain_map

    @cached_property
    def model_root(self) -> Floats | None:
        """A root of the covariance of the classes' answer parameters. None if it is unknown or negligible."""
        mapping = self._map
        if mapping is None or len(mapping.items) > _MOST_PARAMETERS or self.error_rate < 0.002:
            return None
        sample = self.answers.sample(_MOST_ROWS, np.random.default_rng(0))
        rows, is_complex = ResponsePatterns.plain(sample).merged(), is_complex_sample(sample)
        classes = FittedMixture(self.profiles, np.log(self.shares)[:, None])
        matrices = information(classes, mapping, classify(classes, rows), rows, is_complex=is_complex)
        # Away from the fitted sample's maximum, the observed information need not be positive definite.
        vcov = matrices.vcov("observed") or matrices.vcov("outer")
        if vcov is None:
            return None
        return vcov.root[: len(mapping.items)] * np.sqrt(sample.n_respondents / self.n_fitted)

    def among(self, given: Bools) -> AdjustedMeans:
        """For a column that these rows have. The classes may have other shares among them."""
        answers = self.answers if given.all() else self.answers.take(given)
        weights = answers.weights / answers.weights.sum()
        posterior = _with_own_shares(self.posterior[given] / self.shares, weights, self.shares)
        assigned = 1.0 * (posterior.argmax(axis=1)[:, None] == np.arange(len(self.shares)))
        # A class that is hardly anybody's likeliest is known only through its posteriors.
        is_thin = (answers.counts @ assigned < SMALLEST_GROUP) | self.proportional
        instruments = np.where(is_thin, posterior, assigned) * weights[:, None]
        adjusted = instruments @ np.linalg.pinv(instruments.T @ posterior, rcond=1e-9).T

        deviations = posterior - weights @ posterior
        inverse = np.linalg.pinv((deviations.T * weights) @ deviations, rcond=1e-9, hermitian=True)
        by_shares = np.array(
            [np.diag(own @ posterior) - (posterior.T * own) @ posterior for own in adjusted.T]
        )
        spread = np.zeros((len(self.shares),) * 4)
        if self.model_root is not None:
            slopes = self._posterior_slopes(answers, posterior, np.column_stack([adjusted, weights]))
            moved = (slopes[:-1] + by_shares @ (inverse @ slopes[-1])) @ self.model_root
            spread = np.tensordot(moved, moved, axes=(2, 2))
        share_scores = (deviations * weights[:, None]) @ inverse
        people = People(answers.counts, answers.design)
        return AdjustedMeans(people, posterior, adjusted, share_scores, by_shares, spread)

    def _posterior_slopes(self, answers: Answers, posterior: Floats, weights: Floats) -> Floats:
        """Weights × classes × parameters: the derivatives of each weighted mean of the posteriors."""
        assert self._map is not None
        rows = slice(None, None, -(-answers.n_rows // _MOST_ROWS))
        answers, posterior = answers.take(rows), posterior[rows]
        weights = weights[rows] / weights[rows, -1].sum()
        found = np.zeros((len(self._map.items), weights.shape[1] * len(self.shares)))
        for r, (design, scores) in enumerate(
            zip(self._map.designs, self.profiles.scores(answers), strict=True)
        ):
            checkpoint()
            moves = posterior * (np.eye(len(self.shares))[r] - posterior[:, [r]])
            found += design.T @ (scores @ (weights[:, :, None] * moves[:, None]).reshape(len(moves), -1))
        return found.T.reshape(weights.shape[1], len(self.shares), -1)


def _with_own_shares(likelihoods: Floats, weights: Floats, shares: Floats) -> Floats:
    """The posteriors at the likeliest shares of these people."""

    def step(logits: Floats) -> tuple[Floats, Floats]:
        checkpoint()
        own = softmax(logits, axis=1)
        densities = own @ likelihoods.T
        return np.log(densities) @ weights, np.log((own * ((weights / densities) @ likelihoods)).clip(1e-300))

    shares = softmax(squarem(step, np.log(shares)[None], _SHARES_TOL, _MOST_PASSES).parameters[0])
    return likelihoods * shares / (likelihoods @ shares)[:, None]
