"""The rewards commands that reach a chain, on anvil."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import load_settings
from teamlore.treasury import Treasury
from teamlore_publisher.health import check_rewards
from teamlore_rewards import TOKEN, MerkleTree
from teamlore_rewards.addresses import NOBODY, checksummed, hash_text
from tests.chains import deploy_rewards, private_key, signer_of
from tests.ledger.earning import ALICE, BOB, CAROL


@pytest.fixture
def operator(anvil):
    """The settings of somebody with gas money, on a chain that has nothing yet."""
    anvil.give_gas(signer_of("owner").address)
    return {**anvil.env, "TEAMLORE_PRIVATE_KEY": private_key("owner")}


def earn(books, credits):
    books.grant(credits=credits)
    books.clock.advance(minutes=10)
    books.treasury.settle()
    return books.treasury.build()


def publish(books, deployed, credits, *, mature=True):
    built = earn(books, credits)
    books.treasury.bind(deployed.chain.id, deployed.contract.address)
    deployed.advance(60)
    deployed.send(deployed.contract.propose(built.root, built.total, built.inputs_hash), "publisher")
    if mature:
        deployed.advance(3600)
    books.treasury.serve(built)
    return hash_text(built.root)


def sent_by(anvil, role):
    return anvil.chain.nonce(signer_of(role).address, "pending")


@contextmanager
def server_that_says(proof):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(proof).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield {"TEAMLORE_API_URL": f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()


def test_a_trial_is_deployed_and_funded_with_the_settings_that_it_saves(rewards, books, anvil, operator):
    books.enrol(address=ALICE)
    earn(books, 3)

    made = rewards("deploy", "--test-token", "--json", env=operator).json
    later = {name: value for name, value in operator.items() if name != "TEAMLORE_CHAIN_ID"}
    short = rewards("fund", env=later).out
    funded = rewards("fund", "2.5", "--json", env=later).json

    from teamlore_publisher.chain import Distributor

    address = made["contract"]["address"]
    state = Distributor(anvil.chain, address).state()
    assert (state.delay, state.emission_per_day, state.guardian) == (3600, 15_000 * TOKEN, None)
    assert state.owner == state.publisher == signer_of("owner").address
    assert state.start == books.treasury.first_period()
    assert books.treasury.status().contract == load_settings().contract_address == address
    assert ["owner and publisher" in made["warnings"][0], "no guardian" in made["warnings"][1]] == [True] * 2
    assert "teamlore rewards fund 3\n" in short
    assert (funded["balance"], funded["shortfall"]) == (str(state.balance), str(TOKEN // 2))
    assert state.balance == 5 * TOKEN // 2


def test_the_first_root_may_hold_what_was_earned_before_any_publisher_ran(rewards, books, anvil, operator):
    from teamlore_publisher.chain import Distributor

    books.enrol(address=ALICE)
    books.grant(credits=1)
    began = books.clock().timestamp() // 600 * 600
    assert began < anvil.chain.now() - 86_400

    made = rewards("deploy", "--test-token", "--json", env=operator).json

    assert Distributor(anvil.chain, made["contract"]["address"]).state().start == began


def test_a_second_contract_takes_replace_and_has_the_roles_that_were_given(rewards, books, deployed):
    books.treasury.bind(deployed.chain.id, deployed.contract.address)
    roles = ["--owner", ALICE, "--publisher", BOB, "--guardian", CAROL]
    command = ["deploy", "--token", deployed.token.address, *roles, "--delay", 60, "--emission", "20000"]
    before = sent_by(deployed.node, "owner")

    assert "--replace" in rewards(*command, env=deployed.env("owner"), code=1).err
    assert sent_by(deployed.node, "owner") == before
    made = rewards(*command, "--replace", "--json", env=deployed.env("owner")).json

    new = made["contract"]
    assert [new[role].lower() for role in ("owner", "publisher", "guardian")] == [ALICE, BOB, CAROL]
    assert (new["delaySeconds"], new["emissionPerDay"]) == (60, str(20_000 * TOKEN))
    assert books.treasury.status().contract == new["address"] != checksummed(deployed.contract.address)
    overridden, left = made["warnings"]
    assert "TEAMLORE_CONTRACT_ADDRESS" in overridden
    assert checksummed(deployed.contract.address) in left
    assert new["address"] in rewards("fund", "1", env=deployed.env("owner"), code=1).err


def test_deploy_spends_no_gas_on_what_it_can_check_first(rewards, books, anvil, operator):
    anvil.give_gas(signer_of("poor").address, 2_000_000 * anvil.chain.fees().max_fee)
    refused = [
        (2, [], {}, "--test-token"),
        (2, ["--test-token", "--token", ALICE], {}, "--test-token"),
        (2, ["--test-token", "--delay", 2**32], {}, "--delay"),
        (1, ["--token", ALICE], {}, "no ERC-20"),
        (1, ["--test-token", "--owner", NOBODY], {}, "--owner"),
        (1, ["--test-token", "--guardian", private_key("owner")], {}, "--guardian"),
        (1, ["--test-token", "--emission", "1,000"], {}, "--emission"),
        (1, ["--test-token"], {"TEAMLORE_CHAIN_ID": "1"}, "has id 31337"),
        (1, ["--test-token"], {"TEAMLORE_AGENT": "planner"}, "Only people"),
        (1, ["--test-token"], {"TEAMLORE_REWARD_PERIOD_SECONDS": "7"}, "divide a day"),
        (1, ["--test-token"], {"TEAMLORE_PRIVATE_KEY": private_key("poor")}, "the gas may cost"),
    ]

    for code, options, settings, named in refused:
        said = rewards("deploy", *options, env=operator | settings, code=code).err
        assert named in said
        assert private_key("owner")[2:] not in said

    assert (sent_by(anvil, "owner"), sent_by(anvil, "poor")) == (0, 0)
    assert books.treasury.status().contract is None


def test_a_deploy_that_fails_half_way_names_what_exists(rewards, anvil, operator, monkeypatch):
    def store_is_down(*_, **__):
        raise TeamloreError(ErrorCode.UNAVAILABLE, "The store is down.")

    monkeypatch.setattr(Treasury, "bind", store_is_down)
    at_the_end = rewards("deploy", "--test-token", "--json", env=operator, code=1).json["error"]
    # Room for the token, and not for the implementation.
    anvil.rpc("evm_setBlockGasLimit", hex(1_500_000))
    anvil.mine()
    early = rewards("deploy", "--test-token", "--json", env=operator, code=1).json["error"]

    assert set(at_the_end["details"]["exist"]) == {"testToken", "implementation", "contract"}
    assert set(early["details"]["exist"]) == {"testToken"}
    for error in (at_the_end, early):
        assert error["details"]["mayExist"] == {}
        for address in error["details"]["exist"].values():
            assert address in error["message"]
            assert anvil.chain.has_code(address)


def test_a_stranger_claims_for_the_workspace_and_later_the_difference(rewards, books, deployed):
    books.enrol(address=ALICE)
    stranger = deployed.env("stranger")
    assert "No root is claimable yet" in rewards("claim", env=stranger).out
    publish(books, deployed, 2)

    before = rewards("status", "--json", env=deployed.env()).json
    first = rewards("claim", "--json", env=stranger).json
    again = rewards("claim", env=deployed.env()).out
    publish(books, deployed, 3)
    second = rewards("claim", ALICE, env=stranger).out
    unknown = rewards("claim", BOB, "--json", env=stranger).json

    assert before["claimable"] == first["claimed"] == first["balance"] == str(2 * TOKEN)
    assert deployed.chain.receipt(bytes.fromhex(first["transaction"][2:])).succeeded
    assert again.startswith(f"Nothing to claim for {checksummed(ALICE)}")
    assert "Claimed 3 TEST" in second
    assert "from the chain: 5 TEST" in second
    assert (unknown["claimed"], "transaction" in unknown) == ("0", False)
    assert (deployed.token.balance(ALICE), sent_by(deployed.node, "stranger")) == (5 * TOKEN, 2)
    assert rewards("status", "--json", env=deployed.env()).json["claimable"] == "0"


def test_a_proof_that_the_chain_would_refuse_is_not_sent(rewards, books, deployed):
    books.enrol(address=ALICE)
    root = publish(books, deployed, 2, mature=False)

    def refusal():
        return rewards("claim", env=deployed.env("stranger"), code=1).err

    assert "is pending until" in refusal()
    deployed.advance(3600)
    deployed.send(deployed.contract.pause())
    assert "is paused" in refusal()
    rewards("contract", "withdraw-root", root, env=deployed.env("owner"))
    assert refusal().startswith(f"STALE: The proof's root {root} is not claimable")
    assert root in rewards("status", env=deployed.env()).out.partition("Warning:")[2]
    assert sent_by(deployed.node, "stranger") == 0


def test_the_status_and_the_doctor_name_a_write_off_that_is_missing(rewards, books, deployed):
    def status():
        found = rewards("status", "--json", env=deployed.env()).json
        settings = replace(load_settings(), rpc_url=deployed.node.url)
        failed = [each.detail for each in check_rewards(settings, with_store=True) if each.status == "failed"]
        assert failed == found["warnings"]
        return found["claimable"], ["write-off" in warning for warning in failed]

    books.enrol(address=ALICE)
    publish(books, deployed, 2)
    false = MerkleTree({BOB: 9 * TOKEN})
    deployed.send(deployed.contract.propose(false.root, 9 * TOKEN, false.root), "publisher")
    deployed.advance(3600)
    deployed.send(deployed.contract.claim(BOB, *false.proof(BOB)))
    deployed.send(deployed.contract.withdraw_root(false.root))

    assert status() == ("0", [True])
    rewards("contract", "write-off", 9, env=deployed.env("owner"))
    assert status() == (str(2 * TOKEN), [])


def test_a_wallet_alone_claims_through_a_servers_public_route(rewards, books, deployed, serve, tmp_path):
    wallet = checksummed(deployed.stranger.address)
    books.enrol(address=wallet)
    publish(books, deployed, 2)
    elsewhere = {"TEAMLORE_HOME": str(tmp_path / "elsewhere")}
    outsider = {**elsewhere, "TEAMLORE_API_URL": (url := serve().url)}
    with_wallet = {"TEAMLORE_RPC_URL": deployed.node.url, "TEAMLORE_PRIVATE_KEY": private_key("stranger")}

    assert rewards("proof", wallet, "--json", env=outsider).json == books.treasury.proof(wallet).to_dict()
    assert rewards("proof", BOB, env=outsider, code=1).err.startswith("NOT_FOUND")
    assert rewards("claim", "--json", env=outsider | with_wallet).json["balance"] == str(2 * TOKEN)
    assert "Nothing to claim" in rewards("claim", BOB, env=outsider).out
    assert rewards("claim", BOB, env={"TEAMLORE_API_URL": f"{url}/api"}, code=1).err.startswith("NOT_FOUND")
    assert "TEAMLORE_API_URL" in rewards("proof", wallet, env=elsewhere, code=1).err
    assert set(rewards("status", "--json", env=elsewhere | deployed.env()).json) == {
        "contract",
        "shortfall",
        "warnings",
    }
    assert not (tmp_path / "elsewhere").exists()


def test_a_server_does_not_choose_the_contract_the_chain_or_the_amount(rewards, books, deployed):
    books.enrol(address=ALICE)
    publish(books, deployed, 2)
    true, other = books.treasury.proof(ALICE).to_dict(), deploy_rewards(deployed.node).contract.address
    replies = [
        (true | {"contract": other}, "your settings name another"),
        (true | {"chainId": 1}, "your settings name another"),
        (true | {"total": str(3 * TOKEN)}, "does not hold"),
        (true | {"proof": ["soon"]}, "does not hold"),
    ]

    for reply, named in replies:
        with server_that_says(reply) as server:
            assert named in rewards("claim", ALICE, env=deployed.env("stranger") | server, code=1).err

    assert sent_by(deployed.node, "stranger") == 0


def test_status_shows_a_shortfall_and_outlasts_the_chain(rewards, books, anvil):
    deployed = deploy_rewards(anvil, funds=2 * TOKEN)
    books.enrol(address=ALICE)
    root = publish(books, deployed, 2)
    earn(books, 1)
    settings = deployed.env() | {"TEAMLORE_RPC_URL": f"{anvil.url}/?key=hush-hush"}

    shown = rewards("status", env=settings).out
    for_an_agent = rewards("status", "--json", env=settings | {"TEAMLORE_AGENT": "planner"}).json
    anvil.stop()
    alone = rewards("status", "--json", env=settings)

    assert "3 credits; 3 tokens settled" in shown
    assert "2 TEST now" in shown
    assert "1 TEST short" in shown
    assert for_an_agent["contract"]["current"]["root"] == root
    assert not {"workspace", "ledger"} & set(for_an_agent)
    assert "did not answer" in alone.json["chainProblem"]
    assert (alone.json["ledger"]["total"], "contract" in alone.json) == (str(3 * TOKEN), False)
    assert "hush" not in alone.out + shown


def test_an_owner_and_a_guardian_meet_an_emergency_with_these_commands_alone(rewards, deployed, home):
    from teamlore_rewards import MerkleTree

    def contract(role, *arguments):
        return rewards("contract", *arguments, "--json", env=deployed.env(role)).json["contract"]

    def refusal(role, *arguments):
        return rewards("contract", *arguments, env=deployed.env(role), code=1).err

    false = MerkleTree({BOB: 7 * TOKEN})
    root, proposal = hash_text(false.root), deployed.contract.propose(false.root, 7 * TOKEN, bytes(32))
    deployed.send(proposal, "publisher")

    assert "neither the contract's guardian nor its owner" in refusal("stranger", "veto", root)
    assert not {"pending", "publisher"} & set(contract("guardian", "veto", root))
    terms = ["--publisher", deployed.publisher.address, "--delay", 0, "--emission", "99.5"]
    changed = contract("owner", "set", *terms)
    assert (changed["delaySeconds"], changed["emissionPerDay"]) == (0, str(199 * TOKEN // 2))

    deployed.send(proposal, "publisher")
    deployed.send(deployed.contract.claim(BOB, *false.proof(BOB)), "stranger")
    assert "not pending" in refusal("guardian", "veto", root)
    assert contract("guardian", "pause")["paused"] is True
    assert "not the contract's owner" in refusal("guardian", "unpause")
    assert "current" not in contract("owner", "withdraw-root", root)
    assert contract("owner", "write-off", 7)["totalClaimed"] == "0"
    assert contract("owner", "take", 999_990)["balance"] == str(3 * TOKEN)
    assert contract("owner", "unpause")["paused"] is False
    assert "more than the surplus" in refusal("owner", "take", 4)

    assert "guardian" not in contract("owner", "set", "--guardian", "none")
    assert contract("owner", "hand-over", ALICE)["pendingOwner"] == checksummed(ALICE)
    assert "pendingOwner" not in contract("owner", "hand-over", "none")
    contract("owner", "hand-over", deployed.stranger.address)
    assert "You own" in rewards("contract", "accept", env=deployed.env("stranger")).out
    assert deployed.contract.state().owner == deployed.stranger.address
    assert not home.exists()


def test_a_failure_after_a_transfer_says_that_it_was_made(rewards, deployed, monkeypatch):
    from teamlore_publisher.chain import Chain

    def send_then_lose_the_node(*arguments, send=Chain.send):
        receipt = send(*arguments)
        deployed.node.stop()
        return receipt

    monkeypatch.setattr(Chain, "send", send_then_lose_the_node)

    error = rewards("fund", "5", "--json", env=deployed.env("owner"), code=1).json["error"]

    [transaction] = error["details"]["mined"]
    assert error["message"].startswith(f"Mined, so do not repeat it: {transaction}")
