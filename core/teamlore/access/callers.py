"""Who is calling. It is read again in every transaction, so a revocation holds from the next call."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, or_, select

from teamlore.access.keys import key_hash
from teamlore.access.sessions import signed_in
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name, refers_to
from teamlore.store.tables import members, workspaces

_CALLER = select(
    members,
    workspaces.c.name.label("workspace_name"),
    workspaces.c.created_at.label("workspace_created_at"),
    workspaces.c.last_event,
    workspaces.c.last_vector,
    workspaces.c.epoch,
).join_from(members, workspaces)
_BY_KEY = _CALLER.where(members.c.key_hash == bindparam("key_hash"))
_BY_ID = _CALLER.where(members.c.workspace_id == bindparam("workspace"), members.c.id == bindparam("member"))
_BY_EMAIL = _CALLER.where(
    or_(workspaces.c.id == bindparam("workspace"), workspaces.c.name_key == bindparam("workspace_key")),
    members.c.name_key == bindparam("email_key"),
    members.c.kind == "person",
    members.c.role.is_not(None),
)


@dataclass(frozen=True, slots=True)
class Key:
    """An agent that shows its key. `workspace_id`, once known, saves each write a look for it."""

    secret: str
    workspace_id: str | None = None

    def __repr__(self) -> str:
        return "Key(...)"


@dataclass(frozen=True, slots=True)
class Trusted:
    """A member who needs no key, because the process can open the store's file anyway."""

    workspace_id: str
    member_id: str


@dataclass(frozen=True, slots=True)
class SignedIn:
    """A person who shows a session's token, in the workspace with this id or name."""

    token: str
    workspace: str

    def __repr__(self) -> str:
        return f"SignedIn(..., {self.workspace!r})"


Identity = Key | SignedIn | Trusted


@dataclass(frozen=True, slots=True)
class Caller:
    """A member, and its workspace as this transaction found it."""

    id: str
    name: str
    kind: str
    role: str
    grants: tuple[str, ...]
    workspace_id: str
    workspace_name: str
    workspace_created_at: int
    last_event: int
    last_vector: int
    epoch: int

    def is_in(self, workspace: str) -> bool:
        """Whether that id or name is the caller's workspace."""
        return refers_to(workspace, self.workspace_id, self.workspace_name)


def authenticate(connection: Connection, identity: Identity, now: int) -> Caller:
    """The caller, or the reason that there is none."""
    values: dict[str, Any]
    if isinstance(identity, Key):
        statement, values = _BY_KEY, {"key_hash": key_hash(identity.secret)}
    elif isinstance(identity, SignedIn):
        statement, workspace = _BY_EMAIL, identity.workspace
        email_key = signed_in(connection, identity.token, now).email_key
        if not workspace.isprintable():
            raise no_such_workspace()
        values = {"workspace": workspace, "workspace_key": fold_name(workspace), "email_key": email_key}
    else:
        statement, values = _BY_ID, {"workspace": identity.workspace_id, "member": identity.member_id}
    row = connection.execute(statement, values).first()
    if row is None:
        if not isinstance(identity, Key):
            raise no_such_workspace()
        raise TeamloreError(
            ErrorCode.UNAUTHENTICATED,
            "This key is not known, or was rotated. Check TEAMLORE_API_KEY, "
            "or get a new key with: teamlore agent rotate NAME",
        )
    if row.revoked_at is not None:
        raise revoked(row.name)
    return _caller(row)


def pinned(identity: Identity, caller: Caller) -> Identity:
    """The identity with its workspace's id, which unlike a name cannot pass to another."""
    if isinstance(identity, SignedIn):
        return SignedIn(identity.token, caller.workspace_id)
    return Key(identity.secret, caller.workspace_id) if isinstance(identity, Key) else identity


def _caller(row: Row[Any]) -> Caller:
    return Caller(
        row.id,
        row.name,
        row.kind,
        row.role,
        tuple(row.grants.split()),
        row.workspace_id,
        row.workspace_name,
        row.workspace_created_at,
        row.last_event,
        row.last_vector,
        row.epoch,
    )


def revoked(name: str) -> TeamloreError:
    """The refusal for a revoked agent."""
    return TeamloreError(
        ErrorCode.REVOKED,
        f"The agent {name} was revoked, which is final. An administrator can create one with another name.",
    )


def no_such_workspace() -> TeamloreError:
    """One answer for a workspace that is missing and for one that is somebody else's."""
    return TeamloreError(
        ErrorCode.NOT_FOUND,
        "You have no workspace with that name or id. Leave it out to use your own, "
        "or see: teamlore workspace list",
    )
