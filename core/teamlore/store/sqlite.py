"""SQLite in WAL mode, shared by the processes of one machine."""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import cast

from sqlalchemy import ColumnElement, Connection, QueuePool, literal

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.ids import digest
from teamlore.store.sqlite_drivers import connect, engine_for, key_of, library_for, primary_code
from teamlore.store.sqlite_files import conversion_draft, remove_with_companions, with_companions
from teamlore.store.store_keys import StoreKey

_READ_PATIENCE = 30.0
_EVENTS = "SELECT coalesce(sum(last_event), 0) FROM workspaces"
_DAMAGED = "it is damaged or is not a database. Bring a backup back with: teamlore restore FILE"
_UNWRITABLE = "it cannot be written. Check the permissions of the file and its folder, then start again"
_BUSY = "another process has kept it locked for too long, perhaps with a large import. Try again"
_CAUSES = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_PROTOCOL: _BUSY,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_PERM: _UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check the path and its permissions",
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. Check its free space and health",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteBackend:
    """The `Backend` for one file. Without a `key`, the file says whether it needs one."""

    one_writer = True
    connections: int | None = None

    def __init__(self, file: str, key: StoreKey | None = None) -> None:
        self._path = Path(file)
        self._mark = self._path.with_name(f"{self._path.name}-mark")
        self.where = file
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Only if it is new: closing any handle to the file would drop this process's locks on it.
        with suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)
            self._mark.unlink(missing_ok=True)
        _make_companions_writable(self._path)
        self._inode = self._path.stat().st_ino
        self._identity = digest(f"{self._inode}:{self._path.resolve()}").hex()
        self._key = key or key_of(self._path)
        # The connection that was used last has the most pages and statements in its caches.
        self.engine = engine_for(
            self._key, creator=self._connect, poolclass=QueuePool, max_overflow=-1, pool_use_lifo=True
        )

    def _connect(self) -> sqlite3.Connection:
        # A file that took this one's place may have another key, and would seem damaged.
        self._check_file()
        driver = connect(
            self._path, self._key, timeout=_READ_PATIENCE, isolation_level=None, check_same_thread=False
        )
        try:
            # FULL syncs the log at every commit, so a confirmed write also survives a power cut.
            for pragma in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON"):
                driver.execute(f"PRAGMA {pragma}")
        except BaseException:
            driver.close()
            raise
        return driver

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            # SQLite does not wait for this lock by itself, and processes that start together race for it.
            for last in _attempts(_READ_PATIENCE):
                try:
                    _driver(connection).execute("PRAGMA journal_mode=WAL").fetchall()
                    break
                except library_for(self._key).OperationalError as error:
                    if last or primary_code(error) != sqlite3.SQLITE_BUSY:
                        raise
            if self._key:
                # A decryption that was killed left plaintext. None can be running once this has read.
                _driver(connection).execute("PRAGMA schema_version").fetchall()
                self._check_file()
                with suppress(OSError):
                    remove_with_companions(conversion_draft(self._path.resolve()))
        self._check_file()

    def was_replaced(self) -> bool:
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def identity(self) -> ColumnElement[str]:
        return literal(self._identity)

    def was_rewound(self, connection: Connection) -> bool:
        # The mark first: a read begins with its first query, and must not be older than the mark.
        return self._marked() > _events(connection)

    def follow_up(self, connection: Connection) -> Callable[[], None]:
        # A fall on purpose is marked before its commit, or a crash just after it would look like a loss.
        if (events := _events(connection)) < self._marked():
            self._reached(events)
        return partial(self._reached, events)

    def _marked(self) -> int:
        with suppress(OSError, ValueError):
            return int(self._mark.read_bytes())
        return 0

    def _reached(self, events: int) -> None:
        # In place and at a fixed width, so that a reader never finds it empty. Losing it loses no data.
        with suppress(OSError), os.fdopen(os.open(self._mark, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(b"%020d" % events)

    def begin_read(self, connection: Connection) -> None:
        self._check_file()
        _driver(connection).execute("BEGIN")

    def begin_write(self, connection: Connection, patience: float) -> None:
        self._check_file()
        # IMMEDIATE takes the lock first. A transaction that read and then wrote would fail, not wait.
        with _waiting(connection, patience) as driver:
            driver.execute("BEGIN IMMEDIATE")
        # Whoever held the lock may have been replacing the file.
        self._check_file()

    def lock_schema(self, connection: Connection) -> None:
        """Every write is the only one."""

    def _check_file(self) -> None:
        """Writes to a deleted file succeed and are lost, so the path must still lead to ours."""
        if self.was_replaced():
            raise TeamloreError(
                ErrorCode.UNAVAILABLE,
                f"The store at {self.where} was removed or replaced while in use. "
                "Put it back, or restart this process.",
            )

    def scrub(self, patience: float) -> bool:
        # secure_delete blanks a deleted row, but not the stale copies left where pages were rebalanced.
        # Rebuilding the file drops those, and emptying the log drops the old pages.
        with self.engine.connect() as connection:
            # Asked first, because while a reader pins the log each rebuild would add a whole copy to it.
            if not _empty_log(connection, patience):
                return False
            with _waiting(connection, patience) as driver:
                driver.execute("VACUUM")
            return _empty_log(connection, patience)

    def problems(self, connection: Connection) -> list[str]:
        driver = _driver(connection)
        found = [line for (line,) in driver.execute("PRAGMA quick_check(5)") if line != "ok"]
        # SQLite checks no page's content, and the last page of a long text is nothing else.
        if not found and any("\0" in text for (text,) in driver.execute("SELECT text FROM contents")):
            found = ["A record's text was overwritten"]
        return [f"{' '.join(' '.join(found).split())}. So {_DAMAGED}"] if found else []

    def explain(self, error: BaseException) -> str | None:
        return _DAMAGED if _is_garbled(error) else _CAUSES.get(primary_code(error))


def _is_garbled(error: BaseException) -> bool:
    """The driver gives no code when a row, or SQLite's complaint about the schema, is not UTF-8."""
    if isinstance(error, UnicodeDecodeError):
        return error.object.startswith(b"malformed database schema")
    return str(error).startswith("Could not decode to UTF-8")


def _make_companions_writable(file: Path) -> None:
    """Those that SQLite made while the file was read-only have that mode, and would keep the store so."""
    for companion in with_companions(file)[1:]:
        with suppress(OSError):
            if not companion.stat().st_mode & stat.S_IWUSR:
                companion.chmod(stat.S_IMODE(file.stat().st_mode))


def _events(connection: Connection) -> int:
    return int(_driver(connection).execute(_EVENTS).fetchone()[0])


def _empty_log(connection: Connection, patience: float) -> bool:
    for _ in _attempts(patience):
        # A waiting checkpoint holds writers up, so it waits briefly and often.
        with _waiting(connection, min(patience, 0.25)) as driver:
            busy, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if not busy:
            return True
    return False


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


@contextmanager
def _waiting(connection: Connection, patience: float) -> Iterator[sqlite3.Connection]:
    driver = _driver(connection)
    driver.execute(f"PRAGMA busy_timeout={int(patience * 1000)}")
    try:
        yield driver
    finally:
        driver.execute(f"PRAGMA busy_timeout={int(_READ_PATIENCE * 1000)}")


def _attempts(patience: float) -> Iterator[bool]:
    """Yields whether this is the last attempt, with a short pause between attempts."""
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        yield False
        time.sleep(0.02)
    yield True
