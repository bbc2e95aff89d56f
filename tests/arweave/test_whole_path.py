"""Push, wipe and restore, as `Snapshots` does them."""

import itertools
import random
import shutil

import pytest

from teamlore.errors import ErrorCode
from teamlore.snapshots import pushing
from teamlore.snapshots.signing import Signer
from tests.snapshots.machines import PASSPHRASE, Machine, state, sync


@pytest.fixture
def new_machine(fake_arweave, tmp_path, clock, monkeypatch):
    """Each call gives another store, with the settings as they then are."""
    monkeypatch.setenv("TEAMLORE_PASSPHRASE", PASSPHRASE)
    opened, numbers = [], itertools.count(1)

    def make():
        home = tmp_path / f"machine-{next(numbers)}"
        opened.append(machine := Machine(clock, home=home))
        machine.home = home
        return machine

    yield make
    for machine in opened:
        machine.close()


@pytest.fixture
def laptop(new_machine):
    machine = new_machine()
    machine.address = machine.snapshots.init("arweave").address
    return machine


@pytest.fixture
def restored(new_machine, laptop):
    def restore(**options):
        machine = new_machine()
        machine.result = machine.snapshots.restore("arweave", laptop.address, **options)
        return machine

    return restore


def push_notes(machine, count):
    """One push for each. Returns the last head."""
    for _ in range(count):
        machine("planner").add(f"Note {len(machine.export()['records'])} is about the queue.")
        head = machine.snapshots.push().head
    return head


def test_more_than_a_page_of_shards_through_arlocal(arlocal, fake_arweave, laptop, restored, monkeypatch):
    # Small shards, so that a hundred take only a few records.
    monkeypatch.setattr(pushing, "ROOM", 1024)
    planner, noise = laptop("planner"), random.Random(5)
    state(planner, "Redis")
    state(laptop("builder"), "RabbitMQ")
    doomed = planner.add("The door code is on the whiteboard.")
    while len(fake_arweave.items) <= 101:
        for _ in range(25):
            planner.add(f"The digest is {noise.randbytes(700).hex(' ', 4)}")
        laptop.snapshots.push()
        arlocal.mine()
        fake_arweave.turbo.finalize()
    laptop().forget(doomed.record_id)
    head, export = laptop.snapshots.push().head, laptop.export()
    laptop.close()
    shutil.rmtree(laptop.home)

    machine = restored(head=head)

    assert machine.export() == export
    assert machine.result.shards > 100
    assert (len(machine.result.open_conflicts), machine.result.notes) == (1, [])
    assert not any(b"whiteboard" in raw or b"planner" in raw for raw in fake_arweave.turbo.posted)


def test_a_402_keeps_the_queue_and_a_later_push_sends_the_same_bytes(fake_arweave, laptop, restored, refusal):
    turbo = fake_arweave.turbo
    push_notes(laptop, 1)
    turbo.free = sum(turbo.used.values())
    error = refusal(push_notes, laptop, 1)
    refused, status = turbo.posted[-1], laptop.snapshots.status()
    assert error.details == {"reason": "allowance", "wallet": status.wallet}
    assert (status.queued.shards, status.accepted.shards, status.problem) == (1, 2, error.message)
    assert status.allowance.used == status.allowance.total

    turbo.credit, before = True, len(turbo.posted)
    push_notes(laptop, 1)

    assert turbo.posted[before] == refused
    assert (laptop.snapshots.status().queued.shards, laptop.snapshots.status().problem) == (0, None)
    assert restored().export() == laptop.export()


def test_shards_become_final_and_a_lost_one_is_sent_again(fake_arweave, laptop):
    turbo = fake_arweave.turbo
    turbo.receipts = False
    turbo.fail(503)
    push_notes(laptop, 2)
    status = laptop.snapshots.status()
    assert (status.accepted.shards, status.final.shards) == (3, 0)
    assert status.allowance.used == status.accepted.size

    turbo.finalize()
    turbo.statuses[list(fake_arweave.items)[-1]] = "FAILED"
    status = laptop.snapshots.status()
    assert (status.queued.shards, status.accepted.shards, status.final.shards) == (1, 0, 2)
    assert laptop.snapshots.push().shards == 1
    assert turbo.posted[-1] == turbo.posted[-2]


def test_late_indexing(fake_arweave, laptop, restored, refusal):
    gateway = fake_arweave.gateway
    gateway.lag()
    push_notes(laptop, 1)
    assert "try again later" in refusal(restored).message
    gateway.lag()
    earlier, head = laptop.export(), push_notes(laptop, 2)
    assert laptop.snapshots.pull().shards == 0
    assert refusal(restored, head=head).details["reason"] == "rolledBack"
    desktop = restored()
    assert desktop.export() == earlier

    gateway.catch_up()

    assert desktop.snapshots.pull(head=head).shards == 2
    assert desktop.export() == laptop.export()
    assert len(fake_arweave.turbo.posted) == 4


def test_a_push_does_not_wait_for_the_gateways(fake_arweave, laptop, restored, refusal):
    fake_arweave.gateway.down = 503
    push_notes(laptop, 1)
    assert refusal(restored).code == ErrorCode.UNREACHABLE
    fake_arweave.gateway.down = False
    assert restored().export() == laptop.export()


def test_two_machines_converge(laptop, restored):
    push_notes(laptop, 1)
    desktop = restored()
    state(laptop("planner"), "Redis")
    state(desktop("builder"), "RabbitMQ")
    sync(laptop, desktop)
    assert len(laptop.open_conflicts()) == 1
    assert laptop.export() == desktop.export() == restored().export()


def test_a_liar_beside_an_honest_gateway_changes_nothing(fake_arweave, laptop, restored, upload):
    push_notes(laptop, 3)
    first, second, third, last = fake_arweave.items.values()
    upload(by=Signer.new())
    liar = fake_arweave.add_gateway()
    liar.filters, liar.omitted, liar.altered = False, {second.id, last.id}, {first.id, third.id}
    liar.plant(laptop.address, second.name, third.payload)
    liar.plant(laptop.address, f"{last.name[:16]}-00000005-end-{'e' * 16}", b"not a shard")
    liar.unserved.add(liar.plant(laptop.address, f"{'f' * 16}-00000001-keys-{'e' * 16}", b""))

    machine = restored()

    assert machine.export() == laptop.export()
    assert push_notes(machine, 1)


def test_a_strangers_history_that_is_listed_as_ours_is_ignored(fake_arweave, laptop, new_machine, restored):
    push_notes(laptop, 1)
    stranger = new_machine()
    address = stranger.snapshots.init("arweave").address
    push_notes(stranger, 3)
    for item in [item for item in fake_arweave.items.values() if item.owner == address]:
        fake_arweave.gateway.plant(laptop.address, item.name, item.payload)
    assert restored().export() == laptop.export()


@pytest.mark.parametrize("lie", ["omitted", "altered", "unserved"])
def test_a_liar_alone_is_caught_and_nothing_is_restored(fake_arweave, laptop, new_machine, refusal, lie):
    push_notes(laptop, 2)
    middle = list(fake_arweave.items.values())[1]
    getattr(fake_arweave.gateway, lie).add(middle.id)
    machine = new_machine()

    error = refusal(machine.snapshots.restore, "arweave", laptop.address)

    assert error.details["reason"] == "damaged"
    assert middle.name[:25] in error.message
    assert (machine.export()["records"], machine.snapshots.status().address) == ([], None)


def test_a_liar_alone_cannot_take_back_what_was_seen(fake_arweave, laptop, restored, refusal):
    head, desktop = push_notes(laptop, 2), restored()
    fake_arweave.gateway.omitted.add(list(fake_arweave.items)[-1])
    assert refusal(desktop.snapshots.pull).details["reason"] == "rolledBack"
    assert refusal(restored, head=head).details["reason"] == "rolledBack"
    assert desktop.export() == laptop.export()


def test_one_gateway_cannot_stop_a_restore_by_listing_what_nobody_gives(fake_arweave, laptop, restored):
    push_notes(laptop, 1)
    liar = fake_arweave.add_gateway()
    id = liar.plant(laptop.address, f"{'f' * 16}-00000001-keys-{'e' * 16}", b"")
    for gateway in (liar, fake_arweave.gateway):

        def serve(method, host, path, body, usual=gateway._serve):
            return (504, {}, b"") if id in path else usual(method, host, path, body)

        gateway._serve = serve
    assert restored().export() == laptop.export()


def test_a_latest_shard_that_only_one_gateway_has_heard_of_is_not_passed_over_in_silence(
    fake_arweave, laptop, restored
):
    push_notes(laptop, 1)
    late = fake_arweave.add_gateway()
    late.lag()
    push_notes(laptop, 1)
    for gateway in (late, fake_arweave.gateway):
        gateway.unserved.add(list(fake_arweave.items)[-1])
    machine = restored()
    assert "the latest pushes are missing" in machine.result.notes[0]
    fake_arweave.gateway.unserved.clear()
    assert machine.snapshots.pull().records == 1
