"""From the state in an older model file to that of the present format."""

from typing import Any

from ordim.core.stored import State


def upgraded(version: int, values: dict[str, Any], state: State) -> dict[str, Any]:
    """The stored `values` of an estimator or a record, as the present format would hold them."""
    if version == 1:
        # Format 1 named each value as its attribute, such as _scorer_.
        values = {key.strip("_"): value for key, value in values.items()}
        added = {key: field.in_format_1 for key, field in state.items() if field.in_format_1 is not ...}
        values = added | values
    return values
