"""The random intercept in one class, which settles the answers' spacing and the level's distribution.

Classes would make up for a wrong choice of either. Even steps and a normal level yield only to something
that is clearly better.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from ordim.core.arrays import Floats
from ordim.latent.data.patterns import ResponsePatterns
from ordim.latent.data.scales import spacings, straight_lines
from ordim.latent.intercept.categorical import InterceptLogit, InterceptState
from ordim.latent.intercept.integral import CategoryScores, level_nodes
from ordim.latent.intercept.nonparametric import NonparametricLogit
from ordim.latent.mixture.membership import FreeShares
from ordim.latent.mixture.model import Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import EMResult, solve

M = TypeVar("M", bound=InterceptLogit)

# The widest gap between nodes, in the posterior's standard deviations. A likelihood then errs by 1e-4.
_WIDEST_GAP = 1.4
# The gap at which two nodes can stand in for a level between them that many people have.
_NONPARAMETRIC_GAP = 0.6


_settled: ContextVar[dict[tuple[bool, ...], InterceptLogit] | None] = ContextVar("settled", default=None)


@contextmanager
def same_answers() -> Iterator[None]:
    """A block that fits one model to the same answers at several sizes. These share the fit of one class."""
    token = _settled.set({})
    try:
        yield
    finally:
        _settled.reset(token)


def intercept_alone(ordinal: OrdinalLogit, sample: ResponsePatterns) -> InterceptLogit:
    """One class as it fits best, with its solution as `origin`."""
    if (settled := _settled.get()) is None:
        return _fit_alone(ordinal, sample)
    if (key := tuple(ordinal.nominal)) not in settled:
        settled[key] = _fit_alone(ordinal, sample)
    return settled[key]


def _fit_alone(ordinal: OrdinalLogit, sample: ResponsePatterns) -> InterceptLogit:
    one_class = OrdinalLogit(ordinal.items, ordinal.nominal, np.zeros((1, 0)), ordinal.margins, 1.0)
    ladders, answers = spacings(ordinal.items, ordinal.margins), sample.answers
    scales = CategoryScores(ordinal.sizes, ladders[0][0])
    # At this slope, the answers say about as much of the level as its distribution does.
    least = float(ordinal.margins @ scales.places**2) ** -0.5
    origin, price = np.append(np.log(ordinal.margins), 2 * least), np.log(answers.weights.sum())
    start = InterceptLogit(one_class, True, scales, level_nodes(0.2), origin)
    to_beat, normal = _best_spaced(partial(_as_normal, sample, least), start, ladders, price)

    nodes = level_nodes(_NONPARAMETRIC_GAP * normal.unpack(normal.origin[None]).levels.spread())
    objective, nonparametric = _as_nonparametric(
        sample, NonparametricLogit.of(normal, nodes, straight_lines(ordinal.items))
    )
    state = nonparametric.unpack(nonparametric.with_shape(nonparametric.origin[None]))
    n_estimable = nonparametric.profiles(state, np.arange(1)).n_estimable(answers)
    gain = (objective - to_beat) * answers.n_effective / answers.weights.sum()
    # Chance gains half a unit for each parameter. BIC would ask so much that a class could cost less.
    if gain < n_estimable + np.log(answers.n_effective):
        return normal
    nonparametric = replace(nonparametric, n_estimable=n_estimable)
    return _best_spaced(partial(_as_nonparametric, sample), nonparametric, ladders, price)[1]


def refined(measurement: InterceptLogit, state: InterceptState) -> InterceptLogit:
    """The same, or one with more nodes if they are too far apart for a normal level at this solution."""
    if isinstance(measurement, NonparametricLogit):
        return measurement
    spread, nodes = state.levels.spread(), measurement.nodes
    finer = level_nodes(0.9 * spread)
    if nodes[1] - nodes[0] <= _WIDEST_GAP * spread or finer[1] - finer[0] > 0.99 * (nodes[1] - nodes[0]):
        return measurement
    return replace(measurement, nodes=finer)


def _best_spaced(
    fitted: Callable[[M], tuple[float, M]], start: M, ladders: list[list[Floats]], price: float
) -> tuple[float, M]:
    """The objective and the fit in the best spacing. Any other than the first must gain `price`."""

    def spaced(measurement: M, places: Floats) -> tuple[float, M]:
        return fitted(replace(measurement, scales=CategoryScores(start.scales.sizes, places)))

    even = spaced(start, ladders[0][0])
    fits = [even]
    for ladder in ladders:
        last = -np.inf, even[1]
        for places in ladder:
            fit = even if places is ladders[0][0] else spaced(last[1], places)
            if fit[0] < last[0] + 1:
                break
            fits.append(last := fit)
    return max(fits, key=lambda fit: fit[0] + price * (fit is even))


def _solved(
    measurement: InterceptLogit, sample: ResponsePatterns, tol: float
) -> tuple[EMResult, InterceptState]:
    model = Mixture(measurement, FreeShares(1))
    start = measurement.with_shape(np.append(1.0, measurement.origin)[None])
    solution = solve(model, start, [sample], tol=tol, max_iter=60)
    return solution, model.unpack(solution.parameters[None])[1]


def _as_normal(
    sample: ResponsePatterns, least: float, measurement: InterceptLogit
) -> tuple[float, InterceptLogit]:
    """The objective, and the measurement with its solution as `origin`, at a slope of `least` or more."""
    while True:
        solution, state = _solved(measurement, sample, 1e-3)
        origin = np.append(state.logs[0, 0], max(state.levels.slopes[0], least))
        measurement = replace(measurement, origin=origin)
        if (finer := refined(measurement, state)) is measurement:
            nodes = level_nodes(0.9 * measurement.unpack(origin[None]).levels.spread())
            return solution.objective, replace(measurement, nodes=nodes)
        measurement = finer


def _as_nonparametric(
    sample: ResponsePatterns, measurement: NonparametricLogit
) -> tuple[float, NonparametricLogit]:
    solution, state = _solved(measurement, sample, 2e-4)
    origin = np.append(state.logs[0, 0], state.levels.slopes[0])
    return solution.objective, replace(measurement, origin=origin, shares=state.level_parameters[0, 1:] ** 2)
