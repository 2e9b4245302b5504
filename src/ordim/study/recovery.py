"""Recovery of hidden answers: how well scores predict answers that they were made without."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.estimator.reducer import Reducer
from ordim.study.centering import on_one_scale, own_means
from ordim.study.decoder import decode, principal_predictors

N_FOLDS = 5
MOST_GROUPS = 10

_MOST_CUTS = 20
_DECILES = np.arange(1, 10) / 10
_CELLS_AT_ONCE = 60_000

Predictors = Callable[[Answers, Floats], Floats]
"""Predictors × people, from their visible answers and the weights with which they train the decoder."""


@dataclass(frozen=True, eq=False)
class Losses:
    """Each tested respondent's ranked probability score, summed over their answers.

    `baseline` is the score of predicting the training margins for everybody.
    """

    method: Floats
    baseline: Floats

    def recovery(self, weights: Floats) -> float:
        return float(1 - weights @ self.method / (weights @ self.baseline))


def item_groups(answers: Answers) -> list[Ints]:
    """The items whose answers vary, dealt into the groups that are hidden together.

    Each round of the deal begins one group later. That parts the items of one scale, whether the
    questionnaire asks them in a run or at even intervals.
    """
    varying = np.flatnonzero(answers.sizes > 1)
    places = np.arange(len(varying))
    groups = (places + places // MOST_GROUPS) % MOST_GROUPS
    return [varying[groups == group] for group in np.unique(groups)]


def scores_of(model: Reducer[Any], beside: Callable[[Answers], Floats] | None = None) -> Predictors:
    """A model's scores as predictors, with one more column if `beside` gives it."""

    def predictors(visible: Answers, training: Floats) -> Floats:
        scores = model.transform(visible)
        scores = scores if beside is None else np.column_stack([scores, beside(visible)])
        return principal_predictors(at_the_mean(scores, training), training, whiten=True)

    return predictors


def at_the_mean(columns: Floats, training: Floats) -> Floats:
    """The columns about their training means, where those who have no value are put."""
    known = ~np.isnan(columns)
    means = training @ np.where(known, columns, 0.0) / (training @ known).clip(1e-300)
    return np.where(known, columns - means, 0.0)


def hidden_answer_losses(
    predictors: Predictors, people: Answers, tested: Bools, *, centered: bool = False
) -> Losses:
    """Hide each group of items in turn, and predict the `tested` people's answers from the rest.

    The decoder is fitted to the other people, and so must be whatever makes the `predictors`. If
    `centered`, what is predicted is each answer less the person's mean.
    """
    training = np.where(tested, 0.0, people.weights)
    losses = np.zeros((2, np.count_nonzero(tested)))
    for group in item_groups(people):
        visible = people.blank(group)
        if centered:
            # A mean that took in the hidden answers would give them away.
            values = on_one_scale(people.items, people.items)
            hidden = people.select(group).lookup([values[j] for j in group])
            hidden = (hidden - own_means(visible, values)[:, None]).round(9)
        else:
            hidden = people.select(group).values()
        both = predictors(visible, training)
        known, new = both.compress(~tested, axis=1), both.compress(tested, axis=1)
        learned, asked = hidden.T.compress(~tested, axis=1), hidden.T.compress(tested, axis=1)
        for items, cuts, shares in _outcomes(learned, training[~tested]):
            answers, weights = learned[items], training[~tested] * ~np.isnan(learned[items])
            below, truth = (answers <= cuts[:, None]).astype(float), asked[items] <= cuts[:, None]
            margins = np.average(below, axis=1, weights=weights, keepdims=True)
            errors = np.array([truth - decode(known, below, weights, new), truth - margins])
            losses += shares @ (errors**2 * ~np.isnan(asked[items]))
    return Losses(*losses)


def _outcomes(answers: Floats, weights: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Runs of cumulative indicators that fit in a cache: their items, cuts and shares of an item's score."""
    own = [_cuts(each[given], weights[given]) for each in answers for given in [~np.isnan(each)]]
    sizes = np.array(list(map(len, own)))
    items, cuts = np.repeat(np.arange(len(own)), sizes), np.concatenate(own)
    step = max(4, _CELLS_AT_ONCE // answers.shape[1])
    for start in range(0, len(cuts), step):
        run = slice(start, start + step)
        yield items[run], cuts[run], 1 / sizes[items[run]]


def _cuts(answers: Floats, weights: Floats) -> Floats:
    """Where the training answers are split: after every category, or at a measurement's deciles."""
    cuts = np.unique(answers)[:-1]
    if len(cuts) > _MOST_CUTS:
        deciles = np.quantile(answers, _DECILES, weights=weights, method="inverted_cdf")
        return np.unique(deciles.clip(max=cuts[-1]))
    return cuts
