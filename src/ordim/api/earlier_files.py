"""What a folder holds from before a job writes into it: files that were edited, and files that go stale."""

import hashlib
import json
import re
import shutil
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path

import psutil

from ordim.core.files import UNFINISHED, files_in
from ordim.core.notes import Note, caution
from ordim.core.text import listed
from ordim.methods import METHODS

_BESIDE_THE_REPORT = (
    "model.ordim",
    "scores.csv",
    "comparison.csv",
    "simulation.csv",
    "runs.csv",
    "scales.csv",
    "items.csv",
    "segments.csv",
    "typing.ordim",
    "typing.xlsx",
    "answers.csv",
    "shares.csv",
    "report.docx",
    "tables.xlsx",
)
_JOBS = (*METHODS, "compare", "describe", "scales", "segment", "shorten", "simulate")
_TABLE_OR_FIGURE = re.compile(rf"(?:{'|'.join(_JOBS)})-[^.]+\.(?:csv|svg|pdf|png)")
_STAGE = re.compile(rf"{UNFINISHED}(\d{{1,9}})-\w+|\.ordim-\w{{8}}")


def checksums(folder: Path) -> dict[str, str]:
    return {name: _checksum(folder / name) for name in files_in(folder)}


def keep_edited(folder: Path, stage: Path) -> list[Note]:
    """Copy into `stage`, under new names, the files that it would replace and that are somebody's work."""
    written = _as_written(folder)
    kept = {}
    for name in files_in(stage):
        old = folder / name
        # A codebook that the last run read is not among those that it wrote.
        is_stale = written is not None and name not in written and old.suffix != ".toml"
        if not old.is_file() or not old.stat().st_size or is_stale:
            continue
        found = _checksum(old)
        if found != (written or {}).get(name) and found != _checksum(stage / name):
            names = (Path(name).with_suffix(f".kept-{k}{old.suffix}") for k in count(1))
            kept[name] = next(new for new in names if not (folder / new).exists())
            shutil.copy2(old, stage / kept[name])
    return [
        Note("kept-file", f"{folder / name} was not as ordim had written it, so it is kept as {new.name}.")
        for name, new in kept.items()
    ]


def stale_notes(folder: Path, written: Collection[Path]) -> list[Note]:
    """Notes that name ordim's files in `folder` which are not among those just written."""
    ours = [folder / name for name in _BESIDE_THE_REPORT] + [
        file
        for part in ("tables", "figures")
        for file in sorted((folder / part).glob("*"))
        if _TABLE_OR_FIGURE.fullmatch(file.name)
    ]
    new = {path.resolve() for path in written}
    stale = [
        file.relative_to(folder).as_posix() for file in ours if file.is_file() and file.resolve() not in new
    ]
    text = f"Left in {folder} from an earlier run, and no part of this report: {listed(stale, 40)}."
    notes = [Note("stale-files", f"{text} Delete what you do not need.")] if stale else []
    stages = [match for path in sorted(folder.glob("*")) if (match := _STAGE.fullmatch(path.name))]
    if dead := [match[0] for match in stages if not (match[1] and psutil.pid_exists(int(match[1])))]:
        text = f"A run that was killed left {listed(dead)} in {folder}. It may hold answers: delete it."
        notes.append(caution("killed-run", text))
    return notes


def _as_written(folder: Path) -> Mapping[str, str] | None:
    """The checksums that the folder's results.json lists, or None if ordim has written none there."""
    try:
        facts = json.loads((folder / "results.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(facts, dict) or not {"version", "software", "report"} <= facts.keys():
        return None
    return facts["files"] if isinstance(facts.get("files"), dict) else {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
