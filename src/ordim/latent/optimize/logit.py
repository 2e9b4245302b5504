"""Newton steps for multinomial logits that need no line search."""

import numpy as np

from ordim.core.arrays import Floats

# In people. It stops a logit on its way to infinity once next to nothing is left to gain.
_RIDGE = 1e-5


def log_softmax(logits: Floats, axis: int) -> Floats:
    """SciPy's function without its checks, which cost more than the sums on a small survey."""
    shifted = logits - logits.max(axis=axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))


def newton_direction(information: Floats, gradient: Floats) -> Floats:
    """Solve a stack of systems, whose matrices may be singular."""
    return newton_directions(information, gradient[..., None])[..., 0]


def newton_directions(information: Floats, gradients: Floats) -> Floats:
    """`newton_direction` for each column of `gradients`."""
    ridge = _RIDGE + 1e-12 * np.einsum("...ii->...", information)
    damped = information + ridge[..., None, None] * np.eye(information.shape[-1])
    return np.linalg.solve(damped, gradients)


def safe_length(spread: Floats) -> Floats:
    """The part of a Newton step that is sure to go uphill.

    `spread` bounds how far the full step moves any two rival logits apart. The curvature grows at most
    e^spread-fold on the way (Bach, 2010), and log(1 + spread) / spread maximises the resulting bound.
    """
    spread = np.maximum(spread, 1e-12)
    return np.log1p(spread) / spread
