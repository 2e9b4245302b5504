"""Reading format 1: its tables, and the fields that every result has. Each family adds its own."""

from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Item
from ordim.core.linear_scores import BlankModel, LinearScores
from ordim.core.notes import Note
from ordim.estimator.coding import Coding
from ordim.estimator.reducer import Reducer
from ordim.estimator.result import Labels, score_names
from ordim.store.packing import Unpacker

_UNCHANGED = {"Item": Item, "BlankModel": BlankModel, "LinearScores": LinearScores}
_UPGRADES = {
    "CATPCA": "catpca:catpca",
    "MDS": "mds:mds",
    "LatentClass": "latent:latent_class",
    "DiscreteFactor": "latent:discrete_factor",
    "LatentTrait": "latent:latent_trait",
    "LatentProfile": "latent:latent_profile",
    "PCA": "linear:pca",
    "FactorAnalysis": "linear:factor_analysis",
    "CorrelationReduction": "linear:correlation_reduction",
    "FactorScoreScaling": "linear:factor_score_scaling",
    "Centered": "centered:centered",
}


class Upgrader(Unpacker):
    """Each family's function gets the unfitted estimator, its old attributes, and the fields in common.

    The attributes' names are without underscores at their ends, and most records are dicts.
    """

    def state(self, estimator: Reducer[Any], values: dict[str, Any]) -> tuple[Any, Any]:
        old = {name.strip("_"): value for name, value in values.items()}
        common = {
            "labels": Labels(old["items"], score_names(estimator.prefix, old["n_scores"])),
            "n_respondents": old.get("n_respondents", 0.0),
            "notes": tuple(Note("format-1", text) for text in old["notes"]),
            "holds_answers": old.get("holds_answers", False),
        }
        module, function = _UPGRADES[type(estimator).__name__].split(":")
        result = getattr(import_module(f"{__package__}.{module}"), function)(estimator, old, common)
        columns = old.get("columns") or map(str, range(old["n_features_in"]))
        return Coding(tuple(columns), "feature_names_in" in old), result

    def record(self, name: str, values: dict[str, Any]) -> Any:
        return _UNCHANGED.get(name, dict)(**values)

    def value(self, kind: str, content: Any) -> Any:
        match kind, content:
            case "missing", _:
                return pd.NA
            case "objects", [shape, values]:
                return np.fromiter(values, dtype=object).reshape(shape)
            case "levels", [levels, codes, names]:
                return pd.MultiIndex(levels, codes, names=names)
            case "index", [cells, name]:
                return pd.Index(cells, dtype=cells.dtype, name=name, tupleize_cols=False)
            case "series", [cells, index, name]:
                return pd.Series(cells, index, dtype=cells.dtype, name=name)
            case "frame", [columns, index, names]:
                by_position = {j: pd.Series(cells, dtype=cells.dtype) for j, cells in enumerate(columns)}
                return pd.DataFrame(by_position, range(len(index))).set_axis(index).set_axis(names, axis=1)
            case "categorical", [codes, categories, ordered]:
                return pd.Categorical.from_codes(codes, categories, ordered)
            case "column", [dtype, values]:
                return pd.array(values, dtype=dtype)
        return super().value(kind, content)
