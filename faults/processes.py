"""The product's processes. Each is forked from one that has imported the product and opened nothing."""

import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import TypeVar
from unittest.mock import patch

from faults.child import Confinement
from faults.findings import Json, StuckError
from tests import forking

PATIENCE = 300.0
"""Seconds after which something is taken to hang. Nothing that works waits for it."""

Program = Callable[[list[str]], int]
T = TypeVar("T")

_ROOT = Path(__file__).parents[1]
_INHERITED = ("PATH", "PYTHON", "LC_", "LANG", "TZ")


@contextmanager
def forks(clock_library: Path | None) -> Iterator[None]:
    """Start processes inside it. None of them has a keychain."""
    with patch.dict(os.environ, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring"):
        if clock_library:
            os.environ["LD_PRELOAD"] = str(clock_library)
        with forking.allowed():
            os.environ.pop("LD_PRELOAD", None)
            yield


def until(check: Callable[[], T | None], what: str, pause: float = 0.01) -> T:
    """What `check` returns, once that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (result := check()):
        if time.monotonic() > deadline:
            raise StuckError(f"It never happened that {what}.")
        time.sleep(pause)
    return result


class Process:
    """Its output goes to a file, unless it is `piped`. `name` is also how PostgreSQL knows it."""

    def __init__(
        self,
        place: Path,
        program: Program,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        confinement: Confinement,
        *,
        piped: bool = False,
    ) -> None:
        self.name, self.title = place.name, " ".join([program.__name__, *arguments[:2]])
        self._output, self._errors = place.with_suffix(".out"), place.with_suffix(".err")
        inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        what = (json.dumps(asdict(confinement)), f"{program.__module__}:{program.__name__}", *arguments)
        with self._output.open("wb") as output, self._errors.open("wb") as errors:
            self._process = forking.popen(
                [sys.executable, "-c", "from faults.child import enter; enter()", *what],
                env={**inherited, **variables, "PGAPPNAME": self.name},
                cwd=_ROOT,
                stdin=PIPE if piped else DEVNULL,
                stdout=PIPE if piped else output,
                stderr=errors,
            )
        self.pid: int = self._process.pid
        self._code: int | None = None

    @property
    def code(self) -> int | None:
        """None while it runs."""
        if self._code is None and (process := self._process):
            self._code = process.poll()
        return self._code

    @property
    def output(self) -> str:
        return self._output.read_text(errors="replace")

    @property
    def errors(self) -> str:
        return self._errors.read_text(errors="replace")

    def has_answered(self) -> bool:
        """Whether a command has begun to print its result, or has ended."""
        return self._output.stat().st_size > 0 or self.code is not None

    def answer(self) -> Json | None:
        """What a command printed under --json by its end. None unless that is whole."""
        self.wait()
        self.close()
        try:
            return dict(json.loads(self.output))
        except ValueError:
            return None

    def tell(self, message: object) -> None:
        """Send it a line of JSON, if it still listens."""
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def ask(self, message: object) -> Json | None:
        """The line that answers this one, or None if it died first."""
        self.tell(message)
        waiting = select.poll()
        waiting.register(self._process.stdout, select.POLLIN)
        if not waiting.poll(PATIENCE * 1000):
            raise StuckError(f"`{self.title}` does not answer.")
        line = self._process.stdout.readline()
        return dict(json.loads(line)) if line.endswith(b"\n") else None

    def wait(self) -> int | None:
        until(lambda: self.code is not None, f"`{self.title}` ended", 0.002)
        return self.code

    def send_signal(self, number: int) -> None:
        if self.code is None:
            self._process.send_signal(number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.wait()

    def stop(self) -> None:
        """End it as its user would."""
        if self.code is None and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()
        else:
            self.send_signal(signal.SIGTERM)
        self.wait()
        self.close()

    def close(self) -> None:
        """Kill it, and let go of its pipes: a campaign starts more processes than may be held open."""
        self.kill()
        if process := self._process:
            self._process = None
            for stream in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    stream.close()
