"""How often the tests of the linear methods reject a true model, in simulated samples of clusters."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row
from ordim import CorrelationReduction, FactorAnalysis

N_SURVEYS, N_ITEMS = 400, 12
TESTS = {"Bartlett's test": 5, "the model test": 5, "a false third factor": 1, "Padua's tests, any pair": 5}
# Clusters, their size, strata, and each item's share of its unique variance that lies between clusters.
SAMPLES = {
    "40 clusters of 20, ρ = 0.3": (40, 20, 1, np.full(N_ITEMS, 0.3)),
    "100 clusters of 10, ρ = 0.3": (100, 10, 1, np.full(N_ITEMS, 0.3)),
    "60 clusters of 15 in 30 strata, ρ = 0.5 in four items only": (
        60,
        15,
        30,
        0.5 * (np.arange(N_ITEMS) < 4),
    ),
    "40 clusters of 15, ρ = 0": (40, 15, 1, np.zeros(N_ITEMS)),
}


def draw(cluster: np.ndarray, shared: np.ndarray, loading: float, rng: np.random.Generator) -> np.ndarray:
    """Five-point items on two factors."""
    unique = np.sqrt(shared) * rng.standard_normal((cluster[-1] + 1, N_ITEMS))[cluster]
    unique += np.sqrt(1 - shared) * rng.standard_normal(unique.shape)
    factors = rng.standard_normal((len(cluster), 2))[:, np.arange(N_ITEMS) % 2]
    return np.digitize(loading * factors + np.sqrt(1 - loading**2) * unique, [-0.84, -0.25, 0.25, 0.84]) + 1


def rejections(noise: np.ndarray, two: np.ndarray, **design: np.ndarray) -> list[bool]:
    def factors(n: int, answers: np.ndarray, **options: str) -> FactorAnalysis:
        return FactorAnalysis(n, correlation="pearson", rotation="none", **options).fit(answers, **design)

    return [
        factors(1, noise).statistics_["Bartlett's p"] < 0.05,
        factors(2, two, extraction="ml").statistics_["Model p"] < 0.05,
        factors(3, two).n_supported_ > 2,
        CorrelationReduction().fit(noise, **design).n_scores_ < N_ITEMS,
    ]


def levels() -> Iterator[Row]:
    for name, (n_clusters, size, n_strata, shared) in SAMPLES.items():
        rng, cluster, found = np.random.default_rng(1), np.repeat(np.arange(n_clusters), size), []
        for _ in range(N_SURVEYS):
            surveys = [draw(cluster, shared, loading, rng) for loading in (0.0, 0.7)]
            found.append(
                [rejections(*surveys, strata=cluster % n_strata, cluster=cluster), rejections(*surveys)]
            )
        for (test, level), knowing, ignoring in zip(
            TESTS.items(), *100 * np.mean(found, axis=0), strict=True
        ):
            measured = f"{knowing:.1f} % (without the design {ignoring:.0f} %)"
            yield Row(f"{name}: {test}", measured, f"at most {level + 3} %", knowing <= level + 3)


BENCHMARKS = [levels]
