"""`teamlore backup`, `restore` and `move`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from teamlore.wording import when
from teamlore_cli.options import Common
from teamlore_cli.output import show, show_json, show_notes
from teamlore_cli.prompts import confirm

if TYPE_CHECKING:
    from teamlore.backups.results import RestoreResult
    from teamlore.contract.base import Result

_KEPT = {
    "forgotten_records": "forgotten records",
    "private_records": "records made private",
    "deleted_workspaces": "deleted workspaces",
    "new_workspaces": "new workspaces (emptied)",
    "agents": "agents added, changed or revoked",
    "people": "people added, changed or removed",
    "ended_sessions": "ended sessions",
    "ended_links": "used or withdrawn links",
    "earnings": "credits and confirmed calls",
}


def backup(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or this store's earlier backup.")],
) -> None:
    """Write the whole store to one file. Servers and agents can keep working.

    Example: teamlore backup teamlore.backup
    """
    from teamlore.backups.backup import back_up

    result = back_up(common.whole_store(), file)
    if common.as_json:
        return show_json(result.to_dict())
    form = "encrypted with the store's key" if result.encrypted else "not encrypted"
    show(f"Wrote {file} ({result.size / 1e6:,.1f} MB, {form}).", f"It holds: {_counts(result.holds)}.")
    return show_notes(result.notes, "Warning")


def restore(
    common: Common,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that teamlore backup wrote.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Take the whole store back to a backup. What was forgotten, revoked or earned since stays so.

    Example: teamlore restore teamlore.backup
    """
    from teamlore.backups import restore as restoring

    result = restoring.restore(common.whole_store(), file, None if yes else _ask)
    if common.as_json:
        return show_json(result.to_dict())
    show(f"Restored {result.store} to {when(result.made_at)}.", f"It holds: {_counts(result.holds)}.")
    if any(result.discarded.to_dict().values()):
        show(f"Discarded: {_counts(result.discarded)}.")
    if kept := [f"  {_KEPT[name]}: {count:,}" for name, count in result.kept if count]:
        show("Kept as the store had them:", *kept)
    return show_notes(result.notes)


def move(
    common: Common,
    url: Annotated[str, typer.Argument(metavar="URL", help="An empty PostgreSQL database.")],
) -> None:
    """Move the SQLite store to PostgreSQL, with its keys, passwords and ids.

    Example: teamlore move postgresql://teamlore@db.example.com/teamlore
    """
    from teamlore.backups import move as moving

    result = moving.move(common.whole_store(), url)
    if common.as_json:
        return show_json(result.to_dict())
    show(f"Moved {result.old_store} to {result.store}.", f"It holds: {_counts(result.holds)}.")
    if result.saved_in:
        show(f"Commands now use it: database_url is saved in {result.saved_in}.")
    return show_notes(result.notes)


def _ask(expected: "RestoreResult") -> None:
    warning = " ".join(
        [
            f"This takes {expected.store} back to {when(expected.made_at)}, "
            f"and discards what was written since ({_counts(expected.discarded)}).",
            *expected.notes,
        ]
    )
    confirm(warning, "Restore it?", {"discarded": expected.discarded.to_dict()})


def _counts(counted: "Result") -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counted)
