"""The public routes of rewards."""

from contextlib import closing

from teamlore.public_client import PublicClient
from teamlore.settings import load_settings
from teamlore_rewards import TOKEN
from teamlore_rewards.addresses import hash_text
from tests.ledger.earning import ALICE, BOB, CAROL, books_of


def test_anyone_reads_proofs_and_inputs_within_a_limit(serve, clock, refusal):
    api, unknown = serve(env={"TEAMLORE_RATE_LIMIT_PUBLIC": "8/hour"}), "0x" + "12" * 32
    with books_of(clock) as books, closing(PublicClient(load_settings(), api.url)) as public:
        assert "No root is claimable" in refusal(public.proof, ALICE).message
        books.enrol(address=ALICE), books.grant(credits=2)
        clock.advance(minutes=10)
        books.treasury.settle(), books.treasury.bind(1, CAROL)
        books.treasury.serve(built := books.treasury.build())
        root = hash_text(built.root)

        assert public.proof(ALICE) == books.treasury.proof(ALICE)
        assert public.proof(ALICE).total == str(2 * TOKEN)
        assert public.inputs(root) == books.treasury.inputs(root)
        never = refusal(public.inputs, unknown)
        assert (never.code, never.details) == ("NOT_FOUND", {"root": unknown})
        assert refusal(public.proof, BOB).code == "NOT_FOUND"
        assert {refusal(read, "0x%00").code for read in (public.proof, public.inputs)} == {"VALIDATION"}

    refused = api.client().get(f"/api/rewards/inputs/{root}")
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    elsewhere = {"X-Forwarded-For": "192.0.2.1"}
    assert api.client().get(f"/api/rewards/inputs/{root}", headers=elsewhere).status_code == 200
