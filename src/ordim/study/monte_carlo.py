"""The Monte Carlo comparison of the methods on simulated surveys."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.arrays import Bools, Floats
from ordim.core.errors import InputError
from ordim.core.memory import require_memory
from ordim.core.options import check_choice, check_count
from ordim.core.parallel import job_map
from ordim.core.progress import Progress, begin, silent
from ordim.methods import Method
from ordim.study.class_counts import with_classes
from ordim.study.comparison import MOST_PEOPLE
from ordim.study.pairs import Pairs, ReducedDistance
from ordim.study.recovery import Fold, scores_of
from ordim.study.synthetic import Scenario, simulate_survey
from ordim.study.trials import FAILURES, Trial, filled, reason

N_NEW = 300
"""The further respondents of each simulated survey, whom no fit sees."""
SETTINGS = [part.name for part in fields(Scenario)]
MEASURES = ["recovery", "truth", "spearman", "spearman_rank", "stress", "sstress"]

_MOST_PAIRS = 50_000
_BYTES_A_CELL = 100


def scenarios(
    structures: Sequence[Any], values: Mapping[str, Sequence[Any]], *, grid: bool
) -> list[Scenario]:
    """For each structure: every combination if `grid`, else the first `values` and each change alone."""
    if empty := [name for name, each in {"structure": structures, **values}.items() if not len(each)]:
        raise InputError(f"No value is given for {empty[0]}.")
    if grid:
        settings = [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    else:
        base = {name: each[0] for name, each in values.items()}
        settings = [base, *({**base, name: other} for name, each in values.items() for other in each[1:])]
    return list(dict.fromkeys(Scenario(structure, **each) for structure in structures for each in settings))


def run_monte_carlo(
    kinds: Sequence[Scenario],
    methods: Sequence[Method],
    n_runs: int,
    distance: ReducedDistance = "euclidean",
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """One row for each scenario, run and method. A method that failed has a reason and no measures."""
    check_count("The seed", seed, 0)
    check_choice("The reduced distance", distance, ReducedDistance)
    cells = max(kind.respondents * kind.items for kind in kinds)
    require_memory(
        _BYTES_A_CELL * cells, "The largest simulated survey", "Ask for fewer respondents or items."
    )
    tasks = list(product(kinds, range(1, check_count("The number of runs", n_runs, 2) + 1)))
    finished = begin(progress, "Simulating surveys", len(tasks))
    runs = [finished(rows) for rows in job_map(partial(_run, methods, distance, seed), tasks)]
    return pd.DataFrame(
        [row for rows in runs for row in rows], columns=[*SETTINGS, "run", "method", *MEASURES, "reason"]
    )


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean over the runs of a scenario and method, beside its Monte Carlo error."""
    groups = runs.groupby([*SETTINGS, "method"], sort=False)
    columns = {
        "runs": groups["recovery"].count(),
        "failures": groups["reason"].agg(lambda texts: sum(texts != "")),
    }
    for name in MEASURES:
        columns |= {name: groups[name].mean(), f"{name}_error": groups[name].sem()}
    return pd.DataFrame(columns).reset_index()


def _run(
    methods: Sequence[Method], distance: ReducedDistance, seed: int, task: tuple[Scenario, int]
) -> list[dict[str, Any]]:
    scenario, run = task
    rng = np.random.default_rng([seed, run])
    people, truth = simulate_survey(scenario, scenario.respondents + N_NEW, rng)
    is_new = np.arange(people.n_rows) >= scenario.respondents
    sample = people.take(~is_new)
    paired = sample.take(slice(MOST_PEOPLE))
    pairs = Pairs(paired, ("kendall", "rank"), seed, _MOST_PAIRS)
    rows, fold = [], Fold(people, is_new)
    for method in methods:
        row: dict[str, Any] = {**asdict(scenario), "run": run, "method": method.name, "reason": ""}
        try:
            model = with_classes(Trial(method, scenario.dimensions, seed), sample).estimator().fit(sample)
            scores = filled(model.transform(people))
            losses = fold.losses(scores_of(fold.hidden_scores(model)))
        except FAILURES as error:
            row["reason"] = reason(error)
        else:
            by_kendall, kept = pairs.kept(pairs.reduced(scores, distance)).values()
            row |= {
                "recovery": losses.recovery(np.ones(N_NEW)),
                "truth": _truth_recovered(scores, truth, is_new),
                "spearman": by_kendall.spearman,
                "spearman_rank": kept.spearman,
                "stress": kept.stress,
                "sstress": kept.sstress,
            }
        rows.append(row)
    return rows


def _truth_recovered(scores: Floats, truth: Floats, is_new: Bools) -> float:
    """The share of the new people's true factors or classes that a regression on the scores predicts."""
    if truth.shape[1] == 0:
        return np.nan
    scores, truth = scores - scores[~is_new].mean(axis=0), truth - truth[~is_new].mean(axis=0)
    slopes = np.linalg.lstsq(scores[~is_new], truth[~is_new], rcond=1e-4)[0]
    return float(1 - np.sum((truth[is_new] - scores[is_new] @ slopes) ** 2) / np.sum(truth[is_new] ** 2))
