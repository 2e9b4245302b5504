"""Cutting measurements into the categories that the counts need."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from ordim.catpca.levels import SPLINES, UNORDERED
from ordim.core.answers import MAX_CATEGORIES, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.ranks import mid_ranks
from ordim.core.stored import record

LONGEST_SCALE = 21
_NARROW_GROUPS_IN_ALL = 2000


@record("Grouping")
class Grouping:
    """An item's answers in groups: each group's lowest and highest answer, and its value in the analysis."""

    lowest: Floats
    highest: Floats
    values: Floats

    def codes(self, answers: Floats) -> Ints:
        """The nearest group to each answer."""
        return np.searchsorted((self.highest[:-1] + self.lowest[1:]) / 2, answers)


def is_measured(item: Item, level: str) -> bool:
    """Whether an item's answers are measurements, and not the points of a scale or codes for names."""
    most = MAX_CATEGORIES if level in UNORDERED else LONGEST_SCALE
    return not item.labels and (item.size > most or bool(np.any(item.values % 1)))


def resolve(rule: str, item: Item, level: str) -> str:
    """What is done to an item: groups, ranks, values (narrow groups if need be), or none."""
    if not item.ordered:
        return "none"
    if rule != "auto":
        return rule
    if item.size <= LONGEST_SCALE or not is_measured(item, level):
        return "none"
    return "values" if level in ("numeric", *SPLINES) else "groups"


def most_narrow_groups(items: Sequence[Item]) -> int:
    """How many values each measurement may keep, so that the table of all of them stays small."""
    return max(
        MAX_CATEGORIES, _NARROW_GROUPS_IN_ALL // max(1, sum(item.size > MAX_CATEGORIES for item in items))
    )


def grouping(values: Floats, margin: Floats, rule: str, n_groups: int, most: int) -> Grouping:
    """Group an item's distinct `values`, which have the weights `margin`. Equal answers stay together."""
    ranks = mid_ranks(margin) + 0.5
    scale = ranks if rule == "ranks" else values
    if rule == "groups" and len(values) > n_groups:
        bins = np.searchsorted(_normal_shares(n_groups), ranks.round(12))
    elif rule != "none" and len(values) > most:
        # Half of the cuts even out the people, and half the widths, which keeps a long tail in shape.
        along = (scale - scale[0]) / (scale[-1] - scale[0])
        bins = np.floor(ranks.round(12) * (most // 2)) + np.floor(along.round(12) * (most // 2))
    else:
        bins = np.arange(len(values))
    _, first, group = np.unique(bins, return_index=True, return_inverse=True)
    if len(first) == len(values):
        return Grouping(values, values, scale)
    means = np.bincount(group, margin * scale) / np.bincount(group, margin)
    last = np.append(first[1:], len(values)) - 1
    return Grouping(values[first], values[last], bins[first] + 1.0 if rule == "groups" else means)


@cache
def _normal_shares(n_groups: int) -> Floats:
    """The cumulative shares of the groups that keep the most of a normal variable (Max, 1960)."""
    cuts = np.sqrt(3) * ndtri(np.arange(1, n_groups) / n_groups)
    for _ in range(300):
        edges = np.concatenate(([-np.inf], cuts, [np.inf]))
        means = -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) / np.diff(ndtr(edges))
        cuts = (means[1:] + means[:-1]) / 2
    return ndtr(cuts).round(12)
