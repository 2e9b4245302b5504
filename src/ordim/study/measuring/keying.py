"""Stated scales, keyed and ready to score and to model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordim.core.answers import Answers
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.reversal import directions
from ordim.core.text import listed
from ordim.estimator.result import informative_rows
from ordim.factor.confirmatory.specification import Pairs, Specification
from ordim.factor.keys import declared_scales
from ordim.factor.options import ScaleScore
from ordim.factor.scale_means import ScaleMeans

Scales = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class KeyedScales:
    """`answers` has every row, and only the scales' items. `spec` leaves out those that do not vary."""

    answers: Answers
    model: ScaleMeans
    spec: Specification

    @property
    def names(self) -> list[str]:
        return list(self.model.result_.labels.scores)

    @property
    def slopes(self) -> Floats:
        """Items × scales: what an answer counts for before the mean is taken."""
        return self.model.result_.slopes

    @property
    def shares(self) -> Floats:
        """Items × scales: what an answer counts for in the score."""
        return self.slopes / (1 if self.model.result_.is_sum else np.count_nonzero(self.slopes, axis=0))

    @cached_property
    def scores(self) -> Floats:
        return self.model.result_.scores(self.answers)

    @property
    def turned(self) -> Floats:
        """Items × scales: −1 for an item that counts against the file's codes, and 1 for another."""
        return np.sign(self.slopes) * directions(self.answers.items)[:, None]

    @cached_property
    def signs(self) -> dict[str, float]:
        """Each item's key in its first scale. Tables show it so turned."""
        keys = np.sign(self.slopes)
        return dict(
            zip(self.answers.names, keys[np.arange(len(keys)), np.abs(keys).argmax(axis=1)], strict=True)
        )

    @property
    def reversed(self) -> set[str]:
        """The items that tables show against the file's codes."""
        return {item.name for item in self.answers.items if (self.signs[item.name] < 0) != item.reversed}


def key_scales(
    answers: Answers,
    scales: Scales,
    scoring: ScaleScore = "mean",
    cross_loadings: Scales | None = None,
    correlated_residuals: Pairs = (),
) -> KeyedScales:
    members = declared_scales(scales, answers.items, answers.names).members
    answers = answers.select(np.flatnonzero(members.any(axis=1))).compact()
    if empty := listed(item.name for item in answers.items if not item.size):
        raise InputError(f"Nobody answered {empty}. Leave it out of the scales.")
    plain = {str(name): list(own) for name, own in scales.items()}
    model = ScaleMeans(len(plain), plain, scoring=scoring, under_half="blank").fit(answers)
    spec = Specification.of(answers.names, list(plain), np.sign(model.result_.slopes), correlated_residuals)
    pattern = spec.pattern.copy()
    for name, own in (cross_loadings or {}).items():
        if name not in plain:
            raise InputError(f"`cross_loadings` names the scale {name}, and there are {listed(plain)}.")
        if unknown := listed(item for item in own if item not in spec.items):
            raise InputError(f"`cross_loadings` names {unknown}, which is in no scale.")
        pattern[:, spec.scales.index(name)] |= np.isin(spec.items, list(own))
    varying = [item.name for item in answers.items if item.size > 1]
    return KeyedScales(answers, model, replace(spec, pattern=pattern).on(varying))


def modelled(answers: Answers, spec: Specification) -> tuple[Answers, Specification]:
    """The people and the items that can enter the model, and its part for those items."""
    answers = answers.compact()
    spec = spec.on([item.name for item in answers.items if item.size > 1])
    return informative_rows(answers.select([answers.names.index(name) for name in spec.items])), spec
