"""The factor models of a set of scales: the stated one, its rivals, and each scale's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.errors import FitError
from ordim.core.notes import Note, caution
from ordim.core.parallel import thread_map
from ordim.core.text import listed
from ordim.factor.confirmatory.measurement import Measurement, measure
from ordim.factor.confirmatory.omega import scale_omega
from ordim.factor.confirmatory.sample import SampleStatistics, sample_statistics
from ordim.factor.confirmatory.specification import Specification
from ordim.factor.confirmatory.testing import baseline_test
from ordim.factor.correlations import coarsened
from ordim.factor.options import Structure
from ordim.study.measuring.keying import KeyedScales, modelled

ONE_FACTOR = "one factor"
RELATED = 0.4
"""The median correlation of the factors from which models with a general factor are fitted unasked."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A model among `n` people, or the `cause` of its having none."""

    n: float
    model: Measurement | None
    cause: str = ""

    @property
    def sound(self) -> Measurement | None:
        return self.model if self.model and not self.model.faults else None

    @property
    def notes(self) -> list[Note]:
        return self.model.notes if self.model else [caution("not-identified", self.cause)]

    @property
    def row(self) -> dict[str, object]:
        """For a table of fit."""
        if self.model is None:
            return {"n": self.n, "remark": "not identified"}
        remark = "" if self.sound else "impossible solution" if self.model.converged else "did not converge"
        return {"n": self.n, **self.model.statistics, "remark": remark}


def statistics_of(answers: Answers, spec: Specification) -> tuple[SampleStatistics, Specification, float]:
    """Those of the people and items that can enter the model, its part for those items, and their number."""
    answers, spec = modelled(answers, spec)
    return sample_statistics(coarsened(answers)), spec, answers.n_respondents


def attempt(
    sample: SampleStatistics, spec: Specification, n: float, structure: Structure = "correlated"
) -> Attempt:
    try:
        return Attempt(n, measure(sample, spec, structure))
    except FitError as error:
        return Attempt(n, None, str(error))


def rival_models(
    sample: SampleStatistics, spec: Specification, n: float, asked: Structure
) -> dict[str, Attempt]:
    """The model of correlated factors, and those that ask whether the scales are one dimension."""
    first = attempt(sample, spec, n)
    if len(spec.scales) < 2:
        return {"correlated": first}
    between = first.model.correlations[np.triu_indices(len(spec.scales), 1)] if first.model else [0.0]
    # A second-order factor of two scales is not identified, and that of three fits as they do.
    possible: dict[Structure, bool] = {"second-order": len(spec.scales) > 2, "bifactor": spec.sizes.min() > 2}
    is_related = np.median(np.abs(between)) >= RELATED
    wanted = [name for name, can in possible.items() if name == asked or (can and is_related)]
    tasks: Sequence[tuple[Specification, Structure]] = [
        *((spec, name) for name in wanted),
        (spec.as_one(), "correlated"),
    ]
    others = thread_map(lambda task: attempt(sample, task[0], n, task[1]), tasks)
    return {"correlated": first, **dict(zip([*wanted, ONE_FACTOR], others, strict=True))}


def unrelated_scales(sample: SampleStatistics, spec: Specification) -> list[str]:
    """Those whose items' correlations the test of no correlation does not reject."""
    tests = (
        baseline_test(sample.select(np.flatnonzero(keys), with_thresholds=False)) for keys in spec.keys.T
    )
    return [name for name, test in zip(spec.scales, tests, strict=True) if test.p > 0.05]


def omegas(
    sample: SampleStatistics, spec: Specification, keyed: KeyedScales
) -> tuple[pd.DataFrame, list[Note]]:
    """A row for each of the model's scales."""
    slopes, rows = pd.DataFrame(keyed.slopes, keyed.answers.names, keyed.names), []
    for k, name in enumerate(spec.scales):
        own = spec.alone(k)
        items = sample.select(np.flatnonzero(spec.keys[:, k]))
        rows.append(scale_omega(items, own, slopes.loc[list(own.items), name].to_numpy()))
    table = pd.DataFrame(rows, list(spec.scales), ["omega", "omega_low", "omega_high"])
    lacking = listed(table.index[table["omega"].isna() & (spec.sizes > 1)])
    text = f"There is no omega for {lacking}, as one factor of those items alone has no possible solution."
    return table, [caution("no-omega", text)] if lacking else []
