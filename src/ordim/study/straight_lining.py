"""Keeping people who give one answer throughout from making a dimension."""

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.moments import smooth
from ordim.measures.polychoric import polychoric_estimates, thresholds
from ordim.study.centering import on_one_scale

_N_SIMULATED = 4000
_FEWEST_ANSWERS = 3
_N_FACTORS = 3


def straight_line_factors(people: Answers, rng: np.random.Generator) -> Floats:
    """What each row's weight is multiplied by, so that no more give one answer throughout than expected.

    On a list of symptoms, "never" throughout is an honest answer, and leaving all those people out would
    distort the correlations. So only their excess over a simulated survey goes, which has the same
    polychoric correlations, margins and blanks.
    """
    seen, factors = on_one_scale(people.items, people.items), np.ones(people.n_rows)
    own = _only_answers(people.lookup(seen))
    if np.isnan(own).all():
        return factors
    matrix = smooth(polychoric_estimates(people).rho, _N_FACTORS, 1e-3).matrix
    latent = np.linalg.cholesky(matrix) @ rng.standard_normal((len(matrix), _N_SIMULATED))
    columns = zip(seen, people.margins(), latent, strict=True)
    drawn = np.column_stack([values[np.searchsorted(thresholds(m[None])[0], z)] for values, m, z in columns])
    drawn[people.codes[rng.integers(people.n_rows, size=_N_SIMULATED)] < 0] = np.nan
    simulated = _only_answers(drawn)
    for answer in np.unique(own[~np.isnan(own)]):
        observed = people.n_rows * np.average(own == answer, weights=people.weights)
        expected = people.n_rows * np.mean(simulated == answer)
        if observed > expected + 2 * np.sqrt(expected):
            factors[own == answer] = expected / observed
    return factors


def _only_answers(values: Floats) -> Floats:
    """The answer that each row gives throughout, or NaN."""
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    enough = np.count_nonzero(~np.isnan(values), axis=1) >= _FEWEST_ANSWERS
    return np.where((highest - lowest < 1e-9) & enough, lowest.round(6), np.nan)
