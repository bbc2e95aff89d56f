"""`teamlore rewards deploy`."""

import os
from typing import Annotated

import typer

from teamlore.ledger.terms import policy_of
from teamlore.settings import Settings, save_setting
from teamlore_cli.commands.rewards.arguments import LONGEST_DELAY, address_in, amount_in, holder_in
from teamlore_cli.commands.rewards.ledger import check_owner, treasury_of
from teamlore_cli.commands.rewards.on_chain import contract_lines, signer_of, view_of
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes, tell
from teamlore_publisher.provision import DEFAULT_DELAY, default_emission, emission_start, risks
from teamlore_rewards.addresses import checksummed


def deploy(
    common: Common,
    token: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The ERC-20 to pay in. It must have 18 decimals.")
    ] = None,
    test_token: Annotated[
        bool, typer.Option("--test-token", help="For a trial, make a worthless token that the signer holds.")
    ] = False,
    publisher: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Who proposes roots. Default: the signer.")
    ] = None,
    guardian: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Who may veto a root and pause. Default: none.")
    ] = None,
    owner: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Who may upgrade it and take its funds. Default: the signer."),
    ] = None,
    delay: Annotated[
        int,
        typer.Option(metavar="SECONDS", min=0, max=LONGEST_DELAY, help="How long a new root can be vetoed."),
    ] = DEFAULT_DELAY,
    emission: Annotated[
        str | None,
        typer.Option(
            metavar="TOKENS",
            help="The most that the total may grow in a day. Default: 1.25 times both daily ceilings.",
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Leave the ledger's contract. The new one pays every total again."),
    ] = False,
) -> None:
    """Put the rewards contract on the chain of TEAMLORE_RPC_URL, and tie this ledger to it.

    Example: teamlore rewards deploy --token 0xTheToken --publisher 0xThePublisher --guardian 0xTheGuardian
    """
    if (token is not None) == test_token:
        raise typer.BadParameter("give either --token ADDRESS or --test-token")
    settings = common.whole_store("one contract pays every workspace")
    check_owner(settings)
    policy = policy_of(settings)
    paid_in = None if token is None else address_in(token, "--token")
    owner = None if owner is None else address_in(owner, "--owner")
    publisher = None if publisher is None else address_in(publisher, "--publisher")
    guardian = None if guardian is None else holder_in(guardian, "--guardian")
    per_day = default_emission(policy) if emission is None else amount_in(emission, "--emission")

    from teamlore_publisher import chain as chains
    from teamlore_publisher.deploying import accounting, left_behind

    with chains.connect(settings) as chain, treasury_of(settings) as treasury:
        left = left_behind(treasury, replace)
        signer = signer_of(settings)
        start = emission_start(treasury, policy, chain.now())
        with accounting(chain, signer, tell, test_token=test_token) as made:
            if paid_in is None:
                paid_in = made["testToken"] = chains.deploy_test_token(chain, signer).address
            contract = chains.deploy(
                chain,
                signer,
                token=paid_in,
                emission_per_day=per_day,
                owner=owner,
                publisher=publisher or signer.address,
                guardian=guardian,
                delay=delay,
                start=start,
            )
            made["contract"] = contract.address
            treasury.bind(chain.id, contract.address, replace=replace)
            saved_in, warnings = _save(settings, chain.id, checksummed(contract.address))
            view = view_of(contract, state := contract.state())

    warnings += risks(state, policy)
    if left:
        warnings.append(
            f"{left} still pays its roots, and keeps its funds until its owner pauses it and takes them."
        )
    variables = {"TEAMLORE_CHAIN_ID": str(view.chain_id), "TEAMLORE_CONTRACT_ADDRESS": view.address}
    if common.as_json:
        saved = {"savedIn": saved_in} if saved_in else {}
        return show_json({"contract": view.to_dict(), "settings": variables, **saved, "warnings": warnings})
    show("Deployed.", *contract_lines(view), "")
    where = f"These are saved in {saved_in}. Other machines need them" if saved_in else "Set these"
    show(f"{where}, beside TEAMLORE_RPC_URL:", *(f"  {name}={value}" for name, value in variables.items()))
    show("", "Next: teamlore rewards fund AMOUNT, then with the publisher's key: teamlore publisher run")
    return show_notes(warnings, "Warning")


def _save(settings: Settings, chain_id: int, contract: str) -> tuple[str | None, list[str]]:
    """The file that took them, and warnings. The RPC's URL may hold a secret, so it is not saved."""
    warnings = []
    if os.environ.get("TEAMLORE_CONTRACT_ADDRESS", "").strip():
        warnings.append("TEAMLORE_CONTRACT_ADDRESS names another contract, and comes first. Change it.")
    try:
        save_setting(settings.home, "chain_id", str(chain_id))
        return str(save_setting(settings.home, "contract_address", contract)), warnings
    except OSError as error:
        return None, [*warnings, f"The settings could not be saved in {settings.home} ({error.strerror})."]
