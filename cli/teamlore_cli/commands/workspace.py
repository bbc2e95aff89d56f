"""`teamlore workspace`."""

import os
from typing import Annotated

import typer

from teamlore import Workspace
from teamlore.folding import refers_to
from teamlore.settings import DEFAULT_WORKSPACE, save_setting, saved_setting
from teamlore.wording import when
from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import plain, show, show_json, show_notes
from teamlore_cli.prompts import confirm
from teamlore_cli.rendering import table

GROUP = typer.Typer(help="Create, list, choose and delete workspaces.\n\nExample: teamlore workspace list")

Name = Annotated[str, typer.Argument(help="The workspace's name or id.")]


@subcommand(GROUP, "create")
def create(common: Common, name: Annotated[str, typer.Argument(help="The new workspace's name.")]) -> None:
    """Make an empty workspace.

    Example: teamlore workspace create shop
    """
    with common.admin() as admin:
        made = admin.create_workspace(name)
    _report(
        common, made, f"Created {made.name} ({made.workspace_id}). To use it: teamlore workspace set NAME"
    )


@subcommand(GROUP, "list")
def list_workspaces(common: Common) -> None:
    """List the workspaces.

    Example: teamlore workspace list
    """
    with common.admin() as admin:
        found = admin.workspaces()
    if common.as_json:
        return show_json({"workspaces": [workspace.to_dict() for workspace in found]})
    in_use = common.settings().workspace or DEFAULT_WORKSPACE
    listing = table("Name", "Id", "Created", "", whole=["Id"])
    for workspace in found:
        mark = plain("in use", "green") if _is_named(workspace, in_use) else ""
        listing.add_row(plain(workspace.name), workspace.workspace_id, when(workspace.created_at), mark)
    return show(listing if found else "No workspaces yet. The first write makes one.")


@subcommand(GROUP, "set")
def set_workspace(
    common: Common,
    name: Name,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Give it this name instead.")] = None,
) -> None:
    """Make a workspace the one that commands use by default, or rename it.

    Example: teamlore workspace set shop
    """
    home = common.settings().home
    with common.admin() as admin:
        old = admin.workspace(name)
        new = admin.rename_workspace(old.workspace_id, rename) if rename else old
    overridden = bool(os.environ.get("TEAMLORE_WORKSPACE"))
    if not rename or _is_named(old, saved_setting(home, "workspace") or DEFAULT_WORKSPACE):
        save_setting(home, "workspace", new.name)
    if rename:
        notes = [f"Connect again any client that names {old.name}, or it will start a new, empty workspace."]
        _report(common, new, f"{old.name} is now {new.name}.", notes)
    else:
        notes = ["TEAMLORE_WORKSPACE is set, and comes first."] if overridden else []
        _report(common, new, f"Commands now use {new.name}. Connected clients keep theirs.", notes)


@subcommand(GROUP, "delete")
def delete(
    common: Common, name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Erase a workspace with all its records and agents. It cannot be undone.

    Example: teamlore workspace delete scratch --yes
    """
    with common.admin() as admin:
        doomed = admin.workspace(name)
        if not yes:
            confirm(f"This erases all of {doomed.name}, with its records and agents.", "Erase it?")
        admin.delete_workspace(doomed.workspace_id)
    home = common.settings().home
    if _is_named(doomed, saved_setting(home, "workspace") or ""):
        save_setting(home, "workspace", None)
    _report(common, doomed, f"Deleted {doomed.name}.")


def _is_named(workspace: Workspace, name: str) -> bool:
    return refers_to(name, workspace.workspace_id, workspace.name)


def _report(common: Common, workspace: Workspace, sentence: str, notes: list[str] | None = None) -> None:
    if common.as_json:
        show_json(workspace.to_dict())
    else:
        show(sentence)
        show_notes(notes or ())
