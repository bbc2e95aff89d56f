"""`teamlore person`."""

import sys
from typing import Annotated, Literal

import typer

from teamlore import Person
from teamlore.contract.fields import PersonRole
from teamlore.wording import when
from teamlore_cli.options import Common, subcommand
from teamlore_cli.output import plain, show, show_json
from teamlore_cli.prompts import on_a_terminal, typed_secret
from teamlore_cli.rendering import table

GROUP = typer.Typer(help="Manage the people who sign in to the console.\n\nExample: teamlore person list")

Email = Annotated[str, typer.Argument(help="The address that they sign in with. No mail is sent.")]
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input, and make no link.")
]
_ROLES = "In the workspace. A viewer reads; an admin may do everything."
_OPERATOR = "An operator administers every workspace, and makes new ones."


@subcommand(GROUP, "create")
def create(
    common: Common,
    email: Email,
    role: Annotated[PersonRole, typer.Option(help=_ROLES)] = "admin",
    operator: Annotated[bool, typer.Option("--operator", help=_OPERATOR)] = False,
    password_stdin: FromStdin = False,
) -> None:
    """Make an account, and show a one-time link that sets its password.

    Example: teamlore person create ana@example.com --role viewer
    """
    password = _password(password_stdin)
    with common.admin() as admin:
        _report(
            common, admin.create_person(email, role=role, operator=operator, password=password), "Created"
        )


@subcommand(GROUP, "list")
def list_people(common: Common) -> None:
    """List every account, with its workspaces.

    Example: teamlore person list
    """
    with common.admin() as admin:
        people = admin.people()
    if common.as_json:
        return show_json({"people": [person.to_dict() for person in people]})
    listing = table("Email", "Roles", "Created", whole=["Email"])
    for person in people:
        listing.add_row(plain(person.email), plain(_roles(person)), when(person.created_at))
    return show(
        listing if people else "Nobody has an account yet. teamlore serve prints a link for the first."
    )


@subcommand(GROUP, "set")
def set_person(
    common: Common,
    email: Email,
    role: Annotated[
        Literal["viewer", "admin", "none"] | None, typer.Option(help=f"{_ROLES} none takes them out.")
    ] = None,
    operator: Annotated[bool | None, typer.Option("--operator/--no-operator", help=_OPERATOR)] = None,
) -> None:
    """Change a person's role in the workspace, from their next request on.

    Example: teamlore person set ana@example.com --role admin --workspace shop
    """
    if role is None and operator is None:
        raise typer.BadParameter("give --role, --operator or --no-operator")
    with common.admin() as admin:
        _report(common, admin.set_person(email, role=role, operator=operator), "Changed")


@subcommand(GROUP, "reset-password")
def reset_password(common: Common, email: Email, password_stdin: FromStdin = False) -> None:
    """Void a person's password, sign them out everywhere, and show a one-time link that sets a new one.

    Example: teamlore person reset-password ana@example.com
    """
    password = _password(password_stdin)
    with common.admin() as admin:
        _report(common, admin.reset_password(email, password=password), "Reset the password of")


@subcommand(GROUP, "remove")
def remove(common: Common, email: Email) -> None:
    """End an account in every workspace. What they wrote and decided stays.

    Example: teamlore person remove ana@example.com
    """
    if common.workspace:
        raise typer.BadParameter("this ends the whole account; for one workspace use person set --role none")
    with common.admin() as admin:
        _report(common, admin.remove_person(email), "Removed")


def _password(from_stdin: bool) -> str | None:
    if not from_stdin:
        return None
    if on_a_terminal():
        return typed_secret("Password", twice=True)
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")


def _roles(person: Person) -> str:
    if person.operator:
        return "operator"
    return ", ".join(f"{place.role} of {place.name}" for place in person.workspaces) or "in no workspace"


def _report(common: Common, person: Person, verb: str) -> None:
    if common.as_json:
        return show_json(person.to_dict())
    show(f"{verb} {person.email} ({_roles(person)}).")
    if person.link:
        show("Give them this link. It sets their password, once, within a week:", "", f"  {person.link}")
        if not common.settings().public_url:
            show("", "If the server has another address, change the link's start or set TEAMLORE_PUBLIC_URL.")
    return None
