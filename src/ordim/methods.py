"""The one table of methods. The commands, the comparison, the exports and the model file follow from it.

This module imports no numerical library, as the command's help is built from it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from ordim.catpca.options import CATPCAOptions
from ordim.core.declaration import Declaration, ScoreKind
from ordim.core.errors import InputError
from ordim.core.options import options_of
from ordim.core.text import listed
from ordim.factor.options import ConfirmatoryOptions, FactorAnalysisOptions, PCAOptions, ScaleMeansOptions
from ordim.items.options import CorrelationReductionOptions, FactorScoreScalingOptions
from ordim.latent.options import (
    DiscreteFactorOptions,
    LatentClassOptions,
    LatentProfileOptions,
    LatentTraitOptions,
    SegmentsOptions,
    TypingToolOptions,
)
from ordim.mds.options import MDSOptions

if TYPE_CHECKING:
    from ordim.estimator.reducer import Reducer

Options = Mapping[str, Any]
Preset = Literal["prokop"]

_ANY_NUMBER = 50


@dataclass(frozen=True)
class Method:
    """One row of the table.

    Attributes
    ----------
    estimator, declaration
        The estimator's module and class, which is its name in a model file, and its class of options.
    source
        Its citation, such as "Hotelling, 1933", or the key of a work that the report also lists.
    options
        What makes the estimator this method.
    compare_options, fold_options
        The settings in a comparison, and cheaper ones for the many fits of its cross-validation.
    fixed_classes
        Whether a class model gets just as many classes as dimensions, and not at least one more.
    """

    name: str
    title: str
    estimator: str
    declaration: type[Declaration]
    source: str
    options: Options = field(default_factory=dict)
    most_dimensions: int = _ANY_NUMBER
    compare_options: Options = field(default_factory=dict)
    fold_options: Options = field(default_factory=dict)
    fixed_classes: bool = False

    @property
    def prefix(self) -> str:
        """How the names of its scores begin."""
        return self.name.replace("-", "_")

    @property
    def kind(self) -> ScoreKind:
        return self.declaration.kind

    @property
    def fitted_to(self) -> str:
        """The distance between respondents that the method is fitted to, if any."""
        return str(self.options.get("dissimilarity", ""))

    @property
    def is_quick(self) -> bool:
        """Whether its time hardly grows with the number of dimensions."""
        return self.most_dimensions == _ANY_NUMBER

    @property
    def has_types(self) -> bool:
        """Whether it takes people to fall into a few types, and not to differ by degree."""
        return self.declaration.has_types

    @property
    def intricacy(self) -> int:
        """Its place from the plainest method on. One that is not listed comes last."""
        return (*_PLAINEST_FIRST, self.name).index(self.name)

    def size(self, n_dimensions: int) -> int:
        """The number of dimensions, or the fewest classes, that stands for `n_dimensions`."""
        return n_dimensions + (self.kind.are_posteriors and not self.fixed_classes)

    def build(self, size: int | None, seed: int, options: Options | None = None) -> "Reducer[Any]":
        """The estimator, with `size` dimensions or classes."""
        known = options_of(self.declaration)
        if unknown := [name for name in options or {} if name not in known]:
            raise InputError(
                f"{self.name} has no option {listed(unknown)}. It has {', '.join(sorted(known))}."
            )
        seeded = {"random_state": seed} if "random_state" in known else {}
        return _imported(self.estimator)(
            **{self.kind.size_option: size, **self.options, **(options or {}), **seeded}
        )

    def with_options(self, **options: Any) -> "Method":
        return replace(self, options={**self.options, **options})


def _map(name: str, title: str, source: str, loss: str, dissimilarity: str) -> Method:
    folds = {"n_init": 1, "tol": 1e-4, "max_objects": 300}
    options, home = {"loss": loss, "dissimilarity": dissimilarity}, "ordim.mds.estimator:MDS"
    return Method(name, title, home, MDSOptions, source, options, 20, {"max_objects": 1000}, folds)


def _latent(
    name: str, title: str, home: str, declaration: type[Declaration], source: str, most: int, **folds: Any
) -> Method:
    home, cheaper = f"ordim.latent.estimators.{home}", {"standard_errors": "none"}
    return Method(name, title, home, declaration, source, {}, most, cheaper, {"tol": 1e-3, **folds})


def _classes(name: str, title: str, source: str, response: str, n_init: int) -> Method:
    row = _latent(name, title, "latent_class:LatentClass", LatentClassOptions, source, 20, n_init=n_init)
    return row.with_options(response=response)


def _items(name: str, title: str, strategy: str) -> Method:
    home = "ordim.items.correlation:CorrelationReduction"
    return Method(name, title, home, CorrelationReductionOptions, "padua", {"strategy": strategy})


# A comparison writes the scores that it interprets, and unrotated components each blend several themes.
_ROTATED = {"rotation": "varimax"}
# Of two methods that do equally well, the earlier is ranked first.
# fmt: off
METHODS: dict[str, Method] = {method.name: method for method in [
    Method("catpca", "Categorical principal component analysis", "ordim.catpca.estimator:CATPCA",
           CATPCAOptions, "gifi", compare_options=_ROTATED, fold_options={"n_init": 1, "rotation": "none"}),
    Method("pca", "Principal component analysis", "ordim.factor.pca:PCA", PCAOptions, "hotelling",
           compare_options=_ROTATED),
    Method("factor", "Exploratory factor analysis", "ordim.factor.analysis:FactorAnalysis",
           FactorAnalysisOptions, "olsson"),
    _map("proxscal", "Multidimensional scaling by stress", "kruskal", "stress", "rank"),
    _map("proxscal-kendall", "Multidimensional scaling of Kendall's τb", "kruskal", "stress", "kendall"),
    _map("alscal", "Multidimensional scaling by S-stress", "takane", "sstress", "rank"),
    _items("item-drop", "Dropping correlated items", "drop"),
    _items("item-merge", "Merging correlated items", "merge"),
    Method("factor-score", "Factor score scaling", "ordim.items.factor_scores:FactorScoreScaling",
           FactorScoreScalingOptions, "padua"),
    _classes("lca", "Latent class analysis", "goodman", "nominal", 4),
    _classes("lc-cluster", "Ordinal latent classes", "magidson", "ordinal", 2),
    _latent("dfactor", "Discrete factor analysis", "discrete_factor:DiscreteFactor", DiscreteFactorOptions,
            "magidson", 8, n_init=1),
    _latent("latent-trait", "Graded response model", "latent_trait:LatentTrait", LatentTraitOptions,
            "samejima", 12, n_points=20),
    _latent("latent-profile", "Latent profile analysis", "latent_profile:LatentProfile", LatentProfileOptions,
            "gibson", 20, n_init=3),
    Method("scale-mean", "Plain means of keyed items", "ordim.factor.scale_means:ScaleMeans",
           ScaleMeansOptions, "likert"),
]}
# By how much a reader must know to follow a score, or to work it out.
_PLAINEST_FIRST = (
    "scale-mean", "item-drop", "pca", "factor", "catpca", "factor-score", "item-merge", "latent-trait",
    "lc-cluster", "latent-profile", "lca", "dfactor", "proxscal", "alscal", "proxscal-kendall",
)
# fmt: on
# An option of MDS gives this method, which has no command of its own.
_CLASSICAL = _map("classical", "Multidimensional scaling", "kruskal", "strain", "rank")
# It needs stated scales, and so is in no comparison.
_CONFIRMATORY = Method(
    "confirmatory",
    "Confirmatory factor analysis",
    "ordim.factor.confirmatory.estimator:ConfirmatoryFactorAnalysis",
    ConfirmatoryOptions,
    "muthen",
)
# The two models of `ordim segment`.
SEGMENT = Method(
    "segment", "Segments", "ordim.latent.estimators.segments:Segments", SegmentsOptions, "magidson"
)
_TYPING = Method(
    "segment", "Typing tool", "ordim.latent.estimators.typing_tool:TypingTool", TypingToolOptions, ""
)
_UNLISTED = (_CLASSICAL, _CONFIRMATORY, SEGMENT, _TYPING)

# The paper's four methods, with SPSS's defaults and as many classes as dimensions.
_SPSS_MDS = {"dissimilarity": "euclidean", "ties": "secondary"}
_PROKOP = {
    "catpca": replace(METHODS["catpca"], compare_options={}).with_options(level="spline"),
    "proxscal": METHODS["proxscal"].with_options(level="ratio", **_SPSS_MDS),
    "alscal": METHODS["alscal"].with_options(**_SPSS_MDS),
    "lca": replace(METHODS["lca"], fixed_classes=True),
}


def choose_methods(
    names: str | Sequence[str] | None = None, preset: Preset | None = None, dissimilarity: str | None = None
) -> list[Method]:
    """The methods of these names, or all. `dissimilarity` is the distance for proxscal and alscal."""
    if preset not in (None, "prokop"):
        raise InputError(f"The preset is {preset!r}, and the only one is prokop.")
    table = {**METHODS, **(_PROKOP if preset else {})}
    if dissimilarity is not None:
        table |= {
            name: table[name].with_options(dissimilarity=dissimilarity) for name in ("proxscal", "alscal")
        }
    if isinstance(names, str):
        names = names.split(",")
    if names is None:
        names = list(_PROKOP if preset else METHODS)
    wanted = dict.fromkeys(name.strip().lower().replace("_", "-") for name in names if name.strip())
    unknown = [name for name in wanted if name not in table]
    if unknown or not wanted:
        problem = f"There is no method {listed(map(repr, unknown))}" if unknown else "No method is named"
        raise InputError(f"{problem}. The methods are {', '.join(METHODS)}.")
    return [table[name] for name in wanted]


def method_of(model: "Reducer[Any]") -> Method:
    """The row for an estimator, named as its scores are."""
    rows = [row for row in (*METHODS.values(), *_UNLISTED) if row.prefix == model.prefix]
    return next((row for row in rows if isinstance(model, row.declaration)), rows[0])


def estimator_homes() -> dict[str, str]:
    """The only estimators that a model file can name."""
    homes = [
        *(method.estimator for method in (*METHODS.values(), *_UNLISTED)),
        "ordim.study.centering:Centered",
    ]
    return {home.partition(":")[2]: home for home in homes}


def estimator_class(name: str) -> Any:
    return _imported(estimator_homes()[name])


def estimator_name(kind: type) -> str | None:
    """The stored name of exactly this class. A subclass has none, as it would not load as itself."""
    return (
        kind.__name__
        if estimator_homes().get(kind.__name__) == f"{kind.__module__}:{kind.__name__}"
        else None
    )


def _imported(home: str) -> Any:
    module, _, name = home.partition(":")
    return getattr(import_module(module), name)
