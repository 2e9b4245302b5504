"""A random intercept whose distribution is estimated, where a normal one would leave its misfit to classes.

Each node of the grid has its own share of people (Laird, 1978), alike in all classes. So has each straight
line: the same answer to every item, whatever the class. Shares run over the nodes, and then the lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Bools, Floats, Ints
from ordim.core.ranks import mid_ranks
from ordim.latent.data.cells import cell_items, first_cells, within_items
from ordim.latent.data.scales import on_lines
from ordim.latent.intercept.categorical import InterceptLogit, InterceptState
from ordim.latent.intercept.integral import CategoryScores, InterceptQuadrature
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.mixture.fitted import CategoricalProfiles, draw_categories
from ordim.latent.optimize.logit import log_softmax

N_BASIS_FUNCTIONS = 6
"""The smooth changes to the nodes' shares for which standard errors allow."""
# The share of one imaginary respondent, who keeps all shares above 0, that is on the straight lines.
_PRIOR_ON_LINES = 0.1
_LEAST_SHARE = 1e-15
# In nodes. The ripples of estimated shares would trap a class's level.
_SMOOTHING = 1.5
# Some basis functions only move or stretch the level, as the logits and the slope do. This much of the
# information that seen levels would give tells them apart, and is too little to matter to the errors.
_RIDGE = 0.01


@dataclass(frozen=True, eq=False)
class NonparametricState(InterceptState):
    shares: Floats

    @property
    def level_parameters(self) -> Floats:
        return np.hstack([super().level_parameters, np.sqrt(self.shares)])


@dataclass(frozen=True, eq=False, kw_only=True)
class NonparametricLogit(InterceptLogit):
    """A row of parameters ends with the roots of the shares, which start at `shares`.

    `n_estimable` is the number of parameters that the shares count as. If `held`, they stay as they start.
    """

    lines: Floats
    shares: Floats
    n_estimable: int = 0
    held: bool = False

    @classmethod
    def of(cls, normal: InterceptLogit, nodes: Floats, lines: Floats) -> Self:
        shares = np.pad(np.exp(log_softmax(-(nodes**2) / 2, axis=0)), (0, len(lines)))
        parts = normal.ordinal, normal.free, normal.scales, nodes, normal.origin
        return cls(*parts, lines=lines, shares=shares)

    def holding(self) -> Self:
        """With the shares smoothed and held, so that starts soon reach their maxima and can be compared."""
        own, on_lines = np.split(self.shares, [len(self.nodes)])
        return replace(self, shares=np.append(gaussian_filter1d(own, _SMOOTHING), on_lines), held=True)

    @cached_property
    def _prior(self) -> Floats:
        on_nodes = np.exp(log_softmax(-np.abs(self.nodes), axis=0))
        prior = np.append(on_nodes, np.full(len(self.lines), _PRIOR_ON_LINES) / len(self.lines))
        return prior / prior.sum()

    @property
    def n_parameters(self) -> int:
        return super().n_parameters + self.n_estimable

    def with_shape(self, parameters: Floats) -> Floats:
        # EM is slow to raise a share from next to nothing.
        roots = np.sqrt(0.95 * self.shares + 0.05 * self._prior)
        return np.hstack([parameters, np.tile(roots, (len(parameters), 1))])

    def prepare(self, answers: Answers, dtype: type) -> tuple[Any, ...]:
        """Also the rows that lie on a line, their lines, and their own features."""
        matches = on_lines(answers, self.lines)
        rows = np.flatnonzero(matches.any(axis=0))
        own = super().prepare(answers.take(rows), dtype) if len(rows) else None
        return *super().prepare(answers, dtype), rows, matches[:, rows], own

    def unpack(self, parameters: Floats) -> NonparametricState:
        plain, roots = np.split(parameters, [-len(self.shares)], axis=1)
        shares = roots**2 + _LEAST_SHARE
        shares /= shares.sum(axis=1, keepdims=True)
        state = super().unpack(plain)
        levels = replace(state.levels, shares=shares[:, : len(self.nodes)])
        return NonparametricState(state.parameters, state.logs, levels, shares)

    def _log_straight(self, state: Any, matches: Bools) -> Floats:
        return np.log(state.shares[:, None, len(self.nodes) :] @ matches)

    def log_density(self, state: InterceptState, features: tuple[Any, ...]) -> Floats:
        densities, (rows, matches, _) = super().log_density(state, features), features[2:]
        densities[..., rows] = np.logaddexp(densities[..., rows], self._log_straight(state, matches))
        return densities

    def tally(self, state: Any, features: tuple[Any, ...], members: Floats) -> Totals:
        rows, matches, own = features[2:]
        lined = np.zeros((len(members), len(self.lines)))
        if len(rows):
            varied = super().log_density(state, own)
            either, members = np.logaddexp(varied, self._log_straight(state, matches)), members.copy()
            lined = state.shares[:, len(self.nodes) :] * (
                np.sum(members[..., rows] / np.exp(either), 1) @ matches.T
            )
            members[..., rows] *= np.exp(varied - either)
        return *super().tally(state, features, members), lined

    def update(self, state: Any, totals: Totals) -> tuple[Floats, Floats]:
        log_prior, parameters = super().update(state, totals[:-1])
        counts = np.hstack([totals[1].sum(axis=1), totals[-1]]) + self._prior
        roots = np.sqrt(state.shares if self.held else counts / counts.sum(axis=1, keepdims=True))
        return log_prior + np.log(state.shares / self._prior) @ self._prior, np.hstack([parameters, roots])

    def profiles(self, state: Any, order: Ints) -> "NonparametricProfiles":
        """The classes of the first start, in this order."""
        middle, slope = np.exp(state.logs[0, order]), float(state.levels.slopes[0])
        return NonparametricProfiles.on_nodes(
            middle, self.scales, slope, self.nodes, state.shares[0], self.lines
        )

    def _drift(self, levels: InterceptQuadrature, present: Floats) -> tuple[Floats, Floats]:
        """None: the shares follow the members."""
        return np.zeros((len(present), 1 + self.ordinal.centred.shape[1])), np.ones(len(present))


@dataclass(frozen=True, eq=False)
class NonparametricProfiles(InterceptProfiles):
    """The levels have a mean of 0 and a variance of 1. The lines come after them, as nodes at the level 0.

    A class's parameters end with those of `_basis`, each of which multiplies the shares by 1 + a function.
    """

    lines: Floats
    line_shares: Floats

    @classmethod
    def on_nodes(
        cls,
        middle: Floats,
        scales: CategoryScores,
        slope: float,
        nodes: Floats,
        shares: Floats,
        lines: Floats,
    ) -> Self:
        """From the probabilities at the level 0 of `nodes`, whose unit may be any."""
        own, line_shares = np.split(shares, [len(nodes)])
        mean = np.average(nodes, weights=own)
        deviation = np.average((nodes - mean) ** 2, weights=own) ** 0.5
        if abs(mean) > 1e-9 or abs(deviation - 1) > 1e-9:
            middle = within_items(middle * np.exp(slope * mean * scales.places), scales.sizes)
            nodes, slope = (nodes - mean) / deviation, slope * deviation
        levels = InterceptQuadrature(scales, nodes, scales.padded(middle[None]), np.array([slope]), own[None])
        return cls(levels.averages() + line_shares @ lines, scales.sizes, levels, lines, line_shares)

    @property
    def shares(self) -> Floats:
        return np.append(super().shares, self.line_shares)

    @property
    def _heights(self) -> Floats:
        return np.pad(self.levels.nodes, (0, len(self.lines)))

    def _chances(self, r: int) -> Floats:
        return np.vstack([super()._chances(r), self.lines])

    def _with_middle(self, middle: Floats) -> Self:
        levels = self.levels
        return self.on_nodes(middle, levels.scales, self.slope, levels.nodes, self.shares, self.lines)

    def _log_lines(self, answers: Answers) -> Floats:
        return np.where(on_lines(answers, self.lines), np.log(self.line_shares)[:, None], -np.inf)

    def log_density(self, answers: Answers) -> Floats:
        return np.logaddexp(super().log_density(answers), np.logaddexp.reduce(self._log_lines(answers)))

    def _log_joint(self, r: int, answers: Answers) -> Floats:
        at_middle = CategoricalProfiles(self.middle[[r]], self.sizes).log_density(answers)
        return np.vstack([super()._log_joint(r, answers), self._log_lines(answers) - at_middle])

    def n_estimable(self, answers: Answers) -> int:
        """How many changes to the shares these answers can tell, but for the level's mean and variance."""
        weights = answers.weights * (answers.n_effective / answers.weights.sum())
        scaled = self._given_class(0, answers)[1] / np.sqrt(self.shares)[:, None]
        informations = np.maximum(np.linalg.eigvalsh((scaled * weights) @ scaled.T), 0)
        return max(1, round(np.sum(informations / (1 + informations))) - 3)

    @cached_property
    def _basis(self) -> Floats:
        """Nodes × functions, whitened: two powers, cosines of the rank, and the lines."""
        nodes, own, shares = self.levels.nodes, super().shares, self.shares
        ranks = mid_ranks(own) + 0.5
        smooth = np.column_stack(
            [nodes, nodes**2, np.cos(np.pi * np.outer(ranks, range(1, N_BASIS_FUNCTIONS - 1)))]
        )
        basis = sparse.block_diag([smooth, np.eye(len(self.lines))]).toarray()
        basis -= shares @ basis
        variances, axes = np.linalg.eigh((basis.T * shares) @ basis)
        return basis @ axes / np.sqrt(np.maximum(variances, _LEAST_SHARE))

    @property
    def slope_derivatives(self) -> Floats:
        """The slope that is reported is for a level of variance 1."""
        nodes, own = self.levels.nodes, super().shares
        widening = (own * (nodes**2 - 1)) @ self._basis[: len(nodes)] / own.sum() / 2
        return np.append(super().slope_derivatives, self.slope * widening)

    def scores(self, answers: Answers) -> Iterator[Floats]:
        for r, scores in enumerate(super().scores(answers)):
            yield np.vstack([scores, self._basis.T @ self._given_class(r, answers)[1]])

    def curvature(self, r: int, answers: Answers, members: Floats) -> Floats:
        nodes, posterior = self._given_class(r, answers)
        basis, weights, items = self._basis, posterior * members, cell_items(self.sizes)
        answered, scores = 1.0 * (answers.codes >= 0), posterior.T @ basis
        averages = (posterior.T @ nodes.probabilities) * answered[:, items]
        by_cells = ((weights @ answered)[:, items] * nodes.probabilities).T @ basis
        by_slope = self._slope_scores(nodes, answers)
        by_slope -= np.sum(posterior * by_slope, axis=0)
        mixed = np.vstack(
            [by_cells - (averages.T * members) @ scores, -np.sum(weights * by_slope, 1) @ basis]
        )
        own = (scores.T * members) @ scores + _RIDGE * members.sum() * np.eye(basis.shape[1])
        return np.block([[super().curvature(r, answers, members), mixed], [mixed.T, own]])

    def prior_curvature(self, r: int) -> Floats:
        return np.pad(super().prior_curvature(r), (0, self._basis.shape[1]))

    def derivatives(self, r: int) -> sparse.csr_array:
        by_basis = (self._chances(r).T * self.shares) @ self._basis
        return sparse.hstack([super().derivatives(r), sparse.csr_array(by_basis)], format="csr")

    def draw(self, answers: Answers, classes: Ints, rng: np.random.Generator) -> Answers:
        nodes = draw_categories(self.shares[None], len(classes), rng)
        drawn = self._draw_at(self._heights[nodes], answers, classes, rng)
        lines = np.nonzero(self.lines)[1].reshape(-1, len(self.sizes)) - first_cells(self.sizes)
        codes, lined = drawn.codes.copy(), nodes >= len(self.levels.nodes)
        codes[lined] = np.where(codes[lined] >= 0, lines[nodes[lined] - len(self.levels.nodes)], codes[lined])
        return replace(drawn, codes=codes)
