"""ordim fit: one subcommand for each row of the table of methods."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

from ordim.cli import options, running, terminal
from ordim.cli.command import Command
from ordim.cli.flags import method_options, method_parameters, with_parameters, with_reading
from ordim.core.errors import InputError
from ordim.methods import METHODS, Method
from ordim.survey.options import Reading

if TYPE_CHECKING:
    from ordim.survey.survey import Survey

_MOST_PRINTED_TABLES = 3
_ONLY_IF_TAKEN = {"classes", "covariates", "lr_samples", "start", "pair_weights"}


def fit_commands() -> Typer:
    commands = Typer(
        help="Fit one method in depth: its tables, figures, scores and model.",
        no_args_is_help=True,
        subcommand_metavar="METHOD SURVEY -o DIR",
    )
    for method in METHODS.values():
        add = commands.command(method.name, cls=Command, help=f"{method.title}.", rich_help_panel="Methods")
        add(fit_command(method))
    return commands


def fit_command(method: Method) -> Callable[..., None]:
    """`_fit` for this method, with the options that it can use and with its own."""

    def command(**given: Any) -> None:
        _fit(method, **given)

    unusable = {"method", "own"} | _ONLY_IF_TAKEN - {*method.declaration.takes, method.kind.many}
    unusable |= {"numeric", "categorical", "reference"} if "covariates" in unusable else set()
    shared = [parameter for name, parameter in signature(_fit).parameters.items() if name not in unusable]
    return with_reading(with_parameters(command, [*shared, *method_parameters(method)]))


def _fit(
    method: Method,
    survey: options.SurveyFiles,
    output: options.OutputFolder,
    dimensions: Annotated[
        str | None,
        Option(
            metavar="N",
            help="A number, or a rule: auto (the default), parallel or kaiser. MDS, factor and the latent "
            "models also take a range such as 1:6.",
        ),
    ] = None,
    classes: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The number of classes, or a range such as 1:8. By default, BIC chooses.",
        ),
    ] = None,
    covariates: options.Covariates = None,
    numeric: options.Numeric = None,
    categorical: options.Categorical = None,
    reference: options.References = None,
    lr_samples: Annotated[
        int,
        Option(
            metavar="N", help="With a range: the samples of the bootstrap likelihood-ratio test, such as 99."
        ),
    ] = 0,
    start: Annotated[
        Path | None, Option(metavar="FILE", help="Coordinates to start from, laid out as in scores.csv.")
    ] = None,
    pair_weights: Annotated[
        Path | None, Option(metavar="FILE", help="A matrix of weights, for --dissimilarity precomputed.")
    ] = None,
    by: options.By = None,
    color: options.Color = None,
    scores: options.ScoresFile = None,
    *,
    reading: Reading,
    where: options.Where = None,
    center: options.Center = None,
    office: options.Office = False,
    figures: options.Figures = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    **own: Any,
) -> None:
    size = _size(method, dimensions, classes)
    running.check_outputs(
        output,
        scores,
        [*survey, reading.codebook, start, pair_weights],
        ["scores.csv", "model.ordim"],
        office=office,
    )
    short_labels: dict[str, str] = {}
    with running.running(jobs, scheduler) as progress:
        from ordim.api import fitting

        if own.get("dissimilarity") == "precomputed":
            others = {
                **vars(reading),
                "sheet": None,
                "encoding": None,
                "by": by,
                "color": color,
                "scores": scores,
                "where": where,
                "center": center,
            }
            if unusable := [name for name, value in others.items() if value is not None]:
                raise InputError(
                    f"--{unusable[0]} is for a survey, and --dissimilarity precomputed takes a matrix."
                )
            if len(survey) > 1:
                raise InputError("--dissimilarity precomputed takes one file. Put all the matrices into it.")
            progress("Fitting", 0, 1)
            result = fitting.fit_matrix(
                method.name,
                survey[0],
                size,
                start=start,
                pair_weights=pair_weights,
                sheet=reading.sheet,
                encoding=reading.encoding,
                random_state=seed,
                **method_options(method, own, []),
            )
        elif pair_weights is not None:
            raise InputError(
                "--pair-weights is for a matrix. Add --dissimilarity precomputed, or use --weight."
            )
        else:
            data = _read(method, survey, reading)
            short_labels = data.short_labels
            result = fitting.fit(
                method.name,
                data,
                size,
                where=where,
                center=center,
                by=by,
                color=color,
                covariates=covariates or (),
                numeric=numeric or (),
                categorical=categorical or (),
                reference=options.references(reference),
                lr_samples=lr_samples,
                start=start,
                random_state=seed,
                progress=progress,
                **method_options(method, own, list(data.answers.columns)),
            )
        report = running.write(result, output, progress, office, figures, scores)
    most_tables = _MOST_PRINTED_TABLES + isinstance(size, range) + (by is not None) + bool(covariates)
    terminal.show_summary(result.summary(), most_tables, short_labels=short_labels)
    terminal.note(f"The report is {report}")


def _read(method: Method, paths: list[Path], reading: Reading) -> "Survey":
    try:
        return running.read(paths, reading)
    except InputError as error:
        if method.fitted_to and len(paths) == 1 and paths[0].is_file() and reading == Reading():
            raise InputError(
                f"{error} If it is a matrix of proximities, add --dissimilarity precomputed."
            ) from error
        raise


def _size(method: Method, dimensions: str | None, classes: str | None) -> Any:
    if classes is not None and dimensions is not None:
        raise InputError("Give --classes or --dimensions, not both.")
    if classes is not None:
        return options.sizes("--classes", classes)
    size = options.dimensions(dimensions)
    if isinstance(size, range):
        return range(method.size(size.start), method.size(size.stop))
    return method.size(size) if isinstance(size, int) else size
