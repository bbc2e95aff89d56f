"""One-time links, which are the only way to an account.

Teamlore sends no mail, so an address proves nothing. A place in a workspace therefore goes to whoever
holds the link, and never to an account just because it has the invited address.
"""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, delete, insert, select

from teamlore.access.keys import key_hash, new_token
from teamlore.access.sessions import CLOCK_SKEW
from teamlore.contract.views import Invitation
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.folding import fold_name
from teamlore.store.tables import invitations, people, workspaces
from teamlore.times import DAY, to_datetime

SETUP = "setup"
"""Makes the first account, an operator's. It is void once there is any account."""
JOIN = "join"
"""Gives a role in one workspace: to a new account, or to an existing one that shows its password."""
PASSWORD = "password"
"""Sets an account's password. Only the store's owner makes one, as it opens all of their workspaces."""

WELCOME_PATH = "/welcome/"
_LIFETIME = {SETUP: DAY, JOIN: 7 * DAY, PASSWORD: 7 * DAY}

_WITH_NAMES = (
    select(invitations, workspaces.c.name.label("workspace_name"), people.c.password_hash)
    .add_columns(people.c.email_key.is_not(None).label("has_account"))
    .outerjoin_from(invitations, workspaces)
    .outerjoin_from(invitations, people, people.c.email_key == invitations.c.email_key)
)


def issue(
    connection: Connection,
    purpose: str,
    site: str,
    now: int,
    *,
    email: str | None = None,
    workspace_id: str | None = None,
    role: str | None = None,
    invited_by: str | None = None,
) -> Invitation:
    """Make a link. It replaces that address's earlier one for the same thing."""
    connection.execute(delete(invitations).where(invitations.c.expires_at <= now))
    if email is not None:
        withdraw(connection, email, workspace_id)
    token = new_token()
    connection.execute(
        insert(invitations).values(
            token_hash=key_hash(token),
            purpose=purpose,
            email=email,
            email_key=email and fold_name(email),
            workspace_id=workspace_id,
            role=role,
            invited_by=invited_by,
            expires_at=now + _LIFETIME[purpose],
        )
    )
    return view(find(connection, token, now)).model_copy(update={"link": site + WELCOME_PATH + token})


def find(connection: Connection, token: str, now: int) -> Row[Any]:
    """The invitation, if it still holds, with what is known of its address's account."""
    this = (invitations.c.token_hash == key_hash(token), _holds_at(now))
    row = connection.execute(_WITH_NAMES.where(*this)).first()
    if row is None or (row.purpose == SETUP and anyone_has_an_account(connection)):
        raise TeamloreError(
            ErrorCode.NOT_FOUND,
            "This link was used already, has expired or was withdrawn. Sign in, or ask for a new one.",
        )
    return row


def _holds_at(now: int) -> ColumnElement[bool]:
    latest_end = {purpose: now + CLOCK_SKEW + lifetime for purpose, lifetime in _LIFETIME.items()}
    return invitations.c.expires_at.between(now + 1, case(latest_end, value=invitations.c.purpose))


def anyone_has_an_account(connection: Connection) -> bool:
    """False until the server has been set up."""
    return connection.scalar(select(people.c.email_key).limit(1)) is not None


def pending(connection: Connection, workspace_id: str, now: int) -> list[Invitation]:
    """A workspace's invitations that nobody has used yet."""
    waiting = (invitations.c.workspace_id == workspace_id, _holds_at(now))
    rows = connection.execute(_WITH_NAMES.where(*waiting).order_by(invitations.c.expires_at))
    return [view(row) for row in rows]


def withdraw(connection: Connection, email: str, workspace_id: str | None) -> bool:
    """Void an address's link to a workspace or, with none, its password link. False if it had none."""
    place = invitations.c.workspace_id == workspace_id
    return _void(connection, invitations.c.email_key == fold_name(email), place)


def withdraw_all(connection: Connection, email: str) -> None:
    """Void every link for an address."""
    _void(connection, invitations.c.email_key == fold_name(email))


def withdraw_made_by(connection: Connection, email: str, workspace_id: str) -> None:
    """A former administrator must not come back through a link that they kept."""
    place = invitations.c.workspace_id == workspace_id
    _void(connection, invitations.c.invited_by == fold_name(email), place)


def use_up(connection: Connection, invitation: Row[Any]) -> None:
    """Void a link that was followed. Each start of the server may have printed a setup link of its own."""
    _void(connection, (invitations.c.token_hash == invitation.token_hash) | (invitations.c.purpose == SETUP))


def view(row: Row[Any]) -> Invitation:
    """It does not say whether the address has an account, which is not the inviter's business."""
    return Invitation(
        purpose=row.purpose,
        email=row.email,
        workspace_name=row.workspace_name,
        role=row.role,
        expires_at=to_datetime(row.expires_at),
    )


def _void(connection: Connection, *which: ColumnElement[bool]) -> bool:
    return connection.execute(delete(invitations).where(*which)).rowcount > 0
