from itertools import combinations

import numpy as np
import pytest

import ordim
from ordim import InputError
from tests.simulated import correlated, likert

SCALES = {"a": "q1:q6", "b": "q7:q12"}


@pytest.fixture
def frame():
    answers = correlated(800, 2, 0.3, size=6, loadings=[0.8, 0.4, 0.75, 0.5, 0.7, 0.45])
    return answers.assign(q3=6 - answers["q3"], stray=np.random.default_rng(1).integers(1, 6, 800))


def figures(keyed, kept):
    short = keyed[list(kept)]
    alpha = len(kept) / (len(kept) - 1) * (1 - short.var().sum() / short.sum(axis=1).var())
    return alpha, short.sum(axis=1).corr(keyed.sum(axis=1))


def test_each_scale_keeps_its_best_items_and_the_figures_are_those_by_hand(frame):
    short, keyed = ordim.shorten(frame, 6, scales=SCALES), frame.assign(q3=6 - frame["q3"]).loc[:, :"q6"]
    best = max(combinations(keyed, 3), key=lambda kept: sum(figures(keyed, kept)))
    assert short.kept == [*best, "q7", "q9", "q11"] == ordim.shorten(frame, 6).kept
    row = short.scales.loc["a"]
    assert row[["alpha, short", "r with the long form"]].tolist() == pytest.approx(figures(keyed, best))
    assert row["held-out alpha"] == pytest.approx(row["alpha, short"], abs=0.02)
    assert "stray" in ordim.shorten(frame, 6, aim="items").kept


@pytest.mark.parametrize("keep", range(5, 12))
def test_every_length_obeys_the_lists(keep, frame):
    survey = ordim.Survey.from_frame(frame)
    short = ordim.shorten(survey, keep, scales=SCALES, include=["stray", "q2"], exclude=["q1"])
    assert len(short.kept) == keep and {"stray", "q2"} <= set(short.kept) and "q1" not in short.kept
    assert short.scales["kept"].min() >= 2 and np.isfinite(short.summary()["Loss by length"].loc[keep]).all()


def test_too_short_a_form_is_refused_for_named_scales_and_else_goes_by_prediction(frame):
    with pytest.raises(InputError, match="Keeping 2 scales takes 4 items or more"):
        ordim.shorten(frame, 3, scales=SCALES)
    short = ordim.shorten(frame, 3)
    assert short.scales is None and "scales-not-kept" in [note.code for note in short.notes]
    assert ordim.shorten(likert(300, loading=0), 4).scales is None


def test_the_codebooks_scales_are_kept(frame, tmp_path):
    book = ordim.scales(ordim.Survey.from_frame(frame), {"Mood": "q1:q6", "Drive": "q7:q12"}).codebook
    short = ordim.shorten(ordim.read_survey(frame, codebook=book), 4)
    assert short.scales["kept"].to_dict() == {"Mood": 2, "Drive": 2}
    assert "chosen to keep 2 scales" in short.write(tmp_path).read_text(encoding="utf-8")
