"""Simulated surveys whose true structure is known."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

from ordim.core.answers import MAX_CATEGORIES, MISSING, Answers, Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.options import check_choice, check_count, check_dimensions
from ordim.study.comparison import FEWEST_PEOPLE

Structure = Literal["factors", "classes", "none"]

_LOADINGS = (0.5, 0.8)
_REVERSED_SHARE = 0.25
_MOST_SKEW = 3.0
_MOST_MISSING = 0.9


@dataclass(frozen=True)
class Scenario:
    """A kind of survey.

    Attributes
    ----------
    structure
        ``"factors"``: each item loads on one of `dimensions` independent normal factors. ``"classes"``:
        `dimensions` + 1 equal classes, each with its own answer probabilities, which follow no order.
        ``"none"``: independent answers.
    skew
        How far the answers lean to the top of the scale, in standard deviations.
    missing
        The share of answers that are blank, completely at random.
    """

    structure: Structure
    respondents: int
    items: int
    categories: int
    skew: float
    missing: float
    dimensions: int

    def __post_init__(self) -> None:
        check_choice("The structure", self.structure, Structure)
        check_count("The number of respondents", self.respondents, FEWEST_PEOPLE)
        check_dimensions(self.dimensions, check_count("The number of items", self.items, 3), self.respondents)
        if check_count("The number of categories", self.categories, 2) > MAX_CATEGORIES:
            raise InputError(
                f"The number of categories is {self.categories}, and can be {MAX_CATEGORIES} at most."
            )
        if not abs(self.skew) <= _MOST_SKEW:
            raise InputError(f"The skew is {self.skew}, and must lie between -{_MOST_SKEW} and {_MOST_SKEW}.")
        if not 0 <= self.missing <= _MOST_MISSING:
            raise InputError(
                f"The share of missing answers is {self.missing}, and must be 0 to {_MOST_MISSING}."
            )


def simulate_survey(scenario: Scenario, n_rows: int, rng: np.random.Generator) -> tuple[Answers, Floats]:
    """Answers from a new population of this kind, and each row's true factors or class indicators."""
    n_items, n_dimensions = scenario.items, scenario.dimensions
    thresholds = np.linspace(-2.25, 2.25, scenario.categories + 1)[1:-1] - scenario.skew
    if scenario.structure == "classes":
        classes = rng.integers(n_dimensions + 1, size=n_rows)
        margins = np.diff(ndtr(thresholds), prepend=0.0, append=1.0)
        chances = rng.dirichlet(margins * scenario.categories / 2, size=(n_dimensions + 1, n_items))
        below = np.cumsum(chances, axis=2)[:, :, :-1]
        draws = rng.random((n_rows, n_items))
        codes = np.column_stack([np.sum(draws[:, [j]] > below[classes, j], axis=1) for j in range(n_items)])
        truth = np.eye(n_dimensions + 1)[classes]
    else:
        truth, latent = np.empty((n_rows, 0)), rng.standard_normal((n_rows, n_items))
        if scenario.structure == "factors":
            truth = rng.standard_normal((n_rows, n_dimensions))
            loadings = rng.uniform(*_LOADINGS, n_items) * np.where(
                rng.random(n_items) < _REVERSED_SHARE, -1, 1
            )
            latent = truth[:, np.arange(n_items) % n_dimensions] * loadings + latent * np.sqrt(
                1 - loadings**2
            )
        codes = np.digitize(latent, thresholds)
    codes[rng.random(codes.shape) < scenario.missing] = MISSING
    points = np.arange(1.0, scenario.categories + 1)
    items = tuple(Item(f"q{j + 1}", points, 1.0, float(scenario.categories)) for j in range(n_items))
    return Answers(codes.astype(np.int16), items, np.ones(n_rows), np.ones(n_rows)), truth
