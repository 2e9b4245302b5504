"""What a study may ask of MDS: the design, its declarations, a range of sizes, and stopping."""

import warnings
from threading import Event

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from ordim.core.cancelling import cancelled_by
from ordim.core.errors import Cancelled, InputError
from ordim.core.progress import silent
from ordim.mds import solver
from ordim.mds.estimator import MDS
from ordim.measures.dissimilarity import dissimilarities
from tests.simulated import likert

GIVEN = pdist(np.random.default_rng(0).normal(size=(12, 3)))


@pytest.mark.parametrize("objects", ["respondents", "items"])
@pytest.mark.parametrize("least_weight", [0, 1])
def test_a_design_changes_no_figure(objects, least_weight):
    answers, weights = likert(60, 9), np.arange(60) % 7 + least_weight
    plain, designed = (MDS(objects=objects, n_init=1) for _ in range(2))
    frame = answers.assign(w=weights, region=np.arange(60) % 2, school=np.arange(60) % 30)
    np.testing.assert_array_equal(
        designed.fit_transform(frame, survey_weight="w", strata="region", cluster="school"),
        plain.fit_transform(answers, survey_weight=weights),
    )
    assert repr(designed.summary()) == repr(plain.summary())


@pytest.mark.parametrize("part", ["strata", "cluster"])
def test_a_matrix_has_no_design(part):
    with pytest.raises(InputError, match="a matrix has none"):
        MDS(dissimilarity="precomputed").fit(GIVEN, **{part: np.arange(12) % 3})


def test_what_a_study_is_told():
    model = MDS(n_init=1, max_objects=40).fit(likert(100))
    assert model.result_.left_out == {"to be placed on the finished map": 60}
    assert [note.code for note in model.notes_] == ["mapped-sample"]
    assert model.main_choices() == "was fitted to the rank distance at the ordinal level"
    assert model.own_size() is None
    assert MDS(objects="items").own_size() == MDS(dissimilarity="precomputed").own_size() == (2, "")


def test_a_sweep_keeps_its_notes_and_prefers_no_size():
    with warnings.catch_warnings(action="error"):
        sweep = MDS(dissimilarity="precomputed", loss="strain").sweep(GIVEN, range(1, 5), silent)
    assert (sweep.best, sweep.why) == (None, "The stress plot compares 1 to 4 dimensions.")
    assert [note.code for note in sweep.notes] == ["empty-dimensions"]


def test_a_search_stops_when_cancelled_and_leaves_no_fit(monkeypatch):
    event, descend = Event(), solver.descend
    model = MDS(dissimilarity="precomputed", n_init=1).fit(GIVEN)
    monkeypatch.setattr(solver, "descend", lambda *arguments: event.set() or descend(*arguments))
    with cancelled_by(event), pytest.raises(Cancelled):
        model.fit(GIVEN)
    assert not hasattr(model, "embedding_")


def test_distances_and_placing_stop_when_cancelled():
    model, event = MDS(dissimilarity="precomputed", n_init=1).fit(GIVEN), Event()
    event.set()
    for work in (lambda: dissimilarities(likert(20)), lambda: model.transform(np.ones((2, 12)))):
        with cancelled_by(event), pytest.raises(Cancelled):
            work()
