"""What each dimension or class is about: the items that go with it, and in which direction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.ranks import standard_ranks
from ordim.core.rotation import rotate
from ordim.study.centering import on_one_scale, own_means

_MOST_ITEMS = 6
_FEWEST_ITEMS = 3
_CLEAR = 0.3
_ALREADY_SIMPLE = 0.9


@dataclass(frozen=True)
class Meaning:
    """The items that go most with one score, each with its strength. A positive one means higher answers.

    The strength is a correlation for a dimension. For a class, which also has a `share`, it is the
    class's distance from everybody in standard deviations.
    """

    name: str
    items: tuple[tuple[str, float], ...]
    share: float | None = None


def item_correlations(people: Answers, scores: Floats) -> Floats:
    """Items by scores: the correlation of each item's ranks with each score, among those who answered."""
    ranks, weights = standard_ranks(people), _answer_shares(people)
    scores = scores - np.average(scores, axis=0, weights=people.weights)
    spreads = np.sqrt(np.maximum(weights.T @ scores**2 - (weights.T @ scores) ** 2, 0.0))
    return (ranks * weights).T @ scores / np.where(spreads > 1e-12, spreads, np.inf)


def dimension_meanings(people: Answers, scores: Floats, names: Sequence[str]) -> list[Meaning]:
    correlations = item_correlations(people, scores)
    return [Meaning(names[k], _strongest(people, column)) for k, column in enumerate(correlations.T)]


def class_meanings(people: Answers, posteriors: Floats, names: Sequence[str]) -> list[Meaning]:
    ranks, weights = standard_ranks(people), _answer_shares(people)
    gaps = (ranks * weights).T @ posteriors / np.maximum(weights.T @ posteriors, 1e-12)
    shares = np.average(posteriors, axis=0, weights=people.weights)
    return [Meaning(names[k], _strongest(people, gaps[:, k]), float(share)) for k, share in enumerate(shares)]


def blends_themes(people: Answers, scores: Floats) -> bool:
    """Whether a varimax rotation, which makes each score go with few items, would give other scores."""
    centred = scores - np.average(scores, axis=0, weights=people.weights)
    shares = people.weights / people.weights.sum()
    variances, axes = leading_axes(centred.T @ (centred * shares[:, None]))
    live = variances > 1e-9 * variances[0]
    if live.sum() < 2:
        return False
    white = centred @ axes[:, live] / np.sqrt(variances[live])
    turned = white @ rotate(item_correlations(people, white), "varimax").score_matrix
    likeness = np.abs(turned.T @ (centred * shares[:, None])) / np.sqrt(shares @ centred**2).clip(1e-12)
    return bool(likeness.max(axis=1).min() < _ALREADY_SIMPLE)


def mean_answer_correlation(people: Answers) -> float:
    """How far the first principal component is just each respondent's mean answer."""
    ranks = standard_ranks(people)
    component = ranks @ leading_axes(ranks.T @ (ranks * people.weights[:, None]), 1)[1][:, 0]
    means = own_means(people, on_one_scale(people.items, people.items))
    moments = np.cov(component, means, aweights=people.weights)
    return float(abs(moments[0, 1]) / (np.sqrt(moments[0, 0] * moments[1, 1]) or np.inf))


def _answer_shares(people: Answers) -> Floats:
    """Each answer's share of its item's weight."""
    weights = (people.codes >= 0) * people.weights[:, None]
    return weights / weights.sum(axis=0).clip(1e-300)


def _strongest(people: Answers, strengths: Floats) -> tuple[tuple[str, float], ...]:
    order = np.argsort(-np.abs(strengths).round(9), kind="stable")[:_MOST_ITEMS]
    chosen = [j for place, j in enumerate(order) if place < _FEWEST_ITEMS or abs(strengths[j]) >= _CLEAR]
    return tuple((people.items[j].name, float(strengths[j])) for j in chosen if abs(strengths[j]) > 1e-6)
