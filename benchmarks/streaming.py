"""Fitting from a folder of Parquet files: ten times the rows should need no more memory.

``python -m benchmarks.streaming 100000`` tries it with 100,000 and 1,000,000 rows.
"""

import importlib.util
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import ordim
from benchmarks.harness import Row, UnavailableError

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


def report_fit(method: str, folder: str, reader: str) -> None:
    """Fit, and print the seconds and this process's peak resident memory in MB."""
    data = importlib.import_module("dask.dataframe").read_parquet(folder) if reader == "Dask" else folder
    start = time.perf_counter()
    getattr(ordim, method)(**METHODS[method]).fit(data)
    print(json.dumps([time.perf_counter() - start, peak_megabytes()]))


def peak_megabytes() -> float:
    # On Linux, the figure from getrusage is never less than the parent's was at the fork.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def fit_alone(method: str, folder: Path, reader: str) -> list[float]:
    program = "import sys, benchmarks.streaming as s; s.report_fit(*sys.argv[1:])"
    command = [sys.executable, "-W", "ignore", "-c", program, method, str(folder), reader]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))


def growth(methods: list[str], reader: str, n_rows: int) -> list[Row]:
    n_files = max(1, n_rows // ROWS_PER_FILE)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folders = {Path(name, "first"): 1, Path(name, "few"): n_files, Path(name, "many"): 10 * n_files}
        for folder, count in folders.items():
            write_files(folder, count)
        for method in methods:
            # The first run only fills the compiler's cache, as compiling has a peak of its own.
            _, (seconds, peak), (more_seconds, more_peak) = (
                fit_alone(method, each, reader) for each in folders
            )
            few = n_files * ROWS_PER_FILE
            rows.append(
                Row(
                    f"{method} from {reader}, simulated {few:,} and {10 * few:,} × {N_ITEMS}",
                    f"peak {peak:.0f} and {more_peak:.0f} MB; {seconds:.1f} and {more_seconds:.1f} s",
                    f"at most {MOST_GROWTH:g} times the memory",
                    more_peak <= MOST_GROWTH * peak,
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
