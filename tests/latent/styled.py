"""Simulated answers of people who differ in how high they answer."""

import numpy as np
import pandas as pd

SHARES = [0.45, 0.35, 0.2]


def styled(n, n_items, points=5, level=1.0, *, contrast=0.0, noise=0.8, cuts=None, height=0.0, seed=0):
    """A level, an item's mean and normal noise, cut into answers; and each person's segment.

    Each of three segments is `contrast` higher on its own third of the items. Without `cuts` the answers
    are rounded and clipped, and without `points` they are left as they are.
    """
    rng = np.random.default_rng(seed)
    segments = rng.choice(3, n, p=SHARES)
    values = level * rng.standard_normal((n, 1)) + height + rng.uniform(-0.8, 0.8, n_items)
    values += contrast * ((np.arange(n_items) % 3 == segments[:, None]) - 1 / 3)
    values += noise * rng.standard_normal((n, n_items))
    if points is not None:
        values = 1.0 + np.digitize(values, np.arange(1, points) - points / 2 if cuts is None else cuts)
    return pd.DataFrame(values).add_prefix("q"), segments
