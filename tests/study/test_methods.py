import pytest

from ordim import InputError
from ordim.methods import METHODS, choose_methods, method_of
from tests.simulated import likert


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_fitted_estimator_is_known_by_its_row(method):
    model = method.build(2, 0).fit(likert(40, 6))
    assert method_of(model) is method
    assert list(model.get_feature_names_out()) == [f"{method.prefix}_1", f"{method.prefix}_2"]


def test_names_are_taken_as_people_type_them():
    assert [method.name for method in choose_methods("PCA, item_drop,pca")] == ["pca", "item-drop"]
    with pytest.raises(InputError, match=r"no method 'tsne'.*catpca"):
        choose_methods(["pca", "tsne"])
    with pytest.raises(InputError, match="No method is named"):
        choose_methods(",")
