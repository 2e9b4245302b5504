import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from ordim import PCA, DiscreteFactor, InputError, LatentClass, LatentProfile, LatentTrait, compare_sizes
from ordim.core.parallel import thread_budget
from ordim.core.progress import silent
from ordim.survey.answers.coding import encode
from tests.latent import by_hand
from tests.simulated import likert

RNG = np.random.default_rng(3)
TWO_CLASSES = by_hand.draw([[[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]] * 5, RNG.choice(2, 300), RNG)
QUICK = LatentClass(n_init=3)


def test_the_table_finds_two_simulated_classes():
    choice = compare_sizes(QUICK, TWO_CLASSES, [3, 1, 2], n_bootstrap=9)
    table = choice.table
    assert choice.best is choice.models[2] and list(table.index) == [1, 2, 3]
    assert table.loc[2, "BIC"] == LatentClass(n_init=3).fit(TWO_CLASSES).statistics_["BIC"]
    assert table.loc[2, "bootstrap p"] == 0.1 < table.loc[3, "bootstrap p"]
    assert_allclose(table["LR"][1:], 2 * np.diff(table["log-likelihood"]))
    assert_allclose(choice.chart.panels[0].layers[0].y, table["BIC"])
    assert "starts at best" in repr(choice) and not hasattr(QUICK, "n_scores_")


@pytest.mark.parametrize(
    "estimator",
    [
        LatentClass(response="ordinal", n_init=3),
        LatentProfile(n_init=3),
        DiscreteFactor(n_init=2),
        LatentTrait(),
    ],
)
def test_every_model_sees_a_second_dimension_or_class(estimator):
    choice = compare_sizes(estimator, encode(likert(300, 8, 2, missing=0.05)), [1, 2], n_bootstrap=3)
    assert choice.best is choice.models[2] and choice.table.loc[2, "bootstrap p"] == 0.25
    assert "more may fit better" in choice.notes[-1]


@pytest.mark.parametrize(
    ("sizes", "why", "advice"),
    [
        ([1, 2], "still falling at 2 classes, where the range ended", "goes further"),
        ([2, 3], "lowest at 2 classes, where the range began", "starts at 1"),
        ([1, 2, 3], "the lowest BIC from 1 to 3", None),
        ([1, 2, 4], "the lowest BIC of 1, 2 and 4", None),
        ([2], "the only number", None),
    ],
)
def test_the_choice_says_whether_the_range_ended_first(sizes, why, advice):
    choice = compare_sizes(clone(QUICK).set_params(tol=1e-6), encode(TWO_CLASSES), sizes)
    assert choice.best.n_classes == 2 and why in choice.why
    notes = [note for note in choice.notes if "range" in note]
    assert len(notes) == bool(advice) and all(advice in note for note in notes)


@pytest.mark.parametrize(
    "estimator", [QUICK, LatentProfile(covariance="full", n_init=3), DiscreteFactor(n_init=2), LatentTrait(2)]
)
def test_simulated_answers_resemble_the_real_ones(estimator):
    real = likert(2000, 6, 2, missing=0.1)
    model, answers = clone(estimator).set_params(tol=1e-5).fit(real), encode(real)
    simulated = pd.DataFrame(
        model.result_.simulate(answers, None, np.random.default_rng(0)).values(), columns=real.columns
    )
    assert simulated.isna().equals(real.isna())
    assert_allclose(simulated.mean(), real.mean(), atol=0.1)
    assert np.corrcoef(simulated.corr(), real.corr())[range(6), range(6, 12)].min() > 0.7
    assert (simulated.corr() - np.eye(6)).max(axis=None) > 0.35


def noise_test(answers=None, **options):
    answers = likert(120, 4, 4, points=2) if answers is None else answers
    return compare_sizes(QUICK, answers, [1, 2], n_bootstrap=8, **options).table


def test_frequencies_and_row_order_do_not_change_the_test():
    answers = likert(120, 4, 4, points=2)
    counts = answers.value_counts().reset_index()
    pd.testing.assert_frame_equal(noise_test(counts, sample_weight="count"), noise_test(answers[::-1]))
    with pytest.raises(InputError, match="whole frequencies"):
        noise_test(sample_weight=np.full(120, 1.5))


def test_threads_and_a_cluster_give_the_same_test():
    distributed = pytest.importorskip("distributed")
    with thread_budget(1):
        alone = noise_test()
    pd.testing.assert_frame_equal(noise_test(), alone)
    cluster = distributed.Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(noise_test(), alone)


def test_covariates_and_survey_weights_reach_the_fits_and_the_test():
    people = pd.DataFrame({"age": np.r_[np.nan, RNG.normal(size=299)], "town": RNG.choice(["a", "b"], 300)})
    choice = compare_sizes(
        QUICK, TWO_CLASSES, [1, 2], covariates=people, survey_weight=RNG.uniform(1, 3, 300), n_bootstrap=3
    )
    assert list(choice.table["parameters"]) == [10, 23] and choice.table.loc[2, "bootstrap p"] == 0.25
    assert choice.best.statistics_["standard errors"] == "sandwich"
    assert sum("covariate blank" in note for note in choice.notes) == 1


@pytest.mark.parametrize(
    ("estimator", "sizes", "options", "message"),
    [
        (PCA(), [1], {}, "no likelihood"),
        (QUICK, [], {}, "nothing to compare"),
        (QUICK, [0, 1], {}, "number of classes is 0"),
        (QUICK, [1], {"n_bootstrap": -1}, "`n_bootstrap` is -1"),
        (LatentTrait(), [1], {"covariates": np.arange(300)}, "takes no covariates"),
    ],
)
def test_bad_requests_are_named(estimator, sizes, options, message):
    with pytest.raises(InputError, match=message):
        compare_sizes(estimator, TWO_CLASSES, sizes, **options)


def test_the_sweep_of_a_study_keeps_its_notes_unwarned():
    with warnings.catch_warnings(action="error"):
        sweep = QUICK.sweep(TWO_CLASSES.assign(constant=1), [1, 2], silent)
    assert [note.code for note in sweep.notes] == ["constant-items", "range-ended"]


@pytest.mark.parametrize(
    "estimator", [QUICK, LatentProfile(n_init=2), DiscreteFactor(n_init=2), LatentTrait()]
)
def test_every_fit_of_a_comparison_gets_the_design(estimator, monkeypatch):
    estimate, designs = type(estimator).estimate, []

    def watched(model, given, for_test=False):
        designs.append(given.answers.design)
        return estimate(model, given, for_test)

    monkeypatch.setattr(type(estimator), "estimate", watched)
    table = TWO_CLASSES.assign(region=np.arange(300) % 2, school=np.arange(300) % 50)
    compare_sizes(estimator, table, [1, 2], strata="region", cluster="school", n_bootstrap=1)
    assert [design.n_units.tolist() for design in designs] == [[25, 25]] * 6
