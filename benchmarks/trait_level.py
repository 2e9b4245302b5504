"""The graded response model on simulated surveys: how many traits it finds, and how its intervals cover."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from ordim import LatentTrait
from ordim.core.arrays import Floats
from ordim.survey.answers.coding import encode

N_SURVEYS = 100
N_LARGE_SURVEYS = 12


@dataclass(frozen=True)
class Population:
    """People who answer by a graded response model of one trait. `level` is the random intercept's slope."""

    name: str
    slopes: tuple[float, ...]
    level: float
    n: int = 400
    cuts: tuple[float, ...] = (-1.2, 1.2)
    missing: float = 0.0
    weight_spread: float = 0.0

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        trait, level = rng.standard_normal((2, self.n, 1))
        tendencies = trait * self.slopes + self.level * level + rng.logistic(size=(self.n, len(self.slopes)))
        return pd.DataFrame(np.digitize(tendencies, self.cuts)).mask(
            rng.random(tendencies.shape) < self.missing
        )


BALANCED = (1.8, -1.2, 1.0, -1.0, 1.5, 1.2)
POPULATIONS = [
    Population("random intercept", BALANCED, 1.5),
    Population("random intercept, weights, 10 % missing", BALANCED, 1.5, 600, missing=0.1, weight_spread=0.6),
    Population("random intercept, all slopes positive", (0.4, 0.8, 1.2, 1.6, 2.0, 2.4, 0.6, 2.2), 1.0, 1500),
    Population("no intercept, 90 % 'never', 150 people", (1.3,) * 12, 0.0, 150, (2.8,)),
]


def interval_coverage() -> list[Row]:
    rows = []
    for population in POPULATIONS:
        rng = np.random.default_rng(0)
        hits: dict[str, list[bool]] = {"slopes": [], "intercepts": [], "level's slope": []}
        for _ in range(N_SURVEYS):
            model = LatentTrait(random_intercept=population.level > 0, n_jobs=1)
            model.fit(
                population.draw(rng), survey_weight=rng.lognormal(0, population.weight_spread, population.n)
            )
            if model.slope_errors_ is None or model.intercept_errors_ is None:
                continue
            slopes = model.slopes_["trait 1"] * np.sign(model.slopes_["trait 1"] @ population.slopes)
            hits["slopes"] += list(abs(slopes - population.slopes) < 1.96 * model.slope_errors_["trait 1"])
            intercepts = -np.tile(population.cuts, len(slopes))
            hits["intercepts"] += list(abs(model.intercepts_ - intercepts) < 1.96 * model.intercept_errors_)
            if model.random_intercept_slope_ is not None and model.random_intercept_error_ is not None:
                miss = abs(model.random_intercept_slope_ - population.level)
                hits["level's slope"].append(miss < 1.96 * model.random_intercept_error_)
        measured = "; ".join(
            f"{kind} {100 * np.mean(own):.1f} % of {len(own):,}" for kind, own in hits.items() if own
        )
        met = bool(0.92 <= np.mean(hits["slopes"]) <= 0.98)
        rows.append(
            Row(f"Graded response, 95 % intervals, {population.name}", measured, "slopes 92 to 98 %", met)
        )
    return rows


def _rounded(n_traits: int, level: float, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats, Floats]:
    """1,000 × 30 answers on 5 to 7 points: a level, an item's mean, traits of either key, and noise."""
    points, levels, traits = (
        rng.integers(5, 8),
        rng.standard_normal(1000),
        rng.standard_normal((1000, n_traits)),
    )
    values = level * levels[:, None] + rng.normal((points + 1) / 2, 0.6, 30) + rng.standard_normal((1000, 30))
    if n_traits:
        values += traits[:, np.arange(30) % n_traits] * np.where(np.arange(30) // n_traits % 3, 0.8, -0.8)
    return pd.DataFrame(np.clip(np.round(values), 1, points)), traits, levels


def _correlation(scores: Floats, truth: Floats) -> float:
    """The mean multiple correlation of the columns of `truth` with the scores."""
    design = np.column_stack([np.ones(len(scores)), scores])
    residuals = truth - design @ np.linalg.lstsq(design, truth)[0]
    return float(np.mean(np.sqrt(1 - residuals.var(axis=0) / truth.var(axis=0))))


def traits_under_a_level() -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for n_true, n_fitted, level in (0, 1, 0.3), (0, 1, 1.0), (0, 2, 2.0), (2, 2, 2.0), (2, 3, 2.0):
        found = []
        for _ in range(N_LARGE_SURVEYS):
            answers, traits, levels = _rounded(n_true, level, rng)
            model = LatentTrait(n_fitted, random_intercept=True, standard_errors="none", n_jobs=1)
            scores = model.fit_transform(answers)
            kept = _correlation(scores, traits) if n_true else np.nan
            found.append((model.n_supported_ == n_true, _correlation(scores, levels), kept))
        right, with_level, kept = np.mean(found, axis=0)
        work = (
            f"Graded response, {n_fitted} fitted to {n_true} true traits under a level of {level:g} noise SD"
        )
        measured = (
            f"number right in {right:.0%} of {N_LARGE_SURVEYS}; scores' R with the level {with_level:.2f}"
        )
        measured += f", with the traits {kept:.2f}" if n_true else ""
        rows.append(Row(work, measured, "90 %; level under 0.15", bool(right >= 0.9 and with_level < 0.15)))
    return rows


def traits_in_thin_data() -> list[Row]:
    rows, rng, five = [], np.random.default_rng(0), (-1.4, -0.4, 0.4, 1.4)
    for population in (
        Population("12 unrelated yes/no items at 2 %, 300 people", (0.0,) * 12, 0, 300, (3.9,)),
        Population("12 items of noise, 18 people", (0.0,) * 12, 0, 18, five),
        Population("8 items of noise, 100 people", (0.0,) * 8, 0, 100, five),
        Population(
            "12 symptoms of one trait, 90 % 'never', 150 people", (1.3,) * 12, 0, 150, (2.8, 3.9, 4.9)
        ),
    ):
        models = [
            LatentTrait(standard_errors="none", n_jobs=1).fit(population.draw(rng)) for _ in range(N_SURVEYS)
        ]
        right = np.mean([model.n_supported_ == any(population.slopes) for model in models])
        truth = population.slopes[0] / np.hypot(population.slopes[0], 1.702)
        error = np.sqrt(np.mean(np.concatenate([(model.loadings_ - truth) ** 2 for model in models])))
        measured = f"number of traits right in {right:.0%} of {N_SURVEYS}; loadings' RMSE {error:.2f}"
        rows.append(Row(f"Graded response, {population.name}", measured, "90 %", bool(right >= 0.9)))
    return rows


def bootstrap_test_size() -> list[Row]:
    """Each survey gets one bootstrap sample, and the samples of all surveys make one null distribution."""
    rng, population = np.random.default_rng(0), Population("", (*BALANCED, -1.4), 1.5, 200)
    gains = np.empty((N_SURVEYS, 2))
    for own in gains:
        answers = encode(population.draw(rng))
        for k in range(2):
            small, large = (
                LatentTrait(size, random_intercept=True, n_points=49, standard_errors="none", n_jobs=1).fit(
                    answers
                )
                for size in (1, 2)
            )
            own[k], answers = (
                large.log_likelihood_ - small.log_likelihood_,
                small.result_.simulate(answers, None, rng),
            )
    rejected = np.mean(gains[:, 0] > np.quantile(gains[:, 1], 0.95))
    work = "Graded response with a random intercept, 5 % bootstrap test of a second trait that is not there"
    return [Row(work, f"rejects {rejected:.0%} of {N_SURVEYS}", "at most 10 %", bool(rejected <= 0.1))]


BENCHMARKS = [traits_under_a_level, traits_in_thin_data, interval_coverage, bootstrap_test_size]
