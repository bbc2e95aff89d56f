"""`teamlore rewards verify`."""

import logging
import signal
import threading
from typing import TYPE_CHECKING, Annotated, Any

import typer

from teamlore.settings import Settings
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json
from teamlore_publisher.wording import tokens
from teamlore_rewards.addresses import checksummed, hash_text

if TYPE_CHECKING:
    from teamlore_publisher.chain import Distributor
    from teamlore_publisher.verifying.verifier import Verdict, Verifier

_ROOTS_SHOWN = 5

Origin = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="URL|FOLDER",
        help="Where the inputs are. Default: the server at TEAMLORE_API_URL, or else the store.",
    ),
]


def verify(
    common: Common,
    origin: Origin = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep checking, and veto a false root with the guardian's key.")
    ] = False,
) -> None:
    """Recompute every root on chain from its published inputs. Exits with 1 unless all are true.

    Example: teamlore rewards verify --from https://memory.example
    """
    from teamlore_publisher.verifying.sources import chain_and_inputs
    from teamlore_publisher.verifying.verifier import Verifier

    settings = common.settings()
    with chain_and_inputs(settings, origin) as (contract, library):
        verifier = Verifier(contract, library)
        if watch:
            return _watch(common, settings, contract, verifier)
        state = contract.state_now()
        verdicts = verifier.check(state)
    ok = all(verdict.finding == "true" for verdict in verdicts)
    if common.as_json:
        from teamlore_rewards.inputs import policy_form

        roots = [_verdict_form(verdict, verdict.root == state.pending) for verdict in verdicts]
        policy = {"policy": policy_form(verifier.policy)} if verifier.policy else {}
        show_json({"ok": ok, "contract": checksummed(contract.address), "roots": roots, **policy})
    else:
        _show_verdicts(verdicts, pending=state.pending is not None)
    if not ok:
        raise typer.Exit(1)
    return None


def _watch(common: Common, settings: Settings, contract: "Distributor", verifier: "Verifier") -> None:
    from teamlore_publisher.chain import signer
    from teamlore_publisher.verifying.watcher import Watcher

    watcher, stop = Watcher(contract, verifier, signer(settings)), threading.Event()
    logging.getLogger("teamlore_publisher").setLevel(logging.INFO)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    watcher.run(stop)
    if common.as_json:
        show_json(watcher.watch.to_dict())


def _verdict_form(verdict: "Verdict", pending: bool) -> dict[str, Any]:
    root = verdict.root
    form = {"root": hash_text(root.root), "total": str(root.total), "pending": pending}
    return form | {"finding": verdict.finding} | ({"reason": verdict.reason} if verdict.reason else {})


def _show_verdicts(verdicts: list["Verdict"], *, pending: bool) -> None:
    if not verdicts:
        return show("The contract has no root yet, so there is nothing to check.")
    true = sum(verdict.finding == "true" for verdict in verdicts)
    for verdict in verdicts[max(true - _ROOTS_SHOWN, 0) : true + 1]:
        waits = ", pending" if pending and verdict is verdicts[-1] else ""
        show(f"{hash_text(verdict.root.root)}  {verdict.finding:<7}  {tokens(verdict.root.total)}{waits}")
    show(f"Roots that follow from their published inputs: {true:,} of {len(verdicts):,}.")
    if true < len(verdicts):
        doubt = verdicts[true]
        show(doubt.reason or "")
        if doubt.finding == "false":
            step = "veto" if pending and doubt is verdicts[-1] else "withdraw-root"
            command = f"teamlore rewards contract {step} {hash_text(doubt.root.root)}"
            show(f"If that is the right source, stop it with: {command}")
    return None
