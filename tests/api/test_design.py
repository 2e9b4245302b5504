"""Strata and clusters, through the jobs and the commands."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordim
from ordim import InputError
from ordim.methods import METHODS
from ordim.study.dimensions import Rules
from ordim.survey.answers.coding import encode
from tests.simulated import clustered

DATA = clustered()
DESIGN = {"weight": "weight", "strata": "stratum", "cluster": "psu"}
COLUMNS = {option: DATA[name] for option, name in DESIGN.items()}


def survey(data=DATA, **design):
    return ordim.read_survey(data, items="q*", **design)


def test_the_uk_files_means_are_those_of_the_survey_package(shared):
    expected = json.loads((shared / "data" / "scale_values.json").read_text())["design"]["ess_uk_trust"]
    data = ordim.read_survey(shared / "surveys" / "stata_ess9_uk.dta").data
    trust = data.filter(regex="^trst").apply(pd.to_numeric, errors="coerce").mean(axis=1, skipna=False)
    found = pd.concat(
        ordim.group_means(trust, by, data["pspwght"], data["stratum"], data["psu"])
        for by in (None, data["gndr"])
    )
    assert_allclose(found["mean"], [expected["mean"], *expected["means_by_gndr"]], atol=1e-7)
    assert_allclose(
        found["standard_error"], [expected["standard_error"], *expected["their_errors"]], atol=1e-7
    )


def test_without_weights_or_a_design_the_error_is_the_textbooks():
    found, groups = ordim.group_means(DATA["q1"], DATA["group"]), DATA.groupby("group")["q1"]
    assert found.index.name == "group" and found["n"].tolist() == groups.size().tolist()
    assert_allclose(found[["mean", "standard_error"]], groups.agg(["mean", "sem"]))


def test_the_order_of_rows_the_kind_of_label_and_the_scale_of_weights_do_not_matter():
    other = DATA.sample(frac=1, random_state=0)
    found = ordim.group_means(
        other["q1"].tolist(),
        other["group"].to_numpy(),
        1000 * other["weight"],
        "s" + other["stratum"].astype(str),
        other["psu"] % 3,
    )
    assert_allclose(
        found.astype(float), ordim.group_means(DATA["q1"], DATA["group"], **COLUMNS).astype(float)
    )


def test_a_group_in_one_cluster_has_no_error():
    with pytest.warns(
        ordim.OrdimWarning, match="No standard error for True: such a group is all in one cluster"
    ):
        found = ordim.group_means(DATA["q1"], DATA["psu"] == 101, **COLUMNS)
    assert found["standard_error"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cluster": "psu"}, "takes a value for each row"),
        ({"cluster": DATA["psu"][::-1]}, "different indexes"),
        ({"cluster": [1, 2]}, "needs one label for each of the"),
        ({"cluster": DATA["psu"].where(DATA.index > 1)}, "of 2 respondents is blank"),
        ({"cluster": 0 * DATA["psu"], "strata": None}, "in one cluster"),
        ({"cluster": DATA["stratum"], "strata": DATA["psu"]}, "changed places"),
        ({"weight": -DATA["weight"]}, "0 or more"),
        ({"values": DATA["group"]}, "numbers"),
    ],
)
def test_what_cannot_give_errors_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        ordim.group_means(**{"values": DATA["q1"], **COLUMNS, **change})


def test_where_is_a_subpopulation_whose_groups_get_the_designs_errors():
    result = ordim.fit("pca", survey(**DESIGN), 2, by="group", where="q1 >= 4")
    expected = ordim.group_means(result.scores, DATA["group"], **COLUMNS)
    assert_allclose(result.summary()["Groups by group"].astype(float), expected.astype(float))
    assert expected["df"].between(30, 40).all()
    dropped = DATA[DATA["q1"] >= 4].index
    alone = ordim.group_means(
        result.scores.loc[dropped], DATA["group"][dropped], *(x[dropped] for x in COLUMNS.values())
    )
    assert not np.allclose(alone["standard_error"], expected["standard_error"])


def test_a_blank_cluster_is_refused_unless_its_row_is_left_out():
    data = DATA.assign(psu=DATA["psu"].where(DATA["group"] != "c"))
    with pytest.raises(InputError, match="is blank"):
        ordim.fit("pca", survey(data, **DESIGN), 2)
    assert (
        ordim.fit("pca", survey(data, **DESIGN), 2, where="group != c").scores.count().iloc[0]
        == data["psu"].count()
    )


@pytest.mark.parametrize("name", METHODS)
def test_a_design_changes_no_score(name):
    data = DATA[:200].drop(columns="group")
    plain = METHODS[name].build(2, 0).fit(data.filter(like="q"), survey_weight=data["weight"])
    model = METHODS[name].build(2, 0).fit(data, survey_weight="weight", strata="stratum", cluster="psu")
    assert_allclose(model.transform(data), plain.transform(data), atol=1e-6)


def test_a_comparison_is_less_sure_among_clusters():
    data = clustered(8, 3, 30, shared=0.6)
    plain, knowing = (
        ordim.compare(survey(data, **design), 2, methods="pca").table.loc["pca"]
        for design in ({}, {"cluster": "psu"})
    )
    for name in ("recovery", "spearman"):
        assert knowing[f"{name}_high"] - knowing[f"{name}_low"] > 1.5 * (
            plain[f"{name}_high"] - plain[f"{name}_low"]
        )
    assert knowing["spearman"] == pytest.approx(plain["spearman"], abs=1e-9)


@pytest.mark.parametrize(
    "job", [["compare", "--methods", "pca,lca"], ["fit", "lca"], ["shorten", "--keep", "4"]]
)
def test_the_commands_use_a_design_and_name_an_unused_one(job, command, tmp_path):
    DATA[DATA["psu"] > 102].to_csv(tmp_path / "data.csv", index=False)
    unused = command(*job, "data.csv", "-o", "plain")
    assert all(words in unused.err for words in ("psu", "--cluster", "stratum", "--strata"))
    run = command(*job, "data.csv", "-o", "out", "--strata", "stratum", "--cluster", "psu")
    facts = json.loads((tmp_path / "out" / "results.json").read_text())
    assert facts["design"] == {"n_strata": 20, "n_clusters": 58, "degrees_of_freedom": 38}
    assert (facts["settings"]["strata"], facts["settings"]["cluster"]) == ("stratum", "psu")
    assert "Only one cluster was drawn in 1 of the analysed strata" in run.err
    assert "lone-clusters" in [note["code"] for note in facts["notes"]]


@pytest.mark.parametrize("centered", [False, True])
def test_parallel_analysis_takes_no_dimension_from_clusters_that_differ_in_single_items(centered):
    def n_found(loading, seed, clusters=True):
        data = clustered(20, 2, 20, 12, shared=0.3, loading=loading, seed=seed)
        answers = encode(data.filter(like="q"), cluster=data["psu"] if clusters else None)
        return Rules(answers, 0, centered).parallel.n_found

    assert sum(n_found(0, seed) > 0 for seed in range(8)) <= 2
    assert sum(n_found(0, seed, clusters=False) > 0 for seed in range(8)) >= 7
    assert n_found(0.75, 0) == 2 - centered


def test_a_result_in_python_names_an_unused_design():
    result = ordim.fit("pca", survey(), 2)
    assert {"unused-cluster", "unused-strata"} <= {note.code for note in result.notes}
    assert "`cluster`" in repr(result) and "`cluster`" in result._repr_html_()


@pytest.mark.parametrize("option", ["survey_weight", "strata", "cluster", "covariates"])
def test_a_column_whose_rows_are_in_another_order_is_refused(option):
    answers = DATA.filter(like="q").sort_values("q1")
    with pytest.raises(InputError, match=f"`{option}` has the rows of the answers in another order"):
        ordim.LatentClass().fit(answers, **{option: DATA["psu"]})
    ordim.PCA().fit(answers.reset_index(drop=True), cluster=DATA["psu"].set_axis(DATA.index + 1))


def test_inspect_gives_the_size_of_a_design_and_what_would_stop_a_fit(command, tmp_path):
    DATA.assign(psu=DATA["psu"].where(DATA.index > 2)).to_csv(tmp_path / "data.csv", index=False)
    said = command("inspect", "data.csv", "--strata", "stratum", "--cluster", "psu").out
    assert "60 clusters in 20 strata" in said and "of 3 respondents is blank" in said and "--where" in said
