import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import kendalltau

from ordim.items.distances import orderings_kept, preservation


def test_the_measures_are_those_of_all_pairs_of_people():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 4, 20)
    rows = np.unique(rng.integers(0, 5, (20, 6)), axis=0).astype(float)
    rows -= np.average(rows, axis=0, weights=counts)
    scores = rows[:, :2] + 5
    result = preservation(rows, scores, counts / counts.sum(), rng)

    full, reduced = (pdist(np.repeat(x, counts, axis=0), "sqeuclidean").round(9) for x in (rows, scores))
    best = reduced * (full @ reduced) / (reduced @ reduced)
    assert result["unscaled_s_stress"] == pytest.approx(np.linalg.norm(full - reduced) / np.linalg.norm(full))
    assert result["s_stress"] == pytest.approx(np.linalg.norm(full - best) / np.linalg.norm(full))
    full, reduced = full[full > 0], reduced[full > 0]
    farther = full[:, None] > full
    assert result["orderings_kept"] == pytest.approx(np.mean((reduced[:, None] > reduced)[farther]))


def test_a_sample_estimates_the_share_of_orderings():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((400, 6))
    exact = (1 + kendalltau(pdist(rows), pdist(rows[:, :3])).statistic) / 2
    estimates = [orderings_kept(rows, rows[:, :3], np.full(400, 1 / 400), rng) for _ in range(30)]
    assert np.mean(estimates) == pytest.approx(exact, abs=0.002)
    assert np.std(estimates) < 0.004
