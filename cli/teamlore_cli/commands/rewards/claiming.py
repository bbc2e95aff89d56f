"""`teamlore rewards proof` and `claim`."""

from functools import cache
from typing import Annotated

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore_cli.commands.rewards.arguments import address_in
from teamlore_cli.commands.rewards.ledger import has_ledger, is_owner, proof_for
from teamlore_cli.commands.rewards.on_chain import contract_of, signer_of
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_cli.rendering import facts
from teamlore_publisher.claiming import Claim, collect
from teamlore_publisher.provision import paying_through
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed


def proof(common: Common, address: Annotated[str, typer.Argument(help="A payout address.")]) -> None:
    """Show the arguments of the contract's claim. With TEAMLORE_API_URL it asks that server, with no key.

    Example: teamlore rewards proof 0xYourAddress
    """
    found = proof_for(common.settings(), address_in(address))
    if common.as_json:
        return show_json(found.to_dict())
    return show(
        f"{found.address} has earned {tokens(found.total)} in all. A claim pays what it has not yet had.",
        *facts(
            {
                "Contract": f"{found.contract} on chain {found.chain_id}",
                "Root": found.root,
                "Total": f"{found.total} base units",
                "Proof": f"[{','.join(found.proof)}]",
            }
        ),
    )


def claim(
    common: Common,
    address: Annotated[
        str | None,
        typer.Argument(help="Who is paid. Default: the workspace's payout address, or the signer."),
    ] = None,
) -> None:
    """Have the contract pay an address what it has earned. The signer pays the gas, and may be anyone.

    Example: teamlore rewards claim
    """
    settings = common.settings()
    # Late, as having nothing to claim needs no key; once, as a keystore asks for its password.
    signer = cache(lambda: signer_of(settings))
    account = address_in(address) if address is not None else _payout_address(common) or signer().address
    try:
        found = proof_for(settings, account)
    except TeamloreError as error:
        # A wrong URL is NOT_FOUND too, and must not pass for having nothing to claim.
        if error.code != ErrorCode.NOT_FOUND or "address" not in error.details:
            raise
        result = Claim(address=checksummed(account), reason=error.message)
    else:
        source = "The server" if settings.api_url else "The ledger"
        with contract_of(paying_through(settings, found.chain_id, found.contract, source)) as contract:
            result = collect(contract, found, signer)
    if common.as_json:
        return show_json(result.to_dict())
    return show(*claim_lines(result))


def claim_lines(result: Claim) -> list[str]:
    symbol = result.symbol or "tokens"
    lines = [f"Nothing to claim for {result.address}. {result.reason}"]
    if result.transaction:
        lines = [
            f"Claimed {tokens(result.claimed, symbol)} for {result.address}.",
            f"Transaction: {result.transaction}, to {result.contract} on chain {result.chain_id}",
        ]
    if result.balance is not None:
        lines.append(f"Its balance, read from the chain: {tokens(result.balance, symbol)}")
    return lines


def _payout_address(common: Common) -> str | None:
    settings = common.settings()
    if not (has_ledger(settings) and is_owner(settings)):
        return None
    with common.admin() as admin:
        return admin.rewards().payout_address
