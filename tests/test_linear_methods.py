"""What holds for every method whose scores are weighted sums of the answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

import ordim
from ordim import PCA, CorrelationReduction, FactorAnalysis, FactorScoreScaling, InputError
from ordim.plot.drawing import draw
from tests.simulated import likert

METHODS = {
    "pca": PCA,
    "factor": FactorAnalysis,
    "factor-spearman": lambda n: FactorAnalysis(
        n, correlation="spearman", extraction="ml", rotation="oblimin"
    ),
    "item-drop": CorrelationReduction,
    "item-merge": lambda n: CorrelationReduction(n, strategy="merge"),
    "factor-score": FactorScoreScaling,
}


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture
def frame():
    return likert(150, missing=0.1)


def assert_same_tables(first, second):
    for title, table in first.summary().items():
        pd.testing.assert_frame_equal(table, second.summary()[title], atol=1e-5)


def test_scikit_learns_checks(method):
    check_estimator(method(2), on_skip=None)


def test_coding_and_row_order_change_nothing(method, frame):
    model = method(3).fit(frame)
    words = pd.CategoricalDtype(list("edcba"), ordered=True)
    labelled = frame.apply(lambda column: column.map(dict(enumerate("edcba", 1))).astype(words))
    for other in (frame + 10, frame - 3, labelled, frame.sample(frac=1, random_state=0)):
        again = method(3).fit(other)
        assert_same_tables(model, again)
        assert_allclose(again.transform(other.sort_index()), model.transform(frame), atol=1e-5)


def test_item_order_changes_only_the_order_and_signs_of_the_scores(method, frame):
    scores, reordered = method(3).fit_transform(frame), method(3).fit_transform(frame.iloc[:, ::-1])
    assert_allclose(np.sort(np.abs(reordered)), np.sort(np.abs(scores)), atol=1e-4)


def test_weight_two_is_a_repeated_row(method, frame):
    counts = np.where(np.arange(150) < 10, 2, 1)
    weighted = method(3).fit(frame, sample_weight=counts)
    repeated = method(3).fit(frame.loc[frame.index.repeat(counts)])
    assert_same_tables(weighted, repeated)
    assert_allclose(weighted.transform(frame), repeated.transform(frame), atol=1e-5)


def test_the_scale_of_survey_weights_is_irrelevant(method, frame):
    weights = np.random.default_rng(0).uniform(0.3, 3, 150)
    assert_same_tables(*(method(3).fit(frame, survey_weight=scale * weights) for scale in (1, 1000)))


def test_a_row_scores_the_same_in_any_batch(method, frame):
    model = method(3).fit(frame)
    scores = model.transform(frame)
    for row in range(5):
        assert_allclose(model.transform(frame.iloc[[row], ::-1]), scores[[row]], atol=1e-12)


def test_only_a_blank_row_goes_without_scores(method, frame):
    frame = frame.mask(np.arange(150)[:, None] % 12 == np.arange(12))
    frame.iloc[7] = np.nan
    assert np.flatnonzero(np.isnan(method(3).fit_transform(frame)).any(axis=1)).tolist() == [7]


def test_people_who_break_off_move_nobody_and_are_not_extreme(method):
    stayers = likert(950)
    leavers = likert(50, seed=1)[["q1"]]
    scores = method(3).fit_transform(pd.concat([stayers, leavers], ignore_index=True))
    alone = method(3).fit_transform(stayers)
    assert np.diag(np.corrcoef(scores[:950].T, alone.T), 3).min() > 0.999
    assert np.abs(scores[950:] / alone.std(axis=0)).max() < 1.6


def test_a_design_in_which_some_items_never_meet(method):
    frame = likert(900, 15)
    whole = method(3).fit_transform(frame)
    frame.iloc[:450, :3] = frame.iloc[450:, -3:] = np.nan
    model = method(3).fit(frame)
    assert sum("9 pairs" in note for note in model.notes_) == 1
    scores = model.transform(frame)
    assert np.linalg.norm(scores @ np.linalg.lstsq(scores, whole)[0]) > 0.5 * np.linalg.norm(whole)


def test_more_items_than_respondents(method):
    scores = method(2).fit_transform(likert(20, 60, missing=0.05))
    assert np.abs(scores / scores.std(axis=0)).max() < 4


def test_items_that_agree_give_scores_of_their_sign(method):
    frame = likert(items=6, factors=1)
    assert np.corrcoef(method(1).fit_transform(frame)[:, 0], frame.sum(axis=1))[0, 1] > 0.7


def test_two_items_and_a_constant_one_fit_print_and_draw(method):
    model = method(1).fit(likert(items=2, factors=1).assign(same=3))
    assert "same" in str(model.summary())
    assert all(draw(chart).axes for chart in model.charts())


def test_too_many_dimensions_are_refused(method):
    with pytest.raises(InputError, match="Too many dimensions"):
        method(13).fit(likert())


@pytest.mark.parametrize("jitter", [0, 1], ids=["ratings", "measurements"])
def test_a_saved_model_scores_and_prints_alike(method, frame, tmp_path, jitter):
    frame = frame + jitter * np.random.default_rng(0).random(frame.shape).round(1)
    model = method(3).fit(frame)
    ordim.save(model, tmp_path / "model.ordim")
    loaded = ordim.load(tmp_path / "model.ordim")
    assert_allclose(loaded.transform(frame), model.transform(frame), atol=1e-12)
    assert str(loaded.summary()) == str(model.summary())
