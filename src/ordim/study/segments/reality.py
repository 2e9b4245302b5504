"""Whether segments are groups apart, or slices of a continuum or of how high people answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.reversal import directions
from ordim.core.seeds import generator
from ordim.latent.estimators.latent_trait import LatentTrait
from ordim.latent.estimators.segments import Segments
from ordim.study.segments.sizes import log_joint, quick
from ordim.study.trials import FAILURES

MOSTLY_LEVEL = 0.6
CLEAR_GAPS = 0.5
"""The most that the share of unsure people may be of that in a continuum, for groups that stand apart."""
MOST_TRAITS = 5
_FEWEST_ITEMS = 3
_MOST_CELLS = 150_000
_SIMULATED = 6000


@dataclass(frozen=True)
class Reality:
    """The segments against continuous traits, on the items that have an order.

    Attributes
    ----------
    n_traits, bic_gain
        The graded response model that came closest, and how much lower the segments' BIC is.
    unsure, unsure_in_continuum
        The expected share of people in the wrong segment, and the same in answers drawn from that model.
    """

    n_traits: int
    bic_gain: float
    unsure: float
    unsure_in_continuum: float

    @property
    def has_gaps(self) -> bool:
        return self.unsure < CLEAR_GAPS * self.unsure_in_continuum

    @property
    def is_continuum(self) -> bool:
        return self.bic_gain <= 0 and not self.has_gaps


def against_continuum(model: Segments, people: Answers, separation: Floats) -> Reality | None:
    """None if the segments rest on items without an order. `people` are in random order."""
    has_order = np.array([item.ordered or item.size == 2 for item in people.items])
    if has_order.sum() < _FEWEST_ITEMS or separation[has_order].sum() < 2 * separation[~has_order].sum():
        return None
    people = people.select(np.flatnonzero(has_order)).take(slice(max(1000, _MOST_CELLS // has_order.sum())))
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
    except FAILURES:
        return None
    assert best is not None
    coded = best.scoring_.read(people)[0]
    drawn = best.result_.simulate(
        coded.take(np.arange(max(_SIMULATED, coded.n_rows)) % coded.n_rows), None, rng
    )
    return Reality(
        best.n_scores_, best.statistics_["BIC"] - own, _unsure(classes, people), _unsure(classes, drawn)
    )


def _unsure(model: Segments, people: Answers) -> float:
    return 1 - float(
        np.average(softmax(log_joint(model, people), axis=0).max(axis=0), weights=people.weights)
    )


def level_share(model: Segments) -> float:
    """How much of the segments' differences on the ratings is the same shift in all of them."""
    items, shares = model.items_, model.class_shares_
    tables = np.split(model.result_.probabilities, np.cumsum([item.size for item in items])[:-1])
    means = np.array(
        [item.values @ own / np.ptp(item.values) for item, own in zip(items, tables, strict=True)]
    )
    signs = directions(items)
    gaps = ((means - (means @ shares)[:, None]) * signs[:, None])[signs != 0]
    if len(gaps) < _FEWEST_ITEMS or not (total := float(np.mean(gaps**2, axis=0) @ shares)):
        return np.nan
    return float(gaps.mean(axis=0) ** 2 @ shares) / total
