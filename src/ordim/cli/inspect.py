"""`ordim inspect`: how a file is read."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from ordim.cli import options, terminal
from ordim.cli.flags import spelling, with_reading
from ordim.core.text import listed
from ordim.survey.options import Reading


@with_reading
def inspect(
    survey: options.SurveyFiles,
    as_json: Annotated[bool, Option("--json", help="Print the items and skipped columns as JSON.")] = False,
    write_codebook: Annotated[
        Path | None, Option(metavar="FILE", help="Write how the chosen items were read, for editing.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Show how a survey is read: its batteries, answer scales, skipped columns and data checks."""
    from ordim.api.inspection import inspect_survey

    inspection = inspect_survey(survey, reading)
    if write_codebook is not None:
        inspection.write_codebook(write_codebook)
    if as_json:
        print(json.dumps(inspection.as_data(spelling), indent=2))
    else:
        summary = inspection.summary()
        for doubt in inspection.doubts:
            terminal.say(f"Check first: {doubt}")
            terminal.say()
        terminal.say(f"{listed(path.name for path in survey)}: {summary.title}")
        terminal.say()
        for title, table in {**summary, **(inspection.checks or {})}.items():
            terminal.show_table(table, title, decimals=3)
        for sentence in [*summary.notes, *(inspection.checks.notes if inspection.checks else ())]:
            terminal.say(sentence)
    if write_codebook is not None:
        terminal.note(f"Wrote {write_codebook}. Edit it, and give it to any command with --codebook.")
