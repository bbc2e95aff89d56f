"""The recovery sheet, which reaches the user before anything is pushed."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from teamlore import TeamloreError
from teamlore.wording import when
from teamlore_cli.commands.snapshot.reports import pushed_lines, restore_command
from teamlore_cli.options import Common
from teamlore_cli.output import json_text, plain, show, show_notes
from teamlore_cli.rendering import facts

if TYPE_CHECKING:
    from teamlore import RecoverySheet, SnapshotPush

_QUEUED = "The push did not finish, and is queued. The sheet holds. To try again: teamlore snapshot push"
_KEEP = (
    "Print this sheet or put it in a password manager, away from this machine and from the snapshots.",
    "The passphrase is not shown again, and nobody can reset it. Whoever has it can read everything.",
)


def hand_over(common: Common, sheet: "RecoverySheet", own: str, push: Callable[[], "SnapshotPush"]) -> None:
    """`own` stands for a passphrase that the user chose. A push that fails does not fail the command."""
    if common.as_json:
        # The document is begun now and ended after the push, so that not even a kill loses the passphrase.
        known = {name: value for name, value in sheet.to_dict().items() if name != "notes"}
        print(json_text({**known, "restore": restore_command(sheet)}).removesuffix("}"), end=",")
    else:
        _show_sheet(sheet, own)
    pushed, problem = None, None
    try:
        sys.stdout.flush()
        pushed = push()
    except TeamloreError as error:
        problem = error
    finally:
        notes = pushed.notes if pushed else [*([problem.message] if problem else []), _QUEUED]
        if common.as_json:
            outcome = {"push": pushed.to_dict()} if pushed else {}
            rest = {"pushed": bool(pushed), **outcome, "notes": [*sheet.notes, *notes]}
            print(json_text(rest).removeprefix("{"), flush=True)
        else:
            show("", *(pushed_lines(pushed) if pushed else ()))
            show_notes(notes, "Note" if pushed else "Warning")


def _show_sheet(sheet: "RecoverySheet", own: str) -> None:
    from teamlore.snapshots.backends.destinations import ARWEAVE

    known = {
        "Address": sheet.address,
        "Passphrase": sheet.passphrase or f"({own})",
        "Destination": sheet.destination,
        "Wallet": f"{sheet.wallet} (to buy Turbo credit for)" if sheet.destination == ARWEAVE else None,
        "Messages": "included" if sheet.messages else "left out",
        "Made": when(sheet.made_at),
    }
    show(plain(f"Teamlore recovery sheet for the workspace {sheet.workspace}", "bold"), "", *facts(known), "")
    show("To restore it on any machine, run this and type the passphrase:", "")
    show(f"  {restore_command(sheet)}", "", *_KEEP)
    if sheet.notes:
        show("")
    show_notes(sheet.notes)
