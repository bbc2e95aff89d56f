"""Where an operation's time goes. Nothing is measured unless somebody asks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_seconds: ContextVar[dict[str, float] | None] = ContextVar("seconds", default=None)


@contextmanager
def measured() -> Iterator[dict[str, float]]:
    """Gives the seconds that each stage inside the block took, once the block has ended."""
    seconds: dict[str, float] = {}
    token = _seconds.set(seconds)
    try:
        yield seconds
    finally:
        _seconds.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Count the block's time under this name, less that of the stages inside it."""
    seconds = _seconds.get()
    if seconds is None:
        yield
        return
    began, counted = time.perf_counter(), sum(seconds.values())
    try:
        yield
    finally:
        inner = sum(seconds.values()) - counted
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - began - inner
