"""The served proof follows the roots that stand on chain, and a root of another's stops the publisher."""

import shutil

import pytest

from teamlore.backups.backup import back_up
from teamlore.backups.restore import restore
from teamlore.settings import load_settings
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Distributor
from teamlore_publisher.verifying.rebuilding import Rebuilding
from teamlore_publisher.verifying.sources import Folder, Library
from teamlore_rewards import TOKEN
from tests.ledger.earning import books_of

FALSE, ANOTHER = b"\1" * 32, b"\2" * 32


@pytest.fixture
def three_confirmations(home, monkeypatch):
    monkeypatch.setenv("TEAMLORE_CHAIN_CONFIRMATIONS", "3")


def steal(world, root=FALSE, total=100 * TOKEN, inputs_hash=FALSE):
    world.send(world.contract.propose(root, total, inputs_hash), "publisher")


def test_a_vetoed_root_is_never_served_and_is_proposed_again_once_there_is_a_publisher(world):
    world.publish(), world.earn(), world.round("pending")
    vetoed = world.state.pending.root
    world.send(world.contract.veto(vetoed), "guardian")
    world.mature()
    assert "veto" in world.round("notPublisher", person=True).message
    assert (world.served(), len(world.sent)) == (TOKEN, 2)
    world.send(world.contract.set_publisher(world.deployed.publisher.address))
    world.round("pending")
    assert world.state.pending.root == vetoed


def test_after_a_withdrawal_the_root_that_remains_is_served(world):
    roots = [world.publish() for _ in range(5)]
    world.send(world.contract.withdraw_root(roots[1]))
    world.round("pending")
    assert world.served() == TOKEN
    world.send(world.contract.withdraw_root(roots[0]))
    world.round("pending")
    assert world.served() is None


def test_a_reorg_takes_the_proof_back_and_the_same_transaction_is_sent_again(deployed, world_of):
    world = world_of(deployed)
    world.publish()
    world.send(world.contract.set_delay(0))
    world.earn(), world.round("upToDate")
    assert world.served() == 2 * TOKEN
    world.node.reorg(1), world.mining(False)
    world.round("sent")
    assert world.served() == TOKEN
    world.node.mine()
    world.round("upToDate")
    assert (world.served(), world.nonce, world.sent[1]) == (2 * TOKEN, 2, world.sent[2])


def test_a_reorg_of_two_roots_is_made_good_with_one(deployed, world_of):
    world = world_of(deployed)
    world.send(world.contract.set_delay(0))
    for _ in range(2):
        world.node.advance(600, mine=False)
        world.earn(), world.round("upToDate")
    world.node.reorg(2)
    world.round("upToDate")
    assert (world.served(), world.nonce, world.state.root_count) == (2 * TOKEN, 1, 1)


def test_a_root_is_neither_served_nor_followed_before_its_confirmations(three_confirmations, world):
    world.send(world.contract.set_delay(0)), world.send(world.contract.set_emission(10**9 * TOKEN))
    world.earn(), world.round("awaitingBlocks")
    world.earn(), world.node.advance(2), world.round("awaitingBlocks")
    assert (world.served(), len(world.sent)) == (None, 1)
    world.node.advance(2), world.round("awaitingBlocks")
    assert (world.served(), len(world.sent)) == (TOKEN, 2)
    # The chain mines only on demand, and nobody uses it.
    world.node.advance(30, mine=False), world.round("upToDate")
    assert world.served() == 2 * TOKEN


def test_a_false_root_stops_everything_until_it_is_vetoed(world):
    world.publish(), steal(world), world.earn()
    report = world.round("foreignRoot", person=True)
    assert FALSE.hex() in report.message
    assert "docs/contract.md" in report.message
    assert (world.treasury.status().total, world.served(), len(world.sent)) == (str(3 * TOKEN), TOKEN, 1)
    world.send(world.contract.veto(FALSE), "guardian")
    world.send(world.contract.set_publisher(world.deployed.publisher.address))
    world.round("pending")
    assert world.state.pending.total == 6 * TOKEN


def test_false_roots_that_mature_end_the_serving_when_its_proofs_lapse(world):
    world.publish(), steal(world), world.mature()
    world.round("foreignRoot", person=True)
    assert world.served() == TOKEN
    steal(world, ANOTHER), world.mature()
    world.round("foreignRoot", person=True)
    assert world.served() is None
    world.send(world.contract.withdraw_root(FALSE))
    world.round("upToDate")
    assert world.served() == TOKEN


@pytest.mark.parametrize("changed", [{"total": 4 * TOKEN}, {"inputs_hash": FALSE}], ids=["total", "hash"])
def test_the_ledgers_own_root_is_false_with_another_total_or_hash(world, changed):
    world.earn(), world.treasury.settle()
    built = world.treasury.build()
    Archive.of(load_settings()).put(built.root, world.treasury.inputs(f"0x{built.root.hex()}"))
    steal(world, built.root, **{"total": built.total, "inputs_hash": built.inputs_hash} | changed)
    world.round("foreignRoot", person=True)
    assert world.treasury.status().contract is None


def test_a_false_root_is_found_under_true_ones(world):
    steal(world, total=1), world.mature()
    for _ in range(4):
        world.earn(), world.treasury.settle()
        built = world.treasury.build()
        steal(world, built.root, built.total, built.inputs_hash), world.mature()
    assert FALSE.hex() in world.round("foreignRoot", person=True).message


def test_a_round_does_not_read_again_the_roots_below_the_served_one(world, monkeypatch):
    world.publish(), world.publish(), world.publish()
    monkeypatch.delattr(Distributor, "root_at")
    world.publish()
    assert world.served() == 4 * TOKEN


def test_an_old_backup_stops_until_it_is_rebuilt(world, clock, home, tmp_path, monkeypatch):
    world.publish()
    back_up(load_settings(), tmp_path / "old.backup")
    world.publish()
    monkeypatch.setenv("TEAMLORE_DATABASE_URL", f"sqlite:///{tmp_path / 'restored' / 'teamlore.db'}")
    restore(load_settings(), tmp_path / "old.backup", None)
    with books_of(clock) as books:
        books.grant(credits=1), clock.advance(minutes=10)
        assert world.round("behind", person=True, books=books).message.endswith("teamlore publisher rebuild")
        copy = Archive(shutil.move(home / "reward-inputs", tmp_path / "copy"))
        assert "rebuild --from" in world.round("foreignRoot", person=True, books=books).message
        assert (books.treasury.status().total, len(world.sent)) == (str(3 * TOKEN), 2)

        library = Library(Folder(copy), Archive.of(load_settings()))
        Rebuilding(books.installation, world.contract, library).run()
        world.round("pending", books=books)
        assert world.state.pending.total == 7 * TOKEN


def test_a_round_that_has_lost_its_served_root_does_not_read_the_whole_history(world, monkeypatch):
    world.send(world.contract.set_delay(0)), world.send(world.contract.set_emission(10**9 * TOKEN))
    for _ in range(14):
        world.earn(), world.treasury.settle(), world.node.advance(1, mine=False)
        built = world.treasury.build()
        steal(world, built.root, built.total, built.inputs_hash)
    world.round("upToDate")
    world.send(world.contract.withdraw_root(built.root))
    read, root_at = [], Distributor.root_at
    monkeypatch.setattr(Distributor, "root_at", lambda *given: (read.append(given[1]), root_at(*given))[1])
    world.round("upToDate")
    assert (read, world.served()) == (list(range(10, 2, -1)), 14 * TOKEN)
