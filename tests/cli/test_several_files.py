"""Every command that takes a survey takes several files."""

import json

import numpy as np
import pandas as pd
import pytest

import ordim
from tests.simulated import likert


@pytest.fixture
def files(command):
    for seed, name in enumerate(("north", "south")):
        likert(60, 6, 2, seed=seed).set_axis(range(1, 61)).rename_axis("id").to_csv(f"{name}.csv")
    return "north.csv", "south.csv"


def test_inspect(command, files):
    assert json.loads(command("inspect", *files, "--json").out)["n_rows"] == 120
    assert command("inspect", *files).out.startswith("north.csv and south.csv: 120 rows")


def test_fit_by_file_and_score(command, files):
    run = command("fit", "pca", *files, "--dimensions", 2, "--by", "file", "-o", "out")
    assert run.status == 0 and "south" in run.out
    scores = pd.read_csv("out/scores.csv")
    assert list(scores) == ["id", "file", "pca_1", "pca_2"] and list(scores.iloc[60, :2]) == [1, "south"]
    assert command("score", "out/model.ordim", *files[::-1], "-o", "again.csv").status == 0
    np.testing.assert_allclose(pd.read_csv("again.csv")["pca_1"][:60], scores["pca_1"][60:], atol=1e-8)
    np.testing.assert_allclose(
        ordim.load("out/model.ordim").transform(list(files)), scores.iloc[:, 2:], atol=1e-8
    )
    assert command("score", "out/model.ordim", *files, "-o", files[1]).status == 2


def test_compare_and_shorten(command, files):
    where = ("--where", "file = south")
    assert command("compare", *files, "--methods", "pca", "--dimensions", 2, *where, "-o", "out").status == 0
    assert pd.read_csv("out/scores.csv").dropna()["file"].unique().tolist() == ["south"]
    assert command("shorten", *files, "--keep", 4, "-o", "short").status == 0


def test_no_input_is_overwritten(command, files):
    for arguments in (
        ("fit", "pca", *files, "-o", "out", "--scores", files[1]),
        ("compare", *files, "-o", "out", "--scores", files[1]),
        ("inspect", *files, "--write-codebook", files[1]),
    ):
        assert "south.csv is an input" in command(*arguments).err
    with pytest.raises(ordim.InputError, match="is an input"):
        ordim.fit("pca", ordim.read_survey(files), 2).write_scores(files[1])


def test_a_matrix_is_one_file(command, files):
    assert (
        "takes one file"
        in command("fit", "proxscal", *files, "--dissimilarity", "precomputed", "-o", "o").err
    )
