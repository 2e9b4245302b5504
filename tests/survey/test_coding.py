import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from ordim import InputError
from ordim.survey.answers import tally
from ordim.survey.answers.coding import encode, encode_like, match
from ordim.survey.formats.frames import as_frame
from tests.simulated import likert

WORDS = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
ANSWERS = likert(60, 4, missing=0.1)
CODES = ANSWERS.fillna(0).to_numpy(int) - 1


def as_words(frame):
    return frame.map(lambda code: WORDS[int(code) - 1], na_action="ignore")


FORMS = {
    "from 0": ANSWERS - 1,
    "from -2": ANSWERS - 3,
    "from 11": ANSWERS + 10,
    "halves": ANSWERS / 2,
    "large": ANSWERS + 40_000,
    "far apart": (ANSWERS - 3) * 5000,
    "float32": ANSWERS.astype("float32"),
    "nullable": ANSWERS.astype("UInt8"),
    "arrow": ANSWERS.astype("Int64").astype("int64[pyarrow]"),
    "objects": ANSWERS.astype(object).where(ANSWERS.notna(), None),
    "digits": ANSWERS.astype("Int64").astype("string").fillna(" "),
    "array": np.ascontiguousarray(ANSWERS),
    "masked array": np.ma.masked_equal(CODES, -1),
    "lists": ANSWERS.to_numpy().tolist(),
    "categories": ANSWERS.astype(pd.CategoricalDtype([5.0, 9.0, 1.0, 2.0, 4.0, 3.0])),
    "ordered numbers": ANSWERS.astype(pd.CategoricalDtype([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], ordered=True)),
    "ordered words": as_words(ANSWERS).astype(pd.CategoricalDtype(WORDS, ordered=True)),
    "known words": as_words(ANSWERS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_answers_gets_the_same_codes(form):
    answers = encode(FORMS[form])
    np.testing.assert_array_equal(answers.codes, CODES)
    assert answers.codes.dtype == np.int16 and answers.codes.flags.c_contiguous
    again, notes = encode_like(as_frame(FORMS[form]), answers.items)
    np.testing.assert_array_equal(again.values(), answers.values())
    assert not notes


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.one_of(
            st.integers(-3, 3).map(float),
            st.sampled_from([np.nan, -0.0, 1e-20, 0.5, -1000.0, 1000.0, 32_768.0, 65_537.0, 1e300]),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_numbers_come_back_exactly(numbers):
    answers = encode(np.array(numbers)[:, None])
    np.testing.assert_array_equal(answers.values()[:, 0], numbers)
    assert list(answers.items[0].values) == sorted({x for x in numbers if x == x})


@pytest.mark.parametrize("n", [127, 128, 129, 40_000])
@pytest.mark.parametrize("dtype", [float, "category"])
def test_codes_do_not_overflow(n, dtype):
    values = np.arange(n)[::-1] + 0.5
    np.testing.assert_array_equal(encode(pd.DataFrame({"a": values}, dtype=dtype)).values()[:, 0], values)


def test_polars_keeps_the_order_of_an_enum():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(
        {
            "a": pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "m", "a"])),
            "b": [3, 1, None],
            "c": [True, None, False],
        }
    )
    answers = encode(frame)
    assert answers.items[0].labels == ("z", "m", "a") and answers.items[0].ordered
    np.testing.assert_array_equal(answers.values(), [[1, 3, 1], [np.nan, 1, np.nan], [3, np.nan, 0]])


def test_a_declared_scale_keeps_its_unused_ends():
    (item,) = encode(pd.DataFrame({"a": pd.Categorical([2, 4], range(1, 8), ordered=True)})).items
    assert (list(item.values), item.low, item.high) == ([2, 4], 1, 7)


def test_a_declared_order_overrules_the_numbers():
    answers = encode(pd.DataFrame({"a": pd.Categorical([1, 3], [3, 2, 1], ordered=True)}))
    assert answers.items[0].categories == ["3", "1"]
    assert answers.codes[:, 0].tolist() == [1, 0]


def test_words_without_a_certain_order_are_not_given_one():
    assert not encode(pd.DataFrame({"a": ["pear", "fig", "plum"]})).items[0].ordered


def test_frequencies_give_the_scales_that_repeated_rows_do():
    frame = pd.DataFrame({"a": [1, 2, 3, 9], "b": [1, 2, 3, 3], "c": [1, 4, 5, 5]})
    for counts in ([1, 1, 1, 0], [30, 30, 30, 0]):
        weighted, repeated = encode(frame, counts).compact(), encode(frame.loc[frame.index.repeat(counts)])
        assert [(i.low, i.high, i.size) for i in weighted.items] == [
            (i.low, i.high, i.size) for i in repeated.items
        ]
        assert weighted.items[0].high == (5 if counts[0] == 1 else 3)


def test_survey_weights_have_mean_one_among_those_who_answered():
    frame = pd.DataFrame({"a": [1, 2, np.nan, 3], "n": [1, 3, 1, 1], "w": [10, 30, 500, 0]})
    answers = encode(frame, "n", "w")
    assert answers.names == ["a"]
    np.testing.assert_allclose(answers.weights[[0, 1, 3]], [0.4, 3.6, 0])
    assert answers.counts.tolist() == [1, 3, 1, 0]
    np.testing.assert_allclose(encode(frame[["a"]], frame["n"], frame["w"] / 7).weights, answers.weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "is -1.0 in row 2"),
        ([np.nan, 1], "is nan in row 1"),
        ([0, 0], "zero in every row"),
        ([1, 1, 1], "each of the 2 rows"),
        (["a", "b"], "must hold numbers"),
        ("absent", "no column has that name"),
    ],
)
@pytest.mark.parametrize("option", ["sample_weight", "survey_weight"])
def test_bad_weights_are_refused(option, weights, message):
    with pytest.raises(InputError, match=f"`{option}` .*{message}"):
        encode([[1], [2]], **{option: weights})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf]}), "a holds infinity"),
        (pd.DataFrame({"a": [-np.inf, -np.inf]}), "a holds infinity"),
        (pd.DataFrame({"a": pd.date_range("2020", periods=2, tz="UTC")}), "a holds dates"),
        (pd.DataFrame({"a": [1j, 2]}), "Complex data"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "More than one column is named 1"),
        (pd.DataFrame({"a": []}), "empty"),
        ([1, 2, 3], "got 1 dimensions"),
    ],
)
def test_what_is_no_table_of_answers_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        encode(data)


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="0 is an answer"):
        encode(sparse.eye_array(3))


def test_new_numbers_are_named_with_their_fate():
    known = encode(pd.DataFrame({"a": pd.Categorical([1, 2, 5], range(1, 6), ordered=True)})).items
    answers, notes = encode_like(pd.DataFrame({"a": [5, 4, 99, "five", None]}), known)
    matched, more = match(answers, known)
    assert matched.codes[:, 0].tolist() == [2, 2, -1, -1, -1]
    assert notes + more == [
        "a: 'five' is not on its scale, and counts as missing.",
        "a: the answer 99 did not occur in the fit, and counts as missing.",
        "a: the answer 4 did not occur in the fit, and counts as the nearest known answer.",
    ]


def test_new_words_are_matched_by_wording_and_not_by_position():
    known = encode(FORMS["ordered words"]).items[:1]
    column = pd.Categorical(
        ["Agree", "Maybe", "Strongly disagree"], ["Agree", "Maybe", "Strongly disagree"], ordered=True
    )
    answers, notes = encode_like(pd.DataFrame({"q1": column}), known)
    assert match(answers, known)[0].codes[:, 0].tolist() == [3, -1, 0]
    assert notes == ["q1: 'Maybe' is not on its scale, and counts as missing."]


def test_spellings_of_one_answer_are_one_category():
    answers = encode(pd.DataFrame({"a": ["agree ", "Agree", "Agree", "DISAGREE", "Don't know"]}))
    assert answers.items[0].categories == ["DISAGREE", "Agree"]
    assert answers.codes[:, 0].tolist() == [1, 1, 1, 0, -1]
    again, notes = encode_like(pd.DataFrame({"a": ["Disagree."]}), answers.items)
    assert again.items[0].categories == ["DISAGREE"] and not notes


def test_columns_of_every_kind_are_coded_alike_in_any_block(monkeypatch):
    kinds = ["from -2", "nullable", "halves", "ordered words", "from 11", "arrow", "large"]
    frame = pd.concat([FORMS[kind].add_prefix(kind) for kind in kinds], axis=1)
    for n_cells in (1, 180, 10**6):
        monkeypatch.setattr(tally, "_CELLS_PER_BLOCK", n_cells)
        answers = encode(frame)
        np.testing.assert_array_equal(answers.codes, np.tile(CODES, len(kinds)))
        assert [item.values[0] for item in answers.items[::4]] == [-2, 1, 0.5, 1, 11, 1, 40_001]
