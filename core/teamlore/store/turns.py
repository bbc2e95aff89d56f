"""How one process's threads share a store's connections."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakValueDictionary

_READ_PATIENCE = 10.0


class BusyError(Exception):
    """A turn did not come in time. The message is the cause and the next step."""


class Turns:
    """Readers and writers each have `connections` of their own, so that waiting writers stop no reader."""

    def __init__(self, connections: int | None, *, one_writer: bool) -> None:
        self._readers = threading.Semaphore(connections) if connections else None
        self._writers = threading.Semaphore(connections) if connections else None
        self._only_queue = threading.Lock() if one_writer else None
        self._queues: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    @contextmanager
    def to_read(self) -> Iterator[None]:
        with _connection_of(self._readers, _READ_PATIENCE):
            yield

    @contextmanager
    def to_write(self, patience: float, workspace_id: str | None) -> Iterator[float]:
        """Yields the patience that is left."""
        deadline = time.monotonic() + patience

        def left() -> float:
            return max(0.0, deadline - time.monotonic())

        with ExitStack() as held:
            # Those who would wait for each other in the database wait here, where it takes no connection.
            if queue := self._queue(workspace_id):
                if not queue.acquire(timeout=patience):
                    raise BusyError("it has been busy with other writes for too long. Try again")
                held.callback(queue.release)
            held.enter_context(_connection_of(self._writers, left()))
            yield left()

    def _queue(self, workspace_id: str | None) -> "threading.Lock | None":
        if self._only_queue or workspace_id is None:
            return self._only_queue
        with self._guard:
            return self._queues.setdefault(workspace_id, threading.Lock())


@contextmanager
def _connection_of(free: threading.Semaphore | None, patience: float) -> Iterator[None]:
    if free and not free.acquire(timeout=patience):
        raise BusyError("all of this process's connections to it have been in use for too long. Try again")
    try:
        yield
    finally:
        if free:
            free.release()
