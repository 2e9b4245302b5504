"""A Monte Carlo study of Padua's claims, on that paper's terms.

Simulated normal measurements are standardised, and a reduction is judged by S-stress and by the order of
the Euclidean distances. Every figure is a mean over samples, ± its Monte Carlo standard error.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import kendalltau, zscore

import ordim
from benchmarks.harness import Row
from ordim.survey.answers.coding import encode

N_SAMPLES = 100
N_PEOPLE = 50
SAME_S_STRESS = 1e-4


def grouped(n_groups: int, size: int, within: float, between: float = 0.0) -> np.ndarray:
    """The correlations of variables in equal groups."""
    correlations = between + (within - between) * np.kron(np.eye(n_groups), np.ones((size, size)))
    np.fill_diagonal(correlations, 1.0)
    return correlations


DESIGNS = {
    "2 pairs at r = 0.99, as in the paper": (grouped(2, 2, 0.99, between=0.6), 2),
    "4 pairs at r = 0.7": (grouped(4, 2, 0.7), 4),
    "3 groups of 4 at r = 0.5": (grouped(3, 4, 0.5, between=0.15), 3),
}


def samples(correlations: np.ndarray) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(N_SAMPLES):
        yield zscore(rng.multivariate_normal(np.zeros(len(correlations)), correlations, N_PEOPLE), ddof=1)


def judged(people: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """S-stress at the best scale, and the share of orderings kept, both from all the distances."""
    full, reduced = pdist(people, "sqeuclidean"), pdist(scores, "sqeuclidean")
    cosine = full @ reduced / (np.linalg.norm(full) * np.linalg.norm(reduced))
    return {
        "S-stress": np.sqrt(max(1 - cosine**2, 0)),
        "orderings kept": (1 + kendalltau(full, reduced).statistic) / 2,
    }


def one_sample(people: np.ndarray, n_dimensions: int) -> Iterator[dict[str, float | str]]:
    answers = encode(people)

    def search(start: np.ndarray | None) -> ordim.MDS:
        model = ordim.MDS(n_dimensions, dissimilarity="standardized", level="ratio", loss="sstress", n_init=1)
        return model.fit(answers, init=start)

    classical = search(None)
    yield {"method": "MDS search", **judged(people, classical.embedding_), "iterations": classical.n_iter_}
    procedures = {
        "item-drop": ordim.CorrelationReduction(n_dimensions, strategy="drop"),
        "item-merge": ordim.CorrelationReduction(n_dimensions, strategy="merge"),
        "factor-score": ordim.FactorScoreScaling(n_dimensions),
    }
    for name, procedure in procedures.items():
        scores = procedure.fit_transform(answers)
        figures, continued = judged(people, scores), search(scores)
        yield {
            "method": name,
            **figures,
            "as good as the search": float(figures["S-stress"] < classical.stress_ + SAME_S_STRESS),
            "iterations": continued.n_iter_,
            "as a start, ends better": float(continued.stress_ < classical.stress_ - SAME_S_STRESS),
            "ends worse": float(continued.stress_ > classical.stress_ + SAME_S_STRESS),
        }


def means_with_errors(figures: pd.DataFrame) -> str:
    known = figures.dropna(axis=1)
    return "; ".join(f"{name} {values.mean():.4f} ± {values.sem():.4f}" for name, values in known.items())


def procedures_against_the_search() -> list[Row]:
    """Whether the procedures do as well as a search from the classical map, and start one well."""
    rows = []
    for design, (correlations, n_dimensions) in DESIGNS.items():
        results = [result for people in samples(correlations) for result in one_sample(people, n_dimensions)]
        for method, figures in pd.DataFrame(results).set_index("method").groupby(level=0, sort=False):
            rows.append(Row(f"Padua, {design}: {method}", means_with_errors(figures)))
    return rows


def the_theorem() -> list[Row]:
    """Whether p variables with γ correlated pairs come down to p − γ with every ordering kept."""
    cases = {f"4 pairs at r = {r}": grouped(4, 2, r) for r in (1, 0.999, 0.99, 0.9, 0.7)}
    cases["3 pairs at r = 1, and a single variable"] = grouped(4, 2, 1)[:-1, :-1]
    cases["2 groups of 4 at r = 0.7"] = grouped(2, 4, 0.7)
    rows = []
    for case, correlations in cases.items():
        results = []
        for people in samples(correlations):
            scores = ordim.CorrelationReduction().fit_transform(encode(people))
            kept = judged(people, scores)["orderings kept"]
            results.append({"q": scores.shape[1], "orderings kept": kept, "all kept": float(kept > 1 - 1e-9)})
        predicted = len(correlations) - np.count_nonzero(np.triu(correlations, 1))
        rows.append(
            Row(
                f"Padua's theorem, {case}", f"p − γ = {predicted}; {means_with_errors(pd.DataFrame(results))}"
            )
        )
    return rows


BENCHMARKS = [procedures_against_the_search, the_theorem]
