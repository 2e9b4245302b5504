"""What the estimators with a random intercept share: the search, the stored state and the table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.stored import Field, stored
from ordim.latent.em import Solution, solve
from ordim.latent.fitted import CategoricalProfiles, Classes
from ordim.latent.information import Layout, Uncertainty
from ordim.latent.layouts import multinomial_layout, ordinal_layout, with_slope
from ordim.latent.membership import FreeShares
from ordim.latent.mixture import Membership, Mixture
from ordim.latent.model import MixtureModel
from ordim.latent.multinomial import Multinomial
from ordim.latent.ordinal import OrdinalLogit
from ordim.latent.rows import Population, Rows, search_rows
from ordim.latent.style_integral import Scales, level_nodes
from ordim.latent.style_logit import StyleLogit, StyleState
from ordim.latent.style_profiles import Curved, Observed, StyleProfiles
from ordim.latent.style_scales import spacings

Categorical = Multinomial | OrdinalLogit | StyleLogit

# The widest gap between nodes, in the posterior's standard deviations. A likelihood then errs by 1e-4.
_WIDEST_GAP = 1.4


class StyleModel(MixtureModel):
    """A model that can have a random intercept: a normal level of each person, which moves all answers.

    Attributes
    ----------
    random_intercept_slope_, random_intercept_error_ : float or None
        With `random_intercept`: what a level of one standard deviation adds to the log odds of each step
        up the scale, or to a measurement; and its standard error.
    style_places_ : ndarray or None
        For the answers of all items: where they lie on the scale along which the level moves them.
    middle_probabilities_ : ndarray or None
        Classes × those answers: their probabilities for somebody of average level.
    """

    random_intercept: bool

    _stored = stored(
        Field("random_intercept_slope_", in_format_1=None),
        Field("random_intercept_error_", in_format_1=None),
        Field("style_places_", in_format_1=None),
        Field("middle_probabilities_", in_format_1=None),
    )

    random_intercept_slope_: float | None = None
    random_intercept_error_: float | None = None
    style_places_: Floats | None = None
    middle_probabilities_: Floats | None = None

    @property
    def _has_intercept(self) -> bool:
        if not isinstance(self.random_intercept, bool | np.bool_):
            raise InputError(f"random_intercept is {self.random_intercept!r}, and must be True or False.")
        if self.random_intercept and (n_ordered := sum(item.ordered for item in self.items_)) < 2:
            raise InputError(
                f"A random intercept needs at least 2 items with ordered answers, and has {n_ordered}. "
                "State their order, or leave the intercept out."
            )
        return bool(self.random_intercept)

    def _search_with_intercept(
        self,
        ordinal: OrdinalLogit,
        membership: Membership,
        everybody: Population,
        auto_starts: Callable[[float], float],
        *,
        free: bool = False,
    ) -> tuple[StyleLogit, Mixture, Solution]:
        """`free` gives each class its own logits, of which `ordinal` then only guides the starts."""
        self._check_shared_options()
        sample = everybody.sample(search_rows(len(self.items_)), np.random.default_rng(0))
        alone = _intercept_alone(ordinal, sample)
        measurement = replace(alone, ordinal=replace(ordinal, places=alone.scales.places), free=free)
        n_notes = len(self.notes_)
        while True:
            model = Mixture(measurement, membership)
            solution = self._search(model, everybody, auto_starts)
            finer = _refined(measurement, model.unpack(solution.parameters[None])[1])
            if finer is measurement:
                return measurement, model, solution
            # Classes would have filled the gaps between the nodes, so the search starts anew.
            measurement = finer
            del self.notes_[n_notes:]

    def _record_style(
        self, profiles: CategoricalProfiles, layout: Layout | None, uncertainty: Uncertainty | None
    ) -> None:
        if isinstance(profiles, StyleProfiles):
            self.style_places_, self.middle_probabilities_ = profiles.levels.scales.places, profiles.middle
            self.random_intercept_slope_ = profiles.slope
            self._record_slope_error(layout, uncertainty)

    def _record_slope_error(self, layout: Layout | None, uncertainty: Uncertainty | None) -> None:
        if layout is not None and uncertainty is not None and self.random_intercept_slope_:
            self.random_intercept_error_ = float(
                uncertainty.errors(layout.designs[0][[-1]], blank_boundary=True)[0]
            )

    def _categorical_profiles(self, probabilities: Floats) -> CategoricalProfiles:
        """The fitted classes, whose answers have these probabilities on average."""
        sizes = np.array([item.size for item in self.items_])
        return self._style_profiles(sizes) or CategoricalProfiles(probabilities, sizes)

    def _style_profiles(self, sizes: Ints) -> StyleProfiles | None:
        if self.middle_probabilities_ is None or self.style_places_ is None:
            return None
        scales = Scales(sizes, self.style_places_)
        return StyleProfiles.of(self.middle_probabilities_, scales, self.random_intercept_slope_ or 0.0)

    def _style_table(self) -> dict[str, pd.DataFrame]:
        if self.random_intercept_slope_ is None:
            return {}
        index = pd.Index(["random intercept"], name="variable")
        table = pd.DataFrame({"slope": [self.random_intercept_slope_]}, index)
        if self.random_intercept_error_ is not None:
            table["SE"] = self.random_intercept_error_
        return {"Response style": table}


def fitted_profiles(measurement: Categorical, state: Any, order: Ints) -> CategoricalProfiles:
    """The classes of the first start, in this order."""
    probabilities = np.exp(measurement.log_probabilities(state)[order])
    if not isinstance(measurement, StyleLogit):
        return CategoricalProfiles(probabilities, measurement.sizes)
    # EM only approaches a slope of 0.
    slope = float(state.levels.slopes[0]) if state.levels.spread() < 1 - 1e-6 else 0.0
    return StyleProfiles.of(probabilities, measurement.scales, slope)


def categorical_layout(measurement: Categorical, share_design: Floats) -> Layout:
    if isinstance(measurement, StyleLogit):
        return with_slope(categorical_layout(measurement.plain, share_design))
    if isinstance(measurement, OrdinalLogit):
        return ordinal_layout(measurement, share_design)
    return multinomial_layout(measurement.sizes, measurement.n_classes, measurement.pseudo_count)


def for_errors(classes: Classes, layout: Layout | None, everybody: Population) -> Classes:
    """The same classes, which can also give their information."""
    if layout is None or not isinstance(classes.profiles, Curved):
        return classes
    return replace(classes, profiles=Observed(classes.profiles, classes, everybody, layout.pseudo_count))


def _intercept_alone(ordinal: OrdinalLogit, sample: Rows) -> StyleLogit:
    """One class, in the spacing of the answers that fits it best, with its solution as `origin`.

    Classes would make up for a wrong spacing. Even steps yield only to one that is clearly better.
    """
    one_class = OrdinalLogit(ordinal.items, ordinal.nominal, np.zeros((1, 0)), ordinal.margins, 1.0)
    ladders = spacings(ordinal.items, ordinal.margins)
    scales = Scales(ordinal.sizes, ladders[0][0])
    # At this slope, the answers say about as much of the level as its distribution does.
    least = float(ordinal.margins @ scales.places**2) ** -0.5
    origin = np.append(np.log(ordinal.margins), 2 * least)
    even = _fitted_alone(StyleLogit(one_class, True, scales, level_nodes(0.2), origin), sample, least)
    fits = [(even[0] + np.log(sample.answers.weights.sum()), even[1])]
    for ladder in ladders:
        last = -np.inf, even[1]
        for places in ladder:
            start = replace(last[1], scales=Scales(ordinal.sizes, places))
            fit = even if places is scales.places else _fitted_alone(start, sample, least)
            if fit[0] < last[0] + 1:
                break
            fits.append(last := fit)
    return max(fits, key=lambda fit: fit[0])[1]


def _fitted_alone(measurement: StyleLogit, sample: Rows, least: float) -> tuple[float, StyleLogit]:
    """The objective, and the measurement with its solution as `origin`, at a slope of `least` or more."""
    while True:
        model = Mixture(measurement, FreeShares(1))
        solution = solve(model, np.append(1.0, measurement.origin)[None], [sample], tol=1e-3, max_iter=60)
        state = model.unpack(solution.parameters[None])[1]
        origin = np.append(state.logs[0, 0], max(state.levels.slopes[0], least))
        measurement = replace(measurement, origin=origin)
        if (finer := _refined(measurement, state)) is measurement:
            nodes = level_nodes(0.9 * measurement.unpack(origin[None]).levels.spread())
            return solution.objective, replace(measurement, nodes=nodes)
        measurement = finer


def _refined(measurement: StyleLogit, state: StyleState) -> StyleLogit:
    """The same, or one with more nodes if they are too far apart for this solution."""
    spread, nodes = state.levels.spread(), measurement.nodes
    finer = level_nodes(0.9 * spread)
    if nodes[1] - nodes[0] <= _WIDEST_GAP * spread or finer[1] - finer[0] > 0.99 * (nodes[1] - nodes[0]):
        return measurement
    return replace(measurement, nodes=finer)
