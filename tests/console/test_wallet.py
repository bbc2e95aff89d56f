"""A real browser, a real server and a real chain: proving an address, and claiming."""

import re
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from teamlore_publisher.chain import abi
from teamlore_rewards import TOKEN
from teamlore_rewards.addresses import checksummed
from teamlore_rewards.keccak import keccak256
from tests.chains import private_key
from tests.console.chromium import UNREADABLE, sign_in
from tests.console.wallet import Wallet
from tests.ledger.earning import ALICE, BOB, books_of

REWARDS = "/w/default/rewards"


class Card:
    def __init__(self, page, name):
        self._card = page.get_by_role("region", name=name)

    def press(self, button, says):
        self._card.get_by_role("button", name=button).click()
        self.says(says)

    def says(self, words):
        expect(self._card.get_by_role("status")).to_contain_text(words)

    def figures(self):
        """Published, claimed, claimable, and the balance."""
        return self._card.locator("[data-figure]").all_inner_texts()


@pytest.fixture
def books(deployed, clock):
    """Its clock is long past, so the server, on the real one, sets addresses in its future."""
    with books_of(clock) as books:
        books.treasury.bind(deployed.chain.id, deployed.contract.address)
        yield books


@pytest.fixture
def publish(books, deployed):
    def settle_and_serve():
        books.clock.advance(minutes=10)
        books.treasury.settle()
        built = books.treasury.build()
        deployed.send(deployed.contract.propose(built.root, built.total, built.inputs_hash), "publisher")
        deployed.advance(3600)
        books.treasury.serve(built)
        return built

    return settle_and_serve


def test_a_wallet_proves_its_address_and_claims_what_was_held_and_then_the_difference(
    new_page, site, books, deployed, publish
):
    wallet = Wallet(deployed.node)
    page = sign_in(wallet.install(new_page(site)), REWARDS)
    page.get_by_role("button", name="Enrol this workspace").click()
    expect(page.get_by_text("is enrolled, so it earns")).to_be_visible()
    for name, address in (("second", ALICE), ("third", BOB)):
        books.enrol(name, address), books.grant(name, credits=1)
    books.grant(credits=2, micros=500_001)
    publish()
    assert books.rewards().summary().held == str(2_500_001 * 10**12)

    wallet.errors = {"personal_sign": 4001}
    Card(page, "Payout address").press("Set it with your wallet", "You declined")
    assert books.rewards().summary().payout_address is None
    wallet.errors = {}
    page.get_by_role("button", name="Set it with your wallet").click()
    expect(page.get_by_text("The payout address is set")).to_be_visible()
    summary = books.rewards().summary()
    assert (summary.payout_address, summary.address_set_by) == (
        checksummed(wallet.address),
        "admin@example.com",
    )
    expect(page.get_by_text("The claimable root has nothing for")).to_be_visible()

    books.clock.now = summary.address_set_at
    publish()
    page.reload()
    claim, wallet.chain_id = Card(page, "Claim"), 1
    claim.press("Read the chain", "2.500001 tokens can be claimed")
    assert (claim.figures(), wallet.chain_id) == (["2.500001", "0", "2.500001", "0"], deployed.chain.id)
    claim.press("Claim with your wallet", "Claimed 2.500001 tokens")
    assert claim.figures() == ["2.500001", "2.500001", "0", "2.500001"]
    assert deployed.token.balance(wallet.address) == 2_500_001 * 10**12
    claim.press("Claim with your wallet", "nothing to claim")

    # The page stays open while its own proof lapses.
    for _ in range(2):
        books.grant(credits=1)
        publish()
    claim.press("Claim with your wallet", "Claimed 2 tokens")
    assert deployed.token.balance(wallet.address) == 4_500_001 * 10**12
    assert wallet.asked.count("eth_sendTransaction") == 2

    page.get_by_text("Claim for another address").click()
    another = page.get_by_label("Such as an earlier payout address")
    another.fill(private_key("payee"))
    assert not another.evaluate("field => field.form.checkValidity()")
    another.fill(f"{ALICE} ")
    page.get_by_role("button", name="Look up").click()
    page.wait_for_url("**account=*")
    claim.press("Claim with your wallet", f"Claimed 1 token for {checksummed(ALICE)}")
    assert deployed.token.balance(ALICE) == TOKEN


def test_each_thing_that_stops_a_claim_is_explained(new_page, site, books, deployed, publish):
    books.enrol(address=ALICE), books.grant(credits=3)
    built, contract = publish(), deployed.contract
    page = sign_in(new_page(site, viewport={"width": 320, "height": 640}), REWARDS)
    claim = Card(page, "Claim")
    Card(page, "Payout address").press("Change it", "This browser has no wallet")
    claim.press("Claim with", "This browser has no wallet")

    wallet = Wallet(deployed.node)
    wallet.install(page, announcing=True).reload()
    for chain_id, errors, says in (
        (1, {"eth_requestAccounts": -32002}, "waiting for your answer"),
        (1, {"wallet_switchEthereumChain": 4902}, "the contract is on chain 31337. Add that chain"),
        (
            1,
            {"wallet_switchEthereumChain": 4001},
            "on chain 1, and the contract is on chain 31337. Switch to it",
        ),
        (31337, {"eth_sendTransaction": 4001}, "You declined"),
        (31337, {"eth_sendTransaction": -32000}, "Your wallet reports: Refused"),
    ):
        wallet.chain_id, wallet.errors = chain_id, errors
        claim.press("Claim with", says)
    wallet.errors = {}
    deployed.send(contract.pause())
    claim.press("Claim with", "The contract is paused")
    assert claim.figures() == ["3", "0", "3", "0"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.mouse.move(0, 0)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(UNREADABLE) == []

    deployed.send(contract.take(deployed.token.balance(contract.address)))
    deployed.send(contract.unpause())
    claim.press("Read the chain", "holds too few tokens")
    claim.press("Claim with", "holds too few tokens")
    deployed.send(contract.fund(3 * TOKEN))
    deployed.send(contract.withdraw_root(built.root))
    claim.press("Read the chain", "does not take this server")
    claim.press("Claim with", "does not take this server")
    assert wallet.asked.count("eth_sendTransaction") == 2

    deployed.send(contract.propose(built.root, built.total, built.inputs_hash), "publisher")
    deployed.advance(3600)
    deployed.node.mining(False)
    claim.press("Claim with", "Waiting for the chain")
    deployed.node.mine()
    claim.says("Claimed 3 tokens")


def test_the_scripts_selectors_are_those_of_the_contracts():
    script = (files("teamlore_api.console") / "assets" / "wallet.js").read_text("utf-8")
    selectors = dict(re.findall(r'"(\w+\(.*\))": "0x(\w{8})"', script))
    entries = [entry for name in (abi.REWARDS, abi.TOKEN) for entry in abi.artifact(name).entries]
    known = {f"{e.get('name')}({','.join(i['type'] for i in e.get('inputs', ()))})" for e in entries}

    assert set(re.findall(r'"(\w+\([\w,\[\]]*\))"', script)) == set(selectors) <= known
    assert selectors == {name: keccak256(name.encode())[:4].hex() for name in selectors}
