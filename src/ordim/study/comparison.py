"""The comparison of methods on one survey."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import FitError, InputError
from ordim.core.options import Rule, check_choice, check_count, check_dimensions
from ordim.core.parallel import thread_map
from ordim.core.people import draw_people
from ordim.core.progress import Progress, begin, silent
from ordim.core.seeds import generator
from ordim.core.text import counted
from ordim.measures.dissimilarity import Distance
from ordim.measures.procrustes import procrustes_agreement
from ordim.methods import Method
from ordim.study.advice import Advice
from ordim.study.centering import center
from ordim.study.class_counts import with_classes
from ordim.study.conclusion import Conclusion, conclude
from ordim.study.dimensions import DimensionChoice, Rules
from ordim.study.neighbourhoods import Neighbourhoods
from ordim.study.pairs import KeptDistances, Pairs, ReducedDistance
from ordim.study.ranking import REFIT_ALLOWANCE, Resampling, intervals, verdicts
from ordim.study.recovery import Fold
from ordim.study.trials import MethodFit, Trial, Validated, filled, fit_all, make_folds, validate_all

DISTANCES: tuple[Distance, ...] = ("kendall", "rank")
FEWEST_PEOPLE = 10
MOST_PEOPLE = 20_000
MOST_TESTED = 10_000

_SHEPARD_PAIRS = 400
_FEWEST_LABELLED = 10


@dataclass(frozen=True)
class ComparisonPlan:
    """What is compared, and how. A range of `dimensions` also tests each number in it."""

    methods: Sequence[Method]
    dimensions: int | range | Rule = "auto"
    reduced_distance: ReducedDistance = "euclidean"
    centered: bool = False
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Study:
    """A finished comparison.

    Attributes
    ----------
    table
        One row for each method, the best first.
    people, rows
        Those on whom the methods were judged, centred if the plan says so, and their rows.
    pairs
        The pairs on which the distances were judged.
    shepard
        For each method, the Kendall distance and the reduced distance of a few pairs.
    sweep
        Recovery by number of dimensions and method, if the plan has a range.
    conclusion
        None if no method could be ranked.
    """

    plan: ComparisonPlan
    choice: DimensionChoice
    table: pd.DataFrame
    fits: Mapping[str, MethodFit]
    people: Answers
    rows: Ints
    pairs: Pairs
    shepard: Mapping[str, Floats]
    agreement: pd.DataFrame
    sweep: pd.DataFrame | None
    conclusion: Conclusion | None

    @property
    def advice(self) -> Advice | None:
        return self.conclusion.advice if self.conclusion else None

    @property
    def n_dimensions(self) -> int:
        return self.choice.n_components

    @property
    def recommended(self) -> str | None:
        return self.advice.recommended if self.advice else None

    @property
    def best(self) -> str | None:
        """The method that recovers the most, or None where no structure was found."""
        return next(iter(self.table.index[self.table["verdict"] == "best"]), None)

    def scores_of_people(self, method: str) -> Floats:
        return filled(self.fits[method].scores[self.rows])


@dataclass(frozen=True, eq=False)
class _Judged:
    kendall: KeptDistances
    shepard: Floats
    values: dict[str, float]


def run_comparison(
    answers: Answers, plan: ComparisonPlan, labels: Ints | None = None, progress: Progress = silent
) -> Study:
    """Choose the number of dimensions, then fit, test and judge every method.

    `labels` holds a code for each row, or -1, which the nearest neighbours are to predict.
    """
    rng = generator(check_count("The seed", plan.seed, 0))
    _check(answers, plan)
    people, rows = draw_people(answers, MOST_PEOPLE, rng)
    if labels is not None and np.count_nonzero(labels[rows] >= 0) < _FEWEST_LABELLED:
        raise InputError(f"The label is known for fewer than {_FEWEST_LABELLED} respondents.")
    judged_people = center(people, people.items) if plan.centered else people
    rules, tested = Rules(answers, plan.seed, plan.centered), people.take(slice(MOST_TESTED))
    # None of these needs another, and the rules keep what they have worked out.
    preparations: list[Callable[[], Any]] = [
        lambda: rules.parallel,
        lambda: rules.retention,
        lambda: Resampling(people, rng),
        lambda: Pairs(judged_people, DISTANCES, plan.seed),
        lambda: make_folds(tested, plan.centered),
    ]
    finished = begin(progress, "Choosing the number of dimensions", len(preparations))
    resampling, pairs, parts = thread_map(lambda prepare: finished(prepare()), preparations)[2:]
    choice = _dimensions(rules, plan.dimensions)
    n_dimensions = choice.n_components
    if plan.reduced_distance == "kendall" and n_dimensions < 2:
        raise InputError("Kendall's τb between scores needs 2 or more dimensions, and there is 1.")

    trials = [Trial(method, n_dimensions, plan.seed, plan.centered) for method in plan.methods]
    finished = begin(progress, "Choosing the numbers of classes", len(trials))
    trials = thread_map(lambda trial: finished(with_classes(trial, answers)), trials)
    outcomes = dict(zip((m.name for m in plan.methods), fit_all(trials, answers, progress), strict=True))
    fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, MethodFit)}
    if not fits:
        raise FitError("No method could be fitted. {}: {}".format(*next(iter(outcomes.items()))))

    validated, sweep = _validate(trials, fits, parts, plan, progress)

    finished = begin(progress, "Measuring what they keep", len(fits))
    scores = {name: filled(fit.scores[rows]) for name, fit in fits.items()}
    near = Neighbourhoods(
        judged_people, DISTANCES, n_dimensions + 1, None if labels is None else labels[rows]
    )
    judged = thread_map(
        lambda each: finished(_judge(each, pairs, near, plan.reduced_distance)), scores.values()
    )
    by_name = dict(zip(scores, judged, strict=True))
    table = _table(plan, outcomes, validated, by_name, resampling)
    by_method = {trial.method.name: trial for trial in trials}
    tests = [
        (by_method[name], test)
        for name in table.index[table["reason"] == ""]
        if isinstance(test := validated[name], Validated)
    ]
    conclusion = conclude(tests, parts, choice, resampling, progress) if tests else None
    table["share_of_ceiling"] = np.nan
    if conclusion and conclusion.advice:
        table["share_of_ceiling"] = table["recovery"] / conclusion.ceiling.value
    else:
        table.loc[table["reason"] == "", "verdict"] = "no structure"
    fits = {name: fits[name] for name in table.index if name in fits}
    return Study(
        plan=plan,
        choice=choice,
        table=table,
        fits=fits,
        people=judged_people,
        rows=rows,
        pairs=pairs,
        shepard={name: by_name[name].shepard for name in fits},
        agreement=_agreement({name: scores[name] for name in fits}, people.weights),
        sweep=sweep,
        conclusion=conclusion,
    )


def _check(answers: Answers, plan: ComparisonPlan) -> None:
    check_choice("The reduced distance", plan.reduced_distance, ReducedDistance)
    for method in plan.methods:
        check_choice("The dissimilarity", method.fitted_to or "rank", Distance)
    n_people, n_items = answers.counts[answers.informative].sum(), int(np.sum(answers.sizes > 1))
    if n_people < FEWEST_PEOPLE:
        raise InputError(
            f"Too few respondents: a comparison needs at least {FEWEST_PEOPLE} who answered, and has "
            f"{n_people:g}."
        )
    if n_items < 2:
        raise InputError(
            f"A comparison needs 2 or more items whose answers vary, and has {counted(n_items, 'item')}."
        )
    if isinstance(plan.dimensions, str):
        check_choice("The rule for the number of dimensions", plan.dimensions, Rule)
        return
    for wanted in (plan.dimensions or [0]) if isinstance(plan.dimensions, range) else [plan.dimensions]:
        check_dimensions(wanted, n_items, n_people)


def _dimensions(rules: Rules, wanted: int | range | Rule) -> DimensionChoice:
    if isinstance(wanted, str):
        return rules.choose(wanted)
    return rules.choose("auto", wanted if isinstance(wanted, range) else range(wanted, wanted + 1))


def _validate(
    trials: Sequence[Trial],
    fits: Mapping[str, MethodFit],
    parts: Sequence[Fold],
    plan: ComparisonPlan,
    progress: Progress,
) -> tuple[dict[str, Validated | str], pd.DataFrame | None]:
    """The cross-validation of the fitted methods, and recovery over the plan's range of dimensions."""
    main = [trial for trial in trials if trial.method.name in fits]
    numbers = plan.dimensions if isinstance(plan.dimensions, range) else range(0)
    # Along the range, a class model has one class more than the dimensions.
    others = [replace(trial, n_dimensions=number, more_classes=0) for trial in trials for number in numbers]
    everything = main + [trial for trial in others if trial not in trials]
    results = validate_all(everything, parts, progress)
    validated = {trial.method.name: result for trial, result in zip(main, results, strict=False)}
    if not numbers:
        return validated, None
    sweep = pd.DataFrame(np.nan, pd.Index(list(numbers), name="dimensions"), [t.method.name for t in trials])
    for trial, result in zip(everything, results, strict=True):
        if isinstance(result, Validated) and not trial.more_classes:
            sweep.loc[trial.n_dimensions, trial.method.name] = result.losses.recovery(parts[0].people.weights)
    return validated, sweep


def _judge(scores: Floats, pairs: Pairs, near: Neighbourhoods, distance: ReducedDistance) -> _Judged:
    reduced = pairs.reduced(scores, distance)
    kept = pairs.kept(reduced)
    values = {"spearman_rank": kept["rank"].spearman}
    for measure, each in kept.items():
        values |= {f"stress_{measure}": each.stress, f"sstress_{measure}": each.sstress}
    known = pairs.known("kendall")
    shown = known[:: max(1, len(known) // _SHEPARD_PAIRS)]
    shepard = np.array([pairs.distances["kendall"][shown], reduced[shown]])
    return _Judged(kept["kendall"], shepard, values | near.measure(scores))


def _table(
    plan: ComparisonPlan,
    outcomes: Mapping[str, MethodFit | str],
    validated: Mapping[str, Validated | str],
    judged: Mapping[str, _Judged],
    resampling: Resampling,
) -> pd.DataFrame:
    fits = {name: fit for name, fit in outcomes.items() if isinstance(fit, MethodFit)}
    tested = {name: each for name, each in validated.items() if isinstance(each, Validated)}
    degenerate = [name for name, fit in fits.items() if fit.model.result_.degenerate]
    reasons = {name: each for name, each in (*outcomes.items(), *validated.items()) if isinstance(each, str)}
    reasons |= dict.fromkeys(
        degenerate, "The map is degenerate: its points have collapsed into a few clumps."
    )
    draws = {name: resampling.recovery(each.losses) for name, each in tested.items()}
    recovery = intervals("recovery", draws, degenerate, REFIT_ALLOWANCE)
    table = pd.DataFrame({"method": list(outcomes), "verdict": "not tested"}, index=list(outcomes))
    table.loc[[name for name in outcomes if name not in fits], "verdict"] = "skipped"
    table.loc[degenerate, "verdict"] = "degenerate"
    table.update(verdicts(recovery, degenerate).rename("verdict"))
    table = table.join(recovery)
    table = table.join(
        intervals("spearman", {n: resampling.spearman(j.kendall) for n, j in judged.items()}, degenerate)
    )
    table = table.join(pd.DataFrame.from_dict({name: each.values for name, each in judged.items()}, "index"))
    table["stability"] = pd.Series(
        {name: each.agreements.mean() for name, each in tested.items()}, dtype=float
    )
    table["stability_least"] = pd.Series(
        {name: each.agreements.min() for name, each in tested.items()}, dtype=float
    )
    table["n_scores"] = pd.Series({name: fit.model.n_scores_ for name, fit in fits.items()}, dtype="Int64")
    table["n_fitted"] = pd.Series({name: round(fit.n_fitted) for name, fit in fits.items()}, dtype="Int64")
    table["fitted_to"] = [method.fitted_to for method in plan.methods]
    table["reason"] = [reasons.get(name, "") for name in table.index]
    order = np.lexsort((-table["recovery"].round(9), table["reason"] != "", table["verdict"] == "skipped"))
    return table.iloc[order]


def _agreement(scores: Mapping[str, Floats], weights: Floats) -> pd.DataFrame:
    matrix = np.eye(len(scores))
    for (a, first), (b, second) in combinations(enumerate(scores.values()), 2):
        matrix[a, b] = matrix[b, a] = procrustes_agreement(first, second, weights)
    return pd.DataFrame(matrix, pd.Index(list(scores), name="method"), list(scores))
