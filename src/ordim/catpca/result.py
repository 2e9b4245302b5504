"""A finished CATPCA, and how it places respondents."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ordim.catpca.bootstrap import CATPCAIntervals
from ordim.catpca.counting import inflation
from ordim.catpca.preparation import Recoding, completeness
from ordim.catpca.solution import passive_sums
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.counts import category_starts
from ordim.core.stored import record
from ordim.core.text import number
from ordim.estimator.result import FitResult

OUTLIERS = "who would have taken over a dimension"


@record("CATPCA")
class CATPCAResult(FitResult):
    """`CATPCA` describes the fields that are its attributes.

    Attributes
    ----------
    spectrum
        All the eigenvalues.
    people, quantifications, centroids, coefficients
        A row for each category of each item. A multiple nominal item's quantifications are NaN.
    measured, linear
        The items whose new answers keep their own values, and those of them that score as a straight line.
    fewest
        See `PreparedAnswers`. Somebody with fewer answers is shrunk towards the mean in proportion.
    bounds
        If the fit left outliers out, nobody's scores times this matrix get a length of over 1.
    """

    levels: tuple[str, ...]
    item_weights: Floats
    spectrum: Floats
    loadings: Floats
    structure: Floats
    variance_by_item: Floats
    correlations: Floats
    original_correlations: Floats
    component_correlations: Floats
    people: Floats
    quantifications: Floats
    centroids: Floats
    intervals: CATPCAIntervals | None
    recoding: Recoding
    measured: Bools
    linear: Bools
    fewest: Floats
    coefficients: Floats
    offset: Floats
    bounds: Floats | None
    n_set_aside: float
    n_iter: int
    n_starts: int | None
    n_starts_at_best: int | None

    @property
    def n_components(self) -> int:
        return len(self.labels.scores)

    @property
    def eigenvalues(self) -> Floats:
        return self.spectrum[: self.n_components].copy()

    @property
    def variance_shares(self) -> Floats:
        return self.item_weights @ self.variance_by_item / self.item_weights.sum()

    @property
    def signed_items(self) -> Ints:
        """The items that have loadings. A multiple nominal item has no direction, and only centroids."""
        return np.flatnonzero(np.array(self.levels) != "multiple_nominal")

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.loadings).iloc[self.signed_items]

    @property
    def unused_items(self) -> Collection[str]:
        return set(self.labels.item_index[self.item_weights == 0])

    @property
    def keeps_values(self) -> Sequence[bool]:
        return list(self.measured)

    @cached_property
    def spans(self) -> list[slice]:
        """Each item's rows among the categories."""
        starts = category_starts(self.recoding.sizes)
        return list(map(slice, starts[:-1], starts[1:]))

    def category_keys(self, j: int) -> pd.Index:
        """An item's categories as they are in the data: numbers or words, and NaN for an extra one."""
        item = self.labels.items[j]
        groups = self.recoding.groupings.get(item.name)
        own: list[object] = list(item.categories if item.labels else item.values)
        if groups is not None and np.any(groups.lowest < groups.highest):
            ends = zip(map(item.wording, groups.lowest), map(item.wording, groups.highest), strict=True)
            own = [low if low == high else f"{low} to {high}" for low, high in ends]
        return pd.Index(own + [np.nan] * (self.recoding.sizes[j] - len(own)), name="category")

    def category_labels(self, j: int) -> list[str]:
        keys = self.category_keys(j)
        return [
            key if isinstance(key, str) else "(missing)" if np.isnan(key) else number(key) for key in keys
        ]

    def place(self, answers: Answers) -> Floats:
        recoded = self.recoding(answers)
        scores = passive_sums(recoded, self.coefficients, self.item_weights) - self.offset
        if self.linear.any():
            scores += self._within_groups(answers) * inflation(recoded.codes, self.item_weights)[:, None]
        if self.bounds is not None:
            scores /= np.maximum(np.linalg.norm(scores @ self.bounds, axis=1), 1)[:, None]
        return scores * completeness(recoded.codes, self.fewest)[:, None]

    def _within_groups(self, answers: Answers) -> Floats:
        """What it adds that an answer on a straight line is not exactly at the value of its group."""
        added = np.zeros((answers.n_rows, self.n_components))
        for j in np.flatnonzero(self.linear):
            groups = self.recoding.groupings[answers.items[j].name]
            line = self.coefficients[self.spans[j]][: len(groups.values)]
            slope = (line[-1] - line[0]) / (groups.values[-1] - groups.values[0])
            given = answers.codes[:, j] >= 0
            values = answers.items[j].values[answers.codes[given, j]]
            added[given] += np.outer(values - groups.values[groups.codes(values)], slope)
        return added
