import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordim import FitError, LatentClass
from ordim.latent.data.cells import margins
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.mixture.factor_grid import FactorGrid
from ordim.latent.mixture.gaussian import DiagonalGaussian, FullGaussian
from ordim.latent.mixture.membership import FreeShares, LogitShares, class_dummies
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import held_step, solve, squarem
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.simulated import likert

FRAME = likert(200, 6, 2, points=4, missing=0.1)
ANSWERS = encode(FRAME)
ROWS = ResponsePatterns(ANSWERS, np.column_stack([np.ones(200), np.linspace(-2, 2, 200)]))
MARGINS, GRID = margins(ANSWERS), FactorGrid(2, 3)
MIXED = [False, False, True, False, True, False]
MODELS = {
    "nominal": Mixture(Multinomial(ANSWERS.sizes, MARGINS, 3, 0.5), FreeShares(3, 0.01)),
    "regression": Mixture(
        OrdinalLogit(ANSWERS.items, MIXED, class_dummies(3), MARGINS, 0.5),
        LogitShares(class_dummies(3), np.array([1.0, 2.0]), 0.01),
    ),
    "factors": Mixture(
        OrdinalLogit(ANSWERS.items, MIXED, GRID.scores, MARGINS, 0.2),
        LogitShares(GRID.share_design(True), np.ones(1), 0.001),
    ),
    "diagonal": Mixture(DiagonalGaussian(np.full(6, 2.5), np.ones(6), 2, equal=True), FreeShares(2)),
    "full": Mixture(FullGaussian(np.full(6, 2.5), np.ones(6), 2, equal=True), FreeShares(2)),
}


def started(name, n_starts, dtype=np.float64):
    model = MODELS[name]
    rows = ROWS if name == "regression" else ResponsePatterns.plain(ANSWERS)
    return held_step(model, rows, dtype, n_starts), model.starts(rows, n_starts, np.random.default_rng(0))


@pytest.mark.parametrize("name", MODELS)
def test_a_step_never_goes_downhill_even_from_wild_parameters(name):
    step, parameters = started(name, 6)
    parameters += np.random.default_rng(1).normal(
        0, 0.1 if name in ("diagonal", "full") else 3, parameters.shape
    )
    objectives = []
    for _ in range(12):
        objective, parameters = step(parameters)
        objectives.append(objective)
    assert np.all(np.diff(objectives, axis=0) > -1e-8)


@pytest.mark.parametrize("name", MODELS)
def test_the_numerical_gradient_vanishes_where_em_stops(name):
    step, starts = started(name, 1)
    found = squarem(step, starts, 1e-11, 3000)
    shifts = 1e-5 * np.eye(starts.shape[1])
    gradient = (step(found.parameters + shifts)[0] - step(found.parameters - shifts)[0]) / 2e-5
    assert found.converged.all()
    assert_allclose(gradient, 0, atol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_starts_do_not_affect_each_other_and_single_precision_is_close(name):
    step, starts = started(name, 4)
    together = step(starts)
    for each, objective, following in zip(starts, *together, strict=True):
        assert_allclose(np.append(*step(each[None])), np.append(objective, following), atol=1e-7)
    assert_allclose(started(name, 4, np.float32)[0](starts)[0], together[0], rtol=1e-6)


def test_extrapolation_saves_most_passes():
    step, parameters = started("nominal", 1)
    found = squarem(step, parameters, 1e-9, 3000)
    for _ in range(2 * found.n_passes[0]):
        objective, parameters = step(parameters)
    assert objective[0] < found.objectives[0]


def test_everybody_overrules_the_samples_ranking_of_two_maxima():
    """The sample is split more clearly by the first three items, and everybody by the last three."""

    def rows(first, last):
        halves = [likert(400, 3, 1, 2, loading, seed=seed) for seed, loading in enumerate((first, last))]
        return ResponsePatterns.plain(encode(np.hstack(halves))).merged()

    sample, everybody = rows(0.95, 0.85), rows(0.85, 0.95)
    model = Mixture(Multinomial(sample.answers.sizes, margins(sample.answers), 2), FreeShares(2))
    starts = model.starts(sample, 20, np.random.default_rng(0))
    direct, staged = (
        solve(model, starts, stages, tol=1e-10, max_iter=None)
        for stages in ([everybody], [sample, everybody])
    )
    assert staged.objective == pytest.approx(direct.objective)
    assert 1 <= staged.n_at_best < 20


def spoil_starts(monkeypatch, which):
    sound = Multinomial.starts

    def starts(self, *arguments):
        parameters = sound(self, *arguments)
        parameters[which] = np.nan
        return parameters

    monkeypatch.setattr(Multinomial, "starts", starts)


def test_a_failed_start_is_dropped_and_counted(monkeypatch):
    best = LatentClass(2, n_init=150).fit(FRAME).log_likelihood_
    spoil_starts(monkeypatch, 17)
    model = LatentClass(2, n_init=150).fit(FRAME)
    assert model.log_likelihood_ == pytest.approx(best)
    assert (model.statistics_["starts"], model.statistics_["failed starts"]) == (150, 1)
    assert "1 of 150 starts failed, and were dropped." in model.notes_


def test_it_is_an_error_if_every_start_fails(monkeypatch):
    spoil_starts(monkeypatch, slice(None))
    with pytest.raises(FitError, match="None of the 5 starts"):
        LatentClass(2, n_init=5).fit(FRAME)


def test_a_fit_that_is_stopped_early_says_so_and_reports_its_own_likelihood():
    model = LatentClass(3, max_iter=4).fit(FRAME)
    recomputed = by_hand.row_log_likelihoods(FRAME, model.class_shares_, by_hand.tables_of(model)).sum()
    assert model.log_likelihood_ == pytest.approx(recomputed)
    assert not model.converged_ and any("still rising" in note for note in model.notes_)
