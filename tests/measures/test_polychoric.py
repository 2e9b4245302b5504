import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize
from scipy.special import ndtr, ndtri

from ordim import FactorAnalysis, OrdimWarning
from ordim.measures.association import association, association_tests
from ordim.measures.bivariate_normal import cell_probabilities
from ordim.measures.polychoric import LIMIT, polychoric_estimates
from ordim.survey.answers.coding import encode
from tests.simulated import likert

ROWS, COLUMNS = np.array([-1.6, -0.3, 0.5, 2.1]), np.array([-2.0, -0.299, 0.5, 1.2, 1.7])


def by_quadrature(rows, columns, rho):
    """The cell probabilities, each to a relative accuracy."""
    rows, columns = (np.concatenate([[-12], ends, [12]]) for ends in (rows, columns))

    def density(x, b):
        low, high = (columns[b : b + 2] - rho * x) / np.sqrt(1 - rho**2)
        inside = ndtr(-low) - ndtr(-high) if low > 0 else ndtr(high) - ndtr(low)
        return np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi) * inside

    cells = np.empty((len(rows) - 1, len(columns) - 1))
    for a, b in np.ndindex(cells.shape):
        cells[a, b] = integrate.quad(density, *rows[a : a + 2], args=(b,), epsabs=0, epsrel=1e-10, limit=200)[
            0
        ]
    return cells


def polychoric_matrix(answers):
    return polychoric_estimates(answers).rho


def from_table(table):
    table = np.array(table, dtype=float)
    return encode(np.array(list(np.ndindex(table.shape))), table.ravel())


@pytest.mark.parametrize("rho", [-0.95, -0.6, -0.5, 0, 0.2, 0.5, 0.51, 0.8, 0.97])
def test_cell_probabilities_are_accurate_even_when_tiny(rho):
    cells = cell_probabilities(ROWS[None], COLUMNS[None], np.array([rho], float))[0, 0]
    np.testing.assert_allclose(cells, by_quadrature(ROWS, COLUMNS, rho), rtol=1e-6)


@pytest.mark.parametrize("rho", [-0.7, -0.49, 0.0, 0.1, 0.9])
def test_derivatives_agree_with_differences(rho):
    h = 1e-4
    below, at, above = cell_probabilities(
        np.tile(ROWS, (3, 1)), np.tile(COLUMNS, (3, 1)), rho + h * np.arange(-1, 2)
    )[0]
    _, first, second = cell_probabilities(ROWS[None], COLUMNS[None], np.array([rho]))
    np.testing.assert_allclose(first[0], (above - below) / (2 * h), atol=1e-6)
    np.testing.assert_allclose(second[0], (above - 2 * at + below) / h**2, atol=1e-5)


def test_bfi_agrees_with_lavaan(bfi, dataset):
    expected = dataset("bfi_polychoric", index_col=0)
    np.testing.assert_allclose(polychoric_matrix(encode(bfi.dropna())), expected, atol=2e-6)


@pytest.mark.parametrize("rho", [-0.99, -0.4, 0.0, 0.55, 0.999])
def test_exact_probabilities_give_back_their_correlation(rho):
    table = 1000 * by_quadrature(ROWS, COLUMNS, rho)
    assert polychoric_matrix(from_table(table))[0, 1] == pytest.approx(rho, abs=1e-6)


def test_one_careless_respondent_among_near_duplicates_has_their_full_effect():
    table = 400 * np.eye(5) + 8 * np.eye(5, k=1) + 8 * np.eye(5, k=-1)
    table[0, 4] = 1
    rows, columns = (ndtri(np.cumsum(table.sum(axis))[:-1] / table.sum()) for axis in (1, 0))
    best = optimize.minimize_scalar(
        lambda rho: -table[table > 0] @ np.log(by_quadrature(rows, columns, rho)[table > 0]),
        bounds=(0.9, 0.998),
    )
    assert polychoric_matrix(from_table(table))[0, 1] == pytest.approx(best.x, abs=1e-5)


def test_only_the_order_of_the_codes_matters():
    binary = (likert(200, 3, 1) > 3).astype(float)
    np.testing.assert_array_equal(polychoric_matrix(encode(4 * binary)), polychoric_matrix(encode(binary)))


def test_sparse_tables_give_finite_estimates():
    matrix = polychoric_matrix(encode(likert(30, 20, 2, points=7, loading=0.9, missing=0.1)))
    assert np.all(np.abs(matrix) <= 1)


def test_identical_and_opposite_items_reach_the_limit():
    x = likert(100, 1, 1)["q1"]
    matrix = polychoric_matrix(encode(pd.DataFrame({"a": x, "b": x, "c": -x})))
    np.testing.assert_allclose(matrix[0], [1, LIMIT, -LIMIT], atol=1e-8)


def test_items_that_nobody_ticked_together_get_a_small_negative_correlation():
    assert -0.1 < polychoric_matrix(from_table([[994, 3], [3, 0]]))[0, 1] < 0
    assert -0.8 < polychoric_matrix(from_table([[800, 100], [100, 0]]))[0, 1] < -0.5


def test_an_empty_cell_gives_as_high_a_correlation_as_the_people_show():
    few, many = (polychoric_matrix(from_table(k * np.array([[50, 45], [0, 5]])))[0, 1] for k in (1, 100))
    assert 0.3 < few < 0.7 < many < 0.95
    assert polychoric_matrix(from_table([[294, 0], [0, 6]]))[0, 1] == LIMIT


@pytest.mark.parametrize(
    "table", [[[90, 40, 5], [35, 120, 45], [0, 30, 100]], [[285, 7], [7, 1]]], ids=["corner", "no empty cell"]
)
def test_the_prior_leaves_these_tables_at_their_maximum_likelihood(table):
    table = np.array(table)
    rows, columns = (ndtri(np.cumsum(table.sum(axis))[:-1] / table.sum()) for axis in (1, 0))
    best = optimize.minimize_scalar(
        lambda rho: -np.sum(table * np.log(by_quadrature(rows, columns, rho))), bounds=(0, 0.9)
    )
    assert polychoric_matrix(from_table(table))[0, 1] == pytest.approx(best.x, abs=1e-5)


def test_independent_rare_items_scatter_about_zero():
    ticks = 1.0 * (np.random.default_rng(0).random((300, 40)) < 0.02)
    assert abs(np.nanmean(polychoric_matrix(encode(ticks))[np.triu_indices(40, 1)])) < 0.08


@pytest.mark.parametrize("weighted", [False, True])
def test_a_symptom_list_has_no_estimate_at_the_boundary_and_intervals_that_cover(weighted):
    rng, pairs, found = np.random.default_rng(0), np.triu_indices(12, 1), []
    for _ in range(10):
        latent = 0.6 * rng.standard_normal((150, 1)) + 0.8 * rng.standard_normal((150, 12))
        weights = rng.lognormal(0, 0.5, 150) if weighted else None
        tests = association_tests(np.digitize(latent, [1.3, 1.8, 2.2]), "polychoric", survey_weight=weights)
        found.append([tests[part].to_numpy()[pairs] for part in ("estimate", "low", "high", "p_value")])
    estimates, low, high, p_values = np.hstack(found)
    assert estimates.min() > -0.6
    assert np.sqrt(np.mean((estimates - 0.36) ** 2)) < 0.26
    assert 0.92 < np.mean((low < 0.36) & (high > 0.36)) < 0.99
    np.testing.assert_array_equal((low > 0) | (high < 0), p_values < 0.05)


def test_thin_pairs_are_named():
    answers = likert(300, 2, 1).assign(rash=1.0 * (np.arange(300) < 6), fever=1.0 * (np.arange(300) > 293))
    with pytest.warns(OrdimWarning, match="rash with fever"):
        association(answers, "polychoric")
    for notes in (association_tests(answers, "polychoric").notes, FactorAnalysis(1).fit(answers).notes_):
        assert "rash with fever" in notes[0]
        assert "q1 with q2" not in notes[0]


def test_a_pair_without_information_is_nan():
    answers = likert(100, 4, 1)
    answers.loc[:49, "q1"] = answers.loc[50:, "q2"] = np.nan
    answers["q4"] = 3.0
    assert np.isnan(polychoric_matrix(encode(answers))[0]).tolist() == [False, True, False, True]


def test_standard_error_is_the_delta_method_with_missing_answers():
    cells = np.array([(a, b) for a in (1, 2, 3, np.nan) for b in (1, 2, 3, np.nan)][:-1])
    # The model fits a table of its own exactly, where expected and observed information agree.
    fitted = by_quadrature([-0.5, 0.6], [-0.2, 0.9], 0.6)
    counts = 1e5 * np.block([[fitted, 0.3 * fitted.sum(1)[:, None]], [0.2 * fitted.sum(0), 0]]).ravel()[:-1]
    slopes = [
        np.diff([polychoric_matrix(encode(cells, counts + step * cell))[0, 1] for step in (-1, 1)])[0] / 2
        for cell in np.eye(len(counts))
    ]
    found = association_tests(cells, "polychoric", counts)["standard_error"].iloc[0, 1]
    assert found == pytest.approx(np.sqrt(counts @ np.square(slopes)), rel=1e-3)
