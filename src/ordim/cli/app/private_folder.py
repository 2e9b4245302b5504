"""The folder for uploads and results, which only its owner can open and which goes with the app."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from ordim.core.signals import uninterrupted
from ordim.core.text import file_stem


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield the folder, which also takes this process's temporary files."""
    # Containers may share the folder of temporary files, and each numbers its own processes.
    prefix, before = f"ordim-app-{file_stem(socket.gethostname())[:12]}-", tempfile.gettempdir()
    for earlier in Path(before).glob(f"{prefix}*-*"):
        owner = earlier.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            remove(earlier)
    folder = tempfile.tempdir = tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-")
    try:
        yield Path(folder)
    finally:
        tempfile.tempdir = before
        remove(Path(folder))


def remove(folder: Path) -> None:
    with uninterrupted():
        shutil.rmtree(folder, ignore_errors=True)
