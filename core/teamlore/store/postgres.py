"""PostgreSQL, shared by the processes of many machines."""

from typing import Any

import psycopg
from sqlalchemy import Connection, create_engine, make_url


class PostgresBackend:
    """The `Backend` for one database."""

    def __init__(self, url: str) -> None:
        self._url = "postgresql://" + url.partition("://")[2]
        parsed = make_url(self._url)
        self.where = f"postgresql://{parsed.host}:{parsed.port}/{parsed.database}"
        self.engine = create_engine(
            "postgresql+psycopg://", creator=self._connect, pool_pre_ping=True, hide_parameters=True
        )

    def _connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(self._url, autocommit=True, connect_timeout=5)

    def prepare(self) -> None:
        """Nothing is kept between runs."""

    def identity(self) -> str:
        return self.where

    def was_rewound(self, events: int) -> bool:
        return False

    def reached(self, events: int) -> None:
        """Nothing is kept outside the database."""

    def begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_write(self, connection: Connection, patience: float) -> None:
        connection.exec_driver_sql(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {max(1, int(patience * 1000))}"
        )

    def scrub(self, patience: float) -> bool:
        return True

    def problems(self, connection: Connection) -> list[str]:
        return []

    def explain(self, error: BaseException) -> str | None:
        return "it cannot be reached. Try again" if isinstance(error, psycopg.OperationalError) else None
