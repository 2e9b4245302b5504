"""Large simulated surveys: a million respondents, and 500 items."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import ordim
from benchmarks.command import compare
from benchmarks.harness import Row, run_alone
from ordim.methods import METHODS
from tests.simulated import likert

N_FACTORS = 5
MOST_GIGABYTES = 4
MOST_GROWTH = 12
LEAST_SECONDS = 8


def write_survey(folder: str, n_rows: int, n_items: int = 50) -> Path:
    path = Path(folder, f"{n_rows}x{n_items}.parquet")
    likert(n_rows, n_items, N_FACTORS, missing=0.05).to_parquet(path)
    return path


def report_fit(name: str, path: str) -> None:
    """Print the seconds that it takes to fit and score, once the kernels are loaded.

    A short time is noisy, so the work is repeated until `LEAST_SECONDS` have passed, and the median counts.
    """
    method, frame = METHODS[name], pd.read_parquet(path)
    method.build(method.size(N_FACTORS), 0).fit_transform(frame[:200])
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        scores = method.build(method.size(N_FACTORS), 0).fit_transform(frame)
        times.append(time.perf_counter() - start)
        assert np.isfinite(scores).all()
    print(np.median(times))


def growth(work: str, few: float, many: float, gigabytes: float) -> Row:
    measured = f"{few:.3g} and {many:.3g} s, {many / few:.1f}×; {gigabytes:.1f} GB"
    met = many <= MOST_GROWTH * few and gigabytes <= MOST_GIGABYTES
    return Row(f"{work}, 100,000 and 1,000,000 × 50", measured, f"{MOST_GROWTH}×; {MOST_GIGABYTES} GB", met)


def a_million() -> Iterator[Row]:
    program = "import sys, benchmarks.large as large; large.report_fit(*sys.argv[1:])"
    with tempfile.TemporaryDirectory() as folder:
        paths = [write_survey(folder, n_rows) for n_rows in (100_000, 1_000_000)]
        for name in METHODS:
            few, many = (run_alone(program, name, path) for path in paths)
            yield growth(name, float(few.output), float(many.output), many.gigabytes)
        few, many = (compare(path) for path in paths)
        yield growth("compare", few.seconds, many.seconds, many.gigabytes)


def many_items() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        run = compare(write_survey(folder, 2000, 500))
    return [Row("compare, 2,000 × 500", f"{run.seconds:.0f} s; {run.gigabytes:.1f} GB")]


def sampled_spearman() -> list[Row]:
    """The table's figure against that of two million pairs drawn from everybody, by plain NumPy."""
    frame = likert(200_000, 20, N_FACTORS, missing=0.05)
    result = ordim.compare(frame, N_FACTORS, methods="pca,item-drop,latent-profile")
    first, second = np.random.default_rng(0).integers(len(frame), size=(2, 2_000_000))
    answers, (products, own, other) = frame.to_numpy(np.float32).T, np.zeros((3, len(first)))
    ones, others = answers[:, first], answers[:, second]
    for j, k in zip(*np.triu_indices(len(answers), 1), strict=True):
        a, b = np.sign(ones[j] - ones[k]), np.sign(others[j] - others[k])
        products += np.nan_to_num(a * b)
        own += np.nan_to_num(a * a + 0 * b)
        other += np.nan_to_num(b * b + 0 * a)
    known = own * other > 0
    distances = 1 - products[known] / np.sqrt(own * other)[known]
    gaps = []
    for name, model in result.models.items():
        scores = model.transform(frame)
        reduced = np.linalg.norm(scores[first] - scores[second], axis=1)[known]
        gaps.append(abs(spearmanr(distances, reduced).statistic - result.table.loc[name, "spearman"]))
    return [
        Row(
            "Sampled spearman, 200,000 × 20, three methods",
            f"off by at most {max(gaps):.4f}",
            "0.01",
            max(gaps) <= 0.01,
        )
    ]


BENCHMARKS = [a_million, many_items, sampled_spearman]
