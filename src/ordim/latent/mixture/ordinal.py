"""The measurement part of ordinal clusters and discrete factors: an adjacent-category logit.

In a class with the design row v, the logit of an answer is its intercept + its contrasts · slopes · v.
An ordinal item has one contrast, its place on the scale. A nominal item has one for each answer but
the first. So an ordinal item enters the E step through two features, however long its scale.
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
from ordim.core.rotation import rotate
from ordim.latent.data.cells import cell_items, first_cells
from ordim.latent.mixture.multinomial import add_features, weigh
from ordim.latent.optimize.logit import log_softmax, newton_direction, safe_length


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

    `probabilities` has an array of answers × classes × starts × items for each group of items.
    `coefficients` weigh the features: having answered each item, then each contrast.
    """

    intercepts: Floats
    slopes: Floats
    probabilities: list[Floats]
    coefficients: Floats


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
    def _cell_features(self) -> sparse.csr_array:
        answered = sparse.eye_array(len(self.items), format="csr")[cell_items(self.sizes)]
        return sparse.hstack([answered, self.contrasts], format="csr")

    @cached_property
    def _pseudo_features(self) -> Floats:
        return self.pseudo_count * (self.margins @ self._cell_features)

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
        scores = self.prepare(answers, np.float64)[0][len(self.items) :]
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

    def prepare(self, answers: Answers, dtype: type) -> tuple[Floats, Floats]:
        """Features × rows, and the weight of each cell."""
        features = np.empty((self._cell_features.shape[1], answers.n_rows), dtype)
        features[: len(self.items)] = answers.codes.T >= 0
        for group in self._groups:
            # Each item's contrasts are preceded by a 0, which is where the missing code then points.
            tables = np.pad(group.contrasts, ((1, 0), (0, 0), (0, 0))).transpose(1, 2, 0)
            places = (
                answers.codes.T[group.items] + (1 + tables.shape[2] * np.arange(len(group.items)))[:, None]
            )
            for terms, table in zip(group.terms, tables, strict=True):
                features[len(self.items) + terms] = table.ravel().take(places)
        return features, np.concatenate(answers.margins())

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The starts × cells intercepts, and the starts × contrasts × effects slopes."""
        n_cells, shape = len(self.margins), (len(parameters), len(self.term_items), self.design.shape[1])
        return parameters[:, :n_cells], parameters[:, n_cells:].reshape(shape)

    def unpack(self, parameters: Floats) -> Logits:
        n_starts, (intercepts, slopes) = len(parameters), self.split(parameters)
        tilts = self.centred @ slopes.swapaxes(1, 2)
        log_norms = np.empty((n_starts, len(self.design), len(self.items)))
        probabilities = []
        for group in self._groups:
            levels = np.where(group.cells >= 0, intercepts[:, group.cells], -np.inf)
            logits = _logits(group, levels.swapaxes(0, 1), tilts[:, :, group.terms].transpose(2, 1, 0, 3))
            log_probabilities = log_softmax(logits, axis=0)
            log_norms[:, :, group.items] = (log_probabilities[0] - logits[0]).swapaxes(0, 1)
            probabilities.append(np.exp(log_probabilities))
        return Logits(intercepts, slopes, probabilities, np.concatenate([log_norms, tilts], axis=2))

    def log_probabilities(self, state: Logits) -> Floats:
        """Classes × cells, for the first start."""
        return state.intercepts[0] + state.coefficients[0] @ self._cell_features.T

    def slopes(self, state: Logits) -> Floats:
        """Contrasts × effects, for the first start."""
        return state.slopes[0]

    def log_density(self, state: Logits, features: tuple[Floats, Floats]) -> Floats:
        return weigh(state.coefficients, features[0])

    def tally(self, state: Logits, features: tuple[Floats, Floats], members: Floats) -> Totals:
        return add_features(members, features[0]), features[1]

    def update(self, state: Logits, totals: Totals) -> tuple[Floats, Floats]:
        sums = totals[0] + self._pseudo_features
        cell_counts = totals[1] + len(self.design) * self.pseudo_count * self.margins
        rest = state.intercepts @ cell_counts + (state.coefficients @ self._pseudo_features).sum(axis=1)
        intercepts, slopes = state.intercepts.copy(), state.slopes.copy()
        for group, probabilities in zip(self._groups, state.probabilities, strict=True):
            real = group.cells >= 0
            level_steps, slope_steps = _newton_step(
                group,
                self.centred,
                probabilities,
                answered=sums[:, :, group.items].swapaxes(0, 1),
                contrast_sums=sums[:, :, len(self.items) + group.terms].transpose(2, 1, 0, 3),
                answer_counts=cell_counts[group.cells] * real,
            )
            intercepts[:, group.cells[real]] += level_steps.swapaxes(0, 1)[:, real]
            slopes[:, group.terms] += slope_steps.transpose(2, 0, 3, 1)
        return rest, np.hstack([intercepts, slopes.reshape(len(slopes), -1)])


def _logits(group: _Group, levels: Floats, tilts: Floats) -> Floats:
    """Answers × classes × starts × items."""
    return levels[:, None] + np.einsum("ktj,trsj->krsj", group.contrasts, np.ascontiguousarray(tilts))


def _newton_step(
    group: _Group,
    design: Floats,
    probabilities: Floats,
    answered: Floats,
    contrast_sums: Floats,
    answer_counts: Floats,
) -> tuple[Floats, Floats]:
    """The changes of the intercepts (k s j) and of the slopes (t f s j).

    The axes are answers k, contrasts t, classes r, effects f, starts s and items j.
    """
    n_answers, n_classes, n_starts, n_items = probabilities.shape
    n_terms, n_effects = len(group.terms), design.shape[1]
    n_slopes, batch = n_terms * n_effects, (n_starts, n_items)

    def over_classes(weights: Floats, table: Floats) -> Floats:
        sums = weights.T @ table.reshape(*table.shape[:-2], -1)
        return sums.reshape(*sums.shape[:-1], *batch)

    expected = probabilities * answered
    means = np.einsum("krsj,ktj->trsj", probabilities, group.contrasts)
    gradients = expected[:, None] * (group.contrasts[:, :, None, None] - means)
    spreads = np.einsum("ktrsj,kuj->tursj", gradients, group.contrasts)
    pairs = (design[:, :, None] * design[:, None, :]).reshape(n_classes, -1)
    slope_block = over_classes(pairs, spreads).reshape(n_terms, n_terms, n_effects, n_effects, *batch)
    mixed_block = over_classes(design, gradients).reshape(n_answers, n_slopes, *batch)
    expected_counts = expected.sum(axis=1)

    information = np.empty((n_answers + n_slopes, n_answers + n_slopes, *batch))
    information[:n_answers, :n_answers] = -np.einsum("krsj,lrsj->klsj", expected, probabilities)
    information[range(n_answers), range(n_answers)] += expected_counts
    information[:n_answers, n_answers:] = mixed_block
    information[n_answers:, :n_answers] = mixed_block.swapaxes(0, 1)
    information[n_answers:, n_answers:] = slope_block.swapaxes(1, 2).reshape(n_slopes, n_slopes, *batch)
    # Raising all of an item's intercepts changes nothing. Curvature there keeps rounding from doing so.
    real = group.cells >= 0
    information[:n_answers, :n_answers] += (real[:, None] & real)[:, :, None]

    slope_gradient = over_classes(design, contrast_sums - answered * means).reshape(n_slopes, *batch)
    # The counts are scaled to the expected total, from which single precision makes them differ.
    scaled_counts = answer_counts[:, None] * (answered.sum(axis=0) / (answer_counts.sum(axis=0) + 1e-300))
    gradient = np.concatenate([scaled_counts - expected_counts, slope_gradient])

    steps = newton_direction(information.transpose(2, 3, 0, 1), gradient.transpose(1, 2, 0))
    steps = steps.transpose(2, 0, 1)
    level_steps, slope_steps = steps[:n_answers], steps[n_answers:].reshape(n_terms, n_effects, *batch)
    moves = _logits(group, level_steps, over_classes(design.T, slope_steps))
    length = safe_length(np.ptp(moves, axis=0).max(axis=0))
    return level_steps * length, slope_steps * length
