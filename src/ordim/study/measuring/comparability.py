"""May these groups be compared on these scales?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError
from ordim.core.memory import require_memory
from ordim.core.notes import Note, caution
from ordim.core.parallel import thread_map
from ordim.core.text import counted, listed
from ordim.core.variance import critical_value
from ordim.factor.confirmatory.fitting import fit_model, require_identified, solution_notes
from ordim.factor.confirmatory.invariance import (
    STEPS,
    PartialInvariance,
    expected_answers,
    free_items,
    invariance_steps,
)
from ordim.factor.confirmatory.sample import SampleStatistics, sample_statistics
from ordim.factor.confirmatory.solver import Solution
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.confirmatory.testing import baseline_test, difference_test, fit_indices
from ordim.factor.correlations import coarsened, merged
from ordim.study.groups import Groups
from ordim.study.means import gaps_from
from ordim.study.measuring.keying import KeyedScales, modelled
from ordim.study.trials import FAILURES, reason

FEWEST_PEOPLE, FEW_PEOPLE, FEWEST_CLUSTERS = 50, 200, 5


@dataclass(frozen=True, eq=False)
class Tested:
    """The tests of invariance, on the groups and the items that allow them.

    Attributes
    ----------
    groups
        Their numbers among all the groups. The first is the reference.
    steps
        A row of fit for each of `STEPS`, and one called "partial" if any item was freed.
    items
        A row for each item and each later group.
    unsettled
        The scales in which so many items differ that it is not known which are biased.
    is_sound
        Whether every model converged to a possible solution.
    """

    groups: Ints
    spec: Specification
    sample: SampleStatistics
    steps: pd.DataFrame
    items: pd.DataFrame
    flagged: list[str]
    unsettled: list[str]
    is_sound: bool


@dataclass(frozen=True, eq=False)
class Comparability:
    """`means` has a row for each scale and group. If nothing could be `tested`, `cause` says why."""

    groups: Groups
    reference: str
    means: pd.DataFrame
    tested: Tested | None
    notes: Sequence[Note] = field(default_factory=list)
    cause: str = ""


def compare_measurement(keyed: KeyedScales, groups: Groups) -> Comparability:
    notes, tested, adjusted, cause = list(groups.notes), None, pd.DataFrame(), ""
    try:
        tested, adjusted = _test(keyed, groups, notes)
    except FAILURES as error:
        cause = reason(error)
    reference, answers = int(tested.groups[0]) if tested else 0, keyed.answers
    observed = [gaps_from(reference, own, groups.codes, answers.weights, answers) for own in keyed.scores.T]
    means = pd.concat(observed).set_axis(
        pd.MultiIndex.from_product([keyed.names, groups.names], names=["scale", "group"])
    )
    means = means.assign(n=means["n"].round().astype(int))
    if tested:
        means = means.join(adjusted)
        means.insert(
            list(means).index("adjusted_high") + 1, "adjusted_d", means["adjusted_gap"] / means["pooled_sd"]
        )
    return Comparability(
        groups, groups.names[reference], means.drop(columns="pooled_sd"), tested, notes, cause
    )


def _test(keyed: KeyedScales, groups: Groups, notes: list[Note]) -> tuple[Tested, pd.DataFrame]:
    """The tests, and the adjusted gaps. It adds to the `notes`, also if it then fails."""
    large = _large_groups(keyed.answers, groups, notes)
    names = [groups.names[g] for g in large]
    answers, codes, spec = _comparable(
        keyed, np.where(np.isin(groups.codes, large), np.searchsorted(large, groups.codes), -1), names, notes
    )
    n_parameters = len(large) * (np.sum(answers.sizes) + len(spec.scales) ** 2 / 2)
    require_memory(80 * n_parameters**2, f"Comparing {len(large)} groups", "Choose fewer items or groups.")
    sample = sample_statistics(answers, codes)
    alone = thread_map(lambda g: fit_model(sample.group(g), spec), range(len(large)))
    faults: list[Note] = []
    for name, fit in zip(names, alone, strict=True):
        try:
            if fit.converged:
                require_identified(fit, spec)
        except FitError as error:
            raise FitError(f"In the group {name}: {error}") from error
        faults += [note.prefixed(f"In the group {name}: ") for note in solution_notes(fit, spec)]
    if not all(fit.converged for fit in alone):
        raise FitError(next(note for note in faults if note.code == "not-converged"))
    fits = invariance_steps(sample, alone)
    partial = free_items(fits)
    faults = faults or [note.prefixed("Across the groups: ") for note in solution_notes(partial.fit, spec)]
    fits |= {"partial": partial.fit} if partial.freed.any() else {}
    stalled = [step for step, fit in fits.items() if not fit.converged]
    faults += [caution("not-converged", f"The step {listed(stalled)} did not converge.")] * bool(stalled)
    notes += [*sample.notes, *faults]
    shares = pd.DataFrame(keyed.shares, keyed.answers.names, keyed.names).loc[
        list(spec.items), list(spec.scales)
    ]
    items, adjusted = _differences(answers, codes, names, shares, fits["intercepts"], partial)
    items["difference"] *= [keyed.signs[name] for name in items.index.get_level_values("item")]
    differ = partial.freed | partial.stuck
    is_unsettled = (2 * (differ @ (1 * spec.pattern)) >= spec.pattern.sum(axis=0)) | (
        partial.stuck @ spec.pattern
    )
    flagged, unsettled = np.array(spec.items)[differ].tolist(), np.array(spec.scales)[is_unsettled].tolist()
    return Tested(large, spec, sample, _steps(fits), items, flagged, unsettled, not faults), adjusted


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


def _comparable(
    keyed: KeyedScales, codes: Ints, names: Sequence[str], notes: list[Note]
) -> tuple[Answers, Ints, Specification]:
    """The answers with only categories that every group used, each row's group, and the model for them."""
    answers, codes = coarsened(keyed.answers.take(codes >= 0).compact()), codes[codes >= 0]
    tables, unused, lost = [], [], []
    for item, column in zip(answers.items, answers.codes.T, strict=True):
        cells = codes * (item.size + 1) + column + 1
        margins = np.bincount(cells, answers.weights, len(names) * (item.size + 1)).reshape(len(names), -1)[
            :, 1:
        ]
        tables.append(_shared_categories(margins.astype(float)))
        if item.size > 1 and not tables[-1].any():
            lost.append(f"{item.name} in {names[np.count_nonzero(margins, axis=1).argmin()]}")
        else:
            unused += [
                f"{item.categories[c]!r} to {item.name} in {names[g]}" for g, c in np.argwhere(margins == 0)
            ]
    if unused:
        text = (
            "An answer that a group never gave was merged with its neighbour in all the groups: "
            f"{listed(unused)}."
        )
        notes.append(caution("merged-answers", text))
    answers = merged(answers, tables)
    spec = keyed.spec.on([item.name for item in answers.items if item.size > 1], fewest=2)
    if lost:
        text = f"Not tested, as a group gave it too few different answers, or none: {listed(lost)}."
        notes.append(caution("item-not-compared", text))
    if untested := listed(name for name in keyed.names if name not in spec.scales):
        text = f"A test of invariance needs two items in a scale, so there is none for {untested}."
        if not spec.scales:
            raise FitError(text)
        notes.append(caution("scale-not-compared", text))
    rows = answers.select([answers.names.index(name) for name in spec.items]).informative
    return modelled(answers, spec)[0], codes[rows], spec


def _shared_categories(margins: Floats) -> Ints:
    """Each category's new code. The rarest that a group lacks joins its rarer neighbour, and so on."""
    table = np.arange(margins.shape[1])
    while table.any():
        sums = margins @ np.eye(table.max() + 1)[table]
        if sums.all():
            break
        totals = sums.sum(axis=0)
        lacking = np.where(sums.all(axis=0), np.inf, totals).argmin()
        below, _, above = np.pad(totals, 1, constant_values=np.inf)[lacking : lacking + 3]
        table -= table >= lacking + (above < below)
    return table


def _steps(fits: dict[str, Solution]) -> pd.DataFrame:
    """Each step is tested against the one before, and the partial model against the first."""
    baseline = baseline_test(fits["configural"].sample.without_thresholds)
    looser = {**dict(zip(STEPS[1:], STEPS, strict=False)), "partial": "configural"}

    def row(step: str) -> dict[str, float]:
        figures = fit_indices(fits[step], baseline)
        if step in looser:
            test = difference_test(fits[step], fits[looser[step]])
            figures |= {"difference": test.statistic, "difference_df": test.freedom, "difference_p": test.p}
        return figures

    return pd.DataFrame(list(map(row, fits)), pd.Index(list(fits), name="step"))


def _differences(
    answers: Answers,
    codes: Ints,
    names: Sequence[str],
    shares: pd.DataFrame,
    equal: Solution,
    partial: PartialInvariance,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of the items, and of the scales' gaps once the freed items count for nothing."""
    fit, layout, sums = partial.fit, partial.fit.model.layout, shares.to_numpy()
    reach, main = critical_value(0.95, fit.sample.design_freedom), np.abs(np.sign(sums)).argmax(axis=1)

    def observed(group: int) -> Floats:
        each = zip(answers.items, answers.take(codes == group).margins(), strict=True)
        return np.array([np.average(item.values, weights=margin) for item, margin in each])

    items, scales, first = [], [], observed(0)
    for g, name in enumerate(names):
        figures = dict.fromkeys(
            ("adjusted_gap", "adjusted_low", "adjusted_high"), np.full(sums.shape[1], np.nan)
        )
        if g:
            expected, errors = expected_answers(fit, g, sums)
            gaps, left = expected @ sums, observed(g) - first - expected
            figures = dict(zip(figures, (gaps, gaps - reach * errors, gaps + reach * errors), strict=True))
            own = {
                "scale": shares.columns[main],
                "difference": left,
                "effect_on_gap": left * sums[np.arange(len(main)), main],
            }
            tests = {"size": partial.sizes, "p": partial.p_values, "flagged": partial.freed | partial.stuck}
            items.append(pd.DataFrame({"item": shares.index, "group": name, **own, **tests}))
        for prefix, each in (("latent", equal), ("adjusted_latent", fit)):
            is_known = ~layout.parts(each.unidentified[g]).means
            figures[f"{prefix}_mean"] = np.where(is_known, layout.parts(each.model.values[g]).means, np.nan)
            figures[f"{prefix}_error"] = np.where(is_known, layout.parts(each.errors[g]).means, np.nan)
        scales.append(pd.DataFrame({"scale": shares.columns, "group": name, **figures}))
    by_item = pd.concat(items).sort_index(kind="stable").set_index(["item", "group"])
    return by_item, pd.concat(scales).set_index(["scale", "group"])
