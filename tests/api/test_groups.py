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


def test_congruence_finds_the_group_in_which_items_mean_something_else():
    frame = likert(1200).assign(group=np.repeat(["A", "B", "C", "D"], 300))
    # In the last group, the items of a factor stand side by side, and not at every third place.
    frame.iloc[900:, :12] = frame.iloc[900:, [0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11]].to_numpy()
    table = ordim.fit("catpca", frame, 3, by="group").summary()["Congruence of the groups' loadings"]
    assert table.loc[["A", "B", "C"]].min().min() > 0.95
    assert table.loc["D"].min() < 0.85


def test_congruence_is_no_reason_to_compare_means(frame, tmp_path):
    frame.loc[frame["group"] == "B", ["q1", "q4"]] = (frame[["q1", "q4"]] + 1).clip(upper=5)
    result = ordim.fit("factor", frame, 3, by="group")
    assert result.summary()["Congruence of the groups' loadings"].min(axis=None) > 0.95
    page = result.write(tmp_path).read_text(encoding="utf-8")
    assert "taken as equal" not in page and "mean the same" not in page
    assert "A high figure does not show that" in page


def test_small_groups_are_not_named_and_ids_are_no_groups(frame, tmp_path):
    frame.loc[:1, "group"] = "Jane's own words"
    page = ordim.compare(frame, 2, methods="pca,lca", by="group").write(tmp_path).read_text(encoding="utf-8")
    assert "Jane" not in page
    assert "Class shares of lca by group" in page
    assert "Mean scores of pca by group" in page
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
