"""What a load balancer and a monitor ask. Both are open to anyone who can reach the server."""

import asyncio
import logging

import anyio
import anyio.to_thread
from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from teamlore import ErrorCode, TeamloreError, __version__
from teamlore.contract.administration import Health
from teamlore.installation import Installation
from teamlore_api.routes.shapes import reply, shaped
from teamlore_api.services import services_of

router = APIRouter(tags=["operations"])

_PATIENCE = 4.0
_log = logging.getLogger(__name__)


@router.head("/api/health", include_in_schema=False)
@router.get("/api/health", **shaped(Health))
async def health(request: Request) -> Response:
    """Makes a real write, and answers 503 if the store does not take it."""
    # Checks that arrive together share one write, so that a flood of them cannot hold up real writers.
    state = request.app.state
    if getattr(state, "probe", None) is None or state.probe.done():
        # On a thread of its own, as requests that wait for the store may have taken all the others.
        installation, thread = services_of(request).installation, anyio.CapacityLimiter(1)
        state.probe = asyncio.create_task(anyio.to_thread.run_sync(_writable, installation, limiter=thread))
    # The patience covers only a wait for other writers, and a database can also just hang.
    answered, _ = await asyncio.wait([state.probe], timeout=_PATIENCE + 2)
    if not answered:
        _log.error("The store has not answered a write for %g seconds.", _PATIENCE + 2)
    if not (answered and state.probe.result()):
        raise TeamloreError(ErrorCode.UNAVAILABLE, "The store cannot be written. The server's log says why.")
    return reply(Health(version=__version__))


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """This process's metrics, for Prometheus."""
    return Response(services_of(request).metrics.text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _writable(installation: Installation) -> bool:
    try:
        installation.check_writable(_PATIENCE)
    except TeamloreError as error:
        _log.error("%s", error)
        return False
    return True
