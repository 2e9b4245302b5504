import errno
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ordim import InputError
from ordim.core.files import (
    all_or_none,
    check_folder,
    refuse_overwrite,
    staged_file,
    staged_folder,
    write_for_editing,
)

posix = pytest.mark.skipif(os.name != "posix", reason="Windows has other permissions and signals")


def test_an_interrupted_write_leaves_the_earlier_files_whole(tmp_path):
    (tmp_path / "a.txt").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as stage:
        (stage / "a.txt").write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "earlier")]


def test_an_input_is_not_overwritten_under_another_name(tmp_path):
    survey, link = tmp_path / "survey.csv", tmp_path / "link.csv"
    survey.write_text("answers")
    link.symlink_to(survey)
    with pytest.raises(InputError, match="is an input"), staged_file(survey, [link]) as path:
        path.write_text("scores")
    assert survey.read_text() == "answers"


def test_a_file_in_the_place_of_a_folder_is_refused(tmp_path):
    (tmp_path / "out").touch()
    check_folder(tmp_path / "new" / "deeper")
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "out" / "deeper")


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_text() for p in folder.rglob("*")}


def write_new(folder, *names):
    with staged_folder(folder) as stage:
        for name in names:
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text("new")


@pytest.mark.parametrize("name", ["panel/part.0", "panel/new", "panel/deep/er/new", "link/new", "outside"])
def test_nothing_is_written_into_a_folder_that_is_an_input(name, tmp_path):
    panel = tmp_path / "panel"
    panel.mkdir()
    (panel / "part.0").write_text("answers")
    (tmp_path / "outside").write_text("answers")
    (panel / "part.1").symlink_to(tmp_path / "outside")
    (tmp_path / "link").symlink_to(panel)
    for staged in (staged_file, staged_folder):
        with pytest.raises(InputError, match="is an input"), staged(tmp_path / name, [panel]):
            pass
    assert contents(panel) == {"part.0": "answers", "part.1": "answers"}


@pytest.mark.parametrize("locked", ["a", "m", "z", "apart"])
def test_a_locked_file_leaves_all_the_others_as_they_were(locked, tmp_path, monkeypatch):
    for name in ("a", "m", "z", "apart"):
        (tmp_path / name).write_text("old")
    before, replace = contents(tmp_path), Path.replace

    def unless_locked(source, target):
        if tmp_path / locked in (source, target):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_locked)
    with pytest.raises(InputError, match=f"{locked}: it is open in another program"), all_or_none():
        write_new(tmp_path, "a", "b", "c/d", "m", "z")
        with staged_file(tmp_path / "apart") as file:
            file.write_text("new")
    assert contents(tmp_path) == before


def test_a_file_that_cannot_be_opened_is_refused_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "scores.csv").write_text("old")
    os_open = os.open

    def unless_locked(path, *args, **options):
        if path == tmp_path / "scores.csv":
            raise PermissionError(errno.EACCES, "Permission denied")
        return os_open(path, *args, **options)

    monkeypatch.setattr(os, "open", unless_locked)
    check_folder(tmp_path, ["report.html"])
    with pytest.raises(InputError, match="open in another program"):
        check_folder(tmp_path, ["scores.csv"])
    assert contents(tmp_path) == {"scores.csv": "old"}


@posix
def test_permissions_and_links_are_kept(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "elsewhere").touch(0o640)
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "usual").touch()
    write_new(tmp_path, "private", "link", "new")
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert (modes["private"], modes["elsewhere"], modes["new"]) == (0o600, 0o640, modes["usual"])
    assert (tmp_path / "link").is_symlink() and (tmp_path / "elsewhere").read_text() == "new"


@posix
def test_files_are_staged_out_of_sight_but_in_no_folder_of_mode_700(tmp_path):
    with staged_folder(tmp_path) as stage:
        modes = [path.stat().st_mode & 0o777 for path in (stage.parent, stage)]
    assert 0o700 not in modes and not modes[0] & 0o044


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_a_signal_leaves_all_the_new_files_or_none(name, moment, tmp_path):
    program = f"""
import pathlib, signal, sys
from ordim.core.files import staged_folder
signal.signal(signal.{name}, signal.SIG_DFL)
replace = pathlib.Path.replace
pathlib.Path.replace = lambda *paths: (replace(*paths), signal.raise_signal(signal.{name}))
with staged_folder(pathlib.Path(sys.argv[1])) as stage:
    (stage / "a").write_text("new")
    if {moment == "writing"}:
        signal.raise_signal(signal.{name})
    (stage / "b").write_text("new")
"""
    (tmp_path / "a").write_text("old")
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == -getattr(signal, name)
    assert contents(tmp_path) == ({"a": "old"} if moment == "writing" else {"a": "new", "b": "new"})


def test_signal_handlers_are_put_back_and_other_threads_can_write(tmp_path):
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    write_new(tmp_path, "a")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_new, tmp_path, "b").result()
    assert {number: signal.getsignal(number) for number in before} == before
    assert contents(tmp_path) == {"a": "new", "b": "new"}


@pytest.mark.parametrize("path", ["x" * 300, "new/" + "x" * 300, "new/" + "x" * 300 + "/more"])
def test_a_name_that_is_too_long_is_named(path, tmp_path):
    path = tmp_path / path
    refuse_overwrite([path], [path])
    with pytest.raises(InputError, match="too long"):
        check_folder(path.parent, [path.name])
    with pytest.raises(InputError, match="too long"), staged_file(path) as file:
        file.touch()
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("number", "cause"), [(errno.ENOSPC, "disk is full"), (errno.EACCES, "no permission")]
)
def test_a_disk_that_takes_nothing_is_named_before_the_work(number, cause, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.raises(InputError, match=cause):
        check_folder(tmp_path / "out")
    assert not contents(tmp_path)


def test_an_edited_file_is_never_replaced(tmp_path):
    for _ in range(2):
        write_for_editing({tmp_path / "a": b"as written"})
    (tmp_path / "a").write_text("edited")
    with pytest.raises(InputError, match="there already"):
        write_for_editing({tmp_path / "b": b"other", tmp_path / "a": b"as written"})
    assert contents(tmp_path) == {"a": "edited"}
