"""ordim segment"""

import csv
from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import method_options, with_reading
from ordim.methods import SEGMENT
from ordim.survey.options import Reading

_FILES = ("scores.csv", "segments.csv", "model.ordim")


@with_reading
def segment(
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    classes: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The number of segments, or a range in which to recommend one. The default is 1:8.",
        ),
    ] = None,
    profile: Annotated[
        str | None,
        Option(
            metavar="COLUMNS",
            help="Other columns by which to describe and test the segments. Write them as for --items.",
        ),
    ] = None,
    names: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="A name for each segment, in the order of their numbers, with commas between.",
        ),
    ] = None,
    typing: Annotated[
        int | None,
        Option(metavar="N", help="Build a typing tool of the N questions that best assign a new person."),
    ] = None,
    color: options.Color = None,
    response: Annotated[
        str | None,
        Option(
            metavar="VALUE",
            help="ordinal or nominal, or by item as in A1=nominal,B*=nominal. By default the data decide.",
        ),
    ] = None,
    scores: options.ScoresFile = None,
    covariates: options.Covariates = None,
    numeric: options.Numeric = None,
    categorical: options.Categorical = None,
    reference: options.References = None,
    *,
    reading: Reading,
    where: options.Where = None,
    center: options.Center = None,
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find segments of respondents: how many, who they are, and a typing tool."""
    sizes, references = (
        None if classes is None else options.sizes("--classes", classes),
        options.references(reference),
    )
    files = [*_FILES, *["typing.ordim", "typing.xlsx"] * (typing is not None)]
    running.check_outputs(output, scores, [*survey, reading.codebook], files, office=office)
    with running.running(jobs, scheduler) as progress:
        from ordim.api import segmentation

        data = running.read(survey, reading)
        result = segmentation.segment(
            data,
            sizes,
            profile=profile or (),
            names=next(csv.reader([" ".join((names or "").split())], skipinitialspace=True)),
            typing=typing,
            covariates=covariates or (),
            numeric=numeric or (),
            categorical=categorical or (),
            reference=references,
            color=color,
            where=where,
            center=center,
            random_state=seed,
            progress=progress,
            **method_options(SEGMENT, {"response": response}, list(data.answers.columns)),
        )
        report = running.write(result, output, progress, office, figures, scores)
    n_tables = 2 + bool(covariates and result.n_classes > 1)
    terminal.show_summary(result.summary(), n_tables, decimals=3)
    terminal.note(f"The report is {report}")
