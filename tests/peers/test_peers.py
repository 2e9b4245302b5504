"""The R peers' figures for a small simulated survey, which need no data from outside the project."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordim

DATA = pd.read_csv(Path(__file__).with_name("simulated.csv"))
FIGURES = pd.read_csv(Path(__file__).with_name("figures.csv")).groupby("figure")["value"].agg(list)
ITEMS = DATA.filter(like="q")
BOTH = {"strata": DATA["stratum"], "cluster": DATA["psu"]}
DESIGNS = {
    "both": BOTH,
    "subpopulation": BOTH,
    "clusters": {"cluster": DATA["psu"]},
    "strata": {"strata": DATA["stratum"]},
}


@pytest.mark.parametrize("name", DESIGNS)
def test_means_and_their_errors_are_those_of_survey(name):
    values = ITEMS.mean(axis=1).where(DATA["q2"] >= (4 if name == "subpopulation" else 0))
    found = pd.concat(
        ordim.group_means(values, by, DATA["weight"], **DESIGNS[name]) for by in (None, DATA["group"])
    )
    assert_allclose(found["mean"], FIGURES[f"means {name} mean"], rtol=1e-8)
    assert_allclose(found["standard_error"], FIGURES[f"means {name} error"], rtol=1e-8)


def test_latent_classes_are_those_of_polca():
    model = ordim.LatentClass(2).fit(ITEMS)
    assert_allclose(model.log_likelihood_, FIGURES["classes log_likelihood"], atol=1e-4)
    assert_allclose(model.class_shares_, FIGURES["classes shares"], atol=1e-4)


def test_the_graded_response_model_is_that_of_mirt():
    model = ordim.LatentTrait(1).fit(ITEMS[["q1", "q3", "q5"]])
    assert_allclose(model.log_likelihood_, FIGURES["graded log_likelihood"], atol=0.01)
    assert_allclose(model.slopes_.iloc[:, 0], FIGURES["graded slopes"], atol=0.005)


def test_polychoric_correlations_are_those_of_lavaan_and_their_factors_those_of_psych():
    model = ordim.FactorAnalysis(2).fit(ITEMS)
    assert_allclose(model.correlations_.to_numpy()[np.triu_indices(6, 1)], FIGURES["polychoric"], atol=1e-4)
    assert_allclose(model.communalities_, FIGURES["communalities"], atol=0.005)


def test_catpca_accounts_for_what_gifi_does():
    assert_allclose(ordim.CATPCA(2).fit(ITEMS).eigenvalues_.sum(), FIGURES["catpca"], atol=1e-3)


def test_nonmetric_stress_is_as_low_as_that_of_vegan():
    assert_allclose(
        ordim.MDS(dissimilarity="euclidean").fit(ITEMS[:25]).stress_, FIGURES["stress"], atol=1e-4
    )
