"""Opening a store, and the one place where its transactions begin and end."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import Connection, Engine, Insert, Table, TextClause, delete, select, text
from sqlalchemy.exc import DBAPIError

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store import schema
from teamlore.store.backend import backend_for
from teamlore.store.ids import new_id
from teamlore.store.store_keys import StoreKey
from teamlore.store.tables import store_facts
from teamlore.store.turns import BusyError, Turns

PATIENCE = 45.0
"""Seconds that a write waits for others, such as a large import. MCP clients give up after a minute."""
BRIEFLY = 0.25
"""The patience of a write that a read would like to make, but can do without."""
_SCRUB_PATIENCE = 15.0
_SCRUB_AGAIN_AFTER = 5.0

_ORIGIN = "origin"
_SCRUB_DUE = "scrub_due"
_REWOUND = "rewound"
_LOST_CHANGES = (
    "It has lost changes that it once held: its files were damaged, or an older copy was put in its place. "
    "Check its latest records, and bring a later backup back with: teamlore restore FILE"
)
_ORIGIN_FACT = select(store_facts.c.value).where(store_facts.c.name == _ORIGIN)
# Both databases spell it so. Deleting and inserting would fail when two writers did it at once.
_SET_FACT = text(
    "INSERT INTO store_facts (name, value) VALUES (:name, :value) "
    "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
)

# Alembic keeps a running migration in module globals.
_opening = threading.Lock()
_log = logging.getLogger(__name__)

T = TypeVar("T")


class RollBack(Exception):  # noqa: N818
    """Raise it in a write, and suppress it outside, to end a dry run without a commit."""


class Database:
    """An open store, migrated to this release. Threads may share it.

    An encrypted SQLite store finds its own key. Give `key` to make a new one, or to spare the search.
    """

    def __init__(self, url: str, key: StoreKey | None = None) -> None:
        self._scrub_again_at: float | None = None
        with _opening:
            # A process that starts during a conversion waits for the old file, and must open the new one.
            if not self._open(url, key, may_be_replaced=True):
                self._open(url, key, may_be_replaced=False)
        # Finishes a forget that a crash or a full disk interrupted.
        self.scrub(BRIEFLY)

    def _open(self, url: str, key: StoreKey | None, *, may_be_replaced: bool) -> bool:
        try:
            self._backend = backend_for(url, key)
        except OSError as error:
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"The store cannot be made at {error.filename}: {error.strerror}. "
                "Set TEAMLORE_HOME to a folder that you can write.",
            ) from error
        self.where = self._backend.where
        self._turns = Turns(self._backend.connections, one_writer=self._backend.one_writer)
        self._state = select(
            schema.REVISION.scalar_subquery(), _ORIGIN_FACT.scalar_subquery(), self._backend.identity()
        )
        try:
            self._migrate()
        except BaseException as error:
            self.close()
            if may_be_replaced and isinstance(error, TeamloreError) and self._backend.was_replaced():
                return False
            raise
        return True

    def _migrate(self) -> None:
        with self.read() as connection:
            current = schema.is_current(connection, self.where)
        with self._translated():
            self._backend.prepare()
        if not current:
            with self._locked(PATIENCE) as connection:
                self._backend.lock_schema(connection)
                # Another process may have migrated while this one waited for the lock.
                if not schema.is_current(connection, self.where):
                    _log.info("Bringing the store's schema up to date")
                    schema.upgrade(connection)
        with self.read() as connection:
            if self._backend.was_rewound(connection):
                _log.warning("The store at %s: %s", self.where, _LOST_CHANGES)

    def close(self) -> None:
        """Release the connections."""
        self._backend.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment of the store, and never waits for writers."""
        with self._translated(), self._turns.to_read(), self._begun(self._backend.begin_read) as connection:
            yield connection

    @contextmanager
    def write(
        self, patience: float = PATIENCE, workspace_id: str | None = None
    ) -> Iterator[tuple[Connection, str]]:
        """A transaction, durable once the block ends, and the store's id for the events it logs.

        The caller must still lock what it changes. If it names the workspace that it will lock, it waits
        for this process's other writes to that one without holding a connection.
        """
        with self._locked(patience, workspace_id) as connection:
            yield connection, self._origin_id(connection, patience)
            follow_up = self._backend.follow_up(connection)
        follow_up()

    @contextmanager
    def halted(self) -> Iterator[Connection]:
        """A transaction that only reads, while SQLite's writers wait. It touches no file when it ends."""
        with self._locked(PATIENCE) as connection:
            yield connection
            connection.rollback()

    def _origin_id(self, connection: Connection, patience: float) -> str:
        """A copy or a restored backup takes a new id, so that no two events are numbered alike."""
        if origin_id := self._valid_origin(connection)[1]:
            return origin_id
        lock_installation(connection)
        # Another writer may have given it one while this one waited.
        identity, origin_id = self._valid_origin(connection)
        if origin_id is None:
            origin_id = new_id("sto")
            _set_fact(connection, _ORIGIN, f"{identity} {origin_id}")
            # This write ends the evidence, so it is kept for `problems`.
            if self._backend.was_rewound(connection):
                _set_fact(connection, _REWOUND, origin_id)
        if self._backend.one_writer:
            return origin_id
        # Committed by itself, or every workspace would wait for the rest of this write.
        connection.exec_driver_sql("COMMIT")
        self._backend.begin_write(connection, patience)
        return self._origin_id(connection, patience)

    def _valid_origin(self, connection: Connection) -> tuple[str, str | None]:
        revision, origin, identity = connection.execute(self._state).one()
        schema.refuse_newer(revision, self.where)
        given_to, _, origin_id = (origin or "").partition(" ")
        valid = given_to == identity and not self._backend.was_rewound(connection)
        return identity, origin_id if valid else None

    @contextmanager
    def _locked(self, patience: float, workspace_id: str | None = None) -> Iterator[Connection]:
        with (
            self._translated(),
            self._turns.to_write(patience, workspace_id) as left,
            self._begun(lambda connection: self._backend.begin_write(connection, left)) as connection,
        ):
            yield connection

    @contextmanager
    def _begun(self, begin: Callable[[Connection], None]) -> Iterator[Connection]:
        with self._backend.engine.connect() as connection:
            transaction = connection.begin()
            try:
                begin(connection)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                # It died while it lay in the pool, as after a restart. Nothing was done on it yet.
                transaction.rollback()
                transaction = connection.begin()
                begin(connection)
            with transaction:
                yield connection

    def scrub(self, patience: float | None = None) -> bool:
        """Clear the files of erased content, if `mark_for_scrub` asked for it. False if still due."""
        done = self._scrub(patience or _SCRUB_PATIENCE)
        self._scrub_again_at = None if done else time.monotonic() + _SCRUB_AGAIN_AFTER
        return done

    def retry_scrub(self) -> None:
        """Try again, now and then, a scrub that this process could not finish."""
        if self._scrub_again_at is not None and time.monotonic() >= self._scrub_again_at:
            self.scrub(BRIEFLY)

    def _scrub(self, patience: float) -> bool:
        if not _can_scrub(self._backend.engine):
            return True
        due = store_facts.c.name == _SCRUB_DUE
        try:
            with self.read() as connection:
                ticket = connection.scalar(select(store_facts.c.value).where(due))
            if ticket is None:
                return True
            with self._translated(), self._turns.to_write(PATIENCE, None):
                if not self._backend.scrub(patience):
                    return False
            with self.write(patience) as (connection, _):
                # A forget that committed meanwhile has another ticket, and keeps it.
                connection.execute(delete(store_facts).where(due, store_facts.c.value == ticket))
        except TeamloreError as error:
            _log.warning("Forgotten content may still be in the store's files: %s", error)
            return False
        return True

    def probe(self, patience: float = PATIENCE) -> None:
        """Make a real, durable write, and raise if that fails."""
        with self.write(patience) as (connection, _):
            _set_fact(connection, "probe", new_id("probe"))

    def problems(self) -> list[str]:
        """What is wrong with the store, after a real write and the engine's integrity check.

        A loss is reported once, since nothing may be left to mend it with.
        """
        self.probe()
        with self.read() as connection:
            found = self._backend.problems(connection)
        with self.write() as (connection, _):
            if connection.execute(delete(store_facts).filter_by(name=_REWOUND)).rowcount:
                found.append(_LOST_CHANGES)
        return found if self.scrub() else [*found, "Forgotten content is still in the store's files."]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except TeamloreError:
            raise
        except BusyError as error:
            raise self._unavailable(str(error)) from None
        except Exception as error:
            cause = self._backend.explain(error.orig or error if isinstance(error, DBAPIError) else error)
            if cause is None:
                raise
            raise self._unavailable(cause) from error

    def _unavailable(self, cause: str) -> TeamloreError:
        return TeamloreError(ErrorCode.UNAVAILABLE, f"The store at {self.where} is unavailable: {cause}.")


def lock_installation(connection: Connection) -> None:
    """Queue behind others who change what no one workspace owns. Take it before any workspace's lock."""
    connection.execute(schema.REVISION.with_for_update())


def mark_for_scrub(connection: Connection) -> None:
    """Call it in a transaction that erases content, and `Database.scrub` after the commit."""
    if _can_scrub(connection.engine):
        _set_fact(connection, _SCRUB_DUE, new_id("scrub"))


def _can_scrub(engine: Engine) -> bool:
    """PostgreSQL cannot, and there the ticket's row would make all workspaces' forgets take turns."""
    return engine.dialect.name == "sqlite"


def inserted(connection: Connection, statement: Insert, row: Mapping[str, object]) -> int:
    """Insert one row, and return the key that it was given."""
    key = connection.execute(statement, row).inserted_primary_key
    assert key is not None
    return int(key[0])


def inserted_if_new(connection: Connection, table: Table, row: Mapping[str, object]) -> bool:
    """Insert one row unless its key is taken, even by a transaction that has yet to commit."""
    return connection.execute(_unless_taken(table, row), row).rowcount == 1


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """As `inserted_if_new`, for many rows with the same columns."""
    if rows:
        connection.execute(_unless_taken(table, rows[0]), rows)


def _unless_taken(table: Table, row: Mapping[str, object]) -> TextClause:
    names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
    return text(f"INSERT INTO {table.name} ({names}) VALUES ({values}) ON CONFLICT DO NOTHING")


def batches(values: Sequence[T], size: int = 1000) -> Iterator[Sequence[T]]:
    """Slices that are short enough for an IN clause on any backend."""
    for start in range(0, len(values), size):
        yield values[start : start + size]


def _set_fact(connection: Connection, name: str, value: str) -> None:
    connection.execute(_SET_FACT, {"name": name, "value": value})
