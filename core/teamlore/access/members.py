"""The agents and people of a workspace, and the authors that imports name."""

from collections.abc import Sequence
from typing import Any, get_args

from sqlalchemy import Connection, Row, insert, select, update

from teamlore.access.callers import revoked
from teamlore.access.context import Context, WriteContext
from teamlore.access.keys import key_hash, new_key
from teamlore.contract.fields import Grant, Role
from teamlore.contract.names import NAME_LENGTH, agent_name
from teamlore.contract.views import Agent
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.store.events import EventKind, Journal
from teamlore.store.ids import derived_id
from teamlore.store.tables import members
from teamlore.times import to_datetime

ADMINISTRATOR = "administrator"
"""The person who owns the store's file. Every workspace has this member."""


def member_id(kind: str, name: str) -> str:
    """Derived from the name, so that a restored or copied workspace agrees on who `planner` is.

    It is therefore unique only within a workspace.
    """
    return derived_id("agt" if kind == "agent" else "per", fold_name(name))


def find_member(connection: Connection, workspace_id: str, name: str) -> Row[Any] | None:
    """The member with this name or, failing that, this id."""
    own = select(members).where(members.c.workspace_id == workspace_id)
    by_name = connection.execute(own.where(members.c.name_key == fold_name(name))).first()
    return by_name or connection.execute(own.where(members.c.id == name)).first()


def insert_member(
    connection: Connection, workspace_id: str, id: str, kind: str, name: str, role: str | None, now: int
) -> None:
    """Add the row. The caller logs it."""
    connection.execute(
        insert(members).values(
            workspace_id=workspace_id,
            id=id,
            kind=kind,
            name=name,
            name_key=fold_name(name),
            role=role,
            grants="",
            created_at=now,
        )
    )


def create_agent(context: WriteContext, name: str, role: str, grants: Sequence[str], *, keyed: bool) -> Agent:
    """Make an agent. If an import has named this author, the agent becomes that author."""
    name = agent_name(name)
    values = _permissions(role, grants)
    known = find_member(context.connection, context.workspace_id, name)
    if known is not None and (known.role is not None or known.kind != "agent"):
        if known.revoked_at is not None:
            raise revoked(known.name)
        next_step = f"give it a new key with: teamlore agent rotate {known.name}"
        raise TeamloreError(
            ErrorCode.VALIDATION,
            f"The name {known.name} is taken in this workspace. Choose another"
            + (f", or {next_step}" if known.kind == "agent" else "."),
        )
    id = known.id if known else member_id("agent", name)
    if known is None:
        insert_member(context.connection, context.workspace_id, id, "agent", name, role, context.now)
    key = new_key() if keyed else None
    context.log(EventKind.MEMBER_ADDED, id, {"kind": "agent", **values})
    # An import may have spelled the name in a way that no command would accept.
    if known is not None and known.name_key == fold_name(name):
        values["name"] = name
    return _changed(context, id, key, **values, key_hash=key_hash(key) if key else None)


def list_agents(context: Context) -> list[Agent]:
    """Every agent, revoked ones too, oldest first."""
    rows = context.connection.execute(
        select(members)
        .where(members.c.workspace_id == context.workspace_id, members.c.kind == "agent")
        .where(members.c.role.is_not(None))
        .order_by(members.c.created_at, members.c.name_key)
    )
    return [_view(row) for row in rows]


def get_agent(context: Context, name: str) -> Agent:
    """The agent with this name or id, even a revoked one."""
    return _view(_agent(context, name))


def change_agent(context: WriteContext, name: str, role: str | None, grants: Sequence[str] | None) -> Agent:
    """Set an agent's role, its grants, or both."""
    agent = _active_agent(context, name)
    values = _permissions(role or agent.role, agent.grants.split() if grants is None else grants)
    context.log(EventKind.MEMBER_CHANGED, agent.id, {"kind": "agent", **values})
    return _changed(context, agent.id, None, **values)


def rotate_key(context: WriteContext, name: str) -> Agent:
    """Replace an agent's key. The old one stops working at once."""
    agent = _active_agent(context, name)
    key = new_key()
    context.log(EventKind.MEMBER_KEY_ROTATED, agent.id)
    return _changed(context, agent.id, key, key_hash=key_hash(key))


def revoke_agent(context: WriteContext, name: str) -> Agent:
    """End an agent's access for good. Its records stay, under its name."""
    agent = _agent(context, name)
    if agent.revoked_at is not None:
        return _view(agent)
    context.log(EventKind.MEMBER_REVOKED, agent.id)
    return _changed(context, agent.id, None, revoked_at=context.now)


def give_role(
    connection: Connection,
    journal: Journal,
    workspace_id: str,
    email: str,
    role: str | None,
    *,
    actor_id: str | None,
    now: int,
) -> None:
    """Set a person's role. With none they stay only as an author. With no actor it is their own doing."""
    known = find_member(connection, workspace_id, email)
    if known is not None and known.kind != "person":
        raise TeamloreError(
            ErrorCode.VALIDATION, f"An agent of that workspace is named {known.name}. Use another address."
        )
    id = known.id if known else member_id("person", email)
    if known is None:
        insert_member(connection, workspace_id, id, "person", email, role, now)
    else:
        this = (members.c.workspace_id == workspace_id, members.c.id == id)
        connection.execute(update(members).where(*this).values(role=role))
    kind = EventKind.MEMBER_CHANGED if known and known.role else EventKind.MEMBER_ADDED
    journal.log(kind, actor_id or id, id, {"kind": "person", "role": role, "grants": ""})


def adopt_author(context: WriteContext, name: str, kind: str, id: str | None) -> str:
    """The member for an author whom an export names: its namesake, or a new one who cannot act."""
    connection, workspace_id = context.connection, context.workspace_id
    while (known := find_member(connection, workspace_id, name)) is not None:
        if known.kind == kind:
            return str(known.id)
        name = f"{name} ({kind})"
    if id is None or find_member(connection, workspace_id, id) is not None:
        id = member_id(kind, name)
    insert_member(connection, workspace_id, id, kind, name, None, context.now)
    context.log(EventKind.MEMBER_ADDED, id, {"kind": kind, "role": None, "grants": ""})
    return id


def _permissions(role: str, grants: Sequence[str]) -> dict[str, str]:
    for what, given, known in (("role", [role], get_args(Role)), ("grant", grants, get_args(Grant))):
        if unknown := [name for name in given if name not in known]:
            raise TeamloreError(
                ErrorCode.VALIDATION, f"There is no {what} {unknown[0]!r}. Choose from: {', '.join(known)}."
            )
    return {"role": role, "grants": " ".join(sorted(set(grants)))}


def _agent(context: Context, name: str) -> Row[Any]:
    # PostgreSQL refuses to look for a NUL.
    agent = (
        find_member(context.connection, context.workspace_id, name.strip()) if name.isprintable() else None
    )
    if agent is None or agent.kind != "agent" or agent.role is None:
        shown = name[:NAME_LENGTH] if name.isprintable() else "of that name"
        raise TeamloreError(
            ErrorCode.NOT_FOUND,
            f"The workspace {context.caller.workspace_name} has no agent {shown}. See: teamlore agent list",
        )
    return agent


def _active_agent(context: Context, name: str) -> Row[Any]:
    agent = _agent(context, name)
    if agent.revoked_at is not None:
        raise revoked(agent.name)
    return agent


def _changed(context: WriteContext, id: str, key: str | None, **values: Any) -> Agent:
    this = (members.c.workspace_id == context.workspace_id, members.c.id == id)
    context.connection.execute(update(members).where(*this).values(values))
    return _view(context.connection.execute(select(members).where(*this)).one(), key)


def _view(row: Row[Any], key: str | None = None) -> Agent:
    return Agent(
        agent_id=row.id,
        name=row.name,
        workspace_id=row.workspace_id,
        role=row.role,
        grants=row.grants.split(),
        created_at=to_datetime(row.created_at),
        revoked_at=to_datetime(row.revoked_at),
        key=key,
    )
