"""Real exports, where the reference data are beside the checkout. Columns count from 0 here."""

import pytest

from ordim.core.errors import InputError
from ordim.study.checks import check_data
from ordim.survey.columns.roles import Role
from ordim.survey.reading import read_survey


def positions(survey):
    return [survey.layout.columns[name].position for name in survey.answers]


def n_complete(survey):
    return survey.answers.notna().all(axis=1).sum()


@pytest.mark.parametrize(
    ("name", "shape", "first", "last", "scale"),
    [
        ("big5_openpsychometrics.csv", (19719, 57), 7, 56, "1|2|3|4|5"),
        ("qualtrics_text_ethics.xlsx", (499, 55), 32, 40, "Not at all|Slightly|Moderately|Very|Extremely"),
        ("surveymonkey_starwars.csv", (1186, 38), 15, 28, "Very un|Somewhat un|Neither|Somewhat fa|Very fa"),
        ("googleforms_grid_flaky.tsv", (171, 37), 13, 22, "Never|Rarely|Sometimes|Often"),
        ("limesurvey_german.csv", (53, 41), 11, 26, "Nicht|Kaum|Mäßig|Wichtig|Sehr"),
        (
            "semicolon_portuguese_cp1252.csv",
            (336, 31),
            0,
            25,
            "Discordo t|Discordo|Indif|Concordo|Concordo t",
        ),
    ],
)
def test_the_default_battery(name, shape, first, last, scale, shared):
    survey = read_survey(shared / "surveys" / name)
    assert survey.data.shape == shape and positions(survey) == list(range(first, last + 1))
    for _, column in survey.answers.items():
        pairs = zip(column.cat.categories, scale.split("|"), strict=True)
        assert all(str(category).startswith(start) for category, start in pairs)
    assert len(set(survey.short_labels.values())) == last - first + 1


@pytest.mark.parametrize(("name", "complete"), [("spss_ess9_germany.sav", 2246), ("stata_ess9_uk.dta", 2122)])
def test_the_european_social_survey(name, complete, shared):
    survey = read_survey(shared / "surveys" / name)
    assert (survey.answers.shape[1], survey.answers.columns[0], n_complete(survey)) == (
        21,
        "ipcrtiv",
        complete,
    )
    assert survey.poles["impfun"] == ("Very much like me", "Not like me at all")
    trust = survey.layout.batteries[0]
    assert (trust.span, trust.points) == ("trstprl to trstun", 11)


def test_qualtrics_with_codes(shared):
    survey = read_survey(shared / "surveys" / "qualtrics_numeric_jobs.csv", items="Q845:Q864")
    assert survey.data.shape == (281, 404) and n_complete(survey) == 247
    assert survey.layout.batteries[-1].names == list(survey.answers)
    assert survey.layout.columns["Q432"].scale.codes == (9, 10, 11, 12, 13)
    assert len(survey.layout.having(Role.ATTENTION)) == 4
    assert check_data(survey)["Respondents"].loc["failed an attention check", "people"] == 44


def test_redcap_has_only_checkboxes(shared):
    path = shared / "surveys" / "redcap_checkboxes_no_likert.csv"
    with pytest.raises(InputError, match="128 binary items"):
        read_survey(path)
    assert read_survey(path, battery=1).answers.shape == (42, 128)


@pytest.mark.parametrize(
    ("name", "n_items"), [("bfi", 25), ("election", 12), ("pvq40", 40), ("guttman_bell", 5)]
)
def test_reference_data(name, n_items, shared):
    assert read_survey(shared / "data" / f"{name}.csv").answers.shape[1] == n_items
