"""Writing files so that nothing is lost: they are written aside, and then all take their places or none."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ordim.core.errors import InputError
from ordim.core.signals import before_ending, uninterrupted

UNFINISHED = "ordim-unfinished-"
"""How the name of a folder of files in the making begins. The process's number follows."""

_TRIAL_BYTES = 2**16
_LONGEST_WINDOWS_PATH = 259
_CAUSES = {
    errno.ENOSPC: "the disk is full. Make room, or choose another disk",
    errno.EDQUOT: "your disk quota is used up. Make room, or choose another disk",
    errno.ENAMETOOLONG: "the name is too long. Choose a shorter one",
    errno.EROFS: "the disk is read-only. Choose another",
}


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise if an output is one of the inputs, under any of its names, or lies in a folder that is one."""
    sources = [source for source in inputs if source is not None]
    folders = [source for source in sources if _identity(source) and source.is_dir()]
    parts = [part for folder in folders for part in folder.rglob("*")]
    known = {_identity(source) for source in (*sources, *parts)} - {None}
    for output in outputs:
        around = {_identity(place) for place in (output, *_real(output).parents, _real(output.parent))}
        if holder := next((folder for folder in folders if _identity(folder) in around), None):
            raise InputError(f"{output} is inside {holder}, which is an input. Choose an output outside it.")
        if _identity(output) in known:
            raise InputError(f"{output} is an input, and would be overwritten. Choose another output.")


def check_folder(folder: Path, names: Iterable[str] = ()) -> None:
    """Raise if files of these names could not be written into `folder`, which need not exist yet."""
    real, trial = _real(folder), _Batch()
    with _naming(folder), before_ending(trial.discard):
        nearest = _nearest_folder(folder)
        try:
            copy = trial.stage(nearest) / real.relative_to(nearest)
            copy.mkdir(parents=True, exist_ok=True)
            (copy / "trial").write_bytes(bytes(_TRIAL_BYTES))
            for name in names:
                with _naming(folder / name):
                    (copy / name).touch()
                _check_replaceable(folder / name)
        finally:
            trial.discard()


@contextmanager
def all_or_none() -> Iterator["_Batch"]:
    """Let all the files that are staged in this block take their places together, at its end."""
    if (batch := _batch.get()) is not None:
        yield batch
        return
    batch = _Batch()
    token = _batch.set(batch)
    with before_ending(batch.discard):
        try:
            yield batch
            with uninterrupted():
                batch.commit()
        finally:
            with uninterrupted():
                _batch.reset(token)
                batch.discard()


@contextmanager
def staged_folder(folder: Path, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` once all of them are written."""
    inputs = list(inputs)
    refuse_overwrite([folder], inputs)
    with all_or_none() as batch, _naming(folder):
        stage = batch.stage(folder)
        yield stage
        moves = {folder / name: stage / name for name in files_in(stage)}
        refuse_overwrite(moves, inputs)
        for target, file in moves.items():
            batch.add(file, target)


@contextmanager
def staged_file(path: Path, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only when the writing has succeeded."""
    with all_or_none() as batch:
        if batch.holds(path):
            yield path
            return
        refuse_overwrite([path], inputs)
        _check_replaceable(path)
        with _naming(path):
            file = batch.stage(path.parent) / path.name
            yield file
            batch.add(file, path)


def write_for_editing(contents: Mapping[Path, bytes], inputs: Iterable[Path | None] = ()) -> None:
    """Write files that people go on to edit. One that is there already, and differs, is never replaced."""
    inputs = list(inputs)
    with all_or_none():
        for path, content in contents.items():
            with staged_file(path, inputs) as file:
                if path.exists() and path.stat().st_size and path.read_bytes() != content:
                    raise InputError(
                        f"{path} is there already, with other contents that may be your edits. "
                        "Delete it, or choose another name."
                    )
                file.write_bytes(content)


def files_in(folder: Path) -> list[str]:
    """The paths of a folder's files from there, with forward slashes."""
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


class _Batch:
    """Staged files, and the folders that were made for them."""

    def __init__(self) -> None:
        self._moves: dict[Path, Path] = {}
        self._stages: list[Path] = []
        self._made: list[Path] = []

    def stage(self, folder: Path) -> Path:
        """A new folder within `folder`, whose files get the access rights that they would have there."""
        self._make(folder)
        outer = _real(folder) / f"{UNFINISHED}{os.getpid()}-{secrets.token_hex(2)}"
        inner = outer / secrets.token_hex(6)
        with uninterrupted():
            # Others cannot list it, and so cannot find the files. Mode 700 would do that too, but Windows
            # turns it into a list of rights for the owner alone, which files keep when they move out.
            outer.mkdir(0o711)
            self._stages.append(outer)
        inner.mkdir()
        return inner

    def holds(self, path: Path) -> bool:
        return any(path.is_relative_to(stage) for stage in self._stages)

    def add(self, file: Path, target: Path) -> None:
        _check_replaceable(target)
        real = _real(target)
        if real in self._moves:
            raise InputError(f"Two of the outputs would be written to {target}. Choose another name for one.")
        self._make(real.parent)
        if real.parent.stat().st_dev != file.stat().st_dev:  # A link leads to another disk.
            file = Path(shutil.move(file, self.stage(real.parent) / real.name))
        if real.exists():
            _copy_permissions(real, file)
        self._moves[real] = file

    def commit(self) -> None:
        earlier: dict[Path, Path] = {}
        # The last file is never taken back, so a single one needs no spare.
        for target in filter(Path.exists, list(self._moves)[:-1]):
            with _naming(target):
                earlier[target] = _spare(target, self._moves[target].with_name(secrets.token_hex(6)))
        placed = []
        try:
            for target, file in self._moves.items():
                with _naming(target):
                    file.replace(target)
                placed.append(target)
        except BaseException:
            self._take_back(placed, earlier)
            raise
        self._made.clear()

    def discard(self) -> None:
        for stage in self._stages:
            shutil.rmtree(stage, ignore_errors=True)
        for folder in reversed(self._made):
            with suppress(OSError):
                folder.rmdir()

    def _make(self, folder: Path) -> None:
        real, nearest = _real(folder), _nearest_folder(folder)
        self._made += [path for path in (*reversed(real.parents), real) if nearest in path.parents]
        real.mkdir(parents=True, exist_ok=True)

    def _take_back(self, placed: list[Path], earlier: Mapping[Path, Path]) -> None:
        stuck = []
        for target in placed:
            try:
                if target in earlier:
                    earlier[target].replace(target)
                else:
                    target.unlink()
            except OSError:
                stuck.append(f"{target} (earlier copy: {earlier.get(target, 'none')})")
        if stuck:
            self._stages.clear()
            raise InputError(f"The writing failed, and could not be undone for {', '.join(stuck)}.")


_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    """What all the names of a file share, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network and cloud drives do not number their files.
    return (status.st_dev, status.st_ino) if status.st_ino else _real(path)


def _nearest_folder(folder: Path) -> Path:
    real = _real(folder)
    nearest = next((path for path in (real, *real.parents) if os.path.lexists(path)), None)
    if nearest is None:
        raise InputError(f"Cannot write into {folder}: there is no such drive.")
    if not nearest.is_dir():
        raise InputError(f"Cannot write into {folder}: {nearest} is a file, and a folder is needed.")
    return nearest


def _check_replaceable(path: Path) -> None:
    with _naming(path):
        if path.is_file():
            # This fails for a file that Excel holds open on Windows.
            os.close(os.open(path, os.O_WRONLY))
        elif path.exists():
            raise InputError(f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'not a file'}.")


def _copy_permissions(old: Path, new: Path) -> None:
    """Give the new file the old one's mode, owner, group and access list, as far as the system allows."""
    status = old.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    with suppress(OSError):  # Some disks have no permissions.
        shutil.copystat(old, new)
    os.utime(new)


def _spare(file: Path, spare: Path) -> Path:
    try:
        spare.hardlink_to(file)
    except OSError:
        shutil.copy2(file, spare)
    return spare


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn what stops the writing into an error that names the place and the cause."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {_cause(error, path)}.") from error


def _cause(error: OSError, path: Path) -> str:
    if isinstance(error, PermissionError):
        if _identity(path) and path.is_file():
            return "it is open in another program, such as Excel, or is read-only. Close it, and run again"
        return "there is no permission to write there. Choose another folder"
    if os.name == "nt" and len(str(error.filename)) > _LONGEST_WINDOWS_PATH:
        return _CAUSES[errno.ENAMETOOLONG]
    return _CAUSES.get(error.errno or 0, error.strerror or str(error))
