"""Recovery of hidden answers: how well scores predict answers that they were made without."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.estimator.reducer import Reducer
from ordim.study.centering import on_one_scale, own_means
from ordim.study.decoder import Decoder, precision_for, principal_predictors

N_FOLDS = 5
MOST_GROUPS = 10

_MOST_CUTS = 20
_DECILES = np.arange(1, 10) / 10
_CELLS_AT_ONCE = 200_000

Predictors = Callable[["Fold"], Iterable[Floats]]
"""For each of a fold's groups: predictors × people, from the answers to the other items."""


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


def scores_of(scores: Floats, beside: Callable[["Fold"], Floats] | None = None) -> Predictors:
    """Scores that were made without each group, with one more column if `beside` gives it."""

    def predictors(fold: Fold) -> Iterator[Floats]:
        both = scores if beside is None else np.dstack([scores, beside(fold)])
        return (
            principal_predictors(at_the_mean(own, fold.training), fold.training, whiten=True) for own in both
        )

    return predictors


def at_the_mean(columns: Floats, training: Floats) -> Floats:
    """The columns about their training means, where those who have no value are put."""
    known = ~np.isnan(columns)
    means = training @ np.where(known, columns, 0.0) / (training @ known).clip(1e-300)
    return np.where(known, columns - means, 0.0)


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """Cumulative indicators of hidden answers, among the people who train and those who are tested."""

    below: Bools
    is_learned: Bools
    truth: Bools
    is_asked: Bools
    shares: Floats

    def losses(self, predicted: Floats) -> Floats:
        return self.shares @ ((self.truth - predicted) ** 2 * self.is_asked)


class Fold:
    """Hides each group of items in turn, and predicts the `tested` people's answers from the rest.

    The decoder is fitted to the other people, and so must be whatever makes the predictors. If `centered`,
    what is predicted is each answer less the person's mean. All methods share this work.
    """

    def __init__(self, people: Answers, tested: Bools, *, centered: bool = False) -> None:
        self.people, self.tested, self.centered = people, tested, centered
        self.groups, self.training = item_groups(people), np.where(tested, 0.0, people.weights)
        self._outcomes = [list(self._outcomes_of(group)) for group in self.groups]
        weights = self.training[~tested]
        self._baseline = np.zeros(np.count_nonzero(tested))
        for run in (run for own in self._outcomes for run in own):
            self._baseline += run.losses((run.below @ weights / (run.is_learned @ weights))[:, None])

    def hidden_scores(self, model: Reducer[Any]) -> Floats:
        """Groups × people × scores."""
        return model.scoring_.without(self.people, self.groups)

    def losses(self, predictors: Predictors) -> Losses:
        precision, losses = precision_for(self.training), np.zeros(len(self._baseline))
        weights: Floats = self.training[~self.tested].astype(precision)
        for both, outcomes in zip(predictors(self), self._outcomes, strict=True):
            decode = Decoder(
                both.compress(~self.tested, axis=1), both.compress(self.tested, axis=1), precision
            )
            for run in outcomes:
                losses += run.losses(decode(run.below, run.is_learned * weights))
        return Losses(losses, self._baseline)

    def _outcomes_of(self, group: Ints) -> Iterator[_Outcomes]:
        people, tested = self.people, self.tested
        if self.centered:
            # A mean that took in the hidden answers would give them away.
            values = on_one_scale(people.items, people.items)
            hidden = people.select(group).lookup([values[j] for j in group])
            hidden = (hidden - own_means(people.blank(group), values)[:, None]).round(9)
        else:
            hidden = people.select(group).values()
        learned, asked = hidden.T.compress(~tested, axis=1), hidden.T.compress(tested, axis=1)
        for items, cuts, shares in _runs(learned, self.training[~tested]):
            known, new = learned[items], asked[items]
            yield _Outcomes(
                known <= cuts[:, None], ~np.isnan(known), new <= cuts[:, None], ~np.isnan(new), shares
            )


def _runs(answers: Floats, weights: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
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
