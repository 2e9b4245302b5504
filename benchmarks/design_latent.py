"""The latent models in simulated stratified cluster samples: coverage, the choice of size, and tests."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, roots_hermitenorm
from sklearn.base import clone

from benchmarks.harness import Row
from ordim import LatentClass, LatentTrait, OrdimWarning, compare_sizes
from ordim.core.variance import critical_value
from tests.latent.clustered import (
    EFFECT,
    SHIFTS,
    SLOPES,
    Sampling,
    class_survey,
    three_class_survey,
    trait_survey,
)

N_SURVEYS = 500
CLASSES = LatentClass(n_init=3, tol=1e-7)


SAMPLINGS = [
    Sampling("equal weights"),
    Sampling("unequal weights", weighted=True),
    Sampling("a weighted subpopulation", weighted=True, subpopulation=True),
]


def second_share() -> float:
    nodes, weights = roots_hermitenorm(40)
    return float(np.mean(expit(-0.8 + EFFECT * (SHIFTS[:, None] + nodes)) @ weights) / weights.sum())


def hits(sampling: Sampling, rng: np.random.Generator) -> dict[tuple[str, bool], float]:
    """The share of one survey's intervals of each kind that cover, with the design and without it."""
    (answers, covariates), graded, found = class_survey(sampling, rng), trait_survey(sampling, rng), {}
    for known in True, False:
        if not known:
            answers, graded = replace(answers, design=None), replace(graded, design=None)
        plain, regressed = (clone(CLASSES).fit(answers, covariates=each) for each in (None, covariates))
        trait, effect = LatentTrait(n_jobs=1).fit(graded), regressed.coefficients_.iloc[1]
        for kind, model, error, standard_error in (
            ("share", plain, plain.class_shares_[1] - second_share(), plain.class_share_errors_[1]),
            (
                "share with a covariate",
                regressed,
                regressed.class_shares_[1] - second_share(),
                regressed.class_share_errors_[1],
            ),
            ("coefficient", regressed, effect["coefficient"] - EFFECT, effect["SE"]),
            ("trait slopes", trait, trait.slopes_.iloc[:, 0] - SLOPES, trait.slope_errors_.iloc[:, 0]),
        ):
            reach = critical_value(0.95, model.statistics_.get("design degrees of freedom", np.inf))
            found[kind, known] = float(np.mean(np.abs(error) <= reach * standard_error))
    return found


def verdicts(sampling: Sampling, rng: np.random.Generator) -> dict[tuple[str, bool], float]:
    """What is concluded of two true classes, where clusters share some of the noise in each answer.

    That is 30 % in the 6 items whose table is tested, and 60 % in the 12 items from which BIC chooses.
    Another survey has a small third class, which BIC must not miss.
    """
    short, long, found = class_survey(sampling, rng, 0.3)[0], class_survey(sampling, rng, 0.6, 12)[0], {}
    three = three_class_survey(sampling, rng)
    quick = clone(CLASSES).set_params(standard_errors="none", tol=1e-5)
    for known in True, False:
        if not known:
            short, long, three = (replace(each, design=None) for each in (short, long, three))
        choice, p = compare_sizes(quick, long, [1, 2, 3]), quick.fit(short).statistics_.get("p of G2", np.nan)
        found["BIC finds two classes", known] = choice.best.n_classes == 2
        found["BIC finds three classes", known] = compare_sizes(quick, three, [2, 3, 4]).best.n_classes == 3
        found["G2 rejects them at 5 %", known] = np.heaviside(0.05 - p, 0)
        residuals = choice.models[2].bivariate_residuals_.stack().dropna()
        found["bivariate residuals over 3.84", known] = np.mean(residuals > 3.84)
    return found


def rates(
    trial: Callable[[Sampling, np.random.Generator], dict[tuple[str, bool], float]],
    sampling: Sampling,
    n_surveys: int,
) -> pd.DataFrame:
    """Percentages, with a column for the design known and one for it ignored."""
    rng = np.random.default_rng(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OrdimWarning)
        trials = pd.DataFrame([trial(sampling, rng) for _ in range(n_surveys)], dtype=float)
    return 100 * pd.Series(trials.mean().to_dict()).unstack().dropna()


def _worded(table: pd.DataFrame) -> str:
    return "; ".join(
        f"{kind} {row[True]:.1f} % ({row[False]:.1f} % without)" for kind, row in table.iterrows()
    )


def design_coverage(n_surveys: int = N_SURVEYS) -> list[Row]:
    rows = []
    for sampling in SAMPLINGS:
        table = rates(hits, sampling, n_surveys)
        work = f"Latent models' 95 % intervals with the design, {sampling.name}"
        rows.append(Row(work, _worded(table), "92 to 98 %", bool(table[True].between(92, 98).all())))
    return rows


def design_verdicts(n_surveys: int = N_SURVEYS) -> list[Row]:
    rows = []
    for sampling in SAMPLINGS:
        table = rates(verdicts, sampling, n_surveys)
        met = bool(table.loc[["BIC finds two classes", "BIC finds three classes"], True].min() >= 95)
        rows.append(Row(f"Latent classes with the design, {sampling.name}", _worded(table), "BIC 95 %", met))
    return rows


BENCHMARKS = [design_coverage, design_verdicts]
