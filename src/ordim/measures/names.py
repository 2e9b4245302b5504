"""The names of the measures. Options are declared with them, so NumPy is not imported."""

from typing import Literal

Distance = Literal[
    "rank",
    "kendall",
    "spearman",
    "gamma",
    "tau_c",
    "somers",
    "euclidean",
    "standardized",
    "manhattan",
    "braycurtis",
]
