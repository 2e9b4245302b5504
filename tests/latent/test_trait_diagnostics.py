import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.latent.trait.diagnostics import Population, _moments
from ordim.latent.trait.items import GradedItems

OVERALL = "Fit of the items' margins and pairs"


def graded(n=1500, n_items=8, n_traits=1, seed=0):
    rng = np.random.default_rng(seed)
    traits = rng.standard_normal((n, n_traits)).repeat(n_items // n_traits, axis=1)
    tendency = 1.8 * traits * np.resize([1, 1, -1], n_items) + rng.logistic(size=(n, n_items))
    return pd.DataFrame(
        1.0 + np.digitize(tendency, [-2, 0, 2]), columns=[f"q{j + 1}" for j in range(n_items)]
    )


def test_the_moments_covariance_is_that_of_simulated_answers():
    slopes, rng = np.array([[1.5, 0], [1, 1], [0, -2.0]]), np.random.default_rng(0)
    items = GradedItems(np.array([2, 3, 2]), slopes, np.array([0.5, 1.0, -1.0, 0.0]))
    centres, expected, spread, _ = _moments(Population.of(items))
    tendency = rng.standard_normal((400_000, 2)) @ slopes.T + rng.logistic(size=(400_000, 3))
    reached = tendency[:, [0, 1, 1, 2]] + items.intercepts > 0
    values = np.add.reduceat(1.0 * reached, [0, 1, 3], axis=1) - centres
    drawn = np.hstack([reached, values[:, [0, 0, 1]] * values[:, [1, 2, 2]]])
    assert expected == pytest.approx(drawn.mean(axis=0), abs=0.003)
    assert spread == pytest.approx(np.cov(drawn.T), abs=0.003)


@pytest.mark.parametrize(
    ("n_traits", "options"), [(1, {}), (2, {"rotation": "geomin"}), (1, {"center": "respondent"})]
)
def test_a_true_model_fits(n_traits, options):
    result = ordim.fit("latent-trait", graded(n_traits=n_traits), n_traits, **options)
    tables = result.summary()
    assert tables[OVERALL].loc["p", "value"] > 0.01 and tables["Item fit"]["p"].min() > 0.002
    assert tables[OVERALL].loc["df", "value"] == 28 - 8 * n_traits + n_traits - 1 - ("center" in options)
    errors = result.scores["latent_trait_1_se"]
    assert tables["Reliability"].iloc[0, 0] == pytest.approx(1 - np.mean(errors**2), abs=0.02)


def test_a_dependent_pair_and_an_unordered_item_are_named():
    frame = graded()
    frame["q2"] = frame["q2"].where(np.arange(1500) % 2 == 0, frame["q1"])
    frame["q5"] = frame["q5"].replace({2.0: 3.0, 3.0: 2.0})
    result = ordim.fit("latent-trait", frame, 1)
    tables, notes = result.summary(), {note.code: note for note in result.notes}
    assert tables["Local dependence"].index[0] == ("q1", "q2") and "q1 with q2" in notes["local-dependence"]
    assert tables["Item fit"]["RMSEA"].idxmax() == "q5" and "q5" in notes["item-misfit"]
    assert tables[OVERALL].loc["p", "value"] < 0.001


def test_people_who_are_copied_within_a_cluster_count_once():
    frame = graded(600)
    copied = frame.loc[frame.index.repeat(3)].reset_index(names="psu")
    once, thrice = ordim.fit("latent-trait", frame, 1), ordim.fit("latent-trait", copied, 1, cluster="psu")
    assert thrice.summary()[OVERALL].loc["C2", "value"] == pytest.approx(
        once.summary()[OVERALL].loc["C2", "value"], rel=0.1
    )


def test_without_complete_rows_the_cause_is_named():
    frame = graded()
    frame.loc[:749, "q1"] = frame.loc[750:, "q8"] = np.nan
    assert "fewer than 50 respondents answered every item" in " ".join(
        ordim.fit("latent-trait", frame, 1).notes
    )


def test_errors_reach_the_next_wave_and_every_item_has_its_curves(command):
    graded(400, 14).to_csv("wave.csv", index=False)
    assert command("fit", "latent-trait", "wave.csv", "--dimensions", 1, "-o", "out").status == 0
    assert command("score", "out/model.ordim", "wave.csv", "-o", "next.csv").status == 0
    model, column = ordim.load("out/model.ordim"), "latent_trait_1_se"
    expected = model.score_errors(graded(400, 14))[:, 0]
    assert pd.read_csv("out/scores.csv")[column].tolist() == pytest.approx(expected)
    assert pd.read_csv("next.csv")[column].tolist() == pytest.approx(expected)
    curves = [panel.title for chart in model.charts() if "curves" in chart.title for panel in chart.panels]
    assert curves == [f"q{j}" for j in range(1, 15)]
