"""Agents who keep writing while something is done to the services beneath them."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from faults.clients import Client
from faults.processes import until
from faults.trial import Trial
from faults.workload import Script

_AFTER_A_WRITE, _AFTER_A_REFUSAL = 0.01, 0.1


class Load:
    """Each repeats a refused write until it is confirmed. A refusal must match `cause`."""

    def __init__(self, trial: Trial, agents: Sequence[tuple[Script, Client]], cause: str) -> None:
        self._trial, self._agents, self._cause = trial, agents, cause
        self._answers = Counter[tuple[int, bool]]()
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator["Load"]:
        with ThreadPoolExecutor(len(self._agents)) as threads:
            self._work = [threads.submit(self._write, number) for number in range(len(self._agents))]
            try:
                self.until_each_is(confirmed=True)
                yield self
            finally:
                self._stopping.set()
        for work in self._work:
            work.result()

    def until_each_is(self, *, confirmed: bool, times: int = 1) -> None:
        """Wait until every agent has had so many more confirmations, or refusals."""
        wanted = {(n, confirmed): self._answers[n, confirmed] + times for n in range(len(self._agents))}

        def is_so() -> bool:
            for work in self._work:
                if work.done():
                    work.result()
            return all(self._answers[key] >= number for key, number in wanted.items())

        until(is_so, f"every agent was {'confirmed' if confirmed else 'refused'}")

    def _write(self, number: int) -> None:
        script, client = self._agents[number]
        while not self._stopping.is_set():
            write = next(iter(script.unconfirmed()), None) or script.draw()
            if confirmed := script.hear(write, reply := client.call(write.operation, write.arguments)):
                self._trial.count("writes confirmed")
            else:
                self._trial.refused(reply, self._cause)
            self._answers[number, confirmed] += 1
            time.sleep(_AFTER_A_WRITE if confirmed else _AFTER_A_REFUSAL)
