"""The whole commands against those of release 0.1.0, and whether speed has changed a verdict."""

import compileall
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.command import COMMAND, EXAMPLE
from benchmarks.harness import DATA, ROOT, Row, Run, UnavailableError, run_alone
from benchmarks.large import MOST_GIGABYTES, write_survey

RELEASE = "d4fedf0"
SURVEYS = DATA.parent / "surveys"
# The figures of a comparison that scores each hidden group from scratch, in double precision.
EXPECTED = Path(__file__).with_name("verdicts.csv")
MOST_CHANGE = 0.002


def released(folder: str) -> dict[str, str]:
    """The environment in which Python imports the release."""
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise UnavailableError("this checkout lacks the release's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return os.environ | {"PYTHONPATH": str(Path(folder, "src"))}


def in_turns(release: dict[str, str], repeats: int, *arguments: object) -> tuple[Run, Run]:
    """The best of ours and of the release's. Ours runs last, and leaves its files."""
    runs = [
        [run_alone(COMMAND, *arguments, environment=each) for each in (release, None)] for _ in range(repeats)
    ]
    return min(run[1] for run in runs), min(run[0] for run in runs)


def against(work: str, ours: Run, theirs: Run, factor: float, more: str = "", is_sound: bool = True) -> Row:
    ratio = theirs.seconds / ours.seconds
    measured = (
        f"{ours.seconds:.3g} s in {ours.gigabytes:.1f} GB; 0.1.0 {theirs.seconds:.3g} s; {ratio:.2f}×{more}"
    )
    return Row(
        work, measured, f"{factor:g}×", is_sound and ratio >= factor and ours.gigabytes <= MOST_GIGABYTES
    )


def compared(name: str, path: object, factor: float, repeats: int, release: dict[str, str]) -> Row:
    if not Path(str(path)).exists():
        return Row(f"compare, {name}", "not run: the file is not beside ORDIM_DATA")
    with tempfile.TemporaryDirectory() as folder:
        runs = in_turns(release, repeats, "compare", path, "-o", folder)
        found = pd.read_csv(Path(folder, "comparison.csv"), index_col="method")
    expected = pd.read_csv(EXPECTED, index_col=["survey", "method"]).loc[name]
    changed = list(expected.index[expected["verdict"] != found["verdict"][expected.index]])
    gap = (found["recovery"] - expected["recovery"]).abs().max()
    more = f"; verdicts changed: {', '.join(changed) or 'none'}; recovery within {gap:.1g}"
    return against(f"compare, {name}", *runs, factor, more, not changed and gap <= MOST_CHANGE)


def against_the_release() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        release = released(folder)
        yield compared("example", EXAMPLE, 1.5, 3, release)
        if (DATA / "bfi.csv").exists():
            yield against("inspect, bfi", *in_turns(release, 5, "inspect", DATA / "bfi.csv"), 2)
        yield compared("bfi", DATA / "bfi.csv", 2.5, 2, release)
        yield compared("German ESS", SURVEYS / "spss_ess9_germany.sav", 2.5, 2, release)
        yield compared("Big Five", SURVEYS / "big5_openpsychometrics.csv", 4, 1, release)
        yield compared("spi", DATA / "spi.csv", 4, 1, release)
        yield compared("simulated million", write_survey(folder, 1_000_000), 3, 1, release)


BENCHMARKS = [against_the_release]
