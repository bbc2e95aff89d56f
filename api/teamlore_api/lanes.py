"""The threads that operations run on, and the order in which they get them."""

import asyncio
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
_READERS = 40
_READS_AT_ONCE = 4
"""One has the interpreter, while the others are in the model or wait for the database."""
_SLICE = 0.25
"""Seconds."""


class _Lanes:
    """One event loop's."""

    def __init__(self) -> None:
        self._writers = anyio.CapacityLimiter(_WRITERS)
        # Not the default threads, on which the guard admits every request.
        self._readers = anyio.CapacityLimiter(_READERS)
        self._places = asyncio.Semaphore(_READS_AT_ONCE)

    async def write(self, work: Callable[[], T]) -> T:
        """The store queues writes. One that waits there must not take a read's thread or place."""
        return await anyio.to_thread.run_sync(work, limiter=self._writers)

    async def read(self, work: Callable[[], T]) -> T:
        """A few at once, in order of arrival. More would only take the interpreter from each other.

        One that outlasts its slice, such as an export, goes on but gives its place to the next.
        """
        await self._places.acquire()
        held = [self._places]

        def give_way() -> None:
            if held:
                held.pop().release()

        timer = asyncio.get_running_loop().call_later(_SLICE, give_way)
        try:
            return await anyio.to_thread.run_sync(work, limiter=self._readers)
        finally:
            timer.cancel()
            give_way()


_lanes = RunVar[_Lanes]("lanes")


async def in_lane(operation: str | None, work: Callable[[], T]) -> T:
    """Do an operation's blocking work."""
    if (lanes := _lanes.get(None)) is None:
        _lanes.set(lanes := _Lanes())
    return await (lanes.write if operation in _WRITES else lanes.read)(work)
