"""A SQLite store as files: finding them, and putting them aside or out of use."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, text

from teamlore.durable import rename_durably
from teamlore.store.schema import MOVED, REVISION

_SCHEME = "sqlite:///"
_ENDINGS = ("", "-wal", "-shm", "-journal", "-mark")


def file_of(url: str) -> Path | None:
    """The store's file, or None if the URL names another kind of database."""
    return Path(url.removeprefix(_SCHEME)) if url.startswith(_SCHEME) else None


def url_of(file: Path) -> str:
    """The URL of the store in this file."""
    return f"{_SCHEME}{file}"


def with_companions(file: Path) -> list[Path]:
    """The store's file, then those that may be beside it."""
    return [file.with_name(file.name + ending) for ending in _ENDINGS]


def is_damaged(file: Path) -> bool:
    """Whether SQLite finds it corrupt, or no database at all. One that is only locked or forbidden is not."""
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True)) as driver:
            return bool(driver.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok")
    except sqlite3.DatabaseError as error:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    except UnicodeDecodeError:
        # SQLite's complaint quoted bytes of a broken schema.
        return True


def put_in_place(draft: Path, file: Path, aside: Path) -> bool:
    """Make a closed draft the store. Returns whether a file was there, which now has the name `aside`."""
    was_there = file.exists()
    # An old log that stayed beside the new file would be played into it.
    for old, new in reversed(list(zip(with_companions(file), with_companions(aside), strict=True))):
        with suppress(FileNotFoundError):
            old.rename(new)
    rename_durably(draft, file)
    return was_there


def retire(connection: Connection) -> None:
    """No release opens the store after this commits, and no running process writes to it again."""
    # Every write checks the revision once it has the lock, so this also stops one that is waiting now.
    revision = f"{MOVED}{connection.scalar(REVISION)}"
    connection.execute(text("UPDATE alembic_version SET version_num = :revision"), {"revision": revision})
