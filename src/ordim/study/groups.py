"""Groups of respondents: their mean scores, and how alike their loadings are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from ordim.catpca.estimator import CATPCA
from ordim.catpca.tables import signed_items
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.text import counted, number
from ordim.estimator import Reducer
from ordim.factor.pca import PCA
from ordim.measures.procrustes import congruence
from ordim.study.centering import Centered, is_without_level, unwrapped
from ordim.study.methods import Method
from ordim.study.ranking import LEVEL
from ordim.study.trials import FAILURES, Fitted, reason

MOST_GROUPS = 50
SMALLEST_GROUP = 5
"""The name and means of a smaller group could point to a person."""


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of one column. `codes` holds each row's index into `names`, or -1."""

    column: str
    names: Sequence[str]
    codes: Ints
    notes: Sequence[str]


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """One method's means by score and group, and the congruence by group and dimension."""

    method: Method
    means: pd.DataFrame
    congruence: pd.DataFrame | None
    notes: Sequence[str]


def find_groups(column: pd.Series, answers: Answers) -> Groups:
    """The groups that are large enough to show. `column` has one value for each row of `answers`."""
    values = pd.Categorical(column)
    codes = np.where(answers.informative, values.codes, -1).astype(np.int64)
    sizes = np.bincount(codes + 1, answers.counts * answers.informative, len(values.categories) + 1)
    shown = np.flatnonzero(sizes[1:] >= SMALLEST_GROUP)
    if not 2 <= len(shown) <= MOST_GROUPS:
        raise InputError(
            f"{column.name} has {counted(len(shown), 'group')} of {SMALLEST_GROUP} or more respondents, "
            f"and a comparison of groups needs 2 to {MOST_GROUPS}."
        )
    notes = []
    if sizes[0]:
        notes.append(f"In no group, as {column.name} is missing: {counted(sizes[0], 'respondent')}.")
    if hidden := np.delete(sizes[1:], shown).sum():
        notes.append(
            f"Not shown, as their groups have fewer than {SMALLEST_GROUP}: {counted(hidden, 'respondent')}."
        )
    renumbered = np.full(len(sizes), -1)
    renumbered[shown] = np.arange(len(shown))
    names = [number(name) if isinstance(name, float) else str(name) for name in values.categories[shown]]
    return Groups(str(column.name), names, renumbered[codes], notes)


def compare_groups(
    groups: Groups, answers: Answers, fit: Fitted, *, loadings: bool = True
) -> GroupComparison:
    table, notes = _congruence(groups, answers, fit) if loadings else (None, [])
    return GroupComparison(fit.method, _means(groups, answers, fit), table, [*groups.notes, *notes])


def _means(groups: Groups, answers: Answers, fit: Fitted) -> pd.DataFrame:
    """Each group's weighted mean of each score, with a t interval from the sandwich error.

    The mean of a class's posteriors is its share. The scores are taken as given.
    """
    parts = {}
    for code, name in enumerate(groups.names):
        rows = np.flatnonzero((groups.codes == code) & ~np.isnan(fit.scores[:, 0]))
        counts, shares = answers.counts[rows], answers.weights[rows] / answers.weights[rows].sum()
        n = counts.sum()
        mean = shares @ fit.scores[rows]
        error = np.sqrt(shares**2 / counts @ (fit.scores[rows] - mean) ** 2 * n / max(n - 1, 1))
        reach = stats.t.ppf((1 + LEVEL) / 2, n - 1) * error
        bounds = (0.0, 1.0) if fit.method.kind == "classes" else (-np.inf, np.inf)
        low, high = np.clip([mean - reach, mean + reach], *bounds)
        columns = {"n": round(n), "mean": mean, "standard error": error, "low": low, "high": high}
        parts[name] = pd.DataFrame(columns, index=fit.score_names)
    table = pd.concat(parts, names=["group", "score"]).swaplevel()
    return table.loc[fit.score_names]


def _congruence(groups: Groups, answers: Answers, fit: Fitted) -> tuple[pd.DataFrame, list[str]]:
    """Tucker's congruence of each group's own loadings with everybody's, and notes.

    A method without loadings is represented by principal components of as many dimensions.
    """
    model, notes = fit.model, []
    if _loadings(model).empty:
        n_dimensions = model.n_scores_ - (fit.method.kind == "classes")
        stand_in = PCA(n_components=int(np.clip(n_dimensions, 1, np.sum(answers.sizes > 1))))
        model = (Centered(stand_in) if is_without_level(model) else stand_in).fit(answers)
        notes.append(f"{fit.method.name} has no loadings, so the congruence is that of principal components.")
    everybody = _loadings(model)
    table = pd.DataFrame(np.nan, pd.Index(groups.names, name="group"), list(model.get_feature_names_out()))
    for code, name in enumerate(groups.names):
        try:
            own = _loadings(clone(model).fit(answers.take(groups.codes == code)))
        except FAILURES as error:
            notes.append(f"The group {name} has no loadings of its own. {reason(error)}")
        else:
            shared: Floats = own.reindex(everybody.index).fillna(0.0).to_numpy()
            table.loc[name] = congruence(shared, everybody.to_numpy())
    return table, notes


def _loadings(model: Reducer) -> pd.DataFrame:
    """The signed loadings, which may be none."""
    model = unwrapped(model)
    loadings = pd.DataFrame(getattr(model, "loadings_", None))
    return loadings.iloc[signed_items(model)] if isinstance(model, CATPCA) else loadings
