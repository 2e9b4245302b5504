import pandas as pd
import pytest

import ordim

ONE_KIND = {
    "respondents": [150],
    "items": [12],
    "categories": [5],
    "skew": [0],
    "missing": [0],
    "n_components": 2,
}


@pytest.fixture(scope="module")
def study():
    return ordim.simulate(**ONE_KIND, methods="pca,lca", n_runs=4)


def test_each_family_recovers_its_own_truth(study):
    table = study.table.set_index(["structure", "method"])
    assert table.loc[("factors", "pca"), "truth"] > table.loc[("factors", "lca"), "truth"] + 0.2
    assert table.loc[("classes", "lca"), "truth"] > table.loc[("classes", "pca"), "truth"]
    assert table.loc["none", "recovery"].max() < 0
    assert table.loc["none", "truth"].isna().all()


def test_the_errors_are_those_of_a_mean_of_runs(study, tmp_path):
    assert "simulated" in study.write(tmp_path).read_text(encoding="utf-8")
    runs, first = pd.read_csv(tmp_path / "runs.csv"), pd.read_csv(tmp_path / "simulation.csv").iloc[0]
    own = runs.query("structure == 'factors' and method == 'pca'")["stress"]
    assert [first["runs"], first["stress"], first["stress_error"]] == pytest.approx(
        [4, own.mean(), own.std() / 2]
    )


def test_a_method_that_fails_is_counted(tmp_path):
    result = ordim.simulate(
        **ONE_KIND | {"n_components": 9}, structures=["factors"], methods="pca,dfactor", n_runs=2
    )
    assert list(result.table["failures"]) == [0, 2]
    assert "Discrete factor analysis failed 2 times" in result.write(tmp_path).read_text(encoding="utf-8")
