import numpy as np
import pytest
from scipy import stats

import ordim
from ordim import InputError
from tests.simulated import likert


@pytest.fixture
def frame():
    return likert(400).assign(group=np.tile(["A", "B"], 200))


def test_unweighted_intervals_are_t_intervals(frame):
    result = ordim.fit("pca", frame, 3, by="group")
    row, own = result.summary()["Groups by group"].loc[("pca_2", "B")], result.scores["pca_2"][1::2]
    assert [row["low"], row["high"]] == pytest.approx(list(stats.ttest_1samp(own, 0).confidence_interval()))
    assert row["n"] == 200


def test_weighted_class_shares_have_sandwich_errors(frame):
    weights = np.random.default_rng(0).uniform(0.2, 3, 400)
    result = ordim.fit("lca", frame.assign(w=weights), 2, by="group", weight="w")
    row = result.summary()["Groups by group"].loc[("lca_1", "A")]
    own, w = result.scores["lca_1"][::2], weights[::2]
    share = np.average(own, weights=w)
    error = np.sqrt(200 / 199 * np.sum((w * (own - share)) ** 2)) / w.sum()
    assert [row["mean"], row["standard error"]] == pytest.approx([share, error])


@pytest.mark.parametrize(
    "job",
    [
        lambda frame: ordim.fit("lca", frame, 2, by="group"),
        lambda frame: ordim.compare(frame, 3, methods="pca", by="group"),
    ],
)
def test_every_job_names_an_item_that_works_differently(job, tmp_path):
    frame = likert(1200).assign(group=np.tile(["A", "B"], 600))
    assert "items-alike" in [note.code for note in job(frame).notes]
    frame.loc[frame["group"] == "B", "q4"] = (frame["q4"] + 1).clip(upper=5)
    result = job(frame)
    assert list(result.summary()["Items that work differently"].index) == [("scale_1", "q4", "B")]
    page = result.write(tmp_path).read_text(encoding="utf-8")
    assert (
        "1 item works differently: q4" in page and "may be compared" not in page and "ongruence" not in page
    )


def test_groups_without_scales_are_said_to_be_untested():
    noise = likert(400, loading=0).assign(group=np.tile(["A", "B"], 200))
    assert "invariance-not-tested" in [note.code for note in ordim.fit("pca", noise, 2, by="group").notes]


def test_a_number_is_cut_into_bands(frame):
    frame = frame.drop(columns="group").assign(age=18 + np.arange(400) % 60)
    sizes = ordim.fit("pca", frame, 1, by="age:50, 30").summary()["Groups by age:50, 30"]["n"].droplevel(0)
    ages = frame["age"]
    assert sizes.to_dict() == {
        "under 30": sum(ages < 30),
        "30 to under 50": sum(ages.between(30, 49)),
        "50 and over": sum(ages >= 50),
    }
    thirds = ordim.fit("pca", frame, 1, by="age")
    assert thirds.summary()["Groups by age"]["n"].between(125, 140).all()
    assert "cut-into-bands" in [note.code for note in thirds.notes]
    with pytest.raises(InputError, match="only numbers can be cut"):
        ordim.fit("pca", frame.assign(age="old"), 1, by="age:30")


def test_a_group_without_weights_is_named_as_the_cause(frame):
    with pytest.raises(InputError, match="Nobody in B has both an answer and a weight"):
        ordim.fit("pca", frame.assign(w=np.tile([1.0, np.nan], 200)), 1, by="group", weight="w")


def test_small_groups_are_not_named_and_ids_are_no_groups(frame, tmp_path):
    frame.loc[:1, "group"] = "Jane's own words"
    page = ordim.compare(frame, 2, methods="pca,lca", by="group").write(tmp_path).read_text(encoding="utf-8")
    assert "Jane" not in page
    assert "Class shares by group, from latent class analysis" in page
    assert "Mean scores by group, from principal component analysis" in page
    with pytest.raises(InputError, match="0 groups of 5 or more"):
        ordim.fit("pca", frame.assign(group=range(400)), 2, by="group")


def test_where_analyses_some_and_keeps_every_row_in_place(frame):
    result = ordim.fit("pca", ordim.read_survey(frame, items="q*"), 2, where="group = B")
    assert result.scores[::2].isna().all().all()
    assert result.scores[1::2].to_numpy() == pytest.approx(ordim.PCA(2).fit_transform(frame.iloc[1::2, :12]))


def test_rare_categories_of_a_covariate_are_pooled_and_not_named(frame, tmp_path):
    frame.loc[:11, "group"] = [f"Jane {k}" for k in range(12)]
    result = ordim.fit("lca", frame, 2, covariates=["group"])
    pooled = ordim.fit("lca", frame.replace(r"Jane \d+", "C", regex=True), 2, covariates=["group"])
    assert result.scores.to_numpy() == pytest.approx(pooled.scores.to_numpy())
    assert "Jane" not in result.write(tmp_path).read_text(encoding="utf-8")
