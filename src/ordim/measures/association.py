"""Association between items, as matrices over all of them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from ordim.core.answers import MAX_CATEGORIES, Answers, Totals
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.counts import burt_table
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.memory import require_memory
from ordim.core.options import check_choice
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.measures import coefficients
from ordim.measures.polychoric import PairedItems, paired_items, person_weight, polychoric, thin_notes
from ordim.measures.polychoric_intervals import polychoric_inference
from ordim.measures.rare_answers import FEW, expected_count, guarded_p
from ordim.measures.two_way import FullTables, OccupiedCells, TwoWay
from ordim.survey.answers.coding import encode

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
_PARTS = ("estimate", "standard_error", "low", "high", "statistic", "p_value")
_FEWEST_TESTED = 3 - 1e-9
_SMALL_SAMPLE = 100 - 1e-6
_MADE_UP_PEOPLE = 2
_MOST_FILLED_CELLS = 11 * 11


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
        "polychoric" is the two-step estimate, and its matrix is not smoothed. In a thin table with empty
        cells it is drawn towards 0, and a warning names such pairs.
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
    (estimates,), notes = _matrices(answers, measure, None)
    for note in notes:
        warnings.warn(note, OrdimWarning, stacklevel=2)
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
    are not corrected for the number of pairs. Tests and intervals allow for rare answers and empty cells.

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
    found, notes = _matrices(answers, measure, confidence)
    matrices = dict(zip(_PARTS, found, strict=True)) | {"n": n_shared(answers)}
    tables = {name: _labelled(matrix, answers) for name, matrix in matrices.items()}
    return Summary(_TITLES[measure], tables, tuple(notes))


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


def _matrices(answers: Answers, measure: str, confidence: float | None) -> tuple[Floats, list[str]]:
    """The estimates, or with a `confidence` all the `_PARTS`; and the notes."""
    n_items = len(answers.items)
    results = np.full((len(_PARTS) if confidence else 1, n_items, n_items), np.nan)
    np.fill_diagonal(results[0], np.where(answers.sizes > 1, 1.0, np.nan))
    is_thin = np.zeros((n_items, n_items), dtype=bool)
    squared = replace(answers, weights=answers.weights**2 / answers.counts)
    for source in (_rating_pairs, _measurement_pairs):
        for pairs in source(answers, squared if confidence and answers.has_survey_weights else answers):
            if measure == "polychoric":
                found, is_thin[pairs.first, pairs.second] = _polychoric(
                    pairs, person_weight(answers), confidence
                )
            else:
                found = _results(pairs, measure, confidence)
            results[:, pairs.first, pairs.second] = found
            if measure == "somers":
                found = _results(pairs, "somers_reversed", confidence)
            results[:, pairs.second, pairs.first] = found
    results[0] = np.clip(results[0], -1, 1)
    return results, thin_notes(is_thin, answers.names)


def _polychoric(pairs: _Pairs, unit: float, confidence: float | None) -> tuple[Floats, Bools]:
    found = polychoric(pairs.counts[0], unit)
    if confidence is None:
        return found.rho[None], found.prior > 0
    parts = polychoric_inference(pairs.counts[0], pairs.counts[-1], found, ndtri((1 + confidence) / 2))
    parts[:, np.isnan(_n_tested(pairs).ravel())] = np.nan
    return np.array([found.rho, *parts, 2 * ndtr(-np.abs(parts[-1]))]), found.prior > 0


def _results(pairs: _Pairs, measure: str, confidence: float | None) -> Floats:
    found = _coefficient(pairs, measure)
    if confidence is None:
        return found.value.ravel()[None]
    n, reach = _n_tested(pairs), ndtri((1 + confidence) / 2)
    errors = np.where(np.isnan(n), np.nan, _errors(pairs, found))
    low, high = _interval(found.value, reach * errors, fisher=measure in ("pearson", "spearman"))
    statistics, p_values, expected = _test(pairs, measure, found.value, n)
    # The delta method sees no doubt in a cell that happens to be empty, and little in one that nearly is.
    is_thin = (expected < FEW) | (n < _SMALL_SAMPLE) | (np.abs(found.value) + 4 * errors > 1 - 1e-9)
    if is_thin.any() and pairs.counts and pairs.counts[0].tables[0].size <= _MOST_FILLED_CELLS:
        filled = _filled(pairs)
        again = _coefficient(filled, measure)
        lower, upper = _interval(again.value, reach * _errors(filled, again), fisher=True)
        unsure = np.where(p_values > 1 - confidence, 0.0, found.value)
        low = np.where(is_thin, np.min([low, lower, unsure], axis=0), low)
        high = np.where(is_thin, np.max([high, upper, unsure], axis=0), high)
    return np.array([part.ravel() for part in (found.value, errors, low, high, statistics, p_values)])


def _n_tested(pairs: _Pairs) -> Floats:
    n = 1 / pairs.table.total(pairs.squares)
    return np.where(n > _FEWEST_TESTED, n, np.nan)


def _errors(pairs: _Pairs, found: coefficients.Coefficient) -> Floats:
    return np.sqrt(pairs.table.total(pairs.squares * found.influence**2))


def _interval(values: Floats, reach: Floats, fisher: bool) -> Floats:
    """Both ends, evenly about the values or about their Fisher's z."""
    both = np.array([-reach, reach])
    if not fisher:
        return np.clip(values + both, -1, 1)
    inside = np.clip(values, -1 + 1e-15, 1 - 1e-15)
    return np.tanh(np.arctanh(inside) + both / (1 - inside**2))


def _filled(pairs: _Pairs) -> _Pairs:
    """The full tables, with two more people spread over the cells of the answers that were given."""
    table, n = pairs.table, 1 / pairs.table.total(pairs.squares)
    given = 1.0 * (table.tied(table.shares, 0) > 0) * (table.tied(table.shares, 1) > 0)
    added, n_filled = _MADE_UP_PEOPLE * given / table.total(given), n + _MADE_UP_PEOPLE
    squares = (n**2 * pairs.squares + added) / n_filled**2
    return replace(pairs, table=FullTables((n * table.shares + added) / n_filled), squares=squares)


def _coefficient(pairs: _Pairs, measure: str) -> coefficients.Coefficient:
    if measure == "pearson":
        return coefficients.pearson(pairs.table, pairs.x, pairs.y)
    if measure == "spearman":
        return coefficients.spearman(pairs.table)
    return coefficients.concordance_ratio(pairs.table, measure)


def _test(pairs: _Pairs, measure: str, estimates: Floats, n: Floats) -> tuple[Floats, Floats, Floats]:
    """The statistic, its p-value, and the `expected_count` of people on whom it rests."""
    table = pairs.table
    sides = [pairs.x, pairs.y] if measure == "pearson" else [table.ranked(table.shares, k) for k in (0, 1)]
    expected = expected_count(coefficients.shape(table, sides[0]), coefficients.shape(table, sides[1]), n)
    if measure in ("pearson", "spearman"):
        with np.errstate(divide="ignore"):
            t = estimates * np.sqrt((n - 2) / np.maximum(1 - estimates**2, 0))
        return t, guarded_p(2 * stdtr(n - 2, -np.abs(t)), estimates * np.sqrt(n - 1), expected), expected
    z = coefficients.kendall_z(table, n)
    return z, guarded_p(2 * ndtr(-np.abs(z)), z, expected), expected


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
