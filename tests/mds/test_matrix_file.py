from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

from ordim.core.errors import InputError
from ordim.mds.matrix_file import read_matrix
from ordim.mds.proximities import as_dissimilarities, as_matrices

CONDENSED = [1.5, 7, 3.25, 9, 4, 2.5, 8, 6, 5.5, 10]
SQUARE = squareform(CONDENSED)
NAMES = ["Zürich", "New York", "Oslo", "Rome", "Bern"]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "matrix.csv").write_text(text, encoding)
    return read_matrix(tmp_path / "matrix.csv")


def understood(frame):
    matrices = as_matrices(frame)
    return as_dissimilarities(matrices, False)[0], matrices.labels


def written(shape, diagonal, above, beside, separator):
    """The matrix as somebody might type it. A "cut" diagonal takes the then empty row and column along."""
    i, j = np.indices(SQUARE.shape)
    kept = {"full": i >= 0, "lower": i >= j, "upper": i <= j}[shape] & ((i != j) | (diagonal == "zeros"))
    cells = np.where(kept, SQUARE.astype(str), "")
    rows, columns = (kept.any(axis=k) | (diagonal != "cut") for k in (1, 0))
    names = np.array([f'"{name}"' for name in NAMES])
    lines = [
        [name] * beside + list(row) for name, row in zip(names[rows], cells[rows][:, columns], strict=True)
    ]
    header = [[""] * beside + list(names[columns] if beside else names)] * above
    text = "\n".join(separator.join(line).rstrip(separator) for line in header + lines)
    return text.replace(".", ",") if separator == ";" else text


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_every_layout(tmp_path, separator):
    for layout in product(
        ["full", "lower", "upper"], ["zeros", "blank", "cut"], [True, False], [True, False]
    ):
        shape, diagonal, above, beside = layout
        unnamed_object = diagonal == "cut" and beside and not above
        lost_blanks = separator == " " and shape == "full" and diagonal != "zeros"
        if not (unnamed_object or lost_blanks):
            values, labels = understood(read(tmp_path, written(*layout, separator)))
            np.testing.assert_array_equal(values, [SQUARE], err_msg=str(layout))
            assert labels == (NAMES if above or beside else list("12345")), layout


@pytest.mark.parametrize("name", ["ekman", "kinship", "eurodist", "uscities"])
def test_reference_matrices(shared, dataset, name):
    expected = dataset(name, index_col=0)
    matrix = read_matrix(shared / "data" / f"{name}.csv")
    np.testing.assert_array_equal(matrix, expected)
    assert list(matrix.index) == list(matrix.columns) == list(expected.columns)


def test_stacked_reference_matrices(shared, dataset):
    matrix, expected = read_matrix(shared / "data" / "helm.csv"), dataset("helm", index_col=[0, 1])
    np.testing.assert_array_equal(matrix, expected)
    assert list(matrix.index) == list(expected.index)


@pytest.mark.parametrize("labels", [NAMES, [434, 445, 465, 472, 490], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("options", [{}, {"index": False}, {"index_label": False}, {"index_label": "object"}])
def test_what_pandas_and_r_write(tmp_path, labels, options):
    matrix = read(tmp_path, pd.DataFrame(SQUARE, labels, labels).to_csv(**options), "cp1252")
    np.testing.assert_array_equal(matrix, SQUARE)
    assert list(matrix.index) == list(map(str, labels))


@pytest.mark.parametrize("labels", [NAMES, [11, 12, 13, 14, 15]])
@pytest.mark.parametrize("with_source", [True, False])
def test_stacks(tmp_path, labels, with_source):
    stack = pd.concat({k: pd.DataFrame(k * SQUARE, labels, labels) for k in (1, 2, 3)})
    text = (stack if with_source else stack.droplevel(0)).to_csv()
    np.testing.assert_array_equal(understood(read(tmp_path, text))[0], [SQUARE, 2 * SQUARE, 3 * SQUARE])


def test_columns_in_another_order_and_missing_cells(tmp_path):
    frame = pd.DataFrame(SQUARE, NAMES, NAMES).replace(4.0, np.nan)
    pd.testing.assert_frame_equal(read(tmp_path, frame[NAMES[::-1]].to_csv(na_rep="NA")), frame)


def test_workbook(tmp_path):
    frame = pd.DataFrame(SQUARE, NAMES, NAMES).where(np.tri(5, dtype=bool))
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        (2 * frame).to_excel(book, sheet_name="double")
        frame.to_excel(book, sheet_name="plain", startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_matrix(tmp_path / "book.xlsx", sheet="plain"), frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no matrix"),
        ("q1,q2,q3\n1,2,3\n2,2,1\n3,1,1\n4,5,1\n1,1,2\n", "5 rows of up to 3 numbers"),
        (",a,b,c\na,0,1,2\nb,1,0,3\n", "no square or triangular"),
        (",a,b,c\na,0,1,2\nb,1,0,far\nc,2,3,0\n", "the row of b holds 'far'"),
        ("a,0\nb,1,0\na,2,3,0\n", "more than one object is named 'a'"),
        ("0\t1,200\t800\n1,200\t0\t950\n800\t950\t0\n", "thousands or decimals"),
        (",7,9,4\n7,,5,6\n9,5,,8\n4,6,8,\n", "may hold labels or values"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=f"Cannot read .*matrix.csv: .*{message}"):
        read(tmp_path, text)


def test_no_such_file(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_matrix(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Brand A,0\nBrand B,1.5,0\nBrand C,12,3,0\n",
        "Brand A;0\nBrand B;1,5;0\nBrand C;12;3;0\n",
        "   0\n 1,5    0\n  12    3    0\n",
    ],
)
def test_a_triangle_whose_spaces_or_commas_are_as_regular_as_its_separators(tmp_path, text):
    assert list(read(tmp_path, text).to_numpy()[np.tril_indices(3, -1)]) == [1.5, 12, 3]
