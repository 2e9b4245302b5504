"""`ordim.fit`: one method in depth, with its report and files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import pandas as pd

from ordim.api.named_scales import screen_groups
from ordim.api.other_columns import Columns, OtherColumns, set_aside
from ordim.api.respondents import Center, Respondents, as_survey
from ordim.api.result import Result
from ordim.core.charts import Chart
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.options import Rule, check_count
from ordim.core.parallel import job
from ordim.core.people import draw_people
from ordim.core.progress import Progress, begin, silent
from ordim.core.seeds import generator
from ordim.core.summary import Summary
from ordim.mds.matrix_file import read_matrix
from ordim.methods import choose_methods
from ordim.report.content import Report
from ordim.report.groups import groups_section, screening_notes, screening_tables
from ordim.report.single import single_lead, single_report
from ordim.store.model_file import save
from ordim.study.centering import center as centered
from ordim.study.comparison import MOST_PEOPLE
from ordim.study.groups import GroupComparison, compare_groups
from ordim.study.measuring.screening import Screening
from ordim.study.single import Request, Single, fit_single
from ordim.survey.writing.scores import key_columns
from ordim.survey.writing.text import write_table

_HOLDS_ANSWERS = caution(
    "holds-answers",
    "model.ordim holds respondents' answers, without ids, since this method needs them to place new people. "
    "Share it only as you would the data.",
)


class Analysis(Result):
    """One method, fitted.

    `write` gives report.html, results.json, scores.csv, model.ordim, tables and figures.

    Attributes
    ----------
    model
        The fitted estimator.
    scores : DataFrame
        With the rows and the index of the input.
    """

    def __init__(
        self,
        request: Request,
        single: Single,
        respondents: Respondents | None,
        inputs: tuple[Path | None, ...],
        groups: GroupComparison | None = None,
        by: str | None = None,
        screening: Screening | None = None,
        maps: Sequence[Chart] = (),
        column_notes: Sequence[Note] = (),
    ) -> None:
        self._maps, self._column_notes = maps, column_notes
        self._request, self._single, self._respondents = request, single, respondents
        self._inputs, self._groups, self._by, self._screening = inputs, groups, by, screening
        self._covariates = list(request.fit_params.get("covariates", []))
        self._source = None if respondents is None else respondents.source_with(self._covariates)
        self.model, self._name = single.fit.model, single.fit.method.name
        if respondents is None:
            self._scores = None
            self.scores = pd.DataFrame(
                single.fit.scores, self.model.summary()["Coordinates"].index, single.fit.score_names
            )
        else:
            self._scores = respondents.scores([single.fit])
            self.scores = self._scores.frame
            self.model.codebook_, self._reading_notes = respondents.survey.codebook, respondents.source.notes

    def summary(self) -> Summary:
        own, sizes = self._single.summary(), self._single.sizes
        tables = {} if sizes is None else {self._single.sizes_title: sizes.table}
        if self._groups is not None:
            tables[f"Groups by {self._by}"] = self._groups.means
        tables |= own
        tables |= screening_tables(self._screening) if self._screening else {}
        holds = [_HOLDS_ANSWERS] if self.model.holds_answers_ else []
        screened = screening_notes(str(self._by), self._screening) if self._screening else []
        return Summary(
            own.title,
            tables,
            [
                *(self._source.design_notes if self._source else ()),
                *(self._single.choice.notes if self._single.choice else ()),
                *own.notes,
                *(sizes.notes if sizes else ()),
                *dict.fromkeys(
                    [*self._column_notes, *(self._groups.notes if self._groups else ()), *screened]
                ),
                *holds,
            ],
            single_lead(self._single, self._source),
        )

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write the input's columns with the scores, as CSV, Excel, SPSS, Stata or Parquet by the suffix."""
        if self._scores is None:
            raise InputError("A matrix has no survey to write the scores into.")
        self._scores.write_with_input(path)

    def _report(self) -> Report:
        seed, sample = self._request.seed, None
        if self._respondents is not None:
            people, rows = draw_people(self._respondents.answers, MOST_PEOPLE, generator(seed))
            sample = (centered(people, people.items) if self._request.centered else people, rows)
        extra, groups = [], self._groups.groups if self._groups else None
        if self._groups and self._screening and self._source:
            extra = [groups_section(str(self._by), [self._groups], self._screening, self._source)]
        answers = None if self._respondents is None else self._respondents.answers
        charts = [*(replace(chart, questions={}) for chart in self.model.charts(answers)), *self._maps]
        return single_report(self._single, charts, seed, self._source, sample, groups, extra)

    def _facts(self) -> dict[str, Any]:
        method, model, seed = self._single.fit.method, self.model, self._request.seed
        settings = {**model.settings(), "by": self._by, "covariates": self._covariates, "seed": seed}
        facts = (
            {"seed": seed, "settings": settings}
            if self._respondents is None
            else self._respondents.facts(**settings) | self._respondents.source.numbers(self._single.fit)
        )
        size = {"n_components": self._single.fit.n_dimensions, model.kind.size_option: model.n_scores_}
        counts = {"dimensions": self._single.choice.counts} if self._single.choice else {}
        return {"method": method.name, **facts, **size, **counts}

    def _write_data(self, folder: Path) -> None:
        if self._scores is None:
            write_table(self.scores.reset_index(), folder / "scores.csv")
        else:
            self._scores.write_alone(folder / "scores.csv")
        save(self.model, folder / "model.ordim")
        self._write_tables(folder, self.summary())


def fit(
    method: str,
    data: Any,
    size: int | range | Rule | None = None,
    *,
    weight: str | None = None,
    count: str | None = None,
    strata: str | None = None,
    cluster: str | None = None,
    where: str | None = None,
    center: Center | None = None,
    by: str | None = None,
    color: str | None = None,
    covariates: Columns = (),
    numeric: Columns = (),
    categorical: Columns = (),
    reference: Mapping[str, Any] | None = None,
    lr_samples: int = 0,
    start: str | os.PathLike[str] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
    cancel: Event | None = None,
    **options: Any,
) -> Analysis:
    """Fit one method as ``ordim fit`` does, for its report and files.

    Parameters
    ----------
    method : str
        A name such as ``"catpca"``.
    data : Survey, path, list of paths, DataFrame or array
    size : int, range, "auto", "parallel" or "kaiser", optional
        The number of dimensions or classes, or the rule for the dimensions. MDS and the latent models also
        take a range. By default the major dimensions are fitted, and classes are one more, or as many as
        lower BIC. It may also be given by the estimator's name for it, `n_components` or `n_classes`.
    covariates : list of str
        Columns that predict the class, for a class model.
    numeric, categorical, reference
        How the covariates are read, as in `segment`.
    color : str, optional
        A column by whose groups a map of the respondents is coloured. The default is `by`.
    lr_samples : int
        With a range: the number of samples of the bootstrap likelihood-ratio test.
    start : path, optional
        For MDS: a file of coordinates to start from, laid out as scores.csv.
    weight, count, strata, cluster, where, center, by, random_state, n_jobs, progress, cancel
        As in `compare`.
    **options
        The estimator's own options.

    Examples
    --------
    >>> ordim.fit("lca", survey, range(1, 7), prior=1).write("out")
    """
    row = choose_methods([method])[0]
    size = options.pop(row.kind.size_option, size) if size is None else size
    if options.get("random_intercept"):
        center = center or "respondent"
    elif center is not None and "random_intercept" in options:
        raise InputError(f"Centring gives {method} a random intercept. Leave out one of the two options.")
    respondents = Respondents(
        as_survey(
            data,
            [by, color, *set_aside(data, covariates)],
            weight=weight,
            count=count,
            strata=strata,
            cluster=cluster,
        ),
        where,
        center,
    )
    fit_params: dict[str, Any] = {}
    columns = OtherColumns(respondents, numeric, categorical, reference)
    columns.check(predictors := list(columns.named(covariates)))
    if predictors:
        fit_params["covariates"] = columns.read(predictors)
    if start is not None:
        coordinates = _read_start(Path(start), key_columns(respondents.survey))
        fit_params["init"] = (
            coordinates[respondents.kept] if len(coordinates) == len(respondents.kept) else coordinates
        )
    check_count("lr_samples", lr_samples, 0)
    seed = check_count("The seed", random_state, 0)
    request = Request(row, size, options, fit_params, seed, center is not None, lr_samples)
    with job(n_jobs, cancel):
        groups = None if by is None else respondents.groups(by)
        colours = groups if color in (None, by) else respondents.groups(str(color))
        begin(progress, "Fitting")
        single = fit_single(request, respondents.answers, progress)
        columns.record_in(single.fit.model)
        maps = [] if colours is None else [respondents.map(single.fit, colours)]
        compared, screening = None, None
        if groups is not None:
            begin(progress, "Comparing the groups")
            compared = compare_groups(groups, respondents.answers, single.fit)
            screening = screen_groups(respondents, groups, seed, progress)
    inputs = (*respondents.survey.table.origin.paths, None if start is None else Path(start))
    return Analysis(
        request,
        single,
        respondents,
        inputs,
        compared,
        by,
        screening,
        maps,
        [*columns.notes, *(colours.notes if colours else ())],
    )


def fit_matrix(
    method: str,
    path: Path,
    size: int | range | Rule | None = None,
    *,
    start: Path | None = None,
    pair_weights: Path | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    random_state: int = 0,
    **options: Any,
) -> Analysis:
    """Map the objects of a file that holds one matrix of proximities, or several."""
    fit_params = {} if start is None else {"init": _read_start(start)}
    if pair_weights is not None:
        fit_params["pair_weight"] = read_matrix(pair_weights)
    request = Request(choose_methods([method])[0], size, options, fit_params, random_state)
    return Analysis(
        request,
        fit_single(request, read_matrix(path, sheet=sheet, encoding=encoding)),
        None,
        (path, start, pair_weights),
    )


def _read_start(path: Path, keys: Sequence[str] = ()) -> pd.DataFrame:
    """`keys` are the columns that scores.csv has between the ids and the scores."""
    try:
        return pd.read_csv(path, index_col=0).drop(columns=keys, errors="ignore").astype(float)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the start {path}, which must be laid out as scores.csv: {error}."
        ) from error
