"""The rewards commands that need no chain, and what the others say without one."""

import os
from functools import partial

import pytest

from teamlore import Admin
from teamlore_publisher.confirming import confirm
from teamlore_rewards import TOKEN
from teamlore_rewards.addresses import checksummed
from tests.chains import private_key
from tests.ledger.earning import ALICE, BOB


def test_enrolling_makes_the_workspace_and_nothing_else_does(rewards, admin):
    for command in (["status"], ["payout-address", ALICE], ["enrol", "--stop"]):
        assert rewards(*command, "--workspace", "shop", code=1).err.startswith("NOT_FOUND")

    assert "is held until" in rewards("enrol", "--workspace", "shop").out

    assert [workspace.name for workspace in admin.workspaces()] == ["shop"]
    with Admin(workspace="shop") as shop:
        assert shop.rewards().enrolled
        stopped = rewards("enrol", "--stop", "--workspace", "shop", "--json").json
        assert stopped == shop.rewards().to_dict()
        assert stopped["enrolled"] is False


def test_a_payout_address_says_what_becomes_of_earlier_earnings(rewards, books):
    books.enrol()
    books.grant(credits=2, micros=1_500_000)
    books.clock.advance(minutes=10)
    books.treasury.settle()

    held = rewards("status").out
    first = rewards("payout-address", f" {ALICE}\n").out
    second = rewards("payout-address", BOB, "--json").json
    refused = rewards("payout-address", private_key("owner"), code=1).err

    assert "2 credits; 2 tokens settled" in held
    assert "$1.50 confirmed; 1.5 tokens settled" in held
    assert "held for it, 3.5 tokens, goes there" in first
    assert (second["payoutAddress"], second["earlierAddress"]) == (checksummed(BOB), checksummed(ALICE))
    assert second["held"] == str(7 * TOKEN // 2)
    assert private_key("owner")[2:20] not in refused
    assert books.rewards().summary().payout_address == checksummed(BOB)


def test_the_status_says_why_the_latest_reports_have_not_earned(openrouter, rewards, books, planner):
    books.enrol()
    rewards("provider-key", "openrouter", stdin=openrouter.key)
    free = [openrouter.generate("0", at=books.clock()) for _ in range(4)]
    paid = openrouter.generate("1", at=books.clock())
    planner.report_usage([{"generation_id": id} for id in (*free, paid, "gen-unknown")])
    confirm(books.installation)

    shown = rewards("status").out
    listed = rewards("status", "--json").json["unconfirmed"]

    assert f"{free[3]} is rejected. The provider charged nothing" in shown
    assert "gen-unknown is pending. OpenRouter has no record" in shown
    assert [report["generationId"] for report in listed] == [*free[:0:-1], "gen-unknown"]


@pytest.mark.parametrize("command", [["enrol"], ["payout-address", ALICE], ["status"]], ids=" ".join)
def test_an_agents_shell_manages_no_rewards(rewards, home, command):
    assert "Only people manage rewards" in rewards(*command, env={"TEAMLORE_AGENT": "planner"}, code=1).err
    assert not home.exists()


@pytest.mark.parametrize(
    ("command", "code", "named"),
    [
        (["deploy", "--test-token"], 1, "TEAMLORE_RPC_URL"),
        (["fund", "5"], 1, "TEAMLORE_CONTRACT_ADDRESS"),
        (["fund", "0"], 1, "AMOUNT: Give more than 0"),
        (["claim"], 1, "TEAMLORE_KEYSTORE"),
        (["proof", "0x12"], 1, "ADDRESS: An address is"),
        (["contract", "pause"], 1, "TEAMLORE_CONTRACT_ADDRESS"),
        (["contract", "veto"], 2, "See: teamlore rewards contract veto --help"),
    ],
    ids=str,
)
def test_with_no_settings_a_command_names_what_it_lacks(rewards, home, command, code, named):
    assert named in rewards(*command, code=code).err
    assert not home.exists()


def test_without_the_chain_packages_earning_works_and_the_rest_says_how_to_add_them(cli, tmp_path):
    # In new processes, because modules that other tests have loaded hold on to the real package.
    (tmp_path / "web3.py").write_text("raise ModuleNotFoundError(name='web3')")
    chain = {"TEAMLORE_RPC_URL": "unused", "TEAMLORE_CHAIN_ID": "1", "TEAMLORE_CONTRACT_ADDRESS": BOB}
    chain["PYTHONPATH"] = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    rewards = partial(cli, "rewards")

    rewards("enrol", env=chain)
    status = rewards("status", "--json", env=chain).json

    assert status["workspace"]["enrolled"]
    assert '".[chain]"' in status["chainProblem"]
    for command in (["deploy", "--test-token"], ["fund"], ["claim"], ["verify"], ["contract", "pause"]):
        assert '".[chain]"' in rewards(*command, env=chain, code=1).err
