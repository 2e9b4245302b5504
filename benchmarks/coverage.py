"""How often CATPCA's 95 % bootstrap intervals cover the population's values, in simulated surveys."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from scipy.stats import norm

from benchmarks.harness import Row
from ordim import CATPCA
from ordim.core.options import Rotation

N_POPULATION = 500_000
# Many surveys with few samples each measure the coverage of the one total most sharply.
N_SURVEYS = 300
N_BOOTSTRAP = 40


@dataclass(frozen=True)
class Population:
    """Five-point items of varying skew, each of which loads on one factor.

    People in a cluster share 30 % of the variance of the factors and of the items' own parts.
    """

    name: str
    loadings: tuple[float, ...]
    items_per_factor: tuple[int, ...]
    missing: float = 0.0
    rotation: Rotation = "none"
    n_respondents: int = 500
    cluster_size: int = 0
    uses_design: bool = True

    def normal(self, n: int, width: int, rng: np.random.Generator) -> np.ndarray:
        own = rng.standard_normal((n, width))
        if not self.cluster_size:
            return own
        shared = rng.standard_normal((n // self.cluster_size, width)).repeat(self.cluster_size, axis=0)
        return np.sqrt(0.7) * own + np.sqrt(0.3) * shared

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        factor = np.repeat(np.arange(len(self.loadings)), self.items_per_factor)
        loading = np.array(self.loadings)[factor]
        latent = loading * self.normal(n, len(self.loadings), rng)[:, factor]
        latent += np.sqrt(1 - loading**2) * self.normal(n, len(factor), rng)
        answers = np.digitize(
            latent + np.resize([-0.5, 0, 0.5], len(factor)), norm.ppf([0.1, 0.35, 0.65, 0.9])
        )
        return pd.DataFrame(np.where(rng.random(latent.shape) < self.missing, np.nan, answers + 1.0))

    def fit(self, answers: pd.DataFrame, n_bootstrap: int = 0, seed: int = 0) -> CATPCA:
        has_design = self.cluster_size and self.uses_design
        return CATPCA(
            len(self.loadings), rotation=self.rotation, n_bootstrap=n_bootstrap, random_state=seed, n_jobs=1
        ).fit(answers, cluster=np.arange(len(answers)) // self.cluster_size if has_design else None)


CLUSTERED = Population(
    "two unequal factors, 50 clusters of 20", (0.75, 0.65), (7, 5), n_respondents=1000, cluster_size=20
)
POPULATIONS = [
    Population("two unequal factors", (0.75, 0.65), (7, 5)),
    Population("three equal factors, varimax", (0.7, 0.7, 0.7), (4, 4, 4), rotation="varimax"),
    Population("two weak factors, 10 % missing", (0.55, 0.5), (8, 6), missing=0.1),
    Population("two unequal factors, 150 people", (0.75, 0.65), (7, 5), n_respondents=150),
    CLUSTERED,
]


def coverage(
    population: Population, n_surveys: int = N_SURVEYS, n_bootstrap: int = N_BOOTSTRAP
) -> dict[str, pd.Series]:
    """For each kind of interval, whether each one that was given covers."""
    rng = np.random.default_rng(0)
    truth = population.fit(population.draw(N_POPULATION, rng))
    true_quantifications = truth.summary()["Quantifications"]["quantification"]
    hits = []
    for seed in range(n_surveys):
        model = population.fit(population.draw(population.n_respondents, rng), n_bootstrap, seed)
        tables = model.summary()
        turn = orthogonal_procrustes(truth.loadings_, model.loadings_)[0]
        true_loadings = (truth.loadings_.to_numpy() @ turn).ravel()
        quantifications = tables["Quantifications"]
        hits.append(
            {
                "loadings": _covers(tables["Intervals of the loadings"], true_loadings),
                "quantifications": _covers(quantifications, true_quantifications[quantifications.index]),
                "eigenvalues": _covers(tables["Model summary"].iloc[:-1], truth.eigenvalues_),
                "total eigenvalue": _covers(tables["Model summary"].iloc[-1:], truth.eigenvalues_.sum()),
            }
        )
    return {kind: pd.concat([survey[kind] for survey in hits]) for kind in hits[0]}


def _covers(table: pd.DataFrame, truth: np.ndarray) -> pd.Series:
    return ((table["low"] <= truth) & (truth <= table["high"]))[table["low"].notna()]


def bootstrap_coverage() -> list[Row]:
    rows = []
    for population in POPULATIONS:
        hits = coverage(population)
        measured = "; ".join(
            f"{kind} {100 * covers.mean():.1f} % of {len(covers):,}" if len(covers) else f"{kind} left out"
            for kind, covers in hits.items()
        )
        met = all(0.92 <= hits[kind].mean() <= 0.98 for kind in ("loadings", "total eigenvalue"))
        rows.append(
            Row(f"CATPCA's 95 % intervals, {population.name}", measured, "loadings and total 92 to 98 %", met)
        )
    ignored = coverage(replace(CLUSTERED, uses_design=False))["loadings"].mean()
    name = f"CATPCA's 95 % intervals, {CLUSTERED.name}, without `cluster`"
    return [*rows, Row(name, f"loadings {100 * ignored:.1f} %", "under 92 %", ignored < 0.92)]


BENCHMARKS = [bootstrap_coverage]
