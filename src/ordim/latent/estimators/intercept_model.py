"""What the estimators with a random intercept share: the search, the stored state and the table."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.arrays import Floats
from ordim.core.errors import InputError
from ordim.core.options import generator
from ordim.core.stored import Field, stored
from ordim.latent.data.patterns import PatternSource, search_rows, stages
from ordim.latent.data.scales import straight_lines
from ordim.latent.estimators.base import MixtureModel
from ordim.latent.inference.information import ParameterCovariance, ParameterMap
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.integral import CategoryScores
from ordim.latent.intercept.nonparametric import NonparametricLogit, NonparametricProfiles
from ordim.latent.intercept.one_class import intercept_alone, refined
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.mixture.fitted import CategoricalProfiles
from ordim.latent.mixture.model import Membership, Mixture
from ordim.latent.mixture.ordinal import OrdinalLogit
from ordim.latent.optimize.em import EMResult, solve

# Free shares of the nodes creep on for thousands of passes, and change nothing else any more.
_LEAST_NONPARAMETRIC_TOL = 1e-6


class RandomInterceptModel(MixtureModel):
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
        everybody: PatternSource,
        auto_starts: Callable[[float], float],
        *,
        free: bool = False,
    ) -> tuple[InterceptLogit, Mixture, EMResult]:
        """`free` gives each class its own logits, of which `ordinal` then only guides the starts."""
        self._check_shared_options()
        sample = everybody.sample(search_rows(len(self.items_)), np.random.default_rng(0))
        alone = intercept_alone(ordinal, sample)
        measurement = replace(alone, ordinal=replace(ordinal, places=alone.scales.places), free=free)
        n_notes = len(self.notes_)
        least_tol = _LEAST_NONPARAMETRIC_TOL if isinstance(measurement, NonparametricLogit) else 0.0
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
        everybody: PatternSource,
        auto_starts: Callable[[float], float],
        least_tol: float = 0.0,
    ) -> EMResult:
        """Under a level that is not normal, only the best start goes on to estimate its distribution."""
        if not isinstance(model.measurement, NonparametricLogit) or model.membership.n_classes == 1:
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

    def _record_intercept(
        self,
        profiles: CategoricalProfiles,
        parameter_map: ParameterMap | None,
        vcov: ParameterCovariance | None,
    ) -> None:
        if isinstance(profiles, InterceptProfiles):
            self.style_places_, self.middle_probabilities_ = profiles.levels.scales.places, profiles.middle
            self.random_intercept_slope_ = profiles.slope
            self._record_slope_error(profiles.slope_derivatives, parameter_map, vcov)
        if isinstance(profiles, NonparametricProfiles):
            self.style_levels_, self.style_shares_ = profiles.levels.nodes, profiles.shares

    def _record_slope_error(
        self, derivatives: Floats, parameter_map: ParameterMap | None, vcov: ParameterCovariance | None
    ) -> None:
        """From the slope's `derivatives` by a class's own parameters."""
        if parameter_map is not None and vcov is not None and self.random_intercept_slope_:
            gradient = derivatives[None] @ parameter_map.designs[0]
            self.random_intercept_error_ = float(vcov.errors(gradient, blank_boundary=True)[0])

    def _categorical_profiles(self, probabilities: Floats) -> CategoricalProfiles:
        """The fitted classes, whose answers have these probabilities on average."""
        sizes = np.array([item.size for item in self.items_])
        return self._intercept_profiles(self.items_) or CategoricalProfiles(probabilities, sizes)

    def _intercept_profiles(self, items: Sequence[Item]) -> InterceptProfiles | None:
        if self.middle_probabilities_ is None or self.style_places_ is None:
            return None
        scales = CategoryScores(np.array([item.size for item in items]), self.style_places_)
        parts = self.middle_probabilities_, scales, self.random_intercept_slope_ or 0.0
        if self.style_levels_ is None or self.style_shares_ is None:
            return InterceptProfiles.of(*parts)
        return NonparametricProfiles.on_nodes(
            *parts, self.style_levels_, self.style_shares_, straight_lines(items)
        )

    def _intercept_table(self) -> dict[str, pd.DataFrame]:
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
