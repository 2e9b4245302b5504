import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from ordim.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the reference data (../shared) are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def dataset(shared):
    """Read a reference data set by name, such as dataset("bfi")."""
    return lambda name, **options: pd.read_csv(shared / "data" / f"{name}.csv", **options)


@pytest.fixture(scope="session")
def peer_values(shared):
    return json.loads((shared / "data" / "peer_values.json").read_text())


@pytest.fixture(scope="session")
def scale_values(shared):
    return json.loads((shared / "data" / "scale_values.json").read_text())


@pytest.fixture
def bfi(dataset):
    """The 25 items of bfi, with their missing answers."""
    return dataset("bfi").loc[:, "A1":"O5"]


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run the command line in a folder that holds the example."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ordim", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Run(stop.value.code, *capsys.readouterr())

    run("example")
    return run
