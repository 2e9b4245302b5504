"""Rules for integrating over standard normal traits."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import roots_genlaguerre, roots_hermitenorm

from ordim.core.arrays import Floats

MOST_GRID_DIMENSIONS = 3
_POOL = 128
_MOST_COORDINATES = 500_000
_LEAST_WEIGHT = 1e-30


@dataclass(frozen=True, eq=False)
class QuadratureRule:
    """E f(z) ≈ Σ weights · f(points). `points` is variants × dimensions × points.

    Respondents take the variants in turn, so that the errors of a random rule cancel over a sample.
    The points mirror each other: the last is minus the first, and so on. `precision` is enough for the
    sums, given the rule's own error.
    """

    points: Floats
    weights: Floats
    precision: type = np.float64

    @cached_property
    def pairs(self) -> tuple[Floats, Floats]:
        """Variants × pairs × dimensions: one point of each pair. And its weight over the normal density."""
        n_pairs, has_centre = divmod(len(self.weights), 2)
        points = self.points[:, :, : n_pairs + has_centre].swapaxes(1, 2)
        weights = self.weights[: n_pairs + has_centre] * np.exp(np.sum(points[0] ** 2, axis=1) / 2)
        weights[n_pairs:] /= 2
        return np.ascontiguousarray(points, self.precision), weights.astype(self.precision)


def default_points(n_dimensions: int) -> int:
    return {1: 32, 2: 81, 3: 125}.get(n_dimensions, 6 * n_dimensions)


def rule(n_dimensions: int, n_points: int, rng: np.random.Generator, n_rows: int) -> QuadratureRule:
    """About `n_points` points: a grid as far as one reaches, and then a random spherical rule."""
    if n_dimensions <= MOST_GRID_DIMENSIONS:
        return grid_rule(n_dimensions, max(3, round(n_points ** (1 / n_dimensions))))
    n_frames = max(2, round(n_points / (2 * n_dimensions)))
    n_variants = min(n_rows, 1 + _MOST_COORDINATES // (2 * n_frames * n_dimensions**2))
    return spherical_rule(n_dimensions, n_frames, rng, n_variants)


@lru_cache(maxsize=16)
def scoring_rule(n_dimensions: int) -> QuadratureRule:
    """One fixed rule for everybody, so that a score depends on nothing but the answers."""
    n_points = default_points(n_dimensions) if n_dimensions <= MOST_GRID_DIMENSIONS else 12 * n_dimensions
    return rule(n_dimensions, n_points, np.random.default_rng(0), n_rows=1)


@lru_cache(maxsize=16)
def grid_rule(n_dimensions: int, n_per_side: int) -> QuadratureRule:
    """The product of Gauss-Hermite rules."""
    nodes, weights = roots_hermitenorm(n_per_side)
    index = np.indices([n_per_side] * n_dimensions).reshape(n_dimensions, -1)
    products = np.prod(weights[index] / weights.sum(), axis=0)
    kept = products > _LEAST_WEIGHT
    return QuadratureRule(np.ascontiguousarray(nodes[index[None, :, kept]]), products[kept])


def spherical_rule(
    n_dimensions: int, n_frames: int, rng: np.random.Generator, n_variants: int
) -> QuadratureRule:
    """A spherical-radial rule (Monahan and Genz, 1997): Gauss-Laguerre radii, and random directions.

    A frame is both ends of each of a set of orthogonal axes, so it is exact for cubic functions on its
    sphere. Every radius has a frame, and the spare ones go to the radii of most weight.
    """
    n_radii = min(n_frames, 3 + int(np.log2(n_frames / 2)))
    half_squares, weights = roots_genlaguerre(n_radii, n_dimensions / 2 - 1)
    weights = weights / weights.sum()
    need = np.sqrt(weights) * half_squares
    spare = np.diff(np.round(np.cumsum([0, *need]) / need.sum() * (n_frames - n_radii))).astype(int)
    radius = np.repeat(np.arange(n_radii), 1 + spare)
    # Products of two random rotations are as good as new ones, and far cheaper.
    pool = np.linalg.qr(rng.standard_normal((_POOL, n_dimensions, n_dimensions)))[0]
    first, second = rng.integers(_POOL, size=(2, n_variants, n_frames))
    axes = pool[first] @ pool[second] * np.sqrt(2 * half_squares[radius])[:, None, None]
    points = axes.swapaxes(1, 2).reshape(n_variants, n_dimensions, -1)
    weights = np.repeat((weights / (1 + spare))[radius], n_dimensions) / (2 * n_dimensions)
    return QuadratureRule(
        np.concatenate([points, -points[:, :, ::-1]], axis=2), np.append(weights, weights[::-1]), np.float32
    )
