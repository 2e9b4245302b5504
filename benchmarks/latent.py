"""The latent models against poLCA, poLCAParallel, StepMix and mirt, and how often a search finds the best."""

import time
import warnings
from functools import cache, partial

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, UnavailableError, dataset, race, time_in_r, timed
from ordim import DiscreteFactor, LatentClass, LatentTrait
from ordim.latent.estimators.base import LatentModel

N_CLASSES, N_STARTS, N_SEEDS = 5, 20, 20
LCA_WORK = f"LCA, bfi complete, {N_CLASSES} classes, {N_STARTS} starts"


def complete_bfi() -> pd.DataFrame:
    return dataset("bfi").loc[:, "A1":"O5"].dropna().astype(int)


def _time_polca(package: str, arguments: str = "") -> tuple[float, float]:
    formula = 'f <- as.formula(paste0("cbind(", paste(names(x), collapse = ","), ") ~ 1"))'
    fit = f"{package}::poLCA(f, x, nclass = {N_CLASSES}, nrep = {N_STARTS}, verbose = FALSE{arguments})"
    return time_in_r(package, complete_bfi(), fit, "result$llik", formula)


@cache
def _polca() -> tuple[float, float]:
    return _time_polca("poLCA")


@cache
def _stepmix() -> tuple[float, float]:
    try:
        from stepmix.stepmix import StepMix
    except ImportError as error:
        raise UnavailableError("StepMix is not installed") from error
    codes, runs = complete_bfi() - 1, []
    for threads in (1, 2):
        model = StepMix(
            N_CLASSES, measurement="categorical", n_init=N_STARTS, random_state=0, verbose=0, progress_bar=0
        )
        with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            model.fit(codes)
            runs.append((time.perf_counter() - start, model.score(codes) * len(codes)))
    return min(runs)


def polca_seconds() -> float:
    """poLCA's time for the latent class race. It is measured once in a run."""
    return _polca()[0]


def stepmix_seconds() -> float:
    """StepMix's time for the latent class race. It is measured once in a run."""
    return _stepmix()[0]


def _race(
    work: str,
    model: LatentModel,
    answers: pd.DataFrame,
    peer: str,
    theirs: tuple[float, float],
    factor: float,
) -> Row:
    seconds, _ = timed(lambda: model.fit(answers))
    objective = f"log-likelihood {model.log_likelihood_:.2f} against {theirs[1]:.2f}"
    return race(work, seconds, peer, theirs[0], factor, objective, model.log_likelihood_ >= theirs[1] - 0.01)


def lca_against_polca() -> list[Row]:
    return [_race(LCA_WORK, LatentClass(N_CLASSES, n_init=N_STARTS), complete_bfi(), "poLCA", _polca(), 50)]


def lca_against_polca_parallel() -> list[Row]:
    model = LatentClass(N_CLASSES, n_init=N_STARTS, standard_errors="none")
    theirs = _time_polca("poLCAParallel", ", calc.se = FALSE, n.thread = 2")
    return [_race(f"{LCA_WORK}, no standard errors", model, complete_bfi(), "poLCAParallel", theirs, 25)]


def lca_against_stepmix() -> list[Row]:
    return [
        _race(LCA_WORK, LatentClass(N_CLASSES, n_init=N_STARTS), complete_bfi(), "StepMix", _stepmix(), 15)
    ]


def graded_response_against_mirt() -> list[Row]:
    answers = complete_bfi().loc[:, "E1":"N5"]
    fit = 'mirt(x, 2, itemtype = "graded", verbose = FALSE)'
    theirs = time_in_r("mirt", answers, fit, 'extract.mirt(result, "logLik")')
    return [_race("Graded response, bfi E1:N5, 2 dimensions", LatentTrait(2), answers, "mirt", theirs, 15)]


def seeds_at_the_best_likelihood() -> list[Row]:
    """The cases that are too slow for the tests. The likelihoods are poLCA's best of 40 starts."""
    election = dataset("election")
    items = election.iloc[:, :12]
    complete = items.notna().all(axis=1)
    with_party = complete & election["PARTY"].notna()
    cases = {
        "election complete, 3 classes": (3, items[complete], None, -16714.6591),
        "election with blanks, 3 classes": (3, items, None, -21311.5357),
        "election on party, 3 classes": (3, items[with_party], election["PARTY"][with_party], -16222.3233),
        "bfi complete, 5 classes": (5, complete_bfi(), None, -91351.2834),
    }
    rows = []
    for name, (n_classes, answers, covariates, best) in cases.items():
        models = (
            LatentClass(n_classes, standard_errors="none", random_state=seed) for seed in range(N_SEEDS)
        )
        hits = sum(
            model.fit(answers, covariates=covariates).log_likelihood_ > best - 0.01 for model in models
        )
        measured = f"{hits} of {N_SEEDS} seeds at the best likelihood"
        rows.append(Row(f"LCA with the default search, {name}", measured, "19", hits >= 19))
    return rows


def eight_dimensions() -> list[Row]:
    answers = dataset("spi")
    return [
        Row(f"{name}, spi (4,000 × 135)", f"{timed(partial(model.fit, answers), 1)[0]:.3g} s")
        for name, model in [
            ("8 discrete factors", DiscreteFactor(8)),
            ("Graded response, 8 dimensions", LatentTrait(8)),
        ]
    ]


BENCHMARKS = [
    lca_against_polca,
    lca_against_polca_parallel,
    lca_against_stepmix,
    graded_response_against_mirt,
    seeds_at_the_best_likelihood,
    eight_dimensions,
]
