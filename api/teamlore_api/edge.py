"""Around every request: its id, the Host and Origin checks, safe headers, the log and the count."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from teamlore import ErrorCode, TeamloreError
from teamlore_api.logs import request_id
from teamlore_api.services import Services

_PLAIN_ID = re.compile(r"[0-9A-Fa-f-]{8,64}")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_PLAIN_ROUTES = ("/mcp", "/openapi.json")
_POLLED = ("/api/health", "/metrics")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    # With no referrer at all, a browser would send our own forms with a null Origin.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_log = logging.getLogger(__name__)


class Edge:
    """ASGI middleware. `refuse` words an error for whoever sent the request."""

    def __init__(
        self, app: ASGIApp, services: Services, refuse: Callable[[Request, TeamloreError], Response]
    ) -> None:
        self._app = app
        self._services = services
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, began, status = Request(scope), time.perf_counter(), 0
        given = request.headers.get("x-request-id", "")
        id = given if _PLAIN_ID.fullmatch(given) else secrets.token_hex(8)

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (*_HEADERS.items(), ("X-Request-Id", id)):
                    headers.setdefault(name, value)
            await send(message)

        token = request_id.set(id)
        try:
            host, origin = request.headers.get("host", ""), request.headers.get("origin")
            # A load balancer asks by whatever name it has, or by none, and the answer is no secret.
            if scope["path"] != "/api/health":
                self._services.site.check(scope["scheme"], host, origin)
            await self._app(scope, receive, send_with_headers)
        except asyncio.CancelledError:
            if not status:
                stopped = TeamloreError(ErrorCode.UNAVAILABLE, "The server stopped before this was answered.")
                await self._refuse(request, stopped)(scope, receive, send_with_headers)
            raise
        except Exception as error:
            refusal = self._services.told(error) if isinstance(error, TeamloreError) else _failure(error, id)
            if not status:
                await self._refuse(request, refusal)(scope, receive, send_with_headers)
        finally:
            self._account_for(request, status, time.perf_counter() - began)
            request_id.reset(token)

    def _account_for(self, request: Request, status: int, seconds: float) -> None:
        # The pattern and never the path or the query, which can hold a link's token or a search.
        path: str = request.scope["path"]
        route: str = getattr(request.scope.get("route"), "path", path if path in _PLAIN_ROUTES else "other")
        method = request.method if request.method in _METHODS else "other"
        self._services.metrics.answered(method, route, status, seconds)
        caller = getattr(request.state, "caller", None)
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "ms": round(seconds * 1000, 1),
            "error": getattr(request.state, "error", None),
            "client": request.client and request.client.host,
            "workspaceId": caller and caller.workspace_id,
            "callerId": caller and caller.id,
        }
        level = logging.DEBUG if route in _POLLED and status == 200 else logging.INFO
        _log.log(level, "request", extra={"fields": fields})


def _failure(error: Exception, id: str) -> TeamloreError:
    _log.error("A request failed", exc_info=error)
    return TeamloreError(
        ErrorCode.INTERNAL,
        f"The server failed unexpectedly. Its log has the place, under request {id}; please report it.",
        {"requestId": id},
    )
