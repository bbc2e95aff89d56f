"""kill -9 of the SDK, the MCP server and the team server, in the middle of a write."""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, product

from faults.aiming import Aim
from faults.checking import confirm, examine, new_script, retry
from faults.clients import INTERFACES, Client, Http, Sdk
from faults.stores import BACKENDS
from faults.trial import Trial
from faults.workload import KINDS


def run(trial: Trial) -> None:
    for backend, interface in trial.sized(
        [*zip(cycle(BACKENDS), INTERFACES)], [*product(BACKENDS, INTERFACES)]
    ):
        trial.doing = f"{interface} on {backend}"
        victims = _Victims(trial, backend, interface)
        for kind in trial.some(KINDS * 3):
            for _ in victims.aim.tries(1):
                victims.interrupt(kind)
        victims.finish()


class _Victims:
    """One agent whose process is killed again and again, and a neighbour who writes beside half of them."""

    def __init__(self, trial: Trial, backend: str, interface: str) -> None:
        self._trial, self._store, self.aim = trial, trial.store(backend), Aim(trial)
        self._own, self._neighbours = (new_script(trial, self._store, name) for name in ("one", "other"))
        self._open = INTERFACES[interface]
        self._threads = trial.enter_context(ThreadPoolExecutor(2))
        self._restart()

    def interrupt(self, kind: str) -> None:
        """Try once to kill it during a write of this kind."""
        trial, script, client = self._trial, self._own, self._client
        while (write := script.draw(kind)).kind != kind:
            confirm(trial, script, client, write)
        sent = [(script, client, write)]
        if self._neighbour:
            sent.append((self._neighbours, self._neighbour, self._neighbours.draw()))
        calls = [self._threads.submit(to.call, each.operation, each.arguments) for _, to, each in sent]
        killed = self.aim.strike(self._store, client.process, calls[0].done, work=kind)
        for (author, to, each), call in zip(sent, calls, strict=True):
            confirmed = author.hear(each, call.result())
            trial.count("writes confirmed", confirmed)
            died = killed and to.process is client.process
            trial.expect(confirmed or (died and call.result() is None), f"a {each.kind} gave {call.result()}")
        if not killed:
            return
        held = examine(trial, self._store, script, self._neighbours)
        if write.reply is None:
            self.aim.landed()
            trial.count("kills between commit and reply", held.shows(write))
        self._stop()
        self._restart()

    def finish(self) -> None:
        self._stop()
        examine(self._trial, self._store, self._own, self._neighbours)

    def _restart(self) -> None:
        trial, key = self._trial, self._neighbours.key
        self._client = client = self._open(trial, self._store, self._own.key)
        self._neighbour: Client | None = None
        if self._neighbours.unconfirmed() or trial.chance.random() < 0.5:
            same_server = isinstance(client, Http) and Http(client.server, key)
            self._neighbour = same_server or Sdk(trial, self._store, key)
            retry(trial, self._neighbours, self._neighbour)
        retry(trial, self._own, client)
        for _ in range(trial.chance.randint(2, 6)):
            confirm(trial, self._own, client, self._own.draw())

    def _stop(self) -> None:
        for client in filter(None, (self._client, self._neighbour)):
            client.process.stop()
