"""`Centered` in format 1, which always subtracted means."""

from typing import Any

from ordim.study.centering import Centered, CenteredResult


def centered(estimator: Centered, old: dict[str, Any], common: dict[str, Any]) -> CenteredResult:
    method = old["estimator"]
    # A method that needs categories was given the differences rounded to whole numbers.
    return CenteredResult(**common, method=method, decimals=9 if method.takes_measurements else 0)
