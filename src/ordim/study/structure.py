"""Whether one method's solution is more than chance, by the test that a comparison makes."""

from ordim.core.answers import Answers
from ordim.core.people import draw_people
from ordim.core.progress import silent
from ordim.core.seeds import generator
from ordim.methods import METHODS
from ordim.study.ranking import Resampling, intervals, verdicts
from ordim.study.trials import Trial, Validated, make_folds, validate_all

_MOST_PEOPLE = 2000


def lacks_structure(trial: Trial, answers: Answers) -> bool:
    """Whether neither principal components nor the method itself recover hidden answers beyond chance.

    The components are tried first, as they cost almost nothing and settle most surveys.
    """
    rng = generator(trial.seed)
    people = draw_people(answers, _MOST_PEOPLE, rng)[0]
    resampling, parts = Resampling(people, rng), make_folds(people, trial.centered)

    def verdict(each: Trial) -> str | None:
        (tested,) = validate_all([each], parts, silent)
        if not isinstance(tested, Validated):
            return None
        return verdicts(intervals("recovery", {"": resampling.recovery(tested.losses)}), ()).iloc[0]

    first = verdict(Trial(METHODS["pca"], trial.n_dimensions, trial.seed, trial.centered))
    return first != "best" and (verdict(trial) or first) == "no structure"
