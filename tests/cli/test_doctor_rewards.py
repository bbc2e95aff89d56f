"""What `teamlore doctor` finds in a rewards set-up."""

import pytest

from teamlore import Admin, Memory
from teamlore.contract.rewards import PublisherReport
from teamlore.settings import load_settings
from teamlore.times import system_clock
from teamlore_publisher.health import check_rewards
from teamlore_rewards import TOKEN
from teamlore_rewards.addresses import checksummed
from tests.chains import deploy_rewards, private_key
from tests.ledger.earning import ALICE, BOB


@pytest.fixture
def found(monkeypatch):
    """`found(env)` is the status, name and detail of each check, in a line."""

    def lines(env=None):
        with monkeypatch.context() as patch:
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            checks = check_rewards(load_settings(), with_store=True)
            return "\n".join(f"{check.status} {check.name}: {check.detail}" for check in checks)

    return lines


def report(books, at, *, person=False):
    books.treasury.keep_report(
        PublisherReport(at=at, state="any", message="Its words.", needs_a_person=person)
    )


def test_there_is_nothing_to_say_until_a_workspace_is_enrolled(found, books):
    assert found() == ""
    books.enrol()

    assert [line.partition(":")[0] for line in found().splitlines()] == [
        "warning rewards",
        "warning publisher",
        "warning contract",
    ]
    assert "teamlore rewards payout-address" in found()
    books.enrol(address=ALICE)
    assert f"ok rewards: default is enrolled, and is paid at {checksummed(ALICE)}" in found()
    assert "ok rewards: shop is not enrolled" in found({"TEAMLORE_WORKSPACE": "shop"})


def test_a_publisher_that_stopped_or_needs_a_person_is_named(found, books):
    books.enrol(address=ALICE)

    report(books, books.clock())
    assert "warning publisher: It has not run since 2026-03-01 09:00 UTC" in found()
    report(books, system_clock())
    assert "ok publisher: Its words." in found()
    report(books, system_clock(), person=True)
    assert "failed publisher: Its words." in found()


def test_reports_that_wait_for_a_key_are_named_until_an_admin_sets_one(found, rewards, monkeypatch, refusal):
    with Admin() as admin, Memory(agent="planner") as planner:
        admin.enrol()
        planner.report_usage([{"generation_id": "gen-1"}])
        assert "TEAMLORE_SECRET_KEY" in refusal(admin.set_provider_key, "openrouter", "sk-or-hush").message
    assert "warning spend: Pending reports: 1. The workspace has no provider key" in found()
    assert "1 pending, 0 rejected. The workspace has no provider key" in rewards("status").out

    monkeypatch.setenv("TEAMLORE_SECRET_KEY", "sixteen characters or more")
    with Admin() as admin:
        assert "hush" not in repr(admin.set_provider_key("openrouter", "sk-or-hush"))
        assert (admin.spend_counts().pending, admin.spend_counts().waiting_for) == (1, None)
        assert "ok spend" in found()
        assert [admin.remove_provider_key("openrouter") for _ in range(2)] == [True, False]
    assert "warning spend" in found()


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"TEAMLORE_REWARD_MEMORY_RATE": "1,5"}, "failed rewards: TEAMLORE_REWARD_MEMORY_RATE"),
        ({"TEAMLORE_REWARD_MAX_AGE_DAYS": "0"}, "failed rewards: TEAMLORE_REWARD_MAX_AGE_DAYS"),
        ({"TEAMLORE_RPC_URL": "unused"}, "failed contract: Set TEAMLORE_CHAIN_ID"),
        (
            {"TEAMLORE_RPC_URL": "unused", "TEAMLORE_CONTRACT_ADDRESS": "0x12"},
            "failed contract: TEAMLORE_CONTRACT_ADDRESS: An address is",
        ),
        ({"TEAMLORE_CONTRACT_ADDRESS": BOB}, "warning contract: It was not checked"),
        ({"TEAMLORE_PRIVATE_KEY": "hush"}, "failed key: TEAMLORE_PRIVATE_KEY is not a private key"),
        ({"TEAMLORE_KEYSTORE": "hush"}, "failed key: The file that TEAMLORE_KEYSTORE names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_setting_is_named(found, env, said):
    [line] = found(env).splitlines()

    assert line.startswith(said)
    assert "hush" not in line


def test_each_fault_of_the_contract_is_found(found, books, anvil, cli):
    deployed = deploy_rewards(anvil, funds=2 * TOKEN)
    books.enrol(address=ALICE)
    books.treasury.bind(anvil.chain_id, deployed.contract.address)
    report(books, system_clock())
    env = deployed.env("publisher")

    assert [line.partition(":")[0] for line in found(env).splitlines()] == [
        "ok rewards",
        "ok publisher",
        "ok contract",
        "ok key",
    ]
    assert "your settings name another" in found(env | {"TEAMLORE_CONTRACT_ADDRESS": BOB})

    books.grant(credits=3)
    books.clock.advance(minutes=10)
    books.treasury.settle()
    anvil.give_gas(deployed.publisher.address, 0)
    deployed.send(deployed.contract.pause())
    deployed.send(deployed.contract.set_guardian(None))
    doctor = cli("doctor", "--json", env=env, code=1)

    paused, poor, short, unguarded = [check for check in doctor.json["checks"] if check["name"] == "contract"]
    assert [check["status"] for check in (paused, poor, short, unguarded)] == [*["failed"] * 3, "warning"]
    assert "contract unpause" in paused["detail"]
    assert "no gas money" in poor["detail"]
    assert short["detail"].endswith("teamlore rewards fund 1")
    assert "no guardian" in unguarded["detail"]
    assert private_key("publisher")[2:] not in doctor.out + doctor.err

    deployed.send(deployed.contract.set_publisher(None))
    assert "failed contract: It has no publisher" in found(env)
    anvil.stop()
    assert "failed contract: The chain at 127.0.0.1" in found(env)
