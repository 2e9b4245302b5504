"""Plain means of keyed items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Bools, Floats
from ordim.core.charts import Chart
from ordim.core.loadings import loading_order, loadings_chart
from ordim.core.notes import Note, caution
from ordim.core.options import check_dimensions
from ordim.core.reversal import directions
from ordim.core.stored import record
from ordim.core.text import counted, listed, number
from ordim.estimator.reducer import Fitted, Reducer
from ordim.estimator.result import FitInput, FitResult, score_names
from ordim.factor.correlations import coarsened, correlate
from ordim.factor.keys import AGAINST, declared_scales, first_factors, keyed
from ordim.factor.options import ScaleMeansOptions
from ordim.factor.path import FactorPath
from ordim.factor.support import groups_at

_WEAK = 0.3


@record("ScaleMeans")
class ScaleMeansResult(FitResult):
    """In a scale, an answer counts as `intercepts` + `slopes` × its value. All three are items × scales.

    A score is the mean of those, or their sum. `means` are everybody's, and make up a lacking half.
    """

    loadings: Floats
    slopes: Floats
    intercepts: Floats
    means: Floats
    is_sum: bool
    fills: bool

    def place(self, answers: Answers) -> Floats:
        sums, n_given = _sums(answers, self.slopes, self.intercepts)
        sizes = np.count_nonzero(self.slopes, axis=0)
        lacking = np.maximum(sizes / 2 - n_given, 0)
        means = (sums + lacking * self.means) / (n_given + lacking)
        return np.where(self.fills | (lacking == 0), means * (sizes if self.is_sum else 1), np.nan)

    @property
    def unused_items(self) -> set[str]:
        return set(self.labels.item_index[~self.slopes.any(axis=1)])

    @property
    def turned_items(self) -> set[str]:
        return set(self.labels.item_index[(self.slopes < 0).any(axis=1) & (self.slopes <= 0).all(axis=1)])

    @property
    def signed_loadings(self) -> pd.DataFrame:
        return self.labels.items_by_scores(self.loadings)

    @property
    def formulas(self) -> list[str]:
        """In the file's own codes, so an item that the codebook reversed is turned round too."""
        names, sentences = self.labels.item_index, []
        for own in self.slopes.T * directions(self.labels.items):
            plain, turned = listed(names[own > 0], len(names)), listed(names[own < 0], len(names))
            both = (
                f"{', '.join(names[own > 0])} and, turned round, {turned}"
                if plain
                else f"{turned}, turned round"
            )
            stretched = ", after they are stretched to one range" * bool(np.ptp(np.abs(own[own != 0])) > 1e-9)
            sentences.append(
                f"The {'sum' if self.is_sum else 'mean'} of {both if turned else plain}{stretched}."
            )
        return sentences


class ScaleMeans(ScaleMeansOptions, Reducer[ScaleMeansResult]):
    """The plain mean of each scale's items, after those that run against the rest are turned round.

    Unless `scales` names them, the items are grouped by an oblique factor solution of their polychoric
    correlations, and one that loads under 0.3 is in no scale. A score is on the answers' own scale.

    Attributes
    ----------
    keys_ : DataFrame, items by scales
        1 for an item of the scale, −1 for one that is turned round, and 0 for the others.
    scales_ : dict
        The items of each scale.
    loadings_ : DataFrame, items by scales
        Each item's loading on its own scale's factor.

    Examples
    --------
    >>> answers = [[1, 2, 5], [2, 1, 4], [3, 4, 2], [4, 3, 3], [5, 5, 1]]
    >>> ScaleMeans(n_components=1).fit(answers).keys_.to_numpy().ravel().tolist()
    [1, 1, -1]
    """

    title = "Scale means"
    prefix = "scale_mean"
    takes_measurements = True

    keys_ = Fitted[pd.DataFrame](lambda fit: fit.labels.items_by_scores(np.sign(fit.slopes).astype(int)))
    scales_ = Fitted[dict[str, list[str]]](
        lambda fit: {
            name: list(fit.labels.item_index[own != 0])
            for name, own in zip(fit.labels.scores, fit.slopes.T, strict=True)
        }
    )
    loadings_ = Fitted[pd.DataFrame](lambda fit: fit.signed_loadings)

    @property
    def _keeps_constant_items(self) -> bool:
        """A declared score is that of all its items, though one may not vary in this wave."""
        return self.scales is not None

    def main_choices(self) -> str:
        is_found = self.result_.labels.scores == score_names(self.prefix, self.n_scores_)
        found = "grouped the items by oblique factors" if self.n_scores_ > 1 else "took one factor's items"
        return found if is_found else "took the scales as declared"

    def procedure(self) -> str:
        grouped = (
            "Each item joined its main factor in an oblimin solution of the pairwise polychoric "
            "correlations. "
        )
        if self.n_scores_ == 1:
            grouped = "The scale holds the items of one factor of the pairwise polychoric correlations. "
        few = "got no score" if self.under_half == "blank" else "had that half made up with the sample's mean"
        score = "mean of the answers given" + ", times the number of items" * (self.scoring == "sum")
        return (
            f"{grouped * (self.scales is None)}Items that ran against their scale were reversed, and a "
            f"score is the {score}. Respondents who answered under half of a scale {few}."
        )

    def for_centred_answers(self, answers: Answers) -> tuple[Self, list[Note]]:
        """Centring blurs the groups, so they are found beside a random intercept, and then declared."""
        if self.scales is not None:
            return clone(self), []
        answers = answers.varying()
        n_scales = check_dimensions(self.n_components, len(answers.items), answers.n_respondents)
        path = FactorPath(correlate(coarsened(answers), "polychoric"), directions(answers.items))
        members, names = _found(path, n_scales)[0], np.array(answers.names)
        scales = dict(
            zip(score_names(self.prefix, n_scales), (names[own].tolist() for own in members.T), strict=True)
        )
        return clone(self).set_params(scales=scales), _aside(answers.names, members)

    def own_size(self) -> tuple[int, str] | None:
        return (len(self.scales), "The scales were declared.") if self.scales else None

    def _fit(self, given: FitInput) -> ScaleMeansResult:
        answers = given.answers
        if self.scales is None:
            n_scales = check_dimensions(self.n_components, len(answers.items), answers.n_respondents)
            path = FactorPath(correlate(coarsened(answers), "polychoric"))
            labels, (members, loadings) = given.labels(n_scales), _found(path, n_scales)
            keys, loadings = keyed(loadings, members)
        else:
            declared = declared_scales(self.scales, answers.items, given.columns)
            labels, members = replace(given.labels(0), scores=declared.names), declared.members
            keys, loadings = keyed(first_factors(_correlations(answers), members), members, declared.signs)
        slopes, intercepts, notes = _keyed(answers.items, keys, labels.scores)
        totals, n_people, n_short = answers.total(lambda chunk: _totals(chunk, slopes, intercepts))
        notes += _aside(answers.names, members) if self.scales is None else []
        if single := listed(np.array(labels.scores)[members.sum(axis=0) < 2]):
            notes.append(caution("single-item-scale", f"Only one item makes up {single}."))
        if constant := listed(np.array(answers.names)[members.any(axis=1) & (answers.sizes < 2)]):
            text = (
                f"The answers to {constant} do not vary, so they cannot show its key. It counts in the score."
            )
            notes.append(caution("constant-items", text))
        if against := listed(np.array(answers.names)[np.any(keys * loadings < -AGAINST, axis=1)]):
            text = (
                f"As keyed, these items run against their scale, which lowers alpha: {against}. "
                "To turn one round, set its 'reversed' in the codebook, or its sign in `scales`."
            )
            notes.append(caution("against-the-key", text))
        if n_short:
            text = f"{counted(float(n_short), 'respondent')} answered under half of some scale. There, "
            what = (
                "everybody's mean makes up the half." if self.under_half == "fill" else "they have no score."
            )
            notes.append(Note("under-half-a-scale", text + what))
        return ScaleMeansResult(
            labels=labels,
            n_respondents=answers.n_respondents,
            notes=tuple(notes),
            loadings=loadings,
            slopes=slopes,
            intercepts=intercepts,
            means=totals / n_people,
            is_sum=self.scoring == "sum",
            fills=self.under_half == "fill",
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        fit, keys = self.result_, self.keys_
        scales = {"items": keys.abs().sum(), "turned round": (keys < 0).sum()}
        scales["mean"] = fit.means * (scales["items"] if fit.is_sum else 1)
        order = loading_order(fit.loadings)
        return {
            "Scales": pd.DataFrame(scales).rename_axis("scale"),
            "Keys": keys.iloc[order],
            "Loadings": self.loadings_.where(keys != 0).iloc[order],
        }

    def _charts(self, answers: Answers | None) -> list[Chart]:
        return [loadings_chart(self.result_.loadings, list(self.result_.labels.item_index))]


def _correlations(answers: Answers) -> Floats:
    """Polychoric ones, with 0 for an item that does not vary."""
    varying, matrix = np.flatnonzero(answers.sizes > 1), np.eye(len(answers.items))
    matrix[np.ix_(varying, varying)] = correlate(coarsened(answers.select(varying)), "polychoric").observed
    return matrix


def _aside(names: Sequence[str], members: Bools) -> list[Note]:
    aside = listed(np.array(names)[~members.any(axis=1)], 20)
    return [Note("in-no-scale", f"In no scale, as they load under {_WEAK}: {aside}.")] * bool(aside)


def _found(path: FactorPath, n_scales: int) -> tuple[Bools, Floats]:
    """Which items make each scale, and their loadings. Every scale gets an item."""
    pattern = path.pattern(n_scales)
    groups = np.abs(pattern).argmax(axis=1)
    loadings = pattern[np.arange(len(groups)), groups]
    if path.n_detected(n_scales) < n_scales:
        # A factor that no eigenvalue shows is rough, and its items are then better told by moving them.
        found = groups_at(path, pattern, regroup=True)
        groups, loadings = found.groups.copy(), found.loadings.copy()
    for empty in np.setdiff1d(np.arange(n_scales), groups):
        spare = np.bincount(groups)[groups] > 1
        taken = np.argmax(np.where(spare, np.abs(pattern[:, empty]), -1))
        groups[taken], loadings[taken] = empty, 1.0
    sizes = np.eye(n_scales)[groups] * (np.abs(loadings[:, None]) + 1e-9)
    # A scale keeps its two best items, and all of them if none is strong.
    members = (sizes > 0) & (sizes >= np.minimum(_WEAK, np.sort(sizes, axis=0)[-2]))
    members |= (sizes > 0) & (sizes.max(axis=0) < _WEAK)
    return members, members * loadings[:, None]


def _keyed(items: Sequence[Item], keys: Floats, names: Sequence[str]) -> tuple[Floats, Floats, list[Note]]:
    """The slopes and intercepts that put each scale's answers on one range and in one direction."""
    slopes, intercepts, notes = np.zeros(keys.shape), np.zeros(keys.shape), []
    for k, name in enumerate(names):
        own = np.flatnonzero(keys[:, k]).tolist()
        lows, highs, offsets = np.array([(items[j].low, items[j].high, items[j].offset) for j in own]).T
        # A measurement that the codebook reverses has changed its sign, and its range is that of the file.
        is_negated = np.array([items[j].reversed and items[j].pivot == 0 for j in own])
        lows, highs = np.where(is_negated, (-highs, -lows), (lows, highs))
        # An item with one answer may not show its scale.
        lows, highs = np.where(
            highs > lows, (lows, highs), [[lows.min()], [max(highs.max(), lows.min() + 1)]]
        )
        # Measurements in one unit, such as sliders, differ only in how far people happened to go.
        fill_one_range = np.min(highs - lows) > (highs.max() - lows.min()) / 3
        if fill_one_range and not any(items[j].is_rating for j in own):
            lows, highs = np.full(len(own), lows.min()), np.full(len(own), highs.max())
        longest = np.argmax(highs - lows)
        low, high = lows[longest] + offsets[longest], highs[longest] + offsets[longest]
        slopes[own, k] = keys[own, k] * (high - low) / (highs - lows)
        starts = np.where(is_negated, -highs, lows)
        intercepts[own, k] = np.where(keys[own, k] > 0, low, high) - slopes[own, k] * starts
        if np.ptp(lows + offsets) or np.ptp(highs + offsets):
            text = (
                f"The items of {name} have unlike scales, so all were put on {number(low)} to {number(high)}."
            )
            notes.append(caution("unlike-scales", text))
    return slopes, intercepts, notes


def _sums(answers: Answers, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
    """Each row's sum of keyed answers in each scale, and their number."""
    given = (answers.codes >= 0).astype(float)
    return np.nan_to_num(answers.values()) @ slopes + given @ intercepts, given @ (slopes != 0)


def _totals(answers: Answers, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats, Floats]:
    sums, n_given = _sums(answers, slopes, intercepts)
    is_short = np.any(n_given < np.count_nonzero(slopes, axis=0) / 2, axis=1)
    return (
        answers.weights @ (sums / n_given.clip(1)),
        answers.weights @ (n_given > 0),
        answers.counts @ is_short,
    )
