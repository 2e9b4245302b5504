"""What the benchmarks share: data, timing, and calls to R."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result")

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("ORDIM_DATA", ROOT.parent / "shared" / "data"))


class UnavailableError(Exception):
    """A peer or a data set is not on this machine. The runner says so and goes on."""


@dataclass(frozen=True)
class Row:
    """One line of the results. `met` is None where there is no target."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True, order=True)
class Run:
    """A process's wall-clock time, peak resident memory and standard output."""

    seconds: float
    gigabytes: float
    output: str


def run_alone(program: str, *arguments: object, environment: Mapping[str, str] | None = None) -> Run:
    """Run Python code in a new process. This needs Linux, for the peak memory."""
    # The peak that getrusage gives is never less than the parent's was at the fork.
    at_exit = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    command = [sys.executable, "-W", "ignore", "-c", f"{at_exit}; {program}", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    output, _, status = done.stdout.rpartition("Name:")
    return Run(seconds, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9, output)


def dataset(name: str) -> pd.DataFrame:
    path = DATA / f"{name}.csv"
    if not path.exists():
        raise UnavailableError(f"{path.name} is not in ORDIM_DATA")
    return pd.read_csv(path)


def timed(work: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The best of `repeats` wall-clock times, after one untimed call that compiles."""
    result = work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(
    work: str, ours: float, peer: str, theirs: float, factor: float, objective: str, as_good: bool
) -> Row:
    """A time against a peer's. It counts only at an objective that is as good."""
    measured = f"{ours:.3g} s; {peer} {theirs:.3g} s; {theirs / ours:.1f}×; {objective}"
    return Row(work, measured, f"{factor:g}×", as_good and theirs / ours >= factor)


def time_in_r(
    package: str, data: pd.DataFrame, fit: str, objective: str, setup: str = ""
) -> tuple[float, float]:
    """Time `result <- fit` on the data frame `x`, at the better of one and two BLAS threads.

    Returns the seconds and the value of `objective`. ORDIM_RSCRIPT may list several Rscript programs,
    separated as in PATH; the first that has the package is used.
    """
    rscript = _rscript_with(package)
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "x.csv"), index=False)
        program = (
            f'suppressMessages(library({package})); x <- read.csv("x.csv"); set.seed(1); {setup}\n'
            f'seconds <- system.time(result <- {fit})[["elapsed"]]\n'
            f'cat("\\n", seconds, format({objective}, digits = 15))'
        )
        Path(folder, "fit.R").write_text(program)
        runs = []
        for threads in ("1", "2"):
            environment = os.environ | {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
            output = subprocess.check_output([rscript, "fit.R"], cwd=folder, env=environment, text=True)
            seconds, value = output.split()[-2:]
            runs.append((float(seconds), float(value)))
    return min(runs)


def _rscript_with(package: str) -> str:
    for name in os.environ.get("ORDIM_RSCRIPT", "Rscript").split(os.pathsep):
        program = shutil.which(name)
        probe = [str(program), "-e", f"library({package})"]
        if program and subprocess.run(probe, capture_output=True).returncode == 0:
            return program
    raise UnavailableError(f"the R package {package} is not installed")
