import numpy as np
import pytest

from ordim.factor.confirmatory.arrowhead import Arrowhead


def arrowhead(n_shared, sizes, repeats=False):
    """With the whole matrix, and each part's places in it. `repeats` leaves some parameters unidentified."""
    rng, starts = np.random.default_rng(0), n_shared + np.cumsum([0, *sizes])
    places = [np.r_[:n_shared, start : start + size] for start, size in zip(starts, sizes, strict=False)]
    whole, parts = np.zeros((starts[-1],) * 2), []
    for used in places:
        columns = rng.normal(size=(30, len(used)))
        if repeats:
            columns[:, 0], columns[:, -1] = columns[:, -2], 2 * columns[:, -3]
        parts.append(columns.T @ columns)
        whole[np.ix_(used, used)] += parts[-1]
    return Arrowhead(parts, n_shared, n_shared), whole, places


@pytest.mark.parametrize(("n_shared", "sizes"), [(3, [4, 0, 5]), (0, [4, 2]), (0, [6]), (4, [0, 0])])
def test_it_acts_as_the_whole_matrix(n_shared, sizes):
    matrix, whole, places = arrowhead(n_shared, sizes)
    ridge, vector = np.random.default_rng(1).random((2, len(whole)))
    assert matrix.trace == pytest.approx(np.trace(whole))
    assert matrix.sum_of_squares == pytest.approx(np.sum(whole**2))
    assert matrix.solve(places, ridge, vector) == pytest.approx(
        np.linalg.solve(whole + np.diag(ridge), vector)
    )


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("n_shared", [1, 3])
def test_its_root_gives_a_generalised_inverse_of_the_right_rank(n_shared, repeats):
    matrix, whole, places = arrowhead(n_shared, [4, 3, 5], repeats)
    roots, n = matrix.inverse_root()
    columns = [np.zeros((len(whole), n))]
    for used, root in zip(places, roots, strict=True):
        columns.append(np.zeros((len(whole), root.shape[1] - n)))
        columns[0][used], columns[-1][used] = root[:, :n], root[:, n:]
    root = np.hstack(columns)
    assert root.T @ whole @ root == pytest.approx(np.eye(np.linalg.matrix_rank(whole)), abs=1e-9)
