import re

import pytest

from teamlore import Admin
from teamlore.access import sessions
from teamlore.access.callers import SignedIn
from teamlore.rewards import Rewards
from tests.ledger.earning import ALICE, books_of
from tests.wallets import address_of, signed

SITE = "https://memory.example"


@pytest.fixture
def books(clock):
    with books_of(clock) as books, Admin() as admin:
        admin.create_person("ann@example.com", operator=True)
        admin.create_workspace("other")
        yield books


@pytest.fixture
def session(books):
    def start(*workspaces):
        with books.installation.changing() as change:
            token = sessions.start_session(change.connection, "ann@example.com", change.now)
        return [Rewards(books.installation, SignedIn(token, name)) for name in workspaces]

    return start


@pytest.fixture
def ann(session):
    return session("default")[0]


def proof_for(rewards, name="payee"):
    return signed(rewards.address_challenge(SITE, address_of(name)).message, name)


def test_the_message_names_everything_and_its_signature_sets_the_address(ann):
    challenge, id = ann.address_challenge(SITE, address_of("payee").lower(), 10), ann.summary().workspace_id

    assert re.sub("Nonce: [0-9a-f]{32}", "Nonce: N", challenge.message).split("\n") == [
        "memory.example wants you to sign in with your Ethereum account:",
        address_of("payee"),
        "",
        f"Pay the Teamlore rewards of the workspace default ({id}) to this address, as ann@example.com asks. "
        "Signing sends no transaction.",
        "",
        f"URI: https://memory.example/w/{id}/rewards",
        "Version: 1",
        "Chain ID: 10",
        "Nonce: N",
        "Issued At: 2026-03-01T09:00:00Z",
        "Expiration Time: 2026-03-01T09:10:00Z",
    ]
    assert ann.summary().payout_address is None
    proven = ann.prove_payout_address(SITE, **signed(challenge.message))
    assert (proven.payout_address, proven.address_set_by) == (address_of("payee"), "ann@example.com")


def test_a_signature_counts_once_whatever_the_address_becomes(ann, books, refusal):
    books.rewards().set_payout_address(ALICE)
    used, unused = proof_for(ann), proof_for(ann, "second")
    ann.prove_payout_address(SITE, **used)

    assert {refusal(ann.prove_payout_address, SITE, **old).code for old in (used, unused)} == {"STALE"}
    books.rewards().set_payout_address(ALICE)
    assert {refusal(ann.prove_payout_address, SITE, **old).code for old in (used, unused)} == {"STALE"}
    assert ann.summary().payout_address.lower() == ALICE


def test_a_challenge_holds_for_one_session_workspace_and_server_for_ten_minutes(session, clock, refusal):
    (ann, elsewhere), [again] = session("default", "other"), session("default")
    proof = proof_for(ann)

    for rewards, site in ((again, SITE), (elsewhere, SITE), (ann, "https://other.example")):
        assert refusal(rewards.prove_payout_address, site, **proof).code == "STALE"
    clock.advance(minutes=10)
    assert "expired" in refusal(ann.prove_payout_address, SITE, **proof).message
    prolonged = signed(proof["message"].replace("09:10:00", "09:20:00").replace("09:00:00", "09:10:00"))
    assert refusal(ann.prove_payout_address, SITE, **prolonged).code == "STALE"
    assert ann.summary().payout_address is elsewhere.summary().payout_address is None
    proof = proof_for(ann)
    clock.advance(minutes=9, seconds=59)
    assert ann.prove_payout_address(SITE, **proof).payout_address == address_of("payee")


def test_only_the_addresss_own_signature_of_the_whole_message_is_taken(ann, refusal):
    message, signature = proof_for(ann).values()
    bad = [signed(message, "second")["signature"], "", "0x", signature[:-2] + "05", signature + "00"]
    bad += ["0x" + digits * 64 + "1b" for digits in ("00", "ff", "05")]

    for wrong in bad:
        refused = refusal(ann.prove_payout_address, SITE, message, wrong)
        assert (refused.code, "rewards payout-address" in refused.message) == ("VALIDATION", True)
    for other in ("Hello", message + "\nResources:", message.replace("-03-", "-13-")):
        assert "not a challenge" in refusal(ann.prove_payout_address, SITE, **signed(other)).message
    for address in ("0x" + "0" * 40, "nobody"):
        assert refusal(ann.address_challenge, SITE, address).code == "VALIDATION"
    assert refusal(ann.set_payout_address, ALICE).code == "ACCESS_DENIED"
    # Some hardware wallets end a signature with 0 or 1, not 27 or 28.
    low = f"{signature[:-2]}{int(signature[-2:], 16) - 27:02x}"
    assert ann.prove_payout_address(SITE, message, low).payout_address == address_of("payee")


def test_a_name_cannot_break_the_messages_form(ann, session):
    with Admin() as admin:
        admin.rename_workspace("other", "Café 東京")
    [renamed] = session("Café 東京")

    proof = proof_for(renamed)

    assert "the workspace Caf? ?? (" in proof["message"]
    assert renamed.prove_payout_address(SITE, **proof).payout_address == address_of("payee")
