"""The application: the JSON API, the MCP endpoint and the console, behind one edge."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route

from teamlore import ErrorCode, TeamloreError
from teamlore_api import console, openapi, refusals
from teamlore_api.edge import Edge
from teamlore_api.remote_mcp import RemoteMcp
from teamlore_api.routes import agents, auth, ledger, memory, operations, people, rewards, spend, workspaces
from teamlore_api.services import Services

_FOR_PROGRAMS = ("api", "mcp", "metrics", "openapi.json", ".well-known")


def create_app(services: Services) -> FastAPI:
    """The caller closes `services.installation` once the application has stopped."""
    mcp = RemoteMcp()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with mcp.running():
            yield

    # FastAPI's documentation pages load their scripts from a CDN, so they are off.
    app = FastAPI(
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Its traces would hold paths and exceptions' text, which the log leaves out on purpose.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    # Routes are tried in order, so those that agents call come first.
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    for module in (memory, workspaces, agents, people, auth, rewards, spend, ledger, operations):
        app.include_router(module.router)
    console.install(app)

    @cache
    def document() -> dict[str, Any]:
        return openapi.document(app)

    app.openapi = document  # type: ignore[method-assign]
    app.add_middleware(Edge, services=services, refuse=_refuse)
    app.exception_handler(HTTPException)(_no_route)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    return app


def _refuse(request: Request, error: TeamloreError) -> Response:
    request.state.error = error.code
    if request.scope["path"].lstrip("/").partition("/")[0] in _FOR_PROGRAMS:
        return refusals.as_json(error)
    return console.error_page(request, error)


async def _no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code != 405:
        nothing = "There is nothing at this address. The console is at /, and /openapi.json lists the API."
        return _refuse(request, TeamloreError(ErrorCode.NOT_FOUND, nothing))
    allowed = ", ".join(
        method
        for method in ("GET", "POST", "PATCH", "DELETE")
        if any(r.matches({**request.scope, "method": method})[0] == Match.FULL for r in request.app.routes)
    )
    response = _refuse(request, TeamloreError(ErrorCode.VALIDATION, f"This address takes only {allowed}."))
    response.status_code, response.headers["Allow"] = 405, allowed
    return response


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    problem = error.errors()[0]
    message = f"{problem['loc'][-1]} in the address: {problem['msg']}. Correct it and try again."
    return _refuse(request, TeamloreError(ErrorCode.VALIDATION, message))
