"""Association between items, as matrices over all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from ordim.core.answers import MAX_CATEGORIES, Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.cancelling import checkpoint
from ordim.core.counts import burt_table
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.notes import Note, warn
from ordim.core.options import check_choice
from ordim.core.parallel import single_blas
from ordim.core.summary import Summary
from ordim.core.text import counted, listed
from ordim.measures import coefficients
from ordim.measures.pair_design import PairDesign
from ordim.measures.polychoric import PairedItems, paired_items, person_weight, polychoric, thin_notes
from ordim.measures.polychoric_intervals import polychoric_inference, score_influence
from ordim.measures.rare_answers import FEW, expected_count, guarded_p
from ordim.measures.two_way import FullTables, OccupiedCells, TwoWay
from ordim.survey.answers.coding import encode
from ordim.survey.answers.sampling import Sampling, design_notes
from ordim.survey.survey import table_and_sampling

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
    data: Any,
    measure: Measure = "spearman",
    sample_weight: Any = None,
    survey_weight: Any = None,
    *,
    strata: Any = None,
    cluster: Any = None,
) -> pd.DataFrame:
    """The association of every pair of items, among the respondents who answered both.

    Parameters
    ----------
    data : Survey, DataFrame or array, respondents by items
        Numbers or ordered categoricals, with NaN for a missing answer. A survey brings its own weights
        and design, unless others are given.
    measure : {"spearman", "pearson", "gamma", "tau_b", "tau_c", "somers", "somers_symmetric", "polychoric"}
        "somers" is d of the column's item given the row's, so its matrix is not symmetric.
        "polychoric" is the two-step estimate, and its matrix is not smoothed. In a thin table with empty
        cells it is drawn towards 0, and a warning names such pairs.
    sample_weight : array or name of a column, optional
        Frequencies, whole or not. They act as repeated rows.
    survey_weight : array or name of a column, optional
        Sampling weights. Their scale is irrelevant.
    strata, cluster : array or name of a column, optional
        The sample design. It changes no estimate, and matters to `association_tests`.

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
    answers = _read(data, measure, Sampling(sample_weight, survey_weight, strata, cluster))
    (estimates,), notes = _matrices(answers, measure)
    warn(notes)
    return _labelled(estimates, answers)


def association_tests(
    data: Any,
    measure: Measure = "spearman",
    sample_weight: Any = None,
    survey_weight: Any = None,
    *,
    strata: Any = None,
    cluster: Any = None,
    confidence: float = 0.95,
) -> Summary:
    """`association`, with standard errors, intervals and two-sided tests of independence.

    Standard errors come from the delta method, and assume neither independence nor normality. Survey
    weights enter them as in a sandwich estimate, and the tests through Kish's effective n. The p-values
    are not corrected for the number of pairs. Tests and intervals allow for rare answers and empty cells.
    With strata or clusters, every error, interval and test rests on the design's sandwich.

    Returns
    -------
    Summary
        Matrices of items by items, under the keys "estimate", "standard_error", "low", "high",
        "statistic", "p_value" and "n". The statistic is t for Pearson and Spearman, and else z.
        With a design it is always t, and "degrees_of_freedom" is a further key.

    Examples
    --------
    >>> association_tests(answers, "tau_b")["p_value"]  # doctest: +SKIP
    """
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise InputError(f"`confidence` is {confidence!r}, and must be a number between 0 and 1.")
    answers = _read(data, measure, Sampling(sample_weight, survey_weight, strata, cluster))
    sizes, design, on_design = {"n": n_shared(answers)}, None, []
    if answers.design and (people := answers.take(answers.informative)).design:
        warn(on_design := design_notes(people))
        design = PairDesign.of(people, people.design, sizes["n"])
        sizes["degrees_of_freedom"] = design.freedom
    found, notes = _matrices(answers, measure, confidence, design)
    matrices = dict(zip(_PARTS, found, strict=True)) | sizes
    tables = {name: _labelled(matrix, answers) for name, matrix in matrices.items()}
    return Summary(_TITLES[measure], tables, (*notes, *on_design))


def n_shared(answers: Answers) -> Floats:
    """Items by items: the number of people who answered both."""
    chunks = ((1.0 * (chunk.codes >= 0), chunk.counts[:, None]) for chunk in answers.chunks())
    return sum((answered.T @ (answered * counts) for answered, counts in chunks), np.zeros(()))


@dataclass(frozen=True, eq=False)
class _PairTables:
    """Pairs of items with their tables.

    Attributes
    ----------
    weight
        The total weight of each table.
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
    weight: Floats
    squares: Floats
    x: Floats
    y: Floats
    counts: Sequence[PairedItems]
    design: PairDesign | None

    def variances(self, influence: Floats, has_blanks: bool = False) -> Floats:
        """The sandwich, from each cell's influence. With `has_blanks`, the cells are those `with_blanks`."""
        if self.design:
            return self.design.variances(influence / self.weight, has_blanks)
        squares = self.counts[-1].with_blanks() / self.weight**2 if has_blanks else self.squares
        return self.table.total(squares * influence**2)

    def n_tested(self) -> Floats:
        """The effective number of people if the items are independent. NaN if they are too few."""
        n = 1 / self.table.total(self.squares)
        if self.design:
            n = np.where(np.isnan(self.design.freedom), np.nan, n / self.design.null_effect)
        return np.where(n > _FEWEST_TESTED, n, np.nan)

    def reach(self, confidence: float) -> Floats:
        return self.design.reach(confidence) if self.design else ndtri((1 + confidence) / 2)


def _read(data: Any, measure: str, sampling: Sampling) -> Answers:
    check_choice("measure", measure, Measure)
    data, sampling = table_and_sampling(data, sampling)
    with single_blas():
        answers = encode(data, **vars(sampling)).compact()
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
    return answers


def _labelled(matrix: Floats, answers: Answers) -> pd.DataFrame:
    return pd.DataFrame(matrix, pd.Index(answers.names, name="item"), answers.names)


def _matrices(
    answers: Answers, measure: str, confidence: float | None = None, design: PairDesign | None = None
) -> tuple[Floats, list[Note]]:
    """The estimates, or with a `confidence` all the `_PARTS`; and the notes."""
    n_items, people = len(answers.items), answers.take(answers.informative)
    results = np.full((len(_PARTS) if confidence else 1, n_items, n_items), np.nan)
    np.fill_diagonal(results[0], np.where(answers.sizes > 1, 1.0, np.nan))
    is_thin, squared = np.zeros((n_items, n_items), dtype=bool), people
    if confidence and people.has_survey_weights:
        squared = replace(people, weights=people.weights**2 / people.counts)
    for pairs in chain(_rating_pairs(people, squared, design), _measurement_pairs(people, squared, design)):
        if measure == "polychoric":
            found, is_thin[pairs.first, pairs.second] = _polychoric(pairs, person_weight(answers), confidence)
        else:
            found = _results(pairs, measure, confidence)
        results[:, pairs.first, pairs.second] = found
        if measure == "somers":
            found = _results(pairs, "somers_reversed", confidence)
        results[:, pairs.second, pairs.first] = found
    results[0] = np.clip(results[0], -1, 1)
    return results, thin_notes(is_thin, answers.names)


def _polychoric(pairs: _PairTables, unit: float, confidence: float | None) -> tuple[Floats, Bools]:
    found = polychoric(pairs.counts[0], unit)
    is_thin = found.prior > 0
    if confidence is None:
        return found.rho[None], is_thin
    variance = pairs.variances(pairs.weight * score_influence(pairs.counts[0], found.rho), has_blanks=True)
    least = np.ravel(pairs.weight * pairs.table.total(pairs.squares))
    if pairs.design:
        least *= np.where(is_thin, pairs.design.null_effect.ravel(), 1)
    reach = np.nan_to_num(np.ravel(pairs.reach(confidence)), nan=1.0)
    parts = polychoric_inference(pairs.counts[0], found, variance.ravel(), least, reach)
    parts[:, np.isnan(pairs.n_tested().ravel())] = np.nan
    p_values = pairs.design.p_values(parts[-1, :, None, None]) if pairs.design else 2 * ndtr(-abs(parts[-1]))
    return np.array([found.rho, *parts, p_values.ravel()]), is_thin


def _results(pairs: _PairTables, measure: str, confidence: float | None) -> Floats:
    found, design = _coefficient(pairs, measure), pairs.design
    if confidence is None:
        return found.value.ravel()[None]
    n, reach, fisher = pairs.n_tested(), pairs.reach(confidence), measure in ("pearson", "spearman")
    errors = np.where(np.isnan(n), np.nan, np.sqrt(pairs.variances(found.influence)))
    low, high = _interval(found.value, reach * errors, fisher)
    statistics, p_values, expected = _test(pairs, measure, found.value, n)
    # The delta method sees no doubt in a cell that happens to be empty, and little in one that nearly is.
    is_thin = (expected < FEW) | (n < _SMALL_SAMPLE) | (np.abs(found.value) + 4 * errors > 1 - 1e-9)
    fills = is_thin.any() and pairs.counts and pairs.counts[0].tables[0].size <= _MOST_FILLED_CELLS
    if fills:
        plain = replace(pairs, squares=pairs.squares * design.null_effect, design=None) if design else pairs
        filled = _filled(plain)
        again = _coefficient(filled, measure)
        wider = np.sqrt(filled.variances(again.influence))
        if design:
            wider *= np.maximum(errors / np.sqrt(plain.variances(found.influence) + 1e-20), 1)
            statistics = _nearer_zero(statistics, _wald(again.value, wider, fisher=True))
        lower, upper = _interval(again.value, reach * wider, fisher=True)
        low, high = np.where(is_thin, [np.minimum(low, lower), np.maximum(high, upper)], [low, high])
    if design:
        t = _wald(found.value, errors, fisher)
        statistics = np.where(is_thin, _nearer_zero(t, statistics), t)
        p_values = np.maximum(design.p_values(statistics), is_thin * p_values)
    if fills or design:
        unsure = is_thin & (p_values > 1 - confidence)
        low, high = np.where(unsure, [np.minimum(low, 0), np.maximum(high, 0)], [low, high])
    return np.array([part.ravel() for part in (found.value, errors, low, high, statistics, p_values)])


def _wald(values: Floats, errors: Floats, fisher: bool) -> Floats:
    """The number of standard errors at which an `_interval` reaches 0."""
    inside = np.clip(values, -1 + 1e-15, 1 - 1e-15)
    distance = np.arctanh(inside) * (1 - inside**2) if fisher else values
    return distance / np.maximum(errors, 1e-12 * (1 - inside**2))


def _nearer_zero(first: Floats, second: Floats) -> Floats:
    """The less extreme of two statistics, or 0 if their signs differ."""
    return np.clip(second, np.minimum(first, 0), np.maximum(first, 0))


def _interval(values: Floats, reach: Floats, fisher: bool) -> Floats:
    """Both ends, evenly about the values or about their Fisher's z."""
    both = np.array([-reach, reach])
    if not fisher:
        return np.clip(values + both, -1, 1)
    inside = np.clip(values, -1 + 1e-15, 1 - 1e-15)
    return np.tanh(np.arctanh(inside) + both / (1 - inside**2))


def _filled(pairs: _PairTables) -> _PairTables:
    """The full tables, with two more people spread over the cells of the answers that were given."""
    table, n = pairs.table, 1 / pairs.table.total(pairs.squares)
    given = 1.0 * (table.tied(table.shares, 0) > 0) * (table.tied(table.shares, 1) > 0)
    added, n_filled = _MADE_UP_PEOPLE * given / table.total(given), n + _MADE_UP_PEOPLE
    squares = (n**2 * pairs.squares + added) / n_filled**2
    return replace(pairs, table=FullTables((n * table.shares + added) / n_filled), squares=squares)


def _coefficient(pairs: _PairTables, measure: str) -> coefficients.Coefficient:
    if measure == "pearson":
        return coefficients.pearson(pairs.table, pairs.x, pairs.y)
    if measure == "spearman":
        return coefficients.spearman(pairs.table)
    return coefficients.concordance_ratio(pairs.table, measure)


def _test(pairs: _PairTables, measure: str, estimates: Floats, n: Floats) -> tuple[Floats, Floats, Floats]:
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


def _rating_pairs(answers: Answers, squared: Answers, design: PairDesign | None) -> Iterator[_PairTables]:
    """The pairs of items that have few categories, from one count of them all."""
    ratings = np.flatnonzero((answers.sizes > 1) & (answers.sizes <= MAX_CATEGORIES))
    if len(ratings) < 2:
        return
    sources = [answers] if squared is answers else [answers, squared]
    tables = [burt_table(each.select(ratings)) for each in sources]
    for first, second, counts in paired_items(tables, answers.sizes[ratings]):
        first, second = ratings[first], ratings[second]
        weight = counts[0].tables.sum(axis=(1, 2), keepdims=True)
        x, y = (np.array([answers.items[j].values for j in side]) for side in (first, second))
        table, squares = FullTables(counts[0].tables / weight), counts[-1].tables / weight**2
        own = design and design.for_ratings(first, second)
        yield _PairTables(first, second, table, weight, squares, x[:, :, None], y[:, None, :], counts, own)


def _measurement_pairs(
    answers: Answers, squared: Answers, design: PairDesign | None
) -> Iterator[_PairTables]:
    """The pairs in which an item has too many distinct answers for a full table, one at a time."""
    sizes = answers.sizes
    if sizes.max() <= MAX_CATEGORIES:
        return
    for j, k in combinations(range(len(sizes)), 2):
        if max(sizes[j], sizes[k]) <= MAX_CATEGORIES:
            continue
        checkpoint()
        a, b = answers.codes[:, j].astype(np.int64), answers.codes[:, k]
        both = (a >= 0) & (b >= 0)
        cells, cell = np.unique(a[both] * sizes[k] + b[both], return_inverse=True)
        codes = np.array(np.divmod(cells, sizes[k]))
        if len(cells) and np.ptp(codes, axis=1).all():
            weights, squares = (np.bincount(cell, each.weights[both]) for each in (answers, squared))
            weight = weights.sum()
            table = OccupiedCells(weights / weight, codes)
            x, y = answers.items[j].values[codes[0]], answers.items[k].values[codes[1]]
            own = design and design.for_cells(j, k, np.flatnonzero(both), cell)
            yield _PairTables(np.array([j]), np.array([k]), table, weight, squares / weight**2, x, y, (), own)
