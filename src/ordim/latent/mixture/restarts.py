"""Searching on from the first maxima, until separate starts agree on the best.

A small sample has very many local maxima, and fresh starts seldom find the best. Running EM from a
blend of a maximum and a fresh start keeps what is good in it, and needs far fewer passes.
"""

from dataclasses import dataclass

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.mixture.gaussian import FullGaussian
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import EMRuns, EMStep, squarem

# Work is counted, never timed, so that a seed gives one result. Its unit is about a nanosecond.
_BUDGET = 2e9
_PASS_OVERHEAD = 2e5
_FEWEST_ROUNDS = 3
_MOST_PASSES = 300
_N_FAMILIES = 6
_FRESH_PART = 0.35, 0.8


@dataclass(frozen=True, eq=False)
class Restarts:
    """Starts are dealt into families. Good starts replace bad ones only within their own family."""

    model: Mixture
    rows: ResponsePatterns
    rng: np.random.Generator
    max_iter: int | None

    def __call__(self, step: EMStep, first: EMRuns, tol: float, same: float) -> tuple[EMRuns, int]:
        """The best descendant of each start that still has one, and the number of restarts."""
        found = first.take(np.argsort(-first.objectives, kind="stable"))
        size = len(found.objectives)
        origins, family = np.arange(size), np.arange(size) % _N_FAMILIES
        affordable = _BUDGET / self._work(found.n_passes)
        if affordable < _FEWEST_ROUNDS or 2 * len(_at_best(found, origins, same)) > size:
            return first, 0
        # The cheaper a round is, the more evidence is asked for.
        wanted, patience = (3 if affordable > 30 else 2), min(6, affordable // 15)
        spent, n_rounds, n_calm, most = 0.0, 0, 0, min(self.max_iter or _MOST_PASSES, _MOST_PASSES)
        while spent < _BUDGET and (n_calm < patience or len(_at_best(found, origins, same)) < wanted):
            tried = squarem(step, self._blended(found), tol, most, lead=same)
            n_calm = 0 if tried.objectives.max() > found.objectives.max() + same else n_calm + 1
            better = tried.objectives > found.objectives
            found = EMRuns.joined([found, tried]).take(np.arange(size) + size * better)
            spent, n_rounds = spent + self._work(tried.n_passes), n_rounds + 1
            if n_rounds % 2 == 0:
                parents = _survivors(found.objectives, family, same)
                found, origins = found.take(parents), origins[parents]
        ranked = np.argsort(-found.objectives, kind="stable")
        return found.take(ranked[np.unique(origins[ranked], return_index=True)[1]]), n_rounds * size

    def _blended(self, found: EMRuns) -> Floats:
        fresh = self.rng.permutation(self.model.starts(self.rows, len(found.objectives), self.rng))
        part = self.rng.uniform(*_FRESH_PART, (len(fresh), 1))
        blends = part * fresh + (1 - part) * found.parameters
        return np.where(np.isfinite(found.objectives)[:, None], blends, fresh)

    def _work(self, n_passes: Ints) -> float:
        return float(n_passes.sum() * pass_work(self.model, self.rows) + n_passes.max() * _PASS_OVERHEAD)


def pass_work(model: Mixture, rows: ResponsePatterns) -> float:
    """Roughly what one start's pass of EM costs."""
    measurement, n_classes = model.measurement, model.membership.n_classes
    each_row = 12 * n_classes + 0.06 * measurement.n_parameters
    if rows.covariates.shape[1] > 1:
        n_coefficients = model.membership.n_parameters
        each_row += 30 * n_classes + 0.2 * n_coefficients * (n_coefficients + 40)
    update = 30.0 * measurement.n_parameters
    if isinstance(measurement, OrdinalLogit):
        update = 3 * update + 70 * n_classes * len(measurement.margins)
    elif isinstance(measurement, FullGaussian):
        each_row, update = each_row + 25 * n_classes * rows.n_items, 1e5 * n_classes
    return float(getattr(measurement, "n_nodes", 1) * (each_row * rows.n_rows + update))


def _at_best(found: EMRuns, origins: Ints, same: float) -> Ints:
    """The first starts that have led to the best maximum."""
    return np.unique(origins[found.objectives >= found.objectives.max() - same])


def _survivors(objectives: Floats, family: Ints, same: float) -> Ints:
    """For each place, who holds it next: each family's worst third gives way to copies of its best third."""
    parents = np.arange(len(objectives))
    for members in (np.flatnonzero(family == each) for each in np.unique(family)):
        ranked = members[np.argsort(-objectives[members], kind="stable")]
        n_replaced = (len(ranked) + 1) // 3
        best, worst = ranked[:n_replaced], ranked[len(ranked) - n_replaced :]
        parents[worst] = np.where(objectives[worst] < objectives[best] - same, best, worst)
    return parents
