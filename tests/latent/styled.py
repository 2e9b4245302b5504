"""Simulated answers of people who differ in how high they answer."""

import numpy as np
import pandas as pd

SHARES = [0.45, 0.35, 0.2]
# Distributions of the level, each with a variance of about 1.
SHAPES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n) * 3**0.5,
    "skewed": lambda rng, n: rng.exponential(1, n) - 1,
    "heavy-tailed": lambda rng, n: rng.standard_t(3, n) / 3**0.5,
    "three steps": lambda rng, n: rng.integers(-1, 2, n) * 1.5**0.5,
    "five steps": lambda rng, n: rng.integers(-2, 3, n) / 2**0.5,
    "two humps": lambda rng, n: rng.choice([-0.9, 0.9], n) + rng.normal(0, 0.4, n),
}


def styled(
    n,
    n_items,
    points=5,
    level=1.0,
    *,
    shape="normal",
    contrast=0.0,
    noise=0.8,
    spread=0.8,
    straight=0.0,
    cuts=None,
    height=0.0,
    seed=0,
):
    """A level, an item's mean and normal noise, cut into answers; and each person's segment.

    Each of three segments is `contrast` higher on its own third of the items. Without `cuts` the answers
    are rounded and clipped, and without `points` they are left as they are. The items' means lie within
    `spread` of `height`. A share `straight` of the people give their median answer to every item.
    """
    rng = np.random.default_rng(seed)
    segments = rng.choice(3, n, p=SHARES)
    values = level * SHAPES[shape](rng, n)[:, None] + height + rng.uniform(-spread, spread, n_items)
    values += contrast * ((np.arange(n_items) % 3 == segments[:, None]) - 1 / 3)
    values += noise * rng.standard_normal((n, n_items))
    if points is not None:
        values = 1.0 + np.digitize(values, np.arange(1, points) - points / 2 if cuts is None else cuts)
    lined = rng.random(n) < straight
    values[lined] = np.median(values[lined], axis=1, keepdims=True) // 1
    return pd.DataFrame(values).add_prefix("q"), segments
