"""The report of a comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ordim.core.charts import Chart, Intervals, Line, Plane, Points
from ordim.core.notes import Note, caution
from ordim.core.number_formats import SHARE, TWO
from ordim.report.advice import finding, ranking_notes
from ordim.report.alternatives import alternatives_section, method_chart
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section, Table, Text
from ordim.report.dimensions import cautions, dimension_blocks
from ordim.report.meanings import meaning_details, meaning_notes, meanings_of, with_score_names
from ordim.report.sections import first_cautions, in_prose, survey_report
from ordim.report.source import Naming, Source, by_name
from ordim.report.verdict import comparison_lead, methods_paragraphs, sampling_notes
from ordim.study.comparison import DISTANCES, Study
from ordim.study.groups import Groups
from ordim.study.ranking import LEAST_RECOVERY, plateau

_BY_DISTANCE = {
    "stress": "stress",
    "sstress": "S-stress",
    "trustworthiness": "trustworthiness",
    "continuity": "continuity",
    "knn_error": "neighbour error",
    "cluster_agreement": "cluster agreement",
}
_DEFINED = (
    " Trustworthiness and continuity say how well near neighbours are kept, and cluster agreement how well "
    "clusters are. Neighbour error is the share of people whom their neighbours misclassify."
)
_MEASURES = {
    "kendall": (
        "The Kendall distance (1 − τb) sees the shape of a respondent's profile, and is blind to its level."
    )
    + _DEFINED,
    "rank": "The rank distance sees both the shape and the level of a respondent's profile." + _DEFINED,
}


def comparison_report(
    study: Study, source: Source, groups: Groups | None = None, extra: Sequence[Section] = ()
) -> Report:
    """The report. `extra` sections come after those on the methods."""
    source = with_score_names(source, list(study.fits.values()))
    sections = [
        *_meaning(study, source),
        _comparison(study, source),
        _dimensions(study),
        alternatives_section(study, source),
        *extra,
    ]
    notes = first_cautions(study.fits[study.recommended].model.notes_) if study.recommended else []
    opening = Opening(*finding(study), _ranking_chart(study), [*cautions(study.choice), *notes])
    lead = comparison_lead(study, source, in_prose)
    return survey_report(
        "Comparison of methods", source, opening, lead, sections, methods_paragraphs(study, source), groups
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


def reasons(study: Study, name: Naming = by_name) -> list[Note]:
    """Why each method that is not ranked is not."""
    rows, methods = study.table[study.table["reason"] != ""], {each.name: each for each in study.plan.methods}
    notes = [
        caution("not-ranked", f"{name(methods[str(key)])} ({row.verdict}): {row.reason}")
        for key, row in rows.iterrows()
    ]
    where = " That option is one of 'ordim fit'."
    return [caution(note.code, note + where) if note.option else note for note in notes]


def _spans(table: pd.DataFrame, name: str) -> list[str]:
    ends = zip(table[f"{name}_low"], table[f"{name}_high"], strict=True)
    return ["" if np.isnan(low) else f"{low:z.3f} to {high:z.3f}" for low, high in ends]


def _title(study: Study, name: str) -> str:
    return study.fits[name].method.title


def _meaning(study: Study, source: Source) -> list[Section]:
    if (name := study.recommended) is None:
        return []
    fit, scores = study.fits[name], study.scores_of_people(name)
    meanings, title = meanings_of(fit, study.people, scores), f"What the {fit.method.kind.many} mean"
    blocks: list[Block] = [
        method_chart(fit, meanings, source),
        Bullets([*fit.model.notes_, *meaning_notes(fit, study.people, scores, source)]),
        Detail(f"The {fit.method.kind.many} in numbers", meaning_details(fit, meanings, source.wording)),
    ]
    return [Section(title, blocks)]


def _ranking_chart(study: Study) -> Chart:
    table = study.table.loc[list(study.fits)]
    estimates, low, high = (100 * table[f"recovery{end}"].to_numpy() for end in ("", "_low", "_high"))
    ceiling = 100 * study.conclusion.ceiling.value if study.conclusion and study.advice else np.nan
    rows, marked = (
        [_title(study, name) for name in table.index],
        [name == study.recommended for name in table.index],
    )
    panel = Intervals(
        estimates, low, high, rows, marked, "Recovery of hidden answers (%)", guide=ceiling, decimals=1
    )
    caption = "Estimates with 95 % intervals; higher is better."
    if study.advice:
        caption += (
            f" The recommended method stands out, and the dashed line is the ceiling of {ceiling:.1f} %."
        )
    return Chart("How much each method keeps", caption, [panel] * bool(np.isfinite(estimates).any()))


def _with_intervals(table: pd.DataFrame, name: str, heading: str) -> dict[str, pd.Series]:
    return {
        heading: table[name],
        f"{heading}, low": table[f"{name}_low"],
        f"{heading}, high": table[f"{name}_high"],
    }


def _comparison(study: Study, source: Source) -> Section:
    table = study.table
    columns = {
        "verdict": table["verdict"] + np.where(table.index == study.recommended, ", recommended", ""),
        **_with_intervals(table, "recovery", "recovery"),
        **({"of ceiling": table["share_of_ceiling"]} if study.advice else {}),
        **_with_intervals(table, "spearman", "spearman"),
        "stability": table["stability"],
    }
    marked = [f"{name} *" if fitted == "kendall" else name for name, fitted in table["fitted_to"].items()]
    reading = (
        "Recovery is the share of the error in predicting hidden answers that the scores remove: 0 is "
        "none. The ceiling is what all the answers recover, unreduced. Spearman is the rank correlation "
        "between the respondents' Kendall distances and the distances of their scores, and a method marked "
        "* was fitted to those. Stability is the agreement between the solutions of different folds: 1 is "
        "the same solution."
    )
    differences = pd.DataFrame(
        _with_intervals(table, "recovery_difference", "recovery")
        | _with_intervals(table, "spearman_difference", "spearman")
    ).rename_axis("method")
    paired = (
        "Each method less the highest, on the same resampled respondents. The intervals of a column hold "
        "together."
    )
    notes = [*ranking_notes(study, in_prose), *sampling_notes(study, source)]
    blocks: list[Block] = [
        Text(
            "The ranking rests on recovery, which no method optimises and which is measured on respondents "
            "that the fit never saw. A method that is fitted to a distance tends to win on that distance."
        ),
        Table("The ranking", pd.DataFrame(columns).set_axis(pd.Index(marked, name="method")), reading),
        Bullets(reasons(study, lambda method: method.title)),
        Detail(
            "Notes on the ranking", [Bullets(notes), Table("Differences from the best", differences, paired)]
        ),
        Detail("Other measures, on two distances", _other_measures(study)),
        *([Detail("Shepard plots", [_shepard(study)])] if len(study.pairs.known("kendall")) else []),
    ]
    return Section("The comparison", blocks)


def _other_measures(study: Study) -> list[Block]:
    table = study.table.loc[list(study.fits)].rename(columns={"spearman": "spearman_kendall"})
    blocks: list[Block] = [
        Text(
            "Lower is better for stress, S-stress and neighbour error, and higher for the rest. A method "
            "marked * was fitted to that distance."
        )
    ]
    for distance in DISTANCES:
        names = {f"{key}_{distance}": name for key, name in {"spearman": "spearman", **_BY_DISTANCE}.items()}
        part = table[[column for column in names if column in table]].rename(columns=names)
        marked = [f"{name} *" if fitted == distance else name for name, fitted in table["fitted_to"].items()]
        title = f"On the {'Kendall' if distance == 'kendall' else distance} distance"
        blocks.append(Table(title, part.set_axis(pd.Index(marked, name="method")), _MEASURES[distance], TWO))
    names = {
        "partition_coefficient": "partition coefficient",
        "silhouette": "silhouette",
        "knn_error": "neighbour error on the label",
        "stability_least": "lowest stability",
    }
    own = table[[column for column in names if column in table]].rename(columns=names).rename_axis("method")
    clear = "The first two say how clear the scores' fuzzy clusters are, not whether they are true."
    return [*blocks, Table("On the scores alone", own, clear, TWO)]


def _shepard(study: Study) -> Chart:
    panels = [
        Plane([Points(x, y)], "1 − τb", "distance of scores", _title(study, name))
        for name, (x, y) in study.shepard.items()
    ]
    caption = (
        "Each dot is a pair of respondents. A narrow, rising cloud means that the order of their distances "
        "is kept."
    )
    return Chart("Shepard plots", caption, panels)


def _dimensions(study: Study) -> Section:
    blocks = dimension_blocks(study.choice, "Scree plot")
    if study.sweep is not None:
        blocks += _sweep(study, study.sweep.dropna(axis=1, how="all"))
    return Section("How many dimensions", blocks)


def sweep_sentence(sweep: pd.DataFrame) -> str:
    enough = plateau(sweep.max(axis=1))
    if enough is None:
        return f"Recovery was still rising at {sweep.index[-1]} dimensions, the most that were tried."
    return (
        f"More dimensions stop paying after {enough}: each further one adds less than {LEAST_RECOVERY} to "
        "recovery."
    )


def _sweep(study: Study, sweep: pd.DataFrame) -> list[Block]:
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
        panels.append(
            Plane(
                layers,
                "dimensions",
                "recovery",
                _title(study, str(name)) if name in study.fits else str(name),
            )
        )
    caption = (
        "The thin curve is the best method at each number. An upright line marks where more dimensions stop "
        "paying for that method. Here a class model has just one class more than the dimensions, unless the "
        "preset says otherwise."
    )
    table = sweep.T.rename_axis("method").assign(enough=pd.Series(plateaus, dtype="Int64"))
    title = "Recovery by number of dimensions"
    return [
        Text(sweep_sentence(sweep)),
        Chart(title, caption, panels),
        Detail(
            "The recovery in numbers",
            [Table(title, table, "Enough is where more dimensions stop paying.", SHARE)],
        ),
    ]
