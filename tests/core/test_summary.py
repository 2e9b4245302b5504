import numpy as np
import pandas as pd

from ordim.core.summary import Summary, as_rows


def test_a_large_table_is_cut_in_print_and_kept_whole():
    summary = Summary("Fit", {"Correlations": pd.DataFrame(np.eye(500))})
    assert len(repr(summary).splitlines()) < 20
    assert "…" in summary._repr_html_()
    assert summary["Correlations"].shape == (500, 500)


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    table = pd.DataFrame({"<script>": [1e-7]}, pd.Index(["\x1b[31mred"], name="item"))
    summary = Summary("<b>", {"<i>": table}, ["<u>"])
    assert not any(tag in summary._repr_html_() for tag in ("<script>", "<b>", "<i>", "<u>"))
    assert "\x1b" not in repr(summary)
    assert as_rows(table).rows == [[" [31mred", "1.0e-07"]]
