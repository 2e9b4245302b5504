"""Measures of fit and of classification."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import chdtrc, entr

from ordim.core.answers import AnswerSource, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.ranks import mid_ranks
from ordim.latent.data.cells import first_cells, indicators, within_items
from ordim.latent.data.patterns import PatternSource, ResponsePatterns
from ordim.latent.inference.design_effects import (
    clustering_effect,
    has_clusters,
    kish_effect,
    pair_effects,
    table_effect,
)
from ordim.latent.mixture.fitted import CategoricalProfiles, FittedMixture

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
    squares
        The squared survey weights of each class's members.
    """

    log_likelihood: float
    entropy: float
    shares: Floats
    assigned: Floats
    answered: Floats
    squares: Floats

    @property
    def excess_design_effect(self) -> float:
        """How much more than in the whole sample the weights inflate a class's variances, on average.

        A few heavy respondents can make up a class by chance. Light ones earn no discount, as the
        classes share parameters.
        """
        sizes = self.assigned.sum(axis=0)
        return float(np.mean(np.maximum(1, self.squares / sizes * (sizes.sum() / self.squares.sum()))))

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


def classify(classes: FittedMixture, everybody: PatternSource) -> Classification:
    (log_likelihood, entropy), sizes, *sums = everybody.total(partial(_count_members, classes))
    return Classification(float(log_likelihood), float(entropy), sizes / sizes.sum(), *sums)


def _count_members(classes: FittedMixture, rows: ResponsePatterns) -> Totals:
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
        posterior @ rows.squared_weights,
    )


def is_complex_sample(answers: AnswerSource) -> bool:
    """Whether the likelihood is a pseudo-likelihood: survey weights differ, or the sample has a design."""
    return kish_effect(answers) > 1 or answers.design is not None


def design_effect(answers: AnswerSource) -> float:
    """The factor by which weights and clusters inflate likelihood ratios."""
    return kish_effect(answers) * clustering_effect(answers)


def criteria(
    log_likelihood: float, n_parameters: int, answers: AnswerSource, members: Classification | None = None
) -> dict[str, float]:
    """The information criteria. With survey weights or clusters, those of the effective sample."""
    effect = design_effect(answers)
    n_people, deviance = answers.n_respondents / effect, -2 * log_likelihood / effect
    n_counted = float(n_parameters)
    found: dict[str, float] = {}
    if members is not None and kish_effect(answers) > 1:
        n_counted = found["effective parameters"] = n_parameters * members.excess_design_effect
    penalties = {
        "AIC": 2.0,
        "AIC3": 3.0,
        "BIC": math.log(n_people),
        "CAIC": math.log(n_people) + 1,
        "SABIC": math.log((n_people + 2) / 24),
    }
    found |= {name: deviance + penalty * n_counted for name, penalty in penalties.items()}
    if members is not None:
        found["ICL-BIC"] = found["BIC"] + 2 * members.entropy / effect
    return found


def n_table_cells(sizes: Ints) -> int:
    """The possible patterns of answers, as an integer that cannot overflow."""
    return math.prod(sizes.tolist())


def table_fit(
    patterns: ResponsePatterns, log_probabilities: Floats, n_parameters: int, effect: float
) -> dict[str, float]:
    """G² and X² of distinct, complete `patterns`, with a p-value unless their table is sparse.

    `effect` is the sample's `design_effect`. As in Rao and Scott's corrections, the figures are divided by
    the cells' mean design effect, and the test loses degrees of freedom as far as the weights make those
    effects differ. A sparse table cannot show what clusters do to its cells, and then has no figures.
    """
    weights, n_cells = patterns.answers.weights, n_table_cells(patterns.answers.sizes)
    n_people, n_free = float(weights.sum()), n_cells - 1 - n_parameters
    testable = n_free > 0 and n_cells <= n_people / effect / _PEOPLE_PER_CELL
    if patterns.respondents and has_clusters(patterns.respondents.answers):
        if not testable:
            return {}
        effect = kish_effect(patterns.respondents.answers)
    spread = 1.0
    if testable and effect > 1:
        effect, spread = _residual_effects(patterns, np.exp(log_probabilities), n_free, effect)
    effect *= table_effect(patterns, np.exp(log_probabilities))
    log_ratios = np.log(weights / n_people) - log_probabilities
    with np.errstate(over="ignore"):
        pearson = float(weights @ np.exp(log_ratios)) - n_people
    fit = {"G2": max(0.0, 2 * float(weights @ log_ratios)) / effect}
    if math.isfinite(pearson):
        fit["X2"] = max(0.0, pearson) / effect
    if testable:
        fit["p of G2"] = float(chdtrc(n_free / spread, fit["G2"] / spread))
    return fit


def _residual_effects(
    patterns: ResponsePatterns, probabilities: Floats, n_free: int, effect: float
) -> tuple[float, float]:
    """The mean design effect of a table's residuals, and 1 + its squared coefficient of variation."""
    n_empty = n_table_cells(patterns.answers.sizes) - patterns.n_rows
    effects = _cell_effects(patterns.answers.weights, patterns.squared_weights, effect)
    effects = np.append(effects, np.full(n_empty, effect))
    probabilities = np.append(probabilities, np.full(n_empty, abs(1 - probabilities.sum()) / max(1, n_empty)))

    # A model follows its large cells closely, so the degrees of freedom lie mostly in the small ones.
    def freedom(log_pull: float) -> Floats:
        return 1 / (1 + np.exp(log_pull) * (probabilities + 1e-100))

    free = freedom(brentq(lambda log_pull: freedom(log_pull).sum() - n_free, -50, 300))
    mean = float(free @ effects) / n_free
    return mean, 1 + float(free**2 @ (effects / mean - 1) ** 2) / n_free


def _cell_effects(weights: Floats, squares: Floats, effect: float) -> Floats:
    """The design effect of each cell. One more person, of the overall `effect`, steadies thin ones."""
    return (squares + effect**2) / (weights + effect)


def bivariate_residuals(
    classes: FittedMixture, profiles: CategoricalProfiles, everybody: PatternSource, effect: float
) -> Floats:
    """Items × items: Pearson's X² of each pair's table against the model, over its degrees of freedom.

    With a design `effect` above 1, each is also divided by the design effect of that pair's association.
    """
    clustering: Floats | float = 1.0
    people = everybody.respondents if isinstance(everybody, ResponsePatterns) else None
    if isinstance(everybody, ResponsePatterns) and people and has_clusters(people.answers):
        effect = kish_effect(people.answers)
        clustering = pair_effects(people, _rank_residuals(classes, profiles, everybody))
    observed, expected, *squares = everybody.total(partial(_count_pairs, classes, profiles, effect > 1))
    sizes, firsts = profiles.sizes, first_cells(profiles.sizes)

    def by_pair(cells: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(cells, firsts, axis=0), firsts, axis=1)

    degrees = np.outer(sizes - 1, sizes - 1)
    if squares:
        others = 1 - within_items(np.diag(observed), sizes)
        degrees = by_pair(_cell_effects(observed, squares[0], effect) * np.outer(others, others))
    residuals = by_pair((observed - expected) ** 2 / (expected + 1e-12)) / degrees / clustering
    residuals[(by_pair(observed) == 0) | np.eye(len(sizes), dtype=bool)] = np.nan
    return residuals


def _rank_residuals(classes: FittedMixture, profiles: CategoricalProfiles, rows: ResponsePatterns) -> Floats:
    """Rows × items: each answer's mid-rank, less what the row's classes lead one to expect. 0 for a blank."""
    ranks = [mid_ranks(margin) for margin in rows.answers.margins()]
    means = np.add.reduceat(
        profiles.probabilities * np.concatenate(ranks), first_cells(profiles.sizes), axis=1
    )
    parts = [each.answers.lookup(ranks) - classes.posterior(each)[0].T @ means for each in rows.chunks()]
    return np.nan_to_num(np.vstack(parts), copy=False)


def _count_pairs(
    classes: FittedMixture, profiles: CategoricalProfiles, weighted: bool, rows: ResponsePatterns
) -> Totals:
    """The two-way tables among those who answered both items: observed, expected, and of squared weights."""
    answers = rows.answers

    def table(weights: Floats) -> Floats:
        chosen = (indicators(answers) * np.sqrt(weights)[:, None]).toarray()
        return chosen.T @ chosen

    expected = profiles.expected_pairs(answers, classes.posterior(rows)[0] * answers.weights)
    return table(answers.weights), expected, *([table(rows.squared_weights)] if weighted else [])
