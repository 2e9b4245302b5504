"""Reading leaves the process as it was, stops when told to, and gives notes that a program can tell apart."""

import csv
import locale
import os
import random
import sys
import time
import warnings
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pytest

from ordim import read_survey
from ordim.api.inspection import inspect_survey
from ordim.cli.flags import spelling
from ordim.core.cancelling import cancelled_by
from ordim.core.errors import Cancelled, OrdimWarning
from ordim.core.notes import caution, muted
from ordim.survey.formats.partitions import warn_from_worker
from ordim.survey.options import Reading
from ordim.survey.writing.scores import SUFFIXES, write_with_scores

NOTE = caution("some-code", "Some words.")


def settings():
    return (
        csv.field_size_limit(),
        list(warnings.filters),
        locale.setlocale(locale.LC_ALL),
        dict(os.environ),
        Path.cwd(),
        sys.getrecursionlimit(),
        random.getstate(),
        np.random.get_bit_generator().state["state"]["pos"],
        np.geterr(),
    )


def test_a_long_cell_is_read_without_raising_the_limit_of_csv(write):
    limit = csv.field_size_limit()
    # The short row keeps Arrow's parser out.
    survey = read_survey(write(f"a,b,c\n1,2,{'x' * 2 * limit}\n" + "2,3\n3,1,y\n" * 9), items="a,b")
    assert len(survey.data["c"][0]) == 2 * limit and csv.field_size_limit() == limit


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_reading_and_writing_leave_the_settings_alone(spss, tmp_path, suffix):
    before, path = settings(), tmp_path / f"out{suffix}"
    notes = write_with_scores(read_survey(spss), pd.DataFrame({"score": range(60)}), path)
    assert all(note.code for note in notes + read_survey(path).notes)
    assert settings() == before


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_reading_and_writing_can_be_cancelled(spss, tmp_path, suffix):
    survey, scores, cancel = read_survey(spss), pd.DataFrame({"score": range(60)}), Event()
    write_with_scores(survey, scores, tmp_path / f"out{suffix}")
    cancel.set()
    with cancelled_by(cancel):
        with pytest.raises(Cancelled):
            read_survey(tmp_path / f"out{suffix}")
        with pytest.raises(Cancelled):
            write_with_scores(survey, scores, tmp_path / f"other{suffix}")
    assert not list(tmp_path.glob("*other*"))


def test_inspection_words_options_as_its_interface_does(codes):
    inspection = inspect_survey(codes.assign(weight=[0.5, 1.25] * 30), Reading())
    assert inspection.as_data()["notes"][-1].endswith("with `weight`.")
    assert inspection.as_data(spelling)["notes"][-1].endswith("with --weight.")


def test_a_note_is_warned_whole_unless_muted():
    with pytest.warns(OrdimWarning) as caught:
        warn_from_worker(NOTE)
        with muted():
            warn_from_worker(NOTE)
    assert [each.message.args[0].code for each in caught] == [NOTE.code]


def test_a_note_from_a_worker_reaches_the_client_whole():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options) as client, pytest.warns(OrdimWarning) as caught:
        client.submit(warn_from_worker, NOTE).result()
        deadline = time.monotonic() + 10
        while not any(each.category is OrdimWarning for each in caught) and time.monotonic() < deadline:
            time.sleep(0.05)
    note = caught.pop(OrdimWarning).message.args[0]
    assert (note, note.code, note.severity) == (NOTE, NOTE.code, "caution")
