"""`teamlore rewards fund`."""

from typing import Annotated, Any

import typer

from teamlore_cli.commands.rewards.arguments import amount_in
from teamlore_cli.commands.rewards.ledger import has_ledger, treasury_of
from teamlore_cli.commands.rewards.on_chain import contract_of, signer_of
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes
from teamlore_publisher.claiming import having_sent
from teamlore_publisher.provision import bound_to, shortfall, shortfall_advice
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed, hash_text


def fund(
    common: Common,
    amount: Annotated[
        str | None, typer.Argument(help="Whole tokens. Leave it out to see what is short, and send nothing.")
    ] = None,
) -> None:
    """Send the signer's tokens to the contract. Only its owner can take them back.

    Example: teamlore rewards fund 50000
    """
    sent = 0 if amount is None else amount_in(amount)
    settings, ledger = common.settings(), None
    if has_ledger(settings):
        with treasury_of(settings) as treasury:
            ledger = treasury.status()
    with contract_of(bound_to(settings, ledger)) as contract:
        symbol = contract.token.symbol()
        receipts = [contract.chain.send(contract.fund(sent), signer_of(settings))] if sent else []
        with having_sent(receipts):
            state = contract.state(receipts[0].block_number if receipts else "latest")

    address, short = checksummed(contract.address), shortfall(state, int(ledger.total) if ledger else 0)
    result: dict[str, Any] = {"contract": address, "sent": str(sent)}
    result |= {"balance": str(state.balance), "shortfall": str(short)}
    if receipts:
        result["transaction"] = hash_text(receipts[0].hash)
    if common.as_json:
        return show_json(result)
    if receipts:
        show(f"Sent {tokens(sent, symbol)}. Transaction: {result['transaction']}")
    show(f"The contract {address} holds {tokens(state.balance, symbol)}.")
    show(shortfall_advice(short, symbol) if short else "Nothing is short.")
    if ledger is None:
        show_notes(["There is no ledger here, so that counts only the roots on the contract."])
    elif int(ledger.held):
        show_notes([f"It will also need the {tokens(ledger.held, symbol)} held for want of an address."])
    return None
