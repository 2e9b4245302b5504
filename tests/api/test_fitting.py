import json

import numpy as np
import pyreadstat
import pytest

import ordim
from ordim.methods import METHODS
from tests.simulated import likert, with_level

WITH_INTERCEPT = ["lca", "lc-cluster", "latent-profile", "dfactor", "latent-trait", "factor"]


def written(result, folder):
    page = result.write(folder).read_text(encoding="utf-8")
    return page, json.loads((folder / "results.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def only_level():
    return with_level(np.zeros((1000, 30)))


@pytest.fixture(scope="module")
def segments():
    """Three segments under a strong level, with a covariate and weights, and who is in which."""
    rng = np.random.default_rng(3)
    members = rng.integers(3, size=900)
    frame = with_level(np.where(np.arange(18) % 3 == members[:, None], 0.9, -0.45), level=1.2, seed=4)
    return frame.assign(x=members + rng.normal(size=900), w=rng.uniform(0.5, 2, 900)), members


@pytest.mark.parametrize("method", WITH_INTERCEPT)
def test_a_level_and_noise_give_one_class_and_no_factor(method, only_level):
    is_class = METHODS[method].kind.are_posteriors
    result = ordim.fit(
        method, only_level, range(1, 4) if method == "lc-cluster" else None, center="respondent"
    )
    assert result.model.random_intercept
    assert result.summary().lead[-1].startswith("No structure was found.")
    assert result.model.n_classes == 1 if is_class else result.model.n_supported_ == 0


def test_a_comparison_finds_nothing_in_a_level_and_noise(only_level):
    result = ordim.compare(only_level[:400], methods="catpca,pca,factor,lc-cluster", center="respondent")
    assert result.best is None


def test_three_segments_are_found_under_a_strong_level_with_covariates_and_weights(segments, tmp_path):
    frame, members = segments
    result = ordim.fit("lc-cluster", frame, range(2, 5), center="respondent", covariates=["x"], weight="w")
    assert result.model.n_classes == 3
    found = result.scores["lc_cluster_class"].to_numpy(int)
    assert sum(np.bincount(found[members == k]).max() for k in range(3)) > 0.9 * len(members)
    assert "own level was taken out by a random intercept" in written(result, tmp_path)[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_solution_of_noise_is_not_interpreted(method):
    result = ordim.fit(method, likert(60, 8, loading=0.0), 2)
    assert result.summary().lead[-1].startswith("No structure was found.")


def test_a_fit_to_few_people_is_as_frank_as_the_comparison(tmp_path):
    frame = likert(18, 18, factors=1, loading=0.55, seed=1)
    assert ordim.compare(frame, methods="pca,factor").best is None
    page, _ = written(ordim.fit("factor", frame), tmp_path)
    assert "No structure was found." in page and "What the dimensions mean" not in page


@pytest.mark.parametrize("method", ["factor", "catpca", "lca"])
def test_a_clear_structure_is_not_doubted(method):
    assert "No structure" not in " ".join(ordim.fit(method, likert(120), 3).summary().lead)


def test_classes_that_no_straight_line_shows_are_not_doubted():
    rng = np.random.default_rng(0)
    extreme = rng.random((400, 1)) < 0.5
    answers = np.where(extreme, rng.choice([1, 5], (400, 8)), rng.choice([2, 3, 4], (400, 8)))
    assert "No structure" not in " ".join(ordim.fit("lca", answers, 2).summary().lead)


def test_a_range_that_ends_before_bic_turns_says_so():
    lead = ordim.fit("lc-cluster", likert(600), range(1, 3)).summary().lead[0]
    assert "where the range ended" in lead and "lowest BIC" not in lead


@pytest.mark.parametrize("job", ["fit", "compare"])
def test_the_numbers_fitted_and_scored_are_told_apart(job, tmp_path):
    frame = likert(300)
    frame.iloc[:30, 2:] = np.nan
    frame.iloc[30:35] = np.nan
    result = ordim.fit("catpca", frame, 3) if job == "fit" else ordim.compare(frame, 3, methods="catpca")
    page, facts = written(result, tmp_path)
    assert (facts["n_rows"], facts["n_scored"], facts["n_fitted"]) == (300, 295, 265)
    sentence = "Of the 295 respondents with scores, 265 took part in fitting catpca, which left out 30 for"
    assert sentence in result.summary().lead[0]
    assert page.count(sentence.replace("catpca", "categorical principal component analysis")) == 2
    assert job == "compare" or "answers of 295" not in page


def test_a_few_people_at_one_end_change_neither_the_number_of_dimensions_nor_its_account():
    frame = np.ceil(likert(400, 12, factors=2, points=40) ** 0.5).clip(upper=5)
    frame.iloc[:8] = 1
    result = ordim.fit("catpca", frame)
    assert result.model.n_scores_ == 2
    assert "which left out 8 who would have taken over a dimension." in result.summary().lead[0]


@pytest.mark.parametrize("low", [0, -2, 1])
@pytest.mark.parametrize(("method", "title"), [("lca", "Mean answers"), ("latent-profile", "Means")])
def test_class_means_are_in_the_files_codes_whether_or_not_those_have_labels(method, title, low, tmp_path):
    codes = likert(200, 6, factors=1) + low - 1
    words = ["Never", "Rarely", "Sometimes", "Often", "Always"]
    labels = {name: dict(enumerate(words, low)) for name in codes}
    pyreadstat.write_sav(codes, tmp_path / "labelled.sav", variable_value_labels=labels)
    plain, labelled = (ordim.fit(method, data, 2) for data in (codes, tmp_path / "labelled.sav"))
    ordim.save(labelled.model, tmp_path / "model.ordim")
    for model in (labelled.model, ordim.load(tmp_path / "model.ordim")):
        np.testing.assert_allclose(model.summary()[title], plain.summary()[title], atol=1e-4)
        drawn = [each.charts()[0].panels[0].layers[0].y for each in (model, plain.model)]
        np.testing.assert_allclose(*drawn, atol=1e-4)
