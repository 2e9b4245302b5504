import math
import re

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.core.number_formats import COEFFICIENT, COUNT, LOADING, ODDS, SHARE, TWO, P
from ordim.methods import METHODS
from ordim.report.content import Table, Text
from ordim.report.typesetting.edition import Edition
from ordim.report.typesetting.tables import set_table
from ordim.report.wording import Wording
from tests.simulated import likert


def printed(table):
    """The cells by heading."""
    return {column.heading: [" ".join(cell).strip() for cell in column.cells] for column in table.shown}


def tables_of(result):
    edition = Edition(result._whole_report)
    return {table.title: edition.table(table) for table in edition.tables}


@pytest.mark.parametrize(
    ("format", "value", "text"),
    [
        (COUNT, 325.0, "325"),
        (COUNT, 19719, "19,719"),
        (P, 0.0, "< .001"),
        (P, 0.00099, "< .001"),
        (P, 0.001, ".001"),
        (P, 0.0421, ".042"),
        (P, 1.0, "> .999"),
        (ODDS, 513269421.36, "> 1,000"),
        (ODDS, 1e-9, "< 0.01"),
        (TWO, -0.001, "0.00"),
        (TWO, -1.5, "−1.50"),
        (TWO, 1.23e100, "1.2E+100"),
        (TWO, math.inf, "∞"),
        (TWO, math.nan, ""),
        (SHARE, 0.3304, "33.0"),
        (COEFFICIENT, 0.0000123, "0.000012"),
        (TWO.of_errors, 0.004, "0.004"),
    ],
)
def test_each_kind_of_number_has_its_format(format, value, text):
    assert format.text(value) == text


def test_loadings_are_sorted_with_the_small_ones_faint_and_the_questions_in_full():
    question = "A long question, " * 12
    frame = pd.DataFrame(
        {"f1": [0.1, 0.5, -0.8], "f2": [0.7, 0.296, 0.29]}, pd.Index(["a1", "b1", "c1"], name="item")
    )
    table = set_table(
        Table("Loadings", frame.assign(communality=0.1), "", LOADING), Wording(row_labels={"c1": question})
    )
    assert printed(table)["Item"] == [f"{question} (c1)", "b1", "a1"]
    assert [list(column.emphasis) for column in table.columns] == [
        ["strong", "strong", "faint"],
        ["faint", "", "strong"],
        ["", "", ""],
    ]
    assert "Communality is the share" in table.note and "under 0.30 are faint" in table.note


def test_errors_and_intervals_join_their_estimate_and_take_its_format():
    columns = {
        "share": [0.5],
        "share SE": [0.02],
        "odds ratio": [2.0],
        "90 % low": [1e-5],
        "90 % high": [np.nan],
    }
    assert printed(set_table(Table("T", pd.DataFrame(columns)), Wording())) == {
        "Share (%)": ["50.0 (2.0)"],
        "Odds ratio": ["2.00"],
        "90\u00a0% CI": ["[< 0.01, –]"],
    }


def test_a_column_in_the_users_words_is_not_taken_for_a_statistic():
    names = ["p", "low", "high", "SE"]
    table = Table("T", pd.DataFrame([[0.0, 0.2, 0.3, 0.5]], columns=names), "", SHARE, names)
    assert printed(set_table(table, Wording())) == {
        "p (%)": ["0.0"],
        "low (%)": ["20.0"],
        "high (%)": ["30.0"],
        "SE (%)": ["50.0"],
    }


def test_a_wide_table_is_continued_with_its_keys_and_loses_nothing():
    frame = pd.DataFrame(np.full((2, 40), -12.345), pd.Index(["a", "b"], name="item")).add_prefix("column ")
    table = set_table(Table("T", frame), Wording())
    pieces = table.continued(60)
    assert len(pieces) > 2 and all(piece.width(False) <= 60 and piece.keys == table.keys for piece in pieces)
    assert [column for piece in pieces for column in piece.columns] == table.columns


def test_the_profile_has_a_figure_an_index_and_letters_in_a_cell():
    result = ordim.segment(likert(300, 6, 1).assign(sex=["f", "m"] * 150), 2, profile="sex")
    cells, figures = printed(tables_of(result)["Profile"]), result.table
    for k, unit, decimals in ((2, "mean, 1 to 5", 2), (len(figures) - 1, "%", 0)):
        row = figures.iloc[k]
        parts = [
            f"{row['Segment 1']:.{decimals}f}",
            f"({row['index: Segment 1']:.0f})",
            row["Segment 1 (A) exceeds"],
        ]
        assert row["unit"] == unit and cells["Segment 1 (A)"][k] == " ".join(parts).strip()


def test_a_bootstrap_interval_is_headed_by_its_own_level():
    result = ordim.fit("catpca", likert(100, 6, 2), 2, n_bootstrap=20, confidence=0.8)
    assert "80\u00a0% CI" in printed(tables_of(result)["Intervals of the loadings"])


@pytest.mark.parametrize("method", METHODS)
def test_each_methods_report_is_fit_for_a_paper(method):
    frame = likert(150, 6, 2, missing=0.05)
    frame.iloc[:3] = np.nan
    result = ordim.fit(method, frame, 2)
    sections = {section.title: section for section in result._whole_report.sections}
    prose = " ".join(
        block.text for block in sections["Methods, for a paper"].blocks if isinstance(block, Text)
    )
    missing = 100 * frame[3:].isna().to_numpy().mean()
    assert (
        "left out 3 further respondents" in prose and f"{missing:.1f} % of the answers were missing" in prose
    )
    assert (
        "used no rule" in prose and result.model.procedure() in prose and len(result.model.procedure()) > 80
    )
    assert not {"=", "_", "`"} & set(prose)
    tables = tables_of(result)
    assert set(result.model.settings()) & set(printed(tables["Settings"])["Option"])
    for title, table in tables.items():
        for heading, cells in printed(table).items():
            assert title == "Settings" or f"{METHODS[method].prefix}_1" not in [heading, *cells]
            assert (
                not any(cell.endswith((".0000", "nan")) or "e-0" in cell for cell in cells)
                or title == "Settings"
            )


def test_methods_that_find_the_same_themes_share_one_picture():
    result = ordim.compare(
        likert(300, 12, 3), 3, methods="pca,catpca,factor,scale-mean,proxscal,lca,lc-cluster"
    )
    assert [chart.title.partition(": the ")[2] for chart in result.charts() if ": the " in chart.title][
        1:
    ] == ["classes"]


def methods_of(result):
    (section,) = (each for each in result._whole_report.sections if each.title.startswith("Methods"))
    return " ".join(block.text for block in section.blocks if isinstance(block, Text))


def test_the_methods_name_no_step_that_had_no_part_in_the_result():
    one = likert(200, 6, 1)
    for result in (ordim.compare(one, 1, methods="pca,catpca,factor,scale-mean"), ordim.scales(one)):
        assert not re.search("varimax|oblimin|oblique factors|geomin", methods_of(result))
    noise = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (200, 8))).add_prefix("q")
    assert "Holm" not in methods_of(ordim.segment(noise, range(1, 3)))
    assert "found none, we fitted the smallest" in methods_of(ordim.fit("factor", noise))
    assert ordim.shorten(noise, 4)._whole_report.opening.finding.startswith("No question can")


def test_a_weighted_table_of_criteria_says_how_they_are_reached():
    frame = likert(200, 6, 1).assign(w=np.linspace(0.2, 3, 200))
    notes = [tables_of(ordim.fit("lca", frame.drop(columns="w"), 2))["Fit"].note]
    notes.append(tables_of(ordim.fit("lca", frame, 2, weight="w"))["Fit"].note)
    assert ["design effect" in note for note in notes] == [False, True]
