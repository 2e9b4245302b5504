import pytest
import scipy.linalg  # noqa: F401  (so that the outer limit reaches its BLAS too)
from threadpoolctl import threadpool_info, threadpool_limits

from ordim.core.parallel import single_blas


@pytest.mark.parametrize("with_scipy", [False, True])
def test_the_blas_limit_lasts_until_the_last_of_two_kinds_of_user_leaves(with_scipy):
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = single_blas(with_scipy=with_scipy), single_blas(with_scipy=not with_scipy)
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == {2}
