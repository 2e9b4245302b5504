"""Whether segments are groups apart, or slices of a continuum or of how high people answer."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.reversal import directions
from ordim.core.seeds import generator
from ordim.latent.estimators.discrete_factor import DiscreteFactor
from ordim.latent.estimators.latent_trait import LatentTrait
from ordim.latent.estimators.segments import Segments
from ordim.latent.output.tables import split_cells
from ordim.study.segments.sizes import enough_people, log_joint, quick
from ordim.study.trials import FAILURES

MOSTLY_LEVEL = 0.6
CLEAR_GAPS, SOME_GAPS = 0.5, 0.75
"""The most that the share of unsure people may be of that in a continuum, for groups that stand apart."""
MOST_TRAITS = 5
_FEWEST_ITEMS = 3
_SIMULATED = 6000
_LEVELS = 11
_ONLY_LEVEL = 0.8


@dataclass(frozen=True)
class Reality:
    """The segments against continuous traits, on the items that have an order.

    Attributes
    ----------
    n_traits, bic_gain
        The model of traits that came closest, and how much lower the segments' BIC is.
    beats_normal
        Whether the segments have a lower BIC than normally distributed traits.
    unsure, unsure_in_continuum
        The expected share of people in the wrong segment, and the same in answers drawn from normal traits.
    """

    n_traits: int
    bic_gain: float
    beats_normal: bool
    unsure: float
    unsure_in_continuum: float

    @property
    def has_gaps(self) -> bool:
        # A trait of any distribution can mimic true groups on a line, so against it less will do.
        return self.unsure < (SOME_GAPS if self.beats_normal else CLEAR_GAPS) * self.unsure_in_continuum

    @property
    def is_continuum(self) -> bool:
        return self.bic_gain <= 0 and not self.has_gaps


def against_continuum(model: Segments, people: Answers, separation: Floats) -> Reality | None:
    """None if the segments rest on items without an order. `people` are in random order."""
    has_order = np.array([item.ordered or item.size == 2 for item in people.items])
    if has_order.sum() < _FEWEST_ITEMS or separation[has_order].sum() < 2 * separation[~has_order].sum():
        return None
    people = enough_people(people.select(np.flatnonzero(has_order)))
    people = replace(people, items=tuple(replace(item, ordered=True) for item in people.items))
    people, rng = people.take(people.informative), generator(model.random_state)
    options: dict[str, Any] = {"random_intercept": model.random_intercept, "random_state": model.random_state}
    try:
        classes = quick(model, n_init=10, names=()).fit(people)
        own, best = classes.statistics_["BIC"], None
        for n_traits in range(1, min(model.n_scores_ - 1, MOST_TRAITS, len(people.items) // 2) + 1):
            traits = LatentTrait(n_traits, rotation="none", tol=1e-3, standard_errors="none", **options).fit(
                people
            )
            if best is not None and traits.statistics_["BIC"] >= best.statistics_["BIC"]:
                break
            best = traits
        assert best is not None
        rival, beats_normal = (best.statistics_["BIC"], best.n_scores_), own < best.statistics_["BIC"]
        if beats_normal:
            # Slices can also win by following a trait that is not normal, as a factor of many levels does.
            shaped = DiscreteFactor(
                1, n_levels=_LEVELS, n_init=3, tol=1e-5, standard_errors="none", **options
            )
            rival = min(rival, (shaped.fit(people).statistics_["BIC"], 1))
    except FAILURES:
        return None
    coded = best.scoring_.read(people)[0]
    drawn = best.result_.simulate(
        coded.take(np.arange(max(_SIMULATED, coded.n_rows)) % coded.n_rows), None, rng
    )
    return Reality(rival[1], rival[0] - own, beats_normal, _unsure(classes, people), _unsure(classes, drawn))


def _unsure(model: Segments, people: Answers) -> float:
    return 1 - float(
        np.average(softmax(log_joint(model, people), axis=0).max(axis=0), weights=people.weights)
    )


def _heights(model: Segments) -> Floats:
    """Ordered items × segments: the mean answers as seen, less everybody's, on a scale of length 1."""
    items, signs = model.items_, directions(model.items_)
    tables = split_cells(model.result_.probabilities.T, items)
    means = np.array(
        [own @ item.values / np.ptp(item.values) for item, own in zip(items, tables, strict=True)]
    )
    return ((means - (means @ model.class_shares_)[:, None]) * signs[:, None])[signs != 0]


def level_share(model: Segments) -> float:
    """How much of the segments' differences on the ratings is the same shift in all of them."""
    gaps, shares = _heights(model), model.class_shares_
    if len(gaps) < _FEWEST_ITEMS or not (total := float(np.mean(gaps**2, axis=0) @ shares)):
        return np.nan
    return float(gaps.mean(axis=0) ** 2 @ shares) / total


def level_pairs(model: Segments) -> list[tuple[int, int]]:
    """The pairs of segments that differ in little but that shift."""
    heights = _heights(model)
    if len(heights) < _FEWEST_ITEMS:
        return []
    gaps = {(a, b): heights[:, a] - heights[:, b] for a, b in combinations(range(model.n_scores_), 2)}
    return [pair for pair, own in gaps.items() if own.mean() ** 2 > _ONLY_LEVEL * np.mean(own**2)]
