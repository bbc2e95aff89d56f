"""Whether a workspace earns, where it is paid, and the keys that confirm its spend."""

from typing import Annotated

import typer

from teamlore.ledger.terms import policy_of
from teamlore.times import SECOND, to_datetime, to_micros
from teamlore.wording import when
from teamlore_cli.commands.rewards.ledger import owner
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes
from teamlore_publisher.wording import tokens

NOT_ENROLLED = "{name} is not enrolled, so it earns nothing yet. Run: teamlore rewards enrol"


def enrol(
    common: Common,
    stop: Annotated[
        bool, typer.Option("--stop", help="Stop it earning. What it earned is still paid.")
    ] = False,
) -> None:
    """Let the workspace earn from the operator's fund.

    Earlier recalls earn nothing. Earlier model calls do, up to an age of TEAMLORE_REWARD_MAX_AGE_DAYS.

    Example: teamlore rewards enrol --workspace shop
    """
    with owner(common) as admin:
        earner = admin.enrol(not stop)
    if common.as_json:
        return show_json(earner.to_dict())
    if stop:
        return show(f"{earner.name} earns no more. What it has earned is still paid.")
    show(f"{earner.name} is enrolled. A record earns a credit when another agent's question first finds it.")
    if not earner.payout_address:
        show_notes(["What it earns is held until you run: teamlore rewards payout-address ADDRESS"])
    return None


def payout_address(
    common: Common, address: Annotated[str, typer.Argument(help="A wallet on the contract's chain.")]
) -> None:
    """Set where the workspace's rewards go. Nothing checks that the wallet is yours.

    Example: teamlore rewards payout-address 0xYourAddress
    """
    policy = policy_of(common.settings())
    with owner(common) as admin:
        before = admin.rewards()
        earner = admin.set_payout_address(address.strip())
    assert earner.address_set_at is not None
    start = policy.period_of(to_micros(earner.address_set_at) // SECOND)
    effective_from = to_datetime(start * SECOND)
    earlier = before.payout_address if before.payout_address != earner.payout_address else None
    if common.as_json:
        return show_json(earner.to_dict() | ({"earlierAddress": earlier} if earlier else {}))
    show(
        f"{earner.name} is paid at {earner.payout_address}.",
        f"That takes effect with the period that began at {when(effective_from)}, once it is settled.",
    )
    if int(earner.held):
        show(f"What is held for it, {tokens(earner.held)}, goes there then too.")
    notes = [] if earner.enrolled else [NOT_ENROLLED.format(name=earner.name)]
    if earlier:
        notes.append(
            f"What was settled to {earlier} stays there. To collect it: teamlore rewards claim {earlier}"
        )
    return show_notes(notes)
