"""The objects of JSON that anybody may have written."""

from collections import Counter
from typing import Any


class RepeatedKeyError(ValueError):
    """Its argument is the key."""


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook`. Parsers, and people, disagree on which value of a repeated key counts."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


def members(value: object) -> dict[str, Any]:
    """The value if it is an object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}
