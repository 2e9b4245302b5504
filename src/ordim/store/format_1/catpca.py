"""CATPCA in format 1, which left no outliers out and did not count its starts."""

from dataclasses import replace
from typing import Any

import numpy as np

from ordim.catpca.bootstrap import CATPCAIntervals
from ordim.catpca.discretizing import Grouping
from ordim.catpca.estimator import CATPCA
from ordim.catpca.preparation import Recoding
from ordim.catpca.result import CATPCAResult
from ordim.core.answers import Item
from ordim.core.notes import caution
from ordim.core.options import by_item
from ordim.core.text import listed
from ordim.estimator.scoring import CANNOT_SCORE


def catpca(estimator: CATPCA, old: dict[str, Any], common: dict[str, Any]) -> CATPCAResult:
    tables = ("loadings", "structure", "variance_by_item", "correlations")
    fields = {
        name: old[name].to_numpy() for name in (*tables, "original_correlations", "component_correlations")
    }
    fields |= {name: old[name] for name in ("spectrum", "n_set_aside", "n_iter")}
    fields |= old["categories"] | old["scorer"]
    recoding, intervals, names = fields["recoding"], old["uncertainty"], old["loadings"].index
    groupings = {name: Grouping(**each) for name, each in recoding["groupings"].items()}
    fields["recoding"] = Recoding(recoding["sizes"], groupings, recoding["fills"])
    fields["intervals"] = intervals and CATPCAIntervals(**intervals, n_failed=0, degrees_of_freedom=np.inf)
    fields |= dict.fromkeys(["bounds", "n_starts", "n_starts_at_best"])
    is_extra = [rule == "extra" for rule in map(by_item(estimator, "missing", old["columns"]).get, names)]
    sizes = recoding["sizes"] - ((recoding["fills"] >= 0) & is_extra)
    items = tuple(map(_restored, old["items"], map(groupings.get, names), sizes))
    fields["measured"] |= [item.name in groupings and not item.is_rating for item in old["items"]]
    if lost := [
        new.name for new, saved in zip(items, old["items"], strict=True) if new.labels != saved.labels
    ]:
        text = f"ordim 0.1.0 did not save the codes of {listed(lost)}. To score answers, fit the model again."
        fields["notes"] = (*common["notes"], caution(CANNOT_SCORE, text))
    fields["labels"] = replace(common["labels"], items=items)
    return CATPCAResult(**common | fields, levels=tuple(old["levels"]))


def _restored(item: Item, groups: Grouping | None, size: int) -> Item:
    """The item with its categories. The file has even steps in their place, unless it is a rating."""
    if item.is_rating:
        return item
    if groups is None and size != item.high - item.low + 1:
        labels = tuple(f"category {k + 1}" for k in range(size))
        return replace(item, values=np.arange(1.0, size + 1), low=1.0, high=float(size), labels=labels)
    return replace(item, values=groups.lowest if groups else np.arange(item.low, item.high + 1.0))
