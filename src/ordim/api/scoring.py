"""Scoring a later wave with a saved model."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ordim.api.respondents import Respondents
from ordim.core.errors import InputError, OrdimWarning
from ordim.core.files import refuse_overwrite
from ordim.estimator import Reducer
from ordim.store.model_file import load
from ordim.study.centering import unwrapped
from ordim.study.methods import method_of
from ordim.study.trials import Fitted
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey
from ordim.survey.writing import check_output


def score_file(
    model_path: Path, survey_path: Path, output: Path, *, codebook: Path | None, **reading: Any
) -> tuple[int, int]:
    """Write the survey with its scores, and return how many of how many rows have one. Notes are warned."""
    refuse_overwrite([output], [model_path, survey_path, codebook])
    check_output(output)
    model = load(model_path)
    if not model.items_:
        raise InputError(f"{model_path} is the map of a matrix, and cannot score a survey.")
    known = codebook or model.codebook_
    items = None if known else [item.name for item in model.items_]
    survey = read_survey(survey_path, items=items, codebook=known, **reading)
    for note in survey.notes:
        warnings.warn(note, OrdimWarning, stacklevel=2)
    values = model.transform(survey.answers, **_covariates(model, survey))
    scores = Respondents(survey).scores([Fitted(method_of(unwrapped(model)), model, values)])
    n_scored = int(scores.frame.iloc[:, 0].count())
    if not n_scored:
        raise InputError(
            f"Nobody in {survey_path} has an answer that the model knows. Give a --codebook that says how "
            "to read it."
        )
    scores.write_with_input(output)
    return n_scored, len(values)


def _covariates(model: Reducer, survey: Survey) -> dict[str, Any]:
    names = [covariate.name for covariate in getattr(model, "covariates_", ())]
    if not names:
        return {}
    try:
        return {"covariates": pd.concat({name: survey.column(name) for name in names}, axis=1)}
    except InputError as error:
        warnings.warn(
            f"The average class shares stand in for the covariates. {error}", OrdimWarning, stacklevel=3
        )
        return {}
