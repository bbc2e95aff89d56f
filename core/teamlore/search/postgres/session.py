"""Running search's SQL in one workspace, inside the caller's transaction.

Search chooses each index itself, from exact counts. The planner's samples mix all workspaces and lag behind
an import, so a condition that must not use an index is written as an expression: `key + 0`. A statement then
has one sensible plan whatever its values, and a connection makes that plan once.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from sqlalchemy import Connection

from teamlore.search.arrays import Floats, Ints
from teamlore.store.postgres_driver import driver_of
from teamlore.store.postgres_errors import withhold_text

Columns = dict[str, Ints]

CONFIDENCE = "coalesce(confidence * 2 ^ 60, -1)"
"""The column as a whole number, which `confidences` reads."""

USUAL_DEPTH = 400
"""How many vectors are picked by their signs, and then compared in full."""

_BOUND = re.compile(r"\$(\d+)")
_FROM_NOW_ON = {
    "enable_seqscan": "off",
    "max_parallel_workers_per_gather": "0",
    "work_mem": "32MB",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.ef_search": str(USUAL_DEPTH),
}
# Without sorts, `ORDER BY ... LIMIT` follows an index and stops, whatever the planner expects.
_MEANWHILE = {"enable_sort": "off", "plan_cache_mode": "force_generic_plan"}


class Session:
    """Values reach the server only as parameters, through `bind`."""

    def __init__(self, connection: Connection, workspace_id: str) -> None:
        self._cursor = psycopg.RawCursor(driver_of(connection))
        self._values: list[object] = []
        self._settings: dict[str, str | None] = {}
        self._is_steering = False
        self.workspace = self.bind(workspace_id, "text")
        self.in_workspace = f"workspace_id BETWEEN {self.workspace} AND {self.workspace}"
        """For a walk by workspace and key. Given `=`, the planner may walk the keys of all workspaces."""

    def configure(self, settings: Mapping[str, str | None]) -> None:
        """They last until the transaction ends. None is the default."""
        if settings.items() <= self._settings.items():
            return
        self._settings |= settings
        values = {name: "NULL" if value is None else f"'{value}'" for name, value in settings.items()}
        calls = (f"set_config('{name}', {value}, true)" for name, value in values.items())
        self.rows(f"SELECT {', '.join(calls)}")

    @contextmanager
    def steering(self) -> Iterator[None]:
        """Around search's statements. It gives the planner settings that the caller's would suffer from."""
        if self._is_steering:
            yield
            return
        self.configure(_FROM_NOW_ON | _MEANWHILE)
        self._is_steering = True
        yield
        self._is_steering = False
        self.configure(dict.fromkeys(_MEANWHILE))

    def bind(self, value: object, kind: str) -> str:
        """The SQL that stands for a value."""
        self._values.append(value)
        return f"${len(self._values) - 1}::{kind}"

    def keys(self, keys: Ints) -> str:
        return self.bind("{" + str(keys.tolist())[1:-1] + "}", "bigint[]")

    def texts(self, texts: Iterable[str]) -> str:
        # The driver takes longer over a list than the server over the statement.
        quoted = ('"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts)
        return self.bind("{" + ",".join(quoted) + "}", "text[]")

    def rows(self, query: str) -> list[Any]:
        # Numbered afresh, so that the same statement has the same text in every search.
        used: dict[str, int] = {}
        query = _BOUND.sub(lambda bound: f"${used.setdefault(bound[1], len(used) + 1)}", query)
        values = [self._values[int(number)] for number in used]
        try:
            return self._cursor.execute(query, values, prepare=True, binary=True).fetchall()
        except psycopg.Error as error:
            # SQLAlchemy, which does this for every other statement, does not see these.
            withhold_text(error)
            raise

    def number(self, query: str) -> int:
        return int(self.rows(query)[0][0] or 0)

    def columns(self, expressions: Mapping[str, str], source: str) -> Columns:
        """An array of whole numbers for each expression. The server packs them, so rows cost little."""
        packed = ", ".join(f"string_agg(int8send(({sql})::bigint), '')" for sql in expressions.values())
        (row,) = self.rows(f"SELECT {packed} FROM {source}")
        return {name: unpacked(data or b"") for name, data in zip(expressions, row, strict=True)}


def unpacked(data: bytes) -> Ints:
    """The numbers that `int8send` wrote."""
    return np.frombuffer(data, ">i8").astype(np.int64)


def merged(parts: Iterable[Columns]) -> Columns:
    """Each entry once, in order of key."""
    parts = list(parts)
    once = np.unique(np.concatenate([part["key"] for part in parts]), return_index=True)[1]
    return {name: np.concatenate([part[name] for part in parts])[once] for name in parts[0]}


def confidences(column: Ints) -> Floats:
    """NaN where the author gave none."""
    return np.where(column < 0, np.nan, column / 2**60)
