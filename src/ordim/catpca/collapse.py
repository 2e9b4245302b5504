"""Merging the rare categories by which a few people can take over a dimension."""

from dataclasses import replace

import numpy as np

from ordim.catpca.counting import BurtTables
from ordim.catpca.levels import OptimalScaling
from ordim.core.answers import Answers, Item
from ordim.core.arrays import Floats, Ints
from ordim.core.counts import category_starts

FEWEST_PEOPLE = 10
"""Among fewer people, one of them may well hold half of a sound dimension."""
RARE = 5


def rare_groups(scaling: OptimalScaling, people: Floats, fewest: float | Floats) -> Ints:
    """The new place of each category, once those of under `fewest` people have joined another.

    `fewest` may differ by item. A numeric item is left alone, and every item keeps two categories.
    """
    limits = np.broadcast_to(fewest, len(scaling.sizes))
    has_rare = np.minimum.reduceat(people, scaling.starts[:-1]) < limits
    leaders = np.arange(len(people))
    for j in np.flatnonzero(has_rare & (~scaling.at("numeric") | scaling.has_extra)).tolist():
        own = scaling.categories(j)
        n_known = scaling.sizes[j] - scaling.has_extra[j]
        n_fixed = n_known if scaling.levels[j] == "numeric" else 0
        leaders[own] = own.start + _leaders(people[own], limits[j], n_known * scaling.ordered[j], n_fixed)
    return np.unique(leaders, return_inverse=True)[1]


def merged_scaling(scaling: OptimalScaling, counts: BurtTables, groups: Ints) -> OptimalScaling:
    """The scaling of the groups. Each has the mean value of its answers."""
    known = np.maximum(counts.margins, 1e-30) * ~np.isnan(scaling.values)
    weights = np.bincount(groups, known)
    sums = np.bincount(groups, known * np.nan_to_num(scaling.values))
    values = sums / np.where(weights > 0, weights, np.nan)
    first_members = np.unique(groups, return_index=True)[1]
    return replace(scaling, sizes=np.bincount(scaling.owners[first_members]), values=values)


def merged_answers(answers: Answers, scaling: OptimalScaling, groups: Ints) -> Answers:
    """The answers in the categories of a `merged_scaling`."""
    starts = category_starts(answers.sizes)
    tables = [
        own - start for own, start in zip(np.split(groups, starts[1:-1]), scaling.starts[:-1], strict=True)
    ]
    return answers.recode(numbered_items(answers.names, scaling.sizes), tables)


def numbered_items(names: list[str], sizes: Ints) -> tuple[Item, ...]:
    return tuple(Item(name, np.arange(size), 0, size - 1) for name, size in zip(names, sizes, strict=True))


def _leaders(people: Floats, fewest: float, n_ordered: int, n_fixed: int) -> Ints:
    """The category that each one has joined. The first `n_fixed` stay.

    One of the first `n_ordered` joins its smaller neighbour, and any other the commonest answer.
    """
    leaders, sizes = np.arange(len(people)), people.round(9)
    while True:
        left = np.unique(leaders)
        rare = left[(sizes[left] < fewest) & (left >= n_fixed)]
        if not len(rare):
            return leaders
        rarest = rare[np.argmin(sizes[rare])]
        if np.count_nonzero(sizes[left]) <= 2 and (sizes[rarest] > 0 or len(left) <= 2):
            return leaders
        others = left[left != rarest]
        neighbours = np.append(others[others < rarest][-1:], others[others > rarest][:1])
        neighbours = neighbours[(neighbours < n_ordered) & (rarest < n_ordered)]
        chosen = (
            neighbours[np.argmin(sizes[neighbours])] if len(neighbours) else others[np.argmax(sizes[others])]
        )
        leaders[leaders == rarest] = chosen
        sizes[chosen] += sizes[rarest]
