import json

import numpy as np
import pandas as pd
import pytest

import ordim
from tests.simulated import correlated, likert

FAMILIES = "pca,factor,latent-trait,lca,lc-cluster,scale-mean"
CUTS = [-1.5, -0.5, 0.5, 1.5]


def survey(codes):
    return pd.DataFrame(codes + 1).add_prefix("q")


def ordered_classes():
    rng = np.random.default_rng(0)
    return survey(np.searchsorted(CUTS, 1.3 * rng.integers(-1, 2, (1000, 1)) + rng.normal(size=(1000, 10))))


def lead(result):
    return " ".join(result.summary().lead)


def test_on_even_items_plain_means_are_recommended_and_the_choice_is_free(tmp_path):
    result = ordim.compare(correlated(600, 2, 0.3), methods=FAMILIES)
    assert (result.recommended, result.differ_by) == ("scale-mean", "degree")
    assert result.best == result.table["recovery"].idxmax()
    assert "Use scale-mean" in lead(result) and "is free" in lead(result)
    result.write(tmp_path)
    facts = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert (facts["recommended"], facts["best"], facts["ceiling"]) == (
        "scale-mean",
        result.best,
        result.ceiling,
    )
    assert facts["dimensions"]["major"] == facts["dimensions"]["detectable"] == 2
    shares = pd.read_csv(tmp_path / "comparison.csv")["share_of_ceiling"]
    np.testing.assert_allclose(shares, result.table["recovery"] / result.ceiling)
    assert shares.max() <= 1


def test_where_items_differ_in_strength_plain_means_lose_and_are_not_recommended():
    result = ordim.compare(correlated(1000, 1, 0, size=8, loadings=[0.9, 0.35] * 4), methods=FAMILIES)
    assert result.recommended == "factor"
    assert result.table.loc["scale-mean", "verdict"] == "behind"
    assert "Plain scale means are" in lead(result)


def test_the_graded_response_model_is_not_behind_on_its_own_skewed_data():
    rng = np.random.default_rng(0)
    latent = 2.3 * rng.normal(size=(1000, 1)) + rng.logistic(size=(1000, 10))
    result = ordim.compare(survey(np.searchsorted([1.5, 3.2, 4.7], latent)), methods=FAMILIES)
    assert result.table.loc["latent-trait", "recovery_difference"] > -0.001
    assert result.table.loc["latent-trait", "recovery"] > result.table.loc["pca", "recovery"]


@pytest.mark.parametrize("n_components", [None, 1])
def test_three_ordered_classes_are_recognised_as_classes(n_components):
    result = ordim.compare(ordered_classes(), n_components, methods=FAMILIES)
    assert (result.n_components, result.models["lc-cluster"].n_classes) == (1, 3)
    assert (result.best, result.recommended, result.differ_by) == ("lc-cluster", "lc-cluster", "type")
    assert "People differ by type" in lead(result)


def test_a_single_fit_gets_the_classes_that_the_comparison_gave():
    assert ordim.fit("lc-cluster", ordered_classes()).model.n_classes == 3


def test_a_range_keeps_class_models_at_one_class_more_than_the_dimensions():
    result = ordim.compare(ordered_classes(), range(1, 3), methods="lc-cluster")
    two, three = result.recovery_by_dimensions["lc-cluster"]
    assert two < three - 0.03
    assert three == pytest.approx(result.table.loc["lc-cluster", "recovery"])


def test_classes_that_win_by_spanning_more_dimensions_are_not_called_types():
    result = ordim.compare(correlated(1500, 2, 0.2, loadings=0.8), 1, methods="factor,lc-cluster")
    assert (result.best, result.differ_by) == ("lc-cluster", "degree")
    assert "slices of a continuum" in lead(result) and "the fit is poor" in lead(result)
    assert "Rerun with `n_components=2`" in lead(result)


def test_straight_liners_are_no_type_and_no_structure():
    answers, noise = correlated(800, 1, 0, size=10, loadings=[0.7, 0.7, -0.7]), likert(800, 10, loading=0)
    answers.iloc[:24] = noise.iloc[:24] = 5
    result = ordim.compare(answers, methods="scale-mean,factor,lca,lc-cluster")
    assert result.best in ("lca", "lc-cluster") and result.recommended in ("scale-mean", "factor")
    assert result.differ_by != "type" and "3.0 % of respondents who give one answer" in lead(result)
    result = ordim.compare(noise, methods="scale-mean,factor,lca,lc-cluster")
    assert result.best is result.recommended is None
    assert set(result.table["verdict"]) == {"no structure"} and "one answer throughout" in lead(result)


def test_the_notes_on_the_recommended_scores_come_with_the_result():
    answers = likert(500, 6, 1).assign(other=likert(500, 1, seed=1)["q1"])
    notes = ordim.compare(answers, methods="scale-mean,pca").notes
    assert "scale-mean: In no scale, as they load under 0.3: other." in notes


def test_the_ceiling_shows_what_too_few_dimensions_leave():
    answers = correlated(1000, 3, 0.2)
    too_few, right = (ordim.compare(answers, size, methods="factor") for size in (1, 3))
    assert too_few.table.loc["factor", "share_of_ceiling"] < 0.5
    assert too_few.ceiling == pytest.approx(right.table.loc["factor", "recovery"], abs=0.015)
    assert right.table.loc["factor", "share_of_ceiling"] == 1


@pytest.mark.parametrize("spread", [0, 0.5])
def test_a_liking_for_extreme_answers_is_told_from_content(spread):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(1500, 4)).repeat(4, axis=1) + rng.normal(size=(1500, 16))
    stretch = np.exp(spread * rng.normal(size=(1500, 1)))
    result = ordim.compare(survey(np.searchsorted(CUTS, latent * stretch)), 4, methods="factor")
    assert (result.response_style > 0.003) == bool(spread)
    assert ("is response style" in lead(result)) == bool(spread)


def test_bfi_has_the_known_recovery_and_ceiling(bfi):
    result = ordim.compare(bfi.dropna(), methods="factor")
    assert result.table.loc["factor", "recovery"] == pytest.approx(0.229, abs=0.003)
    assert result.ceiling == pytest.approx(0.25, abs=0.005)
    assert 0.004 < result.response_style < 0.013


def test_a_low_spearman_beside_a_good_verdict_is_explained():
    result = ordim.compare(likert(300, 8, 1), methods="pca")
    assert result.table.loc["pca", "spearman"] < 0.2
    assert "low-spearman" in {note.code for note in result.notes}


@pytest.mark.parametrize("method", ["catpca", "pca"])
def test_the_written_scores_are_the_themes_that_the_report_describes(method, tmp_path):
    answers = correlated(500, 3, 0.4)
    result = ordim.compare(answers, methods=method)
    themes = answers.T.groupby(np.arange(15) // 5).mean().T
    assert all(themes.corrwith(score).abs().max() > 0.9 for _, score in result.scores.items())
    assert_described(result, answers, tmp_path)


def test_a_single_fit_describes_its_unrotated_scores_and_offers_a_rotation(tmp_path):
    answers = correlated(500, 3, 0.4)
    assert "blend several themes" in assert_described(ordim.fit("catpca", answers), answers, tmp_path)


def assert_described(result, answers, folder):
    """Each bar of the report's picture is the correlation of the item with the score of that number."""
    (chart,) = (each for each in result.charts() if "dimensions" in each.title)
    assert [panel.title for panel in chart.panels] == [
        f"Dimension {k + 1}" for k in range(result.scores.shape[1])
    ]
    for panel, (_, score) in zip(chart.panels, result.scores.items(), strict=True):
        np.testing.assert_allclose(panel.values, answers[list(panel.rows)].rank().corrwith(score), atol=1e-6)
    return result.write(folder).read_text(encoding="utf-8")


def test_the_preset_keeps_kaisers_rule_as_many_classes_and_no_rotation():
    result = ordim.compare(likert(200, 12, 3), preset="prokop")
    assert result.n_components == result.dimensions["kaiser"] == result.models["lca"].n_classes == 3
    assert result.models["catpca"].rotation == "none"


@pytest.mark.parametrize("rule", ["auto", "parallel", "kaiser"])
def test_each_rule_can_be_asked_for_in_both_commands(command, rule, tmp_path):
    correlated(400, 4, 0.7).to_csv(tmp_path / "s.csv", index=False)
    for job in (["compare", "--methods", "pca"], ["fit", "pca"]):
        command(*job, tmp_path / "s.csv", "--dimensions", rule, "-o", tmp_path / job[0])
        facts = json.loads((tmp_path / job[0] / "results.json").read_text(encoding="utf-8"))
        assert facts["n_components"] == facts["dimensions"]["major" if rule == "auto" else rule]
        assert facts["dimensions"]["parallel"] < facts["dimensions"]["major"] == 4
