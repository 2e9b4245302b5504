"""ordim example"""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from ordim.cli import terminal
from ordim.core.errors import InputError
from ordim.core.files import staged_folder

_FILES = ("example.csv", "example.toml")


def example(folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put them.")] = Path()) -> None:
    """Write a simulated survey (example.csv) and its codebook (example.toml) to try things on."""
    contents = {name: files("ordim").joinpath("data", name).read_bytes() for name in _FILES}
    for name, content in contents.items():
        if (folder / name).is_file() and (folder / name).read_bytes() != content:
            raise InputError(f"{folder / name} is there already, with other contents. Name another folder.")
    with staged_folder(folder) as stage:
        for name, content in contents.items():
            (stage / name).write_bytes(content)
    survey, codebook = (folder / name for name in _FILES)
    terminal.note(f"Wrote {survey}, a simulated survey of 100 people, and its codebook {codebook}")
