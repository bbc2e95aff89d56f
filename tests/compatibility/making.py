"""`make fixtures` writes what this release stores into releases/VERSION, in place of what is there.

It needs the embedding model and PostgreSQL. Once a version is released, its folder must never change.
"""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from sqlalchemy import func, select, update

from teamlore import __version__
from teamlore.store.database import Database
from teamlore.store.snapshot_tables import snapshot_histories
from teamlore.store.sqlite_files import url_of
from teamlore.store.store_keys import StoreKey
from teamlore.store.tables import metadata
from tests.compatibility import ferry
from tests.compatibility.stored import PASSPHRASE, RELEASES, SECRET_KEY, WRITTEN_BY, described
from tests.conftest import OWN_SETTINGS, Clock
from tests.services import Postgres

_NEUTRAL_FOLDER = "/srv/teamlore/snapshots"
_EMPTY_AT_REST = {"leases"}


def make(work):
    """Returns the folder, inside `work`, that has the fixtures."""
    home, out, clock = work / "home", work / "out", Clock()
    store = home / "teamlore.db"
    os.environ.update(TEAMLORE_HOME=str(home), TEAMLORE_SECRET_KEY=SECRET_KEY, KEEPSAKE_PASSPHRASE=PASSPHRASE)
    given = ferry.live(clock, out / "snapshots")
    assert clock() < WRITTEN_BY
    _teamlore("audit", "checkpoint", "-o", out / "checkpoint.json")
    expected = described(clock)
    _teamlore(
        "audit",
        "prove",
        expected["memory"]["default"]["export"]["records"][0]["versionId"],
        "-o",
        out / "proof.json",
    )
    _teamlore("export", "-o", out / "export.json")
    _teamlore("vault", "seal", out / "vault.keepsake")
    for part in ("audit", "reward-inputs"):
        shutil.copytree(home / part, out / "home" / part)
    _finish(store)

    _teamlore("backup", work / "backup")
    _pack((work / "backup").read_bytes(), out / "backup.gz")
    _pack(store.read_bytes(), out / "teamlore.db.gz")
    _pack(_dump(shutil.copytree(home, work / "moved")), out / "postgresql.sql.gz")
    os.environ["TEAMLORE_STORE_KEY"] = given["storeKey"] = StoreKey.new().secret.hex()
    _teamlore("store", "encrypt")
    shutil.copyfile(store, out / "encrypted.db")

    text = json.dumps({"given": given, "described": expected}, indent=1, ensure_ascii=False)
    (out / "expected.json").write_text(text + "\n", "utf-8", newline="\n")
    _check_for_paths(out, work)
    return out


def _teamlore(*arguments):
    command = [sys.executable, "-m", "teamlore_cli", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _finish(store):
    """Take this machine's folder out of the store, and see that nothing was left out of it."""
    with closing(Database(url_of(store))) as database:
        with database.write() as (connection, _):
            connection.execute(update(snapshot_histories).values(destination=_NEUTRAL_FOLDER))
            count = select(func.count())
            empty = {t.name for t in metadata.sorted_tables if not connection.scalar(count.select_from(t))}
        assert empty <= _EMPTY_AT_REST, f"Have ferry.py put a row in: {empty - _EMPTY_AT_REST}"
    with closing(sqlite3.connect(store)) as driver:
        driver.execute("VACUUM")


def _dump(home):
    with Postgres(quick=True) as cluster:
        url = cluster.new_database(migrated=False)
        _teamlore("move", url, "--home", home)
        dump = subprocess.check_output([cluster.programs / "pg_dump", "--no-owner", "--no-privileges", url])
    # An older server or client would refuse these.
    newer = (b"SET transaction_timeout", b"\\restrict", b"\\unrestrict")
    return b"".join(line for line in dump.splitlines(keepends=True) if not line.startswith(newer))


def _pack(data, file):
    file.write_bytes(gzip.compress(data, mtime=0))


def _check_for_paths(out, work):
    ours = {str(path) for path in (work, gettempdir(), Path.home(), Path.cwd(), sys.prefix)}
    for file in filter(Path.is_file, out.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        found = [path for path in ours if f"{path}{os.sep}".encode() in data]
        assert not found, f"{file.name} holds a path of this machine: {found}"


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith(OWN_SETTINGS)]:
        del os.environ[name]
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    with TemporaryDirectory() as folder:
        made = make(Path(folder).resolve())
        shutil.rmtree(RELEASES / __version__, ignore_errors=True)
        shutil.copytree(made, RELEASES / __version__, copy_function=shutil.copyfile)
