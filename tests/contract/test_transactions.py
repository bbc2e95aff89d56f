"""The steps of a transaction on a real node that idles, stalls, forgets, reorganises and stops."""

import time
from concurrent.futures import ThreadPoolExecutor

from teamlore.settings import load_settings
from teamlore_publisher.chain import Fees, Rejection, distributor
from teamlore_rewards import TOKEN, MerkleTree
from tests.chains import DAY

ROOT = b"r" * 32


def signed_proposal(on, fees):
    call = on.contract.propose(ROOT, 1, ROOT)
    return on.chain.sign(call, on.publisher, nonce=0, gas=300_000, fees=fees)


def test_an_idle_chain_is_judged_by_the_next_blocks_time(deployed, anvil):
    contract, account = deployed.contract, deployed.stranger.address
    tree = MerkleTree({account: 5})
    deployed.send(contract.propose(tree.root, 5, ROOT), "publisher")
    assert contract.state_now().current is None

    anvil.advance(DAY, mine=False)

    assert contract.state().current is None
    assert (contract.state_now().current, contract.state_now().pending) == (contract.state().pending, None)
    assert deployed.chain.estimate(contract.claim(account, 5, []), account) > 21_000
    assert deployed.send(contract.propose(ROOT, 24_000 * TOKEN, ROOT), "publisher").succeeded


def test_a_stuck_transaction_is_repeated_dropped_and_replaced(deployed, anvil, refusal):
    chain, sender = deployed.chain, deployed.publisher.address
    anvil.mining(False)
    fees = chain.fees()
    stuck = signed_proposal(deployed, fees)

    assert chain.broadcast(stuck.raw) == chain.broadcast(stuck.raw) == stuck.hash
    assert (anvil.waiting(), chain.receipt(stuck.hash), chain.knows(stuck.hash)) == ([stuck.hash], None, True)
    assert (chain.nonce(sender), chain.nonce(sender, "pending")) == (0, 1)
    anvil.drop(stuck.hash)
    assert (chain.knows(stuck.hash), chain.nonce(sender, "pending")) == (False, 0)
    chain.broadcast(stuck.raw)
    cheaper = signed_proposal(deployed, Fees(fees.max_fee - 1, fees.tip))
    assert refusal(chain.broadcast, cheaper.raw).reason is Rejection.UNDERPRICED
    dearer = signed_proposal(deployed, chain.fees().replacing(fees))
    chain.broadcast(dearer.raw)
    anvil.mine()

    assert (chain.receipt(stuck.hash), chain.receipt(dearer.hash).succeeded) == (None, True)
    assert chain.receipt(dearer.hash).block_hash == chain.block().hash
    assert refusal(chain.broadcast, stuck.raw).reason is Rejection.NONCE_USED


def test_a_replacement_pays_a_tenth_more_or_the_going_rate():
    assert Fees(10, 0).replacing(Fees(800, 80)) == Fees(901, 91)
    assert Fees(2000, 200).replacing(Fees(800, 80)) == Fees(2000, 200)
    assert Fees(10).replacing(Fees(800)) == Fees(901)
    assert Fees(10, 1).replacing(Fees(800)) == Fees(901, 901)


def test_a_reorg_takes_the_receipt_back_and_the_same_bytes_can_be_sent_again(deployed, anvil):
    chain, signed = deployed.chain, signed_proposal(deployed, deployed.chain.fees())
    anvil.mining(False)
    chain.broadcast(signed.raw)
    anvil.mine()
    assert chain.receipt(signed.hash).succeeded

    anvil.reorg(1)

    assert (chain.receipt(signed.hash), deployed.contract.roots()) == (None, [])
    chain.broadcast(signed.raw)
    anvil.mine()
    assert deployed.contract.state().pending.root == ROOT


def test_a_send_that_is_not_mined_names_its_transaction(deployed, anvil, refusal):
    anvil.mining(False)

    error = refusal(deployed.chain.send, deployed.contract.pause(), deployed.owner, wait=0)

    [waiting] = anvil.waiting()
    assert (error.code, error.details) == ("UNAVAILABLE", {"transaction": f"0x{waiting.hex()}"})
    assert "may still be mined" in error.message


def test_a_send_that_fails_once_mined_gives_the_reason(deployed, anvil, refusal):
    deployed.send(deployed.contract.propose(ROOT, 1, ROOT), "publisher")
    anvil.mining(False)
    with ThreadPoolExecutor() as pool:
        late = pool.submit(refusal, deployed.send, deployed.contract.veto(ROOT), "guardian")
        while not (anvil.waiting() or late.done()):
            time.sleep(0.01)
        anvil.advance(3600)

        assert late.result().name == "RootNotPending"


def test_the_client_outlasts_an_outage(deployed, anvil, refusal, monkeypatch):
    for name, value in deployed.env().items():
        monkeypatch.setenv(name, value)
    contract = distributor(load_settings())
    anvil.advance(DAY)
    before = contract.state()

    anvil.stop()
    assert refusal(contract.state).code == "UNREACHABLE"
    anvil.start()

    assert contract.state() == before
    assert contract.chain.now() >= before.time
    contract.chain.close()
    monkeypatch.setenv("TEAMLORE_CONTRACT_ADDRESS", deployed.stranger.address)
    assert refusal(distributor, load_settings()).code == "NOT_FOUND"
