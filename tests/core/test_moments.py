import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ordim import InputError
from ordim.core import answers as answers_module
from ordim.core.moments import components, pearson_moments, smooth, spearman_moments
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def test_moments_are_those_of_pandas_with_missing_answers(monkeypatch):
    monkeypatch.setattr(answers_module, "_CELLS_PER_CHUNK", 500)
    frame = likert(missing=0.3)
    moments = pearson_moments(encode(frame))
    assert_allclose(moments.correlations, frame.corr(), atol=1e-12)
    assert_allclose(moments.means, frame.mean())
    assert_allclose(moments.spreads, frame.std(ddof=0))
    answered = frame.notna().astype(int)
    assert_allclose(moments.n_shared, answered.T @ answered)


def test_measurements_far_from_zero_keep_their_digits():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((50, 3)))
    assert_allclose(pearson_moments(encode(frame + 1e9)).correlations, frame.corr(), atol=1e-6)


@pytest.mark.parametrize(
    "frame", [likert(missing=0.3), likert() + np.random.default_rng(0).random((300, 12))]
)
def test_spearman_is_that_of_pandas(frame):
    assert_allclose(spearman_moments(encode(frame)).correlations, frame.corr("spearman"), atol=1e-12)


@pytest.mark.parametrize("moments", [pearson_moments, spearman_moments])
def test_frequencies_are_repeated_rows(moments):
    frame = likert(60, missing=0.1)
    counts = np.random.default_rng(0).integers(1, 4, 60)
    weighted, repeated = (
        moments(encode(frame, counts)),
        moments(encode(frame.loc[frame.index.repeat(counts)])),
    )
    assert_allclose(weighted.correlations, repeated.correlations, atol=1e-12)
    assert_allclose(weighted.n_shared, repeated.n_shared)


def test_survey_weights_give_kish_sample_sizes():
    frame = likert(80, missing=0.2)
    weights = np.random.default_rng(0).uniform(1, 9, 80)
    both = frame[["q1", "q2"]].notna().all(axis=1)
    moments = pearson_moments(encode(frame, survey_weight=weights))
    covariances = np.cov(frame.loc[both, ["q1", "q2"]].T, aweights=weights[both])
    assert moments.n_shared[0, 1] == pytest.approx(weights[both].sum() ** 2 / np.sum(weights[both] ** 2))
    assert moments.correlations[0, 1] == pytest.approx(
        covariances[0, 1] / np.sqrt(np.diag(covariances).prod())
    )


def test_a_pair_without_information_is_unknown():
    n = np.nan
    frame = pd.DataFrame(
        {"a": [1, 1, 1, 2, 3], "constant there": [1, 2, 3, n, n], "two shared": [n, n, n, 1, 2]}
    )
    assert np.isnan(pearson_moments(encode(frame)).correlations[np.triu_indices(3, 1)]).all()
    with pytest.raises(InputError, match="No two items"):
        smooth(pearson_moments(encode(frame)).correlations, 1)


def test_an_unknown_correlation_is_inferred_from_the_factors():
    loadings = np.linspace(0.4, 0.9, 7)
    truth = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    holed = truth.copy()
    holed[0, 6] = holed[6, 0] = np.nan
    proper = smooth(holed, 1)
    assert_allclose(proper.matrix, truth, atol=1e-3)
    assert ["1 pair" in note for note in proper.notes()] == [True]


def test_only_an_improper_matrix_is_smoothed():
    improper = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    proper = smooth(improper, 1, floor=1e-6)
    assert proper.smallest_eigenvalue == pytest.approx(-0.8)
    assert np.linalg.eigvalsh(proper.matrix)[0] > 0
    assert_allclose(np.diag(proper.matrix), 1)
    assert len(proper.notes()) == 1
    assert smooth(np.ones((3, 3)), 1).notes() == []


def test_components_refuse_a_dimension_without_variance():
    with pytest.raises(InputError, match="span 1"):
        components(np.ones((3, 3)), 2)
