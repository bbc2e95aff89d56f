"""A store from outside: read with the database's own driver, and never through the product."""

import fcntl
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg

from faults.processes import Process

BACKENDS = ("sqlite", "postgresql")
_FLOCK = "hhqqi4x"
_WRITE_LOCK_BYTE = 120
"""Of the -shm file, which SQLite locks for as long as a write transaction lasts."""


class Store:
    """A SQLite store. `settings` are the variables of every process that is started on it."""

    backend = "sqlite"

    def __init__(self, home: Path) -> None:
        self.home, self.file = home, home / "teamlore.db"
        self.url = f"sqlite:///{self.file}"
        self.settings = {"TEAMLORE_HOME": str(home)}

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(f"{self.file.as_uri()}?mode=ro", uri=True, timeout=60)) as connection:
            return connection.execute(query).fetchall()

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def damage(self) -> list[str]:
        """What the engine's own checks find."""
        found = self.rows("PRAGMA integrity_check") + self.rows("PRAGMA foreign_key_check")
        return [str(row) for row in found if row != ("ok",)]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Those in which nothing forgotten may remain."""
        for file in self.home.glob("teamlore.db*"):
            try:
                yield file.name, file.read_bytes()
            except FileNotFoundError:
                continue

    def is_written_by(self, process: Process) -> bool:
        """Whether the process is inside a write transaction now."""
        asked = struct.pack(_FLOCK, fcntl.F_WRLCK, 0, _WRITE_LOCK_BYTE, 1, 0)
        try:
            with self.file.with_name("teamlore.db-shm").open("rb") as index:
                kind, *_, holder = struct.unpack(_FLOCK, fcntl.fcntl(index, fcntl.F_GETLK, asked))
        except FileNotFoundError:
            return False
        return bool(kind == fcntl.F_WRLCK and holder == process.pid)

    def has_let_go_of(self, process: Process) -> bool:
        """Whether nothing that a dead process began can still commit."""
        return True

    def close(self) -> None:
        pass


class PostgresStore(Store):
    backend = "postgresql"

    def __init__(self, home: Path, url: str) -> None:
        super().__init__(home)
        self.url = self.settings["TEAMLORE_DATABASE_URL"] = url
        self._connection: psycopg.Connection | None = None

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        if self._connection:
            try:
                return self._connection.execute(query).fetchall()
            except psycopg.OperationalError:
                self.close()
        self._connection = psycopg.connect(self.url, autocommit=True)
        return self._connection.execute(query).fetchall()

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}

    def damage(self) -> list[str]:
        invalid = self.rows("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid")
        return [f"the index {name} is invalid" for (name,) in invalid]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Its rows, since a forget cannot clear PostgreSQL's files."""
        for table in self.tables():
            yield table, str(self.rows(f'SELECT row::text FROM "{table}" row')).encode()

    def is_written_by(self, process: Process) -> bool:
        return any(transaction for (transaction,) in self._sessions_of(process))

    def has_let_go_of(self, process: Process) -> bool:
        return not self._sessions_of(process)

    def _sessions_of(self, process: Process) -> list[tuple[Any, ...]]:
        sessions = "SELECT backend_xid FROM pg_stat_get_activity(NULL)"
        return self.rows(f"{sessions} WHERE application_name = '{process.name}'")

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
