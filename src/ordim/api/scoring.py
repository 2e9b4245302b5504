"""Scoring a later wave with a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ordim.api.respondents import Respondents
from ordim.core.errors import InputError
from ordim.core.files import refuse_overwrite
from ordim.core.notes import warn
from ordim.core.text import listed
from ordim.methods import method_of
from ordim.store.model_file import load
from ordim.study.trials import MethodFit
from ordim.survey.answers.codebook import Codebook
from ordim.survey.options import Reading
from ordim.survey.reading import read
from ordim.survey.writing.scores import check_output


def score_file(
    model_path: Path,
    survey_paths: Sequence[Path],
    output: Path,
    reading: Reading,
    match: Sequence[str] = (),
) -> tuple[int, int]:
    """Write the survey with its scores, and return how many of how many rows have one. Notes are warned."""
    codebook = reading.codebook
    refuse_overwrite([output], [model_path, *survey_paths, codebook])
    check_output(output)
    model = load(model_path)
    if not model.items_:
        raise InputError(f"{model_path} is the map of a matrix, and cannot score a survey.")
    model = model.with_match(match)
    wave, covariates = model.scoring_.wave, model.result_.needed_covariates
    known = wave.record if codebook is None else replace(Codebook.read(codebook), matched=wave.matched)
    survey = read(survey_paths, replace(reading, codebook=known))
    warn(survey.notes)
    values, notes = model.scoring_.scores(survey, wave.covariates(survey, covariates) if covariates else None)
    warn(notes)
    scores = Respondents(survey).scores(
        [MethodFit(method_of(model), model, values, model.fitted_errors(survey))]
    )
    n_scored = int(scores.frame.notna().any(axis=1).sum())
    if not n_scored:
        raise InputError(
            f"Nobody in {listed(survey_paths)} has an answer that the model knows. Give a `codebook` that "
            "says how to read it."
        )
    scores.write_with_input(output)
    return n_scored, len(values)
