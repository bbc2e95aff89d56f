"""`teamlore rewards deploy`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore.ledger.terms import policy_of
from teamlore.settings import Settings, save_setting
from teamlore_cli.commands.rewards.arguments import LONGEST_DELAY, address_in, amount_in, holder_in
from teamlore_cli.commands.rewards.ledger import check_owner, treasury_of
from teamlore_cli.commands.rewards.on_chain import contract_lines, signer_of, view_of
from teamlore_cli.options import Common
from teamlore_cli.output import console, plain, show, show_json, show_notes
from teamlore_publisher.provision import default_emission, emission_start, risks
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed
from teamlore_rewards.amounts import format_tokens

if TYPE_CHECKING:
    from teamlore.treasury import Treasury
    from teamlore_publisher.chain import Chain, Signer

_GAS = {"testToken": 800_000, "implementation": 3_500_000, "contract": 400_000}
"""The parts in the order that they are made, each with about the gas limit that it is sent with."""
_NAMES = {"testToken": "the test token", "implementation": "the implementation", "contract": "the contract"}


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
    ] = 3600,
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
    if common.workspace:
        raise typer.BadParameter("one contract pays every workspace", param_hint="--workspace")
    settings = common.settings()
    check_owner(settings)
    policy = policy_of(settings)
    paid_in = None if token is None else address_in(token, "--token")
    owner = None if owner is None else address_in(owner, "--owner")
    publisher = None if publisher is None else address_in(publisher, "--publisher")
    guardian = None if guardian is None else holder_in(guardian, "--guardian")
    per_day = default_emission(policy) if emission is None else amount_in(emission, "--emission")

    from teamlore_publisher import chain as chains

    with chains.connect(settings) as chain, treasury_of(settings) as treasury:
        left = _left_behind(treasury, replace)
        signer = signer_of(settings)
        parts = [part for part in _GAS if test_token or part != "testToken"]
        _check_gas_money(chain, signer, parts)
        start = emission_start(treasury, policy, chain.now())
        with _accounting(chain, signer, parts) as made:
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


def _left_behind(treasury: "Treasury", replace: bool) -> str | None:
    ledger = treasury.status()
    if not ledger.contract:
        return None
    old = f"{ledger.contract} on chain {ledger.chain_id}"
    if not replace:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"This ledger pays through {old} already. A new contract would pay every total again "
            f"({tokens(ledger.total)} so far), claimed or not. If you mean that, add --replace.",
        )
    return old


def _check_gas_money(chain: "Chain", signer: "Signer", parts: list[str]) -> None:
    """Or the first parts would be paid for, and the contract not made."""
    needed, held = sum(_GAS[part] for part in parts) * chain.fees().max_fee, chain.gas_money(signer.address)
    if held < needed:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{checksummed(signer.address)} holds {format_tokens(held)} of the chain's coin, and the gas may "
            f"cost up to {format_tokens(needed)}. Send it the rest, and try again.",
        )


@contextmanager
def _accounting(chain: "Chain", signer: "Signer", parts: list[str]) -> Iterator[dict[str, str]]:
    """Yields a place for the addresses that were made. A failure names them, and any others that may be."""
    from web3.utils import get_create_address

    nonce, sender = chain.nonce(signer.address, "pending"), checksummed(signer.address)
    planned = {part: str(get_create_address(sender, nonce + n)) for n, part in enumerate(parts)}  # type: ignore[arg-type]
    # Said first, for a process that is interrupted or killed.
    console(stderr=True).print(plain(f"Deploying {_listed(planned)}."), soft_wrap=True)
    made: dict[str, str] = {}
    try:
        yield made
    except TeamloreError as error:
        raise _with_addresses(error, chain, planned, made) from None


def _with_addresses(
    error: TeamloreError, chain: "Chain", planned: dict[str, str], made: dict[str, str]
) -> TeamloreError:
    exist = {part: checksummed(address) for part, address in made.items()}
    doubted = {part: address for part, address in planned.items() if part not in made}
    with suppress(TeamloreError):
        exist |= {part: address for part, address in doubted.items() if chain.has_code(address)}
        # Of the rest, only a transaction that is still out can make one.
        rest = [(part, address) for part, address in doubted.items() if part not in exist]
        doubted = dict(rest[:1] if "transaction" in error.details else ())
    said = [error.message]
    if exist:
        said.append(f"These exist on chain {chain.id}: {_listed(exist)}.")
    if doubted:
        said.append(f"These may exist, so look them up: {_listed(doubted)}.")
    if "contract" in exist or "contract" in doubted:
        said.append("Unless the ledger is tied to another, set TEAMLORE_CONTRACT_ADDRESS to that contract.")
    elif "testToken" in exist:
        said.append("To use that token when you deploy again, give it as --token.")
    return TeamloreError(error.code, " ".join(said), error.details | {"exist": exist, "mayExist": doubted})


def _listed(addresses: dict[str, str]) -> str:
    return ", ".join(f"{_NAMES[part]} at {addresses[part]}" for part in _NAMES if part in addresses)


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
