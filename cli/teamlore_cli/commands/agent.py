"""`teamlore agent`."""

from typing import Annotated

import typer

from teamlore import Agent
from teamlore.contract.fields import Role
from teamlore.wording import when
from teamlore_cli.options import Common, listed, subcommand
from teamlore_cli.output import plain, show, show_json
from teamlore_cli.rendering import table

GROUP = typer.Typer(help="Create agents, and manage their roles and keys.\n\nExample: teamlore agent list")

Name = Annotated[str, typer.Argument(help="The agent's name.")]
Grants = Annotated[
    list[str] | None, typer.Option("--grant", metavar="resolve", help="Let it settle conflicts by itself.")
]
_ROLES = "A reader recalls; a subagent also writes; a lead also imports and exports."


@subcommand(GROUP, "create")
def create(
    common: Common,
    name: Name,
    role: Annotated[Role, typer.Option(help=_ROLES)] = "subagent",
    grant: Grants = None,
) -> None:
    """Make an agent, and show its key once.

    Example: teamlore agent create tester --role subagent
    """
    with common.admin() as admin:
        _report(common, admin.create_agent(name, role=role, grants=listed(grant) or ()), "Created")


@subcommand(GROUP, "list")
def list_agents(common: Common) -> None:
    """List the workspace's agents.

    Example: teamlore agent list
    """
    with common.admin() as admin:
        agents = admin.agents()
    if common.as_json:
        return show_json({"agents": [agent.to_dict() for agent in agents]})
    listing = table("Name", "Role", "Grants", "Created", "State")
    for agent in agents:
        state = plain("revoked", "red") if agent.revoked_at else plain("active", "green")
        listing.add_row(plain(agent.name), agent.role, ", ".join(agent.grants), when(agent.created_at), state)
    return show(listing if agents else "No agents yet. Connect one: teamlore connect claude-code")


@subcommand(GROUP, "set")
def set_agent(
    common: Common,
    name: Name,
    role: Annotated[Role | None, typer.Option(help=_ROLES)] = None,
    grant: Grants = None,
    no_grants: Annotated[bool, typer.Option("--no-grants", help="Take its grants away.")] = False,
) -> None:
    """Change an agent's role or grants, from its next call on.

    Example: teamlore agent set lead --grant resolve
    """
    if not (role or grant or no_grants) or (grant and no_grants):
        raise typer.BadParameter("give --role, or one of --grant and --no-grants")
    with common.admin() as admin:
        _report(
            common, admin.set_agent(name, role=role, grants=() if no_grants else listed(grant)), "Changed"
        )


@subcommand(GROUP, "rotate")
def rotate(common: Common, name: Name) -> None:
    """Replace an agent's key, and show the new one once.

    Example: teamlore agent rotate tester
    """
    with common.admin() as admin:
        _report(common, admin.rotate_key(name), "Replaced the key of")


@subcommand(GROUP, "revoke")
def revoke(common: Common, name: Name) -> None:
    """End an agent's access for good. Its records stay.

    Example: teamlore agent revoke tester
    """
    with common.admin() as admin:
        _report(common, admin.revoke_agent(name), "Revoked")


def _report(common: Common, agent: Agent, verb: str) -> None:
    if common.as_json:
        return show_json(agent.to_dict())
    show(f"{verb} {agent.name} ({', '.join([agent.role, *agent.grants])}).")
    if agent.key:
        show("Its key is not shown again:", "", f"  TEAMLORE_API_KEY={agent.key}")
    return None
