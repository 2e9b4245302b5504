"""Recovery of hidden answers: the measure that no method optimises."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.estimator.reducer import Reducer
from ordim.study.centering import on_one_scale, own_means

N_FOLDS = 5
MOST_GROUPS = 10

_MOST_CUTS = 20
_DECILES = np.arange(1, 10) / 10
# Posteriors add up to 1, so the decoder's equations are singular without this.
_RIDGE = 1e-8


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


def hidden_answer_losses(
    model: Reducer[Any], people: Answers, tested: Bools, *, centered: bool = False
) -> Losses:
    """Hide each group of items in turn, and predict the `tested` people's answers from their scores.

    `model` and the decoder are fitted to the other people. If `centered`, what is predicted is each
    answer less the person's mean.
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
        predictors = _predictors(model.transform(visible), training)
        for answer in hidden.T:
            losses += _decode(predictors, answer, training, tested)
    return Losses(*losses)


def _predictors(scores: Floats, training: Floats) -> Floats:
    """A constant and the scores about their training mean, where those who have no score are put."""
    scored = ~np.isnan(scores[:, 0])
    weights = training[scored] / (training[scored].sum() or 1.0)
    centred = scores[scored] - weights @ scores[scored]
    predictors = np.zeros((len(scores), scores.shape[1] + 1))
    predictors[:, 0] = 1.0
    predictors[scored, 1:] = centred / (np.sqrt(weights @ np.sum(centred**2, axis=1)) or 1.0)
    return predictors


def _decode(predictors: Floats, answer: Floats, training: Floats, tested: Bools) -> Floats:
    """The losses on one item: of a clipped regression of its cumulative indicators, and of its margin."""
    given = ~np.isnan(answer)
    weights = training * given
    cuts = _cuts(answer[weights > 0], weights[weights > 0])
    if not len(cuts):
        return np.zeros((2, np.count_nonzero(tested)))
    indicators = (answer <= cuts[:, None]).astype(float)
    weighted = predictors.T * (weights / weights.sum())
    cross = weighted @ indicators.T
    slopes = np.linalg.solve(weighted @ predictors + _RIDGE * np.eye(len(weighted)), cross)
    truth, margins = indicators[:, tested], cross[:1].T
    errors = np.array([truth - (slopes.T @ predictors[tested].T).clip(0.0, 1.0), truth - margins])
    return given[tested] * np.sum(errors**2, axis=1) / len(cuts)


def _cuts(answers: Floats, weights: Floats) -> Floats:
    """Where the training answers are split: after every category, or at a measurement's deciles."""
    cuts = np.unique(answers)[:-1]
    if len(cuts) > _MOST_CUTS:
        return np.unique(np.quantile(answers, _DECILES, weights=weights, method="inverted_cdf"))
    return cuts
