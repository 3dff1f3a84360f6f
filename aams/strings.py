"""Changing the texts in a JSON value."""

from collections.abc import Callable
from typing import Any


def with_strings(
    value: Any, change: Callable[[str], str], spared: Callable[[str, Any], bool] = lambda key, item: False
) -> Any:
    """A copy of `value` with `change` applied to each string, but not to keys or to the members that are `spared`."""
    if isinstance(value, dict):
        return {key: item if spared(key, item) else with_strings(item, change, spared) for key, item in value.items()}
    if isinstance(value, list):
        return [with_strings(item, change, spared) for item in value]
    return change(value) if isinstance(value, str) else value
