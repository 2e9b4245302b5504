from pathlib import Path

import numpy as np
import pytest

import ordim
from ordim.methods import METHODS
from tests.simulated import likert

TABLE = likert(400, 6, factors=2).assign(w=np.append(10_000, np.ones(399)))


@pytest.mark.parametrize("method", METHODS)
def test_one_overwhelming_weight_is_named_as_the_cause(method):
    with pytest.raises(ordim.InputError, match=r"weights are so uneven that 400 respondents count as 1\.1"):
        METHODS[method].build(2, seed=0).fit(TABLE, survey_weight="w")
    with pytest.raises(ordim.InputError, match="weights in w are so uneven"):
        ordim.fit(method, TABLE, weight="w")


def test_a_count_beyond_any_population_is_named(command):
    table = TABLE.assign(w=np.append(1e19, np.ones(399)))
    table.to_csv("wave.csv", index=False)
    table.to_parquet("wave.parquet")
    run = command("fit", "pca", "wave.csv", "--count", "w", "-o", "out")
    assert run.status == 2 and "The count w adds up to more than" in run.err
    for data in (table, "wave.parquet"):
        with pytest.raises(ordim.InputError, match="adds up to more than"):
            ordim.PCA().fit(data, sample_weight="w")


@pytest.mark.parametrize("digits", [400, 5000])
def test_a_code_of_hundreds_of_digits_in_a_codebook_is_named(command, digits):
    command("inspect", "example.csv", "--write-codebook", "book.toml")
    text = Path("book.toml").read_text().replace("missing = [", f"missing = [{'9' * digits}, ", 1)
    Path("book.toml").write_text(text)
    run = command("inspect", "example.csv", "--codebook", "book.toml")
    assert run.status == 2 and "codebook" in run.err and len(run.err) < 400


def test_a_number_of_hundreds_of_digits_in_a_table_or_an_option_is_named():
    table = TABLE.drop(columns="w").astype(object)
    table.iloc[2, 2] = 10**400
    assert "q3: 1 cell" in ordim.read_survey(table).public_notes[-1]
    with pytest.raises(ordim.InputError, match="q3 holds a number of hundreds of digits"):
        ordim.PCA().fit(table)
    with pytest.raises(ordim.InputError, match="There is no column 999"):
        ordim.read_survey(table, items="9" * 5000)
