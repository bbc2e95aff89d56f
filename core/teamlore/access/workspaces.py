"""Making, finding, renaming and deleting workspaces."""

import re
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, or_, select, update

from teamlore.access.callers import Trusted
from teamlore.access.context import WriteContext
from teamlore.access.members import ADMINISTRATOR, give_role, insert_member, member_id
from teamlore.access.roles import ADMIN
from teamlore.contract.names import workspace_name
from teamlore.contract.views import Workspace
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.store.database import lock_installation, mark_for_scrub
from teamlore.store.events import EventKind, Journal
from teamlore.store.ids import new_id
from teamlore.store.tables import people, workspaces
from teamlore.times import to_datetime

_ID = re.compile(r"wsp_[a-z2-7]{16}")


def is_workspace_id(text: str) -> bool:
    """Whether the text is shaped like an id. No name may be."""
    return _ID.fullmatch(text) is not None


def administrator_of(workspace_id: str) -> Trusted:
    """The identity of whoever owns the store's file."""
    return Trusted(workspace_id, member_id("person", ADMINISTRATOR))


def find_workspace(connection: Connection, workspace: str) -> Workspace | None:
    """The workspace with this id or name."""
    named = or_(workspaces.c.id == workspace, workspaces.c.name_key == fold_name(workspace))
    row = connection.execute(select(workspaces).where(named)).first()
    return None if row is None else _view(row)


def list_workspaces(connection: Connection) -> list[Workspace]:
    """Every workspace, by name."""
    return [_view(row) for row in connection.execute(select(workspaces).order_by(workspaces.c.name_key))]


def create_workspace(connection: Connection, name: str, origin_id: str, now: int) -> Workspace:
    """Make a workspace, with the local administrator and the operators in it."""
    lock_installation(connection)
    name = _free_name(connection, name, None)
    id = new_id("wsp")
    connection.execute(
        insert(workspaces).values(
            id=id, name=name, name_key=fold_name(name), created_at=now, last_event=0, last_vector=0
        )
    )
    person = administrator_of(id).member_id
    insert_member(connection, id, person, "person", ADMINISTRATOR, ADMIN, now)
    journal = Journal(connection, id, 0, origin_id, now)
    journal.log(EventKind.WORKSPACE_CREATED, person, id)
    journal.log(EventKind.MEMBER_ADDED, person, person, {"kind": "person", "role": ADMIN, "grants": ""})
    for email in connection.scalars(select(people.c.email).where(people.c.operator)).all():
        give_role(connection, journal, id, email, ADMIN, actor_id=person, now=now)
    journal.flush()
    return Workspace(workspace_id=id, name=name, created_at=to_datetime(now))


def rename_workspace(context: WriteContext, name: str) -> Workspace:
    """Give the caller's workspace another name. Its id stays."""
    id = context.workspace_id
    name = _free_name(context.connection, name, id)
    context.connection.execute(
        update(workspaces).where(workspaces.c.id == id).values(name=name, name_key=fold_name(name))
    )
    context.log(EventKind.WORKSPACE_RENAMED, id)
    return Workspace(workspace_id=id, name=name, created_at=to_datetime(context.caller.workspace_created_at))


def delete_workspace(context: WriteContext) -> None:
    """Erase the caller's workspace and all that is in it."""
    context.connection.execute(delete(workspaces).where(workspaces.c.id == context.workspace_id))
    mark_for_scrub(context.connection)


def _free_name(connection: Connection, name: str, own_id: str | None) -> str:
    name = workspace_name(name)
    holder = find_workspace(connection, name)
    if is_workspace_id(name) or (holder is not None and holder.workspace_id != own_id):
        raise TeamloreError(ErrorCode.VALIDATION, f"The workspace name {name} is taken. Choose another.")
    return name


def _view(row: Row[Any]) -> Workspace:
    return Workspace(workspace_id=row.id, name=row.name, created_at=to_datetime(row.created_at))
