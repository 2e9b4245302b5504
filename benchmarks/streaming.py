"""Fitting from a folder of Parquet files: ten times the rows should need no more memory.

``python -m benchmarks.streaming 200000`` tries it with 200,000 and 2,000,000 rows.
"""

import importlib.util
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ordim
from benchmarks.harness import Row, UnavailableError, run_alone

N_ITEMS = 50
N_FACTORS = 5
ROWS_PER_FILE = 100_000
MOST_GROWTH = 1.1
"""The peak moves by a few percent from run to run, with the allocator."""
METHODS = {
    "CATPCA": {"n_components": N_FACTORS},
    "PCA": {"n_components": N_FACTORS},
    "FactorAnalysis": {"n_components": N_FACTORS},
    "LatentClass": {"n_classes": 4},
}
_PROGRAM = "import sys, benchmarks.streaming as streaming; streaming.fit(*sys.argv[1:])"


def write_files(folder: Path, n_files: int) -> None:
    """Simulated five-point answers with five factors, of which 5 % are missing."""
    folder.mkdir()
    for k in range(n_files):
        rng = np.random.default_rng(k)
        traits = rng.standard_normal((ROWS_PER_FILE, N_FACTORS), np.float32)[
            :, np.arange(N_ITEMS) % N_FACTORS
        ]
        latent = 0.7 * traits + 0.7 * rng.standard_normal(traits.shape, np.float32)
        answers = np.clip(np.rint(3 + 1.2 * latent), 1, 5)
        answers[rng.random(answers.shape, np.float32) < 0.05] = np.nan
        pd.DataFrame(answers).add_prefix("q").to_parquet(folder / f"part.{k}.parquet")


def fit(method: str, folder: str, reader: str) -> None:
    data = importlib.import_module("dask.dataframe").read_parquet(folder) if reader == "Dask" else folder
    getattr(ordim, method)(**METHODS[method]).fit(data)


def growth(methods: list[str], reader: str, n_rows: int) -> list[Row]:
    n_files = max(1, n_rows // ROWS_PER_FILE)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folders = {Path(name, "first"): 1, Path(name, "few"): n_files, Path(name, "many"): 10 * n_files}
        for folder, count in folders.items():
            write_files(folder, count)
        for method in methods:
            # The first run only fills the compiler's cache, as compiling has a peak of its own.
            _, small, large = (run_alone(_PROGRAM, method, folder, reader) for folder in folders)
            few = n_files * ROWS_PER_FILE
            rows.append(
                Row(
                    f"{method} from {reader}, simulated {few:,} and {10 * few:,} × {N_ITEMS}",
                    f"peak {small.gigabytes:.2f} and {large.gigabytes:.2f} GB; "
                    f"{small.seconds:.0f} and {large.seconds:.0f} s, with imports",
                    f"at most {MOST_GROWTH:g} times the memory",
                    large.gigabytes <= MOST_GROWTH * small.gigabytes,
                )
            )
    return rows


def from_parquet(n_rows: int = 1_000_000) -> list[Row]:
    return growth(list(METHODS), "Parquet files", n_rows)


def from_dask(n_rows: int = 1_000_000) -> list[Row]:
    if importlib.util.find_spec("dask") is None:
        raise UnavailableError("Dask is not installed")
    return growth(["CATPCA"], "Dask", n_rows)


BENCHMARKS = [from_parquet, from_dask]

if __name__ == "__main__":
    for benchmark in BENCHMARKS:
        for row in benchmark(*map(int, sys.argv[1:])):
            print(row)
