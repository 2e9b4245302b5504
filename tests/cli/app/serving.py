"""A running app, and simulated surveys to give it."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.simulated import likert

RUN = "from ordim.cli.main import main; main()"
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
# No word list can order these, which run from low to high.
BIRDS = ["wren", "finch", "robin", "crow", "eagle"]


@dataclass
class App:
    process: subprocess.Popen
    address: str
    temporary: Path

    @property
    def root(self):
        return self.address.partition("?")[0]

    @property
    def key(self):
        return self.address.partition("key=")[2]

    def files(self):
        return [path for path in self.temporary.rglob("*") if path.is_file()]


@contextmanager
def serving(folder, *arguments, program=(sys.executable, "-c", RUN), browser=False, **environment):
    temporary = folder / "temporary"
    temporary.mkdir(exist_ok=True)
    with subprocess.Popen(
        [*program, "app", *["--no-browser"] * (not browser), *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env={**os.environ, "TMPDIR": str(temporary), **environment},
        start_new_session=True,
    ) as process:
        try:
            yield App(process, process.stdout.readline().strip(), temporary)
        finally:
            process.terminate()


def worded(answers=AGREEMENT, n_people=240, seed=0):
    """Simulated codes, and the survey of them in words with an id, a group, an age and weights."""
    codes = likert(n_people, 8, factors=2, seed=seed)
    survey = codes.map(lambda code: answers[int(code) - 1])
    survey.insert(0, "id", range(1001, 1001 + n_people))
    survey["region"] = np.resize(["North", "South, and islands", "Côte d'Or"], n_people)
    survey["age"] = np.resize(np.arange(18, 88), n_people)
    survey["weight"] = np.resize([0.55, 1.45, 0.8, 1.2, 1.05], n_people)
    return codes, survey
