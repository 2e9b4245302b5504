import numpy as np
import pytest

from ordim.core.answers import Answers, Item
from ordim.core.counts import burt_table, count_pairs, item_pairs, two_way_tables
from ordim.core.errors import InputError
from ordim.survey.answers.coding import encode
from tests.simulated import likert

SIZES = np.array([2, 5, 1, 7, 3, 5])


def random_codes(n, seed=0):
    return np.random.default_rng(seed).integers(-1, SIZES, (n, len(SIZES))).astype(np.int16)


def naive_table(codes, sizes, weights):
    indicators = np.hstack([codes[:, [j]] == np.arange(size) for j, size in enumerate(sizes)])
    return indicators.T @ (indicators * weights[:, None])


WEIGHTS = {
    "equal": lambda rng, n: np.ones(n),
    "few": lambda rng, n: rng.poisson(1, n).astype(float),
    "all different": lambda rng, n: rng.random(n),
    "mixed": lambda rng, n: np.where(rng.random(n) < 0.7, 0.3, rng.random(n)),
    "zero": lambda rng, n: np.zeros(n),
}


@pytest.mark.parametrize("n", [0, 1, 63, 64, 65, 1000])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_counts_equal_the_product_of_indicators(n, kind):
    codes, weights = random_codes(n), WEIGHTS[kind](np.random.default_rng(1), n)
    np.testing.assert_allclose(
        count_pairs(codes, SIZES, weights), naive_table(codes, SIZES, weights), rtol=1e-12
    )


def test_chunks_add_up(monkeypatch):
    answers = encode(likert(500, missing=0.1), np.arange(500) % 3)
    monkeypatch.setattr("ordim.core.answers._CELLS_PER_CHUNK", 1000)
    np.testing.assert_array_equal(
        burt_table(answers), naive_table(answers.codes, answers.sizes, answers.weights)
    )


def test_every_pair_comes_once_with_its_table():
    codes = random_codes(200)
    table, seen = count_pairs(codes, SIZES, np.ones(200)), []
    for first, second in item_pairs(SIZES):
        for j, k, counts in zip(first, second, two_way_tables(table, SIZES, first, second), strict=True):
            assert counts[-1, 0] == np.sum((codes[:, j] == SIZES[j] - 1) & (codes[:, k] == 0))
            seen.append((j, k))
    assert sorted(seen) == [(j, k) for j in range(6) for k in range(j + 1, 6)]


def test_a_table_too_large_for_memory_is_refused():
    items = (Item("slider", np.arange(101.0), 0, 100),) * 20_000
    answers = Answers(np.zeros((1, len(items)), np.int16), items, np.ones(1), np.ones(1))
    with pytest.raises(InputError, match="2,020,000 categories"):
        burt_table(answers)
