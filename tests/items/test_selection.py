from itertools import combinations

import numpy as np
import pytest

from ordim.items.selection import Constraints, ItemSubset, highest_loadings_first, losses_in_order, select
from tests.simulated import likert

TRAINING, HELD_OUT = (likert(80, 10, seed=seed).corr().to_numpy() for seed in (0, 1))
FREE = Constraints(np.zeros(10, dtype=bool), np.ones(10, dtype=bool))
# Item 3 must stay, and item 6 must go.
BOUND = Constraints(np.arange(10) == 3, ~np.isin(np.arange(10), [3, 6]))


def plain_loss(kept, products=TRAINING):
    kept = list(kept)
    errors = np.eye(10)
    errors[kept] -= np.linalg.solve(TRAINING[kept][:, kept], TRAINING[kept])
    return np.trace(errors.T @ products @ errors)


def test_sweeping_in_and_out_gives_the_regression():
    selection = ItemSubset(TRAINING, FREE)
    for item in (2, 5, 7, 5, 0):
        selection.toggle(item)
    assert selection.loss == pytest.approx(plain_loss([0, 2, 7]))
    assert selection.loss_on(HELD_OUT) == pytest.approx(plain_loss([0, 2, 7], HELD_OUT))


def test_the_gain_of_every_exchange():
    selection = ItemSubset(TRAINING, FREE)
    selection.grow(4)
    kept, dropped = np.flatnonzero(selection.kept), np.flatnonzero(~selection.kept)
    expected = [[plain_loss(kept) - plain_loss({*kept, new} - {old}) for new in dropped] for old in kept]
    assert selection.exchange_gains(kept, dropped) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("length", range(1, 10))
def test_the_search_finds_the_best_subset_within_the_constraints(length):
    allowed = [subset for subset in combinations(range(10), length) if 3 in subset and 6 not in subset]
    selection = select(TRAINING, BOUND, length, np.random.default_rng(0))
    assert tuple(np.flatnonzero(selection.kept)) == min(allowed, key=plain_loss)


def test_the_losses_along_an_order():
    losses = losses_in_order(TRAINING, HELD_OUT, BOUND, np.arange(10)[::-1])
    order = [3, 9, 8, 7, 5, 4, 2, 1, 0]
    assert losses == pytest.approx([plain_loss(order[:length], HELD_OUT) for length in range(1, 10)])


def test_factors_take_turns_in_the_usual_rule():
    loadings = np.array([[0.5, 0], [-0.9, 0], [0.7, 0], [0, 0.4], [0, 0.6]])
    free = Constraints(np.zeros(5, dtype=bool), np.ones(5, dtype=bool))
    assert highest_loadings_first(loadings, free).tolist() == [1, 4, 2, 3, 0]
