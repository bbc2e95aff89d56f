"""The segments that a SQLite store keeps of its index, so that a process starts without reading every row.

They are only a saving: what is missing or unreadable is read from the rows. Keys grow in commit order within
a workspace, so no version can arrive inside a segment, and forgetting one deletes its segment.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from teamlore.errors import TeamloreError
from teamlore.search import loading
from teamlore.search.segment import NEVER, Segment
from teamlore.store.database import BRIEFLY, Database, batches
from teamlore.store.locks import lock_workspace
from teamlore.store.tables import contents, index_segments

SEGMENT = 2048
"""Versions in a segment. Up to this many of the latest are in none."""

_KEPT = index_segments.c
_OURS = _KEPT.workspace_id == bindparam("workspace")
_SPANS = select(_KEPT.after, _KEPT.through).where(_OURS).order_by(_KEPT.through)
_THE_ONE = (_OURS, _KEPT.through == bindparam("through"))
_DATA = select(_KEPT.data).where(*_THE_ONE)
_OVERLAPPING = _SPANS.where(_KEPT.through > bindparam("after"), _KEPT.after < bindparam("through"))
_STILL_THERE = select(func.count()).where(contents.c.version_pk.in_(bindparam("keys", expanding=True)))


class _Span(NamedTuple):
    after: int
    through: int
    is_kept: bool


class KeptSegments:
    """Those of one workspace, in one epoch."""

    def __init__(self, workspace_id: str, epoch: int) -> None:
        self._workspace_id = workspace_id
        self._epoch = epoch
        self._unreadable: list[int] = []
        self.were_used = False

    def load(self, connection: Connection) -> Iterator[Segment]:
        """Every entry of the workspace, in order of key. A replaced one may be as it was before that."""
        for after, through, is_kept in self._spans(connection):
            if is_kept:
                data = connection.scalar(_DATA, {"workspace": self._workspace_id, "through": through})
                if segment := Segment.from_bytes(data or b""):
                    self.were_used = True
                    yield segment
                    continue
                self._unreadable.append(through)
            for keys in batches(
                loading.keys_between(connection, self._workspace_id, after, through), SEGMENT
            ):
                yield Segment.of(loading.entries_with(connection, keys))

    def complete(self, database: Database) -> None:
        """Make and keep those that are missing. If the store is busy or cannot be written, they wait."""
        with suppress(TeamloreError):
            with database.read() as connection:
                missing = list(self._missing(connection))
            for after, through, keys in missing:
                self._keep(database, after, through, keys)

    def discard(self, database: Database) -> None:
        """Delete them all, so that they are made afresh."""
        with database.write() as (connection, _):
            connection.execute(delete(index_segments).where(_OURS), {"workspace": self._workspace_id})

    def mend(self, database: Database) -> None:
        """Replace those that `load` could not read, on the terms of `complete`."""
        ends, self._unreadable = self._unreadable, []
        if ends:
            with suppress(TeamloreError), database.write(BRIEFLY) as (connection, _):
                ones = [{"workspace": self._workspace_id, "through": through} for through in ends]
                connection.execute(delete(index_segments).where(*_THE_ONE), ones)
            self.complete(database)

    def _spans(self, connection: Connection) -> Iterator[_Span]:
        reached = 0
        for after, through in connection.execute(_SPANS, {"workspace": self._workspace_id}).all():
            if after > reached:
                yield _Span(reached, after, False)
            yield _Span(after, through, True)
            reached = through
        yield _Span(reached, NEVER, False)

    def _missing(self, connection: Connection) -> Iterator[tuple[int, int, list[int]]]:
        for after, through, is_kept in self._spans(connection):
            if is_kept:
                continue
            keys = loading.keys_between(connection, self._workspace_id, after, through)
            while len(keys) > SEGMENT:
                yield after, keys[SEGMENT - 1], keys[:SEGMENT]
                after = keys[SEGMENT - 1]
                del keys[:SEGMENT]
            if through != NEVER:
                yield after, through, keys

    def _keep(self, database: Database, after: int, through: int, keys: list[int]) -> None:
        span = {"workspace": self._workspace_id, "after": after, "through": through}
        with database.read() as connection:
            if connection.execute(_OVERLAPPING, span).first():
                return
            entries = loading.entries_with(connection, keys)
        data = Segment.of(entries).to_bytes()
        with database.write(BRIEFLY) as (connection, _):
            workspace = lock_workspace(connection, self._workspace_id)
            # Meanwhile a restore, a forget or another process may have come first.
            if (
                workspace
                and workspace.epoch == self._epoch
                and connection.scalar(_STILL_THERE, {"keys": [entry.key for entry in entries]})
                == len(entries)
                and not connection.execute(_OVERLAPPING, span).first()
            ):
                row = {"workspace_id": self._workspace_id, "after": after, "through": through, "data": data}
                connection.execute(insert(index_segments), row)
