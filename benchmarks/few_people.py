"""What CATPCA's defaults do about a few odd respondents and about local maxima, in simulated surveys."""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from ordim import CATPCA
from tests.simulated import likert

N_SURVEYS = 20
TEXTBOOK = {"merge_rare": False, "n_init": 1}
ODD_ANSWERS = {"1 throughout": [1], "1, and else at random": [1] * 20 + [2, 3, 4, 5], "1 or 2": [1, 2]}


def survey(n: int, shift: float, loading: float, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Twelve five-point items of two factors, which lean to the top by `shift`, and those factors."""
    factors = rng.standard_normal((n, 2))
    latent = loading * np.tile(factors, 6) + np.sqrt(1 - loading**2) * rng.standard_normal((n, 12))
    return pd.DataFrame(np.digitize(latent + shift, [-1.0, -0.3, 0.3, 1.0]) + 1.0), factors


def recovered(scores: np.ndarray, factors: np.ndarray) -> float:
    misses = np.linalg.lstsq(np.column_stack([np.ones(len(scores)), scores]), factors)[1]
    return float(1 - np.mean(misses / len(scores) / factors.var(axis=0)))


def odd_respondents() -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for (name, choices), (n_odd, shift) in product(ODD_ANSWERS.items(), [(8, 1.5), (20, 1.0), (40, 0.5)]):
        found = []
        for _ in range(N_SURVEYS):
            answers, factors = survey(400, shift, 0.75, rng)
            answers.iloc[:n_odd] = rng.choice(choices, (n_odd, 12))
            fits = CATPCA(**TEXTBOOK).fit(answers), CATPCA().fit(answers), CATPCA().fit(answers[n_odd:])
            found.append([recovered(fit.transform(answers[n_odd:]), factors[n_odd:]) for fit in fits])
        textbook, default, alone = np.mean(found, axis=0)
        measured = (
            f"R² among the others {default:.3f}; without those people {alone:.3f}; textbook {textbook:.3f}"
        )
        work = f"CATPCA, {n_odd} of 400 answer {name}, shift {shift}"
        rows.append(Row(work, measured, "within 0.02", default > alone - 0.02))
    return rows


def sound_surveys() -> list[Row]:
    rng = np.random.default_rng(0)
    designs = list(product([150, 600], [0.0, 1.0, 1.5], [0.6, 0.85], range(N_SURVEYS)))
    n_changed = sum(CATPCA(n_init=1).fit(survey(*design[:3], rng)[0]).n_outsiders_ > 0 for design in designs)
    measured = f"somebody is only scored in {n_changed} of {len(designs)}"
    return [Row("CATPCA, no odd respondents", measured, "under 5 %", n_changed < 0.05 * len(designs))]


def local_maxima() -> list[Row]:
    totals = []
    for n_components, seed in product((1, 3), range(N_SURVEYS)):
        answers = likert(100, 12, 3, points=7, loading=0.5, seed=seed)
        fits = [
            CATPCA(n_components, n_init=n_init, random_state=k) for k, n_init in enumerate((1, "auto", 100))
        ]
        totals.append([fit.fit(answers).eigenvalues_.sum() for fit in fits])
    one, default, _ = np.sum(totals < np.max(totals, axis=1, keepdims=True) - 1e-3, axis=0)
    measured = f"below the best of 100 starts in {default} of {len(totals)}; one start in {one}"
    return [Row("CATPCA, 100 × 12, weak factors", measured)]


BENCHMARKS = [odd_respondents, sound_surveys, local_maxima]
