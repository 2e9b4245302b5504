import numpy as np
import pytest

from ordim.core.people import draw_people
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def drawn(frame, most=1000, **weights):
    return draw_people(encode(frame, **weights), most, np.random.default_rng(0))


@pytest.mark.parametrize("most", [30, 1000])
def test_frequencies_and_row_order_do_not_change_the_draw(most):
    frame, counts = likert(50, missing=0.1), np.arange(50) % 3
    weighted, _ = drawn(frame, most, sample_weight=counts)
    repeated, _ = drawn(frame.loc[frame.index.repeat(counts)].sample(frac=1, random_state=0), most)
    np.testing.assert_array_equal(weighted.values(), repeated.values())
    assert list(weighted.weights) == [1.0] * min(most, counts.sum())


def test_blank_rows_are_not_drawn_and_part_frequencies_keep_their_weight():
    frame = likert(6)
    frame.iloc[2] = np.nan
    people, rows = drawn(frame, sample_weight=[0.5, 2.5, 1, 1, 1, 1])
    assert np.bincount(rows, people.weights) == pytest.approx([0.5, 2.5, 0, 1, 1, 1])


@pytest.mark.parametrize(("n_items", "points"), [(1, 3), (4, 2), (17, 5), (60, 7)])
def test_patterns_are_the_distinct_rows_in_order(n_items, points):
    frame = likert(300, n_items, 1, points, loading=0.99, missing=0.02)
    answers = encode(frame.iloc[np.arange(500) % 300])
    patterns, pattern = answers.patterns()
    distinct, expected, counts = np.unique(answers.codes, axis=0, return_inverse=True, return_counts=True)
    assert (patterns.codes.tolist(), patterns.counts.tolist()) == (distinct.tolist(), counts.tolist())
    np.testing.assert_array_equal(pattern, expected.ravel())
