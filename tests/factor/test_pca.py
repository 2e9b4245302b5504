import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.preprocessing import scale

from ordim import PCA, InputError
from tests.simulated import likert


def test_scores_and_eigenvalues_are_scikit_learns():
    frame = likert() + np.random.default_rng(0).random((300, 12))
    model = PCA(3).fit(frame)
    theirs = decomposition.PCA(3).fit_transform(scale(frame))
    scores = model.transform(frame)
    assert_allclose(scores, theirs * np.sign(np.sum(scores * theirs, axis=0)), atol=1e-9)
    assert_allclose(model.eigenvalues_[:3], theirs.var(axis=0))
    assert model.eigenvalues_.sum() == pytest.approx(12)


def test_varimax_components_are_those_of_psych(bfi):
    complete = bfi.dropna()
    model = PCA(5, rotation="varimax", standardize_scores=True).fit(complete)
    assert_allclose(model.explained_variance_, [3.184593, 3.100021, 2.619043, 2.377973, 2.147760], atol=1e-5)
    # psych standardises with divisor n − 1.
    first = model.transform(complete[:1])[0] * np.sqrt(2435 / 2436)
    assert_allclose(np.abs(first), [0.510111, 0.032057, 1.464919, 0.532134, 1.797347], atol=1e-5)


@pytest.mark.parametrize("rotation", ["none", "varimax", "quartimax", "equamax", "promax", "oblimin"])
def test_pattern_structure_correlations_and_scores_share_one_order(rotation):
    frame = likert(items=11) + likert(items=11, factors=1, seed=1)
    model = PCA(3, rotation=rotation).fit(frame)
    scores = model.transform(frame)
    observed = np.corrcoef(frame.T, scores.T)
    assert_allclose(observed[11:, 11:], model.component_correlations_, atol=1e-9)
    assert_allclose(observed[:11, 11:], model.loadings_ @ model.component_correlations_, atol=1e-9)
    assert_allclose(scores.var(axis=0), model.explained_variance_)
    assert model.explained_variance_.is_monotonic_decreasing
    assert ("Structure" in model.summary()) == (rotation in ("promax", "oblimin"))


def test_item_weight_two_is_a_repeated_item():
    frame = likert()
    doubled = frame.assign(again=frame["q2"])
    weighted, repeated = PCA(3, item_weights={"q2": 2}).fit(frame), PCA(3).fit(doubled)
    assert_allclose(weighted.eigenvalues_, repeated.eigenvalues_[:12])
    assert_allclose(weighted.loadings_.abs(), repeated.loadings_[:12].abs(), atol=1e-9)
    assert_allclose(np.abs(weighted.transform(frame)), np.abs(repeated.transform(doubled)), atol=1e-9)


def test_an_item_of_weight_zero_only_gets_loadings():
    frame = likert(missing=0.05)
    passive = PCA(3, rotation="promax", item_weights={"q12": 0}).fit(frame)
    without = PCA(3, rotation="promax").fit(frame.drop(columns="q12"))
    assert_allclose(passive.transform(frame), without.transform(frame), atol=1e-9)
    assert passive.loadings_.loc["q12"].max() > 0.5


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "heavy"])
def test_a_bad_item_weight_is_named(weight):
    with pytest.raises(InputError, match="`item_weights` of q3"):
        PCA(item_weights={"q3": weight}).fit(likert())


def test_a_component_without_variance_is_refused():
    with pytest.raises(InputError, match="span 1"):
        PCA(2).fit(pd.DataFrame({"a": [1, 2, 3, 4], "b": [2, 4, 6, 8]}))
