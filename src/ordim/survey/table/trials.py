"""Previews, tests and spam, which a survey tool marks in a column of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.notes import Note
from ordim.core.text import counted, listed
from ordim.survey.formats.contents import DataTable

Trials = dict[int, str]
"""The kind of each row that is a trial, by its position."""

_QUALTRICS_OWN = {"responseid", "responseset", "recordeddate", "distributionchannel", "durationinseconds"}
_QUALTRICS = {*_QUALTRICS_OWN, "startdate", "enddate", "ipaddress", "progress", "finished", "userlanguage"}
_STATUS_WORDS = {"surveypreview": "preview", "offlinesurveypreview": "preview", "surveytest": "test"}
_STATUS_CODES = {"1": "preview", "17": "preview", "2": "test"} | dict.fromkeys(("8", "9", "12", "40"), "spam")
_TRUE_STATUS_CODES = {"0", "4", "16", "32", "48", "132", "256"}
_SPAM_WORDS = dict.fromkeys(("spam", "surveypreviewspam", "importedspam", "exspam"), "spam")
_CHANNELS = {"preview": "preview", "test": "test"}
_SOSCI_MODES = {"pretest": "pretest", "orgtest": "test", "admin": "preview", "debug": "preview"}
_UNIPARK_TESTERS = dict.fromkeys(("1", "tester", "yes", "ja"), "test")


def find_trials(table: DataTable) -> Trials:
    """A column is believed only among the other columns of its tool."""
    trials: Trials = {}
    for name, known, has_codes in _marking_columns(table):
        cells, values = pd.factorize(table.data[name])
        labels = table.variables[name].value_labels
        texts = [_key(str(value).removesuffix(".0")) for value in values]
        # Qualtrics's codes count if the column has no others. Their labels may be in any language.
        if has_codes and set(filter(str.isdecimal, texts)) <= {*_STATUS_CODES, *_TRUE_STATUS_CODES}:
            known = known | _STATUS_CODES
        worded = (known.get(_key(labels.get(value, "")), "") for value in values)
        kinds = [known.get(text, kind) for text, kind in zip(texts, worded, strict=True)]
        marked = np.flatnonzero(np.array([*map(bool, kinds), False])[cells])
        trials = {int(k): kinds[cells[k]] for k in marked} | trials
    return trials


def with_trials(table: DataTable, trials: Trials) -> DataTable:
    """The table with its trial rows marked and counted, unless nobody else is in it."""
    if not trials:
        return table
    counts = Counter(trials.values())
    kinds = listed(counted(n, "spam response" if kind == "spam" else kind) for kind, n in counts.items())
    if len(trials) == len(table.data):
        note = f"The survey tool marks every row as a trial ({kinds}), so none is left out."
        return replace(table, notes=(*table.notes, Note("only-trials", note)))
    note = f"Left out {counted(len(trials), 'row')} that the survey tool marks as no real response: {kinds}."
    return replace(table, notes=(*table.notes, Note("trials", note)), trial_rows=tuple(sorted(trials)))


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _marking_columns(table: DataTable) -> Iterator[tuple[str, dict[str, str], bool]]:
    """The columns that mark trials, each with the kinds by their words, and whether it may have codes."""
    keys = [
        # Older Qualtrics files name their own columns V1 to V10, and say in the second row what they are.
        _key(each.label if re.fullmatch(r"V\d\d?", each.heading) else each.heading[:40])
        for each in table.variables.values()
    ]
    present = set(keys)
    is_qualtrics = bool(present & _QUALTRICS_OWN) and len(present & _QUALTRICS) >= 3
    is_sosci = "questnnr" in present or {"case", "started"} <= present
    for j, (name, key) in enumerate(zip(table.variables, keys, strict=True)):
        if key in ("status", "responsetype"):
            in_place = is_qualtrics and {*keys[max(j - 1, 0) : j], *keys[j + 1 : j + 2]} <= _QUALTRICS
            yield name, _STATUS_WORDS | (_SPAM_WORDS if in_place else {}), in_place
        elif key == "distributionchannel" and is_qualtrics:
            yield name, _CHANNELS, False
        elif key == "mode" and is_sosci:
            yield name, _SOSCI_MODES, False
        elif key == "tester" and present & {"lfdn", "externallfdn", "dispcode"}:
            yield name, _UNIPARK_TESTERS, False
