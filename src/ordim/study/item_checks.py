"""Checks of each item against the others: its direction, and the order of its answers."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.ranks import standard_ranks

_NEIGHBOURS = 4
_LEAST_CORRELATION = 0.2
_LEAST_Z = 3
_SIGNIFICANCE = 0.01
_LEAST_MISFIT = 0.03
"""The share of variance that the stated order must cost before it is doubted, in however large a sample."""


def reverse_worded(answers: Answers) -> pd.DataFrame:
    """The items that run against most of their cluster, each with the item that shows it best.

    Within each cluster, the signs of the correlations part the items into two directions, and the
    smaller part is the reversed one.
    """
    _, correlations, trusted = _correlations(answers)
    reversed_items = []
    for members, signs in _clusters(np.where(trusted, correlations, 0)):
        minority = -1 if signs.sum() >= 0 else 1
        others = members[signs != minority]
        for j in members[signs == minority]:
            partner = others[np.argmin(correlations[j, others])]
            if trusted[j, partner] and correlations[j, partner] < 0:
                reversed_items.append((j, answers.names[j], answers.names[partner], correlations[j, partner]))
    table = pd.DataFrame(
        [row[1:] for row in sorted(reversed_items)], columns=["item", "runs against", "correlation"]
    )
    return table.set_index("item")


def contradicted_orders(answers: Answers) -> pd.DataFrame:
    """The items whose answers do not rise with the items most like them, and the order that would.

    The test is the chi-square of the answers' means about the best rising ones, with Bonferroni's
    correction for the pairs of items. An answer whose people vary more gets a wider standard error.
    """
    scores, correlations, trusted = _correlations(answers)
    correlations = np.where(trusted, correlations, 0)
    rows = []
    for j, item in enumerate(answers.items):
        if not item.is_rating or item.size < 3:
            continue
        answered = answers.codes[:, j] >= 0
        codes, weights = answers.codes[answered, j], answers.weights[answered]
        criterion = _criterion(scores[answered], correlations, j, codes, weights)
        sizes = np.bincount(codes, weights)
        means = np.bincount(codes, weights * criterion) / sizes
        squares = np.bincount(codes, weights * (criterion - means[codes]) ** 2)
        pooled = squares.sum() / max(sizes.sum() - item.size, 1)
        if pooled < 1e-9:
            continue
        precisions = sizes / np.maximum(squares / sizes, pooled)
        gaps = (means - sign * _rising(sign * means, precisions) for sign in (1, -1))
        misfit = min(gaps, key=lambda each: precisions @ each**2)
        if sizes @ misfit**2 / sizes.sum() <= _LEAST_MISFIT * np.average(criterion**2, weights=weights):
            continue
        # Few surveys come this far, and SciPy would add half to the time of `ordim inspect`.
        from scipy.special import chdtrc

        if chdtrc(item.size - 2, precisions @ misfit**2) < _SIGNIFICANCE / len(answers.items) ** 2:
            order = np.argsort(means if np.polyfit(np.arange(item.size), means, 1)[0] >= 0 else -means)
            rows.append(
                (item.name, " < ".join(item.categories), " < ".join(item.categories[k] for k in order))
            )
    return pd.DataFrame(rows, columns=["item", "stated order", "order in the data"]).set_index("item")


def _rising(means: Floats, weights: Floats) -> Floats:
    """Isotonic regression: at each place, the greatest over starts of the least mean of a run through it."""
    reaches = np.triu(np.ones((len(means), len(means)), bool))
    sums, totals = (np.cumsum(reaches * each, axis=1) for each in (weights * means, weights))
    runs = np.divide(sums, totals, out=np.zeros(sums.shape), where=reaches)
    return np.minimum.accumulate(runs[:, ::-1], axis=1)[:, ::-1].max(axis=0, where=reaches, initial=-np.inf)


def _correlations(answers: Answers) -> tuple[Floats, Floats, Bools]:
    """Standardised mid-ranks with 0 for a blank, their correlations, and which of those are beyond doubt."""
    scores = standard_ranks(answers)
    present = (answers.codes >= 0).astype(float)
    together = present.T @ (present * answers.weights[:, None])
    correlations = np.clip(scores.T @ (scores * answers.weights[:, None]) / np.maximum(together, 1), -1, 1)
    np.fill_diagonal(correlations, 0)
    size = np.abs(correlations)
    least_z = _LEAST_Z + np.sqrt(np.log(len(size))) / 2
    return scores, correlations, (size >= _LEAST_CORRELATION) & (size * np.sqrt(together) >= least_z)


def _clusters(correlations: Floats) -> list[tuple[Ints, Floats]]:
    """Sets of items with a sign for each, by joining the two sets that correlate most until none do.

    An item that is then left alone goes with the one that it correlates with most.
    """
    cluster, signs = np.arange(len(correlations)), np.ones(len(correlations))
    between = correlations.copy()
    while np.abs(between).max() >= _LEAST_CORRELATION:
        a, b = np.unravel_index(np.argmax(np.abs(between)), between.shape)
        sign, sizes = np.sign(between[a, b]), np.bincount(cluster)
        signs[cluster == b] *= sign
        cluster[cluster == b] = a
        between[a] = between[:, a] = (sizes[a] * between[a] + sizes[b] * sign * between[b]) / (
            sizes[a] + sizes[b]
        )
        between[b] = between[:, b] = between[a, a] = 0
    for j in np.flatnonzero((np.bincount(cluster)[cluster] == 1) & correlations.any(axis=1)):
        closest = np.argmax(np.abs(correlations[j]))
        cluster[j], signs[j] = cluster[closest], signs[closest] * np.sign(correlations[j, closest])
    return [(np.flatnonzero(cluster == k), signs[cluster == k]) for k in np.unique(cluster)]


def _criterion(scores: Floats, correlations: Floats, j: int, codes: Ints, weights: Floats) -> Floats:
    """The sum of the item that depends most on item j, in any order of its answers, and of those like it."""
    members = np.eye(codes.max() + 1)[codes] * weights[:, None]
    sums = members.T @ scores
    explained = (sums**2 / members.sum(axis=0)[:, None]).sum(axis=0)
    explained[j] = -1
    closest = np.argsort(-explained)[: min(_NEIGHBOURS, len(explained) - 1)]
    signs = np.sign(correlations[closest[0], closest]) + (closest == closest[0])
    criterion = scores[:, closest] @ signs
    return criterion - np.average(criterion, weights=weights)
