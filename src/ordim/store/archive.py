"""The container of a model file: a zip archive with a header, a version and a checksum."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from ordim.core.errors import InputError
from ordim.core.files import staged_file
from ordim.core.text import printable
from ordim.core.version import __version__

FORMAT = "ordim model"
FORMAT_VERSION = 2
MOST_BYTES = 2**30
MOST_TEXT_BYTES = 2**26
"""Parsed text takes many times its size in memory, so it has a lower limit than arrays."""

_HEADER = "header.json"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError, OSError)


def damaged(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path} is damaged: {printable(cause)[:200]}. Use another copy, or fit the model again."
    )


def write_archive(path: Path, members: Mapping[str, bytes]) -> None:
    """Write the members so that the same content always gives the same bytes."""
    _check_size({name: len(content) for name, content in members.items()}, "This model")
    if path.suffix != ".ordim" and path.is_file() and path.stat().st_size and not _is_model(path):
        raise InputError(f"{path} is there already, and is not a model. Choose another name.")
    header = {"format": FORMAT, "version": FORMAT_VERSION, "ordim": __version__, "sha256": _checksum(members)}
    with staged_file(path) as stage, zipfile.ZipFile(stage, "w") as archive:
        for name, content in {_HEADER: json.dumps(header, indent=1).encode(), **members}.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, wherever the file is written.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def read_archive(path: Path) -> tuple[int, dict[str, bytes]]:
    """The format version, and the members as they were written, without the header."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if not is_zip:
        raise _foreign(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if _HEADER not in archive.namelist():
                raise _foreign(path)
            _check_size({entry.filename: entry.file_size for entry in archive.infolist()}, str(path))
            version, checksum = _read_header(path, _read_member(archive, _HEADER))
            members = {name: _read_member(archive, name) for name in set(archive.namelist()) - {_HEADER}}
    except InputError:
        raise
    except _ZIP_FAULTS as error:
        raise damaged(path, f"it cannot be unpacked ({error})") from error
    if checksum != _checksum(members):
        raise damaged(path, "its content has changed since it was saved")
    return version, members


def _is_model(path: Path) -> bool:
    try:
        read_archive(path)
    except InputError:
        return False
    return True


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(entry) as member:
        # With a size given, no more is inflated than the archive admits to.
        return member.read(entry.file_size)


def _read_header(path: Path, content: bytes) -> tuple[int, object]:
    """The format version and the checksum, from a header of a format that this release reads."""
    header = json.loads(content)
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    version = header.get("version")
    if not isinstance(version, int) or version < 1:
        raise damaged(path, f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by a newer ordim ({printable(header.get('ordim'))[:20]}), in format version "
            f"{version}. This one reads up to version {FORMAT_VERSION}. Upgrade ordim."
        )
    return version, header.get("sha256")


def _foreign(path: Path) -> InputError:
    return InputError(f"{path} is not an ordim model. `ordim fit` writes one, as model.ordim.")


def _check_size(sizes: Mapping[str, int], subject: str) -> None:
    text = sum(size for name, size in sizes.items() if not name.endswith(".npy"))
    for size, most, what in ((text, MOST_TEXT_BYTES, "text"), (sum(sizes.values()), MOST_BYTES, "data")):
        if size > most:
            raise InputError(
                f"{subject} is too large: it has {size / 2**20:,.0f} MB of {what}, and a model file holds "
                f"at most {most / 2**20:,.0f} MB."
            )


def _checksum(members: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(f"{name}\n{len(members[name])}\n".encode())
        digest.update(members[name])
    return digest.hexdigest()
