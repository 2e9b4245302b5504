"""Inputs on which other programs go wrong, for every method of the comparison."""

from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes

from ordim import InputError, OrdimWarning
from ordim.core.parallel import thread_budget
from ordim.methods import METHODS
from tests.plot.gallery import as_svg
from tests.simulated import likert

ANSWERS = likert(90, 8, factors=2, loading=0.85, missing=0.02, seed=3)
WORDS = pd.CategoricalDtype(["never", "$5-$10", "<script>", "=1+1", "always"], ordered=True)

pytestmark = pytest.mark.parametrize("method", METHODS)


def build(method, size=None):
    """The method in two dimensions or three classes, with few starts."""
    estimator = METHODS[method].build(size or METHODS[method].size(2), seed=0)
    return estimator.set_params(n_init=3) if hasattr(estimator, "n_init") else estimator


@cache
def reference(method):
    model = build(method)
    return model, model.fit_transform(ANSWERS)


def figures(model, answers=None, labels=None):
    """Every chart, drawn."""
    charts = model.charts(answers)
    assert charts
    return [as_svg(chart, labels) for chart in charts]


def assert_works(model, answers):
    scores = model.fit_transform(answers)
    assert np.isfinite(scores).all()
    assert len(set(model.notes_)) == len(model.notes_)
    assert "inf" not in repr(model.summary()).split()
    figures(model, answers)
    return scores


def assert_same_tables(model, other):
    assert list(model.summary()) == list(other.summary())
    for title, table in model.summary().items():
        pd.testing.assert_frame_equal(table, other.summary()[title], check_dtype=False, atol=1e-6, obj=title)


@pytest.mark.parametrize("coding", ["from 0", "from -2", "from 11", "integers", "words"])
def test_the_coding_of_the_answers_changes_nothing(method, coding):
    recoded = {
        "from 0": ANSWERS - 1,
        "from -2": ANSWERS - 3,
        "from 11": ANSWERS + 10,
        "integers": ANSWERS.astype("Int8"),
        "words": ANSWERS.map(lambda code: WORDS.categories[int(code) - 1], na_action="ignore").astype(WORDS),
    }[coding]
    # A plain mean is in the answers' own codes.
    shift = {"from 0": -1, "from -2": -3, "from 11": 10}.get(coding, 0) * (method == "scale-mean")
    np.testing.assert_allclose(build(method).fit_transform(recoded), reference(method)[1] + shift, atol=1e-6)


def test_the_order_of_the_rows_changes_nothing(method):
    np.testing.assert_allclose(
        build(method).fit_transform(ANSWERS[::-1])[::-1], reference(method)[1], atol=1e-6
    )


def test_every_run_is_the_same_on_one_thread_or_two(method):
    for n_threads in (1, 2):
        with thread_budget(n_threads):
            np.testing.assert_array_equal(build(method).fit_transform(ANSWERS), reference(method)[1])


def test_weight_two_is_a_repeated_row(method):
    counts = np.where(ANSWERS.index < 10, 2, 1)
    weighted = build(method).fit(ANSWERS, sample_weight=counts)
    repeated = build(method).fit(ANSWERS.loc[ANSWERS.index.repeat(counts)])
    np.testing.assert_allclose(weighted.transform(ANSWERS), repeated.transform(ANSWERS), atol=1e-6)
    assert_same_tables(weighted, repeated)
    assert weighted.notes_ == repeated.notes_
    assert figures(weighted) == figures(repeated)


def test_weight_zero_is_an_absent_row(method):
    answers = pd.concat([ANSWERS, ANSWERS[:2].assign(q1=6)], ignore_index=True).assign(n=[1] * 90 + [0, 0])
    scores = build(method).fit_transform(answers, sample_weight="n")
    np.testing.assert_allclose(scores[:90], reference(method)[1], atol=1e-6)
    assert np.isfinite(scores[90:]).all()


def test_the_scale_of_survey_weights_changes_nothing(method):
    weights = np.random.default_rng(0).uniform(0.3, 3, len(ANSWERS))
    small, large = (build(method).fit(ANSWERS, survey_weight=weights * unit) for unit in (1, 1024))
    assert_same_tables(small, large)
    np.testing.assert_allclose(small.transform(ANSWERS), large.transform(ANSWERS), atol=1e-6)
    if method == "scale-mean":
        assert not np.allclose(small.loadings_, reference(method)[0].loadings_, atol=1e-3)
    else:
        assert not np.allclose(small.transform(ANSWERS), reference(method)[1], atol=1e-3)


def test_identical_respondents_share_their_scores(method):
    scores = assert_works(build(method), ANSWERS.loc[[0] * 4 + list(range(16))])
    np.testing.assert_allclose(scores[:4], scores[1:5], atol=1e-12)


def test_only_a_wholly_blank_row_is_left_out_and_it_keeps_its_place(method):
    answers = ANSWERS.reindex([*range(5), -1, *range(5, 90)])
    model = build(method)
    scores = model.fit_transform(answers)
    assert np.isnan(scores[5]).all() and model.n_respondents_ == 90
    np.testing.assert_allclose(np.delete(scores, 5, axis=0), reference(method)[1], atol=1e-6)


def test_no_row_need_be_complete(method):
    model = build(method)
    assert_works(model, ANSWERS.mask(np.arange(90)[:, None] % 8 == np.arange(8)))
    assert model.n_respondents_ == 90


def test_those_who_break_off_disturb_nobody(method):
    quitters = ANSWERS.dropna().drop_duplicates("q1")[["q1"]]
    scores, before = build(method).fit_transform(pd.concat([ANSWERS, quitters])), reference(method)[1]
    turn, _ = orthogonal_procrustes(scores[:90], before)
    assert np.linalg.norm(scores[:90] @ turn - before) < 0.1 * np.linalg.norm(before)
    assert np.abs(scores[90:]).max() <= 1.25 * np.abs(scores[:90]).max()


def test_items_may_have_unlike_scales_and_unused_categories(method):
    assert_works(build(method), ANSWERS.assign(q1=4 * (ANSWERS["q1"] > 2), q2=ANSWERS["q2"].clip(2, 4)))


def test_thirty_respondents_on_seven_points_give_finite_estimates(method):
    assert_works(build(method), likert(30, 12, points=7))


def test_there_may_be_more_items_than_respondents(method):
    scores = assert_works(build(method), likert(20, 60, points=3))
    if METHODS[method].kind.are_posteriors:
        np.testing.assert_allclose(scores.sum(axis=1), 1)


def test_a_row_scores_alike_in_any_batch_and_order_of_columns(method):
    model, scores = reference(method)
    np.testing.assert_allclose(model.transform(ANSWERS), scores, atol=1e-9)
    for row in (0, int(ANSWERS.isna().any(axis=1).argmax())):
        alone = ANSWERS.iloc[[row], ::-1].assign(comment="none")
        np.testing.assert_allclose(model.transform(alone), scores[[row]], atol=1e-9)


def test_a_new_answer_and_an_absent_item_are_named(method):
    model = reference(method)[0]
    with pytest.warns(OrdimWarning, match="q3: the answer 6 did not occur"):
        assert np.isfinite(model.transform(ANSWERS[:2].assign(q3=6))).all()
    with pytest.raises(InputError, match="needs q3"):
        model.transform(ANSWERS.drop(columns="q3"))


def test_one_dimension_follows_items_that_agree(method):
    answers = likert(90, 6, factors=1)
    scores = assert_works(build(method, 1), answers)
    if METHODS[method].kind.are_posteriors:
        np.testing.assert_allclose(scores, 1)
    elif METHODS[method].fitted_to != "kendall":  # Kendall's τb between people ignores their levels.
        agreement = np.corrcoef(scores[:, 0], answers.sum(axis=1))[0, 1]
        # A map's signs follow from its distances alone, which do not tell which way the items run.
        assert (abs(agreement) if METHODS[method].fitted_to else agreement) > 0.7


def test_two_items_work_or_the_method_says_what_it_needs(method):
    try:
        assert_works(build(method, METHODS[method].size(1)), ANSWERS[["q1", "q3"]].dropna(how="all"))
    except InputError as error:
        assert "items" in str(error)


def test_a_constant_or_unanswered_item_is_named_and_changes_nothing(method):
    model = build(method)
    with pytest.warns(OrdimWarning, match="do not vary: .*blank"):
        scores = assert_works(model, ANSWERS.assign(same=3, blank=np.nan))
    if "same" not in [item.name for item in model.items_]:
        np.testing.assert_allclose(scores, reference(method)[1], atol=1e-6)


def test_hostile_labels_stay_text(method):
    answers = ANSWERS.rename(columns={"q1": "<script>", "q2": "$5-$10"})
    model = build(method).fit(answers)
    assert "<script" not in model.summary()._repr_html_()
    for svg in figures(model, answers, {"q3": "</text><script>"}):
        assert not any("script" in element.tag for element in ElementTree.fromstring(svg).iter())
