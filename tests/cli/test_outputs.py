from pathlib import Path

import pandas as pd
import pytest

from tests.simulated import likert

COMPARE = ("compare", "--methods", "pca", "--dimensions", 1, "--jobs", 1)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("-o", "panel/out"), "inside panel"),
        (("-o", "panel"), "inside panel"),
        (("-o", "out", "--scores", "panel/part.0.parquet"), "inside panel"),
        (("-o", "x" * 300), "too long"),
        (("-o", "out", "--scores", "x" * 300 + ".csv"), "too long"),
    ],
)
def test_an_impossible_output_is_refused_before_the_work(arguments, cause, command):
    Path("panel").mkdir()
    likert(60, 5, 1).to_parquet("panel/part.0.parquet")
    before = contents()
    run = command(*COMPARE, "panel", *arguments)
    assert run.status == 2 and cause in run.err and len(run.err.splitlines()) == 1
    assert contents() == before


def test_an_edited_codebook_or_example_is_not_written_over(command):
    write = ("inspect", "example.csv", "--write-codebook", "mine.toml")
    assert command(*write).status == command(*write).status == 0
    for name in ("mine.toml", "example.toml"):
        Path(name).write_text(Path(name).read_text() + "# An hour of edits.\n")
    before = contents()
    for run in (command(*write), command("example")):
        assert run.status == 2 and "there already" in run.err
    assert contents() == before


def test_ids_come_back_in_both_files_and_a_stale_model_is_named(command):
    ids = [f"{k // 20 + 1}.{k % 20 + 1}" for k in range(60)]
    likert(60, 5, 1).assign(id=ids).to_csv("survey.csv", index=False)
    Path("out").mkdir()
    Path("out/model.ordim").write_text("earlier")
    run = command(*COMPARE, "survey.csv", "-o", "out", "--scores", "out/all.csv")
    assert "earlier run, and no part of this report: model.ordim." in run.err
    for name in ("scores.csv", "all.csv"):
        assert list(pd.read_csv(f"out/{name}", dtype=str)["id"]) == ids


def test_a_scores_file_that_is_locked_late_leaves_the_folder_as_it_was(command, monkeypatch):
    run = (*COMPARE, "example.csv", "-o", "out", "--scores", "all.xlsx")
    assert command(*run).status == 0
    before, replace = contents(), Path.replace

    def unless_locked(source, target):
        if Path(target).name == "all.xlsx":
            raise PermissionError("Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_locked)
    again = command(*run, "--seed", 1)
    assert again.status == 2 and "open in another program" in again.err
    assert contents() == before
