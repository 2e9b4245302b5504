"""The measurement part of ordinal clusters and discrete factors: an adjacent-category logit.

In a class with the design row v, the logit of an answer is its intercept + its contrasts · slopes · v.
An ordinal item has one contrast, its place on the scale. A nominal item has one for each answer but
the first. So an ordinal item enters the E step through two features, however long its scale,
and the classes through their few effects, however many they are.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ordim.core.answers import Answers, Item, Totals
from ordim.core.arrays import Floats, Ints
from ordim.core.axes import leading_axes
from ordim.core.jit import kernel
from ordim.core.rotation import rotate
from ordim.latent.data.cells import cell_items, first_cells
from ordim.latent.data.features import Answered, add_features, cell_weights, weigh
from ordim.latent.mixture.posterior import to_posterior
from ordim.latent.optimize.logit import newton_direction, safe_length


@dataclass(frozen=True, eq=False)
class _Group:
    """Items of like shape, padded to one size so that their Newton steps are one array operation.

    `cells` is answers × items, with −1 for padding. `terms` is contrasts × items, and indexes the
    slopes. `contrasts` is answers × contrasts × items.
    """

    items: Ints
    cells: Ints
    terms: Ints
    contrasts: Floats


@dataclass(frozen=True, eq=False)
class Logits:
    """The parameters of all starts. Arrays have the starts first.

    `probabilities` has an array of classes × answers × starts × items for each group of items.
    `log_norms` is starts × classes × items: what having answered an item adds to the log-density.
    """

    intercepts: Floats
    slopes: Floats
    probabilities: list[Floats]
    log_norms: Floats


@dataclass(frozen=True, eq=False)
class _Features:
    """`scores` is contrasts × rows."""

    answered: Answered
    scores: Floats
    cell_counts: Floats


@dataclass(frozen=True, eq=False)
class OrdinalLogit:
    """`design` is classes × effects. `margins` and `pseudo_count` are as in `Multinomial`.

    `places` spaces the cells otherwise than their values do. `curved` gives an ordinal item the square
    of its place as a second contrast, so that classes differ in its spread too.
    """

    items: Sequence[Item]
    nominal: Sequence[bool]
    design: Floats
    margins: Floats
    pseudo_count: float = 0.0
    search_type: type = np.float32
    places: Floats | None = None
    curved: bool = False

    @cached_property
    def sizes(self) -> Ints:
        return np.array([item.size for item in self.items])

    @cached_property
    def item_contrasts(self) -> list[Floats]:
        """Answers × contrasts for each item. They are centred and span 1, for well-scaled sums."""
        margins = np.split(self.margins, first_cells(self.sizes)[1:])
        places = [item.values for item in self.items]
        if self.places is not None:
            places = np.split(self.places, first_cells(self.sizes)[1:])
        raw = [
            np.eye(len(own))[:, 1:]
            if nominal
            else ((own - own[0]) / (own[-1] - own[0]))[:, None]
            ** np.arange(1, min(len(own), 2 + self.curved))
            for own, nominal in zip(places, self.nominal, strict=True)
        ]
        return [contrast - shares @ contrast for contrast, shares in zip(raw, margins, strict=True)]

    @cached_property
    def contrasts(self) -> sparse.csr_array:
        """Cells × the contrasts of all items."""
        return sparse.csr_array(sparse.block_diag(self.item_contrasts))

    @cached_property
    def term_items(self) -> Ints:
        """The item of each contrast."""
        return cell_items(np.array([contrast.shape[1] for contrast in self.item_contrasts]))

    @property
    def n_parameters(self) -> int:
        return int(np.sum(self.sizes - 1)) + len(self.term_items) * self.design.shape[1]

    @cached_property
    def _groups(self) -> list[_Group]:
        alike = defaultdict(list)
        for j, contrast in enumerate(self.item_contrasts):
            alike[(len(contrast) - 1) // 8, contrast.shape[1]].append(j)
        groups = []
        for (_, n_terms), members in alike.items():
            items = np.array(members)
            answer = np.arange(self.sizes[items].max())[:, None]
            cells = np.where(answer < self.sizes[items], first_cells(self.sizes)[items] + answer, -1)
            terms = np.searchsorted(self.term_items, items) + np.arange(n_terms)[:, None]
            contrasts = np.zeros((len(answer), n_terms, len(items)))
            for k, j in enumerate(items):
                contrasts[: self.sizes[j], :, k] = self.item_contrasts[j]
            groups.append(_Group(items, cells, terms, contrasts))
        return groups

    def starts(
        self, answers: Answers, n_starts: int, rng: np.random.Generator, apart_from: Floats | None = None
    ) -> Floats:
        """Slopes along the principal components: varimax-rotated, as they are, then turned at random.

        After the first few, most starts are wholly random, for the solutions that lie off those components.
        `apart_from` is a number for each row, whose part in the answers the components leave out.
        """
        scores = self.prepare(answers, np.float64).scores
        if apart_from is not None:
            level = apart_from - np.average(apart_from, weights=answers.weights)
            scores -= np.outer(scores @ (level * answers.weights), level) / (
                level**2 @ answers.weights + 1e-9
            )
        covariances = (scores * answers.weights) @ scores.T / answers.weights.sum()
        spreads = np.sqrt(np.diag(covariances)) + 1e-3
        n_terms, n_effects = len(spreads), self.design.shape[1]
        slopes = rng.normal(0, 2.5 / np.sqrt(len(self.items)), (n_starts, n_terms, n_effects))
        if 0 < n_effects < n_terms:
            values, vectors = leading_axes(covariances / np.outer(spreads, spreads), n_effects)
            loadings = vectors * np.sqrt(np.maximum(values, 0))
            turns = np.linalg.qr(rng.standard_normal((n_starts, n_effects, n_effects)))[0]
            turns[:2] = np.array([rotate(loadings, "varimax").matrix, np.eye(n_effects)])[:n_starts]
            guided = (np.arange(n_starts) < 8) | (np.arange(n_starts) % 4 == 0)
            slopes[guided] = 0.1 * slopes[guided] + loadings @ turns[guided]
        slopes = (slopes / spreads[:, None]) @ self._whitening
        intercepts = np.tile(np.log(self.margins), (n_starts, 1))
        return np.hstack([intercepts, slopes.reshape(n_starts, -1)])

    @cached_property
    def centred(self) -> Floats:
        """The design about its mean, which keeps the intercepts near the margins."""
        return self.design - self.design.mean(axis=0)

    @property
    def _whitening(self) -> Floats:
        """From effects of unit variance over equally likely classes to those of the design."""
        return np.linalg.inv(np.linalg.cholesky(self.centred.T @ self.centred / len(self.design)))

    @cached_property
    def _term_tables(self) -> Floats:
        """Contrasts × answers, after a 0 for a blank."""
        tables = np.zeros((len(self.term_items), 1 + self.sizes.max()))
        for table, column in zip(
            tables, (each for own in self.item_contrasts for each in own.T), strict=True
        ):
            table[1 : 1 + len(column)] = column
        return tables

    def prepare(self, answers: Answers, dtype: type) -> _Features:
        scores: Floats = np.empty((len(self.term_items), answers.n_rows), dtype)
        _look_up(np.ascontiguousarray(answers.codes.T), self.term_items, self._term_tables, scores)
        return _Features(Answered.of(answers, dtype), scores, cell_weights(answers))

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The starts × cells intercepts, and the starts × contrasts × effects slopes."""
        n_cells, shape = len(self.margins), (len(parameters), len(self.term_items), self.design.shape[1])
        return parameters[:, :n_cells], parameters[:, n_cells:].reshape(shape)

    def unpack(self, parameters: Floats) -> Logits:
        n_starts, (intercepts, slopes) = len(parameters), self.split(parameters)
        log_norms = np.empty((n_starts, len(self.design), len(self.items)))
        probabilities = []
        for group in self._groups:
            levels = np.where(group.cells >= 0, intercepts[:, group.cells], -np.inf)
            odds = _logits(
                group, self.centred, levels.swapaxes(0, 1), slopes[:, group.terms].transpose(1, 3, 0, 2)
            )
            log_sums = to_posterior(odds.reshape(*odds.shape[:2], -1))
            log_norms[:, :, group.items] = -log_sums.reshape(len(odds), n_starts, -1).swapaxes(0, 1)
            probabilities.append(odds)
        return Logits(intercepts, slopes, probabilities, log_norms)

    def log_probabilities(self, state: Logits) -> Floats:
        """Classes × cells, for the first start."""
        tilts = self.centred @ (self.contrasts @ state.slopes[0]).T
        return state.intercepts[0] + np.repeat(state.log_norms[0], self.sizes, axis=1) + tilts

    def slopes(self, state: Logits) -> Floats:
        """Contrasts × effects, for the first start."""
        return state.slopes[0]

    def log_density(self, state: Logits, features: _Features) -> Floats:
        effects = weigh(state.slopes.swapaxes(1, 2), features.scores)
        return features.answered.added_to(self.centred.astype(effects.dtype) @ effects, state.log_norms)

    def tally(self, state: Logits, features: _Features, members: Floats) -> Totals:
        effects = self.centred.T.astype(members.dtype) @ members
        return features.answered.counts(members), add_features(effects, features.scores), features.cell_counts

    def update(self, state: Logits, totals: Totals) -> tuple[Floats, Floats]:
        # The prior's people add nothing to the sums of the scores, as the design is centred.
        answered, score_sums = totals[0] + self.pseudo_count, totals[1]
        cell_counts = totals[2] + len(self.design) * self.pseudo_count * self.margins
        rest = state.intercepts @ cell_counts + self.pseudo_count * state.log_norms.sum(axis=(1, 2))
        intercepts, slopes = state.intercepts.copy(), state.slopes.copy()
        for group, probabilities in zip(self._groups, state.probabilities, strict=True):
            real = group.cells >= 0
            level_steps, slope_steps = _newton_step(
                group,
                self.centred,
                probabilities,
                answered=answered[:, :, group.items],
                score_sums=score_sums[:, :, group.terms].transpose(2, 1, 0, 3),
                answer_counts=cell_counts[group.cells] * real,
            )
            intercepts[:, group.cells[real]] += level_steps.swapaxes(0, 1)[:, real]
            slopes[:, group.terms] += slope_steps.transpose(2, 0, 3, 1)
        return rest, np.hstack([intercepts, slopes.reshape(len(slopes), -1)])


@kernel
def _look_up(codes: Ints, term_items: Ints, tables: Floats, scores: Floats) -> None:
    for t, j in enumerate(term_items):
        for i in range(codes.shape[1]):
            scores[t, i] = tables[t, np.uint64(codes[j, i] + 1)]


def _logits(group: _Group, design: Floats, levels: Floats, slopes: Floats) -> Floats:
    """Classes × answers × starts × items. The axes are as in `_newton_step`."""
    effects = np.concatenate([levels[None], np.einsum("ktj,tfsj->fksj", group.contrasts, slopes)])
    return np.tensordot(np.column_stack([np.ones(len(design)), design]), effects, 1)


def _newton_step(
    group: _Group,
    design: Floats,
    probabilities: Floats,
    answered: Floats,
    score_sums: Floats,
    answer_counts: Floats,
) -> tuple[Floats, Floats]:
    """The changes of the intercepts (k s j) and of the slopes (t f s j).

    The axes are answers k, contrasts t, classes r, effects f, starts s and items j.
    """
    _, n_answers, n_starts, n_items = probabilities.shape
    size, answered = n_answers + len(group.terms) * design.shape[1], np.ascontiguousarray(answered)
    information, expected = np.zeros((n_starts, size, size, n_items)), np.zeros((n_starts, size, n_items))
    add_moments(probabilities, answered, group.contrasts, np.ascontiguousarray(design), expected, information)
    # Raising all of an item's intercepts changes nothing. Curvature there keeps rounding from doing so.
    real = group.cells >= 0
    information[:, :n_answers, :n_answers] += real[:, None] & real
    # The counts are scaled to the expected total, from which single precision makes them differ.
    scaled_counts = answer_counts[:, None] * (answered.sum(axis=1) / (answer_counts.sum(axis=0) + 1e-300))
    observed = np.concatenate([scaled_counts, score_sums.reshape(size - n_answers, n_starts, n_items)])
    gradient = observed.transpose(1, 2, 0) - expected.swapaxes(1, 2)
    steps = newton_direction(information.transpose(0, 3, 1, 2), gradient).transpose(2, 0, 1)
    level_steps, slope_steps = steps[:n_answers], steps[n_answers:].reshape(score_sums.shape)
    length = safe_length(np.ptp(_logits(group, design, level_steps, slope_steps), axis=1).max(axis=0))
    return level_steps * length, slope_steps * length


@kernel
def add_moments(
    probabilities: Floats,
    answered: Floats,
    contrasts: Floats,
    design: Floats,
    expected: Floats,
    information: Floats,
) -> None:
    """Add up the means and the covariances of each item's statistics over the members who `answered` it.

    The statistics are the answers' indicators, then each contrast times each effect of the class. The sums
    have the starts first and the items last.
    """
    (n_classes, n_answers, n_starts, n_items), n_effects = probabilities.shape, design.shape[1]
    n_terms = contrasts.shape[1]
    means, covariances = np.empty((n_terms, n_items)), np.empty((n_answers + n_terms, n_items))
    for s in range(n_starts):
        for r in range(n_classes):
            means.fill(0.0)
            for k in range(n_answers):
                for j in range(n_items):
                    expected[s, k, j] += answered[s, r, j] * probabilities[r, k, s, j]
                for m in range(k + 1):
                    for j in range(n_items):
                        own = answered[s, r, j] * probabilities[r, k, s, j]
                        information[s, k, m, j] += own * ((k == m) - probabilities[r, m, s, j])
                for t in range(n_terms):
                    for j in range(n_items):
                        means[t, j] += probabilities[r, k, s, j] * contrasts[k, t, j]
            for t in range(n_terms):
                covariances.fill(0.0)
                for k in range(n_answers):
                    for j in range(n_items):
                        own = answered[s, r, j] * probabilities[r, k, s, j]
                        covariances[k, j] = own * (contrasts[k, t, j] - means[t, j])
                    for u in range(t + 1):
                        for j in range(n_items):
                            covariances[n_answers + u, j] += covariances[k, j] * contrasts[k, u, j]
                for f in range(n_effects):
                    a, effect = n_answers + t * n_effects + f, design[r, f]
                    for j in range(n_items):
                        expected[s, a, j] += effect * answered[s, r, j] * means[t, j]
                    for k in range(n_answers):
                        for j in range(n_items):
                            information[s, a, k, j] += effect * covariances[k, j]
                    for b in range(a + 1 - n_answers):
                        u, both = n_answers + b // n_effects, effect * design[r, b % n_effects]
                        for j in range(n_items):
                            information[s, a, n_answers + b, j] += both * covariances[u, j]
        for a in range(information.shape[1]):
            for b in range(a):
                for j in range(n_items):
                    information[s, b, a, j] = information[s, a, b, j]
