"""Running the proxy until a signal ends it."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn

from teamlore import ErrorCode, Memory, TeamloreError
from teamlore.origins import is_loopback
from teamlore.threads import finishes
from teamlore_api.listening import bound, server_of
from teamlore_api.proxy.briefing import Briefer, log_failure
from teamlore_api.proxy.generations import Reporter
from teamlore_api.proxy.relay import Relay
from teamlore_api.proxy.upstream import Upstream

_HOST = "127.0.0.1"
_WARM_UP = 5.0
_LAST_WORK = 3.0


def run_proxy(
    memory: Memory, upstream_url: str, port: int, max_tokens: int, on_listening: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM, then close `memory`. Port 0 takes a free one."""
    upstream = Upstream(upstream_url)
    with bound(_HOST, port, advice="Change --port.") as listener:
        port = listener.getsockname()[1]
        if is_loopback(upstream.url.host) and upstream.url.port == port:
            raise TeamloreError(
                ErrorCode.VALIDATION, "--upstream is the proxy itself. Give the provider's URL."
            )
        finishes(lambda: _warm_up(memory), _WARM_UP)
        reporter = Reporter(memory)
        relay = Relay(upstream, Briefer(memory, max_tokens), reporter)
        server = server_of(relay, date_header=False, proxy_headers=False, lifespan="off")
        try:
            on_listening(f"http://{_HOST}:{port}")
            asyncio.run(_serve(server, listener, upstream))
        finally:
            reporter.close(_LAST_WORK)
            finishes(memory.close, _LAST_WORK)


async def _serve(server: uvicorn.Server, listener: socket.socket, upstream: Upstream) -> None:
    try:
        await server.serve([listener])
    finally:
        await upstream.close()


def _warm_up(memory: Memory) -> None:
    """Loading the model and the index takes longer than a call would wait."""
    try:
        memory.recall("ready", max_items=0)
    except Exception as error:
        log_failure("Memory cannot be used now. Calls go without a pack until it can.", error)
