"""Files of every released format version still load, and still give the scores that they gave."""

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim.methods import estimator_homes
from ordim.store.archive import FORMAT_VERSION
from tests.plot.gallery import as_svg
from tests.store.make_fixtures import FIXTURES

FILES = sorted(FIXTURES.glob("version_*/*.ordim"))


def test_every_version_and_estimator_has_a_file():
    assert {file.parent.name for file in FILES} == {f"version_{k + 1}" for k in range(FORMAT_VERSION)}
    assert {type(ordim.load(file)).__name__ for file in FILES} == set(estimator_homes())


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_an_old_file_gives_its_old_scores(file):
    expected = pd.read_csv(file.with_name("scores.csv"), header=[0, 1])[file.stem]
    model = ordim.load(file)
    assert list(model.get_feature_names_out()) == list(expected)
    np.testing.assert_allclose(
        model.transform(pd.read_csv(file.with_name("answers.csv"))), expected, atol=1e-6
    )
    assert repr(model.summary()) and all(map(as_svg, model.charts()))


@pytest.mark.parametrize(
    "file", sorted(FIXTURES.glob("version_1/centered/*.ordim")), ids=lambda file: file.stem
)
def test_a_centred_model_of_format_1_with_reversed_items_gives_its_old_scores(file, tmp_path):
    expected = pd.read_csv(file.with_name("scores.csv"), header=[0, 1])[file.stem]
    ordim.save(ordim.load(file), tmp_path / "saved again")
    for model in map(ordim.load, (file, tmp_path / "saved again")):
        survey = ordim.read_survey(file.with_name("answers.csv"), codebook=model.codebook_)
        np.testing.assert_allclose(model.transform(survey), expected, atol=1e-6)
        assert repr(model.summary()) and all(map(as_svg, model.charts()))


def test_a_model_of_format_1_that_lacks_its_codes_opens_and_refuses_to_score():
    model = ordim.load(FIXTURES / "version_1" / "lost" / "catpca.ordim")
    assert model.loadings_.loc["q2", "catpca_1"] == pytest.approx(0.900399, abs=1e-6)
    assert repr(model.summary()) and all(map(as_svg, model.charts()))
    with pytest.raises(ordim.InputError, match="did not save the codes of q1 and q2"):
        model.transform(pd.DataFrame([[50, 30, 3, 3, 3]], columns=model.columns_))
