"""Ordinal CATPCA in five dimensions against R's Gifi."""

import pandas as pd

from benchmarks.harness import Row, dataset, race, time_in_r, timed
from ordim import CATPCA
from tests.simulated import likert


def against_gifi(work: str, answers: pd.DataFrame, factor: float) -> list[Row]:
    theirs, their_total = time_in_r(
        "Gifi", answers, 'princals(x, ndim = 5, levels = "ordinal")', "sum(result$evals[1:5])"
    )
    ours, model = timed(lambda: CATPCA(5).fit(answers), repeats=10)
    total = model.eigenvalues_.sum()
    objective = f"total eigenvalue {total:.5f} against {their_total:.5f}"
    return [race(work, ours, "Gifi", theirs, factor, objective, total >= their_total - 1e-6)]


def catpca_of_spi() -> list[Row]:
    return against_gifi("CATPCA, spi, 5 dimensions", dataset("spi"), 100)


def catpca_of_simulated() -> list[Row]:
    answers = likert(20_000, 50, 5).astype(int)
    return against_gifi("CATPCA, simulated 20,000 × 50, 5 dimensions", answers, 200)


BENCHMARKS = [catpca_of_spi, catpca_of_simulated]
