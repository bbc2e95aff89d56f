"""A thief has the publisher's key, and the guardian watches from another machine."""

import json

import pytest

import teamlore
from teamlore_publisher.chain import RevertError
from teamlore_rewards import MerkleTree
from tests.chains import TOKEN, deploy_rewards, private_key, signer_of
from tests.end_to_end.operating import Public, Team
from tests.ledger.earning import ALICE

# Long enough for a busy machine, as the chain's clock runs. The watcher looks twenty times in it.
DELAY = 120


def test_a_false_root_is_vetoed_before_it_pays(site, anvil, openrouter, processes, elsewhere, cli):
    deployed = deploy_rewards(anvil, delay=DELAY, emission_per_day=10**9 * TOKEN)
    contract, token, thief = deployed.contract, deployed.token, deployed.stranger.address
    team, public = Team(site), Public(site, anvil, contract)
    with teamlore.Admin() as admin:
        admin.enrol()
        admin.set_payout_address(ALICE)
        admin.set_provider_key("openrouter", openrouter.key)
    publisher = processes.start("publisher", "run", env=deployed.env("publisher"))
    team.report(openrouter.generate("3"))
    true = processes.until(lambda: contract.state_now().pending)

    # The watcher lets a true root through.
    guardian = {**elsewhere("guardian"), **deployed.env("guardian")}
    watcher = processes.start("rewards", "verify", "--watch", "--from", site.url, "--json", env=guardian)
    processes.until(lambda: "is true" in processes.log(watcher))
    processes.until(lambda: public.matures_to({ALICE: 3 * TOKEN}))

    # This one leaves Alice out, and pays the thief. The contract takes it.
    false = MerkleTree({thief: 50 * TOKEN})
    proposal = contract.propose(false.root, 55 * TOKEN, true.inputs_hash)
    theft = contract.claim(thief, *false.proof(thief))
    deployed.send(proposal, "publisher")
    processes.until(lambda: contract.state_now().publisher is None)
    anvil.advance(2 * DELAY)
    for call, role, error in ((theft, "stranger", "InvalidProof"), (proposal, "publisher", "NotPublisher")):
        with pytest.raises(RevertError) as refused:
            deployed.send(call, role)
        assert refused.value.name == error
    assert (contract.roots(), token.balance(thief)) == ([true], 0)
    watch = json.loads(processes.stop(watcher))
    assert watch == {"passed": [f"0x{true.root.hex()}"], "vetoed": [f"0x{false.root.hex()}"], "pausedFor": []}

    # With a new key, rewards go on and nothing is missing.
    team.report(openrouter.generate("2"))
    processes.until(lambda: "has no publisher" in processes.log(publisher))
    processes.stop(publisher)
    anvil.give_gas(successor := signer_of("successor").address)
    cli("rewards", "contract", "set", "--publisher", successor, env=deployed.env("owner"))
    new_key = {**deployed.env(), "TEAMLORE_PRIVATE_KEY": private_key("successor")}
    publisher = processes.start("publisher", "run", env=new_key)
    processes.until(lambda: public.matures_to({ALICE: 5 * TOKEN}))
    processes.stop(publisher)
    deployed.send(public.claim(ALICE), "stranger")
    assert token.balance(ALICE) == 5 * TOKEN

    # It was the veto that stopped the theft: with no watcher, the same root pays.
    deployed.send(contract.set_publisher(deployed.publisher.address))
    deployed.send(proposal, "publisher")
    anvil.advance(DELAY)
    deployed.send(theft, "stranger")
    assert token.balance(thief) == 50 * TOKEN
