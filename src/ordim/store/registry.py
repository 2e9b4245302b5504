"""The only classes that a model file can name.

A name here is part of the file format, and stays as it is when its class is moved or renamed.
"""

from importlib import import_module

ESTIMATORS = {
    "CATPCA": "catpca.estimator:CATPCA",
    "MDS": "mds.estimator:MDS",
    "LatentClass": "latent.estimators.latent_class:LatentClass",
    "DiscreteFactor": "latent.estimators.discrete_factor:DiscreteFactor",
    "LatentTrait": "latent.estimators.latent_trait:LatentTrait",
    "LatentProfile": "latent.estimators.latent_profile:LatentProfile",
    "PCA": "factor.pca:PCA",
    "FactorAnalysis": "factor.analysis:FactorAnalysis",
    "CorrelationReduction": "items.correlation:CorrelationReduction",
    "FactorScoreScaling": "items.factor_scores:FactorScoreScaling",
    "Centered": "study.centering:Centered",
}

RECORDS = {
    "Item": "core.answers:Item",
    "CategoryResults": "catpca.categories:Categories",
    "CategoryScorer": "catpca.scoring:Scorer",
    "Grouping": "catpca.discretizing:Grouping",
    "Recoding": "catpca.preparation:Recoding",
    "Uncertainty": "catpca.bootstrap:Uncertainty",
    "BlankModel": "core.linear_scores:BlankModel",
    "LinearScores": "core.linear_scores:LinearScores",
    "Metric": "measures.dissimilarity:Metric",
    "Anchors": "mds.placement:Anchors",
    "MatrixObjects": "mds.matrix_objects:MatrixObjects",
    "Shepard": "mds.diagnostics:Shepard",
    "Covariate": "latent.data.covariates:CovariateCoding",
}
"""The frozen dataclasses that fitted attributes hold."""


def class_named(name: str, homes: dict[str, str]) -> type:
    module, _, attribute = homes[name].partition(":")
    return getattr(import_module(f"ordim.{module}"), attribute)


def name_of(kind: type, homes: dict[str, str]) -> str | None:
    """The stored name of exactly this class. A subclass has none, as it would not load as itself."""
    home = f"{kind.__module__}:{kind.__qualname__}"
    return next((name for name in homes if f"ordim.{homes[name]}" == home), None)
