"""Alternating least squares on the two-way counts.

With unit-length quantified columns Q, in which a missing cell is 0, the solver maximises the sum of the
leading eigenvalues of Q′·diag(m / mᵢ)·Q. An iteration is one product with the Burt table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from ordim.catpca import kernels
from ordim.catpca.columns import columns_of
from ordim.catpca.counting import BurtTables
from ordim.catpca.levels import SPLINES, OptimalScaling, curve_fitter
from ordim.core.arrays import Floats
from ordim.core.cancelling import checkpoint

# An unused category gets this share of a respondent, so that its level still gives it a place.
_TRACE = 1e-30
_SMALL_SAMPLE = 500
_LARGE_SAMPLE = 2000


@dataclass(frozen=True)
class ALSSettings:
    """What to look for, and when to stop: at a relative gain under `tol`, twice in a row.

    After `n_init` starts, the search goes on until its best solution has recurred, up to `most_starts`.
    """

    n_components: int
    tol: float = 1e-10
    max_iter: int = 2000
    n_init: int = 1
    seed: int = 0
    most_starts: int = 1


@dataclass(frozen=True, eq=False)
class Quantification:
    """The score of every category, with mean 0 and variance 1 in each item that varies."""

    quantifications: Floats
    explained: float
    n_iter: int
    converged: bool


class _ALSState:
    """The present quantifications, as unit-length columns, and the step that improves them."""

    def __init__(self, scaling: OptimalScaling, margins: Floats, start: Floats) -> None:
        self.scaling = scaling
        self.margins = np.maximum(margins, _TRACE)
        self.lengths = np.sqrt(scaling.item_sums(self.margins))[scaling.owners]
        self.quantified = start / self.lengths
        self.multiple = scaling.at("multiple_nominal")
        self.n_rising = (scaling.sizes - scaling.has_extra) * scaling.at("ordinal")
        numeric = scaling.at("numeric")
        self.fixed = np.flatnonzero((numeric & ~scaling.has_extra)[scaling.owners])
        self.curves = [
            (scaling.categories(j), curve_fitter(scaling, j, self.margins[scaling.categories(j)]))
            for j in np.flatnonzero(scaling.at(*SPLINES) | (numeric & scaling.has_extra)).tolist()
        ]

    def improve(self, sums: Floats) -> tuple[Floats, float]:
        """Requantify every item for these scores. Returns the next directions and the variance explained."""
        starts, weights = self.scaling.starts, self.scaling.item_weights
        targets = kernels.restricted_targets(sums, self.quantified, self.margins, starts, self.n_rising)
        targets[self.fixed] = self.quantified[self.fixed]
        for categories, fit in self.curves:
            targets[categories] = fit(targets[categories])
        directions = np.empty_like(sums)
        explained = kernels.update_directions(
            targets, sums, self.margins, starts, weights, self.multiple, self.quantified, directions
        )
        return directions, explained


def automatic_starts(n_people: float, n_categories: int) -> tuple[int, int]:
    """The fewest and the most starts. Local maxima are a matter of small samples, where starts are cheap."""
    if n_people > _LARGE_SAMPLE:
        return 1, 1
    most = int(np.clip(4e6 // n_categories**2, 1, 60))
    return min(most, 20 if n_people <= _SMALL_SAMPLE else 5), most


def quantify(counts: BurtTables, scaling: OptimalScaling, settings: ALSSettings) -> Quantification:
    """The optimal quantifications that are reached from the all-numeric solution."""
    return _alternate(counts, scaling, _start(scaling, counts.margins), settings)


def restarts(counts: BurtTables, scaling: OptimalScaling, settings: ALSSettings) -> Iterator[Quantification]:
    """The local maxima that are reached from randomly spaced categories, one for each further start."""
    keeps_values = scaling.at("numeric", "multiple_nominal")[scaling.owners] | np.isnan(scaling.values)
    if settings.most_starts == 1 or np.all(keeps_values | (scaling.sizes <= 2)[scaling.owners]):
        return
    # The counts fix the order in which items get their random numbers, so the columns' order is irrelevant.
    marks = scaling.item_sums(np.sum(counts.plain**2, axis=1))
    turns = np.argsort(np.argsort((marks / marks.max()).round(10)[scaling.owners], kind="stable"))
    rng = np.random.default_rng(settings.seed)
    for _ in range(settings.most_starts - 1):
        uneven = np.cumsum(rng.exponential(size=len(turns))[turns] ** 2)
        respaced = replace(scaling, values=np.where(keeps_values, scaling.values, uneven))
        yield _alternate(counts, scaling, _start(respaced, counts.margins), settings)


def _alternate(
    counts: BurtTables, scaling: OptimalScaling, start: Floats, settings: ALSSettings
) -> Quantification:
    """The local maximum that is reached from these quantifications.

    Each step is carried on in the direction of the one before, for as long as the fit rises
    (Nesterov's momentum with restarts). That takes a fraction of the plain iterations.
    """
    items = _ALSState(scaling, counts.margins, start)
    directions = previous = _principal_directions(counts, scaling, start, settings.n_components)
    explained, n_rises, n_stalls, n_iter = 0.0, 0, 0, 0
    while n_stalls < 2 and n_iter < settings.max_iter:
        checkpoint()
        trial = directions + n_rises / (n_rises + 3) * (directions - previous)
        sums = trial @ counts.passive
        kernels.orthonormalize(trial, sums)
        previous, before = directions, explained
        directions, explained = items.improve(sums)
        n_rises = n_rises + 1 if explained > before > 0 else 0
        n_stalls = n_stalls + 1 if abs(explained - before) <= settings.tol * explained else 0
        n_iter += 1
    if not scaling.item_weights.all():
        _settle_supplementary(items, sums)
    # The sign of a nominal quantification is arbitrary, so it is turned to run as the codes do.
    against_codes = scaling.item_sums(counts.margins * items.quantified * start) < 0
    signs = np.where(against_codes & ~scaling.at("ordinal", "spline"), -1.0, 1.0)[scaling.owners]
    return Quantification(signs * items.quantified * items.lengths, explained, n_iter, n_stalls == 2)


def _start(scaling: OptimalScaling, margins: Floats) -> Floats:
    """The standardised values. An item that varies only by its extra category is scored by that."""
    start = scaling.standardized(margins)
    for j in np.flatnonzero(scaling.has_extra & (scaling.item_sums(margins * start**2) == 0)).tolist():
        own = margins[scaling.categories(j)]
        if 0 < own[-1] < own.sum():
            share = own[-1] / own.sum()
            is_extra = np.arange(len(own)) == len(own) - 1
            start[scaling.categories(j)] = (is_extra - share) / np.sqrt(share * (1 - share))
    return start


def _principal_directions(
    counts: BurtTables, scaling: OptimalScaling, start: Floats, n_components: int
) -> Floats:
    columns = columns_of(scaling, start, counts.margins)
    n_answers = np.maximum(scaling.item_sums(counts.margins), _TRACE)
    scale = np.sqrt(scaling.item_weights / n_answers)[columns.items]
    matrix = columns.products(counts.passive) * scale * scale[:, None]
    values, vectors = eigh(matrix, subset_by_index=(max(0, len(matrix) - n_components), len(matrix) - 1))
    loadings = (vectors * scale[:, None] * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    return np.ascontiguousarray((columns.scores.T @ loadings).T)


def _settle_supplementary(items: _ALSState, sums: Floats) -> None:
    """Items without weight add nothing to the fit, so the search may have stopped before they did."""
    active = items.scaling.item_weights[items.scaling.owners] > 0
    for _ in range(1000):
        checkpoint()
        before = items.quantified.copy()
        items.improve(sums)
        items.quantified[active] = before[active]
        if np.max(items.margins * (items.quantified - before) ** 2) < 1e-16:
            break
