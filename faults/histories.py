"""A history of snapshots in a folder, and what a new machine gets from it."""

from pathlib import Path

from faults.checking import examine
from faults.findings import Json
from faults.stores import Store
from faults.trial import Trial
from faults.workload import Script, text


class History:
    def __init__(self, trial: Trial, store: Store, folder: Path | None = None) -> None:
        self._trial, self.folder = trial, folder or trial.new_path("snapshots")
        self.settings = {"TEAMLORE_PASSPHRASE": text(trial.chance, 4)}
        store.settings |= self.settings
        self.address = trial.run(store, "snapshot", "init", "--to", self.folder)["address"]

    def shards(self) -> int:
        return len(list((self.folder / self.address).glob("*.shard")))

    def restore(self, machine: Store) -> Json:
        source = ("--from", self.folder, "--address", self.address)
        return self._trial.attempt(machine, "snapshot", "restore", *source, env=self.settings)

    def must_hold(self, script: Script) -> None:
        """A new machine must get all of the script."""
        machine = self._trial.store()
        reply = self.restore(machine)
        self._trial.expect("error" not in reply, f"a restore gave {reply}")
        examine(self._trial, machine, script)
