"""The options for reading a survey. The command's help is built from these, so pandas is not imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ordim.core.options import option


def _column(help: str) -> Any:
    return option(None, help, metavar="COLUMN")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user says about a file, for every stage of the reading. `read_survey` has the details."""

    items: str | Sequence[str | int] | None = option(
        None,
        "Names, globs, FIRST:LAST ranges or column positions, with commas between. The default is the "
        "battery with the most answers.",
        metavar="LIST",
    )
    battery: str | int | None = option(None, "A battery that 'ordim inspect' lists.", metavar="ID")
    weight: str | None = _column("The column of survey weights.")
    count: str | None = _column("The column of frequencies: people in a row.")
    strata: str | None = _column("The column of the sample's strata.")
    cluster: str | None = _column("The column of the sample's clusters (primary sampling units).")
    # In Python, also a Codebook.
    codebook: Path | Any = option(None, "A codebook that says how to read the items.", metavar="FILE")
    sheet: str | int | None = option(
        None, "A workbook's sheet, an R file's table or an archive's file.", metavar="NAME"
    )
    encoding: str | None = option(None, "The text's encoding, if the detected one is wrong.", metavar="NAME")
