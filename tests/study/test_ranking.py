import numpy as np
import pandas as pd
import pytest

from ordim.study.ranking import intervals, plateau, verdicts


def draws(**estimates):
    """Bootstrap values that share a large error, and each have a small one of their own."""
    rng = np.random.default_rng(0)
    shared = rng.normal(0, 0.01, 2000)
    return {
        name: np.append(value, value + shared + rng.normal(0, 0.001, 2000))
        for name, value in estimates.items()
    }


def test_ties_follow_the_paired_difference_and_not_the_overlap_of_intervals():
    table = intervals("recovery", draws(a=0.199, b=0.2, c=0.185))
    assert table.loc["c", "recovery_high"] > table.loc["b", "recovery"]
    assert table.loc["b", ["recovery_low", "recovery_high"]].tolist() == pytest.approx(
        [0.18, 0.22], abs=0.002
    )
    assert verdicts(table, []).to_dict() == {"a": "tied", "b": "best", "c": "behind"}


@pytest.mark.parametrize(("best", "gap", "verdict"), [(0.3, 0.008, "tied"), (0.06, 0.008, "behind")])
def test_a_sure_gap_is_a_tie_if_it_is_too_small_to_matter(best, gap, verdict):
    table = intervals("recovery", draws(a=best, b=best - gap))
    assert table.loc["b", "recovery_difference_high"] < 0
    assert verdicts(table, [])["b"] == verdict


def test_a_lower_method_is_never_better_placed_than_a_higher():
    values = draws(a=0.3, b=0.28, c=0.27, d=0.2)
    values["c"][1:] += np.random.default_rng(1).normal(0, 0.03, 2000)
    table = intervals("recovery", values)
    assert table.loc["b", "recovery_difference_high"] < 0 < table.loc["c", "recovery_difference_high"]
    assert verdicts(table, []).tolist() == ["best", "tied", "tied", "behind"]


def test_a_barred_method_is_never_the_best():
    table = intervals("recovery", draws(a=0.3, b=0.2), ["a"])
    assert verdicts(table, ["a"]).to_dict() == {"b": "best"}
    assert table.loc["a", "recovery_difference"] == pytest.approx(0.1)


@pytest.mark.parametrize("highest", [-0.01, 0.015])
def test_no_winner_where_chance_would_do(highest):
    assert set(verdicts(intervals("recovery", draws(a=highest, b=-0.02)), [])) == {"no structure"}


@pytest.mark.parametrize(
    ("curve", "enough"),
    [
        ([0.045, 0.102, 0.155, 0.204, 0.204, 0.203], 4),
        ([0.05, 0.052, 0.15, 0.151], 3),
        ([0.05, 0.1, 0.15], None),
    ],
)
def test_where_more_dimensions_stop_paying(curve, enough):
    assert plateau(pd.Series(curve, range(1, len(curve) + 1))) == enough
