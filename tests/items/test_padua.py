"""The example in Padua (2011), Correlation and Factor Analytic Approach to Multidimensional Scaling."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from ordim import CorrelationReduction, FactorScoreScaling

TABLE_1 = pd.DataFrame(
    {
        "height": [5.5, 5.3, 5.7, 5.9, 5.6],
        "weight": [72, 70, 75, 78, 73],
        "iq": [110, 120, 130, 135, 140],
        "math": [80, 85, 90, 94, 96],
    }
)
PAIRS = [["height", "weight"], ["iq", "math"]]


def standardized(*items):
    return CorrelationReduction(len(items)).fit_transform(TABLE_1[list(items)])


def four_distances(scores):
    """From A to B, B to C, C to D and D to E."""
    return np.linalg.norm(np.diff(scores, axis=0), axis=1)


def s_stress(scores, distances=four_distances):
    full = distances(standardized(*TABLE_1)) ** 2
    return np.linalg.norm(full - distances(scores) ** 2) / np.linalg.norm(full)


def test_the_distances_of_the_standardised_table():
    assert_allclose(four_distances(standardized(*TABLE_1)), [1.581, 2.676, 1.521, 2.180], atol=0.002)


def test_two_pairs_are_significant():
    model = CorrelationReduction().fit(TABLE_1)
    assert model.groups_ == PAIRS
    assert model.steps_["uncorrected p"].round(4).tolist() == [0.0002, 0.0012]


def test_dropping_keeps_height_and_iq():
    scores = CorrelationReduction().fit_transform(TABLE_1)
    assert_allclose(four_distances(scores), [1.220, 1.972, 0.986, 1.404], atol=0.002)
    # The paper prints 0.82, and 0.84 below, which do not follow from its distances.
    assert s_stress(scores) == pytest.approx(0.499, abs=0.001)


def test_keeping_height_and_math_does_worse():
    scores = standardized("height", "math")
    assert_allclose(four_distances(scores), [1.175, 1.945, 1.083, 1.376], atol=0.002)
    assert s_stress(scores) == pytest.approx(0.509, abs=0.001)


def test_the_factor_scores_of_table_3():
    scores = FactorScoreScaling().fit_transform(TABLE_1)
    expected = [[-1.656, -0.708, 0.239, 0.847, 1.277], [-0.580, -1.500, 0.540, 1.660, -0.120]]
    assert_allclose(scores.T, expected, atol=0.002)
    assert s_stress(scores) == pytest.approx(0.295, abs=0.001)


def test_merging_keeps_all_ten_distances():
    model = CorrelationReduction(strategy="merge").fit(TABLE_1)
    assert model.groups_ == PAIRS
    assert model.unscaled_s_stress_ == pytest.approx(s_stress(model.transform(TABLE_1), pdist))
    assert model.unscaled_s_stress_ < 0.01
    assert model.orderings_kept_ == 1
