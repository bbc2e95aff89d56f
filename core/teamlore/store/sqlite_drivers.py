"""Which library opens a SQLite file: Python's own, or SQLCipher if the file is encrypted.

Closing any handle to a file drops all of a process's locks on it. Each library allows for that among its own
connections, but not for the other's, nor for a plain read. So a store's file is looked at only through here.
"""

import sqlite3
import threading
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

from sqlalchemy import Engine, create_engine

from teamlore.errors import ErrorCode, TeamloreError
from teamlore.extras import missing_extra
from teamlore.store.store_keys import BACKUP_MARK, KEY_ID, MARK, STORE_MARK, StoreKey, key_for

AS_IT_IS = "immutable=1"
"""Opens a file for reading, without a lock and without its log."""

_guard = threading.RLock()
_encrypted: "WeakKeyDictionary[Any, tuple[tuple[int, int], StoreKey]]" = WeakKeyDictionary()
"""The file and key of each encrypted connection that this process has open."""


def sqlcipher() -> Any:
    """The package, which has the interface of `sqlite3`."""
    try:
        from sqlcipher3 import dbapi2
    except ImportError:
        raise missing_extra(
            "encryption", "An encrypted store or backup needs the package sqlcipher3, which is not installed."
        ) from None
    return dbapi2


def library_for(key: StoreKey | None) -> Any:
    """The module whose connections and errors go with this key."""
    return sqlcipher() if key else sqlite3


def engine_for(key: StoreKey | None, **options: Any) -> Engine:
    """An engine whose `creator` calls `connect` with this key."""
    return create_engine("sqlite://", module=library_for(key), hide_parameters=True, **options)


def connect(file: Path, key: StoreKey | None, mode: str = "mode=rw", **options: Any) -> sqlite3.Connection:
    """A connection to a file that exists."""
    if key is None:
        return cast(sqlite3.Connection, sqlite3.connect(_address(file, mode), uri=True, **options))
    return connect_with_sqlcipher(file, key, mode, **options)


def connect_with_sqlcipher(file: Path, key: StoreKey | None, mode: str, **options: Any) -> sqlite3.Connection:
    """As `connect`, but able to attach an encrypted file even if this one is not."""
    driver = sqlcipher().connect(_address(file, mode), uri=True, factory=_connection_class(), **options)
    # Its complaints would go to standard error, and each comes as an exception too.
    driver.execute("PRAGMA cipher_log_level=NONE")
    if key:
        driver.execute(f'PRAGMA key="{key_literal(key)}"')
        with _guard:
            _encrypted[driver] = (_inode(file), key)
    # Temporary files are not encrypted, and VACUUM's holds the whole store.
    driver.execute("PRAGMA temp_store=MEMORY")
    return cast(sqlite3.Connection, driver)


def key_literal(key: StoreKey | None) -> str:
    """SQLCipher's form of a raw key with its salt, or of no key."""
    return f"x'{key.secret.hex()}{key.salt.hex()}'" if key else ""


def key_of(store: Path) -> StoreKey | None:
    """None unless the store is encrypted. Raises if its key or the package is missing."""
    if key := _key_in_use(store):
        return key
    if (key_id := key_id_of(store)) is None:
        return None
    if _start_of(store).startswith(BACKUP_MARK):
        raise TeamloreError(
            ErrorCode.UNAVAILABLE,
            f"{store} is an encrypted backup, not a store. Bring it back with: teamlore restore FILE",
        )
    sqlcipher()
    return key_for(key_id, store)


def key_id_of(file: Path) -> str | None:
    """The id of the key that an encrypted store or backup needs. None for any other file, or for none."""
    start = _start_of(file)
    return start[KEY_ID].hex() if start[MARK] in (STORE_MARK, BACKUP_MARK) and start[KEY_ID.stop :] else None


def primary_code(error: BaseException) -> int:
    """SQLite's code for an error of either library, and 0 for any other."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _start_of(file: Path) -> bytes:
    """The first bytes of a file that Python's own SQLite cannot read, and so holds no lock on."""
    with _guard:
        if key := _key_in_use(file):
            return key.salt
        try:
            with closing(connect(file, None, f"mode=ro&{AS_IT_IS}")) as driver:
                driver.execute("PRAGMA schema_version")
        except sqlite3.DatabaseError as error:
            if primary_code(error) == sqlite3.SQLITE_NOTADB:
                with file.open("rb") as opened:
                    return opened.read(16)
        return b""


def _key_in_use(file: Path) -> StoreKey | None:
    with _guard:
        inode = _inode(file) if _encrypted and file.exists() else None
        return next((key for held, key in list(_encrypted.values()) if held == inode), None)


@cache
def _connection_class() -> type:
    class Connection(sqlcipher().Connection):  # type: ignore[misc]
        def close(self) -> None:
            with _guard:
                super().close()
                _encrypted.pop(self, None)

    return Connection


def _inode(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


def _address(file: Path, mode: str) -> str:
    # With an empty authority, or SQLite would refuse the server of a Windows share as one.
    address = file.absolute().as_uri()
    return (
        f"{address if address.startswith('file:///') else 'file://' + address.removeprefix('file:')}?{mode}"
    )
