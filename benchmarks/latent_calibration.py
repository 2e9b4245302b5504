"""The latent models' choices, tests and intervals, on simulated surveys whose truth is known."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.harness import Row
from ordim import LatentClass, compare_sizes
from ordim.core.arrays import Floats

# Few starts suffice for yes/no items, and the standard errors of a choice are not needed.
QUICK = LatentClass(n_init=2, standard_errors="none", tol=1e-5)
EFFECTS = np.array([0.8, 1.5])

Design = Callable[[Floats, np.random.Generator], Floats]
"""From a population's answers to each person's chance of being drawn."""

DESIGNS: dict[str, Design] = {
    "weights that are noise": lambda answers, rng: np.minimum(
        1, 0.14 * np.exp(rng.normal(size=len(answers)))
    ),
    "two yeses undersampled 7-fold": lambda answers, _: np.where(answers[:, :2].all(axis=1), 0.05, 0.35),
    "one pattern undersampled 10-fold": lambda answers, _: np.where(
        (answers[:, :4] == [1, 1, 0, 0]).all(axis=1), 0.03, 0.3
    ),
}


def _yes_no(chances: Floats, n_items: int, rng: np.random.Generator) -> Floats:
    return 1.0 * (rng.random((len(chances), n_items)) < chances[:, None])


def _drawn(answers: Floats, design: Design, rng: np.random.Generator) -> tuple[Floats, Floats]:
    chances = design(answers, rng)
    drawn = rng.random(len(answers)) < chances
    return answers[drawn], 1 / chances[drawn]


def bic_with_weights(n_surveys: int = 40) -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for name, design in DESIGNS.items():
        n_right = 0
        for _ in range(n_surveys):
            population = _yes_no(np.where(rng.random(4000) < 0.4, 0.8, 0.2), 8, rng)
            answers, weights = _drawn(population, design, rng)
            n_right += compare_sizes(QUICK, answers, [1, 2, 3], survey_weight=weights).best.n_classes == 2
        measured = f"2 classes in {n_right} of {n_surveys}"
        rows.append(Row(f"BIC on two true classes, {name}", measured, "95 %", n_right >= 0.95 * n_surveys))
    return rows


def table_fit_with_weights(n_surveys: int = 300) -> list[Row]:
    rows, rng = [], np.random.default_rng(1)
    for name, design in DESIGNS.items():
        p_values, residuals = [], []
        for _ in range(n_surveys):
            answers, weights = _drawn(_yes_no(np.full(4000, 0.5), 4, rng), design, rng)
            model = LatentClass(1, standard_errors="none").fit(answers, survey_weight=weights)
            p_values.append(model.statistics_.get("p of G2", np.nan))
            residuals.append(model.bivariate_residuals_.to_numpy()[np.triu_indices(4, 1)])
        rate = np.mean(pd.Series(p_values).dropna() < 0.05)
        measured = (
            f"G² rejects {100 * rate:.1f} % of {np.isfinite(p_values).sum()}; "
            f"{100 * np.mean(np.array(residuals) > 3.84):.1f} % of bivariate residuals exceed 3.84"
        )
        rows.append(Row(f"One true class, {name}", measured, "2 to 8 %", 0.02 <= rate <= 0.08))
    return rows


def bootstrap_test_with_weights(n_surveys: int = 100) -> list[Row]:
    """Under the weights that depend on the answers.

    With 9 samples, a p of 0.1 is the least, and should occur in a tenth of the surveys.
    """
    rows, rng = [], np.random.default_rng(2)
    for name, design in list(DESIGNS.items())[1:]:
        n_rejected = 0
        for seed in range(n_surveys):
            answers, weights = _drawn(_yes_no(np.full(2400, 0.5), 4, rng), design, rng)
            estimator = LatentClass(**QUICK.get_params() | {"random_state": seed})
            table = compare_sizes(estimator, answers, [1, 2], survey_weight=weights, n_bootstrap=9).table
            n_rejected += table.loc[2, "bootstrap p"] <= 0.1
        measured, met = f"rejects {n_rejected} of {n_surveys}", abs(n_rejected / n_surveys - 0.1) <= 0.06
        rows.append(Row(f"Bootstrap test at 10 %, one true class, {name}", measured, "4 to 16 %", met))
    return rows


def _regression(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Answers, two covariates that correlate 0.5, and membership of the smaller class."""
    covariates = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], n)
    member = rng.random(n) < expit(covariates @ EFFECTS - 1.3)
    return _yes_no(np.where(member, 0.85, 0.15), 6, rng), covariates, member


def intervals_with_covariates(n_surveys: int = 200) -> list[Row]:
    rows, rng = [], np.random.default_rng(3)
    truth = np.append(_regression(1_000_000, rng)[2].mean(), EFFECTS)
    cases = {
        "complete": (False, None),
        "weights that follow the class": (True, None),
        "half of the second blank, by the first": (False, lambda first: expit(1.5 * first)),
        "85 % of the second blank": (False, lambda first: 0.85),
    }
    for name, (weighted, blank_chance) in cases.items():
        estimates, errors = [], []
        for _ in range(n_surveys):
            answers, covariates, member = _regression(2000 if weighted else 800, rng)
            if blank_chance:
                covariates[rng.random(len(answers)) < blank_chance(covariates[:, 0]), 1] = np.nan
            chances = np.where(member, 0.2, 0.5) if weighted else np.ones(len(answers))
            drawn = rng.random(len(answers)) < chances
            model = LatentClass(2, n_init=1, tol=1e-7)
            model.fit(answers[drawn], survey_weight=1 / chances[drawn], covariates=covariates[drawn])
            effects = model.coefficients_.iloc[1:3]
            estimates.append([model.class_shares_[1], *effects["coefficient"]])
            errors.append([model.class_share_errors_[1], *effects["SE"]])
        covered = 100 * np.mean(np.abs(estimates - truth) < 1.96 * np.array(errors), axis=0)
        first, second = np.median(estimates, axis=0)[1:]
        measured = (
            f"share {covered[0]:.1f} %; effects {covered[1]:.1f} and {covered[2]:.1f} % of {n_surveys}, "
            f"with medians {first:.2f} and {second:.2f} for 0.8 and 1.5"
        )
        met = bool(np.all(np.abs(covered - 95) <= 3))
        rows.append(Row(f"95 % intervals with two covariates, {name}", measured, "92 to 98 %", met))
    return rows


BENCHMARKS = [
    bic_with_weights,
    table_fit_with_weights,
    bootstrap_test_with_weights,
    intervals_with_covariates,
]
