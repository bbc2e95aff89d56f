"""The client does the same on anvil and on the embedded chain."""

import pickle
import string

import pytest

from teamlore_publisher.chain import (
    Call,
    Distributor,
    RejectedError,
    Rejection,
    RevertError,
    Root,
    deploy,
    embedded,
    refusals,
)
from teamlore_rewards import TOKEN, MerkleTree
from teamlore_rewards.addresses import NOBODY
from tests.chains import CONTRACTS, DAY, deploy_rewards, signer_of

ALICE, BOB = "0x" + "a1" * 20, "0x" + "b0" * 20
INPUTS = b"i" * 32


@pytest.fixture(params=["anvil", "embedded"])
def on(request):
    node = request.getfixturevalue("anvil") if request.param == "anvil" else embedded()
    return deploy_rewards(node, funds=1000 * TOKEN)


def propose(on, alice, bob):
    tree = MerkleTree({ALICE: alice, BOB: bob})
    on.send(on.contract.propose(tree.root, alice + bob, INPUTS), "publisher")
    return tree


def test_roots_are_published_claimed_and_read_back_at_any_block(on):
    contract = on.contract
    first = propose(on, 10, 20)
    waiting = contract.state()
    on.advance(3600)
    on.send(contract.claim("0x" + "A1" * 20, *first.proof(ALICE)), "stranger")
    second = propose(on, 15, 20)
    on.advance(3600)
    on.send(contract.claim(ALICE, *second.proof(ALICE)), "stranger")
    third = propose(on, 15, 25)

    state = contract.state()
    assert waiting.pending == Root(first.root, 30, waiting.time, waiting.time + 3600, INPUTS)
    assert (waiting.current, waiting.previous) == (None, None)
    assert contract.state(waiting.block_number) == waiting
    assert contract.roots(waiting.block_number) == [waiting.pending]
    assert contract.roots() == [state.previous, state.current, state.pending]
    assert [root.root for root in contract.roots(first=1)] == [second.root, third.root]
    assert (contract.claimed(ALICE), contract.token.balance(ALICE), state.total_claimed) == (15, 15, 15)
    assert contract.claimed(ALICE, waiting.block_number) == 0
    assert (state.balance, state.owed, state.funding) == (1000 * TOKEN - 15, 25, 1000 * TOKEN)
    assert (state.token, contract.token.decimals(), contract.token.symbol()) == (on.token.address, 18, "TEST")
    assert (state.owner, state.guardian) == (on.owner.address, on.guardian.address)


def test_the_guardian_and_the_owner_do_their_parts(on, refusal):
    contract = on.contract
    on.send(contract.veto(propose(on, 0, 900).root), "guardian")
    assert (contract.state().publisher, contract.roots()) == (None, [])
    on.send(contract.set_publisher(on.publisher.address))
    on.send(contract.set_delay(0))
    propose(on, 10, 20)
    on.advance(1)
    false = propose(on, 0, 900)
    on.send(contract.claim(BOB, *false.proof(BOB)), "stranger")
    on.send(contract.pause(), "guardian")
    assert contract.state().paused
    on.send(contract.withdraw_root(false.root))
    on.send(contract.unpause())
    for owed, step in [(30, contract.set_emission(7)), (10, contract.write_off(880))]:
        on.send(step)
        state = contract.state()
        assert state.owed == owed
        assert refusal(on.send, contract.take(state.surplus + 1)).arguments["surplus"] == state.surplus
    on.send(contract.take(state.surplus))
    on.send(contract.set_guardian(None))
    on.send(contract.hand_over(on.stranger.address))
    assert contract.state().pending_owner == on.stranger.address
    on.send(contract.accept(), "stranger")

    state = contract.state()
    assert (state.owner, state.pending_owner, state.guardian) == (on.stranger.address, None, None)
    assert (state.balance, state.delay, state.emission_per_day, state.paused) == (10, 0, 7, False)


def test_a_revert_has_its_name_its_figures_and_a_sentence(on, refusal):
    contract, root = on.contract, b"r" * 32
    before = on.chain.nonce(on.publisher.address)

    short = refusal(on.send, contract.propose(root, 1000 * TOKEN + 1, INPUTS), "publisher")
    stranger = refusal(on.send, contract.propose(root, 1, INPUTS), "stranger")
    unknown = refusal(on.send, contract.withdraw_root(root))
    poor = refusal(on.send, contract.fund(TOKEN), "stranger")

    assert isinstance(short, RevertError)
    assert (short.name, short.arguments) == ("Underfunded", {"total": 1000 * TOKEN + 1, "shortfall": 1})
    assert "0.000000000000000001 tokens short" in short.message
    assert poor.message.endswith("holds 0 tokens, and needs 1 token.")
    assert short.to_dict()["error"]["details"]["arguments"]["shortfall"] == "1"
    assert pickle.loads(pickle.dumps(short)).arguments == short.arguments
    assert (stranger.code, stranger.arguments) == ("ACCESS_DENIED", {"caller": on.stranger.address})
    assert (unknown.arguments, f"0x{root.hex()}" in unknown.message) == ({"root": root}, True)
    assert poor.name == "ERC20InsufficientBalance"
    assert refusal(on.send, contract.claim(ALICE, 1, [root])).name == "InvalidProof"
    assert refusal(on.send, Call(contract.address, b"none")).name == "Unknown"
    assert on.chain.nonce(on.publisher.address) == before


def test_a_reason_in_words_and_a_panic_are_reverts_too(on, refusal):
    def reverting_with(data):
        """Code that copies what follows it to memory, and reverts with that."""
        return Call(None, bytes([0x60, len(data), 0x60, 10, 0x5F, 0x39, 0x60, len(data), 0x5F, 0xFD]) + data)

    words = bytes.fromhex("08c379a0") + (32).to_bytes(32) + (8).to_bytes(32) + b"frozen\x1b!".ljust(32, b"\0")
    panic = bytes.fromhex("4e487b71") + (0x11).to_bytes(32)

    assert refusal(on.send, reverting_with(words)).message.endswith("refused the call: frozen !")
    assert refusal(on.send, reverting_with(panic)).arguments == {"code": 0x11}


def test_the_states_emission_limit_is_the_contracts(on, refusal):
    on.send(on.contract.set_emission(7 * TOKEN))
    for total in (5, 6):
        state = on.contract.state()
        call = on.contract.propose(b"r" * 32, 999 * TOKEN, INPUTS)
        error = refusal(on.chain.simulate, call, on.publisher.address, state.block_number)
        assert error.arguments["limit"] == state.emission_limit
        propose(on, total, 0)
        on.advance(DAY + 1)


def test_an_address_without_the_contract_is_not_found(on, refusal):
    for address in (ALICE, on.token.address):
        for read in (Distributor.state, Distributor.roots):
            error = refusal(read, Distributor(on.chain, address))
            assert (error.code, address in error.message) == ("NOT_FOUND", True)


def test_a_bad_deployment_is_refused_before_it_costs_gas(on, refusal):
    # Its code answers 6 to every call.
    six = on.send(Call(None, bytes.fromhex("67" + "60065f5260205ff3" + "5f5260086018f3"))).created
    before = on.chain.nonce(on.owner.address)

    def refused(**options):
        usual = {"token": on.token.address, "emission_per_day": 1}
        return refusal(deploy, on.chain, on.owner, **usual | options).message

    assert "no ERC-20 token" in refused(token=ALICE)
    assert "no ERC-20 token" in refused(token=on.contract.address)
    assert "has 6 decimals" in refused(token=six)
    assert "delay as a whole number from 0 to 4294967295" in refused(delay=-1)
    assert "emissionPerDay" in refused(emission_per_day=2**128)
    assert "40 hexadecimal" in refused(guardian="0x12")
    assert "zero address" in refused(owner=NOBODY)
    assert on.chain.nonce(on.owner.address) == before


def test_a_signer_without_gas_money_is_told_so(on, refusal):
    error = refusal(on.chain.send, on.token.transfer(ALICE, 0), signer_of("penniless"))

    assert isinstance(error, RejectedError)
    assert (error.reason, "to pay for gas" in error.message) == (Rejection.NO_GAS_MONEY, True)


def test_a_short_root_is_not_padded(refusal):
    contract = Distributor(None, ALICE)

    assert "32 bytes" in refusal(contract.veto, b"r" * 31).message
    assert "32 bytes" in refusal(contract.claim, ALICE, 1, [b"r" * 31]).message


def test_a_claim_has_the_selector_that_the_console_encodes():
    assert Distributor(None, ALICE).claim(ALICE, 1, []).data[:4].hex() == "3d13f874"


def test_each_of_the_contracts_own_errors_has_a_sentence_that_fits_its_arguments():
    source = (CONTRACTS / "src" / "TeamloreRewards.sol").read_text("utf-8")
    sentences = refusals._ROLES | refusals._RULES
    for entry in refusals._errors().values():
        assert entry["name"] in sentences or f"error {entry['name']}(" not in source
        used = {field for _, field, _, _ in string.Formatter().parse(sentences.get(entry["name"], ""))}
        assert used - {None} <= {parameter["name"] for parameter in entry["inputs"]}
