"""Whether `association_tests` keeps its coverage and level in simulated stratified cluster samples."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from benchmarks.harness import Row, timed
from ordim.core.notes import muted
from ordim.measures.association import Measure, association, association_tests

MEASURES: tuple[Measure, ...] = ("pearson", "spearman", "tau_b", "gamma", "polychoric")
N_SURVEYS, N_PAIRS = 200, 10
CORRELATION = 0.5
_N_POPULATION_CLUSTERS = 60_000
_WITH_AND_WITHOUT: tuple[dict[str, Any], ...] = ({}, {"strata": None, "cluster": None})


@dataclass(frozen=True)
class ClusterSample:
    """Pairs of normal variables cut into answers. `between` is the share of variance between clusters.

    The first pair's means differ by stratum, and no other's, so items of different pairs are independent.
    `weighted` adds unequal weights and 5 % blanks. A `subpopulation` is about a third of the people, and
    leaves a quarter of the clusters empty.
    """

    name: str
    n_clusters: int
    n_strata: int
    weighted: bool = False
    subpopulation: bool = False
    between: float = 0.3
    cuts: tuple[float, ...] = (-1.0, -0.2, 0.6, 1.4)

    def draw(self, rng: np.random.Generator, n_pairs: int, n_clusters: int = 0) -> dict[str, Any]:
        """The arguments of `association_tests`."""
        n_clusters = n_clusters or self.n_clusters
        cluster = np.repeat(np.arange(n_clusters), rng.integers(10, 21, n_clusters))
        n, strata = len(cluster), cluster % self.n_strata
        latent = np.sqrt(self.between) * rng.standard_normal((n_clusters, 2 * n_pairs))[cluster]
        latent += np.sqrt(1 - self.between) * rng.standard_normal(latent.shape)
        latent = latent @ block_diag(*[[[1, CORRELATION], [0, np.sqrt(1 - CORRELATION**2)]]] * n_pairs)
        latent[:, :2] += np.linspace(-0.5, 0.5, self.n_strata)[strata, None]
        answers, weights = np.searchsorted(self.cuts, latent) + 1.0, np.ones(n)
        if self.weighted:
            answers[rng.random(answers.shape) < 0.05] = np.nan
            weights = rng.lognormal(0, 0.3, n_clusters)[cluster] * rng.lognormal(0, 0.4, n)
        if self.subpopulation:
            weights *= (rng.random(n_clusters) < 0.75)[cluster] & (rng.random(n) < 0.45)
        return {"data": answers, "survey_weight": weights, "strata": strata, "cluster": cluster}


SAMPLES = [
    ClusterSample("60 clusters in 10 strata", 60, 10),
    ClusterSample("100 clusters in 50 strata, weighted", 100, 50, weighted=True),
    ClusterSample("a subpopulation of 80 clusters in 10 strata, weighted", 80, 10, True, subpopulation=True),
    ClusterSample("20 clusters in 4 strata", 20, 4),
    ClusterSample("60 clusters in 10 strata, answers not clustered", 60, 10, between=0),
]
RARE = ClusterSample("yes/no at 4 %, 60 clusters in 10 strata", 60, 10, cuts=(1.75,))


def calibration(sample: ClusterSample, measure: Measure, n_surveys: int = N_SURVEYS) -> pd.DataFrame:
    """The per cent of 95 % intervals that cover and of true hypotheses that are rejected at 5 %."""
    rng, first = np.random.default_rng(0), np.arange(0, 2 * N_PAIRS, 2)
    population = association(measure=measure, **sample.draw(rng, 2, _N_POPULATION_CLUSTERS)).to_numpy()
    truth = np.where(first == 0, population[0, 1], population[2, 3])
    apart = np.triu(np.not_equal.outer(*[np.arange(2 * N_PAIRS) // 2] * 2))
    found = np.zeros((2, 2))
    for _ in range(n_surveys):
        drawn = sample.draw(rng, N_PAIRS)
        for row, left_out in zip(found, _WITH_AND_WITHOUT, strict=True):
            with muted():
                tests = association_tests(measure=measure, **drawn | left_out)
            low, high = (tests[end].to_numpy()[first, first + 1] for end in ("low", "high"))
            row += (
                np.mean((low <= truth) & (truth <= high)),
                np.mean(tests["p_value"].to_numpy()[apart] < 0.05),
            )
    return pd.DataFrame(100 * found / n_surveys, ["with", "without"], ["cover", "reject"])


def design_calibration() -> list[Row]:
    rows = []
    for sample in [*SAMPLES, RARE]:
        for measure in MEASURES:
            (cover, reject), (plain_cover, plain_reject) = calibration(sample, measure).to_numpy()
            measured = (
                f"cover {cover:.1f} %, reject {reject:.1f} %; "
                f"without the design {plain_cover:.1f} % and {plain_reject:.1f} %"
            )
            if sample is RARE:
                target, met = "at least 92 %, at most 6.5 %", cover >= 92 and reject <= 6.5
            else:
                target, met = "92 to 98 %, 3 to 6.5 %", 92 <= cover <= 98 and 3 <= reject <= 6.5
            rows.append(Row(f"{measure}, {sample.name}", measured, target, bool(met)))
    return rows


def design_speed() -> list[Row]:
    rows = []
    for n_items, n_rows in ((25, 2800), (135, 4000)):
        drawn = SAMPLES[1].draw(np.random.default_rng(0), (n_items + 1) // 2, n_rows // 14)
        drawn = {name: column[:n_rows] for name, column in drawn.items()}
        drawn["data"] = drawn["data"][:, :n_items]
        for measure in ("spearman", "polychoric"):
            seconds = [
                timed(partial(association_tests, measure=measure, **drawn | left_out))[0]
                for left_out in _WITH_AND_WITHOUT
            ]
            measured = f"{seconds[0]:.3g} s; without the design {seconds[1]:.3g} s"
            rows.append(Row(f"{measure} tests, {n_items} items × {n_rows:,} weighted rows", measured))
    return rows


BENCHMARKS = [design_calibration, design_speed]
