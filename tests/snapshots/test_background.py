"""What servers and workers do unasked."""

import subprocess
import sys
import time
from contextlib import closing

import pytest

from teamlore import Admin, Memory, Snapshots
from teamlore.installation import Installation
from teamlore.settings import load_settings
from teamlore.snapshots.background import run_due
from tests.arweave.fake import HANG
from tests.snapshots.machines import PASSPHRASE


@pytest.fixture
def due(clock):
    """`due(machine)` does what is due in that store, and says for how many workspaces."""

    def run(machine, locked=None):
        with closing(Installation(load_settings(home=machine.home), clock)) as installation:
            return len(run_due(installation, locked))

    return run


@pytest.fixture
def on_arweave(fake_arweave, new_machine, monkeypatch):
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    machine = new_machine()
    machine.snapshots.init("arweave"), machine.snapshots.push()
    return machine


def status(machine):
    return machine.snapshots.status(offline=True)


def texts(machine):
    return {record["text"] for record in machine.export()["records"]}


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_folder_is_pulled_and_pushed_every_five_minutes(laptop, desktop, due, clock, shard_files):
    desktop("builder").add("From the desktop."), desktop.snapshots.push()
    laptop("planner").add("From the laptop.")
    clock.advance(minutes=4)
    assert due(laptop) == 0
    clock.advance(minutes=1)
    assert (due(laptop), due(laptop), due(desktop)) == (1, 0, 1)
    assert texts(laptop) == texts(desktop) == {"From the desktop.", "From the laptop."}

    files = shard_files()
    clock.advance(minutes=5)
    assert (due(laptop), due(laptop), shard_files()) == (1, 0, files)


def test_every_workspace_has_its_turn_whatever_becomes_of_another(backend, tmp_path, clock, monkeypatch):
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    names = ("first", "unmounted", "stopped", "last")
    for name in names:
        with Admin(workspace=name, clock=clock) as admin, Memory(workspace=name, clock=clock) as memory:
            admin.snapshots().init(str(tmp_path / name))
            memory.add("Something.")
            if name == "stopped":
                admin.snapshots().stop()
    (tmp_path / "unmounted").rename(tmp_path / "elsewhere")
    clock.advance(minutes=5)
    with closing(Installation(load_settings(), clock)) as installation:
        assert (len(run_due(installation)), run_due(installation)) == (3, [])
    assert [name for name in names if list((tmp_path / name).glob("*/*.shard"))] == ["first", "last"]


def test_arweave_waits_six_hours_or_ten_minutes_for_a_forget(on_arweave, fake_arweave, due, clock):
    record = on_arweave("planner").add("Soon forgotten.")
    sent = len(fake_arweave.items)
    clock.advance(hours=5, minutes=59)
    assert due(on_arweave) == 0
    clock.advance(minutes=1)
    assert (due(on_arweave), len(fake_arweave.items)) == (1, sent + 1)

    on_arweave("planner").forget(record.record_id)
    clock.advance(minutes=9)
    assert due(on_arweave) == 0
    clock.advance(minutes=1)
    assert (due(on_arweave), len(fake_arweave.items)) == (1, sent + 2)

    clock.advance(hours=6)
    assert (due(on_arweave), len(fake_arweave.turbo.posted)) == (1, sent + 2)


def test_a_402_is_shown_and_not_tried_again_at_once(on_arweave, fake_arweave, due, clock, caplog):
    on_arweave("planner").add("Too much.")
    fake_arweave.turbo.free = 0
    clock.advance(hours=6)
    assert due(on_arweave) == 1
    clock.advance(hours=5)
    assert (due(on_arweave), status(on_arweave).queued.shards) == (0, 1)
    on_arweave.snapshots.pull()
    assert "Buy credit" in status(on_arweave).problem
    assert "Buy credit" in caplog.text

    fake_arweave.turbo.credit = True
    clock.advance(hours=1)
    assert (due(on_arweave), status(on_arweave).queued.shards, status(on_arweave).problem) == (1, 0, None)


def test_a_process_without_the_passphrase_gives_way_to_one_with_it(laptop, due, clock, monkeypatch):
    laptop("planner").add("Waiting.")
    locked = set()
    monkeypatch.delenv("TEAMLORE_PASSPHRASE")
    clock.advance(minutes=5)
    assert (due(laptop, locked), due(laptop)) == (1, 0)
    assert "TEAMLORE_PASSPHRASE" in status(laptop).problem
    clock.advance(minutes=6)
    assert due(laptop, locked) == 0
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    assert (due(laptop), status(laptop).waiting, status(laptop).problem) == (1, 0, None)


def test_a_failed_pull_is_shown_and_does_not_stop_the_push(laptop, desktop, due, clock, shard_files):
    known = set(shard_files())
    desktop("builder").add("Damaged on its way."), desktop.snapshots.push()
    [theirs] = set(shard_files()) - known
    theirs.write_bytes(theirs.read_bytes()[:-1])
    laptop("planner").add("Still sent.")
    clock.advance(minutes=5)
    assert (due(laptop), status(laptop).waiting, len(shard_files())) == (1, 0, len(known) + 2)
    assert theirs.stem in status(laptop).problem


def test_a_clock_that_goes_back_does_not_stop_it(laptop, due, clock):
    laptop("planner").add("Written in the future.")
    clock.advance(days=-365)
    assert (due(laptop), due(laptop), status(laptop).waiting) == (1, 0, 0)


def test_one_process_has_the_turn_until_its_lease_ends(laptop, due, clock, monkeypatch):
    def die(snapshots):
        raise SystemExit

    clock.advance(minutes=5)
    with monkeypatch.context() as patched:
        patched.setattr(Snapshots, "push", die)
        with pytest.raises(SystemExit):
            due(laptop)
    assert due(laptop) == 0
    clock.advance(minutes=10)
    assert due(laptop) == 1


def test_a_fault_of_ours_is_timed_like_any_failure(laptop, due, clock, monkeypatch):
    monkeypatch.setattr(Snapshots, "push", lambda snapshots: {}["a record's text"])
    clock.advance(minutes=5)
    assert (due(laptop), due(laptop)) == (1, 0)
    assert "(KeyError)" in status(laptop).problem


def test_a_store_without_snapshots_loads_none_of_their_code():
    script = (
        "import sys; from teamlore.installation import Installation;"
        "from teamlore.settings import load_settings;"
        "from teamlore.snapshots.background import run_due; run_due(Installation(load_settings()));"
        "print(*[m for m in sys.modules if m.startswith(('teamlore.snapshots.', 'eth_', 'keyring'))])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["teamlore.snapshots.background"]


def test_real_servers_and_a_celery_worker_push_unasked(
    new_machine, laptop, restored, serve, server, redis_server, tmp_path, monkeypatch
):
    """The tests' clock is far from the real one, so each store is due at once."""
    machines = {"serve": laptop, "mcp": restored(), "worker": restored()}
    for name, machine in machines.items():
        machine("planner").add(f"Pushed by {name}.")
    serving = serve("--home", str(laptop.home))
    wire = server("--home", str(machines["mcp"].home))
    wire.tools()
    monkeypatch.setenv("TEAMLORE_HOME", str(machines["worker"].home))
    monkeypatch.setenv("TEAMLORE_REDIS_URL", redis_server.url)
    monkeypatch.setenv("TEAMLORE_REWARD_PERIOD_SECONDS", "5")
    command = [sys.executable, "-m", "teamlore_cli", "publisher"]
    celery = [subprocess.Popen([*command, part], cwd=tmp_path) for part in ("beat", "worker")]
    try:
        until(lambda: all(status(m).pushed_at and not status(m).waiting for m in machines.values()))
    finally:
        for process in celery:
            process.kill(), process.wait()
    assert (wire.end(), len(wire.lines), serving.stop()) == (0, 2, 0)
    assert texts(restored()) == {f"Pushed by {name}." for name in machines}


def test_a_download_that_hangs_does_not_hold_up_the_exit(on_arweave, fake_arweave, new_machine, server):
    other = new_machine()
    other.snapshots.restore("arweave", status(on_arweave).address)
    other("builder").add("Never arrives."), other.snapshots.push()
    fake_arweave.gateway.asked.clear()
    fake_arweave.gateway.fail(HANG, after=1, times=100)
    wire = server("--home", str(on_arweave.home))
    wire.tools()
    until(lambda: fake_arweave.gateway.downloads)
    asked = len(fake_arweave.gateway.asked)
    assert wire.call("memory_add", text="Still served.")["version"] == 1
    # Had it waited, the download would have timed out and been tried again.
    assert (wire.end(), len(fake_arweave.gateway.asked), "Traceback" in wire.stderr) == (0, asked, False)


def test_a_forget_whose_upload_failed_is_tried_again_in_ten_minutes(on_arweave, fake_arweave, due, clock):
    record = on_arweave("planner").add("Soon forgotten.")
    on_arweave.snapshots.push()
    on_arweave("planner").forget(record.record_id)
    fake_arweave.turbo.free = 0
    clock.advance(minutes=10)
    assert (due(on_arweave), status(on_arweave).waiting, status(on_arweave).queued.shards) == (1, 0, 1)
    fake_arweave.turbo.credit = True
    clock.advance(minutes=10)
    assert (due(on_arweave), status(on_arweave).queued.shards) == (1, 0)
    clock.advance(minutes=10)
    assert due(on_arweave) == 0
