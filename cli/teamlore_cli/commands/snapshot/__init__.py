"""`teamlore snapshot`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore import ErrorCode, TeamloreError
from teamlore.settings import DEFAULT_WORKSPACE
from teamlore_cli.commands.snapshot import reports
from teamlore_cli.commands.snapshot.passphrases import own_passphrase, unlocking
from teamlore_cli.commands.snapshot.sheet import hand_over
from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import show, show_json, tell
from teamlore_cli.prompts import confirm, on_a_terminal

if TYPE_CHECKING:
    from teamlore import RecoverySheet, Snapshots

GROUP = typer.Typer(
    help="Keep an encrypted copy of a workspace in a folder or on Arweave, and sync machines through it.\n\n"
    "Example: teamlore snapshot init --to /mnt/backup/teamlore"
)

_DESTINATION = "FOLDER|arweave"
Head = Annotated[
    str | None, typer.Option("--head", metavar="HASH", help="Refuse a history that lacks this head.")
]
Own = Annotated[bool, typer.Option("--own-passphrase", help="Type one, instead of getting twelve words.")]
Yes = Annotated[bool, typer.Option("--yes", help="Accept that Arweave is permanent, without being asked.")]

_IN_THE_HOME = (
    "This folder is beside the store, and would be lost with it. To outlive this machine, a copy must live "
    "elsewhere: sync or back up the folder, and give --from the copy's path when you restore."
)
_SPENDS = "On Arweave a full snapshot spends allowance: about as much as the whole workspace takes, packed."


@subcommand(GROUP, "init")
def init(
    common: Common,
    to: Annotated[
        str | None,
        typer.Option("--to", metavar=_DESTINATION, help="Where they go. Default: a folder in the home."),
    ] = None,
    messages: Annotated[bool, typer.Option("--messages", help="Include records of type message.")] = False,
    own: Own = False,
    yes: Yes = False,
) -> None:
    """Begin the workspace's snapshots: print the recovery sheet, then push.

    Example: teamlore snapshot init --to /mnt/backup/teamlore
    """
    destination = str(common.settings().home / "snapshots") if to is None else to
    with _opened(common, making=True) as snapshots:
        _consent(destination, yes)
        typed = own_passphrase("TEAMLORE_PASSPHRASE") if own else None
        sheet = snapshots.init(destination, passphrase=typed, messages=messages)
        _hand_over(common, snapshots, sheet, typed, "TEAMLORE_PASSPHRASE")


@subcommand(GROUP, "push")
def push(common: Common) -> None:
    """Send what has changed. A running server also does, in the background.

    Example: teamlore snapshot push
    """
    with _opened(common) as snapshots:
        reports.show_push(common, unlocking(lambda typed: snapshots.push(passphrase=typed)))


@subcommand(GROUP, "pull")
def pull(common: Common, head: Head = None) -> None:
    """Take in what other machines pushed.

    Example: teamlore snapshot pull
    """
    with _opened(common) as snapshots:
        reports.show_pull(common, unlocking(lambda typed: snapshots.pull(passphrase=typed, head=head)))


@subcommand(GROUP, "status")
def status(
    common: Common,
    offline: Annotated[bool, typer.Option("--offline", help="Ask Turbo nothing.")] = False,
) -> None:
    """Show what is waiting, queued, accepted and final, and what is used of the allowance.

    Example: teamlore snapshot status
    """
    with _opened(common) as snapshots:
        reports.show_status(common, snapshots.status(offline=offline))


@subcommand(GROUP, "compact")
def compact(common: Common) -> None:
    """Push a full snapshot, so that a restore skips all before it. On Arweave it spends allowance.

    Example: teamlore snapshot compact
    """
    from teamlore.snapshots.backends.destinations import ARWEAVE

    with _opened(common) as snapshots:
        if snapshots.status(offline=True).destination == ARWEAVE:
            tell(_SPENDS)
        reports.show_push(common, unlocking(lambda typed: snapshots.compact(passphrase=typed)))


@subcommand(GROUP, "verify")
def verify(
    common: Common,
    source: Annotated[
        str | None, typer.Option("--from", metavar=_DESTINATION, help="Default: the workspace's own.")
    ] = None,
    address: Annotated[
        str | None, typer.Option("--address", metavar="ADDRESS", help="Default: the workspace's own.")
    ] = None,
    head: Head = None,
) -> None:
    """Download, check and decrypt every shard, and change nothing. Exits with 1 if any is wrong.

    Example: teamlore snapshot verify
    """
    with _opened(common) as snapshots:
        check = unlocking(lambda typed: snapshots.verify(source, address, passphrase=typed, head=head))
    reports.show_check(common, check)


@subcommand(GROUP, "rotate")
def rotate(
    common: Common,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Begin a new history, at a new address, without forgotten text.")
    ] = False,
    to: Annotated[
        str | None, typer.Option("--to", metavar=_DESTINATION, help="With --fresh: a new destination.")
    ] = None,
    messages: Annotated[
        bool | None, typer.Option("--messages/--no-messages", help="With --fresh: include messages, or not.")
    ] = None,
    own: Own = False,
    yes: Yes = False,
) -> None:
    """Make a new passphrase and key for what follows: print the new recovery sheet, then push.

    Example: teamlore snapshot rotate --fresh
    """
    with _opened(common) as snapshots:
        known = snapshots.status(offline=True).destination
        current = None
        if fresh and known:
            _consent(known if to is None else to, yes)
            current = _current_passphrase(snapshots)
        new = own_passphrase("TEAMLORE_NEW_PASSPHRASE") if own and known else None
        sheet = unlocking(
            lambda typed: snapshots.rotate(
                passphrase=typed or current,
                new_passphrase=new,
                fresh=fresh,
                destination=to,
                messages=messages,
            ),
            "Current passphrase",
        )
        if common.settings().passphrase:
            sheet.notes.append("Set TEAMLORE_PASSPHRASE to the new passphrase, and restart what uses it.")
        _hand_over(common, snapshots, sheet, new, "TEAMLORE_NEW_PASSPHRASE")


@subcommand(GROUP, "restore")
def restore(
    common: Common,
    source: Annotated[
        str, typer.Option("--from", metavar=_DESTINATION, help="The destination on the recovery sheet.")
    ],
    address: Annotated[str, typer.Option("--address", metavar="ADDRESS", help="The address on the sheet.")],
    head: Head = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Join a workspace that has records, which are then pushed too.")
    ] = False,
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Take what is whole of a damaged history, and do not follow it.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Fill the workspace from its snapshots, and sync with them from then on.

    Example: teamlore snapshot restore --from /mnt/backup/teamlore --address ADDRESS
    """
    with _opened(common, making=True) as snapshots:
        if merge:
            _consent(source, yes)
        result = unlocking(
            lambda typed: snapshots.restore(
                source, address, passphrase=typed, head=head, merge=merge, salvage=salvage
            )
        )
        reports.show_restore(common, result, snapshots.status(offline=True))


@subcommand(GROUP, "stop")
def stop(common: Common) -> None:
    """Push nothing more from this store. What was pushed stays where it is.

    Example: teamlore snapshot stop
    """
    with _opened(common) as snapshots:
        stopped = snapshots.stop()
    if common.as_json:
        return show_json(stopped.to_dict())
    unsent = " Some changes were never pushed." if stopped.waiting or stopped.queued.shards else ""
    return show(
        f"Stopped. What was pushed stays at {stopped.address}.{unsent}",
        f"To take it up again: {reports.restore_command(stopped)}",
    )


@contextmanager
def _opened(common: Common, *, making: bool = False) -> Iterator["Snapshots"]:
    """Unless `making`, the workspace must exist, so that a mistyped name leaves nothing behind."""
    with common.admin() as admin:
        name = common.settings().workspace
        if name and name != DEFAULT_WORKSPACE and not making:
            admin.workspace(name)
        yield admin.snapshots()


def _consent(destination: str, given: bool) -> None:
    """Nothing is set to go to Arweave before the user has read the warning and agreed."""
    from teamlore.snapshots.backends.destinations import ARWEAVE, destination_of

    if destination_of(destination) != ARWEAVE:
        return
    from teamlore.snapshots.backends.arweave import PERMANENCE_WARNING

    if given:
        tell(PERMANENCE_WARNING)
    else:
        confirm(PERMANENCE_WARNING, "Publish this workspace's snapshots there?", {"reason": "consentNeeded"})


def _current_passphrase(snapshots: "Snapshots") -> str | None:
    """A new history can begin without it, but it alone tells other machines that the old one has ended."""

    def tried(typed: str | None) -> str | None:
        try:
            snapshots.pull(passphrase=typed)
        except TeamloreError as error:
            # Any other failure is the rotation's to report.
            if error.code == ErrorCode.UNAUTHENTICATED:
                raise
        return typed

    if on_a_terminal():
        with suppress(TeamloreError):
            return unlocking(tried, "Current passphrase (just Enter if it is lost)")
    return None


def _hand_over(
    common: Common, snapshots: "Snapshots", sheet: "RecoverySheet", typed: str | None, variable: str
) -> None:
    """`variable` is where the passphrase came from, if it was neither made nor typed."""
    settings = common.settings()
    if Path(sheet.destination).is_relative_to(settings.home):
        sheet.notes.append(_IN_THE_HOME)
    given = settings.passphrase if variable == "TEAMLORE_PASSPHRASE" else settings.new_passphrase
    hand_over(
        common,
        sheet,
        "the one that you typed" if typed else f"the one in {variable}",
        lambda: snapshots.push(passphrase=sheet.passphrase or typed or given),
    )
