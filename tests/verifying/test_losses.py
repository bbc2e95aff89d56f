"""What a false root paid is worked out, so that honest accounts are paid in full afterwards."""

import pytest

from teamlore_rewards import TOKEN, MerkleTree
from tests.ledger.earning import ALICE, BOB, CAROL

HOUR = 3_600


@pytest.fixture
def write_off(world, cli):
    owner = world.deployed.env("owner")
    return lambda code=0: cli("rewards", "contract", "write-off", "--json", code=code, env=owner).json


def claim(world, tree, account):
    world.deployed.send(world.deployed.contract.claim(account, *tree.proof(account)), "stranger")


def test_the_write_off_is_what_was_paid_beyond_the_true_totals(world, write_off):
    deployed, true = world.deployed, MerkleTree({ALICE: TOKEN, BOB: 2 * TOKEN})
    assert world.publish().root == true.root
    claim(world, true, ALICE)
    false = MerkleTree({ALICE: 3 * TOKEN // 2, CAROL: 2 * TOKEN})
    world.propose(false.root, 6 * TOKEN, bytes(32))
    deployed.advance(HOUR)
    claim(world, false, ALICE), claim(world, false, CAROL)

    assert "Withdraw a false root first" in write_off(code=1)["error"]["message"]
    assert world.state.total_claimed == 7 * TOKEN // 2

    deployed.send(deployed.contract.withdraw_root(false.root), "owner")
    assert write_off()["contract"]["totalClaimed"] == str(TOKEN)
    assert write_off()["transactions"] == []
    claim(world, true, BOB)
    assert deployed.token.balance(BOB) == 2 * TOKEN
