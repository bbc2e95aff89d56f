"""The disk fills up under writers, a forget, an import, and whatever writes a file."""

import shutil
import time

from faults.checking import confirm, examine, fill, import_file, new_script, retry
from faults.clients import INTERFACES, Client, Http, Sdk
from faults.disks import SizeLimit, SmallDisk, new_disk
from faults.economy import Economy
from faults.findings import StuckError
from faults.histories import History
from faults.stores import Store
from faults.trial import Trial, succeeded
from faults.workload import Script

_FULL = "disk is full|No space left|File too large|free space"
_MOST_WRITES = 2000

Disk = SmallDisk | SizeLimit


def run(trial: Trial) -> None:
    disk = new_disk(trial)
    store = trial.store(home=disk.folder / "home")
    script = new_script(trial, store)
    fill(trial, store, script, 10)
    for interface in trial.some(INTERFACES):
        trial.doing, client = f"{interface} on sqlite", INTERFACES[interface](trial, store, script.key)
        for _ in range(trial.sized(1, 5)):
            _write_until_full(trial, disk, store, script, client)
        client.process.stop()
    _forget(trial, disk, store, script)
    _commands(trial, disk, store, script)
    _files(trial, disk)
    if trial.full and isinstance(disk, SmallDisk):
        _postgres(trial)
        _publisher(trial)


def _write_until_full(trial: Trial, disk: Disk, store: Store, script: Script, client: Client) -> None:
    """Reads go on meanwhile, and the same process writes again once there is room."""
    confirm(trial, script, client, script.draw("add"))
    with disk.full(trial.chance.randrange(200_000), client.process):
        for _ in range(_MOST_WRITES):
            # No forgets, since each gives room back.
            write = script.draw(trial.chance.choice(("add", "correct", "resolve", "import")))
            if not script.hear(write, reply := client.call(write.operation, write.arguments)):
                break
            trial.count("writes confirmed")
        else:
            raise StuckError("The disk never filled.")
        if isinstance(client, Http):
            trial.refused(reply, "UNAVAILABLE")
            trial.logged(client.process, _FULL)
        else:
            trial.refused(reply, _FULL)
        succeeded(client.call("recall", {}))
    examine(trial, store, script)
    retry(trial, script, client)
    examine(trial, store, script)


def _forget(trial: Trial, disk: Disk, store: Store, script: Script) -> None:
    """There is room to commit it, but not to rebuild the file. It must say so, and finish later."""
    trial.doing, client = "a forget", Sdk(trial, store, script.key)
    confirm(trial, script, client, script.bulk(40, words=1_000))
    for _ in range(2):
        confirm(trial, script, client, script.draw("add"))
    # This one empties the log, so that the next has none to reuse.
    confirm(trial, script, client, script.draw("forget"))
    with disk.full(300_000, client.process):
        confirm(trial, script, client, write := script.draw("forget"))
    notes = (write.reply or {})["notes"]
    trial.expect(any("too full" in note for note in notes), f"it did not say that text remains: {notes}")
    client.process.kill()
    examine(trial, store, script)


def _commands(trial: Trial, disk: Disk, store: Store, script: Script) -> None:
    trial.doing, write = "an import", script.bulk(60, words=1_000)
    file = import_file(trial, write)
    with disk.full(300_000):
        trial.refused(trial.attempt(store, "import", file), _FULL)
    trial.expect(not examine(trial, store, script).shows(write), "a refused import was stored")
    script.hear(write, trial.run(store, "import", file))

    trial.doing, new = "a process that starts with no room at all", trial.store(home=disk.folder / "new")
    with disk.full():
        trial.refused(trial.attempt(store, "add", "No room."), _FULL)
        trial.refused(trial.attempt(new, "add", "No room."), _FULL)
    examine(trial, store, script)
    examine(trial, new)


def _files(trial: Trial, disk: Disk) -> None:
    """The store has room, and the folder that it writes to has none."""
    trial.doing, store = "exports and backups", trial.store()
    script = new_script(trial, store)
    fill(trial, store, script, 10)
    for command in (("export", "-o", disk.folder / "export.json"), ("backup", disk.folder / "backup")):
        trial.run(store, *command)
        before, earlier = sorted(disk.folder.iterdir()), command[-1].read_bytes()
        with disk.full():
            trial.refused(trial.attempt(store, *command), _FULL)
        trial.expect(command[-1].read_bytes() == earlier, f"a failed {command[0]} spoilt the last one")
        trial.expect(sorted(disk.folder.iterdir()) == before, f"a failed {command[0]} left a file behind")
    if trial.full:
        trial.doing, history = "a push", History(trial, store, disk.folder / "snapshots")
        write = script.bulk(40, words=1_000)
        script.hear(write, trial.run(store, "import", import_file(trial, write)))
        with disk.full(120_000):
            trial.refused(trial.attempt(store, "snapshot", "push"), _FULL)
        trial.run(store, "snapshot", "push")
        history.must_hold(script)


def _postgres(trial: Trial) -> None:
    """Its tables are on the small disk, and its log is not."""
    trial.doing, disk, cluster = "SDK on postgresql", new_disk(trial), trial.postgres()
    owner = cluster.folder.stat()
    (tables := disk.folder / "tables").mkdir(mode=0o700)
    shutil.chown(tables, owner.st_uid, owner.st_gid)
    cluster.sql(f"CREATE TABLESPACE small LOCATION '{tables}'")
    trial.callback(cluster.sql, "DROP TABLESPACE small")
    trial.enter_context(cluster.scratch())
    store = trial.store("postgresql", url=cluster.new_database(options="TABLESPACE small"))
    script = new_script(trial, store)
    client = Sdk(trial, store, script.key)
    for _ in range(5):
        _write_until_full(trial, disk, store, script, client)


def _publisher(trial: Trial) -> None:
    """Its archive, and then its store too, is on the small disk."""
    for backend in ("postgresql", "sqlite"):
        trial.doing, disk = f"the publisher on {backend}", new_disk(trial)
        store = trial.store(backend, home=disk.folder / "home")
        economy = Economy(trial, store)
        economy.earn()
        time.sleep(1)
        with disk.full():
            reply = trial.attempt(store, "publisher", "run", "--once")
        if "error" in reply:
            trial.refused(reply, _FULL)
        else:
            trial.reported(reply, _FULL)
        trial.expect(not economy.roots(), "a root was sent whose inputs were not kept")
        economy.pay_out()
