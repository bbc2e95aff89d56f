"""How a store knows that something in a backup was ended, and not simply never there.

Deleting a workspace or an account leaves no row. So whatever goes into a backup, or comes out of one, is
marked in the store by a digest. What is marked and missing was ended in that store.
"""

from typing import Any

from sqlalchemy import Connection, Row, insert, select

from teamlore.store.ids import digest
from teamlore.store.tables import people, store_facts, workspaces

_PREFIX = "backed_up "


def of_workspace(workspace_id: str) -> str:
    return _mark("workspace", workspace_id)


def of_account(person: Row[Any]) -> str:
    return _mark("account", person.email_key, person.created_at)


def of_credentials(person: Row[Any]) -> str:
    return _mark("credentials", person.email_key, person.password_hash, person.operator)


def _mark(*parts: object) -> str:
    return _PREFIX + digest(*parts).hex()


def present(connection: Connection) -> set[str]:
    """The marks for what the store has now."""
    accounts = connection.execute(select(people)).all()
    ids = connection.scalars(select(workspaces.c.id))
    return {*map(of_workspace, ids), *map(of_account, accounts), *map(of_credentials, accounts)}


def stored(connection: Connection) -> set[str]:
    """The marks that were written."""
    names = store_facts.c.name
    return set(connection.scalars(select(names).where(names.startswith(_PREFIX, autoescape=True))))


def known(connection: Connection) -> set[str]:
    """The marks for all that the store has, or is known to have had."""
    return present(connection) | stored(connection)


def write(connection: Connection, marks: set[str]) -> None:
    """Add those that are new. The caller holds the installation's lock."""
    if rows := [{"name": mark, "value": ""} for mark in sorted(marks - stored(connection))]:
        connection.execute(insert(store_facts), rows)
