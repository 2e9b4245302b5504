"""How often the default number of dimensions is right when each respondent's level is taken out."""

from itertools import product

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from ordim.study.dimensions import Rules
from ordim.survey.answers.coding import encode

N_SURVEYS = 5
# Respondents, items, points of the scale, and the share of blanks.
SHAPES = [(150, 12, 5, 0.0), (1000, 30, 5, 0.0), (1000, 10, 6, 0.1), (3000, 20, 7, 0.0)]
LEVELS = [0.5, 1.0, 1.5]


def survey(
    shape: tuple[int, int, int, float], level: float, n_factors: int, rng: np.random.Generator
) -> pd.DataFrame:
    """A level, item means and noise, and factors of which every other item is reverse-worded."""
    n, n_items, points, missing = shape
    latent = level * rng.standard_normal((n, 1)) + rng.standard_normal((n, n_items))
    if n_factors:
        turn, factor = np.divmod(np.arange(n_items), n_factors)
        latent += 0.8 * rng.standard_normal((n, n_factors))[:, factor] * (-1) ** turn
    answers = np.clip(np.round(latent + rng.normal(0.4, 0.6, n_items) + (points + 1) / 2), 1, points)
    return pd.DataFrame(np.where(rng.random(answers.shape) < missing, np.nan, answers))


def dimensions_beyond_the_level() -> list[Row]:
    rows, rng = [], np.random.default_rng(0)
    for n_factors in range(3):
        found = [
            Rules(encode(survey(shape, level, n_factors, rng)), 0, True).found("auto")[1]
            for shape, level, _ in product(SHAPES, LEVELS, range(N_SURVEYS))
        ]
        right = found.count(n_factors)
        work = f"The default number of dimensions under centring, where it is {n_factors}"
        rows.append(Row(work, f"right in {right} of {len(found)}", "90 %", right >= 0.9 * len(found)))
    return rows


BENCHMARKS = [dimensions_beyond_the_level]
