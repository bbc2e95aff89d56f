"""The loaded stores. They are kept between runs, so that one step can be repeated without its load."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.compare.footprint import folder_megabytes
from benchmarks.compare.plan import POSTGRES
from benchmarks.compare.systems import Place
from benchmarks.stores import POSTGRES_SETTINGS, megabytes_of
from tests.services import Postgres


class _KeptPostgres(Postgres):
    """The tests' server, but its folder has a fixed name and outlives it."""

    def __init__(self, folder: Path) -> None:
        self._kept = folder
        super().__init__(**POSTGRES_SETTINGS)

    def _create(self) -> None:
        if self._kept.exists():
            self.folder.rmdir()
        else:
            super()._create()
            self.folder.rename(self._kept)
        self.folder = self._kept
        self.password = (self.folder / "password").read_text()

    def close(self) -> None:
        if self.process is not None:
            # Otherwise the last checkpoint of a large load can outlast the wait for the server's exit.
            self.sql("CHECKPOINT")
            self.stop()


class Stores:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._server: Postgres | None = None

    @property
    def server_process(self) -> int | None:
        """Of the store that is open."""
        return self._server.process.pid if self._server else None

    def exists(self, size: int, system: str) -> bool:
        return (self._cluster(size) if system == POSTGRES else self._home(size, system)).exists()

    def remove(self, size: int, system: str) -> None:
        shutil.rmtree(self._home(size, system), ignore_errors=True)
        if system == POSTGRES:
            shutil.rmtree(self._cluster(size), ignore_errors=True)

    @contextmanager
    def open(self, size: int, system: str) -> Iterator[Place]:
        if system != POSTGRES:
            yield Place(self._home(size, system))
            return
        with _KeptPostgres(self._cluster(size)) as self._server:
            try:
                if not self._server.sql("SELECT 1 FROM pg_database WHERE datname = 'store'"):
                    self._server.sql("CREATE DATABASE store ENCODING 'UTF8' TEMPLATE template0")
                yield Place(self._home(size, system), self._server.url("store"))
            finally:
                self._server = None

    @contextmanager
    def copy(self, size: int, system: str) -> Iterator[Place]:
        """For a step that writes."""
        with self.open(size, system) as place, tempfile.TemporaryDirectory(dir=self._folder) as folder:
            shutil.copytree(place.folder, folder, dirs_exist_ok=True)
            if self._server:
                self._server.sql("DROP DATABASE IF EXISTS copy WITH (FORCE)")
                self._server.sql("CREATE DATABASE copy TEMPLATE store")
            # Or the first durable writes would wait for the copy to reach the disk.
            os.sync()
            yield Place(Path(folder), self._server.url("copy") if self._server else None)

    def settle(self, place: Place) -> float:
        """After a load. Gives the store's megabytes on disk."""
        if self._server and place.database_url:
            # What autovacuum would do, at a time when it disturbs no measurement.
            self._server.sql("VACUUM ANALYZE", place.database_url)
            return megabytes_of(place.database_url)
        return folder_megabytes(place.folder)

    def _home(self, size: int, system: str) -> Path:
        return self._folder / f"{size}-{system}"

    def _cluster(self, size: int) -> Path:
        """As root the server runs as nobody, who cannot enter root's cache."""
        if os.geteuid():
            self._folder.mkdir(parents=True, exist_ok=True)
            return self._folder / f"{size}-cluster"
        return Path("/tmp", f"teamlore-compare-{zlib.crc32(bytes(self._folder)):08x}-{size}")
