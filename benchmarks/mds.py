"""MDS and the distances between respondents, against vegan, scikit-learn and R."""

import time

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform
from sklearn import manifold
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, dataset, race, time_in_r, timed
from ordim.mds.estimator import MDS
from ordim.measures.dissimilarity import dissimilarities
from tests.simulated import likert

_NONMETRIC = "Nonmetric MDS, 1,000 bfi respondents, 2 dimensions"
_SAME_STRESS = 1e-5


def _respondents() -> pd.DataFrame:
    complete = dataset("bfi").loc[:, "A1":"O5"].dropna()
    return complete[complete.nunique(axis=1) > 1].head(1000)


def _stress(given: np.ndarray, points: np.ndarray) -> float:
    """Stress-1 with primary ties, by none of ordim's code."""
    distances = pdist(points)
    ordered = distances[np.lexsort((distances, given))]
    return float(np.linalg.norm(ordered - isotonic_regression(ordered).x) / np.linalg.norm(ordered))


def _ours() -> tuple[float, float, np.ndarray]:
    """Our time, which includes the distances that the peers are given; our stress; the distances."""
    answers = _respondents()
    seconds, model = timed(lambda: MDS(dissimilarity="kendall").fit(answers))
    given = dissimilarities(answers, "kendall")
    return seconds, _stress(given, model.embedding_), given


def nonmetric_against_vegan() -> list[Row]:
    ours, stress, given = _ours()
    theirs, their_stress = time_in_r(
        "vegan",
        pd.DataFrame({"d": given}),
        fit="monoMDS(d, y = cmdscale(d, 2), k = 2)",
        objective="result$stress",
        setup='d <- structure(x$d, Size = 1000L, Diag = FALSE, Upper = FALSE, class = "dist")',
    )
    objective = f"Stress-1 {stress:.6f} against {their_stress:.6f}"
    return [race(_NONMETRIC, ours, "vegan", theirs, 6, objective, stress <= their_stress + _SAME_STRESS)]


def nonmetric_against_scikit_learn() -> list[Row]:
    ours, stress, given = _ours()
    square, runs = squareform(given), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            begun = time.perf_counter()
            start = manifold.ClassicalMDS(2, metric="precomputed").fit_transform(square)
            points = manifold.smacof(square, metric=False, init=start, n_init=1)[0]
            runs.append((time.perf_counter() - begun, _stress(given, points)))
    theirs, their_stress = min(runs)
    objective = f"Stress-1 {stress:.6f} against {their_stress:.6f}"
    return [
        race(_NONMETRIC, ours, "scikit-learn", theirs, 15, objective, stress <= their_stress + _SAME_STRESS)
    ]


def kendall_against_r() -> list[Row]:
    answers = _respondents()
    ours, given = timed(lambda: dissimilarities(answers, "kendall"), repeats=10)
    theirs, their_sum = time_in_r(
        "stats", answers, 'cor(t(x), method = "kendall")', "sum(as.dist(1 - result))"
    )
    gap = abs(given.sum() / their_sum - 1)
    return [
        race(
            "τb between 1,000 bfi respondents",
            ours,
            "R's cor",
            theirs,
            150,
            f"sums differ by {gap:.0e}",
            gap < 1e-10,
        )
    ]


def sampled_against_exact() -> list[Row]:
    answers = likert(5000, 24, factors=4)
    given = dissimilarities(answers)
    exact = MDS(4, max_objects=5000).fit(answers).stress_
    rows = []
    for size in (3000, 1000, 500):
        stress = _stress(given, MDS(4, max_objects=size).fit_transform(answers))
        work = f"MDS of 5,000 simulated respondents from a sample of {size:,}"
        measured = f"Stress-1 {stress:.5f} over all pairs; exact {exact:.5f}; {stress / exact - 1:+.2%}"
        rows.append(Row(work, measured, "within 2 %", stress <= 1.02 * exact))
    return rows


BENCHMARKS = [
    nonmetric_against_vegan,
    nonmetric_against_scikit_learn,
    kendall_against_r,
    sampled_against_exact,
]
