"""The classical rules for the number of dimensions: parallel analysis, and Kaiser's."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ordim.catpca.collapse import FEWEST_PEOPLE, RARE, merged_answers, merged_scaling, rare_groups
from ordim.catpca.columns import single_columns
from ordim.catpca.counting import BurtTables, count
from ordim.catpca.levels import OptimalScaling
from ordim.catpca.options import ScalingLevel
from ordim.catpca.preparation import Treatment, prepare
from ordim.catpca.robust import without_outliers
from ordim.catpca.solver import ALSSettings, quantify
from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.parallel import thread_map
from ordim.core.people import draw_people
from ordim.core.seeds import generator
from ordim.core.variance import exchanged

_N_SHUFFLES = 20
_PERCENTILE = 95
MOST_PEOPLE = 20_000
_TRIMMING_DIMENSIONS = 4
_TOL = 1e-5
# Up to so many categories in all, the shuffles are fitted in every number of dimensions.
_FEW_CATEGORIES = 300
_KEPT_BYTES = 300e6


@dataclass(frozen=True, eq=False)
class Scree:
    """Each dimension's eigenvalue, and the one that it has to exceed.

    In a long questionnaire, a threshold that is far from its eigenvalue may be only a bound.
    """

    eigenvalues: Floats
    thresholds: Floats
    percentile: int | None = None

    @property
    def n_found(self) -> int:
        return int(np.cumprod(self.eigenvalues > self.thresholds + 1e-9).sum())


def kaisers_rule(answers: Answers) -> Scree:
    """The eigenvalues of the all-numeric solution, against 1."""
    people, scaling = _prepared(answers, "numeric")
    counts = count(people, scaling)
    eigenvalues = _eigenvalues(counts, scaling, scaling.standardized(counts.margins))
    return Scree(eigenvalues, np.ones(len(eigenvalues)))


def parallel_analysis(answers: Answers, seed: int, most: int) -> Scree:
    """Fit an ordinal CATPCA in k = 1, 2, … dimensions to the answers and to 20 shuffles of them.

    It goes on while the k-th eigenvalue exceeds the shuffles' 95th percentile. Past `most`, the number
    that it finds is approximate.
    """
    people, scaling = _prepared(answers, "ordinal")
    limit, rng = max(1, min(most, len(people.items), int(people.n_respondents) - 1)), generator(seed)
    sample = draw_people(people, MOST_PEOPLE, rng)[0]
    sample = without_outliers(sample, scaling, ALSSettings(min(_TRIMMING_DIMENSIONS, limit), _TOL))
    return Scree(*_against_shuffles(sample, scaling, limit, rng), _PERCENTILE)


def varying_items(answers: Answers) -> Answers:
    """The items and categories from which a number of dimensions is chosen."""
    answers = answers.compact()
    answers = answers.varying()
    if len(answers.items) < 2:
        raise InputError("Choosing the number of dimensions needs at least 2 items whose answers vary.")
    return answers


def _prepared(answers: Answers, level: ScalingLevel) -> tuple[Answers, OptimalScaling]:
    """The people and categories that `CATPCA` would fit by default."""
    answers = varying_items(answers)
    answers, n_items = answers.take(answers.informative), len(answers.items)
    levels = tuple(level if item.ordered else "nominal" for item in answers.items)
    prepared = prepare(
        answers, Treatment(levels, ("passive",) * n_items, ("auto",) * n_items, np.ones(n_items))
    )
    return prepared.in_memory(), prepared.scaling


def _against_shuffles(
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
