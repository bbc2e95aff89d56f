"""What PostgreSQL's errors mean to whoever runs the store. Their own text can quote rows, so none is kept."""

import re

import psycopg
from sqlalchemy.engine import ExceptionContext

_UNREACHABLE = "PostgreSQL cannot be reached. Check that it is running, and TEAMLORE_DATABASE_URL"
_LOST = (
    "the connection to PostgreSQL was lost. Try again. "
    "A write may have been saved, so repeat it with the same idempotency key"
)
_STARTING = "PostgreSQL is starting, recovering or shutting down. Try again shortly"
_TOO_MANY = "PostgreSQL has too many connections. Raise max_connections, or run fewer processes"
_SIGN_IN = "PostgreSQL refused the user name or password. Check them in TEAMLORE_DATABASE_URL"
_READ_ONLY = "it is read-only, as a standby is. Point TEAMLORE_DATABASE_URL at the primary"
_COLLIDED = "this transaction collided with another and changed nothing. Try again"
_DAMAGED = "PostgreSQL reports damaged data. See its log, and restore a backup"

# libpq gives a failed connection no SQLSTATE, only words. In another language they get the general cause.
_REFUSALS = (
    (("password", "authentication failed"), _SIGN_IN),
    (("pg_hba.conf",), "PostgreSQL does not admit this user from this machine. See its pg_hba.conf"),
    (("too many", "connection slots"), _TOO_MANY),
    (("the database system is",), _STARTING),
    (('role "',), _SIGN_IN),
    (("permission denied for database",), "this user may not connect to the database. Grant it CONNECT"),
    (("certificate", "support ssl", "ssl error"), "TLS could not be set up. Check sslmode and certificates"),
    (("does not exist",), "the database does not exist. Create it, or correct TEAMLORE_DATABASE_URL"),
    (("read-only", "hot standby"), _READ_ONLY),
    (("timeout expired",), "PostgreSQL did not answer in time. Check that it is running, and the network"),
    (("resolve host", "translate host"), "its host name is not known. Check TEAMLORE_DATABASE_URL"),
    (("invalid",), "an option of the connection is not valid. Check TEAMLORE_DATABASE_URL"),
)
READ_ONLY = "25006"
# By SQLSTATE, or by its class.
_CAUSES = {
    "08": _LOST,
    READ_ONLY: _READ_ONLY,
    "25P03": "PostgreSQL ended a write that had stalled. Try again",
    "3F000": "its search_path names no schema that this user may use. Create one, or grant USAGE on it",
    "40": _COLLIDED,
    "42501": "this user lacks a privilege. Make it the owner of the database and of Teamlore's tables",
    "53": "PostgreSQL is short of memory or another resource. See its log",
    "53100": "PostgreSQL's disk is full. Free some space and try again",
    "53300": _TOO_MANY,
    "54": "the request is past one of PostgreSQL's limits. If it is a question, make it narrower",
    "55P03": "another process has kept it locked for too long, perhaps with a large import. Try again",
    "57": _LOST,
    "57014": "PostgreSQL cancelled a statement. Check its statement_timeout, and try again",
    "58": "PostgreSQL's disk refused a read or write. See its log",
    "XX001": _DAMAGED,
    "XX002": _DAMAGED,
}
_NO_EXTENSION = (
    "PostgreSQL lacks the pgvector extension. Install it on the database's machine, "
    "and as a superuser run in this database: CREATE EXTENSION vector"
)
_EXTENSION_DENIED = (
    "this user may not add the pgvector extension. "
    "As a superuser, run in this database: CREATE EXTENSION vector"
)


class UnusableError(Exception):
    """No usable connection could be made. The message is the cause and the next step."""


def refusal(error: psycopg.Error) -> UnusableError:
    """Why a connection failed."""
    # Without the names in quotes, which could hold any of the phrases.
    said = re.sub(r'"[^"\n]*"', '""', str(error).lower())
    causes = (cause for phrases, cause in _REFUSALS if any(phrase in said for phrase in phrases))
    return UnusableError(next(causes, _UNREACHABLE))


def explain(error: BaseException) -> str | None:
    """As `Backend.explain`."""
    if isinstance(error, UnusableError):
        return str(error)
    if not isinstance(error, psycopg.Error):
        return None
    state = error.sqlstate
    if state is None:
        return _LOST if isinstance(error, psycopg.OperationalError) else None
    if error.diag.source_file == "extension.c" and state in ("0A000", "58P01", "42501"):
        return _EXTENSION_DENIED if state == "42501" else _NO_EXTENSION
    return _CAUSES.get(state) or _CAUSES.get(state[:2])


def withhold_text(error: psycopg.Error) -> None:
    """Put an error's code and place instead of its text, before anything can log it."""
    if error.sqlstate is not None:
        names = filter(None, (error.diag.table_name, error.diag.column_name, error.diag.constraint_name))
        error.args = (" ".join([f"SQLSTATE {error.sqlstate}", *names]) + ". PostgreSQL's log has the rest.",)


def censor(context: ExceptionContext) -> None:
    """`withhold_text`, also for SQLAlchemy's copy of the error."""
    error = context.original_exception
    if isinstance(error, psycopg.Error) and error.sqlstate is not None:
        withhold_text(error)
        if context.sqlalchemy_exception is not None:
            context.sqlalchemy_exception.args = (f"({type(error).__name__}) {error.args[0]}",)
