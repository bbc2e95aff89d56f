"""Whatever holds a root up is named in the report, costs nothing, and ends when its cause does."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from sqlalchemy import update

from teamlore.installation import Installation
from teamlore.ledger.summaries import is_overdue
from teamlore.settings import load_settings
from teamlore.store.ledger_tables import ledger, totals
from teamlore_publisher import rounds
from teamlore_publisher.chain import Call, RevertError
from teamlore_publisher.rounds import run_round
from teamlore_rewards import TOKEN, MerkleTree, Policy
from tests.chains import deploy_rewards, private_key
from tests.ledger.earning import ALICE, BOB
from tests.openrouter import KEY
from tests.spend.conftest import Team


def held_up(world, state, *, person=True):
    """Periods go on being settled, and nothing is built or sent for them."""
    before = len(world.sent), world.treasury.line(), int(world.treasury.status().total)
    world.earn()
    report = world.round(state, person=person)
    assert (len(world.sent), world.treasury.line()) == before[:2]
    assert int(world.treasury.status().total) == before[2] + 3 * TOKEN
    return report


def round_by_settings(world, **changes):
    deployed = world.deployed
    settings = replace(
        load_settings(),
        rpc_url=deployed.node.url,
        chain_id=deployed.chain.id,
        contract_address=deployed.contract.address,
        private_key=private_key("publisher"),
    )
    with closing(Installation(replace(settings, **changes), world.books.clock)) as installation:
        return run_round(installation)


def test_a_paused_contract(world):
    world.send(world.contract.pause(), "guardian")
    assert "contract unpause" in held_up(world, "paused").message
    world.send(world.contract.unpause())
    world.round("pending")


def test_a_pool_of_1000_for_leaves_of_1001_gets_no_root_and_shows_a_shortfall_of_1(world):
    world.send(world.contract.take(world.state.balance - 1_000 * TOKEN))
    for _ in range(77):
        world.books.grant(micros=13_000_000)
        world.books.clock.advance(minutes=10)
    report = world.round("underfunded", person=True)
    assert world.treasury.status().total == str(1_001 * TOKEN)
    assert (report.shortfall, world.sent, world.treasury.line()) == (str(TOKEN), [], [])
    assert report.message.endswith("It is 1 token short of what is owed. Run: teamlore rewards fund 1")
    world.send(world.contract.fund(TOKEN))
    assert world.round("pending").shortfall is None
    assert world.state.pending.total == 1_001 * TOKEN


def test_a_shortfall_shows_while_a_root_is_still_pending(world):
    world.earn(), world.round("pending")
    world.send(world.contract.take(world.state.surplus))
    report = held_up(world, "underfunded")
    assert (report.shortfall, bool(report.pending_root)) == (str(3 * TOKEN), True)


def test_the_emission_limit_is_waited_out_and_needs_a_person_only_if_that_is_long(world):
    world.publish()
    world.send(world.contract.set_emission(0))
    assert "--emission" in held_up(world, "emissionLimit").message
    world.send(world.contract.set_emission(TOKEN))
    world.round("emissionLimit", person=True)
    # Six tokens, at one an hour.
    world.send(world.contract.set_emission(24 * TOKEN))
    held_up(world, "emissionLimit", person=False)
    world.node.advance(world.state.current.proposed_at + 6 * 3_600 - world.state.time - 60)
    world.round("emissionLimit")
    world.node.advance(60, mine=False)
    world.round("pending")
    assert world.state.pending.total == 9 * TOKEN


def test_a_key_with_no_gas_money(world):
    world.node.give_gas(world.deployed.publisher.address, 0)
    held_up(world, "noGasMoney")
    world.node.give_gas(world.deployed.publisher.address)
    world.round("pending")


def test_a_key_that_is_not_the_publishers(world):
    world.send(world.contract.set_publisher(world.deployed.stranger.address))
    assert world.deployed.stranger.address in held_up(world, "notPublisher").message.lower()


def test_another_transaction_of_the_key_is_neither_replaced_nor_queued_behind(world):
    chain, key = world.deployed.chain, world.deployed.publisher
    world.mining(False)
    chain.broadcast(chain.sign(Call(ALICE, b""), key, nonce=0, gas=21_000, fees=chain.fees()).raw)
    held_up(world, "keyBusy", person=False)
    world.node.mine(), world.mining(True)
    world.round("pending")
    assert world.nonce == 2


@pytest.mark.parametrize("state", ["keyBusy", "chainUnavailable"])
def test_what_should_end_by_itself_needs_a_person_after_an_hour(world, state):
    chain, key, clock = world.deployed.chain, world.deployed.publisher, world.books.clock
    world.mining(False)
    chain.broadcast(chain.sign(Call(ALICE, b""), key, nonce=0, gas=21_000, fees=chain.fees()).raw)
    changes = {"rpc_url": "http://127.0.0.1:1"} if state == "chainUnavailable" else {}
    world.earn()
    reports = []
    for minutes in (0, 59, 1):
        clock.advance(minutes=minutes)
        reports.append(round_by_settings(world, **changes))

    assert [report.needs_a_person for report in reports] == [False, False, True]
    assert {(report.state, report.since) for report in reports} == {(state, reports[0].at)}
    world.node.mine(), world.mining(True)
    assert world.round("pending").since > reports[-1].at


def test_a_clock_far_ahead_of_the_chain_settles_nothing(world):
    world.earn()
    right, world.books.clock.now = world.books.clock.now, datetime.fromtimestamp(world.state.time, UTC)
    world.books.clock.advance(hours=25)
    world.round("wrongClock", person=True)
    assert world.treasury.status().settled_until is None
    world.books.clock.now = right
    world.round("pending")


def test_a_clock_behind_the_ledger_is_reported_until_it_catches_up(world):
    world.publish()
    world.books.clock.advance(hours=-3)
    assert is_overdue(world.treasury.last_report(), Policy(), world.books.clock())
    world.earn()
    assert "is not lost" in world.round("wrongClock", person=True).message
    world.books.clock.advance(hours=3)
    world.round("pending")
    assert world.state.pending.total == 6 * TOKEN


def test_no_root_is_sent_before_its_inputs_are_archived(world, home):
    (home / "reward-inputs").write_text("a file in the folder's place")
    world.earn()
    assert "reward-inputs" in world.round("archiveFailed", person=True).message
    assert not world.sent
    (home / "reward-inputs").unlink()
    world.round("pending")


@pytest.mark.parametrize(
    ("changes", "state", "named"),
    [
        ({"chain_id": 1}, "wrongChain", "TEAMLORE_CHAIN_ID is 1"),
        ({"chain_id": None}, "misconfigured", "TEAMLORE_CHAIN_ID"),
        ({"rpc_url": None}, "misconfigured", "TEAMLORE_RPC_URL"),
        ({"contract_address": BOB}, "misconfigured", "TEAMLORE_CONTRACT_ADDRESS"),
        ({"contract_address": "0x12"}, "misconfigured", "TEAMLORE_CONTRACT_ADDRESS"),
        ({"private_key": None}, "misconfigured", "TEAMLORE_KEYSTORE"),
    ],
)
def test_a_wrong_setting_stops_only_the_sending(world, changes, state, named):
    world.earn()
    report = round_by_settings(world, **changes)
    assert (report.state, report.needs_a_person, world.sent) == (state, True, [])
    assert named in report.message
    assert world.treasury.status().total == str(3 * TOKEN)
    assert round_by_settings(world).state == "pending"


def test_a_second_contract_is_not_paid_the_same_totals(world):
    world.publish()
    other = deploy_rewards(world.node).contract
    report = round_by_settings(world, contract_address=other.address)
    assert (report.state, report.needs_a_person) == ("misconfigured", True)
    assert (other.state().root_count, world.served()) == (0, TOKEN)


def test_an_outage_of_the_chain_stops_neither_confirming_nor_settling_and_shows_no_secret(
    openrouter, deployed, world_of, planner, caplog
):
    world = world_of(deployed)
    team = Team(world.books, planner, "default")
    team.spend.set_key("openrouter", KEY)
    team.report(openrouter.generate("2", at=world.books.clock()))
    caplog.set_level("DEBUG")
    world.node.stop()
    for _ in range(2):
        report = round_by_settings(world, rpc_url=f"http://me:hunter2@127.0.0.1:{world.node.port}/v3/hunter3")
        world.books.clock.advance(minutes=10)
    assert (report.state, report.needs_a_person) == ("chainUnavailable", False)
    assert world.treasury.status().total == str(2 * TOKEN)
    assert "did not answer" in caplog.text
    assert "hunter" not in report.to_json() + caplog.text
    world.node.start()
    assert round_by_settings(world).state == "pending"


def test_an_outage_of_the_provider_stops_neither_settling_nor_publishing(openrouter, world, planner):
    team = Team(world.books, planner, "default")
    team.spend.set_key("openrouter", KEY)
    team.report(openrouter.generate(at=world.books.clock()))
    openrouter.fail(None, times=9)
    world.earn(), world.round("pending")
    assert (bool(openrouter.asked), team.latest.status) == (True, "pending")


def test_nor_does_a_fault_in_confirming(world, monkeypatch, caplog):
    monkeypatch.setattr(rounds, "confirm", lambda _: {}["a secret"])
    world.earn(), world.round("pending")
    assert "Spend was not confirmed" in caplog.text
    assert "a secret" not in caplog.text


def test_a_tree_that_gives_80_to_who_claimed_100_is_refused_and_if_forced_pays_nothing(world):
    for _ in range(10):
        world.books.grant(micros=10_000_000)
        world.books.clock.advance(minutes=10)
    world.round("pending"), world.mature(), world.round("upToDate")
    world.send(world.claim_of(world.treasury.proof(ALICE)))
    assert world.deployed.token.balance(ALICE) == 100 * TOKEN

    world.books.grant("second", micros=10_000_000), world.books.clock.advance(minutes=10)
    world.treasury.settle()
    leaves = {ALICE: 80 * TOKEN, BOB: 30 * TOKEN}
    with world.books.installation.database.write() as (connection, _):
        for address, total in leaves.items():
            connection.execute(update(totals).filter_by(address=address).values(total=str(total)))
    assert ALICE in world.round("ledgerDamaged", person=True).message.lower()
    assert (len(world.sent), len(world.treasury.line())) == (1, 1)

    tree = MerkleTree(leaves)
    world.send(world.contract.propose(tree.root, 110 * TOKEN, bytes(32)), "publisher")
    world.mature()
    with pytest.raises(RevertError) as refused:
        world.send(world.contract.claim(ALICE, *tree.proof(ALICE)))
    assert refused.value.name == "NothingToClaim"


def test_leaves_that_do_not_add_up_to_the_total_are_refused(world):
    world.earn(), world.treasury.settle()
    with world.books.installation.database.write() as (connection, _):
        connection.execute(update(ledger).values(total=str(TOKEN)))
    assert "add up" in world.round("ledgerDamaged", person=True).message
    assert not world.sent
