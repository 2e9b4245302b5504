"""The measurement part of categorical items under a random intercept.

The M step is one Newton step in all logits and the slope. The levels' own mean and variance are then
moved into those (Liu, Rubin and Wu's parameter expansion), without which a long battery makes EM crawl.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Bools, Floats
from ordim.latent.intercept.integral import CategoryScores, InterceptQuadrature, SumScoreGroups
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.logit import log_softmax, newton_directions, safe_length


@dataclass(frozen=True, eq=False)
class FreeLogits:
    """Each class has its own logits at the middle level, which run starts × items × classes × answers."""

    ordinal: OrdinalLogit
    scales: CategoryScores

    def logits(self, parameters: Floats) -> Floats:
        return self.scales.padded(parameters.reshape(len(parameters), len(self.ordinal.centred), -1))

    def parameters(self, ordinal: Floats, rng: np.random.Generator) -> Floats:
        """Starts like those of an `OrdinalLogit`."""
        logits = self.scales.cells(DesignedLogits(self.ordinal, self.scales).logits(ordinal))
        # Classes may differ in more than their means, so every other start does.
        logits[2::2] += rng.normal(0, 0.5, logits[2::2].shape)
        return logits.reshape(len(logits), -1)

    def solve(self, information: Floats, sides: Floats) -> Floats:
        """Newton's direction for each gradient on the last axis of `sides`, shaped as `flat` takes it."""
        return newton_directions(information + _constants(self.scales.real)[:, None], sides)

    def moves(self, steps: Floats) -> Floats:
        """What one direction does to the logits."""
        return steps

    def flat(self, steps: Floats, moves: Floats) -> Floats:
        """As much of one direction as is safe, as parameters."""
        safe = steps * safe_length(np.ptp(moves, axis=3, keepdims=True))
        return self.scales.cells(safe).reshape(len(steps), -1)

    def shift(self, effects: Floats) -> Floats:
        """The parameters that add the places to the logits, times a constant and the design · effects."""
        levels = effects[:, :1] + effects[:, 1:] @ self.ordinal.centred.T
        return (levels[:, :, None] * self.scales.places).reshape(len(effects), -1)


@dataclass(frozen=True, eq=False)
class DesignedLogits:
    """The intercepts and slopes of an `OrdinalLogit`, with the methods of `FreeLogits`."""

    ordinal: OrdinalLogit
    scales: CategoryScores

    @cached_property
    def _real_terms(self) -> Bools:
        n_terms = np.bincount(self.ordinal.term_items)
        return np.arange(n_terms.max()) < n_terms[:, None]

    @cached_property
    def _contrasts(self) -> Floats:
        """Items × answers × contrasts."""
        table = np.zeros((*self.scales.real.shape, self._real_terms.shape[1]))
        for own, contrasts in zip(table, self.ordinal.item_contrasts, strict=True):
            own[: len(contrasts), : contrasts.shape[1]] = contrasts
        return table

    @cached_property
    def _place_terms(self) -> Floats:
        """The weights under which each item's contrasts give its places, but for a constant."""
        real = self.scales.real[:, :, None]
        fit = np.linalg.pinv(np.concatenate([real, self._contrasts], axis=2)) @ self.scales.table[:, :, None]
        return fit[:, 1:, 0][self._real_terms]

    def logits(self, parameters: Floats) -> Floats:
        intercepts, slopes = self.ordinal.split(parameters)
        padded = np.zeros((len(slopes), *self._real_terms.shape, slopes.shape[2]))
        padded[:, self._real_terms] = slopes
        return self.scales.padded(intercepts[:, None]) + self._effects(padded)

    def _effects(self, slopes: Floats) -> Floats:
        return self.ordinal.centred @ (self._contrasts @ slopes).swapaxes(2, 3)

    def parameters(self, ordinal: Floats, rng: np.random.Generator) -> Floats:
        return ordinal

    def solve(self, information: Floats, sides: Floats) -> Floats:
        design, turned = self.ordinal.centred, self._contrasts.swapaxes(1, 2)
        n_starts, n_items, n_classes, n_answers = information.shape[:4]
        n_effects, n_terms = design.shape[1], turned.shape[1]
        batch, n_slopes = (n_starts, n_items), n_terms * n_effects

        def over_classes(weights: Floats, table: Floats) -> Floats:
            """Sums of a table whose rows are answers, as contrasts × weights × its columns."""
            sums = weights.T @ table.reshape(*batch, n_classes, -1)
            sums = sums.reshape(*batch, weights.shape[1], *table.shape[3:])
            return np.einsum("jtk,sjfkl->sjtfl", turned, sums, optimize=n_terms > 1)

        pairs = (design[:, :, None] * design[:, None, :]).reshape(n_classes, -1)
        mixed = over_classes(design, information).reshape(*batch, n_slopes, n_answers)
        own = over_classes(pairs, information) @ self._contrasts[:, None]
        own = own.reshape(*batch, n_terms, n_effects, n_effects, n_terms).swapaxes(4, 5)
        matrix = np.block(
            [
                [information.sum(axis=2) + _constants(self.scales.real), mixed.swapaxes(2, 3)],
                [mixed, own.reshape(*batch, n_slopes, n_slopes)],
            ]
        )
        slope_sides = over_classes(design, sides).reshape(*batch, n_slopes, sides.shape[-1])
        return newton_directions(matrix, np.concatenate([sides.sum(axis=2), slope_sides], axis=2))

    def _split(self, steps: Floats) -> tuple[Floats, Floats]:
        n_answers = self.scales.real.shape[1]
        shape = len(steps), *self._real_terms.shape, self.ordinal.centred.shape[1]
        return steps[:, :, :n_answers], steps[:, :, n_answers:].reshape(shape)

    def moves(self, steps: Floats) -> Floats:
        intercepts, slopes = self._split(steps)
        return intercepts[:, :, None] + self._effects(slopes)

    def flat(self, steps: Floats, moves: Floats) -> Floats:
        intercepts, slopes = self._split(steps * safe_length(np.ptp(moves, axis=3).max(axis=2))[:, :, None])
        return np.hstack(
            [intercepts[:, self.scales.real], slopes[:, self._real_terms].reshape(len(steps), -1)]
        )

    def shift(self, effects: Floats) -> Floats:
        slopes = self._place_terms[:, None] * effects[:, None, 1:]
        return np.hstack([effects[:, :1] * self.scales.places, slopes.reshape(len(effects), -1)])


def _constants(real: Bools) -> Floats:
    """Raising all of an item's logits changes nothing. Curvature there keeps rounding from doing so."""
    return 1.0 * (real[:, :, None] & real[:, None, :])


@dataclass(frozen=True, eq=False)
class InterceptState:
    """`parameters` are those of the logits. `logs` is starts × classes × cells, at the middle level."""

    parameters: Floats
    logs: Floats
    levels: InterceptQuadrature

    @property
    def level_parameters(self) -> Floats:
        """Those that follow the logits' in a row."""
        return self.levels.slopes[:, None]


@dataclass(frozen=True, eq=False)
class InterceptLogit:
    """A row of parameters is those of the logits, and then the slope.

    Attributes
    ----------
    ordinal
        The ordinal model without the intercept. Its prior's people are at the middle level.
    free
        Whether each class has its own logits instead.
    origin
        The logits and the slope of one class, around which the starts lie.
    """

    ordinal: OrdinalLogit
    free: bool
    scales: CategoryScores
    nodes: Floats
    origin: Floats
    search_type: type = np.float32

    @cached_property
    def _logits(self) -> FreeLogits | DesignedLogits:
        return (FreeLogits if self.free else DesignedLogits)(self.ordinal, self.scales)

    @cached_property
    def _nominal(self) -> Multinomial:
        ordinal = self.ordinal
        return Multinomial(ordinal.sizes, ordinal.margins, len(ordinal.design), ordinal.pseudo_count)

    @property
    def plain(self) -> Multinomial | OrdinalLogit:
        """The model that is left at the middle level."""
        return self._nominal if self.free else self.ordinal

    @property
    def n_parameters(self) -> int:
        return self.plain.n_parameters + 1

    @property
    def n_nodes(self) -> int:
        """The nodes that count as work. Rows share most of it, so that is about a quarter of them."""
        return len(self.nodes) // 4

    def starts(self, answers: Answers, n_starts: int, rng: np.random.Generator) -> Floats:
        """Classes that differ in the shape of their answers, and in every fourth start in their level."""
        ordinal = self.ordinal.starts(answers, n_starts, rng, apart_from=self.scales.sums(answers))
        n_cells, design = len(self.origin) - 1, self.ordinal.centred
        ordinal[:, :n_cells] = self.origin[:-1]
        slopes, effects = np.full(n_starts, self.origin[-1]), np.zeros((n_starts, 1 + design.shape[1]))
        if design.size:
            drawn = rng.standard_normal(effects[3::4, 1:].shape)
            effects[3::4, 1:] = 0.8 * self.origin[-1] * drawn / np.std(drawn @ design.T, axis=1)[:, None]
            slopes[3::4] *= 0.6
            ordinal[3::4, n_cells:] *= 0.2
        logits = self._logits.parameters(ordinal, rng) + self._logits.shift(effects)
        return self.with_shape(np.column_stack([logits, slopes]))

    def with_shape(self, parameters: Floats) -> Floats:
        """The starts, with any parameters of the level's distribution. A normal one has none."""
        return parameters

    def prepare(self, answers: Answers, dtype: type) -> tuple[Any, ...]:
        return self._nominal.prepare(answers, dtype), SumScoreGroups.of(answers, self.scales)

    def unpack(self, parameters: Floats) -> InterceptState:
        logits = np.where(self.scales.real[:, None], self._logits.logits(parameters[:, :-1]), -np.inf)
        logs = log_softmax(logits, axis=3)
        # A negative slope would only mirror the level.
        slopes = np.minimum(np.abs(parameters[:, -1]), InterceptQuadrature.steepest(self.scales, self.nodes))
        levels = InterceptQuadrature(self.scales, self.nodes, np.exp(logs), slopes)
        return InterceptState(parameters[:, :-1], self.scales.cells(logs), levels)

    def log_probabilities(self, state: InterceptState) -> Floats:
        """Classes × cells at the middle level, for the first start."""
        return state.logs[0]

    def slopes(self, state: InterceptState) -> Floats:
        """The contrasts × effects slopes of `ordinal`, for the first start."""
        return self.ordinal.split(state.parameters)[1][0]

    def log_density(self, state: InterceptState, features: tuple[Any, ...]) -> Floats:
        densities = features[0].weigh(state.logs)
        integrals = state.levels.log_integrals(features[1]).astype(densities.dtype)
        densities += integrals.take(features[1].group, axis=2)
        return densities

    def tally(self, state: InterceptState, features: tuple[Any, ...], members: Floats) -> Totals:
        return features[0].counts(members), *state.levels.tally(features[1], members)

    def update(self, state: InterceptState, totals: Totals) -> tuple[Floats, Floats]:
        counts, present, absent, products = totals
        levels, logits, pseudo_count = state.levels, self._logits, self.ordinal.pseudo_count
        answered = np.maximum(present[:, None] - absent, 0)
        answered[..., len(self.nodes) // 2] += pseudo_count
        expected, information, mixed, expected_products, curvatures = levels.moments(answered)
        counts = self.scales.padded(counts + pseudo_count * self.ordinal.margins)
        # The counts are scaled to the expected total, from which single precision makes them differ.
        counts *= expected.sum(axis=3, keepdims=True) / (counts.sum(axis=3, keepdims=True) + 1e-300)

        solved = logits.solve(information, np.stack([counts - expected, mixed], axis=-1))
        steps, answers_to_slope = solved[..., 0], solved[..., 1]
        moves, moves_to_slope = logits.moves(steps), logits.moves(answers_to_slope)
        gradient = products - expected_products - np.einsum("sjrk,sjrk->s", mixed, moves)
        change = gradient / (curvatures - np.einsum("sjrk,sjrk->s", mixed, moves_to_slope) + 1e-5)
        change *= safe_length(np.abs(change) * np.ptp(self.scales.places))
        parameters = state.parameters + logits.flat(
            steps - (change * answers_to_slope.T).T, moves - (change * moves_to_slope.T).T
        )

        slopes = levels.slopes + change
        effects, deviations = self._drift(levels, present)
        parameters += logits.shift(slopes[:, None] * effects)
        log_prior = pseudo_count * (state.logs @ self.ordinal.margins).sum(axis=1)
        return log_prior, np.column_stack([parameters, slopes * deviations])

    def _drift(self, levels: InterceptQuadrature, present: Floats) -> tuple[Floats, Floats]:
        """The regression of the members' levels on their classes, and the standard deviation about it."""
        sizes, sums, squares = np.moveaxis(present @ self.nodes[:, None] ** np.arange(3), 2, 0)
        gradients, stiffness = sums, sizes
        if pseudo_count := self.ordinal.pseudo_count:
            # The prior's people stay at the middle level, so they resist a shift of the logits.
            places, slopes = self.scales.table[:, None], levels.slopes[:, None]
            means = np.sum(levels.middle * places, axis=3)
            variances = np.sum(levels.middle * places**2, axis=3) - means**2
            gradients = sums + pseudo_count * slopes * (
                self.ordinal.margins @ self.scales.places - means.sum(1)
            )
            stiffness = sizes + pseudo_count * slopes**2 * variances.sum(axis=1)
        design = np.column_stack([np.ones(sizes.shape[1]), self.ordinal.centred])
        effects = newton_directions((design.T * stiffness[:, None]) @ design, (gradients @ design)[..., None])
        fitted = effects[..., 0] @ design.T
        scatter = np.sum(squares - 2 * fitted * sums + fitted**2 * sizes, axis=1)
        return effects[..., 0], np.sqrt(np.maximum(scatter, 0) / sizes.sum(axis=1))
