"""Published figures, the peers' figures, and what theory demands."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from ordim import CATPCA
from tests.simulated import likert

# Guttman's (1968) seven kinds of social group, after Bell (1961).
GUTTMAN_BELL = pd.DataFrame(
    [
        [1, 1, 1, 2, 2],
        [2, 2, 2, 2, 2],
        [1, 1, 2, 1, 1],
        [4, 2, 4, 2, 3],
        [4, 4, 4, 2, 3],
        [3, 3, 3, 1, 2],
        [2, 3, 3, 2, 2],
    ],
    columns=["intensity", "frequency", "belonging", "proximity", "formality"],
)


@pytest.fixture
def complete(dataset, bfi):
    return lambda name: (bfi if name == "bfi" else dataset(name)).dropna()


def quantified(model, answers):
    return pd.DataFrame({name: answers[name].map(table) for name, table in model.quantifications_.items()})


def test_guttman_bell_gives_ibms_share_of_variance():
    summary = CATPCA(2).fit(GUTTMAN_BELL).summary()["Model summary"]
    assert summary.loc["total", "percent of variance"] == pytest.approx(94.52, abs=0.005)


@pytest.mark.parametrize("case", ["bfi_2", "bfi_5", "abc_2", "spi_5", "wenchuan_3"])
def test_total_eigenvalue_agrees_with_gifi(case, complete, peer_values):
    name, n_components = case.split("_")
    answers = complete(name)
    model = CATPCA(int(n_components)).fit(answers)
    recomputed = np.linalg.eigvalsh(np.corrcoef(quantified(model, answers).T))[::-1][: int(n_components)]
    np.testing.assert_allclose(model.eigenvalues_, recomputed, rtol=1e-10)
    assert recomputed.sum() == pytest.approx(peer_values["catpca_ordinal_total_eigenvalue"][case], abs=1e-6)
    assert all(np.all(np.diff(table) >= 0) for table in model.quantifications_.values())
    assert model.notes_ == []


def test_multiple_nominal_is_factominers_correspondence_analysis(complete, peer_values):
    answers = complete("abc")
    model = CATPCA(3, level="multiple_nominal").fit(answers)
    np.testing.assert_allclose(model.eigenvalues_ / 11, peer_values["mca_eigenvalues"]["abc"], atol=1e-6)
    scores = pd.DataFrame(model.transform(answers), answers.index)
    for name, centroids in model.quantifications_.items():
        np.testing.assert_allclose(centroids, scores.groupby(answers[name]).mean(), atol=1e-9)
        np.testing.assert_allclose(
            model.variance_by_item_.loc[name], centroids.loc[answers[name]].var(ddof=0)
        )


@pytest.mark.parametrize(("name", "n_components"), [("bfi", 2), ("bfi", 5), ("abc", 2), ("wenchuan", 3)])
def test_levels_nest(name, n_components, complete):
    levels = ["numeric", "spline", "ordinal", "nominal_spline", "nominal", "multiple_nominal"]
    total = {
        level: CATPCA(n_components, level=level).fit(complete(name)).eigenvalues_.sum() for level in levels
    }
    for freer in ("ordinal", "nominal_spline"):
        chain = [total[level] for level in ("numeric", "spline", freer, "nominal", "multiple_nominal")]
        assert np.all(np.diff(chain) > -1e-7)
    assert total["ordinal"] > total["numeric"] + 0.1


@pytest.mark.parametrize("n", [20, 300])
def test_all_numeric_is_pca_also_for_measurements_and_new_people(n):
    rng = np.random.default_rng(0)
    answers, new = np.split(rng.standard_normal((n + 10, 4)) @ rng.standard_normal((4, 4)), [n])
    new[0] = 50
    model = CATPCA(2, level="numeric", normalization="object").fit(answers)
    standardize = lambda x: (x - answers.mean(axis=0)) / answers.std(axis=0)  # noqa: E731
    pca = PCA(2).fit(standardize(answers))
    np.testing.assert_allclose(model.eigenvalues_, 4 * pca.explained_variance_ratio_)
    np.testing.assert_allclose(
        np.abs(model.transform(new)), np.abs(pca.transform(standardize(new))), atol=1e-8
    )


def test_scores_loadings_and_alpha_follow_their_definitions():
    answers = likert()
    model = CATPCA(3).fit(answers)
    scores, items = model.transform(answers), quantified(model, answers)
    np.testing.assert_allclose(items.mean(), 0, atol=1e-12)
    np.testing.assert_allclose(items.var(ddof=0), 1)
    np.testing.assert_allclose(scores.T @ scores / len(scores), np.eye(3), atol=1e-12)
    np.testing.assert_allclose(model.loadings_, items.T @ scores / len(scores), atol=1e-12)
    np.testing.assert_allclose(model.original_correlations_, answers.corr(), atol=1e-12)
    weighted = items * model.loadings_["catpca_1"]
    alpha = 12 / 11 * (1 - weighted.var().sum() / weighted.sum(axis=1).var())
    assert model.summary()["Model summary"].loc["catpca_1", "alpha"] == pytest.approx(alpha)


def test_a_distorted_scale_is_recovered():
    rng = np.random.default_rng(0)
    spacing = np.array([-1.2, -1.1, -0.2, 0.9, 1.6])
    codes = rng.integers(5, size=20_000)
    others = np.digitize(spacing[codes, None] + rng.standard_normal((20_000, 5)), np.linspace(-4.5, 4.5, 19))
    found = (
        CATPCA(1, level=["ordinal"] + ["numeric"] * 5)
        .fit(np.column_stack([codes, others]))
        .quantifications_["x0"]
    )
    np.testing.assert_allclose(found, spacing / spacing.std(), atol=0.03)
