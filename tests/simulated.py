"""Simulated answers for the tests. This shares no code with the package."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from scipy.stats import norm


def likert(n=300, items=12, factors=3, points=5, loading=0.75, missing=0.0, seed=0):
    """Answers coded 1…points, in which item j loads on factor j % factors."""
    rng = np.random.default_rng(seed)
    traits = rng.standard_normal((n, factors))[:, np.arange(items) % factors]
    latent = loading * traits + np.sqrt(1 - loading**2) * rng.standard_normal((n, items))
    answers = np.digitize(latent, norm.ppf(np.arange(1, points) / points)) + 1.0
    answers[rng.random(answers.shape) < missing] = np.nan
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(items)])


def correlated(n, factors, r, size=5, loadings=None, cuts=(-1.5, -0.5, 0.5, 1.5), seed=0):
    """Answers from 1 up to runs of `size` items, whose factors correlate `r`. `cuts` may be by item."""
    rng, items = np.random.default_rng(seed), factors * size
    traits = np.sqrt(r) * rng.standard_normal((n, 1)) + np.sqrt(1 - r) * rng.standard_normal((n, factors))
    loadings = np.resize(np.linspace(0.55, 0.8, size) if loadings is None else loadings, items)
    latent = traits.repeat(size, axis=1) * loadings + rng.normal(0, np.sqrt(1 - loadings**2), (n, items))
    answers = np.sum(latent[:, :, None] > np.asarray(cuts), axis=2) + 1.0
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(items)])


def with_level(content, level=1.0, points=5, seed=0):
    """Answers coded 1…points: `content` (people × items) plus each person's level, item means and noise."""
    rng = np.random.default_rng(seed)
    n, items = content.shape
    latent = content + level * rng.standard_normal((n, 1)) + rng.standard_normal((n, items))
    answers = np.clip(np.round(latent + np.linspace(-0.4, 0.8, items) + (points + 1) / 2), 1, points)
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(items)])


def clustered(n_strata=20, per_stratum=3, size=12, n_items=8, *, shared=0.25, loading=0.75, seed=0):
    """A stratified sample with five-point items on two factors. Clusters share a part of the variance."""
    rng = np.random.default_rng(seed)
    psu = np.repeat(
        np.arange(n_strata * per_stratum), rng.integers(size // 2, 3 * size // 2 + 1, n_strata * per_stratum)
    )

    def draw(n_columns):
        between, within = (
            rng.standard_normal((psu[-1] + 1, n_columns)),
            rng.standard_normal((len(psu), n_columns)),
        )
        return np.sqrt(shared) * between[psu] + np.sqrt(1 - shared) * within

    latent = loading * draw(2)[:, np.arange(n_items) % 2] + np.sqrt(1 - loading**2) * draw(n_items)
    answers = np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(n_items)]).assign(
        stratum=psu // per_stratum + 1,
        psu=psu + 101,
        weight=rng.uniform(0.4, 2.0, len(psu)).round(2),
        group=rng.choice(["a", "b", "c"], len(psu)),
    )


def segmented(n=1000, shares=(0.5, 0.3, 0.2), items=12, gap=1.0, points=5, seed=0):
    """Answers from 1 up, and each person's segment from 0. A segment is `gap` above or below each middle."""
    rng = np.random.default_rng(seed)
    signs = np.tile(hadamard(8)[1 : len(shares) + 1], items // 8 + 1)[:, 1 : items + 1]
    segments = rng.choice(len(shares), n, p=shares)
    latent = gap * signs[segments] + rng.standard_normal((n, items))
    answers = np.clip(np.round(latent + (points + 1) / 2), 1, points)
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(items)]), segments


def ticked(n=2000, shares=(0.5, 0.5), items=6, chance=0.7, seed=0):
    """Answers of 0 or 1, and each person's class. An item is ticked with `chance`, or with 1 − `chance`."""
    rng = np.random.default_rng(seed)
    likely = np.tile(hadamard(8)[: len(shares)], items // 8 + 1)[:, 1 : items + 1] > 0
    likely[1] = False
    classes = rng.choice(len(shares), n, p=shares)
    answers = rng.random((n, items)) < np.where(likely, chance, 1 - chance)[classes]
    return pd.DataFrame(1 * answers, columns=[f"q{j + 1}" for j in range(items)]), classes


def skewed_trait(n=3000, items=12, seed=0):
    """Answers coded 1…5 to items of one factor, which has a gamma distribution."""
    rng = np.random.default_rng(seed)
    latent = 0.75 * (rng.gamma(2, size=(n, 1)) - 2) / np.sqrt(2) + 0.66 * rng.standard_normal((n, items))
    return pd.DataFrame(
        np.digitize(latent, [-1.2, -0.4, 0.4, 1.2]) + 1, columns=[f"q{j + 1}" for j in range(items)]
    )
