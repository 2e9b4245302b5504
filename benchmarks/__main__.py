"""Run all the benchmarks, or named topics and functions: ``python -m benchmarks [mds jobs.a_million …]``."""

import compileall
import os
import pkgutil
import platform
import sys
import warnings
from importlib import import_module

import benchmarks
from benchmarks.harness import ROOT, UnavailableError
from ordim import OrdimWarning, __version__

TOPICS = [
    each.name
    for each in pkgutil.iter_modules(benchmarks.__path__)
    if each.name not in ("__main__", "harness")
]
VERDICTS = {True: "met", False: "**missed**", None: ""}


def main(topics: list[str]) -> None:
    if unknown := {name.partition(".")[0] for name in topics} - set(TOPICS):
        sys.exit(f"There is no topic {min(unknown)}. The topics are {', '.join(TOPICS)}.")
    warnings.simplefilter("ignore", OrdimWarning)
    # As an install does, since the commands are timed from the start of Python.
    compileall.compile_dir(ROOT / "src", quiet=1)
    print(
        f"ordim {__version__}, Python {platform.python_version()}, {os.cpu_count()} cores, "
        f"{platform.machine()}\n"
    )
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    for topic, _, function in (name.partition(".") for name in topics or TOPICS):
        module = import_module(f"benchmarks.{topic}")
        for benchmark in [getattr(module, function)] if function else module.BENCHMARKS:
            try:
                for row in benchmark():
                    verdict = VERDICTS[None if row.met is None else bool(row.met)]
                    print(f"| {row.work} | {row.measured} | {row.target} | {verdict} |", flush=True)
            except UnavailableError as error:
                print(
                    f"| {topic}: {benchmark.__name__.replace('_', ' ')} | not run: {error} | | |", flush=True
                )


main(sys.argv[1:])
