"""The tests of a model and of the difference between two, and the indices of fit.

All rest on traces of the statistics' covariance, with the model's directions taken out.
"""

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint
from ordim.core.variance import CovarianceRoot
from ordim.factor.confirmatory.arrowhead import Arrowhead
from ordim.factor.confirmatory.sample import SampleStatistics, pair_numbers
from ordim.factor.confirmatory.solver import Solution
from ordim.measures.chi_squares import ScaledTest, comparative_fit, rmsea

_CELLS_PER_BLOCK = 200_000
_HEADINGS = {
    "n": "n",
    "chi_square": "χ²",
    "df": "df",
    "p": "p",
    "cfi": "CFI",
    "tli": "TLI",
    "rmsea": "RMSEA",
    "rmsea_low": "90 % low",
    "rmsea_high": "90 % high",
    "srmr": "SRMR",
    "robust_cfi": "robust CFI",
    "robust_rmsea": "robust RMSEA",
    "difference": "Δχ²",
    "difference_df": "Δdf",
    "difference_p": "p of Δχ²",
    "heywood": "Heywood cases",
    "remark": "remark",
}


def model_test(fit: Solution) -> ScaledTest:
    sample, roots = fit.sample, [block.root for block in fit.sample.blocks]
    trace = sum(root.diagonal.sum() for root in roots) - fit.spread.trace
    square = fit.spread.sum_of_squares + sum(
        root.trace_of_square - 2 * root.squared_spread(mapped)
        for root, mapped in zip(roots, fit.mapped, strict=True)
    )
    return ScaledTest(_plain(sample, fit.residuals), fit.freedom, trace, square, sample.design_freedom)


def difference_test(strict: Solution, loose: Solution) -> ScaledTest:
    """Satorra's (2000) test of the constraints that make the `loose` model the `strict` one."""
    (kept, n), spread = _kept_directions(strict, loose), loose.spread
    between = Arrowhead([part @ own for part, own in zip(spread.parts, kept, strict=True)], spread.n_rows, n)
    within = Arrowhead([own.T @ part for part, own in zip(between.parts, kept, strict=True)], n, n)
    return ScaledTest(
        _plain(loose.sample, strict.residuals) - _plain(loose.sample, loose.residuals),
        max(strict.freedom - loose.freedom, 0),
        spread.trace - within.trace,
        spread.sum_of_squares - 2 * between.sum_of_squares + within.sum_of_squares,
        loose.sample.design_freedom,
    )


def _kept_directions(strict: Solution, loose: Solution) -> tuple[list[Floats], int]:
    """The strict model's directions, as combinations of the loose one's, and the number of shared ones."""
    (roots, n_rows), n_columns = loose.directions, strict.used[1]
    parts = [
        ((own.T @ other) @ root).T
        for own, other, root in zip(strict.jacobians, loose.jacobians, roots, strict=True)
    ]
    corner = Arrowhead(parts, n_rows, n_columns).corner
    for part in parts:
        # If the constraints hold, a block's own parameter moves nothing that the blocks share.
        part[:n_rows] = np.pad(corner, ((0, 0), (0, part.shape[1] - n_columns)))
    products = [own.T @ own for own in (parts[0], *(part[n_rows:] for part in parts[1:]))]
    roots, n_shared = Arrowhead(products, n_columns, n_columns).inverse_root()
    return [part @ root for part, root in zip(parts, roots, strict=True)], n_shared


def baseline_test(correlations: SampleStatistics) -> ScaledTest:
    """That of the model in which no two items correlate, on statistics without thresholds."""
    roots = [block.root for block in correlations.blocks]
    return ScaledTest(
        _plain(correlations, correlations.values * correlations.weights),
        int(np.count_nonzero(correlations.weights)),
        sum(root.diagonal.sum() for root in roots),
        sum(root.trace_of_square for root in roots),
        correlations.design_freedom,
    )


def fit_indices(fit: Solution, baseline: ScaledTest) -> dict[str, float]:
    """The scaled test and the indices that follow from it, and the standardised root mean square residual."""
    test, sample, n_groups = model_test(fit), fit.sample, len(fit.sample.values)
    chi_square, freedom = test.statistic, test.freedom
    point, low, high = rmsea(chi_square, freedom, sample.n_independent / n_groups - 1)
    ratio = baseline.statistic / baseline.freedom
    weights = sample.weights[:, sample.pairs]
    left = fit.residuals[:, sample.pairs] / np.where(weights > 0, weights, np.inf)
    # By custom, the diagonal counts among the residuals.
    by_group = np.sqrt(np.sum(left**2, axis=1) / (np.count_nonzero(weights, axis=1) + len(sample.items)))
    return {
        "chi_square": chi_square,
        "df": freedom,
        "p": test.p,
        "cfi": comparative_fit(chi_square - freedom, baseline.statistic - baseline.freedom)
        if freedom
        else np.nan,
        "tli": (ratio - chi_square / freedom) / (ratio - 1) if freedom and ratio > 1 else np.nan,
        "rmsea": point,
        "rmsea_low": low,
        "rmsea_high": high,
        "srmr": float(np.average(by_group, weights=sample.n_effective)),
        "unscaled_chi_square": test.plain,
    }


def robust_indices(fit: Solution) -> dict[str, float]:
    """Savalei's (2021): those that maximum likelihood would give on the underlying responses.

    They are for one group without thresholds, and NaN unless both matrices are positive definite.
    """
    sample, n_items, freedom = fit.sample, len(fit.sample.items), fit.freedom
    implied = fit.implied_correlations
    observed = np.where(np.isnan(sample.correlations[0]), implied, sample.correlations[0])
    found, values = np.full(4, np.nan), [np.linalg.eigvalsh(each) for each in (observed, implied)]
    if freedom and min(each[0] for each in values) > 1e-8:
        precision, (of_observed, of_implied) = np.linalg.inv(implied), np.log(values).sum(axis=1)
        discrepancy = of_implied - of_observed + np.vdot(precision, observed) - n_items
        errors = 1 / np.where(sample.weights[0] > 0, sample.weights[0], np.inf)
        root = sample.blocks[0].root
        by_chance = _expected_discrepancy(fit, root, precision, errors)
        cfi = comparative_fit(discrepancy - by_chance, -of_observed - root.diagonal @ errors**2)
        found = np.array([cfi, *rmsea(discrepancy * freedom / by_chance, freedom, freedom / by_chance)])
    names = ("robust_cfi", "robust_rmsea", "robust_rmsea_low", "robust_rmsea_high")
    return dict(zip(names, found.tolist(), strict=True))


def fit_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of fit under a paper's headings, without the columns that are empty."""
    kept = [name for name in _HEADINGS if name in rows and (rows[name].dropna() != "").any()]
    whole = {name: "Int64" for name in ("n", "df", "difference_df") if name in kept}
    return rows[kept].round(dict.fromkeys(whole, 0)).astype(whole).rename(columns=_HEADINGS)


def _expected_discrepancy(fit: Solution, root: CovarianceRoot, precision: Floats, errors: Floats) -> float:
    """The mean of ½ tr((Σ⁻¹E)²) over the residual correlations E that sampling gives a true model."""
    n_items, total = len(precision), 0.0
    moves, step = fit.mapped[0] @ fit.directions[0][0].T, max(1, _CELLS_PER_BLOCK // n_items**2)
    # The diagonal points past the pairs, to a 0.
    cells = np.where(np.eye(n_items), len(errors), pair_numbers(n_items)).ravel()
    for start in range(0, len(moves), step):
        checkpoint()
        own = slice(start, start + step)
        left = np.pad((root.rows[own] - (fit.jacobian @ moves[own].T).T) * errors, ((0, 0), (0, 1)))
        products = (left.take(cells, axis=1).reshape(-1, n_items) @ precision).reshape(-1, n_items, n_items)
        total += root.signs[own] @ np.einsum("ujk,ukj->u", products, products)
    return total / 2


def _plain(sample: SampleStatistics, residuals: Floats) -> float:
    """The sum of the weighted squares, as if each group had one person fewer."""
    return float((1 - 1 / sample.n_effective) @ np.sum(residuals**2, axis=1))
