"""`ordim.simulate`: the Monte Carlo comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.result import Result
from ordim.core.parallel import job
from ordim.core.progress import Progress, silent
from ordim.core.summary import Summary
from ordim.methods import Preset, choose_methods
from ordim.report.content import Report
from ordim.report.simulation import averaged, simulation_lead, simulation_report, with_errors
from ordim.study.monte_carlo import run_monte_carlo, scenarios, summarise
from ordim.study.pairs import ReducedDistance
from ordim.study.synthetic import Structure
from ordim.survey.writing.text import write_table


class Simulation(Result):
    """A Monte Carlo study. `write` gives report.html, results.json, simulation.csv and runs.csv.

    Attributes
    ----------
    table : DataFrame
        One row for each kind of survey and method: each measure's mean, and its Monte Carlo error.
    runs : DataFrame
        One row for each simulated survey and method.
    """

    _name, _figure_formats = "simulate", ()

    def __init__(self, runs: pd.DataFrame, settings: Mapping[str, Any]) -> None:
        self.runs = runs
        self.table = summarise(runs)
        self._settings = settings

    def summary(self) -> Summary:
        groups = self.runs.groupby("structure", sort=False)
        tables = {f"True structure: {name}": with_errors(averaged(runs)) for name, runs in groups}
        return Summary("Monte Carlo comparison of methods", tables, lead=simulation_lead(self.runs))

    def _report(self) -> Report:
        return simulation_report(self.runs, self.table, self._settings["seed"])

    def _facts(self) -> dict[str, Any]:
        return {
            "seed": self._settings["seed"],
            "settings": self._settings,
            "table": self.table.to_dict("records"),
        }

    def _write_data(self, folder: Path) -> None:
        write_table(self.table, folder / "simulation.csv")
        write_table(self.runs, folder / "runs.csv")


def simulate(
    *,
    structures: Sequence[Structure] = ("factors", "classes", "none"),
    respondents: Sequence[int] = (100, 500),
    items: Sequence[int] = (24, 12),
    categories: Sequence[int] = (7, 3),
    skew: Sequence[float] = (0.0, 1.0),
    missing: Sequence[float] = (0.0, 0.2),
    n_components: int = 4,
    grid: bool = False,
    n_runs: int = 5,
    methods: str | Sequence[str] | None = None,
    preset: Preset | None = None,
    reduced_distance: ReducedDistance = "euclidean",
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
) -> Simulation:
    """Compare the methods on simulated surveys of known structure.

    Parameters
    ----------
    structures : list of {"factors", "classes", "none"}
    respondents, items, categories, skew, missing : lists of values
        The first values make the base case, and each further value changes it in that one way. `skew` is
        in standard deviations, and `missing` is a share.
    n_components : int
        The true number of factors, and the number of dimensions fitted. There is one class more.
    grid : bool
        Take every combination of the values instead.
    n_runs : int
        The number of surveys of each kind.
    methods, preset, reduced_distance, random_state, n_jobs, progress, cancel
        As in `compare`.

    Examples
    --------
    >>> ordim.simulate(structures=["factors"], methods="pca,lca", n_runs=5).table
    """
    values: dict[str, Sequence[Any]] = {
        "respondents": respondents,
        "items": items,
        "categories": categories,
        "skew": skew,
        "missing": missing,
        "dimensions": [n_components],
    }
    chosen = choose_methods(methods, preset)
    kinds = scenarios(structures, values, grid=grid)
    with job(n_jobs, cancel):
        runs = run_monte_carlo(kinds, chosen, n_runs, reduced_distance, random_state, progress)
    settings = {"structures": structures, **values, "grid": grid, "runs": n_runs, "preset": preset}
    settings |= {"methods": [method.name for method in chosen], "reduced_distance": reduced_distance}
    return Simulation(runs, {**settings, "seed": random_state})
