"""Measures of fit and of classification."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, entr

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.latent.cells import first_cells, indicators
from ordim.latent.fitted import CategoricalProfiles, Classes
from ordim.latent.rows import Population, Rows

CRITERIA = ("AIC", "AIC3", "BIC", "CAIC", "SABIC", "ICL-BIC")
_PEOPLE_PER_CELL = 5


@dataclass(frozen=True, eq=False)
class Classification:
    """Sums over everybody.

    Attributes
    ----------
    shares
        The classes' shares, averaged over the covariates.
    assigned
        Classes × classes: the posteriors (columns) of those whose likeliest class is the row's.
    answered
        Classes × items: the members who answered.
    """

    log_likelihood: float
    entropy: float
    shares: Floats
    assigned: Floats
    answered: Floats

    def statistics(self) -> dict[str, float]:
        """Entropy R² is against the class shares, and relative entropy against equal ones."""
        n_people, n_classes = float(self.assigned.sum()), len(self.shares)
        if n_classes == 1:
            return {"classification error": 0.0, "smallest class": 1.0}
        return {
            "classification error": 1 - float(np.trace(self.assigned)) / n_people,
            "entropy R2": 1 - self.entropy / n_people / float(entr(self.shares).sum()),
            "relative entropy": 1 - self.entropy / n_people / math.log(n_classes),
            "smallest class": float(self.shares.min()),
        }


def classify(classes: Classes, everybody: Population) -> Classification:
    (log_likelihood, entropy), sizes, assigned, answered = everybody.total(partial(_count_members, classes))
    return Classification(float(log_likelihood), float(entropy), sizes / sizes.sum(), assigned, answered)


def _count_members(classes: Classes, rows: Rows) -> Totals:
    posterior, log_likelihoods = classes.posterior(rows)
    weights = rows.answers.weights
    likeliest = sparse.csc_array(
        (weights, posterior.argmax(axis=0), np.arange(rows.n_rows + 1)), posterior.shape
    )
    return (
        np.array([log_likelihoods @ weights, entr(posterior).sum(axis=0) @ weights]),
        np.sum(np.exp(classes.log_shares(rows.covariates)) * weights, axis=1),
        likeliest @ posterior.T,
        (posterior * weights) @ (rows.answers.codes >= 0),
    )


def criteria(log_likelihood: float, n_parameters: int, n_people: float) -> dict[str, float]:
    penalties = {
        "AIC": 2.0,
        "AIC3": 3.0,
        "BIC": math.log(n_people),
        "CAIC": math.log(n_people) + 1,
        "SABIC": math.log((n_people + 2) / 24),
    }
    return {name: -2 * log_likelihood + penalty * n_parameters for name, penalty in penalties.items()}


def n_table_cells(sizes: Ints) -> int:
    """The possible patterns of answers, as an integer that cannot overflow."""
    return math.prod(sizes.tolist())


def table_fit(
    patterns: Answers, log_probabilities: Floats, n_parameters: int, efficiency: float
) -> dict[str, float]:
    """G² and X² of distinct, complete `patterns`, with a p-value unless their table is sparse.

    `efficiency` is the effective sample size as a share of the respondents. It scales G² for its test.
    """
    n_people, n_cells = float(patterns.weights.sum()), n_table_cells(patterns.sizes)
    log_ratios = np.log(patterns.weights / n_people) - log_probabilities
    with np.errstate(over="ignore"):
        pearson = float(patterns.weights @ np.exp(log_ratios)) - n_people
    fit = {"G2": max(0.0, 2 * float(patterns.weights @ log_ratios))}
    if math.isfinite(pearson):
        fit["X2"] = max(0.0, pearson)
    if n_parameters + 1 < n_cells <= n_people * efficiency / _PEOPLE_PER_CELL:
        fit["p of G2"] = float(chdtrc(n_cells - 1 - n_parameters, fit["G2"] * efficiency))
    return fit


def bivariate_residuals(classes: Classes, profiles: CategoricalProfiles, everybody: Population) -> Floats:
    """Items × items: Pearson's X² of each pair's table against the model, over its degrees of freedom."""
    observed, expected = everybody.total(partial(_count_pairs, classes, profiles))
    sizes, firsts = profiles.sizes, first_cells(profiles.sizes)

    def by_pair(cells: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(cells, firsts, axis=0), firsts, axis=1)

    residuals = by_pair((observed - expected) ** 2 / (expected + 1e-12)) / np.outer(sizes - 1, sizes - 1)
    residuals[(by_pair(observed) == 0) | np.eye(len(sizes), dtype=bool)] = np.nan
    return residuals


def _count_pairs(classes: Classes, profiles: CategoricalProfiles, rows: Rows) -> Totals:
    """The two-way tables, observed and expected among those who answered both items."""
    answers = rows.answers
    chosen = (indicators(answers) * np.sqrt(answers.weights)[:, None]).toarray()
    return chosen.T @ chosen, profiles.expected_pairs(answers, classes.posterior(rows)[0] * answers.weights)
