"""What a model is fitted to: each group's thresholds and polychoric correlations, and how they vary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from ordim.core.answers import Answers, Item
from ordim.core.arrays import Bools, Floats, Ints, grouped
from ordim.core.counts import burt_table, category_starts
from ordim.core.design import People, degrees_of_freedom, n_units
from ordim.core.memory import require_memory
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.core.variance import Contributions, CovarianceRoot, variances
from ordim.measures.pair_design import cell_contributions
from ordim.measures.polychoric import paired_items, person_weight, polychoric, thin_notes, thresholds
from ordim.measures.polychoric_intervals import estimate_influence

_ALL_BUT_ONE = 0.995


def pair_numbers(n_items: int) -> Ints:
    """Items × items: each pair's place in the upper triangle, row by row. The diagonal holds 0."""
    numbers = np.zeros((n_items, n_items), dtype=np.int64)
    numbers[np.triu_indices(n_items, 1)] = np.arange(n_items * (n_items - 1) // 2)
    return numbers + numbers.T


@dataclass(frozen=True, eq=False)
class Block:
    """Groups that share strata, and the covariance of their statistics, each times its weight."""

    groups: Ints
    root: CovarianceRoot


@dataclass(frozen=True, eq=False)
class SampleStatistics:
    """Arrays are groups × statistics: each item's thresholds in turn, and then the pairs' correlations.

    Attributes
    ----------
    weights
        1 over the standard error among people drawn one by one, so that a design bears on the tests and
        not on the estimates. 0 for a correlation that is unknown.
    n_thresholds
        For each item. All are 0 where only the correlations are held.
    n_effective
        Kish's number for each group.
    """

    items: tuple[Item, ...]
    values: Floats
    weights: Floats
    n_thresholds: Ints
    n_effective: Floats
    blocks: Sequence[Block]
    design_freedom: float
    notes: tuple[Note, ...] = ()

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.items]

    @property
    def pairs(self) -> slice:
        return slice(int(self.n_thresholds.sum()), None)

    @cached_property
    def correlations(self) -> Floats:
        """Groups × items × items, with NaN for an unknown pair."""
        known = np.where(self.weights > 0, self.values, np.nan)[:, self.pairs]
        return np.where(np.eye(len(self.items)), 1.0, known[:, pair_numbers(len(self.items))])

    @cached_property
    def n_independent(self) -> float:
        """The size of a simple sample that would be as precise."""
        effect = sum(block.root.diagonal.sum() for block in self.blocks) / np.count_nonzero(self.weights)
        return float(self.n_effective.sum() / (effect if effect and self.design_freedom < np.inf else 1.0))

    @cached_property
    def without_thresholds(self) -> "SampleStatistics":
        """In one group, a model fits the thresholds exactly, and needs only the correlations."""
        return self.select(with_thresholds=False)

    def places(self, block: Block) -> Ints:
        """Those of the block's statistics among all the groups'."""
        width = self.values.shape[1]
        return (block.groups[:, None] * width + np.arange(width)).ravel()

    def select(self, items: Ints | None = None, *, with_thresholds: bool = True) -> "SampleStatistics":
        """These items, in ascending order."""
        items = np.arange(len(self.items)) if items is None else items
        owner, width = np.repeat(np.arange(len(self.items)), self.n_thresholds), self.values.shape[1]
        pairs = pair_numbers(len(self.items))[np.ix_(items, items)][np.triu_indices(len(items), 1)]
        kept = np.append(np.flatnonzero(np.isin(owner, items) & with_thresholds), len(owner) + pairs)
        # A slice shares the memory of the root.
        is_tail = len(self.values) == 1 and len(kept) and kept[0] + len(kept) == width
        blocks = []
        for block in self.blocks:
            columns = (np.arange(len(block.groups))[:, None] * width + kept).ravel()
            blocks.append(Block(block.groups, block.root.take(slice(kept[0], None) if is_tail else columns)))
        return replace(
            self,
            items=tuple(self.items[j] for j in items),
            values=self.values[:, kept],
            weights=self.weights[:, kept],
            n_thresholds=self.n_thresholds[items] * with_thresholds,
            blocks=blocks,
        )

    def group(self, number: int) -> "SampleStatistics":
        block, width = next(each for each in self.blocks if number in each.groups), self.values.shape[1]
        start = width * block.groups.tolist().index(number)
        return replace(
            self,
            values=self.values[[number]],
            weights=self.weights[[number]],
            n_effective=self.n_effective[[number]],
            blocks=[Block(np.array([0]), block.root.take(slice(start, start + width)))],
            notes=(),
        )


def sample_statistics(answers: Answers, groups: Ints | None = None) -> SampleStatistics:
    """The statistics of rows that all have an answer. Every group must have given every answer."""
    groups = np.zeros(answers.n_rows, dtype=np.int64) if groups is None else groups
    members, n_items = grouped(groups), len(answers.items)
    linked = _linked(answers, groups)
    width = int(np.sum(answers.sizes - 1)) + n_items * (n_items - 1) // 2
    block_rows = [np.concatenate([members[g] for g in own]) for own in linked]
    samples = [
        People(answers.counts[rows], answers.design and answers.design.take(rows)) for rows in block_rows
    ]
    held = [(len(own) * width, n_units(people)) for own, people in zip(linked, samples, strict=True)]
    require_memory(
        20.0 * sum(columns * min(columns, units) for columns, units in held),
        f"Testing a model of {n_items:,} items" + f" in {len(members)} groups" * (len(members) > 1),
        "Choose fewer items" + " or groups" * (len(members) > 1) + ".",
    )
    parts = [_Estimates.of(answers if len(members) == 1 else answers.take(rows)) for rows in members]
    weights, blocks = np.zeros((len(parts), width)), []
    for own, people in zip(linked, samples, strict=True):
        root = CovarianceRoot.of(people, _side_by_side([parts[g] for g in own], width), len(own) * width)
        for g in own:
            weights[g] = parts[g].weights(None if answers.design else root.diagonal)
        np.multiply(root.rows, weights[own].ravel(), out=root.rows)
        blocks.append(Block(own, CovarianceRoot(root.rows, root.signs)))
    values = np.array([np.nan_to_num(part.values) for part in parts])
    is_thin = np.any([part.is_thin for part in parts], axis=0)
    sizes, freedom = np.array([part.answers.n_effective for part in parts]), degrees_of_freedom(answers)
    sample = SampleStatistics(answers.items, values, weights, answers.sizes - 1, sizes, blocks, freedom)
    return replace(sample, notes=(*thin_notes(is_thin, answers.names), *_pair_notes(sample)))


@dataclass(frozen=True, eq=False)
class _Estimates:
    """One group's statistics, with NaN for an unknown one, and each row's influence on them."""

    answers: Answers
    values: Floats
    is_thin: Bools
    contributions: Contributions

    @classmethod
    def of(cls, answers: Answers) -> "_Estimates":
        sizes, n_items, counts = answers.sizes, len(answers.items), burt_table(answers)
        owner, starts = np.repeat(np.arange(n_items), sizes - 1), category_starts(sizes)
        columns = np.hstack([[owner, owner], np.triu_indices(n_items, 1)])
        # A blank's code of -1 points to the last row or column of a table.
        tables = np.zeros((columns.shape[1], sizes.max() + 1, sizes.max() + 1))
        values, is_thin = np.full(len(tables), np.nan), np.zeros((n_items, n_items), dtype=bool)
        for j, size in enumerate(sizes):
            margin, own = np.diag(counts)[starts[j] : starts[j + 1]], np.flatnonzero(owner == j)
            values[own] = cuts = thresholds(margin[None])[0]
            density = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi) * margin.sum()
            tables[own, :size] = ((np.tri(size - 1, size) - ndtr(cuts)[:, None]) / density[:, None])[
                ..., None
            ]
        for first, second, (pairs,) in paired_items([counts], sizes):
            found, pair = polychoric(pairs, person_weight(answers)), pair_numbers(n_items)[first, second]
            values[len(owner) + pair], is_thin[first, second] = found.rho, found.prior > 0
            rows, across = (np.append(np.arange(size), -1) for size in pairs.tables.shape[1:])
            tables[np.ix_(len(owner) + pair, rows, across)] = estimate_influence(pairs, found)
        return cls(
            answers, values, is_thin, cell_contributions(answers.codes, answers.weights, columns, tables)
        )

    def weights(self, known_variances: Floats | None) -> Floats:
        spread = known_variances
        if spread is None:
            spread = variances(People(self.answers.counts, None), self.contributions, 500)
        # A correlation at its bound has no influence, and would get all the weight.
        least = 0.5 * (1 - np.minimum(self.values**2, 0.98)) / np.sqrt(self.answers.n_effective)
        return np.nan_to_num(1 / np.maximum(np.sqrt(spread), least))


def _side_by_side(parts: Sequence[_Estimates], width: int) -> Contributions:
    """For the groups' rows in turn, the contributions to all the groups' statistics."""
    if len(parts) == 1:
        return parts[0].contributions
    starts = np.cumsum([0, *(part.answers.n_rows for part in parts)])

    def contributions(rows: Ints) -> Floats:
        terms = np.zeros((len(rows), len(parts), width))
        for k, part in enumerate(parts):
            own = (starts[k] <= rows) & (rows < starts[k + 1])
            terms[own, k] = part.contributions(rows[own] - starts[k])
        return terms.reshape(len(rows), -1)

    return contributions


def _linked(answers: Answers, groups: Ints) -> list[Ints]:
    """The sets of groups whose errors are independent of the other sets'."""
    if answers.design is None:
        return grouped(np.arange(groups.max() + 1))
    in_strata = sparse.csr_array((np.ones(len(groups)), (groups, answers.design.strata)))
    return grouped(connected_components(in_strata @ in_strata.T)[1])


def _pair_notes(sample: SampleStatistics) -> list[Note]:
    def named(is_so: Bools) -> str:
        pairs = np.argwhere(np.triu(is_so.any(axis=0), 1))
        return listed(f"{sample.items[j].name} with {sample.items[k].name}" for j, k in pairs)

    notes = []
    if alike := named(np.abs(sample.correlations) > _ALL_BUT_ONE):
        text = f"These items correlate all but perfectly: {alike}. Leave out one of each pair."
        notes.append(caution("duplicate-items", text))
    if unknown := named(np.isnan(sample.correlations)):
        text = f"Too few people answered both, so the model is fitted without the correlation of {unknown}."
        notes.append(caution("unknown-correlations", text))
    return notes
