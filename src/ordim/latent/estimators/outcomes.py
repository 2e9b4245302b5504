"""`ordim.class_outcomes`: how the classes of a fitted model differ in another column."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Bools
from ordim.core.design import degrees_of_freedom
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution, warn
from ordim.core.options import check_choice
from ordim.core.parallel import single_blas
from ordim.core.people import SMALLEST_GROUP
from ordim.core.text import listed
from ordim.core.variance import critical_value
from ordim.estimator.coding import covariate_frame
from ordim.latent.estimators.base import ClassModel
from ordim.latent.inference.three_step import ThreeStep
from ordim.survey.answers.sampling import Sampling, design_notes, refuse_other_order, rescale_weights
from ordim.survey.columns.background import without_no_answer_codes
from ordim.survey.columns.points import on_points, scale_points
from ordim.survey.formats.frames import as_frame
from ordim.survey.formats.sources import is_survey_file
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey, table_and_sampling

Assignment = Literal["modal", "proportional"]
_SMALL_ERROR_RATE = 0.02


def three_step(
    model: ClassModel[Any], answers: Answers, assignment: Assignment = "modal"
) -> tuple[ThreeStep, Bools]:
    """The model beside those of these people who have an answer and a weight, and which rows they are."""
    fit, used = model.result_, answers.informative
    answers = answers if used.all() else answers.take(used)
    # Covariates stay out of the posteriors, whose errors would otherwise depend on them.
    steps = ThreeStep(
        fit.profiles(),
        model.parameter_map(),
        fit.class_shares,
        fit.n_respondents,
        fit.as_fitted(answers),
        fit.scores(answers),
        assignment == "proportional",
    )
    return steps, used


def known_model_notes(steps: ThreeStep) -> list[Note]:
    """A note if the errors lack the uncertainty of the class model, and that may matter."""
    text = (
        "The standard errors of other columns take the class model as known, since it has none of its own. "
        "Where classes differ much, they may be too small."
    )
    return [caution("model-as-known", text)] * (
        steps.model_root is None and steps.error_rate > _SMALL_ERROR_RATE
    )


def class_outcomes(
    model: Any,
    X: Any,
    outcome: Any,
    *,
    assignment: Assignment = "modal",
    sample_weight: Any = None,
    survey_weight: Any = None,
    strata: Any = None,
    cluster: Any = None,
) -> pd.DataFrame:
    """Each class's mean of an outcome, corrected for the errors of classification.

    Means by the likeliest class understate every gap. This is the three-step method of Bolck, Croon and
    Hagenaars, with sandwich errors that include the uncertainty of the class model.

    Parameters
    ----------
    model : LatentClass, LatentProfile or Segments
        Fitted, to these or to other people.
    X : DataFrame, array, Survey or path
        The answers. A `Survey` brings its weights and design.
    outcome : Series, array or the name of a column
        A number for each row of `X`, or NaN. It must be none of the items.
    assignment : {"modal", "proportional"}
        Whether people are first put into their likeliest class, or shared out by their posteriors.
    sample_weight, survey_weight, strata, cluster
        As in the model's `fit`.

    Returns
    -------
    DataFrame
        A row for each class, with `n`, `mean`, `standard_error`, and `low` and `high` of a 95 % interval.
        A class in which fewer than five people have the outcome gets NaN.

    Examples
    --------
    >>> class_outcomes(LatentClass(3).fit(answers), answers, people["income"])  # doctest: +SKIP
    """
    check_choice("assignment", assignment, Assignment)
    if not isinstance(own := getattr(model, "estimator_", model), ClassModel):
        raise InputError(
            "class_outcomes needs a fitted LatentClass, LatentProfile or Segments, and not a "
            f"{type(own).__name__}."
        )
    with single_blas():
        X = read_survey(X, codebook=own.scoring_.wave.record) if is_survey_file(X) else X
        answers, notes = own.scoring_.read(X)
        values, more = _outcome(outcome, X, answers)
        answers = _sampled(answers, X, Sampling(sample_weight, survey_weight, strata, cluster))
        notes += more + design_notes(answers.take(answers.informative))
        steps, used = three_step(own, answers, assignment)
        given = ~np.isnan(values[used])
        if steps.answers.counts[given].sum() < SMALLEST_GROUP:
            raise InputError(f"Fewer than {SMALLEST_GROUP} respondents have both answers and the outcome.")
        classes, column = steps.among(given), values[used][given, None]
        means, errors = classes.means(column)[:, 0], np.sqrt(np.diag(classes.covariances(column)[0]))
    reach = errors * critical_value(0.95, min(degrees_of_freedom(classes.people), classes.sizes.sum() - 1))
    columns = {
        "n": classes.sizes,
        "mean": means,
        "standard_error": errors,
        "low": means - reach,
        "high": means + reach,
    }
    table = pd.DataFrame(columns, pd.Index(own.result_.class_names, name="class"))
    if (is_thin := classes.sizes < SMALLEST_GROUP).any():
        table[is_thin] = np.nan
        text = f"Fewer than {SMALLEST_GROUP} respondents of {listed(table.index[is_thin])} have the outcome."
        notes.append(Note("small-groups", text))
    warn(notes + known_model_notes(steps))
    return table


def _outcome(outcome: Any, X: Any, answers: Answers) -> tuple[np.ndarray, list[Note]]:
    if isinstance(outcome, str):
        if not isinstance(X, Survey) and outcome not in getattr(X, "columns", ()):
            raise InputError(f"The outcome is {outcome!r}, and the answers have no column of that name.")
        outcome = X.column(outcome) if isinstance(X, Survey) else as_frame(X)[outcome]
        if outcome.name in answers.names:
            raise InputError(
                f"{outcome.name} is one of the model's items, and an outcome must be another column."
            )
        if isinstance(X, Survey) and not pd.api.types.is_numeric_dtype(outcome):
            points = scale_points(X.layout.as_covariate(outcome.name).scale)
            outcome = on_points(outcome, points) if points else outcome
    refuse_other_order(outcome, X.answers if isinstance(X, Survey) else X, "`outcome`")
    if np.shape(outcome) not in ((answers.n_rows,), (answers.n_rows, 1)):
        raise InputError(
            f"The outcome has shape {np.shape(outcome)}, and needs one number for each of the "
            f"{answers.n_rows} rows."
        )
    try:
        frame = (
            covariate_frame(outcome, X, answers.n_rows, ["the outcome"])
            .astype(object)
            .fillna(np.nan)
            .astype(float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The outcome must be numbers. For a category's share, give 1 and 0: {error}."
        ) from error
    if np.isinf(frame.to_numpy()).any():
        raise InputError("The outcome holds infinity, which has no mean. Use NaN for a blank.")
    frame, notes = without_no_answer_codes(frame)
    return frame.to_numpy()[:, 0], notes


def _sampled(answers: Answers, X: Any, sampling: Sampling) -> Answers:
    """The answers with their weights and design."""
    if isinstance(X, Answers):
        return answers
    table, sampling = table_and_sampling(X, sampling)
    _, counts, weights, design = sampling.split(as_frame(table))
    counts = answers.counts if counts is None else counts
    answers = replace(answers, weights=counts, counts=counts, design=design)
    return answers if weights is None else rescale_weights(replace(answers, weights=counts * weights))
