"""Writing files so that nothing is lost."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ordim.core.errors import InputError


def refuse_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Raise if an output is one of the inputs, under any of its names."""
    sources = [source for source in inputs if source is not None and source.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input, and would be overwritten. Choose another output.")


def check_folder(folder: Path) -> None:
    """Raise if files could not be written into `folder`, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"Cannot write into {folder}: {nearest} is a file, and a folder is needed.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write into {folder}: there is no permission.")


@contextmanager
def staged_folder(folder: Path, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` once all of them are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".ordim-", dir=folder) as name:
            stage = Path(name)
            yield stage
            files = [Path(root, file) for root, _, names in os.walk(stage) for file in names]
            moves = {file: folder / file.relative_to(stage) for file in files}
            refuse_overwrite(moves.values(), inputs)
            for target in moves.values():
                if target.is_dir():
                    raise InputError(f"Cannot write {target}: it is a folder.")
                target.parent.mkdir(parents=True, exist_ok=True)
            for file, target in moves.items():
                file.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror or error}.") from error


@contextmanager
def staged_file(path: Path, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` only when the writing has succeeded."""
    with staged_folder(path.parent, inputs) as stage:
        yield stage / path.name
