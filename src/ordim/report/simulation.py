"""The report of a Monte Carlo study."""

import numpy as np
import pandas as pd
from scipy import stats

from ordim.core.charts import Chart, Heatmap, Intervals
from ordim.core.number_formats import TWO
from ordim.core.text import capitalised, counted, listed
from ordim.methods import METHODS
from ordim.report.content import Block, Bullets, Detail, Opening, Report, Section, Table, Text
from ordim.report.references import software_sentence
from ordim.report.sections import in_prose, methods_section
from ordim.report.source import Naming, by_name
from ordim.study.monte_carlo import MEASURES, N_NEW, SETTINGS

_TITLES = {"factors": "Factors", "classes": "Classes", "none": "No structure"}
_TRUTHS = {"factors": "the true factors", "classes": "the true classes"}
_HEADINGS = {"spearman_rank": "Spearman, rank", "sstress": "S-stress"}
_MEASURES = (
    "Recovery is that of hidden answers, and truth is the share of the true factors or classes that the "
    f"scores predict; both are measured on {N_NEW} further respondents whom the fit never saw. The first "
    "Spearman correlation is on the Kendall distance, and the second and the stresses are on the rank "
    "distance."
)
_ERRORS = " Each mean is followed by its Monte Carlo error."


def simulation_lead(runs: pd.DataFrame, name: Naming = by_name) -> list[str]:
    n_scenarios = len(runs[SETTINGS].drop_duplicates())
    lead = [
        f"{counted(runs['method'].nunique(), 'method')} met "
        f"{counted(runs['run'].max(), 'simulated survey')} of each of {counted(n_scenarios, 'kind')}. All "
        "the data in this report are simulated."
    ]
    for structure, own in runs.groupby("structure", sort=False):
        lead += _finding(str(structure), averaged(own), name)
    return lead


def simulation_report(runs: pd.DataFrame, table: pd.DataFrame, seed: int) -> Report:
    """The report of `runs`, whose summary is `table`."""
    n_runs, sections = runs["run"].max(), []
    overall = {str(structure): averaged(own) for structure, own in runs.groupby("structure", sort=False)}
    for structure, means in overall.items():
        rows = table[table["structure"] == structure]
        sections.append(Section(_TITLES[structure], _blocks(_TITLES[structure], means, rows, n_runs)))
    failures = runs[runs["reason"] != ""].groupby("method", sort=False)["reason"]
    notes = [
        f"{METHODS[str(name)].title} failed {counted(len(texts), 'time')}. The first: {texts.iloc[0]}"
        for name, texts in failures
    ]
    size, *lead = simulation_lead(runs, in_prose)
    kinds = "; ".join(dict.fromkeys(_described(row) for _, row in table.iterrows()))
    truths = listed(_TITLES[structure].lower() for structure in overall)
    paragraph = (
        f"We simulated {counted(n_runs, 'survey')} of each kind, with {truths} as the truth, and fitted "
        f"each method with {counted(table['dimensions'].max(), 'dimension')}. The kinds, as respondents × "
        f"items, were: {kinds}. {_MEASURES} {software_sentence(seed)}"
    )
    opening = _opening(overall, size, n_runs)
    sections += [Section("Failures", [Bullets(notes)]), methods_section([paragraph])]
    return Report("Monte Carlo comparison of methods", opening, [size, *lead], sections)


def _opening(overall: dict[str, pd.DataFrame], size: str, n_runs: int) -> Opening:
    known = {
        name: means for name, means in overall.items() if name in _TRUTHS and means["truth"].notna().any()
    }
    if not known:
        return Opening("How the methods fare on simulated surveys", [size])
    leaders = [f"{in_prose(METHODS[means['truth'].idxmax()])} for {name}" for name, means in known.items()]
    order = next(iter(known.values()))["truth"].dropna().sort_values(ascending=False, kind="stable").index
    panels = [
        _panel(means.reindex(order), "truth", n_runs, capitalised(_TRUTHS[name]))
        for name, means in known.items()
    ]
    caption = "The share of the truth that each method's scores predict, with 95 % Monte Carlo intervals."
    sure = "Where two methods' intervals overlap widely, more runs are needed to tell them apart."
    return Opening(
        f"Closest to the truth: {', and '.join(leaders)}",
        [size, sure],
        Chart("How much of the truth each method finds", caption, panels),
    )


def _panel(means: pd.DataFrame, name: str, n_runs: int, title: str) -> Intervals:
    values, reach = means[name].to_numpy(), stats.t.ppf(0.975, n_runs - 1) * means[f"{name}_error"].to_numpy()
    return Intervals(
        values, values - reach, values + reach, [METHODS[each].title for each in means.index], title=title
    )


def _table(title: str, means: pd.DataFrame, caption: str) -> Table:
    columns = {
        _HEADINGS.get(name, name) + ending: means[name + suffix]
        for name in MEASURES
        if means[name].notna().any()
        for suffix, ending in (("", ""), ("_error", " SE"))
    }
    return Table(title, pd.DataFrame(columns), caption + _ERRORS, TWO)


def averaged(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's means over these scenarios with their errors, the highest recovery first."""
    # The scenarios of one run share their random numbers, so the run is the independent unit.
    by_run = runs.groupby(["method", "run"], sort=False)[MEASURES].mean().groupby("method", sort=False)
    table = by_run.mean().join(by_run.sem().add_suffix("_error"))
    return table.sort_values("recovery", ascending=False, kind="stable")


def with_errors(table: pd.DataFrame) -> pd.DataFrame:
    """The measures as text, each with its error."""
    columns = {
        name: [
            "" if np.isnan(mean) else f"{mean:z.3f} ± {error:.3f}"
            for mean, error in table[[name, f"{name}_error"]].to_numpy()
        ]
        for name in MEASURES
        if table[name].notna().any()
    }
    return pd.DataFrame(columns, index=table.index)


def _finding(structure: str, overall: pd.DataFrame, name: Naming) -> list[str]:
    if overall["recovery"].isna().all():
        return []
    if structure not in _TRUTHS:
        return [
            f"With no structure, the highest mean recovery of any method is {overall['recovery'].max():z.3f}."
        ]
    truth = overall["truth"].dropna().sort_values(ascending=False, kind="stable")
    first, *others = (f"{name(METHODS[key])} ({100 * share:.0f} %)" for key, share in truth.head(3).items())
    then = f", then {listed(others)}" if others else ""
    return [
        f"Of {_TRUTHS[structure]}, {first} recovers the most{then}. On hidden answers, "
        f"{name(METHODS[overall.index[0]])} leads."
    ]


def _blocks(truth: str, overall: pd.DataFrame, rows: pd.DataFrame, n_runs: int) -> list[Block]:
    fitted = overall.dropna(subset="recovery")
    if fitted.empty:
        return [Text("No method could be fitted.")]
    measures = [name for name in ("recovery", "spearman", "stress") if fitted[name].notna().any()]
    panels = [_panel(fitted, name, n_runs, name.capitalize()) for name in measures]
    surveys = rows.assign(survey=[_described(row) for _, row in rows.iterrows()])
    cells = surveys.pivot(index="survey", columns="method", values="recovery").loc[
        surveys["survey"].unique(), fitted.index
    ]
    top = max(0.1, float(np.nanmax(cells.to_numpy())))
    each = [
        _table(f"{truth}: {name}", part.set_index("method"), "Means over the runs.")
        for name, part in surveys.groupby("survey", sort=False)
    ]
    titles = [METHODS[name].title for name in cells.columns]
    charts = [
        Chart(
            f"{truth}: means over the kinds of survey",
            "With 95 % Monte Carlo intervals. Lower stress is better.",
            panels,
        ),
        Chart(
            f"{truth}: recovery by kind of survey",
            "Respondents × items, points of the scale, and any skew or share of missing answers.",
            [Heatmap(cells.to_numpy().T, titles, list(cells.index), (0.0, top))],
        ),
    ]
    return [
        _table(f"{truth}: means over the kinds of survey", overall, _MEASURES),
        Detail(f"{truth}: each kind of survey", [*charts, *each]),
    ]


def _described(row: pd.Series) -> str:
    parts = [f"{row['respondents']} × {row['items']}", f"{row['categories']} points"]
    parts += [f"skew {row['skew']:g}"] * bool(row["skew"]) + [f"{100 * row['missing']:g} % missing"] * bool(
        row["missing"]
    )
    return ", ".join(parts)
