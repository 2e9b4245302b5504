import numpy as np
from numpy.testing import assert_allclose

from ordim.core.linear_scores import BlankModel, blank_model, linear_scores


def test_a_blank_gets_its_conditional_mean():
    rng = np.random.default_rng(0)
    model = BlankModel(rng.uniform(-0.5, 0.5, (8, 3)), rng.uniform(0.2, 0.8, 8))
    covariances = model.loadings @ model.loadings.T + np.diag(model.uniquenesses)
    rows = rng.standard_normal((40, 8))
    rows[rng.random(rows.shape) < np.linspace(0, 1, 40)[:, None]] = np.nan
    rows = np.repeat(rows, 2, axis=0) * rng.standard_normal((80, 8))
    for row, filled in zip(rows, model.fill(rows), strict=True):
        seen = ~np.isnan(row)
        assert_allclose(filled, covariances[:, seen] @ np.linalg.solve(covariances[seen][:, seen], row[seen]))


def test_the_model_reproduces_correlations_of_its_own_rank():
    correlations = np.full((6, 6), 0.5) + 0.5 * np.eye(6)
    for n_factors in (1, 6):
        model = blank_model(correlations, n_factors)
        assert_allclose(model.loadings @ model.loadings.T + np.diag(model.uniquenesses), correlations)


def test_an_item_outside_the_scores_fills_no_blank():
    correlations = np.array([[1, 0.5, 0.9], [0.5, 1, 0.4], [0.9, 0.4, 1]])
    scores = linear_scores(np.zeros(3), np.ones(3), correlations, np.eye(3)[:, :2])
    assert_allclose(scores(np.array([[np.nan, 2.0, -3.0]])), [[1.0, 2.0]])
