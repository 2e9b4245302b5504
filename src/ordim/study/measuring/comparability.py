"""May these groups be compared on these scales?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ordim.core.arrays import Ints
from ordim.core.errors import FitError
from ordim.core.memory import require_memory
from ordim.core.notes import Note, caution
from ordim.core.parallel import thread_map
from ordim.core.progress import Progress, begin
from ordim.core.text import listed
from ordim.factor.confirmatory.fitting import fit_model, require_identified, solution_notes
from ordim.factor.confirmatory.invariance import (
    STEPS,
    PartialInvariance,
    expected_answers,
    free_items,
    invariance_steps,
)
from ordim.factor.confirmatory.sample import sample_statistics
from ordim.factor.confirmatory.solver import Solution
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.confirmatory.testing import baseline_test, difference_test, fit_indices
from ordim.study.groups import Groups
from ordim.study.means import LEVEL, gaps_from
from ordim.study.measuring.common_ground import CommonGround, common_ground
from ordim.study.measuring.keying import KeyedScales
from ordim.study.trials import FAILURES, reason

# An observed gap is not to be trusted if it lies so many standard deviations from the adjusted one.
_APART = 0.1
_DIFFERENCES = ["difference", "difference_df", "difference_p"]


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
        A row for each item and group. Of two groups, the first has none.
    flagged, lost
        The items that work differently, and those that a group did not answer in enough ways to tell.
    unsettled
        The scales in which so many items differ that it is not known which are biased.
    is_sound
        Whether every model converged to a possible solution.
    """

    groups: Ints
    spec: Specification
    steps: pd.DataFrame
    items: pd.DataFrame
    flagged: list[str]
    lost: list[str]
    unsettled: list[str]
    is_sound: bool


@dataclass(frozen=True, eq=False)
class Comparability:
    """`means` has a row for each scale and group. If nothing could be `tested`, `cause` says why.

    `distorted` names the tested scales whose observed gaps should give way to the adjusted ones.
    """

    groups: Groups
    reference: str
    means: pd.DataFrame
    tested: Tested | None
    notes: Sequence[Note] = field(default_factory=list)
    cause: str = ""
    distorted: Sequence[str] = ()


def compare_measurement(keyed: KeyedScales, groups: Groups, progress: Progress) -> Comparability:
    notes, tested, adjusted, cause = list(groups.notes), None, pd.DataFrame(), ""
    try:
        tested, adjusted = _test(keyed, groups, notes, progress)
    except FAILURES as error:
        cause = reason(error)
    reference, answers = int(tested.groups[0]) if tested else 0, keyed.answers
    observed = [gaps_from(reference, own, groups.codes, answers.weights, answers) for own in keyed.scores.T]
    means = pd.concat(observed).set_axis(
        pd.MultiIndex.from_product([keyed.names, groups.names], names=["scale", "group"])
    )
    means = means.assign(n=means["n"].round().astype(int))
    if tested:
        gap, errors = (adjusted.pop(name).reindex(means.index) for name in ("adjusted_gap", "error"))
        # The error rests on two groups' clusters, which may be far fewer than the whole sample's.
        reach = errors * stdtrit(means["df"], (1 + LEVEL) / 2)
        means = means.assign(
            adjusted_gap=gap,
            adjusted_low=gap - reach,
            adjusted_high=gap + reach,
            adjusted_d=gap / means["pooled_sd"],
        ).join(adjusted)
    distorted = _distorted(keyed, tested, means) if tested else []
    return Comparability(
        groups,
        groups.names[reference],
        means.drop(columns=["pooled_sd", "df"]),
        tested,
        notes,
        cause,
        distorted,
    )


def _distorted(keyed: KeyedScales, tested: Tested, means: pd.DataFrame) -> list[str]:
    """Besides items that differ, blanks move an observed gap where one group has far more in some item."""
    is_apart = ((means["d"] - means["adjusted_d"]).abs() > _APART).groupby("scale").any()
    suspects, members = {*tested.flagged, *tested.lost}, keyed.model.scales_
    return [name for name in tested.spec.scales if is_apart[name] or suspects & set(members[name])]


def _test(
    keyed: KeyedScales, groups: Groups, notes: list[Note], progress: Progress
) -> tuple[Tested, pd.DataFrame]:
    """The tests, and the adjusted gaps. It adds to the `notes`, also if it then fails."""
    ground = common_ground(keyed, groups, notes)
    answers, codes, spec, large, names = (
        ground.answers,
        ground.codes,
        ground.spec,
        ground.groups,
        ground.names,
    )
    finished = begin(progress, "Fitting the groups, apart and together", len(large) + 3)
    sample = finished(sample_statistics(answers, codes))
    n_parameters = np.sum(answers.sizes) + len(spec.scales) ** 2 / 2
    n_cells = sum((len(block.groups) * n_parameters) ** 2 for block in sample.blocks)
    require_memory(160 * n_cells, f"Comparing {len(large)} groups", "Choose fewer items or groups.")
    alone = thread_map(lambda g: finished(fit_model(sample.group(g), spec)), range(len(large)))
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
    fits = finished(invariance_steps(sample, alone))
    partial = finished(free_items(fits, ground.hidden_sizes, ground.hidden_p))
    faults = faults or [note.prefixed("Across the groups: ") for note in solution_notes(partial.fit, spec)]
    fits |= {"partial": partial.fit} if partial.freed.any() else {}
    # The items' tests and the adjusted gaps rest on these two, and would be wherever the search stopped.
    for fit in (fits["intercepts"], partial.fit):
        if not fit.converged:
            raise FitError(solution_notes(fit, spec)[0].prefixed("Across the groups: "))
    stalled = [step for step, fit in fits.items() if not fit.converged]
    faults += [caution("not-converged", f"No convergence at these steps: {listed(stalled)}.")] * bool(stalled)
    notes += [*sample.notes, *faults]
    whole = pd.DataFrame(keyed.shares, keyed.answers.names, keyed.names)[list(spec.scales)]
    shares = whole.loc[list(spec.items)]
    # The tested items stand for any that are left out.
    shares *= np.count_nonzero(whole, axis=0) / np.count_nonzero(shares, axis=0)
    items, adjusted = _differences(ground, shares, fits["intercepts"], partial)
    items["difference"] *= [keyed.signs[name] for name in items.index.get_level_values("item")]
    differ = partial.freed | partial.stuck
    is_unsettled = (2 * (differ @ (1 * spec.pattern)) >= spec.pattern.sum(axis=0)) | (
        partial.stuck @ spec.pattern
    )
    flagged = [
        name for name in keyed.answers.names if name in (*np.array(spec.items)[differ], *ground.backwards)
    ]
    unsettled = np.array(spec.scales)[is_unsettled].tolist()
    return Tested(
        large, spec, _steps(fits, progress), items, flagged, ground.lost, unsettled, not faults
    ), adjusted


def _steps(fits: dict[str, Solution], progress: Progress) -> pd.DataFrame:
    """Each step is tested against the one before, and the partial model against the first."""
    finished = begin(progress, "Testing the models of invariance", len(fits))
    baseline = baseline_test(fits["configural"].sample.without_thresholds)
    looser = {**dict(zip(STEPS[1:], STEPS, strict=False)), "partial": "configural"}

    def row(step: str) -> dict[str, float]:
        figures = fit_indices(fits[step], baseline)
        if not fits[step].converged:
            return dict.fromkeys(figures, np.nan)
        if step in looser and fits[looser[step]].converged:
            test = difference_test(fits[step], fits[looser[step]])
            figures |= zip(_DIFFERENCES, (test.statistic, test.freedom, test.p), strict=True)
        return figures

    table = pd.DataFrame(
        thread_map(lambda step: finished(row(step)), fits), pd.Index(list(fits), name="step")
    )
    return table.reindex(columns=table.columns.union(_DIFFERENCES, sort=False))


def _differences(
    ground: CommonGround, shares: pd.DataFrame, equal: Solution, partial: PartialInvariance
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of the items, and of the scales' gaps once the freed items count for nothing."""
    fit, layout, sums = partial.fit, partial.fit.model.layout, shares.to_numpy()
    main = np.abs(np.sign(sums)).argmax(axis=1)
    items, scales = [], []
    for g, name in enumerate(ground.names):
        figures = dict.fromkeys(("adjusted_gap", "error"), np.full(sums.shape[1], np.nan))
        left = np.full(len(main), np.nan)
        if g:
            expected, errors = expected_answers(fit, g, ground.first, sums)
            left = ground.means[g] - ground.means[0] - expected
            figures = {"adjusted_gap": expected @ sums, "error": errors}
        if g or len(ground.names) > 2:
            own = {
                "scale": shares.columns[main],
                "difference": left,
                "effect_on_gap": left * sums[np.arange(len(main)), main],
            }
            tests = {
                "size": partial.sizes[g],
                "p": partial.p_values[g],
                "flagged": partial.freed | partial.stuck,
            }
            items.append(pd.DataFrame({"item": shares.index, "group": name, **own, **tests}))
        for prefix, each in (("latent", equal), ("adjusted_latent", fit)):
            is_known = ~layout.parts(each.unidentified[g]).means
            figures[f"{prefix}_mean"] = np.where(is_known, layout.parts(each.model.values[g]).means, np.nan)
            figures[f"{prefix}_error"] = np.where(is_known, layout.parts(each.errors[g]).means, np.nan)
        scales.append(pd.DataFrame({"scale": shares.columns, "group": name, **figures}))
    by_item = pd.concat(items).sort_index(kind="stable").set_index(["item", "group"])
    return by_item, pd.concat(scales).set_index(["scale", "group"])
