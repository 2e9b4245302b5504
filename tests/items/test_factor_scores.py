import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import zscore

from ordim import PCA, FactorScoreScaling
from tests.simulated import likert


def test_coefficients_are_the_positive_ones_of_varimax_components():
    frame = likert()
    model = FactorScoreScaling(3).fit(frame)
    components = PCA(3, rotation="varimax", standardize_scores=True).fit(frame)
    assert_allclose(model.coefficients_, components.summary()["Score coefficients"].clip(lower=0), atol=1e-9)
    assert_allclose(model.transform(frame), zscore(frame, ddof=1) @ model.coefficients_.to_numpy())


def test_reversing_an_item_changes_no_score():
    frame = likert(missing=0.05)
    reversed_ = frame.assign(q1=6 - frame["q1"])
    scores = FactorScoreScaling(3).fit_transform(frame)
    assert_allclose(FactorScoreScaling(3).fit_transform(reversed_), scores, atol=1e-7)


def test_the_literal_rule_loses_a_reversed_item_and_says_so():
    frame = likert().assign(q1=lambda frame: 6 - frame["q1"])
    model = FactorScoreScaling(3, turn_items=False).fit(frame)
    assert np.all(model.coefficients_ >= 0)
    assert model.coefficients_.at["q1", model.loadings_.loc["q1"].idxmin()] == 0
    assert "q1" in model.notes_[0]
