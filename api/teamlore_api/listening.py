"""Opening a port, and answering on it until a signal comes."""

import signal
import socket
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from teamlore import ErrorCode, TeamloreError

_GRACE = 30
"""Seconds that requests in flight are given to finish."""
_KEEP_ALIVE = 130
"""Longer than proxies keep an idle connection, or they would send requests down one that is closing."""


def bound(host: str, port: int, *, advice: str) -> socket.socket:
    """A listening socket. `advice` ends the error if there can be none."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise TeamloreError(
            ErrorCode.UNAVAILABLE, f"The server cannot listen on {host}, port {port}: {cause}. {advice}"
        ) from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for its head to be acknowledged.
    with suppress(OSError):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_of(application: ASGIApp, **options: Any) -> uvicorn.Server:
    """A server that SIGINT and SIGTERM stop, from now on. The options are Uvicorn's."""
    server = uvicorn.Server(
        uvicorn.Config(
            application,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_GRACE,
            **options,
        )
    )
    # Uvicorn raises the signal again once it has stopped, and the caller has still to close its store.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    return server
