"""Who is refused, where uploads lie, and what is left afterwards."""

import http.client
import os
import signal
import stat
import sys
import time
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.cli.app.serving import serving, worded

CSV = worded()[1].to_csv(index=False).encode()


def get(address, **options):
    return httpx.get(address, trust_env=False, timeout=120, **options)


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It did not happen.")


def test_it_listens_on_the_loopback_address_alone(app):
    processes = [psutil.Process(app.process.pid), *psutil.Process(app.process.pid).children(recursive=True)]
    listening = []
    for each in processes:
        with suppress(psutil.NoSuchProcess):  # A library may start a short-lived program as it loads.
            listening += [c.laddr for c in each.net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(app.address).port)]


@pytest.mark.parametrize("path", ["", "static/app.js", "runs/1/", "runs/1/report.html", "nowhere"])
def test_every_request_needs_the_key(app, path):
    cookie = {"cookie": f"ordim-{urlsplit(app.address).port}={app.key[:-1]}"}
    for answer in (
        get(app.root + path),
        get(f"{app.root}{path}?key=é"),
        get(app.root + path, headers=cookie),
    ):
        assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)
        assert "lacks ordim's key" in answer.text
    assert httpx.post(f"{app.root}stop?key=", trust_env=False).status_code == 403


def test_the_key_sets_a_cookie_that_scripts_and_other_sites_do_not_get(app, client):
    first = get(app.address)
    assert first.status_code == client.get("/").status_code == 200
    assert {"HttpOnly", "SameSite=Strict"} <= set(first.headers["set-cookie"].split("; "))
    assert first.headers["cache-control"] == "no-store"
    assert "frame-ancestors 'none'" in first.headers["content-security-policy"]
    assert all(words in first.text for words in ("deleted", "private folder", "1 GB"))
    assert app.key not in first.text


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "survey.example:PORT"},
        {"host": "localhost.example:PORT"},
        {"host": "127.0.0.1:1"},
        {"origin": "http://survey.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_other_hosts_and_sites_are_refused_even_with_the_key(app, client, headers):
    own = {name: text.replace("PORT", str(urlsplit(app.address).port)) for name, text in headers.items()}
    assert client.get(app.address, headers=own).status_code == 403
    assert client.post(f"/example?key={app.key}", headers=own).status_code == 403


@pytest.mark.parametrize(
    "name", ["../../marked.csv", "..\\marked.csv", "/marked.csv", "marked" * 90, "a.marked"]
)
def test_an_uploads_name_never_becomes_a_path(app, client, name):
    answer = client.post("/files", files={"survey": (name, CSV)})
    assert (answer.status_code, "8 of 8 ticked" in answer.text.replace("</span>", "")) == (200, True)
    assert list(app.temporary.parent.rglob("*marked*")) == []
    (folder,) = app.temporary.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_download_is_only_ever_one_of_a_runs_files(client):
    reading = client.post("/example").url
    run = client.post(f"{reading}jobs/describe", data={"figures": "none"}).url
    until(lambda: client.get(f"{run}progress").json()["over"])
    number = run.path.split("/")[2]
    assert client.get(f"{run}files/tables-{number}.xlsx").content.startswith(b"PK")
    for name in ("..%2Fcodebook.toml", "results.json", "%2E%2E"):
        assert client.get(f"{run}files/{name}").status_code == 404


def test_an_upload_past_the_limit_is_refused_before_it_is_read(app):
    connection = http.client.HTTPConnection(urlsplit(app.address).netloc, timeout=60)
    connection.request("POST", f"/files?key={app.key}", headers={"content-length": "2000000000"})
    answer = connection.getresponse()
    assert (answer.status, b"limit of 1 GB" in answer.read()) == (413, True)
    connection.close()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "it is empty"), (b"PK\x03\x04 cut", "not a whole"), (b"$FL2" + bytes(300), "Cannot read bad.sav")],
)
def test_a_bad_file_is_named_with_its_cause(app, client, contents, cause):
    answer = client.post("/files", files={"survey": ("bad.sav", contents)})
    assert (answer.status_code, cause in answer.text, str(app.temporary) in answer.text) == (400, True, False)


def test_the_app_outlives_its_workers(app, client):
    client.post("/example")
    for worker in psutil.Process(app.process.pid).children():
        if "spawn_main" in " ".join(worker.cmdline()):
            worker.kill()
            until(lambda own=worker: own.status() == psutil.STATUS_ZOMBIE and own.num_threads() == 1)
    assert client.post("/example").status_code == 200


@pytest.mark.parametrize("end", ["button", "ctrl-c", "closed terminal", "terminated", "killed"])
def test_nothing_is_left_when_it_stops(tmp_path, end):
    with (
        serving(tmp_path) as app,
        httpx.Client(follow_redirects=True, trust_env=False, timeout=120) as client,
    ):
        reading = client.post(f"{app.root}files?key={app.key}", files={"survey": ("a.csv", CSV)}).url
        client.post(reading.join("jobs/compare"))
        workers = psutil.Process(app.process.pid).children()
        assert app.files()
        {
            "button": lambda: client.post(f"{app.root}stop"),
            "ctrl-c": lambda: os.killpg(app.process.pid, signal.SIGINT),
            "closed terminal": lambda: os.killpg(app.process.pid, signal.SIGHUP),
            "terminated": app.process.terminate,
            "killed": app.process.kill,
        }[end]()
        assert app.process.stdout.read() == ""
        app.process.wait(60)
        until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))
        assert list(app.temporary.iterdir()) == []


def test_the_next_start_clears_what_a_crash_left_and_opens_the_given_file(tmp_path):
    (tmp_path / "mine.csv").write_bytes(CSV)
    with serving(tmp_path) as crashed:
        os.killpg(crashed.process.pid, signal.SIGKILL)
    (left,) = crashed.temporary.iterdir()
    opener = tmp_path / "opener"
    opener.write_text(f"#!{sys.executable}\nimport sys; open('opened', 'w').write(sys.argv[1])")
    opener.chmod(0o700)
    with serving(tmp_path, "mine.csv", browser=True, BROWSER=str(opener)) as app:
        assert not left.exists()
        page = get(app.address, follow_redirects=True)
        assert "<strong>mine.csv</strong>: 240 rows" in page.text
        until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
        once = (tmp_path / "opened").read_text()
        assert app.key not in once
        assert [get(once).status_code for _ in range(2)] == [303, 403]
        (tmp_path / "mine.csv").write_bytes(CSV[:5000])
        assert "mine.csv has changed since it was opened" in get(page.url.copy_set_param("key", app.key)).text
    assert (tmp_path / "mine.csv").exists()


def test_a_taken_port_and_an_absent_file_are_told(app, command):
    taken = command("app", "--no-browser", "--port", urlsplit(app.address).port)
    assert (taken.status, "Cannot listen on port" in taken.err) == (2, True)
    assert "there is no such file" in command("app", "--no-browser", "absent.csv").err
