import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from ordim import MDS, PCA, Centered
from ordim.study.recovery import Fold, item_groups, scores_of
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def losses_of(model, people, tested):
    fold = Fold(people, tested)
    return fold.losses(scores_of(fold.hidden_scores(model)))


def naive_losses(model, frame, weights, tested, groups):
    method, baseline = np.zeros((2, len(frame)))
    for group in groups:
        scores = model.transform(frame.assign(**dict.fromkeys(frame.columns[group], np.nan)))
        covariance = np.cov(scores[~tested].T, aweights=weights[~tested], bias=True)
        scores = scores @ np.linalg.cholesky(np.linalg.inv(covariance))
        for name in frame.columns[group]:
            given = frame[name].notna().to_numpy()
            train = given & ~tested
            below = np.column_stack([frame[name] <= point for point in (1, 2, 3, 4)]).astype(float)
            decoder = LogisticRegression(C=2 / scores.shape[1], tol=1e-10)
            fits = (decoder.fit(scores[train], each[train], weights[train]) for each in below.T)
            predicted = np.column_stack([fit.predict_proba(scores)[:, 1] for fit in fits])
            margin = np.average(below[train], axis=0, weights=weights[train])
            method += given * np.mean((below - predicted) ** 2, axis=1)
            baseline += given * np.mean((below - margin) ** 2, axis=1)
    return method[tested], baseline[tested]


def test_losses_are_those_of_a_plain_implementation(monkeypatch):
    monkeypatch.setattr("ordim.study.decoder._TOL", 1e-12)
    frame = likert(150, 14, missing=0.1)
    weights, tested = np.random.default_rng(0).uniform(0.5, 2, 150), np.arange(150) % 5 == 0
    people = encode(frame, weights)
    model = PCA(3).fit(frame[~tested], sample_weight=weights[~tested])
    losses = losses_of(model, people, tested)
    method, baseline = naive_losses(model, frame, weights, tested, item_groups(people))
    assert losses.method == pytest.approx(method, abs=1e-6)
    assert losses.baseline == pytest.approx(baseline)


def test_one_tested_respondent_does_not_reach_the_prediction_of_another():
    frame, tested = likert(100), np.arange(100) < 20
    changed = frame.copy()
    changed.iloc[1:20] = 6 - changed.iloc[1:20]
    model = PCA(3).fit(frame[~tested])
    first, second = (losses_of(model, encode(each), tested).method for each in (frame, changed))
    assert first[0] == pytest.approx(second[0], abs=1e-12)
    assert first[1:] != pytest.approx(second[1:])


@pytest.mark.parametrize("n_items", [2, 10, 24, 50])
def test_every_item_is_hidden_once_and_a_scale_is_parted(n_items):
    groups = item_groups(encode(likert(50, n_items)))
    assert len(groups) == min(10, n_items)
    assert sorted(np.concatenate(groups)) == list(range(n_items))
    for group in groups:
        assert len(set(group // 10)) == len(group)
        assert np.bincount(group % 5).max() <= 2


def test_centring_does_not_give_the_hidden_answers_away():
    frame, tested = likert(3000, 5, loading=0), np.arange(3000) % 2 == 0
    model = Centered(PCA(4)).fit(frame[~tested])
    assert losses_of(model, encode(frame), tested).recovery(np.ones(1500)) < 0.005


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("measure", ["rank", "manhattan", "kendall", "gamma", "braycurtis"])
def test_a_map_scores_without_a_group_as_if_it_were_blank(measure, missing):
    frame = likert(150, 7, missing=missing)
    frame.iloc[:3], frame.iloc[3, 1:], frame.iloc[4, 3:] = 3.0, np.nan, np.nan
    frame.insert(2, "constant", 1.0)
    people, model = encode(frame), MDS(2, dissimilarity=measure, n_init=1).fit(frame[5:100])
    fold = Fold(people, np.arange(150) >= 100)
    expected = [model.transform(people.blank(group)) for group in fold.groups]
    np.testing.assert_allclose(fold.hidden_scores(model), expected, atol=2e-3)
