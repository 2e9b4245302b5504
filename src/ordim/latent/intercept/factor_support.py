"""How many discrete factors the data support beside a random intercept."""

from dataclasses import replace

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.latent.data.patterns import PatternSource, stages
from ordim.latent.intercept.categorical import InterceptLogit, InterceptState
from ordim.latent.intercept.dispatch import fitted_profiles
from ordim.latent.mixture.factor_grid import FactorGrid
from ordim.latent.mixture.fitted import FittedMixture
from ordim.latent.mixture.membership import FreeShares, LogitShares
from ordim.latent.mixture.model import Membership, Mixture
from ordim.latent.optimize.em import solve


def with_factors(
    measurement: InterceptLogit,
    state: InterceptState,
    kept: Ints,
    n_levels: int,
    correlated: bool,
    everybody: PatternSource,
) -> tuple[FittedMixture, int]:
    """The model that has only the factors `kept`, refitted from `state`, and its size."""
    ordinal = measurement.ordinal
    membership: Membership = FreeShares(1)
    intercepts, slopes = ordinal.split(state.parameters)
    design: Floats = np.zeros((1, 0))
    if len(kept):
        grid = FactorGrid(len(kept), n_levels)
        design, membership = grid.scores, LogitShares(grid.share_design(correlated), np.ones(1))
    pseudo_count = ordinal.pseudo_count * len(ordinal.design) / len(design)
    smaller = replace(measurement, ordinal=replace(ordinal, design=design, pseudo_count=pseudo_count))
    model = Mixture(smaller, membership)
    start = np.concatenate(
        [membership.start(), intercepts[0], slopes[0][:, kept].ravel(), state.level_parameters[0]]
    )
    solution = solve(model, start[None], stages(everybody, np.random.default_rng(0)), tol=1e-5, max_iter=200)
    share_parameters, state = model.unpack(solution.parameters[None])
    log_shares = membership.log_shares(share_parameters, np.ones((1, 1)))[0]
    profiles = fitted_profiles(smaller, state, np.arange(len(design)))
    return FittedMixture(profiles, log_shares), model.n_parameters
