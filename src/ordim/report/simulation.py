"""The report of a Monte Carlo study."""

import numpy as np
import pandas as pd
from scipy import stats

from ordim.core.charts import Chart, Heatmap, Intervals
from ordim.core.text import counted, listed
from ordim.report.content import Block, Bullets, Detail, Report, Section, Table, Text
from ordim.report.references import software_sentence
from ordim.study.monte_carlo import MEASURES, N_NEW, SETTINGS

_TITLES = {"factors": "Factors", "classes": "Classes", "none": "No structure"}
_TRUTHS = {"factors": "the true factors", "classes": "the true classes"}
_MEASURES = (
    "Recovery is that of hidden answers, and truth is the share of the true factors or classes that the "
    f"scores predict; both are measured on {N_NEW} further respondents whom the fit never saw. Spearman is "
    "on the Kendall distance; spearman_rank, stress and sstress are on the rank distance. Each figure is a "
    "mean ± its Monte Carlo error."
)


def simulation_report(runs: pd.DataFrame, table: pd.DataFrame, seed: int) -> Report:
    """The report of `runs`, whose summary is `table`."""
    n_scenarios = len(table[SETTINGS].drop_duplicates())
    lead = [
        f"{counted(table['method'].nunique(), 'method')} met "
        f"{counted(runs['run'].max(), 'simulated survey')} of each of {counted(n_scenarios, 'kind')}. All "
        "the data in this report are simulated."
    ]
    sections = []
    for structure, rows in table.groupby("structure", sort=False):
        overall = averaged(runs[runs["structure"] == structure])
        lead += _finding(str(structure), overall)
        sections.append(Section(_TITLES[str(structure)], _blocks(overall, rows, runs["run"].max())))
    failures = runs[runs["reason"] != ""].groupby("method", sort=False)["reason"]
    notes = [
        f"{name} failed {counted(len(texts), 'time')}. The first: {texts.iloc[0]}" for name, texts in failures
    ]
    sections.append(
        Section("Method", [Text(_MEASURES), Text(software_sentence(seed)), Bullets(notes, "Failures")])
    )
    return Report("Monte Carlo comparison of methods", lead, sections)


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


def _finding(structure: str, overall: pd.DataFrame) -> list[str]:
    if overall["recovery"].isna().all():
        return []
    if structure not in _TRUTHS:
        return [
            f"With no structure, the highest mean recovery of any method is {overall['recovery'].max():z.3f}."
        ]
    truth = overall["truth"].dropna().sort_values(ascending=False, kind="stable")
    first, *others = (f"{name} ({100 * share:.0f} %)" for name, share in truth.head(3).items())
    then = f", then {listed(others)}" if others else ""
    return [
        f"Of {_TRUTHS[structure]}, {first} recovers the most{then}. On hidden answers, {overall.index[0]} "
        "leads."
    ]


def _blocks(overall: pd.DataFrame, rows: pd.DataFrame, n_runs: int) -> list[Block]:
    fitted = overall.dropna(subset="recovery")
    if fitted.empty:
        return [Text("No method could be fitted.")]
    panels = []
    for name in ("recovery", "truth", "spearman", "stress"):
        means, reach = (
            fitted[name].to_numpy(),
            stats.t.ppf(0.975, n_runs - 1) * fitted[f"{name}_error"].to_numpy(),
        )
        if not np.isnan(means).all():
            panels.append(
                Intervals(means, means - reach, means + reach, list(fitted.index), x_label=name, title=name)
            )
    surveys = rows.assign(survey=[_described(row) for _, row in rows.iterrows()])
    cells = surveys.pivot(index="survey", columns="method", values="recovery").loc[
        surveys["survey"].unique(), fitted.index
    ]
    top = max(0.1, float(np.nanmax(cells.to_numpy())))
    each = [
        Table(str(name), with_errors(part.set_index("method")))
        for name, part in surveys.groupby("survey", sort=False)
    ]
    return [
        Chart(
            "Means over the kinds of survey",
            "With 95 % Monte Carlo intervals. Lower stress is better.",
            panels,
        ),
        Table("Means over the kinds of survey", with_errors(overall)),
        Chart(
            "Recovery by kind of survey",
            "Respondents × items, points of the scale, and any skew or share of missing answers.",
            [Heatmap(cells.to_numpy().T, list(cells.columns), list(cells.index), (0.0, top))],
        ),
        Detail("Each kind of survey", each),
    ]


def _described(row: pd.Series) -> str:
    parts = [f"{row['respondents']} × {row['items']}", f"{row['categories']} points"]
    parts += [f"skew {row['skew']:g}"] * bool(row["skew"]) + [f"{100 * row['missing']:g} % missing"] * bool(
        row["missing"]
    )
    return ", ".join(parts)
