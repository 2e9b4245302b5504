"""Principal components of the standardised answers."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from ordim.core.answers import Answers, AnswerSource
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.linear_scores import linear_scores
from ordim.core.loadings import loadings_chart
from ordim.core.moments import components, mend, pearson_moments
from ordim.core.options import check_dimensions
from ordim.core.rotation import UNFINISHED_ROTATION, Rotation, rotate
from ordim.core.stored import stored
from ordim.estimator import Reducer
from ordim.factor import display


class PCA(Reducer):
    """Principal component analysis of the items' Pearson correlations.

    Answers count as their numbers. Each correlation uses everybody who answered both items. In a score,
    a blank counts as the answer that the person's other answers lead one to expect.

    Parameters
    ----------
    n_components : int
        The number of components.
    rotation : {"none", "varimax", "quartimax", "equamax", "promax", "oblimin"}
        The rotation of the loadings, with Kaiser's normalisation.
    item_weights : mapping or sequence of float, optional
        How much each item counts, 1 unless given. Weight 2 gives the components that a repeated item
        would. An item of weight 0 gets loadings, and has no part in the components or the scores.
    standardize_scores : bool
        Give every score variance 1. Otherwise a score has the variance that its component explains, so
        that distances between unrotated scores approximate those between the standardised answers.

    Attributes
    ----------
    loadings_ : DataFrame, items by components
        The items' correlations with the components; after an oblique rotation, the pattern.
    eigenvalues_ : array
        All the eigenvalues, descending.
    explained_variance_ : Series
        The variance that each component explains after rotation.
    communalities_ : Series
        The share of each item's variance that the components explain.
    component_correlations_ : DataFrame

    Examples
    --------
    >>> answers = [[1, 2, 1], [2, 1, 2], [3, 4, 4], [4, 3, 5], [5, 5, 3]]
    >>> PCA(n_components=2).fit_transform(answers).shape
    (5, 2)
    """

    _title = "Principal component analysis"
    _prefix = "pca"
    _takes_measurements = True
    _streams = True
    _stored = stored(
        "loadings_",
        "eigenvalues_",
        "explained_variance_",
        "communalities_",
        "component_correlations_",
        scorer="_scorer_",
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        rotation: Rotation = "none",
        item_weights: Mapping[str, float] | Sequence[float] | None = None,
        standardize_scores: bool = False,
    ) -> None:
        self.n_components = n_components
        self.rotation = rotation
        self.item_weights = item_weights
        self.standardize_scores = standardize_scores

    def _fit(self, answers: AnswerSource) -> None:
        weights = self._item_weights()
        active = weights > 0
        n_components = check_dimensions(self.n_components, int(active.sum()), answers.n_respondents)
        moments = pearson_moments(answers)
        mended = mend(moments.correlations, n_components)
        self.notes_ += mended.notes()

        root = np.sqrt(weights[active])[:, None]
        self.eigenvalues_, axes = components(
            root * mended.matrix[np.ix_(active, active)] * root.T, n_components
        )
        spreads = np.sqrt(self.eigenvalues_[:n_components])
        coefficients = np.zeros((len(weights), n_components))
        coefficients[active] = root * axes / spreads
        loadings = mended.matrix @ coefficients
        rotated = rotate(axes * spreads, self.rotation)
        if not rotated.converged:
            self.notes_.append(UNFINISHED_ROTATION)
        explained = np.sum(rotated.pattern * rotated.structure, axis=0)
        coefficients = coefficients @ rotated.score_matrix
        if not self.standardize_scores:
            coefficients *= np.sqrt(np.abs(explained))

        self.n_scores_ = n_components
        items, names = self._item_index(), self.get_feature_names_out()
        self.loadings_ = pd.DataFrame(loadings @ rotated.matrix, items, names)
        self.explained_variance_ = pd.Series(explained, names)
        self.communalities_ = pd.Series(np.sum(loadings**2, axis=1), items)
        self.component_correlations_ = pd.DataFrame(rotated.correlations, names, names)
        self._scorer_ = linear_scores(moments.means, moments.spreads, mended.matrix, coefficients)

    def _item_weights(self) -> Floats:
        weights = self._by_item("item_weights", 1.0)
        for item, weight in zip(self.items_, weights, strict=True):
            if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
                raise InputError(f"The weight of {item.name} is {weight!r}, and must be a number, 0 or more.")
        if not any(weights):
            raise InputError("item_weights is 0 for every item. Give some of them a weight.")
        return np.array(weights, dtype=float)

    def _place(self, answers: Answers) -> Floats:
        return self._scorer_(answers.values())

    def _unused(self) -> Collection[str]:
        return set(self._item_index()[~self._scorer_.coefficients.any(axis=1)])

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Variance explained": display.variance_table(
                self.eigenvalues_, self.explained_variance_, self.eigenvalues_.sum()
            ),
            "Loadings": self.loadings_.assign(communality=self.communalities_),
            **display.oblique_tables(self.loadings_, self.component_correlations_),
            "Score coefficients": pd.DataFrame(
                self._scorer_.coefficients, self.loadings_.index, self.loadings_.columns
            ),
        }

    def _charts(self, answers: Answers | None, brief: bool) -> list[Chart]:
        loadings = loadings_chart(self.loadings_.to_numpy(), list(self.loadings_.index))
        return [loadings] if brief else [loadings, display.scree_chart(self.eigenvalues_)]
