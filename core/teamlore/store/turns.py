"""How one process's threads share a store's connections."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from weakref import WeakValueDictionary

_READ_PATIENCE = 10.0
_NO_CONNECTION = "all of this process's connections to it have been in use for too long. Try again"
_OTHER_WRITES = "it has been busy with other writes for too long. Try again"


class BusyError(Exception):
    """A turn did not come in time. The message is the cause and the next step."""


class _Queue:
    """Places, given in order of asking. With a plain lock, a thread that asks again at once keeps it."""

    def __init__(self, places: int, refusal: str) -> None:
        self._places = places
        self._refusal = refusal
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()
        """Those who have a place, and behind them those who wait."""

    @contextmanager
    def place(self, patience: float) -> Iterator[None]:
        turn = threading.Event()
        try:
            with self._guard:
                self._line.append(turn)
                is_free = len(self._line) <= self._places
            if not (is_free or turn.wait(patience)):
                raise BusyError(self._refusal)
            yield
        finally:
            with self._guard:
                self._line.remove(turn)
                if len(self._line) >= self._places:
                    self._line[self._places - 1].set()


class Turns:
    """Readers and writers each have `connections` of their own, so that waiting writers stop no reader."""

    def __init__(self, connections: int | None, *, one_writer: bool) -> None:
        self._readers = _Queue(connections, _NO_CONNECTION) if connections else None
        self._writers = _Queue(connections, _NO_CONNECTION) if connections else None
        self._only_queue = _Queue(1, _OTHER_WRITES) if one_writer else None
        self._queues: WeakValueDictionary[str, _Queue] = WeakValueDictionary()
        self._guard = threading.Lock()

    def to_read(self) -> AbstractContextManager[None]:
        return _place_in(self._readers, _READ_PATIENCE)

    @contextmanager
    def to_write(self, patience: float, workspace_id: str | None) -> Iterator[float]:
        """Yields the patience that is left."""
        deadline = time.monotonic() + patience

        def left() -> float:
            return max(0.0, deadline - time.monotonic())

        # Those who would wait for each other in the database wait here, where it takes no connection.
        with _place_in(self._queue(workspace_id), patience), _place_in(self._writers, left()):
            yield left()

    def _queue(self, workspace_id: str | None) -> _Queue | None:
        if self._only_queue or workspace_id is None:
            return self._only_queue
        with self._guard:
            return self._queues.setdefault(workspace_id, _Queue(1, _OTHER_WRITES))


def _place_in(queue: _Queue | None, patience: float) -> AbstractContextManager[None]:
    return queue.place(patience) if queue else nullcontext()
