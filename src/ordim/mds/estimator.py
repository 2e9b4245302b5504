"""Multidimensional scaling as a scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.options import check_choice, check_count, check_dimensions, generator
from ordim.core.parallel import single_blas
from ordim.core.stored import Field, stored
from ordim.core.text import listed
from ordim.estimator import Reducer
from ordim.mds import tables
from ordim.mds.checks import check_mappable, given_start
from ordim.mds.disparities import Level, Scaling, Ties
from ordim.mds.figures import map_charts
from ordim.mds.item_objects import item_dissimilarities, preferences
from ordim.mds.mapping import Loss, Map, fit_map
from ordim.mds.matrix_objects import MatrixObjects, matrix_pairs, object_weights, row_sums
from ordim.mds.pairs import Pairs
from ordim.mds.proximities import as_dissimilarities, as_matrices, as_pair_weights
from ordim.mds.respondents import place_respondents, respondent_pairs
from ordim.mds.solver import automatic_starts
from ordim.measures.dissimilarity import Distance, Metric

Dissimilarity = Literal[Distance, "precomputed"]
Objects = Literal["respondents", "items"]


class MDS(Reducer):
    """Multidimensional scaling: a map in which distances follow dissimilarities.

    With distances d and disparities h, Stress-1 is √(Σ(d − h)² / Σd²) and S-stress is
    √(Σ(d² − h²)² / Σh⁴), each at its best scale. The map is centred, on principal axes, and has a mean
    squared distance of 1 from its centre. Several precomputed matrices give the individual-differences
    model (INDSCAL).

    Parameters
    ----------
    n_components : int
        The number of dimensions.
    dissimilarity : str
        The distance between objects, or precomputed for a matrix. The distances are rank, kendall,
        spearman, gamma, tau_c, somers, euclidean, standardized, manhattan and braycurtis.
    objects : {"respondents", "items"}
        What is mapped, of a table of answers. In a map of items, `transform` gives each respondent's
        direction of preference.
    level : {"ordinal", "ratio", "interval", "polynomial", "spline"}
        The transformation that turns dissimilarities into disparities.
    ties : {"primary", "secondary"}
        Whether tied dissimilarities may be untied (primary) at the ordinal level, or stay tied.
    loss : {"stress", "sstress", "strain"}
        What is minimised; strain gives classical scaling. There `level` only affects the fit figures.
    degree : int
        The degree of the polynomial or the spline.
    n_knots : int
        The number of the spline's interior knots.
    similarities : bool
        Whether larger numbers in a precomputed matrix mean more alike.
    n_init : int or "auto"
        The number of starts. The first is classical. "auto" is from 80 for a small map to 1 for a large,
        and more if the best map has not recurred.
    max_iter : int
        The most iterations from one start.
    tol : float
        Stop when three iterations lower the stress by less than this.
    max_objects : int
        With more distinct respondents than this, fit a sample of them and place the others.
    random_state : int or None
        The seed of the random starts and the sample.

    Attributes
    ----------
    embedding_ : array, objects by dimensions
        For respondents, one row for each row of the answers. A saved model does not hold those.
    stress_ : float
        The minimised loss of the returned coordinates; Stress-1 for classical scaling.
    n_respondents_, n_placed_ : float
        In a map of respondents, the number to whom it was fitted, and the number only placed in it.
    degenerate_ : bool
        Whether the map owes its low stress to clumps.
    unit_ : float
        Multiply `embedding_` by this to get about the dissimilarities' own units.
    source_weights_ : DataFrame or None
        Each source's weight w for each dimension, where its d² is Σ w (x − y)².

    Examples
    --------
    >>> corners = [3, 4, 5, 5, 4, 3]
    >>> model = MDS(dissimilarity="precomputed", level="ratio").fit(corners)
    >>> np.abs(model.embedding_[0] * model.unit_).round(3)
    array([2. , 1.5])
    """

    _title = "Multidimensional scaling"
    _takes_measurements = True
    # An item that everybody answered alike still counts when items are compared within a respondent.
    _keeps_constant_items = True
    _stored = stored(
        "stress_",
        "degenerate_",
        "unit_",
        "source_weights_",
        "n_iter_",
        Field("n_placed_", optional=True),
        points="_points_",
        masses="_masses_",
        anchors="_anchors_",
        metric="_metric_",
        objects="_objects_",
        profiles="_profiles_",
        shepards="_shepards_",
        tables="_tables_",
    )

    _metric_: Metric | None
    _objects_: MatrixObjects | None
    _profiles_: Floats | None
    _placed_: Floats | None

    def __init__(
        self,
        n_components: int = 2,
        *,
        dissimilarity: Dissimilarity = "rank",
        objects: Objects = "respondents",
        level: Level = "ordinal",
        ties: Ties = "primary",
        loss: Loss = "stress",
        degree: int = 2,
        n_knots: int = 2,
        similarities: bool = False,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 1000,
        tol: float = 1e-6,
        max_objects: int = 3000,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.dissimilarity = dissimilarity
        self.objects = objects
        self.level = level
        self.ties = ties
        self.loss = loss
        self.degree = degree
        self.n_knots = n_knots
        self.similarities = similarities
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.max_objects = max_objects
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        pair_weight: Any = None,
        init: Any = None,
    ) -> Self:
        """Fit the map.

        Parameters
        ----------
        X : DataFrame or array
            Respondents by items. If precomputed: a square or triangular matrix or a condensed vector, with
            NaN for a missing pair; or several, in a dict, a list, or a frame indexed by source and object.
        y : ignored
        sample_weight, survey_weight : array, optional
            Frequencies and sampling weights of the rows. A pair weighs the product of its two weights.
        pair_weight : matrix, optional
            The weight of each pair of a precomputed matrix, in any of its forms.
        init : array, objects by dimensions, optional
            The first start, in place of the classical one. It is the only one, unless `n_init` is set.
        """
        self._check_options(pair_weight)
        self._metric_ = self._profiles_ = self._objects_ = self._placed_ = None
        with single_blas():
            if self.dissimilarity == "precomputed":
                self._fit_matrix(X, sample_weight, survey_weight, pair_weight, init)
            else:
                answers = self._read(X, sample_weight, survey_weight)
                self._fit(answers, init)
                if self._objects_ is None:
                    # A row without weight may hold a category that the fit's coding has dropped.
                    self._placed_ = self._scores(answers if answers.weights.all() else self._read_new(X))
        self._warn(X, self.notes_)
        return self

    def transform(self, X: Any) -> Floats:
        """Place new respondents, each by minimising their own stress. A blank row gets NaN.

        After a precomputed fit, `X` has a row for each new object and a column for each fitted one.
        """
        check_is_fitted(self)
        if self._metric_ is None and self._objects_ is not None:
            with single_blas():
                return self._objects_.place(X, self._points_, self._anchors_)
        return super().transform(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit the map, and return what `transform` would, without placing anybody twice."""
        self.fit(X, y, **fit_params)
        return self.transform(X) if self._placed_ is None else self._placed_.copy()

    def charts(self, X: Any = None, *, brief: bool = False) -> list[Chart]:
        """The map, the Shepard diagram and any source weights. They show the fit, so `X` is not needed."""
        return super().charts(brief=brief)

    @property
    def embedding_(self) -> Floats:
        if self._objects_ is not None:
            return self._points_[self._objects_.point_of]
        if getattr(self, "_placed_", None) is None:
            raise AttributeError(
                "A saved map of respondents has no embedding_. Call transform on the answers."
            )
        return np.asarray(self._placed_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.dissimilarity == "precomputed"
        return tags

    @property
    def _prefix(self) -> str:
        if self.loss == "stress":
            return "proxscal_kendall" if self.dissimilarity == "kendall" else "proxscal"
        return "alscal" if self.loss == "sstress" else "classical"

    def _check_options(self, pair_weight: Any) -> None:
        choices = {
            "dissimilarity": Dissimilarity,
            "objects": Objects,
            "level": Level,
            "ties": Ties,
            "loss": Loss,
        }
        for name, allowed in choices.items():
            check_choice(name, getattr(self, name), allowed)
        for name, least in (("degree", 1), ("n_knots", 0), ("max_iter", 1), ("max_objects", 10)):
            check_count(name, getattr(self, name), least)
        check_count("The number of dimensions", self.n_components)
        if self.n_init != "auto":
            check_count("n_init", self.n_init)
        if not isinstance(self.tol, Real) or not self.tol >= 0:
            raise InputError(f"tol is {self.tol!r}, and must be a number, 0 or more.")
        if self.dissimilarity != "precomputed" and (self.similarities or pair_weight is not None):
            option = "similarities" if self.similarities else "pair_weight"
            raise InputError(
                f"{option} is for a matrix. Set dissimilarity to 'precomputed', or leave it out."
            )

    def _fit(self, answers: Answers, init: Any = None) -> None:
        if self.objects == "items":
            self._fit_items(answers, init)
            return
        check_dimensions(self.n_components, len(answers.items), self.n_respondents_)
        rng = generator(self.random_state)
        self._metric_ = Metric.of(answers, self.dissimilarity)
        respondents = respondent_pairs(answers, self._metric_, self.max_objects, rng)
        self._profiles_ = respondents.profiles
        self.notes_ += respondents.notes
        start = given_start(init, answers.n_rows, respondents.rows, self.n_components)
        fitted = self._map(respondents.pairs, start, rng, levels=respondents.levels)
        self.n_placed_ = round(self.n_respondents_ - respondents.n_people, 6)
        self.n_respondents_ = respondents.n_people
        self._tables_["Stress by respondent"] = tables.respondent_table(fitted)

    def _fit_items(self, answers: Answers, init: Any) -> None:
        if constant := [item.name for item in answers.items if item.size < 2]:
            self.notes_.append(f"Left out, as the answers do not vary: {listed(constant)}.")
            answers = answers.select(np.flatnonzero(answers.sizes > 1))
            self.items_ = answers.items
        self._metric_ = Metric.of(answers, "rank")
        matrix, ones = item_dissimilarities(answers, self.dissimilarity)[None], np.ones(len(answers.items))
        pairs, point_of = matrix_pairs(matrix, ones, ones, None)
        self._map_objects(MatrixObjects(answers.names, point_of, row_sums(matrix)), "item", pairs, ones, init)

    def _fit_matrix(
        self, X: Any, sample_weight: Any, survey_weight: Any, pair_weight: Any, init: Any
    ) -> None:
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        matrices = as_matrices(X)
        if matrices.sources and self.loss == "strain":
            raise InputError("Classical scaling takes one matrix. Average them, or use the loss 'stress'.")
        values, top, self.notes_ = as_dissimilarities(matrices, self.similarities)
        self.items_, self.codebook_, self.n_features_in_ = (), None, len(matrices.labels)
        weights, counts = object_weights(matrices.labels, sample_weight, survey_weight)
        pair_weights = None if pair_weight is None else as_pair_weights(pair_weight, matrices)
        pairs, point_of = matrix_pairs(values, weights, counts, pair_weights)
        objects = MatrixObjects(matrices.labels, point_of, row_sums(values), top)
        self._map_objects(objects, "Object", pairs, weights, init, matrices.sources)

    def _map_objects(
        self,
        objects: MatrixObjects,
        kind: str,
        pairs: Pairs,
        weights: Floats,
        init: Any,
        sources: Sequence[str] = (),
    ) -> None:
        """Fit a map whose objects have names."""
        if isinstance(init, pd.DataFrame) and set(map(str, init.index)) >= set(objects.labels):
            init = init.rename(index=str).loc[objects.labels]
        start = given_start(init, len(objects.labels), objects.firsts, self.n_components)
        names = [objects.labels[k] for k in objects.firsts]
        fitted = self._map(pairs, start, generator(self.random_state), names, sources)
        self._objects_ = objects
        self._tables_ |= tables.object_tables(
            fitted, pd.Index(objects.labels, name=kind), objects.point_of, weights
        )

    def _map(
        self,
        pairs: Pairs,
        start: Floats | None,
        rng: np.random.Generator,
        names: Sequence[str] = (),
        sources: Sequence[str] = (),
        levels: Floats | None = None,
    ) -> Map:
        """Fit the pairs, and set the attributes that every kind of map has."""
        check_mappable(pairs, self.n_components, self.level, names, sources)
        n_init = self.n_init
        if n_init == "auto":
            n_init = automatic_starts(pairs.n_objects, pairs.n_sources) if start is None else 1
        scaling = Scaling(self.level, self.ties, self.degree, self.n_knots)
        fitted = fit_map(
            pairs,
            self.n_components,
            scaling,
            self.loss,
            start=start,
            levels=levels,
            n_init=n_init,
            persists=self.n_init == "auto",
            max_iter=self.max_iter,
            tol=self.tol,
            rng=rng,
        )
        self._points_, self._masses_, self._anchors_ = fitted.solution.points, fitted.masses, fitted.anchors
        self._shepards_ = tuple(source.shepard for source in fitted.sources)
        self._tables_ = tables.map_tables(fitted, sources)
        self.stress_ = fitted.pooled("s_stress" if self.loss == "sstress" else "stress_1")
        self.degenerate_ = fitted.degenerate
        self.unit_ = fitted.unit
        self.source_weights_ = self._tables_["Sources"].iloc[:, : self.n_components] if sources else None
        self.n_iter_ = fitted.solution.n_iter
        self.holds_answers_ = not names
        self.notes_ += tables.map_notes(fitted, self.level, self.stress_)
        self.n_scores_ = self.n_components
        return fitted

    def _place(self, answers: Answers) -> Floats:
        assert self._metric_ is not None
        profiles = self._metric_.profiles(answers)
        if self._profiles_ is None or self._anchors_ is None:
            return preferences(profiles, self.embedding_)
        return place_respondents(
            profiles, self._metric_.measure, self._profiles_, self._points_, self._anchors_
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {title: table.copy() for title, table in self._tables_.items()}

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        labels = [] if self._objects_ is None else self._objects_.point_names
        return map_charts(self._points_, self._masses_, labels, self._shepards_, self.source_weights_, brief)
