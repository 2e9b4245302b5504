"""How a selection of items fares on other people, and how much it depends on these.

One pass splits the people at random into blocks, and adds up each block's moments. Folds and bootstrap
samples are then sums of blocks, so their cost does not depend on the number of respondents.
"""

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.axes import leading_axes
from ordim.core.design import People
from ordim.core.memory import require_memory
from ordim.core.moments import Moments, moments_from_sums, smooth, value_sums
from ordim.core.parallel import thread_map
from ordim.core.progress import inner_stage
from ordim.core.rotation import rotate
from ordim.core.variance import replicates
from ordim.items.scale_selection import scale_figures, scale_forms
from ordim.items.selection import (
    Constraints,
    ItemSubset,
    every_length,
    highest_loadings_first,
    losses_in_order,
    select,
)
from ordim.measures.alpha import pairwise_covariances

N_FOLDS = 5
N_RESAMPLES = 50
RULES = ("selection", "highest loadings", "random")

_N_BLOCKS = 25
_RANDOM_ORDERS_PER_FOLD = 10
_MOST_FACTORS = 20
_PRIOR_RESPONDENTS = 20


class ItemCovariances:
    """What the `value_sums` of some people say about the items.

    Attributes
    ----------
    proper
        The correlations, each shrunk towards 0 as far as its sample is small.
    covariances
        Those, with a ridge that keeps a regression from leaning on what smoothing made of them.
    n_factors
        The number of eigenvalues above the largest that noise gives.
    """

    def __init__(self, sums: Floats) -> None:
        self.sums = tuple(sums)
        self.moments = moments = moments_from_sums(self.sums, np.zeros(n_items := sums.shape[-1]))
        # A correlation that rests on few people is large by chance, and the search would seize on it.
        shrunk = moments.correlations * moments.n_shared / (moments.n_shared + _PRIOR_RESPONDENTS)
        np.fill_diagonal(shrunk, 1.0)
        eigenvalues = np.linalg.eigvalsh(np.nan_to_num(moments.correlations))
        noise = (1 + np.sqrt(n_items / max(1.0, moments.n_shared.mean()))) ** 2
        self.n_factors = int(np.clip(np.sum(eigenvalues > noise), 1, _MOST_FACTORS))
        self.proper = smooth(shrunk, self.n_factors)
        # A negative eigenvalue shows how much noise is left at least.
        ridge = max(-self.proper.smallest_eigenvalue, 1e-5)
        self.covariances = (self.proper.matrix + ridge * np.eye(n_items)) / (1 + ridge)

    @property
    def correlations(self) -> Floats:
        """As they were observed, or else inferred."""
        return np.where(np.isnan(self.moments.correlations), self.proper.matrix, self.moments.correlations)


def block_sums(answers: Answers, rng: np.random.Generator) -> Floats:
    """The `value_sums` of each block. The people of one row may fall in different blocks."""
    n_items = len(answers.items)
    require_memory(48 * (_N_BLOCKS + 10) * n_items**2, f"Shortening {n_items:,} items", "Choose fewer items.")
    sums = np.zeros((_N_BLOCKS, 5, n_items, n_items))
    for chunk in answers.patterns()[0].chunks():
        people = np.ceil(chunk.counts).astype(np.int64)
        shares = rng.multinomial(people, np.full(_N_BLOCKS, 1 / _N_BLOCKS)) / people[:, None]
        for block, share in enumerate(shares.T):
            sums[block] += value_sums(chunk.scaled(share).take(np.flatnonzero(share)))
    return sums


def held_out_scales(blocks: Floats, slopes: Floats, constraints: Constraints, keep: int) -> Floats:
    """`scale_figures` among people who had no part in the choice, as the mean of the folds."""
    figures, n_scales = [], slopes.shape[1]
    for fold in range(N_FOLDS):
        held_out = np.arange(len(blocks)) % N_FOLDS == fold
        training, tested = (
            pairwise_covariances(tuple(blocks[own].sum(axis=0)), n_scales) for own in (~held_out, held_out)
        )
        figures.append(scale_figures(tested, slopes, scale_forms(training, slopes, constraints, keep)[keep]))
    return np.ma.masked_invalid(figures).mean(axis=0).filled(np.nan)


def held_out_losses(
    blocks: Floats,
    everybody: ItemCovariances,
    constraints: Constraints,
    keep: int,
    slopes: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """Lengths × `RULES`: the share of all the items' variance that is lost, under cross-validation.

    With `slopes`, the selection keeps those scales, and is NaN at the lengths that cannot.
    """
    generators = rng.spawn(N_FOLDS)

    def one_fold(fold: int) -> tuple[Floats, float]:
        held_out = np.arange(len(blocks)) % N_FOLDS == fold
        training = ItemCovariances(np.tensordot(1.0 * ~held_out, blocks, 1))
        sums = blocks[held_out].sum(axis=0)
        products, weight = _mean_products(sums, training.moments, everybody), np.trace(sums[0])
        if slopes is None:
            selected = _selected(training, products, constraints, keep, generators[fold])
        else:
            selected = _selected_for_scales(training, products, constraints, slopes)
        losses = np.column_stack(
            [selected, *_rivals(training, products, constraints, keep, generators[fold])]
        )
        return weight * losses, weight * np.trace(products)

    finished = inner_stage("Testing the choice on other respondents", N_FOLDS)
    errors, variances = zip(*thread_map(lambda fold: finished(one_fold(fold)), range(N_FOLDS)), strict=True)
    # Pairwise products need not be consistent, and can put an error that is all but 0 below it.
    return np.maximum(np.sum(errors, axis=0) / np.sum(variances), 0)


def resampled_sums(blocks: Floats, rng: np.random.Generator) -> Floats:
    """Those of one bootstrap sample of the blocks."""
    return np.tensordot(replicates(People(np.ones(len(blocks)), None), 1, rng)[0], blocks, 1)


def _selected(
    training: ItemCovariances, products: Floats, constraints: Constraints, keep: int, rng: np.random.Generator
) -> list[float]:
    covariances = training.covariances
    selected = [selection.loss_on(products) for selection in every_length(covariances, constraints)]
    selected[constraints.lengths.index(keep)] = select(covariances, constraints, keep, rng).loss_on(products)
    return selected


def _selected_for_scales(
    training: ItemCovariances, products: Floats, constraints: Constraints, slopes: Floats
) -> list[float]:
    forms = scale_forms(
        pairwise_covariances(training.sums, slopes.shape[1]), slopes, constraints, constraints.lengths[-1]
    )
    subset = ItemSubset(training.covariances, constraints)
    return [subset.keep(forms[n]).loss_on(products) if n in forms else np.nan for n in constraints.lengths]


def _rivals(
    training: ItemCovariances, products: Floats, constraints: Constraints, keep: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    covariances = training.covariances
    values, axes = leading_axes(training.proper.matrix, min(training.n_factors, keep))
    usual = highest_loadings_first(rotate(axes * np.sqrt(values), "varimax").pattern, constraints)
    orders = [usual, *(rng.permutation(len(products)) for _ in range(_RANDOM_ORDERS_PER_FOLD))]
    by_loadings, *at_random = (losses_in_order(covariances, products, constraints, order) for order in orders)
    return by_loadings, np.mean(at_random, axis=0)


def _mean_products(sums: Floats, training: Moments, everybody: ItemCovariances) -> Floats:
    """The mean products of the held-out answers, about the training means and in everybody's units."""
    weights, _, firsts, _, products = sums
    about_means = products - firsts * training.means - firsts.T * training.means[:, None]
    about_means += weights * np.outer(training.means, training.means)
    units = np.outer(everybody.moments.spreads, everybody.moments.spreads)
    # A pair that nobody in the fold answered has to borrow its product.
    return np.divide(about_means, weights * units, out=everybody.correlations, where=weights > 0)
