"""The report of a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Heatmap, Intervals, Line, Plane, Points
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.report.advice import ranking_notes
from ordim.report.content import Block, Bullets, Detail, Report, Section, Table, Text
from ordim.report.dimensions import dimension_blocks
from ordim.report.references import reference_list
from ordim.report.sections import (
    Source,
    data_section,
    in_sentence,
    meaning_blocks,
    meaning_section,
    titled,
)
from ordim.report.verdict import methods_paragraph, opening, sampling_notes
from ordim.study.comparison import DISTANCES, Study
from ordim.study.ranking import LEAST_RECOVERY, plateau

_MOST_ITEMS_UNFOLDED = 30
_MOST_CHARTED_PEOPLE = 2000
_BY_DISTANCE = {
    "stress": "stress",
    "sstress": "S-stress",
    "trustworthiness": "trustworthiness",
    "continuity": "continuity",
    "knn_error": "neighbour error",
    "cluster_agreement": "cluster agreement",
}


def comparison_report(study: Study, source: Source, extra: Sequence[Section] = ()) -> Report:
    """The report. `extra` sections come after the agreement between methods."""
    paragraph = methods_paragraph(study, source)
    sections = [
        *_meaning(study, source),
        _comparison(study, source),
        _dimensions(study),
        *_agreement(study),
        *extra,
        _each_method(study, source),
        data_section(source),
        Section("Methods, for a paper", [Text(paragraph), reference_list([paragraph])]),
    ]
    return Report(
        titled("Comparison of methods", source),
        opening(study, source),
        sections,
        source.wording,
        source.doubts,
    )


def main_table(study: Study) -> pd.DataFrame:
    """The columns that a reader needs first."""
    table = study.table
    shown = {
        "verdict": table["verdict"],
        "recovery": table["recovery"],
        "95 % interval": _spans(table, "recovery"),
        "of ceiling": table["share_of_ceiling"],
        "spearman": table["spearman"],
        "95 % interval ": _spans(table, "spearman"),
        "stability": table["stability"],
        "fitted to": table["fitted_to"],
    }
    if not any(table["fitted_to"]):
        del shown["fitted to"]
    if study.advice is None:
        del shown["of ceiling"]
    return pd.DataFrame(shown).rename_axis("method").rename(columns=str.strip)


def reasons(study: Study) -> list[Note]:
    """Why each method that is not ranked is not."""
    rows = study.table[study.table["reason"] != ""]
    notes = [caution("not-ranked", f"{name} ({row.verdict}): {row.reason}") for name, row in rows.iterrows()]
    where = " That option is one of 'ordim fit'."
    return [caution(note.code, note + where) if note.option else note for note in notes]


def _spans(table: pd.DataFrame, name: str) -> list[str]:
    ends = zip(table[f"{name}_low"], table[f"{name}_high"], strict=True)
    return ["" if np.isnan(low) else f"{low:z.3f} to {high:z.3f}" for low, high in ends]


def _meaning(study: Study, source: Source) -> list[Section]:
    if (name := study.recommended) is None:
        return []
    fit = study.fits[name]
    return [meaning_section(fit, study.people, study.scores_of_people(name), source, fit.notes)]


def _interval_panel(study: Study, name: str, label: str) -> Intervals:
    table = study.table.loc[list(study.fits)]
    rows = [f"{method} *" if fitted == "kendall" else method for method, fitted in table["fitted_to"].items()]
    marked = [verdict in ("best", "tied") for verdict in table["verdict"]]
    estimates, low, high = (table[f"{name}{end}"].to_numpy() for end in ("", "_low", "_high"))
    if name == "recovery" and study.conclusion and study.advice:
        label += f" (ceiling {study.conclusion.ceiling.value:.3f})"
    return Intervals(estimates, low, high, rows=rows, marked=marked, x_label=name, title=label)


def _comparison(study: Study, source: Source) -> Section:
    table = study.table
    panels = [
        _interval_panel(study, name, label)
        for name, label in (("recovery", "Hidden answers"), ("spearman", "Distances between respondents"))
        if table[name].notna().any()
    ]
    chart = Chart(
        "How much each method keeps",
        "Estimates with 95 % intervals; higher is better. The best method by recovery and those tied with "
        "it stand out. A method marked * was fitted to the Kendall distance, on which spearman judges it.",
        panels,
    )
    reading = (
        "Recovery is the share of the error in predicting hidden answers that the scores remove: 0 is none. "
        "The next figure is its share of the ceiling, which is what all the answers recover, unreduced. "
        "Spearman is the rank correlation between the respondents' Kendall distances and the distances of "
        "their scores. Stability is the agreement between the solutions of different folds: 1 is the same "
        "solution."
    )
    differences = pd.DataFrame(
        {
            "recovery": table["recovery_difference"],
            "95 % interval": _spans(table, "recovery_difference"),
            "spearman": table["spearman_difference"],
            "95 % interval ": _spans(table, "spearman_difference"),
        }
    ).rename_axis("method")
    paired = (
        "Each method less the highest, on the same resampled respondents. The intervals of a column hold "
        "together."
    )
    blocks: list[Block] = [
        Text(
            "The ranking rests on recovery, which no method optimises and which is measured on respondents "
            "that the fit never saw. A method that is fitted to a distance tends to win on that distance."
        ),
        *([chart] if panels else []),
        Table("The ranking", main_table(study), reading, decimals=3),
        Bullets([*reasons(study), *ranking_notes(study), *sampling_notes(study, source)]),
        Detail("Differences from the best", [Table("Paired differences", differences, paired, decimals=3)]),
        Detail("Other measures, on two distances", _other_measures(study)),
        *([Detail("Shepard plots", [_shepard(study)])] if len(study.pairs.distances) else []),
    ]
    return Section("The comparison", blocks)


def _other_measures(study: Study) -> list[Block]:
    table = study.table.loc[list(study.fits)].rename(columns={"spearman": "spearman_kendall"})
    blocks: list[Block] = [
        Text(
            "The Kendall distance (1 − τb) sees the shape of a respondent's profile and is blind to its "
            "level. The rank distance sees both. Lower is better for stress, S-stress and neighbour error, "
            "and higher for the rest. A method marked * was fitted to that distance."
        )
    ]
    for distance in DISTANCES:
        names = {f"{key}_{distance}": name for key, name in {"spearman": "spearman", **_BY_DISTANCE}.items()}
        part = table[[column for column in names if column in table]].rename(columns=names)
        marked = [f"{name} *" if fitted == distance else name for name, fitted in table["fitted_to"].items()]
        title = f"On the {'Kendall' if distance == 'kendall' else distance} distance"
        blocks.append(Table(title, part.set_axis(pd.Index(marked, name="method")), decimals=3))
    names = {
        "partition_coefficient": "partition coefficient",
        "silhouette": "silhouette",
        "knn_error": "neighbour error on the label",
        "stability_least": "lowest stability",
    }
    own = table[[column for column in names if column in table]].rename(columns=names).rename_axis("method")
    clear = "The first two say how clear the scores' fuzzy clusters are, not whether they are true."
    return [*blocks, Table("On the scores alone", own, clear, decimals=3)]


def _shepard(study: Study) -> Chart:
    panels = [
        Plane([Points(x, y)], "1 − τb", "distance of scores", name) for name, (x, y) in study.shepard.items()
    ]
    caption = (
        "Each dot is a pair of respondents. A narrow, rising cloud means that the order of their distances "
        "is kept."
    )
    return Chart("Shepard plots", caption, panels)


def _dimensions(study: Study) -> Section:
    blocks = dimension_blocks(study.choice)
    if study.sweep is not None:
        blocks += _sweep(study.sweep.dropna(axis=1, how="all"))
    return Section("How many dimensions", blocks)


def sweep_sentence(sweep: pd.DataFrame) -> str:
    enough = plateau(sweep.max(axis=1))
    if enough is None:
        return f"Recovery was still rising at {sweep.index[-1]} dimensions, the most that were tried."
    return (
        f"More dimensions stop paying after {enough}: each further one adds less than {LEAST_RECOVERY} to "
        "recovery."
    )


def _sweep(sweep: pd.DataFrame) -> list[Block]:
    numbers, envelope = sweep.index.to_numpy(float), sweep.max(axis=1).to_numpy()
    plateaus = {name: plateau(curve) for name, curve in sweep.items()}
    panels = []
    for name, curve in sweep.items():
        layers: list[Line | Points] = [
            Line(numbers, envelope, style="guide"),
            Line(numbers, curve.to_numpy()),
        ]
        if (enough := plateaus[name]) is not None:
            layers.append(Line(np.full(2, float(enough)), np.array([0.0, curve[enough]]), style="guide"))
        panels.append(Plane(layers, "dimensions", "recovery", str(name)))
    caption = (
        "The thin curve is the best method at each number. An upright line marks where more dimensions stop "
        "paying for that method. Here a class model has just one class more than the dimensions, unless the "
        "preset says otherwise."
    )
    table = sweep.T.rename_axis("method").assign(enough=pd.Series(plateaus, dtype="Int64"))
    title = "Recovery by number of dimensions"
    return [Text(sweep_sentence(sweep)), Chart(title, caption, panels), Table(title, table, decimals=3)]


def _agreement(study: Study) -> list[Section]:
    names = list(study.agreement.index)
    if len(names) < 2:
        return []
    caption = (
        "The Procrustes correlation of two methods' scores, after the best rotation. At 1 they place the "
        "respondents alike, and the choice between them does not matter."
    )
    chart = Chart(
        "Procrustes agreement", caption, [Heatmap(study.agreement.to_numpy(), names, names, (0.0, 1.0))]
    )
    blocks: list[Block] = [chart]
    if (used := study.recommended) is not None:
        alike = [name for name in names if name != used and study.agreement.loc[used, name] >= 0.95]
        which = f"These methods give nearly the same scores as {used}: {listed(alike, 15)}."
        blocks.insert(0, Text(which if alike else f"No other method gives nearly the same scores as {used}."))
    return [Section("Agreement between methods", blocks)]


def _each_method(study: Study, source: Source) -> Section:
    blocks: list[Block] = [
        Text(
            "'ordim fit METHOD' gives all the tables and figures of one method, and takes the options that "
            "its notes name."
        )
    ]
    short = len(source.answers.items) <= _MOST_ITEMS_UNFOLDED
    for name, fit in study.fits.items():
        meanings = meaning_blocks(fit, study.people, study.scores_of_people(name), source)
        parts: list[Block] = [
            Bullets(fit.model.notes_),
            *fit.model.charts(source.answers.take(study.rows[:_MOST_CHARTED_PEOPLE]), brief=True),
            Detail("What its scores mean", meanings),
        ]
        blocks.append(
            Detail(f"{name}: {in_sentence(fit.method)}", parts, is_open=short or name == study.recommended)
        )
    return Section("Each method", blocks)
