"""Scoring a later wave with a saved model."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordim.api.respondents import Respondents
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.files import refuse_overwrite
from ordim.core.text import listed
from ordim.store.model_file import load
from ordim.study.centering import unwrapped
from ordim.study.methods import method_of
from ordim.study.trials import Fitted
from ordim.survey.answers.codebook import Codebook
from ordim.survey.reading import read_survey
from ordim.survey.writing.scores import check_output


def score_file(
    model_path: Path,
    survey_paths: Sequence[Path],
    output: Path,
    *,
    codebook: Path | None,
    match: Sequence[str] = (),
    **reading: Any,
) -> tuple[int, int]:
    """Write the survey with its scores, and return how many of how many rows have one. Notes are warned."""
    refuse_overwrite([output], [model_path, *survey_paths, codebook])
    check_output(output)
    model = load(model_path)
    if not model.items_:
        raise InputError(f"{model_path} is the map of a matrix, and cannot score a survey.")
    model = model.with_match(match)
    wave = model._wave()
    known = wave.record if codebook is None else replace(Codebook.read(codebook), matched=wave.matched)
    survey = read_survey(survey_paths, codebook=known, **reading)
    for note in survey.notes:
        warnings.warn(note, OrdimWarning, stacklevel=2)
    covariates = getattr(model, "covariates_", ())
    values = model.transform(
        survey, **({"covariates": wave.covariates(survey, covariates)} if covariates else {})
    )
    scores = Respondents(survey).scores([Fitted(method_of(unwrapped(model)), model, values)])
    n_scored = int(scores.frame.iloc[:, 0].count())
    if not n_scored:
        raise InputError(
            f"Nobody in {listed(survey_paths)} has an answer that the model knows. Give a --codebook that "
            "says how to read it."
        )
    scores.write_with_input(output)
    return n_scored, len(values)
