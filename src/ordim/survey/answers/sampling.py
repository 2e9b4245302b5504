"""What each row stands for: frequencies, survey weights, strata and clusters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ordim.core.answers import Answers
from ordim.core.arrays import Floats, Ints
from ordim.core.design import Design, People, degrees_of_freedom
from ordim.core.errors import InputError
from ordim.core.notes import Note, caution
from ordim.core.text import counted
from ordim.survey.formats.contents import distinct_cells
from ordim.survey.formats.frames import as_frame
from ordim.survey.words.cells import as_number, in_full

FEW_CLUSTERS = 20
"""With fewer degrees of freedom, a design's standard errors are themselves uncertain."""


@dataclass(frozen=True, eq=False)
class Sampling:
    """The arguments of a fit that describe the sample. Each is a value for every row, or a column's name.

    A survey brings a `design` instead of `strata` and `cluster`, since its rows may be a subpopulation.
    """

    sample_weight: Any = None
    survey_weight: Any = None
    strata: Any = None
    cluster: Any = None
    design: Design | None = None

    @property
    def has_design(self) -> bool:
        return any(part is not None for part in (self.strata, self.cluster, self.design))

    def split(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Floats | None, Floats | None, Design | None]:
        """The items' columns, the frequencies, the survey weights and the design."""
        given = {name: value for name, value in vars(self).items() if value is not None and name != "design"}
        named = {option: name for option, name in given.items() if isinstance(name, str)}
        refuse_shared(named)
        for option, name in named.items():
            if name not in frame.columns:
                raise InputError(f"`{option}` is {name!r}, and no column has that name.")
            given[option] = frame[name]

        def read(option: str, check: Callable[[Any, int, str], Any]) -> Any:
            name = named.get(option, f"`{option}`")
            refuse_other_order(given.get(option), frame, name)
            return check(given[option], len(frame), name) if option in given else None

        counts, weights = read("sample_weight", checked_weights), read("survey_weight", checked_weights)
        strata, clusters = read("strata", label_codes), read("cluster", label_codes)
        design = self.design
        if strata is not None or clusters is not None:
            design = Design.of(strata, clusters, np.ones(len(frame)) if counts is None else counts)
        items = as_frame(frame.drop(columns=list(set(named.values())))) if named else frame
        return items, counts, weights, design


def label_codes(labels: Any, n_rows: int, name: str) -> Ints:
    """Each row's place among the sorted labels, or -1 for a blank. 7 and "7" are one, and "07" another."""
    _check_length(np.shape(labels), n_rows, name, "label")
    if not isinstance(labels, pd.Series | pd.Index | np.ndarray):
        # Beside a blank, long whole numbers would become floats.
        labels = pd.Series(labels.to_pylist() if hasattr(labels, "to_pylist") else list(labels), dtype=object)
    cells, values = distinct_cells(pd.Series(labels), as_seen=True)
    if values.dtype.kind != "O":
        return np.append(values.argsort().argsort(), -1)[cells]
    texts = [in_full(value).strip() for value in values]
    # Numbers are in their order however a file holds them, so that every format gives the same replicates.
    in_order = sorted(set(texts) - {""}, key=lambda t: (np.inf if (x := as_number(t)) is None else x, t))
    return np.append(pd.Index(in_order, dtype=object).get_indexer(texts), -1)[cells]


def refuse_other_order(given: Any, table: Any, name: str) -> None:
    """Rows are matched by position, which is plainly not meant if the same index is in another order."""
    if isinstance(given, pd.Series | pd.DataFrame) and isinstance(table, pd.DataFrame):
        own, index = given.index, table.index
        if len(own) == len(index) and not own.equals(index) and own.isin(index).all():
            raise InputError(
                f"{name} has the rows of the answers in another order. Align them with .loc[answers.index], "
                "or pass an array to match them by position."
            )


def refuse_shared(named: Mapping[str, str]) -> None:
    """Refuse a column that is named for the strata or the clusters, and for something else too."""
    for (first, name), (second, other) in combinations(named.items(), 2):
        if name == other and {first, second} & {"strata", "cluster"}:
            raise InputError(
                f"{name} cannot be both `{first}` and `{second}`. Each needs a column of its own."
            )


def checked_weights(weights: Any, n_rows: int, name: str) -> Floats:
    """Weights as floats. Refuses any that are blank or negative."""
    try:
        values = np.array(weights, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    _check_length(values.shape, n_rows, name, "number")
    bad = np.flatnonzero(~(np.isfinite(values) & (values >= 0)))
    if len(bad):
        raise InputError(f"{name} is {values[bad[0]]} in row {bad[0] + 1}. A weight is a number, 0 or more.")
    return values


def _check_length(shape: tuple[int, ...], n_rows: int, name: str, what: str) -> None:
    if shape != (n_rows,):
        raise InputError(f"{name} has shape {shape}, and needs one {what} for each of the {n_rows} rows.")


def rescale_weights(answers: Answers) -> Answers:
    """Bring survey weights to mean 1 over the people who can enter a fit. The others count as nobody."""
    used = answers.informative
    if not used.any():
        return answers
    counts = np.where(answers.weights > 0, answers.counts, 0.0)
    return replace(
        answers, counts=counts, weights=answers.weights * (counts[used].sum() / answers.weights[used].sum())
    )


def design_notes(people: Answers | People) -> list[Note]:
    """Refuse a design that cannot give errors for these people, or say what limits them."""
    if (design := people.design) is None:
        return []
    if n_unknown := people.counts[design.strata < 0].sum():
        raise InputError(
            f"The stratum or cluster of {counted(n_unknown, 'respondent')} is blank or missing. Fill it in, "
            "or leave those rows out, for instance with `where`."
        )
    if design.clusters is not None and len(np.unique(design.clusters)) < 2:
        raise InputError(
            "All the respondents are in one cluster, and standard errors need several. `cluster` is the "
            "column of the units that were drawn first, such as districts or schools."
        )
    n_strata, notes = len(design.n_units), []
    unit = "respondent" if design.clusters is None else "cluster"
    if design.n_lone == n_strata:
        raise InputError(
            f"Each of the {counted(n_strata, 'stratum', 'strata')} holds only one {unit}. Check whether "
            "`strata` and `cluster` have changed places: a stratum holds several clusters."
        )
    if n_lone := int(np.sum(design.n_units[np.unique(design.strata)] < 2)):
        text = (
            f"Only one {unit} was drawn in {'each of ' * (n_lone > 1)}{n_lone:,} of the analysed strata. "
            "Such a stratum is compared with the whole sample, which makes errors a little too large."
        )
        notes.append(Note("lone-clusters", text))
    if design.clusters is not None and (freedom := degrees_of_freedom(people)) < FEW_CLUSTERS:
        text = (
            f"The design has only {counted(freedom, 'degree')} of freedom (clusters less strata), so its "
            "standard errors are rough, and intervals and tests may claim too much."
        )
        notes.append(caution("few-clusters", text))
    return notes
