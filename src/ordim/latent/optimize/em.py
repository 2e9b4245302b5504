"""The EM algorithm for every latent model: accelerated, and on many starts at once.

Parameters are a matrix with one row for each start, so that one matrix product serves all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, cast

import numpy as np

from ordim.core.answers import Totals, add_up
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.errors import FitError
from ordim.core.parallel import thread_stream
from ordim.core.progress import inner_stage
from ordim.latent.data.patterns import PatternSource, ResponsePatterns, held_rows

LOOSE_TOL = 1e-3
"""A fit that stops this early has no use for very exact figures."""
_MOST_PASSES = 5000
_STREAMED_CELLS = 2e9
# With a million respondents this leaves probabilities right to about three decimals.
_TOL_AT_SCALE = 1e-6
_STARTS_AT_ONCE = 100
_RIVALS = 3
# A start is hopeless if so many more cycles at its present pace would leave it behind the best.
_HORIZON = 30

EMStep = Callable[[Floats], tuple[Floats, Floats]]
"""One pass over the rows: from parameters to their objective and the next parameters."""


class EMModel(Protocol):
    """What EM needs to know of a model. Any finite parameters must be valid, as EM extrapolates."""

    @property
    def search_type(self) -> type:
        """The precision that is enough to compare starts."""

    def block_rows(self, n_starts: int) -> int:
        """How many rows to work on at a time."""

    def prepare(self, rows: ResponsePatterns, dtype: type) -> Any:
        """What `expect` needs of a block of rows, whatever the parameters."""

    def unpack(self, parameters: Floats) -> Any:
        """What `expect` needs of the parameters, whatever the rows."""

    def expect(self, state: Any, block: Any) -> Totals:
        """The E step: sums that add up over blocks."""

    def maximise(self, state: Any, totals: Totals) -> tuple[Floats, Floats]:
        """The M step: the objective of `state`, and better parameters (NaN for a failed start)."""


@dataclass(frozen=True, eq=False)
class EMRuns:
    """Where each start ended. A failed start has the objective −∞."""

    parameters: Floats
    objectives: Floats
    converged: Bools
    n_passes: Ints

    @staticmethod
    def joined(runs: Sequence["EMRuns"]) -> "EMRuns":
        return EMRuns(*map(np.concatenate, zip(*(vars(each).values() for each in runs), strict=True)))

    @property
    def n_failed(self) -> int:
        return int(np.sum(self.objectives == -np.inf))

    @property
    def best(self) -> Ints:
        """The best start, as an array of one index."""
        return np.argmax(self.objectives, keepdims=True)

    def take(self, starts: Ints | Bools) -> "EMRuns":
        return EMRuns(*(part[starts] for part in vars(self).values()))

    def then(self, later: "EMRuns") -> "EMRuns":
        return replace(later, n_passes=self.n_passes + later.n_passes)

    def solution(
        self, n_starts: int = 1, n_at_best: int = 1, n_failed: int = 0, n_restarts: int = 0
    ) -> "EMResult":
        """That of the first start."""
        ending = float(self.objectives[0]), bool(self.converged[0]), int(self.n_passes[0])
        return EMResult(self.parameters[0], *ending, n_starts, n_at_best, n_failed, n_restarts)


@dataclass(frozen=True, eq=False)
class EMResult:
    """The best start. `n_at_best` counts the starts that reached it, itself included."""

    parameters: Floats
    objective: float
    converged: bool
    n_passes: int
    n_starts: int
    n_at_best: int
    n_failed: int
    n_restarts: int = 0


RestartStrategy = Callable[[EMStep, EMRuns, float, float], tuple[EMRuns, int]]
"""From the first maxima, a tolerance and the gap within which two are the same, to better ones and the
number of restarts that those took."""


def solve(
    model: EMModel,
    starts: Floats,
    stages: Sequence[PatternSource],
    *,
    tol: float,
    max_iter: int | None,
    search_on: RestartStrategy | None = None,
) -> EMResult:
    """Compare the starts on the first of the `stages`, and take the best to its maximum in the last.

    `tol` is the gain in the objective, for each respondent, under which a cycle of EM counts as converged.
    Without `max_iter`, passes over rows that are too many to hold are rationed, and stop sooner.
    """
    fitted = inner_stage("Fitting larger and larger samples", len(stages))
    sample, most = cast(ResponsePatterns, stages[0]), max_iter or _MOST_PASSES
    n_people = float(sample.answers.weights.sum())
    # Single precision gives the objective a rounding error of about 1e-7 for each answer.
    rounding_error = 1e-7 * n_people * sample.n_items
    rough = max(tol * n_people, rounding_error, 1e-4)
    lead, same = max(0.5, 100 * rounding_error), max(0.01, 10 * rounding_error, tol * n_people)
    step = held_step(model, sample, model.search_type, min(len(starts), _STARTS_AT_ONCE))
    groups = np.array_split(starts, -(-len(starts) // _STARTS_AT_ONCE))
    found = EMRuns.joined([squarem(step, group, rough, most, lead=lead) for group in groups])
    n_failed, n_restarts = found.n_failed, 0

    def finished(found: EMRuns) -> EMRuns:
        """The starts that may be the best go on in double precision."""
        close = found.objectives >= found.objectives.max() - lead
        exact = held_step(model, sample, np.float64, int(close.sum()))
        final = squarem(
            exact, found.parameters[close], tol * n_people, most, lead=same, runner_up_tol=rough / 10
        )
        return EMRuns.joined([found.take(close).then(final), found.take(~close)])

    if tol * n_people < rough and n_failed < len(starts):
        found = finished(found)
        n_failed = found.n_failed
    if search_on and n_failed < len(starts):
        found, n_restarts = search_on(step, found, rough, same)
        found = finished(found) if n_restarts else found

    # A sample may rank close maxima otherwise than everybody does, so a few of them go on.
    leaders = _distinct_leaders(found.objectives, same)[: _RIVALS if len(stages) > 1 else 1]
    rivals = fitted(found.take(leaders))
    for stage in stages[1:]:
        if isinstance(stage, ResponsePatterns) and stage.n_rows <= held_rows(stage.n_items):
            abs_tol = (tol if stage is stages[-1] else max(tol, _TOL_AT_SCALE)) * stage.answers.weights.sum()
            step = held_step(model, stage, np.float64, len(leaders))
            rivals = rivals.then(
                squarem(step, rivals.parameters, abs_tol, most, lead=lead, runner_up_tol=rough)
            )
        else:
            leaders, rivals = leaders[rivals.best], rivals.take(rivals.best)
            ration = max_iter or int(np.clip(_STREAMED_CELLS / stage.n_rows / stage.n_items, 16, 100))
            abs_tol = (tol if max_iter else max(tol, _TOL_AT_SCALE)) * stage.n_rows
            step = partial(_streamed_step, model, stage)
            rivals = rivals.then(squarem(step, rivals.parameters, abs_tol, ration, patience=1))
        fitted(rivals)
    if rivals.n_failed == len(leaders):
        raise FitError(f"None of the {len(starts)} starts gave a usable solution. Try a smaller model.")
    n_at_best = int(np.sum(np.abs(found.objectives - found.objectives[leaders[rivals.best]]) <= same))
    return rivals.take(rivals.best).solution(len(starts), n_at_best, n_failed, n_restarts)


def _distinct_leaders(objectives: Floats, same: float) -> Ints:
    """The starts from best to worst, without those within `same` of the one before."""
    order = np.argsort(-objectives, kind="stable")
    ranked = objectives[order]
    return order[np.append(True, ranked[1:] < ranked[:-1] - same)]


def _streamed_step(model: EMModel, everybody: PatternSource, parameters: Floats) -> tuple[Floats, Floats]:
    """One EM pass that prepares each chunk anew, so that memory does not grow with the rows."""
    state = model.unpack(parameters)
    return model.maximise(state, everybody.total(partial(_expect_chunk, model, state)))


def _expect_chunk(model: EMModel, state: Any, rows: ResponsePatterns) -> Totals:
    blocks = rows.blocks(model.block_rows(1))
    return add_up(model.expect(state, model.prepare(block, np.float64)) for block in blocks)


def held_step(model: EMModel, rows: ResponsePatterns, dtype: type, n_starts: int) -> EMStep:
    """One EM pass over rows that are prepared once."""
    blocks = [model.prepare(block, dtype) for block in rows.blocks(model.block_rows(n_starts))]

    def step(parameters: Floats) -> tuple[Floats, Floats]:
        state = model.unpack(parameters)
        return model.maximise(state, add_up(thread_stream(partial(model.expect, state), blocks)))

    return step


def squarem(
    step: EMStep,
    starts: Floats,
    tol: float,
    max_passes: int,
    *,
    lead: float = np.inf,
    runner_up_tol: float = 0.0,
    patience: int = 2,
) -> EMRuns:
    """SQUAREM (Varadhan and Roland, 2008) from each start, never downhill.

    A start stops after `patience` cycles in a row that gain less than `tol` (or `runner_up_tol`, if it
    is not the best), or when it has no hope of coming within `lead` of the best.
    """
    parameters = starts.copy()
    objectives, following = _finite_step(step, parameters)
    gains = np.full((patience, len(starts)), np.inf)
    reach = np.ones(len(starts))
    n_passes = np.ones(len(starts), int)
    while True:
        # Every start is judged anew, as the best may have failed since.
        sound, pace = np.isfinite(objectives), gains.max(axis=0)
        behind = np.subtract(objectives.max(), objectives, out=np.zeros(len(starts)), where=sound)
        converged = sound & (pace <= np.where(behind > 0, max(tol, runner_up_tol), tol))
        hopeful = behind <= lead + _HORIZON * pace
        live = np.flatnonzero(sound & hopeful & ~converged & (n_passes + 3 <= max(max_passes, 4)))
        if not len(live):
            return EMRuns(parameters, objectives, converged, n_passes)
        before = objectives[live]
        parameters[live], objectives[live], following[live], reach[live] = _cycle(
            step, parameters[live], following[live], reach[live]
        )
        n_passes[live] += 3
        gains[:, live] = np.vstack([gains[1:, live], np.abs(objectives[live] - before)])


def _cycle(
    step: EMStep, origin: Floats, first: Floats, reach: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Extrapolate along two EM steps, at most `reach` times their length, and settle by a third.

    Returns the new parameters, their objective, their next EM step and the new reach.
    """
    plain, second = _finite_step(step, first)
    move, second_difference = first - origin, second - 2 * first + origin
    with np.errstate(all="ignore"):
        wanted = np.sqrt(
            np.einsum("sp,sp->s", move, move) / np.einsum("sp,sp->s", second_difference, second_difference)
        )
    length = np.fmax(1.0, np.fmin(wanted, reach))[:, None]
    settled = _finite_step(step, origin + 2 * length * move + length**2 * second_difference)[1]
    objectives, following = _finite_step(step, settled)
    # A jump that loses ground is undone, unless it was no jump at all.
    undone = (objectives < plain) & ((length[:, 0] > 1) | (objectives == -np.inf))
    settled[undone], objectives[undone], following[undone] = first[undone], plain[undone], second[undone]
    reach = np.where(undone, np.maximum(1.0, length[:, 0] / 4), np.where(wanted >= reach, 4 * reach, reach))
    return settled, objectives, following, reach


def _finite_step(step: EMStep, parameters: Floats) -> tuple[Floats, Floats]:
    """`step`, in which a start that is not finite fails alone and gets the objective −∞."""
    objectives, following = np.full(len(parameters), -np.inf), np.full(parameters.shape, np.nan)
    sound = np.isfinite(parameters).all(axis=1)
    if sound.any():
        with np.errstate(all="ignore"):
            objectives[sound], following[sound] = step(parameters[sound])
    objectives[~np.isfinite(objectives)] = -np.inf
    return objectives, following
