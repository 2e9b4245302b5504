"""The solver on counts against plain NumPy on rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

from ordim import CATPCA
from ordim.catpca import kernels
from ordim.catpca.levels import OptimalScaling, contrasts, curve_fitter, spline_shape
from ordim.catpca.solution import passive_sums
from ordim.survey.answers.coding import encode
from tests.simulated import likert

STARTS = np.array([0, 2, 7, 13])
SPANS = [slice(0, 2), slice(2, 7), slice(7, 13)]


def naive_catpca(answers, levels, n_components, weights, item_weights):
    """Alternating least squares on the rows, in which a missing cell leaves the loss."""
    answered = answers.notna().to_numpy()
    mass = weights * (answered @ item_weights)

    def unit(column, seen):
        centred = np.where(seen, column - np.average(column[seen], weights=weights[seen]), 0)
        return centred / np.sqrt(weights @ centred**2)

    values = answers.to_numpy()
    columns = np.column_stack([unit(values[:, j], answered[:, j]) for j in range(len(levels))])
    for _ in range(2000):
        scaled = columns * np.sqrt(item_weights) * (weights / np.sqrt(mass))[:, None]
        scores = np.linalg.svd(scaled, full_matrices=False)[0][:, :n_components] / np.sqrt(mass)[:, None]
        before = columns.copy()
        for j, level in enumerate(levels):
            seen = answered[:, j]
            codes = np.unique(values[seen, j], return_inverse=True)[1]
            target = scores @ (scores.T @ (weights * columns[:, j]))
            sizes = np.bincount(codes, weights[seen])
            means = np.bincount(codes, (weights * target)[seen]) / sizes
            if level == "ordinal":
                means = isotonic_regression(means, weights=sizes).x
            if level != "numeric":
                columns[seen, j] = means[codes]
                columns[:, j] = unit(columns[:, j], seen)
        if np.abs(columns - before).max() < 1e-10:
            break
    return pd.DataFrame(
        np.where(answered, columns * np.sqrt(weights @ answered), np.nan), columns=answers.columns
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_passive_cells_agree_with_a_row_by_row_fit(weighted):
    rng = np.random.default_rng(0)
    answers, levels = (
        likert(250, 9, missing=0.2),
        ["ordinal"] * 5 + ["nominal", "nominal", "numeric", "numeric"],
    )
    weights, item_weights = (rng.uniform(0.5, 2, n) if weighted else np.ones(n) for n in (250, 9))
    model = CATPCA(3, level=levels, item_weights=item_weights, min_answered=0, tol=1e-15)
    model.fit(answers, sample_weight=weights)
    expected = naive_catpca(answers, levels, 3, weights, item_weights)
    for name, table in model.quantifications_.items():
        np.testing.assert_allclose(answers[name].map(table), expected[name], atol=1e-5)
    if not weighted:
        np.testing.assert_allclose(model.correlations_, expected.corr(), atol=1e-5)
        np.testing.assert_allclose(model.eigenvalues_, np.linalg.eigvalsh(expected.corr())[:-4:-1], atol=1e-5)
        np.testing.assert_allclose(model.original_correlations_, answers.corr(), atol=1e-12)


def test_scores_with_passive_cells_average_over_the_items_answered():
    answers = likert(250, 9, missing=0.1)
    model = CATPCA(3, min_answered=0).fit(answers)
    items = np.column_stack([answers[name].map(table) for name, table in model.quantifications_.items()])
    means = np.nanmean(items[:, :, None] * (model.loadings_ / model.eigenvalues_).to_numpy(), axis=1)
    left, _, right = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(model.transform(answers), np.sqrt(250) * left @ right, atol=1e-9)


def test_orthonormalize_is_cholesky_and_drops_a_redundant_dimension():
    rng = np.random.default_rng(0)
    rows, directions = rng.standard_normal((30, 13)), rng.standard_normal((4, 13))
    directions[3] = directions[0] - directions[1]
    table = rows.T @ rows
    expected = np.linalg.solve(np.linalg.cholesky(directions[:3] @ table @ directions[:3].T), directions[:3])
    sums = directions @ table
    kernels.orthonormalize(directions, sums)
    np.testing.assert_allclose(directions, np.vstack([expected, np.zeros(13)]), atol=1e-12)
    np.testing.assert_allclose(sums, directions @ table, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_aim_and_accept_agree_with_numpy(seed):
    rng = np.random.default_rng(seed)
    sums, quantified, margins = rng.standard_normal((2, 13)), rng.standard_normal(13), rng.uniform(1, 9, 13)
    n_rising, weights, multiple = np.array([0, 4, 6]), np.array([1, 2, 0.5]), np.array([True, False, False])
    centred, expected = sums.copy(), np.empty(13)
    for span, n in zip(SPANS, n_rising, strict=True):
        centred[:, span] -= np.outer(sums[:, span].sum(axis=1), margins[span] / margins[span].sum())
        expected[span] = (sums[:, span] @ quantified[span]) @ centred[:, span] / margins[span]
        if n:
            expected[span][:n] = isotonic_regression(expected[span][:n], weights=margins[span][:n]).x
    np.testing.assert_allclose(
        kernels.restricted_targets(sums, quantified, margins, STARTS, n_rising), expected, atol=1e-12
    )
    np.testing.assert_allclose(sums, centred, atol=1e-12)

    targets, directions = rng.standard_normal(13), np.empty((2, 13))
    explained = kernels.update_directions(
        targets, sums, margins, STARTS, weights, multiple, quantified, directions
    )
    for span, weight, is_multiple in zip(SPANS, weights, multiple, strict=True):
        unit = targets[span] / np.sqrt(margins[span] @ targets[span] ** 2)
        points = sums[:, span] / margins[span] if is_multiple else np.outer(sums[:, span] @ unit, unit)
        np.testing.assert_allclose(quantified[span], unit)
        np.testing.assert_allclose(directions[:, span], weight * points)
    assert explained == pytest.approx(np.sum(directions * sums))


def fitter(level, values, margins, degree, n_knots):
    scaling = OptimalScaling(
        (level,),
        np.array([len(values)]),
        values,
        np.array([True]),
        np.array([False]),
        np.ones(1),
        degree,
        n_knots,
    )
    return curve_fitter(scaling, 0, margins)


def test_a_spline_without_knots_is_a_polynomial():
    rng = np.random.default_rng(0)
    values, margins, targets = np.arange(9.0) ** 1.3, rng.uniform(1, 9, 9), rng.standard_normal(9)
    expected = np.polyval(np.polyfit(values, targets, 3, w=np.sqrt(margins)), values)
    np.testing.assert_allclose(fitter("nominal_spline", values, margins, 3, 0)(targets), expected)


def test_a_monotone_line_with_a_knot_at_each_category_is_isotonic_regression():
    targets = np.array([0.3, -1, 0.5, 0.2, 2, 1])
    fitted = fitter("spline", np.arange(6.0), np.ones(6), 1, 4)(targets)
    np.testing.assert_allclose(fitted, isotonic_regression(targets).x)


def test_knots_give_way_before_the_degree():
    assert [spline_shape(size, 2, 2) for size in (2, 3, 4, 5, 9)] == [(1, 0), (2, 0), (2, 1), (2, 2), (2, 2)]


def test_contrasts_are_orthonormal_and_skip_unused_categories():
    margins = np.array([0, 3, 1, 0, 6.0])
    scores = np.vstack([np.ones(5), contrasts(margins)])
    np.testing.assert_allclose(scores * margins / 10 @ scores.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("n_dimensions", [1, 3])
def test_the_sums_that_score_people_agree_with_numpy(n_dimensions):
    rng = np.random.default_rng(0)
    frame = likert(60, 6, 2, missing=0.3)
    frame.iloc[0] = np.nan
    frame.iloc[1] = [1, np.nan, np.nan, np.nan, np.nan, np.nan]
    answers, item_weights = encode(frame), np.array([0, 1, 2, 0.5, 1, 1])
    tables = [rng.normal(size=(size, n_dimensions)) for size in answers.sizes]
    answered = frame.notna().to_numpy() @ item_weights
    plain = np.column_stack(
        [answers.lookup([table[:, d] for table in tables], 0.0).sum(axis=1) for d in range(n_dimensions)]
    )
    sums = passive_sums(answers, np.vstack(tables), item_weights)
    np.testing.assert_allclose(sums[2:], plain[2:] * 5.5 / answered[2:, None])
    assert not sums[:2].any()
