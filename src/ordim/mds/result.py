"""What the maps of respondents, of items and of a matrix have in common."""

from abc import abstractmethod
from dataclasses import dataclass

from ordim.core.arrays import Floats, Ints
from ordim.estimator.result import FitResult
from ordim.mds.mapping import FittedMap


@dataclass(frozen=True, eq=False)
class MDSResult(FitResult):
    map: FittedMap

    @property
    def variance_shares(self) -> Floats | None:
        return None if (variances := self.map.variances) is None else variances[:-1] / variances[-1]

    @property
    @abstractmethod
    def embedding(self) -> Floats:
        """A point for each of the given objects, of which identical ones share a point of the map."""


@dataclass(frozen=True, eq=False)
class NamedObjectMap(MDSResult):
    """A map of items, or of the rows of a matrix.

    Attributes
    ----------
    point_of, stress_percent
        Each object's point in the map, and its share of the minimised loss.
    sources
        The names of the matrices, if there are several.
    """

    objects: tuple[str, ...]
    point_of: Ints
    stress_percent: Floats
    sources: tuple[str, ...]

    @property
    def embedding(self) -> Floats:
        return self.map.points[self.point_of]
