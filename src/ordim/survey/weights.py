"""Weights and frequencies that no method could use."""

from ordim.core.answers import AnswerSource
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.text import counted

MOST_PEOPLE = 1e12
_FEWEST_EFFECTIVE = 10


def check_total(name: str, counts: Floats) -> None:
    """Refuse frequencies that cannot be numbers of people."""
    if counts.max(initial=0) > MOST_PEOPLE or counts.sum() > MOST_PEOPLE:
        raise InputError(
            f"{name} adds up to more than {MOST_PEOPLE:,.0f} people, and is {counts.max():g} in row "
            f"{counts.argmax() + 1}. A count is the number of people that a row stands for."
        )


def check_spread(answers: AnswerSource, name: str | None = None) -> None:
    """Refuse survey weights under which a handful of people would decide every estimate."""
    n_people, n_effective = answers.n_respondents, answers.n_effective
    if n_effective < min(_FEWEST_EFFECTIVE, n_people / 5):
        raise InputError(
            f"The survey weights{f' in {name}' if name else ''} are so uneven that "
            f"{counted(n_people, 'respondent')} count as {n_effective:.1f} (the effective sample size). "
            "Look for a wrong weight or a missing code among the largest, or trim the weights."
        )
