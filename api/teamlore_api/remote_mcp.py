"""The nine tools at /mcp, over streamable HTTP. It keeps no session, so any replica answers any request."""

from contextlib import AbstractAsyncContextManager
from typing import Any, cast

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from teamlore import TeamloreError
from teamlore.contract import limits
from teamlore.sdk import memory_over
from teamlore_api.bodies import check_breadth, check_nesting, read_body
from teamlore_api.guard import BEARER, Access, visitor
from teamlore_api.lanes import in_lane
from teamlore_api.services import services_of
from teamlore_mcp import surrogates
from teamlore_mcp.server import RequestContext, Work, build_server
from teamlore_mcp.tools import TOOLS

_OPERATIONS = {tool.name: tool.operation.name for tool in TOOLS}
_ENVELOPE = 2
"""The message and its `params` are around a tool's arguments."""
_GROWTH = 16
"""A byte that is not UTF-8 grows less than this when it is disguised."""
_CHECKED_AT_ONCE = 4096
"""So many bytes take less time to check than to hand to a thread."""


class RemoteMcp:
    """An ASGI application, and the `Host` of its MCP server. Only agents' keys open it."""

    def __init__(self) -> None:
        self._manager = StreamableHTTPSessionManager(
            build_server(self),
            stateless=True,
            json_response=True,
            max_request_body_size=_GROWTH * limits.REQUEST_BYTES,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        """Requests are answered only inside it."""
        return self._manager.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        access = await visitor(request, await BEARER(request), None)
        assert isinstance(access, Access)
        request.state.memory = memory_over(access.store, request.query_params.get("project"))
        body = await read_body(request, limits.REQUEST_BYTES)
        is_short = len(body) <= _CHECKED_AT_ONCE
        body = _checked(body, access) if is_short else await run_in_threadpool(_checked, body, access)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._manager.handle_request(scope, receive_again, send)

    async def run(self, context: RequestContext, work: Work) -> dict[str, Any]:
        request = cast(Request, context.request)
        operation = _OPERATIONS.get(str((context.params or {}).get("name")))
        try:
            return await in_lane(operation, lambda: work(request.state.memory))
        except TeamloreError as error:
            request.state.error = error.code
            raise services_of(request).told(error) from None

    def arguments(self, received: dict[str, Any]) -> dict[str, Any]:
        return cast(dict[str, Any], surrogates.restored(received))

    def tools_listed(self, context: RequestContext) -> None:
        """The store has been open since the server started."""


def _checked(body: bytes, access: Access) -> bytes:
    check_breadth(body, access.caller)
    check_nesting(body, _ENVELOPE)
    return surrogates.disguised(body).encode()
