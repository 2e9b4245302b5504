import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize
from scipy.special import ndtr, ndtri

from ordim.measures.association import association_tests
from ordim.measures.bivariate_normal import cell_derivatives, cell_probabilities
from ordim.measures.polychoric import LIMIT, polychoric_matrix
from ordim.survey.coding import encode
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


def from_table(table):
    table = np.array(table, dtype=float)
    return encode(np.array(list(np.ndindex(table.shape))), table.ravel())


@pytest.mark.parametrize("rho", [-0.95, -0.6, -0.5, 0, 0.2, 0.5, 0.51, 0.8, 0.97])
def test_cell_probabilities_are_accurate_even_when_tiny(rho):
    cells = cell_probabilities(ROWS[None], COLUMNS[None], np.array([rho], float))[0]
    np.testing.assert_allclose(cells, by_quadrature(ROWS, COLUMNS, rho), rtol=1e-6)


@pytest.mark.parametrize("rho", [-0.7, 0.1, 0.9])
def test_derivatives_agree_with_differences(rho):
    h = 1e-4
    below, at, above = cell_probabilities(
        np.tile(ROWS, (3, 1)), np.tile(COLUMNS, (3, 1)), rho + h * np.arange(-1, 2)
    )
    first, second = cell_derivatives(ROWS[None], COLUMNS[None], np.array([rho]))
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


def test_one_empty_cell_of_four_gets_half_a_respondent():
    corrected = polychoric_matrix(from_table([[49.5, 45.5], [0.5, 4.5]]))
    assert polychoric_matrix(from_table([[50, 45], [0, 5]]))[0, 1] == pytest.approx(corrected[0, 1])
    assert corrected[0, 1] < 0.7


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
