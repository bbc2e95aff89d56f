"""`teamlore demo`."""

import os
import socket

import pytest

from teamlore.settings import load_settings
from teamlore_cli.commands.demo.rewards import enrol, pay
from teamlore_rewards import TOKEN
from tests.ledger.earning import BOB, books_of


@pytest.fixture
def users_own():
    """Settings that would each change or stop the demo. Their URLs lead to a port that nobody may call."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield {
            **dict.fromkeys(["TEAMLORE_API_URL", "TEAMLORE_RPC_URL", "TEAMLORE_OPENROUTER_URL"], url),
            "TEAMLORE_API_KEY": "not-for-the-demo",
            "TEAMLORE_PASSPHRASE": "weak",
            "TEAMLORE_PROJECT": "mine",
            "TEAMLORE_CHAIN_ID": "mainnet",
            "TEAMLORE_CONTRACT_ADDRESS": BOB,
            "TEAMLORE_CHAIN_CONFIRMATIONS": "64",
            "TEAMLORE_KEYSTORE": "absent.json",
            "TEAMLORE_PRIVATE_KEY": "not-for-the-demo",
            "TEAMLORE_REWARD_MEMORY_RATE": "0.5",
            "TEAMLORE_REWARD_PERIOD_SECONDS": "7",
        }
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def credits_in(demo):
    """Checks the story, and counts the records that an agent other than their author recalled."""
    recalls = [step for step in demo["steps"] if step["call"] == "memory_recall"]
    lead, developer = [step["result"] for step in recalls]
    cited = {
        (item["refs"][0]["agentName"], item["refs"][0]["version"], item["status"]) for item in lead["items"]
    }
    assert cited == {
        ("researcher", 1, "current"),
        ("developer", 2, "current"),
        ("developer", 1, "disputed"),
        ("tester", 1, "disputed"),
    }
    assert [(item["factValue"], item["status"]) for item in developer["items"][:2]] == [
        ("30s", "current"),
        ("5s", "overruled"),
    ]
    assert developer["items"][0]["resolution"]["decidedByKind"] == "person"
    assert demo["connect"].endswith("connect claude-code")
    refs = [(step["by"], ref) for step in recalls for item in step["result"]["items"] for ref in item["refs"]]
    return len({ref["recordId"] for reader, ref in refs if ref["agentName"] != reader})


def test_it_tells_its_story_and_claims_with_nothing_of_the_users(cli, users_own, model, home, keychain):
    demo = cli("demo", "--json", env={**users_own, "TEAMLORE_EMBEDDING_MODEL": model}).json

    assert demo["claimed"] == demo["rewards"]["claim"]["claimed"] == str(credits_in(demo) * TOKEN)
    assert demo["rewards"]["claim"]["address"] == demo["rewards"]["workspace"]["payoutAddress"]
    snapshot = demo["snapshot"]
    assert (snapshot["equal"], snapshot["restore"]["records"], snapshot["restore"]["versions"]) == (
        True,
        4,
        5,
    )
    assert not home.exists()
    assert not list(keychain.iterdir())


def test_with_no_model_and_no_chain_packages_it_settles_and_says_how_to_add_them(cli, users_own, tmp_path):
    (tmp_path / "absent").mkdir()
    (tmp_path / "absent" / "web3.py").write_text("raise ModuleNotFoundError(name='web3')")
    path = os.pathsep.join(filter(None, [str(tmp_path / "absent"), os.environ.get("PYTHONPATH")]))

    demo = cli("demo", "--json", env={**users_own, "PYTHONPATH": path}).json

    assert demo["rewards"]["workspace"]["held"] == str(credits_in(demo) * TOKEN)
    assert 'pip install ".[chain]"' in demo["rewards"]["reason"]
    assert "claimed" not in demo


def test_the_claim_is_what_was_earned_even_above_a_periods_cap():
    enrol(load_settings())
    with books_of() as books:
        books.grant(credits=9)
    outcomes = []

    payday = pay(load_settings(), lambda who, does, outcome: outcomes.append(outcome))

    assert payday.claim.balance == str(9 * TOKEN)
    assert outcomes[0] == "9 credits"
    assert outcomes[2:] == [payday.root, f"transaction {payday.claim.transaction}"]
