"""The method that the architecture page adds needs nothing but what the page shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ordim

PAGE = Path(__file__).resolve().parents[1] / "docs" / "architecture.md"
PROGRAM = """
import json, pandas, ordim
from ordim.cli.main import app

def run(*words):
    app(list(words), standalone_mode=False)

run("example")
run("fit", "run-means", "example.csv", "--dimensions", "3", "--shrink", "1", "--by", "group", "-o", "fit")
run("score", "fit/model.ordim", "example.csv", "-o", "scored.csv")
run("compare", "example.csv", "--methods", "run-means,pca", "--center", "respondent", "-o", "compared")
model = ordim.load("fit/model.ordim")
assert type(model) is ordim.RunMeans and model.shrink == 1 and "RunMeans" in ordim.__all__
assert pandas.read_csv("scored.csv")["run_means_3"].equals(pandas.read_csv("fit/scores.csv")["run_means_3"])
assert pandas.read_csv("compared/comparison.csv")["recovery"].count() == 2
assert "Likert, 1932" in json.dumps(json.load(open("fit/results.json", encoding="utf-8")))
"""


def test_a_method_costs_one_estimator_and_one_row(tmp_path):
    shutil.copytree(Path(ordim.__file__).parent, tmp_path / "ordim")
    blocks = re.findall(r"^```py\n# (\S+)\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.M | re.S)
    assert len(blocks) == 3
    for name, code in blocks:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(code)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
