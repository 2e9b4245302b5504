"""Unpacking the one export in a zip archive or in a compressed file."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ordim.core.cancelling import checkpoint
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.text import listed
from ordim.survey.formats.choosing import named

MAX_UNPACKED_BYTES = 2_000_000_000
COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_DOCUMENT = re.compile(r"read.?me|code.?book|data.?dictionary|^(licen[cs]e|citation|changelog)\b", re.I)
_BLOCK = 1 << 20


def is_workbook(path: Path) -> bool:
    """Whether a zip archive has the parts of an Excel or OpenDocument file."""
    with _refusing_damage("zip archive"), zipfile.ZipFile(path) as archive:
        return not {"[Content_Types].xml", "META-INF/manifest.xml"}.isdisjoint(archive.namelist())


def check_unpacked_size(n_bytes: int, remedy: str) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. {remedy}")


def unzip(
    path: Path, folder: Path, suffixes: Collection[str], sheet: str | int | None
) -> tuple[Path, str | int | None, list[Note]]:
    """Put an archive's data file into `folder`. Gives that file, `sheet` unless it chose it, and a note."""
    with _refusing_damage("zip archive"), zipfile.ZipFile(path) as archive:
        parts = _visible_parts(archive)
        tables = [name for name in parts if data_suffix(name) in suffixes]
        name, sheet = _chosen(tables, list(parts), sheet)
        # The names in an archive are not trusted as paths.
        target = folder / f"survey{data_suffix(name)}"
        wanted = {target: parts[name]}
        for catalogue in ("formats.sas7bcat", f"{PurePosixPath(name).stem}.sas7bcat"):
            if (beside := str(PurePosixPath(name).with_name(catalogue))) in parts:
                wanted[folder / "formats.sas7bcat"] = parts[beside]
        for file, part in wanted.items():
            if part.flag_bits & 1:
                raise InputError("it is locked with a password. Unpack it first.")
            check_unpacked_size(part.file_size, "Unpack it first.")
            with archive.open(part) as source:
                _copy(source, file)
    others = listed(repr(other) for other in tables if other != name)
    note = Note("file-chosen", f"Read {name!r} from the archive, and not {others}.")
    return target, sheet, [note] if others else []


def archived_sizes(path: Path, suffixes: Collection[str]) -> dict[str, int]:
    """The data files of a zip archive, with their bytes."""
    with _refusing_damage("zip archive"), zipfile.ZipFile(path) as archive:
        parts = _visible_parts(archive)
    tables = [name for name in parts if data_suffix(name) in suffixes]
    return {name: parts[name].file_size for name in _without_documents(tables)}


def decompress(path: Path, folder: Path) -> Path:
    """Put the contents of a gzip, bzip2 or xz file into `folder`."""
    with path.open("rb") as file:
        start = file.read(16)
    opener = next(opener for signature, opener in COMPRESSIONS.items() if re.match(signature, start))
    target = folder / f"contents{data_suffix(path.name)}"
    with _refusing_damage("compressed file"), opener(path) as source:
        _copy(source, target)
    return target


def _visible_parts(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    parts = {part.filename.replace("\\", "/"): part for part in archive.infolist() if not part.is_dir()}
    return {
        name: part for name, part in parts.items() if not re.search(r"(^|/)(\.[^./]|~\$|__MACOSX/)", name)
    }


def _without_documents(tables: list[str]) -> list[str]:
    return [name for name in tables if not _DOCUMENT.search(PurePosixPath(name).name)] or tables


def _chosen(tables: list[str], visible: list[str], sheet: str | int | None) -> tuple[str, str | int | None]:
    if not tables:
        held = f", only {listed(map(repr, visible))}" if visible else ""
        raise InputError(f"the archive holds no data file{held}. Unpack it, and name the survey's file.")
    data = _without_documents(tables)
    if sheet is not None and (len(data) > 1 or sheet in tables):
        by_last_part = [name for name in tables if PurePosixPath(name).name == sheet and sheet not in tables]
        names = tables if sheet in tables else data
        return by_last_part[0] if len(by_last_part) == 1 else named(names, sheet, "data file"), None
    if len(data) > 1:
        files = listed((f"{k} {name!r}" for k, name in enumerate(data, 1)), 20)
        raise InputError(f"the archive holds several data files: {files}. Choose one with `sheet`.")
    return data[0], sheet


def data_suffix(name: str) -> str:
    """The suffix that says what a file holds: .csv for both a.csv and a.csv.gz."""
    file = PurePosixPath(name.lower())
    return PurePosixPath(file.stem).suffix if file.suffix in _COMPRESSED_SUFFIXES else file.suffix


def _copy(source: IO[bytes], target: Path) -> None:
    # A compressed stream does not state its size, so it is counted as it comes.
    with target.open("wb") as file:
        while block := source.read(_BLOCK):
            checkpoint()
            check_unpacked_size(file.tell() + len(block), "Unpack it first.")
            file.write(block)


@contextmanager
def _refusing_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise InputError(f"it is packed in a way that is not read ({error}). Unpack it first.") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, OSError) as error:
        if getattr(error, "errno", None):  # The system's own errors, such as a full disk.
            raise
        raise InputError(f"it is not a whole {kind} ({error}). Download or export it again.") from error
