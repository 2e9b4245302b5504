import numpy as np
import pandas as pd
import pytest

from ordim.core.errors import InputError
from ordim.survey.reading import read_survey
from ordim.survey.survey import Survey
from ordim.survey.words.questions import short_labels


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("q2:q4", ["q2", "q3", "q4"]),
        ("Q5, q1", ["q5", "q1"]),
        ("q[12],q2,q6", ["q1", "q2", "q6"]),
        ("2:3,7", ["q1", "q2", "q6"]),
        ("2-4", ["q1", "q2", "q3"]),
        ([3, "q5:q6"], ["q2", "q5", "q6"]),
        ("id:q2", ["q1", "q2"]),
        ("Statement number 3,*number 4", ["q3", "q4"]),
    ],
)
def test_choosing_items(items, expected, spss):
    assert list(read_survey(spss, items=items).answers) == expected


def test_names_with_commas_colons_and_brackets(codes):
    names = ["Rate: [tea, hot]", "Rate: [milk]", "Rate: [beer]", "Other [a]", "x", "x"]
    frame = codes.set_axis(names, axis=1)
    assert list(read_survey(frame, items="Rate: [tea, hot]:Rate: [milk],x#2").answers) == [*names[:2], "x#2"]
    assert list(read_survey(frame, items="Rate: [*]").answers) == names[:3]
    with pytest.raises(InputError, match=r"ambiguous.*'x#1' and 'x#2'"):
        read_survey(frame, items="x")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": "q1,q77"}, "No column is named 'q77'"),
        ({"items": "q1:q9"}, "No column is named 'q9'"),
        ({"items": "q4:q2"}, "Write q2:q4"),
        ({"items": "0:3"}, "positions run from 1 to 12"),
        ({"items": ""}, "empty"),
        ({"items": "q*", "battery": 1}, "not both"),
        ({"battery": 4}, r"no battery '4'. There are 1 \(6 items"),
        ({"weight": "country"}, "must hold numbers"),
        ({"items": "q1,weight", "weight": "weight"}, "both an item and the `weight`"),
        ({"sheet": "Data"}, "not a workbook"),
    ],
)
def test_a_wrong_option_is_named(options, message, spss):
    with pytest.raises(InputError, match=message):
        read_survey(spss, **options)


def test_measurements_stay_floats():
    frame = pd.DataFrame(
        {"height": [5.5, 5.3, 5.8, 6.0], "weight": [72, 70, 76, 79], "iq": [110, 120, 99, 101]}
    )
    pd.testing.assert_frame_equal(read_survey(frame, items="*").answers, frame.astype(float))


def test_weights_and_counts(codes):
    frame = codes.assign(w=[np.nan, 3.0, *[1.0] * 58], n=2)
    survey = Survey.from_frame(frame, weight="w", count="n")
    assert list(survey.answers) == list(codes)
    assert list(survey.weights[:3]) == [0, 3, 1] and "w is blank in 1 row" in survey.notes[-1]
    assert survey.coded().n_respondents == survey.coded().weights.sum().round(9) == 118
    with pytest.raises(InputError, match="w is -1 in row 1"):
        read_survey(frame.assign(w=-1), weight="w")


def test_a_frame_keeps_its_index_and_is_not_changed(codes):
    frame = codes.set_axis(range(500, 560)).assign(q7=[99, *[2, 1, 3] * 19, 5, 4])
    before = frame.copy()
    survey = Survey.from_frame(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert survey.answers.index.equals(frame.index) and survey.ids.name == "row" and survey.ids.iloc[0] == 1


def test_other_columns_come_with_their_labels(spss):
    survey = read_survey(spss)
    assert survey.column("SEX")[:4].astype(object).fillna("").tolist() == ["Male", "Female", "Female", ""]
    assert list(survey.column("sex").cat.categories) == ["Male", "Female"]
    assert survey.column("age").tolist() == list(range(18, 78))
    assert "60 rows, 6 items" in repr(survey)


def test_conditions(spss):
    survey = read_survey(spss)
    data = survey.data
    for condition, expected in {
        "sex == 2": data.sex == 2,
        "sex = female": data.sex == 2,
        "sex != Male": data.sex == 2,
        "not sex = 1": data.sex == 2,
        "sex is missing": data.sex == 9,
        "sex > 1": data.sex == 2,
        "age>=30 and country in (DE, 'AT')": (data.age >= 30) & (data.country != "CZ"),
        "country not in (DE) & (age < 20 or age > 70)": (data.country != "DE") & ~data.age.between(20, 70),
        "age < 20 or age > 70 and sex = 1": (data.age < 20) | (data.age > 70) & (data.sex == 1),
        "q2 >= Agree": data.q2 >= 4,
        "q2 = Neither agree nor disagree": data.q2 == 3,
        'remark = "=1+1"': data.remark == "=1+1",
    }.items():
        np.testing.assert_array_equal(survey.matching(condition), expected, err_msg=condition)
    women = survey.take(survey.matching("sex = 2"))
    assert women.coded().n_rows == len(women.data) == 30 and women.ids.iloc[0] == 102


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("sex = Femal", "no value 'Femal'.*'Female'"),
        ("gender = 1", "No column is named 'gender'"),
        ("age", "expected a comparison"),
        ("age >", "expected a value"),
        ("(age > 3", r"expected '\)'"),
        ("country > DE", "cannot be compared"),
        ("", "expected a column's name"),
        ("__import__('os').getcwd() == 1", "No column is named"),
        ("(" * 2000, "brackets"),
    ],
)
def test_a_faulty_condition_is_explained(condition, message, spss):
    with pytest.raises(InputError, match=message):
        read_survey(spss).matching(condition)


def test_short_labels_are_short_distinct_and_keep_what_differs():
    start = "Thinking about the last twelve months, how often did you"
    labels = short_labels({"a": f"{start} swim?", "b": f"{start} run?", "c": "x" * 90, "d": "x" * 90})
    assert (labels["a"], labels["b"]) == ("…swim?", "…run?")
    values = ["to be rich and own costly things", "to help people", "to be free", "that people are equal"]
    assert list(short_labels({text: f"Important {text}" for text in values}).values()) == [
        "…be rich and own costly things",
        "…help people",
        "…be free",
        "…that people are equal",
    ]
    assert len(set(labels.values())) == 4 and max(map(len, labels.values())) <= 32


def test_an_odd_value_outside_the_batteries_is_a_value(codes):
    survey = read_survey(codes.assign(age=[19, 20, 21, 22, 66, -99] * 10, children=[0, 1, 2, 3, 1, 9] * 10))
    np.testing.assert_array_equal(survey.column("age")[3:6], [22, 66, np.nan])
    assert survey.column("children").max() == 9
    assert survey.matching("age < 99").sum() == 50 and survey.matching("children > 3").sum() == 10


def test_nullable_and_polars_columns(codes, words, agreement):
    polars = pytest.importorskip("polars")
    for frame in (
        codes.astype("Int8"),
        words.astype("string"),
        polars.from_pandas(words).cast(polars.Enum(agreement)),
    ):
        np.testing.assert_array_equal(read_survey(frame).coded().values(), codes)


def test_an_id_that_everybody_has_twice_is_still_the_id(codes):
    assert read_survey(codes.assign(id=np.arange(60) // 2 + 100)).ids.name == "id"
