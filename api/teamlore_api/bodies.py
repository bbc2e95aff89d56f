"""Reading a request's body. Its size and its nesting are checked before anything parses it."""

import json
import re
from itertools import accumulate
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request

from teamlore import ErrorCode, TeamloreError
from teamlore.access.callers import Caller
from teamlore.access.roles import allows
from teamlore.contract import limits

SMALL = 256 * 2**10
"""The bytes of a form, or of any request that carries no memory."""
_FORM_FIELDS = 200
_PARTS = 200_000

# The closing quote is optional, so that a string which never ends is scanned only once.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


async def read_body(request: Request, limit: int) -> bytes:
    """The bytes, or TOO_LARGE as soon as they are declared or seen to pass the limit."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise limits.too_large("The request", int(declared), limit, "bytes")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise limits.too_large("The request", len(body), limit, "bytes or more")
    except ClientDisconnect:
        raise TeamloreError(ErrorCode.VALIDATION, "The request ended early. Send it again.") from None
    return bytes(body)


async def read_form(request: Request) -> dict[str, str]:
    """The fields of a posted form. It may be asked for more than once."""
    if not hasattr(request.state, "form"):
        text = (await read_body(request, SMALL)).decode("utf-8", "replace")
        try:
            fields = parse_qsl(text, keep_blank_values=True, max_num_fields=_FORM_FIELDS)
        except ValueError:
            raise limits.too_large("The form", text.count("&") + 1, _FORM_FIELDS, "fields") from None
        # A browser sends each line break as CRLF, whatever was typed.
        request.state.form = {name: value.replace("\r\n", "\n") for name, value in fields}
    form: dict[str, str] = request.state.form
    return form


def check_breadth(body: bytes, caller: Caller) -> None:
    """Only an import has very many parts, and parsing millions would hold the whole process up."""
    # Those inside strings count too, because a list may be sent as a string.
    parts = sum(map(body.count, (b",", b"[", b"{")))
    if parts > _PARTS and not allows(caller, "import"):
        raise limits.too_large("The request", parts, _PARTS, "commas and brackets")


def check_nesting(body: bytes, envelope: int = 0) -> None:
    """Refuse JSON that nests too deeply. `envelope` is the levels that a protocol puts around a request."""
    limit = limits.JSON_DEPTH + envelope
    if body.count(b"[") + body.count(b"{") > limit:
        steps = memoryview(_STRING.sub(b"", body).translate(_STEPS, _NOT_BRACKETS)).cast("b")
        if limit + 1 in accumulate(steps):
            raise limits.too_deep()


def json_object(body: bytes) -> dict[str, Any]:
    """No body is an empty object. Bytes that are not UTF-8 go on to the core, which names their field."""
    check_nesting(body)
    try:
        parsed = json.loads(body.decode("utf-8-sig", "surrogateescape").strip() or "{}")
    except json.JSONDecodeError as error:
        cause = f"is not JSON: {error.msg} at line {error.lineno}, column {error.colno}"
    except ValueError:
        cause = "holds a number with too many digits"
    else:
        if isinstance(parsed, dict):
            return parsed
        cause = "must be a JSON object"
    raise TeamloreError(ErrorCode.VALIDATION, f"The request's body {cause}. Correct it and try again.")
