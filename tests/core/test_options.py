import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ordim
from ordim import InputError
from ordim.core.options import by_item, check_options, options_of
from ordim.methods import METHODS, estimator_class, estimator_homes


@pytest.mark.parametrize("name", estimator_homes())
def test_the_constructor_and_the_reference_follow_from_the_declaration(name):
    estimator = estimator_class(name)
    assert getattr(ordim, name) is estimator
    assert set(inspect.signature(estimator).parameters) == set(options_of(estimator))
    for option in options_of(estimator).values():
        assert estimator.__doc__.count(f"\n{option.name} : ") == 1 and option.help.endswith(".")


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_row_names_its_estimators_options(method):
    assert isinstance(method.build(2, 0), method.declaration)


def test_the_command_starts_without_docstrings_or_numerical_libraries():
    program = "import sys, ordim.cli.main; assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-OO", "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "The number of dimensions is 0, and must be a whole number of at least 1"),
        ({"n_init": True}, "`n_init` is True, and must be a whole number of at least 1, or auto"),
        ({"n_init": 2.0}, "`n_init` is 2.0"),
        ({"rotation": "varimin"}, "must be one of none, varimax"),
        ({"merge_rare": "no"}, "must be True or False"),
        ({"min_answered": np.nan}, "must be a number from 0 to 1"),
    ],
)
def test_a_wrong_value_is_refused_with_those_allowed(options, message):
    with pytest.raises(InputError, match=message):
        check_options(ordim.CATPCA(**options))


def test_numpys_numbers_are_numbers():
    check_options(ordim.CATPCA(np.int8(2), merge_rare=np.False_, min_answered=np.float32(0.5), rotation=None))


def test_an_option_by_item_takes_one_value_a_mapping_or_a_list():
    def levels(given):
        return list(by_item(ordim.CATPCA(level=given), "level", ["a", "b"]).values())

    assert levels("numeric") == ["numeric"] * 2
    assert levels({"b": "nominal"}) == levels(pd.Series({"b": "nominal"})) == levels(["ordinal", "nominal"])
    for given, message in [
        ({"c": "nominal"}, "names c"),
        (["nominal"], "1 entries"),
        ({"b": 3}, "`level` of b is 3"),
    ]:
        with pytest.raises(InputError, match=message):
            levels(given)
