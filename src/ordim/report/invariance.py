"""What a report says on whether groups may be compared."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Intervals
from ordim.core.reversal import marked_tables
from ordim.core.text import counted, listed
from ordim.factor.confirmatory.invariance import LEVEL, MATTERS, STEPS
from ordim.factor.confirmatory.testing import fit_table
from ordim.report.content import Block, Detail, Section, Table
from ordim.report.references import cite
from ordim.study.measuring.comparability import Comparability, Tested

STEPS_TITLE, FLAGGED_TITLE = "Steps of invariance", "Items that work differently"
GAPS_TITLE, _ADJUSTED, _LATENT, _EVERY_ITEM = (
    "Observed gaps",
    "Adjusted gaps",
    "Latent means",
    "Every item by group",
)
_MOST_PANELS, _MOST_GAPS = 12, 6


def invariance_tables(found: Comparability, reversed_items: Collection[str]) -> dict[str, pd.DataFrame]:
    def columns(**headings: str) -> pd.DataFrame:
        return found.means[list(headings)].rename(columns=headings)

    low, high = "95 % low", "95 % high"
    tables = {
        GAPS_TITLE: columns(n="n", mean="mean", sd="SD", gap="gap", gap_low=low, gap_high=high, p="p", d="d")
    }
    if (tested := found.tested) is None:
        return tables
    items = tested.items.set_index("scale", append=True).reorder_levels(["scale", "item", "group"])
    items = items.iloc[
        np.argsort([tested.spec.scales.index(name) for name in tested.items["scale"]], kind="stable")
    ]
    items = items.rename(columns={"difference": "difference in points", "effect_on_gap": "effect on the gap"})
    adjusted = columns(adjusted_gap="adjusted gap", adjusted_low=low, adjusted_high=high, adjusted_d="d")
    latent = columns(
        latent_mean="all items equal",
        latent_error="standard error",
        adjusted_latent_mean="flagged items freed",
        adjusted_latent_error="its standard error",
    )
    is_shown = adjusted["adjusted gap"].notna()
    tables = {
        STEPS_TITLE: fit_table(tested.steps.drop(columns=["tli", "rmsea_low", "rmsea_high"])),
        **(
            {FLAGGED_TITLE: items[items["flagged"]].drop(columns="flagged")} if items["flagged"].any() else {}
        ),
        **tables,
        _ADJUSTED: adjusted[is_shown],
        _LATENT: latent[is_shown].iloc[:, : 4 if items["flagged"].any() else 2],
        _EVERY_ITEM: items,
    }
    return marked_tables(tables, reversed_items)


def untested(column: str, cause: str) -> str:
    return (
        f"Whether the items work alike in the groups of {column} was not tested, and a gap may come from "
        f"that. {cause}"
    )


def invariance_lead(
    found: Comparability, item: Callable[[str], str] = str, *, with_gaps: bool = True
) -> list[str]:
    """The verdict, which rests on the items' differences, as large samples reject every step."""
    column, tested = found.groups.title, found.tested
    if tested is None:
        return [untested(column, found.cause)]
    groups = f"the groups of {column} ({listed(found.groups.names[g] for g in tested.groups)})"
    steps = tested.steps.loc[list(STEPS[1:])]
    rejected = listed(steps.index[steps["difference_p"] < 0.05])
    tests = (
        f"The tests reject equal {rejected}."
        if rejected
        else "The tests do not reject equal thresholds, loadings or intercepts."
    )
    if tested.flagged:
        works = "works" if len(tested.flagged) == 1 else "work"
        verdict = [
            f"In {groups}, {counted(len(tested.flagged), 'item')} {works} differently: "
            f"{listed(map(item, tested.flagged), 12)}.",
            "On such an item, people at the same level of a scale answer differently.",
            tests,
        ]
    else:
        verdict = [
            f"No {'tested ' * bool(tested.lost)}item works differently in {groups} by a clear and sizeable "
            "amount.",
            tests,
        ]
    if tested.lost:
        verdict.append(f"A group has too few different answers, or none, to {listed(tested.lost)}.")
    if not tested.is_sound:
        return [
            " ".join(
                [
                    *verdict,
                    "A model of the groups has no sound solution (see the notes), so all this is uncertain.",
                ]
            )
        ]
    if unsettled := listed(tested.unsettled):
        verdict.append(
            f"Do not compare the groups on {unsettled}: so many items differ that it is not known which are "
            "biased."
        )
    if distorted := listed(name for name in found.distorted if name not in tested.unsettled):
        verdict.append(
            f"On {distorted} the observed gaps may mislead{', so go by the adjusted ones' * with_gaps}."
        )
    sound = listed(name for name in tested.spec.scales if name not in (*found.distorted, *tested.unsettled))
    # Another method's scores blend the scales, so one biased item may reach them all.
    if sound and (with_gaps or not found.distorted):
        verdict.append(f"As far as the items can show, the groups may be compared on {sound}.")
    return [" ".join(verdict), *(_gap_sentence(found, tested) if with_gaps else [])]


def invariance_blocks(found: Comparability, reversed_items: Collection[str]) -> dict[str, Table]:
    captions = {
        STEPS_TITLE: (
            "Each step makes one more kind of parameter equal in the groups, and Δχ² tests it against the "
            "step before. The partial model frees the flagged items, and is tested against the configural "
            "one. Large samples reject differences that do not matter."
        ),
        FLAGGED_TITLE: (
            f"The difference is how much higher the group answers than {_reference(found)} does at the same "
            "level of the scale, in the score's direction. The size and p set the group against all the "
            "others. The size also counts a difference in slope, and is in standard deviations of the "
            f"item's underlying response. An item is flagged from a size of {MATTERS}, if p is under "
            f"{LEVEL} divided by the number of tests."
        ),
        GAPS_TITLE: (
            f"Each group's mean score less that of {_reference(found)}. d is the gap in pooled standard "
            "deviations."
        ),
        _ADJUSTED: (
            f"The gap that the scores would show if every item worked as it does in {_reference(found)}. It "
            "comes from the model, and so may differ a little from the observed one even if no item is "
            "flagged."
        ),
        _EVERY_ITEM: f"As for the items that work differently, with {_reference(found)} as the reference.",
        _LATENT: (
            "The gap in the factor, free of measurement error, in the standard deviations of "
            f"{_reference(found)}."
        ),
    }
    if found.tested and not found.tested.is_sound:
        for title in (_ADJUSTED, _LATENT):
            captions[title] = f"Do not publish these, as the model has no sound solution. {captions[title]}"
    return {
        title: Table(title, table, captions.get(title, ""))
        for title, table in invariance_tables(found, reversed_items).items()
    }


def invariance_section(
    found: Comparability, reversed_items: Collection[str], first: Sequence[Block], more: Sequence[Block] = ()
) -> Section:
    """`first` stands before the tables, and `more` is folded away with the details."""
    tables = invariance_blocks(found, reversed_items)
    shown = [tables.pop(title) for title in (GAPS_TITLE, STEPS_TITLE, FLAGGED_TITLE) if title in tables]
    details = Detail("The groups in detail", [*tables.values(), *more])
    return Section(f"Groups by {found.groups.title}", [*first, *shown, details])


def invariance_finding(found: Comparability) -> str:
    tested, groups = found.tested, f"the groups of {found.groups.title}"
    if tested is None or not tested.is_sound:
        return f"It is uncertain whether the items work alike in {groups}"
    if tested.flagged:
        return f"{counted(len(tested.flagged), 'item works', 'items work')} differently in {groups}"
    return f"No item works clearly differently in {groups}"


def gap_chart(found: Comparability) -> Chart:
    panels = []
    for scale, rows in found.means.groupby("scale", sort=False):
        lines = []
        for (_, group), row in zip(rows.index, rows.to_dict("records"), strict=True):
            lines.append((f"{group}, observed", False, row["gap"], row["gap_low"], row["gap_high"]))
            if found.tested and found.tested.is_sound and scale not in found.tested.unsettled:
                lines.append(
                    (
                        f"{group}, adjusted",
                        True,
                        row["adjusted_gap"],
                        row["adjusted_low"],
                        row["adjusted_high"],
                    )
                )
        if lines := [line for line in lines if np.isfinite(line[2:]).all()]:
            names, marked, gaps, low, high = zip(*lines, strict=True)
            panels.append(
                Intervals(
                    np.array(gaps),
                    np.array(low),
                    np.array(high),
                    names,
                    marked,
                    f"Gap from {_reference(found)}, in points",
                    str(scale),
                    guide=0.0,
                )
            )
    caption = f"Each group's mean score less that of {_reference(found)}, with its 95 % interval."
    return Chart(f"Gaps by {found.groups.title}", caption, panels[:_MOST_PANELS])


def invariance_methods(found: Comparability) -> str:
    if found.tested is None:
        return ""
    return (
        f"We tested measurement invariance over the groups of {found.groups.title} by making thresholds, "
        f"loadings and intercepts equal in turn ({cite('wu')}), with scaled and shifted difference tests "
        f"({cite('satorra')}). An item was freed if it departed from the median item of its scale by at "
        f"least {MATTERS} standard deviations and its score test was significant at {LEVEL} after "
        "Bonferroni's correction. Adjusted gaps are those that the resulting model implies under the item "
        f"parameters of the reference group, {_reference(found)}."
    )


def _reference(found: Comparability) -> str:
    return found.groups.in_words(found.reference)


def _gap_sentence(found: Comparability, tested: Tested) -> list[str]:
    rows = found.means.dropna(subset="adjusted_gap").drop(index=tested.unsettled, level="scale")
    largest, parts = rows["adjusted_d"].abs().nlargest(_MOST_GAPS).index, []
    for (scale, group), row in zip(rows.index, rows.to_dict("records"), strict=True):
        if (scale, group) in largest:
            who = f" in {found.groups.in_words(group)}" * (len(tested.groups) > 2)
            parts.append(
                f"{scale}{who} {row['adjusted_gap']:+z.2f} (95 % interval {row['adjusted_low']:z.2f} to "
                f"{row['adjusted_high']:z.2f}, d = {row['adjusted_d']:z.2f}; observed {row['gap']:+z.2f})"
            )
    which = "The largest adjusted gaps (by d)" if len(rows) > _MOST_GAPS else "The adjusted gaps"
    which = "The adjusted gap" if len(rows) == 1 else which
    who = f" of {found.groups.in_words(found.groups.names[tested.groups[1]])}" * (len(tested.groups) == 2)
    return (
        [f"{which}{who} from {_reference(found)}, in points of the score: {', '.join(parts)}."]
        if parts
        else []
    )
