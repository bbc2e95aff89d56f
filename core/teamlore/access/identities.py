"""Whom the settings of a process on the store's own machine stand for."""

import logging

from teamlore.access.callers import Identity, Key, Trusted, no_such_workspace, pinned
from teamlore.access.context import reading, writing
from teamlore.access.members import create_agent, find_member
from teamlore.access.roles import LEAD
from teamlore.access.workspaces import (
    administrator_of,
    create_workspace,
    find_workspace,
    is_workspace_id,
    list_workspaces,
)
from teamlore.contract.names import agent_name, workspace_name
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.settings import DEFAULT_WORKSPACE, Settings
from teamlore.store.database import Database, lock_installation
from teamlore.times import Clock, to_micros

_log = logging.getLogger(__name__)


def local_identity(database: Database, settings: Settings, clock: Clock) -> Identity:
    """The key's agent; else the named agent, made on first use; else the administrator."""
    if settings.api_key:
        key = Key(settings.api_key)
        with reading(database, key, clock) as context:
            if settings.workspace and not context.caller.is_in(settings.workspace):
                raise no_such_workspace()
            if settings.agent and fold_name(settings.agent) != fold_name(context.caller.name):
                _log.warning("The key decides who calls: %s, not %a.", context.caller.name, settings.agent)
            return pinned(key, context.caller)
    name = agent_name(settings.agent) if settings.agent else None
    administrator = administrator_of(_workspace_id(database, settings.workspace or DEFAULT_WORKSPACE, clock))
    return _agent(database, administrator, name, clock) if name else administrator


def require_owner(settings: Settings, doing: str, otherwise: str = "") -> None:
    """Refuse a process that is configured as an agent. It is a courtesy: the store's file is the barrier."""
    for name in ("api_url", "api_key", "agent"):
        if getattr(settings, name):
            raise TeamloreError(
                ErrorCode.ACCESS_DENIED,
                f"Only people {doing}. TEAMLORE_{name.upper()} "
                f"(or {name} in the config file) makes this process an agent. "
                f"Unset it on the store's own machine{otherwise}.",
            )


def _workspace_id(database: Database, workspace: str, clock: Clock) -> str:
    workspace = workspace_name(workspace)
    with database.read() as connection:
        found = find_workspace(connection, workspace)
    if found is None:
        if is_workspace_id(workspace):
            raise no_such_workspace()
        with database.write() as (connection, origin_id):
            lock_installation(connection)
            # Looked for again, as processes that start together all find it missing.
            if (found := find_workspace(connection, workspace)) is None:
                if others := [other.name for other in list_workspaces(connection)[:5]]:
                    _log.warning("Made a new workspace, %s. Others: %s.", workspace, ", ".join(others))
                found = create_workspace(connection, workspace, origin_id, to_micros(clock()))
    return found.workspace_id


def _agent(database: Database, administrator: Trusted, name: str, clock: Clock) -> Trusted:
    workspace_id = administrator.workspace_id
    with database.read() as connection:
        member = find_member(connection, workspace_id, name)
    if member is None or member.role is None:
        with writing(database, administrator, clock) as context:
            member = find_member(context.connection, workspace_id, name)
            if member is None or member.role is None:
                return Trusted(workspace_id, create_agent(context, name, LEAD, (), keyed=False).agent_id)
    if member.kind != "agent":
        raise TeamloreError(ErrorCode.VALIDATION, f"{name} is a person's name here. Give the agent another.")
    return Trusted(workspace_id, member.id)
