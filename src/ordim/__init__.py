"""Reduce a questionnaire's ordinal answers to a few latent variables, and compare the methods."""

# Public names load on first use, so that the command line starts without the numerical libraries.

from importlib import import_module
from typing import Any

from ordim.core.errors import FitError, InputError, OrdimWarning
from ordim.core.version import __version__

_HOMES = {
    "CATPCA": "catpca.estimator",
    "MDS": "mds.estimator",
    "LatentClass": "latent.classes",
    "DiscreteFactor": "latent.discrete_factor",
    "LatentTrait": "latent.trait",
    "LatentProfile": "latent.profile",
    "PCA": "factor.pca",
    "FactorAnalysis": "factor.analysis",
    "CorrelationReduction": "items.correlation",
    "FactorScoreScaling": "items.factor_scores",
    "association": "measures.association",
    "dissimilarities": "measures.dissimilarity",
    "read_survey": "survey.reading",
    "Survey": "survey.survey",
    "compare": "api.comparison",
    "save": "store.model_file",
    "load": "store.model_file",
}

__all__ = ["FitError", "InputError", "OrdimWarning", "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ordim' has no attribute {name!r}")
    return getattr(import_module(f"ordim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
