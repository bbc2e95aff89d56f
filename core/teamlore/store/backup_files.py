"""The backup file: a SQLite store with no log beside it, marked and summed in its header.

SQLite leaves two fields of its header to applications. `application_id` is `TLbk`, and `user_version` is
the CRC-32 of the whole file with that field zero. The sum finds damage inside a value, which SQLite's own
check does not. It is no signature.
"""

import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, delete, insert, select
from sqlalchemy.exc import DBAPIError

from teamlore.durable import rename_durably
from teamlore.errors import ErrorCode, TeamloreError
from teamlore.store.copying import replace_rows
from teamlore.store.database import Database
from teamlore.store.sqlite_files import url_of, with_companions
from teamlore.store.tables import store_facts

_SQLITE = b"SQLite format 3\0"
_HEADER = 100
_LOG_MODE, _SUM, _APPLICATION = slice(18, 20), slice(60, 64), slice(68, 72)
_NO_LOG, _OURS = b"\1\1", b"TLbk"
_MADE_AT = "backup_made_at"


def check_place(path: Path, store: Path | None) -> None:
    """Refuse to write a backup over anything but another."""
    _refuse_own_file(path, store)
    if not path.resolve().parent.is_dir():
        raise _refusal(f"The folder of {path} does not exist. Make it, or choose another.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_backup(_header(path)))):
        raise _refusal(f"{path} exists and is not a backup, so it was left untouched. Choose another name.")


@contextmanager
def peek(path: Path) -> Iterator[Connection]:
    """A look into a backup that leaves it as it is."""
    address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=NullPool
    )
    with engine.connect() as connection:
        yield connection


def write_backup(source: Connection, path: Path, made_at: int) -> None:
    """Copy what the transaction sees. Rows go into a new file, so nothing that was erased comes along."""
    target = path.resolve()
    try:
        handle, name = tempfile.mkstemp(prefix=f".{target.name}.", suffix=".draft", dir=target.parent)
        os.close(handle)
        draft = Path(name)
        try:
            _fill(draft, source, made_at)
            with draft.open("r+b") as file:
                file.seek(_APPLICATION.start)
                file.write(_OURS)
                file.flush()
                file.seek(_SUM.start)
                file.write(_checksum(draft))
            rename_durably(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from error


def _fill(draft: Path, source: Connection, made_at: int) -> None:
    with _scratch_file() as blank:
        Database(url_of(blank)).close()
        shutil.copyfile(blank, draft)

    def connect() -> sqlite3.Connection:
        driver = sqlite3.connect(draft)
        # A draft that fails is thrown away, and one that does not is synced at the end.
        for pragma in ("journal_mode=OFF", "synchronous=OFF", "foreign_keys=ON"):
            driver.execute(f"PRAGMA {pragma}")
        return driver

    engine = create_engine("sqlite://", creator=connect, poolclass=NullPool, hide_parameters=True)
    try:
        with engine.begin() as target:
            replace_rows(source, target)
            target.execute(delete(store_facts).where(store_facts.c.name == _MADE_AT))
            target.execute(insert(store_facts), {"name": _MADE_AT, "value": str(made_at)})
        with engine.connect() as written:
            verdict = written.exec_driver_sql("PRAGMA quick_check(1)").scalar()
    except DBAPIError as error:
        # The store's own failures are for its transaction to explain.
        if (error.statement or "").startswith("SELECT") or not isinstance(
            error.orig, sqlite3.OperationalError
        ):
            raise
        raise _unwritable(draft.parent, str(error.orig)) from error
    if verdict != "ok":
        raise _unwritable(draft.parent, "the file did not read back as it was written")


@contextmanager
def private_copy(path: Path, store: Path | None) -> Iterator[tuple[Database, int]]:
    """The backup as a store of this release that the caller may change, and when it was made."""
    _refuse_own_file(path, store)
    if not path.is_file():
        raise TeamloreError(ErrorCode.NOT_FOUND, f"There is no file {path}. Check the path.")
    if not _is_backup(header := _header(path)):
        hint = "To bring in an export, use: teamlore import"
        if header.startswith(_SQLITE):
            hint = "If it is a store, name it in TEAMLORE_DATABASE_URL and run: teamlore backup"
        raise _refusal(f"{path} is not a file that teamlore backup wrote. {hint}")
    with _scratch_file() as file:
        shutil.copyfile(path, file)
        if _checksum(file) != _header(file)[_SUM]:
            raise _refusal(f"{path} is damaged or cut short, so nothing was changed. Use another backup.")
        with closing(_opened(file, path)) as copy:
            with copy.write() as (connection, _):
                this = store_facts.c.name == _MADE_AT
                made_at = connection.execute(select(store_facts.c.value).where(this)).scalar_one()
                connection.execute(delete(store_facts).where(this))
            yield copy, int(made_at)


def _opened(file: Path, backup: Path) -> Database:
    try:
        return Database(url_of(file))
    except TeamloreError as error:
        if "storeRevision" not in error.details:
            raise
        message = f"{backup} was made by a newer release of Teamlore. Upgrade Teamlore to restore it."
        raise TeamloreError(ErrorCode.VALIDATION, message, error.details) from None


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="teamlore-") as folder:
        yield Path(folder, "copy.db")


def _refuse_own_file(path: Path, store: Path | None) -> None:
    """Asked before any reading: closing a handle to the store's file drops this process's locks on it."""
    for own in with_companions(store.resolve()) if store else ():
        if path.resolve() == own or (path.exists() and own.exists() and path.samefile(own)):
            raise _refusal(f"{path} belongs to the store itself. Name a file of the backup's own.")


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER)


def _is_backup(header: bytes) -> bool:
    """A backup that was opened as a store has gained a log, and is a store from then on."""
    return header.startswith(_SQLITE) and (header[_APPLICATION], header[_LOG_MODE]) == (_OURS, _NO_LOG)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        header = bytearray(file.read(_HEADER))
        header[_SUM] = bytes(4)
        total = zlib.crc32(header)
        while chunk := file.read(1 << 20):
            total = zlib.crc32(chunk, total)
    return total.to_bytes(4, "big")


def _refusal(message: str) -> TeamloreError:
    return TeamloreError(ErrorCode.VALIDATION, message)


def _unwritable(place: Path, cause: str | None) -> TeamloreError:
    return TeamloreError(
        ErrorCode.UNAVAILABLE,
        f"The backup cannot be written at {place}: {cause}. Check the folder and the disk.",
    )
