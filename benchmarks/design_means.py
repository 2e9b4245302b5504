"""How often the 95 % intervals of group means cover, in simulated stratified samples of clusters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row, timed
from ordim import group_means

N_SURVEYS = 2000
GROUP_MEANS = np.array([0.0, 0.3, 0.8])
# Strata, clusters in each, and the share of people who are in the subpopulation.
SAMPLES = [(40, 2, 1.0), (10, 8, 1.0), (10, 2, 1.0), (40, 2, 0.15)]


def draw(n_strata: int, per_stratum: int, kept: float, rng: np.random.Generator) -> pd.DataFrame:
    """Clusters of 10 to 20 share a fifth of the variance. The weights vary within and between clusters."""
    psu = np.repeat(np.arange(n_strata * per_stratum), rng.integers(10, 21, n_strata * per_stratum))
    n, n_clusters = len(psu), psu[-1] + 1
    group = rng.choice(3, n, p=[0.5, 0.35, 0.15])
    value = (
        GROUP_MEANS[group]
        + 0.2**0.5 * rng.standard_normal(n_clusters)[psu]
        + 0.8**0.5 * rng.standard_normal(n)
    )
    weight = rng.lognormal(0, 0.3, n) * rng.lognormal(0, 0.3, n_clusters)[psu]
    values = np.where(rng.random(n) < kept, value, np.nan)
    return pd.DataFrame(
        {"values": values, "by": group, "weight": weight, "strata": psu // per_stratum, "cluster": psu}
    )


def coverage() -> Iterator[Row]:
    for n_strata, per_stratum, kept in SAMPLES:
        rng, covered = np.random.default_rng(0), []
        for _ in range(N_SURVEYS):
            sample = draw(n_strata, per_stratum, kept, rng)
            tables = (group_means(**each) for each in (sample, sample.drop(columns=["strata", "cluster"])))
            covered.append([(table["low"] < GROUP_MEANS) & (table["high"] > GROUP_MEANS) for table in tables])
        knowing, ignoring = 100 * np.mean(covered, axis=0)
        yield Row(
            f"Three group means, {n_strata} strata of {per_stratum} clusters, {kept:.0%} of the people",
            f"{knowing.min():.1f} to {knowing.max():.1f} % "
            f"(without the design {ignoring.min():.1f} to {ignoring.max():.1f} %)",
            "92 to 98 %",
            knowing.min() >= 92 and knowing.max() <= 98,
        )


def speed() -> Iterator[Row]:
    sample = draw(1000, 67, 1.0, np.random.default_rng(0))
    yield Row(
        f"Three group means, {len(sample):,} people",
        f"{timed(lambda: group_means(**sample))[0]:.2f} s",
        "",
        None,
    )


BENCHMARKS = [coverage, speed]
