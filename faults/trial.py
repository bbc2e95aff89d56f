"""One scenario's run: its chance, its processes and stores, and what it counted and found."""

import itertools
import random
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from faults import programs
from faults.checks import messages
from faults.child import Confinement
from faults.findings import Finding, Json, Kind, StuckError
from faults.processes import Process, Program
from faults.stores import PostgresStore, Store
from tests.services import Postgres
from tests.serving import UNLIMITED

_NOWHERE = "http://127.0.0.1:1"
_SETTINGS = {
    **UNLIMITED,
    "TEAMLORE_EMBEDDING_MODEL": "none",
    **{
        f"TEAMLORE_{name}": _NOWHERE
        for name in ("ARWEAVE_GATEWAYS", "TURBO_UPLOAD_URL", "TURBO_PAYMENT_URL", "OPENROUTER_URL")
    },
}
_numbers = itertools.count(1)

T = TypeVar("T")


class Trial(ExitStack):
    """Leaving it ends all that it started. `confinement` is that of the processes started from now on."""

    def __init__(self, seed: str, full: bool, folder: Path, postgres: Callable[[], Postgres]) -> None:
        super().__init__()
        self.chance, self.full, self.folder, self.postgres = random.Random(seed), full, folder, postgres
        self.counts: Counter[str] = Counter()
        self.findings: list[str] = []
        self.doing = ""
        self.confinement = Confinement()
        self._processes: list[Process] = []
        self._counting = threading.Lock()

    def sized(self, short: T, full: T) -> T:
        return full if self.full else short

    def some(self, choices: Iterable[T], short: int = 1) -> list[T]:
        """All of them at the full size, and otherwise so many at random."""
        return list(choices) if self.full else self.chance.sample(list(choices), short)

    def count(self, what: str, number: int = 1) -> None:
        with self._counting:
            self.counts[what] += number

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if (line := f"{self.doing}: {finding}") not in self.findings:
                self.findings.append(line)

    def expect(self, holds: object, otherwise: str, kind: Kind = Kind.WRONG) -> None:
        if not holds:
            self.note([Finding(kind, otherwise)])

    def refused(self, reply: Json | None, cause: str) -> None:
        """The reply must be an error that matches `cause`, and says what to do."""
        self.count("refusals read")
        self.note(messages.check_refusal(reply, cause))

    def reported(self, report: Json, cause: str) -> None:
        """The publisher's report must ask for a person, on the same terms."""
        self.count("refusals read")
        self.expect(report["needsAPerson"], f"no person is asked for: {report}", Kind.UNCLEAR)
        self.note(messages.check_message(report["message"], cause))

    def logged(self, process: Process, cause: str) -> None:
        """A server tells its callers little, so its log must name the cause."""
        self.expect(re.search(cause, process.errors), f"the log does not name {cause!r}", Kind.UNCLEAR)

    def new_path(self, kind: str) -> Path:
        return self.folder / f"{kind}-{next(_numbers)}"

    def store(self, backend: str = "sqlite", *, url: str | None = None, home: Path | None = None) -> Store:
        """An empty store, unless `url` or `home` holds one."""
        home = home or self.new_path("home")
        if backend == "sqlite":
            return Store(home)
        store = PostgresStore(home, url or self.postgres().new_database())
        self.callback(store.close)
        return store

    def start(
        self,
        store: Store,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        program: Program = programs.teamlore,
        piped: bool = False,
    ) -> Process:
        """It sees none of the user's own settings, keychain or outside services."""
        own = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        variables = {**own, **_SETTINGS, **store.settings, **(env or {})}
        words = list(map(str, arguments))
        process = Process(self.new_path("process"), program, words, variables, self.confinement, piped=piped)
        self._processes.append(process)
        self.callback(process.close)
        return process

    def attempt(self, store: Store, *arguments: object, env: Mapping[str, str] | None = None) -> Json:
        """A command's result or error."""
        process = self.start(store, *arguments, "--json", env=env)
        if (answer := process.answer()) is None:
            raise StuckError(f"`{process.title}` ended with {process.code} and no answer.\n{process.errors}")
        self.expect("error" not in answer or process.code == 1, f"`{process.title}` failed with a wrong code")
        return answer

    def run(self, store: Store, *arguments: object, env: Mapping[str, str] | None = None) -> Json:
        """The result of a command that must work."""
        return succeeded(self.attempt(store, *arguments, env=env))

    def prepare(self, store: Store, program: Program, *arguments: object) -> None:
        """Run a program that sets a scenario up."""
        if (process := self.start(store, *arguments, program=program)).wait():
            raise StuckError(f"`{process.title}` failed.\n{process.errors}")

    def read_logs(self) -> None:
        """Check what every process wrote to standard error."""
        for process in self._processes:
            self.doing = f"the log of `{process.title}`"
            self.note(messages.check_log(process.errors))


def succeeded(reply: Json | None) -> Json:
    if reply is None or "error" in reply:
        raise StuckError(f"A call that had to work gave {reply}.")
    return reply
