"""Association between items, as matrices over all of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from ordim.core.answers import MAX_CATEGORIES, Answers, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.counts import burt_table
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.options import check_choice
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.measures import coefficients
from ordim.measures.polychoric import (
    PairedItems,
    normal_scores,
    paired_items,
    polychoric,
    polychoric_error,
)
from ordim.measures.two_way import FullTables, OccupiedCells, TwoWay
from ordim.survey.coding import encode

Measure = Literal[
    "pearson", "spearman", "gamma", "tau_b", "tau_c", "somers", "somers_symmetric", "polychoric"
]

_TITLES = {
    "pearson": "Pearson's correlation",
    "spearman": "Spearman's correlation",
    "gamma": "Goodman and Kruskal's γ",
    "tau_b": "Kendall's τb",
    "tau_c": "Stuart's τc",
    "somers": "Somers' d of the column given the row",
    "somers_symmetric": "Symmetric Somers' d",
    "polychoric": "Polychoric correlation",
}
_CORRELATIONS = ("pearson", "spearman", "polychoric")
_FEWEST_TESTED = 3 - 1e-9


def association(
    data: Any, measure: Measure = "spearman", sample_weight: Any = None, survey_weight: Any = None
) -> pd.DataFrame:
    """The association of every pair of items, among the respondents who answered both.

    Parameters
    ----------
    data : DataFrame or array, respondents by items
        Numbers or ordered categoricals, with NaN for a missing answer.
    measure : {"spearman", "pearson", "gamma", "tau_b", "tau_c", "somers", "somers_symmetric", "polychoric"}
        "somers" is d of the column's item given the row's, so its matrix is not symmetric.
        "polychoric" is the two-step estimate, and its matrix is not smoothed.
    sample_weight : array or name of a column, optional
        Frequencies, whole or not. They act as repeated rows.
    survey_weight : array or name of a column, optional
        Sampling weights. Their scale is irrelevant.

    Returns
    -------
    DataFrame
        Items by items, with 1 on the diagonal, and NaN where an item does not vary within the pair.

    Examples
    --------
    >>> answers = pd.DataFrame({"trust": [1, 2, 2, 4, 5], "hope": [1, 3, 2, 2, 5]})
    >>> float(association(answers, "gamma").loc["trust", "hope"].round(2))
    0.75
    """
    answers = _read(data, measure, sample_weight, survey_weight)
    estimates = _matrices(answers, measure, with_tests=False)[0]
    return _labelled(estimates, answers)


def association_tests(
    data: Any,
    measure: Measure = "spearman",
    sample_weight: Any = None,
    survey_weight: Any = None,
    *,
    confidence: float = 0.95,
) -> Summary:
    """`association`, with standard errors, intervals and two-sided tests of independence.

    Standard errors come from the delta method, and assume neither independence nor normality. Survey
    weights enter them as in a sandwich estimate, and the tests through Kish's effective n. The p-values
    are not corrected for the number of pairs.

    Returns
    -------
    Summary
        Matrices of items by items, under the keys "estimate", "standard_error", "low", "high",
        "statistic", "p_value" and "n". The statistic is t for Pearson and Spearman, and else z.

    Examples
    --------
    >>> association_tests(answers, "tau_b")["p_value"]  # doctest: +SKIP
    """
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise InputError(f"confidence is {confidence!r}, and must be a number between 0 and 1.")
    answers = _read(data, measure, sample_weight, survey_weight)
    estimates, errors, statistics, p_values = _matrices(answers, measure, with_tests=True)
    reach = np.array([-1, 1])[:, None, None] * ndtri((1 + confidence) / 2) * errors
    if measure in _CORRELATIONS:
        inside = np.clip(estimates, -1 + 1e-15, 1 - 1e-15)
        low, high = np.tanh(np.arctanh(inside) + reach / (1 - inside**2))
    else:
        low, high = np.clip(estimates + reach, -1, 1)
    matrices = {"estimate": estimates, "standard_error": errors, "low": low, "high": high}
    matrices |= {"statistic": statistics, "p_value": p_values, "n": n_shared(answers)}
    return Summary(_TITLES[measure], {name: _labelled(matrix, answers) for name, matrix in matrices.items()})


def n_shared(answers: Answers) -> Floats:
    """Items by items: the number of people who answered both."""
    return answers.total(_count_shared)[0]


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Pairs of items with their tables.

    Attributes
    ----------
    squares
        The sum of the squares of the people's shares in each cell.
    x, y
        The answers to the first and the second item in each cell.
    counts
        For ratings, the tables of the weights and of their squares.
    """

    first: Ints
    second: Ints
    table: TwoWay
    squares: Floats
    x: Floats
    y: Floats
    counts: tuple[PairedItems, ...] = ()


def _read(data: Any, measure: str, sample_weight: Any, survey_weight: Any) -> Answers:
    check_choice("measure", measure, Measure)
    answers = encode(data, sample_weight, survey_weight).compact()
    require_memory(100 * len(answers.items) ** 2, f"Comparing {len(answers.items):,} items", "Choose fewer.")
    for item in answers.items:
        if not item.ordered:
            raise InputError(
                f"The order of the answers to {item.name} is not certain: {listed(map(repr, item.labels))}. "
                "Make it an ordered categorical, or leave it out."
            )
        if measure == "polychoric" and item.size > MAX_CATEGORIES:
            raise InputError(
                f"{item.name} has {counted(item.size, 'distinct answer')}, and a polychoric correlation "
                f"takes at most {MAX_CATEGORIES}. Group its values, or leave it out."
            )
    return answers.take(answers.weights > 0)


def _labelled(matrix: Floats, answers: Answers) -> pd.DataFrame:
    return pd.DataFrame(matrix, pd.Index(answers.names, name="item"), answers.names)


def _count_shared(chunk: Answers) -> Totals:
    answered = (chunk.codes >= 0).astype(float)
    return (answered.T @ (answered * chunk.counts[:, None]),)


def _matrices(answers: Answers, measure: str, with_tests: bool) -> Floats:
    """The estimates and, if wanted, the standard errors, test statistics and p-values."""
    results = np.full((4 if with_tests else 1, len(answers.items), len(answers.items)), np.nan)
    np.fill_diagonal(results[0], np.where(answers.sizes > 1, 1.0, np.nan))
    squared = replace(answers, weights=answers.weights**2 / answers.counts)
    for source in (_rating_pairs, _measurement_pairs):
        for pairs in source(answers, squared if with_tests and answers.has_survey_weights else answers):
            found = _results(pairs, measure, with_tests)
            results[:, pairs.first, pairs.second] = found
            if measure == "somers":
                found = _results(pairs, "somers_reversed", with_tests)
            results[:, pairs.second, pairs.first] = found
    results[0] = np.clip(results[0], -1, 1)
    return results


def _results(pairs: _Pairs, measure: str, with_tests: bool) -> Floats:
    if measure == "polychoric":
        estimates = polychoric(pairs.counts[0])
        if not with_tests:
            return estimates[None]
        errors = polychoric_error(pairs.counts[0], pairs.counts[-1], estimates)
    else:
        found = _coefficient(pairs, measure)
        estimates = found.value.ravel()
        if not with_tests:
            return estimates[None]
        errors = np.sqrt(pairs.table.total(pairs.squares * found.influence**2)).ravel()
    n = 1 / pairs.table.total(pairs.squares)
    n = np.where(n > _FEWEST_TESTED, n, np.nan)
    return np.array(
        [estimates, np.where(np.isnan(n.ravel()), np.nan, errors), *_test(pairs, measure, estimates, n)]
    )


def _coefficient(pairs: _Pairs, measure: str) -> coefficients.Coefficient:
    if measure == "pearson":
        return coefficients.pearson(pairs.table, pairs.x, pairs.y)
    if measure == "spearman":
        return coefficients.spearman(pairs.table)
    return coefficients.concordance_ratio(pairs.table, measure)


def _test(pairs: _Pairs, measure: str, estimates: Floats, n: Floats) -> tuple[Floats, Floats]:
    """The statistic and its p-value."""
    if measure in ("pearson", "spearman"):
        freedom = n.ravel() - 2
        with np.errstate(divide="ignore"):
            t = estimates * np.sqrt(freedom / np.maximum(1 - estimates**2, 0))
        return t, 2 * stdtr(freedom, -np.abs(t))
    if measure == "polychoric":
        # The score test, which unlike Wald's holds in sparse tables and at a correlation of ±1.
        x, y = normal_scores(pairs.counts[0].row_margins), normal_scores(pairs.counts[0].column_margins)
        z = coefficients.pearson(pairs.table, x[:, :, None], y[:, None, :]).value * np.sqrt(n - 1)
    else:
        z = coefficients.kendall_z(pairs.table, n)
    return z.ravel(), 2 * ndtr(-np.abs(z.ravel()))


def _rating_pairs(answers: Answers, squared: Answers) -> Iterator[_Pairs]:
    """The pairs of items that have few categories, from one count of them all."""
    ratings = np.flatnonzero((answers.sizes > 1) & (answers.sizes <= MAX_CATEGORIES))
    if len(ratings) < 2:
        return
    tables = [
        burt_table(each.select(ratings)) for each in ([answers] if squared is answers else [answers, squared])
    ]
    for first, second, counts in paired_items(tables, answers.sizes[ratings]):
        weight = counts[0].tables.sum(axis=(1, 2), keepdims=True)
        x, y = (np.array([answers.items[j].values for j in ratings[side]]) for side in (first, second))
        table, squares = FullTables(counts[0].tables / weight), counts[-1].tables / weight**2
        yield _Pairs(
            ratings[first], ratings[second], table, squares, x[:, :, None], y[:, None, :], tuple(counts)
        )


def _measurement_pairs(answers: Answers, squared: Answers) -> Iterator[_Pairs]:
    """The pairs in which an item has too many distinct answers for a full table, one at a time."""
    sizes = answers.sizes
    if sizes.max() <= MAX_CATEGORIES:
        return
    for j, k in combinations(range(len(sizes)), 2):
        if max(sizes[j], sizes[k]) <= MAX_CATEGORIES:
            continue
        a, b = answers.codes[:, j].astype(np.int64), answers.codes[:, k]
        both = (a >= 0) & (b >= 0)
        cells, cell = np.unique(a[both] * sizes[k] + b[both], return_inverse=True)
        codes = np.array(np.divmod(cells, sizes[k]))
        if len(cells) and np.ptp(codes, axis=1).all():
            weights, squares = (np.bincount(cell, each.weights[both]) for each in (answers, squared))
            table = OccupiedCells(weights / weights.sum(), codes)
            x, y = answers.items[j].values[codes[0]], answers.items[k].values[codes[1]]
            yield _Pairs(np.array([j]), np.array([k]), table, squares / weights.sum() ** 2, x, y)
