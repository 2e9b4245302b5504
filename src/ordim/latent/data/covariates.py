"""Covariates of class membership: from a table to the columns of a regression."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import field, replace
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.people import SMALLEST_GROUP
from ordim.core.stored import record
from ordim.core.text import listed, number
from ordim.survey.columns.background import without_no_answer_codes

MAX_LEVELS = 50
OTHER = "(other)"
# So many people who leave a covariate blank are enough to tell whether their classes differ.
_FEWEST_BLANKS = 25


@record("Covariate")
class CovariateCoding:
    """A number from `low` to `high`, or a category whose first level is the reference.

    A last level named `OTHER` pools the rare and the new ones.
    `means` holds the average of each of its terms in the fit. Where the people who left it blank have a
    term of their own, `blank_share` is their share. `labels` holds the file's label for each code, and
    `points` the numbers for which any labels stand.
    """

    name: str
    means: Floats
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 1.0
    blank_share: float = 0.0
    labels: Mapping[float, str] = field(default_factory=dict)
    points: Mapping[str, float] = field(default_factory=dict)

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels[1:]] or [self.name]


def all_terms(covariates: Sequence[CovariateCoding]) -> list[str]:
    """The terms after the constant: the covariates' own, then those for leaving one blank."""
    blanks = [f"{each.name}: (blank)" for each in covariates if each.blank_share]
    return [term for each in covariates for term in each.terms] + blanks


def term_means(covariates: Sequence[CovariateCoding]) -> Floats:
    blanks = [each.blank_share for each in covariates if each.blank_share]
    return np.concatenate([*(each.means for each in covariates), blanks])


def term_slices(covariates: Sequence[CovariateCoding]) -> list[slice]:
    """The columns of each covariate's own terms, where the constant is the first."""
    return [
        slice(*ends) for ends in pairwise(accumulate((len(each.means) for each in covariates), initial=1))
    ]


def without_lone_categories(frame: pd.DataFrame, counts: Floats) -> tuple[pd.DataFrame, list[Note]]:
    """With blanks for the rare categories that are too few to show even when they are pooled."""
    frame, names = frame.copy(deep=False), []
    for name, column in frame.items():
        if not _is_number(column.dropna()) and column.dtype.kind not in "mM":
            codes = pd.factorize(column)[0] + 1
            is_rare = (np.bincount(codes, counts) < SMALLEST_GROUP)[codes] & (codes > 0)
            if 0 < counts[is_rare].sum() < SMALLEST_GROUP:
                frame[name] = column.mask(is_rare)
                names.append(name)
    text = (
        f"In {listed(names)}, the rarest categories have under {SMALLEST_GROUP} respondents in all, and "
        "count as blank."
    )
    return frame, [Note("rare-categories", text)] * bool(names)


def describe(frame: pd.DataFrame, weights: Floats, counts: Floats) -> tuple[CovariateCoding, ...]:
    """The covariates in a table. Text, booleans and categoricals are categories."""
    given = frame.notna().to_numpy()
    if not given.all():
        _check_overlap(list(frame.columns), (given.T * counts) @ given)
    covariates = [
        _described(column[rows], weights[rows], counts[rows])
        for (_, column), rows in zip(frame.items(), given.T, strict=True)
    ]
    if not len(candidates := np.flatnonzero(counts @ ~given >= _FEWEST_BLANKS)):
        return tuple(covariates)
    # A term for blanks must set enough people apart, beyond what the other terms do.
    centred = np.nan_to_num(regressors(frame, covariates)[0] - np.append(0.0, term_means(covariates)))
    for j in candidates:
        wider = np.column_stack([centred, ~given[:, j]])
        if _own_parts(wider * np.sqrt(counts)[:, None])[-1] ** 2 >= _FEWEST_BLANKS / 2:
            share = float(np.average(~given[:, j], weights=weights))
            centred, covariates[j] = wider, replace(covariates[j], blank_share=share)
    return tuple(covariates)


def coding_notes(frame: pd.DataFrame, covariates: Sequence[CovariateCoding], counts: Floats) -> list[Note]:
    notes = []
    if pooled := [covariate.name for covariate in covariates if OTHER in covariate.levels]:
        rare = f"the categories of fewer than {SMALLEST_GROUP} respondents"
        notes.append(Note("pooled-categories", f"In {listed(pooled)}, {rare} are pooled as {OTHER}."))
    n_blank = zip(frame.columns, counts @ frame.isna().to_numpy(), strict=True)
    if blanks := [f"{name} ({count:,.0f})" for name, count in n_blank if count]:
        text = (
            f"Some respondents left a covariate blank: {listed(blanks)}. They are in the fit, with each "
            "blank integrated out given their other covariates."
        )
        notes.append(Note("blank-covariates", text))
    return notes


def _check_overlap(names: Sequence[str], together: Floats) -> None:
    """`together` counts the respondents who gave each two covariates."""
    if len(rare := np.flatnonzero(np.diag(together) < SMALLEST_GROUP)):
        raise InputError(
            f"Fewer than {SMALLEST_GROUP} respondents gave the covariate {names[rare[0]]}. Leave it out."
        )
    if len(apart := np.argwhere(together < SMALLEST_GROUP)):
        raise InputError(
            f"Fewer than {SMALLEST_GROUP} respondents gave both {listed(names[j] for j in apart[0])}, so "
            "their effects cannot be told apart. Leave one of them out."
        )


def _described(column: pd.Series, weights: Floats, counts: Floats) -> CovariateCoding:
    """`column` has no blanks."""
    name = str(column.name)
    if column.dtype.kind in "mM":
        raise InputError(f"The covariate {name} holds dates or times. Turn it into a number.")
    if column.nunique() < 2:
        raise InputError(f"The covariate {name} does not vary among the respondents. Leave it out.")
    if _is_number(column):
        values = _numbers(column)
        mean = np.average(values, weights=weights, keepdims=True)
        return CovariateCoding(name, mean, low=float(values.min()), high=float(values.max()))
    codes, levels = pd.factorize(column, sort=True)
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"The covariate {name} has {len(levels)} categories, and at most {MAX_LEVELS} are taken. "
            "Group them, or make it a number."
        )
    shares = np.bincount(codes, weights) / weights.sum()
    common = np.bincount(codes, counts) >= SMALLEST_GROUP
    if not common.any():
        raise InputError(
            f"No category of the covariate {name} has {SMALLEST_GROUP} respondents. Leave it out."
        )
    words = tuple(map(_wording, levels[common]))
    if not common.all():
        words, shares = (*words, OTHER), np.append(shares[common], shares[~common].sum())
    return CovariateCoding(name, shares[1:], words)


def regressors(frame: pd.DataFrame, covariates: Sequence[CovariateCoding]) -> tuple[Floats, list[Note]]:
    """Rows × terms after a column of ones, and notes. A blank or an unknown category gives NaN."""
    if absent := [each.name for each in covariates if each.name not in frame.columns]:
        raise InputError(f"The model needs the covariates {listed(absent)}, which the new ones lack.")
    columns: list[Floats] = [np.ones((len(frame), 1))]
    notes = []
    for covariate in covariates:
        if not covariate.levels:
            columns.append(_numbers(frame[covariate.name])[:, None])
            continue
        codes, seen = pd.factorize(frame[covariate.name])
        words = [_wording(value) for value in seen]
        places = pd.Index(covariate.levels).get_indexer(words)
        if covariate.levels[-1] == OTHER:
            places[places < 0] = len(covariate.levels) - 1
        if unknown := [repr(word) for word, place in zip(words, places, strict=True) if place < 0]:
            text = f"{covariate.name}: {listed(unknown)} did not occur in the fit, and counts as blank."
            notes.append(caution("new-categories", text))
        # The last row, where the code of a blank points, is NaN.
        dummies = np.vstack([np.eye(len(covariate.levels))[:, 1:], np.full(len(covariate.means), np.nan)])
        columns.append(dummies[np.append(places, -1)[codes]])
    owns = zip(covariates, columns[1:], strict=True)
    columns += [1.0 * np.isnan(own[:, :1]) for each, own in owns if each.blank_share]
    return np.hstack(columns), notes


def new_regressors(
    frame: pd.DataFrame, covariates: Sequence[CovariateCoding], unasked: Collection[Hashable]
) -> tuple[Floats, list[Note]]:
    """Those of people to score. Nobody chose to leave an `unasked` covariate blank."""
    ranges = {each.name: (each.low, each.high) for each in covariates if not each.levels}
    frame, notes = without_no_answer_codes(frame, ranges)
    columns, unknown = regressors(frame, covariates)
    marked = [each for each in covariates if each.blank_share]
    for k, each in enumerate(marked, -len(marked)):
        if each.name in unasked:
            columns[:, k] = each.blank_share
    return columns, notes + unknown


def standardiser(columns: Floats, weights: Floats, terms: Sequence[str]) -> Floats:
    """The matrix that gives each column after the ones mean 0 and variance 1. Refuses collinear ones."""
    given = weights @ ~np.isnan(columns[:, 1:])
    means = weights @ np.nan_to_num(columns[:, 1:]) / given
    centred = np.nan_to_num(columns[:, 1:] - means) * np.sqrt(weights[:, None] / given)
    scales = np.linalg.norm(centred, axis=0)
    if redundant := [
        term for term, part in zip(terms, _own_parts(centred / scales), strict=True) if part < 1e-6
    ]:
        raise InputError(
            f"The covariate {redundant[0]} follows from the ones before it. Leave one of them out."
        )
    matrix = np.diag(np.append(1.0, 1 / scales))
    matrix[0, 1:] = -means / scales
    return matrix


def _own_parts(columns: Floats) -> Floats:
    """The length of what the columns before it leave of each."""
    parts = np.zeros(columns.shape[1])
    parts[: len(columns)] = np.abs(np.diag(np.linalg.qr(columns, mode="r")))
    return parts


def _is_number(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "boolean":
        return False
    return bool(pd.to_numeric(column, errors="coerce").notna().all())


def _numbers(column: pd.Series) -> Floats:
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values) & column.notna().to_numpy())):
        raise InputError(
            f"The covariate {column.name} is {column.iloc[bad[0]]}, and must be a number or blank."
        )
    return values


def _wording(value: object) -> str:
    return number(value) if isinstance(value, float) else str(value)
