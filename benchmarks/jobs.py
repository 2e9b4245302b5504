"""Every job through Python, the command and the app, on simulated surveys of the usual size and larger."""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np

import ordim
from benchmarks.command import COMMAND
from benchmarks.harness import Row, run_alone, timed
from benchmarks.large import MOST_GIGABYTES, write_survey
from tests.cli.app.serving import serving
from tests.simulated import likert

SIZES = {
    "1,000 × 20 in 3 groups": (1000, 20, 3),
    "ten times the rows": (10_000, 20, 3),
    "ten times the items": (1000, 200, 3),
    "ten times the groups, and their rows": (10_000, 20, 30),
}
JOBS = {
    "compare": (["--by", "region"], lambda survey: ordim.compare(survey, by="region")),
    "scales": (["--by", "region"], lambda survey: ordim.scales(survey, by="region")),
    "segment": (["--profile", "region"], lambda survey: ordim.segment(survey, profile="region")),
    "shorten": (["--keep", "8"], lambda survey: ordim.shorten(survey, 8)),
    "fit factor": (["--by", "region"], lambda survey: ordim.fit("factor", survey, by="region")),
    "describe": (["--by", "region"], lambda survey: ordim.describe(survey, "region")),
}


def in_app(client: httpx.Client, reading: httpx.URL, job: str, form: dict[str, str]) -> float:
    start = time.perf_counter()
    run = client.post(f"{reading}jobs/{job}", data=form).url
    while not client.get(f"{run}progress").json()["over"]:
        pass
    page = client.get(run).text
    assert re.search(r"Run \d+ took", page)
    assert job == "score" or "Report for Word" in page
    return time.perf_counter() - start


def every_interface() -> Iterator[Row]:
    """Python's time is for the result alone. The other two also write Word, Excel and the figures."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as app,
        httpx.Client(follow_redirects=True, trust_env=False, timeout=600) as client,
    ):
        client.get(app.address)
        for size, (n_rows, n_items, n_groups) in SIZES.items():
            frame = likert(n_rows, n_items, 4, loading=0.65, missing=0.02, seed=7)
            frame = frame.assign(region=np.resize([f"Region {k}" for k in range(n_groups)], n_rows))
            frame.to_csv(path := Path(folder, "survey.csv"), index=False)
            reading = client.post(f"{app.root}files", files={"survey": path.read_bytes()}).url
            for job, (options, call) in JOBS.items():
                form = {options[0][2:]: str(n_items + 1) if options[1] == "region" else options[1]}
                # The first size also loads what the job needs.
                for _ in range(1 + (size == next(iter(SIZES)))):
                    start = time.perf_counter()
                    call(ordim.read_survey(path))
                    python, browser = (
                        time.perf_counter() - start,
                        in_app(client, reading, job.split()[0], form),
                    )
                command = run_alone(
                    COMMAND, *job.split(), path, *options, "--office", "-o", Path(folder, job)
                ).seconds
                yield Row(
                    f"{job}, {size}", f"Python {python:.2g} s; app {browser:.2g} s; command {command:.2g} s"
                )
            yield scoring(client, reading, path, size)


def scoring(client: httpx.Client, reading: httpx.URL, path: Path, size: str) -> Row:
    """The same survey as a new wave, for the model of its scales."""
    model = path.parent / "scales" / "model.ordim"
    python = timed(lambda: ordim.load(model).transform(ordim.read_survey(path)), 1)[0]
    page = client.get(f"{reading}jobs/score").text
    latest = re.findall(r'value="(model-\d+)"[^<]*Build scales', page)[0]
    browser = in_app(client, reading, "score", {"model": latest})
    command = run_alone(COMMAND, "score", model, path, "-o", path.parent / "scored.csv").seconds
    return Row(f"score, {size}", f"Python {python:.2g} s; app {browser:.2g} s; command {command:.2g} s")


def a_million() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = write_survey(folder, 1_000_000)
        for job in ("scales", "segment"):
            run = run_alone(COMMAND, job, path, "-o", Path(folder, job))
            measured = f"{run.seconds:.0f} s in {run.gigabytes:.1f} GB"
            yield Row(
                f"{job}, 1,000,000 × 50", measured, f"{MOST_GIGABYTES} GB", run.gigabytes <= MOST_GIGABYTES
            )


BENCHMARKS = [every_interface, a_million]
