"""Choices of size and 95 % intervals under a random intercept, on simulated surveys."""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.harness import Row
from ordim import DiscreteFactor, FactorAnalysis, LatentClass, LatentProfile, LatentTrait, compare_sizes
from tests.latent.by_hand import blanked, choose, frame
from tests.latent.styled import SHAPES, styled

N_SURVEYS = 200
QUICK = {"random_intercept": True, "n_init": 4, "tol": 1e-5, "standard_errors": "none"}
CLASS_MODELS = {
    "lca": LatentClass(**QUICK),
    "lc-cluster": LatentClass(response="ordinal", **QUICK),
    "latent-profile": LatentProfile(**QUICK),
}
SCALES = [
    {"points": 5},
    {"points": 6},
    {"points": 7, "height": 1.0, "noise": 1.2},
    {"cuts": [-1.8, -0.6, -0.2, 1.3]},
]
LEVELS = [{"shape": shape} for shape in SHAPES if shape != "normal"] + [
    {"shape": "uniform", "level": 1.3, "noise": 0.4, "spread": 0},
    {"shape": "three steps", "level": 1.5**-0.5, "noise": 0.6, "spread": 0},
    {"shape": "five steps", "level": 2**0.5, "noise": 0.5, "spread": 0},
    {"straight": 0.04},
]


def _choices(answers: pd.DataFrame, sizes: range, n_factors: int) -> tuple[dict[str, int], np.ndarray]:
    """The size that each method chooses, and the ordinal clusters' assignment."""
    best = {name: compare_sizes(model, answers, sizes).best for name, model in CLASS_MODELS.items()}
    chosen = {name: model.n_classes for name, model in best.items()}
    chosen["dfactor"] = DiscreteFactor(n_factors, **QUICK).fit(answers).n_supported_
    return chosen, best["lc-cluster"].predict(answers)


def _rates(choices: list[dict[str, int]], n_classes: int) -> tuple[str, bool]:
    table = pd.DataFrame(choices)
    right = table == [n_classes - (name not in CLASS_MODELS) for name in table]
    rates = "; ".join(f"{name} {count} of {len(table)}" for name, count in right.sum().items())
    return rates, bool(right.mean().min() >= 0.9)


def level_alone() -> list[Row]:
    rows = []
    for n, n_items in (1000, 30), (3000, 30), (3000, 10):
        choices = [
            _choices(styled(n, n_items, level=level, seed=seed, **scale)[0], range(1, 4), 2)[0]
            for seed, (level, scale) in enumerate(product([0.4, 0.9, 1.6], SCALES))
        ]
        rates, met = _rates(choices, 1)
        rows.append(Row(f"A level and noise, {n:,} × {n_items}: one class, no factor", rates, "90 %", met))
    return rows


def other_levels_alone() -> list[Row]:
    continuous = {
        "latent-trait": LatentTrait(2, random_intercept=True, standard_errors="none"),
        "factor": FactorAnalysis(2, random_intercept=True),
    }
    rows = []
    for n, n_items in (1000, 10), (3000, 10), (3000, 30):
        choices = []
        for seed, level in enumerate(LEVELS, n + n_items):
            answers = styled(n, n_items, seed=seed, **level)[0]
            factors = {name: model.fit(answers).n_supported_ for name, model in continuous.items()}
            choices.append(_choices(answers, range(1, 4), 2)[0] | factors)
        rates, met = _rates(choices, 1)
        name = f"A level that is not normal and noise, {n:,} × {n_items}: one class, no factor"
        rows.append(Row(name, rates, "90 %", met))
    return rows


def three_segments() -> list[Row]:
    normal = [{"level": level} | scale for level, scale in product([1.0, 1.5], SCALES)]
    others = [{"level": 1.2, "shape": shape} for shape in SHAPES if shape != "normal"] + [{"straight": 0.04}]
    return [_three_segments("a strong level", normal), _three_segments("a level that is not normal", others)]


def _three_segments(name: str, designs: list[dict[str, Any]]) -> Row:
    choices, assigned = [], []
    for seed, design in enumerate(designs):
        answers, segments = styled(1000, 30, contrast=1.0, seed=seed, **design)
        chosen, classes = _choices(answers, range(1, 5), 3)
        choices.append(chosen)
        assigned.append(pd.crosstab(classes, segments).max(axis=1).sum() / len(classes))
    rates, met = _rates(choices, 3)
    measured = f"{rates}; {100 * np.mean(assigned):.1f} % assigned rightly"
    return Row(f"Three segments and {name}, 1,000 × 30: three classes, two factors", measured, "90 %", met)


def interval_coverage() -> list[Row]:
    """Two ordinal classes of 600 people on eight items, with a covariate and 5 % blanks."""
    n, slope, effect = 600, 0.9, 0.8
    steps, slopes = np.arange(4) - 1.5, np.resize([1.2, -1.2], 8)
    logits = (
        np.arange(2)[:, None, None] * slopes[:, None] * steps - 0.4 * (steps - slopes[:, None] / -1.6) ** 2
    )
    rows = []
    for shape, weighted in ("normal", False), ("normal", True), ("two humps", False), ("three steps", True):
        levels = SHAPES[shape](np.random.default_rng(1), 100_000)
        tilted = softmax(logits + slope * levels[:, None, None, None] * steps, axis=3)
        probabilities, true_slope = tilted.mean(axis=0).reshape(2, -1).T, slope * levels.std()
        rng, hits = np.random.default_rng(0), defaultdict(list)
        for seed in range(N_SURVEYS):
            age = pd.Series(rng.standard_normal(n), name="age")
            classes = choose(softmax(np.outer(effect * age - 0.8, [0, 1]), axis=1), rng)
            own = logits[classes] + slope * rng.choice(levels, (n, 1, 1)) * steps
            model = LatentClass(2, response="ordinal", random_intercept=True, n_init=1, tol=1e-7).fit(
                blanked(frame(choose(softmax(own, axis=2), rng)), 0.05, seed),
                survey_weight=rng.lognormal(0, 0.6, n) if weighted else None,
                covariates=age,
            )
            coefficient = model.coefficients_.iloc[1]
            for name, estimate, error, truth in [
                (
                    "the intercept's slope",
                    model.random_intercept_slope_,
                    model.random_intercept_error_,
                    true_slope,
                ),
                ("class slopes", model.slopes_["class 2"], model.slope_errors_["class 2"], slopes),
                ("probabilities", model.probabilities_, model.probability_errors_, probabilities),
                ("the covariate", coefficient["coefficient"], coefficient["SE"], effect),
            ]:
                hits[name].append(np.mean(np.abs(np.asarray(estimate) - truth) <= 1.96 * np.asarray(error)))
        rates = {name: 100 * np.mean(each) for name, each in hits.items()}
        rows.append(
            Row(
                f"95 % intervals, intercept: {shape}{', survey weights' * weighted}, {N_SURVEYS} surveys",
                "; ".join(f"{name} {rate:.1f} %" for name, rate in rates.items()),
                "91 to 98 %",
                all(91 <= rate <= 98 for rate in rates.values()),
            )
        )
    return rows


BENCHMARKS = [level_alone, other_levels_alone, three_segments, interval_coverage]
