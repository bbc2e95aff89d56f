"""People's accounts, and their roles in workspaces. Changes need the installation's lock."""

import shlex
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import Connection, Row, and_, delete, insert, select, update

from teamlore.access import invitations
from teamlore.access.callers import no_such_workspace
from teamlore.access.members import give_role
from teamlore.access.roles import ADMIN
from teamlore.access.sessions import end_sessions
from teamlore.contract.fields import PersonRole
from teamlore.contract.names import email_address
from teamlore.contract.views import Member, Membership, Person
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.store.events import Journal
from teamlore.store.locks import lock_workspace
from teamlore.store.tables import members, people, workspaces
from teamlore.times import to_datetime

_PLACES = (
    select(people.c.email, people.c.operator, members.c.role, members.c.workspace_id, workspaces.c.name)
    .join_from(people, members, and_(members.c.name_key == people.c.email_key, members.c.kind == "person"))
    .join_from(members, workspaces)
    .where(members.c.role.is_not(None))
)


@dataclass(frozen=True)
class Change:
    """A transaction that holds the installation's lock. With no actor, people act for themselves."""

    connection: Connection
    origin_id: str
    now: int
    actor_id: str | None = None


def find_person(connection: Connection, email: str) -> Row[Any] | None:
    """The account with this address."""
    return connection.execute(select(people).where(people.c.email_key == fold_name(email))).first()


def known_person(connection: Connection, email: str) -> Row[Any]:
    """The account with this address, or a refusal."""
    person = find_person(connection, email_address(email))
    if person is None:
        raise TeamloreError(ErrorCode.NOT_FOUND, f"{email} has no account. See: teamlore person list")
    return person


def refuse_known(connection: Connection, email: str, role: str, workspace: str) -> None:
    """Refuse to make an account that exists, and say how it could be given that role instead."""
    if (known := find_person(connection, email)) is None:
        return
    places = ", ".join(place.name for place in person_view(connection, known).workspaces)
    raise TeamloreError(
        ErrorCode.VALIDATION,
        f"{email} has an account, in {places or 'no workspace'}. Any administrator can invite any address, "
        "so make sure that it is theirs, or invite them in the console. To give the account a role: "
        f"teamlore person set {email} --role {role} --workspace {shlex.quote(workspace)}",
    )


def person_view(connection: Connection, person: Row[Any]) -> Person:
    """An account with its workspaces, by name."""
    places = connection.execute(
        _PLACES.where(people.c.email_key == person.email_key).order_by(workspaces.c.name_key)
    )
    return Person(
        email=person.email,
        operator=person.operator,
        created_at=to_datetime(person.created_at),
        workspaces=[Membership(workspace_id=p.workspace_id, name=p.name, role=p.role) for p in places],
    )


def list_people(connection: Connection) -> list[Person]:
    """Every account, by address."""
    rows = connection.execute(select(people).order_by(people.c.email_key)).all()
    return [person_view(connection, row) for row in rows]


def list_members(connection: Connection, workspace_id: str) -> list[Member]:
    """The people of one workspace, by address."""
    rows = connection.execute(
        _PLACES.where(members.c.workspace_id == workspace_id).order_by(people.c.email_key)
    )
    return [Member(email=row.email, role=row.role, operator=row.operator) for row in rows]


def find_person_in(connection: Connection, workspace_id: str, email: str) -> Member | None:
    """The person of that workspace with this address."""
    found = (m for m in list_members(connection, workspace_id) if fold_name(m.email) == fold_name(email))
    return next(found, None)


def create_account(change: Change, email: str, password_hash: str | None) -> None:
    """Make an account with no workspace. Without a password, nobody can sign in to it yet."""
    row = {"email_key": fold_name(email), "email": email, "operator": False, "created_at": change.now}
    change.connection.execute(insert(people), {**row, "password_hash": password_hash})


def set_password(change: Change, email: str, password_hash: str | None, *, keeping: str = "") -> None:
    """Replace a password, and end what the old one or a link had opened but the session `keeping`."""
    this = people.c.email_key == fold_name(email)
    change.connection.execute(update(people).where(this).values(password_hash=password_hash))
    end_sessions(change.connection, fold_name(email), keeping=keeping)
    invitations.withdraw(change.connection, email, None)


def take_back(change: Change, person: Row[Any], password_hash: str | None) -> None:
    """Reset a password. The account may have been stolen, so the invitations made from it are void too."""
    set_password(change, person.email, password_hash)
    for place in person_view(change.connection, person).workspaces:
        invitations.withdraw_made_by(change.connection, person.email, place.workspace_id)


def set_operator(change: Change, email: str, operator: bool) -> None:
    """An operator is an administrator of every workspace. A former one keeps those roles until changed."""
    connection = change.connection
    if operator:
        for workspace_id in connection.scalars(select(workspaces.c.id).order_by(workspaces.c.id)).all():
            set_role(change, workspace_id, email, ADMIN)
    connection.execute(update(people).where(people.c.email_key == fold_name(email)).values(operator=operator))


def checked_role(role: str) -> str:
    """The role, if a person can have it."""
    if role not in get_args(PersonRole):
        known = " or ".join(get_args(PersonRole))
        raise TeamloreError(ErrorCode.VALIDATION, f"A person's role is {known}, not {role[:40]!r}.")
    return role


def set_role(change: Change, workspace_id: str, email: str, role: str | None) -> None:
    """Give a person a role in a workspace or, with none, take them out of it. What they wrote stays."""
    connection = change.connection
    member = find_person_in(connection, workspace_id, email)
    if (member.role if member else None) == role:
        return
    if member and member.operator:
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"{member.email} is an operator, and so administers every workspace. "
            f"End that first: teamlore person set {member.email} --no-operator",
        )
    if (workspace := lock_workspace(connection, workspace_id)) is None:
        raise no_such_workspace()
    journal = Journal(connection, workspace_id, workspace.last_event, change.origin_id, change.now)
    give_role(connection, journal, workspace_id, email, role, actor_id=change.actor_id, now=change.now)
    journal.flush()
    invitations.withdraw(connection, email, workspace_id)
    if role != ADMIN:
        invitations.withdraw_made_by(connection, email, workspace_id)


def remove_account(change: Change, person: Row[Any]) -> None:
    """End an account with its sessions, links and roles."""
    set_operator(change, person.email, False)
    for place in person_view(change.connection, person).workspaces:
        set_role(change, place.workspace_id, person.email, None)
    invitations.withdraw_all(change.connection, person.email)
    change.connection.execute(delete(people).where(people.c.email_key == person.email_key))
