"""Placing respondents on the fitted dimensions."""

from dataclasses import dataclass

import numpy as np

from ordim.catpca.counting import inflation
from ordim.catpca.preparation import Recoding, completeness
from ordim.catpca.solution import passive_sums
from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats
from ordim.core.counts import category_starts
from ordim.core.stored import Field, stored


@dataclass(frozen=True, eq=False)
class Scorer:
    """All that turns answers into scores.

    Attributes
    ----------
    measured
        The items whose new answers keep their own values, where the others' are matched to the fit's.
    linear
        Those of them that enter the scores as a straight line.
    fewest
        See `Prepared`. Somebody with fewer answers is shrunk towards the mean in proportion.
    coefficients
        Categories × dimensions.
    bounds
        If the fit left outsiders out, nobody's scores times this matrix get a length of over 1.
    """

    recoding: Recoding
    measured: Bools
    linear: Bools
    fewest: Floats
    item_weights: Floats
    coefficients: Floats
    offset: Floats
    bounds: Floats | None

    _stored = stored(
        "recoding",
        "measured",
        "linear",
        "fewest",
        "item_weights",
        "coefficients",
        "offset",
        Field("bounds", in_format_1=None),
    )

    def __call__(self, answers: Answers) -> Floats:
        recoded = self.recoding(answers)
        scores = passive_sums(recoded, self.coefficients, self.item_weights) - self.offset
        if self.linear.any():
            scores += self._within_groups(answers) * inflation(recoded.codes, self.item_weights)[:, None]
        if self.bounds is not None:
            scores /= np.maximum(np.linalg.norm(scores @ self.bounds, axis=1), 1)[:, None]
        return scores * completeness(recoded.codes, self.fewest)[:, None]

    def _within_groups(self, answers: Answers) -> Floats:
        """What it adds that an answer on a straight line is not exactly at the value of its group."""
        added = np.zeros((answers.n_rows, len(self.offset)))
        starts = category_starts(self.recoding.sizes)
        for j in np.flatnonzero(self.linear):
            groups = self.recoding.groupings[answers.items[j].name]
            line = self.coefficients[starts[j] : starts[j] + len(groups.values)]
            slope = (line[-1] - line[0]) / (groups.values[-1] - groups.values[0])
            given = answers.codes[:, j] >= 0
            values = answers.items[j].values[answers.codes[given, j]]
            added[given] += np.outer(values - groups.values[groups.codes(values)], slope)
        return added
