"""The order of a battery's answers that its data suggest: the one under which its items correlate most.

On real batteries that order is wrong about three times in ten, and seldom where resampling reproduces it. So
it is only ever proposed, or held against the order that the words gave.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.survey.columns.describing import Column
from ordim.survey.columns.recoding import places_of
from ordim.survey.columns.scale import MOST_POINTS, Answer, Scale
from ordim.survey.words.wording import order_words

_MOST_ITEMS = 24
_MOST_PEOPLE = 1500
_RESAMPLES = 20
_STABLE = 18
_STARTS = 6
_LEAST_GAIN = 1.25


@dataclass(frozen=True)
class Proposal:
    """Answers in the order that the data suggest, and in how many of the resamples they suggest it too."""

    answers: tuple[Answer, ...]
    n_same: int

    @property
    def is_stable(self) -> bool:
        return self.n_same >= _STABLE

    @property
    def support(self) -> str:
        verdict = "so it is likely to be right" if self.is_stable else "so it may well be wrong"
        return f"{self.n_same} of {_RESAMPLES} resamples gave this order, {verdict}"

    def applied(self, scale: Scale) -> Scale:
        """The scale in this order, and then any answers that nobody gave. Its level stays."""
        return replace(scale, answers=tuple(dict.fromkeys([*self.answers, *scale.answers])))

    def __str__(self) -> str:
        return f"{' < '.join(repr(answer.text[:60]) for answer in self.answers)} ({self.support})"


def propose_order(columns: Sequence[Column], sample: pd.DataFrame) -> Proposal | None:
    """The likeliest order of the first column's answers, from the columns that share them.

    If they have an order already, there is a proposal only where the data clearly contradict it.
    """
    scale = columns[0].scale
    alike = [column for column in columns if column.scale.answers == scale.answers][:_MOST_ITEMS]
    if len(alike) < 2 or not 3 <= len(scale.answers) <= MOST_POINTS + 2:
        return None
    places = places_of(alike, sample[:_MOST_PEOPLE])
    used = np.unique(places[places >= 0])
    ticks = (places[:, None, :] == used[:, None]).astype(np.float32)
    rng, stated = np.random.default_rng(0), np.arange(len(used))
    tables = _tables(ticks)
    starts = [stated, *(rng.permutation(stated) for _ in range(_STARTS))]
    best = max((_climb(tables, start) for start in starts), key=lambda ranks: _fit(tables, ranks[None])[0])
    own, other = _fit(tables, np.array([stated, best]))
    if len(used) < 3 or (scale.level == "ordinal" and (other <= _LEAST_GAIN * own or _is_folded(best))):
        return None
    resamples = (_tables(ticks[..., rng.choice(ticks.shape[2], ticks.shape[2])]) for _ in range(_RESAMPLES))
    n_same = sum(np.array_equal(_climb(each, best), best) for each in resamples)
    proposal = Proposal(_low_end_first([scale.answers[k] for k in used[np.argsort(best)]]), n_same)
    return proposal if proposal.is_stable or scale.level != "ordinal" else None


def _is_folded(ranks: Ints) -> bool:
    """Whether both ends rank outermost on one side, which shows only that some people favour the ends."""
    return len(ranks) > 3 and sorted(ranks[[0, -1]]) in ([0, 1], [len(ranks) - 2, len(ranks) - 1])


def _tables(ticks: Floats) -> tuple[Floats, Floats]:
    """The covariances of each two answers: between each two items, and within each item."""
    n_items, n_answers, _ = ticks.shape
    present = ticks.sum(axis=1, keepdims=True)
    shares = ticks.sum(axis=2, keepdims=True) / np.maximum(present.sum(axis=2, keepdims=True), 1)
    centred = (ticks - shares * present).reshape(n_items * n_answers, -1)
    products = (centred @ centred.T).reshape(n_items, n_answers, n_items, n_answers).transpose(1, 3, 0, 2)
    between = products.reshape(n_answers**2, n_items, n_items)
    return between, between.diagonal(axis1=1, axis2=2)


def _fit(tables: tuple[Floats, Floats], ranks: Ints) -> Floats:
    """For each row of ranks, the sum of the squared correlations between the items."""
    between, within = tables
    pairs = (ranks[:, :, None] * ranks[:, None, :]).reshape(len(ranks), -1).astype(np.float32)
    precisions = 1 / np.maximum(pairs @ within, 1e-3)
    squares = np.tensordot(pairs, between, 1) ** 2 * (1 - np.eye(within.shape[1]))
    return np.einsum("oj,ojk,ok->o", precisions, squares, precisions)


def _climb(tables: tuple[Floats, Floats], ranks: Ints) -> Ints:
    """Move one answer to another place, or turn a stretch round, for as long as that improves the fit."""
    order = np.arange(len(ranks))
    moves = [np.insert(np.delete(order, a), b, a) for a in order for b in order]
    moves += [np.r_[order[:a], order[a:b][::-1], order[b:]] for b in order + 1 for a in order[: b - 1]]
    while True:
        options = np.array(moves)[:, ranks]
        fits = _fit(tables, options)
        if fits.max() <= fits[0] * (1 + 1e-4):
            return ranks
        ranks = options[fits.argmax()]


def _low_end_first(answers: list[Answer]) -> tuple[Answer, ...]:
    """The data cannot tell the two directions apart, but a pair of known words can."""
    pairs = [[a.text, b.text] for k, a in enumerate(answers) for b in answers[k + 1 :]]
    votes = sum((order_words(pair) == pair) - (order_words(pair) == pair[::-1]) for pair in pairs)
    return tuple(answers[:: -1 if votes < 0 else 1])
