import numpy as np
import pytest

import ordim
from ordim import PCA, Centered, LatentClass
from tests.simulated import likert


def less_own_mean(frame):
    return frame.sub(frame.mean(axis=1), axis=0)


def test_it_is_the_method_on_answers_less_the_own_mean():
    frame, later = likert(missing=0.1), likert(20, missing=0.1, seed=1)
    expected = PCA(2).fit(less_own_mean(frame)).transform(less_own_mean(later))
    assert Centered(PCA(2)).fit(frame).transform(later) == pytest.approx(expected, abs=1e-6)


def test_a_categorical_method_gets_whole_points():
    frame = likert(items=9)
    expected = LatentClass(2).fit(less_own_mean(frame).round())
    assert Centered(LatentClass(2)).fit(frame).estimator_.log_likelihood_ == pytest.approx(
        expected.log_likelihood_
    )


def test_scales_of_unlike_length_are_laid_over_each_other():
    frame = likert()
    stretched = frame.assign(**{name: 2 * frame[name] + 10 for name in frame.columns[:6]})
    assert Centered(PCA(2)).fit_transform(stretched) == pytest.approx(
        Centered(PCA(2)).fit_transform(frame), abs=1e-6
    )


def test_a_saved_model_still_centres(tmp_path):
    frame = likert()
    model = Centered(LatentClass(3)).fit(frame)
    ordim.save(model, tmp_path / "model.ordim")
    np.testing.assert_array_equal(
        ordim.load(tmp_path / "model.ordim").transform(frame[:1]), model.transform(frame)[:1]
    )
