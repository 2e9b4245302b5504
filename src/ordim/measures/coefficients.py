"""Coefficients of association, with what their standard errors and tests need.

A cell's influence is the derivative of the coefficient as weight moves into that cell. The weighted sum
of its squares is the variance by the delta method, and with survey weights the sandwich estimate.
"""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats
from ordim.measures.two_way import TwoWay


@dataclass(frozen=True, eq=False)
class Coefficient:
    """The value for each table, and the influence of each cell."""

    value: Floats
    influence: Floats


def pearson(table: TwoWay, x: Floats, y: Floats) -> Coefficient:
    """The correlation of the rows' values `x` and the columns' values `y`."""
    x, y = _standardized(table, x)[0], _standardized(table, y)[0]
    value = _mean(table, x * y)
    return Coefficient(value, x * y - value * (x**2 + y**2) / 2)


def spearman(table: TwoWay) -> Coefficient:
    """The correlation of the mid-ranks within the table."""
    (x, x_spread), (y, y_spread) = (_standardized(table, table.ranked(table.shares, side)) for side in (0, 1))
    fixed = pearson(table, x, y)
    # A new respondent also moves the ranks of everybody else.
    through_x = table.ranked(table.shares * (y - fixed.value * x), 0) / x_spread
    through_y = table.ranked(table.shares * (x - fixed.value * y), 1) / y_spread
    return Coefficient(fixed.value, fixed.influence - through_x - through_y)


def concordance_ratio(table: TwoWay, measure: str) -> Coefficient:
    """Concordant less discordant pairs, over the pairs that this measure counts.

    "somers" predicts the columns from the rows, and "somers_reversed" the rows from the columns.
    """
    other_row, other_column = (1 - table.tied(table.shares, side) for side in (0, 1))
    counted: Floats
    match measure:
        case "gamma":
            counted = other_row + other_column - 1 + table.shares
        case "somers":
            counted = other_row
        case "somers_reversed":
            counted = other_column
        case "somers_symmetric":
            counted = (other_row + other_column) / 2
        case "tau_b":
            # To first order, the geometric mean of the two sides is this weighted mean.
            balance = np.sqrt(_mean(table, other_column) / _mean(table, other_row))
            counted = (other_row * balance + other_column / balance) / 2
        case _:
            return _tau_c(table)
    concordance, denominator = table.concordance(), _mean(table, counted)
    value = _mean(table, concordance) / denominator
    return Coefficient(value, 2 * (concordance - value * counted) / denominator)


def kendall_z(table: TwoWay, n: Floats) -> Floats:
    """Concordant less discordant pairs, over its exact spread when `n` people's answers are shuffled."""
    ties = [n * table.tied(table.shares, side) for side in (0, 1)]
    untied_pairs = [n - _mean(table, t) for t in ties]
    untied_triples = [(n - 1) * (n - 2) - _mean(table, (t - 1) * (t - 2)) for t in ties]
    variance = n * untied_pairs[0] * untied_pairs[1] / (2 * (n - 1))
    variance += n * untied_triples[0] * untied_triples[1] / (9 * (n - 1) * (n - 2))
    return n**2 / 2 * _mean(table, table.concordance()) / np.sqrt(variance)


def shape(table: TwoWay, values: Floats) -> Floats:
    """The skewness and the excess kurtosis of one side's values."""
    standard = _standardized(table, values)[0]
    return np.array([_mean(table, standard**3), _mean(table, standard**4) - 3])


def _tau_c(table: TwoWay) -> Coefficient:
    margins = [table.tied(table.shares, side) for side in (0, 1)]
    n_used = [table.total(table.shares / np.where(margin > 0, margin, 1)).round() for margin in margins]
    fewer = np.minimum(*n_used)
    scaled = table.concordance() * fewer / (fewer - 1)
    value = _mean(table, scaled)
    return Coefficient(value, 2 * (scaled - value))


def _mean(table: TwoWay, values: Floats) -> Floats:
    return table.total(table.shares * values)


def _standardized(table: TwoWay, values: Floats) -> tuple[Floats, Floats]:
    centred = values - _mean(table, values)
    spread = np.sqrt(_mean(table, centred**2))
    return centred / spread, spread
