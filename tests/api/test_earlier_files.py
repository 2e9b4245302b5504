import warnings

import pandas as pd
import pytest

import ordim
from ordim import InputError, OrdimWarning
from tests.simulated import likert


@pytest.fixture(scope="module")
def results():
    return [ordim.compare(likert(60, 5, 1, seed=seed), 1, methods="pca", n_jobs=1) for seed in (0, 1)]


def notes_of(write, *args, **options):
    with warnings.catch_warnings(record=True, action="always", category=OrdimWarning) as caught:
        write(*args, **options)
    return " ".join(str(each.message) for each in caught)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_rerun_replaces_its_own_files_without_a_word(results, tmp_path):
    results[0].write(tmp_path / "out")
    assert not notes_of(results[1].write, tmp_path / "out")
    results[1].write(tmp_path / "fresh")
    assert sorted(contents(tmp_path / "out").values()) == sorted(contents(tmp_path / "fresh").values())


def test_stale_files_are_named_and_stay(results, tmp_path):
    ours = ["model.ordim", "tables/lca-class-sizes.csv", "figures/pca-scree.png", ".ordim-k2j3h4g5/a"]
    for name in [*ours, "thesis.docx", "tables/mine.csv", "ordim-unfinished-999999999-ab/a"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("earlier")
    before = contents(tmp_path)
    said = notes_of(results[0].write, tmp_path)
    assert all(name.removesuffix("/a") in said for name in ours) and "unfinished-999999999" in said
    assert "thesis" not in said and "mine" not in said and "scores.csv" not in said
    assert before.items() <= contents(tmp_path).items()


def test_an_edited_or_foreign_file_is_kept_under_another_name(results, tmp_path):
    for k, text in enumerate(["somebody else's", "edited"]):
        (tmp_path / "scores.csv").write_text(text)
        assert f"kept as scores.kept-{k + 1}.csv" in notes_of(results[k].write, tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("*kept*"))] == ["somebody else's", "edited"]
    assert list(pd.read_csv(tmp_path / "scores.csv")["pca_1"]) == pytest.approx(
        list(results[1].scores["pca_1"])
    )


@pytest.mark.parametrize("name", ["folder.csv", "out/comparison.csv"])
def test_the_scores_file_and_the_folder_are_written_together_or_not_at_all(name, results, tmp_path):
    results[0].write(tmp_path / "out", scores=tmp_path / "all.csv")
    assert len(pd.read_csv(tmp_path / "all.csv")) == 60
    (tmp_path / "folder.csv").mkdir()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"is a folder|Two of the outputs"):
        results[1].write(tmp_path / "out", scores=tmp_path / name)
    assert contents(tmp_path) == before


def test_a_folder_of_parquet_files_takes_no_output(tmp_path):
    likert(60, 5, 1).to_parquet(tmp_path / "part.0.parquet")
    result, before = ordim.fit("pca", tmp_path, 1, n_jobs=1), contents(tmp_path)
    for write, name in ((result.write, "out"), (result.write_scores, "part.0.parquet")):
        with pytest.raises(InputError, match="is an input"):
            write(tmp_path / name)
    assert contents(tmp_path) == before
