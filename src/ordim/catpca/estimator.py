"""Categorical principal component analysis as a scikit-learn transformer."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.catpca import charts, tables
from ordim.catpca.bootstrap import FEWEST_SAMPLES, bootstrap
from ordim.catpca.counting import count
from ordim.catpca.describing import describe
from ordim.catpca.levels import UNORDERED
from ordim.catpca.options import CATPCAOptions
from ordim.catpca.orientation import orient
from ordim.catpca.preparation import Treatment, prepare
from ordim.catpca.result import OUTLIERS, CATPCAResult
from ordim.catpca.robust import TrimmedSample, solve_robustly
from ordim.catpca.solver import ALSSettings, automatic_starts
from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.loadings import rotation_sentence, variance_sentence
from ordim.core.notes import Note
from ordim.core.options import by_item, check_count, check_dimensions
from ordim.core.seeds import generator
from ordim.core.text import listed
from ordim.estimator.coding import MIN_RESPONDENTS
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput


class CATPCA(CATPCAOptions, Reducer[CATPCAResult]):
    """Principal components of items whose categories are given the numbers that suit them best.

    A quantified item has mean 0 and variance 1 (divisor n) among those who answered it. With every item
    numeric this is PCA, and with every item multiple nominal it is multiple correspondence analysis.
    An option "by item" takes one value, one for each column, or a mapping from names.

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
    quantifications_ : dict
        For each item, the number that stands for each answer. An extra category has the key NaN. A multiple
        nominal item has one column for each dimension: its categories' mean scores.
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

    title = "Categorical principal component analysis"
    prefix = "catpca"
    takes_measurements = True
    _streams = True

    eigenvalues_ = Fitted[Floats]()
    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.loadings))
    structure_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.structure))
    variance_by_item_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(fit.variance_by_item))
    quantifications_ = Fitted(tables.quantifications_by_item)
    correlations_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_items(fit.correlations))
    original_correlations_ = Fitted(lambda fit: fit.labels.items_by_items(fit.original_correlations))
    component_correlations_ = Fitted(lambda fit: fit.labels.scores_by_scores(fit.component_correlations))
    levels_ = Fitted[list[str]](lambda fit: list(fit.levels))
    n_set_aside_ = Fitted[float]()
    n_outsiders_ = Fitted[float](lambda fit: fit.left_out.get(OUTLIERS, 0.0))
    n_iter_ = Fitted[int]()
    n_starts_ = Fitted[int | None]()
    n_starts_at_best_ = Fitted[int | None]()

    def main_choices(self) -> str:
        levels = dict.fromkeys(self.levels_)
        return f"took the items at the {listed(levels)} level{'s' * (len(levels) > 1)}" + (
            ""
            if self.rotation in ("none", None) or self.n_scores_ < 2
            else f" and used {self.rotation} rotation"
        )

    def procedure(self) -> str:
        levels = listed(
            {"spline": "monotone spline"}.get(level, level.replace("_", " "))
            for level in dict.fromkeys(self.levels_)
        )
        fates = {
            "passive": "were passive, so that they left the loss function",
            "mode": "were replaced by the item's mode",
            "extra": "formed a category of their own",
            "listwise": "kept their respondent out of the fit",
        }
        used = dict.fromkeys(by_item(self, "missing", self.columns_, "passive").values())
        bootstrap = (
            f"Intervals come from {self.n_bootstrap:,} bootstrap samples, matched by Procrustes rotation."
        )
        sentences = [
            f"The items were quantified at the {levels} level{'s' * (len(set(self.levels_)) > 1)} by "
            "alternating least squares.",
            f"Missing answers {' or, depending on the item, '.join(fates[each] for each in used)}.",
            rotation_sentence(self.rotation, self.n_scores_),
            bootstrap * bool(self.n_bootstrap),
        ]
        return " ".join(filter(None, sentences))

    def how_well(self) -> str:
        fit = self.result_
        return variance_sentence(fit.eigenvalues.sum() / fit.item_weights.sum(), "the quantified items")

    def for_centred_answers(self, answers: Answers) -> tuple[Self, list[Note]]:
        text = (
            "Centred answers are fitted at the numeric level, as optimal scaling would bring each "
            "respondent's own level back."
        )
        was_numeric = isinstance(self.level, str) and self.level == "numeric"
        return clone(self).set_params(level="numeric"), [] if was_numeric else [Note("centred-numeric", text)]

    def _nominal_items(self, items: Sequence[Item]) -> Collection[str]:
        levels = by_item(self, "level", [item.name for item in items])
        return {name for name, level in levels.items() if level in UNORDERED}

    def _fit(self, given: FitInput) -> CATPCAResult:
        if self.n_bootstrap:
            check_count("n_bootstrap", self.n_bootstrap, FEWEST_SAMPLES)
        treatment, rng = self._treatment(given), generator(self.random_state)
        prepared = prepare(given.answers, treatment)
        scaling, counts = prepared.scaling, count(prepared, prepared.scaling)
        if counts.n_people < MIN_RESPONDENTS:
            raise InputError(
                f"Too few respondents: only {counts.n_people:g} answered enough of the items. "
                'Use `missing="passive"`, or lower `min_answered`.'
            )
        spanned = np.where(scaling.at("multiple_nominal"), scaling.sizes - 1, 1)[scaling.item_weights > 0]
        n_components = check_dimensions(self.n_components, int(spanned.sum()), counts.n_people)

        # Bootstrap samples get further starts only if the user gives their number.
        n_init = 1 if self.n_init == "auto" else self.n_init
        first = settings = ALSSettings(
            n_components, self.tol, self.max_iter, n_init, int(rng.integers(2**63)), n_init
        )
        if self.n_init == "auto":
            fewest, most = automatic_starts(counts.n_people, len(counts.people))
            first = replace(settings, n_init=fewest, most_starts=most)
        robust = solve_robustly(TrimmedSample(prepared, counts, scaling), first, self.merge_rare)
        orientation = orient(robust.solution, self.rotation, self.normalization)
        intervals = None
        if self.n_bootstrap:
            intervals = bootstrap(prepared.in_memory(), robust, orientation, settings, self, rng)
        return describe(given, treatment, prepared, counts.n_people, robust, orientation, intervals)

    def _treatment(self, given: FitInput) -> Treatment:
        names = [item.name for item in given.answers.items]
        levels, missing, discretize = (
            tuple(map(by_item(self, option, given.columns).__getitem__, names))
            for option in ("level", "missing", "discretize")
        )
        named = [self.supplementary] if isinstance(self.supplementary, str) else self.supplementary
        supplementary = dict.fromkeys(map(str, () if named is None else named), 0.0)
        if unknown := [name for name in supplementary if name not in given.columns]:
            raise InputError(f"`supplementary` names {listed(unknown)}, which is not among the items.")
        weight_of = by_item(self, "item_weights", given.columns, 1.0) | supplementary
        weights = np.array([weight_of[name] for name in names], dtype=float)
        if np.count_nonzero(weights) < 2:
            raise InputError("CATPCA needs at least 2 items that have a weight and are not supplementary.")
        shared = self.n_groups, self.spline_degree, self.spline_knots, self.min_answered
        return Treatment(levels, missing, discretize, weights, *shared)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return tables.tables(self.result_)

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return charts.charts(self.result_, answers)
