"""Categorical principal component analysis as a scikit-learn transformer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ordim.catpca import charts, tables
from ordim.catpca.bootstrap import bootstrap
from ordim.catpca.categories import (
    category_keys,
    describe_categories,
    original_correlations,
    quantified_correlations,
)
from ordim.catpca.counting import Counts, count
from ordim.catpca.discretizing import Discretize, is_measured
from ordim.catpca.guard import Guarded, Sample, solve_guarded
from ordim.catpca.levels import UNORDERED, Level
from ordim.catpca.notes import bootstrap_notes, preparation_notes, solution_notes
from ordim.catpca.options import checked_plan, n_dimensions
from ordim.catpca.orientation import Normalization, Orientation, by_item, item_totals, orient
from ordim.catpca.outsiders import farthest
from ordim.catpca.preparation import Missing, Plan, Prepared, prepare
from ordim.catpca.scoring import Scorer
from ordim.catpca.solver import Search, automatic_starts
from ordim.core.answers import Answers, AnswerSource, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.options import generator
from ordim.core.rotation import Rotation
from ordim.core.stored import Field, stored
from ordim.estimator import Reducer
from ordim.survey.answers.coding import encode_like, match


class CATPCA(Reducer):
    """Principal components of items whose categories are given the numbers that suit them best.

    A quantified item has mean 0 and variance 1 (divisor n) among those who answered it. With every item
    numeric this is PCA, and with every item multiple nominal it is multiple correspondence analysis.
    An option "by item" takes one value, one for each column, or a mapping from names.

    Parameters
    ----------
    n_components : int, default 2
        The number of dimensions. Solutions for different numbers are not nested.
    level : {"ordinal", "nominal", "numeric", "spline", "nominal_spline", "multiple_nominal"}
        The level of measurement, by item. "spline" is monotone.
    missing : {"passive", "mode", "extra", "listwise"}
        What becomes of a missing answer, by item. A passive cell leaves the loss, and "extra" makes
        the missing answers a category that is free of the item's order.
    discretize : {"auto", "groups", "ranks", "none"}
        How measurements become categories, by item. "auto" cuts over 21 distinct numbers into groups,
        except at the numeric and spline levels, and except for up to 101 whole codes of a nominal item.
    n_groups : int, default 7
        The number of near-normal groups into which a measurement is cut.
    spline_degree : int, default 2
        The degree of the splines.
    spline_knots : int, default 2
        The number of interior knots of the splines. An item with few categories gets fewer.
    item_weights : mapping or sequence of float, optional
        The weight of each item. Weight 2 acts as a repeated item.
    supplementary : sequence of str, optional
        Items that are quantified and shown, but do not shape the dimensions.
    min_answered : float, default 0.5
        The share of their items that respondents must answer to enter the fit. The others are scored
        afterwards, shrunk towards the mean.
    merge_rare : bool, default True
        Whether to keep a few respondents from taking over a dimension, by merging rare categories or
        by only scoring those who stand apart from everybody else.
    rotation : {"none", "varimax", "quartimax", "equamax", "promax", "oblimin"}
        The rotation of the dimensions, with Kaiser's normalisation.
    normalization : {"variable", "object", "symmetrical", "independent"} or float
        Whether the loadings or the scores carry the dimensions' variances. A number k from -1
        ("variable") to 1 ("object") multiplies the scores by eigenvalue ** ((1 + k) / 4).
    n_bootstrap : int, default 0
        The number of bootstrap samples for intervals; 1000 is usual.
    confidence : float, default 0.95
        The level of the intervals.
    n_init : int or "auto"
        The number of starts. The first is the all-numeric solution, and the others are random. "auto"
        searches a small problem until its best solution has recurred, and starts a large one once.
    max_iter : int, default 2000
        The most iterations.
    tol : float, default 1e-10
        The relative gain in variance accounted for at which the iterations stop.
    random_state : int, default 0
        The seed of the bootstrap and of further starts.
    n_jobs : int, optional
        The number of threads for the bootstrap.

    Attributes
    ----------
    eigenvalues_ : ndarray
        The leading eigenvalues of the quantified items' pairwise correlations, before any rotation.
    loadings_ : DataFrame
        Items by dimensions; the pattern, after an oblique rotation. For a multiple nominal item, the
        root of the variance that each dimension accounts for.
    structure_ : DataFrame
        The items' correlations with the dimensions.
    variance_by_item_ : DataFrame
        The share of each item's variance that each dimension accounts for.
    correlations_, original_correlations_ : DataFrame
        The items' pairwise correlations after and before quantification.
    component_correlations_ : DataFrame
        The dimensions' correlations.
    levels_ : list of str
        The level of each item.
    n_set_aside_ : float
        The number of respondents who took no part in the fit because of missing answers.
    n_outsiders_ : float
        The number who took no part in it because they would have taken over a dimension.
    n_starts_, n_starts_at_best_ : int
        The number of starts, and how many of them ended at the solution.

    Examples
    --------
    >>> model = CATPCA(n_components=3, level={"region": "multiple_nominal"}, rotation="varimax")
    >>> scores = model.fit_transform(answers)  # doctest: +SKIP
    >>> model.summary()["Loadings"]  # doctest: +SKIP
    """

    _title = "Categorical principal component analysis"
    _prefix = "catpca"
    _takes_measurements = True
    _streams = True
    _stored = stored(
        "eigenvalues_",
        "loadings_",
        "structure_",
        "variance_by_item_",
        "correlations_",
        "original_correlations_",
        "component_correlations_",
        "levels_",
        "n_iter_",
        "n_set_aside_",
        Field("n_outsiders_", in_format_1=0.0),
        Field("n_starts_", optional=True),
        Field("n_starts_at_best_", optional=True),
        categories="_categories_",
        scorer="_scorer_",
        spectrum="_spectrum_",
        uncertainty="_uncertainty_",
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        level: Level | Mapping[str, Level] | Sequence[Level] = "ordinal",
        missing: Missing | Mapping[str, Missing] | Sequence[Missing] = "passive",
        discretize: Discretize | Mapping[str, Discretize] | Sequence[Discretize] = "auto",
        n_groups: int = 7,
        spline_degree: int = 2,
        spline_knots: int = 2,
        item_weights: Mapping[str, float] | Sequence[float] | None = None,
        supplementary: Sequence[str] | None = None,
        min_answered: float = 0.5,
        merge_rare: bool = True,
        rotation: Rotation | None = "none",
        normalization: Normalization | float = "variable",
        n_bootstrap: int = 0,
        confidence: float = 0.95,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 2000,
        tol: float = 1e-10,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.level = level
        self.missing = missing
        self.discretize = discretize
        self.n_groups = n_groups
        self.spline_degree = spline_degree
        self.spline_knots = spline_knots
        self.item_weights = item_weights
        self.supplementary = supplementary
        self.min_answered = min_answered
        self.merge_rare = merge_rare
        self.rotation = rotation
        self.normalization = normalization
        self.n_bootstrap = n_bootstrap
        self.confidence = confidence
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def quantifications_(self) -> dict[str, pd.Series | pd.DataFrame]:
        """For each item, the number that stands for each answer. An extra category has the key NaN.

        A multiple nominal item has one column for each dimension: its categories' mean scores.
        """
        found, keys = self._categories_, category_keys(self.items_, self._scorer_.recoding)
        rows = np.split(np.arange(len(found.people)), np.cumsum([len(own) for own in keys])[:-1])
        return {
            item.name: pd.DataFrame(found.centroids[own], index, self.loadings_.columns)
            if level == "multiple_nominal"
            else pd.Series(found.quantifications[own], index, name=item.name)
            for item, level, index, own in zip(self.items_, self.levels_, keys, rows, strict=True)
        }

    def _usable(self, items: Sequence[Item]) -> list[int]:
        # The levels are needed before the base class has chosen the items.
        self.items_ = tuple(items)
        return super()._usable(items)

    def _is_nominal(self, item: Item) -> bool:
        return self._by_item("level", "ordinal")[self.items_.index(item)] in UNORDERED

    def _fit(self, answers: AnswerSource) -> None:
        plan = checked_plan(self)
        prepared = prepare(answers, plan)
        counts = count(prepared, prepared.scaling)
        rng = generator(self.random_state)
        n_components, seed = n_dimensions(self, prepared, counts), int(rng.integers(2**63))
        # Bootstrap samples get further starts only if the user gives their number.
        n_init = 1 if self.n_init == "auto" else self.n_init
        search = Search(n_components, self.tol, self.max_iter, n_init, seed, n_init)
        fewest, most = (
            automatic_starts(counts.n_people, len(counts.people))
            if self.n_init == "auto"
            else (n_init, n_init)
        )
        guarded = solve_guarded(
            Sample(prepared, counts, prepared.scaling, np.array([item.reversed for item in self.items_])),
            replace(search, n_init=fewest, most_starts=most),
            self.merge_rare,
        )
        orientation = orient(guarded.solution, self.rotation, self.normalization)

        self.n_set_aside_ = round(answers.n_respondents - counts.n_people, 6)
        self.n_respondents_ = guarded.sample.counts.n_people
        self.n_outsiders_ = round(counts.n_people - self.n_respondents_, 6)
        self.n_starts_, self.n_starts_at_best_ = guarded.n_starts, guarded.n_at_best
        self.notes_ += preparation_notes(self.items_, plan, prepared, self.n_set_aside_)
        self.notes_ += solution_notes(self.items_, guarded, orientation, self.n_outsiders_)
        self._keep_results(prepared, guarded.sample.counts, guarded, orientation)
        self._keep_scorer(plan, prepared, guarded, orientation)
        self._uncertainty_ = None
        if self.n_bootstrap:
            self._uncertainty_ = bootstrap(
                prepared.in_memory(),
                guarded,
                orientation,
                search,
                merge=self.merge_rare,
                n_samples=self.n_bootstrap,
                confidence=self.confidence,
                rng=rng,
                n_jobs=self.n_jobs,
            )
            self.notes_ += bootstrap_notes(self._uncertainty_, self.n_bootstrap, self.eigenvalues_)

    def _keep_results(
        self, prepared: Prepared, counts: Counts, guarded: Guarded, orientation: Orientation
    ) -> None:
        solution, rotated = guarded.solution, orientation.rotated
        self.n_scores_ = solution.loadings.shape[1]
        self.n_iter_ = solution.quantified.n_iter
        self.levels_ = list(solution.scaling.levels)
        self.eigenvalues_ = solution.eigenvalues[: self.n_scores_]
        self._spectrum_ = solution.eigenvalues
        self._categories_ = describe_categories(guarded, counts, orientation)

        items, names = self._item_index(), pd.Index(self.get_feature_names_out())
        pattern, structure = solution.loadings @ rotated.matrix, solution.loadings @ rotated.score_matrix
        self.loadings_ = pd.DataFrame(orientation.loadings(solution.columns, solution.loadings), items, names)
        self.structure_ = pd.DataFrame(by_item(solution.columns, structure), items, names)
        self.variance_by_item_ = pd.DataFrame(
            item_totals(solution.columns, pattern * structure), items, names
        )
        self.component_correlations_ = pd.DataFrame(rotated.correlations, names, names)
        after = quantified_correlations(guarded, self._categories_, counts, prepared.scaling)
        self.correlations_ = pd.DataFrame(after, items, items.rename(None))
        before = original_correlations(counts, prepared.scaling)
        self.original_correlations_ = pd.DataFrame(before, items, items.rename(None))

    def _keep_scorer(
        self, plan: Plan, prepared: Prepared, guarded: Guarded, orientation: Orientation
    ) -> None:
        solution, groupings = guarded.solution, prepared.recoding.groupings
        measured = np.array(list(map(is_measured, self.items_, plan.levels)))
        keeps_values = np.array([rule in ("auto", "none") for rule in plan.discretize])
        bounds = None
        if guarded.sample.outsiders:
            reach = farthest(guarded.sample.answers, solution, guarded.groups)
            bounds = np.linalg.pinv(orientation.scores(reach * np.eye(self.n_scores_)))
        self._scorer_ = Scorer(
            recoding=prepared.recoding,
            measured=measured,
            linear=measured & keeps_values & prepared.scaling.at("numeric"),
            fewest=prepared.fewest,
            item_weights=plan.item_weights,
            coefficients=orientation.scores(solution.coefficients)[guarded.groups],
            offset=orientation.scores(solution.offset),
            bounds=bounds,
        )
        # A measurement may have as many values as respondents, and the model needs only its groups.
        self.items_ = tuple(
            replace(item, values=groupings[item.name].lowest) if is_cut else item
            for item, is_cut in zip(self.items_, measured, strict=True)
        )

    def _matched(self, answers: Answers) -> tuple[Answers, list[str]]:
        """The answers in the fitted categories, but for measurements, which keep their own values."""
        known = zip(answers.items, self.items_, self._scorer_.measured, strict=True)
        return match(answers, [new if measured else old for new, old, measured in known])

    def _coded_anew(self, frame: pd.DataFrame) -> tuple[Answers, list[str]]:
        answers, notes = encode_like(frame, self.items_)
        answers, new = self._matched(answers)
        return answers, notes + new

    def _place(self, answers: Answers) -> Floats:
        return self._scorer_(self._matched(answers)[0])

    def _unused(self) -> Collection[str]:
        return set(self._item_index()[self._scorer_.item_weights == 0])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return tables.tables(self)

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        return [charts.brief_chart(self)] if brief else charts.charts(self, answers)
