import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from ordim import PCA, InputError, Survey, read_survey
from ordim.api.inspection import inspect_survey
from ordim.survey.answers.sampling import label_codes
from ordim.survey.options import Reading

ITEMS = [f"q{k}" for k in range(1, 7)]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
}


@pytest.fixture
def sample(codes):
    """Simulated answers in 3 strata of 4 clusters, with 5 people in each."""
    return codes.assign(stratum=np.repeat([0, 7, 99], 20), psu=np.repeat(range(89, 101), 5))


def codes_of(survey):
    return [note.code for note in survey.notes]


def test_the_design_is_read_and_shown(sample):
    for read in (read_survey, Survey.from_frame):
        survey = read(sample, strata="stratum", cluster="PSU")
        assert list(survey.answers) == ITEMS and survey.cluster_name == "psu"
        assert survey.design.clusters.tolist() == np.repeat(range(12), 5).tolist()
        assert "3 strata in stratum, 12 clusters in psu" in repr(survey)
        assert not {"unused-strata", "unused-cluster", "nested-clusters"} & set(codes_of(survey))
    assert survey.take(survey.matching("stratum = 7")).design.n_units.tolist() == [4, 4, 4]


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    "labels",
    [
        [0, 2, 10, 99],
        ["0", "2", "10", "99"],
        ["1.1", "1.10", "1.2", "2"],
        ["007", "07", "7", "8"],
        [f"9007199254740992{k}" for k in range(4)],
        ["Don't know", "None of these", "North", "north"],
    ],
)
def test_every_format_gives_the_same_clusters(codes, tmp_path, suffix, labels):
    places = np.tile([2, 0, 3, 1], 15)
    WRITERS[suffix](codes.assign(area=[labels[k] for k in places]), tmp_path / f"a.{suffix}")
    assert read_survey(tmp_path / f"a.{suffix}", cluster="area").design.clusters.tolist() == places.tolist()


@pytest.mark.parametrize("kind", [list, pl.Series, lambda labels: pd.array(labels, "Int64")])
def test_long_labels_stay_apart_beside_a_blank(kind):
    assert label_codes(kind([2**60 + 1, None, 2**60]), 3, "psu").tolist() == [1, -1, 0]


def test_labels_of_mixed_types_and_categories_are_sorted_alike():
    assert label_codes([10, " 2", 2.0, "b", " ", np.nan], 6, "psu").tolist() == [1, 0, 0, 2, -1, -1]
    assert label_codes(pd.Series(pd.Categorical(["b", "a"], ["b", "c", "a"])), 2, "psu").tolist() == [1, 0]


def test_a_declared_code_is_a_blank_that_only_the_fit_refuses(sample, tmp_path):
    pyreadstat.write_sav(sample, tmp_path / "a.sav", missing_ranges={"psu": [99]})
    survey = read_survey(tmp_path / "a.sav", cluster="psu")
    assert (survey.design.clusters < 0).tolist() == (sample["psu"] == 99).tolist()
    with pytest.raises(InputError, match="cluster of 5 respondents is blank"):
        PCA().fit(survey)
    with pytest.warns(match="degrees of freedom"):
        PCA().fit(survey.take(sample["psu"] != 99))


def test_trials_are_in_no_cluster(sample):
    sample["Status"] = ["Survey Preview"] * 5 + ["IP Address"] * 55
    design = read_survey(sample, cluster="psu").design
    assert design.n_units.tolist() == [11] and (design.clusters[:5] == -1).all()


def test_frequencies_count_as_people_in_their_strata(sample):
    assert read_survey(sample.assign(n=2), strata="stratum", count="n").design.n_units.tolist() == [40] * 3


def test_labels_that_recur_in_strata_are_nested(sample):
    survey = read_survey(sample.assign(psu=sample["psu"] % 4), strata="stratum", cluster="psu")
    assert survey.design.n_units.tolist() == [4, 4, 4] and "nested-clusters" in codes_of(survey)


def test_labels_that_recur_in_files_are_noted(sample, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path in paths:
        sample.to_csv(path, index=False)
    assert "design-across-files" in codes_of(read_survey(paths, cluster="psu"))
    assert "design-across-files" not in codes_of(read_survey(paths, strata="file", cluster="psu"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "q1", "items": "q1,q2"}, "both an item and the `cluster`"),
        ({"strata": "psu", "cluster": "PSU"}, "both `strata` and `cluster`"),
        ({"weight": "psu", "cluster": "psu"}, "both `weight` and `cluster`"),
        ({"count": "psu", "strata": "psu"}, "both `count` and `strata`"),
    ],
)
def test_a_column_has_one_use(sample, options, message):
    with pytest.raises(InputError, match=message):
        read_survey(sample, **options)


def test_a_fit_refuses_two_uses_too(sample):
    with pytest.raises(InputError, match="both an item and the `cluster`"):
        PCA().fit(read_survey(sample), cluster="q1")
    with pytest.raises(InputError, match="both `strata` and `cluster`"):
        PCA().fit(sample, strata="psu", cluster="psu")


def test_a_design_column_in_a_battery_is_no_item(codes):
    assert list(read_survey(codes, items="q*", cluster="q6").answers) == ITEMS[:5]
    data = inspect_survey(codes, Reading(cluster="q6")).as_data()
    assert data["chosen"] == ITEMS[:5] and data["skipped"][0]["reason"] == "the sample's clusters"


@pytest.mark.parametrize(
    ("option", "name"),
    [
        *(("cluster", n) for n in ("psu", "cluster_id", "SDMVPSU", "vpsu", "_PSU", "upm", "Sample point")),
        *(("strata", n) for n in ("stratum", "a_strata", "SDMVSTRA", "vstrat", "_STSTR", "estrato")),
    ],
)
def test_an_unused_column_is_named_and_joins_no_battery(codes, option, name):
    survey = read_survey(codes.assign(**{name: [1, 2, 3, 4, 5] * 12}, w=1.5), weight="w")
    (note,) = (note for note in survey.notes if note.code.startswith("unused"))
    assert list(survey.answers) == ITEMS and note.option == option and name in note


@pytest.mark.parametrize("pattern", ["strategy{}", "strat{}", "psu_{}", "cluster{}"])
def test_items_with_like_names_stay_items(codes, pattern):
    names = [pattern.format(k) for k in range(1, 7)]
    survey = read_survey(codes.set_axis(names, axis=1))
    assert list(survey.answers) == names and codes_of(survey) == ["battery-taken"]


def test_an_item_named_cluster_stays_between_its_like(codes):
    assert "cluster" in read_survey(codes.rename(columns={"q3": "cluster"})).answers
