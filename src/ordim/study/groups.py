"""Groups of respondents: who is in them, and their mean scores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Ints
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import counted, listed, number
from ordim.methods import Method
from ordim.study.means import means_by_group
from ordim.study.trials import MethodFit

MOST_GROUPS = 50
_LONGEST_TITLE = 60
_BANDS = re.compile(r"(.+):((?: *-?\d+(?:\.\d+)? *,)* *-?\d+(?:\.\d+)? *)")


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of one column. `codes` holds each row's index into `names`, or -1."""

    column: str
    names: Sequence[str]
    codes: Ints
    notes: Sequence[Note]
    label: str = ""

    @property
    def title(self) -> str:
        """What a report calls the column: its label if that is short, and in quotes if it is a question."""
        words = self.label if 0 < len(self.label) <= _LONGEST_TITLE else self.column
        return f"“{words}”" if words.count(" ") > 2 or words.endswith("?") else words

    def in_words(self, name: str) -> str:
        """What a sentence calls a group. A bare number needs its column, as in "gender 2"."""
        return name if any(map(str.isalpha, name)) else f"{self.title} {name}"

    def led_by(self, name: str) -> "Groups":
        if name not in self.names:
            raise InputError(
                f"`reference` is {name!r}, and the groups of {self.column} are {listed(self.names, 50)}."
            )
        order = sorted(range(len(self.names)), key=lambda k: self.names[k] != name)
        codes = np.append(np.argsort(order), -1)[self.codes]
        return replace(self, names=[self.names[k] for k in order], codes=codes)


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """One method's means by score and group."""

    groups: Groups
    method: Method
    means: pd.DataFrame
    notes: Sequence[Note]
    maps: Sequence[Chart] = ()


def find_groups(column: pd.Series, answers: Answers, cuts: Sequence[float] = ()) -> Groups:
    """The groups that are large enough to show. `column` has one value for each row of `answers`."""
    column, notes = _banded(column, cuts, answers)
    values = pd.Categorical(column)
    codes = np.where(answers.informative, values.codes, -1).astype(np.int64)
    sizes = np.bincount(codes + 1, answers.counts * answers.informative, len(values.categories) + 1)
    shown = np.flatnonzero(sizes[1:] >= SMALLEST_GROUP)
    present = np.unique(values.codes[values.codes >= 0])
    empty = listed(values.categories[present[sizes[1:][present] == 0]][:1]) if len(shown) < 2 else ""
    cause = f" Nobody in {empty} has both an answer and a weight above 0." * bool(empty)
    if not 2 <= len(shown) <= MOST_GROUPS:
        raise InputError(
            f"{column.name} has {counted(len(shown), 'group')} of {SMALLEST_GROUP} or more respondents, "
            f"and a comparison of groups needs 2 to {MOST_GROUPS}.{cause}"
        )
    if sizes[0]:
        notes.append(
            Note("no-group", f"In no group, as {column.name} is missing: {counted(sizes[0], 'respondent')}.")
        )
    if hidden := np.delete(sizes[1:], shown).sum():
        text = (
            f"Not shown, as their groups have fewer than {SMALLEST_GROUP}: {counted(hidden, 'respondent')}."
        )
        notes.append(Note("small-groups", text))
    renumbered = np.full(len(sizes), -1)
    renumbered[shown] = np.arange(len(shown))
    names = [number(name) if isinstance(name, float) else str(name) for name in values.categories[shown]]
    return Groups(str(column.name), names, renumbered[codes], notes)


def split_bands(by: str) -> tuple[str, list[float]]:
    """The column of "age:30,50", and the numbers at which it is to be cut."""
    found = _BANDS.fullmatch(by)
    return (found[1].strip(), sorted({float(cut) for cut in found[2].split(",")})) if found else (by, [])


def _banded(column: pd.Series, cuts: Sequence[float], answers: Answers) -> tuple[pd.Series, list[Note]]:
    """A column of numbers in bands: as asked, or in thirds if it has too many values."""
    is_number, notes = pd.api.types.is_numeric_dtype(column), []
    if cuts and not is_number:
        raise InputError(f"{column.name} holds labels or words, and only numbers can be cut into bands.")
    values = np.sort(column[answers.informative].dropna().to_numpy(float)) if is_number else np.empty(0)
    n_distinct = len(np.unique(values))
    are_ids = n_distinct == len(values) and not np.any(values % 1)
    if not cuts and n_distinct > MOST_GROUPS and not are_ids:
        cuts = sorted(set(values[[len(values) // 3, 2 * len(values) // 3]].tolist()))
        example = f'`by="{column.name}:{",".join(map(number, cuts))}"`'
        text = f"{column.name} has too many values for groups, so it was cut into thirds, as by {example}."
        notes.append(Note("cut-into-bands", text))
    if not cuts:
        return column, notes
    ends = list(map(number, cuts))
    names = [f"under {ends[0]}", *(f"{a} to under {b}" for a, b in pairwise(ends)), f"{ends[-1]} and over"]
    return pd.cut(column.astype(float), [-np.inf, *cuts, np.inf], right=False, labels=names), notes


def compare_groups(groups: Groups, answers: Answers, fit: MethodFit) -> GroupComparison:
    """The mean of a class's posteriors is its share. The scores are taken as given."""
    scores = pd.DataFrame(fit.scores, columns=fit.score_names, copy=False)
    means, notes = means_by_group(scores, groups.codes, groups.names, answers.weights, answers)
    means = means.assign(n=means["n"].round().astype(int)).rename(
        columns={"standard_error": "standard error"}
    )
    if fit.model.kind.are_posteriors:
        means[["low", "high"]] = means[["low", "high"]].clip(0.0, 1.0)
    return GroupComparison(groups, fit.method, means, [*groups.notes, *notes])
