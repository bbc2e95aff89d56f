"""`teamlore rewards contract`: what its owner and guardian do. They work with the store down."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore_cli.commands.rewards.arguments import LONGEST_DELAY, amount_in, holder_in, root_in
from teamlore_cli.commands.rewards.on_chain import contract_lines, contract_of, signer_of, view_of
from teamlore_cli.commands.rewards.verifying import Origin
from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import show, show_json
from teamlore_publisher.claiming import having_sent
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed, hash_text

if TYPE_CHECKING:
    from teamlore_publisher.chain import Call, Distributor, Receipt

GROUP = typer.Typer(
    help="Act as the contract's owner or guardian.\n\nExample: teamlore rewards contract pause"
)

Root = Annotated[str, typer.Argument(help="The root, as teamlore rewards status shows it.")]
Amount = Annotated[str, typer.Argument(help="Whole tokens, such as 1500 or 0.25.")]
_Step = Callable[["Distributor"], "Call"]


@subcommand(GROUP, "pause")
def pause(common: Common) -> None:
    """As guardian or owner, stop claims and new roots.

    Example: teamlore rewards contract pause
    """
    done = "Paused. A pending root still matures, so veto a false one as well."
    _send(common, done, lambda contract: contract.pause())


@subcommand(GROUP, "unpause")
def unpause(common: Common) -> None:
    """As owner, allow claims and new roots again.

    Example: teamlore rewards contract unpause
    """
    _send(common, "Claims and new roots are allowed again.", lambda contract: contract.unpause())


@subcommand(GROUP, "veto")
def veto(common: Common, root: Root) -> None:
    """As guardian or owner, remove the pending root. The publisher loses its role too.

    Example: teamlore rewards contract veto 0xTheRoot
    """
    vetoed = root_in(root)
    done = "Vetoed. Nobody publishes until the owner runs: teamlore rewards contract set --publisher ADDRESS"
    _send(common, done, lambda contract: contract.veto(vetoed))


@subcommand(GROUP, "withdraw-root")
def withdraw_root(common: Common, root: Root) -> None:
    """As owner, remove a root and all that came after it. What they paid does not come back.

    Example: teamlore rewards contract withdraw-root 0xTheRoot
    """
    withdrawn = root_in(root)
    done = "Withdrawn. If it paid anything falsely, see: teamlore rewards contract write-off --help"
    _send(common, done, lambda contract: contract.withdraw_root(withdrawn))


@subcommand(GROUP, "write-off")
def write_off(
    common: Common,
    amount: Annotated[
        str | None, typer.Argument(help="Whole tokens. Default: all that was claimed beyond the true totals.")
    ] = None,
    origin: Origin = None,
) -> None:
    """As owner, stop counting what a false root paid against honest claims. Withdraw that root first.

    Example: teamlore rewards contract write-off
    """
    if amount is None:
        from teamlore_publisher.verifying.losses import falsely_paid
        from teamlore_publisher.verifying.sources import chain_and_inputs

        with chain_and_inputs(common.settings(), origin) as (contract, library):
            lost = falsely_paid(contract, library)
        if not lost:
            return _send(common, "Nothing was claimed beyond the true totals, so nothing was written off.")
    else:
        lost = amount_in(amount)
    done = f"Wrote off {tokens(lost)}. To see what the fund now lacks: teamlore rewards fund"
    return _send(common, done, lambda contract: contract.write_off(lost))


@subcommand(GROUP, "take")
def take(common: Common, amount: Amount) -> None:
    """As owner, take tokens out: the surplus at any time, and what is owed only while paused.

    Example: teamlore rewards contract take 1000
    """
    taken = amount_in(amount)
    _send(common, f"Sent {tokens(taken)} to the owner.", lambda contract: contract.take(taken))


@subcommand(GROUP, "set")
def set_terms(
    common: Common,
    publisher: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Who proposes roots, or none.")
    ] = None,
    guardian: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Who may veto and pause, or none.")
    ] = None,
    delay: Annotated[
        int | None,
        typer.Option(metavar="SECONDS", min=0, max=LONGEST_DELAY, help="How long a new root can be vetoed."),
    ] = None,
    emission: Annotated[
        str | None, typer.Option(metavar="TOKENS", help="The most that the total may grow in a day.")
    ] = None,
) -> None:
    """As owner, change roles and limits. Each takes a transaction.

    Example: teamlore rewards contract set --guardian 0xTheGuardian --delay 7200
    """
    steps: list[_Step] = []
    if guardian is not None:
        new_guardian = holder_in(guardian, "--guardian")
        steps.append(lambda contract: contract.set_guardian(new_guardian))
    if delay is not None:
        steps.append(lambda contract: contract.set_delay(delay))
    if emission is not None:
        per_day = amount_in(emission, "--emission", may_be_zero=True)
        steps.append(lambda contract: contract.set_emission(per_day))
    if publisher is not None:
        # An old publisher goes before the limits change, and a new one comes after.
        new_publisher = holder_in(publisher, "--publisher")
        steps.insert(
            len(steps) if new_publisher else 0, lambda contract: contract.set_publisher(new_publisher)
        )
    if not steps:
        raise typer.BadParameter("give --publisher, --guardian, --delay or --emission")
    _send(common, "Set.", *steps)


@subcommand(GROUP, "hand-over")
def hand_over(
    common: Common, address: Annotated[str, typer.Argument(help="The next owner. none takes an offer back.")]
) -> None:
    """As owner, offer the contract to another address. It stays yours until that one accepts.

    Example: teamlore rewards contract hand-over 0xTheNextOwner
    """
    heir = holder_in(address, "ADDRESS")
    done = "The offer is taken back."
    if heir:
        done = f"Offered. With the key of {checksummed(heir)}, run: teamlore rewards contract accept"
    _send(common, done, lambda contract: contract.hand_over(heir))


@subcommand(GROUP, "accept")
def accept(common: Common) -> None:
    """Become the owner of a contract that was offered to you.

    Example: teamlore rewards contract accept
    """
    _send(common, "You own the contract.", lambda contract: contract.accept())


def _send(common: Common, done: str, *steps: _Step) -> None:
    settings = common.settings()
    receipts: list[Receipt] = []
    with contract_of(settings) as contract, having_sent(receipts):
        signer = signer_of(settings)
        for call in [step(contract) for step in steps]:
            receipts.append(contract.chain.send(call, signer))
        view = view_of(contract, contract.state_now())
    transactions = [hash_text(receipt.hash) for receipt in receipts]
    if common.as_json:
        return show_json({"transactions": transactions, "contract": view.to_dict()})
    return show(done, *(f"Transaction: {each}" for each in transactions), "", *contract_lines(view))
