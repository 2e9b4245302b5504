"""Latent classes as a client uses them: named, and numbered from 1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ordim.core.answers import Item
from ordim.core.arrays import Ints
from ordim.core.errors import InputError
from ordim.core.text import counted, listed
from ordim.estimator.result import FitInput
from ordim.latent.estimators.base import likeliest
from ordim.latent.estimators.latent_class import LatentClass, LatentClassResult
from ordim.latent.options import SegmentsOptions


def checked_names(names: Any) -> tuple[str, ...]:
    """A text is a list with commas."""
    given = names.split(",") if isinstance(names, str) else names
    if not isinstance(given, list | tuple) or not all(isinstance(name, str) for name in given):
        raise InputError(f"`names` is {names!r}, and must be a list of texts.")
    tidy = tuple(" ".join(name.split()) for name in given)
    if not all(tidy) or len({name.casefold() for name in tidy}) < len(tidy):
        raise InputError(
            f"Each segment needs a name of its own, and `names` has {listed(map(repr, tidy), 20)}."
        )
    return tidy


def segment_titles(names: Any, n_segments: int, advice: str = "") -> tuple[str, ...]:
    """Each segment's number with its name, as tables and charts show it."""
    if (names := checked_names(names)) and len(names) != n_segments:
        raise InputError(
            f"`names` has {counted(len(names), 'name')} for {counted(n_segments, 'segment')}. Give one for "
            f"each, in the order of their numbers{advice}."
        )
    return tuple(f"{k + 1} {names[k]}" if names else f"Segment {k + 1}" for k in range(n_segments))


class Segments(SegmentsOptions, LatentClass):
    """The model of `ordim.segment`: ordinal latent classes that have names, and numbers from 1.

    Attributes
    ----------
    probabilities_, class_shares_, coefficients_, statistics_
        As in `LatentClass`, with the segments' numbers and names as labels.

    Examples
    --------
    >>> Segments(3, names=["Keen", "Casual", "Cold"]).fit(answers).predict(later)  # doctest: +SKIP
    """

    title = "Segments"
    prefix = "segment"

    @property
    def value_names(self) -> Sequence[str]:
        return checked_names(self.names)

    def _nominal_items(self, items: Sequence[Item]) -> set[str]:
        return super()._nominal_items(items) | {item.name for item in items if not item.ordered}

    def estimate(self, given: FitInput, for_test: bool = False) -> LatentClassResult:
        titles = segment_titles(self.names, int(self.n_classes))
        return replace(super().estimate(given, for_test), names=titles)

    def predict(self, X: Any, covariates: Any = None) -> Ints:
        """The number of the likeliest segment, from 1 as in the report. A blank row gets −1."""
        return likeliest(self.predict_proba(X, covariates), first=1)
