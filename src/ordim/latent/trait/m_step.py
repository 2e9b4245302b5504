"""The M step of the graded response model."""

from dataclasses import replace

import numpy as np

from ordim.core.answers import Totals
from ordim.core.arrays import Floats
from ordim.latent.data.cells import first_cells
from ordim.latent.optimize.logit import newton_direction
from ordim.latent.trait.items import STEEPEST, GradedItems


def graded_step(
    items: GradedItems, gradient: GradedItems, stiffness: Floats, totals: Totals, *, holds_means: bool
) -> GradedItems:
    """Better items. The arguments are as `GradedResponse` gives them."""
    (n_items, n_dimensions), signs = items.slopes.shape, items.signs
    cell_counts, threshold_curves, slope_curves, sums, squares = totals[1], *totals[4:]
    slope_curves = slope_curves.reshape(n_items, n_dimensions, n_dimensions)
    slope_curves = slope_curves + stiffness[:, None] * np.eye(n_dimensions)
    gradients = gradient.trait_slopes
    if holds_means and signs is not None:
        # The items give way as far as their curvature lets them, so that no step overshoots.
        give = signs / slope_curves[:, -1, -1] / np.sum(1 / slope_curves[:, -1, -1])
        gradients = gradients - np.outer(signs, give @ gradients)
    intercepts, steps = _newton_step(
        items, gradient.intercepts, gradients, cell_counts, threshold_curves, slope_curves
    )
    if signs is not None:
        if holds_means:
            steps -= np.outer(give, signs @ steps)
        shared = signs @ gradient.slopes[:, -1] / slope_curves[:, -1, -1].sum()
        steps = np.column_stack([steps, np.clip(shared, -1, 1) * signs])
    moved = replace(items, slopes=items.slopes + steps, intercepts=intercepts)
    strain = items.slopes.T @ (stiffness * items.slopes)
    return _bounded(_standardised(moved, items, sums, squares, strain, holds_means))


def _newton_step(
    items: GradedItems,
    threshold_gradients: Floats,
    slope_gradients: Floats,
    cell_counts: Floats,
    threshold_curves: Floats,
    slope_curves: Floats,
) -> tuple[Floats, Floats]:
    """The new intercepts and the steps of the traits' slopes, so short that no gap closes or logit leaps."""
    n_traits, gap_gradients, (lower, upper) = items.n_traits, items.gap_gradients, items.bounds
    gap_curves, gaps = cell_counts * gap_gradients * (1 + gap_gradients), lower - upper
    slope_steps, intercepts = np.empty(slope_gradients.shape), items.intercepts.copy()
    for size in np.unique(items.sizes):
        alike, k = np.flatnonzero(items.sizes == size), np.arange(size - 1)
        own = first_cells(items.sizes - 1)[alike, None] + k
        above, across = items.upper_cells[own], threshold_curves[own, 1 : 1 + n_traits]
        information = np.zeros((len(alike), len(k) + n_traits, len(k) + n_traits))
        information[:, k, k] = threshold_curves[own, 0] + gap_curves[above] + gap_curves[above - 1]
        information[:, k[1:], k[:-1]] = information[:, k[:-1], k[1:]] = -gap_curves[above[:, :-1]]
        information[:, : len(k), len(k) :] = across
        information[:, len(k) :, : len(k)] = across.swapaxes(1, 2)
        information[:, len(k) :, len(k) :] = slope_curves[alike, :n_traits, :n_traits]
        steps = newton_direction(information, np.hstack([threshold_gradients[own], slope_gradients[alike]]))
        closing = np.max(np.diff(steps[:, : len(k)]) / gaps[above[:, :-1]], axis=1, initial=0.0)
        steps /= np.maximum(1.0, np.maximum(2 * closing, np.abs(steps).max(axis=1)))[:, None]
        intercepts[own] += steps[:, : len(k)]
        slope_steps[alike] = steps[:, len(k) :]
    return intercepts, slope_steps


def _standardised(
    items: GradedItems, before: GradedItems, sums: Floats, squares: Floats, strain: Floats, holds_means: bool
) -> GradedItems:
    """Fold the dimensions' fitted mean and covariance into the items, which speeds EM up (PX-EM).

    At the maximum, the prior's `strain` is how far the sums of squares exceed those of standard normals.
    A random intercept comes last, so the Cholesky factor leaves its slopes equal. The traits are also turned
    to face those `before`, as the likelihood would let them drift around.
    """
    mean, n_traits = sums[1:] / sums[0], items.n_traits
    identity = np.eye(len(mean))
    strain = (np.tril(strain) + np.tril(strain, -1).T) / sums[0]
    excess = squares.reshape(len(mean), -1) / sums[0] - np.outer(mean, mean) - identity - strain
    if holds_means:
        excess[:n_traits] = excess[:, :n_traits] = 0
    slopes = items.slopes @ np.linalg.cholesky(identity + excess / (1 + 1e-12 + 2 * np.linalg.norm(strain)))
    if n_traits and not holds_means:
        left, _, right = np.linalg.svd(slopes[:, :n_traits].T @ before.trait_slopes)
        slopes[:, :n_traits] = slopes[:, :n_traits] @ left @ right
    intercepts = items.intercepts + np.repeat(items.slopes @ mean, items.sizes - 1)
    return replace(items, slopes=slopes, intercepts=intercepts)


def _bounded(items: GradedItems) -> GradedItems:
    """Shrink the items whose slopes on the traits are too long, and cap the random intercept's."""
    shrinking = STEEPEST / np.maximum(np.linalg.norm(items.trait_slopes, axis=1), STEEPEST)
    level = np.clip(items.slopes[:, items.n_traits :], -STEEPEST, STEEPEST)
    return replace(
        items,
        slopes=np.hstack([items.trait_slopes * shrinking[:, None], level]),
        intercepts=items.intercepts * np.repeat(shrinking, items.sizes - 1),
    )
