"""Getting an account's proof, from this machine's ledger or from a server's public route."""

from contextlib import closing, suppress

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.rewards import Proof
from teamlore.settings import Settings
from teamlore_cli.commands.rewards.ledger import has_ledger, treasury_of
from teamlore_rewards import root_of
from teamlore_rewards.addresses import checksummed, hash_text, parse_address, parse_hash


def proof_for(settings: Settings, account: str) -> Proof:
    """NOT_FOUND if no claimable root has the account. A proof that is returned leads to its own root."""
    if settings.api_url:
        return _from_server(settings, account)
    if not has_ledger(settings):
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"There is no store in {settings.home}, and so no proof. Set TEAMLORE_API_URL to the server.",
        )
    with treasury_of(settings) as treasury:
        return treasury.proof(account)


def _from_server(settings: Settings, account: str) -> Proof:
    """In our own spelling, so that no text of the server's goes further."""
    from teamlore.public_client import PublicClient

    with closing(PublicClient(settings)) as server:
        given = server.proof(account)
    with suppress(ValueError):
        total, steps = int(given.total), [*map(parse_hash, given.proof)]
        if (root := root_of(account, total, steps)) == parse_hash(given.root):
            return Proof(
                address=checksummed(account),
                total=str(total),
                proof=[*map(hash_text, steps)],
                root=hash_text(root),
                chain_id=given.chain_id,
                contract=checksummed(parse_address(given.contract)),
            )
    raise TeamloreError(
        ErrorCode.UNAVAILABLE,
        f"The server at {server.where} gave a proof that does not hold for {checksummed(account)}. "
        "Check TEAMLORE_API_URL, and tell the server's operator.",
    )
