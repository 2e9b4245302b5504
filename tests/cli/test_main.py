import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.core

RUN = "from ordim.cli.main import main; main()"
COMMANDS = ["compare", "inspect", "fit", "shorten", "score", "simulate", "example", "fit catpca", "fit lca"]


@pytest.mark.parametrize("words", ["", *COMMANDS])
def test_help_imports_no_numerical_library(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", RUN, *words.split(), "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "scipy", "sklearn", "numba", "matplotlib"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare absent.csv -o out", "absent.csv"),
        ("compare example.csv --items q1,q99 -o out", "q99"),
        ("compare example.csv --dimensions 25 -o out", "Too many dimensions"),
        ("compare example.csv --dimensions 8:1 -o out", "--dimensions"),
        ("compare example.csv --where id<1004 -o out", "Too few respondents"),
        ("compare example.csv --methods tsne -o out", "tsne"),
        ("compare example.csv -o example.toml", "is a file"),
        ("compare example.csv -o out --scores example.csv", "is an input"),
        ("compare example.csv -o out --scores out/scores.csv", "own files"),
        ("compare example.csv -o out --scores scores.docx", "docx"),
        ("fit pca example.csv --dimensions 1:3 -o out", "ordim compare --methods pca"),
        ("fit catpca example.csv --level q99=nominal -o out", "q99"),
        ("fit lca example.csv --classes 2 --dimensions 2 -o out", "not both"),
        ("fit proxscal example.csv --dissimilarity precomputed --by group -o out", "--by"),
        ("fit pca example.csv --by group --by age -o out", "--by is given 2 times"),
        ("compare example.csv --where age>30 --where group=A -o out", "--where is given 2 times"),
        ("fit lca example.csv --covariates age --covariates group -o out", "as one list with commas"),
        pytest.param(f"compare {'x' * 300}.csv -o out", "too long", id="a long name of an input"),
        pytest.param(f"compare example.csv -o {'x' * 300}", "too long", id="a long name of an output"),
        ("shorten example.csv --keep 24 -o out", "23"),
        ("score example.csv example.csv -o new.csv", "model"),
        ("simulate --respondents many -o out", "--respondents"),
    ],
)
def test_a_problem_in_the_input_gets_a_line_and_status_2(command, line, cause):
    before = Path("example.csv").read_bytes()
    run = command(*line.split())
    assert run.status == 2
    assert run.err.splitlines()[-1].startswith("Error: ")
    assert cause in run.err.splitlines()[-1]
    assert not run.out
    assert sorted(path.name for path in Path().iterdir()) == ["example.csv", "example.toml"]
    assert Path("example.csv").read_bytes() == before


def test_the_table_goes_to_standard_output_and_progress_to_standard_error(command):
    run = command("compare", "example.csv", "--methods", "pca,lca", "-o", "out")
    assert run.status == 0
    assert [line.split()[:2] for line in run.out.splitlines()[1:4]] == [
        ["method", "verdict"],
        ["pca", "best"],
        ["lca", "behind"],
    ]
    assert "Fitting" in run.err
    assert "Fitting" not in run.out
    assert Path("out/scores.csv").read_text(encoding="utf-8-sig").splitlines()[1].startswith("1001,")


def test_on_windows_a_pattern_of_items_is_not_taken_for_files(command, monkeypatch):
    Path("questionnaire.txt").touch()
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    run = command("fit", "pca", "example.csv", "--items", "q*", "--dimensions", 2, "-o", "out")
    assert "to 24 items" in run.out


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit of Linux")
def test_too_low_a_limit_on_memory_is_named_before_a_library_crashes_on_it(command):
    program = f"import resource; resource.setrlimit(resource.RLIMIT_AS, (6 * 10**8,) * 2); {RUN}"
    arguments = [sys.executable, "-c", program, "compare", "example.csv", "-o", "out"]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1 and "ulimit -v" in done.stderr


def test_memory_that_runs_out_during_the_work_gets_a_line(command, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr("ordim.api.fitting.fit", exhausted)
    run = command("fit", "pca", "example.csv", "-o", "out")
    assert run.status == 2 and "Error: The memory ran out." in run.err


def test_an_edited_example_is_not_replaced(command):
    Path("example.toml").write_text("my own")
    assert command("example").status == 2
    assert Path("example.toml").read_text() == "my own"


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_work_and_leaves_earlier_output_whole(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    # A background job inherits an ignored SIGINT.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {RUN}"
    arguments = [sys.executable, "-c", program, "simulate", "--runs", "1000", "-o", tmp_path]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        assert "Simulating" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in rest
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "earlier")]
