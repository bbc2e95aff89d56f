"""Rounds in which nothing goes wrong."""

from teamlore_publisher.chain import embedded
from teamlore_rewards import TOKEN
from tests.chains import deploy_rewards
from tests.ledger.earning import ALICE, BOB


def test_a_root_is_sent_only_when_it_has_moved_and_none_is_pending(backend, world):
    world.round("upToDate")
    assert world.treasury.status().contract.lower() == world.contract.address
    world.earn()
    report = world.round("pending")
    assert report.claimable_at.timestamp() == world.state.pending.claimable_at
    world.earn(), world.round("pending"), world.earn(), world.round("pending")
    assert (len(world.sent), len(world.treasury.line()), world.served()) == (1, 1, None)
    assert world.treasury.status().total == str(9 * TOKEN)

    world.mature()
    world.round("pending")
    assert (len(world.sent), world.served()) == (2, TOKEN)
    world.send(world.claim_of(world.treasury.proof(ALICE)), "stranger")
    # No block shows this root mature.
    world.node.advance(3_600, mine=False)
    world.round("upToDate"), world.round("upToDate")
    assert (len(world.sent), world.served(), world.served(BOB)) == (2, 3 * TOKEN, 6 * TOKEN)
    world.send(world.claim_of(world.treasury.proof(ALICE)), "stranger")
    assert world.deployed.token.balance(ALICE) == 3 * TOKEN


def test_with_no_delay_one_round_goes_from_earnings_to_proofs_on_the_embedded_chain(world_of):
    world = world_of(deploy_rewards(embedded(), delay=0))
    world.earn()
    assert world.round("upToDate").transaction
    assert world.served() == TOKEN
