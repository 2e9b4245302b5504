"""Choosing the number of dimensions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from ordim.catpca.collapse import FEWEST_PEOPLE, RARE, merged_answers, merged_scaling, rare_groups
from ordim.catpca.columns import single_columns
from ordim.catpca.counting import BurtTables, count
from ordim.catpca.levels import OptimalScaling
from ordim.catpca.preparation import Treatment, prepare
from ordim.catpca.robust import without_outliers
from ordim.catpca.solver import ALSSettings, quantify
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.charts import Chart, Line, Plane, Points
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.options import check_choice, check_count
from ordim.core.parallel import single_blas, thread_map
from ordim.core.people import draw_people
from ordim.core.seeds import generator
from ordim.core.text import counted
from ordim.core.variance import exchanged

Rule = Literal["parallel", "kaiser"]

_N_SHUFFLES = 20
_PERCENTILE = 95
MOST_PEOPLE = 20_000
_N_BEYOND = 3
_TRIMMING_DIMENSIONS = 4
_TOL = 1e-5
# Up to so many categories in all, the shuffles are fitted in every number of dimensions.
_FEW_CATEGORIES = 300
_KEPT_BYTES = 300e6


@dataclass(frozen=True, eq=False)
class DimensionChoice:
    """How many dimensions the answers have.

    Attributes
    ----------
    n_components
        The number to fit: at least 1, and at most what the caller allows.
    n_found
        The number that the rule finds, which may be 0. Past the caller's limit it is approximate.
    eigenvalues, thresholds
        For each dimension up to a few beyond `n_found`, its eigenvalue and the one that it has to exceed.
        In a long questionnaire, a threshold that is far from its eigenvalue may be only a bound.
    """

    rule: Rule
    n_components: int
    n_found: int
    eigenvalues: Floats
    thresholds: Floats
    notes: tuple[Note, ...]
    percentile: int = _PERCENTILE

    @classmethod
    def of(cls, rule: Rule, eigenvalues: Floats, thresholds: Floats, limit: int, n_people: float) -> Self:
        """The choice that follows from all the eigenvalues and their thresholds."""
        n_found, limit, notes = int(np.cumprod(eigenvalues > thresholds + 1e-9).sum()), max(limit, 1), []
        if rule == "parallel" and n_people > MOST_PEOPLE:
            text = f"The number of dimensions was chosen on a sample of {MOST_PEOPLE:,} respondents."
            notes.append(Note("dimensions-from-sample", text))
        if n_found == 0:
            chance = "what shuffled answers give" if rule == "parallel" else "1"
            text = f"No dimension stands out: the first eigenvalue does not exceed {chance}. One is fitted."
            notes.append(caution("no-dimension", text))
        if n_found > limit:
            found = "Parallel analysis finds about" if rule == "parallel" else "Kaiser's rule finds"
            text = f"Only {limit} are fitted unless more are asked for."
            notes.append(caution("more-dimensions", f"{found} {counted(n_found, 'dimension')}. {text}"))
        shown, n_components = slice(n_found + _N_BEYOND), min(max(n_found, 1), limit)
        return cls(rule, n_components, n_found, eigenvalues[shown], thresholds[shown], tuple(notes))


def choose_dimensions(
    answers: Answers, rule: Rule = "parallel", seed: int = 0, most: int = 8
) -> DimensionChoice:
    """Choose the number of dimensions by parallel analysis or by Kaiser's rule.

    Parallel analysis fits an ordinal CATPCA in k = 1, 2, … dimensions to the answers and to 20 shuffles
    of them, and goes on while the k-th eigenvalue exceeds the shuffles' 95th percentile. Kaiser's rule
    counts the eigenvalues above 1 of the all-numeric solution.
    """
    check_choice("The rule for the number of dimensions", rule, Rule)
    most = check_count("The largest number of dimensions", most)
    answers = varying_items(answers)
    with single_blas():
        people, scaling = _prepared(answers.take(answers.informative), rule)
        limit = max(1, min(most, len(answers.items), int(people.n_respondents) - 1))
        if rule == "kaiser":
            counts = count(people, scaling)
            eigenvalues = _eigenvalues(counts, scaling, scaling.standardized(counts.margins))
            thresholds: Floats = np.ones(len(eigenvalues))
        else:
            rng = generator(seed)
            sample = draw_people(people, MOST_PEOPLE, rng)[0]
            sample = without_outliers(sample, scaling, ALSSettings(min(_TRIMMING_DIMENSIONS, limit), _TOL))
            eigenvalues, thresholds = _parallel_analysis(sample, scaling, limit, rng)
    return DimensionChoice.of(rule, eigenvalues, thresholds, limit, people.n_respondents)


def varying_items(answers: Answers) -> Answers:
    """The items and categories from which a number of dimensions is chosen."""
    answers = answers.compact()
    answers = answers.select(np.flatnonzero(answers.sizes > 1))
    if len(answers.items) < 2:
        raise InputError("Choosing the number of dimensions needs at least 2 items whose answers vary.")
    return answers


def scree_chart(choice: DimensionChoice) -> Chart:
    """The eigenvalues beside their thresholds."""
    ranks = np.arange(1.0, len(choice.eigenvalues) + 1)
    parallel = choice.rule == "parallel"
    chosen = slice(choice.n_components - 1, choice.n_components)
    layers: list[Line | Points] = [
        Line(ranks, choice.eigenvalues, "The answers"),
        Line(ranks, choice.thresholds, "Shuffled answers" if parallel else "Kaiser's limit", style="guide"),
        Points(
            ranks[chosen],
            choice.eigenvalues[chosen],
            f"{counted(choice.n_components, 'dimension')} chosen",
            weights=np.ones(1),
        ),
    ]
    limit = f"the {choice.percentile}th percentile of what shuffled answers give" if parallel else "1"
    caption = f"A dimension is kept while its eigenvalue lies above {limit}."
    return Chart("Scree plot", caption, [Plane(layers, "Dimension", "Eigenvalue")])


def _prepared(answers: Answers, rule: Rule) -> tuple[Answers, OptimalScaling]:
    """The people and categories that `CATPCA` would fit by default."""
    n_items, level = len(answers.items), "ordinal" if rule == "parallel" else "numeric"
    levels = tuple(level if item.ordered else "nominal" for item in answers.items)
    prepared = prepare(
        answers, Treatment(levels, ("passive",) * n_items, ("auto",) * n_items, np.ones(n_items))
    )
    return prepared.in_memory(), prepared.scaling


def _parallel_analysis(
    people: Answers, scaling: OptimalScaling, limit: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The eigenvalues and their thresholds. Those past the last fit are that fit's later eigenvalues."""
    counts = count(people, scaling)
    if counts.n_people >= FEWEST_PEOPLE:
        # Merging first keeps a collapse from making a dimension, in the answers or in a shuffle.
        groups = rare_groups(scaling, counts.people, max(RARE, counts.n_people / 100))
        scaling = merged_scaling(scaling, counts, groups)
        people, counts = merged_answers(people, scaling, groups), counts.merged(groups)
    shuffles = _Shuffles(people, scaling, rng.integers(2**63, size=_N_SHUFFLES))
    eigenvalues, thresholds = np.zeros((2, len(scaling.sizes)))
    last = min(limit + 1, len(eigenvalues))
    for k in range(last):
        eigenvalues[k:] = _fitted_eigenvalues(scaling, k + 1, counts)[k:]
        # The threshold lies between the one before it and the same eigenvalue of the shuffles' last fit.
        bounded = k > 0 and len(scaling.values) > _FEW_CATEGORIES
        if bounded and k < last - 1 and eigenvalues[k] > thresholds[k - 1]:
            thresholds[k] = thresholds[k - 1]
        elif not bounded or eigenvalues[k] > thresholds[k]:
            thresholds[k:] = np.percentile(shuffles.eigenvalues(k + 1), _PERCENTILE, axis=0)[k:]
        if eigenvalues[k] <= thresholds[k]:
            break
    return eigenvalues, thresholds


class _Shuffles:
    """The same shuffles for every number of dimensions. Their counts are kept if they are small."""

    def __init__(self, people: Answers, scaling: OptimalScaling, seeds: Ints) -> None:
        self._people, self._scaling, self._seeds = people, scaling, seeds
        self._keeps = 16 * len(seeds) * len(scaling.values) ** 2 < _KEPT_BYTES
        self._kept: dict[int, BurtTables] = {}

    def eigenvalues(self, n_components: int) -> list[Floats]:
        # Threads would only wait for each other's Python code in small fits.
        n_jobs = None if len(self._scaling.values) > _FEW_CATEGORIES else 1
        return thread_map(partial(self._fit, n_components), self._seeds, n_jobs)

    def _fit(self, n_components: int, seed: int) -> Floats:
        rng = np.random.default_rng(seed)
        counts = self._kept.get(seed) or count(_shuffled(self._people, rng), self._scaling)
        if self._keeps:
            self._kept[seed] = counts
        return _fitted_eigenvalues(self._scaling, n_components, counts)


def _shuffled(people: Answers, rng: np.random.Generator) -> Answers:
    """Each item shuffled among those who answered it, by whole clusters if there are any."""
    columns, clusters = people.codes.T.copy(), None if people.design is None else people.design.clusters
    for column in columns:
        answered = column >= 0
        own = column[answered]
        column[answered] = (
            rng.permutation(own) if clusters is None else own[exchanged(clusters[answered], rng)]
        )
    return replace(people, codes=np.ascontiguousarray(columns.T))


def _fitted_eigenvalues(scaling: OptimalScaling, n_components: int, counts: BurtTables) -> Floats:
    quantified = quantify(counts, scaling, ALSSettings(n_components, _TOL))
    return _eigenvalues(counts, scaling, quantified.quantifications)


def _eigenvalues(counts: BurtTables, scaling: OptimalScaling, quantifications: Floats) -> Floats:
    correlations = single_columns(scaling, quantifications).correlations(counts.plain)
    return np.linalg.eigvalsh(np.nan_to_num(correlations))[::-1]
