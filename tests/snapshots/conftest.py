import itertools

import pytest

from tests.snapshots.machines import PASSPHRASE, Machine


@pytest.fixture
def new_machine(home, tmp_path, clock):
    """Each call gives another machine."""
    opened, numbers = [], itertools.count(1)

    def make(**where):
        if "home" not in where:
            where["home"] = tmp_path / f"machine-{next(numbers)}"
        opened.append(Machine(clock, **where))
        opened[-1].home = where["home"]
        return opened[-1]

    yield make
    for machine in opened:
        machine.close()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "snapshots"


@pytest.fixture
def laptop(new_machine, folder, monkeypatch):
    """A machine with snapshots in the folder. There is no keychain, and TEAMLORE_PASSPHRASE is set."""
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    machine = new_machine()
    machine.address = machine.snapshots.init(str(folder)).address
    machine.snapshots.push()
    return machine


@pytest.fixture
def restored(new_machine, laptop, folder):
    """Each call restores the laptop's history on another machine."""

    def restore(**options):
        machine = new_machine()
        machine.result = machine.snapshots.restore(str(folder), laptop.address, **options)
        return machine

    return restore


@pytest.fixture
def desktop(restored):
    return restored()


@pytest.fixture
def shard_files(laptop, folder):
    """Each call lists the files of the laptop's history, in the order of their chains."""
    return lambda: sorted((folder / laptop.address).glob("*.shard"))
