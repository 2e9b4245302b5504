"""Published figures and those of smacof and vegan, at default settings and recomputed from the map."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from ordim.mds.estimator import MDS
from ordim.measures.dissimilarity import dissimilarities
from tests.mds.plain import plain_stress

# Flying miles between ten American cities, from Kruskal and Wish (1978), as R's datasets::UScitiesD has them.
US_CITIES = np.array([
    587, 1212, 701, 1936, 604, 748, 2139, 2182, 543, 920, 940, 1745, 1188, 713, 1858, 1737, 597, 879, 831,
    1726, 1631, 949, 1021, 1494, 1374, 968, 1420, 1645, 1891, 1220, 2339, 2451, 347, 959, 2300, 1092, 2594,
    2734, 923, 2571, 2408, 205, 678, 2442, 2329,
], dtype=float)  # fmt: skip


def reached(given, loss="stress", **scaling):
    model = MDS(dissimilarity="precomputed", loss=loss, **scaling).fit(given)
    stress = plain_stress(given, pdist(model.embedding_), loss=loss, **scaling)
    assert model.stress_ == pytest.approx(stress, abs=1e-9)
    assert not model.degenerate_
    return stress


@pytest.fixture
def matrix(dataset):
    return lambda name: squareform(dataset(name, index_col=0).to_numpy(float))


def test_us_cities():
    assert reached(US_CITIES, level="ratio") == pytest.approx(0.001689, abs=5e-7)
    assert reached(US_CITIES, level="ratio", loss="sstress") == pytest.approx(0.002786, abs=5e-7)


@pytest.mark.parametrize(
    ("scaling", "raw_stress"),
    [({"level": "ratio"}, 0.0172132), ({"ties": "primary"}, 0.0005337), ({"ties": "secondary"}, 0.0009977)],
)
def test_de_leeuws_figures_for_ekman(matrix, scaling, raw_stress):
    assert reached(matrix("ekman"), **scaling) ** 2 == pytest.approx(raw_stress, abs=1e-7)


@pytest.mark.parametrize(("name", "s_stress"), [("ekman", 0.181330), ("kinship", 0.346097)])
def test_ratio_s_stress(matrix, name, s_stress):
    assert reached(matrix(name), level="ratio", loss="sstress") == pytest.approx(s_stress, abs=1e-6)


def test_one_dimension_comes_near_the_best_of_all_orders(matrix):
    least = least_stress_on_a_line(squareform(matrix("kinship")))
    for seed in range(3):
        model = MDS(1, dissimilarity="precomputed", level="ratio", random_state=seed).fit(matrix("kinship"))
        assert -1e-9 < model.stress_ - least < 0.002


def least_stress_on_a_line(matrix):
    """The exact minimum, by dynamic programming over the sets of objects that lie to the left."""
    n = len(matrix)
    members = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
    gains = (2 * members @ matrix - matrix.sum(axis=0)) ** 2
    best = np.zeros(2**n)
    for size in range(n):
        for k in range(n):
            left = np.flatnonzero((members.sum(axis=1) == size) & (members[:, k] == 0))
            best[left + 2**k] = np.maximum(best[left + 2**k], best[left] + gains[left, k])
    return np.sqrt(1 - 2 * best[-1] / n / np.sum(matrix**2))


@pytest.mark.parametrize("name", ["ekman", "kinship", "eurodist"])
@pytest.mark.parametrize("case", ["ratio", "interval", "ordinal_primary", "ordinal_secondary"])
def test_smacofs_best_of_31_starts(matrix, peer_values, name, case):
    theirs = peer_values["mds_stress1_2d"][name][case]
    ours = reached(matrix(name), **dict(zip(["level", "ties"], case.split("_"), strict=False)))
    assert theirs - 1e-4 < ours < theirs + 1e-6


@pytest.mark.parametrize("level", ["ratio", "interval"])
def test_smacofs_indscal(dataset, peer_values, level):
    helm = dataset("helm", index_col=[0, 1])
    model = MDS(dissimilarity="precomputed", level=level).fit(helm)
    stresses = [
        plain_stress(
            squareform(helm.loc[source].to_numpy()),
            pdist(model.embedding_ * np.sqrt(weights.to_numpy())),
            level,
        )
        for source, weights in model.source_weights_.iterrows()
    ]
    assert model.stress_ == pytest.approx(np.sqrt(np.mean(np.square(stresses))), abs=1e-9)
    assert model.stress_ == pytest.approx(peer_values["indscal_stress1_2d"][f"helm_{level}"], abs=1e-6)
    # Helm's last two observers were the most deficient in red and green.
    assert set(model.source_weights_["Dimension 2"].nsmallest(2).index) == {"CD3", "CD4"}


@pytest.mark.parametrize(("n_components", "theirs"), [(2, 0.265648), (5, 0.121665)])
def test_vegans_monomds(bfi, n_components, theirs):
    complete = bfi.dropna()
    answers = complete[complete.nunique(axis=1) > 1].head(1000)
    model = MDS(n_components, dissimilarity="kendall").fit(answers)
    ours = plain_stress(dissimilarities(answers, "kendall"), pdist(model.embedding_))
    assert model.stress_ == pytest.approx(ours, abs=1e-9)
    assert ours < theirs + 1e-6


def test_rs_cmdscale():
    model = MDS(dissimilarity="precomputed", loss="strain").fit(US_CITIES)
    np.testing.assert_allclose(model.summary()["Eigenvalues"]["Eigenvalue"], [9582144.3, 1686820.2], atol=0.1)
    np.testing.assert_allclose(np.abs(model.embedding_[0]) * model.unit_, [718.7594, 142.9943], atol=1e-4)
