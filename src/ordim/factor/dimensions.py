"""How many factors to fit beside a random intercept."""

import numpy as np

from ordim.core.answers import MAX_CATEGORIES, Answers
from ordim.factor.analysis import Correlation, FactorAnalysis

_MAIN_LOADING = 0.35
_FEWEST_ITEMS = 3


def count_factors(answers: Answers, most: int) -> int:
    """The number of factors, from 0 to `most`, that stand out from chance once personal levels are out.

    A large sample shows many minor factors. So the number is lowered until each factor of the oblique
    solution is the main one of at least three items.
    """
    answers = answers.compact()
    correlation: Correlation = "pearson" if answers.sizes.max() > MAX_CATEGORIES else "polychoric"

    def fitted(n_factors: int) -> FactorAnalysis:
        model = FactorAnalysis(n_factors, correlation=correlation, rotation="oblimin", random_intercept=True)
        return model.fit(answers)

    n_items, n_people = int(np.sum(answers.sizes > 1)), int(answers.counts[answers.informative].sum())
    # Where two numbers of factors fit alike, a model with room to spare supports the smaller.
    n_factors = min(most, fitted(max(1, min(most + 1, n_items, n_people - 1))).n_supported_)
    while n_factors > 1 and not _all_major(fitted(n_factors)):
        n_factors -= 1
    return n_factors


def _all_major(model: FactorAnalysis) -> bool:
    # Loadings count in units of what the intercept leaves of an item.
    left = 1 - model.statistics_["Variance of the random intercept"]
    sizes = np.abs(model.loadings_.to_numpy()) / np.sqrt(left)
    main = sizes.argmax(axis=1)[sizes.max(axis=1) >= _MAIN_LOADING]
    return bool(np.bincount(main, minlength=sizes.shape[1]).min() >= _FEWEST_ITEMS)
