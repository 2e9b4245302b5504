from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from ordim import MDS
from ordim.mds import solver
from tests.simulated import likert


@pytest.mark.parametrize("failing", [0, 4])
def test_a_failed_start_is_dropped_and_counted(monkeypatch, failing):
    frame, descend, calls = likert(12), solver.descend, count()
    expected = MDS(level="ratio", n_init=20).fit(frame).stress_

    def unreliable(*arguments):
        end = descend(*arguments)
        return replace(end, stress=np.nan) if next(calls) == failing else end

    monkeypatch.setattr(solver, "descend", unreliable)
    model = MDS(level="ratio", n_init=20).fit(frame)
    assert model.stress_ == pytest.approx(expected, abs=1e-5)
    assert "Dropped, as the stress was not finite: 1 start." in model.notes_


def test_the_automatic_search_goes_on_until_its_best_map_has_recurred(monkeypatch):
    frame, descend, calls = likert(12), solver.descend, count()

    def unlucky(*arguments):
        """The first round has 80 starts and 30 shakes, of which only one ends well."""
        end = descend(*arguments)
        return replace(end, stress=end.stress + 0.1) if 0 < next(calls) < 110 else end

    expected = MDS(level="ratio").fit(frame)
    monkeypatch.setattr(solver, "descend", unlucky)
    model = MDS(level="ratio").fit(frame)
    assert [each.summary()["Search"]["Starts"].item() for each in (expected, model)] == [80, 160]
    assert model.notes_ == []
    assert model.stress_ == pytest.approx(expected.stress_, abs=1e-5)
