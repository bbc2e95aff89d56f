"""A proposal is mined once, whatever happens to its transaction, its process or its twin."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import load_settings
from teamlore.treasury import Treasury
from teamlore_publisher.archive import Archive
from teamlore_publisher.chain import Chain
from teamlore_publisher.verifying.sources import Folder, Library
from teamlore_publisher.verifying.verifier import Verifier
from teamlore_rewards import TOKEN
from tests.ledger.earning import books_of


class Crash(BaseException):
    pass


def once_after(monkeypatch, owner, name, then):
    """The next call of that method is followed by `then`."""
    method = getattr(owner, name)

    def wrapped(*arguments, **options):
        result = method(*arguments, **options)
        monkeypatch.setattr(owner, name, method)
        then()
        return result

    monkeypatch.setattr(owner, name, wrapped)


def crash():
    raise Crash


def findings(world):
    """What an outsider with only the archive makes of each root on chain."""
    archive = Archive.of(load_settings())
    verifier = Verifier(world.contract, Library(Folder(archive), archive))
    return [verdict.finding for verdict in verifier.check(world.state)]


STEPS = {
    "serving": (Treasury, "serve"),
    "settling": (Treasury, "settle"),
    "building": (Treasury, "build"),
    "archiving": (Archive, "put"),
    "signing": (Chain, "sign"),
    "journalling": (Treasury, "journal"),
    "broadcasting": (Chain, "broadcast"),
    "the receipt": (Chain, "receipt"),
}


@pytest.mark.parametrize("step", STEPS)
def test_after_a_crash_the_served_proof_fits_and_one_transaction_is_sent(world, monkeypatch, step):
    world.earn(), world.round("pending"), world.mature(), world.earn()
    once_after(monkeypatch, *STEPS[step], crash)
    with pytest.raises(Crash):
        world.round()
    assert world.served() == TOKEN

    # The restart finds more to settle, so what was built before it may never be sent.
    world.earn(), world.round("pending")
    assert (len(world.sent), world.nonce, world.served()) == (2, 2, TOKEN)
    world.mature(), world.round(), world.mature(), world.round("upToDate")
    assert world.served() == 3 * TOKEN
    assert findings(world) == ["true"] * len(world.sent)


def test_a_waiting_transaction_is_left_alone_and_nothing_more_is_built(world, waiting):
    world.books.clock.advance(seconds=170)
    world.round("sent")
    assert (world.node.waiting(), len(world.sent), world.served()) == ([waiting], 1, None)
    world.node.mine()
    world.round("pending")


def test_a_dropped_transaction_is_sent_again_as_it_was(world, waiting):
    world.node.drop(waiting)
    world.round("sent")
    assert world.node.waiting() == [waiting]


def test_a_dropped_transaction_is_not_sent_to_fail(world, waiting):
    world.node.drop(waiting), world.mining(True)
    world.send(world.contract.pause())
    world.round("paused", person=True)
    world.send(world.contract.unpause())
    world.node.give_gas(world.deployed.publisher.address, 0)
    world.round("noGasMoney", person=True)
    world.node.give_gas(world.deployed.publisher.address)
    world.round("pending")
    assert (world.nonce, world.deployed.chain.receipt(waiting).succeeded) == (1, True)


def test_a_transaction_that_the_fees_left_behind_is_replaced_under_its_nonce(world, waiting):
    world.node.rpc("anvil_setNextBlockBaseFeePerGas", hex(10**12))
    world.node.mine()
    assert world.state.pending is None
    world.earn()
    replacement = bytes.fromhex(world.round("sent").transaction[2:])
    assert world.node.waiting() == [replacement] != [waiting]
    world.node.mine()
    world.round("pending")
    assert (world.nonce, world.state.pending.total, findings(world)) == (1, 6 * TOKEN, ["true"])


def test_it_is_replaced_even_if_the_clock_has_gone_back(world, waiting):
    world.node.rpc("anvil_setNextBlockBaseFeePerGas", hex(10**12))
    world.node.mine()
    world.books.clock.advance(minutes=-5)
    replacement = bytes.fromhex(world.round("sent").transaction[2:])
    assert world.node.waiting() == [replacement] != [waiting]


def test_a_transaction_lost_before_a_long_stop_does_not_waste_the_emission_allowed_since(world, waiting):
    world.node.drop(waiting), world.mining(True)
    world.send(world.contract.set_emission(TOKEN))
    world.earn(), world.earn()
    world.round("pending")
    assert (world.nonce, world.state.pending.total) == (1, 9 * TOKEN)


def test_a_replacement_keeps_its_root_if_the_contract_would_refuse_a_newer_one(world, waiting):
    world.node.drop(waiting), world.mining(True)
    world.send(world.contract.take(world.state.balance - 3 * TOKEN))
    world.earn(), world.round("underfunded", person=True)
    assert (world.nonce, world.state.pending.total) == (1, 3 * TOKEN)


def test_a_fee_that_the_node_refuses_is_raised(world, waiting):
    world.node.drop(waiting)
    world.node.rpc("anvil_setNextBlockBaseFeePerGas", hex(10**12))
    world.node.mine(), world.mining(True)
    assert "fee too low" in world.round("refused").message
    world.books.clock.advance(minutes=3)
    world.round("pending")
    assert world.nonce == 1


def test_replacements_stop_at_three_times_the_usual_fee(world, waiting):
    usual, states = world.deployed.chain.fees().max_fee, []
    for _ in range(12):
        world.books.clock.advance(minutes=3)
        states.append((report := world.round()).state)
    assert (states, report.needs_a_person) == (["sent"] * 9 + ["stuck"] * 3, True)
    assert 2 * usual < world.treasury.position().proposal.max_fee <= 3 * usual
    world.node.mine()
    world.round("pending")
    assert world.nonce == 1


def test_the_first_attempt_may_be_mined_in_place_of_its_replacement(world, waiting, monkeypatch):
    world.earn()
    once_after(monkeypatch, Treasury, "journal", world.node.mine)
    world.round("sent"), world.round("pending")
    assert (world.nonce, world.deployed.chain.receipt(waiting).succeeded) == (1, True)
    world.mining(True), world.mature(), world.round("pending")
    assert (world.served(), world.state.pending.total, findings(world)) == (TOKEN, 6 * TOKEN, ["true"] * 2)


def test_a_transaction_that_fails_on_chain_is_followed_by_another(world, monkeypatch):
    world.earn()
    once_after(monkeypatch, Treasury, "journal", lambda: world.send(world.contract.pause()))
    failed = world.round("paused", person=True).transaction
    assert not world.deployed.chain.receipt(bytes.fromhex(failed[2:])).succeeded
    world.send(world.contract.unpause())
    world.round("pending")
    assert (world.nonce, world.state.root_count) == (2, 1)


def test_a_broadcast_whose_answer_is_lost_is_not_repeated(world, monkeypatch):
    def hang_up():
        raise TeamloreError(ErrorCode.UNREACHABLE, "No answer.", {"host": "node"})

    world.earn()
    once_after(monkeypatch, Chain, "broadcast", hang_up)
    world.round("chainUnavailable"), world.round("pending")
    assert len(world.sent) == 1


def test_a_new_key_does_not_wait_for_the_old_keys_transaction(world, waiting):
    world.node.drop(waiting), world.mining(True)
    world.send(world.contract.set_publisher(world.deployed.stranger.address))
    key, world.deployed.publisher = world.deployed.publisher, world.deployed.stranger
    try:
        world.round("pending")
    finally:
        world.deployed.publisher = key


@pytest.mark.parametrize("step", ["settling", "building", "archiving", "signing", "journalling"])
def test_a_round_that_another_overtakes_sends_no_transaction_of_its_own(world, monkeypatch, step):
    def twin():
        world.earn()
        world.round()

    monkeypatch.setattr("teamlore_publisher.sending._PATIENCE", 10**12)
    world.earn(), world.mining(False)
    once_after(monkeypatch, *STEPS[step], twin)
    world.round("sent")
    assert len(set(world.sent)) == len(world.node.waiting()) == 1
    world.node.mine()
    assert findings(world) == ["true"]


def test_a_slow_round_does_not_serve_what_has_lapsed_meanwhile(world, monkeypatch):
    world.earn(), world.round("pending"), world.mature()
    once_after(monkeypatch, Chain, "now", lambda: (world.publish(), world.publish()))
    world.round("sent")
    assert world.served() == 3 * TOKEN


def test_rounds_from_four_threads_send_each_root_once(backend, world, clock):
    barrier = threading.Barrier(4)

    def one(books):
        barrier.wait()
        return world.round(books=books)

    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        twins = [stack.enter_context(books_of(clock)) for _ in range(4)]
        for count in (1, 2, 3):
            world.earn()
            reports = list(pool.map(one, twins))
            assert not [report for report in reports if report.needs_a_person]
            assert (len(set(world.sent)), world.nonce) == (count, count)
            assert world.state.pending.total == count * 3 * TOKEN
            world.mature()
    assert findings(world) == ["true"] * 3
