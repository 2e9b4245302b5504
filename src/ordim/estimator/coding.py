"""From what the user gives to `fit` to the checked answers that a method sees."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from ordim.core.answers import MAX_CATEGORIES, Answers, Item
from ordim.core.errors import InputError
from ordim.core.notes import Note
from ordim.core.stored import record, unsaved
from ordim.core.text import counted, listed
from ordim.estimator.result import informative_rows
from ordim.survey.answers.codebook import Codebook
from ordim.survey.answers.coding import encode_with_notes
from ordim.survey.answers.sampling import Sampling, design_notes, refuse_other_order
from ordim.survey.answers.stream import Stream, open_stream
from ordim.survey.answers.weights import check_spread
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.partitions import partitions_of
from ordim.survey.survey import Survey, table_and_sampling
from ordim.survey.waves.partners import Partners, find_partners

MIN_RESPONDENTS = 3


@record("Coding")
class Coding:
    """How the fitted table was laid out and read, so that later answers are read alike.

    Attributes
    ----------
    named
        Whether the `columns` had names of their own. Otherwise later ones are matched by position.
    codebook, matches
        That of a `Survey`, which a file holds as text, and the matches that the user has stated.
    """

    columns: tuple[str, ...]
    named: bool
    partners: Partners = ()
    codebook: Codebook | None = unsaved()
    matches: Mapping[str, str] = unsaved({})


@dataclass(frozen=True)
class Demands:
    """What a method can take. `nominal` picks the items whose order it ignores, and `used` those it sees."""

    title: str
    measurements: bool
    constant_items: bool
    streams: bool
    nominal: Callable[[Sequence[Item]], Collection[str]]
    remedy: str
    used: Callable[[Sequence[Item]], Collection[str] | None] = lambda items: None


def code(X: Any, sampling: Sampling, demands: Demands) -> tuple[Coding, Answers, list[Note]]:
    """Code and check every row of the items that can be used. The answers may be a `Stream`."""
    codebook = X.codebook if isinstance(X, Survey) else None
    X, sampling = table_and_sampling(X, sampling)
    answers, notes = _coded(X, sampling, demands)
    columns, named = tuple(answers.names), isinstance(X, Answers) or has_names(partitions_of(X) or X)
    if (used := demands.used(answers.items)) is not None:
        answers = answers.select([j for j, name in enumerate(columns) if name in used])
    people = informative_rows(answers)
    if people.n_respondents < MIN_RESPONDENTS:
        raise InputError(
            f"Too few respondents: {demands.title} needs at least {MIN_RESPONDENTS} who answered, "
            f"and has n_samples = {people.n_respondents:g}."
        )
    if sampling.survey_weight is not None:
        check_spread(people)
    if sampling.has_design:
        notes += design_notes(people)
    _check_items(answers.items, demands)
    usable = answers.sizes >= (1 if demands.constant_items else 2)
    if not usable.all():
        notes.append(constant_note([item.name for item in answers.items if item.size < 2]))
        answers = answers.select(np.flatnonzero(usable).tolist())
    partners = () if isinstance(answers, Stream) else find_partners(answers)
    return Coding(columns, named, partners, codebook), answers, notes


def constant_note(names: Sequence[str]) -> Note:
    return Note("constant-items", f"Left out, as the answers do not vary: {listed(names)}.")


def has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def covariate_frame(covariates: Any, X: Any, n_rows: int, names: Sequence[str] = ()) -> pd.DataFrame:
    """The covariates as a table, row for row with the answers `X`. An array's columns get `names`."""
    refuse_other_order(covariates, X.answers if isinstance(X, Survey) else X, "`covariates`")
    named = hasattr(covariates, "columns") or getattr(covariates, "name", None) is not None
    frame = as_frame(pd.DataFrame(covariates) if np.ndim(covariates) == 1 else covariates).rename(columns=str)
    if not named:
        frame.columns = names if len(names) == frame.shape[1] else [f"x{k}" for k in range(frame.shape[1])]
    if len(frame) != n_rows:
        raise InputError(f"The covariates have {len(frame)} rows, and the answers {n_rows}. They must match.")
    return frame


def _coded(X: Any, sampling: Sampling, demands: Demands) -> tuple[Answers, list[Note]]:
    """The answers, with only those categories that have a weight, and notes on the reading."""
    parts = partitions_of(X)
    if parts is None:
        answers, notes = encode_with_notes(X, sampling)
        return answers.compact() if answers is X or not answers.weights.all() else answers, notes
    if not demands.streams:
        raise InputError(
            f"{demands.title} needs its answers in memory; only CATPCA, PCA, FactorAnalysis and "
            "LatentClass are fitted in parts. Fit it to a sample in a pandas DataFrame, and then score "
            "everybody."
        )
    if sampling.has_design:
        raise InputError("`strata` and `cluster` need the answers in memory, as a pandas DataFrame.")
    stream = open_stream(parts, sampling.sample_weight, sampling.survey_weight)
    return cast(Answers, stream.compact()), list(stream.notes)


def _check_items(items: Sequence[Item], demands: Demands) -> None:
    n_varying = sum(item.size > 1 for item in items)
    if n_varying < 2:
        raise InputError(
            f"{demands.title} needs at least 2 items whose answers vary, and has n_features = {n_varying}."
        )
    nominal = demands.nominal(items)
    for item in items:
        if not item.ordered and item.name not in nominal:
            raise InputError(
                f"The order of the answers to {item.name} is not certain: "
                f"{listed(map(repr, item.labels))}. Make it an ordered categorical, order it in a "
                'codebook with level = "ordinal", or treat it as nominal.'
            )
        if item.size > MAX_CATEGORIES and not demands.measurements:
            raise InputError(
                f"{item.name} has {counted(item.size, 'distinct answer')}, and {demands.title} takes at "
                f"most {MAX_CATEGORIES}. {demands.remedy}, or leave it out."
            )
