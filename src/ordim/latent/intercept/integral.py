"""Integrating a random intercept out of the answers to categorical items.

At the level z, the probability of an answer is that at the middle level times exp(slope · z · place), over
a norm. So z meets a row only in the sum of its places, and in the norms of the items that it answered.
Arrays are padded to the longest item, and run starts × items × classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.jit import kernel
from ordim.latent.data.blanks import blank_patterns
from ordim.latent.data.cells import first_cells
from ordim.latent.optimize.logit import log_softmax

_MOST_NODES_A_SIDE = 300
# The tilts' exponents stay below this, so that nothing overflows.
_MOST_EXPONENT = 300.0
_NEGLIGIBLE = 1e-10


def level_nodes(spread: float) -> Floats:
    """Evenly spaced levels, for posteriors whose standard deviation is at least `spread`.

    The trapezoid rule errs by 2·exp(−2π²·spread²/gap²), so its gap must follow the posterior, which a
    long battery makes narrow. A weak intercept needs far nodes, for those who always answer at one end.
    """
    gap = min(spread, 0.75)
    n_a_side = int(np.ceil(max(5.5 / gap, min(24, 10 / gap))))
    if n_a_side > _MOST_NODES_A_SIDE:
        n_a_side, gap = _MOST_NODES_A_SIDE, 5.5 / _MOST_NODES_A_SIDE
    return gap * np.arange(-n_a_side, n_a_side + 1)


@dataclass(frozen=True, eq=False)
class CategoryScores:
    """The cells' places, and the change between cells and items × answers."""

    sizes: Ints
    places: Floats

    @cached_property
    def real(self) -> Bools:
        return np.arange(self.sizes.max()) < self.sizes[:, None]

    @cached_property
    def table(self) -> Floats:
        """Items × answers."""
        return self.padded(self.places[None, None])[0, :, 0]

    def padded(self, cells: Floats) -> Floats:
        """From starts × classes × cells to starts × items × classes × answers."""
        table = np.zeros((*cells.shape[:2], *self.real.shape))
        table[:, :, self.real] = cells
        return np.ascontiguousarray(table.swapaxes(1, 2))

    def cells(self, padded: Floats) -> Floats:
        return padded.swapaxes(1, 2)[:, :, self.real]

    def sums(self, answers: Answers) -> Floats:
        """The sum of each row's places."""
        return answers.lookup(np.split(self.places, first_cells(self.sizes)[1:]), 0.0).sum(axis=1)


@dataclass(frozen=True, eq=False)
class SumScoreGroups:
    """Rows in groups that have the same sum and the same blanks, in the order of their sums."""

    group: Ints
    sums: Floats
    blanks: sparse.csr_array

    @classmethod
    def of(cls, answers: Answers, scales: CategoryScores) -> Self:
        sums, blank = scales.sums(answers), answers.codes < 0
        keys = np.unique(sums.round(10), return_inverse=True)[1] * len(sums) + blank_patterns(blank)[1]
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return cls(group, sums[first], sparse.csr_array(blank[first]))


@dataclass(frozen=True, eq=False)
class InterceptQuadrature:
    """The classes of all starts at every node. `middle` has their probabilities at the level 0.

    The level is standard normal, unless `shares` has the starts × nodes shares of people.
    """

    scales: CategoryScores
    nodes: Floats
    middle: Floats
    slopes: Floats
    shares: Floats | None = None

    @staticmethod
    def steepest(scales: CategoryScores, nodes: Floats) -> float:
        return float(_MOST_EXPONENT / nodes[-1] / np.abs(scales.places).max())

    @cached_property
    def log_weights(self) -> Floats:
        """Those of the first start."""
        return log_softmax(-(self.nodes**2) / 2, axis=0) if self.shares is None else np.log(self.shares[0])

    @cached_property
    def tilts(self) -> Floats:
        """Starts × items × answers × nodes."""
        places, place = np.unique(self.scales.table, return_inverse=True)
        distinct = np.exp(self.slopes[:, None, None] * places[:, None] * self.nodes)
        return distinct.take(place.reshape(self.scales.real.shape), axis=1)

    @cached_property
    def norms(self) -> Floats:
        """Starts × items × classes × nodes."""
        return self.middle @ self.tilts

    @cached_property
    def log_norms(self) -> Floats:
        return np.log(self.norms)

    def probabilities(self, r: int) -> Floats:
        """Nodes × cells, for class `r` of the first start."""
        tilted = self.middle[0, :, r, :, None] * self.tilts[0] / self.norms[0, :, r, None]
        return tilted[self.scales.real].T

    def averages(self) -> Floats:
        """Classes × cells: the first start's probabilities, summed with the nodes' weights."""
        summed = (np.exp(self.log_weights) / self.norms) @ self.tilts.swapaxes(2, 3)
        return self.scales.cells(self.middle * summed)[0]

    def variances(self, values: Floats) -> Floats:
        """Starts × items × classes × nodes: those of the items × answers `values`."""
        centred = (values - values[:, :1])[:, None]
        means = (self.middle * centred) @ self.tilts / self.norms
        return np.maximum((self.middle * centred**2) @ self.tilts / self.norms - means**2, 0)

    def spread(self) -> float:
        """The least standard deviation that the level can have, given answers to all items."""
        most = self.variances(self.scales.table).sum(axis=1).max(axis=(1, 2))
        return float(1 + np.max(self.slopes**2 * most)) ** -0.5

    def log_integrals(self, groups: SumScoreGroups) -> Floats:
        """Starts × classes × groups: the log-density, less that at the middle level."""
        return self._integrate(groups, np.empty((0, 0, 0)))[0]

    def tally(self, groups: SumScoreGroups, members: Floats) -> tuple[Floats, Floats, Floats]:
        """The members at each node, those of them who left each item blank, and Σ level · sum."""
        n_rows = len(groups.group)
        joining = sparse.csc_array((np.ones(n_rows, members.dtype), groups.group, np.arange(n_rows + 1)))
        grouped = (joining @ members.reshape(-1, n_rows).T).T.reshape(*members.shape[:2], -1)
        return self._integrate(groups, np.ascontiguousarray(grouped, dtype=np.float64))[1:]

    def _integrate(self, groups: SumScoreGroups, members: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        blanks = groups.blanks
        return _integrate(
            self.nodes,
            self.slopes,
            self._log_complete,
            np.ones((len(self.slopes), len(self.nodes))) if self.shares is None else self.shares.copy(),
            self.norms,
            self.log_norms,
            groups.sums,
            blanks.indptr.astype(np.int64),
            blanks.indices.astype(np.int64),
            members,
        )

    @cached_property
    def _log_complete(self) -> Floats:
        return (self.log_weights if self.shares is None else 0) - self.log_norms.sum(axis=1)

    def moments(self, answered: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        """What a Newton step needs, if so many answered each item in each class at each node.

        Returns the expected counts, the information on the logits, that between the logits and the
        slope, the expected Σ level · sum, and the information on the slope.
        """
        scales = self.scales
        return _moments(self.nodes, scales.sizes, scales.table, self.middle, self.tilts, self.norms, answered)


@kernel
def _integrate(
    nodes: Floats,
    slopes: Floats,
    log_complete: Floats,
    factors: Floats,
    norms: Floats,
    log_norms: Floats,
    sums: Floats,
    first_blanks: Ints,
    blanks: Ints,
    members: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """The log-integrals or, given `members`, the tallies.

    But for `factors`, which are 1 at most, the integrand is log-concave. So only the few nodes around its
    mode count, and each follows from its neighbour by a product.
    """
    n_starts, n_items, n_classes, n_nodes = norms.shape
    tallying, incomplete = members.size > 0, len(blanks) > 0
    integrals = np.empty((n_starts, n_classes, 0 if tallying else len(sums)))
    present = np.zeros((n_starts, n_classes, n_nodes))
    absent = np.zeros((n_starts, n_items, n_classes, n_nodes if tallying else 0))
    products = np.zeros(n_starts)
    odds, rises, item_rises = np.empty(n_nodes), np.empty(n_nodes), np.empty((n_items, n_nodes))
    for s in range(n_starts):
        pushes = np.exp(slopes[s] * (nodes[1] - nodes[0]) * sums)
        for r in range(n_classes):
            for q in range(n_nodes - 1):
                rises[q] = np.exp(log_complete[s, r, q + 1] - log_complete[s, r, q])
            for j in range(n_items if incomplete else 0):
                for q in range(n_nodes - 1):
                    item_rises[j, q] = norms[s, j, r, q + 1] / norms[s, j, r, q]
            mode = n_nodes // 2
            for g in range(len(sums)):
                if tallying and not members[s, r, g] > 1e-14:
                    continue
                own = range(first_blanks[g], first_blanks[g + 1])

                def rise(q: int) -> float:
                    ratio = rises[q] * pushes[g]  # noqa: B023
                    for b in own:  # noqa: B023
                        ratio *= item_rises[blanks[b], q]
                    return ratio

                while mode < n_nodes - 1 and rise(mode) > 1:
                    mode += 1
                while mode > 0 and rise(mode - 1) < 1:
                    mode -= 1
                low = high = mode
                odds[mode], total = 1.0, factors[s, mode]
                while high < n_nodes - 1 and odds[high] > _NEGLIGIBLE * total:
                    odds[high + 1] = odds[high] * rise(high)
                    high += 1
                    total += odds[high] * factors[s, high]
                while low > 0 and odds[low] > _NEGLIGIBLE * total:
                    odds[low - 1] = odds[low] / rise(low - 1)
                    low -= 1
                    total += odds[low] * factors[s, low]
                if not tallying:
                    peak = log_complete[s, r, mode] + slopes[s] * nodes[mode] * sums[g]
                    for b in own:
                        peak += log_norms[s, blanks[b], r, mode]
                    integrals[s, r, g] = peak + np.log(total)
                    continue
                weight, level = members[s, r, g] / total, 0.0
                for q in range(low, high + 1):
                    odds[q] *= factors[s, q]
                    present[s, r, q] += weight * odds[q]
                    level += odds[q] * nodes[q]
                products[s] += weight * level * sums[g]
                for b in own:
                    for q in range(low, high + 1):
                        absent[s, blanks[b], r, q] += weight * odds[q]
    return integrals, present, absent, products


@kernel
def _moments(
    nodes: Floats, sizes: Ints, places: Floats, middle: Floats, tilts: Floats, norms: Floats, answered: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    n_starts, n_items, n_classes, longest = middle.shape
    n_nodes = len(nodes)
    expected, mixed = np.zeros(middle.shape), np.zeros(middle.shape)
    information = np.zeros((n_starts, n_items, n_classes, longest, longest))
    products, curvatures = np.zeros(n_starts), np.zeros(n_starts)
    chances, counts = np.empty((longest, n_nodes)), np.empty(n_nodes)
    means, inverses = np.empty(n_nodes), np.empty(n_nodes)
    for s, j, r in np.ndindex(n_starts, n_items, n_classes):
        for q in range(n_nodes):
            means[q], inverses[q] = 0.0, 1 / norms[s, j, r, q]
        for k in range(sizes[j]):
            own, place = middle[s, j, r, k], places[j, k]
            for q in range(n_nodes):
                chances[k, q] = own * tilts[s, j, k, q] * inverses[q]
                means[q] += place * chances[k, q]
        for k in range(sizes[j]):
            place = places[j, k]
            count = level = gradient = curvature = 0.0
            for q in range(n_nodes):
                counts[q] = answered[s, j, r, q] * chances[k, q]
                score = nodes[q] * (place - means[q])
                count += counts[q]
                level += counts[q] * nodes[q]
                gradient += counts[q] * score
                curvature += counts[q] * score * score
            expected[s, j, r, k], mixed[s, j, r, k] = count, gradient
            products[s] += level * place
            curvatures[s] += curvature
            for m in range(k):
                both = 0.0
                for q in range(n_nodes):
                    both += counts[q] * chances[m, q]
                information[s, j, r, k, m] = information[s, j, r, m, k] = -both
                information[s, j, r, k, k] += both
                information[s, j, r, m, m] += both
    return expected, information, mixed, products, curvatures
