import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import ordim
from ordim.cli.flags import method_parameters, spelling
from ordim.core.options import options_of
from ordim.methods import METHODS

SIX = ("example.csv", "--items", "q1:q6", "-o", "out")


@pytest.mark.parametrize("name", METHODS)
def test_a_method_writes_its_files_and_its_model_gives_the_same_scores(command, name):
    run = command("fit", name, *SIX, "--dimensions", 2)
    assert run.status == 0
    assert ("holds respondents' answers" in run.err) == METHODS[name].estimator.endswith(":MDS")
    for pattern in ("report.html", "results.json", "tables/*.csv", "figures/*.pdf", "figures/*.png"):
        assert list(Path("out").glob(pattern))
    pd.read_csv("example.csv").iloc[:, ::-1].to_parquet("later.parquet")
    assert command("score", "out/model.ordim", "later.parquet", "-o", "scored.csv").status == 0
    scores = pd.read_csv("out/scores.csv")
    assert list(scores.columns[:2]) == ["id", f"{METHODS[name].prefix}_1"]
    pd.testing.assert_frame_equal(pd.read_csv("scored.csv")[scores.columns], scores, atol=1e-9)


def flags(method):
    return [options_of(method.declaration)[each.name] for each in method_parameters(method)]


@pytest.mark.parametrize("name", METHODS)
def test_every_option_is_a_flag_with_help(name):
    method = METHODS[name]
    options = method.build(2, 0).get_params()
    own = flags(method)
    assert {flag.name for flag in own} == set(options) - {
        "n_components",
        "n_classes",
        "random_state",
        "n_jobs",
        "scales",
    }
    assert all(
        method.options.get(flag.name, flag.default) == options[flag.name] and len(flag.help) > 20
        for flag in own
    )


@pytest.mark.parametrize("name", {method.estimator: name for name, method in METHODS.items()}.values())
@pytest.mark.parametrize("value", ["nonsense", "-3", "1,x"])
def test_a_bad_value_of_any_flag_is_refused(command, name, value):
    for flag in flags(METHODS[name]):
        if not isinstance(flag.default, bool):
            assert (
                command("fit", name, *SIX, "--dimensions", 2, f"{spelling(flag.name)}={value}").status == 2
            ), flag.name


def test_flags_reach_the_estimator_by_item(command):
    own = [
        "--level",
        "q[12]=nominal,numeric",
        "--supplementary",
        "q6",
        "--no-merge-rare",
        "--min-answered",
        "0.2",
    ]
    assert command("fit", "catpca", *SIX, *own).status == 0
    model = ordim.load("out/model.ordim")
    assert list(model.levels_) == ["nominal"] * 2 + ["numeric"] * 4
    assert (list(model.supplementary), model.merge_rare, model.min_answered) == (["q6"], False, 0.2)


def test_a_range_of_classes_gives_the_table_and_keeps_the_lowest_bic(command):
    run = command("fit", "latent-profile", *SIX, "--classes", "1:3")
    table = pd.read_csv("out/tables/latent-profile-fit-by-number-of-classes.csv", index_col=0)
    assert list(table.index) == [1, 2, 3]
    assert "BIC" in run.out
    assert "Fitting each size" in run.err
    assert (
        json.loads(Path("out/results.json").read_text(encoding="utf-8"))["n_classes"] == table["BIC"].idxmin()
    )


@pytest.mark.parametrize(
    "options", [("lca", "--classes", 2, "--covariates", "age,group"), ("catpca", "--center", "respondent")]
)
def test_covariates_and_centring_carry_over_to_scoring(command, options):
    assert command("fit", options[0], *SIX, *options[1:]).status == 0
    assert command("score", "out/model.ordim", "example.csv", "-o", "scored.parquet").status == 0
    scores = pd.read_csv("out/scores.csv")
    assert pd.read_parquet("scored.parquet")[scores.columns].to_numpy(float) == pytest.approx(
        scores.to_numpy(float)
    )


def test_a_later_wave_with_a_missing_item_or_an_unknown_answer_is_told_so(command):
    command("fit", "catpca", *SIX)
    wave = pd.read_csv("example.csv")
    wave.drop(columns="q3").to_csv("short.csv", index=False)
    run = command("score", "out/model.ordim", "short.csv", "-o", "scored.csv")
    assert run.status == 2
    assert "q3" in run.err
    wave.assign(q2=wave["q2"].mask(wave.index == 0, 44)).to_csv("odd.csv", index=False)
    run = command("score", "out/model.ordim", "odd.csv", "-o", "scored.csv")
    assert "q2" in run.err
    assert "44" in run.err


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_later_wave_with_shifted_codes_is_refused(command, shift):
    command("fit", "pca", *SIX)
    (pd.read_csv("example.csv").filter(like="q") + shift).to_csv("shifted.csv", index=False)
    run = command("score", "out/model.ordim", "shifted.csv", "-o", "scored.csv")
    assert (run.status, "shifted by one" in run.err) == (2, True)


def test_a_model_that_knows_nobodys_answers_is_refused(command):
    words = pd.read_csv("example.csv").filter(like="q").gt(4).replace({True: "Agree", False: "Disagree"})
    ordim.save(ordim.PCA().fit(words), "words.ordim")
    assert command("score", "words.ordim", "example.csv", "-o", "scored.csv").status == 2
    assert not Path("scored.csv").exists()


def test_names_that_are_whole_questions_are_printed_short(command):
    stem = "How well does each of these words describe the typical police officer of your town?"
    pd.read_csv("example.csv").filter(like="q").rename(columns=lambda name: f"{stem} [{name}]").to_csv(
        "long.csv", index=False
    )
    run = command("shorten", "long.csv", "--keep", 4, "-o", "out")
    assert run.status == 0
    assert stem not in run.out
    assert json.loads(Path("out/results.json").read_text(encoding="utf-8"))["kept"][0].startswith(stem)


def test_a_matrix_file_is_mapped_over_a_range_of_dimensions(command):
    points, names = np.random.default_rng(0).normal(size=(9, 2)), list("abcdefghi")
    pd.DataFrame(squareform(pdist(points)), names, names).to_csv("matrix.csv")
    options = ["--dissimilarity", "precomputed", "--level", "ratio", "--dimensions", "1:3"]
    assert command("fit", "proxscal", "matrix.csv", "-o", "out", *options).status == 0
    found = pd.read_csv("out/scores.csv", index_col=0)
    assert list(found.index) == names
    assert np.corrcoef(pdist(found), pdist(points))[0, 1] == pytest.approx(1)
    assert list(Path("out/figures").glob("*stress-by-dimensions.pdf"))


def test_another_methods_scores_can_start_a_map(command):
    command("fit", "item-merge", "example.csv", "--dimensions", 2, "-o", "first")
    options = ["--dimensions", 2, "--start", "first/scores.csv", "--max-iter", 1]
    assert command("fit", "alscal", "example.csv", "-o", "out", *options).status == 0
    start = pd.read_csv("first/scores.csv", index_col=0).to_numpy()
    expected = ordim.MDS(loss="sstress", max_iter=1).fit(ordim.read_survey("example.csv").answers, init=start)
    assert ordim.load("out/model.ordim").stress_ == pytest.approx(expected.stress_)


def test_scores_go_back_beside_the_inputs_columns(command):
    assert (
        command("compare", "example.csv", "--methods", "pca,lca", "-o", "out", "--scores", "all.xlsx").status
        == 0
    )
    expected = pd.read_csv("example.csv").merge(pd.read_csv("out/scores.csv"))
    pd.testing.assert_frame_equal(pd.read_excel("all.xlsx", engine="calamine"), expected, check_dtype=False)


def test_shorten_keeps_one_question_of_each_theme(command):
    run = command("shorten", "example.csv", "--keep", 4, "--include", "q1", "--exclude", "q2,q3", "-o", "out")
    kept = json.loads(Path("out/results.json").read_text(encoding="utf-8"))["kept"]
    assert sorted(int(name[1:]) % 4 for name in kept) == [0, 1, 2, 3]
    assert {"q1", "q2", "q3"} & set(kept) == {"q1"}
    assert "keep 4 items" in run.out
