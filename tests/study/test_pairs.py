import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import kendalltau, spearmanr

from ordim import PCA, dissimilarities
from ordim.study.pairs import Pairs
from ordim.study.ranking import Resampling
from ordim.survey.answers.coding import encode
from tests.simulated import likert


def spearman(pairs, scores, distance="euclidean"):
    return pairs.kept(pairs.reduced(scores, distance))["kendall"].spearman


def test_those_who_give_one_answer_throughout_are_left_out_and_counted():
    frame = likert(40, missing=0.05)
    frame.iloc[:3] = 3.0
    scores = PCA(3).fit_transform(frame)
    pairs = Pairs(encode(frame), ["kendall"], 0)
    rows = frame.to_numpy()[3:]
    taus = pdist(rows, lambda a, b: kendalltau(a, b, nan_policy="omit").statistic)
    assert pairs.n_unpaired("kendall") == 3
    assert spearman(pairs, scores) == pytest.approx(
        spearmanr(1 - taus.round(12), pdist(scores[3:])).statistic
    )


def test_the_kendall_distance_between_scores():
    scores = np.random.default_rng(0).integers(4, size=(30, 6)).astype(float)
    pairs = Pairs(encode(likert(30)), ["rank"], 0)
    expected = [
        1 - kendalltau(scores[i], scores[j]).statistic for i, j in zip(pairs.first, pairs.second, strict=True)
    ]
    assert pairs.reduced(scores, "kendall") == pytest.approx(expected)


def test_sampled_pairs_give_the_figure_of_all_pairs():
    frame = likert(1500)
    scores = PCA(3).fit_transform(frame)
    pairs = Pairs(encode(frame), ["kendall"], 0)
    exact = spearmanr(dissimilarities(frame, "kendall", undefined="nan"), pdist(scores), nan_policy="omit")
    assert pairs.is_sample
    assert spearman(pairs, scores) == pytest.approx(exact.statistic, abs=0.005)


def test_the_bootstrap_spread_is_the_spread_between_samples():
    model = PCA(3).fit(likert(2000, seed=999))
    estimates, spreads = [], []
    for seed in range(100):
        people = encode(likert(100, seed=seed))
        pairs = Pairs(people, ["kendall"], 0)
        kept = pairs.kept(pairs.reduced(model.transform(people)))["kendall"]
        estimates.append(kept.spearman)
        spreads.append(Resampling(people, np.random.default_rng(seed)).spearman(kept).std())
    assert np.mean(spreads) == pytest.approx(np.std(estimates), rel=0.2)
