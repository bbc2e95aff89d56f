"""How routes take and give the contract's types, and tell the OpenAPI document of them.

FastAPI would parse a body before the guard has run or its size is known, and would word its errors its
own way. So routes take bytes, and the contract's types parse them as they do for every other interface.
"""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from starlette.requests import Request
from starlette.responses import Response

from teamlore.contract.base import Arguments, Result
from teamlore_api.bodies import SMALL, json_object, read_body

ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)

REQUEST_TYPES: set[type[Arguments]] = set()
"""Every type that `shaped` was told a route takes."""


async def _small_body(request: Request) -> bytes:
    return await read_body(request, SMALL)


SmallBody = Annotated[bytes, Depends(_small_body)]
"""Name it after the guard among a route's parameters, so that a stranger's body is never read."""
Cursor = Annotated[str | None, Query(description="The nextCursor of the page before.")]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def parsed(kind: type[ArgumentsT], body: bytes) -> ArgumentsT:
    """The request in a body."""
    return kind.parse(json_object(body))


def reply(result: Result) -> Response:
    """The same JSON as a tool or `--json` gives."""
    return Response(result.to_json(), media_type="application/json")


def shaped(gives: type[Result], takes: type[Arguments] | None = None) -> dict[str, Any]:
    """A route's options that document its types."""
    if takes is None:
        return {"response_model": gives}
    REQUEST_TYPES.add(takes)
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{takes.__name__}"}}}
    return {"response_model": gives, "openapi_extra": {"requestBody": {"required": True, "content": content}}}
