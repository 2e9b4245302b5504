"""How many classes a class model gets: one more than the dimensions, or more where the data ask for them."""

from dataclasses import replace

import numpy as np

from ordim.core.answers import Answers
from ordim.core.people import draw_people
from ordim.core.seeds import generator
from ordim.study.trials import FAILURES, Trial

MOST_CLASSES = 10
MOST_PEOPLE = 5000


def with_classes(trial: Trial, answers: Answers) -> Trial:
    """The trial, with a class added for as long as that lowers BIC. Other methods stay as they are."""
    if not trial.method.kind.are_posteriors or trial.method.fixed_classes or trial.size >= MOST_CLASSES:
        return trial
    people = draw_people(answers, MOST_PEOPLE, generator(trial.seed))[0]
    lowest = _bic(trial, people)
    while trial.size < MOST_CLASSES:
        larger = replace(trial, more_classes=trial.more_classes + 1)
        if not (bic := _bic(larger, people)) < lowest:
            break
        trial, lowest = larger, bic
    return trial


def _bic(trial: Trial, people: Answers) -> float:
    try:
        return float(trial.estimator(for_fold=True).fit(people).statistics_.get("BIC", np.nan))
    except FAILURES:
        return np.nan
