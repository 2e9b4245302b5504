"""Simulated answers from a clustered sample. This shares no code with the package."""

import numpy as np
import pandas as pd


def clustered_likert(n_clusters=40, size=15, loading=0.0, within=0.3, missing=0.0, seed=0):
    """Eight items on two factors, and each row's cluster, which explains `within` of each unique variance."""
    rng = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(n_clusters), size)
    unique = np.sqrt(within) * rng.standard_normal((n_clusters, 8))[cluster]
    unique += np.sqrt(1 - within) * rng.standard_normal(unique.shape)
    latent = loading * np.tile(rng.standard_normal((len(cluster), 2)), 4) + np.sqrt(1 - loading**2) * unique
    answers = np.digitize(latent, [-0.84, -0.25, 0.25, 0.84]) + 1.0
    answers[rng.random(answers.shape) < missing] = np.nan
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(8)]), cluster
