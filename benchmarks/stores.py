"""The empty stores that benchmarks fill, on SQLite or on PostgreSQL."""

import argparse
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from tests.services import Postgres

POSTGRES_SETTINGS = {"fsync": True, "shared_buffers": "1GB"}

_OWN_SERVER = "own"
_SQLITE = "sqlite:///"


def add_postgres_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--postgres",
        nargs="?",
        const=_OWN_SERVER,
        metavar="URL",
        help="run on PostgreSQL: on a server that it starts as the tests do, or in new databases on this one",
    )


@contextmanager
def server_for(option: str | None) -> Iterator[str | None]:
    """The URL of the PostgreSQL server that `--postgres` asks for, or None for SQLite."""
    if option != _OWN_SERVER:
        yield option
        return
    with Postgres(**POSTGRES_SETTINGS) as cluster:
        yield cluster.url()


@contextmanager
def new_store(folder: Path, server: str | None) -> Iterator[str]:
    """The URL of an empty store: a file in the folder, or a database that is dropped afterwards."""
    if server is None:
        yield f"{_SQLITE}{folder / 'teamlore.db'}"
        return
    name = f"teamlore_benchmark_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def megabytes_of(url: str) -> float:
    if url.startswith(_SQLITE):
        file = Path(url.removeprefix(_SQLITE))
        return sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*")) / 1e6
    with psycopg.connect(url) as connection:
        return float(connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0] / 1e6)
