"""Groups of respondents: their mean scores, and how alike their loadings are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.text import counted, number
from ordim.measures.procrustes import congruence
from ordim.methods import METHODS, Method
from ordim.study.means import means_by_group
from ordim.study.trials import FAILURES, MethodFit, Trial, reason

MOST_GROUPS = 50
SMALLEST_GROUP = 5
"""The name and means of a smaller group could point to a person."""


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of one column. `codes` holds each row's index into `names`, or -1."""

    column: str
    names: Sequence[str]
    codes: Ints
    notes: Sequence[Note]


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """One method's means by score and group, and the congruence by group and dimension."""

    method: Method
    means: pd.DataFrame
    congruence: pd.DataFrame | None
    notes: Sequence[Note]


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


def compare_groups(
    groups: Groups, answers: Answers, fit: MethodFit, *, centered: bool, loadings: bool = True
) -> GroupComparison:
    """The mean of a class's posteriors is its share. The scores are taken as given."""
    scores = pd.DataFrame(fit.scores, columns=fit.score_names, copy=False)
    means, notes = means_by_group(scores, groups.codes, groups.names, answers.weights, answers)
    means = means.assign(n=means["n"].round().astype(int)).rename(
        columns={"standard_error": "standard error"}
    )
    if fit.model.kind.are_posteriors:
        means[["low", "high"]] = means[["low", "high"]].clip(0.0, 1.0)
    table, more = _congruence(groups, answers, fit, centered) if loadings else (None, [])
    return GroupComparison(fit.method, means, table, [*groups.notes, *notes, *more])


def _congruence(
    groups: Groups, answers: Answers, fit: MethodFit, centered: bool
) -> tuple[pd.DataFrame, list[Note]]:
    """Tucker's congruence of each group's own loadings with everybody's, and notes.

    A method without loadings is represented by principal components of as many dimensions.
    """
    model, notes = fit.model, []
    if model.result_.signed_loadings is None or model.result_.signed_loadings.empty:
        n_dimensions = int(np.clip(fit.n_dimensions, 1, np.sum(answers.sizes > 1)))
        model = Trial(METHODS["pca"], n_dimensions, 0, centered).estimator().fit(answers)
        text = f"{fit.method.name} has no loadings, so the congruence is that of principal components."
        notes.append(Note("congruence-of-components", text))
    everybody = model.result_.signed_loadings
    table = pd.DataFrame(np.nan, pd.Index(groups.names, name="group"), list(model.get_feature_names_out()))
    for code, name in enumerate(groups.names):
        try:
            # Only the estimates are compared, so a group's own fit needs no design.
            members = replace(answers.take(groups.codes == code), design=None)
            own = clone(model).fit(members).result_.signed_loadings
        except FAILURES as error:
            notes.append(
                caution("group-not-fitted", f"The group {name} has no loadings of its own. {reason(error)}")
            )
        else:
            shared: Floats = own.reindex(everybody.index).fillna(0.0).to_numpy()
            table.loc[name] = congruence(shared, everybody.to_numpy())
    return table, notes
