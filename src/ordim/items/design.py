"""The folds and bootstrap samples of a short form, among respondents who have strata or clusters."""

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.moments import value_sums
from ordim.core.variance import folds, replicates
from ordim.items.validation import N_FOLDS


def fold_sums(rows: Answers, rng: np.random.Generator) -> Floats:
    """The `value_sums` of each fold of whole clusters."""
    rows = rows.take(rng.permutation(rows.n_rows))
    fold = folds(rows, N_FOLDS)
    if (n_clusters := fold.max() + 1) < N_FOLDS:
        raise InputError(
            f"Too few clusters: shortening holds whole ones out to test its choice, and so needs at least "
            f"{N_FOLDS}. There are {n_clusters}."
        )
    return np.array([rows.take(fold == k).total(value_sums) for k in range(N_FOLDS)])


def replicate_sums(rows: Answers, rng: np.random.Generator) -> Floats:
    """The `value_sums` of one bootstrap sample. One that all but misses a subpopulation is drawn again."""
    while rows.counts[(factors := replicates(rows, 1, rng)[0]) > 0].sum() < 3:
        continue
    return np.array(rows.scaled(factors).take(factors > 0).total(value_sums))
