"""What a database engine must supply. Everything else is written once, in portable SQL."""

from typing import Protocol

from sqlalchemy import Connection, Engine

from teamlore.errors import ErrorCode, TeamloreError


class Backend(Protocol):
    """The parts of a store that differ between engines."""

    engine: Engine
    where: str
    """The store's place, for messages. It holds no password."""

    def prepare(self) -> None:
        """Set what the engine keeps between runs, once the store is known to be ours."""

    def identity(self) -> str:
        """A value that a copy of the store does not share."""

    def was_rewound(self, events: int) -> bool:
        """Whether the store once held more events than this, as when a backup was put in its place."""

    def reached(self, events: int) -> None:
        """Remember, outside the store, how many events it holds after a commit."""

    def begin_read(self, connection: Connection) -> None:
        """Start a transaction that sees one moment of the store."""

    def begin_write(self, connection: Connection, patience: float) -> None:
        """Start a transaction that writes, waiting at most `patience` seconds for other writers."""

    def scrub(self, patience: float) -> bool:
        """Remove what deleted rows left in the files. False if others kept the store busy."""

    def problems(self, connection: Connection) -> list[str]:
        """What the engine's own integrity check finds."""

    def explain(self, error: BaseException) -> str | None:
        """The cause and next step of a driver error, or None if the fault is ours and not the store's."""


def backend_for(url: str) -> Backend:
    """The backend that serves a database URL."""
    scheme, _, file = url.partition(":///")
    if scheme == "sqlite" and file not in ("", ":memory:") and "?" not in file:
        from teamlore.store.sqlite import SqliteBackend

        return SqliteBackend(file)
    if url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        from teamlore.store.postgres import PostgresBackend

        return PostgresBackend(url)
    raise TeamloreError(
        ErrorCode.VALIDATION,
        "TEAMLORE_DATABASE_URL must name a SQLite file, as sqlite:///path/to/teamlore.db, with no options, "
        "or a PostgreSQL database, as postgresql://user:password@host:5432/database. "
        "Unset it to use the default store.",
    )
