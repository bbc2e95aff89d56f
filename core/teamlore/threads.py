"""Work on other threads. Unlike a pool's, they do not keep a process from ending."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def mapped(work: Callable[[_In], _Out], items: Iterable[_In], threads: int) -> list[_Out]:
    """The results, in order. The first failure is raised, and what has not begun by then is dropped."""
    jobs = [(item, Future[_Out]()) for item in items]
    waiting = deque(jobs)

    def run() -> None:
        with suppress(IndexError):
            while True:
                item, outcome = waiting.popleft()
                try:
                    outcome.set_result(work(item))
                except Exception as error:
                    outcome.set_exception(error)

    try:
        for _ in range(min(threads, len(jobs))):
            threading.Thread(target=run, daemon=True).start()
        return [outcome.result() for _, outcome in jobs]
    finally:
        waiting.clear()


def in_background(work: Callable[[], _Out], name: str | None = None) -> Future[_Out]:
    """Its result or its failure, from a thread with that name."""
    outcome: Future[_Out] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return outcome


def finishes(work: Callable[[], object], seconds: float) -> bool:
    """Whether it ends in that time. If not, it goes on."""
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()
