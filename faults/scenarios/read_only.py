"""A store that cannot be written: by its permissions, by its file system, or by PostgreSQL's setting."""

import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from faults.checking import examine, fill, new_script, retry
from faults.checks import memory
from faults.clients import INTERFACES, Sdk
from faults.disks import SmallDisk, new_disk
from faults.stores import Store
from faults.trial import Trial
from faults.workload import Script

_UNWRITABLE = "cannot be written|[Rr]ead-only|permissions"


def run(trial: Trial) -> None:
    trial.confinement = replace(trial.confinement, obeys_permissions=True)
    disk = new_disk(trial)
    store = trial.store(home=disk.folder / "home")
    script = new_script(trial, store)
    fill(trial, store, script, 10)
    ways = {"file": _unwritable(store.file), "folder": _unwritable(store.home)}
    if isinstance(disk, SmallDisk):
        ways["file system"] = disk.read_only()
    for what, way in ways.items():
        trial.doing = f"a read-only {what}"
        _meanwhile(trial, store, script, way)
    if trial.full:
        trial.doing, store = "a read-only database", trial.store("postgresql")
        script = new_script(trial, store)
        fill(trial, store, script, 10)
        _meanwhile(trial, store, script, _read_only_database(trial, store))


def _meanwhile(trial: Trial, store: Store, script: Script, read_only: AbstractContextManager[None]) -> None:
    """A write is refused. A read is whole, or refused. Afterwards a new process writes again."""
    with read_only:
        clients = [
            INTERFACES[name](trial, store, script.key) for name in trial.sized(["SDK"], ["SDK", "MCP"])
        ]
        for client in clients:
            for kind in trial.sized(["add"], ["add", "correct", "resolve", "forget", "import"]):
                write = script.draw(kind)
                trial.refused(client.call(write.operation, write.arguments), _UNWRITABLE)
        if "error" in (export := trial.attempt(store, "export")):
            trial.refused(export, _UNWRITABLE)
        else:
            trial.count("read-only stores that were read")
            trial.note(memory.check(script.writes, held := memory.Held(export)))
            trial.expect(not any(map(held.shows, script.unconfirmed())), "a refused write is there")
    for client in clients:
        client.process.stop()
    retry(trial, script, client := Sdk(trial, store, script.key))
    client.process.stop()
    examine(trial, store, script)


@contextmanager
def _unwritable(path: Path) -> Iterator[None]:
    mode = stat.S_IMODE(path.stat().st_mode)
    path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        path.chmod(mode)


@contextmanager
def _read_only_database(trial: Trial, store: Store) -> Iterator[None]:
    cluster, name = trial.postgres(), store.url.rpartition("/")[2]
    cluster.sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    try:
        yield
    finally:
        cluster.sql(f"ALTER DATABASE {name} RESET default_transaction_read_only")
        cluster.sql(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'")
