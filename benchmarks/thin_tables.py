"""Errors, coverage and false alarms on simulated answers that are rare, skewed, few or weighted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import chdtrc, xlogy

from benchmarks.harness import Row
from ordim import FactorAnalysis, association, association_tests
from ordim.core.counts import burt_table
from ordim.measures.association import Measure
from ordim.measures.bivariate_normal import cell_probabilities
from ordim.measures.polychoric import paired_items, thresholds
from ordim.survey.answers.coding import encode

N_PAIRS, N_SURVEYS = 600, 200
_PAIRS_AT_ONCE = 5


@dataclass(frozen=True)
class Design:
    """Normal variables cut into answers. `untidy` adds survey weights (design effect 1.6) and 15 % blanks."""

    name: str
    n: int
    cuts: tuple[float, ...]
    untidy: bool = False

    def draw(self, loadings: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        latent = rng.standard_normal((self.n, loadings.shape[1])) @ loadings.T
        latent += np.sqrt(1 - np.sum(loadings**2, axis=1)) * rng.standard_normal(latent.shape)
        answers = np.searchsorted(self.cuts, latent).astype(float)
        if not self.untidy:
            return answers, None
        return np.where(rng.random(latent.shape) < 0.15, np.nan, answers), rng.lognormal(0, 0.7, self.n)


RARE = Design("yes/no at 2 %, n = 300", 300, (2.054,))
SYMPTOMS = Design("90 % never, n = 150", 150, (1.3, 1.8, 2.2))
UNTIDY_SYMPTOMS = Design("90 % never, n = 300, weights and blanks", 300, (1.3, 1.8, 2.2), untidy=True)
FEW = Design("five points, n = 30", 30, (-1.3, -0.5, 0.5, 1.3))
SKEWED = Design("60 % at one end, n = 400", 400, (0.25, 0.8, 1.3, 1.8))
UNTIDY = Design("five points, n = 300, weights and blanks", 300, (-1.3, -0.5, 0.5, 1.3), untidy=True)
DESIGNS = [RARE, SYMPTOMS, UNTIDY_SYMPTOMS, FEW, SKEWED, UNTIDY]


def simple_structure(n_factors: int, n_each: int, loading: float) -> np.ndarray:
    return block_diag(*[np.full((n_each, 1), loading)] * n_factors)


def plain_likelihood(answers: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The correlations of greatest likelihood on a grid, with no prior and no help for empty cells."""
    coded, grid = encode(answers, None, weights), np.linspace(-0.99, 0.99, 34)
    matrix = np.full((answers.shape[1],) * 2, np.nan)
    for first, second, (pairs,) in paired_items([burt_table(coded)], coded.sizes):
        wanted = (first % 2 == 0) & (second == first + 1)
        pairs = pairs.take(wanted)
        cuts = thresholds(pairs.row_margins), thresholds(pairs.column_margins)
        for k, (j, table) in enumerate(zip(first[wanted], pairs.tables, strict=True)):
            cells = cell_probabilities(*(np.tile(each[k], (len(grid), 1)) for each in cuts), grid)
            matrix[j, j + 1] = grid[xlogy(table, np.maximum(cells, 1e-300)).sum(axis=(1, 2)).argmax()]
    return matrix


def independent_pairs(design: Design, rho: float, measure: Measure) -> pd.DataFrame:
    """The results for many pairs of items, each of which has this latent correlation."""
    rng, first, found = np.random.default_rng(0), np.arange(0, 2 * _PAIRS_AT_ONCE, 2), []
    for _ in range(N_PAIRS // _PAIRS_AT_ONCE):
        answers, weights = design.draw(simple_structure(_PAIRS_AT_ONCE, 2, np.sqrt(rho)), rng)
        tests = association_tests(answers, measure, survey_weight=weights)
        matrices = {name: matrix.to_numpy() for name, matrix in tests.items()}
        if measure == "polychoric":
            matrices["plain"] = plain_likelihood(answers, weights)
        found.append(pd.DataFrame({name: matrix[first, first + 1] for name, matrix in matrices.items()}))
    return pd.concat(found).dropna(subset="estimate")


def _covered(pairs: pd.DataFrame, truth: float) -> float:
    return 100 * ((pairs["low"] <= truth) & (truth <= pairs["high"])).mean()


def polychoric_correlations() -> list[Row]:
    rows, truths = [], (0.0, 0.36, 0.8)
    for design in DESIGNS:
        found = {rho: independent_pairs(design, rho, "polychoric") for rho in truths}
        ours, plain = (
            np.array([np.sqrt(np.mean((found[rho][kind] - rho) ** 2)) for rho in truths])
            for kind in ("estimate", "plain")
        )
        covered = np.array([_covered(found[rho], rho) for rho in truths])
        measured = f"RMSE {_each(ours, 2)}; plain ML {_each(plain, 2)}; covered {_each(covered, 1)} %"
        met = bool(np.all(ours < plain + 0.01) and covered.min() >= 93)
        work = f"Polychoric at 0, 0.36 and 0.8: {design.name}"
        rows.append(Row(work, measured, "no worse than ML; 93 % or more", met))
    return rows


def other_coefficients() -> list[Row]:
    rows = []
    measures: list[Measure] = ["pearson", "spearman", "gamma", "tau_b"]
    for design in (RARE, SYMPTOMS, UNTIDY_SYMPTOMS, FEW):
        population = Design("", 1_000_000, design.cuts).draw(np.full((2, 1), 0.6), np.random.default_rng(1))[
            0
        ]
        alarms = np.array(
            [100 * (independent_pairs(design, 0, m)["p_value"] < 0.05).mean() for m in measures]
        )
        covered = np.array(
            [
                _covered(independent_pairs(design, 0.36, m), association(population, m).iat[0, 1])
                for m in measures
            ]
        )
        measured = f"false alarms {_each(alarms, 1)} %; covered {_each(covered, 1)} %"
        met = bool(alarms.max() <= 7 and covered.min() >= 93)
        rows.append(
            Row(f"Pearson, Spearman, γ and τb: {design.name}", measured, "7 % or less; 93 % or more", met)
        )
    return rows


def _fits(design: Design, loadings: np.ndarray, n_surveys: int, **options: object) -> list[FactorAnalysis]:
    rng = np.random.default_rng(0)
    surveys = (design.draw(loadings, rng) for _ in range(n_surveys))
    return [FactorAnalysis(**options).fit(answers, survey_weight=weights) for answers, weights in surveys]


def factor_tests() -> list[Row]:
    rows = []
    for design in DESIGNS:
        found = {}
        for test, loadings in (("Bartlett's", np.zeros((12, 1))), ("Model", simple_structure(2, 6, 0.7))):
            fits = _fits(
                design,
                loadings,
                N_SURVEYS,
                n_components=loadings.shape[1],
                correlation="pearson",
                extraction="ml",
            )
            table = pd.DataFrame([fit.statistics_ for fit in fits])
            if table[f"{test} p"].isna().mean() > 0.5:
                found[test] = np.full(2, np.nan)
                continue
            plain = chdtrc(table[f"{test} degrees of freedom"], table[f"{test} chi-square"])
            found[test] = 100 * np.array([(p.dropna() < 0.05).mean() for p in (table[f"{test} p"], plain)])
        measured = "; ".join(
            f"{test} test " + ("not given" if np.isnan(ours) else f"{ours:.1f} % (plain {plain:.1f} %)")
            for test, (ours, plain) in found.items()
        )
        met = not any(ours > 8 for ours, _ in found.values())
        rows.append(Row(f"True models rejected at 5 %: {design.name}", measured, "8 % or less", met))
    return rows


def supported_factors() -> list[Row]:
    rows, level = [], np.full((12, 1), 0.65)
    for design in DESIGNS:
        noise, alone, two = (
            np.array([fit.n_supported_ for fit in _fits(design, loadings, N_SURVEYS // 2, **options)])
            for loadings, options in (
                (np.zeros((12, 1)), {"n_components": 1}),
                (level, {"n_components": 1, "random_intercept": True}),
                (simple_structure(2, 6, 0.7), {"n_components": 3}),
            )
        )
        alarms = 100 * np.array([noise.mean(), alone.mean(), np.mean(two > 2)])
        measured = (
            f"false factors {_each(alarms, 1)} %; both true ones found in {100 * np.mean(two >= 2):.0f} %"
        )
        work = f"Supported factors in noise, a level and two factors: {design.name}"
        rows.append(Row(work, measured, "5 % or less", bool(alarms.max() <= 5)))
    return rows


def _each(figures: np.ndarray, decimals: int) -> str:
    return ", ".join(f"{figure:.{decimals}f}" for figure in figures)


BENCHMARKS = [polychoric_correlations, other_coefficients, factor_tests, supported_factors]
