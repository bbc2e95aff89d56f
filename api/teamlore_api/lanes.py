"""The threads that operations run on. A write may wait for its turn, and must not take a read's thread."""

from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from teamlore.contract.operations import OPERATIONS
from teamlore.contract.requests import WriteRequest

T = TypeVar("T")

_WRITES = {operation.name for operation in OPERATIONS if issubclass(operation.request, WriteRequest)}
_WRITERS = 100

_writers = RunVar[anyio.CapacityLimiter]("writers")


async def in_lane(operation: str | None, work: Callable[[], T]) -> T:
    """Do an operation's blocking work."""
    if operation not in _WRITES:
        return await anyio.to_thread.run_sync(work)
    if (limiter := _writers.get(None)) is None:
        _writers.set(limiter := anyio.CapacityLimiter(_WRITERS))
    return await anyio.to_thread.run_sync(work, limiter=limiter)
