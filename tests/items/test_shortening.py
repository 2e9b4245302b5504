import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from ordim import PCA, InputError
from ordim.core.parallel import thread_budget
from ordim.items import validation
from ordim.items.shortening import shorten_items
from ordim.plot.drawing import draw
from ordim.survey.answers.coding import encode
from tests.simulated import likert


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(validation, "N_RESAMPLES", 10)


def held_out_r2(kept, training, held_out):
    dropped = training.columns.difference(kept)
    regression = LinearRegression().fit(training[list(kept)], training[dropped])
    return r2_score(held_out[dropped], regression.predict(held_out[list(kept)]))


def highest_loadings(training, keep, n_factors):
    sizes = PCA(n_factors, rotation="varimax").fit(training).loadings_.abs()
    kept = []
    for turn in range(keep):
        kept.append(sizes.drop(kept).iloc[:, turn % n_factors].idxmax())
    return kept


@pytest.mark.parametrize(("name", "keep"), [("bfi", 10), ("bfi", 15), ("spi", 15), ("spi", 40)])
def test_it_beats_random_subsets_and_the_highest_loadings_on_other_people(dataset, name, keep):
    frame = dataset(name).drop(columns=["gender", "education", "age"], errors="ignore").dropna()
    training, held_out = frame[::2], frame[1::2]
    result = shorten_items(encode(training), keep)
    ours = held_out_r2(result.kept, training, held_out)
    rng = np.random.default_rng(0)
    rivals = [rng.choice(frame.columns, keep, replace=False) for _ in range(20)]
    # Both inventories measure five traits, and spi also has 27 facets.
    factor_counts = {"bfi": (1, 5), "spi": (1, 5, 27)}[name]
    rivals += [highest_loadings(training, keep, n_factors) for n_factors in factor_counts]
    assert ours > max(held_out_r2(kept, training, held_out) for kept in rivals)
    reported = result.summary()["On held-out respondents"]["R² of the dropped items"]
    assert reported.idxmax() == "selection"
    assert reported["selection"] == pytest.approx(ours, abs=0.03)


@pytest.fixture(scope="module")
def frame():
    """Simulated answers in which q1, q2 and q3 are by far the best items of their factors."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((600, 12)) * np.where(np.arange(12) < 3, 0.2, 1)
    values = np.clip(np.round(np.tile(rng.standard_normal((600, 3)), 4) + noise), -3, 3)
    values[:, 3] *= -1
    values[rng.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(values, columns=[f"q{j + 1}" for j in range(12)])


def test_the_best_items_are_kept_and_stand_in_for_their_factors(frame):
    result = shorten_items(encode(frame), 3)
    assert result.kept == ("q1", "q2", "q3")
    assert result.stand_ins["stand-in"].tolist() == ["q1", "q2", "q3"] * 3
    assert result.stand_ins.at["q4", "correlation"] == pytest.approx(frame["q4"].corr(frame["q1"]))
    assert result.stability.tolist() == [1] * 3 + [0] * 9
    assert result.losses.index.tolist() == list(range(1, 13))
    assert result.losses["selection"].is_monotonic_decreasing
    assert result.loss == pytest.approx((1 - result.stand_ins["R² from all kept items"]).sum() / 12, abs=0.02)
    assert result.notes == ()
    assert all(draw(chart).axes for chart in result.charts())


def test_items_that_must_stay_or_go(frame):
    result = shorten_items(encode(frame), 4, include=["q11", "q12"], exclude=["q1"])
    assert {"q11", "q12"} <= set(result.kept)
    assert "q1" in result.dropped
    assert result.stability[["q1", "q11"]].tolist() == [0, 1]
    assert result.losses.index.tolist() == list(range(2, 12))
    assert shorten_items(encode(frame), 1, include="q7").kept == ("q7",)


def test_weights_coding_row_order_and_threads(frame):
    counts = np.random.default_rng(0).integers(0, 4, 600)
    with thread_budget(1):
        weighted = shorten_items(encode(frame, counts), 5)
    with thread_budget(2):
        repeated = shorten_items(encode(frame.loc[frame.index.repeat(counts)][::-1] + 10), 5)
    for title, table in weighted.summary().items():
        pd.testing.assert_frame_equal(table, repeated.summary()[title])


def test_survey_weights_decide_whose_answers_count(frame):
    others = frame.rename(columns={"q1": "q7", "q7": "q1"})
    both = pd.concat([frame, others], ignore_index=True)
    assert shorten_items(encode(both, survey_weight=np.repeat([1, 50], 600)), 3).kept == ("q2", "q3", "q7")


def test_noise_is_not_flattered():
    result = shorten_items(encode(likert(100, 24, loading=0)), 6)
    assert result.stand_ins["R² from all kept items"].mean() > 0.05
    assert result.loss > 18 / 24
    assert "under 1 %" in result.notes[0]


def test_an_item_that_few_answered_is_not_kept_for_its_chance_correlations():
    frame = likert(500, 24, loading=0.6).assign(rare=likert(8, 1, seed=5)["q1"])
    assert "rare" not in shorten_items(encode(frame), 3).kept


def test_duplicates_constants_and_items_that_never_meet():
    frame = likert(60, 6).assign(twin=lambda frame: frame["q1"], same=1)
    frame.loc[:29, "q2"] = frame.loc[30:, "q3"] = np.nan
    result = shorten_items(encode(frame), 4)
    assert not {"q1", "twin"} <= set(result.kept)
    assert "same" in result.notes[0]
    assert "1 pair" in result.notes[1]
    assert np.isfinite(result.losses).all(axis=None)


@pytest.mark.parametrize(
    ("keep", "options", "message"),
    [
        (0, {}, "`keep` is 0"),
        (12, {}, "11 or fewer"),
        (11, {"exclude": ["q1", "q2"]}, "10 or fewer"),
        (1, {"include": ["q1", "q2"]}, "`include` names 2 items"),
        (3, {"include": ["q1"], "exclude": ["q1"]}, "both name q1"),
        (3, {"exclude": ["q99"]}, "`exclude` names q99"),
    ],
)
def test_an_impossible_request_says_why(frame, keep, options, message):
    with pytest.raises(InputError, match=message):
        shorten_items(encode(frame), keep, **options)


def test_too_few_respondents(frame):
    with pytest.raises(InputError, match="at least 30"):
        shorten_items(encode(frame[:20]), 3)
