"""Reading a sample's strata and clusters."""

import numpy as np
import pandas as pd

from ordim.core.arrays import Floats, Ints
from ordim.core.design import Design
from ordim.core.notes import Note, caution
from ordim.survey.answers.sampling import label_codes
from ordim.survey.formats.contents import DataTable, distinct_cells
from ordim.survey.words.cells import BLANKS


def design_labels(table: DataTable, name: str) -> pd.Series:
    """A column of strata or clusters. Any code is a label, even 99, unless the file declares it missing."""
    cells, values = distinct_cells(table.data[name])
    is_declared = table.variables[name].declares_missing
    is_blank = [is_declared(value) or str(value).strip() in BLANKS for value in values.tolist()]
    cells = np.where(np.array([*is_blank, True])[cells] | table.is_trial, -1, cells)
    return pd.Series(pd.Categorical.from_codes(cells, values))


def read_design(
    table: DataTable, strata: str | None, cluster: str | None, counts: Floats | None
) -> tuple[Design | None, list[Note]]:
    """The design in these columns, and notes on how labels that recur were taken."""
    if strata is None and cluster is None:
        return None, []
    n_rows, notes = len(table.data), []
    of_strata, of_clusters = (
        None if name is None else label_codes(design_labels(table, name), n_rows, name)
        for name in (strata, cluster)
    )
    design = Design.of(of_strata, of_clusters, np.ones(n_rows) if counts is None else counts)
    if of_clusters is not None and _recur(of_clusters, design.strata):
        text = f"Labels of {cluster} recur in several strata, and name another cluster in each."
        notes.append(Note("nested-clusters", text))
    units = design.places
    if table.file and _recur(units, distinct_cells(table.data[table.file[0]])[0]):
        text = (
            f"Labels of {cluster or strata} recur in several files, and count as the same in all. If the "
            "samples were drawn apart, give each file labels of its own."
        )
        notes.append(caution("design-across-files", text))
    return design, notes


def _recur(codes: Ints, groups: Ints) -> bool:
    """Whether a code is found in more than one group."""
    pairs = pd.DataFrame({"code": codes, "group": groups})[(codes >= 0) & (groups >= 0)]
    return not pairs.drop_duplicates()["code"].is_unique
