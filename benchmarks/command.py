"""The whole command, from the start of Python to the written report."""

import os
import tempfile
import timeit
from functools import cache, partial
from importlib.resources import files

import ordim
from benchmarks.harness import DATA, Row, Run, dataset, run_alone
from benchmarks.latent import polca_seconds, stepmix_seconds

EXAMPLE = files("ordim") / "data" / "example.csv"
COMMAND = "from ordim.cli.main import main; main()"
IMPORTS = (
    "import chardet, clevercsv, jinja2, joblib, matplotlib.pyplot, numba, numpy, pandas, pyarrow, "
    "pyreadstat, python_calamine, rich, scipy.optimize, scipy.stats, sklearn.base, threadpoolctl, typer, "
    "xlsxwriter"
)


def compare(*arguments: object, **environment: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        return run_alone(COMMAND, "compare", *arguments, "-o", folder, environment=os.environ | environment)


@cache
def on_bfi() -> Run:
    dataset("bfi")
    return min(compare(DATA / "bfi.csv", "--items", "A1:O5") for _ in range(3))


def small_surveys() -> list[Row]:
    imports = min(run_alone(IMPORTS) for _ in range(5)).seconds
    warm = min(compare(EXAMPLE) for _ in range(4)).seconds
    with tempfile.TemporaryDirectory() as empty:
        added = compare(EXAMPLE, NUMBA_CACHE_DIR=empty).seconds - warm
    help_time = min(run_alone(COMMAND, "--help") for _ in range(3)).seconds
    return [
        Row("Importing the dependencies", f"{imports:.2f} s"),
        Row("ordim --help", f"{help_time:.2f} s"),
        Row(
            "compare on the example",
            f"{warm:.2f} s; {warm / imports:.1f} imports",
            "at most 4",
            warm <= 4 * imports,
        ),
        Row(
            "What the first run adds",
            f"{added:.1f} s; {added / imports:.1f} imports",
            "at most 15",
            added <= 15 * imports,
        ),
    ]


def bfi_against_polca() -> list[Row]:
    theirs, ours = polca_seconds(), on_bfi().seconds
    measured = f"{ours:.1f} s; poLCA's one fit {theirs:.1f} s; {ours / theirs:.2f} of it"
    return [Row("compare on bfi, all 15 methods", measured, "at most 1.5", ours <= 1.5 * theirs)]


def bfi_against_stepmix() -> list[Row]:
    theirs, ours = stepmix_seconds(), on_bfi()
    measured = f"{ours.seconds:.1f} s and {ours.gigabytes:.2f} GB; StepMix's one fit {theirs:.1f} s"
    return [
        Row(
            "compare on bfi, all 15 methods",
            measured,
            "less time, under 1.5 GB",
            ours.seconds < theirs and ours.gigabytes < 1.5,
        )
    ]


def writing() -> list[Row]:
    """What the files take, once the job is done and the libraries are loaded."""
    survey, rows = ordim.read_survey(dataset("bfi"), items="A1:O5"), []
    results = {"compare": ordim.compare(survey), "fit catpca": ordim.fit("catpca", survey)}
    for name, result in results.items():
        times = []
        for options in ({"figures": "none"}, {"figures": "svg,pdf,png"}, {"office": True}):
            with tempfile.TemporaryDirectory() as folder:
                times.append(min(timeit.repeat(partial(result.write, folder, **options), number=1, repeat=3)))
        measured = "{:.1f} s; with figures {:.1f} s; with Word and Excel too {:.1f} s".format(*times)
        rows.append(Row(f"Writing the files of {name} on bfi", measured))
    return rows


BENCHMARKS = [small_surveys, writing, bfi_against_polca, bfi_against_stepmix]
