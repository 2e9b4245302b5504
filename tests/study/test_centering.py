from dataclasses import replace

import numpy as np
import pytest

import ordim
from ordim import PCA, Centered, LatentClass
from ordim.study.dimensions import Rules
from tests.simulated import likert, with_level


def contrast(n, items):
    """One trait that raises every other item and lowers the rest."""
    return 0.8 * np.random.default_rng(2).standard_normal((n, 1)) * np.resize([1, -1], items)


def less_own_mean(frame):
    return frame.sub(frame.mean(axis=1), axis=0)


def test_it_is_the_method_on_answers_less_the_own_mean():
    frame, later = likert(missing=0.1), likert(20, missing=0.1, seed=1)
    expected = PCA(2).fit(less_own_mean(frame)).transform(less_own_mean(later))
    assert Centered(PCA(2)).fit(frame).transform(later) == pytest.approx(expected, abs=1e-6)


def test_a_model_of_categories_gets_a_random_intercept_and_nothing_is_rounded():
    frame = likert(items=9)
    expected = LatentClass(2, random_intercept=True).fit_transform(frame)
    np.testing.assert_array_equal(Centered(LatentClass(2)).fit_transform(frame), expected)


@pytest.mark.parametrize("method", ["pca", "factor", "lc-cluster"])
def test_the_level_is_that_of_the_scale_which_people_saw(method):
    frame = with_level(contrast(400, 12))
    codebook = ordim.Survey.from_frame(frame).codebook
    turned = [replace(entry, reversed=j % 2 == 1) for j, entry in enumerate(codebook.items)]
    survey = ordim.read_survey(frame, codebook=replace(codebook, items=tuple(turned)))
    size = 2 if method == "lc-cluster" else 1
    plain, keyed = (ordim.fit(method, each, size, center="respondent").scores for each in (frame, survey))
    assert abs(plain.iloc[:, 0].corr(keyed.iloc[:, 0])) > 0.999


@pytest.mark.parametrize("level", [0.5, 1.5])
@pytest.mark.parametrize("n_true", [0, 1])
def test_the_level_and_its_ceiling_are_no_dimension(n_true, level):
    frame = with_level(n_true * contrast(1000, 20), level)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05)
    answers = ordim.Survey.from_frame(frame).coded()
    assert Rules(answers, 0, centered=True).parallel.n_found == n_true


def test_catpca_does_not_bring_the_level_back():
    frame = with_level(np.zeros((1000, 30)))
    model = Centered(ordim.CATPCA(2)).fit(frame)
    assert model.estimator_.eigenvalues_[0] < 1.6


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


def test_a_centred_class_model_predicts_and_shows_its_attributes():
    frame = likert(items=9)
    frame.iloc[0] = np.nan
    model, plain = Centered(LatentClass(2)).fit(frame), LatentClass(2, random_intercept=True).fit(frame)
    np.testing.assert_array_equal(model.predict_proba(frame), plain.predict_proba(frame))
    np.testing.assert_array_equal(model.predict(frame), plain.predict(frame))
    np.testing.assert_array_equal(model.class_shares_, plain.class_shares_)
    assert not hasattr(Centered(PCA(2)).fit(frame), "predict")
