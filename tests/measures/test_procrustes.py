import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.stats import ortho_group

from ordim.measures.procrustes import procrustes_agreement

FIRST, NOISE = np.random.default_rng(0).normal(size=(2, 40, 3))


def test_agreement_is_that_of_scipy_with_weights_as_repeats():
    repeats = 1 + np.arange(40) % 2
    disparity = procrustes(FIRST.repeat(repeats, axis=0), (FIRST + NOISE).repeat(repeats, axis=0))[2]
    assert procrustes_agreement(FIRST, FIRST + NOISE, 1.0 * repeats) == pytest.approx(np.sqrt(1 - disparity))


def test_rotation_and_stretch_do_not_count():
    turned = 3 * FIRST @ ortho_group.rvs(3, random_state=0)
    assert procrustes_agreement(FIRST, turned + 7, np.ones(40)) == pytest.approx(1)
