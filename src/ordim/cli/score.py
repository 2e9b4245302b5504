"""ordim score"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ordim.cli import options, running, terminal
from ordim.core.text import counted
from ordim.survey.options import Reading


def score(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL", help="A model that 'ordim fit', 'scales' or 'segment' saved.", show_default=False
        ),
    ],
    survey: options.SurveyFiles,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The survey's columns with the scores: .csv, .xlsx, .sav, .dta or .parquet.",
            show_default=False,
        ),
    ],
    codebook: Annotated[
        Path | None,
        Option(metavar="FILE", help="A codebook in place of the model's, if this wave is coded otherwise."),
    ] = None,
    match: Annotated[
        list[str] | None,
        Option(
            metavar="LIST",
            help="Items that are the same as in the fit although ordim cannot see it: names, ITEM=COLUMN, "
            "or '*' for all, with commas between.",
            show_default=False,
        ),
    ] = None,
    *,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Score new respondents with a saved model."""
    with running.running(jobs):
        from ordim.api.scoring import score_file

        n_scored, n_rows = score_file(model, survey, output, replace(reading, codebook=codebook), match or ())
    terminal.note(f"Scored {n_scored:,} of {counted(n_rows, 'row')}. The scores are in {output}")
