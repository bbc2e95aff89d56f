"""Carrying text that is not valid Unicode as far as the core, which refuses it with the field and place.

The SDK's parser would reject the whole message as a bare "Parse error". So each lone surrogate, and each
byte that is not UTF-8, crosses it as a NUL and a number. A real NUL does too, so none is mistaken.
"""

import re
from typing import Any

_ESCAPE = re.compile(
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u(?P<escaped>0000|[dD][89a-fA-F][0-9a-fA-F]{2})|\\\\|(?P<raw>[\ud800-\udfff])"
)
_DISGUISED = re.compile("\0lone([0-9a-fA-F]{4})")


def disguised(line: bytes) -> str:
    """A line of JSON that the SDK's parser accepts."""

    def replace(match: re.Match[str]) -> str:
        code = match["escaped"] or (match["raw"] and f"{ord(match['raw']):04x}")
        return f"\\u0000lone{code}" if code else match[0]

    return _ESCAPE.sub(replace, line.decode("utf-8", "surrogateescape"))


def restored(value: Any) -> Any:
    """Parsed arguments, as they were sent."""
    if isinstance(value, dict):
        return {name: restored(member) for name, member in value.items()}
    if isinstance(value, list):
        return [restored(member) for member in value]
    return _DISGUISED.sub(lambda match: chr(int(match[1], 16)), value) if isinstance(value, str) else value
