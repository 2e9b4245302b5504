"""How many discrete factors the data support beside a random intercept."""

from dataclasses import replace

import numpy as np

from ordim.core.arrays import Floats, Ints
from ordim.latent.em import solve
from ordim.latent.factor_grid import FactorGrid
from ordim.latent.fitted import Classes
from ordim.latent.membership import FreeShares, LogitShares
from ordim.latent.mixture import Membership, Mixture
from ordim.latent.rows import Population, stages
from ordim.latent.style_logit import StyleLogit, StyleState
from ordim.latent.style_model import fitted_profiles


def with_factors(
    measurement: StyleLogit,
    state: StyleState,
    kept: Ints,
    n_levels: int,
    correlated: bool,
    everybody: Population,
) -> tuple[Classes, int]:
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
    return Classes(fitted_profiles(smaller, state, np.arange(len(design))), log_shares), model.n_parameters
