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
