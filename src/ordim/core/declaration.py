"""What a method declares without being imported: its options, and what kind of scores it gives."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ordim.core.options import option
from ordim.core.text import counted


@dataclass(frozen=True)
class ScoreKind:
    """What a method's scores are, and the words for them.

    Attributes
    ----------
    size_option
        The option that sets their number.
    are_posteriors
        Whether they are probabilities that add up to 1, and so span one dimension fewer than their number.
    likeliest
        For those, the name of the column that holds the likeliest one, if not after the method.
    """

    one: str = "dimension"
    many: str = "dimensions"
    size_option: str = "n_components"
    label: str = "score"
    mean: str = "mean score"
    are_posteriors: bool = False
    likeliest: str = ""

    def counted(self, n_scores: int) -> str:
        return counted(n_scores, self.one, self.many)

    def n_dimensions(self, n_scores: int) -> int:
        return n_scores - self.are_posteriors


DIMENSIONS = ScoreKind()
SCALES = ScoreKind("scale", "scales", label="scale")
CLASSES = ScoreKind("class", "classes", "n_classes", "probability of class", "class share", True)
SEGMENTS = ScoreKind("segment", "segments", "n_classes", "probability of segment", "share", True, "segment")


class Declaration:
    """The base of each method's class of options, from which its estimator inherits them.

    Attributes
    ----------
    takes
        What else a job may give the method: any of "covariates", "lr_samples", "start" and "pair_weights".
    has_types
        Whether the method takes people to fall into a few types, and not to differ by degree.
    """

    kind: ClassVar[ScoreKind] = DIMENSIONS
    takes: ClassVar[tuple[str, ...]] = ()
    has_types: ClassVar[bool] = False


def dimensions(default: int | None = 2, help: str = "The number of dimensions.") -> Any:
    """Declare `n_components`."""
    return option(default, help, least=1, called="The number of dimensions")
