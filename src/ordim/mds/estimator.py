"""Multidimensional scaling as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart, Charts
from ordim.core.errors import InputError
from ordim.core.notes import warn
from ordim.core.parallel import single_blas
from ordim.core.progress import Progress
from ordim.estimator.coding import Coding
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput
from ordim.estimator.sweep import Sweep
from ordim.mds.figures import map_charts
from ordim.mds.item_objects import ItemMap, map_items
from ordim.mds.matrix_objects import MatrixMap, map_matrix
from ordim.mds.options import MDSOptions
from ordim.mds.respondents import RespondentMap, map_respondents
from ordim.mds.result import MDSResult
from ordim.mds.sweep import sweep_dimensions
from ordim.mds.tables import fit_figures, map_tables, source_weights
from ordim.survey.answers.sampling import Sampling


class MDS(MDSOptions, Reducer[MDSResult]):
    """Multidimensional scaling: a map in which distances follow dissimilarities.

    With distances d and disparities h, Stress-1 is √(Σ(d − h)² / Σd²) and S-stress is
    √(Σ(d² − h²)² / Σh⁴), each at its best scale. The map is centred, on principal axes, and has a mean
    squared distance of 1 from its centre. Several precomputed matrices give the individual-differences
    model (INDSCAL).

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
    >>> abs(model.embedding_[0] * model.unit_).round(3)
    array([2. , 1.5])
    """

    title = "Multidimensional scaling"
    takes_measurements = True
    # An item that everybody answered alike still counts when items are compared within a respondent.
    _keeps_constant_items = True

    embedding_ = Fitted[Floats]()
    stress_ = Fitted[float](lambda fit: fit.map.stress)
    n_placed_ = Fitted[float]()
    degenerate_ = Fitted[bool]()
    unit_ = Fitted[float](lambda fit: fit.map.unit)
    source_weights_ = Fitted[pd.DataFrame | None](source_weights)
    n_iter_ = Fitted[int](lambda fit: fit.map.search.n_iter if fit.map.search else 0)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        survey_weight: Any = None,
        strata: Any = None,
        cluster: Any = None,
        pair_weight: Any = None,
        init: Any = None,
    ) -> Self:
        """Fit the map.

        Parameters
        ----------
        X : DataFrame or array
            Respondents by items. If precomputed: a square or triangular matrix or a condensed vector, with
            NaN for a missing pair; or several, in a dict, a list of matrices, or a frame indexed by
            source and object.
        y : ignored
        sample_weight, survey_weight : array, optional
            Frequencies and sampling weights of the rows. A pair weighs the product of its two weights.
        strata, cluster : array or name of a column, optional
            The design of a sample of respondents. A map has no standard errors, so they change no figure.
        pair_weight : matrix, optional
            The weight of each pair of a precomputed matrix, in any of its forms.
        init : array, objects by dimensions, optional
            The first start, in place of the classical one. It is the only one, unless `n_init` is set.
        """
        self._begin()
        sampling = Sampling(sample_weight, survey_weight, strata, cluster)
        with single_blas():
            if self.dissimilarity == "precomputed":
                result = map_matrix(X, self, self.prefix, sampling, pair_weight, init)
                self.coding_, self.result_ = Coding(result.objects, named=False), result
                warn(result.notes)
                return self
            if self.similarities or pair_weight is not None:
                raise InputError(
                    f"`{'similarities' if self.similarities else 'pair_weight'}` is for a matrix. Set "
                    '`dissimilarity="precomputed"`, or leave it out.'
                )
            fitted = self._fit_to(X, sampling, start=init).result_
            if isinstance(fitted, RespondentMap) and fitted.placed is None:
                # A row without weight may hold a category that the fit's coding has dropped.
                self.result_ = replace(fitted, placed=fitted.scores(self._read_new(X)))
        return self

    def transform(self, X: Any) -> Floats:
        """Place new respondents, each by minimising their own stress. A blank row gets NaN.

        After a precomputed fit, `X` has a row for each new object and a column for each fitted one.
        """
        check_is_fitted(self)
        with single_blas():
            return self.result_.place_objects(X) if isinstance(self.result_, MatrixMap) else self._scores(X)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Floats:
        """Fit the map, and return what `transform` would, without placing anybody twice."""
        return self.fit(X, y, **fit_params).fitted_scores(X)

    def charts(self, X: Any = None) -> Charts:
        """The map, the Shepard diagram and any source weights. They show the fit, so `X` is not needed."""
        return super().charts()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.dissimilarity == "precomputed"
        return tags

    @property
    def prefix(self) -> str:
        if self.loss == "stress":
            return "proxscal_kendall" if self.dissimilarity == "kendall" else "proxscal"
        return "alscal" if self.loss == "sstress" else "classical"

    @property
    def _distance_name(self) -> str:
        is_eponym = self.dissimilarity in ("kendall", "spearman", "somers", "euclidean", "manhattan")
        return self.dissimilarity.capitalize() if is_eponym else self.dissimilarity

    def main_choices(self) -> str:
        return f"was fitted to the {self._distance_name} distance at the {self.level} level"

    def procedure(self) -> str:
        is_given = self.dissimilarity == "precomputed"
        what = (
            "the given proximities"
            if is_given
            else f"the {self._distance_name} distances between {self.objects}"
        )
        ties = f", with the {self.ties} approach to ties" * (self.level == "ordinal")
        loss = "S-stress" if self.loss == "sstress" else "stress"
        how = f"minimised {loss} for {what} at the {self.level} level{ties}"
        search = self.result_.map.search
        starts = f" It is the best of {search.n_starts} starts." if search and search.n_starts > 1 else ""
        blanks = "" if is_given else " Each distance rests on the answers that both of the pair have."
        return (
            "The map "
            f"{f'is the classical scaling of {what}' if self.loss == 'strain' else how}.{starts}{blanks}"
        )

    def how_well(self) -> str:
        figures = fit_figures(self.result_.map)
        return (
            f"The map's Stress-1 is {figures['Stress-1']:.3f}, where 0 is perfect, and its RSQ is "
            f"{figures['RSQ']:.2f}."
        )

    def own_size(self) -> tuple[int | None, str] | None:
        return (2, "") if self.objects == "items" or self.dissimilarity == "precomputed" else None

    def sweep(
        self, X: Any, sizes: Sequence[int], progress: Progress, n_bootstrap: int = 0, **fit_params: Any
    ) -> Sweep[Self]:
        return sweep_dimensions(self, X, sizes, progress, fit_params)

    def fitted_scores(self, X: Any, **fit_params: Any) -> Floats:
        return self._scores(X) if isinstance(self.result_, ItemMap) else self.embedding_.copy()

    def _fit(self, given: FitInput) -> MDSResult:
        return map_items(given, self) if self.objects == "items" else map_respondents(given, self)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return map_tables(self.result_)

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return map_charts(self.result_)
