"""Running search's SQL in one workspace, inside the caller's transaction.

Search chooses each index itself, from exact counts. The planner's samples mix all workspaces and lag behind
an import, so a condition that must not use an index is written as an expression: `key + 0`.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from sqlalchemy import Connection

from teamlore.search.arrays import Floats, Ints
from teamlore.store.postgres_errors import withhold_text

CONFIDENCE = "coalesce(confidence * 2 ^ 60, -1)"
"""The column as a whole number, which `confidences` reads."""

_SETTINGS = {
    "enable_seqscan": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # With less, a large bitmap keeps only pages, and every row on them has its postings worked out again.
    "work_mem": "32MB",
}


class Session:
    """Values reach the server only as parameters, through `bind`."""

    def __init__(self, connection: Connection, workspace_id: str) -> None:
        self.workspace_id = workspace_id
        self._driver: Any = connection.connection.driver_connection
        self._values: dict[str, object] = {}
        self.workspace = self.bind(workspace_id, "text")
        self.in_workspace = f"workspace_id BETWEEN {self.workspace} AND {self.workspace}"
        """For a walk by workspace and key. Given `=`, the planner may walk the keys of all workspaces."""
        self.configure(_SETTINGS)

    def configure(self, settings: Mapping[str, str]) -> None:
        """They last until the transaction ends."""
        calls = (f"set_config('{name}', '{value}', true)" for name, value in settings.items())
        self.rows(f"SELECT {', '.join(calls)}")

    @contextmanager
    def walking(self) -> Iterator[None]:
        """Inside it, `ORDER BY ... LIMIT` follows an index and stops, whatever the planner expects."""
        self.configure({"enable_sort": "off"})
        yield
        self.configure({"enable_sort": "on"})

    def bind(self, value: object, kind: str) -> str:
        """The SQL that stands for a value."""
        name = f"v{len(self._values)}"
        self._values[name] = value
        return f"%({name})s::{kind}"

    def keys(self, keys: Iterable[int]) -> str:
        return self.bind("{" + ",".join(map(str, keys)) + "}", "bigint[]")

    def rows(self, query: str) -> list[Any]:
        # Not prepared: a plan that suits one workspace or word can be very slow for the next.
        try:
            return list(self._driver.execute(query, self._values, prepare=False, binary=True).fetchall())
        except psycopg.Error as error:
            # SQLAlchemy, which does this for every other statement, does not see these.
            withhold_text(error)
            raise

    def number(self, query: str) -> int:
        return int(self.rows(query)[0][0] or 0)

    def columns(self, expressions: Mapping[str, str], source: str) -> dict[str, Ints]:
        """An array of whole numbers for each expression. The server packs them, so rows cost little."""
        packed = ", ".join(f"string_agg(int8send(({sql})::bigint), '')" for sql in expressions.values())
        (row,) = self.rows(f"SELECT {packed} FROM {source}")
        return {
            name: np.frombuffer(data or b"", ">i8").astype(np.int64)
            for name, data in zip(expressions, row, strict=True)
        }


def confidences(column: Ints) -> Floats:
    """NaN where the author gave none."""
    return np.where(column < 0, np.nan, column / 2**60)
