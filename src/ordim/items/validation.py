"""How a selection of items fares on other people, and how much it depends on these.

One pass splits the people at random into blocks, and adds up each block's moments. Folds and bootstrap
samples are then sums of blocks, so their cost does not depend on the number of respondents.
"""

from dataclasses import dataclass

import numpy as np

from ordim.core.answers import Answers, Totals
from ordim.core.arrays import Bools, Floats
from ordim.core.axes import leading_axes
from ordim.core.memory import require_memory
from ordim.core.moments import Mended, Moments, mend, moments_from_sums, pair_sums
from ordim.core.parallel import thread_map
from ordim.core.rotation import rotate
from ordim.items.selection import (
    Constraints,
    every_length,
    highest_loadings_first,
    losses_in_order,
    select,
)

N_FOLDS = 5
N_RESAMPLES = 50
RULES = ("selection", "highest loadings", "random")

_N_BLOCKS = 25
_RANDOM_ORDERS_PER_FOLD = 10
_MOST_FACTORS = 20
_PRIOR_RESPONDENTS = 20


@dataclass(frozen=True, eq=False)
class Evidence:
    """What some people's answers say about the items.

    Attributes
    ----------
    moments
        Those of the answers less their central values.
    mended
        The correlations, each shrunk towards 0 as far as its sample is small.
    covariances
        Those, with a ridge that keeps a regression from leaning on what mending made of them.
    n_factors
        The number of eigenvalues above the largest that noise gives.
    """

    moments: Moments
    mended: Mended
    covariances: Floats
    n_factors: int

    @property
    def correlations(self) -> Floats:
        """As they were observed, or else inferred."""
        return np.where(np.isnan(self.moments.correlations), self.mended.matrix, self.moments.correlations)


def block_sums(answers: Answers, rng: np.random.Generator) -> Floats:
    """The `pair_sums` of each block. The people of one row may fall in different blocks."""
    n_items = len(answers.items)
    require_memory(48 * (_N_BLOCKS + 10) * n_items**2, f"Shortening {n_items:,} items", "Choose fewer items.")
    centres = np.array([item.values[item.size // 2] for item in answers.items])
    sums = np.zeros((_N_BLOCKS, 5, n_items, n_items))
    for chunk in answers.patterns()[0].chunks():
        people = np.ceil(chunk.counts).astype(np.int64)
        shares = rng.multinomial(people, np.full(_N_BLOCKS, 1 / _N_BLOCKS)) / people[:, None]
        values = np.where(chunk.codes >= 0, chunk.values() - centres, 0.0)
        for block, share in enumerate(shares.T):
            rows = np.flatnonzero(share)
            sums[block] += pair_sums(
                values[rows], chunk.take(rows).with_counts(chunk.counts[rows] * share[rows])
            )
    return sums


def evidence(blocks: Floats, times: Floats | None = None) -> Evidence:
    """The evidence of the blocks, each taken so many times."""
    moments = moments_from_sums(_added(blocks, times), np.zeros(blocks.shape[-1]))
    n_items, n_people = len(moments.means), max(1.0, float(moments.n_shared.mean()))
    # A correlation that rests on few people is large by chance, and the search would seize on it.
    shrunk = moments.correlations * moments.n_shared / (moments.n_shared + _PRIOR_RESPONDENTS)
    np.fill_diagonal(shrunk, 1.0)
    eigenvalues = np.linalg.eigvalsh(np.nan_to_num(moments.correlations))
    n_factors = int(np.clip(np.sum(eigenvalues > (1 + np.sqrt(n_items / n_people)) ** 2), 1, _MOST_FACTORS))
    mended = mend(shrunk, n_factors)
    # A negative eigenvalue shows how much noise is left at least.
    ridge = max(-mended.smallest_eigenvalue, 1e-5)
    return Evidence(moments, mended, (mended.matrix + ridge * np.eye(n_items)) / (1 + ridge), n_factors)


def held_out_losses(
    blocks: Floats, everybody: Evidence, constraints: Constraints, keep: int, rng: np.random.Generator
) -> Floats:
    """Lengths × `RULES`: the share of all the items' variance that is lost, under cross-validation."""
    generators = rng.spawn(N_FOLDS)

    def one_fold(fold: int) -> tuple[Floats, float]:
        held_out = np.arange(len(blocks)) % N_FOLDS == fold
        training, sums = evidence(blocks, 1.0 * ~held_out), _added(blocks, 1.0 * held_out)
        products = _mean_products(sums, training.moments, everybody)
        weight = np.trace(sums[0])
        return weight * _losses(training, products, constraints, keep, generators[fold]), weight * np.trace(
            products
        )

    errors, variances = zip(*thread_map(one_fold, range(N_FOLDS)), strict=True)
    # Pairwise products need not be consistent, and can put an error that is all but 0 below it.
    return np.maximum(np.sum(errors, axis=0) / np.sum(variances), 0)


def resampled_selections(
    blocks: Floats, constraints: Constraints, keep: int, rng: np.random.Generator
) -> Bools:
    """Samples × items: which items the search keeps in each bootstrap sample of the blocks."""

    def one_sample(own: np.random.Generator) -> Bools:
        times = own.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)))
        return select(evidence(blocks, 1.0 * times).covariances, constraints, keep, own).kept

    return np.array(thread_map(one_sample, rng.spawn(N_RESAMPLES)))


def _losses(
    training: Evidence, products: Floats, constraints: Constraints, keep: int, rng: np.random.Generator
) -> Floats:
    covariances = training.covariances
    selected = [selection.loss_on(products) for selection in every_length(covariances, constraints)]
    selected[constraints.lengths.index(keep)] = select(covariances, constraints, keep, rng).loss_on(products)
    values, axes = leading_axes(training.mended.matrix, min(training.n_factors, keep))
    usual = highest_loadings_first(rotate(axes * np.sqrt(values), "varimax").pattern, constraints)
    orders = [usual, *(rng.permutation(len(products)) for _ in range(_RANDOM_ORDERS_PER_FOLD))]
    by_loadings, *at_random = (losses_in_order(covariances, products, constraints, order) for order in orders)
    return np.column_stack([selected, by_loadings, np.mean(at_random, axis=0)])


def _added(blocks: Floats, times: Floats | None) -> Totals:
    return tuple(blocks.sum(axis=0) if times is None else np.tensordot(times, blocks, 1))


def _mean_products(sums: Totals, training: Moments, everybody: Evidence) -> Floats:
    """The mean products of the held-out answers, about the training means and in everybody's units."""
    weights, _, firsts, _, products = sums
    about_means = products - firsts * training.means - firsts.T * training.means[:, None]
    about_means += weights * np.outer(training.means, training.means)
    units = np.outer(everybody.moments.spreads, everybody.moments.spreads)
    # A pair that nobody in the fold answered has to borrow its product.
    return np.divide(about_means, weights * units, out=everybody.correlations, where=weights > 0)
