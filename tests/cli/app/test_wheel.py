import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

from tests.cli.app.serving import serving

ROOT = Path(__file__).resolve().parents[3]
FROM_THE_WHEEL = """
import sys, ordim
assert ordim.__file__.startswith(sys.path[1]), ordim.__file__
from ordim.cli.main import main; main()
"""


def test_it_runs_from_a_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*-py3-none-any.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    program = (sys.executable, "-c", FROM_THE_WHEEL)
    with (
        serving(tmp_path, program=program, PYTHONPATH=str(tmp_path / "installed")) as app,
        httpx.Client(base_url=app.root, follow_redirects=True, trust_env=False, timeout=120) as client,
    ):
        client.get(app.address)
        assert [client.get(f"/static/app.{kind}").status_code for kind in ("css", "js")] == [200, 200]
        client.post(f"{client.post('/example').url}jobs/describe")
        while not client.get("/runs/1/progress").json()["over"]:
            pass
        assert "dishonest – honest" in client.get("/runs/1/report.html").text
        assert client.get("/runs/1/files/report-1.docx").content.startswith(b"PK")
