"""Principal components of the standardised answers."""

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.linear_scores import linear_scores
from ordim.core.loadings import rotation_sentence, variance_sentence
from ordim.core.moments import components, pearson_moments, smooth
from ordim.core.options import by_item, check_dimensions
from ordim.core.rotation import UNFINISHED_ROTATION, rotate
from ordim.core.stored import record
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, LinearResult
from ordim.factor import display
from ordim.factor.options import PCAOptions


@record("PCA")
class PCAResult(LinearResult):
    loadings: Floats
    eigenvalues: Floats
    explained_variance: Floats
    communalities: Floats
    component_correlations: Floats

    @property
    def variance_shares(self) -> Floats:
        return self.explained_variance / self.eigenvalues.sum()

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.loadings)


class PCA(PCAOptions, Reducer[PCAResult]):
    """Principal component analysis of the items' Pearson correlations.

    Answers count as their numbers. Each correlation uses everybody who answered both items. In a score,
    a blank counts as the answer that the person's other answers lead one to expect.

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

    title = "Principal component analysis"
    prefix = "pca"
    takes_measurements = True
    _streams = True

    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)
    eigenvalues_ = Fitted[Floats]()
    explained_variance_ = Fitted(lambda fit: pd.Series(fit.explained_variance, fit.labels.scores, copy=True))
    communalities_ = Fitted[pd.Series](lambda fit: fit.labels.by_item(fit.communalities))
    component_correlations_ = Fitted(lambda fit: fit.labels.scores_by_scores(fit.component_correlations))

    def main_choices(self) -> str:
        return (
            "" if self.rotation in ("none", None) or self.n_scores_ < 2 else f"used {self.rotation} rotation"
        )

    def procedure(self) -> str:
        return (
            "The components were extracted from Pearson's correlations, each among everybody who answered "
            "both items. In the scores, a missing answer was predicted from the respondent's other "
            f"answers. {rotation_sentence(self.rotation, self.n_scores_)}"
        ).strip()

    def how_well(self) -> str:
        return variance_sentence(self.result_.variance_shares.sum(), "the items")

    def _fit(self, given: FitInput) -> PCAResult:
        answers, named = given.answers, by_item(self, "item_weights", given.columns, 1.0)
        weights = np.array([named[name] for name in answers.names], dtype=float)
        if not weights.any():
            raise InputError("`item_weights` is 0 for every item. Give some of them a weight.")
        active = weights > 0
        n_components = check_dimensions(self.n_components, int(active.sum()), answers.n_respondents)
        moments = pearson_moments(answers)
        proper = smooth(moments.correlations, n_components)

        root = np.sqrt(weights[active])[:, None]
        eigenvalues, axes = components(root * proper.matrix[np.ix_(active, active)] * root.T, n_components)
        spreads = np.sqrt(eigenvalues[:n_components])
        coefficients = np.zeros((len(weights), n_components))
        coefficients[active] = root * axes / spreads
        loadings = proper.matrix @ coefficients
        rotated = rotate(axes * spreads, self.rotation)
        explained = np.sum(rotated.pattern * rotated.structure, axis=0)
        coefficients = coefficients @ rotated.score_matrix
        if not self.standardize_scores:
            coefficients *= np.sqrt(np.abs(explained))
        return PCAResult(
            labels=given.labels(n_components),
            n_respondents=answers.n_respondents,
            notes=(*proper.notes(), *[UNFINISHED_ROTATION] * (not rotated.converged)),
            loadings=loadings @ rotated.matrix,
            eigenvalues=eigenvalues,
            explained_variance=explained,
            communalities=np.sum(loadings**2, axis=1),
            component_correlations=rotated.correlations,
            scorer=linear_scores(moments.means, moments.spreads, proper.matrix, coefficients),
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Variance explained": display.variance_table(
                self.eigenvalues_, self.explained_variance_, self.eigenvalues_.sum()
            ),
            "Loadings": self.loadings_.assign(communality=self.communalities_),
            **display.oblique_tables(self.loadings_, self.component_correlations_),
            "Score coefficients": self.result_.labels.items_by_scores(self.result_.scorer.coefficients),
        }

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return display.charts(self.loadings_, self.eigenvalues_)
