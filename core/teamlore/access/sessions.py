"""Signed-in browsers. A session is a row, so ending it holds at once on every replica."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select

from teamlore.access.keys import key_hash, new_token
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.tables import people, sessions
from teamlore.times import DAY

LIFETIME = 14 * DAY
CLOCK_SKEW = DAY
"""A session or link that began further ahead than this had a wrong clock, and would outlast its time."""

_PERSON = (
    select(people)
    .join_from(people, sessions)
    .where(sessions.c.token_hash == bindparam("token"), sessions.c.expires_at > bindparam("now"))
    .where(sessions.c.created_at <= bindparam("latest"))
)


def start_session(connection: Connection, email_key: str, now: int) -> str:
    """Returns the token, which is not stored."""
    connection.execute(delete(sessions).where(sessions.c.expires_at <= now))
    token = new_token()
    row = {"token_hash": key_hash(token), "created_at": now, "expires_at": now + LIFETIME}
    connection.execute(insert(sessions), {**row, "email_key": email_key})
    return token


def signed_in(connection: Connection, token: str, now: int) -> Row[Any]:
    """The account whose session this is."""
    values = {"token": key_hash(token), "now": now, "latest": now + CLOCK_SKEW}
    person = connection.execute(_PERSON, values).first()
    if person is None:
        raise TeamloreError(ErrorCode.UNAUTHENTICATED, "Your session has ended. Sign in again.")
    return person


def require_operator(connection: Connection, token: str, now: int, doing: str) -> None:
    """Refuse a session that is not an operator's."""
    if not signed_in(connection, token, now).operator:
        raise TeamloreError(ErrorCode.ACCESS_DENIED, f"Only the server's operators {doing}. Ask one of them.")


def end_session(connection: Connection, token: str) -> None:
    """Sign one browser out."""
    connection.execute(delete(sessions).where(sessions.c.token_hash == key_hash(token)))


def end_sessions(connection: Connection, email_key: str, *, keeping: str = "") -> None:
    """Sign a person out everywhere, except where the token is `keeping`."""
    others = sessions.c.token_hash != key_hash(keeping)
    connection.execute(delete(sessions).where(sessions.c.email_key == email_key, others))
