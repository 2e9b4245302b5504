"""ordim scales"""

from typing import Annotated

from typer import Option

from ordim.cli import options, running, terminal
from ordim.cli.flags import with_reading
from ordim.factor.options import ScaleScore, Structure
from ordim.survey.options import Reading

_FILES = ("scores.csv", "scales.csv", "items.csv", "model.ordim")
_MODEL = "The factor model"


@with_reading
def scales(
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    scale: options.Scale = None,
    dimensions: Annotated[
        str | None,
        Option(
            metavar="N",
            help=(
                "The number of factors to search for, a range such as 1:8, or a rule: auto (the default), "
                "parallel or kaiser."
            ),
        ),
    ] = None,
    scoring: Annotated[
        ScaleScore, Option(help="Whether a score is the mean or the sum of its items.")
    ] = "mean",
    by: options.By = None,
    reference: Annotated[
        str | None,
        Option(
            metavar="GROUP", help="The group of --by from which gaps are taken. The default is the first."
        ),
    ] = None,
    scores: options.ScoresFile = None,
    structure: Annotated[
        Structure, Option(help="How the scales' factors are related.", rich_help_panel=_MODEL)
    ] = "correlated",
    cross_loading: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=ITEMS",
            help="Items that also load on this scale's factor, and are no part of its score.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    correlated_residuals: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="Two items that share more than their factors. Give it once for each pair.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    *,
    reading: Reading,
    where: options.Where = None,
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Build named scales: their scores, reliability, factor model and invariance."""
    declared, crossing = options.named("--scale", scale), options.named("--cross-loading", cross_loading)
    size = options.dimensions(dimensions)
    running.check_outputs(output, scores, [*survey, reading.codebook], _FILES, office=office)
    with running.running(jobs, scheduler) as progress:
        from ordim.api import scale_building

        data = running.read(survey, reading, declared)
        result = scale_building.scales(
            data,
            declared,
            by,
            reference=reference,
            n_components=size,
            structure=structure,
            scoring=scoring,
            cross_loadings=crossing,
            correlated_residuals=correlated_residuals or (),
            where=where,
            random_state=seed,
            progress=progress,
        )
        report = running.write(result, output, progress, office, figures, scores)
    terminal.show_summary(
        result.summary(), 2 + 2 * (by is not None), decimals=3, short_labels=data.short_labels
    )
    terminal.note(f"The report is {report}")
