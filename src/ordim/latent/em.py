"""The EM algorithm for every latent model: accelerated, and on many starts at once.

Parameters are a matrix with one row for each start, so that one matrix product serves all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from ordim.core.answers import Totals, add_up
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import FitError
from ordim.latent.rows import Population, Rows

SEARCH_ROWS = 10_000
"""Starts are compared on a sample of this many people, where there are more distinct rows."""
_HELD_CELLS = 5_000_000
_STREAMED_PASSES = 30
_STARTS_AT_ONCE = 100
# A start is hopeless if so many more cycles at its present pace would leave it behind the best.
_HORIZON = 30

Step = Callable[[Floats], tuple[Floats, Floats]]
"""One pass over the rows: from parameters to their objective and the next parameters."""


class Model(Protocol):
    """What EM needs to know of a model. Any finite parameters must be valid, as EM extrapolates."""

    @property
    def search_type(self) -> type:
        """The precision that is enough to compare starts."""

    def block_rows(self, n_starts: int) -> int:
        """How many rows to work on at a time."""

    def prepare(self, rows: Rows, dtype: type) -> Any:
        """What `expect` needs of a block of rows, whatever the parameters."""

    def unpack(self, parameters: Floats) -> Any:
        """What `expect` needs of the parameters, whatever the rows."""

    def expect(self, state: Any, block: Any) -> Totals:
        """The E step: sums that add up over blocks."""

    def maximise(self, state: Any, totals: Totals) -> tuple[Floats, Floats]:
        """The M step: the objective of `state`, and better parameters (NaN for a failed start)."""


@dataclass(frozen=True, eq=False)
class Climb:
    """Where each start ended. A failed start has the objective −∞."""

    parameters: Floats
    objectives: Floats
    converged: Bools
    n_passes: Ints


@dataclass(frozen=True, eq=False)
class Solution:
    """The best start. `n_at_best` counts the starts that reached it, itself included."""

    parameters: Floats
    objective: float
    converged: bool
    n_passes: int
    n_starts: int
    n_at_best: int
    n_failed: int


def solve(
    model: Model, starts: Floats, sample: Rows, everybody: Population, *, tol: float, max_iter: int
) -> Solution:
    """Compare the starts on `sample`, and take the best to its maximum for `everybody`.

    `tol` is the gain in the objective, for each respondent, under which a cycle of EM counts as idle.
    """
    n_people = float(sample.answers.weights.sum())
    # Single precision blurs the objective by about 1e-7 for each answer.
    blur = 1e-7 * n_people * len(sample.answers.items)
    rough = max(tol * n_people, blur, 1e-4)
    step = held_step(model, sample, model.search_type, min(len(starts), _STARTS_AT_ONCE))
    groups = np.array_split(starts, -(-len(starts) // _STARTS_AT_ONCE))
    searches = [climb(step, group, rough, max_iter, lead=100 * rough) for group in groups]
    objectives = np.concatenate([search.objectives for search in searches])
    n_failed = int(np.sum(objectives == -np.inf))
    finalists = np.flatnonzero(objectives >= objectives.max() - 100 * rough)

    step = held_step(model, sample, np.float64, len(finalists))
    parameters = np.concatenate([search.parameters for search in searches])[finalists]
    final = climb(step, parameters, tol * n_people, max_iter, lead=rough, runner_up_tol=rough / 10)
    best = int(np.argmax(final.objectives))
    n_at_best = int(np.sum(final.objectives >= final.objectives[best] - max(0.01, 10 * blur)))
    n_passes = np.concatenate([search.n_passes for search in searches])[finalists[best]]
    if sample is not everybody and np.isfinite(final.objectives[best]):
        n_passes += final.n_passes[best]
        final, best = _finish(model, final.parameters[[best]], everybody, tol, max_iter), 0
    if not np.isfinite(final.objectives[best]):
        raise FitError(f"None of the {len(starts)} starts gave a usable solution. Try a smaller model.")
    return Solution(
        parameters=final.parameters[best],
        objective=float(final.objectives[best]),
        converged=bool(final.converged[best]),
        n_passes=int(n_passes + final.n_passes[best]),
        n_starts=len(starts),
        n_at_best=n_at_best,
        n_failed=n_failed,
    )


def _finish(model: Model, start: Floats, everybody: Population, tol: float, max_iter: int) -> Climb:
    """Go on from a sample's solution. Passes over rows that are too many to hold are rationed."""
    if isinstance(everybody, Rows) and everybody.answers.codes.size <= _HELD_CELLS:
        step = held_step(model, everybody, np.float64, 1)
        return climb(step, start, tol * everybody.answers.weights.sum(), max_iter)

    def streamed_step(parameters: Floats) -> tuple[Floats, Floats]:
        state = model.unpack(parameters)
        return model.maximise(state, everybody.total(partial(_expect_chunk, model, state)))

    idle = max(tol, 1e-7) * everybody.n_rows
    return climb(streamed_step, start, idle, min(max_iter, _STREAMED_PASSES), patience=1)


def _expect_chunk(model: Model, state: Any, rows: Rows) -> Totals:
    blocks = rows.blocks(model.block_rows(1))
    return add_up(model.expect(state, model.prepare(block, np.float64)) for block in blocks)


def held_step(model: Model, rows: Rows, dtype: type, n_starts: int) -> Step:
    """One EM pass over rows that are prepared once."""
    blocks = [model.prepare(block, dtype) for block in rows.blocks(model.block_rows(n_starts))]

    def step(parameters: Floats) -> tuple[Floats, Floats]:
        state = model.unpack(parameters)
        return model.maximise(state, add_up(model.expect(state, block) for block in blocks))

    return step


def climb(
    step: Step,
    starts: Floats,
    tol: float,
    max_passes: int,
    *,
    lead: float = np.inf,
    runner_up_tol: float = 0.0,
    patience: int = 2,
) -> Climb:
    """SQUAREM (Varadhan and Roland, 2008) from each start, never downhill.

    A start stops after `patience` cycles in a row that gain less than `tol` (or `runner_up_tol`, if it
    is not the best), or when it has no hope of coming within `lead` of the best.
    """
    parameters = starts.copy()
    objectives, following = _guarded(step, parameters)
    gains = np.full((patience, len(starts)), np.inf)
    reach = np.ones(len(starts))
    converged = np.zeros(len(starts), bool)
    n_passes = np.ones(len(starts), int)
    live = np.flatnonzero(np.isfinite(objectives))
    while len(live) and n_passes[live[0]] + 3 <= max(max_passes, 4):
        before = objectives[live]
        parameters[live], objectives[live], following[live], reach[live] = _cycle(
            step, parameters[live], following[live], reach[live]
        )
        n_passes[live] += 3
        gains[:, live] = np.vstack([gains[1:, live], np.abs(objectives[live] - before)])
        live = live[np.isfinite(objectives[live])]
        pace, behind = gains[:, live].max(axis=0), objectives.max() - objectives[live]
        converged[live] = pace <= np.where(behind > 0, max(tol, runner_up_tol), tol)
        live = live[~converged[live] & (behind <= lead + _HORIZON * pace)]
    return Climb(parameters, objectives, converged, n_passes)


def _cycle(step: Step, origin: Floats, first: Floats, reach: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Extrapolate along two EM steps, at most `reach` times their length, and settle by a third.

    Returns the new parameters, their objective, their next EM step and the new reach.
    """
    plain, second = _guarded(step, first)
    move, bend = first - origin, second - 2 * first + origin
    with np.errstate(all="ignore"):
        wanted = np.sqrt(np.einsum("sp,sp->s", move, move) / np.einsum("sp,sp->s", bend, bend))
    length = np.fmax(1.0, np.fmin(wanted, reach))[:, None]
    settled = _guarded(step, origin + 2 * length * move + length**2 * bend)[1]
    objectives, following = _guarded(step, settled)
    # A jump that loses ground is undone, unless it was no jump at all.
    undone = (objectives < plain) & ((length[:, 0] > 1) | (objectives == -np.inf))
    settled[undone], objectives[undone], following[undone] = first[undone], plain[undone], second[undone]
    reach = np.where(undone, np.maximum(1.0, length[:, 0] / 4), np.where(wanted >= reach, 4 * reach, reach))
    return settled, objectives, following, reach


def _guarded(step: Step, parameters: Floats) -> tuple[Floats, Floats]:
    """`step`, in which a start that is not finite fails alone and gets the objective −∞."""
    objectives, following = np.full(len(parameters), -np.inf), np.full(parameters.shape, np.nan)
    sound = np.isfinite(parameters).all(axis=1)
    if sound.any():
        with np.errstate(all="ignore"):
            objectives[sound], following[sound] = step(parameters[sound])
    objectives[~np.isfinite(objectives)] = -np.inf
    return objectives, following
