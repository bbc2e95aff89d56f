"""Where psycopg must act differently from its defaults."""

from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection

_REPLAN_AFTER = 500


class Driver(psycopg.Connection[Any]):
    """A connection that counts its statements."""

    statements = 0
    before_write = 0

    def commit(self) -> None:
        # PostgreSQL answers this with a rollback and no error, and the write would be confirmed.
        if self.pgconn.transaction_status == TransactionStatus.INERROR:
            raise psycopg.InternalError("A statement of this transaction failed, so it cannot commit.")
        super().commit()


class Cursor(psycopg.Cursor[Any]):
    """A `Driver`'s cursor."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if params:
            self._replan_now_and_then()
        try:
            return super().execute(query, params, **options)
        except psycopg.DataError as error:
            if error.sqlstate or not (isinstance(params, dict) and str(query).startswith("SELECT")):
                raise
        # The driver cannot send a NUL. No stored name holds one, so looking for it must find nothing, as on
        # SQLite. No name holds the character after it either, and that sorts in the same place.
        sent = {name: v.replace("\0", "\1") if isinstance(v, str) else v for name, v in params.items()}
        return super().execute(query, sent, **options)

    def _replan_now_and_then(self) -> None:
        """A plan made for a small table reads all of it, and would be kept while an import fills it."""
        connection = self.connection
        assert isinstance(connection, Driver)
        connection.statements += 1
        if connection.statements % _REPLAN_AFTER == 0:
            super().execute("DISCARD PLANS", prepare=False)


def driver_of(connection: Connection) -> Driver:
    """The driver's connection under SQLAlchemy's."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, Driver)
    return driver
