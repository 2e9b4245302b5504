"""Invariance beside another method's scores, which rest on the same items."""

from dataclasses import dataclass

from ordim.core.answers import Answers
from ordim.core.progress import Progress
from ordim.study.groups import Groups
from ordim.study.measuring.comparability import Comparability, compare_measurement
from ordim.study.measuring.finding import find_scales
from ordim.study.measuring.keying import KeyedScales, Scales, key_scales
from ordim.study.trials import FAILURES, reason


@dataclass(frozen=True, eq=False)
class Screening:
    """The tests on the survey's scales, or the `cause` of there being no scales."""

    keyed: KeyedScales | None
    found: Comparability | None
    cause: str = ""


def screen_items(
    answers: Answers, groups: Groups, scales: Scales | None, seed: int, centered: bool, progress: Progress
) -> Screening:
    """On these scales, or else on those that everybody's answers show."""
    try:
        keyed = key_scales(answers, scales or find_scales(answers, "auto", seed, centered).scales)
    except FAILURES as error:
        return Screening(None, None, reason(error))
    return Screening(keyed, compare_measurement(keyed, groups, progress))
