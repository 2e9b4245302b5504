from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform

from ordim.core.errors import InputError, OrdimWarning
from ordim.measures import concordance
from ordim.measures.dissimilarity import Reference, dissimilarities, respondent_distances
from ordim.survey.answers.coding import encode
from tests.simulated import likert

ORDINAL = ["kendall", "spearman", "gamma", "tau_c", "somers"]
MEASURES = [*ORDINAL, "rank", "euclidean", "standardized", "manhattan", "braycurtis"]


def plain_coefficient(x, y, measure):
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    if measure == "spearman":
        return stats.spearmanr(x, y).statistic
    if measure in ("kendall", "tau_c"):
        return stats.kendalltau(x, y, variant="b" if measure == "kendall" else "c").statistic
    a, b = np.sign(x[:, None] - x), np.sign(y[:, None] - y)
    return np.sum(a * b) / (np.abs(a * b).sum() if measure == "gamma" else np.mean([a**2, b**2], 0).sum())


def plain_distances(frame, measure):
    """One pair at a time, for items on a scale from 1 to 5."""
    if measure == "rank":
        frame = (frame.rank() - frame.rank().mean()) / frame.rank().std(ddof=0)
    elif measure == "standardized":
        frame = (frame - frame.mean()) / frame.std()
    distances = []
    for x, y in combinations(frame.to_numpy(), 2):
        both = ~np.isnan(x + y)
        x, y = x[both], y[both]
        if both.sum() < 3:
            distances.append(np.nan)
        elif measure in ORDINAL:
            distances.append(1 - plain_coefficient(x, y, measure))
        elif measure == "braycurtis":
            distances.append(np.abs(x - y).sum() / max(np.sum(x + y - 2), 1))
        elif measure == "manhattan":
            distances.append(np.abs(x - y).mean() * len(both))
        else:
            distances.append(np.sqrt(np.mean((x - y) ** 2) * len(both)))
    return np.array(distances)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_every_measure_equals_its_definition(measure, missing):
    frame = likert(22, 8, missing=missing)
    frame.iloc[3] = 2.0
    ours = dissimilarities(frame, measure, undefined="nan")
    np.testing.assert_allclose(ours, plain_distances(frame, measure), atol=1e-12)


@pytest.mark.parametrize("measure", ORDINAL)
def test_measurements_are_put_on_their_own_range(measure):
    values = np.random.default_rng(0).normal(size=(12, 9)) * np.arange(1, 10)
    unit = (values - values.min(0)) / np.ptp(values, axis=0)
    expected = [1 - plain_coefficient(x, y, measure) for x, y in combinations(unit, 2)]
    np.testing.assert_allclose(dissimilarities(values, measure), expected, atol=1e-12)


def test_paduas_distances():
    table = [
        [5.5, 72, 110, 80],
        [5.3, 70, 120, 85],
        [5.7, 75, 130, 90],
        [5.9, 78, 135, 94],
        [5.6, 73, 140, 96],
    ]
    neighbours = np.diag(squareform(dissimilarities(table, "standardized")), 1)
    np.testing.assert_allclose(neighbours, [1.581, 2.676, 1.521, 2.180], atol=0.002)


def test_product_and_table_give_the_same_bits():
    profiles = likert(60, 20, missing=0.2).to_numpy()
    signs, levels = concordance.pair_signs(profiles), concordance.own_levels(profiles)
    by_product = concordance.cosine(concordance.kendall_by_product(signs, signs))
    by_table = concordance.cosine(concordance.coefficient_by_table(levels, levels, "kendall"))
    np.testing.assert_array_equal(by_product, by_table)


def test_equal_coefficients_are_exactly_equal():
    values = likert(80, 7, points=4).to_numpy()
    signs = np.sign(values[:, :, None] - values[:, None, :]).reshape(80, -1).astype(int)
    signs, values = signs[signs.any(1)], values[signs.any(1)]
    exact = [Fraction(int(a @ b * abs(a @ b)), int((a @ a) * (b @ b))) for a, b in combinations(signs, 2)]
    assert len(np.unique(dissimilarities(values, "kendall"))) == len(set(exact))


def test_many_rows_and_many_items():
    frame = likert(400, 150, missing=0.05)
    square = squareform(dissimilarities(frame, "kendall"))
    for pair in ([0, 399], [200, 201], [170, 390]):
        assert square[*pair] == pytest.approx(plain_distances(frame.iloc[pair], "kendall")[0])
    complete = likert(400, 6)
    np.testing.assert_array_equal(dissimilarities(complete, "euclidean"), pdist(complete))


def test_one_answer_throughout():
    frame = pd.DataFrame([[1, 1, 1, 1], [4, 4, 4, np.nan], [1, 2, 3, 5], [5, 5, 5, 1], [1, 1, 1, 5]])
    frame = frame.astype(pd.CategoricalDtype(range(1, 6), ordered=True))
    with pytest.warns(OrdimWarning, match="2 respondents gave one answer throughout"):
        square = squareform(dissimilarities(frame, "kendall"))
    np.testing.assert_array_equal(square[0], [0, 0.75, 1, 1, 1])
    np.testing.assert_array_equal(square[1], [0.75, 0, 1, 0.25, 0.75])
    assert np.isnan(next(respondent_distances(encode(frame), "kendall", [np.arange(3)]))).all()


@pytest.mark.parametrize("measure", MEASURES)
def test_identical_respondents_are_at_exactly_zero(measure):
    assert dissimilarities(likert(9, 7, missing=0.1).iloc[[0, *range(9)]], measure)[0] == 0


def test_items_are_compared_by_their_scales():
    def on(points, answers):
        return pd.Categorical(answers, range(1, points + 1), ordered=True)

    frame = pd.DataFrame({"a": on(3, [2, 1]), "b": on(7, [4, 1]), "c": on(7, [5, 2])})
    assert dissimilarities(frame, "kendall") == [0]


@pytest.mark.parametrize("measure", MEASURES)
def test_recoding_changes_nothing_and_weights_are_repeated_rows(measure):
    frame = likert(30, 6, missing=0.1)
    np.testing.assert_allclose(
        dissimilarities(frame - 3, measure), dissimilarities(frame, measure), atol=1e-12
    )
    weighted = dissimilarities(frame, measure, sample_weight=np.repeat([2, 1], [10, 20]))
    (repeated,) = respondent_distances(encode(pd.concat([frame, frame[:10]])), measure, [np.arange(30)])
    defined = ~np.isnan(repeated)
    np.testing.assert_allclose(weighted[defined], repeated[defined], atol=1e-12)


@pytest.mark.parametrize("measure", MEASURES)
def test_blank_rows_and_constant_or_blank_items(measure):
    frame = likert(10, 5).assign(same=3.0)
    frame.iloc[0] = np.nan
    distances = dissimilarities(frame, measure)
    assert np.isnan(distances[:9]).all() and np.isfinite(distances[9:]).all()
    np.testing.assert_array_equal(dissimilarities(frame.assign(blank=np.nan), measure), distances)


@pytest.mark.parametrize("measure", MEASURES)
def test_distances_to_a_reference(measure):
    profiles = (likert(20, 8, missing=0.2).to_numpy() - 1) / 4
    reference = Reference(profiles, measure)
    np.testing.assert_allclose(reference.distances(profiles[5:9]), reference.onwards(slice(0, 20))[5:9])


def test_refusals():
    with pytest.raises(InputError, match="must be one of rank, kendall"):
        dissimilarities(likert(5), "cosine")
    with pytest.raises(InputError, match="between all 2,000,000 respondents needs"):
        dissimilarities(np.tile([[1, 2], [2, 1]], (1_000_000, 1)))
    with pytest.raises(InputError, match="order of the answers to pet"):
        dissimilarities(pd.DataFrame({"pet": ["cat", "dog"], "age": [1, 2]}))
