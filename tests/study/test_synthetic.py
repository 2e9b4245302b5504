import numpy as np
import pytest

from ordim import InputError
from ordim.study.monte_carlo import scenarios
from ordim.study.synthetic import Scenario, simulate_survey

BASE = {"respondents": 100, "items": 8, "categories": 5, "skew": 0.0, "missing": 0.0, "dimensions": 2}


def survey(structure, **changes):
    answers, truth = simulate_survey(Scenario(structure, **BASE | changes), 5000, np.random.default_rng(0))
    return answers.values(), truth


def test_each_item_goes_with_its_own_factor_alone():
    values, truth = survey("factors")
    correlations = np.abs(np.corrcoef(values.T, truth.T)[:8, 8:])
    own = np.arange(8)[:, None] % 2 == np.arange(2)
    assert correlations[own].min() > 0.4
    assert correlations[~own].max() < 0.05


@pytest.mark.parametrize("structure", ["factors", "classes", "none"])
def test_skew_and_missing_answers_are_as_asked(structure):
    values, _ = survey(structure, skew=1.0, missing=0.2)
    assert np.isnan(values).mean() == pytest.approx(0.2, abs=0.01)
    assert np.nanmean(values) > survey(structure)[0].mean() + 0.6


def test_one_change_at_a_time_or_every_combination():
    values = {name: [value] for name, value in BASE.items()} | {"items": [8, 12, 16], "skew": [0.0, 1.0]}
    assert [(each.items, each.skew) for each in scenarios(["none"], values, grid=False)] == [
        (8, 0),
        (12, 0),
        (16, 0),
        (8, 1),
    ]
    assert len(scenarios(["none", "classes"], values, grid=True)) == 12


@pytest.mark.parametrize("change", [{"missing": 1.0}, {"categories": 1}, {"dimensions": 9}, {"skew": np.nan}])
def test_an_impossible_survey_is_refused(change):
    with pytest.raises(InputError):
        Scenario("factors", **BASE | change)
