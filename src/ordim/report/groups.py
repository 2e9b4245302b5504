"""Groups on a method's scores, and whether their items work alike."""

from collections.abc import Sequence

import pandas as pd

from ordim.core.charts import Chart, Intervals
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.report.content import Block, Bullets, Detail, Section, Table, Text
from ordim.report.invariance import (
    FLAGGED_TITLE,
    STEPS_TITLE,
    invariance_blocks,
    invariance_lead,
    invariance_tables,
    untested,
)
from ordim.report.sections import in_prose
from ordim.report.source import Source
from ordim.study.groups import GroupComparison
from ordim.study.measuring.screening import Screening

_MOST_PANELS = 12
_SHOWN = (STEPS_TITLE, FLAGGED_TITLE)


def screening_notes(column: str, screening: Screening) -> list[Note]:
    """The verdict, and what limits it."""
    found, keyed = screening.found, screening.keyed
    if found is None or keyed is None or found.tested is None:
        return [caution("invariance-not-tested", untested(column, found.cause if found else screening.cause))]
    (verdict,) = invariance_lead(found, with_gaps=False)
    if found.distorted or found.tested.flagged or not found.tested.is_sound:
        more = "These scores are not adjusted for that, and 'ordim scales' with `by` gives gaps that are."
        return [*found.notes, caution("items-differ", f"{verdict} {more}")]
    return [*found.notes, Note("items-alike", verdict)]


def screening_tables(screening: Screening) -> dict[str, pd.DataFrame]:
    found, keyed = screening.found, screening.keyed
    tables = invariance_tables(found, keyed.reversed) if found and keyed else {}
    return {title: tables[title] for title in _SHOWN if title in tables}


def groups_section(
    column: str, comparisons: Sequence[GroupComparison], screening: Screening, source: Source
) -> Section:
    *limits, verdict = screening_notes(column, screening)
    notes = [*(note for each in comparisons for note in each.notes), *limits]
    column = comparisons[0].groups.title if comparisons else column
    blocks: list[Block] = []
    details: list[Block] = []
    for each in comparisons:
        what = each.method.kind.mean
        title = f"{what.capitalize()}s by {column}" + f", from {in_prose(each.method)}" * (
            len(comparisons) > 1
        )
        panels = [
            Intervals(
                rows["mean"].to_numpy(),
                rows["low"].to_numpy(),
                rows["high"].to_numpy(),
                rows=list(rows.index.get_level_values("group")),
                x_label=what,
                title=str(score),
            )
            for score, rows in each.means.groupby("score", sort=False)
        ]
        caption = (
            f"Each group's {'weighted ' * source.answers.has_survey_weights}{what}, with its 95 % interval."
        )
        is_share = each.method.kind.are_posteriors
        table = Table(title, each.means.rename(columns={"mean": "share"} if is_share else {}))
        blocks.append(Chart(title, caption, panels[:_MOST_PANELS]))
        details += [table, *each.maps]
    blocks += [
        Bullets([verdict]),
        Detail("Notes on the groups", [Bullets(notes)]),
        Detail("The groups in numbers, and on a map", details),
    ]
    if (found := screening.found) and (keyed := screening.keyed) and (tested := found.tested):
        scales = "; ".join(
            f"{name} ({listed(tested.spec.items_of(k), 12)})" for k, name in enumerate(tested.spec.scales)
        )
        rest = listed(name for name in source.answers.names if name not in tested.spec.items)
        tested_on = Text(
            f"Invariance was tested on these scales: {scales}." + f" Not tested: {rest}." * bool(rest)
        )
        tables = invariance_blocks(found, keyed.reversed)
        blocks.append(
            Detail(
                "Whether the items work alike",
                [tested_on, *(tables[title] for title in _SHOWN if title in tables)],
            )
        )
    return Section(f"Groups by {column}", blocks)
