"""The table of methods. The command line, the comparison and the report follow from it.

This module imports no numerical library, as the command's help is built from it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from ordim.core.errors import InputError
from ordim.core.text import listed

if TYPE_CHECKING:
    from ordim.estimator import Reducer

Options = Mapping[str, Any]
Preset = Literal["prokop"]


@dataclass(frozen=True)
class Method:
    """One row of the table.

    Attributes
    ----------
    estimator
        The module and the class, below `ordim`.
    source
        The key of its reference in the report.
    options
        What makes the estimator this method.
    kind
        What the scores are. A class model gets `extra_classes` more classes than there are dimensions.
    compare_options, fold_options
        Cheaper settings for a comparison, and further ones for the many fits of its cross-validation.
    """

    name: str
    title: str
    estimator: str
    source: str
    options: Options = field(default_factory=dict)
    kind: Literal["dimensions", "classes", "items"] = "dimensions"
    most_dimensions: int = 50
    compare_options: Options = field(default_factory=dict)
    fold_options: Options = field(default_factory=dict)
    extra_classes: int = 1

    @property
    def prefix(self) -> str:
        """How the names of its scores begin."""
        return self.name.replace("-", "_")

    @property
    def size_option(self) -> str:
        return "n_classes" if self.kind == "classes" else "n_components"

    @property
    def fitted_to(self) -> str:
        """The distance between respondents that the method is fitted to, if any."""
        return str(self.options.get("dissimilarity", ""))

    def size(self, n_dimensions: int) -> int:
        """The number of dimensions or classes that stands for `n_dimensions` in a comparison."""
        return n_dimensions + (self.extra_classes if self.kind == "classes" else 0)

    def estimator_class(self) -> "type[Reducer]":
        module, name = self.estimator.split(":")
        return getattr(import_module(f"ordim.{module}"), name)

    def build(self, size: int | None, seed: int, options: Options | None = None) -> "Reducer":
        """The estimator, with `size` dimensions or classes."""
        known = self.estimator_class()().get_params()
        if unknown := [name for name in options or {} if name not in known]:
            raise InputError(f"{self.name} has no option {listed(unknown)}. It has {', '.join(known)}.")
        estimator = self.estimator_class()(**{self.size_option: size, **self.options, **(options or {})})
        return estimator.set_params(random_state=seed) if hasattr(estimator, "random_state") else estimator

    def with_options(self, **options: Any) -> "Method":
        return replace(self, options={**self.options, **options})


def _map(name: str, title: str, source: str, loss: str, dissimilarity: str) -> Method:
    return Method(
        name,
        title,
        "mds.estimator:MDS",
        source,
        {"loss": loss, "dissimilarity": dissimilarity},
        most_dimensions=20,
        compare_options={"max_objects": 1000},
        fold_options={"n_init": 1, "tol": 1e-4, "max_objects": 300},
    )


def _latent(name: str, title: str, estimator: str, source: str, most: int, folds: Options) -> Method:
    return Method(
        name,
        title,
        f"latent.estimators.{estimator}",
        source,
        most_dimensions=most,
        compare_options={"standard_errors": "none"},
        fold_options={"tol": 1e-3, **folds},
    )


def _classes(name: str, title: str, estimator: str, source: str, fold_starts: int, **options: Any) -> Method:
    method = _latent(name, title, estimator, source, 20, {"n_init": fold_starts})
    return replace(method, kind="classes", options=options)


def _items(name: str, title: str, strategy: str) -> Method:
    return Method(
        name, title, "items.correlation:CorrelationReduction", "padua", {"strategy": strategy}, "items"
    )


# Of two methods that do equally well, the earlier is ranked first.
METHODS: Mapping[str, Method] = {
    method.name: method
    for method in [
        Method(
            "catpca",
            "Categorical principal component analysis",
            "catpca.estimator:CATPCA",
            "gifi",
            fold_options={"n_init": 1},
        ),
        Method("pca", "Principal component analysis", "factor.pca:PCA", "hotelling"),
        Method("factor", "Exploratory factor analysis", "factor.analysis:FactorAnalysis", "olsson"),
        _map("proxscal", "Multidimensional scaling by stress", "kruskal", "stress", "rank"),
        _map("proxscal-kendall", "Multidimensional scaling of Kendall's τb", "kruskal", "stress", "kendall"),
        _map("alscal", "Multidimensional scaling by S-stress", "takane", "sstress", "rank"),
        _items("item-drop", "Dropping correlated items", "drop"),
        _items("item-merge", "Merging correlated items", "merge"),
        Method("factor-score", "Factor score scaling", "items.factor_scores:FactorScoreScaling", "padua"),
        _classes(
            "lca", "Latent class analysis", "latent_class:LatentClass", "goodman", 4, response="nominal"
        ),
        _classes(
            "lc-cluster",
            "Ordinal latent classes",
            "latent_class:LatentClass",
            "magidson",
            2,
            response="ordinal",
        ),
        _latent(
            "dfactor",
            "Discrete factor analysis",
            "discrete_factor:DiscreteFactor",
            "magidson",
            8,
            {"n_init": 1},
        ),
        _latent(
            "latent-trait",
            "Graded response model",
            "latent_trait:LatentTrait",
            "samejima",
            12,
            {"n_points": 20},
        ),
        _classes("latent-profile", "Latent profile analysis", "latent_profile:LatentProfile", "gibson", 3),
    ]
}

# The paper's four methods, with SPSS's defaults and as many classes as dimensions.
_SPSS_MDS = {"dissimilarity": "euclidean", "ties": "secondary"}
_PROKOP = {
    "catpca": METHODS["catpca"].with_options(level="spline"),
    "proxscal": METHODS["proxscal"].with_options(level="ratio", **_SPSS_MDS),
    "alscal": METHODS["alscal"].with_options(**_SPSS_MDS),
    "lca": replace(METHODS["lca"], extra_classes=0),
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


def method_of(model: "Reducer") -> Method:
    """The row for a fitted estimator, named as its scores are."""
    rows = [method for method in METHODS.values() if method.estimator.endswith(f":{type(model).__name__}")]
    for method in rows:
        if method.prefix == model._prefix:
            return method
    return replace(rows[0], name=model._prefix, title=model._title)
