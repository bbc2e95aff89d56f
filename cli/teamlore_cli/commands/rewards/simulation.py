"""`teamlore rewards simulate`."""

from typing import Annotated

import typer

from teamlore.formats.period_file import read_period
from teamlore.ledger.terms import policy_of
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_publisher.wording import tokens
from teamlore_rewards import MerkleTree, payouts
from teamlore_rewards.addresses import checksummed, hash_text
from teamlore_rewards.policy import MEMORY, SPEND

_FILE = 'JSON of {"memory": {address: credits}, "spend": {address: microDollars}}; - is standard input.'


def simulate(common: Common, file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE)]) -> None:
    """Compute one period's payouts and their root under your policy. No store or chain is used.

    Example: teamlore rewards simulate period.json
    """
    policy = policy_of(common.settings())
    units = read_period(file)
    paid = payouts(units[MEMORY], units[SPEND], policy)
    root = hash_text(MerkleTree(paid).root) if paid else None
    if common.as_json:
        amounts = {checksummed(address): str(amount) for address, amount in paid.items()}
        return show_json({"payouts": amounts, "root": root})
    if not paid:
        return show("Nobody is paid, so there is no root.")
    # Not a table, which takes minutes to lay out for 100,000 earners.
    print(*(f"{checksummed(address)}  {tokens(amount)}" for address, amount in paid.items()), sep="\n")
    return show("", f"Total: {tokens(sum(paid.values()))}", f"Root: {root}")
