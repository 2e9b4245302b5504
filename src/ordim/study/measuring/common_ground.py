"""The groups, items and answers on which groups can be compared, and notes on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError
from ordim.core.moments import pearson_moments
from ordim.core.notes import Note, caution
from ordim.core.text import counted, listed
from ordim.factor.confirmatory.invariance import less_the_others
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.correlations import coarsened, coarsening, merged
from ordim.measures.polychoric import person_weight
from ordim.study.groups import Groups
from ordim.study.measuring.keying import KeyedScales

FEWEST_PEOPLE, FEW_PEOPLE, FEWEST_CLUSTERS = 50, 200, 5
# An item is coded backwards in a group if its item-rest correlations pass this, and 3 errors, on both sides.
_BACKWARDS = 0.25


@dataclass(frozen=True, eq=False)
class CommonGround:
    """The rows and items of the model, with only categories that every group used.

    Attributes
    ----------
    groups, names, codes
        The groups' numbers among all the groups, their names, and each row's index into those.
    first, means
        Before any answers were merged: the first group's, and the means as groups × items.
    hidden_sizes, hidden_p
        Groups × items: the gap that merging hides, in the item's standard deviations, and that gap's p.
    lost, backwards
        The items that are left out, as a group has too few different answers, or runs the other way.
    """

    answers: Answers
    spec: Specification
    groups: Ints
    names: list[str]
    codes: Ints
    first: Answers
    means: Floats
    hidden_sizes: Floats
    hidden_p: Floats
    lost: list[str]
    backwards: list[str]


def common_ground(keyed: KeyedScales, groups: Groups, notes: list[Note]) -> CommonGround:
    """Raises `FitError` if there is none. It adds to the `notes` in either case."""
    large = _large_groups(keyed.answers, groups, notes)
    inside, names = np.isin(groups.codes, large), [groups.names[g] for g in large]
    answers, codes = keyed.answers.take(inside).compact(), np.searchsorted(large, groups.codes[inside])
    parts = [answers.take(codes == g) for g in range(len(names))]
    margins = [np.array(own) for own in zip(*(part.margins() for part in parts), strict=True)]
    tables, unused, lost = [], [], {}
    for item, own, coarse in zip(answers.items, margins, coarsening(answers), strict=True):
        sums = _summed(own, coarse)
        tables.append(_shared_categories(sums)[coarse])
        if item.size > 1 and not tables[-1].any():
            lost[item.name] = f"{item.name} in {names[np.count_nonzero(sums, axis=1).argmin()]}"
        else:
            wording = np.array(item.categories)[np.unique(coarse, return_index=True)[1]].tolist()
            unused += [f"{wording[c]!r} to {item.name} in {names[g]}" for g, c in np.argwhere(sums == 0)]
    backwards = _backwards(keyed, parts, names)
    texts = {
        "merged-answers": (
            "An answer that a group never gave was merged with its neighbour in all the groups",
            unused,
        ),
        "item-not-compared": (
            "Not tested, as a group gave it too few different answers, or none",
            lost.values(),
        ),
        "coded-backwards": (
            "Not tested, as it runs the other way in a group. Check its coding",
            backwards.values(),
        ),
    }
    notes += [caution(code, f"{text}: {listed(which)}.") for code, (text, which) in texts.items() if which]
    usable = [
        name
        for name, table in zip(answers.names, tables, strict=True)
        if table.any() and name not in backwards
    ]
    spec = keyed.spec.on(usable, fewest=2)
    if untested := listed(name for name in keyed.names if name not in spec.scales):
        text = f"A test of invariance needs two items in a scale, so there is none for {untested}."
        if not spec.scales:
            raise FitError(text)
        notes.append(caution("scale-not-compared", text))
    columns, unit = (
        [answers.names.index(name) for name in spec.items],
        person_weight(answers),
    )
    means = np.column_stack([margins[j] @ answers.items[j].values / margins[j].sum(axis=1) for j in columns])
    sizes, p_values = np.array(
        [_hidden(answers.items[j].values, margins[j] / unit, tables[j]) for j in columns]
    ).transpose(1, 2, 0)
    answers = merged(answers, tables).select(columns)
    rows, first = answers.informative, coarsened(parts[0].select(columns).compact())
    return CommonGround(
        answers.take(rows),
        spec,
        large,
        names,
        codes[rows],
        first,
        means,
        sizes,
        p_values,
        list(lost),
        list(backwards),
    )


def _large_groups(answers: Answers, groups: Groups, notes: list[Note]) -> Ints:
    inside, n_groups = (groups.codes >= 0) & answers.informative, len(groups.names)
    sizes, codes = np.bincount(groups.codes[inside], answers.counts[inside], n_groups), groups.codes[inside]
    is_large, needed = sizes >= FEWEST_PEOPLE, f"{FEWEST_PEOPLE} respondents"
    if answers.design and answers.design.clusters is not None:
        present = np.unique(answers.design.clusters[inside] * n_groups + codes) % n_groups
        is_large &= np.bincount(present, minlength=n_groups) >= FEWEST_CLUSTERS
        needed += f" in {FEWEST_CLUSTERS} clusters"
    shown = np.array(
        [f"{name} ({counted(n, 'respondent')})" for name, n in zip(groups.names, sizes, strict=True)]
    )
    too_small = (
        f"Too small for a test of invariance, which needs {needed} in a group: {listed(shown[~is_large])}."
    )
    if is_large.sum() < 2:
        raise FitError(too_small)
    notes += [caution("group-too-small", too_small)] * (not is_large.all())
    if few := listed(shown[is_large & (sizes < FEW_PEOPLE)]):
        text = f"Among fewer than {FEW_PEOPLE} people, only a large bias can show: {few}."
        notes.append(caution("weak-invariance-test", text))
    return np.flatnonzero(is_large)


def _backwards(keyed: KeyedScales, parts: Sequence[Answers], names: Sequence[str]) -> dict[str, str]:
    """The items that clearly go with the rest of their scale in one group, and against it in another."""
    keys, clear = np.sign(keyed.slopes), []
    together = (keys @ keys.T) * (1 - np.eye(len(keys))) * (np.abs(keys) @ (np.abs(keys).sum(axis=0) > 2) > 0)
    for part in parts:
        asked = np.flatnonzero([np.count_nonzero(margin) > 1 for margin in part.margins()])
        moments, own = pearson_moments(part.select(asked)), together[np.ix_(asked, asked)]
        correlations, signs = np.nan_to_num(moments.correlations), np.zeros(len(keys))
        rest = np.sum(correlations * own, axis=1) / np.sqrt(
            np.maximum(np.sum(own @ correlations * own, axis=1), 1.0)
        )
        signs[asked] = np.sign(rest) * (
            np.abs(rest) > np.maximum(_BACKWARDS, 3 / np.sqrt(np.diag(moments.n_shared)))
        )
        clear.append(signs)
    found = zip(keyed.answers.names, np.array(clear).T, strict=True)
    return {item: f"{item} in {listed(np.array(names)[own < 0])}" for item, own in found if np.ptp(own) == 2}


def _summed(margins: Floats, table: Ints) -> Floats:
    """Groups × the categories that the `table` gives."""
    return np.add.reduceat(margins, np.unique(table, return_index=True)[1], axis=1)


def _shared_categories(margins: Floats) -> Ints:
    """Each category's new code. The rarest that a group lacks joins its rarer neighbour, and so on."""
    table = np.arange(margins.shape[1])
    while table.any() and not (sums := _summed(margins, table)).all():
        totals = sums.sum(axis=0)
        lacking = np.where(sums.all(axis=0), np.inf, totals).argmin()
        below, _, above = np.pad(totals, 1, constant_values=np.inf)[lacking : lacking + 3]
        table -= table >= lacking + (above < below)
    return table


def _hidden(values: Floats, margins: Floats, table: Ints) -> tuple[Floats, Floats]:
    """For each group, the size and the p of its gap from the others within merged categories."""
    everybody, n = margins.sum(axis=0), margins.sum(axis=1)
    within = values - (np.bincount(table, everybody * values) / np.bincount(table, everybody))[table]
    gaps = np.abs(less_the_others(n) @ (margins @ within / n))
    errors = np.sqrt(np.average(within**2, weights=everybody) * (1 / n + 1 / (n.sum() - n))) + 1e-9
    return gaps / np.sqrt(np.cov(values, aweights=everybody, ddof=0)), 2 * ndtr(-gaps / errors)
