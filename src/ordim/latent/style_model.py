"""What the estimators with a random intercept share: the search, the stored state and the table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats, Ints
from ordim.core.errors import InputError
from ordim.core.options import generator
from ordim.core.stored import Field, stored
from ordim.latent.em import Solution, solve
from ordim.latent.fitted import CategoricalProfiles, Classes
from ordim.latent.information import Layout, Uncertainty
from ordim.latent.layouts import multinomial_layout, ordinal_layout, with_shared
from ordim.latent.mixture import Membership, Mixture
from ordim.latent.model import MixtureModel
from ordim.latent.multinomial import Multinomial
from ordim.latent.ordinal import OrdinalLogit
from ordim.latent.rows import Population, search_rows, stages
from ordim.latent.style_alone import intercept_alone, refined
from ordim.latent.style_integral import Scales
from ordim.latent.style_logit import StyleLogit
from ordim.latent.style_profiles import Curved, Observed, StyleProfiles
from ordim.latent.style_scales import straight_lines
from ordim.latent.style_shape import N_BENDS, ShapedLogit, ShapedProfiles

Categorical = Multinomial | OrdinalLogit | StyleLogit

# Free shares of the nodes creep on for thousands of passes, and change nothing else any more.
_LEAST_SHAPED_TOL = 1e-6


class StyleModel(MixtureModel):
    """A model that can have a random intercept: a level of each person, which moves all answers.

    The level is normal, unless one class fits clearly better when its distribution is estimated.

    Attributes
    ----------
    random_intercept_slope_, random_intercept_error_ : float or None
        With `random_intercept`: what a level of one standard deviation adds to the log odds of each step
        up the scale, or to a measurement; and its standard error.
    style_places_ : ndarray or None
        For the answers of all items: where they lie on the scale along which the level moves them.
    middle_probabilities_ : ndarray or None
        Classes × those answers: their probabilities for somebody of average level.
    style_levels_, style_shares_ : ndarray or None
        If the level is not normal: evenly spaced levels, in standard deviations from the mean, and the
        share of people at each. The shares go on with those of the straight-liners at each answer.
    """

    random_intercept: bool

    _stored = stored(
        Field("random_intercept_slope_", in_format_1=None),
        Field("random_intercept_error_", in_format_1=None),
        Field("style_places_", in_format_1=None),
        Field("middle_probabilities_", in_format_1=None),
        Field("style_levels_", in_format_1=None),
        Field("style_shares_", in_format_1=None),
    )

    random_intercept_slope_: float | None = None
    random_intercept_error_: float | None = None
    style_places_: Floats | None = None
    middle_probabilities_: Floats | None = None
    style_levels_: Floats | None = None
    style_shares_: Floats | None = None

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
        alone = intercept_alone(ordinal, sample)
        measurement = replace(alone, ordinal=replace(ordinal, places=alone.scales.places), free=free)
        n_notes = len(self.notes_)
        least_tol = _LEAST_SHAPED_TOL if isinstance(measurement, ShapedLogit) else 0.0
        while True:
            model = Mixture(measurement, membership)
            solution = self._search(model, everybody, auto_starts, least_tol)
            finer = refined(measurement, model.unpack(solution.parameters[None])[1])
            if finer is measurement:
                return measurement, model, solution
            # Classes would have filled the gaps between the nodes, so the search starts anew.
            measurement = finer
            del self.notes_[n_notes:]

    def _search(
        self,
        model: Mixture,
        everybody: Population,
        auto_starts: Callable[[float], float],
        least_tol: float = 0.0,
    ) -> Solution:
        """Under a level that is not normal, only the best start goes on to estimate its distribution."""
        if not isinstance(model.measurement, ShapedLogit) or model.membership.n_classes == 1:
            return super()._search(model, everybody, auto_starts, least_tol)
        # A looser tolerance would rule out the restarts that a small survey needs.
        is_small = everybody.n_rows <= search_rows(everybody.n_items)
        holding = replace(model, measurement=model.measurement.holding())
        held = super()._search(holding, everybody, auto_starts, 0.0 if is_small else 10 * least_tol)
        samples, tol = stages(everybody, generator(self.random_state)), max(self.tol, least_tol)
        final = solve(model, held.parameters[None], samples, tol=tol, max_iter=self._max_iter)
        return replace(
            held,
            parameters=final.parameters,
            objective=final.objective,
            converged=final.converged,
            n_passes=held.n_passes + final.n_passes,
        )

    def _record_style(
        self, profiles: CategoricalProfiles, layout: Layout | None, uncertainty: Uncertainty | None
    ) -> None:
        if isinstance(profiles, StyleProfiles):
            self.style_places_, self.middle_probabilities_ = profiles.levels.scales.places, profiles.middle
            self.random_intercept_slope_ = profiles.slope
            self._record_slope_error(profiles.slope_derivatives, layout, uncertainty)
        if isinstance(profiles, ShapedProfiles):
            self.style_levels_, self.style_shares_ = profiles.levels.nodes, profiles.shares

    def _record_slope_error(
        self, derivatives: Floats, layout: Layout | None, uncertainty: Uncertainty | None
    ) -> None:
        """From the slope's `derivatives` by a class's own parameters."""
        if layout is not None and uncertainty is not None and self.random_intercept_slope_:
            gradient = derivatives[None] @ layout.designs[0]
            self.random_intercept_error_ = float(uncertainty.errors(gradient, blank_boundary=True)[0])

    def _categorical_profiles(self, probabilities: Floats) -> CategoricalProfiles:
        """The fitted classes, whose answers have these probabilities on average."""
        sizes = np.array([item.size for item in self.items_])
        return self._style_profiles(self.items_) or CategoricalProfiles(probabilities, sizes)

    def _style_profiles(self, items: Sequence[Item]) -> StyleProfiles | None:
        if self.middle_probabilities_ is None or self.style_places_ is None:
            return None
        scales = Scales(np.array([item.size for item in items]), self.style_places_)
        parts = self.middle_probabilities_, scales, self.random_intercept_slope_ or 0.0
        if self.style_levels_ is None or self.style_shares_ is None:
            return StyleProfiles.of(*parts)
        return ShapedProfiles.on_nodes(*parts, self.style_levels_, self.style_shares_, straight_lines(items))

    def _style_table(self) -> dict[str, pd.DataFrame]:
        if self.random_intercept_slope_ is None:
            return {}
        index = pd.Index(["random intercept"], name="variable")
        table = pd.DataFrame({"slope": [self.random_intercept_slope_]}, index)
        if self.random_intercept_error_ is not None:
            table["SE"] = self.random_intercept_error_
        table["distribution"] = "normal" if self.style_levels_ is None else "estimated"
        if self.style_levels_ is not None and self.style_shares_ is not None:
            on_lines = self.style_shares_[len(self.style_levels_) :]
            if len(on_lines):
                table["share of straight-liners"] = on_lines.sum()
        return {"Response style": table}


def fitted_profiles(measurement: Categorical, state: Any, order: Ints) -> CategoricalProfiles:
    """The classes of the first start, in this order."""
    probabilities = np.exp(measurement.log_probabilities(state)[order])
    if not isinstance(measurement, StyleLogit):
        return CategoricalProfiles(probabilities, measurement.sizes)
    if isinstance(measurement, ShapedLogit):
        return measurement.profiles(state, order)
    # EM only approaches a slope of 0.
    slope = float(state.levels.slopes[0]) if state.levels.spread() < 1 - 1e-6 else 0.0
    return StyleProfiles.of(probabilities, measurement.scales, slope)


def categorical_layout(measurement: Categorical, share_design: Floats) -> Layout:
    if isinstance(measurement, StyleLogit):
        layout = with_shared(categorical_layout(measurement.plain, share_design))
        return (
            with_shared(layout, N_BENDS + len(measurement.lines))
            if isinstance(measurement, ShapedLogit)
            else layout
        )
    if isinstance(measurement, OrdinalLogit):
        return ordinal_layout(measurement, share_design)
    return multinomial_layout(measurement.sizes, measurement.n_classes, measurement.pseudo_count)


def for_errors(classes: Classes, layout: Layout | None, everybody: Population) -> Classes:
    """The same classes, which can also give their information."""
    if layout is None or not isinstance(classes.profiles, Curved):
        return classes
    return replace(classes, profiles=Observed(classes.profiles, classes, everybody, layout.pseudo_count))
