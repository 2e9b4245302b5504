"""Whether a comparison finds the family of models that a simulated survey came from."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import softmax

import ordim
from benchmarks.harness import Row

N_RUNS = 5
SIZES = (300, 1000)
Generator = np.random.Generator


def factors(n: int, size: int, rng: Generator) -> np.ndarray:
    """One or three normal factors that correlate 0.3, behind evenly cut answers."""
    n_factors, loadings = (1, 3)[size], rng.uniform(0.55, 0.8, 12)
    traits = np.sqrt(0.3) * rng.standard_normal((n, 1)) + np.sqrt(0.7) * rng.standard_normal((n, n_factors))
    latent = traits[:, np.arange(12) % n_factors] * loadings
    return np.searchsorted([-1.5, -0.5, 0.5, 1.5], latent + rng.normal(0, np.sqrt(1 - loadings**2), (n, 12)))


def graded(n: int, size: int, rng: Generator) -> np.ndarray:
    """One or two traits behind items on which about 70 % give the lowest answer."""
    traits = rng.standard_normal((n, size + 1))[:, np.arange(12) % (size + 1)]
    return np.searchsorted([1.5, 3.2, 4.7], rng.uniform(1.8, 2.8, 12) * traits + rng.logistic(size=(n, 12)))


def nominal_classes(n: int, size: int, rng: Generator) -> np.ndarray:
    """Three or five classes, each with answer probabilities that follow no order."""
    chances = rng.dirichlet(np.full(5, 0.7), size=((3, 5)[size], 12))
    return _drawn(chances[rng.integers(len(chances), size=n)], rng)


def ordered_classes(n: int, size: int, rng: Generator) -> np.ndarray:
    """Three or four classes that lie in a row, from those who answer low to those who answer high."""
    places = np.linspace(-1, 1, size + 3) * (1.3, 1.9)[size]
    points = np.arange(-2, 3)
    logits = places[:, None, None] * rng.uniform(0.8, 1.2, (12, 1)) * points - points**2 / 2
    return _drawn(softmax(logits, axis=2)[rng.integers(len(places), size=n)], rng)


def _drawn(chances: np.ndarray, rng: Generator) -> np.ndarray:
    return np.sum(rng.random((*chances.shape[:2], 1)) > np.cumsum(chances, axis=2)[:, :, :-1], axis=2)


FAMILIES: dict[str, tuple[Callable[[int, int, Generator], np.ndarray], str, str]] = {
    "factors": (factors, "factor", "degree"),
    "skewed graded responses": (graded, "latent-trait", "degree"),
    "nominal classes": (nominal_classes, "lca", "type"),
    "ordered classes": (ordered_classes, "lc-cluster", "type"),
}


def true_family() -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for name, (draw, method, truth) in FAMILIES.items():
        kinds = list(product(SIZES, (0, 1))) * N_RUNS
        results = [ordim.compare(pd.DataFrame(draw(n, size, rng) + 1).add_prefix("q")) for n, size in kinds]
        n_right = sum(each.table.loc[method, "verdict"] in ("best", "tied") for each in results)
        measured = f"{method} best or tied in {n_right} of {len(results)}"
        rows.append(Row(f"Surveys from {name}", measured, "90 %", n_right >= 0.9 * len(results)))
        for what in ("differ_by", "recommended"):
            counts = pd.Series([getattr(each, what) for each in results]).value_counts()
            told = ", ".join(f"{word} {count}" for word, count in counts.items())
            rows.append(Row(f"{what}, where people differ by {truth}", told))
    return rows


def noise() -> list[Row]:
    rng, shapes = np.random.default_rng(0), [(100, 8), (100, 24), (300, 12), (1000, 12)] * N_RUNS
    results = [ordim.compare(pd.DataFrame(rng.integers(1, 6, shape)).add_prefix("q")) for shape in shapes]
    n_winners = sum(each.best is not None or each.recommended is not None for each in results)
    return [Row("Surveys of pure noise", f"a winner in {n_winners} of {len(results)}", "none", not n_winners)]


BENCHMARKS = [true_family, noise]
