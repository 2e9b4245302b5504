import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import ordim
from ordim.latent.fitting.question_selection import ForwardSelection
from tests.simulated import likert, segmented


@pytest.fixture(scope="module")
def case():
    answers, truth = segmented(600, items=4, gap=1.2)
    noise = likert(600, 10, loading=0).add_prefix("noise ")
    return pd.concat([noise, answers], axis=1), truth + 1


def test_it_keeps_the_telling_questions_and_needs_no_others(case, tmp_path):
    tool = ordim.TypingTool(3, names=["A", "B", "C"]).fit(*case)
    assert sorted(tool.columns_) == ["q1", "q2", "q3"] and len(tool.agreement_) == 7
    ordim.save(tool, tmp_path / "typing.ordim")
    typed = ordim.load(tmp_path / "typing.ordim").predict(case[0][tool.columns_[::-1]])
    assert np.mean(typed == case[1]) == pytest.approx(tool.agreement_["agreement"].iloc[2], abs=0.02)
    assert list(tool.confusion_.index) == ["1 A", "2 B", "3 C"]


def test_the_points_are_scikit_learns_ridge_logit(case):
    tool = ordim.TypingTool(3).fit(*case)
    kept = case[0][tool.columns_]
    terms = ((kept - kept.mean()) / kept.std(ddof=0)).assign(constant=1.0)
    peer = LogisticRegression(C=5, fit_intercept=False, tol=1e-10, max_iter=1000).fit(terms, case[1])
    np.testing.assert_allclose(tool.transform(kept), peer.predict_proba(terms), atol=1e-4)


@pytest.mark.parametrize("nominal", [False, True])
def test_each_step_takes_the_item_that_adds_most_to_the_likelihood(nominal):
    answers, truth = segmented(2000, items=6, gap=0.3)
    answers += np.outer(truth == 1, [0, 0, 1, 0, 0, 0])
    coded = ordim.Survey.from_frame(answers.clip(1, 5)).coded()
    chosen = []
    for rule in ForwardSelection(coded, [nominal] * 6, np.eye(3)[truth]).rules(3):

        def fit(j):
            kept = answers.clip(1, 5).iloc[:, [*chosen, j]]
            terms = pd.get_dummies(kept.astype(str)) if nominal else kept
            return (
                LogisticRegression(C=100, max_iter=1000)
                .fit(terms, truth)
                .predict_log_proba(terms)[np.arange(2000), truth]
                .sum()
            )

        chosen.append(max(set(range(6)) - set(chosen), key=fit))
        assert list(rule.items) == chosen


def test_the_agreement_is_held_out_so_noise_earns_none():
    segments = np.random.default_rng(1).integers(1, 3, 150)
    answers = likert(150, 60, loading=0)
    tool = ordim.TypingTool(10).fit(answers, segments)
    in_sample, held_out = np.mean(tool.predict(answers) == segments), tool.agreement_["agreement"].iloc[9]
    assert held_out == pytest.approx(0.5, abs=0.1) and in_sample > held_out + 0.1


def test_a_blank_earns_nothing_and_under_half_the_answers_give_no_segment(case):
    tool = ordim.TypingTool(3).fit(*case)
    rows = pd.DataFrame([[1, 5, np.nan], [1, np.nan, np.nan]], columns=tool.columns_)
    fit = tool.result_
    odds = np.exp(fit.base + fit.points[0][0] + fit.points[1][-1])
    np.testing.assert_allclose(tool.transform(rows)[0], odds / odds.sum())
    assert tool.predict(rows)[1] == -1


def test_the_confusion_table_shows_no_count_under_five():
    answers, truth = segmented(300, gap=1.3)
    counts = ordim.TypingTool(6).fit(answers, truth + 1).confusion_.iloc[:, :3]
    assert counts.isna().any().any() and not counts.isin([1, 2, 3, 4]).any().any()


@pytest.mark.parametrize("segments", [None, np.arange(600) % 3, np.ones(600), np.full((600, 2), 0.7)])
def test_segments_that_are_not_numbered_from_one_are_refused(case, segments):
    with pytest.raises(ordim.InputError, match="numbered from 1"):
        ordim.TypingTool(2).fit(case[0], segments)
