"""`teamlore rewards proof` and `claim`."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore.contract.base import Result
from teamlore.contract.rewards import Proof
from teamlore_cli.commands.rewards.arguments import address_in
from teamlore_cli.commands.rewards.ledger import has_ledger, is_owner, paying_through
from teamlore_cli.commands.rewards.on_chain import contract_of, having_sent, moment, signer_of
from teamlore_cli.commands.rewards.proofs import proof_for
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_cli.rendering import facts, tokens, when
from teamlore_rewards.addresses import checksummed, hash_text, parse_hash

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor, Signer, State


class Claim(Result):
    """`claimed` is what this claim paid, and `balance` the account's tokens after it.

    With nothing to claim there is a `reason` and no `transaction`. With no proof, the chain was not asked.
    """

    address: str
    claimed: str = "0"
    reason: str | None = None
    transaction: str | None = None
    total: str | None = None
    balance: str | None = None
    symbol: str | None = None
    contract: str | None = None
    chain_id: int | None = None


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
        if error.code != ErrorCode.NOT_FOUND:
            raise
        result = Claim(address=checksummed(account), reason=error.message)
    else:
        source = "The server" if settings.api_url else "The ledger"
        with contract_of(paying_through(settings, found.chain_id, found.contract, source)) as contract:
            result = collect(contract, found, signer)
    if common.as_json:
        return show_json(result.to_dict())
    return show(*claim_lines(result))


def collect(contract: "Distributor", found: Proof, signer: Callable[[], "Signer"]) -> Claim:
    """Send the claim if it would pay anything, and read the balance back."""
    from teamlore_publisher.chain import RevertError

    account, token = found.address, contract.token
    result = Claim(
        address=account,
        total=found.total,
        symbol=token.symbol(),
        contract=checksummed(contract.address),
        chain_id=contract.chain.id,
    )
    if due := claimable(contract, contract.state_now(), found):
        call = contract.claim(account, int(found.total), [*map(parse_hash, found.proof)])
        try:
            receipt = contract.chain.send(call, signer())
        except RevertError as error:
            # Anyone may have claimed for the account meanwhile.
            if error.name != "NothingToClaim":
                raise
        else:
            result.claimed, result.transaction = str(due), hash_text(receipt.hash)
            with having_sent([receipt]):
                result.balance = str(token.balance(account, receipt.block_number))
            return result
    result.reason = f"All of its {tokens(found.total, token.symbol())} have been claimed."
    result.balance = str(token.balance(account))
    return result


def claimable(contract: "Distributor", state: "State", found: Proof) -> int:
    """What the proof has left to pay. It is STALE unless the contract takes its root now."""
    root = parse_hash(found.root)
    if any(standing and standing.root == root for standing in (state.current, state.previous)):
        return max(int(found.total) - contract.claimed(found.address), 0)
    if state.pending and state.pending.root == root:
        cause = f"is pending until {when(moment(state.pending.claimable_at))}. Claim after that"
    else:
        cause = "is not claimable on the contract. Try again after the publisher's next round"
    raise TeamloreError(ErrorCode.STALE, f"The proof's root {found.root} {cause}.", {"root": found.root})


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
