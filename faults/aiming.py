"""Killing a process at a random moment of its work, however fast the machine is."""

import math
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from faults.findings import StuckError
from faults.processes import Process, until
from faults.stores import Store
from faults.trial import Trial

IN_PROGRESS = "kills in progress"
_LOOK_EVERY = 0.0002
_TRIES_FOR_A_KILL = 100
_PAST_THE_END = 1.1


class Aim:
    """It times the work that it lets finish, and kills within such a time of the next one's start."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._durations: dict[str, list[float]] = defaultdict(list)
        self._landed = 0

    def tries(self, kills: int) -> Iterator[int]:
        """Goes on until so many more kills have landed. Yields how many have."""
        first = self._landed
        for _ in range(_TRIES_FOR_A_KILL * kills):
            if self._landed - first >= kills:
                return
            yield self._landed - first
        raise StuckError(f"Only {self._landed - first} of {kills} kills landed while work was in progress.")

    def strike(
        self,
        store: Store,
        process: Process,
        ended: Callable[[], bool] | None = None,
        begun: Callable[[], bool] | None = None,
        work: str = "",
    ) -> bool:
        """Whether it killed. Unless told otherwise, work lasts from a write transaction to the output."""
        has_ended = ended or process.has_answered
        has_begun = begun or (lambda: store.is_written_by(process))
        until(lambda: has_ended() or has_begun(), f"`{process.title}` began its work", _LOOK_EVERY)
        if has_ended():
            return False
        start, known, chance = time.monotonic(), self._durations[work], self._trial.chance
        moment = start + chance.uniform(0, chance.choice(known) * _PAST_THE_END) if known else math.inf
        until(lambda: has_ended() or time.monotonic() >= moment, f"`{process.title}` finished", _LOOK_EVERY)
        if has_ended():
            known.append(time.monotonic() - start)
            return False
        # Frozen first, so that what is seen of it is what the kill interrupts.
        process.send_signal(signal.SIGSTOP)
        in_a_transaction = store.is_written_by(process)
        process.kill()
        if process.code != -signal.SIGKILL:
            return False
        until(lambda: store.has_let_go_of(process), "the database noticed the kill")
        self._trial.count("kills")
        self._trial.count("kills inside a write transaction", in_a_transaction)
        return True

    def landed(self) -> None:
        """Say that the last kill interrupted its work: the client never got the answer."""
        self._landed += 1
        self._trial.count(IN_PROGRESS)
