"""From any categorical measurement model, with a random intercept or without, to profiles and errors."""

from typing import Any

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.latent.inference.information import ParameterMap
from ordim.latent.inference.parameter_maps import multinomial_map, ordinal_map, with_shared
from ordim.latent.intercept.categorical import InterceptLogit
from ordim.latent.intercept.nonparametric import N_BASIS_FUNCTIONS, NonparametricLogit
from ordim.latent.intercept.profiles import InterceptProfiles
from ordim.latent.mixture.fitted import CategoricalProfiles
from ordim.latent.mixture.multinomial import Multinomial
from ordim.latent.mixture.ordinal import OrdinalLogit

Categorical = Multinomial | OrdinalLogit | InterceptLogit


def fitted_profiles(measurement: Categorical, state: Any, order: Ints) -> CategoricalProfiles:
    """The classes of the first start, in this order."""
    probabilities = np.exp(measurement.log_probabilities(state)[order])
    if not isinstance(measurement, InterceptLogit):
        return CategoricalProfiles(probabilities, measurement.sizes)
    if isinstance(measurement, NonparametricLogit):
        return measurement.profiles(state, order)
    # EM only approaches a slope of 0.
    slope = float(state.levels.slopes[0]) if state.levels.spread() < 1 - 1e-6 else 0.0
    return InterceptProfiles.of(probabilities, measurement.scales, slope)


def categorical_map(measurement: Categorical, share_design: Floats) -> ParameterMap:
    if isinstance(measurement, InterceptLogit):
        parameter_map = with_shared(categorical_map(measurement.plain, share_design))
        if isinstance(measurement, NonparametricLogit):
            return with_shared(parameter_map, N_BASIS_FUNCTIONS + len(measurement.lines))
        return parameter_map
    if isinstance(measurement, OrdinalLogit):
        return ordinal_map(measurement, share_design)
    return multinomial_map(measurement.sizes, measurement.n_classes, measurement.pseudo_count)
