"""Finding a small group of people who stand apart from all the others, and leaving them out."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ordim.catpca.counting import RowSource
from ordim.catpca.solution import SHARE_STEPS, UnrotatedSolution, passive_sums
from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints

# The largest shares of the sample that are a few people. A group with a pattern of its own may be a true
# segment, so it is held to less than those who answer alike throughout.
_MOST_AT_AN_END = 0.15
_MOST_ELSEWHERE = 1 / 15
_FAR = 3.0
_ERRORS = 1.5
# The shares of a dimension from which a group counts as having taken it.
_HELD_AT_THE_ENDS = 1 / 5
_HELD_ELSEWHERE = 1 / 3
# Scores are sorted into bins that widen with their size, out to ten thousand standard deviations.
_EDGES = np.sinh(np.linspace(-10, 10, 801))


@dataclass(frozen=True, eq=False)
class Outliers:
    """The people whose `passive_sums` of `entries`, one for each category, exceed `limit`.

    `held` is their share of the sum of squares of the dimension that they took.
    """

    entries: Floats
    limit: float
    item_weights: Floats
    held: float


def without(answers: Answers, outliers: tuple[Outliers, ...]) -> Answers:
    for group in outliers:
        sums = passive_sums(answers, group.entries[:, None], group.item_weights)
        answers = answers.take(sums[:, 0] <= group.limit)
    return answers


def at_the_ends(solution: UnrotatedSolution, positions: Floats) -> tuple[Outliers, ...]:
    """Those who keep to one end of the scales, far from the rest, if they hold a fifth of a dimension.

    That dimension may lie in any direction, since a rotation could bring it out.
    """
    ends = [end for measures in ((0, 1), (2, 3)) if (end := _at_one_end(solution, positions, measures))]
    if not ends or np.linalg.norm([pull for _, pull in ends], 2) ** 2 <= _HELD_AT_THE_ENDS:
        return ()
    return tuple(group for group, _ in ends if group.held > _HELD_AT_THE_ENDS / 4)


def _at_one_end(
    solution: UnrotatedSolution, positions: Floats, measures: tuple[int, int]
) -> tuple[Outliers, Floats] | None:
    """The group that holds the most, and its mean scores at the length of the root of that share."""
    item_weights, places = solution.scaling.item_weights, np.arange(SHARE_STEPS + 1) / SHARE_STEPS
    # Shares of few items move in wide steps, and the emptiness between those is no gap.
    step = 1 / np.count_nonzero(item_weights) + 1 / SHARE_STEPS
    found = []
    for measure in measures:
        people, weights = solution.ends.people[measure, ::-1], solution.ends.weights[measure, ::-1]
        if n_bins := _n_apart(places, people, weights, _MOST_AT_AN_END, step):
            sums = solution.ends.scores[measure, -n_bins:].sum(axis=0)
            pull = sums / np.sqrt(weights[:n_bins].sum() * weights.sum())
            # A share is rounded to its step, and halfway between two steps to the lower.
            limit = 1 - (n_bins - 0.5) / SHARE_STEPS + 1e-9
            found.append((Outliers(positions[:, measure], limit, item_weights, pull @ pull), pull))
    return max(found, key=lambda each: each[0].held, default=None)


def along_a_dimension(answers: RowSource, solution: UnrotatedSolution, groups: Ints) -> Outliers | None:
    """The group that stands apart on a dimension and holds the most of it, if that is over a third."""
    entries, item_weights = solution.coefficients[groups], solution.scaling.item_weights
    people, weights = answers.total(partial(_count_by_score, entries, solution.offset, item_weights))
    places = (_EDGES[:-1] + _EDGES[1:]) / 2
    found, most = None, _HELD_ELSEWHERE
    for k in range(len(people)):
        for sign in (-1, 1):
            own_people, own_weights = people[k, ::-sign], weights[k, ::-sign]
            n_bins = _n_apart(places, own_people, own_weights, _MOST_ELSEWHERE)
            held = own_weights[:n_bins] @ places[:n_bins] ** 2 / own_weights.sum()
            if held > most:
                limit = sign * solution.offset[k] - _EDGES[n_bins]
                found = Outliers(sign * entries[:, k], limit, item_weights, held)
                most = held
    return found


def farthest(answers: RowSource, solution: UnrotatedSolution, groups: Ints) -> float:
    """A distance from the centre that nobody's unrotated scores exceed, by up to 3 % too long."""
    entries, item_weights = solution.coefficients[groups], solution.scaling.item_weights
    (weights,) = answers.total(partial(_count_by_distance, entries, solution.offset, item_weights))
    return float(_EDGES[np.flatnonzero(weights)[-1] + 1])


def _n_apart(places: Floats, people: Floats, weights: Floats, most: float, step: float = 0.0) -> int:
    """How many bins, from the first half of a histogram, hold a group that stands apart, or 0.

    Such a group is far out by the others' standard deviation. Unlike the tail of a skewed distribution,
    it also has, beyond chance, over twice the people of the stretch next to it. That stretch is as wide
    as the group, as a quarter of the way to the others' mean, and as a `step`.
    """
    weight, first, second = (np.cumsum(weights * places**power) for power in range(3))
    heads, lasts = np.cumsum(people), np.flatnonzero(weights[: len(places) // 2] > 0)
    few = np.minimum(heads[lasts] / heads[-1], weight[lasts] / weight[-1]) <= most
    lasts = lasts[few & (weight[lasts] < weight[-1] / 2)]
    if not len(lasts):
        return 0
    rest = weight[-1] - weight[lasts]
    mean = (first[-1] - first[lasts]) / rest
    spread = np.sqrt(np.maximum((second[-1] - second[lasts]) / rest - mean**2, 0))
    centre = first[lasts] / weight[lasts]
    widths = np.maximum(np.maximum(2 * (places[lasts] - centre), (mean - places[lasts]) / 4), step)
    group = heads[lasts]
    near = heads[np.searchsorted(places, places[lasts] + widths, "right") - 1] - group
    is_far = mean - centre > _FAR * spread
    surplus = (is_far * (group - 2 * near - _ERRORS * np.sqrt(group + 4 * near))).round(6)
    return int(lasts[surplus.argmax()]) + 1 if surplus.max() > 0 else 0


def _count_by_score(entries: Floats, offset: Floats, item_weights: Floats, chunk: Answers) -> Totals:
    scores = passive_sums(chunk, entries, item_weights) - offset
    return tuple(
        np.array([_histogram(column, each) for column in scores.T]) for each in (chunk.counts, chunk.weights)
    )


def _count_by_distance(entries: Floats, offset: Floats, item_weights: Floats, chunk: Answers) -> Totals:
    scores = passive_sums(chunk, entries, item_weights) - offset
    return (_histogram(np.linalg.norm(scores, axis=1), chunk.weights),)


def _histogram(scores: Floats, weights: Floats) -> Floats:
    return np.bincount(np.searchsorted(_EDGES[1:-1], scores), weights, len(_EDGES) - 1).astype(float)
