"""ordim example"""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from ordim.cli import terminal
from ordim.core.files import write_for_editing

_FILES = ("example.csv", "example.toml")


def example(folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put them.")] = Path()) -> None:
    """Write a simulated survey (example.csv) and its codebook (example.toml) to try things on."""
    write_for_editing({folder / name: files("ordim").joinpath("data", name).read_bytes() for name in _FILES})
    survey, codebook = (folder / name for name in _FILES)
    terminal.note(f"Wrote {survey}, a simulated survey of 100 people, and its codebook {codebook}")
