"""A workspace's write lock, which is its row. On SQLite a write already has the whole store."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from teamlore.store.database import Database
from teamlore.store.tables import workspaces

_LOCK = select(workspaces).where(workspaces.c.id == bindparam("workspace")).with_for_update()


def lock_workspace(connection: Connection, workspace_id: str) -> Row[Any] | None:
    """Queue behind its other writers. Returns its row, or None if it is gone."""
    return connection.execute(_LOCK, {"workspace": workspace_id}).first()


def wait_for_workspace(database: Database, workspace_id: str, patience: float) -> None:
    """Sit out a long write, such as an import, before taking the installation's lock, which sign-ins need."""
    with database.write(patience, workspace_id) as (connection, _):
        lock_workspace(connection, workspace_id)
