"""A workspace's write lock, which is its row. On SQLite a write already has the whole store."""

from sqlalchemy import Connection, bindparam, select

from teamlore.store.database import Database
from teamlore.store.tables import workspaces

_LOCK = select(workspaces.c.last_event).where(workspaces.c.id == bindparam("workspace")).with_for_update()


def lock_workspace(connection: Connection, workspace_id: str) -> int | None:
    """Queue behind its other writers. Returns its last event's number, or None if it is gone."""
    last_event: int | None = connection.scalar(_LOCK, {"workspace": workspace_id})
    return last_event


def wait_for_workspace(database: Database, workspace_id: str, patience: float) -> None:
    """Sit out a long write, such as an import, before taking the installation's lock, which sign-ins need."""
    with database.write(patience, workspace_id) as (connection, _):
        lock_workspace(connection, workspace_id)
