import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from ordim import LatentClass
from ordim.latent.data.cells import indicators, margins
from ordim.latent.data.features import Answered, ChosenCells
from ordim.latent.mixture.ordinal import OrdinalLogit, add_moments
from ordim.latent.mixture.posterior import to_posterior
from ordim.survey.answers.coding import encode
from tests.simulated import likert

PRECISIONS = pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-12), (np.float32, 1e-4)])


@PRECISIONS
@pytest.mark.parametrize("n_classes", [1, 8, 17])
def test_sums_over_chosen_cells_match_a_product(dtype, atol, n_classes):
    rng, answers = np.random.default_rng(0), encode(likert(40, 3, 1, missing=0.4))
    table, chosen = indicators(answers).toarray(), ChosenCells.of(answers, dtype)
    members, coefficients = (rng.random((2, n_classes, size)) for size in table.shape)
    assert_allclose(chosen.weigh(coefficients), coefficients @ table.T, atol=atol)
    assert_allclose(chosen.counts(members), members @ table, atol=atol)


@pytest.mark.parametrize("missing", [0, 0.03, 0.9])
def test_sums_over_answered_items_match_a_product(missing):
    rng, answers = np.random.default_rng(0), encode(likert(90, 4, 1, missing=missing))
    table, answered = answers.codes >= 0, Answered.of(answers, np.float64)
    members, coefficients = (rng.random((2, 3, size)) for size in table.shape)
    assert_allclose(answered.added_to(members.copy(), coefficients), members + coefficients @ table.T)
    assert_allclose(answered.counts(members), members @ table)


@PRECISIONS
def test_posteriors_match_scipy_and_a_failed_start_fails_alone(dtype, atol):
    rng = np.random.default_rng(0)
    logs, weights = rng.normal(-50, 30, (3, 4, 70)).astype(dtype), rng.random(70)
    logs[0, 0], logs[1, 2] = -np.inf, np.nan
    members = logs.copy()
    assert_allclose(to_posterior(members, weights), logsumexp(logs, axis=1), atol=atol)
    assert_allclose(members, softmax(logs, axis=1) * weights, atol=atol)


def test_the_scores_of_contrasts_match_a_product():
    answers = encode(likert(40, 3, 1, missing=0.2).assign(short=likert(40, 1, 1, points=2)["q1"]))
    ordinal = OrdinalLogit(answers.items, [False, True, False, False], np.eye(2)[:, 1:], margins(answers))
    assert_allclose(
        ordinal.prepare(answers, np.float64).scores.T, (indicators(answers) @ ordinal.contrasts).toarray()
    )


def test_the_moments_of_a_newton_step_match_numpy():
    """The axes are classes r, answers k, starts s, items j, contrasts t, effects f and statistics a and b."""
    rng = np.random.default_rng(0)
    probabilities, answered = softmax(rng.normal(size=(6, 4, 2, 5)), axis=1), rng.random((2, 6, 5))
    contrasts, design = rng.normal(size=(4, 2, 5)), rng.normal(size=(6, 3))
    expected, information = np.zeros((2, 10, 5)), np.zeros((2, 10, 10, 5))
    add_moments(probabilities, answered, contrasts, design, expected, information)
    own = np.broadcast_to(np.eye(4)[:, :, None], (6, 4, 4, 5))
    statistics = np.concatenate([own, np.einsum("ktj,rf->rktfj", contrasts, design).reshape(6, 4, 6, 5)], 2)
    means = np.einsum("rksj,rkaj->rsaj", probabilities, statistics)
    deviations = statistics[:, :, None] - means[:, None]
    assert_allclose(expected, np.einsum("srj,rsaj->saj", answered, means))
    assert_allclose(
        information, np.einsum("srj,rksj,rksaj,rksbj->sabj", answered, probabilities, deviations, deviations)
    )


def test_only_a_rough_fit_without_standard_errors_has_no_residuals():
    answers = likert(200, 5, 1)
    for tol, errors in (1e-3, "auto"), (1e-4, "none"):
        assert LatentClass(tol=tol, standard_errors=errors).fit(answers).bivariate_residuals_ is not None
    assert LatentClass(tol=1e-3, standard_errors="none").fit(answers).bivariate_residuals_ is None
