"""Reduce a questionnaire's ordinal answers to a few latent variables, and compare the methods."""

from importlib import import_module
from typing import TYPE_CHECKING

from ordim.core.errors import Cancelled, FitError, InputError, OrdimWarning
from ordim.core.notes import Note
from ordim.core.version import __version__
from ordim.methods import estimator_class, estimator_homes

# The other names load on first use, so that the command line starts without the numerical libraries.
_HOMES = {
    "Analysis": "api.fitting",
    "Comparison": "api.comparison",
    "Description": "api.description",
    "Invariance": "api.group_invariance",
    "ParquetFolder": "survey.formats.partitions",
    "Scales": "api.scale_building",
    "Segmentation": "api.segmentation",
    "ShortForm": "api.shortening",
    "Simulation": "api.simulation",
    "Survey": "survey.survey",
    "association": "measures.association",
    "association_tests": "measures.association",
    "class_outcomes": "latent.estimators.outcomes",
    "compare": "api.comparison",
    "compare_dimensions": "mds.sweep",
    "compare_sizes": "latent.estimators.selection",
    "describe": "api.description",
    "dissimilarities": "measures.dissimilarity",
    "draw": "plot.drawing",
    "fit": "api.fitting",
    "group_means": "api.means",
    "invariance": "api.group_invariance",
    "load": "store.model_file",
    "read_matrix": "mds.matrix_file",
    "read_survey": "survey.reading",
    "save": "store.model_file",
    "scales": "api.scale_building",
    "segment": "api.segmentation",
    "shorten": "api.shortening",
    "simulate": "api.simulation",
}

if TYPE_CHECKING:
    from ordim.api.comparison import Comparison, compare
    from ordim.api.description import Description, describe
    from ordim.api.fitting import Analysis, fit
    from ordim.api.group_invariance import Invariance, invariance
    from ordim.api.means import group_means
    from ordim.api.scale_building import Scales, scales
    from ordim.api.segmentation import Segmentation, segment
    from ordim.api.shortening import ShortForm, shorten
    from ordim.api.simulation import Simulation, simulate
    from ordim.catpca.estimator import CATPCA
    from ordim.factor.analysis import FactorAnalysis
    from ordim.factor.confirmatory.estimator import ConfirmatoryFactorAnalysis
    from ordim.factor.pca import PCA
    from ordim.factor.scale_means import ScaleMeans
    from ordim.items.correlation import CorrelationReduction
    from ordim.items.factor_scores import FactorScoreScaling
    from ordim.latent.estimators.discrete_factor import DiscreteFactor
    from ordim.latent.estimators.latent_class import LatentClass
    from ordim.latent.estimators.latent_profile import LatentProfile
    from ordim.latent.estimators.latent_trait import LatentTrait
    from ordim.latent.estimators.outcomes import class_outcomes
    from ordim.latent.estimators.segments import Segments
    from ordim.latent.estimators.selection import compare_sizes
    from ordim.latent.estimators.typing_tool import TypingTool
    from ordim.mds.estimator import MDS
    from ordim.mds.matrix_file import read_matrix
    from ordim.mds.sweep import compare_dimensions
    from ordim.measures.association import association, association_tests
    from ordim.measures.dissimilarity import dissimilarities
    from ordim.plot.drawing import draw
    from ordim.store.model_file import load, save
    from ordim.study.centering import Centered
    from ordim.survey.formats.partitions import ParquetFolder
    from ordim.survey.reading import read_survey
    from ordim.survey.survey import Survey
else:

    def __getattr__(name: str) -> object:
        if name in estimator_homes():
            return estimator_class(name)
        if name not in _HOMES:
            raise AttributeError(f"module 'ordim' has no attribute {name!r}")
        return getattr(import_module(f"ordim.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__

    __all__ = sorted(
        [
            *_HOMES,
            *estimator_homes(),
            "Cancelled",
            "FitError",
            "InputError",
            "Note",
            "OrdimWarning",
            "__version__",
        ]
    )
